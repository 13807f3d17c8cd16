/* A fuzzing campaign: harnesses for each backend of a pool, and a directory for what they find. */
#ifndef NH_FUZZ_CAMPAIGN_CAMPAIGN_H
#define NH_FUZZ_CAMPAIGN_CAMPAIGN_H

#include <signal.h>

#include "fuzz/search/target.h"
#include "oracles/worker_pool.h"

typedef struct {
    const char *folder;
    /* seed, jobs (for each backend), time (seconds) and runs (programs for each backend), where 0
     * is no limit; perhaps shard, as "I/N"; and the members that nh_scope_read takes. */
    json_t *settings;
    const volatile sig_atomic_t *is_interrupted;

    /* Called several times a second with campaign.json as it stands, and the findings by ID. */
    void (*show_progress)(const json_t *campaign, const json_t *findings, void *context);
    void *context;

    /* Called with the final record, while no other shard can be writing its own. */
    nh_status (*write_report)(const json_t *record, const char *folder, void *context,
                              nh_error *err);

    /* If not NULL, the campaign searches this case's inputs, and generates no programs. */
    const nh_target *target;
} nh_campaign;

/* Starts or resumes it. The record is as from nh_store_record, with the gate's word on each finding
 * and `exit`, which covers every finding in the directory. */
nh_status nh_campaign_run(json_t **record, const nh_campaign *campaign, nh_worker_pool *pool,
                          nh_gate *gate, nh_error *err);

/* The same record, of the campaigns or shards in `folders` taken together. */
nh_status nh_campaigns_merge(json_t **record, const char *const *folders, int count, nh_gate *gate,
                             nh_error *err);

#endif
