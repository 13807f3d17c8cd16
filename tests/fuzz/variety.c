/* What generated programs reach: sizes by age, exact sums, triangles, refusals, the four families
 * and the classes of call. */
#include <math.h>

#include "fuzz/programs/batch.h"
#include "fuzz/programs/calls.h"
#include "fuzz/programs/cost.h"
#include "fuzz/programs/event_filter.h"
#include "fuzz/programs/families.h"
#include "fuzz/programs/refusals.h"
#include "tests/oracles/rig.h"

typedef struct {
    nh_generator generator;
    nh_random random;
    nh_arena_mark start;
    nh_program program;
} source;

static void begin(source *it, const char *settings_text, const nh_backend *backend)
{
    json_t *settings = json_loads(settings_text, 0, NULL);
    nh_scope scope;
    NH_MUST(nh_scope_read(&scope, settings, &nh_test_error));
    json_decref(settings);
    NH_MUST(nh_generator_init(&it->generator, &scope, backend, &nh_test_error));
    it->random = (nh_random){1};
    it->start = nh_arena_here(&nh_test_arena);
}

/* Returns the next program's last step. */
static const nh_step *next(source *it)
{
    nh_arena_rewind(&nh_test_arena, it->start);
    NH_MUST(nh_generate(&it->program, &it->generator, &it->random, &nh_test_arena, &nh_test_error));
    return it->program.steps[it->program.count - 1];
}

static const struct {
    int64_t age;
    int widest, longest;
} reaches[] = {{0, 128, 2048}, {NH_FULL_AGE, 1024, 1 << 21}, {INT64_MAX, 1024, 1 << 21}};

START_TEST(sizes_pass_the_last_edge_of_their_age_and_go_no_further)
{
    nh_random random = {1};
    int64_t widest = 0;
    int64_t longest = 0;
    for (int i = 0; i < 30000; i++) {
        int64_t sizes[3];
        nh_draw_sizes(sizes, 3, nh_draw_reach(&random, reaches[_i].age, INT32_MAX), &random);
        const double least = fmin(fmin((double)sizes[0], (double)sizes[1]), (double)sizes[2]);
        widest = (int64_t)fmax((double)widest, least);
        longest = sizes[0] > longest ? sizes[0] : longest;
    }
    ck_assert_msg(widest > reaches[_i].widest && widest < reaches[_i].widest + 8, "%d",
                  (int)widest);
    ck_assert_msg(longest > reaches[_i].longest && longest < reaches[_i].longest + 8, "%d",
                  (int)longest);
}
END_TEST

/* A model's linear layer, and an outer product with one long side. */
START_TEST(sizes_include_oblong_and_flat_ones)
{
    enum { DRAWS = 10000 };
    nh_random random = {1};
    int oblong = 0;
    int flat = 0;
    for (int i = 0; i < DRAWS; i++) {
        int64_t sizes[3];
        nh_draw_sizes(sizes, 3, nh_draw_reach(&random, 0, INT32_MAX), &random);
        oblong += sizes[0] > 24 && sizes[1] > 256 && sizes[2] > 24;
        flat += sizes[0] > 1 && sizes[1] == 1 && sizes[2] > 1024;
    }
    ck_assert_int_gt(oblong, DRAWS / 100);
    ck_assert_int_gt(flat, DRAWS / 200);
}
END_TEST

START_TEST(a_large_program_is_a_short_case)
{
    source it;
    int large = 0;
    begin(&it, "{\"ops\": [\"gemm\"], \"dtypes\": [\"f32\"], \"steps\": 1}", NULL);
    it.generator.age = NH_FULL_AGE;
    for (int i = 0; i < 6000; i++) {
        const char *text = NULL;
        if (nh_step_work(next(&it)) < 1e5)
            continue;
        large++;
        NH_MUST(
            nh_program_text(&text, &it.program, NH_HEXADECIMAL, &nh_test_arena, &nh_test_error));
        ck_assert_uint_lt(strlen(text), 3000);
    }
    ck_assert_msg(large > 20 && large < 300, "%d", large);
}
END_TEST

START_TEST(every_op_of_a_case_is_one_that_the_backend_runs)
{
    static char texts[2][NH_FUZZ_MAX_TEXT];
    nh_word cases[] = {{texts[0], 0}, {texts[1], 0}};
    int crossed = 0;
    source it;
    nh_backend *backend = nh_rig_open("blas:cblas.so", "", NULL);
    nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
    begin(&it, "{}", backend);
    for (int i = 0; i < 3000; i++) {
        const int at = i % 2;
        nh_batch batch;
        nh_test_case child;
        if (!nh_batch_of_pair(&batch, cases[at], cases[!at], &it.generator, &it.random, &arena))
            batch = nh_batch_of(cases[at], &it.generator, &arena);
        if (!nh_batch_next(&child, &batch, NH_FUZZ_MAX_TEXT, &it.random))
            continue;
        crossed += batch.has_donor;
        cases[at].length = (size_t)(stpcpy(texts[at], child.text.start) - texts[at]);
        if (!nh_test_case_read(&child, cases[at], &it.generator.scope, &arena) ||
            !nh_generator_admits(&it.generator, &child.program))
            ck_abort_msg("case %d:\n%.3000s", i, texts[at]);
    }
    nh_arena_clear(&arena);
    ck_assert_int_gt(crossed, 50);
}
END_TEST

