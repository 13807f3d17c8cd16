/* The ranges of an inner step that is a sum of terms. */
#include "oracles/verdicts/composed/flow_sums.h"

#include "lib/evaluate/terms.h"
#include "lib/evaluate/values.h"
#include "oracles/verdicts/accuracy.h"
#include "oracles/verdicts/loops/ranges.h"
#include <float.h>

/* Beyond one for each term: its product, and a mean's count, reciprocal and product. */
enum { EXTRA_ROUNDINGS = 4 };

/* For each term, since a norm may rescale its sum. */
enum { ROUNDINGS_IN_A_NORM = 4 };

static const nh_range one = {.low = 1, .high = 1};
static const nh_scales unscaled = {1, 1};

typedef struct {
    const nh_flow *flow;
    const nh_sum *form;
    const nh_tile *operands;
    nh_range_sum terms;
    long double factor_total, cofactor_total; /* of their magnitudes */
    double largest_factor;
} summation;

const nh_format *nh_flow_truncated_factors(const nh_flow *flow, const nh_step *step)
{
    const nh_dtype factors = nh_flow_is_built_in(flow) ? flow->dtype : step->converted[0];
    if (!nh_step_multiplies_matrices(step) || !flow->contract->tensor_cores ||
        flow->contract->pedantic)
        return NULL;
    return nh_working_dtype(factors) != factors ? &nh_dtypes[factors].format
                                                : flow->contract->inputs;
}

static double roundings_of_a_term(const nh_flow *flow, const nh_step *step)
{
    if (!nh_flow_truncated_factors(flow, step))
        return 1;
    return nh_is_fp8(step->converted[0]) ? NH_PER_FP8_TERM : NH_PER_TERM_ON_A_CORE;
}

/* In practice the roundings do not all lean one way, and that is all that is asked of them here:
 * the limit is the worst case up to 256 terms, and grows with the root from there. */
double nh_flow_joining(const nh_flow *flow, const nh_step *sum)
{
    if (nh_step_op(sum)->form != NH_SUM || nh_step_op(sum)->sum->finish != NH_FINISH_NONE ||
        sum->index < flow->owner->first_inner)
        return -1;
    const double terms = (double)nh_contract_roundings(
        flow->contract, nh_shape_count(&sum->access.terms) + sum->hints.roundings);
    const double roundings = flow->is_usual ? fmin(terms, 16 * sqrt(terms)) : terms;
    return roundings * (nh_flow_truncated_factors(flow, sum) ? NH_PER_TERM_ON_A_CORE : 1);
}

/* Multiplies `out` by the scales in operand k of `reader`. Zeros and NaNs move no limit, so they
 * count only if there is nothing else. */
static nh_status take_scales(nh_scales *out, const nh_trace *trace, const nh_step *reader, int k,
                             bool divides, nh_error *err)
{
    const nh_arena_mark mark = nh_arena_here(trace->arena);
    nh_tensor numbers;
    NH_TRY(nh_operand_values(&numbers, trace, reader, k, err));
    nh_scales it = {INFINITY, 0};
    for (int64_t i = 0, count = numbers.data ? nh_shape_count(&numbers.shape) : 0; i < count; i++) {
        const double number = fabs(nh_tensor_real(&numbers, i));
        const double scale = divides ? 1 / number : number;
        if (scale > 0)
            it = (nh_scales){fmin(it.least, scale), fmax(it.most, scale)};
    }
    *out = (nh_scales){out->least * (it.most > 0 ? it.least : 0), out->most * it.most};
    nh_arena_rewind(trace->arena, mark);
    return NH_OK;
}

/* By which a later step multiplies or divides this one's result: a number, or one for each row or
 * column, as in a quantised product. */
static nh_status take_later_scales(nh_flow *flow, nh_error *err)
{
    const nh_step *step = flow->step;
    for (int i = step->index + 1; i < flow->owner->index; i++) {
        const nh_step *reader = flow->trace->program->steps[i];
        const bool divides = nh_step_is_quotient(reader);
        if (reader->op != NH_OP_MUL && !divides)
            continue;
        const int k = divides || reader->operands[0]->storage == step;
        const nh_shape *shape = nh_step_shape(reader->operands[k]);
        const bool is_shared = shape->rank < nh_step_shape(step)->rank || shape->rank == 0 ||
                               shape->dims[shape->rank - 1] == 1 ||
                               (shape->rank > 1 && shape->dims[shape->rank - 2] == 1);
        if (reader->operands[!k]->storage == step && is_shared)
            return take_scales(&flow->scale, flow->trace, reader, k, divides, err);
    }
    return NH_OK;
}

