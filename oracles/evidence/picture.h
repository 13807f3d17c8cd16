/* A tensor, or two side by side, shrunk to a bounded grid for a heatmap. Each cell stands for a
 * block of elements and shows the gravest of them, so shrinking never hides a lone bad element.
 * Elements arrive one at a time, so a tensor need not be in memory. */
#ifndef NH_EVIDENCE_PICTURE_H
#define NH_EVIDENCE_PICTURE_H

#include "lib/base/json.h"
#include "lib/tensor/tensor.h"

/* What is the matter with an element, from the least grave up. */
typedef enum {
    NH_UNMARKED,
    NH_MARK_IMPRECISE,
    NH_MARK_WRAP,
    NH_MARK_LOST_ZERO,
    NH_MARK_INF,
    NH_MARK_UNDEFINED,
    NH_MARK_NAN,
    NH_MARK_DIVERGENCE,
    NH_MARK_SUSPECT,
    NH_MARK_VIOLATION,
    NH_MARK_COUNT
} nh_mark;

/* An element as it is stored, so that a NaN keeps its bits. */
typedef struct {
    nh_dtype dtype;
    uint64_t bits;
} nh_datum;

nh_datum nh_datum_at(nh_dtype dtype, const void *array, int64_t index);

/* `value` must be one that the dtype holds. */
nh_datum nh_datum_of(nh_dtype dtype, long double value);

/* Its bits in hexadecimal. */
json_t *nh_datum_record(nh_datum datum);

/* NaN, Inf or none. */
nh_mark nh_datum_mark(nh_datum datum);

typedef struct {
    int64_t index; /* row-major */
    nh_datum expected, got;
    nh_mark mark;
    int urgency; /* outranks the mark: it keeps an element in sight among graver ones */
} nh_sample;

typedef struct {
    nh_sample sample;
    int64_t taken, marked; /* of the block's elements */
    double ulps;           /* NaN unless both values are finite */
    double magnitude;
} nh_cell;

enum { NH_LARGE_PICTURE = 1536, NH_SMALL_PICTURE = 256, NH_ULP_OCTAVES = 66 };

typedef struct {
    nh_shape shape, block, grid;
    bool is_pair;
    nh_dtype unit; /* whose ULPs are counted */
    nh_cell *cells;
    int64_t histogram[NH_ULP_OCTAVES]; /* 0 ULPs, 1, 2 to 3, 4 to 7, ... */
    int64_t unlike;                    /* pairs that a NaN or an Inf leaves without a distance */
    int64_t marks[NH_MARK_COUNT];
} nh_picture;

/* The caller has set `shape`, which must have elements, and for two tensors `is_pair` and `unit`.
 */
nh_status nh_picture_init(nh_picture *picture, int64_t most_cells, nh_arena *arena, nh_error *err);

void nh_picture_add(nh_picture *picture, const nh_sample *sample);

/* A cell's record is [index, expected, got, mark, ULPs, marked elements]. */
enum { NH_CELL_EXPECTED = 1 };

/* Once every element has been added. The captions say what each tensor is. */
json_t *nh_picture_record(const nh_picture *picture, const char *expected, const char *got);

#endif