static nh_tensor operand_of_last(const nh_program *program, int k)
{
    nh_trace trace;
    NH_MUST(nh_run(&trace, program, &(nh_runner){0}, &nh_test_arena, &nh_test_error));
    return trace.records[program->count - 1].operands[k].tensor;
}

static double element_of(const nh_tensor *tensor, int64_t index)
{
    return nh_tensor_number(tensor, index).value.real;
}

/* Whole numbers below 2^24 add exactly in f32, and TF32 holds only those of 11 bits. */
START_TEST(long_sums_are_exact_with_more_bits_than_tf32_has)
{
    source it;
    int found = 0;
    begin(&it, "{\"ops\": [\"matmul\"], \"dtypes\": [\"f32\"], \"steps\": 1}", NULL);
    for (int i = 0; i < 20000 && found < 3; i++) {
        const nh_step *step = next(&it);
        if (nh_step_shape(step)->rank > 0 || step->access.terms.dims[0] < 1024)
            continue;
        const nh_tensor a = operand_of_last(&it.program, 0);
        const nh_tensor b = operand_of_last(&it.program, 1);
        double total = 0;
        bool is_wide = false;
        for (int64_t term = 0; term < a.shape.dims[0]; term++) {
            const double product = element_of(&a, term) * element_of(&b, term);
            total += product == rint(product) ? fabs(product) : INFINITY;
            is_wide |= nh_round(&nh_tf32, product).value.real != product;
        }
        found += is_wide && total < 0x1p24;
    }
    ck_assert_int_eq(found, 3);
}
END_TEST

static bool is_dominated_by_its_diagonal(const nh_tensor *matrix)
{
    const int64_t size = matrix->shape.dims[0];
    for (int64_t row = 0; row < size; row++) {
        double total = 0;
        for (int64_t column = 0; column < size; column++)
            total += fabs(element_of(matrix, row * size + column));
        if (!(total < 2 * fabs(element_of(matrix, row * size + row))))
            return false;
    }
    return true;
}

START_TEST(many_triangles_are_well_conditioned_and_many_are_not)
{
    source it;
    int counts[2] = {0};
    begin(&it,
          "{\"ops\": [\"solve_triangular\"], \"dtypes\": [\"f64\"], \"steps\": 1, \"max_dim\": 6}",
          NULL);
    while (counts[0] + counts[1] < 100) {
        const nh_shape *shape = nh_step_shape(next(&it)->operands[0]);
        if (shape->rank != 2 || shape->dims[0] < 3)
            continue;
        const nh_tensor matrix = operand_of_last(&it.program, 0);
        counts[is_dominated_by_its_diagonal(&matrix)]++;
    }
    ck_assert_msg(counts[0] > 25 && counts[1] > 25, "%d are, %d not", counts[1], counts[0]);
}
END_TEST

START_TEST(an_invalid_call_is_refused_for_the_reason_that_it_expects)
{
    source it;
    int shapes = 0;
    int dtypes = 0;
    begin(&it, "{}", NULL);
    for (int i = 0; i < 2000; i++) {
        nh_arena_rewind(&nh_test_arena, it.start);
        const nh_label text = nh_draw_refused_call(&it.generator, &it.random, &nh_test_arena);
        if (!*text.text)
            continue;
        const nh_expectation *expected = nh_test_parse(text.text)->expectations;
        ck_assert_msg(expected->refusal == expected->wanted_refusal, "%s", text.text);
        shapes += expected->refusal == NH_BAD_SHAPE;
        dtypes += expected->refusal == NH_BAD_DTYPE;
    }
    ck_assert_msg(shapes > 50 && dtypes > 50, "%d shapes, %d dtypes", shapes, dtypes);
}
END_TEST

static const nh_outcome *examine_text(const char *text, nh_backend *backend)
{
    static nh_outcome outcome;
    NH_MUST(nh_examine(&outcome, &nh_test_parse(text)->program, &(nh_runner){.backend = backend},
                       NH_FOR_EVENTS, &nh_test_arena, &nh_test_error));
    return &outcome;
}

