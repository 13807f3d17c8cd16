/* grid_sample: an image at places that a tensor gives, from -1 to 1 along each axis. */
#include "lib/ops/resizing.h"
#include <stdlib.h>

/* In ATen's order. */
typedef enum { BILINEAR, NEAREST, BICUBIC } interpolation;
typedef enum { ZEROS, BORDER, REFLECTION } padding;

enum { MOST_TAPS = 5, MOST_AXES = 3 };

typedef struct {
    interpolation mode;
    padding outside;
    bool aligns_corners;
} sampler;

/* One element that each place reads along an axis. */
typedef struct {
    value index;   /* within the image */
    value weight;  /* NULL for 1 */
    value is_read; /* NULL if it always is */
} tap;

static value between(nh_body *body, value x, double low, double high)
{
    return SMALLER(LARGER(x, NUMBER(low)), NUMBER(high));
}

static value padded_place(nh_body *body, const sampler *how, value place, double size)
{
    const double span = size - how->aligns_corners;
    const double start = how->aligns_corners ? 0 : -0.5;
    if (how->outside == REFLECTION && span > 0) {
        const value far = CALL(ABS, SUB(place, NUMBER(start)));
        const value rest = CALL2(REMAINDER, far, NUMBER(2 * span));
        place = SUB(NUMBER(start + span), CALL(ABS, SUB(rest, NUMBER(span))));
    }
    return how->outside == ZEROS ? place : between(body, place, 0, size - 1);
}

/* Any place has one, also a NaN and one that is far outside. */
static value floor_within(nh_body *body, value place, double limit)
{
    return CALL(
        FLOOR, WHERE(CALL2(EQ, place, place), between(body, place, -limit, limit), NUMBER(-limit)));
}

static value whole_part(nh_body *body, value place, double limit)
{
    return nh_body_cast(body, floor_within(body, place, limit), NH_I64);
}

static tap tap_at(nh_body *body, const sampler *how, value index, value weight, int64_t size)
{
    if (how->mode == BICUBIC && how->outside == REFLECTION)
        index =
            whole_part(body,
                       ADD(padded_place(body, how, nh_body_cast(body, index, NH_F64), (double)size),
                           NUMBER(0.5)),
                       (double)size);
    const value inside = SMALLER(LARGER(index, WHOLE(0)), WHOLE(size - 1));
    /* Any other padding leaves a bilinear tap outside only with the weight 0. */
    const bool is_skipped_outside = how->outside == ZEROS || how->mode == BILINEAR;
    return (tap){inside, weight, is_skipped_outside ? CALL2(EQ, inside, index) : NULL};
}

static value place_of(nh_body *body, const sampler *how, value coordinate, int64_t size)
{
    const value shifted = ADD(nh_as_rounded(body, coordinate), NUMBER(1));
    const value place = SUB(MUL(shifted, NUMBER((double)(size - how->aligns_corners) / 2)),
                            NUMBER(how->aligns_corners ? 0 : 0.5));
    return HINTED(place, .is_open_unless_finite = true); /* PyTorch's own kernels differ there */
}

/* A place that is not finite leaves its result open, even if another axis puts it outside. */
static value opened_by(nh_body *body, value result, value place)
{
    const value is_finite = CALL2(LT, CALL(ABS, place), NUMBER(INFINITY));
    return WHERE(nh_any_from(body, is_finite, CALL2(EQ, WHOLE(0), WHOLE(0))), result, place);
}

/* Returns how many taps it has. A tie goes to the even element. */
static int find_taps(nh_body *body, tap *taps, const sampler *how, value place, int64_t size)
{
    const double limit =
        how->mode == BICUBIC && how->outside == REFLECTION ? 0x1p40 : (double)size + MOST_TAPS;
    if (how->mode != BICUBIC)
        place = padded_place(body, how, place, (double)size);
    else if (how->outside == BORDER) /* from there on, all its taps read the border */
        place = between(body, place, -2.5, (double)size + 1.5);
    if (how->mode == NEAREST) {
        const value above = whole_part(body, ADD(place, NUMBER(0.5)), limit);
        const value is_tie = CALL2(EQ, SUB(above, place), NUMBER(0.5));
        taps[0] =
            tap_at(body, how, WHERE(is_tie, SUB(above, CALL2(REMAINDER, above, WHOLE(2))), above),
                   NULL, size);
        return 1;
    }
    /* Rounding may put a place on either side of a whole number, and the result does not jump
     * there. So the taps are counted from that number, and t may be a little below 0. */
    const value start =
        nh_body_cast(body, HINTED(floor_within(body, place, limit), .is_anchor = true), NH_I64);
    const value t = SUB(place, start);
    const value is_below = CALL2(LT, t, NUMBER(0));
    const int reach = how->mode == BICUBIC ? 2 : 1;
    for (int i = -reach; i <= reach; i++) {
        const value weight = how->mode == BICUBIC ? nh_cubic_weight(body, t, i)
                             : i                  ? CALL(ABS, t)
                                                  : SUB(NUMBER(1), CALL(ABS, t));
        tap *own = &taps[i + reach];
        *own = tap_at(body, how, ADD(start, WHOLE(i)), weight, size);
        if (abs(i) == reach) { /* only the one on the side of the place is read */
            const value is_used = i < 0 ? is_below : CALL(LOGICAL_NOT, is_below);
            own->is_read = own->is_read ? CALL2(LOGICAL_AND, own->is_read, is_used) : is_used;
        }
    }
    return 2 * reach + 1;
}

