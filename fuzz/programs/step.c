#include "fuzz/programs/step.h"

#include "fuzz/programs/cost.h"
#include "fuzz/programs/declared.h"
#include "fuzz/programs/inputs.h"
#include "fuzz/programs/sampled.h"
#include "lib/reference/kernels.h"

typedef struct {
    const nh_scope *scope;
    nh_program *program;
    nh_random *random;
    nh_error *err;
    const nh_step_plan *plan;
    nh_dtype dtype;
    const nh_op_info *op;

    nh_step draft;
    nh_distribution distributions[NH_MAX_OPERANDS];

    bool is_dense; /* every operand, as a library's fastest path wants them */
} attempt;

static bool one_in(const attempt *it, int odds)
{
    return nh_random_one_in(it->random, odds);
}

static nh_dtype draw_any_dtype(const attempt *it)
{
    for (;;) {
        const int dtype = nh_random_between(it->random, 0, NH_DTYPE_COUNT - 1);
        if (it->scope->dtypes[dtype])
            return (nh_dtype)dtype;
    }
}

/* For a result: mostly the operands' own, or the one that a library would sum them in. */
static nh_dtype draw_result_dtype(const attempt *it)
{
    const nh_dtype wider = !nh_is_float(it->dtype)         ? NH_I32
                           : nh_is_narrow_float(it->dtype) ? NH_F32
                                                           : NH_F64;
    return one_in(it, 3) ? wider : one_in(it, 4) ? draw_any_dtype(it) : it->dtype;
}

/* A shape that stretches to `shape`: now and then dimensions are dropped or made 1. */
static nh_shape draw_stretchable(const attempt *it, const nh_shape *shape)
{
    if (!one_in(it, 3))
        return *shape;
    nh_shape partner = {.rank = nh_random_between(it->random, 0, shape->rank)};
    for (int axis = 0; axis < partner.rank; axis++)
        partner.dims[axis] = one_in(it, 3) ? 1 : shape->dims[shape->rank - partner.rank + axis];
    return partner;
}

static nh_shape joined(nh_shape front, const nh_shape *back)
{
    for (int axis = 0; axis < back->rank; axis++)
        front.dims[front.rank++] = back->dims[axis];
    return front;
}

static nh_status add_literal(attempt *it, int k)
{
    return nh_program_add_literal(&it->draft.operands[k], it->program,
                                  nh_draw_themed_literal(it->random, it->dtype, it->plan->theme),
                                  it->err);
}

/* An ill-conditioned system takes the reference thousands of bits, and many times its estimated
 * cost, so a large one is rare. */
static bool draw_any_condition(const attempt *it)
{
    return one_in(it, nh_plan_cost(it->plan) > NH_MOST_KEPT_COST ? 32 : 4);
}

static nh_status add_input(attempt *it, int k, nh_dtype dtype, nh_shape shape)
{
    const bool is_factor = it->plan->signature->operands[1] && it->plan->signature->operands[k];
    const nh_input_plan plan = {dtype, shape, it->distributions[k], it->is_dense,
                                it->is_dense && is_factor && shape.rank > 1 && one_in(it, 3)};
    const bool is_conditioned =
        k == 0 && shape.rank == 2 && nh_op_takes(it->op, NH_TAKES_UPPER) && !draw_any_condition(it);
    return (is_conditioned ? nh_add_dominant_matrix : nh_add_input)(
        &it->draft.operands[k], it->program, &plan, it->random, it->err);
}

/* A product's second factor is often the other kind of fp8. */
static nh_dtype draw_spelt_dtype(const attempt *it, int k)
{
    const nh_dtype other_fp8 = it->dtype == NH_E4M3 ? NH_E5M2 : NH_E4M3;
    if (k > 0 && nh_is_fp8(it->dtype) && it->scope->dtypes[other_fp8] && one_in(it, 2))
        return other_fp8;
    return k > 0 && it->op->form == NH_MAP && one_in(it, 4) ? draw_any_dtype(it) : it->dtype;
}

/* One whose axes the signature spells out. A vector in a product has no batch of its own. */
static nh_status add_spelt_operand(attempt *it, int k, const char *letters)
{
    const nh_shape own = nh_axes_shape(&it->plan->axes, letters);
    const nh_shape batch = own.rank < 2 ? (nh_shape){0} : draw_stretchable(it, &it->plan->batch);
    return add_input(it, k, draw_spelt_dtype(it, k), joined(batch, &own));
}

