#include "lib/program/complex.h"

#include "lib/program/rules.h"

nh_layout nh_outward_layout(const nh_step *step)
{
    nh_layout layout = step->layout;
    if (!step->is_complex)
        return layout;
    const int rank = --layout.shape.rank;
    layout.shape.dims[rank] = layout.strides[rank] = 0;
    layout.offset /= 2;
    for (int axis = 0; axis < rank; axis++)
        layout.strides[axis] /= 2;
    return layout;
}

nh_label nh_outward_label(const nh_step *step)
{
    const nh_layout layout = nh_outward_layout(step);
    return nh_type_label(nh_outward_dtype(step), &layout.shape);
}

nh_step nh_outward_step(const nh_step *step)
{
    nh_step outward = *step;
    outward.dtype = nh_outward_dtype(step);
    outward.layout = nh_outward_layout(step);
    outward.is_complex = false;
    return outward;
}

static bool has_complex_operand(const nh_step *step)
{
    for (int k = 0; k < NH_MAX_OPERANDS && step->operands[k]; k++) {
        if (step->operands[k]->is_complex)
            return true;
    }
    return false;
}

bool nh_involves_complex(const nh_step *step)
{
    return !step->is_hidden &&
           (step->is_complex || nh_is_complex(step->args.dtype) || has_complex_operand(step) ||
            (step->target && step->target->is_complex));
}

/* The other row with the same name and parameters, among those that are complex or are not. */
static nh_op counterpart(const nh_op_info *op)
{
    int other = 0;
    for (; other < NH_OP_COUNT; other++) {
        const nh_op_info *it = &nh_ops[other];
        if (((it->manner ^ op->manner) & NH_ON_PAIRS) && it->parameters == op->parameters &&
            strcmp(it->name, op->name) == 0)
            break;
    }
    return (nh_op)other;
}

nh_op nh_real_row(const nh_op_info *op)
{
    return op->manner & NH_ON_PAIRS ? counterpart(op) : NH_OP_COUNT;
}

bool nh_operand_holds_values(const nh_step *step, int k)
{
    const nh_parameter *parameter = nh_operand_parameter(step, k);
    return parameter->kind != NH_TAKES_INDICES && strcmp(parameter->name, "condition") != 0;
}

/* The real numbers of a listed or filled input, each followed by a zero. */
static nh_status list_pairs(nh_step *input, nh_arena *arena, nh_error *err)
{
    const int64_t count = nh_shape_count(&input->args.shape);
    nh_number *pairs = NULL;
    NH_TRY(NH_NEW(pairs, count, arena, err));
    for (int64_t i = 0; i < count; i++)
        pairs[i] = i % 2 ? nh_integer_number(0) : nh_step_op(input)->typed(input, i / 2);
    input->op = NH_OP_TENSOR;
    input->args.numbers = pairs;
    return NH_OK;
}

/* As in PyTorch, a complex normal has the variance 1, so each of its parts has half. */
static nh_status halve_variance(const nh_step **pairs, nh_program *program, nh_error *err)
{
    const nh_step *normal = *pairs;
    nh_step draft = {.op = NH_OP_LITERAL,
                     .args = {.dtype = NH_F64, .number = nh_real_number(sqrt(0.5))},
                     .role = normal->role,
                     .loc = normal->loc,
                     .statement = normal->statement,
                     .name = normal->name};
    NH_TRY(nh_program_add(pairs, program, &draft, err));
    draft.op = NH_OP_MUL;
    draft.args = (nh_args){0};
    draft.operands[0] = normal;
    draft.operands[1] = *pairs;
    return nh_program_add(pairs, program, &draft, err);
}

static nh_status prepare_input(nh_step *draft, nh_program *program, nh_error *err)
{
    static const struct {
        bool is_refused, is_normal;
    } inputs[NH_OP_COUNT] = {[NH_OP_ARANGE].is_refused = true, [NH_OP_RANDN].is_normal = true};
    nh_step input = *draft;
    const nh_number fill = draft->args.number;
    if (inputs[draft->op].is_refused)
        return nh_fail(err, NH_BAD_DTYPE, "%s does not make %s; cast its result",
                       nh_step_op(draft)->name, nh_dtypes[draft->args.dtype].name);
    input.is_named = input.is_output = false;
    input.args.dtype = nh_part_dtype(draft->args.dtype);
    NH_TRY(nh_shape_of_pairs(&input.args.shape, err));
    if (nh_step_is_listed(draft) ||
        (nh_step_is_filled(draft) && nh_scalar_real(fill.dtype, fill.value) != 0))
        NH_TRY(list_pairs(&input, program->arena, err));
    NH_TRY(nh_program_add(&draft->operands[0], program, &input, err));
    if (inputs[draft->op].is_normal)
        NH_TRY(halve_variance(&draft->operands[0], program, err));
    draft->op = NH_OP_VIEW_AS_COMPLEX;
    draft->args = (nh_args){0};
    return NH_OK;
}

