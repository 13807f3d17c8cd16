#include "fuzz/programs/mutate.h"

#include "fuzz/programs/inputs.h"
#include "fuzz/programs/limited.h"
#include "fuzz/programs/resize.h"
#include "fuzz/programs/splice.h"
#include "lib/program/rewrite.h"

enum { MOST_ATTEMPTS = 8, MOST_GROWN_OPS = 6, MOST_LISTED = 256, MOST_STEPS_PER_OP = 48 };

/* One try at one change, to operand k of a step. */
typedef struct {
    const nh_generator *generator;
    nh_random *random;
    nh_arena *arena;
    nh_error *err;
    const nh_program *donor; /* or NULL */
    nh_program parent;
    const nh_step *step;
    int k;
} mutation;

static const nh_step *operand_of(const mutation *change)
{
    return change->step->operands[change->k];
}

static const nh_step *draw_op(const nh_program *program, nh_random *random)
{
    int i = -1;
    for (int left = nh_random_between(random, 1, nh_count_ops(program)); left > 0;)
        left -= nh_step_is_call(program->steps[++i]);
    return program->steps[i];
}

static nh_status resize_operand(nh_program *out, mutation *change)
{
    const nh_shape *shape = nh_step_shape(operand_of(change));
    if (shape->rank == 0)
        return NH_BAD_SHAPE;
    const nh_generator *generator = change->generator;
    const int axis = nh_random_between(change->random, 0, shape->rank - 1);
    const nh_reach reach = nh_draw_reach(change->random, generator->age, generator->scope.max_dim);
    return nh_program_resize(out, &change->parent, operand_of(change), axis,
                             nh_draw_other_size(change->random, shape->dims[axis], reach), false,
                             change->arena, change->err);
}

static nh_status redraw_limited(const nh_step **operand, nh_program *program,
                                const nh_limited *limited, nh_random *random, nh_error *err)
{
    nh_input_plan plan = {(*operand)->dtype, *nh_step_shape(*operand),
                          .is_dense = nh_random_one_in(random, 4)};
    if (nh_step_is_literal(*operand))
        return nh_add_limited_number(operand, program, limited, random, err);
    if (nh_random_one_in(random, 2))
        return nh_plant_limited(program, *operand, limited, random, err);
    NH_TRY(nh_draw_limited(&plan.distribution, limited, random, err));
    return nh_add_input(operand, program, &plan, random, err);
}

static nh_status edit_operand(nh_step *draft, const nh_step *original, nh_program *program,
                              void *context, nh_error *err)
{
    const mutation *change = context;
    const nh_step **operand = &draft->operands[change->k];
    nh_random *random = change->random;
    nh_limited limited;
    if (original != change->step)
        return NH_OK;
    if (nh_find_limited(&limited, change->generator->backend, original, change->k))
        return redraw_limited(operand, program, &limited, random, err);
    if (nh_step_is_literal(*operand))
        return nh_program_add_literal(operand, program,
                                      nh_draw_literal(random, original->converted[change->k]), err);
    if (nh_random_one_in(random, 2))
        return nh_plant_special(program, *operand, random, err);
    const nh_input_plan plan = {(*operand)->dtype, *nh_step_shape(*operand),
                                nh_draw_distribution(random, (*operand)->dtype),
                                .is_dense = nh_random_one_in(random, 4)};
    return nh_add_input(operand, program, &plan, random, err);
}

static nh_status rewrite_from(nh_program *out, mutation *change, int first, nh_edit *edit)
{
    return nh_program_rewrite_from(out, &change->parent, first, edit, change, change->arena,
                                   change->err);
}

static nh_status redraw_operand(nh_program *out, mutation *change)
{
    return rewrite_from(out, change, change->step->index, edit_operand);
}

