#include "fuzz/programs/generate.h"

#include "lib/program/rules.h"
#include "lib/reference/kernels.h"

enum { MOST_ATTEMPTS = 2000, PROBES = 24, USUAL_MOST_STEPS = 5, SIZE_CLASS_ODDS = 3 };

/* One try at one step. */
typedef struct {
    const nh_scope *scope;
    nh_program *program;
    nh_random *random;
    nh_error *err;
    nh_dtype dtype;
    nh_step draft;
    int size_class; /* 0 if each size is drawn by itself */
} attempt;

static int64_t draw_size(attempt *it)
{
    return it->size_class ? nh_draw_size_in_class(it->random, it->size_class, it->scope->max_dim)
                          : nh_draw_size(it->random, it->scope->max_dim);
}

static nh_shape draw_shape(attempt *it, int least_rank, int most_rank)
{
    nh_shape shape = {.rank = nh_random_between(it->random, least_rank, most_rank)};
    for (int axis = 0; axis < shape.rank; axis++) /* only the last two may be large */
        shape.dims[axis] =
            axis + 2 < shape.rank ? nh_random_between(it->random, 1, 3) : draw_size(it);
    return shape;
}

/* The step's own dtype, but one time in `odds` any within the scope. */
static nh_dtype draw_dtype(attempt *it, int odds)
{
    if (!nh_random_one_in(it->random, odds))
        return it->dtype;
    for (;;) {
        const int dtype = nh_random_between(it->random, 0, NH_DTYPE_COUNT - 1);
        if (it->scope->dtypes[dtype])
            return (nh_dtype)dtype;
    }
}

/* A shape that broadcasts with `shape`: dimensions are dropped or made 1, and if `may_grow`, its
 * own 1s are stretched. */
static nh_shape draw_partner_shape(attempt *it, const nh_shape *shape, bool may_grow)
{
    if (nh_random_one_in(it->random, 2))
        return *shape;
    nh_shape partner = {.rank = nh_random_between(it->random, 0, shape->rank)};
    for (int axis = 0; axis < partner.rank; axis++) {
        const int64_t dim = shape->dims[shape->rank - partner.rank + axis];
        partner.dims[axis] = dim == 1 && may_grow              ? draw_size(it)
                             : nh_random_one_in(it->random, 3) ? 1
                                                               : dim;
    }
    return partner;
}

static nh_status add_input(attempt *it, int k, nh_dtype dtype, nh_shape shape)
{
    return nh_generate_input(&it->draft.operands[k], it->program, dtype, &shape, it->random,
                             it->err);
}

/* The latest result of the step's dtype, so that steps feed one another. */
static const nh_step *latest_result(const attempt *it)
{
    for (int i = it->program->count - 1; i >= 0; i--) {
        const nh_step *step = it->program->steps[i];
        if (step->target && step->args.compound)
            i--; /* its arithmetic has no name in the case's text */
        else if (nh_step_is_judged(step) && step->dtype == it->dtype)
            return step;
    }
    return NULL;
}

static nh_status add_main_operand(attempt *it, int k, int least_rank, int most_rank)
{
    const nh_step *earlier = latest_result(it);
    if (!earlier || it->size_class || nh_step_shape(earlier)->rank < least_rank ||
        nh_step_shape(earlier)->rank > most_rank || nh_random_one_in(it->random, 5))
        return add_input(it, k, it->dtype, draw_shape(it, least_rank, most_rank));
    it->draft.operands[k] = earlier;
    return NH_OK;
}

static nh_status add_literal(attempt *it, int k)
{
    return nh_program_add_literal(&it->draft.operands[k], it->program,
                                  nh_draw_literal(it->random, it->dtype), it->err);
}

static nh_status add_elementwise_operands(attempt *it, int count)
{
    const nh_map *map = nh_step_op(&it->draft)->map;
    const int first = map && map->branches;
    const int main = nh_random_one_in(it->random, 4) ? count - 1 : first;
    NH_TRY(add_main_operand(it, main, nh_random_one_in(it->random, 8) ? 0 : 1, 3));
    const nh_shape *shape = nh_step_shape(it->draft.operands[main]);
    for (int k = 0; k < count; k++) {
        if (k == main)
            continue;
        if (k < first)
            NH_TRY(add_input(it, k, NH_BOOL, draw_partner_shape(it, shape, true)));
        else if (nh_random_one_in(it->random, 4))
            NH_TRY(add_literal(it, k));
        else if (nh_random_one_in(it->random, 12))
            it->draft.operands[k] = it->draft.operands[main];
        else
            NH_TRY(add_input(it, k, draw_dtype(it, 4), draw_partner_shape(it, shape, true)));
    }
    return NH_OK;
}

