/* The edges of each envelope, found by a backend that returns a chosen value. */
#include <math.h>

#include "tests/oracles/rig.h"

#define BLAS "blas:cblas.so"
#define OK NH_VERDICT_OK, ""
#define DIVERGES(reason) NH_VERDICT_DIVERGENCE, reason
#define VIOLATES(reason) NH_VERDICT_VIOLATION, reason
#define WRONG(explanation) VIOLATES("wrong-value: " explanation)
#define NARROWED(explanation) VIOLATES("narrowed-inputs: " explanation)
#define UNEXPLAINED WRONG("none of the usual causes")
#define INCONCLUSIVE NH_VERDICT_INCONCLUSIVE, "too-wide"
#define GUARD_NAN __builtin_nan("0x5a5a5a5a5a5a5")

typedef struct {
    const char *why, *backend, *program; /* of one op */
    double answer;                       /* for each of its elements */
    nh_verdict verdict;
    const char *reason; /* "ID" or "ID: explanation"; NULL for any */
} row;

#define THIRD "y = tensor([1], f32) / 3"
#define EXP_1 "y = exp(tensor([1], f32))"
#define FIVE_TERMS "y = sum(tensor([1, 0x1p-40, 0x1p-40, 0x1p-40, 0x1p-40], f32))"
#define LONG_DOT "y = ones([4096], f32) @ ones([4096], f32)"
#define WIDE_FACTOR "y = tensor([4097, 0], f32) @ tensor([1, 1], f32)"
#define CANCELLING "y = tensor([1e30, 1e30], f32) @ tensor([1e30, -1e30], f32)"
#define DOT(a, b, dtype) "y = tensor([" a "], " dtype ") @ tensor([" b "], " dtype ")"
#define DSDOT(a, b) "y = matmul(tensor([" a "], f32), tensor([" b "], f32), out=f64)"
#define GEMM(a, b, c, scales)                                                                      \
    "y = gemm(tensor([[" a "]], f64), tensor([[" b "]], f64).T, tensor([[" c "]], f64), " scales ")"
#define EMPTY_GEMM(scales) "y = gemm(ones([1, 0]), ones([0, 1]), full([1, 1], 5.0), " scales ")"

