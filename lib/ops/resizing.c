/* Resizing, one axis after another. Which elements a result reads follows from the sizes, and so is
 * known here. Their weights are steps, since a kernel's are rounded. */
#include "lib/ops/resizing.h"

typedef struct {
    int64_t from, to;
    double factor; /* that the call gave; 0 if the sizes decide */
    int axis;
    bool aligns_corners;
} resizing;

static double scale_of(const resizing *it)
{
    if (it->aligns_corners)
        return it->to > 1 ? (double)(it->from - 1) / (double)(it->to - 1) : 0;
    return it->factor > 0 ? 1 / it->factor : (double)it->from / (double)it->to;
}

static int64_t within(double place, const resizing *it)
{
    return (int64_t)fmax(fmin(floor(place), (double)(it->from - 1)), 0);
}

/* PyTorch finds the element in f32, or for f64 partly so. Where that and the exact place differ,
 * the one is as right as the other. */
static value nearest(nh_body *body, value x, const resizing *it, float shift)
{
    const nh_shape shape = {1, {it->to}};
    const float scale = it->factor > 0 ? (float)(1 / it->factor) : (float)it->from / (float)it->to;
    int64_t *lows = NULL;
    int64_t *highs = NULL;
    const value tables[] = {nh_table(body, &lows, &shape), nh_table(body, &highs, &shape)};
    bool is_open = false;
    for (int64_t i = 0; lows && highs && i < it->to; i++) {
        const double exact = it->factor > 0
                                 ? ((double)i + shift) / it->factor
                                 : ((double)i + shift) * (double)it->from / (double)it->to;
        highs[i] = within(((float)i + shift) * scale, it);
        lows[i] = within(exact, it) == highs[i] ? within((float)exact, it) : within(exact, it);
        if (it->factor > 0 && lows[i] == highs[i] && shift == 0 &&
            (it->to == it->from || it->to == 2 * it->from))
            lows[i] = i / (it->to / it->from);
        is_open |= lows[i] != highs[i];
    }
    return nh_taken(body, x, it->axis,
                    is_open ? nh_any_from(body, tables[0], tables[1]) : tables[1]);
}

static double place_of(const resizing *it, int64_t i)
{
    return it->aligns_corners ? (double)i * scale_of(it) : ((double)i + 0.5) * scale_of(it) - 0.5;
}

/* The same as steps, along the axis of `x`. */
static value places_of(nh_body *body, const resizing *it, value x)
{
    const value counted = nh_body_cast(
        body, nh_placed(body, nh_counting(body, it->to), it->axis, rank_of(x)), NH_F64);
    if (it->aligns_corners)
        return MUL(counted, DIV(NUMBER((double)(it->to > 1 ? it->from - 1 : 0)),
                                NUMBER(fmax((double)it->to - 1, 1))));
    const value scale = it->factor > 0 ? DIV(NUMBER(1), NUMBER(it->factor))
                                       : DIV(NUMBER((double)it->from), NUMBER((double)it->to));
    return SUB(MUL(ADD(counted, NUMBER(0.5)), scale), NUMBER(0.5));
}

/* The element at or before each place, or the one that a rounding could put it at. */
static value starts_of(nh_body *body, const resizing *it, bool is_linear, bool *has_ties)
{
    int64_t *starts = NULL;
    const value table = nh_table(body, &starts, &(nh_shape){1, {it->to}});
    for (int64_t i = 0; table && i < it->to; i++) {
        const double place = fmin(is_linear ? fmax(place_of(it, i), 0) : place_of(it, i), 0x1p48);
        const bool is_tie = fabs(place - round(place)) < 0x1p-20 * (fabs(place) + 1);
        starts[i] = (int64_t)(is_tie ? round(place) : floor(place));
        *has_ties |= is_tie && starts[i] > 0;
    }
    return table;
}

static value tap_of(nh_body *body, value x, const resizing *it, value starts, int tap)
{
    return nh_taken(body, x, it->axis,
                    SMALLER(LARGER(ADD(starts, WHOLE(tap)), WHOLE(0)), WHOLE(it->from - 1)));
}

/* At a tie a kernel's place may fall just short, and then it reads the element before. One that has
 * no weight may be read all the same. */
