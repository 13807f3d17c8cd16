/* The functions of torch.fft, and ATen's three below them. */
#include "lib/ops/dft.h"

enum { FORWARD = -1, INVERSE = 1 };

/* ATen's numbers for what the result is divided by. */
enum { BY_ONE, BY_ROOT, BY_LENGTH };

typedef enum { WHOLE_SPECTRUM, GIVES_HALF, TAKES_HALF } sidedness;

typedef struct {
    int sign;
    sidedness sides; /* a half spectrum is halved along the last of `axes` */
    int64_t divisor;
    nh_shape axes;
    nh_shape lengths; /* of the signal, for each of them */
} transform;

static int last_axis(const transform *it)
{
    return (int)it->axes.dims[it->axes.rank - 1];
}

static int64_t last_length(const transform *it)
{
    return it->lengths.dims[it->axes.rank - 1];
}

/* Cut, or padded with zeros, to the lengths. */
static value fitted(nh_body *body, value x, const transform *it)
{
    nh_shape after = {.rank = rank_of(x)};
    for (int i = 0; i < it->axes.rank; i++) {
        const bool is_half = it->sides == TAKES_HALF && i == it->axes.rank - 1;
        const int64_t length = is_half ? it->lengths.dims[i] / 2 + 1 : it->lengths.dims[i];
        after.dims[it->axes.dims[i]] = length - size_of(x, (int)it->axes.dims[i]);
    }
    return nh_padded_along(body, x, &(nh_shape){.rank = after.rank}, &after, nh_integer_number(0));
}

/* The rest of a real signal's spectrum is the conjugate of the half, backwards. The elements that
 * are their own conjugates are taken to be real. */
static nh_parts completed(nh_body *body, nh_parts half, int axis, int64_t n)
{
    const int64_t count = (n - 1) / 2;
    nh_shape before = {.rank = rank_of(half.re)};
    nh_shape after = before;
    before.dims[axis] = 1;
    after.dims[axis] = n % 2 == 0;
    value re[] = {half.re, nh_sliced(body, half.re, axis, count, count, -1)};
    value im[] = {nh_sliced(body, half.im, axis, 1, count, 1), NULL};
    im[0] = nh_padded_along(body, im[0], &before, &after, nh_integer_number(0));
    im[1] = CALL(NEG, nh_sliced(body, half.im, axis, count, count, -1));
    const value whole = nh_joined(body, re, 2, axis);
    return (nh_parts){whole, nh_joined(body, im, 2, axis)};
}

/* True at the element of `result` whose index is 0 along each transformed axis, or with
 * `takes_middles` at each whose indices are 0 or half the length. */
static value corners(nh_body *body, value result, const transform *it, bool takes_middles)
{
    nh_shape shape = {rank_of(result), {1, 1, 1, 1, 1, 1, 1, 1}};
    for (int i = 0; i < it->axes.rank; i++)
        shape.dims[it->axes.dims[i]] = size_of(result, (int)it->axes.dims[i]);
    int64_t *marks = NULL;
    const value table = nh_table(body, &marks, &shape);
    for (int64_t place = 0; marks && place < nh_shape_count(&shape); place++) {
        const nh_shape at = nh_shape_coordinates(&shape, place);
        marks[place] = 1;
        for (int i = 0; i < it->axes.rank; i++) {
            const int64_t index = at.dims[it->axes.dims[i]];
            marks[place] &= index == 0 || (takes_middles && 2 * index == it->lengths.dims[i]);
        }
    }
    return CALL2(NE, table, WHOLE(0));
}

/* Where a real signal's spectrum is real, the zero is written out: no estimate would prove it. */
static nh_parts unscaled(nh_body *body, nh_parts z, const transform *it)
{
    const bool is_real = !z.im;
    const int last = last_axis(it);
    if (it->sides != TAKES_HALF)
        z = nh_dft(body, z, last, it->sign);
    if (it->sides == GIVES_HALF) {
        z.re = nh_sliced(body, z.re, last, 0, last_length(it) / 2 + 1, 1);
        z.im = nh_sliced(body, z.im, last, 0, last_length(it) / 2 + 1, 1);
    }
    for (int i = 0; i < it->axes.rank - 1; i++)
        z = nh_dft(body, z, (int)it->axes.dims[i], it->sign);
    if (it->sides == TAKES_HALF)
        return (nh_parts){
            nh_dft(body, completed(body, z, last, last_length(it)), last, it->sign).re, NULL};
    if (is_real) {
        const value is_corner = corners(body, z.re, it, true);
        z.im = WHERE(is_corner, NUMBER(0), z.im);
    }
    return z;
}

/* Of each signal. */
static value largest_part(nh_body *body, nh_parts z, const transform *it)
{
    const value re = nh_reduced(body, NH_OP_AMAX, CALL(ABS, z.re), &it->axes, true);
    return z.im ? LARGER(re, nh_reduced(body, NH_OP_AMAX, CALL(ABS, z.im), &it->axes, true)) : re;
}

