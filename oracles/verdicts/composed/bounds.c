#include "oracles/verdicts/composed/composed.h"

#include "lib/evaluate/loops/estimates.h"
#include "lib/reference/loops/floats.h"
#include "oracles/verdicts/composed/flow.h"
#include "oracles/verdicts/composed/ties.h"

/* The elements of a block: at first, and once block after block has been asked for. */
enum { FIRST_BLOCK = 64, LARGEST_BLOCK = 1 << 20 };

/* The ranges of consecutive elements in one domain. */
typedef struct {
    nh_flow_domain *domain;
    nh_arena arena;
    nh_tile ranges;
    int64_t first, size;
} block;

struct nh_bounder {
    const nh_trace *trace;
    const nh_step *step;
    nh_bounds *by_residual;
    const nh_step *exact; /* the composite, if it needs no ranges */
    nh_choices *choices;
    const nh_contract *contract;
    block usual, legal;
    double least_too_wide;
    bool are_most_too_wide, keeps_to_usual, has_loops;
    nh_status status;
    nh_error error;
};

double nh_least_too_wide(const nh_trace *trace, const nh_step *step)
{
    double largest = 0;
    for (int k = 0; k < step->operand_count; k++) {
        const nh_tensor *operand = &nh_trace_record(trace, step)->operands[k].tensor;
        const int64_t count = nh_shape_count(&operand->shape);
        for (int64_t first = 0; largest < 1 && first < count; first += NH_LONGEST_RUN) {
            double values[NH_LONGEST_RUN];
            const int length = nh_run_length(first, count);
            NH_LOOP(nh_load)(values, operand->dtype, operand->data, first, length);
            const bool are_smaller = NH_LOOP(nh_are_within)(values, 0, largest, true, length);
            for (int i = 0; !are_smaller && i < length; i++)
                largest = fmax(largest, fabs(values[i]));
        }
    }
    return nh_is_float(step->dtype)
               ? fmax(fmin(largest, 1), nh_format_min_normal(&nh_dtypes[step->dtype].format))
               : 2;
}

static bool find_range(nh_range *out, nh_bounder *it, block *from, int64_t index)
{
    if (it->status == NH_OK && (index < from->first || index >= from->first + from->ranges.count)) {
        const bool goes_on =
            from->ranges.count > 0 && index > from->first && index < from->first + 64 * from->size;
        from->size *= goes_on && from->size < LARGEST_BLOCK ? 4 : 1;
        const nh_layout box = nh_box_around(nh_step_shape(it->step), index, from->size);
        nh_arena_rewind(&from->arena, (nh_arena_mark){0});
        from->first = box.offset;
        it->status = nh_evaluate_box(&from->ranges, &from->domain->evaluator, it->step->body, &box,
                                     &from->arena, &it->error);
    }
    if (it->status == NH_OK)
        *out = nh_ranges_at(&from->ranges, index - from->first);
    return it->status == NH_OK;
}

/* Where there is no Inf, the end of an unbounded range is the largest value. */
static double rounded_end(nh_dtype dtype, double end)
{
    const nh_number number = nh_real_number(end);
    return (nh_dtypes[dtype].format.has_inf ? nh_convert : nh_convert_saturating)(dtype, number)
        .value.real;
}

static bool holds(const nh_range *range, nh_dtype dtype, double value)
{
    return nh_is_float(dtype) && rounded_end(dtype, range->low) <= value &&
           value <= rounded_end(dtype, range->high);
}

/* Whatever is usual is legal, so of a large step's `result` no more is asked where it is that. */
static bool find_bounds(nh_bounds *out, nh_bounder *it, int64_t index, const nh_tensor *result)
{
    const nh_dtype dtype = it->step->dtype;
    const double got = result && nh_is_large(it->step) ? nh_tensor_real(result, index) : NAN;
    nh_range wide = nh_no_values;
    if (it->by_residual) {
        *out = it->by_residual[index];
        return true;
    }
    if (!find_range(&out->usual, it, &it->usual, index))
        return false;
    if (!it->keeps_to_usual && !holds(&out->usual, dtype, got) &&
        !find_range(&wide, it, &it->legal, index))
        return false;
    out->legal = out->usual;
    nh_range_join(&out->legal, &wide);
    const bool may_be_zero =
        out->usual.is_masked && (nh_step_op(it->step)->traits & NH_MASKS_TO_ZERO);
    out->unspecified = may_be_zero ? nh_range_of(0) : nh_no_values;
    return true;
}

