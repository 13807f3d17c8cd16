/* Writing to a stream that no other thread uses, many times as quickly as fprintf. */
#ifndef NH_BASE_PUT_H
#define NH_BASE_PUT_H

#include <stdint.h>
#include <stdio.h>

static inline void nh_put_text(FILE *stream, const char *text)
{
    for (; *text; text++)
        putc_unlocked(*text, stream);
}

void nh_put_integer(FILE *stream, int64_t value);

/* As "%a" in the C locale. `value` is no NaN. */
void nh_put_hexadecimal(FILE *stream, double value);

#endif
