#include "oracles/verdicts/control.h"

#include <math.h>

#include "lib/program/complex.h"
#include "lib/reference/kernels.h"

/* Floats from 1 to 2 with every bit in use lie in each function's domain, never cancel, and show
 * any loss of precision. An op that takes magnitudes gets their negatives, or one that it failed to
 * take would not show. */
static nh_scalar ordinary_value(nh_dtype dtype, double sign, nh_random *random)
{
    if (!nh_is_float(dtype))
        return (nh_scalar){.integer = dtype == NH_BOOL ? nh_random_between(random, 0, 1)
                                                       : nh_random_between(random, 1, 11)};
    const double fraction = (double)(nh_random_bits(random) >> 12) * DBL_EPSILON;
    return nh_round(&nh_dtypes[dtype].format, sign * (1 + fraction)).value;
}

/* A scalar such as 0 or 1 chooses the code that runs, so it stays unless it is extreme. A zero
 * loses its sign, which no ordinary one has. */
static nh_number ordinary_scalar(nh_number given, nh_dtype converted, double sign)
{
    const double magnitude = fabs(nh_scalar_real(converted, nh_convert(converted, given).value));
    if (nh_is_float(given.dtype) && given.value.real == 0)
        return (nh_number){given.dtype, {.real = 0}};
    if (!nh_is_float(given.dtype) || magnitude == 0 || (magnitude >= 0x1p-8 && magnitude <= 0x1p8))
        return given;
    return (nh_number){given.dtype, {.real = sign * 1.5}};
}

/* Adds `operand`'s views over new storage, which holds `scalar` if that is given. */
static nh_status add_operand(const nh_step **out, nh_program *program, const nh_step *operand,
                             const nh_number *scalar, double sign, nh_random *random, nh_error *err)
{
    if (nh_step_op(operand)->form == NH_VIEW) {
        nh_step view = {.op = operand->op, .args = operand->args};
        NH_TRY(add_operand(&view.operands[0], program, operand->operands[0], scalar, sign, random,
                           err));
        return nh_program_add(out, program, &view, err);
    }
    if (scalar && nh_step_is_literal(operand))
        return nh_program_add_literal(out, program, *scalar, err);
    const nh_dtype dtype = operand->dtype;
    const nh_shape *shape = nh_step_shape(operand);
    const int64_t count = nh_shape_count(shape);
    nh_array values;
    NH_TRY(nh_array_new(&values, dtype, shape, program->arena, err));
    for (int64_t i = 0; i < count; i++)
        nh_scalar_store(dtype, values.data, i,
                        scalar ? scalar->value : ordinary_value(dtype, sign, random));
    const nh_step input = {.op = NH_OP_LOAD,
                           .args = {.shape = nh_outward_layout(operand).shape,
                                    .dtype = nh_outward_dtype(operand),
                                    .data = values.data}};
    return nh_program_add(out, program, &input, err);
}

nh_status nh_control_run(nh_trace *out, const nh_trace *trace, const nh_step *step,
                         const nh_runner *runner, nh_random *random, nh_error *err)
{
    nh_program *program = NULL;
    NH_TRY(NH_NEW(program, 1, trace->arena, err));
    *program = (nh_program){.arena = trace->arena};
    const nh_sum *sum = nh_step_op(step)->sum;
    const double sign = sum && sum->absolute ? -1 : 1;
    nh_step draft = {.op = step->op, .args = step->args};
    for (int k = 0; k < step->operand_count; k++) {
        const nh_tensor *given = &nh_trace_record(trace, step)->operands[k].tensor;
        const bool is_scalar = given->shape.rank == 0;
        const nh_number scalar =
            is_scalar ? ordinary_scalar(nh_tensor_number(given, 0), step->converted[k], sign)
                      : (nh_number){0};
        NH_TRY(add_operand(&draft.operands[k], program, step->operands[k],
                           is_scalar ? &scalar : NULL, sign, random, err));
    }
    const nh_step *copy = NULL;
    NH_TRY(nh_program_add(&copy, program, &draft, err));
    const nh_runner again = {
        .backend = runner->backend, .watch = runner->watch, .skips_repeats = true, .blamed = step};
    return nh_run(out, program, &again, trace->arena, err);
}
