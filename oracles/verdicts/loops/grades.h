/* Holds a result against ranges that lie inside its envelopes. */
#ifndef NH_ORACLES_VERDICTS_LOOPS_GRADES_H
#define NH_ORACLES_VERDICTS_LOOPS_GRADES_H

#include "lib/reference/loops/floats.h"

/* An element's grade is 0 if it is plainly right. Elements of one grade are much alike. */
enum {
    NH_GRADE_DISTANCE = 15, /* 0 inside its range; then 1 more for each doubling of its error */
    NH_GRADE_FARTHEST = 12,
    NH_GRADE_INF,             /* it or the reference is */
    NH_GRADE_NAN,             /* it is */
    NH_GRADE_LOST_NAN,        /* the reference is */
    NH_GRADE_ZERO = 1 << 4,   /* it or the reference is, and they differ */
    NH_GRADE_WIDE = 1 << 5,   /* its range is too wide to say anything */
    NH_GRADE_STRAYS = 1 << 6, /* it is outside the range of the sharper contract of loose.h */
    NH_GRADE_COUNT = 1 << 7,
};

typedef struct {
    nh_rounding rounding; /* with a shift of 0 if the ends are not rounded */
    double least_too_wide;
    bool checks_zero_sign;
    bool doubts_specials; /* even where they are the reference's */
} nh_grading;

typedef struct {
    const double *got, *reference, *low, *high;
    int count;
} nh_graded;

typedef struct {
    int64_t wide, telling; /* ranges that are too wide; references that are finite and not zero */
    int64_t graded;        /* above 0 */
} nh_grade_counts;

/* Counts the elements that are not the reference's as graded. It needs no ranges. */
typedef nh_grade_counts nh_comparing_loop(const nh_graded *elements, const nh_grading *how);
NH_DECLARE_LOOP(nh_comparing_loop, nh_count_different);

/* Counts those that are wide, and those with a grade. */
NH_DECLARE_LOOP(nh_comparing_loop, nh_count_graded);

/* The same with no reference. An element counts as graded unless it is inside a finite range, or is
 * its range's one value, and as telling if it is finite and not zero. */
typedef struct {
    nh_grade_counts counts;
    int64_t zeros; /* whose ranges have other values too */
} nh_inside_counts;

typedef nh_inside_counts nh_inside_loop(const nh_graded *elements, const nh_grading *how);
NH_DECLARE_LOOP(nh_inside_loop, nh_count_inside);

/* Sets each grade, and each error as a multiple of what its range allows. Returns the largest. */
typedef double nh_grading_loop(uint8_t *restrict grades, double *restrict multiples,
                               const nh_graded *elements, const nh_grading *how);
NH_DECLARE_LOOP(nh_grading_loop, nh_grade);

/* The element that strays most within its range. It starts zeroed. Of equal ones it is the first,
 * so it depends on no order of tiles. */
typedef struct {
    int64_t index;
    /* Its distance from the range's centre, less what its last rounding can give, over the radius.
     */
    double share;
} nh_outlier;

/* Sets each element's share, as in nh_outlier, and returns the largest; or returns 0 if none is as
 * large as `least`. It needs no reference. */
typedef double nh_sharing_out_loop(double *restrict shares, const nh_graded *elements,
                                   const nh_grading *how, double least);
NH_DECLARE_LOOP(nh_sharing_out_loop, nh_take_shares);

#endif