/* One that broadcasts: another operand of an elementwise op, a product's addend, or a mask. */
static nh_status add_further_operand(attempt *it, int k, const nh_step *main)
{
    const nh_parameter *parameter = &it->op->parameters[k];
    const bool is_elementwise = !it->plan->signature->operands[1];
    const nh_shape own = nh_axes_shape(&it->plan->axes, it->plan->signature->result);
    const nh_shape whole = joined(it->plan->batch, &own);
    const bool is_condition = k == 0 && it->op->map && it->op->map->branches;
    if (parameter->optional && one_in(it, 2))
        return NH_OK;
    if (is_condition || (parameter->optional && one_in(it, 2)))
        return add_input(it, k, NH_BOOL, draw_stretchable(it, &whole));
    if (!is_elementwise)
        return add_input(it, k, parameter->optional ? it->dtype : draw_result_dtype(it),
                         draw_stretchable(it, &whole));
    if (one_in(it, 4))
        return add_literal(it, k);
    if (one_in(it, 12)) {
        it->draft.operands[k] = main;
        return NH_OK;
    }
    return add_input(it, k, one_in(it, 4) ? draw_any_dtype(it) : it->dtype,
                     draw_stretchable(it, &whole));
}

/* The operand that has the step's dtype: the first, or in an elementwise op any but a condition. */
static int draw_main_place(const attempt *it, int count)
{
    if (it->plan->signature->operands[1])
        return 0;
    return one_in(it, 4) ? count - 1 : it->op->map && it->op->map->branches;
}

/* Both sides of an elementwise op are stretched now and then, as in [3, 1] - [3]. */
static nh_status add_main_operand(attempt *it, int k, int count)
{
    nh_shape shape = nh_axes_shape(&it->plan->axes, it->plan->signature->operands[0]);
    if (it->plan->signature->operands[1] || count == 1 || shape.rank < 2 || !one_in(it, 4))
        return add_spelt_operand(it, k, it->plan->signature->operands[0]);
    shape.dims[nh_random_between(it->random, 0, shape.rank - 1)] = 1;
    return add_input(it, k, it->dtype, shape);
}

/* The operand that gets a special value, or -1. Now and then the other factor of a product becomes
 * mostly zeros, so that a NaN or an Inf meets one. */
static int draw_marked_place(attempt *it, int count)
{
    const int marked = one_in(it, 2) ? nh_random_between(it->random, 0, count - 1) : -1;
    if ((marked == 0 || marked == 1) && (it->op->traits & NH_MULTIPLIES) && one_in(it, 4))
        it->distributions[!marked] = (nh_distribution){NH_FILL_SPARSE, .high = 1};
    return marked;
}

static nh_status add_tensors(attempt *it, int count)
{
    const nh_step **operands = it->draft.operands;
    const nh_step *earlier = it->plan->earlier;
    const int main = draw_main_place(it, count);
    const nh_shape first = nh_axes_shape(&it->plan->axes, it->plan->signature->operands[0]);
    nh_draw_distributions(it->distributions, count, it->plan->theme, it->dtype,
                          first.rank ? first.dims[first.rank - 1] : 1, it->random);
    const int marked = draw_marked_place(it, count);
    it->is_dense = one_in(it, 3);
    operands[main] = earlier;
    if (!earlier)
        NH_TRY(add_main_operand(it, main, count));
    for (int k = 0; k < count; k++) {
        const char *letters = k > 0 ? it->plan->signature->operands[k] : NULL;
        if (k != main)
            NH_TRY(letters ? add_spelt_operand(it, k, letters)
                           : add_further_operand(it, k, operands[main]));
    }
    const nh_step *target = marked < 0 ? NULL : operands[marked];
    if (target && target != earlier && !nh_step_is_literal(target))
        return nh_plant_special(it->program, target, it->random, it->err);
    return NH_OK;
}

static bool is_typed_zero(const nh_step *operand)
{
    return nh_step_is_literal(operand) &&
           nh_scalar_real(operand->args.number.dtype, operand->args.number.value) == 0;
}

/* The operand that operand k multiplies, or -1. */
static int scaled_by(const attempt *it, int k)
{
    const nh_sum *sum = it->op->sum;
    if (!sum)
        return it->op->traits & NH_MULTIPLIES && k < 2 ? !k : -1;
    if (k == sum->scale)
        return sum->cofactor != NH_NO_OPERAND && one_in(it, 2) ? sum->cofactor : sum->factor;
    return k == sum->addend_scale ? sum->addend : -1;
}

static nh_status plant_extreme(attempt *it, int k, bool is_finite)
{
    const nh_step *operand = k < 0 ? NULL : it->draft.operands[k];
    if (!operand || operand == it->plan->earlier || nh_step_is_literal(operand) ||
        one_in(it, is_finite ? 2 : 3))
        return NH_OK;
    return nh_plant_extreme(it->program, operand, is_finite, it->random, it->err);
}

/* Some results hang on one element, which must then be put where a kernel might miss it: a pick's,
 * and that of a zero scalar, which only a NaN or an Inf can show to have been applied or not. */
static nh_status plant_deciding_elements(attempt *it)
{
    if (it->op->form == NH_PICK)
        return plant_extreme(it, 0, true);
    for (int k = 0; k < nh_count_operands(&it->draft); k++) {
        if (is_typed_zero(it->draft.operands[k]))
            NH_TRY(plant_extreme(it, scaled_by(it, k), false));
    }
    return NH_OK;
}

