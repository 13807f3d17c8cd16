/* The backends of one command, each with its worker. */
#ifndef NH_ORACLES_WORKER_POOL_H
#define NH_ORACLES_WORKER_POOL_H

#include "oracles/gate.h"
#include "oracles/worker/worker.h"

typedef enum {
    NH_MEMBER_REFERENCE,
    NH_MEMBER_NAMED,   /* by -b: it must be available and judge something */
    NH_MEMBER_DEFAULT, /* it runs if it is available */
    NH_MEMBER_INVITED, /* by an `expect ... on` line: it runs only such cases */
} nh_member_role;

typedef struct {
    nh_worker worker; /* its description also counts the steps `judged` and `skipped` */
    nh_member_role role;
} nh_pool_member;

typedef struct {
    nh_pool_member **members;
    int count;
    nh_limits limits;
    nh_arena arena;
} nh_worker_pool;

/* Starts the reference, and then the named backends or, if there are none, the default ones. */
nh_status nh_worker_pool_init(nh_worker_pool *pool, const char *const *names, int count,
                              nh_limits limits, nh_error *err);

/* The member of a backend, which is invited if it has none. */
nh_status nh_worker_pool_member(nh_pool_member **out, nh_worker_pool *pool, const char *name,
                                nh_error *err);

/* Every member's description. A named backend that did no judging gets `idle`, and sets `exit`. */
json_t *nh_worker_pool_record(const nh_worker_pool *pool, nh_exit *exit);

void nh_worker_pool_clear(nh_worker_pool *pool);

#endif