/* The product's shape comes from its own rule, which is how c learns what it must fit. */
static nh_status add_product_operands(attempt *it, int count)
{
    if (nh_random_one_in(it->random, SIZE_CLASS_ODDS))
        it->size_class = nh_draw_size_class(it->random, it->scope->max_dim);
    NH_TRY(
        add_main_operand(it, 0, it->size_class ? 2 : 1, nh_random_one_in(it->random, 6) ? 4 : 2));
    nh_shape right = *nh_step_shape(it->draft.operands[0]);
    const int64_t summed = right.dims[right.rank - 1];
    if (right.rank < 3 || nh_random_one_in(it->random, 2))
        right.rank = nh_random_one_in(it->random, 3) ? 1 : 2;
    right.dims[right.rank - 1] = draw_size(it);
    right.dims[right.rank > 1 ? right.rank - 2 : 0] = summed;
    NH_TRY(add_input(it, 1, it->dtype, right));
    if (count == 2)
        return NH_OK;
    nh_step product = it->draft;
    NH_TRY(nh_shape_matmul(&product, it->err));
    return add_input(it, 2, draw_dtype(it, 8),
                     draw_partner_shape(it, nh_step_shape(&product), false));
}

static nh_status add_operands(attempt *it, int count)
{
    nh_rule *const rule = nh_step_op(&it->draft)->shape_rule;
    if (rule == nh_shape_matmul || rule == nh_shape_gemm)
        return add_product_operands(it, count);
    if (rule != nh_shape_outer)
        return add_elementwise_operands(it, count);
    NH_TRY(add_main_operand(it, 0, 1, 1));
    return add_input(it, 1, draw_dtype(it, 4), draw_shape(it, 1, 1));
}

static void draw_setting(attempt *it, const nh_parameter *parameter)
{
    nh_args *args = &it->draft.args;
    const int rank = nh_step_shape(it->draft.operands[0])->rank;
    if (parameter->optional && nh_random_one_in(it->random, 2))
        return;
    if (parameter->kind == NH_TAKES_DIM || parameter->kind == NH_TAKES_DIMS) {
        args->shape.rank =
            parameter->kind == NH_TAKES_DIMS && rank > 2 ? nh_random_between(it->random, 1, 2) : 1;
        for (int i = 0; i < args->shape.rank; i++)
            args->shape.dims[i] = nh_random_between(it->random, -1, rank > 0 ? rank - 1 : 0);
    } else if (parameter->kind == NH_TAKES_DTYPE) {
        const bool widens =
            nh_is_float(it->dtype) && parameter->optional && nh_random_one_in(it->random, 3);
        args->dtype = widens ? (it->dtype < NH_F32 ? NH_F32 : NH_F64)
                             : draw_dtype(it, parameter->optional ? 4 : 1);
        args->has_dtype = !parameter->optional || args->dtype != it->dtype;
    }
    args->keepdim |= parameter->kind == NH_TAKES_KEEPDIM;
    args->saturate |= parameter->kind == NH_TAKES_SATURATE && nh_is_fp8(args->dtype);
}

static nh_status add_step(const nh_step **out, attempt *it)
{
    const nh_parameter *parameter = nh_step_op(&it->draft)->parameters;
    int count = 0;
    for (; parameter->name && parameter->kind == NH_TAKES_OPERAND; parameter++)
        count++;
    NH_TRY(add_operands(it, count));
    for (; parameter->name; parameter++) {
        if (parameter->kind == NH_TAKES_SCALE)
            NH_TRY(add_literal(it, count++));
        else
            draw_setting(it, parameter);
    }
    return nh_program_add(out, it->program, &it->draft, it->err);
}

static bool is_supported(const nh_generator *generator, const nh_step *step)
{
    const nh_backend *backend = generator->backend;
    return !backend || backend->driver->routine(backend, step);
}

/* Leaves the program as it was unless the step is valid, within the scope and, if need be, one that
 * the backend runs. */
