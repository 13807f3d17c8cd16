#include "lib/reference/accumulator.h"

#include <math.h>
#include <string.h>

__extension__ typedef unsigned __int128 uint128;

enum {
    LOWEST_EXPONENT = 2 * -1074, /* the weight of the first digit */
    PRODUCT_DIGITS = 5,          /* 128 bits, shifted by up to 31 */
    CARRY_DIGITS = 2,            /* for up to 2^63 terms */
    CARRY_INTERVAL = 1 << 30,    /* each addition moves a digit by less than 2^32 */
};

void nh_accumulator_reset(nh_accumulator *total)
{
    memset(total->digits + total->first, 0,
           (size_t)(total->end - total->first) * sizeof *total->digits);
    total->first = total->end = total->uncarried = 0;
    total->special = 0;
}

/* Leaves each digit in [0, 2^32) but the last, which takes the sign. */
static void carry(int64_t *digits, int count)
{
    for (int i = 0; i + 1 < count; i++) {
        const int64_t kept = (int64_t)(uint32_t)digits[i];
        digits[i + 1] += (digits[i] - kept) / ((int64_t)1 << 32);
        digits[i] = kept;
    }
}

static void add_scaled(nh_accumulator *total, bool negative, uint128 magnitude, int exponent)
{
    if (magnitude == 0)
        return;
    const int first = (exponent - LOWEST_EXPONENT) / 32;
    const int shift = (exponent - LOWEST_EXPONENT) % 32;
    if (total->end == 0 || first < total->first)
        total->first = first;
    if (first + PRODUCT_DIGITS + CARRY_DIGITS > total->end)
        total->end = first + PRODUCT_DIGITS + CARRY_DIGITS;

    const int64_t sign = negative ? -1 : 1;
    total->digits[first] += sign * (uint32_t)(magnitude << shift);
    magnitude >>= 32 - shift;
    for (int i = 1; i < PRODUCT_DIGITS; i++, magnitude >>= 32)
        total->digits[first + i] += sign * (uint32_t)magnitude;

    if (++total->uncarried == CARRY_INTERVAL) {
        carry(total->digits + total->first, total->end - total->first);
        total->uncarried = 0;
    }
}

/* |value| = significand * 2^exponent */
static uint64_t split(double value, int *exponent)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    const uint64_t hidden_bit = (uint64_t)1 << 52;
    const int field = (int)(bits >> 52 & 0x7FF);
    *exponent = (field ? field : 1) - 1075;
    return (bits & (hidden_bit - 1)) | (field ? hidden_bit : 0);
}

void nh_accumulator_add_real(nh_accumulator *total, double a, double b)
{
    if (!isfinite(a) || !isfinite(b)) {
        total->special += a * b;
        return;
    }
    int a_exponent = 0;
    int b_exponent = 0;
    const uint128 magnitude = (uint128)split(a, &a_exponent) * split(b, &b_exponent);
    add_scaled(total, (a < 0) != (b < 0), magnitude, a_exponent + b_exponent);
}

static uint64_t magnitude_of(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

void nh_accumulator_add_integer(nh_accumulator *total, int64_t a, int64_t b)
{
    add_scaled(total, (a < 0) != (b < 0), (uint128)magnitude_of(a) * magnitude_of(b), 0);
}

void nh_accumulator_add_unsigned(nh_accumulator *total, uint64_t a, uint64_t b)
{
    add_scaled(total, false, (uint128)a * b, 0);
}

void nh_accumulator_read(mpfr_ptr out, const nh_accumulator *total)
{
    const int count = total->end - total->first;
    if (!isfinite(total->special) || count == 0) {
        mpfr_set_d(out, total->special, MPFR_RNDN);
        return;
    }
    int64_t digits[NH_ACCUMULATOR_DIGITS];
    memcpy(digits, total->digits + total->first, (size_t)count * sizeof *digits);
    carry(digits, count);
    const bool negative = digits[count - 1] < 0;
    if (negative) {
        for (int i = 0; i < count; i++)
            digits[i] = -digits[i];
        carry(digits, count);
    }
    _Static_assert(GMP_NUMB_BITS == 64, "two digits fill a limb");
    mp_limb_t limbs[NH_ACCUMULATOR_DIGITS / 2 + 1] = {0};
    for (int i = 0; i < count; i++)
        limbs[i / 2] |= (mp_limb_t)digits[i] << (i % 2 * 32);
    mpz_t whole;
    const mp_size_t size = (count + 1) / 2;
    mpfr_set_z_2exp(out, mpz_roinit_n(whole, limbs, negative ? -size : size),
                    LOWEST_EXPONENT + 32 * total->first, MPFR_RNDN);
}
