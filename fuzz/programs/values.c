#include "fuzz/programs/values.h"

#include <math.h>

nh_style nh_draw_style(nh_random *random)
{
    static const nh_style weighted[] = {
        NH_STYLE_ORDINARY, NH_STYLE_ORDINARY, NH_STYLE_ORDINARY, NH_STYLE_WHOLE,
        NH_STYLE_WHOLE,    NH_STYLE_WHOLE,    NH_STYLE_SPARSE,   NH_STYLE_HUGE,
        NH_STYLE_TINY,     NH_STYLE_SPREAD,   NH_STYLE_EDGES,
    };
    return NH_RANDOM_PICK(random, weighted);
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
    const int bottom = format->min_exponent - format->precision + 1;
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
    default:
        return ldexp(full, nh_random_between(random, -3, 2));
    }
}

static int64_t draw_integer(nh_random *random, const nh_dtype_info *info, nh_style style)
{
    const int64_t edges[] = {0, 0, 1, -1, info->min, info->max, info->max / 2 + 1, info->max - 1};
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

nh_number nh_draw_literal(nh_random *random, nh_dtype dtype)
{
    static const double usual[] = {0, 0, 0, 1, 1, -1, 2, 0.5, 1e-8, NAN, INFINITY};
    if (!nh_is_float(dtype) && !nh_random_one_in(random, 4))
        return nh_integer_number(nh_draw_value(random, dtype, nh_draw_style(random)).value.integer);
    if (nh_random_one_in(random, 2))
        return nh_real_number(NH_RANDOM_PICK(random, usual));
    const nh_dtype source = nh_is_float(dtype) && !nh_random_one_in(random, 8) ? dtype : NH_F64;
    return nh_real_number(nh_draw_value(random, source, nh_draw_style(random)).value.real);
}

int64_t nh_draw_size(nh_random *random, int largest)
{
    int size = nh_random_between(random, 1, 4);
    if (nh_random_one_in(random, 40)) {
        size = 0;
    } else if (nh_random_one_in(random, 5)) {
        const int most_doublings = largest < 8 ? 3 : ilogb(largest);
        size =
            (1 << nh_random_between(random, 3, most_doublings)) + nh_random_between(random, -1, 1);
    } else if (nh_random_one_in(random, 8)) {
        size = nh_random_between(random, 1, nh_random_between(random, 1, largest));
    }
    return size < largest ? size : largest;
}

/* The largest class is about the side of the largest cube within a program's limit of work. */
int nh_draw_size_class(nh_random *random, int largest)
{
    static const int classes[] = {8, 8, 12, 16, 16, 16, 24, 32, 32, 48, 64};
    const int size_class = NH_RANDOM_PICK(random, classes);
    return size_class <= largest ? size_class : 0;
}

int64_t nh_draw_size_in_class(nh_random *random, int size_class, int largest)
{
    const int size =
        size_class + (nh_random_one_in(random, 3) ? 0 : nh_random_between(random, 1, 8));
    return size < largest ? size : largest;
}
