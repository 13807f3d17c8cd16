#include "lib/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void nh_error_set(nh_error *err, nh_loc loc, const char *format, ...)
{
    /* Formatted aside, so that a new message may quote the one that it replaces. */
    nh_error fresh = {.loc = loc};
    va_list args;
    va_start(args, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, args);
    va_end(args);
    *err = fresh;
}

void nh_error_append(nh_error *err, const char *format, ...)
{
    const size_t used = strlen(err->message);
    va_list args;
    va_start(args, format);
    vsnprintf(err->message + used, sizeof err->message - used, format, args);
    va_end(args);
}
