#include "fuzz/programs/generate.h"

#include "fuzz/programs/cost.h"
#include "lib/program/complex.h"

/* A plan is kept for several attempts, or a form that a backend seldom takes would starve. */
enum {
    MOST_PLANS = 4000,
    ATTEMPTS_PER_PLAN = 12,
    PROBES = 32,
    SAMPLE_PROBES = 6,
    USUAL_MOST_STEPS = 4
};

/* A user's function that bears an op's name cannot say which dtypes it is for, so it gets a rare
 * one only from --dtypes. */
static bool is_unasked(const nh_generator *generator, const nh_step *step)
{
    if (generator->backend->spec.family != NH_FAMILY_PYTHON || generator->scope.names_dtypes)
        return false;
    bool has_rare = nh_dtypes[step->dtype].is_rare ||
                    (nh_involves_complex(step) &&
                     (nh_step_is_clone(step) || nh_real_row(nh_step_op(step)) != NH_OP_COUNT));
    for (int k = 0; k < step->operand_count; k++)
        has_rare |= nh_dtypes[step->operands[k]->dtype].is_rare;
    return has_rare && !nh_backend_declaration_of(generator->backend, step);
}

static bool runs_steps(const nh_generator *generator, const nh_program *program, int first)
{
    const nh_backend *backend = generator->backend;
    for (int i = first; backend && i < program->count; i++) {
        const nh_step *step = program->steps[i];
        if (nh_step_is_judged(step) &&
            (!backend->driver->routine(backend, step) || is_unasked(generator, step)))
            return false;
    }
    return true;
}

bool nh_generator_admits(const nh_generator *generator, const nh_program *program)
{
    return nh_scope_admits(&generator->scope, program) && runs_steps(generator, program, 0);
}

/* Leaves the program as it was unless a step is valid, within the scope and run by the backend. */
static bool try_plan(nh_program *program, const nh_generator *generator, const nh_step_plan *plan,
                     int attempts, nh_random *random)
{
    const nh_program before = *program;
    const nh_arena_mark mark = nh_arena_here(program->arena);
    const nh_scope *scope = &generator->scope;
    for (; attempts > 0; attempts--) {
        nh_error refusal;
        if (nh_draw_step(program, plan, scope, random, &refusal) == NH_OK &&
            nh_scope_admits_steps(scope, program, before.count) &&
            runs_steps(generator, program, before.count))
            return true;
        *program = before;
        nh_arena_rewind(program->arena, mark);
    }
    return false;
}

enum {
    RARITY = 4,                    /* a rare dtype gets this many times less */
    DECLARED_WEIGHT = 40 * RARITY, /* that of a matmul in floats */
};

/* A share of the time. The more operands an op has, the more ways there are to call it. Products of
 * matrices have kernels by rank, layout and size besides, and most faults are in floats. */
static int weight_of(nh_choice choice)
{
    const nh_op_info *op = &nh_ops[choice.op];
    int operands = 0;
    if (choice.declaration)
        return DECLARED_WEIGHT;
    const int frequency = nh_dtypes[choice.dtype].is_rare ? 1 : RARITY;
    if (op->sample)
        return (nh_is_float(choice.dtype) ? 6 : 1) * (op->manner & NH_HAS_PRODUCTS ? 2 : 1) *
               frequency;
    for (const nh_parameter *parameter = op->parameters; parameter->name; parameter++)
        operands += nh_parameter_is_operand(parameter);
    const bool is_product = op->form == NH_SUM && (op->traits & NH_MULTIPLIES);
    return (2 + operands) *
           (is_product                        ? 5
            : nh_op_takes(op, NH_TAKES_UPPER) ? 2
                                              : 1) *
           (nh_is_float(choice.dtype) ? 2 : 1) * frequency;
}

/* Whether a backend takes an op does not depend on its size, so small ones tell. */
static bool is_run(const nh_generator *generator, nh_choice choice, nh_random *random,
                   nh_arena *arena)
{
    const int most = generator->scope.max_dim < 2 ? 1 : 2;
    nh_program program = {.arena = arena};
    nh_arena_rewind(arena, (nh_arena_mark){0});
    const nh_op_info *op = &nh_ops[choice.op];
    int probes = op->sample ? SAMPLE_PROBES : PROBES * nh_op_tensor_count(op);
    for (int i = 0; i < probes; i++) {
        const nh_step_plan plan =
            nh_plan_step(choice, &program, (nh_reach){most, most, most}, random);
        if (try_plan(&program, generator, &plan, 1, random))
            return true;
        if (plan.sample.count > 0 && nh_scope_admits(&generator->scope, &plan.sample))
            break;
        probes += plan.sample.count > 0 && probes < PROBES; /* it was only too large */
    }
    return false;
}

