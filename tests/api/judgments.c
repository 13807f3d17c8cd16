/* What nh_check says of right results, wrong ones and bad input. */
#include "tests/api/calls.h"

#define MATRICES "a = randn([8, 64], seed=1); b = randn([64, 8], seed=2); "
#define LONG_ROWS "a = randn([16, 4096], seed=1); b = randn([4096, 16], seed=2); "
#define TINY "a = tensor([1e-20, 1], f32); b = a; "

static const struct {
    const char *why, *formula, *contract, *source, *verdict, *report;
    bool passes;
} results[] = {
    {"the reference's own", "a @ b", NULL, MATRICES "y = a @ b", "ok", "", true},
    {"another order of the sum", "a @ b", "", MATRICES "y = a[:, :9] @ b[:9] + a[:, 9:] @ b[9:]",
     "ok", "", true},
    {"a spare operand", "-a", NULL, MATRICES "y = -a", "ok", "", true},
    {"no elements", "-a", NULL, "a = zeros([0, 3]); b = a; y = a", "ok", "", true},
    {"a short loop", "a @ b", NULL, MATRICES "y = a[:, :-1] @ b[:-1]", "violation",
     "the last term left out", false},
    {"one wrong element", "-a", NULL, MATRICES "y = -a; y[7, 63] = 9", "violation", "got[7, 63]",
     false},
    {"a wider dtype", "-a", NULL, MATRICES "y = cast(-a, f64)", "violation", "wrong dtype", false},
    {"a transposed result", "-a", NULL, MATRICES "y = -a.T", "violation", "wrong shape", false},
    {"narrowed inputs", "a @ b", NULL, LONG_ROWS "y = a.half().float() @ b.half().float()",
     "suspect", "errs far more", false},
    {"a flushed product", "a * b", NULL, TINY "y = tensor([0, 1], f32)", "violation", "got[0]",
     false},
    {"the same where the contract allows it", "a * b", "ftz", TINY "y = tensor([0, 1], f32)",
     "divergence", "divergence", true},
    {"a bound that zeros would meet", "sin(a)", "fastmath",
     "a = rand([64], seed=1) * 1e-7; b = a; y = a * 0", "inconclusive", "inconclusive", false},
};

START_TEST(a_result_gets_its_verdict_and_report)
{
    call it = call_new(results[_i].formula, results[_i].source);
    it.contract = results[_i].contract;
    const answer got = ask(&it);
    call_free(&it);
    ck_assert_msg(got.status == NH_OK && strcmp(got.verdict, results[_i].verdict) == 0 &&
                      strstr(got.report, results[_i].report),
                  "%s: status %d, %s\n%s", results[_i].why, got.status, got.verdict, got.report);
    ck_assert(got.passed == results[_i].passes);
    ck_assert((got.report[0] == '\0') == (results[_i].report[0] == '\0'));
    ck_assert_str_eq(got.error.message, "");
}
END_TEST

/* These lie in read-only memory, so a write to an operand or a result would crash. */
static const float values[] = {1, 2, 6};
static const float centred[] = {-2, -1, 3};
static const nh_tensor vector = {NH_F32, {1, {3}}, values};
static const nh_named_tensor x = {"x", {NH_F32, {1, {3}}, values}};

START_TEST(each_of_several_results_is_judged)
{
    const char *formula = "m = mean(x); x - m, m";
    const nh_tensor right[] = {{NH_F32, {1, {3}}, centred}, {NH_F32, {0}, &centred[2]}};
    const nh_tensor wrong[][2] = {{vector, right[1]}, {right[0], {NH_F32, {0}, values}}};
    nh_judgment *judgment = NULL;
    NH_MUST(nh_check(&judgment, right, 2, formula, &x, 1, NULL, NULL, NULL, &nh_test_error));
    ck_assert_str_eq(nh_judgment_verdict(judgment), "ok");
    nh_judgment_free(judgment);
    for (int i = 0; i < 2; i++) {
        NH_MUST(nh_check(&judgment, wrong[i], 2, formula, &x, 1, NULL, NULL, NULL, &nh_test_error));
        ck_assert_str_eq(nh_judgment_verdict(judgment), "violation");
        ck_assert_ptr_nonnull(strstr(nh_judgment_report(judgment), i ? "got[1]" : "got[0][0]"));
        nh_judgment_free(judgment);
    }
}
END_TEST

