/* The ranges of an inner step that is a sum of terms. */
#include "oracles/verdicts/accuracy.h"
#include "oracles/verdicts/composed/flow.h"

/* Beyond one for each term: its product, and a mean's count, reciprocal and product. */
enum { EXTRA_ROUNDINGS = 4 };

/* For each term. A tensor core truncates, and a norm may rescale its sum. */
enum { ROUNDINGS_ON_A_TENSOR_CORE = 4, ROUNDINGS_IN_A_NORM = 4 };

static const nh_range one = {.low = 1, .high = 1};

/* The least and the largest of some magnitudes. */
typedef struct {
    double least, most;
} scales;

static const scales unscaled = {1, 1};

typedef struct {
    const nh_flow *flow;
    const nh_sum *form;
    bool is_matrix_product, may_rescale;
    scales scale; /* of the whole sum, which may be folded into its factors */
    nh_range_sum terms;
    long double factor_total, cofactor_total; /* of their magnitudes */
    double largest_factor;
} summation;

static bool is_matrix_product(const nh_step *step)
{
    return nh_step_op(step)->form == NH_SUM && (nh_step_op(step)->traits & NH_MULTIPLIES);
}

static bool truncates(const nh_flow *flow, const nh_step *step)
{
    const nh_dtype factors = nh_flow_is_built_in(flow) ? flow->dtype : step->converted[0];
    return is_matrix_product(step) && flow->contract->tensor_cores && !flow->contract->pedantic &&
           (flow->contract->inputs || nh_working_dtype(factors) != factors);
}

/* In practice the roundings do not all lean one way, and that is all that is asked of them here:
 * the limit is the worst case up to 256 terms, and grows with the root from there. */
nh_range nh_flow_joined(const nh_flow *flow, nh_range addend, const nh_step *sum)
{
    if (nh_step_op(sum)->form != NH_SUM || nh_step_op(sum)->sum->finish != NH_FINISH_NONE ||
        sum->index < flow->owner->first_inner)
        return addend;
    const double terms =
        (double)nh_contract_roundings(flow->contract, nh_shape_count(&sum->access.terms));
    const double roundings = flow->is_usual ? fmin(terms, 16 * sqrt(terms)) : terms;
    return nh_range_rounded(addend, flow->accumulator,
                            roundings * (truncates(flow, sum) ? ROUNDINGS_ON_A_TENSOR_CORE : 1));
}

/* Zeros and NaNs move no limit, so they count only if there is nothing else. */
static scales scales_of(const nh_tensor *numbers, bool divides)
{
    scales it = {INFINITY, 0};
    for (int64_t i = 0; i < nh_shape_count(&numbers->shape); i++) {
        const double number = fabs(nh_tensor_value(numbers, i));
        const double scale = divides ? 1 / number : number;
        if (scale > 0)
            it = (scales){fmin(it.least, scale), fmax(it.most, scale)};
    }
    return it.most > 0 ? it : (scales){0, 0};
}

/* By which a later step multiplies or divides this one's result: a number, or one for each row or
 * column, as in a quantised product. */
static scales later_scales(const nh_flow *flow)
{
    const nh_step *step = flow->in.step;
    for (int i = step->index + 1; i < flow->owner->index; i++) {
        const nh_step *reader = flow->trace->program->steps[i];
        if (reader->op != NH_OP_MUL && reader->op != NH_OP_DIV)
            continue;
        const int k = reader->op == NH_OP_DIV || reader->operands[0]->storage == step;
        const nh_shape *shape = nh_step_shape(reader->operands[k]);
        const bool is_shared = shape->rank < nh_step_shape(step)->rank || shape->rank == 0 ||
                               shape->dims[shape->rank - 1] == 1 ||
                               (shape->rank > 1 && shape->dims[shape->rank - 2] == 1);
        if (reader->operands[!k]->storage == step && is_shared)
            return scales_of(&nh_trace_record(flow->trace, reader)->operands[k].tensor,
                             reader->op == NH_OP_DIV);
    }
    return unscaled;
}

