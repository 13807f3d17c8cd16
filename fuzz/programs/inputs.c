#include "fuzz/programs/inputs.h"

#include <math.h>

#include "fuzz/programs/views.h"

enum { MOST_LISTED = 4, MOST_LISTED_IN_STYLE = 48, COMBS = 3, MOST_SEED = 9999, TAIL = 8 };

/* How much of a tensor one write covers. */
typedef enum { ELEMENT, LINE, COMB } coverage;

nh_status nh_add_write(nh_program *program, const nh_step *whole, const nh_subscript *subscripts,
                       int count, const nh_step *source, nh_error *err)
{
    const nh_step view = {.op = NH_OP_INDEX,
                          .operands = {whole},
                          .args = {.subscripts = subscripts, .subscript_count = count}};
    nh_step write = {.op = NH_OP_ASSIGN, .operands = {source}};
    NH_TRY(nh_program_add(&write.target, program, &view, err));
    return nh_program_add(&source, program, &write, err);
}

/* Often in the head or the tail, where kernels have their edge cases. The tail counts from the end,
 * so it stays the tail when the tensor is resized. */
static int64_t draw_position(nh_random *random, int size)
{
    const int near = nh_random_between(random, 0, (size < TAIL ? size : TAIL) - 1);
    const int any = nh_random_between(random, 0, size - 1);
    const int positions[] = {0, -1, -1, near, -1 - near, any, any, any};
    return NH_RANDOM_PICK(random, positions);
}

static nh_status plant(nh_program *program, const nh_step *tensor, coverage covered,
                       nh_number value, nh_random *random, nh_error *err)
{
    const nh_shape *shape = nh_step_shape(tensor);
    if (nh_shape_count(shape) == 0)
        return NH_OK;
    nh_subscript *at = NULL;
    NH_TRY(NH_NEW(at, shape->rank + 1, program->arena, err));
    const int along =
        covered == LINE && shape->rank > 1 ? nh_random_between(random, 0, shape->rank - 1) : -1;
    at[0].kind = NH_ELLIPSIS; /* all that a 0-d tensor needs */
    for (int axis = 0; axis < shape->rank; axis++) {
        const int period = covered == COMB ? nh_random_between(random, 2, 5) : 1;
        at[axis] = covered == COMB || axis == along
                       ? (nh_subscript){NH_SLICE, period > 1, .step = period,
                                        .start = nh_random_between(random, 0, period - 1)}
                       : (nh_subscript){NH_POSITION,
                                        .start = draw_position(random, (int)shape->dims[axis])};
    }
    const nh_step *literal = NULL;
    NH_TRY(nh_program_add_literal(&literal, program, nh_as_typed(value), err));
    return nh_add_write(program, tensor, at, shape->rank ? shape->rank : 1, literal, err);
}

/* A second value of the same size makes a tie, or an Inf - Inf. */
nh_status nh_plant_special(nh_program *program, const nh_step *operand, nh_random *random,
                           nh_error *err)
{
    const nh_step pairs = {.op = NH_OP_VIEW_AS_REAL, .operands = {operand}};
    if (operand->is_complex)
        NH_TRY(nh_program_add(&operand, program, &pairs, err));
    nh_number value = nh_draw_special(random, operand->dtype);
    NH_TRY(nh_plant_value(program, operand, value, random, err));
    if (!nh_random_one_in(random, 4))
        return NH_OK;
    if (nh_random_one_in(random, 3))
        value = nh_draw_special(random, operand->dtype);
    else if (nh_is_float(value.dtype) && nh_random_one_in(random, 2))
        value.value.real = -value.value.real;
    return plant(program, operand, ELEMENT, value, random, err);
}

nh_status nh_plant_value(nh_program *program, const nh_step *operand, nh_number value,
                         nh_random *random, nh_error *err)
{
    return plant(program, operand, nh_random_one_in(random, 8) ? LINE : ELEMENT, value, random,
                 err);
}

