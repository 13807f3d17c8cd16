#include "fuzz/campaign/pending.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/case/case.h"

static const char extension[] = ".case";

static bool find_folder(nh_path *out, const nh_store *store)
{
    nh_error ignored;
    return nh_path_format(out, &ignored, "%s/pending", store->folder) == NH_OK;
}

static bool find_case(nh_path *out, const nh_path *folder, const char *id)
{
    nh_error ignored;
    return nh_path_format(out, &ignored, "%s/%s%s", folder->text, id, extension) == NH_OK;
}

void nh_pending_keep(const nh_store *store, const char *id, const char *text)
{
    nh_path folder;
    nh_path path;
    nh_error ignored;
    if (find_folder(&folder, store) && find_case(&path, &folder, id) &&
        nh_folder_create(folder.text, &ignored) == NH_OK)
        nh_file_write(path.text, text, &ignored);
}

void nh_pending_drop(const nh_store *store, const char *id)
{
    nh_path folder;
    nh_path path;
    if (find_folder(&folder, store) && find_case(&path, &folder, id) && unlink(path.text) == 0)
        rmdir(folder.text); /* if that was the last */
}

static int is_case(const struct dirent *entry)
{
    const char *dot = strrchr(entry->d_name, '.');
    return dot && strcmp(dot, extension) == 0;
}

static void read_case(json_t *cases, const nh_path *folder, const char *id)
{
    nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
    const char *text = NULL;
    nh_path path;
    nh_word bytes;
    nh_error ignored;
    if (find_case(&path, folder, id) &&
        nh_file_read(&bytes, path.text, NH_MAX_CASE_BYTES, &arena, &ignored) == NH_OK &&
        nh_case_decode(&text, bytes, &arena, &ignored) == NH_OK)
        json_object_set_new(cases, id, nh_json_text(text));
    nh_arena_clear(&arena);
}

json_t *nh_pending_read(const nh_store *store)
{
    json_t *cases = json_object();
    struct dirent **entries = NULL;
    nh_path folder;
    if (!find_folder(&folder, store))
        return cases;
    nh_folder_sweep(folder.text, "");
    const int count = scandir(folder.text, &entries, is_case, alphasort);
    for (int i = 0; i < count; i++) {
        *strrchr(entries[i]->d_name, '.') = '\0';
        read_case(cases, &folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return cases;
}