static scales scales_of_product(const nh_flow *flow, const nh_sum *form)
{
    const scales later = later_scales(flow);
    const scales own =
        form->scale == NH_NO_OPERAND ? unscaled : scales_of(&flow->in.tensors[form->scale], false);
    return (scales){later.least * own.least, later.most * own.most};
}

static bool is_scaled(scales it)
{
    return it.least != 1 || it.most != 1;
}

/* Replaces the ranges of operand k with those of the factors that are multiplied. A cut to
 * `inputs=` may truncate, which counts as two roundings. */
static nh_status prepare_factors(nh_flow *flow, const summation *it, int k, nh_error *err)
{
    const nh_step *step = flow->in.step;
    const nh_format *cut = it->is_matrix_product ? flow->contract->inputs : NULL;
    const nh_format *held =
        nh_flow_is_built_in(flow) ? flow->working : &nh_dtypes[step->converted[k]].format;
    const int64_t count = nh_shape_count(&flow->in.tensors[k].shape);
    nh_range *factors = NULL;
    NH_TRY(NH_NEW(factors, count, flow->trace->arena, err));
    for (int64_t i = 0; i < count; i++) {
        nh_range factor = flow->operands[k][i];
        if (it->form->absolute || it->form->finish == NH_FINISH_ROOT)
            factor = nh_flow_apply(flow, NH_OP_ABS, &factor, NULL);
        if (is_scaled(it->scale) &&
            !nh_flow_is_built_in(flow)) /* a built-in's entries are folded */
            factor = nh_flow_folded(flow, factor);
        if (cut && cut->precision < held->precision)
            factor = nh_range_kept(factor, cut, 2, flow->contract->flushes);
        if (flow->accumulator->precision < held->precision || flow->accumulator->max < held->max)
            factor = nh_range_kept(factor, flow->accumulator, 1, flow->contract->flushes);
        factors[i] = factor;
    }
    flow->operands[k] = factors;
    return NH_OK;
}

static double magnitude(const nh_range *range)
{
    const double larger = -range->low > range->high ? -range->low : range->high;
    return isfinite(larger) ? larger : 0;
}

static void gather_terms(summation *it, const nh_feeds *feeds)
{
    if (feeds->previous < 0)
        *it = (summation){it->flow,        it->form,  it->is_matrix_product,
                          it->may_rescale, it->scale, .terms = {.count = 0}};
    for (int64_t term = feeds->first_term; term < nh_feeds_end(feeds, it->form->factor); term++) {
        const nh_range *a = nh_flow_operand(it->flow, feeds, it->form->factor, term);
        const nh_range *b = it->form->cofactor == NH_NO_OPERAND
                                ? &one
                                : nh_flow_operand(it->flow, feeds, it->form->cofactor, term);
        const double sizes[] = {magnitude(a), magnitude(b)};
        const double larger = sizes[0] > sizes[1] ? sizes[0] : sizes[1];
        it->factor_total += sizes[0];
        it->cofactor_total += sizes[1];
        it->largest_factor = larger > it->largest_factor ? larger : it->largest_factor;
        nh_range_sum_add(&it->terms, a, b);
    }
}

static bool follows_exponentials(const nh_flow *flow)
{
    for (int i = flow->owner->first_inner; i < flow->in.step->index; i++) {
        if (flow->trace->program->steps[i]->op == NH_OP_EXP)
            return true;
    }
    return false;
}

/* An online softmax rescales its totals whenever it meets a larger term. At worst that adds a
 * function's error and a product to every addition, which only the wide envelope allows for. */