/* clang-format off */
static const struct {
    const char *text;
    int family; /* the only one; or -1 for none */
} members[] = {
    {"y = ones([2]) + ones([2])",                        -1},
    {"y = ones([2], f16) * 2.0",                         -1},
    {"y = where(ones([2], bool), ones([2]), ones([2]))", -1},
    {"y = ones([2]) < ones([2])",                        -1},
    {"y = sum(ones([1, 3]), 1)",                         -1},
    {"y = outer(ones([2]), ones([3]))",                  -1},
    {"y = ones([2, 3]) @ ones([3, 4])",                  -1},
    {"y = tensor([nan, inf]) * 2",                       -1},
    {"y = tensor([inf, 1]) / tensor([inf, nan])",        -1},
    {"y = log(tensor([-1.0]))",                          -1},
    {"y = log(tensor([0.0]))",                           NH_FUZZ_FAMILY_ZERO_DIVISORS},
    {"y = zeros([2]) / zeros([2])",                      NH_FUZZ_FAMILY_ZERO_DIVISORS},
    {"y = rms_norm(zeros([2]), eps=0)",                  NH_FUZZ_FAMILY_ZERO_DIVISORS},
    {"y = ones([2], f16) + ones([2], f32)",              NH_FUZZ_FAMILY_DTYPES},
    {"y = matmul(ones([2]), ones([2]), out=f64)",        NH_FUZZ_FAMILY_DTYPES},
    {"y = ones([2, 3]) - ones([3])",                     NH_FUZZ_FAMILY_BROADCASTING},
    {"y = ones([5, 2, 3]) @ ones([3, 4])",               NH_FUZZ_FAMILY_BROADCASTING},
    {"y = gemm(ones([2, 3]), ones([3, 4]), ones([4]))",  NH_FUZZ_FAMILY_BROADCASTING},
    {"y = exp(tensor([100.0]))",                         NH_FUZZ_FAMILY_RANGE},
    {"y = tensor([1e-30]) * 1e-30",                      NH_FUZZ_FAMILY_RANGE},
    {"y = tensor([100], i8) * 2",                        NH_FUZZ_FAMILY_RANGE},
    {"y = ones([2]) / zeros([2])",                       NH_FUZZ_FAMILY_ZERO_DIVISORS},
    {"y = tensor([1, 1]) // tensor([1, 0])",             NH_FUZZ_FAMILY_ZERO_DIVISORS},
};
/* clang-format on */

START_TEST(a_program_is_counted_for_what_happened_in_it)
{
    const unsigned families =
        nh_trace_families(&examine_text(members[_i].text, nh_rig_open("cpu", "", NULL))->trace);
    ck_assert_msg(families == (members[_i].family < 0 ? 0 : 1U << members[_i].family), "%s: %x",
                  members[_i].text, families);
}
END_TEST

static int count_passes(nh_event_filter *event_filter, const char *text, int tries)
{
    const nh_trace *trace = &examine_text(text, nh_rig_open("cpu", "", NULL))->trace;
    int passes = 0;
    for (; tries > 0; tries--)
        passes += nh_event_filter_passes(event_filter, trace, nh_program_cost(trace->program));
    return passes;
}

START_TEST(events_are_sought_where_the_signs_are_rare_and_in_a_share_of_the_rest)
{
    static nh_event_filter event_filter;
    const char *const signs[] = {"y = ones([2]) / zeros([2])", "y = zeros([2]) / zeros([2])",
                                 "y = tensor([inf]) / tensor([inf])", "y = tensor([1e-30]) / 1e30",
                                 "y = ones([2], f16) / zeros([2], f16)"};
    ck_assert_int_eq(count_passes(&event_filter, "y = ones([2]) / 3", 3 * NH_EVENT_FILTER_PERIOD),
                     3);
    for (int i = 0; i < NH_COUNT(signs); i++) {
        ck_assert_int_eq(count_passes(&event_filter, signs[i], NH_EVENT_FILTER_SIGHTINGS),
                         NH_EVENT_FILTER_SIGHTINGS);
        ck_assert_int_eq(count_passes(&event_filter, signs[i], NH_EVENT_FILTER_PERIOD), 1);
    }
    ck_assert_int_eq(
        count_passes(&event_filter, "y = log(zeros([100, 100]))", NH_EVENT_FILTER_PERIOD), 0);
}
END_TEST

/* clang-format off */
static const struct {
    const char *why, *text;
    bool is_new;
} variants[] = {
    {"other values, sizes and layout", "y = add(full([15], nan)[::-1], full([15], 5.0), alpha=1)", false},
    {"an earlier op", "y = add(full([9], 2.0) * 2, full([9], 3.0), alpha=2)",                      false},
    {"a dtype",       "y = add(full([9], 2, f64), full([9], 3, f64), alpha=2)",                    true},
    {"an op",         "y = full([9], 2.0) * 3",                                                    true},
};
/* clang-format on */

