#include "oracles/verdicts/error_size.h"

#include <math.h>
#include <string.h>

#include "oracles/verdicts/accuracy.h"

/* Bit n, up to MOST_DOUBLINGS, stands for a multiple of 2^n, and the next for any larger one. */
enum { MOST_DOUBLINGS = 12, LARGE = MOST_DOUBLINGS + 1 };
enum { MULTIPLES = (2 << LARGE) - 1, WRONG_INF = 2 << LARGE, WRONG_NAN = 4 << LARGE };

static nh_error_size up_to(int doublings)
{
    return (2U << doublings) - 1;
}

static long double ulp_at(nh_dtype dtype, long double value)
{
    const nh_format *format = &nh_dtypes[dtype].format;
    return nh_is_float(dtype) ? nh_unit_in_last_place(format, fminl(fabsl(value), format->max)) : 1;
}

/* Inf counts as the next value after the largest, so a slip over that edge is still a slip. */
static long double as_number(nh_dtype dtype, long double value)
{
    return isinf(value) ? copysignl(nh_dtypes[dtype].format.max + ulp_at(dtype, value), value)
                        : value;
}

nh_error_size nh_error_size_of(nh_dtype dtype, long double got, long double reference,
                               long double room)
{
    if (isnan(got) || isnan(reference))
        return WRONG_NAN;
    const long double multiple = fabsl(as_number(dtype, got) - as_number(dtype, reference)) /
                                 fmaxl(isfinite(room) ? room : 0, ulp_at(dtype, reference));
    if (multiple > 1 << MOST_DOUBLINGS)
        return isinf(got) || isinf(reference) ? WRONG_INF : up_to(LARGE);
    return up_to((int)ceill(log2l(fmaxl(multiple, 1))));
}

nh_error_size nh_error_size_within(const nh_envelope *envelope, nh_dtype dtype, long double got,
                                   long double reference)
{
    long double room = 0;
    for (const nh_span *it = envelope->spans; it < envelope->spans + envelope->count; it++) {
        const long double edge = got > reference ? fminl(it->high, envelope->usual_high)
                                                 : fmaxl(it->low, envelope->usual_low);
        if (it->low <= reference && reference <= it->high)
            room = fmaxl(room, fabsl(edge - reference));
    }
    return nh_error_size_of(dtype, got, reference, room);
}

bool nh_error_size_is_gross(nh_error_size size)
{
    return !nh_error_size_covers(up_to(MOST_DOUBLINGS), size);
}

/* A margin alone never makes an error large. */
nh_error_size nh_error_size_with_margin(nh_error_size size)
{
    const nh_error_size multiples = size & MULTIPLES;
    return size | ((multiples << 1 | multiples << 2) & up_to(MOST_DOUBLINGS));
}

static nh_label multiple_label(int doublings)
{
    return doublings == LARGE ? (nh_label){"large"} : nh_label_format("%dx", 1 << doublings);
}

nh_label nh_error_size_label(nh_error_size size)
{
    nh_label label =
        nh_label_format("%s%s%s", size & WRONG_NAN ? "nan," : "", size & WRONG_INF ? "inf," : "",
                        size & MULTIPLES ? multiple_label(ilogb(size & MULTIPLES)).text : "");
    if (size && !(size & MULTIPLES))
        *strrchr(label.text, ',') = '\0';
    return label;
}

static nh_error_size parse_part(nh_word part)
{
    for (int doublings = 0; doublings <= LARGE; doublings++) {
        if (nh_word_is(part, multiple_label(doublings).text))
            return up_to(doublings);
    }
    return nh_word_is(part, "nan") ? WRONG_NAN : nh_word_is(part, "inf") ? WRONG_INF : 0;
}

nh_error_size nh_error_size_parse(nh_word text)
{
    nh_error_size size = 0;
    for (const char *at = text.start, *end = at + text.length; at <= end;) {
        const char *comma = memchr(at, ',', (size_t)(end - at));
        const nh_word part = {at, (size_t)((comma ? comma : end) - at)};
        if (!parse_part(part))
            return 0;
        size |= parse_part(part);
        at += part.length + 1;
    }
    return size;
}
