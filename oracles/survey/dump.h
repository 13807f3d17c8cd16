/* A dump: the named tensors of one file, or of all the files under a folder, in the order in which
 * they were most likely made. Only one file is open at a time, so a folder may hold any number. */
#ifndef NH_SURVEY_DUMP_H
#define NH_SURVEY_DUMP_H

#include "lib/base/json.h"
#include "lib/files/tensor_file.h"

typedef struct {
    const char *name;
    const char *path;    /* of its file */
    int position;        /* in that file */
    const char *problem; /* NULL, or a whole message on why it cannot be read */
    nh_dtype dtype;      /* these two are valid if there is no problem */
    nh_shape shape;
} nh_dump_entry;

/* Starts as NH_EMPTY_DUMP. */
typedef struct {
    nh_dump_entry *entries;
    int count;
    bool is_single;     /* one .npy file, whose name means nothing */
    bool is_name_order; /* the order is, at least in part, a guess from the names */
    nh_tensor_file open;
    nh_arena arena, open_arena;
} nh_dump;

#define NH_EMPTY_DUMP ((nh_dump){.arena.cap = SIZE_MAX, .open_arena.cap = NH_DEFAULT_MEMORY_CAP})

/* `path` is borrowed until the dump is cleared. */
nh_status nh_dump_add_file(nh_dump *dump, const char *path, nh_error *err);

/* Adds a file that lies under `folder`, and starts its names with its path from there. A file that
 * cannot be opened becomes one entry with a problem. */
nh_status nh_dump_add_member(nh_dump *dump, const char *folder, const char *path, nh_error *err);

/* Valid until the next call. */
nh_status nh_dump_fetch(const nh_stored_tensor **out, nh_dump *dump, const nh_dump_entry *entry,
                        nh_error *err);

void nh_dump_clear(nh_dump *dump);

#endif
