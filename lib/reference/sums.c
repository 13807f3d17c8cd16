/* Sums of terms: reductions, running totals and matrix products. */
#include <math.h>

#include "lib/reference/reference.h"

enum { NONE = NH_NO_OPERAND };

/* clang-format off */
/*                                  factor, cofactor, scale, addend, its scale */
const nh_sum nh_sum_plain      = {0, NONE, NONE, NONE, NONE, .finish = NH_FINISH_NONE};
const nh_sum nh_sum_mean       = {0, NONE, NONE, NONE, NONE, .finish = NH_FINISH_MEAN};
const nh_sum nh_sum_norm       = {0, 0,    NONE, NONE, NONE, .finish = NH_FINISH_ROOT};
const nh_sum nh_sum_absolute   = {0, NONE, NONE, NONE, NONE, .absolute = true};
const nh_sum nh_sum_products   = {0, 1,    NONE, NONE, NONE, .finish = NH_FINISH_NONE};
const nh_sum nh_sum_gemm       = {0, 1,    3,    2,    4,    .zero_scale_ignores = true};
const nh_sum nh_sum_scaled_add = {1, NONE, 2,    0,    NONE, .finish = NH_FINISH_NONE};
/* clang-format on */

static const nh_sum *sum_of(const nh_feeds *feeds)
{
    return nh_step_op(feeds->in->step)->sum;
}

static double factor_at(const nh_feeds *feeds, const nh_sum *sum, int64_t term)
{
    const double factor = nh_feeds_value(feeds, sum->factor, term).real;
    return sum->absolute ? fabs(factor) : factor;
}

/* For terms along one axis. */
static double cached_at(const nh_feeds *feeds, int k, int64_t term)
{
    const nh_operands *in = feeds->in;
    return in->cache[k][feeds->origins[k] + term * in->walk.terms.strides[k][0]].real;
}

typedef struct {
    double total, magnitude;
} partial_sum;

/* The one term of a + alpha * b keeps the sign of its zero, as in sign_zero. */
static partial_sum sum_terms(const nh_feeds *feeds, int64_t count)
{
    const nh_sum *sum = sum_of(feeds);
    const nh_operands *in = feeds->in;
    partial_sum it = {sum->addend != NONE && sum->cofactor == NONE ? -0.0 : 0.0, 0};
    const bool is_plain_product = sum->cofactor != NONE && in->walk.terms.rank <= 1 &&
                                  in->cache[sum->factor] && in->cache[sum->cofactor];
    for (int64_t term = 0; term < count; term++) {
        const double product =
            is_plain_product
                ? cached_at(feeds, sum->factor, term) * cached_at(feeds, sum->cofactor, term)
                : factor_at(feeds, sum, term) * nh_feeds_factor(feeds, sum->cofactor, term);
        it.total += product;
        it.magnitude += fabs(product);
    }
    return it;
}

/* Tries the sum in f64. A term meets at most n + 3 roundings of relative size 2^-53 (its product,
 * the additions, the scale and the addend), and the finish one more, so twice n + 4 of them on the
 * sum of magnitudes is a bound that covers their compounding and its own rounding. With operands
 * of f32 or narrower nothing here overflows or underflows, and a root at most keeps the relative
 * error. */
static bool estimate(nh_flagged *out, const nh_feeds *feeds)
{
    const nh_sum *sum = sum_of(feeds);
    const int64_t count = nh_feeds_end(feeds, sum->factor);
    const partial_sum terms = sum_terms(feeds, count);
    const double scale = nh_feeds_factor(feeds, sum->scale, 0);
    double total = terms.total * scale;
    double magnitude = terms.magnitude * fabs(scale);
    if (nh_feeds_read(feeds, sum->addend)) {
        const double addend =
            nh_feeds_real(feeds, sum->addend, 0) * nh_feeds_factor(feeds, sum->addend_scale, 0);
        total += addend;
        magnitude += fabs(addend);
    } else {
        total += 0.0; /* a zero is positive, whatever the scale */
    }
    if (sum->finish == NH_FINISH_MEAN) {
        total /= (double)count;
        magnitude /= (double)count;
    } else if (sum->finish == NH_FINISH_ROOT) {
        total = magnitude = sqrt(total);
    }
    const nh_format *format = &nh_dtypes[feeds->in->step->dtype].format;
    const bool has_rounded = magnitude != 0 && isfinite(total);
    if (!has_rounded && count > 0 && isfinite(scale)) {
        *out = nh_round(format, isnan(total) ? nh_mpfr_nan() : total);
        return true;
    }
    return nh_round_estimate(out, format, total, (double)(count + 4) * DBL_EPSILON * magnitude);
}

static void add_integer_term(nh_accumulator *total, const nh_feeds *feeds, int64_t term)
{
    const nh_sum *sum = sum_of(feeds);
    const int64_t a = nh_feeds_value(feeds, sum->factor, term).integer;
    const int64_t b =
        sum->cofactor == NONE ? 1 : nh_feeds_value(feeds, sum->cofactor, term).integer;
    if (nh_exceeds_i64(feeds->in->step->converted[sum->factor]))
        nh_accumulator_add_unsigned(total, (uint64_t)a, (uint64_t)b);
    else
        nh_accumulator_add_integer(total, a, b);
}

static void accumulate(nh_accumulator *total, const nh_feeds *feeds)
{
    const nh_sum *sum = sum_of(feeds);
    const bool real = nh_operands_are_real(feeds->in);
    if (feeds->previous < 0)
        nh_accumulator_reset(total);
    for (int64_t term = feeds->first_term; term < nh_feeds_end(feeds, sum->factor); term++) {
        if (real)
            nh_accumulator_add_real(total, factor_at(feeds, sum, term),
                                    nh_feeds_factor(feeds, sum->cofactor, term));
        else
            add_integer_term(total, feeds, term);
    }
}

