/* The numbers in campaign.json, and how they add up over reports, starts and shards. */
#ifndef NH_FUZZ_CAMPAIGN_TALLY_H
#define NH_FUZZ_CAMPAIGN_TALLY_H

#include "fuzz/campaign/store.h"

/* Adds the counts of one campaign, or of one backend's entry, to another's. Of the worst errors it
 * keeps the larger. */
void nh_tally_add(json_t *total, const json_t *part);

/* Adds a point to the campaign's `history`, if it is due or `is_last` of a start. */
void nh_tally_note_progress(nh_store *store, bool is_last);

#endif