static value linear(nh_body *body, value x, const resizing *it)
{
    bool has_ties = false;
    const value starts = starts_of(body, it, true, &has_ties);
    const value t = HINTED(
        SUB(CALL(RELU, places_of(body, it, x)), nh_placed(body, starts, it->axis, rank_of(x))),
        .may_be_stored = true);
    value sum = NULL;
    for (int tap = -has_ties; tap <= 1; tap++) {
        const value distance = CALL(ABS, SUB(t, NUMBER(tap)));
        const value weight = HINTED(CALL(RELU, SUB(NUMBER(1), distance)), .may_be_stored = true);
        const value product = HINTED(MUL(weight, tap_of(body, x, it, starts, tap)), .roundings = 2);
        const value term = WHERE(CALL2(LT, nh_as_rounded(body, distance), NUMBER(1)),
                                 HINTED(product, .may_be_stored = true), NUMBER(0));
        sum = sum ? ADD(sum, term) : term;
    }
    return HINTED(sum, .loses_infinity = true);
}

value nh_cubic_weight(nh_body *body, value t, int tap)
{
    const double a = -0.75;
    const value d = tap <= 0 ? SUB(t, NUMBER(tap)) : SUB(NUMBER(tap), t);
    if (tap == 0 || tap == 1)
        return ADD(MUL(MUL(SUB(MUL(d, NUMBER(a + 2)), NUMBER(a + 3)), d), d), NUMBER(1));
    return SUB(MUL(ADD(MUL(SUB(MUL(d, NUMBER(a)), NUMBER(5 * a)), d), NUMBER(8 * a)), d),
               NUMBER(4 * a));
}

/* Its slope is continuous, so the same four taps serve on either side of a tie. */
static value cubic(nh_body *body, value x, const resizing *it)
{
    bool has_ties = false;
    const value starts = starts_of(body, it, false, &has_ties);
    const value t = SUB(places_of(body, it, x), nh_placed(body, starts, it->axis, rank_of(x)));
    value sum = NULL;
    for (int tap = -1; tap <= 2; tap++) {
        const value term = HINTED(MUL(HINTED(nh_cubic_weight(body, t, tap), .may_be_stored = true),
                                      tap_of(body, x, it, starts, tap)),
                                  .roundings = 4);
        sum = sum ? ADD(sum, term) : term;
    }
    return sum;
}

typedef enum { NEAREST, NEAREST_EXACT, LINEAR, CUBIC, AREA } method;

static value read_sizes(nh_body *body, resizing *axes, value x, const char *size,
                        const char *factor)
{
    const int rank = rank_of(x) - 2;
    const nh_attribute *factors = nh_step_attribute(body->composite, factor);
    REQUIRE_VALUE(nh_has_argument(body, size) != nh_has_argument(body, factor),
                  "%s needs one of %s and %s", OP_NAME, size, factor);
    REQUIRE(factors->count <= 1 || factors->count == rank,
            "%s needs a %s for each of the last %d dimensions", OP_NAME, factor, rank);
    const nh_shape sizes = nh_sizes_argument(body, size, rank, 1, 1);
    for (int i = 0; i < rank; i++) {
        const nh_number given =
            factors->count ? factors->numbers[factors->count > 1 ? i : 0] : nh_real_number(0);
        const double times = nh_scalar_real(given.dtype, given.value);
        const double to =
            factors->count ? floor((double)size_of(x, 2 + i) * times) : (double)sizes.dims[i];
        REQUIRE(size_of(x, 1) > 0 && size_of(x, 2 + i) > 0 && to >= 1 && to <= INT32_MAX,
                "%s cannot make %g elements of dimension %d in %s", OP_NAME, to, 2 + i, LABEL(x));
        axes[i] = (resizing){size_of(x, 2 + i), (int64_t)to,
                             FLAG(recompute_scale_factor, false) ? 0 : times, 2 + i,
                             FLAG(align_corners, false)};
    }
    return x;
}

static value saturated(nh_body *body, value whole)
{
    return SMALLER(LARGER(whole, WHOLE(0)), WHOLE(UINT8_MAX));
}

/* Bytes are weighed in fixed point. PyTorch rounds and saturates them after each axis, and other
 * kernels only after the last. The result is in i64. */
