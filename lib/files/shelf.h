/* The tensors of several files, by name. */
#ifndef NH_FILES_SHELF_H
#define NH_FILES_SHELF_H

#include "lib/files/tensor_file.h"

typedef struct {
    nh_tensor_file *files;
    int count;
    nh_arena *arena;
} nh_shelf;

nh_status nh_shelf_open(nh_shelf *out, const char *const *paths, int count, nh_arena *arena,
                        nh_error *err);

bool nh_shelf_has(const nh_shelf *shelf, nh_word name);

/* Refuses a name that no file has, or more than one. */
nh_status nh_shelf_load(nh_tensor *out, const nh_shelf *shelf, nh_word name, nh_error *err);

/* Adds a line with the first few names to the message. */
void nh_shelf_list(const nh_shelf *shelf, nh_error *err);

#endif
