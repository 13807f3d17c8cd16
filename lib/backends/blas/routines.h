/* The BLAS routines that nanhound calls, and their arguments as data. So a call is described once,
 * for cblas_* and Fortran symbols, for 32-bit and 64-bit integers, and for printing. */
#ifndef NH_BACKENDS_BLAS_ROUTINES_H
#define NH_BACKENDS_BLAS_ROUTINES_H

#include "lib/backends/matrix.h"

typedef enum {
    NH_BLAS_GEMM,
    NH_BLAS_GEMV,
    NH_BLAS_GER,
    NH_BLAS_TRSM,
    NH_BLAS_AXPY,
    NH_BLAS_SCAL,
    /* These return their result. */
    NH_BLAS_DOT,
    NH_BLAS_NRM2,
    NH_BLAS_ASUM,
    NH_BLAS_IAMAX,
    NH_BLAS_KIND_COUNT
} nh_blas_kind;

typedef struct {
    const char *name;
    nh_blas_kind kind;
    nh_dtype inputs, result; /* alpha and beta have the result's dtype */
} nh_blas_routine;

enum { NH_BLAS_ROUTINE_COUNT = 22 };
extern const nh_blas_routine nh_blas_routines[NH_BLAS_ROUTINE_COUNT];

static inline bool nh_blas_returns(const nh_blas_routine *routine)
{
    return routine->kind >= NH_BLAS_DOT;
}

/* One value of one of cblas's enumerations. */
typedef struct {
    const char *name;
    int code;
    char letter; /* Fortran's; 0 for the order, which Fortran lacks: it is column-major */
} nh_blas_option;

typedef struct {
    enum {
        NH_BLAS_END,
        NH_BLAS_OPTION,
        NH_BLAS_INTEGER,
        NH_BLAS_REAL,
        NH_BLAS_INPUT,
        NH_BLAS_OUTPUT,
    } kind;
    const char *name;
    union {
        const nh_blas_option *option;
        int64_t integer;
        double real;
        const nh_matrix *array; /* passed by its lowest address, even with a negative increment */
    };
} nh_blas_argument;

nh_blas_argument nh_blas_order(bool is_column_major);
nh_blas_argument nh_blas_transpose(bool is_transposed);
nh_blas_argument nh_blas_side(bool is_right);
nh_blas_argument nh_blas_triangle(bool is_upper);
nh_blas_argument nh_blas_diagonal(bool is_unit);

static inline nh_blas_argument nh_blas_integer(const char *name, int64_t value)
{
    return (nh_blas_argument){NH_BLAS_INTEGER, name, .integer = value};
}

static inline nh_blas_argument nh_blas_real(const char *name, double value)
{
    return (nh_blas_argument){NH_BLAS_REAL, name, .real = value};
}

static inline nh_blas_argument nh_blas_input(const char *name, const nh_matrix *array)
{
    return (nh_blas_argument){NH_BLAS_INPUT, name, .array = array};
}

static inline nh_blas_argument nh_blas_output(const char *name, const nh_matrix *array)
{
    return (nh_blas_argument){NH_BLAS_OUTPUT, name, .array = array};
}

/* A vector is a matrix of one column. */
static inline nh_blas_argument nh_blas_increment(const char *name, const nh_matrix *vector)
{
    return nh_blas_integer(name, vector->rows > 1 ? vector->row_stride : 1);
}

/* A list of arguments, with its end. */
#define NH_BLAS_ARGUMENTS(...) ((const nh_blas_argument[]){__VA_ARGS__, {.kind = NH_BLAS_END}})

#endif