/* clang-format off */
static const row classes[] = {
    {"exact: the value",              "cpu", "y = abs(tensor([-1], f32))", 1, OK},
    {"exact: its neighbour",          "cpu", "y = abs(tensor([-1], f32))", 0x1.000002p0, VIOLATES("wrong-value")},
    {"an integer wraps",              "cpu", "y = tensor([127], i8) + 1", -128, OK},
    {"an integer does not saturate",  "cpu", "y = tensor([127], i8) + 1", 127, VIOLATES("saturated")},
    {"the first maximum",             "cpu", "y = argmax(tensor([1, 3, 3], f32))", 1, OK},
    {"a later maximum",               "cpu", "y = argmax(tensor([1, 3, 3], f32))", 2, VIOLATES("wrong-value")},
    {"a maximum keeps a NaN",         "cpu", "y = maximum(tensor([nan], f32), ones([1]))", 1, VIOLATES("lost-nan")},
    {"undefined is anything",         "cpu", "y = tensor([7, 7], i32) // tensor([7, 0], i32)", 1, OK},

    {"rounded: to nearest",           "cpu", THIRD, 0x1.555556p-2, OK},
    {"rounded: toward zero",          "cpu", THIRD, 0x1.555554p-2, VIOLATES("wrong-value")},
    {"rounded: a tie to even",        "cpu", "y = cast(tensor([2049], f32), f16)", 2048, OK},
    {"rounded: a tie away",           "cpu", "y = cast(tensor([2049], f32), f16)", 2050, VIOLATES("wrong-value")},
    {"rounded: overflow is Inf",      "cpu", "y = tensor([60000], f16) * 2", 65504, VIOLATES("saturated")},
    {"rounded: subnormals are kept",  "cpu", "y = tensor([0x1p-126], f32) / 2", 0, VIOLATES("flushed")},

    {"library: 2 ULPs above",         "cpu,ulp=2", EXP_1, 0x1.5bf0acp1, OK},
    {"library: 3 ULPs above",         "cpu,ulp=2", EXP_1, 0x1.5bf0aep1, VIOLATES("wrong-value")},
    {"library: 2 ULPs below",         "cpu,ulp=2", EXP_1, 0x1.5bf0a4p1, OK},
    {"library: 3 ULPs below",         "cpu,ulp=2", EXP_1, 0x1.5bf0a2p1, VIOLATES("wrong-value")},
    {"library: the host's 1 ULP",     "cpu", EXP_1, 0x1.5bf0aap1, OK},
    {"library: 2 on the host",        "cpu", EXP_1, 0x1.5bf0acp1, VIOLATES("wrong-value")},
    {"library: none allowed",         "cpu,ulp=0", EXP_1, 0x1.5bf0aap1, VIOLATES("wrong-value")},
    {"library: a true zero is exact", "cpu", "y = log(tensor([1], f32))", 0x1p-149, VIOLATES("wrong-value")},
    {"library: a pole is exact",      "cpu", "y = log(tensor([0], f32))", -FLT_MAX, VIOLATES("saturated")},
    {"library: outside the domain",   "cpu", "y = log(tensor([-1], f32))", 0, VIOLATES("lost-nan")},
    {"library: far past the range",   "cpu", "y = exp(tensor([89], f32))", FLT_MAX, VIOLATES("saturated")},

    {"summed: 4 roundings up",        "cpu", FIVE_TERMS, 1 + 4 * 0x1p-24, OK},
    {"summed: the next value up",     "cpu", FIVE_TERMS, 1 + 6 * 0x1p-24, VIOLATES(NULL)},
    {"summed: 4 roundings down",      "cpu", FIVE_TERMS, 1 - 4 * 0x1p-24, OK},
    {"summed: the next value down",   "cpu", FIVE_TERMS, 1 - 5 * 0x1p-24, VIOLATES(NULL)},
    {"summed: Inf needs a cause",     "cpu", FIVE_TERMS, INFINITY, VIOLATES("wrong-value")},
    {"summed: so does NaN",           "cpu", FIVE_TERMS, GUARD_NAN, VIOLATES("read-unset-memory")},
    {"summed: a NaN that was made",   "cpu", FIVE_TERMS, NAN, UNEXPLAINED},
    {"summed: one sign gives no NaN", "cpu", "y = sum(full([2], 3e38))", NAN, VIOLATES(NULL)},
    {"summed: nor the other Inf",     "cpu", "y = sum(full([2], 3e38))", -INFINITY, VIOLATES(NULL)},
    {"summed: both Infs need NaN",    "cpu", "y = sum(tensor([inf, -inf], f32))", -INFINITY, VIOLATES("lost-nan")},

    {"no order rounds: the value",    "cpu", LONG_DOT, 4096, OK},
    {"no order rounds: 1 ULP above",  "cpu", LONG_DOT, 0x1.000002p12, VIOLATES(NULL)},
    {"no order rounds: 1 ULP below",  "cpu", LONG_DOT, 0x1.fffffep11, VIOLATES(NULL)},
    {"the magnitudes just fit",       "cpu", "y = sum(tensor([0x1p23, 1, -8388606], f32))", 2, VIOLATES(NULL)},
    {"zeros bring no rounding",       "cpu", "y = sum(tensor([1, 0x1p-30, 0, 0, 0], f32))", 1 - 2 * 0x1p-24, VIOLATES(NULL)},
    {"a floored quotient is whole",   "cpu", "y = tensor([7], f32) // 2", 0x1.800002p1, VIOLATES("wrong-value")},
    {"f64 far past the range",        "cpu", "y = exp(tensor([710], f64))", DBL_MAX, VIOLATES("saturated")},
    {"a normal sigmoid is not 0",     "cpu", "y = sigmoid(tensor([-87], f32))", 0, VIOLATES("wrong-value")},
    {"they just do not",              "cpu", "y = sum(tensor([0x1p24, 1, -16777214], f32))", 2, OK},
};

