#include "fuzz/programs/values.h"

#include <math.h>

nh_style nh_draw_style(nh_random *random)
{
    return (nh_style)nh_random_between(random, 0, NH_STYLE_COUNT - 1);
}

/* The exponent of the smallest subnormal. */
static int bottom_of(const nh_format *format)
{
    return format->min_exponent - format->precision + 1;
}

/* The format itself, if the one drawn is no narrower. */
static const nh_format *draw_narrower(nh_random *random, const nh_format *format)
{
    static const nh_dtype floats[] = {NH_E4M3, NH_E5M2, NH_F16, NH_BF16, NH_F32, NH_F64};
    const nh_dtype dtype = floats[nh_random_between(random, 0, NH_COUNT(floats) - 1)];
    const nh_format *other = dtype == NH_F64 ? &nh_tf32 : &nh_dtypes[dtype].format;
    return other->precision < format->precision && other->max <= format->max ? other : format;
}

int nh_draw_exponent(nh_random *random, const nh_format *format)
{
    const nh_format *ranged = nh_random_one_in(random, 4) ? draw_narrower(random, format) : format;
    const int top = ilogb(ranged->max);
    const int subnormal = nh_random_between(random, bottom_of(ranged), ranged->min_exponent);
    const int near = nh_random_between(random, 0, 3);
    const int exponents[] = {
        top + 1 - near,
        top / 2 + 2 - near,
        subnormal,
        subnormal,
        subnormal / 2,
        ranged->min_exponent + near,
        nh_random_between(random, -ranged->precision, ranged->precision),
        nh_random_between(random, bottom_of(ranged), top),
    };
    return NH_RANDOM_PICK(random, exponents);
}

/* In [1, 2), with `bits` significant bits of which the last is set. */
static double draw_significand(nh_random *random, int bits)
{
    const uint64_t whole = nh_random_bits(random) >> (64 - bits) | 1ULL << (bits - 1) | 1;
    return ldexp((double)whole, 1 - bits);
}

static double draw_edge(nh_random *random, const nh_format *format)
{
    const double edges[] = {
        0,
        0,
        1,
        INFINITY,
        INFINITY,
        NAN,
        NAN,
        format->max,
        nh_format_min_normal(format),
        nh_format_min_subnormal(format),
        1 + ldexp(1, 1 - format->precision),
    };
    return NH_RANDOM_PICK(random, edges);
}

static double draw_magnitude(nh_random *random, const nh_format *format, nh_style style)
{
    const int top = ilogb(format->max);
    const int bottom = bottom_of(format);
    const double full = draw_significand(random, format->precision);
    const int near = nh_random_between(random, 0, 2);
    switch (style) {
    case NH_STYLE_WHOLE:
        return nh_random_between(random, 0, 4);
    case NH_STYLE_SPARSE:
        if (!nh_random_one_in(random, 4))
            return 0;
        return nh_random_one_in(random, 2) ? 1 : full;
    case NH_STYLE_HUGE:
        return fmin(ldexp(full, nh_random_one_in(random, 2) ? top - near : top / 2 + near),
                    format->max);
    case NH_STYLE_TINY:
        return ldexp(full, nh_random_one_in(random, 2)
                               ? nh_random_between(random, bottom, format->min_exponent + 1)
                               : bottom / 2 + 1 - near);
    case NH_STYLE_SPREAD:
        return fmin(ldexp(full, nh_random_between(random, bottom, top)), format->max);
    case NH_STYLE_EDGES:
        return draw_edge(random, format);
    case NH_STYLE_HALFWAY:
        return ldexp(draw_significand(random, draw_narrower(random, format)->precision + 1), near);
    default:
        return ldexp(full, nh_random_between(random, -3, 2));
    }
}

static int64_t draw_integer(nh_random *random, const nh_dtype_info *info, nh_style style)
{
    const uint64_t max = info->max;
    const int64_t edges[] = {
        0, 0, 1, -1, info->min, (int64_t)max, (int64_t)(max / 2 + 1), (int64_t)(max - 1)};
    switch (style) {
    case NH_STYLE_HUGE:
        return (int64_t)(1ULL << nh_random_between(random, 0, 8 * info->size - 1));
    case NH_STYLE_SPREAD:
        return (int64_t)nh_random_bits(random) / (1LL << nh_random_between(random, 0, 62));
    case NH_STYLE_EDGES:
        return NH_RANDOM_PICK(random, edges);
    case NH_STYLE_ORDINARY:
        return nh_random_between(random, -100, 100);
    default:
        return nh_random_between(random, -3, 3);
    }
}

nh_number nh_draw_value(nh_random *random, nh_dtype dtype, nh_style style)
{
    const nh_dtype_info *info = &nh_dtypes[dtype];
    if (dtype == NH_BOOL)
        return (nh_number){dtype, {.integer = nh_random_between(random, 0, 1)}};
    if (!nh_is_float(dtype))
        return (nh_number){
            dtype, nh_convert(dtype, nh_integer_number(draw_integer(random, info, style))).value};
    const double magnitude = draw_magnitude(random, &info->format, style);
    const bool is_negative =
        nh_random_one_in(random, 2) && (magnitude != 0 || style == NH_STYLE_EDGES);
    return (nh_number){dtype, nh_round(&info->format, is_negative ? -magnitude : magnitude).value};
}

nh_number nh_draw_special(nh_random *random, nh_dtype dtype)
{
    if (!nh_is_float(dtype))
        return nh_draw_value(random, dtype, NH_STYLE_EDGES);
    const nh_format *format = &nh_dtypes[dtype].format;
    const double full = draw_significand(random, format->precision);
    const int top_subnormal = format->min_exponent - (format->precision > 1); /* if there is one */
    const double specials[] = {
        NAN,
        NAN,
        INFINITY,
        INFINITY,
        0,
        ldexp(full, nh_random_between(random, bottom_of(format), top_subnormal)),
        ldexp(full, nh_random_between(random, 3, 7)),
        fmin(ldexp(full, nh_draw_exponent(random, format)), format->max),
        draw_edge(random, format),
    };
    const double size = NH_RANDOM_PICK(random, specials);
    return (nh_number){dtype, nh_round(format, nh_random_one_in(random, 2) ? size : -size).value};
}

nh_number nh_draw_literal(nh_random *random, nh_dtype dtype)
{
    static const double branched_on[] = {0, 0, 0, 1, 1, 1, 1, -1, -1, 2, 0.5, -0.0};
    if (!nh_is_float(dtype) && !nh_random_one_in(random, 4))
        return nh_as_typed(nh_draw_value(random, dtype, nh_draw_style(random)));
    if (!nh_random_one_in(random, 3))
        return nh_real_number(NH_RANDOM_PICK(random, branched_on));
    const nh_dtype source = nh_is_float(dtype) && !nh_random_one_in(random, 8) ? dtype : NH_F64;
    return nh_as_typed(nh_random_one_in(random, 2)
                           ? nh_draw_special(random, source)
                           : nh_draw_value(random, source, NH_STYLE_ORDINARY));
}