START_TEST(a_pass_has_a_resolution_and_a_failure_has_none)
{
    const nh_tensor got[] = {{NH_F32, {1, {3}}, centred}, vector};
    for (int i = 0; i < 2; i++) {
        nh_judgment *judgment = NULL;
        NH_MUST(nh_check(&judgment, &got[i], 1, "x - mean(x)", &x, 1, NULL, NULL, NULL,
                         &nh_test_error));
        const double resolution = nh_judgment_resolution(judgment);
        nh_judgment_free(judgment);
        ck_assert(i == 0 ? resolution > 0x1p-25 && resolution < 1e-5 : resolution == 0);
    }
}
END_TEST

static void assert_refused(const answer *got, nh_status status, const char *message)
{
    ck_assert_msg(got->status == status && strstr(got->error.message, message) &&
                      strstr(got->report, message),
                  "%s: status %d, %s\n%s", message, got->status, got->error.message, got->report);
    ck_assert(!got->passed);
    ck_assert_str_eq(got->verdict, "");
}

static const struct {
    const char *formula, *contract;
    nh_status status;
    int column;
    const char *message;
} bad_texts[] = {
    {NULL, NULL, NH_BAD_VALUE, 0, "the formula is NULL"},
    {"", NULL, NH_BAD_VALUE, 0, "reads no tensor"},
    {"a[0] = 1; a", NULL, NH_BAD_SYNTAX, 6, "cannot write to its operands"},
    {"a +", NULL, NH_BAD_SYNTAX, 4, "expected a value"},
    {"a + \xff", NULL, NH_BAD_SYNTAX, 5, "UTF-8"},
    {"a + c", NULL, NH_BAD_SYNTAX, 5, "the operands are a, b"},
    {"a @ a", NULL, NH_BAD_SHAPE, 3, "cannot multiply"},
    {"-(a > 0)", NULL, NH_BAD_DTYPE, 1, "bool"},
    {"-a, -b", NULL, NH_BAD_VALUE, 0, "has 2 results, and 1 was given"},
    {"a + empty_like(a)", NULL, NH_BAD_VALUE, 0, "is undefined"},
    {"-a", "tf32", NH_BAD_VALUE, 0, "tf32"},
};

START_TEST(a_bad_formula_or_contract_is_refused)
{
    call it = call_new(bad_texts[_i].formula, MATRICES "y = -a");
    it.contract = bad_texts[_i].contract;
    const answer got = ask(&it);
    call_free(&it);
    assert_refused(&got, bad_texts[_i].status, bad_texts[_i].message);
    ck_assert_int_eq(got.error.loc.column, bad_texts[_i].column);
}
END_TEST

static const struct {
    nh_tensor tensor;
    nh_status status;
    const char *message;
} bad_tensors[] = {
    {{NH_F32, {1, {3}}, NULL}, NH_BAD_VALUE, "has no data"},
    {{NH_F32, {1, {2}}, (const char *)values + 1}, NH_BAD_VALUE, "is not aligned"},
    {{(nh_dtype)99, {0}, values}, NH_BAD_DTYPE, "no valid dtype"},
    {{NH_F32, {1, {-3}}, values}, NH_BAD_SHAPE, "negative size"},
    {{NH_F32, {-1, {0}}, values}, NH_TOO_LARGE, "rank -1"},
    {{NH_F32, {NH_MAX_RANK + 1, {0}}, values}, NH_TOO_LARGE, "rank 9"},
    {{NH_F32, {2, {INT64_MAX, 2}}, values}, NH_TOO_LARGE, "too large"},
};

