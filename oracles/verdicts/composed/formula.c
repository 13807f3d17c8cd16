/* A composite's envelope follows from its definition, by giving each inner step the ranges of its
 * operands. That is done twice. In the tight envelope the steps round in f32, or in f64 for f64,
 * as in a fused kernel. In the wide one each intermediate may also be narrowed to the result's
 * dtype, and a scale may be folded into an operand, which rounds it.
 *
 * Both are worst cases. Probabilistic bounds do not compose: repeated values make errors add up. */
#include "oracles/verdicts/accuracy.h"
#include "oracles/verdicts/composed/composed.h"

/* A quotient may be a product with a reciprocal, and rsqrt a root and a quotient. */
enum { ROUNDINGS_OF_A_MAP = 2 };

/* Beyond one for each term: its product, and a mean's count, reciprocal and product. */
enum { EXTRA_ROUNDINGS_OF_A_SUM = 4 };

/* A tensor core truncates, which costs as much as this many roundings for each term. */
enum { ROUNDINGS_OF_A_TENSOR_CORE = 4 };

typedef struct {
    const nh_trace *trace;
    const nh_step *composite;
    const nh_contract *contract;
    const nh_format *working, *stored;
    bool is_wide;
    int64_t first_element;
    nh_range *ranges; /* of the inner steps' elements */
} formula;

static const nh_range one = {.low = 1, .high = 1};

static const nh_range *operand_range(const formula *it, const nh_feeds *feeds, int k, int64_t term)
{
    return &it->ranges[nh_trace_feed(it->trace, feeds, k, term) - it->first_element];
}

static nh_range kept_in(nh_range range, const nh_format *format, int roundings, bool flushes)
{
    range = nh_range_rounded(range, format, roundings);
    return flushes ? nh_range_flushed(range, format) : range;
}

static nh_range narrowed(const formula *it, nh_range range, bool flushes)
{
    return it->is_wide && it->stored != it->working ? kept_in(range, it->stored, 1, flushes)
                                                    : range;
}

/* The number that the step's result is multiplied by, which may be folded into its operands. */
static double later_scale(const formula *it, const nh_step *step)
{
    for (int i = step->index + 1; i < it->composite->index; i++) {
        const nh_step *reader = it->trace->program->steps[i];
        if (reader->op == NH_OP_MUL && reader->operands[0] == step &&
            nh_step_shape(reader->operands[1])->rank == 0)
            return nh_tensor_value(&nh_trace_record(it->trace, reader)->operands[1].tensor, 0);
    }
    return 1;
}

static nh_range operand_as_read(const formula *it, double value, nh_dtype dtype)
{
    nh_range range = nh_range_of(value);
    if (!nh_is_float(dtype))
        return range;
    if (it->contract->flushes)
        range = nh_range_flushed(range, &nh_dtypes[dtype].format);
    if (!it->is_wide)
        return range;
    range = kept_in(range, it->working, ROUNDINGS_OF_A_MAP, it->contract->flushes);
    return narrowed(it, range, it->contract->flushes);
}

static nh_range constant_as_held(const formula *it, double value)
{
    nh_range range = nh_range_of(value);
    const double held = nh_round(it->working, value).value.real;
    nh_range_add(&range, held);
    if (it->is_wide)
        nh_range_add(&range, nh_round(it->stored, held).value.real);
    if (it->contract->flushes)
        range = nh_range_flushed(range, it->is_wide ? it->stored : it->working);
    return range;
}

/* A mask may be added to what it hides, in place of being chosen over it. */
static bool leaks_through_mask(const nh_range *hidden, const nh_range *mask)
{
    return hidden->may_be_nan || (hidden->high == INFINITY && mask->low == -INFINITY);
}

/* A function's subnormal result may be lost under any contract: sigmoid, for one, is usually the
 * reciprocal of a sum that overflows there. */
static nh_range range_of_map(const formula *it, const nh_feeds *feeds)
{
    const nh_step *step = feeds->in->step;
    const nh_op_info *op = nh_step_op(step);
    const nh_dtype dtype = it->composite->dtype;
    const nh_range *x[NH_MAX_OPERANDS] = {0};
    for (int k = 0; k < step->operand_count; k++)
        x[k] = operand_range(it, feeds, k, 0);
    if (op->traits & NH_CASTS)
        return *operand_range(it, feeds, 0, 0);
    nh_range range = nh_range_map(step->op, x, it->contract,
                                  it->contract->ulps_of_result ? dtype : nh_working_dtype(dtype));
    if (op->map->branches)
        range.may_be_nan |=
            leaks_through_mask(operand_range(it, feeds, 1, 0), operand_range(it, feeds, 2, 0));
    if (op->error_class == NH_EXACT)
        return range;
    const bool flushes = it->contract->flushes || op->error_class == NH_LIBRARY;
    return narrowed(it, kept_in(range, it->working, ROUNDINGS_OF_A_MAP, flushes), flushes);
}

