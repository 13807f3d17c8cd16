#include "lib/files/catalog.h"

#include "lib/files/formats.h"

static const char *problem_text(const nh_catalog_entry *entry)
{
    return strchr(nh_catalog_name(entry), '\0') + 1;
}

const char *nh_catalog_problem(const nh_catalog_entry *entry)
{
    return *problem_text(entry) ? problem_text(entry) : NULL;
}

nh_shape nh_catalog_shape(const nh_catalog_entry *entry)
{
    nh_shape shape = {.rank = entry->rank};
    memcpy(shape.dims, entry->dims, entry->rank * sizeof *shape.dims);
    return shape;
}

size_t nh_catalog_entry_size(const nh_catalog_entry *entry)
{
    return (size_t)(strchr(problem_text(entry), '\0') + 1 - (const char *)entry);
}

nh_status nh_catalog_add(nh_catalog *catalog, const nh_stored_tensor *tensor, nh_error *err)
{
    const nh_tensor_source *source = tensor->source;
    const char *problem = tensor->problem ? tensor->problem : "";
    const size_t dims_size = (size_t)tensor->shape.rank * sizeof *tensor->shape.dims;
    const size_t texts_size = strlen(tensor->name) + 1 + strlen(problem) + 1;
    void *room = NULL;
    NH_TRY(nh_spool_extend(&room, &catalog->entries,
                           sizeof(nh_catalog_entry) + dims_size + texts_size, err));
    nh_catalog_entry *entry = room;
    *entry = (nh_catalog_entry){
        .start = source->start,
        .length = source->length,
        .member_offset = source->bytes.entry.offset,
        .member_length = source->bytes.entry.length,
        .dtype = (uint8_t)tensor->dtype,
        .rank = (uint8_t)tensor->shape.rank,
        .big_endian = source->big_endian,
        .fortran_order = source->fortran_order,
        .is_complex = tensor->is_complex,
    };
    char *texts = mempcpy(entry->dims, tensor->shape.dims, dims_size);
    stpcpy(stpcpy(texts, tensor->name) + 1, problem);
    return NH_OK;
}

nh_status nh_catalog_fetch(nh_stored_tensor *out, const nh_catalog_entry *entry,
                           const nh_bytes *file, nh_arena *arena, nh_error *err)
{
    const char *name = nh_catalog_name(entry);
    const char *problem = nh_catalog_problem(entry);
    *out = (nh_stored_tensor){.name = nh_arena_string(arena, name, strlen(name), err),
                              .dtype = (nh_dtype)entry->dtype,
                              .shape = nh_catalog_shape(entry),
                              .is_complex = entry->is_complex};
    if (!out->name)
        return NH_NO_MEMORY;
    NH_TRY(NH_NEW(out->source, 1, arena, err));
    *out->source = (nh_tensor_source){*file, entry->start, entry->length, entry->big_endian,
                                      entry->fortran_order};
    if (entry->member_length > 0) {
        nh_bytes *bytes = &out->source->bytes;
        bytes->member = out->name;
        bytes->entry = (nh_archive_entry){entry->member_offset, entry->member_length};
        bytes->size = entry->start + entry->length;
    }
    return problem ? nh_stored_tensor_set_problem(out, problem, arena, err) : NH_OK;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(nh_catalog_name(a), nh_catalog_name(b));
}

static nh_status check_names_differ(void *bytes, const void *before, const void *entry,
                                    nh_error *err)
{
    if (by_name(before, entry) != 0)
        return NH_OK;
    return nh_fail_in(err, NH_BAD_FILE, bytes, "duplicate name: two tensors are called '%s'",
                      nh_word_label(nh_word_of(nh_catalog_name(entry))).text);
}

nh_status nh_catalog_finish(nh_catalog *catalog, nh_spool_order *order, nh_error *err)
{
    NH_TRY(nh_spool_sort(&catalog->entries, by_name, err));
    NH_TRY(nh_spool_each_pair(&catalog->entries, check_names_differ, &catalog->bytes, err));
    return nh_spool_sort(&catalog->entries, order, err);
}

void nh_catalog_clear(nh_catalog *catalog)
{
    nh_spool_clear(&catalog->entries);
}