/* The same kind of values in other places, or one listed value changed. */
static nh_status edit_values(nh_step *draft, const nh_step *original, nh_program *program,
                             void *context, nh_error *err)
{
    const mutation *change = context;
    const int count = (int)nh_step_element_count(original);
    draft->args.seed = (draft->args.seed + 1) % INT32_MAX;
    if (original != operand_of(change)->storage || !nh_step_is_listed(original) || count == 0)
        return NH_OK;
    nh_number *numbers = NULL;
    NH_TRY(NH_NEW(numbers, count, program->arena, err));
    memcpy(numbers, original->args.numbers, (size_t)count * sizeof *numbers);
    const int changed = nh_random_between(change->random, 0, count - 1);
    numbers[changed] =
        nh_draw_value(change->random, original->dtype, nh_draw_style(change->random));
    draft->args.numbers = numbers;
    return NH_OK;
}

static nh_status redraw_values(nh_program *out, mutation *change)
{
    return rewrite_from(out, change, 0, edit_values);
}

/* Every input of the first dtype takes the second, so that products keep equal dtypes. */
static nh_status edit_dtype(nh_step *draft, const nh_step *original, nh_program *program,
                            void *context, nh_error *err)
{
    const nh_dtype *dtypes = context;
    (void)program;
    (void)err;
    if (nh_step_op(original)->form != NH_INPUT || nh_step_is_literal(original) ||
        original->args.data || original->dtype != dtypes[0])
        return NH_OK;
    draft->args.dtype = dtypes[1];
    if (!nh_step_has_range(original))
        return NH_OK;
    if (!nh_is_float(dtypes[0]) || !nh_is_float(dtypes[1]))
        return NH_BAD_DTYPE; /* its ends might trade places */
    nh_args *args = &draft->args;
    args->number = (nh_number){dtypes[1], nh_convert_saturating(dtypes[1], args->number).value};
    args->high = (nh_number){dtypes[1], nh_convert_saturating(dtypes[1], args->high).value};
    return NH_OK;
}

static nh_status change_dtype(nh_program *out, mutation *change)
{
    nh_dtype dtypes[] = {operand_of(change)->dtype,
                         nh_generator_choose(change->generator, change->random).dtype};
    if (dtypes[0] == dtypes[1])
        return NH_BAD_DTYPE;
    return nh_program_rewrite(out, &change->parent, edit_dtype, dtypes, change->arena, change->err);
}

static nh_status append_step(nh_program *out, mutation *change)
{
    if (change->generator->scope.steps)
        return NH_BAD_VALUE; /* it has all that it may have */
    NH_TRY(rewrite_from(out, change, change->parent.count, NULL));
    return nh_generate_step(out, change->generator, change->random, change->err);
}

/* Copies `step` of `donor`, resized to `shape`, as `reader` finds it. */
static nh_status splice_resized(const nh_step **out, nh_program *program, nh_program donor,
                                int step, int reader, const nh_shape *shape, nh_error *err)
{
    if (nh_step_shape(donor.steps[step])->rank != shape->rank)
        return NH_BAD_SHAPE;
    for (int axis = 0; axis < shape->rank; axis++) {
        const nh_program before = donor;
        NH_TRY(nh_program_resize(&donor, &before, before.steps[step], axis, shape->dims[axis],
                                 false, program->arena, err));
        if (donor.count != before.count)
            return NH_BAD_SHAPE;
    }
    return nh_splice(out, program, &donor, donor.steps[step], donor.steps[reader], err);
}

static nh_status edit_from_donor(nh_step *draft, const nh_step *original, nh_program *program,
                                 void *context, nh_error *err)
{
    const mutation *change = context;
    if (original != change->step)
        return NH_OK;
    const nh_step *reader = draw_op(change->donor, change->random);
    const int k = nh_random_between(change->random, 0, reader->operand_count);
    const nh_step *given = k < reader->operand_count ? reader->operands[k] : reader;
    if ((nh_step_is_literal(given)) != (nh_step_is_literal(operand_of(change))))
        return NH_BAD_VALUE;
    return splice_resized(&draft->operands[change->k], program, *change->donor, given->index,
                          reader->index, nh_step_shape(operand_of(change)), err);
}

static nh_status take_operand(nh_program *out, mutation *change)
{
    return rewrite_from(out, change, change->step->index, edit_from_donor);
}

