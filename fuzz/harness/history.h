/* The latest programs of a process, for a fault that needs one of them to have run first. */
#ifndef NH_FUZZ_HARNESS_HISTORY_H
#define NH_FUZZ_HARNESS_HISTORY_H

#include <stdbool.h>

#include "lib/base/text.h"

enum { NH_HISTORY_BYTES = 4 << 20 };

/* Starts zeroed, and is plain data. */
typedef struct {
    size_t length;
    char texts[NH_HISTORY_BYTES]; /* oldest first, each with its terminator */
} nh_history;

/* `text` is terminated, and takes at most a quarter of the history. When that is full, its older
 * half goes. */
void nh_history_add(nh_history *history, nh_word text);

/* One case that runs the latest `count` programs and then `last`. If there are no more than that,
 * `is_all` is set. */
nh_status nh_history_join(const char **out, bool *is_all, const nh_history *history, int count,
                          const char *last, nh_arena *arena, nh_error *err);

#endif
