/* Tells the formats apart, and words the problems that they share. */
#include "lib/files/formats.h"

#include <inttypes.h>

typedef nh_status reader(nh_catalog *catalog, nh_arena *arena, nh_error *err);

nh_status nh_stored_tensor_set_problem(nh_stored_tensor *tensor, const char *problem,
                                       nh_arena *arena, nh_error *err)
{
    tensor->problem = nh_arena_string(arena, problem, strlen(problem), err);
    return tensor->problem ? NH_OK : NH_NO_MEMORY;
}

nh_status nh_stored_tensor_take_pairs(nh_stored_tensor *tensor, nh_arena *arena, nh_error *err)
{
    nh_error refusal;
    if (!nh_is_complex(tensor->dtype))
        return NH_OK;
    tensor->dtype = nh_part_dtype(tensor->dtype);
    if (tensor->problem)
        return NH_OK;
    if (tensor->source->fortran_order && tensor->shape.rank > 1)
        return nh_stored_tensor_set_problem(tensor,
                                            "nanhound reads complex numbers only in C order; save "
                                            "numpy.ascontiguousarray(x) instead",
                                            arena, err);
    if (nh_shape_of_pairs(&tensor->shape, &refusal) != NH_OK)
        return nh_stored_tensor_set_problem(tensor, refusal.message, arena, err);
    tensor->source->fortran_order = false;
    tensor->is_complex = true;
    return NH_OK;
}

nh_label nh_rank_problem(int64_t rank)
{
    return nh_label_format("its rank, %" PRId64 ", is over the limit of %d; reshape it to fewer "
                           "dimensions before saving",
                           rank, NH_MAX_RANK);
}

nh_label nh_header_excerpt(nh_word text)
{
    nh_label label = nh_word_label(text);
    for (char *letter = label.text; *letter; letter++) {
        if (*letter < ' ' || *letter > '~')
            *letter = '?';
    }
    return label;
}

/* Safetensors has no mark: it starts with a length of 8 bytes, whose low half can look like any
 * other format's mark, and then a brace. */
static reader *reader_by_content(nh_word start)
{
    const bool has_brace = start.length > 8 && start.start[8] == '{';
    if (has_brace && memcmp(start.start + 4, "\0\0\0\0", 4) == 0)
        return nh_safetensors_read;
    if (nh_starts_with(start, NH_NPY_MAGIC))
        return nh_npy_read;
    if (nh_starts_with(start, "PK\3\4") || nh_starts_with(start, "PK\5\6"))
        return nh_npz_read;
    return has_brace && start.start[9] == '"' ? nh_safetensors_read : NULL;
}

/* The reader that a name promises can best say what is wrong with a damaged file. */
static reader *reader_by_name(const char *path)
{
    if (nh_ends_with(path, ".safetensors"))
        return nh_safetensors_read;
    if (nh_ends_with(path, ".npz"))
        return nh_npz_read;
    return nh_ends_with(path, ".npy") ? nh_npy_read : NULL;
}

static nh_status choose_reader(reader **out, const nh_bytes *bytes, nh_error *err)
{
    char first[32] = {0};
    const nh_word start = {first,
                           (size_t)(bytes->size < NH_COUNT(first) ? bytes->size : NH_COUNT(first))};
    if (bytes->size == 0)
        return nh_fail_in(err, NH_BAD_FILE, bytes, "the file is empty");
    NH_TRY(nh_bytes_read_at(first, bytes, 0, (int64_t)start.length, err));
    *out = reader_by_content(start);
    if (*out)
        return NH_OK;
    const char *foreign = nh_foreign_by_content(start);
    if (!foreign)
        foreign = nh_foreign_by_name(bytes->path);
    if (foreign)
        return nh_fail_in(err, NH_BAD_FILE, bytes, "%s", foreign);
    *out = reader_by_name(bytes->path);
    if (!*out)
        return nh_fail_in(err, NH_BAD_FILE, bytes,
                          "this is not a .safetensors, .npz or .npy file; save the tensors with "
                          "safetensors.torch.save_file or numpy.savez");
    return NH_OK;
}

nh_status nh_catalog_open(nh_catalog *out, const char *path, nh_arena *arena, nh_error *err)
{
    reader *read_format = NULL;
    *out = (nh_catalog){0};
    NH_TRY(nh_bytes_open(&out->bytes, path, arena, err));
    NH_TRY(choose_reader(&read_format, &out->bytes, err));
    out->is_safetensors = read_format == nh_safetensors_read;
    const nh_arena_mark opened = nh_arena_here(arena);
    const nh_status status = read_format(out, arena, err);
    nh_arena_rewind(arena, opened);
    if (status != NH_OK)
        nh_catalog_clear(out);
    return status;
}
