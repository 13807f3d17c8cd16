/* The work of `nanhound check`, which `verify` uses for the evidence of a wrong result. */
#ifndef NH_CLI_CHECK_H
#define NH_CLI_CHECK_H

#include "cli/options.h"

/* The record for the formula and the files among the operands. It prints nothing. */
json_t *nh_check_files(nh_options *options);

#endif