/* A few elements that are too wide, at a tie or a pole, leave the rest of the step well judged, if
 * that rest is not just zeros, NaNs and Infs. */
static bool are_most_too_wide(nh_bounder *it)
{
    const nh_step *step = it->step;
    int64_t balance = 0;
    nh_bounds bounds;
    for (int64_t i = 0; i < nh_step_element_count(step); i++) {
        if (!it->by_residual && !find_range(&bounds.usual, it, &it->usual, i))
            break;
        const nh_range *usual = it->by_residual ? &it->by_residual[i].usual : &bounds.usual;
        const double reference = nh_tensor_real(&nh_trace_record(it->trace, step)->reference, i);
        const bool is_telling =
            isfinite(reference) && (reference != 0 || !nh_is_float(step->dtype));
        balance += nh_is_too_wide(usual->low, usual->high, it->least_too_wide) ? 1 : -is_telling;
    }
    return balance >= 0;
}

static void release(void *arena)
{
    nh_arena_clear(arena);
}

static nh_status block_init(block *out, const nh_bounder *it, const nh_contract *contract,
                            bool is_usual, int64_t size, nh_error *err)
{
    nh_arena *arena = it->trace->arena;
    *out = (block){.arena = {.cap = arena->cap - arena->used, .has_option = arena->has_option},
                   .size = size};
    NH_TRY(nh_arena_adopt(arena, &out->arena, release, err));
    return nh_flow_domain_new(&out->domain, it->trace, it->step, contract, is_usual, it->has_loops,
                              err);
}

static nh_status start_blocks(nh_bounder *it, const nh_contract *contract, nh_error *err)
{
    const bool is_large = nh_is_large(it->step);
    const int64_t share = nh_step_element_count(it->step) / FIRST_BLOCK + 1;
    const int64_t size = !is_large ? LARGEST_BLOCK : share < FIRST_BLOCK ? share : FIRST_BLOCK;
    NH_TRY(block_init(&it->usual, it, contract, true, size, err));
    return block_init(&it->legal, it, contract, false, size, err);
}

static nh_status new_bounder(nh_bounder **out, const nh_trace *trace, const nh_step *step,
                             const nh_contract *contract, bool has_loops, nh_error *err)
{
    nh_bounder *it = NULL;
    *out = NULL;
    if (!step->body || nh_step_element_count(step) == 0)
        return NH_OK;
    NH_TRY(NH_NEW(it, 1, trace->arena, err));
    it->trace = trace;
    it->step = step;
    it->contract = contract;
    it->has_loops = has_loops;
    it->exact = nh_exact_composite_of(trace, step);
    if (it->exact) {
        it->usual.arena = (nh_arena){.cap = trace->arena->cap - trace->arena->used};
        *out = it;
        return nh_arena_adopt(trace->arena, &it->usual.arena, release, err);
    }
    it->least_too_wide = nh_least_too_wide(trace, step);
    if (nh_step_op(step)->error_class == NH_RESIDUAL) {
        NH_TRY(NH_NEW(it->by_residual, nh_step_element_count(step), trace->arena, err));
        NH_TRY(nh_bounds_by_residual(it->by_residual, trace, step, contract, err));
    } else {
        NH_TRY(start_blocks(it, contract, err));
    }
    it->are_most_too_wide = (nh_is_large(step) && !it->by_residual) || are_most_too_wide(it);
    *out = it;
    return nh_bounder_status(it, err);
}

nh_status nh_bounder_new(nh_bounder **out, const nh_trace *trace, const nh_step *step,
                         const nh_contract *contract, nh_error *err)
{
    return new_bounder(out, trace, step, contract, nh_is_large(step), err);
}

nh_status nh_bounder_of_hypothesis(nh_bounder **out, const nh_trace *trace, const nh_step *step,
                                   const nh_contract *contract, nh_error *err)
{
    return new_bounder(out, trace, step, contract, nh_has_vectors(), err);
}

