/* Users' tensor files: .npy, .npz and .safetensors, told apart by their content. Nothing in a file
 * is trusted: every size is checked against the file before anything is allocated for it. */
#ifndef NH_FILES_TENSOR_FILE_H
#define NH_FILES_TENSOR_FILE_H

#include "lib/tensor/tensor.h"

typedef struct nh_tensor_source nh_tensor_source;
typedef struct nh_tensor_stream nh_tensor_stream;

typedef struct {
    const char *name;    /* an .npy file's is its stem */
    const char *problem; /* NULL, or why this one cannot be read, and what to do instead */
    nh_dtype dtype;      /* these two are valid if there is no problem */
    nh_shape shape;
    bool is_complex;          /* those two are then of its pairs, which a stream reads */
    nh_tensor_source *source; /* where its bytes are */
} nh_stored_tensor;

typedef struct {
    const char *path;
    bool is_single;            /* an .npy file, whose tensor needs no name */
    nh_stored_tensor *tensors; /* in the order in which their data lies in the file */
    int count;
} nh_tensor_file;

/* Reads only the headers. An .npy file is refused if its one tensor has a problem. The file stays
 * open until the arena is rewound past this call. */
nh_status nh_tensor_file_open(nh_tensor_file *out, const char *path, nh_arena *arena,
                              nh_error *err);

/* The whole tensor, mapped where the format allows and otherwise copied into the arena. */
nh_status nh_stored_tensor_load(nh_tensor *out, const nh_stored_tensor *stored, nh_arena *arena,
                                nh_error *err);

/* Reads a tensor of any size in pieces, in row-major order and the machine's byte order, with a
 * few MiB of memory. The stream lives in the arena. A large tensor in Fortran order may pass
 * through a scratch file. */
nh_status nh_tensor_stream_open(nh_tensor_stream **out, const nh_stored_tensor *stored,
                                nh_arena *arena, nh_error *err);

/* The next `count` elements, which must not pass the tensor's end. In an .npz file, damage to any
 * element may be reported only with the last. */
nh_status nh_tensor_stream_read(void *out, nh_tensor_stream *stream, int64_t count, nh_error *err);

/* The same without a copy, where the file allows: points at the elements until the next call, in
 * `room` if they had to be read. If the file shrinks under them, a later call fails, so the last
 * must be one for no elements. */
nh_status nh_tensor_stream_borrow(const void **out, void *room, nh_tensor_stream *stream,
                                  int64_t count, nh_error *err);

/* Whether a file can hold such a tensor: a packed dtype needs an even number of elements. */
static inline bool nh_fills_bytes(nh_dtype dtype, const nh_shape *shape)
{
    return !nh_dtypes[dtype].is_packed || nh_shape_count(shape) % 2 == 0;
}

/* Writes a safetensors file, whole or not at all. The widest dtypes come first in it. */
nh_status nh_safetensors_write(const char *path, const nh_named_tensor *tensors, int count,
                               nh_error *err);

#endif