typedef struct {
    value image; /* [N, C, all of a channel] */
    nh_shape sizes;
    tap taps[MOST_AXES][MOST_TAPS];
    int count;
} sampling;

/* The weighted sum over the axes from `axis` on. `index` is the place that those before it give. */
static value sum_taps(nh_body *body, const sampling *it, int axis, value index)
{
    if (axis == it->sizes.rank)
        return nh_gathered(
            body, it->image, 2,
            nh_expanded(
                body, index,
                (nh_shape){3, {size_of(it->image, 0), size_of(it->image, 1), size_of(index, 2)}}));
    value sum = NULL;
    for (const tap *own = it->taps[axis]; own < it->taps[axis] + it->count; own++) {
        value term =
            sum_taps(body, it, axis + 1,
                     axis ? ADD(MUL(index, WHOLE(it->sizes.dims[axis])), own->index) : own->index);
        term = own->weight ? HINTED(MUL(own->weight, term), .roundings = 2 * (int64_t)it->count)
                           : term;
        term = own->is_read ? WHERE(own->is_read, term, NUMBER(0)) : term;
        sum = sum ? ADD(sum, term) : term;
    }
    return sum;
}

/* The grid's last dimension has the coordinates, from the image's last axis to its first. */
static value sample(nh_body *body, value image, value grid, const sampler *how)
{
    sampling it = {.sizes = nh_spatial_sizes(image)};
    const int rank = it.sizes.rank;
    REQUIRE((rank == 2 || (rank == MOST_AXES && how->mode != BICUBIC)) &&
                rank_of(grid) == rank + 2 && size_of(grid, -1) == rank &&
                size_of(grid, 0) == size_of(image, 0) && nh_shape_count(&it.sizes) > 0,
            "%s needs [N, C, H, W] and a grid [N, h, w, 2], or unless it is bicubic one dimension "
            "more; not %s and %s",
            OP_NAME, LABEL(image), LABEL(grid));
    const value places = nh_moved(body, nh_merged(body, grid, 1, rank), 2, 1);
    it.image = nh_merged(body, image, 2, rank);
    value along[MOST_AXES];
    for (int axis = 0; axis < rank; axis++) {
        const int64_t size = it.sizes.dims[axis];
        along[axis] = place_of(body, how, nh_sliced(body, places, 1, rank - 1 - axis, 1, 1), size);
        it.count = find_taps(body, it.taps[axis], how, along[axis], size);
    }
    value result = sum_taps(body, &it, 0, NULL);
    for (int axis = 0; how->outside == ZEROS && axis < rank; axis++)
        result = opened_by(body, result, along[axis]);
    const nh_shape output = {rank, {size_of(grid, 1), size_of(grid, 2), size_of(grid, 3)}};
    return nh_spliced(body, result, 2, 1, output);
}

NH_DEFINE(grid_sample, TENSOR(input), TENSOR(grid), ONE_OF(mode, "bilinear nearest bicubic"),
          ONE_OF(padding_mode, "zeros border reflection"), MAY(FLAG, align_corners))
{
    return sample(body, x[0], x[1],
                  &(sampler){SAYS(mode, "nearest")   ? NEAREST
                             : SAYS(mode, "bicubic") ? BICUBIC
                                                     : BILINEAR,
                             SAYS(padding_mode, "border")       ? BORDER
                             : SAYS(padding_mode, "reflection") ? REFLECTION
                                                                : ZEROS,
                             FLAG(align_corners, false)});
}

NH_DEFINE(grid_sampler, TENSOR(input), TENSOR(grid), NEEDS(INTEGER, interpolation_mode),
          NEEDS(INTEGER, padding_mode), NEEDS(FLAG, align_corners))
{
    const int64_t mode = INTEGER(interpolation_mode, 0);
    const int64_t outside = INTEGER(padding_mode, 0);
    REQUIRE_VALUE(mode >= 0 && mode <= BICUBIC && outside >= 0 && outside <= REFLECTION,
                  "each mode of %s is 0, 1 or 2", OP_NAME);
    REQUIRE(rank_of(x[0]) == 4, "%s needs [N, C, H, W], not %s", OP_NAME, LABEL(x[0]));
    return sample(body, x[0], x[1],
                  &(sampler){(interpolation)mode, (padding)outside, FLAG(align_corners, false)});
}
