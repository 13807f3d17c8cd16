#include "oracles/verdicts/composed/flow.h"

typedef struct {
    const nh_trace *trace;
    const nh_step *composite;
    const nh_contract *contract;
    const nh_step **owners; /* by step, from the first inner one */
    const nh_format *narrowest;
    int64_t first_element;
    nh_range *ranges; /* of the inner steps' elements */
} definition;

nh_range nh_flow_stored(const nh_flow *flow, nh_range range, int roundings, bool may_flush)
{
    const bool flushes = may_flush || flow->contract->flushes;
    range = nh_range_kept(range, flow->working, roundings, flushes);
    return flow->narrow ? nh_range_kept(range, flow->narrow, 1, flushes) : range;
}

nh_range nh_flow_apply(const nh_flow *flow, nh_op op, const nh_range *a, const nh_range *b)
{
    const nh_range *x[NH_MAX_OPERANDS] = {a, b};
    return nh_range_map(op, x, flow->contract, nh_working_dtype(flow->dtype));
}

nh_range nh_flow_folded(const nh_flow *flow, nh_range range)
{
    return flow->is_wide ? nh_flow_stored(flow, range, NH_ROUNDINGS_OF_A_MAP, false) : range;
}

/* A number may be held in any format from its own down to the one that the step stores. */
static nh_range as_converted(const nh_flow *flow, nh_range range, const nh_format *stored)
{
    const nh_format *const formats[] = {flow->working, stored, flow->narrow};
    for (int i = 0; i < NH_COUNT(formats) && nh_range_has_numbers(&range); i++) {
        if (!formats[i])
            continue;
        nh_range_add(&range, nh_round(formats[i], range.low).value.real);
        nh_range_add(&range, nh_round(formats[i], range.high).value.real);
        if (flow->contract->flushes)
            range = nh_range_flushed(range, formats[i]);
    }
    return range;
}

static nh_range as_read(const nh_flow *flow, nh_range range, int k)
{
    const nh_step *step = flow->in.step;
    const nh_step *operand = step->operands[k];
    const nh_dtype converted = step->converted[k];
    if (!nh_is_float(converted))
        return range;
    if (flow->contract->flushes && nh_is_float(operand->dtype))
        range = nh_range_flushed(range, &nh_dtypes[operand->dtype].format);
    if (!nh_flow_is_built_in(flow) || operand->index < flow->owner->first_inner)
        return operand->dtype == converted
                   ? range
                   : as_converted(flow, range, &nh_dtypes[converted].format);
    return operand->op == NH_OP_FULL ? as_converted(flow, range, NULL) : range;
}

static nh_status gather_operands(nh_flow *flow, const definition *it, nh_error *err)
{
    const nh_step *step = flow->in.step;
    flow->is_exact = true;
    for (int k = 0; k < step->operand_count; k++) {
        const nh_snapshot *operand = &nh_trace_record(it->trace, step)->operands[k];
        const int64_t count = nh_shape_count(&operand->tensor.shape);
        nh_range *ranges = NULL;
        NH_TRY(NH_NEW(ranges, count, it->trace->arena, err));
        for (int64_t i = 0; i < count; i++) {
            const int64_t place = nh_snapshot_element(operand, i) - it->first_element;
            ranges[i] = as_read(flow,
                                place < 0 ? nh_range_of(nh_tensor_value(&operand->tensor, i))
                                          : it->ranges[place],
                                k);
            flow->is_exact &= nh_range_is_one_value(&ranges[i]);
        }
        flow->operands[k] = ranges;
    }
    return NH_OK;
}

/* The last rounding is left to the envelope. */
static const nh_format *narrow_format(const nh_flow *flow, const definition *it,
                                      const nh_step *step)
{
    const bool is_stored = !nh_flow_is_built_in(flow) && step != it->composite->body;
    const nh_format *format =
        is_stored && nh_is_float(flow->dtype) ? &nh_dtypes[flow->dtype].format : flow->working;
    if (flow->is_wide && format == flow->working && it->narrowest->precision < format->precision)
        format = it->narrowest;
    return format == flow->working ? NULL : format;
}

static nh_flow flow_at(const definition *it, const nh_step *step, bool is_usual)
{
    nh_flow flow = {it->trace,
                    it->contract,
                    it->owners[step->index - it->composite->first_inner],
                    .is_wide = !is_usual || it->contract->unfused,
                    .is_usual = is_usual,
                    .narrowest = it->narrowest};
    flow.dtype = nh_flow_is_built_in(&flow) ? flow.owner->dtype : step->dtype;
    if (!nh_is_float(flow.dtype)) /* a comparison or a position, perhaps of floats */
        flow.dtype = nh_is_float(step->converted[0]) ? step->converted[0] : NH_F64;
    flow.working = &nh_dtypes[nh_working_dtype(flow.dtype)].format;
    flow.accumulator = it->contract->accumulator ? it->contract->accumulator : flow.working;
    flow.narrow = narrow_format(&flow, it, step);
    nh_trace_operands(&flow.in, it->trace, step);
    return flow;
}

