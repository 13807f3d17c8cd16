/* The envelope of prod: its factors multiplied in any order. */
#include "lib/parallel/bits.h"
#include "oracles/verdicts/composed/composed.h"

/* A magnitude whose exponent no number of factors can overflow. */
typedef struct {
    long double fraction;
    int64_t exponent;
} scaled;

static void scale_by(scaled *product, double factor)
{
    int exponent = 0;
    product->fraction *= factor;
    if (product->fraction < 0x1p-1000 || product->fraction > 0x1p1000)
        product->fraction = frexpl(product->fraction, &exponent);
    product->exponent += exponent;
}

/* Held far beyond every dtype's range, and well within long double's. */
static long double value_of(long double fraction, int64_t exponent)
{
    const int64_t limit = LDBL_MAX_EXP / 2;
    return ldexpl(fraction, (int)(exponent > limit    ? limit
                                  : exponent < -limit ? -limit
                                                      : exponent));
}

/* Every partial product of the finite factors other than zero lies between `small` and `large`. */
typedef struct {
    scaled small, large; /* the products of those under 1 in magnitude, and of the others */
    int64_t bits;        /* the most that a partial product can need */
    bool is_negative, has_nan, has_zero, has_infinity, has_subnormal;
} factors;

static int significant_bits(double size)
{
    const uint64_t leading = UINT64_C(1) << (DBL_MANT_DIG - 1);
    const uint64_t significand =
        (nh_f64_bits(size) & (leading - 1)) | (isnormal(size) ? leading : 0);
    return 64 - __builtin_clzll(significand) - __builtin_ctzll(significand);
}

static factors gather_factors(const nh_feeds *feeds)
{
    factors found = {.small = {.fraction = 1}, .large = {.fraction = 1}};
    for (int64_t term = 0; term < feeds->term_count; term++) {
        const double factor = nh_feeds_real(feeds, 0, term);
        const double size = fabs(factor);
        found.is_negative ^= signbit(factor) != 0;
        found.has_nan |= isnan(size);
        found.has_zero |= size == 0;
        found.has_infinity |= size == INFINITY;
        if (size == 0 || !isfinite(size))
            continue;
        const int bits = significant_bits(size);
        found.has_subnormal |= nh_feeds_is_subnormal(feeds, 0, term);
        found.bits += bits > 1 ? bits : 0; /* a power of two adds none */
        scale_by(size < 1 ? &found.small : &found.large, size);
    }
    return found;
}

static void allow_magnitudes(nh_envelope *out, long double low, long double high, bool is_negative,
                             nh_allowance allowance, const nh_feeds *feeds,
                             const nh_contract *contract)
{
    nh_envelope_allow_rounded(out, is_negative ? -high : low, is_negative ? -low : high, allowance,
                              feeds->in->step->dtype, contract);
}

/* What follows if a partial product can overflow, or can vanish. */
static void allow_extremes(nh_envelope *out, const factors *it, bool overflows, bool vanishes,
                           const nh_feeds *feeds, const nh_contract *contract)
{
    if (overflows && !it->has_zero)
        allow_magnitudes(out, INFINITY, INFINITY, it->is_negative, NH_BY_INTERMEDIATE, feeds,
                         contract);
    if (vanishes && !it->has_infinity)
        nh_envelope_allow(out, 0, 0, NH_BY_INTERMEDIATE);
    if ((overflows || it->has_infinity) && (vanishes || it->has_zero))
        nh_envelope_allow(out, NAN, NAN, NH_BY_INTERMEDIATE);
}

/* k factors meet k - 1 roundings of relative size u, and k more if the accumulator cannot hold
 * them, which compound to at most g = nu / (1 - nu); none if all their bits fit. Where a partial
 * product can underflow, each rounding may lose `tiny`, which the large factors then scale. One
 * that can overflow gives Inf, or NaN if it can also meet a zero. */
void nh_envelope_of_product(nh_envelope *out, const nh_feeds *feeds, const nh_contract *contract)
{
    const nh_step *step = feeds->in->step;
    const nh_format *format = nh_accumulator_of(step, contract);
    const factors it = gather_factors(feeds);
    if (it.has_nan || (it.has_zero && it.has_infinity)) {
        nh_envelope_allow(out, NAN, NAN, NH_BY_ROUNDING);
        return;
    }
    const long double count = (long double)feeds->term_count;
    const bool cuts = format->precision < nh_dtypes[step->dtype].format.precision;
    const long double roundings = nh_contract_roundings(
        contract, it.bits <= format->precision ? 0 : count - 1 + (cuts ? count : 0));
    const long double nu = ldexpl(roundings * (1 + 0x1p-9L), -format->precision); /* and our own */
    const long double gamma = nu < 0.5 ? nu / (1 - nu) : 1;
    const long double large = value_of(it.large.fraction, it.large.exponent) * (1 + gamma);
    const long double small = value_of(it.small.fraction, it.small.exponent) * (1 - gamma);
    const long double size =
        value_of(it.large.fraction * it.small.fraction, it.large.exponent + it.small.exponent);
    const bool overflows = large > format->max || nu >= 0.5;
    const bool underflows = small < nh_format_min_normal(format);
    const long double tiny =
        contract->flushes ? nh_format_min_normal(format) : nh_format_min_subnormal(format);
    const long double lost = underflows ? (roundings + count) * tiny * large : 0;
    const bool vanishes =
        (underflows && small <= (count + 1) * tiny) || (contract->flushes && it.has_subnormal);

    if (it.has_zero || it.has_infinity) {
        const long double only = it.has_zero ? 0 : INFINITY;
        allow_magnitudes(out, only, only, it.is_negative, NH_BY_ROUNDING, feeds, contract);
    } else {
        const long double low = size * (1 - gamma);
        const long double high = nu < 0.5 ? size * (1 + gamma) : INFINITY;
        allow_magnitudes(out, low, high, it.is_negative, NH_BY_ROUNDING, feeds, contract);
        /* An underflow rounds to nearest, so it at most doubles a value. */
        const long double doubled = ldexpl(high, (int)fminl(2 * count, LDBL_MAX_EXP / 4.0L));
        allow_magnitudes(out, fmaxl(low - lost, 0), fminl(high + lost, doubled), it.is_negative,
                         NH_BY_INTERMEDIATE, feeds, contract);
        out->inconclusive = nu >= 0.5 || (lost >= size && size > nh_format_min_normal(format));
    }
    allow_extremes(out, &it, overflows, vanishes, feeds, contract);
}