static bool is_scaled(nh_scales it)
{
    return it.least != 1 || it.most != 1;
}

static bool follows_exponentials(const nh_flow *flow)
{
    for (int i = flow->owner->first_inner; i < flow->step->index; i++) {
        if (nh_step_op(flow->trace->program->steps[i])->map == &nh_map_exp)
            return true;
    }
    return false;
}

/* Only the wide envelope has a use for the scales. Fast kernels for attention fold the scale into
 * the queries and narrow the weights, and may divide by the total of those, so the tight one allows
 * for that. */
nh_status nh_flow_prepare_sum(nh_flow *flow, nh_error *err)
{
    const nh_step *step = flow->step;
    const nh_sum *form = nh_step_op(step)->sum;
    const bool is_product = nh_step_multiplies_matrices(step);
    flow->scale = unscaled;
    if (is_product && flow->is_wide)
        NH_TRY(take_later_scales(flow, err));
    if (is_product && flow->is_wide && form->scale != NH_NO_OPERAND)
        NH_TRY(take_scales(&flow->scale, flow->trace, step, form->scale, false, err));
    flow->may_rescale = flow->is_wide && follows_exponentials(flow);
    if (is_product && nh_is_half(flow->dtype) && nh_step_has(flow->owner, NH_SHIFTS))
        flow->left_narrowings = step == flow->owner->body ? 2 : 1;
    return nh_flow_prepare_transforms(flow, err);
}

/* A cut to `inputs=` may truncate, which counts as two roundings. */
bool nh_flow_treat_factor(nh_tile *ranges, const nh_flow *flow, int k)
{
    const nh_step *step = flow->step;
    const nh_sum *form = nh_step_op(step)->sum;
    if (!nh_is_float(step->dtype) || !(nh_term_operands(step) >> k & 1))
        return false;
    const nh_format *cut = nh_step_multiplies_matrices(step) ? flow->contract->inputs : NULL;
    const nh_format *held =
        nh_flow_is_built_in(flow) ? flow->working : &nh_dtypes[step->converted[k]].format;
    const bool is_absolute = form->absolute || form->finish == NH_FINISH_ROOT;
    const bool is_folded =
        is_scaled(flow->scale) && !nh_flow_is_built_in(flow); /* a built-in's entries are */
    const bool is_cut = cut && cut->precision < held->precision;
    const bool is_narrowed =
        flow->accumulator->precision < held->precision || flow->accumulator->max < held->max;
    if (ranges && is_absolute)
        nh_ranges_take_magnitudes(ranges);
    if (ranges && is_folded)
        nh_flow_fold(ranges, flow);
    if (ranges && is_cut)
        nh_ranges_keep(ranges, nh_keeping_of(cut, 2, flow->contract->flushes));
    if (ranges && is_narrowed)
        nh_ranges_keep(ranges, nh_keeping_of(flow->accumulator, 1, flow->contract->flushes));
    const bool is_stored = k == 0 && flow->left_narrowings > 0 && !flow->is_wide;
    if (ranges && is_stored)
        nh_flow_narrow(ranges, flow, &nh_dtypes[flow->dtype].format, flow->left_narrowings,
                       NH_FOLDED_OPERAND);
    const bool is_transformed = k == form->cofactor && nh_flow_treat_transformed(ranges, flow);
    return is_absolute || is_folded || is_cut || is_narrowed || is_stored || is_transformed;
}

static double magnitude(const nh_range *range)
{
    const double larger = -range->low > range->high ? -range->low : range->high;
    return isfinite(larger) ? larger : 0;
}

