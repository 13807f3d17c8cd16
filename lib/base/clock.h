#ifndef NH_BASE_CLOCK_H
#define NH_BASE_CLOCK_H

#include <time.h>

/* Seconds from some fixed point; never set back. */
static inline double nh_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
