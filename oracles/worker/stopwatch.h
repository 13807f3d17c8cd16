/* How long a process has been at one thing. Time in which it waited for a processor does not count,
 * and nor does time in which we were not looking, so a busy or suspended machine adds nothing. */
#ifndef NH_WORKER_STOPWATCH_H
#define NH_WORKER_STOPWATCH_H

#include <sys/types.h>

/* Zeroing it starts it again. */
typedef struct {
    double seconds;
    double last_look, last_cpu;
    int looks;
} nh_stopwatch;

/* The seconds so far. It must be read several times a second, since that is how it keeps time. */
double nh_stopwatch_read(nh_stopwatch *stopwatch, pid_t pid);

#endif
