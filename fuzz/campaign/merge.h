/* Many campaigns or shards as one.
 *
 * Each shard is a whole campaign in OUT/shards/, and writes nowhere else while it runs but in its
 * own part of OUT/corpus/. As it ends, it merges all the shards into OUT. */
#ifndef NH_FUZZ_CAMPAIGN_MERGE_H
#define NH_FUZZ_CAMPAIGN_MERGE_H

#include "fuzz/campaign/store.h"

/* Adds a campaign, or each shard of one, to a store from nh_store_init. A campaign that is there
 * already is passed over. Each finding gets the `folder` that it came from. */
nh_status nh_merge_folder(nh_store *total, const char *folder, nh_error *err);

/* "2-of-4", or empty for a campaign without shards. */
nh_label nh_shard_name(const json_t *settings);

/* Where the shard of that name works. With an empty name, that is `out` itself. */
nh_status nh_shard_folder(nh_path *folder, const char *out, const char *name, nh_error *err);

/* Makes `out` a directory of shards, unless it is one, and names the folder of the shard `name`. */
nh_status nh_shards_join(nh_path *folder, const char *out, const char *name, nh_error *err);

/* Refuses a directory of shards. */
nh_status nh_shards_refuse(const nh_store *store, nh_error *err);

/* Merges the shards of `out` and saves the result there. It stays locked until `total` is cleared,
 * which it must be even on failure. */
nh_status nh_shards_publish(nh_store *total, const char *out, nh_error *err);

#endif
