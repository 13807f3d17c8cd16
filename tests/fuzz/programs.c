/* Generated and mutated programs are valid, within their scope, and varied. */
#include "fuzz/programs/mutate.h"
#include "fuzz/programs/resize.h"
#include "oracles/examine.h"
#include "tests/support/support.h"

static void prepare(nh_generator *generator, const char *settings_text)
{
    json_t *settings = json_loads(settings_text, 0, NULL);
    nh_scope scope;
    ck_assert_ptr_nonnull(settings);
    NH_MUST(nh_scope_read(&scope, settings, &nh_test_error));
    json_decref(settings);
    NH_MUST(nh_generator_init(generator, &scope, NULL, &nh_test_error));
}

static const char *text_of(const nh_program *program)
{
    const char *text = NULL;
    NH_MUST(nh_program_text(&text, program, NH_HEXADECIMAL, &nh_test_arena, &nh_test_error));
    return text;
}

/* What each scope promises, said again without the scope's own code. */
typedef struct {
    const char *settings;
    const char *ops, *dtypes; /* between spaces; NULL for any */
    int max_dim, steps;
} promise;

static const promise promises[] = {
    {"{}", NULL, NULL, 2060, 0},
    {"{\"ops\": [\"matmul\", \"add\"], \"max_dim\": 5}", " matmul add ", NULL, 5, 0},
    {"{\"ops\": [\"cast\"], \"dtypes\": [\"e4m3\", \"float64\"]}", " cast ", " e4m3 f64 ", 2060, 0},
    {"{\"ops\": [\"floor_divide\"], \"dtypes\": [\"u8\", \"i8\"]}", " floor_divide ", " u8 i8 ",
     2060, 0},
    {"{\"steps\": 1, \"max_dim\": 1}", NULL, NULL, 1, 1},
    {"{\"steps\": 12, \"max_dim\": 9}", NULL, NULL, 9, 12},
};

static bool is_listed(const char *list, const char *name)
{
    return !list || strstr(list, nh_label_format(" %s ", name).text);
}

static bool keeps(const promise *it, const nh_step *step)
{
    bool is_kept = is_listed(it->ops, nh_step_op(step)->name) &&
                   is_listed(it->dtypes, nh_dtypes[step->dtype].name);
    for (int k = 0; k < step->operand_count; k++) {
        const nh_shape *shape = nh_step_shape(step->operands[k]);
        for (int axis = 0; axis < shape->rank - step->operands[k]->is_complex; axis++)
            is_kept = is_kept && shape->dims[axis] <= it->max_dim;
    }
    return is_kept;
}

/* Returns the program as the harness gets it, parsed from its text. */
static const nh_program *check_program(const promise *it, const nh_scope *scope, const char *text)
{
    const nh_program *program = &nh_test_parse(text)->program;
    int ops = 0;
    for (int i = 0; i < program->count; i++) {
        if (!nh_step_is_judged(program->steps[i]))
            continue;
        ops += nh_step_is_call(program->steps[i]);
        if (!keeps(it, program->steps[i]))
            ck_abort_msg("%s: line %d of\n%.3000s", it->settings, program->steps[i]->loc.line,
                         text);
    }
    ck_assert_msg(nh_scope_admits(scope, program) && (it->steps ? ops == it->steps : ops > 0),
                  "%s: %d ops in\n%.3000s", it->settings, ops, text);
    return program;
}

START_TEST(a_program_and_its_descendants_keep_to_the_scope)
{
    enum { FAMILIES = 60, GENERATIONS = 8 };
    nh_generator generator;
    nh_random random = {(uint64_t)_i};
    int changed = 0;
    prepare(&generator, promises[_i].settings);
    for (int family = 0; family < FAMILIES; family++) {
        nh_program program;
        nh_arena_rewind(&nh_test_arena, (nh_arena_mark){0});
        NH_MUST(nh_generate(&program, &generator, &random, &nh_test_arena, &nh_test_error));
        for (int generation = 0; generation < GENERATIONS; generation++) {
            const char *text = text_of(&program);
            const nh_program *parent = check_program(&promises[_i], &generator.scope, text);
            NH_MUST(
                nh_mutate(&program, parent, &generator, &random, &nh_test_arena, &nh_test_error));
            changed += strcmp(text, text_of(&program)) != 0;
        }
    }
    ck_assert_int_gt(changed, FAMILIES * GENERATIONS / 2);
}
END_TEST

START_TEST(a_parent_outside_the_scope_is_replaced)
{
    nh_generator generator;
    nh_program program;
    prepare(&generator, promises[1].settings);
    NH_MUST(nh_mutate(&program, &nh_test_parse("y = exp(ones([100]))")->program, &generator,
                      &(nh_random){1}, &nh_test_arena, &nh_test_error));
    check_program(&promises[1], &generator.scope, text_of(&program));
}
END_TEST

