#include "oracles/worker/warm_up.h"

#include "lib/case/case.h"

/* matmul and gemm may well call one routine, and so hang alike. */
static bool may_share_code(const nh_step *probe, const nh_step *step)
{
    return probe->op == step->op ||
           (nh_step_multiplies_matrices(probe) && nh_step_multiplies_matrices(step));
}

nh_status nh_warm_up_backend(const nh_runner *runner, const nh_step *step, nh_arena *arena,
                             nh_error *err)
{
    static const char *const texts[] = {"y = ones([2]) * 2", "y = ones([2]) + ones([2])",
                                        "y = ones([2, 2]) @ ones([2, 2])"};
    for (int i = 0; i < NH_COUNT(texts); i++) {
        nh_case parsed;
        nh_trace trace;
        NH_TRY(nh_case_parse(&parsed, texts[i], &(nh_parse_options){0}, arena, err));
        const nh_step *last = parsed.program.steps[parsed.program.count - 1];
        if (!may_share_code(last, step) && runner->backend->driver->routine(runner->backend, last))
            return nh_run(&trace, &parsed.program, runner, arena, err);
    }
    return NH_OK;
}

/* Sizes that were equal stay so, and so does a 1 that is stretched. */
static nh_status add_small_operand(const nh_step **out, nh_program *program, const nh_step *operand,
                                   nh_error *err)
{
    const nh_number one = {operand->dtype, nh_convert(operand->dtype, nh_integer_number(1)).value};
    if (nh_step_is_literal(operand))
        return nh_program_add_literal(out, program, one, err);
    nh_step draft = {.op = NH_OP_FULL,
                     .args = {.shape = *nh_step_shape(operand),
                              .dtype = operand->dtype,
                              .has_dtype = true,
                              .number = one}};
    for (int axis = 0; axis < draft.args.shape.rank; axis++)
        draft.args.shape.dims[axis] = draft.args.shape.dims[axis] == 1 ? 1 : 2;
    return nh_program_add(out, program, &draft, err);
}

nh_status nh_warm_up_routine(const nh_runner *runner, const nh_step *step, nh_arena *arena,
                             nh_error *err)
{
    nh_program program = {.arena = arena};
    nh_step draft = *step;
    nh_trace trace;
    for (int k = 0; k < step->operand_count; k++)
        NH_TRY(add_small_operand(&draft.operands[k], &program, step->operands[k], err));
    NH_TRY(nh_program_add(&step, &program, &draft, err));
    return nh_run(&trace, &program, runner, arena, err);
}