static const row divergences[] = {
    {"a zero of the other sign",      "cpu", "y = tensor([-1], f32) * 0", 0, DIVERGES("zero-sign")},
    {"a sum's zero has any sign",     "cpu", "y = sum(tensor([1, -1], f32))", -0.0, OK},
    {"a scalar narrowed to zero",     "cpu", "y = tensor([1000], f16) * 1e-8", 0, DIVERGES("narrowed-scalar")},
    {"a cast by way of f32",          "cpu", "y = cast(tensor([0x1.0020000001p0], f64), f16)", 1, DIVERGES("double-rounding")},
    {"e4m3 saturated",                "cpu", "y = cast(tensor([1000], f32), e4m3)", 448, DIVERGES("saturation")},
    {"a small term absorbed",         "cpu", "y = sum(tensor([1e8, 1, -1e8], f32))", 0, DIVERGES("rounding")},
    {"products overflow and cancel",  "cpu", CANCELLING, INFINITY, DIVERGES("intermediate")},
    {"the other way",                 "cpu", CANCELLING, -INFINITY, DIVERGES("intermediate")},
    {"squares underflow",             "cpu", "y = norm(tensor([1e-25, 1e-25], f32))", 0, DIVERGES("intermediate")},
    {"a mean's terms underflow",      "cpu", "y = mean(full([4], 0x1p-149))", 0, DIVERGES("intermediate")},
    {"only the result overflows",     "cpu", "y = sum(tensor([65504, 15.99, 0.005], f16))", INFINITY, DIVERGES("rounding")},
    {"1 / (1 + exp(89)) is 0",        "cpu", "y = sigmoid(tensor([-89], f32))", 0, DIVERGES("rounding")},
    {"add's alpha narrowed to zero",  "cpu", "y = add(zeros([1], f16), full([1], 1000, f16), alpha=1e-8)", 0, DIVERGES("narrowed-scalar")},
    {"iamax with a NaN",              "cpu", "y = iamax(tensor([1, nan, 5], f32))", 2, DIVERGES("unspecified")},
};

static const row contracts[] = {
    {"ftz: a result",                 "cpu,ftz", "y = tensor([0x1p-126], f32) / 2", 0, DIVERGES("flush-to-zero")},
    {"ftz: an operand",               "cpu,ftz", "y = tensor([0x1p-127], f32) * 4", 0, DIVERGES("flush-to-zero")},
    {"ftz: but no normal",            "cpu,ftz", "y = tensor([0x1p-124], f32) / 2", 0, VIOLATES("wrong-value")},
    {"TF32 unasked",                  "cpu", WIDE_FACTOR, 4096, NARROWED("inputs rounded to TF32")},
    {"TF32 asked for",                "cpu,inputs=tf32", WIDE_FACTOR, 4096, OK},
    {"TF32 moves a factor one unit",  "cpu,inputs=tf32", WIDE_FACTOR, 4102, VIOLATES(NULL)},
    {"TF32 holds these factors",      "cpu,inputs=tf32", LONG_DOT, 0x1.000002p12, VIOLATES(NULL)},
    {"TF32 is for products only",     "cpu,inputs=tf32", "y = sum(tensor([4097, 0], f32))", 4096, VIOLATES(NULL)},
    {"f16 sums unasked",              "cpu", "y = sum(tensor([2048, 1, 1], f16))", 2048, WRONG("sums kept in f16")},
    {"f16 sums asked for",            "cpu,acc=f16", "y = sum(tensor([2048, 1, 1], f16))", 2048, OK},
    {"too many terms for f16",        "cpu,acc=f16", "y = sum(ones([4096], f16))", 2048, INCONCLUSIVE},
    {"cut factors sum exactly",       "cpu,inputs=tf32", WIDE_FACTOR, 4096 - 0x1p-12, VIOLATES(NULL)},
    {"ftz: a tie among subnormals",   "cpu,ftz", "y = amax(tensor([0x1p-149, 0x1p-140], f32))", 0x1p-149, OK},
    {"ftz: its position",             "cpu,ftz", "y = argmax(tensor([0, 0x1p-140], f32))", 0, DIVERGES("flush-to-zero")},
    {"ftz: beta, and so c",           "cpu,ftz", GEMM("2", "3", "nan", "beta=1e-310"), 6, DIVERGES("flush-to-zero")},
    {"ftz: but alpha = 0 still holds", "cpu,ftz", GEMM("nan", "3", "1", "alpha=0, beta=1e-310"), NAN, VIOLATES("zero-alpha-read")},
    {"fastmath: a quotient, 2 ULPs",  "cpu,fastmath", THIRD, 0x1.55555ap-2, OK},
    {"fastmath: 3 ULPs",              "cpu,fastmath", THIRD, 0x1.55555cp-2, VIOLATES("wrong-value")},
    {"fastmath: not in f64",          "cpu,fastmath", "y = tensor([1], f64) / 3", 0x1.5555555555556p-2, VIOLATES("wrong-value")},
    {"fastmath: nor a product",       "cpu,fastmath", "y = tensor([3], f32) * 1", 0x1.800002p1, VIOLATES("wrong-value")},
    {"fastmath: exp(1), 3 ULPs",      "cpu,fastmath", EXP_1, 0x1.5bf0aep1, OK},
    {"fastmath: 4 ULPs",              "cpu,fastmath", EXP_1, 0x1.5bf0b0p1, VIOLATES("wrong-value")},
    {"fastmath: log(1) is near 0",    "cpu,fastmath", "y = log(tensor([1], f32))", 0x1p-22, DIVERGES("rounding")},
    {"fastmath: but no further",      "cpu,fastmath", "y = log(tensor([1], f32))", 0x1p-21, VIOLATES("wrong-value")},
    {"fastmath: sin beyond pi",       "cpu,fastmath", "y = sin(tensor([100], f32))", 1, INCONCLUSIVE},
    {"fastmath: but not of NaN",      "cpu,fastmath", "y = sin(tensor([nan], f32))", 1, VIOLATES("lost-nan")},
    {"f64 sums asked for",            "cpu,acc=f64", FIVE_TERMS, 1 + 0x1p-23, WRONG("sums kept in f32")},
};

