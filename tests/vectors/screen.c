/* The screen changes no verdict, however far off a result is. */

#include "oracles/verdicts/elements.h"
#include "tests/lib/exact.h"
#include "tests/vectors/builds.h"
#include <inttypes.h>

#define AB(dtype) "a = randn([13, 70], " dtype ", seed=1); b = randn([70, 19], " dtype ", seed=2); "
#define WHOLE "a = cast(cast(9 * a, i8), f32); b = cast(cast(9 * b, i8), f32); "
#define X(dtype) "x = randn([9, 70], " dtype ", seed=3); w = randn([70], " dtype "); "
#define FUSED(formula) "y = fused(\"f\", \"" formula "\", x=x, w=w)"
#define ANYWHERE .library = &nh_vector_math, .approximates = true, .tensor_cores = true
#define FORMAT(dtype) (&nh_dtypes[dtype].format)

/* `spares` says that most elements that are one last place off need no envelope. */
static const struct {
    const char *why, *text;
    bool spares;
    nh_contract contract;
} steps[] = {
    {"ordinary values", AB("f32") "y = a @ b", true, {0}},
    {"terms of one sign", AB("f32") "y = abs(a) @ abs(b)", true, {0}},
    {"equal terms", "y = full([9, 70], 0.1) @ full([70, 9], 0.3)", true, {0}},
    {"zeros in both factors", AB("f32") "y = relu(a) @ relu(b)", true, {0}},
    {"one term that is not zero", AB("f32") "a[:, 1:] = 0; y = a @ b", false, {0}},
    {"one term that outweighs the rest", AB("f32") "a[:, 1:] *= 1e-5; y = a @ b", true, {0}},
    {"that among zeros",
     AB("f32") "a[:, 1:] *= 1e-5; a[:, 40:] = 0; b[5:30] = 0; y = a @ b",
     true,
     {0}},
    {"zeros that leave two terms", AB("f32") "a[:, 30:] = 0; b[:28] = 0; y = a @ b", false, {0}},
    {"terms of one sign at the edge of a binade",
     AB("f32") "y = (1 + a / 9e4) @ (64 / 70 + b / 9e4)",
     true,
     {0}},
    {"sums that are exact in any order", AB("f32") WHOLE "y = a @ b", false, {0}},
    {"sums that are only just inexact",
     AB("f32") WHOLE "a[:, 9] *= 0x1p-13; y = a @ b",
     false,
     {0}},
    {"a batch", "y = randn([3, 5, 40]) @ randn([3, 40, 7], seed=1)", true, {0}},
    {"several blocks", "y = randn([2, 3]) @ randn([3, 300], seed=1)", false, {0}},
    {"NaN and Inf", AB("f32") "a[1, 2] = nan; a[2, 3] = inf; b[3, 4] = 0; y = a @ b", true, {0}},
    {"overflow", AB("f32") "y = (a * 5e18) @ (b * 5e18)", false, {0}},
    {"underflow", AB("f32") "y = (a * 1e-21) @ (b * 1e-21)", false, {0}},
    {"flushing", AB("f32") "y = (a * 2e-38) @ (b * 1e20)", true, {.flushes = true}},
    {"gemm", AB("f32") "y = gemm(a, b, randn([19]), alpha=-0.3, beta=20)", true, {0}},
    {"an exact gemm", AB("f32") WHOLE "y = gemm(a, b, ones([19]), alpha=0.75)", false, {0}},
    {"gemm meets an Inf", AB("f32") "a[0, 0] = inf; y = gemm(a, b, full([19], -inf))", false, {0}},
    {"TF32", AB("f32") "y = a @ b", true, {.inputs = &nh_tf32, .tensor_cores = true}},
    {"tensor cores", AB("f16") "y = matmul(a, b, out=f32)", true, {.tensor_cores = true}},
    {"a narrow accumulator", AB("f32") "y = a @ b", true, {.accumulator = FORMAT(NH_F16)}},
    {"a wide accumulator", AB("f32") "y = a @ b", false, {.accumulator = FORMAT(NH_F64)}},
    {"a result that overflows f16", AB("f16") "y = (100 * a) @ (100 * b)", false, {0}},
    {"one that overflows e4m3", AB("f32") "y = cast(9 * a, e4m3) @ cast(9 * b, e4m3)", false, {0}},
    {"a product in f64", AB("f64") "y = a @ b", true, {0}},
    {"a product in bf16", AB("bf16") "y = a @ b", false, {ANYWHERE}},
    {"sums", X("f32") "y = sum(x, 1)", true, {0}},
    {"exact sums of one sign", X("f64") "y = sum(floor(abs(9 * x)), 1)", false, {0}},
    {"sums of one sign in f64", X("f64") "y = asum(x, 1)", true, {0}},
    {"means of columns", X("f32") "y = mean(x, 0)", true, {0}},
    {"norms", X("f32") "y = norm(x, dim=1)", true, {0}},
    {"running totals", X("f32") "y = cumsum(x, 1)", true, {0}},
    {"a scaled sum", X("f32") "y = add(x, w, alpha=0.3)", false, {0}},
    {"a function", X("f32") "y = exp(30 * x)", true, {ANYWHERE}},
    {"a function in f64", X("f64") "y = tanh(x)", true, {ANYWHERE}},
    {"a function in f16", X("f16") "y = log(x)", false, {.ulps = 2, .ulps_of_result = true}},
    {"a quotient", X("f32") "y = x / w", true, {ANYWHERE}},
    {"an exact map", X("f32") "y = relu(x)", false, {ANYWHERE}},
    {"softmax",
     X("f32") "x[0] = -inf; x[1, 9:] = -inf; x[2, 9:] = -1e9; y = softmax(x, 1)",
     true,
     {ANYWHERE}},
    {"log_softmax of columns", X("f16") "y = log_softmax(9 * x, 0)", false, {ANYWHERE}},
    {"logsumexp", X("f32") "y = logsumexp(x, 1)", true, {ANYWHERE}},
    {"gelu", X("f32") "y = gelu(3 * x)", true, {ANYWHERE}},
    {"gelu by the letter", X("f32") "y = gelu(3 * x)", true, {.library = &nh_glibc_math}},
    {"softplus with fast math",
     X("f32") "y = softplus(9 * x)",
     true,
     {.fast_math = true, .flushes = true}},
    {"layer_norm", X("f32") "x[0] = 3; x[1] += 1000; y = layer_norm(x)", true, {ANYWHERE}},
    {"var", X("f32") "y = var(x, 1)", true, {ANYWHERE}},
    {"attention",
     X("f32") "y = attention(x, x, x, mask=tril(ones([9, 9], bool)))",
     true,
     {ANYWHERE}},
    {"attention in f16", "x = randn([30, 8], f16); y = attention(x, x, x)", false, {ANYWHERE}},
    {"SwiGLU", X("bf16") FUSED("silu(x) * w"), false, {ANYWHERE}},
    {"a chain of sums", X("f32") FUSED("x * w + w - 0.1 + x"), true, {ANYWHERE}},
    {"gelu by tanh",
     X("f32") FUSED("0.5 * x * (1 + tanh(0.79788456 * (x + 0.044715 * x ** 3)))"),
     true,
     {ANYWHERE}},
    {"a norm written out",
     X("f16") FUSED("h = x.float(); (h * rsqrt((h * h).mean(-1, keepdim=True) + 1e-6)).half() * w"),
     false,
     {ANYWHERE}},
    {"a product and a bias", X("f32") FUSED("relu(x.T @ x + w)"), true, {ANYWHERE}},
    {"two products", X("bf16") FUSED("gelu(x @ x.T / 8) @ x"), false, {ANYWHERE, .unfused = true}},
    {"gemm in a formula",
     X("f32") FUSED("tanh(gemm(x.T, x, w, alpha=0.1, beta=2))"),
     true,
     {ANYWHERE}},
    {"poles",
     X("f32") "x[0] = 0; " FUSED("1 / (x - w) + log(x * x) + sin(x * w)"),
     true,
     {ANYWHERE}},
    {"a running total in a formula", X("f32") FUSED("exp(cumsum(x / 9, 1))"), true, {ANYWHERE}},
    {"quantising",
     X("f32") FUSED("cast(cast(x / amax(abs(x)) * 448, e4m3), f32) * floor(w)"),
     false,
     {ANYWHERE}},
};