/* The largest term serves only as a shift, which cancels. So every implementation's errors are
 * those of one that shifts by a constant, here the highest that the largest term can be. As an
 * interval the shift would count twice. A shift that may not be finite can make anything NaN. */
static nh_range range_of_shift(const formula *it, const nh_feeds *feeds)
{
    double low = -INFINITY;
    double high = -INFINITY;
    bool may_be_nan = false;
    for (int64_t term = 0; term < feeds->term_count; term++) {
        const nh_range *range = operand_range(it, feeds, 0, term);
        if (!nh_range_has_numbers(range))
            return *range;
        low = fmax(low, range->low);
        high = fmax(high, range->high);
        may_be_nan |= range->may_be_nan;
    }
    nh_range shift = nh_range_of(high == INFINITY && low < high ? fmax(low, 0) : high);
    shift.may_be_nan = may_be_nan || (low < high && (isinf(low) || isinf(high)));
    return shift;
}

static double magnitude(const nh_range *range)
{
    const double larger = -range->low > range->high ? -range->low : range->high;
    return isfinite(larger) ? larger : 0;
}

/* What a matrix product's factors can do beyond their own ranges. */
typedef struct {
    long double total;      /* of their magnitudes */
    long double unweighted; /* of the second factors' alone */
    double largest;
} factor_sizes;

static nh_range as_factor(const formula *it, const nh_range *range, factor_sizes *sizes)
{
    const nh_format *cut = it->contract->inputs;
    const double size = magnitude(range);
    sizes->total += size;
    sizes->largest = size > sizes->largest ? size : sizes->largest;
    if (!cut || cut->precision >= it->working->precision)
        return *range;
    return kept_in(*range, cut, 2, it->contract->flushes); /* it may be truncated */
}

/* Weights may be normalised after the product, as in flash attention, and until then each can be
 * 1. A folded scale moves the point at which a factor overflows or underflows. A tensor core aligns
 * a subnormal factor as if it were the smallest normal. */
static nh_range with_rescaled_factors(const formula *it, nh_range total, const factor_sizes *sizes,
                                      double scale, long double roundings)
{
    const nh_format *accumulator = nh_accumulator_of(it->composite, it->contract);
    if (!nh_range_has_numbers(&total))
        return total;
    if (sizes->unweighted > accumulator->max / 2 ||
        (it->is_wide && fabs(scale) > 1 && fabs(scale) * sizes->largest > it->stored->max / 2)) {
        nh_range_join(&total, &nh_any_value);
        total.left_range = true;
        return total;
    }
    long double lost = 0; /* by each factor */
    if (it->contract->tensor_cores)
        lost += ldexpl(roundings, 1 - accumulator->precision) * nh_format_min_normal(it->stored);
    if (it->is_wide && fabs(scale) < 1 && scale != 0)
        lost += (it->contract->flushes ? nh_format_min_normal(it->stored)
                                       : nh_format_min_subnormal(it->stored)) /
                fabsl(scale);
    total.may_be_nan |= it->is_wide && scale != 1 && !nh_range_is_finite(&total); /* 0 * Inf */
    total.low -= isinf(total.low) ? 0 : (double)(lost * sizes->total);
    total.high += isinf(total.high) ? 0 : (double)(lost * sizes->total);
    return total;
}

/* An online softmax rescales its totals whenever it meets a larger term. At worst that adds a
 * function's error and a product to every addition, which only the wide envelope allows for. */
static long double roundings_of_sum(const formula *it, const nh_feeds *feeds, bool is_product)
{
    const double unit = ldexp(1, -it->working->precision);
    const double zero = 0;
    long double each = is_product && it->contract->tensor_cores ? ROUNDINGS_OF_A_TENSOR_CORE : 1;
    if (it->is_wide && (nh_step_op(it->composite)->traits & NH_SHIFTS))
        each += 2 + nh_accuracy_reach(it->contract, NH_OP_EXP,
                                      nh_working_dtype(it->composite->dtype), &zero, 1) /
                        unit;
    return each * (long double)feeds->term_count + EXTRA_ROUNDINGS_OF_A_SUM;
}

