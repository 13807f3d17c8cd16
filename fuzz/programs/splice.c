#include "fuzz/programs/splice.h"

/* Adds to `kept` what its steps depend on among the first `end`. */
static void keep_needed(bool *kept, const nh_program *program, int end)
{
    for (int i = end - 1; i >= 0; i--) {
        const nh_step *step = program->steps[i];
        if (step->target && kept[step->target->storage->index])
            kept[i] = kept[step->target->index] = true;
        for (int k = 0; kept[i] && k < step->operand_count; k++)
            kept[step->operands[k]->index] = kept[step->operands[k]->storage->index] = true;
    }
}

/* An empty program shares the donor's steps up to the first that is not kept. */
static nh_status append_needed(const nh_step ***copies, nh_program *program,
                               const nh_program *donor, bool *kept, int end, nh_error *err)
{
    int shared = 0;
    keep_needed(kept, donor, end);
    NH_TRY(NH_NEW(*copies, end, program->arena, err));
    if (program->count == 0) {
        int leading = 0;
        while (leading < end && kept[leading])
            leading++;
        NH_TRY(nh_program_share(program, donor, leading, program->arena, err));
        for (; shared < program->count; shared++)
            (*copies)[shared] = program->steps[shared];
    }
    for (int i = shared; i < end; i++) {
        if (!kept[i])
            continue;
        nh_step draft = *donor->steps[i];
        draft.role = NH_ROLE_PROGRAM;
        for (int k = 0; k < draft.operand_count; k++)
            draft.operands[k] = (*copies)[draft.operands[k]->index];
        draft.target = draft.target ? (*copies)[draft.target->index] : NULL;
        NH_TRY(nh_program_add(&(*copies)[i], program, &draft, err));
    }
    return NH_OK;
}

nh_status nh_splice(const nh_step **out, nh_program *program, const nh_program *donor,
                    const nh_step *step, const nh_step *reader, nh_error *err)
{
    const nh_step **copies = NULL;
    bool *kept = NULL;
    NH_TRY(NH_NEW(kept, donor->count, program->arena, err));
    kept[step->index] = kept[step->storage->index] = true;
    NH_TRY(append_needed(&copies, program, donor, kept, reader->index + 1, err));
    *out = copies[step->index];
    return NH_OK;
}

nh_status nh_prune(nh_program *out, const nh_program *program, nh_error *err)
{
    const nh_step **copies = NULL;
    bool *kept = NULL;
    NH_TRY(NH_NEW(kept, program->count, program->arena, err));
    for (int i = 0; i < program->count; i++)
        kept[i] = nh_step_is_judged(program->steps[i]);
    *out = (nh_program){.arena = program->arena};
    return append_needed(&copies, out, program, kept, program->count, err);
}
