/* A wider dtype for the inputs and casts that an event's root depends on. */
#include "lib/program/rewrite.h"
#include "oracles/remedies/proposal.h"

/* Each dtype is tried twice: for what the root depends on, and then for all, since a product needs
 * both factors widened. Only fp8 is narrower than bf16, and no integer than i8. */
static const nh_dtype wider[2][NH_WIDENING_VARIANTS / 2] = {
    {NH_I8, NH_I32, NH_I64},
    {NH_BF16, NH_F32, NH_F64},
};

static bool is_narrower(nh_dtype dtype, nh_dtype wide)
{
    return nh_dtypes[dtype].category == nh_dtypes[wide].category &&
           nh_dtypes[dtype].size < nh_dtypes[wide].size;
}

/* These would have other values in another dtype. */
static bool needs_cast(const nh_step *step)
{
    return step->args.data || step->op == NH_OP_RAND || step->op == NH_OP_RANDN ||
           step->op == NH_OP_INPUT;
}

nh_status nh_propose_widening(nh_step *draft, const nh_step *original, nh_proposal *proposal,
                              nh_error *err)
{
    const nh_step *root = proposal->ailment->root;
    const nh_dtype wide = wider[nh_is_float(root->dtype)][proposal->variant / 2];
    bool *upstream = proposal->state;
    if (!upstream) {
        NH_TRY(nh_program_upstream(&upstream, nh_ailing_program(proposal->ailment), root,
                                   proposal->program.arena, err));
        proposal->state = upstream;
        proposal->suffix = nh_label_format(" in %s", nh_dtypes[wide].name);
    }
    const bool sets_dtype = nh_step_op(draft)->form == NH_INPUT || draft->args.has_dtype;
    if (draft->op == NH_OP_LITERAL || !sets_dtype || !is_narrower(original->dtype, wide) ||
        (proposal->variant % 2 == 0 && !upstream[original->index]))
        return NH_OK;
    proposal->notes[original->index] = draft->name ? draft->name : "the input";
    if (!needs_cast(draft)) {
        draft->args.dtype = wide;
        return NH_OK;
    }
    nh_step source = *draft;
    source.is_output = false;
    nh_draft_replace(draft, &(nh_step){NH_OP_CAST, .args = {.dtype = wide, .has_dtype = true}});
    return nh_program_add(&draft->operands[0], &proposal->program, &source, err);
}