static value weigh_bytes(nh_body *body, value x, const resizing *it, method how)
{
    const double slack = 0x1p-4 + (it->axis == 2 ? 0 : 0.5);
    value wholes[3];
    body->dtype = NH_F64;
    const value real = (how == CUBIC ? cubic : linear)(body, nh_body_cast(body, x, NH_F64), it);
    for (int side = -1; side <= 1; side++)
        wholes[side + 1] = nh_body_cast(body, CALL(ROUND, ADD(real, NUMBER(side * slack))), NH_I64);
    return nh_any_from(body, nh_any_from(body, wholes[0], wholes[2]), saturated(body, wholes[1]));
}

/* A linear axis that keeps its size is copied, whatever its factor. Kernels still give its element
 * the weights 1 and 0. */
static value resize(nh_body *body, value x, method how, const char *size, const char *factor)
{
    resizing axes[NH_MAX_RANK];
    nh_shape output = {.rank = rank_of(x) - 2};
    const bool is_of_bytes =
        body->dtype == NH_U8 && output.rank == 2 && (how == LINEAR || how == CUBIC);
    REQUIRE_AS(NH_BAD_DTYPE, how <= NEAREST_EXACT || nh_is_float(body->dtype) || is_of_bytes,
               "%s takes integers only to the nearest element, or images of u8", OP_NAME);
    if (!read_sizes(body, axes, x, size, factor))
        return NULL;
    for (int i = output.rank - 1; i >= 0; i--) {
        output.dims[i] = axes[i].to;
        const bool weighs = how == CUBIC || (how == LINEAR && axes[i].from != axes[i].to);
        if (how <= NEAREST_EXACT)
            x = nearest(body, x, &axes[i], how == NEAREST ? 0 : 0.5F);
        else if (weighs && is_of_bytes)
            x = weigh_bytes(body, x, &axes[i], how);
        else if (weighs)
            x = (how == CUBIC ? cubic : linear)(body, x, &axes[i]);
        else if (how == LINEAR && !is_of_bytes && i == 0)
            x = HINTED(MUL(x, NUMBER(1)), .loses_infinity = true);
    }
    if (is_of_bytes)
        return nh_body_cast(body, saturated(body, x), NH_U8);
    return how == AREA ? nh_adaptive_average(body, x, &output) : x;
}

NH_DEFINE(interpolate, TENSOR(input), MAY(INTEGERS, size), MAY(REALS, scale_factor),
          ONE_OF(mode, "nearest nearest-exact linear bilinear trilinear bicubic area"),
          MAY(FLAG, align_corners), MAY(FLAG, recompute_scale_factor))
{
    const int rank = SAYS(mode, "linear")                              ? 3
                     : SAYS(mode, "bilinear") || SAYS(mode, "bicubic") ? 4
                     : SAYS(mode, "trilinear")                         ? 5
                                                                       : 0;
    REQUIRE(rank ? rank_of(x[0]) == rank : rank_of(x[0]) >= 3 && rank_of(x[0]) <= 5,
            "this mode of interpolate does not take %s", LABEL(x[0]));
    REQUIRE_VALUE(rank || !GIVEN(align_corners),
                  "align_corners is for the linear and the cubic modes");
    const method how = SAYS(mode, "bicubic")         ? CUBIC
                       : rank                        ? LINEAR
                       : SAYS(mode, "area")          ? AREA
                       : SAYS(mode, "nearest-exact") ? NEAREST_EXACT
                                                     : NEAREST;
    return resize(body, x[0], how, "size", "scale_factor");
}

static value resize_image(nh_body *body, value x, method how)
{
    REQUIRE(rank_of(x) == 4, "%s needs [N, C, H, W], not %s", OP_NAME, LABEL(x));
    return resize(body, x, how, "output_size", "scale_factors");
}

NH_DEFINE(upsample_nearest, TENSOR(input), MAY(INTEGERS, output_size), MAY(REALS, scale_factors))
{
    return resize_image(body, x[0], NEAREST);
}

NH_DEFINE(upsample_bilinear, TENSOR(input), MAY(INTEGERS, output_size), NEEDS(FLAG, align_corners),
          MAY(REALS, scale_factors))
{
    return resize_image(body, x[0], LINEAR);
}