#define HALF_GEMM(terms, c)                                                                        \
    "y = gemm(tensor([[" terms "]], f16), ones([3, 1], f16), full([1, 1], " c ", f16), beta=1)"

static const row explanations[] = {
    {"a tie cut away from zero",      "cpu", DOT("4098, 0", "1, 1", "f32"), 4100, NARROWED("inputs rounded to TF32")},
    {"factors truncated",             "cpu", DOT("4099, 1", "1, 1", "f32"), 4097, NARROWED("inputs truncated to TF32")},
    {"f64 factors cut",               "cpu", DOT("16777217, 1", "1, 0.5", "f64"), 16777216.5, NARROWED("inputs rounded to f32")},
    {"bf16 factors",                  "cpu", DOT("257, 1", "1, 0.5", "f32"), 256.5, NARROWED("inputs rounded to bf16")},
    {"a lost term is no cut or f16",  "cpu", DOT("0.4, 1000.3", "1, 1", "f64"), 1000.3, WRONG("the first term left out")},
    {"nor is a cleared bit",          "cpu", DOT("0x1.555556p0", "1", "f32"), 0x1.555554p0, UNEXPLAINED},
    {"a product rounded before c",    "cpu", HALF_GEMM("1, 1000, 1322", "-2322"), 2, VIOLATES("narrowed-product")},
    {"which may overflow",            "cpu", HALF_GEMM("0, 6e4, 6e4", "-6e4"), INFINITY, VIOLATES("narrowed-product")},
    {"but not one that is exact",     "cpu", HALF_GEMM("2, 1000, 1322", "-2322"), 4, WRONG("sums kept in f16")},
    {"bf16 sums, stored in f16",      "cpu", "y = sum(tensor([256, 1, 0], f16))", 256, WRONG("sums kept in bf16")},
    {"which cannot be odd",           "cpu", "y = sum(tensor([1, 1, 256], f16))", 257, UNEXPLAINED},
    {"a dot has no beta",             BLAS, DOT("1", "1", "f32"), GUARD_NAN, VIOLATES("read-unset-memory: a read of memory that holds no operand")},
    {"1 ULP off",                     "cpu,ulp=0", EXP_1, 0x1.5bf0aap1, WRONG("a less accurate function, which ulp=1 would allow")},
    {"5 ULPs off",                    "cpu", EXP_1, 0x1.5bf0b2p1, WRONG("a less accurate function, which ulp=5 would allow")},
    {"an approximate quotient",       "cpu", THIRD, 0x1.555558p-2, WRONG("the approximations that fastmath would allow")},
    {"the last terms dropped",        "cpu", "y = sum(arange(7, f32))", 6, VIOLATES("dropped-terms: the last 3 terms left out")},
    {"beta ignored",                  "cpu", GEMM("2", "3", "5", "beta=2"), 11, VIOLATES("beta-ignored: beta taken for 1")},
    {"c ignored",                     "cpu", GEMM("2", "3", "5", "beta=2"), 6, VIOLATES("beta-ignored: beta taken for 0")},
    {"alpha ignored",                 "cpu", GEMM("2", "3", "5", "alpha=2"), 11, VIOLATES("alpha-ignored: alpha taken for 1")},
    {"too far off to count in ULPs",  "cpu", EXP_1, 2.75, UNEXPLAINED},
};

