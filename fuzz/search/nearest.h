/* How near a search has come to each type of edge. */
#ifndef NH_FUZZ_SEARCH_NEAREST_H
#define NH_FUZZ_SEARCH_NEAREST_H

#include "fuzz/search/edges.h"
#include "lib/base/json.h"

/* Gives `nearest` a new record for each of the `types` (a bit each) that the trace comes nearer to.
 */
void nh_nearest_note(json_t *nearest, const nh_edges *edges, unsigned types, const nh_trace *trace);

/* Of two records that may have a member `nearest`, gives the first the nearer of each type. */
void nh_nearest_merge(json_t *total, const json_t *part);

#endif
