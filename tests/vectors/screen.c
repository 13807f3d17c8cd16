/* Screening a product changes no verdict and no nearness, however far off its result is. */
#include "oracles/verdicts/sums/screen.h"
#include "tests/lib/exact.h"
#include "tests/vectors/builds.h"

#define AB(dtype) "a = randn([13, 70], " dtype ", seed=1); b = randn([70, 19], " dtype ", seed=2); "
#define WHOLE "a = cast(cast(9 * a, i8), f32); b = cast(cast(9 * b, i8), f32); "
#define FORMAT(dtype) (&nh_dtypes[dtype].format)

/* `spares` says that most elements that are one last place off need no envelope. */
static const struct {
    const char *why, *text;
    bool spares;
    nh_contract contract;
} products[] = {
    {"ordinary values", AB("f32") "y = a @ b", true, {0}},
    {"terms of one sign", AB("f32") "y = abs(a) @ abs(b)", true, {0}},
    {"equal terms", "y = full([9, 70], 0.1) @ full([70, 9], 0.3)", true, {0}},
    {"zeros in both factors", AB("f32") "y = relu(a) @ relu(b)", true, {0}},
    {"one term that is not zero", AB("f32") "a[:, 1:] = 0; y = a @ b", false, {0}},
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

static bool are_alike(const judgment *a, const judgment *b)
{
    return a->finding.verdict == b->finding.verdict && a->finding.count == b->finding.count &&
           a->finding.index == b->finding.index && a->finding.nearness == b->finding.nearness &&
           a->subject.wrong_count == b->subject.wrong_count;
}

/* Of the elements that differ from the reference, the share that the screen passes. */
static double share_spared(const nh_subject *subject, const char *why)
{
    const nh_tensor *reference = &nh_trace_record(subject->trace, subject->in.step)->reference;
    nh_enveloper enveloper = {&subject->in, subject->contract, .result = subject->result};
    const float *nearness = NULL;
    double different = 0;
    double spared = 0;
    NH_MUST(nh_screen_product(&nearness, subject, &nh_test_error));
    ck_assert_msg(nearness, "%s: it was not screened", why);
    for (int64_t i = 0; i < subject->in.walk.elements.count; i++) {
        const bool passes = nearness[i] < INFINITY;
        if (passes && nh_element_verdict(subject, &enveloper, i) != NH_VERDICT_OK)
            ck_abort_msg("%s: element %lld passed the screen, but is not ok", why, (long long)i);
        const bool differs =
            !is_same(nh_tensor_value(subject->result, i), nh_tensor_value(reference, i));
        different += differs;
        spared += differs && passes;
    }
    return spared / different;
}

START_TEST(a_screen_only_spares_work)
{
    const char *why = products[_i].why;
    const nh_program *program = &nh_test_parse(products[_i].text)->program;
    nh_random random = {(uint64_t)_i};
    nh_trace trace;
    NH_MUST(nh_run(&trace, program, &(nh_runner){0}, &nh_test_arena, &nh_test_error));
    const nh_tensor *reference = &trace.records[program->count - 1].reference;
    for (int ulps = 1; ulps < 1 << 20; ulps += 1 + ulps / 2) {
        const nh_tensor result = disturbed(reference, ulps, &random);
        judgment slow;
        judge_with(&slow, NH_VECTORS_NONE, &trace, &result, &products[_i].contract);
        for (nh_vectors vectors = FIRST_BUILD; vectors <= LAST_BUILD; vectors++) {
            judgment fast;
            judge_with(&fast, vectors, &trace, &result, &products[_i].contract);
            ck_assert_msg(are_alike(&fast, &slow), "%s, %d ULPs off, with %s", why, ulps,
                          nh_vectors_names[vectors]);
            const double spared = share_spared(&fast.subject, why);
            if (ulps == 1 && products[_i].spares)
                ck_assert_msg(spared > 0.9, "%s: only %g were spared", why, spared);
        }
    }
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, a_screen_only_spares_work, products);
}