static const row blas_rules[] = {
    {"alpha = 0 ignores a",           BLAS, GEMM("nan", "1", "5", "alpha=0, beta=2"), 10, OK},
    {"and must",                      BLAS, GEMM("nan", "1", "5", "alpha=0, beta=2"), NAN, VIOLATES("zero-alpha-read")},
    {"though ftz could give that NaN", BLAS, GEMM("0", "nan", "1e-310", "alpha=0, beta=inf"), NAN, VIOLATES("zero-alpha-read")},
    {"a flushed c is no such read",   BLAS, GEMM("3", "1e30", "1e-310", "alpha=0, beta=0.3"), 0, VIOLATES("flushed")},
    {"in axpy too",                   BLAS, "y = add(full([1], 5.0), full([1], nan), alpha=0)", 5, DIVERGES("zero-scale")},
    {"and must there",                BLAS, "y = add(full([1], 5.0), full([1], nan), alpha=0)", NAN, VIOLATES("zero-alpha-read")},
    {"but only in a BLAS",            "cpu", "y = add(full([1], 5.0), full([1], nan), alpha=0)", 5, VIOLATES(NULL)},
    {"beta = 0 overwrites c",         BLAS, GEMM("2", "3", "nan", "beta=0"), 6, OK},
    {"and must",                      BLAS, GEMM("2", "3", "nan", "beta=0"), GUARD_NAN, VIOLATES("read-unset-memory")},
    {"alpha * b overflows",           BLAS, GEMM("1e-200", "1e200", "0", "alpha=1e200"), INFINITY, DIVERGES("intermediate")},
    {"but keeps its sign",            BLAS, GEMM("1e-200", "1e200", "0", "alpha=1e200"), -INFINITY, VIOLATES(NULL)},
    {"alpha * a underflows",          BLAS, GEMM("1e-200", "1e200", "0", "alpha=1e-200"), 0, DIVERGES("intermediate")},
    {"the sum overflows before alpha", BLAS, GEMM("1e200", "1e200", "0", "alpha=1e-200"), INFINITY, DIVERGES("intermediate")},
    {"alpha = Inf, signs differ",     BLAS, GEMM("1, 1", "2, -1", "0", "alpha=inf"), NAN, DIVERGES("intermediate")},
    {"alpha = Inf, a zero product",   BLAS, GEMM("1, 1", "2, 0", "0", "alpha=inf"), NAN, DIVERGES("intermediate")},
    {"alpha = Inf, neither",          BLAS, GEMM("1, 1", "2, 1", "0", "alpha=inf"), NAN, VIOLATES(NULL)},
    {"beta * c rounded",              BLAS, GEMM("-1", "1", "3", "beta=0x1.5555555555555p-2"), 0, DIVERGES("rounding")},
    {"beta * c fused",                BLAS, GEMM("-1", "1", "3", "beta=0x1.5555555555555p-2"), -0x1p-54, OK},
    {"overflow is never required",    BLAS, GEMM("1e308, 1e308, -1e308, -1e308", "1, 1, 1, 1", "0", "beta=0"), 0, OK},
    {"but may go both ways",          BLAS, GEMM("1e308, 1e308, -1e308, -1e308", "1, 1, 1, 1", "0", "beta=0"), NAN, DIVERGES("intermediate")},
    {"axpy in long double",           BLAS, "y = ones([1], f64) + full([1], 0x1.0001p-53, f64)", 1, OK},
    {"which is not truncation",       BLAS, "y = ones([1], f64) + full([1], 0x1.1p-53, f64)", 1, VIOLATES(NULL)},
    {"k = 0 scales c",                BLAS, EMPTY_GEMM("beta=2"), 10, OK},
    {"and must",                      BLAS, EMPTY_GEMM("beta=2"), 5, VIOLATES(NULL)},
    {"k = 0 with alpha = Inf",        BLAS, EMPTY_GEMM("alpha=inf"), NAN, DIVERGES("unspecified")},
    {"scal skips 0 * NaN",            BLAS, "y = full([1], nan) * 0.0", 0, VIOLATES("skipped-zero")},
    {"gemm skips 0 * Inf",            BLAS, GEMM("inf, 1", "0, 1", "0", "beta=0"), 1, VIOLATES("skipped-zero")},
    {"scal by NaN",                   BLAS, "y = full([1], 3.0) * nan", 0, VIOLATES("nan-as-zero")},
    {"beta = NaN",                    BLAS, GEMM("1", "1", "1", "beta=nan"), 1, VIOLATES("nan-beta-as-zero")},
    {"alpha = NaN",                   BLAS, GEMM("1", "1", "7", "alpha=nan"), 7, VIOLATES("nan-alpha-as-zero")},
    {"both are NaN",                  BLAS, GEMM("1", "1", "7", "alpha=nan, beta=nan"), 0, VIOLATES("nan-as-zero")},
    {"nrm2 may not overflow",         BLAS, "y = norm(full([4], 0x1p100))", INFINITY, VIOLATES("unscaled")},
    {"nor underflow",                 BLAS, "y = norm(full([4], 0x1p-100))", 0, VIOLATES("unscaled")},
    {"even among the subnormals",     BLAS, "y = norm(full([4], 0x1p-148))", 0x3p-149, VIOLATES(NULL)},
    {"unless its result does",        BLAS, "y = norm(full([4], 0x1p127))", INFINITY, OK},
    {"ger skips a zero",              BLAS, "y = outer(full([1], inf), zeros([1]))", 0, DIVERGES("unspecified")},
    {"but nothing else",              BLAS, "y = outer(full([1], nan), ones([1]))", 0, VIOLATES("lost-nan")},
    {"dsdot in f64",                  BLAS, DSDOT("4097", "4097"), 16785409, OK},
    {"dsdot rounds in f32",           BLAS, DSDOT("4097", "4097"), 16785408, WRONG("products or partial sums rounded to f32")},
    {"dsdot underflows in f32",       BLAS, DSDOT("1e-30", "1e-30"), 0, WRONG("products or partial sums rounded to f32")},
    {"dsdot overflows in f32",        BLAS, DSDOT("1e30, 1e30", "1e30, -2e30"), NAN, WRONG("products or partial sums rounded to f32")},
};
/* clang-format on */

