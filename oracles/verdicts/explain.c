/* The faults that have names. */
#include "oracles/verdicts/explain.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    nh_reason reason;
    nh_deviations deviations;
    bool flushes, reads_zeroed, squares_norms; /* changes of contract */
} named_fault;

#define REASON(id, title, explanation, grouping)                                                   \
    {                                                                                              \
        id, "envelope", title, explanation, grouping                                               \
    }

/* Narrowest first. */
/* clang-format off */
static const named_fault faults_of_values[] = {
    {REASON("skipped-zero", "drops a NaN or an Inf that is multiplied by zero",
            "a product with zero left out, where 0 * NaN and 0 * Inf must give NaN", NH_PER_OP),
     .deviations = {.skips_zero_factors = true}},
    {REASON("nan-alpha-as-zero", "takes alpha = NaN for zero",
            "a test of alpha for zero that NaN passes too", NH_PER_OP),
     .deviations = {.takes_nan_for_zero = NH_ALPHA}},
    {REASON("nan-beta-as-zero", "takes beta = NaN for zero",
            "a test of beta for zero that NaN passes too", NH_PER_OP),
     .deviations = {.takes_nan_for_zero = NH_BETA}},
    {REASON("nan-as-zero", "takes a scalar that is NaN for zero",
            "a test of the scalar for zero that NaN passes too", NH_PER_OP),
     .deviations = {.takes_nan_for_zero = NH_ANY_SCALAR}},
    {REASON("zero-alpha-read", "reads what alpha = 0 must leave out",
            "the operands multiplied by alpha = 0, where they must not be read", NH_PER_OP),
     .reads_zeroed = true},
    {REASON("unscaled", "lets its squares overflow or underflow",
            "a plain sum of squares, where they must be scaled", NH_PER_OP),
     .squares_norms = true},
    {REASON("flushed", "loses subnormals",
            "subnormals flushed to zero, which ftz would allow", NH_PER_KERNEL),
     .flushes = true},
    {REASON("saturated", "saturates where it must overflow",
            "a result held at the end of its dtype's range", NH_PER_KERNEL),
     .deviations = {.saturates = true}},
};

static const named_fault unset_memory = {
    REASON("read-unset-memory", "returns a NaN that its operands do not give",
           "a read of memory that holds no operand", NH_PER_PRODUCT),
    .deviations = {.reads_unset_memory = true}};

static const named_fault negative_zero_beta = {
    REASON("negative-zero-beta-read", "reads the old result when beta is -0.0",
           "a test of beta for zero that -0.0 fails", NH_PER_OP),
    .deviations = {.reads_unset_memory = true}};

static const named_fault omitted_scalars[] = {
    {REASON("beta-ignored", "ignores beta", "beta taken for 1", NH_PER_OP),
     .deviations = {.takes_for_one = NH_BETA}},
    {REASON("beta-ignored", "ignores beta", "beta taken for 0", NH_PER_OP),
     .deviations = {.drops_addend = true}},
    {REASON("alpha-ignored", "ignores alpha", "alpha taken for 1", NH_PER_OP),
     .deviations = {.takes_for_one = NH_ALPHA}},
};

static const nh_reason dropped_terms = REASON("dropped-terms", "leaves terms out of its sum", NULL, NH_PER_PRODUCT);
/* clang-format on */

static bool try_fault(nh_explanation *out, const named_fault *fault, const nh_subject *subject)
{
    nh_hypothesis hypothesis = {.contract = *subject->contract,
                                .deviations = fault->deviations,
                                .keeps_ranges = !fault->flushes};
    if (fault->flushes && nh_subject_lost_nan(subject))
        return false;
    hypothesis.contract.flushes |= fault->flushes;
    hypothesis.contract.may_read_zeroed |= fault->reads_zeroed;
    hypothesis.contract.scales_norms &= !fault->squares_norms;
    if (!nh_hypothesis_fits(&hypothesis, subject))
        return false;
    *out = (nh_explanation){&fault->reason, nh_label_format("%s", fault->reason.explanation),
                            hypothesis};
    return true;
}