/* The dtype's value nearest to `value`, which is finite unless `value` is NaN. */
static nh_number within(nh_dtype dtype, double value)
{
    if (!nh_is_float(dtype))
        return (nh_number){dtype, nh_scalar_of(dtype, value)};
    const double lowest = nh_format_lowest(&nh_dtypes[dtype].format);
    return (nh_number){
        dtype, nh_convert_saturating(dtype, nh_real_number(value < lowest ? lowest : value)).value};
}

nh_status nh_plant_extreme(nh_program *program, const nh_step *operand, bool is_finite,
                           nh_random *random, nh_error *err)
{
    static const double extremes[] = {INFINITY, -INFINITY, NAN, NAN};
    const double value = extremes[nh_random_between(random, 0, is_finite ? 1 : 3)];
    const bool is_kept = !is_finite && nh_is_float(operand->dtype);
    return plant(program, operand, ELEMENT,
                 is_kept ? nh_real_number(value) : within(operand->dtype, value), random, err);
}

static nh_step seeded_between(nh_dtype dtype, const nh_shape *shape, double low, double high,
                              nh_random *random)
{
    return (nh_step){.op = low == high ? NH_OP_FULL : NH_OP_INPUT,
                     .args = {.shape = *shape,
                              .dtype = dtype,
                              .seed = (uint64_t)nh_random_between(random, 0, MOST_SEED),
                              .number = within(dtype, low),
                              .high = within(dtype, high)}};
}

/* For whole numbers it is an input of integers, whatever the plan's dtype. */
static nh_step seeded(const nh_input_plan *plan, nh_random *random)
{
    enum { NORMAL_INTEGERS = 100 };
    const nh_distribution *distribution = &plan->distribution;
    const bool is_float = nh_is_float(plan->dtype);
    if (distribution->fill == NH_FILL_WHOLE && is_float) {
        const double most = nh_dtypes[plan->dtype].format.max;
        return seeded_between(NH_I64, &plan->shape, fmax(distribution->low, -most),
                              fmin(distribution->high, most), random);
    }
    if (distribution->fill == NH_FILL_WHOLE || distribution->fill == NH_FILL_BETWEEN)
        return seeded_between(plan->dtype, &plan->shape, distribution->low, distribution->high,
                              random);
    const int size = distribution->fill == NH_FILL_SPARSE ? 0 : NORMAL_INTEGERS;
    nh_step draft = seeded_between(plan->dtype, &plan->shape, -size, size, random);
    draft.op = is_float && size ? NH_OP_RANDN : draft.op;
    return draft;
}

static nh_status add_listed(const nh_step **out, nh_program *program, const nh_input_plan *plan,
                            nh_random *random, nh_error *err)
{
    const int64_t count = nh_shape_count(&plan->shape);
    nh_step source = seeded(plan, random);
    nh_number *numbers = NULL;
    source.dtype = source.args.dtype;
    NH_TRY(NH_NEW(numbers, count, program->arena, err));
    for (int64_t i = 0; i < count; i++)
        numbers[i] = plan->distribution.fill == NH_FILL_STYLED
                         ? nh_draw_value(random, plan->dtype, plan->distribution.style)
                         : nh_step_op(&source)->typed(&source, i);
    const nh_step draft = {
        .op = NH_OP_TENSOR,
        .args = {.shape = plan->shape, .dtype = plan->dtype, .numbers = numbers}};
    return nh_program_add(out, program, &draft, err);
}

