/* nanhound.h as a C user calls it, and the library when memory runs out. */
#include "oracles/examine.h"
#include "tests/support/support.h"

static const float values[] = {1, 2, 3, 4};
static const nh_named_tensor matrix = {"a", {NH_F32, {2, {2, 2}}, values}};

START_TEST(inputs_are_bound_and_never_written)
{
    nh_evaluation *evaluation = NULL;
    nh_tensor y;
    NH_MUST(nh_evaluate(&evaluation, "a[0, 0] = 5; y = (a @ a).T", &matrix, 1, &nh_test_error));
    NH_MUST(nh_evaluation_get(&y, evaluation, "y", &nh_test_error));
    ck_assert_int_eq(nh_shape_count(&y.shape), 4);
    ck_assert_double_eq(nh_tensor_value(&y, 0), 31);
    ck_assert_double_eq(((const float *)y.data)[1], 27);
    ck_assert_double_eq(values[0], 1);
    nh_evaluation_free(evaluation);
}
END_TEST

static const struct {
    const char *source, *name;
    nh_status status;
    const char *message;
} refusals[] = {
    {"y = a +", "y", NH_BAD_SYNTAX, "expected a value"},
    {"y = a @ ones([3])", "y", NH_BAD_SHAPE, "2 and 3 differ"},
    {"total = sum(a)", "totl", NH_BAD_SYNTAX, "did you mean 'total'"},
    {"y = 3", "y", NH_BAD_VALUE, "not a tensor"},
    {"y = empty([2]); y[0] = 1", "y", NH_BAD_VALUE, "y[1] is undefined"},
};

START_TEST(refusals_name_their_cause)
{
    nh_evaluation *evaluation = NULL;
    nh_tensor result;
    nh_status status = nh_evaluate(&evaluation, refusals[_i].source, &matrix, 1, &nh_test_error);
    ck_assert((status == NH_OK) == (evaluation != NULL));
    if (status == NH_OK)
        status = nh_evaluation_get(&result, evaluation, refusals[_i].name, &nh_test_error);
    nh_evaluation_free(evaluation);
    ck_assert_int_eq(status, refusals[_i].status);
    ck_assert_msg(strstr(nh_test_error.message, refusals[_i].message), "%s", nh_test_error.message);
}
END_TEST

START_TEST(a_bad_input_is_refused)
{
    const nh_named_tensor bad[] = {
        {"a", {NH_F32, {1, {2}}, NULL}},
        {"a", {NH_F32, {1, {-2}}, values}},
        {"a", {NH_F32, {NH_MAX_RANK + 1, {0}}, values}},
        {"a", {(nh_dtype)99, {0}, values}},
        {NULL, {NH_F32, {0}, values}},
    };
    for (int i = 0; i < NH_COUNT(bad); i++) {
        nh_evaluation *evaluation = NULL;
        ck_assert_int_ne(nh_evaluate(&evaluation, "y = a", &bad[i], 1, NULL), NH_OK);
    }
    nh_evaluation *evaluation = NULL;
    const nh_named_tensor twins[] = {matrix, matrix};
    ck_assert_int_eq(nh_evaluate(&evaluation, "y = a", twins, 2, &nh_test_error), NH_BAD_VALUE);
}
END_TEST

/* Each allocation in turn is the one that fails. */
START_TEST(running_out_of_memory_is_an_error)
{
    const nh_case *parsed = nh_test_parse("x = tensor([[1e300, 1], [-1, 0]], f64); x[1] += x[0]\n"
                                          "y = softmax(x.T - x, dim=0) / ((x + 1e-9) - x)");
    int failures = 0;
    for (nh_status status = NH_NO_MEMORY; status != NH_OK; failures += status != NH_OK) {
        nh_arena arena = {.cap = (size_t)failures * 8};
        nh_outcome outcome;
        status = nh_examine(&outcome, &parsed->program, &(nh_runner){0}, NH_FOR_EVENTS, &arena,
                            &nh_test_error);
        ck_assert(status == NH_OK || status == NH_NO_MEMORY);
        nh_arena_clear(&arena);
    }
    ck_assert_int_gt(failures, 100);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    tcase_add_test(tests, inputs_are_bound_and_never_written);
    NH_ADD_TABLE(tests, refusals_name_their_cause, refusals);
    tcase_add_test(tests, a_bad_input_is_refused);
    tcase_add_test(tests, running_out_of_memory_is_an_error);
}