static nh_range range_of_sum(const formula *it, const nh_feeds *feeds, double scale)
{
    const nh_sum *form = nh_step_op(feeds->in->step)->sum;
    const nh_format *accumulator = nh_accumulator_of(it->composite, it->contract);
    const bool is_product = form->cofactor != NH_NO_OPERAND;
    const long double roundings = roundings_of_sum(it, feeds, is_product);
    nh_range_sum sum = {0};
    factor_sizes sizes = {0};
    for (int64_t term = 0; term < feeds->term_count; term++) {
        const nh_range *factor = operand_range(it, feeds, form->factor, term);
        if (!is_product) {
            nh_range_sum_add(&sum, factor, &one);
            continue;
        }
        const nh_range a = as_factor(it, factor, &sizes);
        const nh_range b = as_factor(it, operand_range(it, feeds, form->cofactor, term), &sizes);
        sizes.unweighted += magnitude(&b);
        nh_range_sum_add(&sum, &a, &b);
    }
    nh_range total = nh_range_sum_total(&sum, accumulator, roundings, it->contract);
    if (is_product)
        total = with_rescaled_factors(it, total, &sizes, scale, roundings);
    if (form->finish == NH_FINISH_MEAN) {
        /* A running mean divides every term, and each quotient may underflow. */
        const nh_range count = nh_range_of((double)feeds->term_count);
        const double lost =
            count.low * (it->contract->flushes ? nh_format_min_normal(accumulator)
                                               : nh_format_min_subnormal(accumulator));
        const nh_range *x[NH_MAX_OPERANDS] = {&total, &count};
        total = nh_range_map(NH_OP_DIV, x, it->contract, nh_working_dtype(it->composite->dtype));
        if (nh_range_has_numbers(&total)) {
            total.low = total.low >= 0 ? fmax(total.low - lost, 0) : total.low - lost;
            total.high = total.high <= 0 ? fmin(total.high + lost, 0) : total.high + lost;
        }
    }
    return narrowed(it, kept_in(total, it->working, 1, it->contract->flushes),
                    it->contract->flushes);
}

static void follow_step(const formula *it, const nh_step *step)
{
    const nh_form form = nh_step_op(step)->form;
    const nh_tensor *values = &nh_trace_record(it->trace, step)->result;
    const int64_t count = nh_step_element_count(step);
    nh_range *out = it->ranges + (step->first_element - it->first_element);
    if (count == 0)
        return;
    if (form == NH_INPUT || !step->operands[0]->is_inner) {
        for (int64_t i = 0; i < count; i++) {
            const double value = nh_tensor_value(values, i);
            out[i] = form == NH_INPUT ? constant_as_held(it, value)
                                      : operand_as_read(it, value, step->dtype);
        }
        return;
    }
    const double scale = form == NH_SUM ? later_scale(it, step) : 1;
    nh_operands in;
    nh_trace_operands(&in, it->trace, step);
    for (int64_t i = 0; i < count; i++) {
        const nh_feeds feeds = nh_feeds_of(&in, i);
        if (form == NH_SUM)
            out[i] = range_of_sum(it, &feeds, scale);
        else
            out[i] = form == NH_PICK ? range_of_shift(it, &feeds) : range_of_map(it, &feeds);
    }
}

/* Returns the ranges of the result. */
static const nh_range *follow_definition(formula *it, bool is_wide)
{
    it->is_wide = is_wide;
    for (int i = it->composite->first_inner; i < it->composite->index; i++)
        follow_step(it, it->trace->program->steps[i]);
    return it->ranges + (it->composite->body->first_element - it->first_element);
}

nh_status nh_bounds_by_formula(nh_bounds *out, const nh_trace *trace, const nh_step *step,
                               const nh_contract *contract, nh_error *err)
{
    const int64_t count = nh_step_element_count(step);
    formula it = {
        trace,
        step,
        contract,
        .working = &nh_dtypes[nh_working_dtype(step->dtype)].format,
        .stored = &nh_dtypes[step->dtype].format,
        .first_element = trace->program->steps[step->first_inner]->first_element,
    };
    NH_TRY(NH_NEW(it.ranges, step->first_element - it.first_element, trace->arena, err));

    const nh_range *tight = follow_definition(&it, false);
    for (int64_t i = 0; i < count; i++) {
        const bool may_be_zero =
            tight[i].is_masked && (nh_step_op(step)->traits & NH_MASKS_TO_ZERO);
        out[i] = (nh_bounds){tight[i], tight[i], may_be_zero ? nh_range_of(0) : nh_no_values};
    }
    const nh_range *wide = follow_definition(&it, true);
    for (int64_t i = 0; i < count; i++) {
        nh_range_join(&out[i].legal, &wide[i]);
        if (contract->unfused)
            out[i].usual = out[i].legal;
    }
    return NH_OK;
}
