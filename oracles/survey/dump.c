#include "oracles/survey/dump.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool has_ending(const char *path, const char *ending)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ending) == 0;
}

static nh_status open_file(nh_dump *dump, const char *path, nh_error *err)
{
    if (dump->open.path && strcmp(dump->open.path, path) == 0)
        return NH_OK;
    nh_tensor_file file;
    dump->open = (nh_tensor_file){0};
    nh_arena_rewind(&dump->open_arena, (nh_arena_mark){0});
    NH_TRY(nh_tensor_file_open(&file, path, &dump->open_arena, err));
    dump->open = file;
    return NH_OK;
}

/* `first` and `second` end to end, in the dump's arena. */
static nh_status keep_text(const char **out, nh_dump *dump, nh_word first, const char *second,
                           nh_error *err)
{
    char *text = NULL;
    NH_TRY(NH_NEW(text, (int64_t)(first.length + strlen(second) + 1), &dump->arena, err));
    stpcpy(mempcpy(text, first.start, first.length), second);
    *out = text;
    return NH_OK;
}

static nh_status add_entry(nh_dump *dump, nh_dump_entry entry, nh_error *err)
{
    NH_TRY(NH_GROW(dump->entries, dump->count, &dump->arena, err));
    dump->entries[dump->count++] = entry;
    return NH_OK;
}

/* A tensor of the open file, under `prefix` and its own name, or under `prefix` alone if that
 * already ends in the name that an .npy file gives it. */
static nh_status add_tensor(nh_dump *dump, const char *path, int position, nh_word prefix,
                            nh_error *err)
{
    const nh_stored_tensor *stored = &dump->open.tensors[position];
    const bool is_named = dump->open.is_single && prefix.length > 0;
    nh_dump_entry entry = {NULL, path, position, NULL, stored->dtype, stored->shape};
    NH_TRY(keep_text(&entry.name, dump, prefix, is_named ? "" : stored->name, err));
    if (stored->problem) {
        nh_error whole;
        nh_error_set(&whole, (nh_loc){0}, "%s: tensor '%s': %s", path,
                     nh_word_label(nh_word_of(stored->name)).text, stored->problem);
        NH_TRY(keep_text(&entry.problem, dump, nh_word_of(whole.message), "", err));
    }
    return add_entry(dump, entry, err);
}

static nh_status add_unreadable(nh_dump *dump, const char *path, nh_word name, const char *problem,
                                nh_error *err)
{
    nh_dump_entry entry = {.path = path};
    NH_TRY(keep_text(&entry.name, dump, name, "", err));
    NH_TRY(keep_text(&entry.problem, dump, nh_word_of(problem), "", err));
    return add_entry(dump, entry, err);
}

/* Whether the writer sorted the names, which loses the order that the tensors were made in. The
 * safetensors library always does, within each dtype; NumPy keeps the order it is given. */
static bool was_sorted(const nh_tensor_file *file)
{
    if (!file->is_safetensors)
        return false;
    for (int i = 1; i < file->count; i++) {
        const nh_stored_tensor *before = &file->tensors[i - 1];
        const nh_stored_tensor *after = &file->tensors[i];
        const bool starts_dtype =
            before->problem || after->problem || before->dtype != after->dtype;
        if (strcmp(before->name, after->name) > 0 && !starts_dtype)
            return false;
    }
    return file->count > 1;
}

/* Numbers count by their value, so layer2 comes before layer10. */
static int by_natural_name(const void *a, const void *b)
{
    return strverscmp(((const nh_dump_entry *)a)->name, ((const nh_dump_entry *)b)->name);
}

static nh_status add_open_file(nh_dump *dump, const char *path, nh_word prefix, nh_error *err)
{
    const int first = dump->count;
    for (int i = 0; i < dump->open.count; i++)
        NH_TRY(add_tensor(dump, path, i, prefix, err));
    if (was_sorted(&dump->open)) {
        qsort(dump->entries + first, (size_t)dump->open.count, sizeof *dump->entries,
              by_natural_name);
        dump->is_name_order = true;
    }
    return NH_OK;
}

nh_status nh_dump_add_file(nh_dump *dump, const char *path, nh_error *err)
{
    NH_TRY(open_file(dump, path, err));
    dump->is_single = dump->open.is_single;
    return add_open_file(dump, path, nh_word_of(""), err);
}

nh_status nh_dump_add_member(nh_dump *dump, const char *folder, const char *path, nh_error *err)
{
    const char *inner = path + strlen(folder);
    nh_word name = nh_word_of(inner + strspn(inner, "/"));
    if (has_ending(name.start, ".npy"))
        name.length -= strlen(".npy");
    dump->is_name_order = true;
    nh_error problem;
    if (open_file(dump, path, &problem) != NH_OK)
        return add_unreadable(dump, path, name, problem.message, err);
    if (dump->open.is_single)
        return add_open_file(dump, path, name, err);
    const char *prefix = NULL;
    NH_TRY(keep_text(&prefix, dump, name, "/", err));
    return add_open_file(dump, path, nh_word_of(prefix), err);
}

nh_status nh_dump_fetch(const nh_stored_tensor **out, nh_dump *dump, const nh_dump_entry *entry,
                        nh_error *err)
{
    if (entry->problem)
        return nh_fail(err, NH_BAD_FILE, "%s", entry->problem);
    NH_TRY(open_file(dump, entry->path, err));
    *out = entry->position < dump->open.count ? &dump->open.tensors[entry->position] : NULL;
    if (!*out || (*out)->dtype != entry->dtype || !nh_shape_equal(&(*out)->shape, &entry->shape))
        return nh_fail(err, NH_BAD_FILE, "%s changed while it was being read", entry->path);
    return NH_OK;
}

void nh_dump_clear(nh_dump *dump)
{
    nh_arena_clear(&dump->open_arena);
    nh_arena_clear(&dump->arena);
    *dump = NH_EMPTY_DUMP;
}