/* An FFT's error has a norm of about log2(n) roundings of the result's norm (Higham, Accuracy and
 * Stability of Numerical Algorithms, theorem 24.2). In practice it is spread over the elements, or
 * gathers at a few in proportion to the largest, so that element is the scale. At worst one element
 * has all of it, which is sqrt(n) times as much.
 *
 * The scale is at least the signal's own share, since kernels may transform the parts of a half
 * spectrum that they then drop.
 *
 * A sum of the signal may overflow, and in Bluestein's method a sum of up to 4 n of those over n.
 * Which elements a NaN then reaches depends on the method, but the first is the plain sum. */
static value with_allowance(nh_body *body, nh_parts result, nh_parts signal, value divisor,
                            const transform *it)
{
    const double n = (double)nh_shape_count(&it->lengths);
    const value size = largest_part(body, signal, it);
    const value is_ordinary = CALL2(LE, size, NUMBER(nh_largest_result(body) / (8 * n)));
    const value least = divisor ? DIV(size, divisor) : size;
    const value scale = LARGER(largest_part(body, result, it), least);
    const value infinity = NUMBER(INFINITY);
    const value of_first = ADD(largest_part(body, (nh_parts){signal.re, NULL}, it), infinity);
    const value unusual = WHERE(corners(body, result.re, it, false), of_first, infinity);
    value scales = WHERE(is_ordinary, scale, unusual);
    if (result.im) {
        const value of_im =
            nh_expanded(body, WHERE(is_ordinary, scale, infinity), *shape_of(scales));
        scales = nh_pairs_of(body, (nh_parts){scales, of_im});
    }
    const value whole = result.im ? nh_pairs_of(body, result) : result.re;
    return nh_normwise(body, whole, scales, 16 + 2 * (int)ceil(log2(n)), sqrt(n) + 4);
}

static value apply(nh_body *body, value entry, const transform *it)
{
    for (int i = 0; i < it->axes.rank; i++) {
        REQUIRE(it->lengths.dims[i] > 0 && it->lengths.dims[i] <= 1 << 28,
                "%s needs from 1 to 2^28 points along each dimension, not %" PRId64, OP_NAME,
                it->lengths.dims[i]);
        for (int earlier = 0; earlier < i; earlier++)
            REQUIRE(it->axes.dims[earlier] != it->axes.dims[i], "%s has dimension %d twice",
                    OP_NAME, (int)it->axes.dims[i]);
    }
    REQUIRE(it->axes.rank > 0, "%s needs a dimension to transform", OP_NAME);
    if (body->status == NH_OK)
        body->status = nh_shape_check(&it->lengths, body->err);
    const bool has_parts = body->composite->operands[0]->is_complex || it->sides == TAKES_HALF;
    nh_parts signal = has_parts ? nh_parts_of(body, entry, 0) : (nh_parts){entry, NULL};
    signal.re = fitted(body, signal.re, it);
    signal.im = has_parts ? fitted(body, signal.im, it) : NULL;
    REQUIRE(signal.re, "%s has no signal", OP_NAME);
    nh_parts result = unscaled(body, signal, it);
    value divisor = NULL;
    if (it->divisor != BY_ONE) {
        divisor = NUMBER((double)nh_shape_count(&it->lengths));
        divisor = it->divisor == BY_ROOT ? CALL(SQRT, divisor) : divisor;
        result.re = DIV(result.re, divisor);
        result.im = result.im ? DIV(result.im, divisor) : NULL;
    }
    return with_allowance(body, result, signal, divisor, it);
}

static int signal_rank(const nh_body *body, value entry)
{
    return rank_of(entry) - body->composite->operands[0]->is_complex;
}

/* Resolves the axes, and gives each length of -1 its default. */
static value apply_as_given(nh_body *body, value entry, transform it)
{
    const int rank = signal_rank(body, entry);
    REQUIRE(rank > 0, "%s needs a tensor with a dimension", OP_NAME);
    for (int i = 0; i < it.axes.rank; i++) {
        it.axes.dims[i] = nh_resolve_axis(body, it.axes.dims[i], rank);
        const int64_t size = size_of(entry, (int)it.axes.dims[i]);
        const bool is_half = it.sides == TAKES_HALF && i == it.axes.rank - 1;
        if (i >= it.lengths.rank || it.lengths.dims[i] == -1)
            it.lengths.dims[i] = is_half ? 2 * (size - 1) : size;
    }
    it.lengths.rank = it.axes.rank;
    return apply(body, entry, &it);
}

