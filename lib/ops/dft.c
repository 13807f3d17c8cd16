#include "lib/ops/dft.h"

/* A short transform is one product with its matrix. So is one of a prime length, until Bluestein's
 * three transforms of twice the length or more cost less. */
enum { LONGEST_FACTOR = 32, LONGEST_PRIME = 200 };

/* sin(2 pi t / (4 n)) is sin(pi q / (2 n)) for this q from -n to n, so each zero is exact. */
static int64_t within_a_quarter_turn(int64_t t, int64_t n)
{
    t = (t % (4 * n) + 4 * n) % (4 * n);
    return t <= n ? t : t <= 3 * n ? 2 * n - t : t - 4 * n;
}

typedef int64_t exponent_rule(int64_t row, int64_t column);

static int64_t product_of(int64_t row, int64_t column)
{
    return row * column;
}

static int64_t square_of(int64_t row, int64_t column)
{
    (void)row;
    return column * column;
}

/* A matrix of the powers of exp(sign 2 pi i / n). */
static nh_parts roots_of_unity(nh_body *body, nh_shape shape, exponent_rule *exponent, int64_t n,
                               int sign)
{
    const value step = DIV(CALL(ATAN, NUMBER(1)), NUMBER((double)n / 2));
    value parts[2];
    for (int part = 0; part < 2; part++) {
        int64_t *angles = NULL;
        const value table = nh_table(body, &angles, &shape);
        for (int64_t i = 0; angles && i < nh_shape_count(&shape); i++) {
            const int64_t power = exponent(i / shape.dims[1], i % shape.dims[1]) % n;
            angles[i] = within_a_quarter_turn(4 * power * sign + (part ? 0 : n), n);
        }
        parts[part] = CALL(SIN, MUL(nh_body_cast(body, table, NH_F64), step));
    }
    return (nh_parts){parts[0], parts[1]};
}

static nh_parts reshaped(nh_body *body, nh_parts z, nh_shape shape)
{
    const value re = nh_reshaped(body, z.re, shape);
    return (nh_parts){re, z.im ? nh_reshaped(body, z.im, shape) : NULL};
}

static nh_parts moved(nh_body *body, nh_parts z, int from, int to)
{
    if (body->status != NH_OK)
        return z;
    const value re = nh_moved(body, z.re, from, to);
    return (nh_parts){re, z.im ? nh_moved(body, z.im, from, to) : NULL};
}

/* A product of elements or of matrices. One of the two may be real. */
static nh_parts combined(nh_body *body, nh_op op, nh_parts z, nh_parts w)
{
    const value re = nh_apply(body, op, z.re, w.re);
    if (!z.im || !w.im)
        return (nh_parts){re, nh_apply(body, op, z.im ? z.im : z.re, z.im ? w.re : w.im)};
    const value whole = SUB(re, nh_apply(body, op, z.im, w.im));
    const value im = nh_apply(body, op, z.re, w.im);
    return (nh_parts){whole, ADD(im, nh_apply(body, op, z.im, w.re))};
}

/* The largest up to LONGEST_FACTOR, or else the least; n itself if it is prime. */
static int64_t factor_of(int64_t n)
{
    for (int64_t factor = LONGEST_FACTOR; factor > 1; factor--) {
        if (n % factor == 0)
            return factor;
    }
    for (int64_t factor = LONGEST_FACTOR + 1; factor * factor <= n; factor++) {
        if (n % factor == 0)
            return factor;
    }
    return n;
}

/* Cooley and Tukey: each row is a matrix, which is transformed down and then across. */
static nh_parts by_factors(nh_body *body, nh_parts rows, int64_t factor, int sign)
{
    const nh_shape whole = *shape_of(rows.re);
    const int64_t rest = whole.dims[1] / factor;
    nh_parts z = reshaped(body, rows, (nh_shape){3, {whole.dims[0], factor, rest}});
    z = nh_dft(body, z, 1, sign);
    z = combined(
        body, NH_OP_MUL, z,
        roots_of_unity(body, (nh_shape){2, {factor, rest}}, product_of, whole.dims[1], sign));
    z = nh_dft(body, z, 2, sign);
    return reshaped(body, moved(body, z, 1, 2), whole);
}

