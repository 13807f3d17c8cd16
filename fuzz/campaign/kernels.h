/* The `kernels` of a backend's entry in campaign.json, and what they leave unshown of a user's own.
 */
#ifndef NH_FUZZ_CAMPAIGN_KERNELS_H
#define NH_FUZZ_CAMPAIGN_KERNELS_H

#include "lib/base/json.h"

/* A kernel may have been changed or removed since the last start, so its counts begin again. */
void nh_kernels_restart(json_t *backend);

/* Whether an inconclusive finding covers a kernel that has had no other verdict. */
bool nh_kernels_never_conclusive(const json_t *campaign, const json_t *finding);

#endif