/* x += y is then a sum and a plain write, since y may have no parts to broadcast. */
static nh_status prepare_write(nh_step *draft, nh_error *err)
{
    if (draft->target->is_complex != draft->operands[0]->is_complex)
        return nh_fail(err, draft->args.compound ? NH_BAD_DTYPE : NH_BAD_SYNTAX,
                       "%s cannot be written to %s; take its .real, or assign it to a name",
                       nh_outward_label(draft->operands[0]).text,
                       nh_outward_label(draft->target).text);
    draft->args.compound = false;
    return NH_OK;
}

static bool moves_pairs(const nh_step *step)
{
    const nh_form form = nh_step_op(step)->form;
    return form == NH_VIEW || form == NH_OBSERVE || nh_step_is_clone(step) || step->target;
}

/* PyTorch refuses to order complex numbers or to round them. Of the rest it may have more than
 * nanhound, so that is outside the language, and no `expect error` can pass on it. */
static nh_status refuse(const nh_step *draft, nh_error *err)
{
    const nh_op_info *op = nh_step_op(draft);
    const bool is_meaningless = (op->traits & (NH_DISCRETE | NH_SELECTS)) &&
                                (op->form != NH_MAP || op->error_class == NH_EXACT) &&
                                strncmp(op->name, "logical", strlen("logical")) != 0 &&
                                !(op->traits & NH_REINTERPRETS);
    return nh_fail(err, is_meaningless ? NH_BAD_DTYPE : NH_BAD_SYNTAX,
                   "%s%s does not take complex numbers; apply it to .real, .imag or abs()",
                   is_meaningless ? "" : "nanhound's ", op->name);
}

nh_status nh_complex_prepare(nh_step *draft, nh_program *program, nh_error *err)
{
    const nh_op_info *op = nh_step_op(draft);
    draft->is_complex = false;
    if (!nh_involves_complex(draft))
        return NH_OK;
    if (op->form == NH_INPUT)
        return prepare_input(draft, program, err);
    if (draft->target)
        return prepare_write(draft, err);
    if (moves_pairs(draft) || draft->args.formula || (op->manner & NH_ON_PAIRS))
        return NH_OK;
    const nh_op own = counterpart(op);
    if (own == NH_OP_COUNT)
        return refuse(draft, err);
    draft->op = own;
    return NH_OK;
}

/* The rule sees complex tensors, so its errors are about those. A copy or a write is then derived
 * once more, for the access to each part. */
static nh_status shape_outwardly(nh_step *step, nh_error *err)
{
    const nh_step source = nh_outward_step(step->operands[0]);
    const nh_step target = step->target ? nh_outward_step(step->target) : source;
    nh_step storage = *step->storage;
    nh_step trial = *step;
    storage.element_count /= 2;
    trial.operands[0] = &source;
    trial.target = step->target ? &target : NULL;
    trial.storage = &storage;
    NH_TRY(nh_step_op(step)->shape_rule(&trial, err));
    step->is_complex = true;
    if (nh_step_op(step)->form != NH_VIEW)
        return nh_step_op(step)->shape_rule(step, err);
    step->layout = trial.layout;
    NH_TRY(nh_shape_of_pairs(&step->layout.shape, err));
    step->layout.offset *= 2;
    for (int axis = 0; axis < trial.layout.shape.rank; axis++)
        step->layout.strides[axis] *= 2;
    step->layout.strides[trial.layout.shape.rank] = 1;
    return NH_OK;
}

nh_status nh_complex_shape(nh_step *step, nh_error *err)
{
    const nh_op_info *op = nh_step_op(step);
    if (step->args.formula)
        step->is_complex = step->body->is_complex;
    const bool keeps_pairs = !step->is_hidden && step->operands[0] &&
                             step->operands[0]->is_complex && moves_pairs(step) &&
                             op->dtype_rule != nh_dtype_view_as_real;
    return keeps_pairs ? shape_outwardly(step, err) : op->shape_rule(step, err);
}