static value padded(nh_body *body, value rows, int64_t length)
{
    return nh_padded_along(body, rows, &(nh_shape){.rank = 2},
                           &(nh_shape){2, {0, length - size_of(rows, 1)}}, nh_integer_number(0));
}

/* Element j of a row is at j and at length - j, with zeros between. */
static value mirrored(nh_body *body, value row, int64_t length)
{
    const int64_t n = size_of(row, 1);
    const value start = padded(body, row, length - n + 1);
    return nh_joined(body, (value[]){start, nh_sliced(body, row, 1, n - 1, n - 1, -1)}, 2, 1);
}

static bool has_short_factors(int64_t n)
{
    while (n > LONGEST_FACTOR && factor_of(n) <= LONGEST_FACTOR)
        n /= factor_of(n);
    return n <= LONGEST_FACTOR;
}

/* Bluestein: 2 j k = j^2 + k^2 - (k - j)^2, which makes the transform a convolution. */
static nh_parts by_convolution(nh_body *body, nh_parts rows, int sign)
{
    const int64_t n = size_of(rows.re, 1);
    int64_t length = 2 * n;
    while (!has_short_factors(length))
        length++;
    const nh_parts chirp = roots_of_unity(body, (nh_shape){2, {1, n}}, square_of, 2 * n, sign);
    nh_parts filter = {mirrored(body, DIV(chirp.re, NUMBER((double)length)), length), NULL};
    filter.im = mirrored(body, DIV(chirp.im, NUMBER(-(double)length)), length);
    filter = nh_dft(body, filter, 1, -1);
    nh_parts z = combined(body, NH_OP_MUL, rows, chirp);
    z.re = padded(body, z.re, length);
    z.im = padded(body, z.im, length);
    z = nh_dft(body, combined(body, NH_OP_MUL, nh_dft(body, z, 1, -1), filter), 1, 1);
    z.re = nh_sliced(body, z.re, 1, 0, n, 1);
    z.im = nh_sliced(body, z.im, 1, 0, n, 1);
    return combined(body, NH_OP_MUL, z, chirp);
}

/* The engine holds what a `cat` reads. Each part of the next stage reads both of these, so
 * otherwise a stage would be computed twice as often as the one after it. */
static nh_parts held(nh_body *body, nh_parts z)
{
    if (body->status != NH_OK)
        return z;
    const int64_t size = size_of(z.re, 0);
    const value both = nh_joined(body, (value[]){z.re, z.im}, 2, 0);
    const value re = nh_sliced(body, both, 0, 0, size, 1);
    return (nh_parts){re, nh_sliced(body, both, 0, size, size, 1)};
}

/* The matrix is symmetric, so it serves from either side, and the last two axes need no copy. */
static nh_parts by_matrix(nh_body *body, nh_parts z, int axis, int sign)
{
    const int last = rank_of(z.re) - 1;
    const int64_t n = size_of(z.re, axis);
    const nh_parts matrix = roots_of_unity(body, (nh_shape){2, {n, n}}, product_of, n, sign);
    if (axis == last - 1)
        return held(body, combined(body, NH_OP_MATMUL, matrix, z));
    z = held(body, combined(body, NH_OP_MATMUL, moved(body, z, axis, last), matrix));
    return moved(body, z, last, axis);
}

nh_parts nh_dft(nh_body *body, nh_parts z, int axis, int sign)
{
    if (body->status != NH_OK)
        return (nh_parts){0};
    const int last = rank_of(z.re) - 1;
    const int64_t n = size_of(z.re, axis);
    const int64_t factor = factor_of(n);
    if (factor == n && n <= LONGEST_PRIME)
        return by_matrix(body, z, axis, sign);
    z = moved(body, z, axis, last);
    const nh_shape shape = *shape_of(z.re);
    z = reshaped(body, z, (nh_shape){2, {nh_shape_count(&shape) / n, n}});
    if (body->status != NH_OK)
        return (nh_parts){0};
    z = factor < n ? by_factors(body, z, factor, sign) : by_convolution(body, z, sign);
    return moved(body, reshaped(body, z, shape), last, axis);
}
