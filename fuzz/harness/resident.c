#include "fuzz/harness/resident.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/file.h"

/* The second number in statm. */
static int64_t own_pages(long pid)
{
    const nh_label sizes = nh_file_first_line(nh_label_format("/proc/%ld/statm", pid).text);
    const char *gap = strchr(sizes.text, ' ');
    return gap ? strtoll(gap, NULL, 10) : 0;
}

static int64_t family_pages(long pid)
{
    nh_label children =
        nh_file_first_line(nh_label_format("/proc/%ld/task/%ld/children", pid, pid).text);
    int64_t pages = own_pages(pid);
    char *rest = children.text;
    for (long child = 0; (child = strtol(rest, &rest, 10)) > 0;)
        pages += family_pages(child);
    return pages;
}

int64_t nh_resident_bytes(void)
{
    return family_pages(getpid()) * sysconf(_SC_PAGESIZE);
}
