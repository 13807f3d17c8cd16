/* A supervised child: a worker or a fuzzing harness. It has a channel to its supervisor, and memory
 * shared with it that starts with an nh_watch, so a crash or a hang can be pinned on a step. */
#ifndef NH_WORKER_PROCESS_H
#define NH_WORKER_PROCESS_H

#include <sys/types.h>

#include "lib/base/channel.h"
#include "lib/run/runner.h"
#include "oracles/worker/stopwatch.h"

typedef struct {
    pid_t pid; /* 0 when none is running */
    nh_channel channel;
    nh_watch *watch;
    size_t shared_size;
    uint64_t seen_changes;
    nh_stopwatch call; /* of the one in progress */
} nh_process;

typedef struct {
    const char *helper;           /* the program, by its name beside the command */
    const char *const *arguments; /* after the program's name; NULL ends them */
    size_t shared_size;
    const char *log; /* takes its output; if NULL, our standard error does */
} nh_launch;

nh_status nh_process_start(nh_process *process, const nh_launch *launch, nh_error *err);

/* Whether one backend call has now taken longer than `timeout` seconds, which grows with the size
 * of the call's work. It must be asked again and again, since that is how it keeps time. */
bool nh_process_is_hung(nh_process *process, double timeout);

/* How a child ended. */
typedef struct {
    bool is_clean;    /* it exited with 0, outside any call */
    int step;         /* whose call it was in, or -1 */
    bool in_decoy;    /* that call was not the step's own */
    bool was_killed;  /* from outside, as by a user, a scheduler or the kernel for want of memory */
    bool has_crashed; /* by any other signal */
    nh_label description;
} nh_ending;

/* Waits `patience` seconds for the child to exit, and then kills it. The shared memory stays. */
nh_ending nh_process_end(nh_process *process, double patience);

/* Ends the child, if there is one, and frees the rest. */
void nh_process_clear(nh_process *process);

/* In the child, which gets all the shared memory, of `shared_size` or more. Fails if it was not
 * started by nh_process_start. */
nh_status nh_process_attach(nh_channel *channel, void **shared, size_t shared_size, nh_error *err);

#endif
