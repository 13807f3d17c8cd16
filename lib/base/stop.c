#include "lib/base/stop.h"

#include <fenv.h>

/* To answer, the caller may have to wait for a lock. */
static const double seconds_between = 0.05;

nh_status nh_stop_poll(nh_stop *stop, nh_error *err)
{
    if (stop && !stop->is_stopped && pthread_equal(pthread_self(), stop->caller) &&
        nh_now() > stop->asked + seconds_between) {
        fenv_t own;
        fegetenv(&own);
        stop->is_stopped = stop->ask(stop->context) != 0;
        fesetenv(&own);
        stop->asked = nh_now();
    }
    return stop && stop->is_stopped ? nh_fail(err, NH_INTERRUPTED, "it was interrupted") : NH_OK;
}
