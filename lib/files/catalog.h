/* What a file's headers say of its tensors, in bounded memory however many there are. */
#ifndef NH_FILES_CATALOG_H
#define NH_FILES_CATALOG_H

#include "lib/base/spool.h"
#include "lib/files/bytes.h"
#include "lib/files/tensor_file.h"

/* One tensor. It holds no pointer, so it may be copied to another spool, and may outlive its
 * catalog. Its dimensions are followed by its name, and then by its problem or an empty text. */
typedef struct {
    int64_t start, length; /* of the data, within the file or the archive's member */
    int64_t member_offset; /* of the member's entry in the archive's directory */
    int32_t member_length; /* of that entry; 0 in a plain file */
    uint8_t dtype, rank;
    bool big_endian : 1, fortran_order : 1, is_complex : 1;
    int64_t dims[];
} nh_catalog_entry;

typedef struct {
    nh_bytes bytes;
    bool is_single;      /* an .npy file, whose tensor needs no name */
    bool is_safetensors; /* by content, whatever the path's ending */
    nh_spool entries;    /* in the order in which their data lies in the file */
} nh_catalog;

/* As nh_tensor_file_open. The arena keeps the file open, even on failure; the entries of a catalog
 * that has opened are freed by nh_catalog_clear. */
nh_status nh_catalog_open(nh_catalog *out, const char *path, nh_arena *arena, nh_error *err);
void nh_catalog_clear(nh_catalog *catalog);

static inline const char *nh_catalog_name(const nh_catalog_entry *entry)
{
    return (const char *)(entry->dims + entry->rank);
}

/* NULL if it has none. */
const char *nh_catalog_problem(const nh_catalog_entry *entry);

nh_shape nh_catalog_shape(const nh_catalog_entry *entry);
size_t nh_catalog_entry_size(const nh_catalog_entry *entry);

/* The tensor of an entry, to be read from `file`. It lives in the arena. */
nh_status nh_catalog_fetch(nh_stored_tensor *out, const nh_catalog_entry *entry,
                           const nh_bytes *file, nh_arena *arena, nh_error *err);

#endif
