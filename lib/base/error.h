/* Bad input returns a status and fills an nh_error; assert is for our own mistakes. */
#ifndef NH_BASE_ERROR_H
#define NH_BASE_ERROR_H

#include "nanhound.h"

#define NH_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define NH_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Returns from the calling function unless `call` succeeds. */
#define NH_TRY(call)                                                                               \
    do {                                                                                           \
        const nh_status try_status = (call);                                                       \
        if (try_status != NH_OK)                                                                   \
            return try_status;                                                                     \
    } while (0)

/* Fills `err` and yields `status`. Macros, so that static analysis sees the failure. */
#define nh_fail_at(err, status, loc, ...) (nh_error_set(err, loc, __VA_ARGS__), (status))
#define nh_fail(err, status, ...) nh_fail_at(err, status, (nh_loc){0}, __VA_ARGS__)
#define nh_fail_memory(err) nh_fail(err, NH_NO_MEMORY, "the system is out of memory")

void nh_error_set(nh_error *err, nh_loc loc, const char *format, ...) NH_PRINTF(3);
void nh_error_append(nh_error *err, const char *format, ...) NH_PRINTF(2);

/* Passes `status` on, and gives a failure that has no place yet the place `loc`. */
static inline nh_status nh_locate(nh_status status, nh_loc loc, nh_error *err)
{
    if (status != NH_OK && err->loc.line == 0)
        err->loc = loc;
    return status;
}

#endif
