#include "fuzz/programs/declared.h"

#include <math.h>

#include "fuzz/programs/cost.h"
#include "fuzz/programs/inputs.h"
#include "fuzz/programs/limited.h"
#include "lib/program/gather.h"
#include "lib/reference/kernels.h"

/* Each inner step of a formula is computed once and bounded twice. */
enum { PASSES = 3, LAYOUT_DRAWS = 8 };

nh_instance nh_draw_instance(nh_choice choice, nh_reach reach, nh_random *random)
{
    const nh_declaration *declaration = choice.declaration;
    nh_instance instance = {.dtype = choice.dtype};
    nh_draw_sizes(instance.sizes, declaration->dimension_count, reach, random);
    for (int i = 0; i < declaration->dimension_count; i++)
        instance.sizes[i] = nh_dimension_fit(&declaration->dimensions[i], instance.sizes[i]);
    return instance;
}

static double cost_at(const nh_declaration *declaration, const nh_instance *instance)
{
    nh_arena arena = {.cap = SIZE_MAX};
    nh_program program = {.arena = &arena};
    const nh_step *fused = NULL;
    nh_error refusal;
    const bool is_valid =
        nh_declaration_sketch(&fused, &program, declaration, instance, NULL, &refusal) == NH_OK;
    const double cost = is_valid ? nh_program_cost(&program) : INFINITY;
    nh_arena_clear(&arena);
    return nh_op_is_fused(declaration->plain_op) ? PASSES * cost : cost;
}

/* A kernel whose smallest call is dear would otherwise never be called. */
double nh_declared_cost(const nh_step_plan *plan)
{
    const nh_declaration *declaration = plan->choice.declaration;
    nh_instance smallest = {.dtype = plan->choice.dtype};
    for (int i = 0; i < declaration->dimension_count; i++)
        smallest.sizes[i] = nh_dimension_fit(&declaration->dimensions[i], 2);
    const double least = cost_at(declaration, &smallest);
    const double cost = cost_at(declaration, &plan->instance);
    return isfinite(least) && least > NH_STEP_COST ? cost * NH_STEP_COST / least : cost;
}

/* Views are drawn until one has a layout that the kernel takes. */
static nh_status add_tensor(const nh_step **out, nh_program *program, nh_input_plan plan,
                            nh_layout_class layout, nh_random *random, nh_error *err)
{
    const nh_program before = *program;
    for (int draws = 1;; draws++) {
        plan.is_dense |= layout == NH_LAYOUT_DENSE || draws == LAYOUT_DRAWS;
        NH_TRY(nh_add_input(out, program, &plan, random, err));
        if (plan.is_dense || nh_layout_is_of_class(&(*out)->layout, layout))
            return NH_OK;
        *program = before;
    }
}

/* Whether it is its last operand, but for the elements that a definition sets aside. */
static bool passes_on(const nh_step *step)
{
    const nh_map *map = nh_step_op(step)->map;
    return map == &nh_map_copy || (step->is_hidden && map && map->branches);
}

/* No kernel is called with a bad index, so an operand that the formula takes for indices gets valid
 * ones. */
static nh_status keep_indices_in_range(nh_distribution *distributions, const nh_step_plan *plan,
                                       nh_arena *arena, nh_error *err)
{
    const nh_arena_mark mark = nh_arena_here(arena);
    nh_program sketch = {.arena = arena};
    const nh_step *fused = NULL;
    NH_TRY(nh_declaration_sketch(&fused, &sketch, plan->choice.declaration, &plan->instance, NULL,
                                 err));
    for (int i = fused->first_inner; i < fused->index; i++) {
        const nh_step *step = sketch.steps[i];
        const nh_step *indices =
            step->access.window.has_indices ? step->operands[1]->storage : NULL;
        while (indices && indices->is_inner && passes_on(indices))
            indices = indices->operands[indices->operand_count - 1]->storage;
        if (indices && indices->index < fused->first_inner)
            distributions[indices->index] =
                (nh_distribution){NH_FILL_WHOLE, .high = (double)nh_gather_index_end(step) - 1};
    }
    nh_arena_rewind(arena, mark);
    return NH_OK;
}

nh_status nh_draw_declared_step(nh_program *program, const nh_step_plan *plan, nh_random *random,
                                nh_error *err)
{
    const nh_declaration *declaration = plan->choice.declaration;
    const nh_instance *instance = &plan->instance;
    const int count = declaration->operand_count;
    const nh_shape first = nh_declared_shape(&declaration->operands[0], instance);
    const bool is_dense = nh_random_one_in(random, 3);
    const nh_step *operands[NH_MAX_OPERANDS] = {0};
    nh_distribution distributions[NH_MAX_OPERANDS];
    nh_draw_distributions(distributions, count, plan->theme, instance->dtype,
                          first.rank ? first.dims[first.rank - 1] : 1, random);
    if (declaration->has_indices)
        NH_TRY(keep_indices_in_range(distributions, plan, program->arena, err));
    for (int k = 0; k < count; k++) {
        const nh_declared_operand *operand = &declaration->operands[k];
        const nh_limited limited = {operand, *instance};
        if (nh_operand_is_limited(operand) && !operand->is_number)
            NH_TRY(nh_draw_limited(&distributions[k], &limited, random, err));
        const nh_input_plan input = {nh_declared_dtype(operand, instance),
                                     nh_declared_shape(operand, instance), distributions[k],
                                     .is_dense = is_dense};
        if (operand->is_number && nh_operand_is_limited(operand)) {
            NH_TRY(nh_add_limited_number(&operands[k], program, &limited, random, err));
        } else if (operand->is_number) {
            const nh_number drawn = nh_draw_themed_literal(random, NH_F32, plan->theme);
            const nh_number number = nh_real_number(nh_scalar_real(drawn.dtype, drawn.value));
            NH_TRY(nh_program_add_literal(&operands[k], program, number, err));
        } else {
            NH_TRY(add_tensor(&operands[k], program, input, declaration->layout, random, err));
        }
    }
    const int k = nh_random_between(random, 0, count - 1);
    const nh_limited marked = {&declaration->operands[k], *instance};
    if (!nh_step_is_literal(operands[k]) && nh_random_one_in(random, 3))
        NH_TRY(nh_operand_is_limited(marked.operand)
                   ? nh_plant_limited(program, operands[k], &marked, random, err)
                   : nh_plant_special(program, operands[k], random, err));
    return nh_declaration_add_call(program, declaration, instance, operands, err);
}
