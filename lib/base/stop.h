/* A caller's wish to end long work early. */
#ifndef NH_BASE_STOP_H
#define NH_BASE_STOP_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"

typedef struct {
    nh_should_stop *ask;
    void *context;
    pthread_t caller; /* the one thread that asks */
    double asked;     /* when it last did */
    atomic_bool is_stopped;
} nh_stop;

static inline nh_stop nh_stop_of(nh_should_stop *ask, void *context)
{
    return (nh_stop){ask, context, pthread_self(), nh_now(), false};
}

/* NH_INTERRUPTED once the work is to stop. Any thread may call it often, and `stop` may be NULL. */
nh_status nh_stop_poll(nh_stop *stop, nh_error *err);

#endif