/* Of an element in f32 or f64, as a share of the largest. A conversion to a narrower type may drop
 * it, so there it counts as neither none nor all. */
static double payload_of(const nh_tensor *result, int64_t index)
{
    if (result->dtype != NH_F32 && result->dtype != NH_F64)
        return 0.5;
    const uint64_t all = (UINT64_C(1) << (nh_dtypes[result->dtype].format.precision - 2)) - 1;
    uint64_t bits = 0;
    nh_element_copy(result->dtype, &bits, 0, result->data, index);
    return (double)(bits & all) / (double)all;
}

/* With beta = 0 the old result is such memory, and whether it spoils the new one depends on it. */
static bool has_unread_addend(const nh_subject *subject)
{
    const nh_sum *sum = nh_step_op(subject->in.step)->sum;
    const nh_feeds feeds = nh_feeds_of(&subject->in, 0);
    return sum && sum->addend != NH_NO_OPERAND && !nh_feeds_read(&feeds, sum->addend);
}

/* The NaN in such memory has a payload, which a CPU hands on. One with none was made by an invalid
 * operation. A GPU fills every payload with ones, so there it takes an addend to suggest memory. */
static bool try_unset_memory(nh_explanation *out, const nh_subject *subject)
{
    const double payload = payload_of(subject->result, subject->first_wrong);
    return payload > 0 && (payload < 1 || has_unread_addend(subject)) &&
           try_fault(out, &unset_memory, subject);
}

static bool has_negative_beta(const nh_subject *subject)
{
    const nh_feeds feeds = nh_feeds_of(&subject->in, 0);
    return signbit(nh_feeds_factor(&feeds, nh_step_op(subject->in.step)->sum->addend_scale, 0));
}

bool nh_explain_by_values(nh_explanation *out, const nh_subject *subject)
{
    for (int i = 0; i < NH_COUNT(faults_of_values); i++) {
        if (try_fault(out, &faults_of_values[i], subject))
            return true;
    }
    if (!has_unread_addend(subject) || !try_unset_memory(out, subject))
        return false;
    return !has_negative_beta(subject) || try_fault(out, &negative_zero_beta, subject);
}

static bool try_dropping(nh_explanation *out, const nh_subject *subject, int64_t count)
{
    const nh_hypothesis hypothesis = {*subject->contract, .deviations = {.dropped_terms = count}};
    if (!nh_hypothesis_fits(&hypothesis, subject))
        return false;
    *out = (nh_explanation){&dropped_terms, {"the last term left out"}, hypothesis};
    if (count > 1)
        out->text =
            nh_label_format("%s %" PRId64 " terms left out",
                            count == subject->in.walk.terms.count ? "all" : "the last", count);
    return true;
}

/* A loop that is off by one, the remainder of any small block or of a large power of two, or all.
 */
static bool explain_by_dropped_terms(nh_explanation *out, const nh_subject *subject)
{
    enum { SMALL_BLOCK = 64 };
    const int64_t count = subject->in.walk.terms.count;
    for (int64_t dropped = 1; dropped < SMALL_BLOCK && dropped <= count; dropped++) {
        const bool is_likely = count <= NH_LONG_SUM || dropped == 1 ||
                               dropped == count % (2 << (63 - __builtin_clzll((uint64_t)dropped)));
        if (is_likely && try_dropping(out, subject, dropped))
            return true;
    }
    for (int64_t block = SMALL_BLOCK; block <= count; block *= 2) {
        if (try_dropping(out, subject, block) || try_dropping(out, subject, count % (2 * block)))
            return true;
    }
    return false;
}

bool nh_explain_by_omission(nh_explanation *out, const nh_subject *subject)
{
    const nh_sum *sum = nh_step_op(subject->in.step)->sum;
    if (!nh_is_float(subject->in.step->dtype))
        return false;
    if (try_unset_memory(out, subject))
        return true;
    for (int i = 0; sum && sum->scale != NH_NO_OPERAND && i < NH_COUNT(omitted_scalars); i++) {
        if (try_fault(out, &omitted_scalars[i], subject))
            return true;
    }
    return sum && explain_by_dropped_terms(out, subject);
}