static void add_term(summation *it, int64_t term)
{
    const nh_range a = nh_ranges_at(&it->operands[it->form->factor], term);
    const nh_range b = it->form->cofactor == NH_NO_OPERAND
                           ? one
                           : nh_ranges_at(&it->operands[it->form->cofactor], term);
    const double sizes[] = {magnitude(&a), magnitude(&b)};
    const double larger = sizes[0] > sizes[1] ? sizes[0] : sizes[1];
    it->factor_total += sizes[0];
    it->cofactor_total += sizes[1];
    it->largest_factor = larger > it->largest_factor ? larger : it->largest_factor;
    nh_range_sum_add(&it->terms, &a, &b);
}

/* A sum that is unusual for one term mostly has ordinary ones beside it. False if these are not. */
static bool add_run(summation *it, int64_t first, int count)
{
    const nh_tile a = nh_tile_part(it->operands[it->form->factor], first, count);
    double ones[NH_LONGEST_RUN];
    nh_tile b = {{ones}, {ones}, .count = count};
    nh_run_sum run;
    if (it->form->cofactor == NH_NO_OPERAND)
        NH_LOOP(nh_fill)(ones, 1, count);
    else
        b = nh_tile_part(it->operands[it->form->cofactor], first, count);
    const unsigned flags = nh_tile_all_flags(&a) | nh_tile_all_flags(&b);
    if ((flags & NH_MAY_BE_NAN) ||
        !NH_LOOP(nh_add_up_ranges)(&run, (const double *[]){a.low, a.high},
                                   (const double *[]){b.low, b.high}, count))
        return false;
    for (int end = 0; end < 2; end++) {
        it->terms.ends[end] += run.ends[end];
        it->terms.sizes[end] += run.sizes[end];
        it->terms.extents[end] += run.extents[end];
    }
    it->terms.count += count;
    it->terms.left_range |= (flags & NH_LEFT_RANGE) != 0;
    it->factor_total += run.factors[0];
    it->cofactor_total += run.factors[1];
    it->largest_factor = fmax(it->largest_factor, run.largest);
    return true;
}

/* A run with an unusual term is halved. */
static void add_terms(summation *it, int64_t first, int64_t end)
{
    enum { SHORTEST_RUN = 8 };
    const int64_t count = end - first;
    if (!it->flow->has_loops || !nh_is_float(it->flow->step->dtype) || count < SHORTEST_RUN) {
        for (int64_t term = first; term < end; term++)
            add_term(it, term);
    } else if (count > NH_LONGEST_RUN || !add_run(it, first, (int)count)) {
        add_terms(it, first, first + count / 2);
        add_terms(it, first + count / 2, end);
    }
}

/* A few partial sums in a half type are usual, as with atomic adds. Many do real harm, and a bound
 * that allowed them, or that grew with the magnitudes of a long sum, could fail nothing. */
int64_t nh_flow_stored_sums(const nh_flow *flow, int64_t count)
{
    enum { MOST_STORED_SUMS = 32, MOST_TERMS = 256 };
    const nh_hints *hints = &flow->step->hints;
    const int64_t terms = count > hints->roundings ? count : hints->roundings;
    const int64_t stored = hints->stored_sums < terms ? hints->stored_sums : terms;
    const bool is_narrower = nh_dtypes[flow->dtype].format.precision < flow->accumulator->precision;
    return stored <= MOST_STORED_SUMS && terms <= MOST_TERMS && is_narrower ? stored : 0;
}

/* In roundings of the accumulator. In practice they do not all lean one way. */
static long double stored_roundings(const nh_flow *flow, int64_t count)
{
    const double stored = (double)nh_flow_stored_sums(flow, count);
    return ldexpl(flow->is_usual ? fmin(stored, 2 * sqrt(stored)) : stored,
                  flow->accumulator->precision - nh_dtypes[flow->dtype].format.precision);
}

/* Whether a long sum's roundings grow only with the root of their number in practice. Replicas
 * allow for one that is made term by term, which no kernel does with millions of terms. */
static bool is_unbiased(const nh_flow *flow)
{
    return flow->is_usual && flow->accumulator->precision >= FLT_MANT_DIG &&
           !nh_flow_truncated_factors(flow, flow->step);
}

/* An online softmax rescales its totals whenever it meets a larger term. At worst that adds a
 * function's error and a product to every addition, which only the wide envelope allows for. */
