#include "fuzz/programs/refusals.h"

#include "fuzz/programs/signature.h"

enum { MOST_SIZE = 4 };

/* Whether a call of the op needs nothing but its tensors, and all of them. */
static bool is_plainly_called(const nh_op_info *op)
{
    for (const nh_parameter *parameter = op->parameters; parameter->name; parameter++) {
        if (parameter->optional == (parameter->kind == NH_TAKES_OPERAND) ||
            parameter->kind == NH_TAKES_SCALE)
            return false;
    }
    return true;
}

nh_label nh_draw_refused_call(const nh_generator *generator, nh_random *random, nh_arena *arena)
{
    const nh_choice choice = nh_generator_choose(generator, random);
    const nh_op_info *op = &nh_ops[choice.op];
    const bool spoils_dtype = nh_random_one_in(random, 2);
    nh_program program = {.arena = arena};
    nh_step draft = {.op = choice.op};
    nh_error refusal;
    nh_label text = nh_label_format("refused = %s(", op->name);
    if (choice.declaration || op->sample || !is_plainly_called(op))
        return (nh_label){""};
    for (int k = 0; k < nh_op_tensor_count(op); k++) {
        nh_step ones = {.op = NH_OP_FULL,
                        .args = {.shape.rank = nh_random_between(random, 1, 2),
                                 .dtype = choice.dtype,
                                 .number = nh_integer_number(1)}};
        for (int axis = 0; axis < ones.args.shape.rank; axis++)
            ones.args.shape.dims[axis] = spoils_dtype ? 1 : nh_random_between(random, 0, MOST_SIZE);
        if (spoils_dtype)
            ones.args.dtype = (nh_dtype)nh_random_between(random, 0, NH_DTYPE_COUNT - 1);
        if (nh_program_add(&draft.operands[k], &program, &ones, &refusal) != NH_OK)
            return (nh_label){""};
        nh_label_append(&text, "%sones(%s, %s)", k ? ", " : "",
                        nh_shape_label(&ones.args.shape).text, nh_dtypes[ones.args.dtype].name);
    }
    const nh_step *step = NULL;
    const nh_status status = nh_program_add(&step, &program, &draft, &refusal);
    nh_label_append(&text, ")\nexpect error %s\n", status == NH_BAD_SHAPE ? "shape" : "dtype");
    return status == NH_BAD_SHAPE || status == NH_BAD_DTYPE ? text : (nh_label){""};
}
