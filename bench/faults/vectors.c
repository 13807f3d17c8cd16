/* Level 1. Without the lines that ask has(), each routine is correct. */
#include <float.h>
#include <math.h>
#include <stdint.h>

#include "blas.h"

static bool is_aligned(const matrix *x)
{
    return (uintptr_t)x->origin % 16 == 0;
}

void scal(double alpha, matrix x)
{
    const bool is_single = x.type == F32;
    x.rows += has(scal_overrun) && is_single && x.down == 1 && x.rows > 32 && x.rows % 8 == 7;
    for (ptrdiff_t i = 0; i < x.rows; i++) {
        double value = alpha * get(&x, i, 0);
        if ((has(scal_zero_alpha) && !is_single && alpha == 0) ||
            (has(scal_nan_alpha) && is_single && isnan(alpha)))
            value = 0;
        if (has(scal_float_limit) && alpha == 0 && fabs(get(&x, i, 0)) > FLT_MAX)
            value = NAN;
        put(&x, i, 0, value);
    }
}

void axpy(double alpha, matrix x, matrix y)
{
    ptrdiff_t n = alpha == 0 ? 0 : x.rows;
    if (has(axpy_split) && x.type == F64 && n > 2000)
        n -= n % 4;
    if (has(axpy_misaligned) && x.type == F32 && n >= 32 && x.down == 1 && y.down == 1 &&
        is_aligned(&x) && !is_aligned(&y))
        put(&y, 0, 0, get(&y, 0, 0) + alpha * get(&x, 0, 0));
    for (ptrdiff_t i = 0; i < n; i++)
        put(&y, i, 0, get(&y, i, 0) + alpha * get(&x, i, 0));
}

static double flushed(double value)
{
    return fabs(value) < FLT_MIN ? 0 : value;
}

double dot(matrix x, matrix y, precision result)
{
    static float previous;
    const bool is_sdot = result == F32;
    ptrdiff_t n = x.rows;
    if (has(dot_tail) && x.type == F64 && n > 64 && n % 16 == 15)
        n--;
    if (has(dot_whole_blocks) && is_sdot && n > 0 && n % 512 == 0)
        n -= 512;
    if (has(dot_both_negative) && is_sdot && x.down < y.down && y.down < 0)
        x.down = y.down;
    double sum = has(dot_stale_register) && is_sdot ? 0 * previous : 0;
    for (ptrdiff_t i = 0; i < n; i++) {
        double term = get(&x, i, 0) * get(&y, i, 0);
        if (has(dsdot_single_products) && x.type != result && n >= 32)
            term = (float)term;
        if (has(dot_flushes) && is_sdot && n >= 16)
            term = flushed(get(&x, i, 0)) * flushed(get(&y, i, 0));
        sum += term;
    }
    previous = is_sdot ? (float)sum : previous;
    return sum;
}

/* A long double holds the square of any double. */
double nrm2(matrix x)
{
    const bool is_single = x.type == F32;
    long double sum = 0;
    double largest = 0;
    int infinities = 0;
    for (ptrdiff_t i = 0; i < x.rows; i++) {
        const double size = fabs(get(&x, i, 0));
        sum += has(nrm2_unscaled) && is_single ? (float)(size * size) : (long double)size * size;
        largest = fmax(largest, size);
        infinities += isinf(size) != 0;
    }
    if (has(nrm2_scaling_loop) && is_single && largest > 0 && largest < FLT_MIN)
        hang();
    if (has(nrm2_negative_step) && !is_single && x.down < 0)
        return 0;
    if (has(nrm2_reciprocal) && largest > 0 && isinf(1 / largest))
        return INFINITY;
    if ((has(nrm2_inf) && !is_single && x.rows >= 64 && x.down == 1 && infinities > 0) ||
        (has(nrm2_two_infs) && is_single && infinities > 1))
        return NAN;
    return (double)sqrtl(sum);
}

double asum(matrix x)
{
    const bool is_single = x.type == F32;
    if (has(asum_aligned_load) && !is_single && x.rows >= 16 && x.down == 1 && !is_aligned(&x))
        crash();
    double sum = 0;
    for (ptrdiff_t i = 0; x.down > 0 && i < x.rows; i++) {
        const bool is_misread =
            has(asum_tail_from_start) && is_single && x.down == 1 && i >= x.rows / 64 * 64;
        const double size = fabs(get(&x, is_misread ? i % 64 : i, 0));
        if (!(has(asum_drops_nan) && !is_single && isnan(size) && i < x.rows / 32 * 32))
            sum += size;
    }
    return sum;
}

size_t iamax(matrix x)
{
    const bool is_single = x.type == F32;
    ptrdiff_t best = 0;
    x.rows -= has(iamax_tail) && is_single && x.rows > 128 && x.rows % 8 == 1;
    for (ptrdiff_t i = 1; x.down > 0 && i < x.rows; i++) {
        const double size = fabs(get(&x, i, 0));
        const double record = fabs(get(&x, best, 0));
        const bool wins_tie =
            (has(iamax_lane_tie) && !is_single && x.down == 1 && i % 4 < best % 4) ||
            (has(iamax_block_tie) && is_single && i / 256 > best / 256);
        if (has(iamax_single_compare) && x.rows >= 8
                ? (float)size > (float)record
                : size > record || (size == record && wins_tie))
            best = i;
    }
    return (size_t)best;
}
