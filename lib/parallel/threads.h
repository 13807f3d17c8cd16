/* Independent jobs, shared out among threads that last for one call. No pool is kept, so a process
 * may fork at any other time. */
#ifndef NH_PARALLEL_THREADS_H
#define NH_PARALLEL_THREADS_H

#include <stdint.h>

enum { NH_MOST_THREADS = 16 };

/* How many threads are worth starting for `jobs` that would take one about `seconds` in all. It is
 * at least 1, and at most the cores that the process may use or the number in NANHOUND_THREADS. */
int nh_threads_for(int64_t jobs, double seconds);

/* Replaces that limit for the rest of the process, as when each core has a process already. */
void nh_threads_limit(int most);

/* `thread` counts from 0, which is the caller's, and no two jobs run on the same one at once. */
typedef void nh_thread_job(void *context, int thread, int64_t job);

/* Returns once each job is done. The caller is one of the threads, and does the share of any that
 * cannot be started. */
void nh_threads_run(int threads, int64_t jobs, nh_thread_job *work, void *context);

#endif