static const char *any_routine(const nh_backend *backend, const nh_step *step)
{
    (void)backend;
    (void)step;
    return "chosen";
}

static double answer;

static nh_status return_answer(nh_backend *backend, const nh_call *call, nh_error *err)
{
    (void)backend;
    (void)err;
    if (call->step->statement == 0) /* a control, for which no answer was chosen */
        return NH_UNSUPPORTED;
    const nh_dtype dtype = call->result.dtype;
    const nh_scalar value = nh_convert(dtype, nh_real_number(answer)).value;
    ck_assert_msg(isnan(answer) || nh_scalar_real(dtype, value) == answer, "no value of the dtype");
    for (int64_t i = 0; i < call->walk.elements.count; i++)
        nh_scalar_store(dtype, nh_array_origin(&call->result), i, value);
    return NH_OK;
}

static const nh_driver chooser = {.routine = any_routine, .run = return_answer};

static void check_on(nh_backend *backend, const row *it)
{
    answer = it->answer;
    const nh_outcome *outcome = nh_rig_examine(&nh_test_parse(it->program)->program, backend);
    const nh_finding *finding = outcome->findings;
    ck_assert_int_eq(nh_outcome_judged(outcome), 1);
    const nh_verdict verdict = finding ? finding->verdict : NH_VERDICT_OK;
    nh_label reason = nh_label_format("%s", finding ? finding->reason.id : "");
    if (finding && finding->reason.explanation && it->reason && strchr(it->reason, ':'))
        nh_label_append(&reason, ": %s", finding->reason.explanation);
    ck_assert_msg(verdict == it->verdict && (!it->reason || strcmp(reason.text, it->reason) == 0),
                  "%s: %s %s, allowing %s", it->why, nh_verdict_names[verdict], reason.text,
                  finding ? finding->allowed.text : "the answer");
}