void nh_bounder_set_too_wide(nh_bounder *bounder, bool are_most)
{
    bounder->are_most_too_wide = are_most;
}

void nh_bounder_keep_to_usual(nh_bounder *bounder)
{
    bounder->keeps_to_usual = true;
}

nh_status nh_bounder_status(const nh_bounder *bounder, nh_error *err)
{
    if (bounder && bounder->status != NH_OK)
        *err = bounder->error;
    return bounder ? bounder->status : NH_OK;
}

static void allow_range(nh_envelope *out, const nh_range *range, nh_allowance allowance,
                        nh_dtype dtype, const nh_contract *contract)
{
    if (nh_range_has_numbers(range))
        nh_envelope_allow_rounded(out, range->low, range->high, allowance, dtype, contract);
    if (range->may_be_nan)
        nh_envelope_allow(out, NAN, NAN, allowance);
}

/* An exact integer is taken from the reference, since f64 cannot hold every one. */
static void allow_integers(nh_envelope *out, const nh_bounds *bounds, long double reference)
{
    const bool is_exact = nh_range_is_one_value(&bounds->legal);
    nh_envelope_allow(out, is_exact ? reference : bounds->legal.low,
                      is_exact ? reference : bounds->legal.high, NH_BY_ROUNDING);
    out->usual_low = fminl(bounds->usual.low, reference);
    out->usual_high = fmaxl(bounds->usual.high, reference);
}

static void allow_choices(nh_envelope *out, const nh_enveloper *enveloper, int64_t index,
                          long double reference)
{
    nh_bounder *it = enveloper->bounder;
    if (!it->choices && it->status == NH_OK)
        it->status = nh_choices_new(&it->choices, it->trace, it->exact, enveloper->result,
                                    it->contract, &it->usual.arena, &it->error);
    if (it->status == NH_OK)
        nh_envelope_of_choice(out, it->choices, index, reference);
}

void nh_envelope_of_bounds(nh_envelope *out, const nh_enveloper *enveloper, int64_t index,
                           long double reference)
{
    nh_bounds found;
    if (enveloper->bounder->exact) {
        allow_choices(out, enveloper, index, reference);
        return;
    }
    if (!find_bounds(&found, enveloper->bounder, index, enveloper->result))
        return;
    const nh_bounds *bounds = &found;
    const nh_contract *contract = enveloper->contract;
    const nh_dtype dtype = enveloper->in->step->dtype;
    out->inconclusive =
        enveloper->bounder->are_most_too_wide &&
        nh_is_too_wide(found.usual.low, found.usual.high, enveloper->bounder->least_too_wide);
    if (!nh_is_float(dtype)) {
        allow_integers(out, bounds, reference);
        return;
    }
    const nh_format *format = &nh_dtypes[dtype].format;
    allow_range(out, &bounds->legal, bounds->usual.left_range ? NH_BY_INTERMEDIATE : NH_BY_ROUNDING,
                dtype, contract);
    allow_range(out, &bounds->unspecified, NH_BY_UNSPECIFIED, dtype, contract);

    nh_range usual = contract->flushes ? nh_range_flushed(bounds->usual, format) : bounds->usual;
    nh_range_join(&usual, &bounds->unspecified);
    /* After an overflow, a running mean can leave a total infinite with the other sign. */
    if (usual.left_range && usual.may_be_nan &&
        (usual.low == -INFINITY || usual.high == INFINITY)) {
        nh_envelope_allow(out, -INFINITY, -INFINITY, NH_BY_INTERMEDIATE);
        nh_envelope_allow(out, INFINITY, INFINITY, NH_BY_INTERMEDIATE);
        usual = nh_any_value;
    }
    out->usual_low = rounded_end(dtype, usual.low);
    out->usual_high = rounded_end(dtype, usual.high);
    out->nan_is_usual = usual.may_be_nan || !format->has_inf;
    if (contract->saturates_fp8 && nh_is_fp8(dtype) && nh_step_is_widened(enveloper->in->step)) {
        nh_envelope_allow_saturated(out, dtype);
        out->usual_low = fminl(out->usual_low, format->max);
        out->usual_high = fmaxl(out->usual_high, -format->max);
    }
}