long double nh_flow_roundings(const nh_flow *flow, int64_t count)
{
    const double zero = 0;
    if (flow->is_estimated) /* errors that are independent, and a few that agree */
        return sqrtl(count) + (long double)count / 64 + EXTRA_ROUNDINGS;
    if (flow->step->hints.is_quantised)
        return nh_quantised_roundings(flow, count) + EXTRA_ROUNDINGS;
    long double each = nh_step_op(flow->step)->sum->finish == NH_FINISH_ROOT
                           ? ROUNDINGS_IN_A_NORM
                           : roundings_of_a_term(flow, flow->step);
    if (flow->may_rescale)
        each += 2 + ldexpl(nh_accuracy_reach(flow->contract, NH_OP_EXP,
                                             nh_working_dtype(flow->dtype), &zero, 1),
                           flow->working->precision);
    const long double terms =
        nh_contract_roundings(flow->contract, count + flow->step->hints.roundings);
    return each * (is_unbiased(flow) ? fminl(terms, 64 * sqrtl(terms)) : terms) +
           stored_roundings(flow, count) + EXTRA_ROUNDINGS;
}

double nh_flow_sums_joined(const nh_flow *flow, int64_t count)
{
    const bool may_start_from_bias = nh_step_op(flow->owner)->manner & NH_HAS_PRODUCTS;
    return 1 + may_start_from_bias + (double)flow->step->hints.roundings / fmax((double)count, 1);
}

static void widen(nh_range *range, long double reach)
{
    range->low -= isinf(range->low) ? 0 : (double)reach;
    range->high += isinf(range->high) ? 0 : (double)reach;
}

/* A folded scale moves the point at which a factor underflows. A tensor core aligns a subnormal as
 * if it were the smallest normal. */
long double nh_flow_factor_loss(const nh_flow *flow, long double roundings)
{
    long double lost = 0;
    if (nh_flow_truncated_factors(flow, flow->step))
        lost += ldexpl(roundings, 1 - flow->accumulator->precision) *
                fmax(nh_format_min_normal(flow->narrowest),
                     nh_format_min_normal(nh_flow_truncated_factors(flow, flow->step)));
    if (flow->scale.least < 1 && flow->scale.least != 0)
        lost += nh_flow_smallest_kept(flow, flow->narrowest) / flow->scale.least;
    return lost;
}

double nh_flow_largest_factor(const nh_flow *flow)
{
    return flow->scale.most > 1 ? flow->narrowest->max / 2 / flow->scale.most : INFINITY;
}

/* Weights may be normalised after the product, as in flash attention, and until then each can be
 * 1. A factor that a folded scale makes zero may meet an Inf. */
static nh_range with_rescaled_factors(const summation *it, nh_range total, long double roundings)
{
    const nh_flow *flow = it->flow;
    if (!nh_range_has_numbers(&total))
        return total;
    if (it->cofactor_total > flow->accumulator->max / 2 ||
        it->largest_factor > nh_flow_largest_factor(flow)) {
        nh_range_join(&total, &nh_any_value);
        total.left_range = true;
        return total;
    }
    total.may_be_nan |= is_scaled(flow->scale) && !nh_range_is_finite(&total);
    widen(&total, nh_flow_factor_loss(flow, roundings) * (it->factor_total + it->cofactor_total));
    return total;
}

/* A running mean divides every term, and each quotient may underflow. */
static nh_range as_mean(const summation *it, const nh_range *total)
{
    const nh_range count = nh_range_of((double)it->terms.count);
    const double lost = count.low * nh_flow_smallest_kept(it->flow, it->flow->accumulator);
    nh_range mean = nh_flow_apply(it->flow, NH_OP_DIV, total, &count);
    if (nh_range_has_numbers(&mean)) {
        mean.low = mean.low >= 0 ? fmax(mean.low - lost, 0) : mean.low - lost;
        mean.high = mean.high <= 0 ? fmin(mean.high + lost, 0) : mean.high + lost;
    }
    return mean;
}

static nh_range other_operand(const summation *it, int k)
{
    return k == NH_NO_OPERAND ? one : nh_ranges_at(&it->operands[k], 0);
}

