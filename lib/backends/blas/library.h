/* A BLAS library, called by whichever cblas_* or Fortran symbols it exports, with 32-bit or 64-bit
 * integers. Arguments are data here, so each routine is described once for all those forms. */
#ifndef NH_BACKENDS_BLAS_LIBRARY_H
#define NH_BACKENDS_BLAS_LIBRARY_H

#include "lib/backends/spec.h"

/* Each double routine follows its single one. */
typedef enum {
    NH_SGEMM,
    NH_DGEMM,
    NH_SGEMV,
    NH_DGEMV,
    NH_SDOT,
    NH_DDOT,
    NH_SAXPY,
    NH_DAXPY,
    NH_SSCAL,
    NH_DSCAL,
    NH_DSDOT,
    NH_BLAS_ROUTINE_COUNT
} nh_blas_routine;

extern const char *const nh_blas_names[NH_BLAS_ROUTINE_COUNT];

typedef struct {
    void (*symbols[NH_BLAS_ROUTINE_COUNT])(void); /* NULL where the library has none */
    bool is_fortran[NH_BLAS_ROUTINE_COUNT];
    bool ilp64;
    nh_label version;
} nh_blas_library;

/* The library stays loaded: its threads may outlive any call that would unload it. */
nh_status nh_blas_load(nh_blas_library *library, const nh_spec *spec, nh_error *err);

typedef struct {
    enum {
        NH_BLAS_END,
        NH_BLAS_ROW_MAJOR, /* of cblas only: Fortran has no such argument, and is column-major */
        NH_BLAS_COLUMN_MAJOR,
        NH_BLAS_TRANSPOSE, /* `integer` is 1 to transpose */
        NH_BLAS_INTEGER,
        NH_BLAS_REAL,
        NH_BLAS_ARRAY,
    } kind;
    int64_t integer;
    double real;
    void *array;
} nh_blas_argument;

/* Calls a routine that the library has, with arguments up to NH_BLAS_END. Its value, if it has
 * one, goes to `result`. NH_UNSUPPORTED if an integer is too large for the library. */
nh_status nh_blas_call(double *result, const nh_blas_library *library, nh_blas_routine routine,
                       const nh_blas_argument *arguments, nh_error *err);

#endif
