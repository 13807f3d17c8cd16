/* Whether an output can be written, asked before the work whose results it is to hold. */
#ifndef NH_CLI_DESTINATIONS_H
#define NH_CLI_DESTINATIONS_H

#include "lib/base/error.h"

/* It creates nothing, and refuses only what is sure to fail. `campaign` is a folder that the
 * command will make, with its parents. Either may be NULL. */
nh_status nh_destination_check(const char *path, const char *campaign, nh_error *err);

#endif
