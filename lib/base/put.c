#include "lib/base/put.h"

#include <float.h>
#include <math.h>
#include <string.h>

void nh_put_integer(FILE *stream, int64_t value)
{
    char digits[sizeof "-9223372036854775808"];
    char *first = digits + sizeof digits - 1;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    *first = '\0';
    do {
        *--first = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (value < 0)
        *--first = '-';
    nh_put_text(stream, first);
}

void nh_put_hexadecimal(FILE *stream, double value)
{
    enum { FRACTION_BITS = DBL_MANT_DIG - 1, BIAS = DBL_MAX_EXP - 1 };
    const double size = fabs(value);
    nh_put_text(stream, signbit(value) ? "-" : "");
    if (isinf(size)) {
        nh_put_text(stream, "inf");
        return;
    }
    uint64_t bits = 0;
    memcpy(&bits, &size, sizeof bits);
    const int field = (int)(bits >> FRACTION_BITS);
    const int exponent = field ? field - BIAS : bits ? 1 - BIAS : 0;
    uint64_t fraction = bits << (64 - FRACTION_BITS);
    nh_put_text(stream, field ? "0x1" : "0x0");
    nh_put_text(stream, fraction ? "." : "");
    for (; fraction; fraction <<= 4)
        putc_unlocked("0123456789abcdef"[fraction >> 60], stream);
    nh_put_text(stream, exponent < 0 ? "p" : "p+");
    nh_put_integer(stream, exponent);
}
