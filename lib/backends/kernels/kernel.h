/* The arguments of the kernels that the cuda and cpu backends share. The files in this folder,
 * bind, host and primitives aside, are both C and CUDA C++. They use none of the reference's
 * arithmetic, since they are judged by it. */
#ifndef NH_BACKENDS_KERNELS_KERNEL_H
#define NH_BACKENDS_KERNELS_KERNEL_H

#include <stdbool.h>

#include "lib/program/access.h"

/* The builds of the kernels: with nvcc's defaults, with -ftz=true, and with --use_fast_math. */
typedef enum { NH_MATH_STANDARD, NH_MATH_FTZ, NH_MATH_FAST } nh_math;

/* A kernel is a number of tasks that do not depend on one another. This says what one is. */
typedef enum {
    NH_NO_TASK,
    NH_TASK_MAP,       /* an element, from one element of each operand */
    NH_TASK_TOTAL,     /* an element, from a sum or a product of terms */
    NH_TASK_PICK,      /* an element, from the best of its terms */
    NH_TASK_GATHER,    /* an element, copied from the first operand that covers it */
    NH_TASK_SCAN,      /* a row of running totals */
    NH_TASK_ORDER,     /* a row of positions, from that of the best term to that of the worst */
    NH_TASK_ROW,       /* a statistic of a row of floats, or the row normalised by it */
    NH_TASK_ATTENTION, /* for one query, as many of the result's columns as the team has lanes */
    NH_TASK_SOLVE,     /* a column of the solution */
} nh_task;

/* Where a task fills a row, the walk has the result's strides in the place of this operand's. */
enum { NH_RESULT_ROW = 1 };

/* How a team joins its terms. */
typedef enum { NH_JOIN_SUM, NH_JOIN_PRODUCT, NH_JOIN_MAXIMUM } nh_join;

/* Which term a pick takes. */
typedef enum { NH_BEST_LARGEST, NH_BEST_SMALLEST, NH_BEST_FARTHEST } nh_best;

/* What an op is to these kernels. */
typedef struct {
    nh_task task;
    nh_join join;        /* of a total, or a running one */
    nh_best best;        /* of a pick */
    bool gives_position; /* and not the term */
} nh_method;

/* An operand's last two axes. */
typedef struct {
    int64_t rows, columns;
    int64_t row_stride, column_stride;
} nh_plane;

/* The part of a gather's result that an operand covers. */
typedef struct {
    int64_t first[NH_MAX_RANK], end[NH_MAX_RANK];
} nh_cover;

/* How tasks are shared out. A team of threads does each: a whole block, or a single thread. */
typedef struct {
    int64_t tasks;
    int blocks, teams_per_block;
    int lanes; /* the threads in a team; a power of two */
    int kept;  /* how many values a team keeps in shared memory, beside two for each lane */
} nh_grid;

/* At most 36 KiB of shared memory, where every GPU gives a block 48 without being asked. */
enum { NH_MOST_LANES = 256, NH_MOST_KEPT = 4096 };

typedef struct {
    nh_op op;
    nh_math math;
    nh_method method;
    nh_grid grid;
    nh_dtype working; /* i64, f32 or f64 */

    int operand_count;                     /* without the two that bound segments */
    const void *operands[NH_MAX_OPERANDS]; /* origins */
    nh_dtype stored[NH_MAX_OPERANDS];
    nh_dtype converted[NH_MAX_OPERANDS];
    void *result; /* dense */
    nh_dtype dtype;

    nh_walk walk; /* of attention and a solve, over the batch alone */
    union {
        nh_plane planes[NH_MAX_OPERANDS]; /* of those two */
        nh_cover covers[NH_MAX_OPERANDS];
    };
    int64_t index_stride; /* of a gather's first operand, where its second has indices */
    int element_size;
    double setting;    /* eps, attention's scale, or the divisor of a variance */
    bool has_segments; /* each row is the run that the second and third operands bound */
    bool fills_row, has_indices, descending, saturate, upper;
} nh_kernel;

/* Under fast math these exponents are multiplied out, and only they have a bound. */
NH_PORTABLE bool nh_is_small_whole_power(double exponent)
{
    return exponent >= -16 && exponent <= 16 && exponent == (int)exponent;
}

/* No build flushes f64. */
NH_PORTABLE bool flushes_subnormals(const nh_kernel *kernel)
{
    return kernel->math != NH_MATH_STANDARD && kernel->working == NH_F32;
}

#endif