static void load(mpfr_ptr out, const nh_feeds *feeds, int k)
{
    if (k == NONE)
        mpfr_set_ui(out, 1, MPFR_RNDN);
    else if (nh_operands_are_real(feeds->in))
        mpfr_set_d(out, nh_feeds_value(feeds, k, 0).real, MPFR_RNDN);
    else if (nh_exceeds_i64(feeds->in->step->converted[k]))
        mpfr_set_uj(out, (uint64_t)nh_feeds_value(feeds, k, 0).integer, MPFR_RNDN);
    else
        mpfr_set_sj(out, nh_feeds_value(feeds, k, 0).integer, MPFR_RNDN);
}

/* Applies the scales, the addend and the finish with one rounding, toward zero. */
static int finish(mpfr_ptr cut, mpfr_srcptr total, const nh_feeds *feeds)
{
    const nh_sum *sum = sum_of(feeds);
    if (sum->finish == NH_FINISH_MEAN)
        return mpfr_div_ui(cut, total, (unsigned long)feeds->term_count, MPFR_RNDZ);
    if (sum->finish == NH_FINISH_ROOT)
        return mpfr_sqrt(cut, total, MPFR_RNDZ);
    if (sum->addend == NONE)
        return mpfr_set(cut, total, MPFR_RNDZ);

    MPFR_DECL_INIT(scale, 64);
    MPFR_DECL_INIT(addend_scale, 64);
    MPFR_DECL_INIT(addend, 128);
    load(scale, feeds, nh_feeds_end(feeds, sum->factor) > 0 ? sum->scale : NONE);
    mpfr_set_zero(addend, 1);
    if (nh_feeds_read(feeds, sum->addend)) {
        load(addend, feeds, sum->addend);
        load(addend_scale, feeds, sum->addend_scale);
        mpfr_mul(addend, addend, addend_scale, MPFR_RNDN); /* exact */
    }
    return mpfr_fma(cut, scale, total, addend, MPFR_RNDZ);
}

static nh_flagged finish_integer(mpfr_srcptr total, const nh_feeds *feeds)
{
    MPFR_DECL_INIT(whole, 256); /* three factors of 64 bits, and as many for their number */
    MPFR_DECL_INIT(modulus, MPFR_PREC_MIN);
    finish(whole, total, feeds);
    const bool is_unsigned = mpfr_fits_uintmax_p(whole, MPFR_RNDN);
    const bool wrapped = !is_unsigned && !mpfr_fits_intmax_p(whole, MPFR_RNDN);
    mpfr_set_ui_2exp(modulus, 1, 64, MPFR_RNDN);
    mpfr_fmod(whole, whole, modulus, MPFR_RNDN);
    if (mpfr_sgn(whole) < 0)
        mpfr_add(whole, whole, modulus, MPFR_RNDN);
    const nh_scalar bits = {.integer = (int64_t)mpfr_get_uj(whole, MPFR_RNDN)};
    nh_flagged result =
        nh_convert(feeds->in->step->dtype, (nh_number){is_unsigned ? NH_U64 : NH_I64, bits});
    result.flags |= wrapped ? NH_WRAPPED : 0;
    return result;
}

/* A sum of terms starts from +0, as PyTorch's does. But a + alpha * b is two numbers added, and a
 * gemm that reads no term is beta * c alone, so there a zero has the sign that IEEE 754 gives it.
 */
static void sign_zero(mpfr_ptr total, const nh_feeds *feeds)
{
    const nh_sum *sum = sum_of(feeds);
    if (!mpfr_zero_p(total) || !nh_feeds_read(feeds, sum->addend))
        return;
    if (nh_feeds_end(feeds, sum->factor) == 0)
        mpfr_set_zero(total, -1);
    else if (sum->cofactor == NONE)
        load(total, feeds, sum->factor);
}

nh_flagged nh_reference_sum_exactly(nh_accumulator *accumulator, const nh_feeds *feeds)
{
    MPFR_DECL_INIT(total, NH_ACCUMULATOR_BITS);
    accumulate(accumulator, feeds);
    nh_accumulator_read(total, accumulator);
    if (!nh_operands_are_real(feeds->in))
        return finish_integer(total, feeds);
    sign_zero(total, feeds);
    MPFR_DECL_INIT(cut, NH_ROUNDING_BITS);
    const int ternary = finish(cut, total, feeds);
    return nh_round_mpfr(&nh_dtypes[feeds->in->step->dtype].format, cut, ternary);
}

void nh_reference_sums(nh_array *result, uint16_t *flags, const nh_operands *in)
{
    const bool f64_can_decide = nh_working_dtype(in->step->dtype) == NH_F32 &&
                                nh_working_dtype(in->step->converted[0]) == NH_F32 &&
                                in->walk.running_stride == 0;
    nh_accumulator accumulator = {0};
    for (int64_t turn = 0; turn < in->walk.elements.count; turn++) {
        const int64_t i = nh_walk_element(&in->walk, turn);
        const nh_feeds feeds = nh_feeds_of(in, i);
        nh_flagged element;
        if (!f64_can_decide || !estimate(&element, &feeds))
            element = nh_reference_sum_exactly(&accumulator, &feeds);
        nh_scalar_store(result->dtype, result->data, i, element.value);
        flags[i] = (uint16_t)element.flags;
    }
}