static void add_choice(nh_generator *generator, nh_choice choice)
{
    const int count = generator->choice_count++;
    generator->choices[count] = choice;
    generator->weights[count] = weight_of(choice) + (count ? generator->weights[count - 1] : 0);
}

/* Returns whether the backend declares a kernel for the op. */
static bool add_declared_choices(nh_generator *generator, nh_op op)
{
    const nh_backend *backend = generator->backend;
    bool is_declared = nh_op_is_fused(op);
    for (int i = 0; backend && i < backend->declaration_count; i++) {
        const nh_declaration *declaration = &backend->declarations[i];
        is_declared |= declaration->plain_op == op;
        for (int dtype = 0; declaration->plain_op == op && dtype < NH_DTYPE_COUNT; dtype++) {
            if (declaration->dtypes[dtype] && generator->scope.dtypes[dtype])
                add_choice(generator, (nh_choice){op, (nh_dtype)dtype, declaration});
        }
    }
    return is_declared;
}

/* A complex op is chosen with the dtype of its parts. */
static bool is_in_scope(const nh_scope *scope, nh_choice choice)
{
    if (!(nh_ops[choice.op].manner & NH_ON_PAIRS))
        return scope->dtypes[choice.dtype];
    return nh_is_part_dtype(choice.dtype) && scope->dtypes[nh_complex_dtype(choice.dtype)];
}

nh_status nh_generator_init(nh_generator *generator, const nh_scope *scope,
                            const nh_backend *backend, nh_error *err)
{
    nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
    nh_random random = {0};
    *generator = (nh_generator){.scope = *scope, .backend = backend};
    for (int op = 0; op < NH_OP_COUNT; op++) {
        if (!scope->ops[op] || add_declared_choices(generator, (nh_op)op))
            continue;
        for (int dtype = 0; dtype < NH_DTYPE_COUNT; dtype++) {
            const nh_choice choice = {(nh_op)op, (nh_dtype)dtype, NULL};
            if (is_in_scope(scope, choice) && is_run(generator, choice, &random, &arena))
                add_choice(generator, choice);
        }
    }
    nh_arena_clear(&arena);
    if (generator->choice_count == 0)
        return nh_fail(err, NH_UNSUPPORTED, "it runs none of the ops and dtypes asked for");
    return NH_OK;
}

nh_choice nh_generator_choose(const nh_generator *generator, nh_random *random)
{
    int low = 0;
    int high = generator->choice_count - 1;
    const int drawn = nh_random_between(random, 1, generator->weights[high]);
    while (low < high) {
        const int middle = (low + high) / 2;
        if (generator->weights[middle] < drawn)
            low = middle + 1;
        else
            high = middle;
    }
    return generator->choices[low];
}

/* Usually one that can take the last result. */
static nh_choice choose_next(const nh_generator *generator, const nh_program *program,
                             nh_random *random)
{
    nh_choice choice = nh_generator_choose(generator, random);
    const nh_step *last = program->count ? program->steps[program->count - 1] : NULL;
    for (int draws = 0; last && choice.dtype != last->dtype && draws < NH_DTYPE_COUNT; draws++)
        choice = nh_generator_choose(generator, random);
    return choice;
}

nh_status nh_generate_step(nh_program *program, const nh_generator *generator, nh_random *random,
                           nh_error *err)
{
    for (int i = 0; i < MOST_PLANS; i++) {
        const nh_choice choice = choose_next(generator, program, random);
        const nh_reach reach = nh_draw_reach(random, generator->age, generator->scope.max_dim);
        const nh_arena_mark mark = nh_arena_here(program->arena);
        const nh_step_plan plan = nh_plan_step(choice, program, reach, random);
        if (nh_is_worth_its_time(nh_plan_cost(&plan), random) &&
            try_plan(program, generator, &plan, ATTEMPTS_PER_PLAN, random))
            return NH_OK;
        nh_arena_rewind(program->arena, mark);
    }
    return nh_fail(err, NH_UNSUPPORTED, "no further step fits the program");
}

nh_status nh_generate(nh_program *out, const nh_generator *generator, nh_random *random,
                      nh_arena *arena, nh_error *err)
{
    const int wanted = generator->scope.steps;
    const int most = nh_random_one_in(random, 2) ? 1 : USUAL_MOST_STEPS;
    *out = (nh_program){.arena = arena};
    for (int left = wanted ? wanted : nh_random_between(random, 1, most); left > 0; left--) {
        NH_TRY(nh_generate_step(out, generator, random, err));
        if (!wanted && nh_program_cost(out) > NH_MOST_STUDIED_COST)
            break;
    }
    return NH_OK;
}