static void copy_values(nh_range *out, const nh_trace *trace, const nh_step *step)
{
    for (int64_t i = 0; i < nh_step_element_count(step); i++)
        out[i] = nh_range_of(nh_tensor_value(&nh_trace_record(trace, step)->reference, i));
}

/* A built-in composite inside a formula. */
static void finish_composite(nh_range *out, const nh_flow *flow, const definition *it)
{
    const nh_step *step = flow->in.step;
    const nh_range *body = it->ranges + (step->body->first_element - it->first_element);
    for (int64_t i = 0; i < nh_step_element_count(step); i++) {
        out[i] = nh_flow_stored(flow, body[i], 1, false);
        if (body[i].is_masked && (nh_step_op(step)->traits & NH_MASKS_TO_ZERO))
            nh_range_add(&out[i], 0);
    }
}

/* Integer arithmetic is exact, so its results are the whole numbers of the range, unless that
 * passes the dtype's. Then they wrap or are undefined. */
static void make_whole(nh_range *out, const nh_step *step)
{
    const double least = (double)nh_dtypes[step->dtype].min;
    const double most = (double)nh_dtypes[step->dtype].max;
    for (nh_range *range = out; range < out + nh_step_element_count(step); range++) {
        const double low = trunc(range->low);
        const double high = trunc(range->high);
        const bool fits = !range->may_be_nan && low >= least && high <= most;
        *range = (nh_range){.low = fits ? low : least, .high = fits ? high : most};
    }
}

static nh_status follow_step(const definition *it, const nh_step *step, bool is_usual,
                             nh_error *err)
{
    const nh_form form = nh_step_op(step)->form;
    nh_range *out = it->ranges + (step->first_element - it->first_element);
    if (form == NH_INPUT) {
        copy_values(out, it->trace, step);
        return NH_OK;
    }
    nh_flow flow = flow_at(it, step, is_usual);
    if (step->body) {
        finish_composite(out, &flow, it);
        return NH_OK;
    }
    NH_TRY(gather_operands(&flow, it, err));
    if (flow.is_exact && !nh_operands_are_real(&flow.in) && !nh_is_float(step->dtype))
        copy_values(out, it->trace, step);
    else if (form == NH_MAP)
        nh_flow_map(out, &flow);
    else if (form == NH_SUM)
        NH_TRY(nh_flow_sum(out, &flow, err));
    else if (form == NH_PICK)
        nh_flow_pick(out, &flow);
    else
        nh_flow_product(out, &flow);
    if (!nh_is_float(step->dtype))
        make_whole(out, step);
    return NH_OK;
}

static nh_status follow_definition(const definition *it, bool is_usual, nh_error *err)
{
    const nh_arena_mark mark = nh_arena_here(it->trace->arena);
    for (int i = it->composite->first_inner; i < it->composite->index; i++) {
        const nh_step *step = it->trace->program->steps[i];
        if (nh_step_element_count(step) > 0)
            NH_TRY(follow_step(it, step, is_usual, err));
        nh_arena_rewind(it->trace->arena, mark);
    }
    return NH_OK;
}

/* No kernel keeps an intermediate in fp8 unasked. */
static void note_dtype(definition *it, const nh_step *step)
{
    const nh_format *format = &nh_dtypes[step->dtype].format;
    if (nh_is_float(step->dtype) && !nh_is_fp8(step->dtype) &&
        format->precision < it->narrowest->precision)
        it->narrowest = format;
}

static void survey_steps(definition *it)
{
    const nh_step *composite = it->composite;
    const nh_step *owner = composite;
    it->narrowest = &nh_dtypes[NH_F64].format;
    note_dtype(it, composite);
    for (int i = composite->index - 1; i >= composite->first_inner; i--) {
        const nh_step *step = it->trace->program->steps[i];
        owner = i < owner->first_inner ? composite : owner;
        it->owners[i - composite->first_inner] = owner;
        if (owner->args.formula)
            note_dtype(it, step);
        owner = step->body ? step : owner;
    }
}

nh_status nh_bounds_by_formula(nh_bounds *out, const nh_trace *trace, const nh_step *step,
                               const nh_contract *contract, nh_error *err)
{
    const int64_t count = nh_step_element_count(step);
    definition it = {trace, step, contract,
                     .first_element = trace->program->steps[step->first_inner]->first_element};
    NH_TRY(NH_NEW(it.ranges, step->first_element - it.first_element, trace->arena, err));
    NH_TRY(NH_NEW(it.owners, step->index - step->first_inner, trace->arena, err));
    survey_steps(&it);
    const nh_range *result = it.ranges + (step->body->first_element - it.first_element);

    NH_TRY(follow_definition(&it, true, err));
    for (int64_t i = 0; i < count; i++) {
        const bool may_be_zero =
            result[i].is_masked && (nh_step_op(step)->traits & NH_MASKS_TO_ZERO);
        out[i] = (nh_bounds){result[i], result[i], may_be_zero ? nh_range_of(0) : nh_no_values,
                             .is_too_wide = false};
    }
    NH_TRY(follow_definition(&it, false, err));
    for (int64_t i = 0; i < count; i++)
        nh_range_join(&out[i].legal, &result[i]);
    return NH_OK;
}
