#include "fuzz/harness/footprint.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"

enum {
    WARM_UP_PROGRAMS = 100,
    LEAST_ALLOWED_GROWTH = 64 << 20,

    /* A large call's guarded arrays stay until a smaller call follows, so one look proves nothing.
     */
    LOOKS_TO_BE_SURE = 3
};

static const double seconds_between_looks = 0.1;

/* Empty where the system does not say. */
static nh_label first_line_of(nh_label path)
{
    nh_label line = {""};
    FILE *stream = fopen(path.text, "re");
    if (!stream)
        return line;
    const bool is_read = fgets(line.text, sizeof line.text, stream) != NULL;
    fclose(stream);
    return is_read ? line : (nh_label){""};
}

/* The second number in statm. */
static int64_t resident_pages(long pid)
{
    const nh_label sizes = first_line_of(nh_label_format("/proc/%ld/statm", pid));
    const char *gap = strchr(sizes.text, ' ');
    return gap ? strtoll(gap, NULL, 10) : 0;
}

/* A Python backend lives in a child. */
static int64_t resident_bytes(void)
{
    const long self = getpid();
    nh_label children = first_line_of(nh_label_format("/proc/self/task/%ld/children", self));
    int64_t pages = resident_pages(self);
    char *rest = children.text;
    for (long child = 0; (child = strtol(rest, &rest, 10)) > 0;)
        pages += resident_pages(child);
    return pages * sysconf(_SC_PAGESIZE);
}

/* A large framework loads its parts as they are needed and is slow to start, so it may grow more.
 */
static int64_t limit_for(int64_t warm_bytes)
{
    return warm_bytes +
           (warm_bytes / 2 > LEAST_ALLOWED_GROWTH ? warm_bytes / 2 : LEAST_ALLOWED_GROWTH);
}

static bool stays_over(int64_t limit)
{
    if (resident_bytes() <= limit)
        return false;
    malloc_trim(0);
    return resident_bytes() > limit;
}

bool nh_footprint_is_outgrown(nh_footprint *footprint, int64_t programs)
{
    if (programs < WARM_UP_PROGRAMS || nh_now() - footprint->last_look < seconds_between_looks)
        return false;
    if (footprint->limit == 0) {
        malloc_trim(0);
        footprint->limit = limit_for(resident_bytes());
    }
    footprint->looks_over_limit =
        stays_over(footprint->limit) ? footprint->looks_over_limit + 1 : 0;
    footprint->last_look = nh_now();
    return footprint->looks_over_limit >= LOOKS_TO_BE_SURE;
}
