/* Which elements of a result are wrong, in words. It often names the kernel's faulty path. */
#ifndef NH_VERDICTS_PATTERN_H
#define NH_VERDICTS_PATTERN_H

#include "lib/base/arena.h"
#include "lib/base/text.h"
#include "lib/tensor/shape.h"
#include <string.h>

/* "only the last column". `is_wrong` is in row-major order and marks at least one element. The
 * words are empty for a result of one element. */
nh_status nh_pattern_of(nh_label *out, const bool *is_wrong, const nh_shape *shape, nh_arena *arena,
                        nh_error *err);

/* Whether those words give only a count. */
static inline bool nh_is_scattered(const nh_label *pattern)
{
    return strstr(pattern->text, "scattered") != NULL;
}

#endif
