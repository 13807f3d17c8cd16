#include "oracles/worker/stopwatch.h"

#include <math.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"

static const double longest_gap = 0.25;

/* Whether the main thread runs or wants to. The state follows the name, which may hold anything. */
static bool is_runnable(pid_t pid)
{
    const nh_label line = nh_file_first_line(nh_label_format("/proc/%d/stat", (int)pid).text);
    const char *name_end = strrchr(line.text, ')');
    return name_end && strncmp(name_end, ") R", 3) == 0;
}

/* NaN where the system does not say. */
static double cpu_seconds(pid_t pid)
{
    clockid_t clock = 0;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return NAN;
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

double nh_stopwatch_read(nh_stopwatch *stopwatch, pid_t pid)
{
    const double now = nh_now();
    const double cpu = cpu_seconds(pid);
    if (stopwatch->looks++ > 0) {
        const double passed = fmin(now - stopwatch->last_look, longest_gap);
        stopwatch->seconds += is_runnable(pid) ? fmin(cpu - stopwatch->last_cpu, passed) : passed;
    }
    stopwatch->last_look = now;
    stopwatch->last_cpu = cpu;
    return stopwatch->seconds;
}
