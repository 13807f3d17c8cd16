/* How a step's operands and attributes go with its op's parameters. */
#include <string.h>

#include "lib/program/program.h"

static const nh_attribute *attribute_of(const nh_step *step, const nh_parameter *parameter)
{
    static const nh_attribute left_out;
    return step->args.attributes && parameter->name
               ? &step->args.attributes[parameter - nh_step_op(step)->parameters]
               : &left_out;
}

const nh_attribute *nh_step_attribute(const nh_step *step, const char *name)
{
    const nh_parameter *parameter = nh_step_op(step)->parameters;
    while (parameter->name && strcmp(parameter->name, name) != 0)
        parameter++;
    return attribute_of(step, parameter);
}

nh_status nh_draft_give(nh_step *draft, const char *name, const int64_t *values, int count,
                        nh_arena *arena, nh_error *err)
{
    const nh_parameter *parameters = nh_step_op(draft)->parameters;
    nh_attribute *all = NULL;
    nh_number *numbers = NULL;
    NH_TRY(NH_NEW(all, NH_MAX_PARAMETERS, arena, err));
    NH_TRY(NH_NEW(numbers, count, arena, err));
    for (int i = 0; i < count; i++)
        numbers[i] = nh_integer_number(values[i]);
    for (int i = 0; parameters[i].name; i++)
        all[i] = strcmp(parameters[i].name, name) == 0
                     ? (nh_attribute){true, parameters[i].kind == NH_TAKES_INTEGERS, count, numbers,
                                      NULL}
                     : *attribute_of(draft, &parameters[i]);
    draft->args.attributes = all;
    return NH_OK;
}

nh_status nh_draft_strided(nh_step *draft, const nh_step *source, const nh_layout *layout,
                           nh_arena *arena, nh_error *err)
{
    *draft = (nh_step){.op = NH_OP_STRIDED, .operands = {source}, .args.shape = layout->shape};
    NH_TRY(nh_draft_give(draft, "stride", layout->strides, layout->shape.rank, arena, err));
    return nh_draft_give(draft, "storage_offset", &layout->offset, 1, arena, err);
}

/* Without attributes, the operands that are left out are the last. */
static bool gives_operand(const nh_step *step, const nh_parameter *parameter)
{
    return nh_parameter_is_operand(parameter) &&
           (!parameter->optional || nh_parameter_is_literal(parameter) || !step->args.attributes ||
            attribute_of(step, parameter)->is_given);
}

const nh_parameter *nh_operand_parameter(const nh_step *step, int k)
{
    const nh_parameter *parameter = nh_step_op(step)->parameters;
    while (!gives_operand(step, parameter) || (parameter->kind != NH_TAKES_TENSORS && k-- > 0))
        parameter++;
    return parameter;
}

/* A text ahead of all operands, as einsum's equation, has a place too. Rows that share a name are
 * told apart by keywords. */
bool nh_operand_is_positional(const nh_step *step, int k)
{
    const nh_op_info *op = nh_step_op(step);
    const nh_parameter *own = nh_operand_parameter(step, k);
    const bool follows_text = op->parameters[0].kind == NH_TAKES_TEXT;
    return own - op->parameters == k + follows_text && (!own->optional || follows_text) &&
           (k == 0 || !(op->traits & NH_CLAMPS));
}

static bool are_same(const nh_attribute *a, const nh_attribute *b)
{
    bool is_same = a->is_given == b->is_given && a->count == b->count &&
                   strcmp(a->text ? a->text : "", b->text ? b->text : "") == 0;
    for (int i = 0; is_same && i < a->count; i++)
        is_same = nh_scalar_exact(a->numbers[i].dtype, a->numbers[i].value) ==
                  nh_scalar_exact(b->numbers[i].dtype, b->numbers[i].value);
    return is_same;
}

bool nh_have_same_attributes(const nh_step *a, const nh_step *b)
{
    for (const nh_parameter *it = nh_step_op(a)->parameters; it->name; it++) {
        if (!are_same(attribute_of(a, it), attribute_of(b, it)))
            return false;
    }
    return true;
}
