#include "oracles/verdicts/jumps.h"

/* A definition tests for equality only to find its NaNs, Infs and zeros. */
static bool jumps(const nh_step *step)
{
    if (step->hints.is_anchor || (step->is_hidden && nh_step_has(step, NH_TESTS_EQUALITY)))
        return false;
    return nh_step_has(step, NH_DISCRETE | NH_WRAPS) || !nh_is_float(step->dtype) ||
           nh_is_fp8(step->dtype);
}

static bool rounds(const nh_step *step)
{
    const bool narrows = nh_step_has(step, NH_CASTS) &&
                         !nh_format_holds(&nh_dtypes[step->dtype].format, step->operands[0]->dtype);
    return nh_is_float(step->dtype) && !nh_is_fp8(step->dtype) &&
           (narrows || (nh_step_op(step)->error_class != NH_EXACT && !nh_step_has(step, NH_CASTS)));
}

nh_status nh_find_jumps(nh_jumps *out, const nh_trace *trace, const nh_step *composite,
                        bool flushes, nh_error *err)
{
    const int first = composite->first_inner;
    bool *has_error = NULL;
    *out = (nh_jumps){.has_any = false};
    NH_TRY(NH_NEW(out->is_read, composite->index - first, trace->arena, err));
    NH_TRY(NH_NEW(has_error, composite->index - first, trace->arena, err));
    for (int i = first; i < composite->index; i++) {
        const nh_step *step = trace->program->steps[i];
        bool reads_error = false;
        for (int k = 0; k < step->operand_count; k++) {
            const int source = step->operands[k]->storage->index;
            reads_error |= flushes && nh_is_float(step->operands[k]->dtype);
            if (source >= first && has_error[source - first]) {
                reads_error = true;
                out->is_read[source - first] |= nh_op_computes(nh_step_op(step)) && jumps(step);
            }
        }
        if (!nh_op_computes(nh_step_op(step)))
            continue;
        out->has_any |= (reads_error || step->args.has_open_ties) && jumps(step);
        out->has_exp |= reads_error && nh_step_op(step)->map == &nh_map_exp;
        has_error[(step->target ? step->target->storage->index : i) - first] |=
            reads_error || rounds(step);
    }
    return NH_OK;
}