static transform normalised(const nh_body *body, int sign, sidedness sides)
{
    const bool divides = SAYS(norm, "forward") == (sign == FORWARD);
    return (transform){sign, sides,
                       .divisor = SAYS(norm, "ortho") ? BY_ROOT
                                  : divides           ? BY_LENGTH
                                                      : BY_ONE};
}

static value along_one(nh_body *body, value entry, int sign, sidedness sides)
{
    transform it = normalised(body, sign, sides);
    REQUIRE(INTEGER(n, 1) > 0, "%s needs 1 point or more, not %" PRId64, OP_NAME, INTEGER(n, 1));
    it.axes = (nh_shape){1, {INTEGER(dim, -1)}};
    it.lengths = (nh_shape){1, {INTEGER(n, -1)}};
    return apply_as_given(body, entry, it);
}

static value along_several(nh_body *body, value entry, int sign, sidedness sides)
{
    transform it = normalised(body, sign, sides);
    const int own_rank = nh_step_op(body->composite)->spatial_rank;
    it.axes = nh_list_argument(body, "dim");
    it.lengths = nh_list_argument(body, "s");
    if (!nh_step_attribute(body->composite, "dim")->is_given) {
        it.axes.rank = own_rank ? own_rank : GIVEN(s) ? it.lengths.rank : signal_rank(body, entry);
        for (int i = 0; i < it.axes.rank; i++)
            it.axes.dims[i] = i - it.axes.rank;
    }
    REQUIRE(!GIVEN(s) || it.lengths.rank == it.axes.rank,
            "%s needs a size in s for each of its %d dimensions, not %s", OP_NAME, it.axes.rank,
            nh_shape_label(&it.lengths).text);
    return apply_as_given(body, entry, it);
}

/* clang-format off */
#define NORM ONE_OF(norm, "backward forward ortho")
#define DEFINE_ALONG_ONE(name, sign, sides)                                                        \
    NH_DEFINE(name, TENSOR(input), MAY(INTEGER, n), MAY(INTEGER, dim), NORM)                       \
    {                                                                                              \
        return along_one(body, x[0], sign, sides);                                                 \
    }
#define DEFINE_TRANSFORM(name, sign, sides)                                                        \
    DEFINE_ALONG_ONE(name, sign, sides)                                                            \
    NH_DEFINE(name##n, TENSOR(input), MAY(INTEGERS, s), MAY(INTEGERS, dim), NORM)                  \
    {                                                                                              \
        return along_several(body, x[0], sign, sides);                                             \
    }

DEFINE_TRANSFORM(fft, FORWARD, WHOLE_SPECTRUM)
DEFINE_TRANSFORM(ifft, INVERSE, WHOLE_SPECTRUM)
DEFINE_TRANSFORM(rfft, FORWARD, GIVES_HALF)
DEFINE_TRANSFORM(irfft, INVERSE, TAKES_HALF)
DEFINE_ALONG_ONE(hfft, FORWARD, TAKES_HALF)
DEFINE_ALONG_ONE(ihfft, INVERSE, GIVES_HALF)
/* clang-format on */

static value as_in_aten(nh_body *body, value entry, int sign, sidedness sides)
{
    transform it = {sign, sides, INTEGER(normalization, BY_ONE),
                    .axes = nh_list_argument(body, "dim")};
    REQUIRE_VALUE(it.divisor >= BY_ONE && it.divisor <= BY_LENGTH,
                  "normalization is 0 for none, 1 for the root of the length, or 2 for the length");
    REQUIRE(INTEGER(last_dim_size, 1) > 0, "last_dim_size must be 1 or more");
    for (; it.lengths.rank < it.axes.rank; it.lengths.rank++)
        it.lengths.dims[it.lengths.rank] =
            it.lengths.rank == it.axes.rank - 1 ? INTEGER(last_dim_size, -1) : -1;
    return apply_as_given(body, entry, it);
}

#define ATEN_PARAMETERS TENSOR(input), NEEDS(INTEGERS, dim), NEEDS(INTEGER, normalization)

NH_DEFINE(fft_c2c, ATEN_PARAMETERS, NEEDS(FLAG, forward))
{
    return as_in_aten(body, x[0], FLAG(forward, true) ? FORWARD : INVERSE, WHOLE_SPECTRUM);
}

NH_DEFINE(fft_r2c, ATEN_PARAMETERS, NEEDS(FLAG, onesided))
{
    REQUIRE_AS(NH_BAD_DTYPE, nh_is_float(body->composite->operands[0]->dtype),
               "_fft_r2c needs f32 or f64");
    return as_in_aten(body, x[0], FORWARD, FLAG(onesided, true) ? GIVES_HALF : WHOLE_SPECTRUM);
}

NH_DEFINE(fft_c2r, ATEN_PARAMETERS, NEEDS(INTEGER, last_dim_size))
{
    return as_in_aten(body, x[0], INVERSE, TAKES_HALF);
}
