/* Counting a tensor's values by class, and by what a cast to each narrow float would make of them.
 *
 * Rounding is monotonic, so each such class is an interval of magnitudes. The ends of all of them
 * cut the magnitudes into a few bands; one pass counts each band, and every answer is a sum. */
#ifndef NH_SURVEY_CENSUS_H
#define NH_SURVEY_CENSUS_H

#include "oracles/survey/blocks.h"

enum { NH_CAST_COUNT = 4, NH_MOST_BANDS = 40, NH_BINADES = 2048 };

extern const nh_dtype nh_cast_dtypes[NH_CAST_COUNT];

/* Magnitudes are held as the bits of a double, which are ordered as the magnitudes are. */
typedef struct {
    struct {
        uint64_t nonzero, normal, overflow; /* the least magnitude that a cast makes so */
    } casts[NH_CAST_COUNT];
    uint64_t ends[NH_MOST_BANDS];     /* rising; a band holds what lies below its end */
    uint32_t f32_ends[NH_MOST_BANDS]; /* the least f32 that reaches each, as its bits */
    int count;
    uint8_t first[NH_BINADES]; /* the band of each binade's least magnitude */
} nh_bands;

void nh_bands_init(nh_bands *bands);

typedef struct {
    const nh_bands *bands;
    nh_dtype dtype;
    int64_t finite, zeros, nan, positive_inf, negative_inf;
    int64_t first_nan, first_inf; /* row-major indices, valid if there is one */
    bool is_first_inf_negative;
    nh_scalar min, max;       /* of the finite values, if there is one */
    uint64_t least_magnitude; /* of those that are not zero: a double's bits, or an integer */
    int64_t in_band[NH_MOST_BANDS];
} nh_census;

nh_census nh_census_start(const nh_bands *bands, nh_dtype dtype);

void nh_census_add(nh_census *census, nh_blocks *block);

int64_t nh_census_subnormals(const nh_census *census);

/* The least magnitude above zero, which is exact even for the least i64. There must be one. */
long double nh_census_smallest(const nh_census *census);

/* The finite, non-zero values of a float tensor that a cast would spoil. */
typedef struct {
    int64_t overflow, underflow, subnormal;
} nh_cast_loss;

/* `cast` is an index into nh_cast_dtypes. */
nh_cast_loss nh_census_loss(const nh_census *census, int cast);

#endif