/* Whether BLAS's rule leaves out what operand k scales. */
static bool is_left_out(const summation *it, int k)
{
    const nh_step *scale = it->form->zero_scale_ignores ? it->flow->step->operands[k] : NULL;
    const nh_dtype dtype = scale ? it->flow->step->converted[k] : NH_BOOL;
    return scale && nh_scalar_real(dtype, nh_convert(dtype, scale->args.number).value) == 0;
}

/* scale * total + addend_scale * addend. Libraries differ on whether a zero scale hides a NaN. */
static nh_range with_addend(const summation *it, const nh_range *total)
{
    const nh_flow *flow = it->flow;
    const nh_range scale = other_operand(it, it->form->scale);
    const nh_range addend_scale = other_operand(it, it->form->addend_scale);
    const nh_range addend = nh_range_rounded(other_operand(it, it->form->addend), flow->accumulator,
                                             nh_flow_joining(flow, flow->step));
    nh_range_sum sum = {0};
    nh_range_sum_add(&sum, total, &scale);
    if (!is_left_out(it, it->form->addend_scale))
        nh_range_sum_add(&sum, &addend, &addend_scale);
    return nh_range_sum_total(&sum, flow->accumulator, 2, flow->contract);
}

static nh_range range_of_sum(const summation *it)
{
    const nh_flow *flow = it->flow;
    const long double roundings = nh_flow_roundings(flow, it->terms.count);
    nh_range_sum terms = it->terms;
    for (int end = 0; end < 2; end++)
        terms.extents[end] *= nh_flow_sums_joined(flow, terms.count);
    nh_range total = nh_range_sum_total(&terms, flow->accumulator, roundings, flow->contract);
    const double spread = nh_flow_spread(flow, it->terms.count);
    if (spread < 1 && nh_range_is_finite(&total))
        widen(&total, (spread - 1) * (total.high / 2 - total.low / 2));
    if (nh_step_multiplies_matrices(flow->step))
        total = with_rescaled_factors(it, total, roundings);
    if (it->form->addend != NH_NO_OPERAND)
        return with_addend(it, &total);
    if (it->form->finish == NH_FINISH_MEAN)
        return as_mean(it, &total);
    return it->form->finish == NH_FINISH_ROOT ? nh_flow_apply(flow, NH_OP_SQRT, &total, NULL)
                                              : total;
}

/* One element, or each along a running total's line. */
static void sum_one(void *context, int element, const nh_tile *operands)
{
    const nh_flow_site *at = context;
    const nh_flow *flow = at->flow;
    const nh_step *step = flow->step;
    summation it = {flow, nh_step_op(step)->sum, operands, .largest_factor = 0};
    const int64_t terms = is_left_out(&it, it.form->scale) ? 0 : operands[it.form->factor].count;
    const bool is_running = step->access.running_stride;
    for (int64_t along = 0; along < (is_running ? terms : 1); along++) {
        add_terms(&it, is_running ? along : 0, is_running ? along + 1 : terms);
        nh_ranges_set(at->out, nh_reduction_place(at->walker, at->node, element, along),
                      range_of_sum(&it));
    }
}

void nh_flow_sum(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_flow *flow = nh_flow_of(walker->domain, node->step);
    const bool is_by_loops = flow->has_loops && nh_is_float(node->step->dtype) && !node->indexed &&
                             nh_shape_count(&node->step->access.terms) > 0;
    if (is_by_loops)
        nh_flow_sum_by_loops(out, walker, node, flow);
    else
        nh_flow_each_element(out, walker, node, sum_one);
    if (is_by_loops && out->has_flags)
        nh_each_marked(walker, node, out->flags, NH_IS_UNUSUAL, sum_one,
                       &(nh_flow_site){out, walker, node, flow});
    out->has_flags = nh_tile_all_flags(out);
    /* Terms of one sign are truncated, or absorbed, all one way. */
    const double lean = flow->is_estimated ? (double)nh_shape_count(&node->step->access.terms) / 4
                                           : nh_quantised_lean(flow);
    nh_flow_store(out, flow, 1 + lean, false);
    /* Attention that is split by its keys may store each part's result. */
    if (flow->left_narrowings > 0 && flow->step == flow->owner->body && nh_flow_is_built_in(flow))
        nh_flow_narrow(out, flow, &nh_dtypes[flow->dtype].format, 1, NH_OWN_RESULT);
}
