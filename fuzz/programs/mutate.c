#include "fuzz/programs/mutate.h"

#include "fuzz/programs/resize.h"
#include "lib/program/rewrite.h"

enum { MOST_ATTEMPTS = 8, MOST_GROWN_STEPS = 8, MOST_LISTED = 2048 };

typedef struct {
    nh_random *random;
    const nh_step *chosen;
    nh_dtype dtype;
} mutation;

static nh_status change_values(nh_step *draft, const nh_step *original, nh_program *program,
                               void *context, nh_error *err)
{
    const mutation *change = context;
    nh_random *random = change->random;
    if (original != change->chosen)
        return NH_OK;
    const nh_style style = nh_draw_style(random);
    const int count = (int)nh_step_element_count(original);
    draft->args.seed = (uint64_t)nh_random_between(random, 0, 9999);
    draft->args.number = original->op == NH_OP_LITERAL
                             ? nh_draw_literal(random, change->dtype)
                             : nh_draw_value(random, original->dtype, style);
    if (original->op == NH_OP_LITERAL)
        draft->args.dtype = draft->args.number.dtype;
    if (original->op != NH_OP_TENSOR || count == 0)
        return NH_OK;
    nh_number *numbers = NULL;
    NH_TRY(NH_NEW(numbers, count, program->arena, err));
    const int only = nh_random_one_in(random, 2) ? nh_random_between(random, 0, count - 1) : -1;
    for (int i = 0; i < count; i++)
        numbers[i] = only < 0 || i == only ? nh_draw_value(random, original->dtype, style)
                                           : original->args.numbers[i];
    draft->args.numbers = numbers;
    return NH_OK;
}

/* Every input of the chosen one's dtype changes with it, so that products keep equal dtypes. */
static nh_status change_dtype(nh_step *draft, const nh_step *original, nh_program *program,
                              void *context, nh_error *err)
{
    const mutation *change = context;
    (void)program;
    (void)err;
    if (nh_step_op(original)->form == NH_INPUT && original->op != NH_OP_LITERAL &&
        !original->args.data && original->dtype == change->chosen->dtype)
        draft->args.dtype = change->dtype;
    return NH_OK;
}

static const nh_step *draw_input(const nh_program *program, nh_random *random)
{
    int i = nh_random_between(random, 0, program->count - 1);
    while (nh_step_op(program->steps[i])->form != NH_INPUT)
        i--;
    return program->steps[i];
}

static nh_status mutate_once(nh_program *out, const nh_program *parent,
                             const nh_generator *generator, nh_random *random, nh_arena *arena,
                             nh_error *err)
{
    const nh_choices *choices = &generator->supported;
    mutation change = {random, draw_input(parent, random), parent->steps[parent->count - 1]->dtype};
    const int rank = nh_step_shape(change.chosen)->rank;
    const int kind = nh_random_between(random, 0, 9);
    if (kind < 3 && rank > 0)
        return nh_program_resize(out, parent, change.chosen, nh_random_between(random, 0, rank - 1),
                                 nh_draw_size(random, generator->scope.max_dim), false, arena, err);
    if (kind == 3) {
        change.dtype = choices->items[nh_random_between(random, 0, choices->count - 1)].dtype;
        return nh_program_rewrite(out, parent, change_dtype, &change, arena, err);
    }
    NH_TRY(nh_program_rewrite(out, parent, change_values, &change, arena, err));
    if (kind == 4 && generator->scope.steps == 0 && nh_count_ops(out) < MOST_GROWN_STEPS)
        return nh_generate_step(out, generator, random, err);
    return NH_OK;
}

/* Resizing again and again could otherwise grow a list past what a corpus entry should hold. */
static bool is_compact(const nh_program *program)
{
    int64_t listed = 0;
    for (int i = 0; i < program->count; i++)
        listed +=
            program->steps[i]->op == NH_OP_TENSOR ? nh_step_element_count(program->steps[i]) : 0;
    return listed <= MOST_LISTED;
}

nh_status nh_mutate(nh_program *out, const nh_program *parent, const nh_generator *generator,
                    nh_random *random, nh_arena *arena, nh_error *err)
{
    const nh_arena_mark mark = nh_arena_here(arena);
    for (int i = 0; i < MOST_ATTEMPTS && nh_scope_admits(&generator->scope, parent); i++) {
        nh_error refusal;
        if (mutate_once(out, parent, generator, random, arena, &refusal) == NH_OK &&
            nh_scope_admits(&generator->scope, out) && is_compact(out))
            return NH_OK;
        nh_arena_rewind(arena, mark);
    }
    return nh_generate(out, generator, random, arena, err);
}
