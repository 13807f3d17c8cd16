/* A stand-alone C program that shows a library's fault to its makers. It needs only that library,
 * prints what it got beside what is right, and exits 1 on the fault and 0 without it.
 *
 * A driver spells each call that it would make; the arrays, the check and the rest are written
 * here. */
#ifndef NH_BACKENDS_REPRO_REPRO_H
#define NH_BACKENDS_REPRO_REPRO_H

#include <stdio.h>

#include "lib/backends/matrix.h"

/* The values from `low` to `high`; or NaN, if they are NaN. */
typedef struct {
    double low, high;
} nh_interval;

/* What the program is to show. */
typedef struct {
    const char *title, *explanation;
    nh_fault fault; /* of the whole call; with none, one element is wrong */

    const nh_tensor *result; /* the backend's */
    int64_t element;
    const nh_interval *allowed;
    int allowed_count;
    nh_label right;    /* the same in words */
    bool needs_decoys; /* it is wrong only before them or only after */
} nh_claim;

/* Starts with its claim alone. */
struct nh_repro {
    const nh_claim *claim; /* NULL if only the call's label is wanted */
    nh_label label;        /* from the driver: the routine and its arguments */
    nh_label declaration;  /* from the driver: the routine's, in C */
    const char *constants; /* from the driver: C for any names that its calls use, or NULL */

    bool is_decoy; /* the calls now being added are only there to be made */
    int own_calls, calls;
    nh_dtype gap_dtype;
    int64_t longest_array; /* in bytes */
    FILE *functions;
    char *text;
    size_t length;
};

enum { NH_REPRO_MOST_ARRAYS = 3 };

/* One call of the library, among those that make up a step. */
typedef struct {
    const nh_call *step;
    const nh_matrix *result; /* the consecutive elements of the step's result that it gives */
    const nh_matrix
        *output; /* among `arrays`, with the same shape; NULL if it returns the result */
    /* -1 or 1 if an element's legal values depend on the output's rows above it or below it. */
    int depends_on_rows;
    int array_count;
    const nh_matrix *arrays[NH_REPRO_MOST_ARRAYS];
    const char *names[NH_REPRO_MOST_ARRAYS];
} nh_library_call;

nh_status nh_repro_open(nh_repro *repro, nh_error *err);

/* Between these two the driver prints the call to `functions`, as a C expression in which each
 * array has its name. If the first returns false, the call is left out and neither follows. */
bool nh_repro_begin_call(nh_repro *repro, const nh_library_call *call);
void nh_repro_end_call(nh_repro *repro, const nh_library_call *call);

/* The caller frees `program`, which is NULL if it would be too long to read or memory ran out. */
void nh_repro_close(char **program, nh_repro *repro, const char *library);

/* A C constant with exactly that value. */
nh_label nh_repro_number(double value);

#endif
