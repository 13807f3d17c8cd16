/* A wider dtype for the inputs and casts that an event's root depends on. */
#include "lib/program/rewrite.h"
#include "oracles/remedies/proposal.h"

/* Each dtype is tried on ever more steps, since a product needs both factors widened. */
enum { ROOT, UPSTREAM, EVERYTHING, SCOPE_COUNT };

/* For integers and for floats. No integer is narrower than i8, so that entry changes nothing. */
static const nh_dtype wider[2][NH_WIDENING_VARIANTS / SCOPE_COUNT] = {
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
    return step->args.data || nh_step_has(step, NH_SEEDED);
}

static nh_status widen(nh_step *draft, const nh_step *original, nh_proposal *proposal,
                       nh_dtype wide, nh_error *err)
{
    const bool sets_dtype = nh_step_op(draft)->form == NH_INPUT || draft->args.has_dtype;
    if (nh_step_is_literal(draft) || !sets_dtype || !is_narrower(original->dtype, wide))
        return NH_OK;
    proposal->notes[original->index] = draft->name ? draft->name : "the input";
    proposal->suffix = nh_label_format(" in %s", nh_dtypes[wide].name);
    if (!needs_cast(draft)) {
        draft->args.dtype = wide;
        return NH_OK;
    }
    nh_step source = *draft;
    source.is_output = false;
    nh_draft_replace(draft, &(nh_step){NH_OP_CAST, .args = {.dtype = wide, .has_dtype = true}});
    return nh_program_add(&draft->operands[0], &proposal->program, &source, err);
}

nh_status nh_propose_widening(nh_step *draft, const nh_step *original, nh_proposal *proposal,
                              nh_error *err)
{
    const nh_step *root = proposal->ailment->root;
    const nh_dtype wide = wider[nh_is_float(root->dtype)][proposal->variant / SCOPE_COUNT];
    const int scope = proposal->variant % SCOPE_COUNT;
    bool *upstream = proposal->state;
    if (!upstream) {
        NH_TRY(nh_program_upstream(&upstream, nh_ailing_program(proposal->ailment), root,
                                   proposal->program.arena, err));
        proposal->state = upstream;
    }
    const bool is_in_scope =
        original == root || scope == EVERYTHING || (scope == UPSTREAM && upstream[original->index]);
    return is_in_scope && (wide != NH_BF16 || nh_is_fp8(root->dtype))
               ? widen(draft, original, proposal, wide, err)
               : NH_OK;
}

/* As for Adam in f16 with no eps: one gradient is a true zero, and another's square is lost. */
nh_status nh_propose_guard_in_f32(nh_step *draft, const nh_step *original, nh_proposal *proposal,
                                  nh_error *err)
{
    NH_TRY(widen(draft, original, proposal, NH_F32, err));
    return nh_propose_guard(draft, original, proposal, err);
}
