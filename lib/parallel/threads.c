#include "lib/parallel/threads.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "lib/base/arena.h"

/* Several times what it takes to start a thread and to wake a core for it. */
static const double least_seconds_per_thread = 500e-6;

/* A small part of the headroom, which must be there before each thread starts. */
enum { STACK_BYTES = 2 << 20 };

static atomic_int limit; /* 0 if none was set */

void nh_threads_limit(int most)
{
    limit = most;
}

static long most_threads(void)
{
    if (limit > 0)
        return limit;
    const char *text = getenv("NANHOUND_THREADS");
    const long asked = text ? strtol(text, NULL, 10) : 0;
    cpu_set_t cores;
    if (asked > 0)
        return asked;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

int nh_threads_for(int64_t jobs, double seconds)
{
    const double useful = fmin((double)jobs, seconds / least_seconds_per_thread);
    return useful < 2 ? 1 : (int)fmin(fmin(useful, NH_MOST_THREADS), (double)most_threads());
}

typedef struct {
    nh_thread_job *work;
    void *context;
    int64_t jobs;
    atomic_int_fast64_t next_job;
    pthread_t caller;
    atomic_int last_thread;
} queue;

static void *take_jobs(void *shared)
{
    queue *it = shared;
    const int thread = pthread_equal(pthread_self(), it->caller) ? 0 : ++it->last_thread;
    for (int64_t job = it->next_job++; job < it->jobs; job = it->next_job++)
        it->work(it->context, thread, job);
    return NULL;
}

/* They start with every signal blocked, so that the process's handlers stay on its own threads. */
static int start_threads(pthread_t *threads, int count, queue *shared)
{
    sigset_t all;
    sigset_t before;
    int started = 0;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_BYTES);
    while (started < count && nh_has_headroom() &&
           pthread_create(&threads[started], &small, take_jobs, shared) == 0)
        started++;
    pthread_attr_destroy(&small);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

void nh_threads_run(int threads, int64_t jobs, nh_thread_job *work, void *context)
{
    queue shared = {work, context, .jobs = jobs, .caller = pthread_self()};
    pthread_t others[NH_MOST_THREADS];
    const int started = threads > 1 ? start_threads(others, threads - 1, &shared) : 0;
    take_jobs(&shared);
    for (int i = 0; i < started; i++)
        pthread_join(others[i], NULL);
}