static long double rounding_count(const summation *it)
{
    const nh_flow *flow = it->flow;
    const double zero = 0;
    long double each = truncates(flow, flow->in.step)       ? ROUNDINGS_ON_A_TENSOR_CORE
                       : it->form->finish == NH_FINISH_ROOT ? ROUNDINGS_IN_A_NORM
                                                            : 1;
    if (it->may_rescale)
        each += 2 + ldexpl(nh_accuracy_reach(flow->contract, NH_OP_EXP,
                                             nh_working_dtype(flow->dtype), &zero, 1),
                           flow->working->precision);
    return each * nh_contract_roundings(flow->contract, it->terms.count) + EXTRA_ROUNDINGS;
}

static double smallest_kept(const nh_flow *flow, const nh_format *format)
{
    return flow->contract->flushes ? nh_format_min_normal(format) : nh_format_min_subnormal(format);
}

static void widen(nh_range *range, long double reach)
{
    range->low -= isinf(range->low) ? 0 : (double)reach;
    range->high += isinf(range->high) ? 0 : (double)reach;
}

/* Weights may be normalised after the product, as in flash attention, and until then each can be
 * 1. A folded scale moves the points at which a factor overflows and underflows, and a factor that
 * it makes zero may meet an Inf. A tensor core aligns a subnormal as if it were the smallest
 * normal.
 */
static nh_range with_rescaled_factors(const summation *it, nh_range total, long double roundings)
{
    const nh_flow *flow = it->flow;
    const scales scale = flow->is_wide ? it->scale : unscaled;
    if (!nh_range_has_numbers(&total))
        return total;
    if (it->cofactor_total > flow->accumulator->max / 2 ||
        (scale.most > 1 && scale.most * it->largest_factor > flow->narrowest->max / 2)) {
        nh_range_join(&total, &nh_any_value);
        total.left_range = true;
        return total;
    }
    long double lost = 0; /* by each factor */
    if (truncates(flow, flow->in.step))
        lost += ldexpl(roundings, 1 - flow->accumulator->precision) *
                nh_format_min_normal(flow->narrowest);
    if (scale.least < 1 && scale.least != 0)
        lost += smallest_kept(flow, flow->narrowest) / scale.least;
    total.may_be_nan |= is_scaled(scale) && !nh_range_is_finite(&total);
    widen(&total, lost * (it->factor_total + it->cofactor_total));
    return total;
}

/* A running mean divides every term, and each quotient may underflow. */
static nh_range as_mean(const summation *it, const nh_range *total)
{
    const nh_range count = nh_range_of((double)it->terms.count);
    const double lost = count.low * smallest_kept(it->flow, it->flow->accumulator);
    nh_range mean = nh_flow_apply(it->flow, NH_OP_DIV, total, &count);
    if (nh_range_has_numbers(&mean)) {
        mean.low = mean.low >= 0 ? fmax(mean.low - lost, 0) : mean.low - lost;
        mean.high = mean.high <= 0 ? fmin(mean.high + lost, 0) : mean.high + lost;
    }
    return mean;
}

/* scale * total + addend_scale * addend. Libraries differ on whether a zero scale hides a NaN. */
static nh_range with_addend(const summation *it, const nh_range *total, const nh_feeds *feeds)
{
    const nh_flow *flow = it->flow;
    const nh_sum *form = it->form;
    nh_range_sum sum = {0};
    nh_range_sum_add(&sum, total, nh_flow_operand(flow, feeds, form->scale, 0));
    if (nh_feeds_read(feeds, form->addend)) {
        const nh_range addend =
            nh_flow_joined(flow, *nh_flow_operand(flow, feeds, form->addend, 0), flow->in.step);
        nh_range_sum_add(&sum, &addend,
                         form->addend_scale == NH_NO_OPERAND
                             ? &one
                             : nh_flow_operand(flow, feeds, form->addend_scale, 0));
    }
    return nh_range_sum_total(&sum, flow->accumulator, 2, flow->contract);
}

/* Where only the rounding of the terms themselves is asked for, their errors add as independent
 * ones do, with the root of their number. */