START_TEST(a_bad_tensor_is_refused_as_an_operand_and_as_a_result)
{
    const nh_tensor bad = bad_tensors[_i].tensor;
    const call calls[] = {{"-a", .operands = {{"a", bad}, x}, .got = vector},
                          {"-a", .operands = {{"a", vector}, x}, .got = bad}};
    for (int i = 0; i < NH_COUNT(calls); i++) {
        const answer got = ask(&calls[i]);
        assert_refused(&got, bad_tensors[_i].status, bad_tensors[_i].message);
    }
}
END_TEST

START_TEST(each_operand_needs_a_name_of_its_own)
{
    const answer twins = ask(&(call){"-x", .operands = {x, x}, .got = vector});
    assert_refused(&twins, NH_BAD_VALUE, "two inputs are called x");
    const answer nameless = ask(&(call){"-x", .operands = {x, {NULL, vector}}, .got = vector});
    assert_refused(&nameless, NH_BAD_VALUE, "has no name");
}
END_TEST

static const struct {
    const nh_tensor *got;
    size_t got_count;
    const nh_named_tensor *operands;
    const char *message;
} bad_lists[] = {
    {NULL, 1, &x, "got is NULL"},
    {&vector, 1, NULL, "inputs is NULL"},
    {&vector, 0, &x, "results to judge, not 0"},
    {&vector, SIZE_MAX, &x, "results to judge"},
};

/* There is no nh_error here, so the report alone has the message. */
START_TEST(a_bad_list_is_refused)
{
    nh_judgment *judgment = NULL;
    ck_assert_int_eq(nh_check(&judgment, bad_lists[_i].got, bad_lists[_i].got_count, "-x",
                              bad_lists[_i].operands, 1, NULL, NULL, NULL, NULL),
                     NH_BAD_VALUE);
    ck_assert_ptr_nonnull(strstr(nh_judgment_report(judgment), bad_lists[_i].message));
    nh_judgment_free(judgment);
}
END_TEST

START_TEST(other_null_pointers_are_refused_or_harmless)
{
    ck_assert_int_eq(nh_check(NULL, &vector, 1, "-x", &x, 1, NULL, NULL, NULL, NULL), NH_BAD_VALUE);
    ck_assert(!nh_judgment_passed(NULL));
    ck_assert_str_eq(nh_judgment_verdict(NULL), "");
    ck_assert_str_eq(nh_judgment_report(NULL), "");
    nh_judgment_free(NULL);

    nh_evaluation *evaluation = NULL;
    nh_tensor y;
    ck_assert_int_eq(nh_evaluate(NULL, "y = -x", &x, 1, NULL), NH_BAD_VALUE);
    ck_assert_int_eq(nh_evaluate(&evaluation, NULL, &x, 1, NULL), NH_BAD_VALUE);
    ck_assert_int_eq(nh_evaluate(&evaluation, "y = -x", NULL, 1, NULL), NH_BAD_VALUE);
    ck_assert_int_eq(nh_evaluation_get(&y, NULL, "y", NULL), NH_BAD_VALUE);
    NH_MUST(nh_evaluate(&evaluation, "y = -x", &x, 1, &nh_test_error));
    ck_assert_int_eq(nh_evaluation_get(NULL, evaluation, "y", NULL), NH_BAD_VALUE);
    ck_assert_int_eq(nh_evaluation_get(&y, evaluation, NULL, NULL), NH_BAD_VALUE);
    nh_evaluation_free(evaluation);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, a_result_gets_its_verdict_and_report, results);
    tcase_add_test(tests, each_of_several_results_is_judged);
    tcase_add_test(tests, a_pass_has_a_resolution_and_a_failure_has_none);
    NH_ADD_TABLE(tests, a_bad_formula_or_contract_is_refused, bad_texts);
    NH_ADD_TABLE(tests, a_bad_tensor_is_refused_as_an_operand_and_as_a_result, bad_tensors);
    tcase_add_test(tests, each_operand_needs_a_name_of_its_own);
    NH_ADD_TABLE(tests, a_bad_list_is_refused, bad_lists);
    tcase_add_test(tests, other_null_pointers_are_refused_or_harmless);
}