START_TEST(resizing_follows_a_write_into_a_strided_input)
{
    const nh_program *before =
        &nh_test_parse("x = zeros([8]); x[...] = input([8], i64, low=1, high=3); v = x[::2]\n"
                       "v[-1] = nan; y = v @ ones([4])")
             ->program;
    nh_program after;
    NH_MUST(nh_program_resize(&after, before, nh_last_op(before)->operands[0], 0, 7, false,
                              &nh_test_arena, &nh_test_error));
    ck_assert_int_eq(nh_step_work(nh_last_op(&after)), 7);
}
END_TEST

typedef struct {
    bool ops[NH_OP_COUNT], dtypes[NH_DTYPE_COUNT];
    int mixed_dtypes, broadcast, reversed, empty, chained;
    nh_causes causes;
} census;

static void count_step(census *seen, const nh_step *step)
{
    seen->ops[step->op] = seen->dtypes[step->dtype] = true;
    seen->empty += nh_step_element_count(step) == 0;
    const nh_step *a = step->operands[0];
    const nh_step *b = step->operands[1];
    seen->chained += nh_step_is_judged(a);
    seen->reversed += nh_step_shape(a)->rank > 0 && a->layout.strides[0] < 0;
    if (nh_step_op(step)->form != NH_MAP || !b || !nh_step_shape(a)->rank ||
        !nh_step_shape(b)->rank)
        return;
    seen->mixed_dtypes += a->dtype != b->dtype && step->op != NH_OP_WHERE;
    seen->broadcast +=
        !nh_shape_equal(nh_step_shape(a), nh_step_shape(b)) && step->op != NH_OP_OUTER;
}

static void count_program(census *seen, const nh_program *program)
{
    nh_outcome outcome;
    NH_MUST(nh_examine(&outcome, program, &(nh_runner){0}, NH_FOR_EVENTS, &nh_test_arena,
                       &nh_test_error));
    for (int i = 0; i < program->count; i++) {
        if (nh_step_is_judged(program->steps[i]))
            count_step(seen, program->steps[i]);
    }
    for (int i = 0; i < outcome.events.count; i++)
        seen->causes |= (nh_causes)1 << outcome.events.list[i].cause;
}

static bool has_event(const census *seen, nh_kind kind, const char *cause)
{
    return seen->causes & nh_causes_of_kind(kind) & nh_causes_named(nh_word_of(cause));
}

START_TEST(every_op_is_generated)
{
    nh_generator all;
    nh_random random = {1};
    prepare(&all, "{\"max_dim\": 6, \"steps\": 1}");
    for (int op = 0; op < NH_OP_COUNT; op++) {
        nh_scope scope = all.scope;
        nh_generator generator;
        census seen = {0};
        if (!scope.ops[op] || op == NH_OP_FUSED) /* only a backend can declare a fused one */
            continue;
        memset(scope.ops, 0, sizeof scope.ops);
        scope.ops[op] = true;
        NH_MUST(nh_generator_init(&generator, &scope, NULL, &nh_test_error));
        for (int i = 0; i < 20 && !seen.ops[op]; i++) {
            nh_program program;
            nh_arena_rewind(&nh_test_arena, (nh_arena_mark){0});
            NH_MUST(nh_generate(&program, &generator, &random, &nh_test_arena, &nh_test_error));
            count_program(&seen, &program);
        }
        ck_assert_msg(seen.ops[op], "%s", nh_ops[op].name);
    }
}
END_TEST

START_TEST(programs_mix_dtypes_broadcast_overflow_and_divide_by_zero)
{
    nh_generator generator;
    nh_random random = {1};
    census seen = {0};
    prepare(&generator, "{\"max_dim\": 6}");
    for (int i = 0; i < 3000; i++) {
        nh_program program;
        nh_arena_rewind(&nh_test_arena, (nh_arena_mark){0});
        NH_MUST(nh_generate(&program, &generator, &random, &nh_test_arena, &nh_test_error));
        count_program(&seen, &program);
    }
    for (int dtype = 0; dtype < NH_DTYPE_COUNT; dtype++)
        ck_assert_msg(seen.dtypes[dtype], "%s", nh_dtypes[dtype].name);
    ck_assert(seen.mixed_dtypes && seen.broadcast && seen.reversed && seen.empty && seen.chained);
    ck_assert(has_event(&seen, NH_KIND_INF, "overflow"));
    ck_assert(has_event(&seen, NH_KIND_WRAP, "overflow"));
    ck_assert(has_event(&seen, NH_KIND_INF, "divide-by-zero"));
    ck_assert(has_event(&seen, NH_KIND_UNDEFINED, "divide-by-zero"));
    ck_assert(has_event(&seen, NH_KIND_NAN, "zero-over-zero"));
    ck_assert(has_event(&seen, NH_KIND_ZERO, "underflow"));
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, a_program_and_its_descendants_keep_to_the_scope, promises);
    tcase_add_test(tests, a_parent_outside_the_scope_is_replaced);
    tcase_add_test(tests, resizing_follows_a_write_into_a_strided_input);
    tcase_add_test(tests, every_op_is_generated);
    tcase_add_test(tests, programs_mix_dtypes_broadcast_overflow_and_divide_by_zero);
}
