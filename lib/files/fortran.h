/* Gives data that is stored in Fortran order, first index fastest, in row-major order. */
#ifndef NH_FILES_FORTRAN_H
#define NH_FILES_FORTRAN_H

#include "lib/files/bytes.h"
#include "lib/tensor/tensor.h"

typedef struct {
    nh_cursor *cursor; /* at the first element */
    nh_dtype dtype;
    nh_shape shape;     /* one whose orders differ */
    int64_t block_size; /* in elements; two blocks are held in memory */
} nh_fortran_input;

typedef struct nh_fortran_stream nh_fortran_stream;

/* They do unless the tensor is empty, or has at most one dimension longer than 1. */
bool nh_orders_differ(const nh_shape *shape);

/* Reads every element into `out`. */
nh_status nh_fortran_load(void *out, const nh_fortran_input *input, nh_arena *arena, nh_error *err);

/* May read all the data, and keep it in a scratch file, before it returns. */
nh_status nh_fortran_open(nh_fortran_stream **out, const nh_fortran_input *input, nh_arena *arena,
                          nh_error *err);
nh_status nh_fortran_read(void *out, nh_fortran_stream *stream, int64_t count, nh_error *err);

#endif
