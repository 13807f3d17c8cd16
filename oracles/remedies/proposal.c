#include "oracles/remedies/proposal.h"

#include "lib/program/rewrite.h"

typedef struct {
    nh_proposal *proposal;
    nh_proposer *proposer;
    const nh_step *previous; /* of the original; its copy is the newest step */
} copier;

static void remember_copy(const copier *self)
{
    const nh_program *program = &self->proposal->program;
    if (self->previous)
        self->proposal->copies[self->previous->index] = program->steps[program->count - 1];
}

static nh_status propose(nh_step *draft, const nh_step *original, nh_program *program,
                         void *context, nh_error *err)
{
    (void)program;
    copier *self = context;
    remember_copy(self);
    self->previous = original;
    return self->proposer(draft, original, self->proposal, err);
}

nh_status nh_proposal_make(nh_proposal *out, const nh_ailment *ailment, nh_proposer *proposer,
                           int variant, nh_arena *arena, nh_error *err)
{
    const nh_program *original = nh_ailing_program(ailment);
    *out = (nh_proposal){ailment, .variant = variant};
    copier self = {out, proposer, NULL};
    NH_TRY(NH_NEW(out->copies, original->count, arena, err));
    NH_TRY(NH_NEW(out->notes, original->count, arena, err));
    NH_TRY(nh_program_rewrite(&out->program, original, propose, &self, arena, err));
    remember_copy(&self);
    NH_TRY(nh_find_needed(&out->needed, &out->program, arena, err));
    for (int i = 0; i < original->count; i++) {
        if (out->notes[i] && !out->needed[out->copies[i]->index])
            out->notes[i] = NULL;
    }
    return NH_OK;
}

nh_status nh_proposal_note(nh_proposal *proposal, const nh_step *original, nh_label note,
                           nh_error *err)
{
    const char *kept = nh_arena_string(proposal->program.arena, note.text, strlen(note.text), err);
    proposal->notes[original->index] = kept;
    return kept ? NH_OK : NH_NO_MEMORY;
}

nh_status nh_proposal_add(const nh_step **out, nh_proposal *proposal, const nh_step *draft,
                          nh_step part, nh_error *err)
{
    nh_step step = {.loc = draft->loc, .statement = draft->statement, .name = draft->name};
    nh_draft_replace(&step, &part);
    return nh_program_add(out, &proposal->program, &step, err);
}

nh_status nh_proposal_add_number(const nh_step **out, nh_proposal *proposal, const nh_step *draft,
                                 nh_number number, nh_error *err)
{
    const nh_step literal = {NH_OP_LITERAL, .args = {.dtype = number.dtype, .number = number}};
    return nh_proposal_add(out, proposal, draft, literal, err);
}

void nh_draft_replace(nh_step *draft, const nh_step *formula)
{
    *draft = (nh_step){formula->op,
                       .args = formula->args,
                       .loc = draft->loc,
                       .statement = draft->statement,
                       .name = draft->name,
                       .is_named = draft->is_named,
                       .is_output = draft->is_output};
    memcpy(draft->operands, formula->operands, sizeof draft->operands);
}

nh_status nh_find_needed(bool **out, const nh_program *program, nh_arena *arena, nh_error *err)
{
    bool *needed = NULL;
    NH_TRY(NH_NEW(needed, program->count, arena, err));
    for (int i = 0; i < program->count; i++) {
        if (program->steps[i]->is_output)
            needed[i] = needed[program->steps[i]->storage->index] = true;
    }
    for (int i = program->count - 1; i >= 0; i--) {
        const nh_step *step = program->steps[i];
        if (step->target && needed[step->target->storage->index])
            needed[i] = needed[step->target->index] = true;
        for (int k = 0; needed[i] && k < step->operand_count; k++)
            needed[step->operands[k]->index] = needed[step->operands[k]->storage->index] = true;
    }
    *out = needed;
    return NH_OK;
}
