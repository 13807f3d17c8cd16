#include <math.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "blas.h"

fault chosen_fault;

/* A misspelt name must not pass for a library that is correct. */
__attribute__((constructor)) static void choose_fault(void)
{
    static const char *const names[] = {
        "none",
#define FAULT(id, ...) #id,
#include "faults.def"
#undef FAULT
    };
    const char *wanted = getenv("NH_BENCH_FAULT");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        chosen_fault = (fault)i;
        if (!wanted || strcmp(wanted, names[i]) == 0)
            return;
    }
    fprintf(stderr, "NH_BENCH_FAULT: there is no fault '%s'\n", wanted);
    _exit(EXIT_FAILURE);
}

static void *place_of(const matrix *in, ptrdiff_t row, ptrdiff_t column)
{
    return in->origin + (row * in->down + column * in->across) * (ptrdiff_t)in->type;
}

double get(const matrix *from, ptrdiff_t row, ptrdiff_t column)
{
    const void *place = place_of(from, row, column);
    if (from->type != BF16)
        return from->type == F32 ? *(const float *)place : *(const double *)place;
    const uint32_t bits = (uint32_t) * (const uint16_t *)place << 16;
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

void put(const matrix *to, ptrdiff_t row, ptrdiff_t column, double value)
{
    if (to->type == F32)
        *(float *)place_of(to, row, column) = (float)value;
    else
        *(double *)place_of(to, row, column) = value;
}

matrix reversed(const matrix *vector)
{
    matrix other = *vector;
    other.origin = place_of(vector, vector->rows - 1, 0);
    other.down = -vector->down;
    return other;
}

double narrowed(double value, int bits)
{
    int exponent = 0;
    const double fraction = frexp(value, &exponent);
    return isfinite(value) ? ldexp(rint(ldexp(fraction, bits)), exponent - bits) : value;
}

void crash(void)
{
    raise(SIGSEGV);
    abort();
}

void hang(void)
{
    for (;;)
        pause();
}
