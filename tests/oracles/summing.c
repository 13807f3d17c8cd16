/* Whole sums, taken in every manner: what a contract allows is never an alarm, and a loss of
 * precision is caught and named on long sums too. */
#include "tests/oracles/small.h"
#include "tests/oracles/summer.h"

#define FORMAT(dtype) (&nh_dtypes[dtype].format)

/* The worst of a program's findings, or NULL. Repeats would only cost time here. */
static const nh_finding *worst_finding(const nh_program *program, nh_backend *backend)
{
    nh_outcome outcome;
    const nh_runner runner = {.backend = backend, .skips_repeats = true};
    NH_MUST(
        nh_examine(&outcome, program, &runner, NH_FOR_VERDICTS, &nh_test_arena, &nh_test_error));
    const nh_finding *worst = NULL;
    for (int i = 0; i < outcome.finding_count; i++) {
        if (!worst || outcome.findings[i].verdict > worst->verdict)
            worst = &outcome.findings[i];
    }
    return worst;
}

static void check_no_alarm(const nh_program *program, nh_backend *backend, const char *why)
{
    const nh_finding *finding = worst_finding(program, backend);
    const char *text = NULL;
    if (!finding || finding->verdict < NH_VERDICT_SUSPECT)
        return;
    NH_MUST(nh_program_text(&text, program, NH_HEXADECIMAL, &nh_test_arena, &nh_test_error));
    ck_abort_msg("%s: %s at element %d of %s, allowing %s, in\n%.1500s", why,
                 nh_verdict_names[finding->verdict], (int)finding->index,
                 nh_step_op(finding->step)->name, finding->allowed.text, text);
}

/* Each is two rows of 4096 terms, many of which make the roundings agree. */
/* clang-format off */
static const struct {
    const char *why, *terms;
} hard_sums[] = {
    {"zero mean",                "randn([2, 4096])"},
    {"one sign",                 "rand([2, 4096])"},
    {"equal terms",              "full([2, 4096], 0.1) * tensor([[1], [1.7]])"},
    {"equal, then opposite",     "where(i < 2048, 0.1, -0.3) * tensor([[1], [1.7]])"},
    {"alternating",              "where(i % 2 == 0, 0.7, -0.7001) * tensor([[1], [1.7]])"},
    {"a short period",           "expand(rand([2, 1, 16]), [2, 256, 16]).reshape([2, 4096])"},
    {"nearly equal",             "1.3 + rand([2, 4096]) * 1e-5"},
    {"sorted",                   "(i - 2048) * tensor([[0.001], [0.0017]])"},
    {"drifting slowly",          "1 + i * tensor([[0x1p-23], [0x1p-24]])"},
    {"absorbed by the first",    "where(i == 0, 1.0, rand([2, 4096]) * 5e-8)"},
    {"decaying",                 "exp(i * tensor([[-0.01], [-0.003]]))"},
    {"spread over many binades", "exp(randn([2, 4096]) * 5)"},
    {"few bits each",            "cast(cast(rand([2, 4096]), bf16), f32) + 0x1p-15"},
};
/* clang-format on */

START_TEST(a_right_long_sum_is_never_suspect)
{
    const nh_case *parsed =
        nh_test_parse(nh_label_format("i = arange(4096, f32); x = %s\n"
                                      "a = x @ ones([4096]); b = mean(x, 1); c = norm(x, dim=1)\n"
                                      "d = gemm(x, ones([4096]), full([2], 300.0), alpha=0.3)",
                                      hard_sums[_i].terms)
                          .text);
    nh_manner manner = {0};
    nh_backend *backend = nh_summer_open("cpu", &manner);
    for (int turn = 0; turn < 2 * NH_ORDER_COUNT; turn++) {
        manner = (nh_manner){(nh_order)(turn / 2), .scales_first = turn % 2};
        check_no_alarm(&parsed->program, backend, hard_sums[_i].why);
    }
}
END_TEST

START_TEST(a_right_running_total_is_never_suspect)
{
    const nh_label text =
        nh_label_format("i = arange(4096, f32); y = cumsum(%s, 1)", hard_sums[_i].terms);
    check_no_alarm(&nh_test_parse(text.text)->program, nh_rig_open("cpu", "", NULL),
                   hard_sums[_i].why);
}
END_TEST

START_TEST(truncation_is_suspect_only_without_tensor_cores)
{
    static const char *const models[] = {"model:v100", "model:h100"};
    nh_backend *backend = nh_rig_open(models[_i], "", NULL);
    const char *text = "y = matmul(rand([2, 4096], f16), rand([4096, 2], f16, seed=1), out=f32)";
    check_no_alarm(&nh_test_parse(text)->program, backend, models[_i]);
    backend->contract.tensor_cores = false;
    const nh_finding *finding = worst_finding(&nh_test_parse(text)->program, backend);
    ck_assert(finding && finding->verdict == NH_VERDICT_SUSPECT);
    ck_assert_ptr_nonnull(strstr(finding->reason.explanation, "truncated on tensor cores"));
}
END_TEST

#define PRODUCT(maker, k, dtype)                                                                   \
    "y = " maker "([6, " k "], " dtype ") @ " maker "([" k ", 6], " dtype ", seed=1)"
#define SUSPECT NH_VERDICT_SUSPECT
#define VIOLATION NH_VERDICT_VIOLATION

