/* Memory for a backend's arrays. It lies between fences of unmapped pages and apart from the heap,
 * so a wild write ends the backend's call and cannot corrupt the judge. */
#ifndef NH_BACKENDS_GUARDS_REGION_H
#define NH_BACKENDS_GUARDS_REGION_H

#include <stdbool.h>

#include "lib/base/error.h"

/* Starts zeroed. */
typedef struct {
    char *memory;
    char *pristine; /* room for a copy from before a call */
    size_t capacity;
    char *volatile trespass; /* the first address in a fence that a watched call touched */
} nh_region;

/* May lose the contents. */
nh_status nh_region_reserve(nh_region *region, size_t size, nh_error *err);
void nh_region_clear(nh_region *region);

/* Until it is called with a count of 0, touching a fence of these regions does not crash: the
 * address is noted, the page opens and the call goes on. Any other bad access crashes as ever. */
void nh_regions_watch(nh_region *regions, int count);

/* After a trespass: closes the fences, and says whether it was a write. */
bool nh_region_mend(nh_region *region);

#endif
