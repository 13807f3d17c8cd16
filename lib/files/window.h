/* A few MiB of a file, mapped. For a file that the system has cached, copying its bytes would take
 * longer than anything that is done with them.
 *
 * Touching a mapping beyond the end of a file that has shrunk raises SIGBUS. While a window is open
 * that signal is caught, the window reads as zeros, and nh_window_check fails. Windows are for one
 * thread of a process. */
#ifndef NH_FILES_WINDOW_H
#define NH_FILES_WINDOW_H

#include "lib/files/bytes.h"

typedef struct nh_window nh_window;

/* On a plain file, until the arena is rewound past this call. */
nh_status nh_window_open(nh_window **out, const nh_bytes *bytes, nh_arena *arena, nh_error *err);

/* Points at `length` bytes from `offset`, until the next call; or sets NULL, if the file has to be
 * read instead. */
nh_status nh_window_show(const void **out, nh_window *window, int64_t offset, int64_t length,
                         nh_error *err);

/* Fails if the file no longer had something that was shown. */
nh_status nh_window_check(const nh_window *window, nh_error *err);

#endif
