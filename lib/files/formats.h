/* What the readers of the three formats share. Each reads headers only, and says where each
 * tensor's bytes are; stream.c reads those in the same way for all. */
#ifndef NH_FILES_FORMATS_H
#define NH_FILES_FORMATS_H

#include "lib/files/catalog.h"
#include "lib/tensor/complex.h"

#define NH_NPY_MAGIC "\x93NUMPY"
#define NH_SAFETENSORS_METADATA "__metadata__"
#define NH_PICKLE_ADVICE                                                                           \
    "loading one can run any code, so nanhound does not; in Python, save its tensors with "        \
    "safetensors.torch.save_file or numpy.savez"

struct nh_tensor_source {
    nh_bytes bytes;
    int64_t start, length; /* of the data, within `bytes` */
    bool big_endian;
    bool fortran_order; /* the first index varies fastest */
};

/* Each adds the tensors of the catalog's file. */
nh_status nh_npy_read(nh_catalog *catalog, nh_arena *arena, nh_error *err);
nh_status nh_npz_read(nh_catalog *catalog, nh_arena *arena, nh_error *err);
nh_status nh_safetensors_read(nh_catalog *catalog, nh_arena *arena, nh_error *err);

/* Describes the array in `tensor`'s source, an .npy file or member, or notes its problem. */
nh_status nh_npy_describe(nh_stored_tensor *tensor, nh_arena *arena, nh_error *err);

extern const char *const nh_safetensors_dtypes[NH_NAMED_DTYPE_COUNT];

/* What such a tensor takes in a file. */
static inline int64_t nh_packed_bytes(nh_dtype dtype, const nh_shape *shape)
{
    const int64_t count = nh_shape_count(shape);
    return nh_dtypes[dtype].is_packed ? count / 2 : count * nh_dtypes[dtype].size;
}

/* What a file is and what to do about it, if its first bytes or its name's ending show a format
 * that we do not read; otherwise NULL. */
const char *nh_foreign_by_content(nh_word start);
const char *nh_foreign_by_name(const char *path);

/* Appends an entry, which keeps no pointer into `tensor`. */
nh_status nh_catalog_add(nh_catalog *catalog, const nh_stored_tensor *tensor, nh_error *err);

/* Refuses two tensors of one name, since readers differ on which of them it means. Then puts the
 * entries in `order`. */
nh_status nh_catalog_finish(nh_catalog *catalog, nh_spool_order *order, nh_error *err);

nh_status nh_stored_tensor_set_problem(nh_stored_tensor *tensor, const char *problem,
                                       nh_arena *arena, nh_error *err);

/* Makes one that has a complex dtype a tensor of pairs, or gives it a problem. */
nh_status nh_stored_tensor_take_pairs(nh_stored_tensor *tensor, nh_arena *arena, nh_error *err);

nh_label nh_rank_problem(int64_t rank);

static inline bool nh_starts_with(nh_word text, const char *start)
{
    return text.length >= strlen(start) && memcmp(text.start, start, strlen(start)) == 0;
}

static inline bool nh_ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* Text from a header, which may hold any bytes, as printable ASCII. */
nh_label nh_header_excerpt(nh_word text);

#endif
