/* Calls with more operands than a step holds. */
#include <string.h>

#include "lib/program/complex.h"

enum { LAST = NH_MAX_OPERANDS - 1 };

const nh_step *nh_step_argument(const nh_step *step, int i)
{
    for (; i >= LAST && step->operands[LAST] && nh_step_is_list(step->operands[LAST]); i -= LAST)
        step = step->operands[LAST];
    return i <= LAST ? step->operands[i] : NULL;
}

/* A step on the way to `call`, from the same place in a case. */
static nh_step part_of(const nh_step *call, nh_op op)
{
    nh_step part = *call;
    part.op = op;
    part.is_named = part.is_output = false;
    part.args = op == call->op ? call->args : (nh_args){0};
    return part;
}

/* The last operand of each step is a list of those that it has no room for. */
static nh_status add_chained(const nh_step **out, nh_program *program, const nh_step *call,
                             const nh_step *const *operands, int count, nh_error *err)
{
    const nh_step *rest = NULL;
    for (int first = count < 2 ? 0 : (count - 2) / LAST * LAST; first >= 0; first -= LAST) {
        nh_step draft = first > 0 ? part_of(call, NH_OP_LIST) : *call;
        for (int k = 0; k <= LAST && first + k < count; k++)
            draft.operands[k] = k == LAST && rest ? rest : operands[first + k];
        NH_TRY(nh_program_add(&rest, program, &draft, err));
    }
    *out = rest;
    return NH_OK;
}

/* The parts of a list could not agree on a dtype by themselves. */
static nh_status promote(const nh_step **operands, int count, nh_program *program,
                         const nh_step *call, nh_error *err)
{
    nh_step cast = part_of(call, NH_OP_CAST);
    cast.args = (nh_args){.dtype = operands[0]->dtype, .has_dtype = true};
    for (int k = 0; k < count; k++) {
        const nh_dtype own = operands[k]->dtype;
        if (!nh_dtypes_meet(own, cast.args.dtype))
            return NH_OK; /* for the op's rule to refuse */
        cast.args.dtype = own == cast.args.dtype ? own : nh_dtype_promote(cast.args.dtype, own);
    }
    for (int k = 0; k < count; k++) {
        nh_step own = cast;
        own.operands[0] = operands[k];
        if (operands[k]->is_complex)
            own.args.dtype = nh_complex_dtype(cast.args.dtype);
        if (operands[k]->dtype != cast.args.dtype)
            NH_TRY(nh_program_add(&operands[k], program, &own, err));
    }
    return NH_OK;
}

static nh_status add_in_parts(const nh_step **out, nh_program *program, const nh_step *call,
                              const nh_step **operands, int count, nh_error *err)
{
    int parts = 0;
    for (int first = 0; first < count; first += NH_MAX_OPERANDS) {
        nh_step draft = count > NH_MAX_OPERANDS ? part_of(call, call->op) : *call;
        for (int k = 0; k <= LAST && first + k < count; k++)
            draft.operands[k] = operands[first + k];
        NH_TRY(nh_program_add(&operands[parts++], program, &draft, err));
    }
    *out = operands[0];
    return parts > 1 ? add_in_parts(out, program, call, operands, parts, err) : NH_OK;
}

nh_status nh_program_add_call(const nh_step **out, nh_program *program, const nh_step *draft,
                              const nh_step *const *operands, int count, nh_error *err)
{
    if (count == 0 || count > NH_MAX_ARGUMENTS)
        return nh_fail_at(err, count ? NH_TOO_LARGE : NH_BAD_VALUE, draft->loc,
                          "%s takes from 1 to %d tensors, not %d", nh_step_op(draft)->name,
                          NH_MAX_ARGUMENTS, count);
    if (!nh_op_takes_list(nh_step_op(draft)))
        return add_chained(out, program, draft, operands, count, err);
    const nh_step **own = NULL;
    NH_TRY(NH_NEW(own, count, program->arena, err));
    memcpy(own, operands, (size_t)count * sizeof *own);
    NH_TRY(promote(own, count, program, draft, err));
    return add_in_parts(out, program, draft, own, count, err);
}
