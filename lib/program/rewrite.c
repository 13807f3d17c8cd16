#include "lib/program/rewrite.h"

/* `out` may start with steps that it shares. */
static nh_status copy_steps(nh_program *out, const nh_program *program, const bool *kept,
                            nh_edit *edit, void *context, nh_error *err)
{
    const nh_step **copies = NULL;
    NH_TRY(NH_NEW(copies, program->count, out->arena, err));
    for (int i = 0; i < out->count; i++)
        copies[i] = out->steps[i];
    for (int i = out->count; i < program->count; i++) {
        const nh_step *original = program->steps[i];
        if (!kept[i] || original->is_inner) /* its composite makes it again */
            continue;
        nh_step draft = *original;
        draft.role = NH_ROLE_PROGRAM;
        for (int k = 0; k < original->operand_count; k++)
            draft.operands[k] = copies[original->operands[k]->index];
        draft.target = original->target ? copies[original->target->index] : NULL;
        if (edit)
            NH_TRY(edit(&draft, original, out, context, err));
        /* The edit may have replaced the arithmetic of an x += y. */
        draft.args.compound = draft.args.compound && draft.target &&
                              draft.operands[0]->operands[0] == draft.target &&
                              draft.operands[0]->op == original->operands[0]->op;
        NH_TRY(nh_program_add(&copies[i], out, &draft, err));
    }
    return NH_OK;
}

nh_status nh_program_rewrite(nh_program *out, const nh_program *program, nh_edit *edit,
                             void *context, nh_arena *arena, nh_error *err)
{
    return nh_program_rewrite_from(out, program, 0, edit, context, arena, err);
}

nh_status nh_program_rewrite_from(nh_program *out, const nh_program *program, int first,
                                  nh_edit *edit, void *context, nh_arena *arena, nh_error *err)
{
    bool *kept = NULL;
    NH_TRY(NH_NEW(kept, program->count, arena, err));
    for (int i = 0; i < program->count; i++)
        kept[i] = program->steps[i]->role <= NH_ROLE_PRINTED;
    NH_TRY(nh_program_share(out, program, first, arena, err));
    return copy_steps(out, program, kept, edit, context, err);
}

nh_status nh_program_upstream(bool **out, const nh_program *program, const nh_step *last,
                              nh_arena *arena, nh_error *err)
{
    bool *kept = NULL;
    bool *read_later = NULL; /* by storage */
    NH_TRY(NH_NEW(kept, program->count, arena, err));
    NH_TRY(NH_NEW(read_later, program->count, arena, err));
    kept[last->index] = true;
    for (int i = last->index; i >= 0; i--) {
        const nh_step *step = program->steps[i];
        if (step->target && (kept[i] || read_later[step->target->storage->index]))
            kept[i] = kept[step->target->index] = true;
        for (int k = 0; kept[i] && k < step->operand_count; k++)
            kept[step->operands[k]->index] = read_later[step->operands[k]->storage->index] = true;
    }
    *out = kept;
    return NH_OK;
}

nh_status nh_program_slice(nh_program *out, const nh_program *program, const nh_step *last,
                           nh_arena *arena, nh_error *err)
{
    bool *kept = NULL;
    NH_TRY(nh_program_upstream(&kept, program, last, arena, err));
    *out = (nh_program){.arena = arena};
    return copy_steps(out, program, kept, NULL, NULL, err);
}

nh_status nh_draft_values(nh_step *draft, const nh_tensor *tensor, nh_arena *arena, nh_error *err)
{
    const int64_t count = nh_shape_count(&tensor->shape);
    nh_number *numbers = NULL;
    NH_TRY(NH_NEW(numbers, count, arena, err));
    for (int64_t i = 0; i < count; i++)
        numbers[i] = nh_tensor_number(tensor, i);
    *draft = (nh_step){
        .op = NH_OP_TENSOR,
        .args = {.shape = tensor->shape, .dtype = tensor->dtype, .numbers = numbers},
    };
    return NH_OK;
}
