/* Runs a command, and writes what it used to a file: meter REPORT COMMAND...
 *
 * A child's peak memory starts at its parent's, so the parent has to be as small as this. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/clock.h"

enum { CANNOT_RUN = 127, SIGNALLED = 128 };

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + 1e-6 * (double)time.tv_usec;
}

static int fail(const char *what)
{
    perror(what);
    return CANNOT_RUN;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: meter REPORT COMMAND...\n", stderr);
        return CANNOT_RUN;
    }
    const double start = nh_now();
    const pid_t child = fork();
    if (child == 0)
        execvp(argv[2], argv + 2);
    int status = 0;
    struct rusage usage;
    if (child <= 0 || wait4(child, &status, 0, &usage) < 0)
        return fail(argv[2]);
    const double wall_seconds = nh_now() - start;
    FILE *report = fopen(argv[1], "w");
    if (!report)
        return fail(argv[1]);
    fprintf(report, "{\"cpu_seconds\": %.6f, \"wall_seconds\": %.6f, \"peak_mib\": %.1f}\n",
            seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime), wall_seconds,
            (double)usage.ru_maxrss / 1024);
    if (fclose(report) != 0)
        return fail(argv[1]);
    return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
}