static const nh_step *try_step(nh_program *program, const nh_generator *generator, nh_choice choice,
                               bool must_be_supported, nh_random *random)
{
    const nh_program before = *program;
    const nh_arena_mark mark = nh_arena_here(program->arena);
    nh_error refusal;
    attempt it = {&generator->scope, program, random, &refusal, choice.dtype, {.op = choice.op}, 0};
    const nh_step *step = NULL;
    if (add_step(&step, &it) == NH_OK && nh_scope_admits_steps(it.scope, program, before.count) &&
        (!must_be_supported || is_supported(generator, step)))
        return step;
    *program = before;
    nh_arena_rewind(program->arena, mark);
    return NULL;
}

static void probe(nh_generator *generator, nh_choice choice, nh_random *random, nh_arena *arena)
{
    bool is_valid = false;
    bool is_run = false;
    for (int i = 0; i < PROBES && !is_run; i++) {
        nh_program program = {.arena = arena};
        const nh_step *step = try_step(&program, generator, choice, false, random);
        is_valid = is_valid || step;
        is_run = step && is_supported(generator, step);
        nh_arena_rewind(arena, (nh_arena_mark){0});
    }
    if (is_valid)
        generator->valid.items[generator->valid.count++] = choice;
    if (is_run)
        generator->supported.items[generator->supported.count++] = choice;
}

nh_status nh_generator_init(nh_generator *generator, const nh_scope *scope,
                            const nh_backend *backend, nh_error *err)
{
    nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
    nh_random random = {0};
    *generator = (nh_generator){.scope = *scope, .backend = backend};
    generator->scope.max_dim = scope->max_dim < 3 ? scope->max_dim : 3; /* support is not by size */
    for (int op = 0; op < NH_OP_COUNT; op++) {
        for (int dtype = 0; scope->ops[op] && dtype < NH_DTYPE_COUNT; dtype++) {
            if (scope->dtypes[dtype])
                probe(generator, (nh_choice){(nh_op)op, (nh_dtype)dtype}, &random, &arena);
        }
    }
    generator->scope = *scope;
    nh_arena_clear(&arena);
    if (generator->supported.count == 0)
        return nh_fail(err, NH_UNSUPPORTED, "it runs none of the ops and dtypes asked for");
    return NH_OK;
}

/* Usually one of the dtype `wanted`, so that it can take an earlier result. */
static nh_choice draw_choice(const nh_choices *choices, nh_dtype wanted, nh_random *random)
{
    nh_choice choice = {0};
    for (int draws = 0; draws < 2 * NH_DTYPE_COUNT; draws++) {
        choice = choices->items[nh_random_between(random, 0, choices->count - 1)];
        if (choice.dtype == wanted)
            break;
    }
    return choice;
}

/* The dtype that a program starts in. Floats get a second chance: the faults are mostly there. */
static nh_dtype draw_theme(const nh_generator *generator, nh_random *random)
{
    const nh_choices *choices = &generator->supported;
    const nh_dtype first = choices->items[nh_random_between(random, 0, choices->count - 1)].dtype;
    return nh_is_float(first)
               ? first
               : choices->items[nh_random_between(random, 0, choices->count - 1)].dtype;
}

static nh_status append(nh_program *program, const nh_generator *generator, nh_dtype theme,
                        bool must_be_supported, nh_random *random, nh_error *err)
{
    const nh_choices *choices = must_be_supported ? &generator->supported : &generator->valid;
    for (int i = 0; i < MOST_ATTEMPTS; i++) {
        if (try_step(program, generator, draw_choice(choices, theme, random), must_be_supported,
                     random))
            return NH_OK;
    }
    return nh_fail(err, NH_UNSUPPORTED, "no further step fits the program");
}

nh_status nh_generate_step(nh_program *program, const nh_generator *generator, nh_random *random,
                           nh_error *err)
{
    const nh_dtype theme =
        program->count ? program->steps[program->count - 1]->dtype : draw_theme(generator, random);
    return append(program, generator, theme, true, random, err);
}

nh_status nh_generate(nh_program *out, const nh_generator *generator, nh_random *random,
                      nh_arena *arena, nh_error *err)
{
    const int wanted = generator->scope.steps;
    nh_dtype theme = draw_theme(generator, random);
    *out = (nh_program){.arena = arena};
    for (int left = wanted ? wanted : nh_random_between(random, 1, USUAL_MOST_STEPS); left > 0;
         left--) {
        NH_TRY(
            append(out, generator, theme, left == 1 || !nh_random_one_in(random, 3), random, err));
        const nh_dtype made = out->steps[out->count - 1]->dtype;
        theme = made == NH_BOOL ? theme : made;
    }
    return NH_OK;
}