/* One call after another is what shows a library that keeps state. */
static nh_status take_step(nh_program *out, mutation *change)
{
    const nh_step *taken = draw_op(change->donor, change->random);
    NH_TRY(rewrite_from(out, change, change->parent.count, NULL));
    return nh_splice(&taken, out, change->donor, taken, taken, change->err);
}

typedef nh_status variation(nh_program *out, mutation *change);

/* An op in the place of a write's arithmetic has no name, and its operands must stay as they are.
 */
static bool has_compound_write(const nh_program *program)
{
    for (int i = 0; i < program->count; i++) {
        if (program->steps[i]->target && program->steps[i]->args.compound)
            return true;
    }
    return false;
}

/* Change upon change could otherwise grow a program past what a corpus entry should hold. */
static bool is_compact(const nh_program *program, const nh_scope *scope)
{
    const int ops = nh_count_ops(program);
    int64_t listed = 0;
    for (int i = 0; i < program->count; i++)
        listed += nh_step_is_listed(program->steps[i]) && !program->steps[i]->is_inner
                      ? nh_step_element_count(program->steps[i])
                      : 0;
    return (scope->steps || ops <= MOST_GROWN_OPS) && listed <= (int64_t)MOST_LISTED * ops &&
           program->counted_steps <= MOST_STEPS_PER_OP * ops;
}

/* The ops that do not feed the last, which is to be changed, would only run again as they did, so
 * they go. */
static nh_status aim(mutation *change, const nh_program *parent)
{
    change->parent = *parent;
    change->step = nh_last_op(parent);
    if (change->generator->scope.steps == 0 && nh_count_ops(parent) > 1) {
        change->parent = (nh_program){.arena = change->arena};
        NH_TRY(nh_splice(&change->step, &change->parent, parent, change->step, change->step,
                         change->err));
    }
    change->k = nh_random_between(change->random, 0, change->step->operand_count - 1);
    return NH_OK;
}

static bool can_breed(const nh_program *program, const nh_generator *generator)
{
    return nh_scope_admits(&generator->scope, program) && !has_compound_write(program);
}

static nh_status breed(nh_program *out, const nh_program *parent, variation *const *variations,
                       int count, mutation change)
{
    const nh_generator *generator = change.generator;
    const nh_arena_mark mark = nh_arena_here(change.arena);
    const bool is_fit =
        can_breed(parent, generator) && (!change.donor || can_breed(change.donor, generator));
    for (int i = 0; is_fit && i < MOST_ATTEMPTS; i++) {
        nh_program changed;
        if (aim(&change, parent) == NH_OK &&
            variations[nh_random_between(change.random, 0, count - 1)](&changed, &change) ==
                NH_OK &&
            nh_prune(out, &changed, change.err) == NH_OK && nh_generator_admits(generator, out) &&
            is_compact(out, &generator->scope))
            return NH_OK;
        nh_arena_rewind(change.arena, mark);
    }
    return nh_generate(out, generator, change.random, change.arena, change.err);
}

nh_status nh_mutate(nh_program *out, const nh_program *parent, const nh_generator *generator,
                    nh_random *random, nh_arena *arena, nh_error *err)
{
    static variation *const weighted[] = {
        resize_operand, resize_operand, resize_operand, resize_operand, resize_operand,
        redraw_operand, redraw_operand, redraw_operand, redraw_operand, redraw_operand,
        redraw_values,  change_dtype,   append_step};
    return breed(out, parent, weighted, NH_COUNT(weighted),
                 (mutation){generator, random, arena, .err = err});
}

nh_status nh_cross(nh_program *out, const nh_program *parent, const nh_program *donor,
                   const nh_generator *generator, nh_random *random, nh_arena *arena, nh_error *err)
{
    static variation *const weighted[] = {take_operand, take_operand, take_operand, take_operand,
                                          take_operand, take_operand, take_operand, take_step};
    return breed(out, parent, weighted, NH_COUNT(weighted),
                 (mutation){generator, random, arena, err, .donor = donor});
}
