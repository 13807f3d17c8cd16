/* The pending/ folder of a campaign's store. A violation's case lies there from its first replay
 * until it is stored, so that the next start can finish what a kill or the clock cut short. This is
 * only a safeguard: trouble with the disk is left for the saving of the finding to report. */
#ifndef NH_FUZZ_CAMPAIGN_PENDING_H
#define NH_FUZZ_CAMPAIGN_PENDING_H

#include "fuzz/campaign/store.h"

void nh_pending_keep(const nh_store *store, const char *id, const char *text);
void nh_pending_drop(const nh_store *store, const char *id);

/* A new object with the text of each case, by its finding's ID. */
json_t *nh_pending_read(const nh_store *store);

#endif
