/* The tensors of several files, by name. */
#ifndef NH_FILES_FILE_SET_H
#define NH_FILES_FILE_SET_H

#include "lib/files/tensor_file.h"

typedef struct {
    nh_tensor_file *files;
    int count;
    nh_arena *arena;
} nh_file_set;

nh_status nh_file_set_open(nh_file_set *out, const char *const *paths, int count, nh_arena *arena,
                           nh_error *err);

bool nh_file_set_has(const nh_file_set *set, nh_word name);

/* Refuses a name that no file has, or more than one. */
nh_status nh_file_set_load(nh_tensor *out, const nh_file_set *set, nh_word name, nh_error *err);

/* Adds a line with the first few names to the message. */
void nh_file_set_list(const nh_file_set *set, nh_error *err);

#endif
