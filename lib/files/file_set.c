#include "lib/files/file_set.h"

nh_status nh_file_set_open(nh_file_set *out, const char *const *paths, int count, nh_arena *arena,
                           nh_error *err)
{
    *out = (nh_file_set){.count = count, .arena = arena};
    NH_TRY(NH_NEW(out->files, count, arena, err));
    for (int i = 0; i < count; i++)
        NH_TRY(nh_tensor_file_open(&out->files[i], paths[i], arena, err));
    return NH_OK;
}

static const nh_stored_tensor *find_in(const nh_tensor_file *file, nh_word name)
{
    for (int i = 0; i < file->count; i++) {
        if (nh_word_is(name, file->tensors[i].name))
            return &file->tensors[i];
    }
    return NULL;
}

/* The first file from `start` on that has the name, or the count. */
static int next_holder(const nh_file_set *set, nh_word name, int start)
{
    while (start < set->count && !find_in(&set->files[start], name))
        start++;
    return start;
}

bool nh_file_set_has(const nh_file_set *set, nh_word name)
{
    return next_holder(set, name, 0) < set->count;
}

void nh_file_set_list(const nh_file_set *set, nh_error *err)
{
    enum { MOST_LISTED = 8 };
    int count = 0;
    for (const nh_tensor_file *file = set->files; file < set->files + set->count; file++) {
        for (int i = 0; i < file->count; i++, count++) {
            if (count < MOST_LISTED)
                nh_error_append(err, "%s '%s'", count ? "," : "\nthe files hold",
                                nh_word_label(nh_word_of(file->tensors[i].name)).text);
        }
    }
    if (count > MOST_LISTED)
        nh_error_append(err, " and %d more, which nanhound scan lists", count - MOST_LISTED);
}

nh_status nh_file_set_load(nh_tensor *out, const nh_file_set *set, nh_word name, nh_error *err)
{
    const int first = next_holder(set, name, 0);
    if (first == set->count) {
        nh_error_set(err, (nh_loc){0}, "no file has a tensor '%s'", nh_word_label(name).text);
        nh_file_set_list(set, err);
        return NH_BAD_FILE;
    }
    const int second = next_holder(set, name, first + 1);
    if (second < set->count)
        return nh_fail(err, NH_BAD_FILE, "both %s and %s have a tensor '%s'",
                       set->files[first].path, set->files[second].path, nh_word_label(name).text);
    return nh_stored_tensor_load(out, find_in(&set->files[first], name), set->arena, err);
}