/* Each element is moved by up to that many of its own last places. */
static nh_tensor disturbed(const nh_tensor *reference, int most_ulps, nh_random *random)
{
    nh_array result = new_array(reference->dtype, reference->shape);
    for (int64_t i = 0; i < count_of(&result); i++) {
        const double value = nh_tensor_value(reference, i);
        const double ulp = isfinite(value) ? gap_above(result.dtype, fabs(value)) : 0;
        put(&result, i, value + nh_random_between(random, -most_ulps, most_ulps) * ulp);
    }
    return nh_array_tensor(&result);
}

typedef struct {
    nh_finding finding;
    nh_subject subject;
} judgment;

static void judge_with(judgment *out, nh_vectors vectors, const nh_trace *trace,
                       const nh_tensor *result, const nh_contract *contract)
{
    const nh_step *step = trace->program->steps[trace->program->count - 1];
    nh_vectors_use(vectors);
    NH_MUST(nh_judge_elements(&out->finding, &out->subject, trace, step, result, contract,
                              &nh_test_error));
}

static int64_t wrong_count(const judgment *it)
{
    return it->subject.is_wrong ? it->subject.wrong_count : 0;
}

/* Loops take a product of ranges by centres and radii, which reaches a little further. */
static bool are_alike(const judgment *a, const judgment *b)
{
    const int64_t slack = a->finding.step->body ? nh_step_element_count(a->finding.step) / 200 : 0;
    return a->finding.verdict == b->finding.verdict &&
           imaxabs(a->finding.count - b->finding.count) <= slack &&
           imaxabs(wrong_count(a) - wrong_count(b)) <= slack &&
           (slack > 0 || a->finding.index == b->finding.index);
}

