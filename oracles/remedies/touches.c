/* Remedies that touch one value or setting: a finite mask, a saturating cast, a copied source. */
#include "oracles/remedies/proposal.h"

/* By step: whether an exponential is taken of something that depends on it. */
static nh_status find_exponents(const bool **out, nh_proposal *proposal, nh_error *err)
{
    const nh_program *program = nh_ailing_program(proposal->ailment);
    bool *feeds = proposal->state;
    if (!feeds) {
        NH_TRY(NH_NEW(feeds, program->count, proposal->program.arena, err));
        for (int i = program->count - 1; i >= 0; i--) {
            const nh_step *step = program->steps[i];
            feeds[i] |=
                step->op == NH_OP_EXP || (step->target && feeds[step->target->storage->index]);
            for (int k = 0; feeds[i] && k < step->operand_count; k++)
                feeds[step->operands[k]->index] = feeds[step->operands[k]->storage->index] = true;
        }
        proposal->state = feeds;
    }
    *out = feeds;
    return NH_OK;
}

/* Replaces a number that is -Inf in the dtype by one whose exp is still 0, but which leaves room to
 * add a score or a second mask. */
static bool make_finite(nh_number *number, nh_dtype dtype)
{
    if (!nh_is_float(dtype) ||
        !(nh_convert(dtype, *number).value.real < -nh_dtypes[dtype].format.max))
        return false;
    *number = nh_real_number(dtype == NH_F16 ? -1e4 : -1e9);
    return true;
}

static nh_status make_list_finite(bool *changed, nh_step *draft, nh_proposal *proposal,
                                  nh_error *err)
{
    const int64_t count = nh_step_element_count(draft);
    nh_number *numbers = NULL;
    NH_TRY(NH_NEW(numbers, count, proposal->program.arena, err));
    for (int64_t i = 0; i < count; i++) {
        numbers[i] = draft->args.numbers[i];
        *changed |= make_finite(&numbers[i], draft->dtype);
    }
    draft->args.numbers = numbers;
    return NH_OK;
}

nh_status nh_propose_finite_mask(nh_step *draft, const nh_step *original, nh_proposal *proposal,
                                 nh_error *err)
{
    const bool *is_exponent = NULL;
    NH_TRY(find_exponents(&is_exponent, proposal, err));
    if (!proposal->ailment->suspects[original->index] || !is_exponent[original->index])
        return NH_OK;
    bool changed = nh_step_is_filled(draft) && make_finite(&draft->args.number, draft->dtype);
    if (nh_step_is_listed(draft))
        NH_TRY(make_list_finite(&changed, draft, proposal, err));
    for (int k = 0; k < original->operand_count; k++) {
        nh_number number = original->operands[k]->args.number;
        if (!nh_step_is_literal(original->operands[k]) || !make_finite(&number, original->dtype))
            continue;
        NH_TRY(nh_proposal_add_number(&draft->operands[k], proposal, draft, number, err));
        changed = true;
    }
    proposal->notes[original->index] = changed ? "a finite mask" : NULL;
    return NH_OK;
}

nh_status nh_propose_saturation(nh_step *draft, const nh_step *original, nh_proposal *proposal,
                                nh_error *err)
{
    (void)err;
    if (!proposal->ailment->suspects[original->index] ||
        !nh_op_takes(nh_step_op(draft), NH_TAKES_SATURATE) || !nh_is_fp8(original->dtype) ||
        draft->args.saturate)
        return NH_OK;
    draft->args.saturate = true;
    proposal->notes[original->index] = "a saturating cast";
    return NH_OK;
}

/* Both x[1:] = x[:-1] and x[1:] += x[:-1] read the place that they write. */
nh_status nh_propose_clone(nh_step *draft, const nh_step *original, nh_proposal *proposal,
                           nh_error *err)
{
    const nh_program *program = nh_ailing_program(proposal->ailment);
    const nh_step *next =
        original->index + 1 < program->count ? program->steps[original->index + 1] : original;
    const nh_step *write = next->args.compound ? next : original;
    if (!write->target || !proposal->ailment->suspects[write->index] || original->args.compound)
        return NH_OK;
    const int k = original->operand_count - 1;
    if (k < 0 || original->operands[k]->storage != write->target->storage)
        return NH_OK;
    proposal->notes[original->index] = "a copy of the source";
    const nh_step copy = {NH_OP_CLONE, .operands = {draft->operands[k]}};
    return nh_proposal_add(&draft->operands[k], proposal, draft, copy, err);
}