static int class_of(const char *text, nh_backend *backend)
{
    const nh_trace *trace = &examine_text(text, backend)->trace;
    return nh_call_class(trace, nh_program_cost(trace->program));
}

START_TEST(a_program_is_new_if_its_last_call_is)
{
    nh_backend *backend = nh_rig_open("blas:cblas.so", "", NULL);
    const int plain = class_of("y = add(full([9], 2.0), full([9], 3.0), alpha=2)", backend);
    const int variant = class_of(variants[_i].text, backend);
    ck_assert_int_ne(variant, NH_NO_CALL_CLASS);
    ck_assert_msg((variant != plain) == variants[_i].is_new, "%s", variants[_i].why);
}
END_TEST

START_TEST(a_skipped_or_dear_call_has_no_class)
{
    nh_backend *backend = nh_rig_open("blas:cblas.so", "", NULL);
    ck_assert_int_eq(class_of("y = exp(full([9], 2.0))", backend), NH_NO_CALL_CLASS);
    ck_assert_int_eq(class_of("y = ones([64, 64]) @ ones([64, 64])", backend), NH_NO_CALL_CLASS);
}
END_TEST

/* All that a campaign records of a program, in no way tied to the numbers of its steps. */
static uint64_t digest_of(const nh_program *program, nh_backend *backend, nh_depth depth)
{
    nh_outcome outcome;
    nh_causes causes[NH_OP_COUNT][NH_DTYPE_COUNT] = {{0}};
    NH_MUST(nh_examine(&outcome, program, &(nh_runner){.backend = backend}, depth, &nh_test_arena,
                       &nh_test_error));
    if (depth == NH_FOR_VERDICTS)
        NH_MUST(nh_outcome_find_births(&outcome, &nh_test_error));
    for (int i = 0; i < outcome.events.count; i++) {
        const nh_event *event = &outcome.events.list[i];
        causes[event->step->op][event->step->dtype] |= nh_cause_bit(event->cause);
    }
    uint64_t digest = nh_hash(causes, sizeof causes) + nh_hash(outcome.tally, sizeof outcome.tally);
    for (int i = 0; i < program->count; i++) {
        const nh_tensor *result = &outcome.trace.records[i].result;
        if (nh_step_is_judged(program->steps[i]))
            digest = 31 * digest + nh_hash(result->data, nh_tensor_bytes(result)) +
                     nh_hash(&outcome.nearness[i], sizeof(double));
    }
    return digest;
}

START_TEST(a_child_run_as_it_was_made_fares_as_its_case_does)
{
    static char parent[NH_FUZZ_MAX_TEXT];
    source it;
    nh_backend *backend = nh_rig_open("cpu", "", NULL);
    nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
    begin(&it, "{\"max_dim\": 6}", backend);
    const nh_arena_mark mark = nh_arena_here(&nh_test_arena);
    for (int i = 0; i < 2000; i++) {
        const nh_batch batch = nh_batch_of(nh_word_of(parent), &it.generator, &arena);
        nh_test_case child;
        nh_arena_rewind(&nh_test_arena, mark);
        ck_assert(nh_batch_next(&child, &batch, sizeof parent - 1, &it.random));
        memcpy(parent, child.text.start, child.text.length + 1);
        if (digest_of(&child.program, backend, NH_FOR_VERDICTS) !=
            digest_of(&nh_test_parse(parent)->program, backend, NH_FOR_EVENTS))
            ck_abort_msg("case %d:\n%.3000s", i, parent);
    }
    nh_arena_clear(&arena);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_child_run_as_it_was_made_fares_as_its_case_does);
    NH_ADD_TABLE(tests, sizes_pass_the_last_edge_of_their_age_and_go_no_further, reaches);
    tcase_add_test(tests, sizes_include_oblong_and_flat_ones);
    tcase_add_test(tests, a_large_program_is_a_short_case);
    tcase_add_test(tests, every_op_of_a_case_is_one_that_the_backend_runs);
    tcase_add_test(tests, long_sums_are_exact_with_more_bits_than_tf32_has);
    tcase_add_test(tests, many_triangles_are_well_conditioned_and_many_are_not);
    tcase_add_test(tests, an_invalid_call_is_refused_for_the_reason_that_it_expects);
    NH_ADD_TABLE(tests, a_program_is_counted_for_what_happened_in_it, members);
    tcase_add_test(tests, events_are_sought_where_the_signs_are_rare_and_in_a_share_of_the_rest);
    NH_ADD_TABLE(tests, a_program_is_new_if_its_last_call_is, variants);
    tcase_add_test(tests, a_skipped_or_dear_call_has_no_class);
}