static void take_as_independent(nh_range *total, const summation *it)
{
    const double share = it->flow->contract->most_roundings / sqrt((double)it->terms.count);
    if (share > 0 && share < 1 && nh_range_is_finite(total))
        widen(total, (share - 1) * (total->high / 2 - total->low / 2));
}

static nh_range range_of_sum(summation *it, const nh_feeds *feeds)
{
    const nh_flow *flow = it->flow;
    gather_terms(it, feeds);
    const long double roundings = rounding_count(it);
    nh_range total = nh_range_sum_total(&it->terms, flow->accumulator, roundings, flow->contract);
    take_as_independent(&total, it);
    if (it->is_matrix_product)
        total = with_rescaled_factors(it, total, roundings);
    if (it->form->addend != NH_NO_OPERAND)
        return with_addend(it, &total, feeds);
    if (it->form->finish == NH_FINISH_MEAN)
        return as_mean(it, &total);
    return it->form->finish == NH_FINISH_ROOT ? nh_flow_apply(flow, NH_OP_SQRT, &total, NULL)
                                              : total;
}

/* A sum of exact operands has a bound on its usual error, as it would outside a formula. Worst-case
 * steps carry that on; nothing probabilistic is composed. Its ends are values of the dtype, so they
 * are moved out by the rounding that a fused kernel need not do, and by that of a folded scale. */
static void keep_to_usual(nh_range *range, const summation *it, nh_enveloper *enveloper,
                          int64_t index)
{
    const nh_flow *flow = it->flow;
    const nh_step *step = flow->in.step;
    nh_envelope envelope;
    nh_envelope_of(&envelope, enveloper, index,
                   nh_tensor_value(&nh_trace_record(flow->trace, step)->reference, index));
    nh_range usual = {.low = (double)envelope.usual_low, .high = (double)envelope.usual_high};
    if (!nh_range_is_finite(range) || !nh_range_is_finite(&usual))
        return;
    usual = nh_range_rounded(usual, &nh_dtypes[step->dtype].format, 2);
    widen(&usual, smallest_kept(flow, &nh_dtypes[step->dtype].format) +
                      ldexpl(it->terms.sizes[0] + it->terms.sizes[1], -flow->working->precision));
    range->low = fmax(range->low, usual.low);
    range->high = fmin(range->high, usual.high);
}

nh_status nh_flow_sum(nh_range *out, nh_flow *flow, nh_error *err)
{
    const nh_step *step = flow->in.step;
    summation it = {flow, nh_step_op(step)->sum, is_matrix_product(step),
                    flow->is_wide && follows_exponentials(flow), .scale = unscaled};
    if (it.is_matrix_product)
        it.scale = scales_of_product(flow, it.form);
    const bool has_usual = flow->is_exact && flow->is_usual &&
                           (!flow->is_wide || !is_scaled(it.scale)) && !nh_flow_is_built_in(flow) &&
                           nh_is_float(step->dtype);
    nh_enveloper enveloper = {.in = &flow->in, .contract = flow->contract};
    nh_weights weights;
    NH_TRY(nh_weights_init(&weights, flow, err));
    if (has_usual)
        NH_TRY(nh_operands_cache(&flow->in, flow->trace->arena, err));
    if (nh_is_float(step->dtype)) {
        NH_TRY(prepare_factors(flow, &it, it.form->factor, err));
        if (it.is_matrix_product)
            NH_TRY(prepare_factors(flow, &it, it.form->cofactor, err));
    }
    for (int64_t turn = 0; turn < flow->in.walk.elements.count; turn++) {
        const int64_t index = nh_walk_element(&flow->in.walk, turn);
        const nh_feeds feeds = nh_feeds_of(&flow->in, index);
        out[index] = range_of_sum(&it, &feeds);
        if (weights.patterns)
            widen(&out[index], nh_weights_reach(&weights, flow, &feeds));
        if (has_usual)
            keep_to_usual(&out[index], &it, &enveloper, index);
        out[index] = nh_flow_stored(flow, out[index], 1, false);
    }
    return NH_OK;
}
