/* A fault has one ID whatever the values that show it, and a finding says which elements it hit. */
#include "oracles/verdicts/pattern.h"
#include "tests/oracles/rig.h"
#include "tests/oracles/small.h"

/* clang-format off */
static const struct {
    nh_shape shape;
    const char *wrong; /* an x for each wrong element */
    const char *words;
} patterns[] = {
    {{0, {0}},          "x",                ""},
    {{2, {2, 2}},       "xxxx",             "all elements"},
    {{1, {5}},          "....x",            "only the last element"},
    {{1, {6}},          "....xx",           "only elements 4 and up"},
    {{1, {12}},         "...x...x...x",     "only every 4th element from 3"},
    {{1, {12}},         "x.x.x.......",     "3 of 12 elements, scattered"},
    {{2, {3, 3}},       "..x..x..x",        "only the last column"},
    {{2, {4, 4}},       "...x...x.......x", "only the last column"},
    {{2, {4, 2}},       "....xxxx",         "only rows 2 and up"},
    {{2, {4, 4}},       "..........xx..xx", "only columns 2 and up of rows 2 and up"},
    {{2, {3, 5}},       "x...x...x...x..",  "only every 4th element from 0"},
    {{2, {3, 3}},       "....x....",        "1 of 9 elements"},
    {{2, {4, 4}},       ".x.....x..x.....", "3 of 16 elements, scattered"},
    {{3, {3, 2, 2}},    "....xxxx....",     "only batch 1"},
    {{4, {2, 2, 1, 2}}, "..xx..xx",         "only the last index along dimension 1"},
};
/* clang-format on */

START_TEST(the_wrong_elements_are_described)
{
    bool is_wrong[16] = {false};
    nh_label words;
    for (int i = 0; patterns[_i].wrong[i]; i++)
        is_wrong[i] = patterns[_i].wrong[i] == 'x';
    NH_MUST(nh_pattern_of(&words, is_wrong, &patterns[_i].shape, &nh_test_arena, &nh_test_error));
    ck_assert_str_eq(words.text, patterns[_i].words);
}
END_TEST

START_TEST(a_finding_has_its_pattern)
{
    const nh_program *program = &nh_test_parse("y = randn([3, 4]) @ randn([4, 5])")->program;
    const nh_outcome *outcome =
        nh_rig_examine(program, nh_rig_open("blas:cblas.so", "tail_column", NULL));
    ck_assert_int_eq(outcome->finding_count, 1);
    ck_assert_str_eq(outcome->findings[0].pattern, "only the last column");
}
END_TEST

static const struct {
    const char *habit, *op, *id;
} faults[] = {
    {"drop_last", "gemm", "blas-matmul-dropped-terms"},
    {"drop_last", "matmul", "blas-matmul-dropped-terms"},
    {"tf32", "gemm", "blas-matmul-narrowed-inputs"},
    {"flush", "gemm", "blas-matmul-flushed"},
    {"read_c", "gemm", "blas-matmul-read-unset-memory"},
    {"skip_zero", "gemm", "blas-gemm-skipped-zero"},
    {"read_zeroed", "gemm", "blas-gemm-zero-alpha-read"},
    {"plain_nrm2", "norm", "blas-norm-unscaled"},
    {"forward_nrm2", "norm", "blas-norm-dropped-terms"},
};

/* The test BLAS has each fault in all of an op's routines. */
static nh_label without_routine(nh_label id)
{
    static const char *const routines[] = {"-sdot",  "-ddot",  "-dsdot", "-sgemv",
                                           "-dgemv", "-sgemm", "-dgemm", "-sbgemm"};
    for (int i = 0; i < NH_COUNT(routines); i++) {
        const char *at = strstr(id.text, routines[i]);
        if (at)
            return nh_label_format("%.*s%s", (int)(at - id.text), id.text,
                                   at + strlen(routines[i]));
    }
    return id;
}

/* The generator's NaNs, Infs and subnormals give each fault many faces. */
START_TEST(one_fault_has_one_id)
{
    enum { PROGRAMS = 500 };
    nh_backend *backend = nh_rig_open("blas:cblas.so", faults[_i].habit, NULL);
    nh_generator generator;
    nh_small_generator(&generator, backend, json_pack("[s]", faults[_i].op));
    nh_random random = {1};
    int violations = 0;
    for (int i = 0; i < PROGRAMS; i++) {
        nh_program program;
        NH_MUST(nh_generate(&program, &generator, &random, &nh_test_arena, &nh_test_error));
        const nh_label id = nh_rig_finding(nh_rig_examine(&program, backend), NH_VERDICT_VIOLATION);
        violations += *id.text != '\0';
        if (*id.text && strcmp(without_routine(id).text, faults[_i].id) != 0)
            ck_abort_msg("%s, program %d: %s", faults[_i].habit, i, id.text);
    }
    ck_assert_int_gt(violations, 0);
}
END_TEST

/* A fault in every call must not hide one that only some values show. */
START_TEST(two_faults_have_two_ids)
{
    nh_backend *backend = nh_rig_open("blas:cblas.so", "tf32,skip_zero", NULL);
    const nh_case *plain = nh_test_parse("y = randn([2, 3]) @ randn([3, 2])");
    const nh_case *special = nh_test_parse("y = full([2, 3], inf) @ zeros([3, 2])");
    ck_assert_str_eq(
        nh_rig_finding(nh_rig_examine(&plain->program, backend), NH_VERDICT_VIOLATION).text,
        "blas-matmul-narrowed-inputs");
    ck_assert_str_eq(
        nh_rig_finding(nh_rig_examine(&special->program, backend), NH_VERDICT_VIOLATION).text,
        "blas-matmul-skipped-zero");
}
END_TEST

/* A known tail in one product must not excuse another's. */
START_TEST(each_product_has_its_own_id_for_a_loop_s_fault)
{
    nh_backend *backend = nh_rig_open("blas:cblas.so", "drop_last", NULL);
    const nh_case *dot = nh_test_parse("y = randn([3]) @ randn([3])");
    const nh_case *gemv = nh_test_parse("y = randn([2, 3]) @ randn([3])");
    ck_assert_str_eq(
        nh_rig_finding(nh_rig_examine(&dot->program, backend), NH_VERDICT_VIOLATION).text,
        "blas-matmul-sdot-dropped-terms");
    ck_assert_str_eq(
        nh_rig_finding(nh_rig_examine(&gemv->program, backend), NH_VERDICT_VIOLATION).text,
        "blas-matmul-sgemv-dropped-terms");
}
END_TEST

START_TEST(a_lost_magnitude_does_not_pass_for_flushing)
{
    nh_backend *backend = nh_rig_open("blas:cblas.so", "signed_asum", NULL);
    const nh_case *tiny = nh_test_parse("y = asum(full([5], -1e-44))");
    ck_assert_str_eq(
        nh_rig_finding(nh_rig_examine(&tiny->program, backend), NH_VERDICT_VIOLATION).text,
        "blas-asum-sasum-wrong-value");
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, the_wrong_elements_are_described, patterns);
    tcase_add_test(tests, a_finding_has_its_pattern);
    NH_ADD_TABLE(tests, one_fault_has_one_id, faults);
    tcase_add_test(tests, two_faults_have_two_ids);
    tcase_add_test(tests, a_lost_magnitude_does_not_pass_for_flushing);
    tcase_add_test(tests, each_product_has_its_own_id_for_a_loop_s_fault);
}
