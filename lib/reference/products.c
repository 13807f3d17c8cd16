/* Products of terms. */
#include <float.h>
#include <math.h>

#include "lib/reference/reference.h"

/* 2^48 roundings to this many bits stay far below one ULP. The exponent is kept apart, where no
 * number of factors can overflow it. */
enum { PRODUCT_BITS = 128, BEYOND_ANY_RANGE = 1 << 20 };

static nh_flagged multiply_reals(const nh_feeds *feeds)
{
    MPFR_DECL_INIT(product, PRODUCT_BITS);
    int64_t exponent = 0;
    bool is_inexact = false;
    mpfr_set_ui(product, 1, MPFR_RNDN);
    for (int64_t term = 0; term < feeds->term_count; term++) {
        is_inexact |=
            mpfr_mul_d(product, product, nh_feeds_value(feeds, 0, term).real, MPFR_RNDZ) != 0;
        if (mpfr_regular_p(product)) {
            exponent += mpfr_get_exp(product);
            mpfr_set_exp(product, 0);
        }
    }
    MPFR_DECL_INIT(cut, NH_ROUNDING_BITS);
    const long scale = (long)fmax(fmin((double)exponent, BEYOND_ANY_RANGE), -BEYOND_ANY_RANGE);
    is_inexact |= mpfr_mul_2si(cut, product, scale, MPFR_RNDZ) != 0;
    return nh_round_mpfr(&nh_dtypes[feeds->in->step->dtype].format, cut,
                         is_inexact && mpfr_regular_p(cut));
}

/* While it stays far within long double's range, each factor costs one rounding to 64 bits or more.
 */
static bool estimate_decides(nh_flagged *out, const nh_feeds *feeds)
{
    long double product = 1;
    for (int64_t term = 0; term < feeds->term_count; term++) {
        product *= nh_feeds_value(feeds, 0, term).real;
        if (!(fabsl(product) > 0x1p-900 && fabsl(product) < 0x1p900))
            return false;
    }
    const double relative = (double)feeds->term_count * 0x1p-63 + DBL_EPSILON;
    return nh_round_estimate(out, &nh_dtypes[feeds->in->step->dtype].format, (double)product,
                             fabs((double)product) * relative);
}

static nh_flagged multiply_integers(const nh_feeds *feeds)
{
    const nh_dtype dtype = feeds->in->step->dtype;
    int64_t product = 1;
    uint64_t unsigned_product = 1;
    bool wrapped = false;
    for (int64_t term = 0; term < feeds->term_count; term++) {
        const int64_t factor = nh_feeds_value(feeds, 0, term).integer;
        if (factor == 0)
            return (nh_flagged){{.integer = 0}, 0};
        wrapped |=
            nh_exceeds_i64(dtype)
                ? __builtin_mul_overflow(unsigned_product, (uint64_t)factor, &unsigned_product)
                : __builtin_mul_overflow(product, factor, &product);
    }
    if (nh_exceeds_i64(dtype))
        return (nh_flagged){{.integer = (int64_t)unsigned_product}, wrapped ? NH_WRAPPED : 0};
    nh_flagged result = nh_convert(dtype, nh_integer_number(product));
    result.flags |= wrapped ? NH_WRAPPED : 0;
    return result;
}

nh_flagged nh_reference_product(const nh_feeds *feeds)
{
    nh_flagged decided;
    if (!nh_operands_are_real(feeds->in))
        return multiply_integers(feeds);
    return estimate_decides(&decided, feeds) ? decided : multiply_reals(feeds);
}

void nh_reference_running_products(nh_array *result, uint16_t *flags, const nh_operands *in)
{
    const nh_dtype dtype = result->dtype;
    const nh_step product = {.op = NH_OP_MUL, .operand_count = 2, .converted = {dtype, dtype}};
    for (int64_t i = 0; i < in->walk.elements.count; i++) {
        const nh_feeds feeds = nh_feeds_of(in, i);
        const nh_scalar factors[] = {feeds.previous < 0
                                         ? nh_convert(dtype, nh_integer_number(1)).value
                                         : nh_scalar_load(dtype, result->data, feeds.previous),
                                     nh_feeds_value(&feeds, 0, feeds.first_term)};
        const nh_flagged element = nh_reference_map(&product, factors, dtype);
        nh_scalar_store(dtype, result->data, i, element.value);
        flags[i] = (uint16_t)element.flags;
    }
}
