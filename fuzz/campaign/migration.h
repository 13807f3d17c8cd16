/* What an earlier release stored, as this one needs it. */
#ifndef NH_FUZZ_CAMPAIGN_MIGRATION_H
#define NH_FUZZ_CAMPAIGN_MIGRATION_H

#include "lib/base/json.h"

/* Adds to a finding.json what it may lack. */
void nh_finding_migrate(json_t *finding);

#endif
