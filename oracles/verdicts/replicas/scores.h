/* Holds a result's error against the spread of replicas. */
#ifndef NH_ORACLES_VERDICTS_REPLICAS_SCORES_H
#define NH_ORACLES_VERDICTS_REPLICAS_SCORES_H

#include "lib/base/arena.h"
#include "lib/tensor/dtype.h"

enum { NH_MOST_REPLICAS = 128 };

/* Some rows and columns of a result. An element is left out if it is NaN in any of the arrays. */
typedef struct {
    int rows, columns;
    const nh_format *format;
    bool flushes, may_jump;
    const double *got, *ideal;
    double boxes; /* the whole result is so many times as large */
    int first_number, replica_count;
    const double *replicas; /* one after another */
} nh_replica_sample;

typedef enum { NH_BY_ELEMENT, NH_BY_LINE, NH_BY_WHOLE, NH_BY_SLOPE, NH_TEST_COUNT } nh_spread_test;

typedef struct {
    /* Each statistic over its limit for this many replicas, and over that for NH_MOST_REPLICAS. */
    double scores[NH_TEST_COUNT], prospects[NH_TEST_COUNT];
    double root_mean_square; /* of the errors over what is allowed for them, if that is above 1 */
    bool are_most_usual;     /* of the elements */
    int worst;               /* the element that stands out most, or -1 if all are left out */
    bool is_worst_noise;     /* rounding alone makes much of its line, so no test is sure of it */
    bool all_cancel;         /* the ideal result is zero, but for its own rounding */
    /* Of the elements that no replica moves: one is not the ideal; or all are, and they are most.
     */
    bool misses_exact, is_mostly_exact;
    double *reaches;     /* by element: how far from the ideal it may be; NaN if it is left out */
    double excess;       /* the error's root mean square, over that of a replica's */
    double worst_excess; /* the same of the worst element alone */
    double slope;        /* the share of the ideal result that is in the error */
    double resolution;   /* Inf if there is none */
} nh_scores;

nh_status nh_scores_of(nh_scores *out, const nh_replica_sample *sample, nh_arena *arena,
                       nh_error *err);

#endif
