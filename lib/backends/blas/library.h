/* A BLAS library, by whichever cblas_* or Fortran symbols it exports. */
#ifndef NH_BACKENDS_BLAS_LIBRARY_H
#define NH_BACKENDS_BLAS_LIBRARY_H

#include "lib/backends/blas/routines.h"

/* A routine as one library exports it. */
typedef struct {
    const nh_blas_routine *routine;
    void (*function)(void); /* NULL where the library has none */
    nh_label name;
    bool is_fortran, ilp64;
} nh_blas_symbol;

typedef struct {
    nh_blas_symbol symbols[NH_BLAS_ROUTINE_COUNT];
} nh_blas_library;

/* Also sets the backend's version and exports. The library stays loaded: its threads may outlive
 * any call that would unload it. */
nh_status nh_blas_load(nh_blas_library *library, nh_backend *backend, nh_error *err);

/* The routine's value, if it has one, goes to `returned`; an index counts from 0. NH_UNSUPPORTED if
 * an integer is too large for the library. */
nh_status nh_blas_call(nh_scalar *returned, const nh_blas_symbol *symbol,
                       const nh_blas_argument *arguments, nh_error *err);

/* Fortran takes the length of each string after all the declared arguments. */
int nh_blas_string_count(const nh_blas_symbol *symbol, const nh_blas_argument *arguments);

#endif
