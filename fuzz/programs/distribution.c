#include "fuzz/programs/distribution.h"

#include <math.h>

static const nh_distribution normal = {.fill = NH_FILL_NORMAL};

static nh_distribution between(nh_fill fill, double low, double high)
{
    return (nh_distribution){.fill = fill, .low = low, .high = high};
}

/* Of both signs, or of one: then nothing cancels, and a sum grows with its terms. */
static nh_distribution up_to(nh_random *random, nh_fill fill, double size)
{
    const double least = fill == NH_FILL_WHOLE ? 1 : size / 4;
    if (!nh_random_one_in(random, 3))
        return between(fill, -size, size);
    return nh_random_one_in(random, 4) ? between(fill, -size, -least) : between(fill, least, size);
}

static nh_distribution scaled(nh_random *random, int exponent)
{
    return up_to(random, NH_FILL_BETWEEN, fmin(ldexp(1, exponent), DBL_MAX));
}

static nh_distribution small_wholes(nh_random *random)
{
    return up_to(random, NH_FILL_WHOLE, nh_random_between(random, 1, 4));
}

static nh_distribution draw_integer_distribution(nh_random *random, nh_dtype dtype)
{
    const int bits = nh_random_between(random, 1, 8 * nh_dtypes[dtype].size);
    const nh_distribution distributions[] = {small_wholes(random),
                                             up_to(random, NH_FILL_WHOLE, ldexp(1, bits)),
                                             {NH_FILL_STYLED, .style = nh_draw_style(random)}};
    return NH_RANDOM_PICK(random, distributions);
}

nh_distribution nh_draw_distribution(nh_random *random, nh_dtype dtype)
{
    if (!nh_is_float(dtype))
        return draw_integer_distribution(random, dtype);
    const nh_format *format = &nh_dtypes[dtype].format;
    const double ordinary = nh_draw_value(random, dtype, NH_STYLE_ORDINARY).value.real;
    const double any = nh_draw_value(random, dtype, nh_draw_style(random)).value.real;
    switch (nh_random_between(random, 0, 9)) {
    case 0:
        return normal;
    case 1:
        return small_wholes(random);
    case 2: /* all equal, so every comparison ties */
        return isfinite(any) ? between(NH_FILL_BETWEEN, any, any) : between(NH_FILL_BETWEEN, 0, 0);
    case 3: /* a few ULPs apart, so comparisons nearly tie and differences cancel */
        return between(NH_FILL_BETWEEN, ordinary,
                       ordinary + ldexp(fabs(ordinary), 4 - format->precision));
    case 4:
        return between(NH_FILL_SPARSE, 0, any);
    case 5:
    case 6:
        return scaled(random, nh_draw_exponent(random, format));
    default:
        return (nh_distribution){NH_FILL_STYLED, .style = nh_draw_style(random)};
    }
}

nh_theme nh_draw_theme(nh_random *random, nh_dtype dtype)
{
    static const nh_theme weighted[] = {
        NH_THEME_ORDINARY,   NH_THEME_ORDINARY,   NH_THEME_RANGE,       NH_THEME_RANGE,
        NH_THEME_RANGE,      NH_THEME_UNRELATED,  NH_THEME_UNRELATED,   NH_THEME_UNRELATED,
        NH_THEME_EXACT,      NH_THEME_EXACT,      NH_THEME_EXACT,       NH_THEME_EXACT_WIDE,
        NH_THEME_EXACT_WIDE, NH_THEME_EXACT_WIDE, NH_THEME_EXACT_SPARSE};
    return nh_is_float(dtype) ? NH_RANDOM_PICK(random, weighted) : NH_THEME_UNRELATED;
}

nh_number nh_draw_themed_literal(nh_random *random, nh_dtype dtype, nh_theme theme)
{
    static const double exact[] = {0, 1, 1, -1, 2, -2, 0.5};
    return nh_theme_is_exact(theme) ? nh_real_number(NH_RANDOM_PICK(random, exact))
                                    : nh_draw_literal(random, dtype);
}

static int spare_bits(nh_dtype dtype, int64_t terms)
{
    const int summed =
        nh_dtypes[nh_working_dtype(dtype)].format.precision - ilogb((double)terms + 1) - 1;
    return (int)fmax(fmin(summed, nh_dtypes[dtype].format.precision), 1);
}

/* The two factors' exponents add up to an edge of the range, or cancel, or are alike. */
static void draw_range(nh_distribution *out, int count, int lead, nh_dtype dtype, nh_random *random)
{
    const nh_format *format = &nh_dtypes[dtype].format;
    const int edge = nh_draw_exponent(random, format);
    const int splits[][2] = {
        {edge, 1}, {edge, 1}, {edge, edge}, {edge, -edge}, {edge / 2, edge - edge / 2}};
    const int *split = NH_RANDOM_PICK(random, splits);
    for (int k = 0; k < count; k++)
        out[k] = scaled(random, count == 1 ? edge : k < 2 ? split[k != lead] : split[0] + split[1]);
}

void nh_draw_distributions(nh_distribution *out, int count, nh_theme theme, nh_dtype dtype,
                           int64_t terms, nh_random *random)
{
    const int lead = count > 1 && nh_random_one_in(random, 2);
    if (theme == NH_THEME_RANGE) {
        draw_range(out, count, lead, dtype, random);
        return;
    }
    for (int k = 0; k < count; k++) {
        if (theme == NH_THEME_ORDINARY)
            out[k] = nh_random_one_in(random, 3) ? scaled(random, 1) : normal;
        else if (theme == NH_THEME_EXACT)
            out[k] = small_wholes(random);
        else if (theme == NH_THEME_EXACT_WIDE)
            out[k] =
                up_to(random, NH_FILL_WHOLE, ldexp(1, k == lead ? spare_bits(dtype, terms) : 0));
        else if (theme == NH_THEME_EXACT_SPARSE)
            out[k] = k == lead && count > 1 ? normal : between(NH_FILL_SPARSE, 0, k < 2);
        else
            out[k] = nh_draw_distribution(random, dtype);
    }
    if (theme == NH_THEME_EXACT_SPARSE && count == 1)
        out[0].high = nh_draw_value(random, dtype, NH_STYLE_ORDINARY).value.real;
}
