/* The steps that call a declared kernel: making them, and knowing them. */
#include "lib/backends/declared/declaration.h"
#include "lib/backends/guards/slots.h"
#include "lib/case/formula.h"

nh_shape nh_declared_shape(const nh_declared_operand *operand, const nh_instance *instance)
{
    nh_shape shape = operand->axes;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] < 0)
            shape.dims[axis] = instance->sizes[~shape.dims[axis]];
    }
    return shape;
}

int64_t nh_dimension_fit(const nh_dimension *dimension, int64_t size)
{
    const int64_t multiple = dimension->multiple;
    const int64_t wanted = size > dimension->least ? size : dimension->least;
    const int64_t above = (wanted + multiple - 1) / multiple * multiple;
    return above <= dimension->most ? above : dimension->most / multiple * multiple;
}

nh_status nh_declaration_sketch(const nh_step **out, nh_program *program,
                                const nh_declaration *declaration, const nh_instance *instance,
                                const nh_step *const *numbers, nh_error *err)
{
    nh_step draft = {.op = NH_OP_FUSED, .args.formula = &declaration->formula};
    for (int k = 0; k < declaration->operand_count; k++) {
        const nh_declared_operand *operand = &declaration->operands[k];
        const nh_step tensor = {.op = NH_OP_EMPTY,
                                .args = {.shape = nh_declared_shape(operand, instance),
                                         .dtype = nh_declared_dtype(operand, instance)}};
        if (operand->is_number)
            NH_TRY(nh_program_add_literal(&draft.operands[k], program,
                                          numbers ? numbers[k]->args.number : nh_real_number(1),
                                          err));
        else
            NH_TRY(nh_program_add(&draft.operands[k], program, &tensor, err));
    }
    return nh_program_add(out, program, &draft, err);
}

static nh_status add_plain_call(nh_program *program, const nh_declaration *declaration,
                                const nh_step *model, const nh_step *const *operands, nh_error *err)
{
    const nh_step *added = NULL;
    nh_step draft = {.op = model->op, .args = model->args};
    for (int k = 0; k < declaration->operand_count; k++)
        draft.operands[declaration->operands[k].place] = operands[k];
    for (int place = 0; place < model->operand_count; place++) {
        if (!draft.operands[place])
            NH_TRY(nh_program_add_literal(&draft.operands[place], program,
                                          model->operands[place]->args.number, err));
    }
    return nh_program_add(&added, program, &draft, err);
}

/* The formula may take a setting from a shape, so it is read anew for each call. */
nh_status nh_declaration_add_call(nh_program *program, const nh_declaration *declaration,
                                  const nh_instance *instance, const nh_step *const *operands,
                                  nh_error *err)
{
    const nh_step *fused = NULL;
    if (nh_op_is_fused(declaration->plain_op) || declaration->is_second) {
        nh_step draft = {.op = NH_OP_FUSED, .args.formula = &declaration->formula};
        for (int k = 0; k < declaration->operand_count; k++)
            draft.operands[k] = operands[k];
        return nh_program_add(&fused, program, &draft, err);
    }
    nh_program sketch = {.arena = program->arena};
    NH_TRY(nh_declaration_sketch(&fused, &sketch, declaration, instance, operands, err));
    return add_plain_call(program, declaration, fused->body, operands, err);
}

bool nh_layout_is_of_class(const nh_layout *layout, nh_layout_class wanted)
{
    if (wanted == NH_LAYOUT_DENSE)
        return nh_layout_is_dense(layout) && layout->offset % NH_KEPT_MISALIGNMENT == 0;
    const int last = layout->shape.rank - 1;
    for (int axis = 0; axis <= last && wanted != NH_LAYOUT_ANY; axis++) {
        const int64_t stride = layout->strides[axis];
        if (layout->shape.dims[axis] > 1 &&
            (stride < 0 || (wanted == NH_LAYOUT_ROWS && axis == last && stride != 1)))
            return false;
    }
    return true;
}

int nh_declaration_place(const nh_declaration *declaration, const nh_step *step, int k)
{
    if (!step->args.formula)
        return declaration->operands[k].place;
    int place = step->operand_count - 1;
    while (place >= 0 &&
           strcmp(step->args.formula->parameters[place], declaration->formula.parameters[k]) != 0)
        place--;
    return place;
}