static void check_row(const row *it)
{
    check_on(nh_rig_open(it->backend, "", &chooser), it);
}

START_TEST(each_error_class_has_a_sharp_edge)
{
    check_row(&classes[_i]);
}
END_TEST

START_TEST(a_legal_change_of_class_is_a_divergence)
{
    check_row(&divergences[_i]);
}
END_TEST

START_TEST(an_option_allows_what_it_names_and_no_more)
{
    check_row(&contracts[_i]);
}
END_TEST

START_TEST(an_explanation_must_fit_the_result)
{
    check_row(&explanations[_i]);
}
END_TEST

START_TEST(a_blas_is_held_to_the_rules_of_blas)
{
    check_row(&blas_rules[_i]);
}
END_TEST

/* Two terms meet two roundings, each of four units on a tensor core, which has no f32 mode. */
#define TWO_TERMS(dtype, small)                                                                    \
    "y = matmul(tensor([1, " small "], " dtype "), tensor([1, " small "], " dtype "), out=f32)"
#define SPLIT DOT("400, -200", "200, 200", "f16")

/* clang-format off */
#define I32_OVERFLOW "y = gemm(tensor([-1], i8), tensor([1], i8), tensor(-2147483648, i32))"

static const row nvidia_rules[] = {
    {"f16: 8 units down",             "cuda", TWO_TERMS("f16", "0x1p-14"), 1 - 8 * 0x1p-24, OK},
    {"f16: 9 units down",             "cuda", TWO_TERMS("f16", "0x1p-14"), 1 - 9 * 0x1p-24, VIOLATES(NULL)},
    {"f32: 2 units down",             "cuda", TWO_TERMS("f32", "0x1p-14"), 1 - 2 * 0x1p-24, OK},
    {"f32: 3 units down",             "cuda", TWO_TERMS("f32", "0x1p-14"), 1 - 3 * 0x1p-24, VIOLATES(NULL)},
    {"pedantic: no tensor cores",     "cuda,pedantic", TWO_TERMS("f16", "0x1p-14"), 1 - 3 * 0x1p-24, VIOLATES(NULL)},
    {"fp8 keeps 14 bits",             "cuda", TWO_TERMS("e5m2", "0x1p-7"), 1, OK},
    {"and all of them",               "cuda", TWO_TERMS("e5m2", "0x1p-6"), 1, VIOLATES(NULL)},
    {"a split sum overflows f16",     "cuda,reduced", SPLIT, INFINITY, DIVERGES("intermediate")},
    {"only if that is allowed",       "cuda", SPLIT, INFINITY, VIOLATES(NULL)},
    {"an overflow is not held back",  "cuda", "y = matmul(full([1], 0x1p100, bf16), full([1], 0x1p100, bf16), out=f32)", FLT_MAX, VIOLATES("saturated")},
    {"an e5m2 product saturates",     "cuda", DOT("512", "512", "e5m2"), 57344, DIVERGES("saturation")},
    {"but not a cast",                "cuda", "y = cast(full([1], 1e6), e5m2)", 57344, VIOLATES("saturated")},
    {"exp: 2 ULPs",                   "cuda", EXP_1, 0x1.5bf0acp1, OK},
    {"exp: 3 ULPs",                   "cuda", EXP_1, 0x1.5bf0aep1, VIOLATES("wrong-value")},
    {"alpha = 0 may read",            "cuda", GEMM("nan", "1", "5", "alpha=0"), NAN, DIVERGES("zero-scale")},
    {"k = 0 scales the addend",       "cuda", EMPTY_GEMM("beta=2"), 5, VIOLATES("beta-ignored")},
    {"i32 wraps",                     "cuda", I32_OVERFLOW, INT32_MIN, VIOLATES("saturated")},
    {"scal's 0 * NaN is NaN",         "cuda", "y = full([1], nan) * 0.0", 0, VIOLATES("skipped-zero")},
    {"and so is ger's",               "cuda", "y = outer(full([1], inf), zeros([1]))", 0, VIOLATES("skipped-zero")},
    {"a norm of Inf and NaN is open", "cuda", "y = norm(tensor([inf, nan], f32))", INFINITY, DIVERGES("unspecified")},
    {"an overflow counts as an Inf",  "cuda", "y = norm(tensor([3e38, 3e38, nan], f32))", INFINITY, DIVERGES("unspecified")},
    {"but nothing short of it",       "cuda", "y = norm(tensor([2e38, 2e38, nan], f32))", INFINITY, VIOLATES(NULL)},
};

