#include "fuzz/harness/resident.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/text.h"

/* Empty if there is no such file. */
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
static int64_t own_pages(long pid)
{
    const nh_label sizes = first_line_of(nh_label_format("/proc/%ld/statm", pid));
    const char *gap = strchr(sizes.text, ' ');
    return gap ? strtoll(gap, NULL, 10) : 0;
}

static int64_t family_pages(long pid)
{
    nh_label children = first_line_of(nh_label_format("/proc/%ld/task/%ld/children", pid, pid));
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