/* A size is -1 until an operand gives it, and `has_dtype` says the same of the dtype. */
static bool bind_operand(nh_instance *instance, bool *has_dtype, const nh_declaration *declaration,
                         const nh_declared_operand *operand, const nh_step *given)
{
    const nh_shape *shape = nh_step_shape(given);
    if (operand->is_number != (nh_step_is_literal(given)) || shape->rank != operand->axes.rank)
        return false;
    if (operand->is_number)
        return true;
    if (!operand->has_dtype && !*has_dtype)
        instance->dtype = given->dtype;
    *has_dtype |= !operand->has_dtype;
    for (int axis = 0; axis < shape->rank; axis++) {
        const int64_t declared = operand->axes.dims[axis];
        if (declared < 0 && instance->sizes[~declared] < 0)
            instance->sizes[~declared] =
                nh_dimension_fit(&declaration->dimensions[~declared], shape->dims[axis]);
    }
    const nh_shape wanted = nh_declared_shape(operand, instance);
    return nh_shape_equal(shape, &wanted) && given->dtype == nh_declared_dtype(operand, instance) &&
           (operand->has_dtype || declaration->dtypes[given->dtype]) &&
           nh_layout_is_of_class(&given->layout, declaration->layout);
}

bool nh_declaration_bind(nh_instance *instance, const nh_declaration *declaration,
                         const nh_step *step)
{
    bool has_dtype = false;
    for (int i = 0; i < NH_MAX_DIMENSIONS; i++)
        instance->sizes[i] = -1;
    for (int k = 0; k < declaration->operand_count; k++) {
        const int place = nh_declaration_place(declaration, step, k);
        if (place < 0 || place >= step->operand_count ||
            !bind_operand(instance, &has_dtype, declaration, &declaration->operands[k],
                          step->operands[place]))
            return false;
    }
    return true;
}

static bool are_same_number(nh_number a, nh_number b)
{
    return nh_scalar_exact(a.dtype, a.value) == nh_scalar_exact(b.dtype, b.value);
}

/* The axes that a step's `dim=` names, one bit each; all of them without one. */
static unsigned named_axes(const nh_step *step)
{
    const int rank = nh_step_shape(step->operands[0])->rank;
    unsigned axes = step->args.shape.rank ? 0 : (1U << rank) - 1;
    for (const nh_parameter *it = nh_step_op(step)->parameters; it->name; it++) {
        if (it->kind == NH_TAKES_SIZES)
            return 0;
    }
    for (int i = 0; rank > 0 && i < step->args.shape.rank; i++)
        axes |= 1U << (step->args.shape.dims[i] + rank) % rank;
    return axes;
}

static bool have_same_meaning(const nh_step *step, const nh_step *model)
{
    if (step->operand_count != model->operand_count || step->dtype != model->dtype ||
        !nh_shape_equal(nh_step_shape(step), nh_step_shape(model)))
        return false;
    for (int k = 0; k < model->operand_count; k++) {
        if (nh_step_is_literal(model->operands[k]) &&
            (!nh_step_is_literal(step->operands[k]) ||
             !are_same_number(step->operands[k]->args.number, model->operands[k]->args.number)))
            return false;
    }
    const nh_args *a = &step->args;
    const nh_args *b = &model->args;
    return nh_have_same_attributes(step, model) && named_axes(step) == named_axes(model) &&
           a->upper == b->upper && a->saturate == b->saturate && a->has_number == b->has_number &&
           (!a->has_number || are_same_number(a->number, b->number));
}

bool nh_declaration_takes(const nh_declaration *declaration, const nh_step *step)
{
    const nh_formula *formula = step->args.formula;
    nh_instance instance = {0};
    for (int k = 0; k < step->operand_count; k++) {
        if (step->operands[k]->is_complex)
            return false;
    }
    if (formula ? strcmp(formula->name, declaration->formula.name) != 0 ||
                      step->operand_count != declaration->operand_count
                : step->op != declaration->plain_op)
        return false;
    if (!nh_declaration_bind(&instance, declaration, step))
        return false;
    if (formula)
        return nh_formulas_are_same(formula->text, declaration->formula.text);
    nh_arena arena = {.cap = SIZE_MAX};
    nh_program sketch = {.arena = &arena};
    const nh_step *fused = NULL;
    nh_error refusal;
    const bool is_same =
        nh_declaration_sketch(&fused, &sketch, declaration, &instance, NULL, &refusal) == NH_OK &&
        have_same_meaning(step, fused->body);
    nh_arena_clear(&arena);
    return is_same;
}