/* clang-format off */
static const struct {
    const char *program;
    nh_manner manner;
    nh_verdict verdict;
    const char *explanation;
} losses[] = {
    {PRODUCT("randn", "64", "f32"),   {.inputs = &nh_tf32}, VIOLATION, "inputs rounded to TF32"},
    {PRODUCT("randn", "1024", "f32"), {.inputs = &nh_tf32}, SUSPECT, "inputs rounded to TF32"},
    {PRODUCT("randn", "4096", "f32"), {.inputs = &nh_tf32}, SUSPECT, "inputs rounded to TF32"},
    {PRODUCT("rand", "2048", "f32"),  {.inputs = &nh_tf32}, SUSPECT, "inputs rounded to TF32"},
    {PRODUCT("randn", "4096", "f32"), {.inputs = &nh_tf32, .truncates_inputs = true}, SUSPECT, "inputs truncated to TF32"},
    {PRODUCT("rand", "4096", "f32"),  {.inputs = &nh_tf32, .truncates_inputs = true}, VIOLATION, "inputs truncated to TF32"},
    {PRODUCT("randn", "4096", "f32"), {.inputs = FORMAT(NH_BF16)}, SUSPECT, "inputs rounded to bf16"},
    {PRODUCT("randn", "512", "f64"),  {.inputs = FORMAT(NH_F32)}, VIOLATION, "inputs rounded to f32"},
    {PRODUCT("randn", "256", "f16"),  {.accumulator = FORMAT(NH_F16)}, VIOLATION, "sums kept in f16"},
    {PRODUCT("randn", "4096", "f16"), {.accumulator = FORMAT(NH_F16)}, VIOLATION, "sums kept in f16"},
    {PRODUCT("randn", "1024", "bf16"), {.accumulator = FORMAT(NH_BF16)}, VIOLATION, "sums kept in bf16"},
    {"y = sum(ones([4096], f16))",    {.accumulator = FORMAT(NH_F16)}, VIOLATION, "sums kept in f16"},
    {"y = sum(rand([4, 300], f64), 1)", {.accumulator = FORMAT(NH_F32)}, VIOLATION, "sums kept in f32"},
};
/* clang-format on */

START_TEST(a_loss_of_precision_is_caught_and_named)
{
    const nh_finding *finding = worst_finding(&nh_test_parse(losses[_i].program)->program,
                                              nh_summer_open("cpu", &losses[_i].manner));
    ck_assert_msg(finding && finding->verdict == losses[_i].verdict, "%s: %s", losses[_i].program,
                  finding ? nh_verdict_names[finding->verdict] : "ok");
    ck_assert_str_eq(finding->reason.explanation, losses[_i].explanation);
}
END_TEST

/* clang-format off */
static const struct {
    const char *contract;
    nh_manner manner;
} liberties[] = {
    {"cpu",                    {NH_LARGEST_FIRST, .scales_first = true}},
    {"cpu,acc=f16",            {.accumulator = FORMAT(NH_F16)}},
    {"cpu,acc=bf16",           {NH_IN_PAIRS, .accumulator = FORMAT(NH_BF16), .scales_first = true}},
    {"cpu,acc=f64",            {NH_BACKWARD, .accumulator = FORMAT(NH_F64)}},
    {"cpu,inputs=tf32",        {.inputs = &nh_tf32, .truncates_inputs = true}},
    {"cpu,inputs=f16",         {.inputs = FORMAT(NH_F16), .scales_first = true}},
    {"cpu,ftz",                {NH_IN_LANES, .flushes = true}},
    {"cpu,ftz",                {.flushes = true, .scales_first = true}},
    {"cpu,ftz,acc=f16,inputs=bf16", {.accumulator = FORMAT(NH_F16), .inputs = FORMAT(NH_BF16), .flushes = true}},
    {"cpu",                    {.splits = true}},
};
/* clang-format on */

START_TEST(a_sum_that_takes_what_its_contract_allows_is_no_alarm)
{
    enum { PROGRAMS = 800 };
    nh_backend *backend = nh_summer_open(liberties[_i].contract, &liberties[_i].manner);
    backend->contract.splits_in_output = liberties[_i].manner.splits;
    nh_generator generator;
    nh_small_generator(
        &generator, backend,
        json_pack("[ssssssss]", "add", "sum", "mean", "cumsum", "norm", "asum", "matmul", "gemm"));
    nh_random random = {(uint64_t)_i};
    const nh_arena_mark mark = nh_arena_here(&nh_test_arena);
    for (int i = 0; i < PROGRAMS; i++) {
        nh_program program;
        NH_MUST(nh_generate(&program, &generator, &random, &nh_test_arena, &nh_test_error));
        check_no_alarm(&program, backend, liberties[_i].contract);
        nh_arena_rewind(&nh_test_arena, mark);
    }
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, a_right_long_sum_is_never_suspect, hard_sums);
    NH_ADD_TABLE(tests, a_right_running_total_is_never_suspect, hard_sums);
    tcase_add_loop_test(tests, truncation_is_suspect_only_without_tensor_cores, 0, 2);
    NH_ADD_TABLE(tests, a_loss_of_precision_is_caught_and_named, losses);
    NH_ADD_TABLE(tests, a_sum_that_takes_what_its_contract_allows_is_no_alarm, liberties);
}
