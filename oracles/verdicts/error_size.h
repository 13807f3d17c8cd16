/* How wrong a result is, as coarsely as a line of a known file says it. */
#ifndef NH_VERDICTS_ERROR_SIZE_H
#define NH_VERDICTS_ERROR_SIZE_H

#include "lib/base/text.h"
#include "oracles/verdicts/envelope.h"

/* A set of bits: a misplaced NaN, a misplaced Inf, and one for each power of two up to the multiple
 * of the allowed error. So `|` joins two sizes, and 0 is none. */
typedef unsigned nh_error_size;

/* `room` is how far from `reference` a result may lie. It counts as at least 1 ULP. */
nh_error_size nh_error_size_of(nh_dtype dtype, long double got, long double reference,
                               long double room);

/* Of an element that is wrong or suspect. */
nh_error_size nh_error_size_within(const nh_envelope *envelope, nh_dtype dtype, long double got,
                                   long double reference);

static inline bool nh_error_size_covers(nh_error_size size, nh_error_size other)
{
    return (other & ~size) == 0;
}

/* Whether it is beyond every multiple that a line can name. */
bool nh_error_size_is_gross(nh_error_size size);

/* Four times as large, since the same fault errs a little more on other values. */
nh_error_size nh_error_size_with_margin(nh_error_size size);

/* "8x", "large", "nan,inf,2x"; empty for none. */
nh_label nh_error_size_label(nh_error_size size);

/* Reads such a label, and returns 0 for anything else. */
nh_error_size nh_error_size_parse(nh_word text);

#endif