/* Of the elements that differ from the reference, the share that the screen passes. */
static double share_spared(const nh_subject *subject, const char *why)
{
    const nh_tensor *reference = &nh_trace_record(subject->trace, subject->in.step)->reference;
    double different = 0;
    double spared = 0;
    ck_assert_msg(subject->screen.grades, "%s: it was not screened", why);
    for (int64_t i = 0; i < subject->in.walk.elements.count; i++) {
        const bool differs =
            !is_same(nh_tensor_value(subject->result, i), nh_tensor_value(reference, i)) &&
            nh_tensor_value(reference, i) != 0;
        different += differs;
        spared += differs && !(subject->screen.grades[i] & NH_GRADE_DISTANCE);
    }
    return spared / different;
}

START_TEST(a_screen_only_spares_work)
{
    const char *why = steps[_i].why;
    const nh_program *program = &nh_test_parse(steps[_i].text)->program;
    nh_random random = {(uint64_t)_i};
    nh_trace trace;
    NH_MUST(nh_run(&trace, program, &(nh_runner){0}, &nh_test_arena, &nh_test_error));
    const nh_tensor *reference = &trace.records[program->count - 1].reference;
    for (int ulps = 1; ulps < 1 << 20; ulps += 1 + ulps) {
        const nh_tensor result = disturbed(reference, ulps, &random);
        judgment slow;
        judge_with(&slow, NH_VECTORS_NONE, &trace, &result, &steps[_i].contract);
        for (nh_vectors vectors = FIRST_BUILD; vectors <= LAST_BUILD; vectors++) {
            judgment fast;
            judge_with(&fast, vectors, &trace, &result, &steps[_i].contract);
            ck_assert_msg(are_alike(&fast, &slow),
                          "%s, %d ULPs off, with %s: %lld are %s, not %lld %s", why, ulps,
                          nh_vectors_names[vectors], (long long)wrong_count(&fast),
                          nh_verdict_names[fast.finding.verdict], (long long)wrong_count(&slow),
                          nh_verdict_names[slow.finding.verdict]);
            const double spared = share_spared(&fast.subject, why);
            if (ulps == 1 && steps[_i].spares)
                ck_assert_msg(spared > 0.9, "%s: only %g were spared", why, spared);
        }
    }
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, a_screen_only_spares_work, steps);
}