static const row rules_of_any_make[] = {
    {"k = 0 is open",                 "cpu", EMPTY_GEMM("beta=2"), 5, DIVERGES("unspecified")},
    {"so is an overflow of i32",      "cpu", I32_OVERFLOW, INT32_MIN, DIVERGES("unspecified")},
    {"but nothing short of it",       "cpu", "y = gemm(tensor([-1], i8), tensor([1], i8), tensor(-2147483646, i32))", INT32_MIN, VIOLATES(NULL)},
    {"a scalar's 0 * NaN is open",    "cpu", "y = full([1], nan) * 0.0", 0, DIVERGES("unspecified")},
    {"but no other",                  "cpu", "y = full([1], nan) * zeros([1])", 0, VIOLATES("skipped-zero")},
    {"a quotient: 2 ULPs",            "cpu", "y = full([1], 6.0) / full([1], 4.0)", 1.5 + 2 * 0x1p-23, OK},
    {"a quotient: 3 ULPs",            "cpu", "y = full([1], 6.0) / full([1], 4.0)", 1.5 + 3 * 0x1p-23, VIOLATES(NULL)},
    {"an f64 quotient: 1 ULP",        "cpu", "y = full([1], 6, f64) / full([1], 4, f64)", 1.5 + 0x1p-52, VIOLATES(NULL)},
    {"a root: 1 ULP",                 "cpu", "y = sqrt(full([1], 2.25))", 1.5 + 0x1p-23, OK},
    {"a root: 2 ULPs",                "cpu", "y = sqrt(full([1], 2.25))", 1.5 + 2 * 0x1p-23, VIOLATES(NULL)},
    {"a sum: 1 ULP",                  "cpu", "y = full([1], 1.0) + full([1], 0.5)", 1.5 + 0x1p-23, VIOLATES(NULL)},
};
/* clang-format on */

/* A row's backend gives only the options. */
START_TEST(cuda_is_held_to_what_nvidia_documents)
{
    nh_backend *backend = nh_rig_open("cpu", "", &chooser);
    nh_spec spec;
    NH_MUST(nh_spec_parse(&spec, nvidia_rules[_i].backend, &nh_test_error));
    backend->contract = spec.contract;
    nh_contract_add_nvidia(&backend->contract);
    check_on(backend, &nvidia_rules[_i]);
}
END_TEST

START_TEST(a_kernel_of_unknown_make_has_more_room)
{
    nh_backend *backend = nh_rig_open("cpu", "", &chooser);
    nh_contract_add_anywhere(&backend->contract);
    check_on(backend, &rules_of_any_make[_i]);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, each_error_class_has_a_sharp_edge, classes);
    NH_ADD_TABLE(tests, a_legal_change_of_class_is_a_divergence, divergences);
    NH_ADD_TABLE(tests, an_option_allows_what_it_names_and_no_more, contracts);
    NH_ADD_TABLE(tests, an_explanation_must_fit_the_result, explanations);
    NH_ADD_TABLE(tests, a_blas_is_held_to_the_rules_of_blas, blas_rules);
    NH_ADD_TABLE(tests, cuda_is_held_to_what_nvidia_documents, nvidia_rules);
    NH_ADD_TABLE(tests, a_kernel_of_unknown_make_has_more_room, rules_of_any_make);
}