/* A cast would be a step for the backend, so integers reach a float input by a write. */
static nh_status add_seeded(const nh_step **out, nh_program *program, const nh_input_plan *plan,
                            nh_random *random, nh_error *err)
{
    static const nh_subscript everything = {.kind = NH_ELLIPSIS};
    const nh_step draft = seeded(plan, random);
    if (draft.args.dtype == plan->dtype)
        return nh_program_add(out, program, &draft, err);
    const nh_step zeros = seeded_between(plan->dtype, &plan->shape, 0, 0, random);
    const nh_step *integers = NULL;
    NH_TRY(nh_program_add(out, program, &zeros, err));
    NH_TRY(nh_program_add(&integers, program, &draft, err));
    return nh_add_write(program, *out, &everything, 1, integers, err);
}

static nh_status add_base(const nh_step **out, nh_program *program, const nh_input_plan *plan,
                          nh_random *random, nh_error *err)
{
    const bool is_styled = plan->distribution.fill == NH_FILL_STYLED;
    NH_TRY(nh_shape_check(&plan->shape, err));
    if (nh_shape_count(&plan->shape) <= (is_styled ? MOST_LISTED_IN_STYLE : MOST_LISTED))
        return add_listed(out, program, plan, random, err);
    NH_TRY(add_seeded(out, program, plan, random, err));
    for (int i = 0; is_styled && i < COMBS; i++)
        NH_TRY(plant(program, *out, COMB,
                     nh_draw_value(random, plan->dtype, plan->distribution.style), random, err));
    return NH_OK;
}

nh_status nh_add_input(const nh_step **out, nh_program *program, const nh_input_plan *plan,
                       nh_random *random, nh_error *err)
{
    nh_views views = {.base = plan->shape};
    if (!plan->is_dense)
        NH_TRY(nh_views_draw(&views, &plan->shape, random, program->arena, err));
    else if (plan->is_transposed)
        nh_views_transpose(&views);
    nh_input_plan base = *plan;
    base.shape = views.base;
    NH_TRY(add_base(out, program, &base, random, err));
    NH_TRY(nh_views_add(out, program, &views, *out, err));
    const bool is_sparse =
        plan->distribution.fill == NH_FILL_SPARSE && plan->distribution.high != 0;
    for (int left = is_sparse ? 1 + nh_random_one_in(random, 3) : 0; left > 0; left--)
        NH_TRY(plant(program, *out, nh_random_one_in(random, 2) ? LINE : ELEMENT,
                     within(plan->dtype, plan->distribution.high), random, err));
    return NH_OK;
}

/* The diagonal is an evenly spaced run of the storage. Where views make it stand still or run
 * backward, the matrix stays as it is. */
nh_status nh_add_dominant_matrix(const nh_step **out, nh_program *program,
                                 const nh_input_plan *plan, nh_random *random, nh_error *err)
{
    const int64_t size = plan->shape.dims[0];
    const double small = ldexp(1, -ilogb((double)size + 1) - 1);
    nh_input_plan rest = *plan;
    rest.distribution = (nh_distribution){NH_FILL_BETWEEN, .low = -small, .high = small};
    NH_TRY(nh_add_input(out, program, &rest, random, err));
    const nh_layout *layout = &(*out)->layout;
    const int64_t spacing = layout->strides[0] + layout->strides[1];
    if (size == 0 || spacing <= 0)
        return NH_OK;
    nh_subscript *diagonal = NULL;
    NH_TRY(NH_NEW(diagonal, 1, program->arena, err));
    *diagonal = (nh_subscript){
        NH_SLICE, true, true, layout->offset, layout->offset + (size - 1) * spacing + 1, spacing};
    const nh_step flatten = {
        .op = NH_OP_RESHAPE, .operands = {(*out)->storage}, .args.shape = {1, {-1}}};
    const nh_step draft = seeded_between(plan->dtype, &(nh_shape){1, {size}}, 1,
                                         nh_random_one_in(random, 4) ? 1 : 4, random);
    const nh_step *flat = NULL;
    const nh_step *values = NULL;
    NH_TRY(nh_program_add(&flat, program, &flatten, err));
    NH_TRY(nh_program_add(&values, program, &draft, err));
    return nh_add_write(program, flat, diagonal, 1, values, err);
}