static void draw_setting(attempt *it, const nh_parameter *parameter)
{
    static const double numbers[] = {0, 1, 2, 0.125, 1e-5, 1e-12};
    nh_args *args = &it->draft.args;
    const int rank = nh_step_shape(it->draft.operands[0])->rank;
    if (parameter->optional && one_in(it, 2))
        return;
    if (parameter->kind == NH_TAKES_DIM || parameter->kind == NH_TAKES_DIMS) {
        args->shape.rank = 1 + (parameter->kind == NH_TAKES_DIMS && rank > 2 && one_in(it, 2));
        for (int i = 0; i < args->shape.rank; i++)
            args->shape.dims[i] = nh_random_between(it->random, -1, rank > 0 ? rank - 1 : 0);
    } else if (parameter->kind == NH_TAKES_DTYPE) {
        args->dtype = parameter->optional ? draw_result_dtype(it) : draw_any_dtype(it);
        args->has_dtype = !parameter->optional || args->dtype != it->dtype || nh_is_fp8(it->dtype);
    } else if (parameter->kind == NH_TAKES_NUMBER) {
        args->number = nh_real_number(NH_RANDOM_PICK(it->random, numbers));
        args->has_number = true;
    }
    args->upper |= parameter->kind == NH_TAKES_UPPER && one_in(it, 2);
    args->keepdim |= parameter->kind == NH_TAKES_KEEPDIM;
    args->saturate |= parameter->kind == NH_TAKES_SATURATE && nh_is_fp8(args->dtype);
}

/* Like the first operand but along the step's dimension, where it may also be empty. */
static nh_shape draw_part(const attempt *it, int *axis)
{
    nh_shape shape = *nh_step_shape(it->draft.operands[0]);
    *axis = shape.rank ? (int)(it->draft.args.shape.dims[0] + shape.rank) % shape.rank : 0;
    if (!one_in(it, 3))
        shape.dims[*axis] =
            nh_random_between(it->random, !one_in(it, 8), (int)shape.dims[*axis] + 1);
    return shape;
}

static nh_status add_rest_of_list(attempt *it)
{
    const int count = nh_random_between(it->random, 1, one_in(it, 4) ? NH_MAX_OPERANDS : 3);
    for (int k = 1, axis = 0; k < count; k++) {
        it->distributions[k] = nh_draw_distribution(it->random, it->dtype);
        NH_TRY(add_input(it, k, it->dtype, draw_part(it, &axis)));
    }
    return NH_OK;
}

static nh_status add_indices(attempt *it, int k)
{
    int axis = 0;
    nh_shape shape = draw_part(it, &axis);
    const int64_t size = nh_step_shape(it->draft.operands[0])->dims[axis];
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] -= shape.dims[i] > 1 && one_in(it, 4);
    it->distributions[k] =
        (nh_distribution){NH_FILL_WHOLE, .high = (double)(size > 0 ? size - 1 : 0)};
    return add_input(it, k, NH_I64, shape);
}

/* Small ones, two for each of the last dimensions. */
static nh_status draw_attribute(attempt *it, const nh_parameter *parameter)
{
    const int rank = nh_step_shape(it->draft.operands[0])->rank;
    int64_t ends[2 * NH_MAX_RANK];
    const int count = 2 * nh_random_between(it->random, rank > 0, rank);
    for (int i = 0; i < count; i++)
        ends[i] = nh_random_between(it->random, one_in(it, 6) ? -2 : 0, 3);
    return nh_draft_give(&it->draft, parameter->name, ends, count, it->program->arena, it->err);
}

nh_status nh_draw_step(nh_program *program, const nh_step_plan *plan, const nh_scope *scope,
                       nh_random *random, nh_error *err)
{
    const nh_choice choice = plan->choice;
    if (choice.declaration)
        return nh_draw_declared_step(program, plan, random, err);
    if (nh_ops[choice.op].sample)
        return nh_draw_sampled_step(program, plan, random, err);
    attempt it = {
        scope, program, random, err, plan, choice.dtype, &nh_ops[choice.op], .draft.op = choice.op};
    const nh_step *step = NULL;
    int count = nh_op_tensor_count(it.op);
    NH_TRY(add_tensors(&it, count));
    for (const nh_parameter *parameter = it.op->parameters + count; parameter->name; parameter++) {
        if (nh_parameter_is_literal(parameter))
            NH_TRY(add_literal(&it, count++));
        else if (parameter->kind == NH_TAKES_INDICES)
            NH_TRY(add_indices(&it, count++));
        else if (parameter->kind == NH_TAKES_INTEGERS)
            NH_TRY(draw_attribute(&it, parameter));
        else
            draw_setting(&it, parameter);
    }
    if (nh_op_takes_list(it.op))
        NH_TRY(add_rest_of_list(&it));
    NH_TRY(plant_deciding_elements(&it));
    return nh_program_add(&step, program, &it.draft, err);
}
