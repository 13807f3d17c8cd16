#include "fuzz/campaign/migration.h"

#include <math.h>
#include <stdlib.h>

#include "oracles/gate.h"
#include "oracles/known.h"

/* The farthest end of the spans in `allowed` that hold the reference: "1 to 1.5, or inf". */
static double room_in(const char *allowed, double reference)
{
    double room = 0;
    for (const char *at = strstr(allowed, " to "); at; at = strstr(at + 1, " to ")) {
        const char *start = at;
        while (start > allowed && start[-1] != ' ')
            start--;
        const double low = strtod(start, NULL);
        const double high = strtod(at + strlen(" to "), NULL);
        if (low <= reference && reference <= high)
            room = fmax(room, fmax(reference - low, high - reference));
    }
    return room;
}

/* Format 1 does not require `error_sizes`. The element that the record shows then gives one. */
void nh_finding_migrate(json_t *finding)
{
    const char *routine = nh_json_string(finding, "routine");
    const double reference = strtod(nh_json_string(finding, "reference"), NULL);
    const char *limits = json_object_get(finding, "usual") ? "usual" : "allowed";
    nh_dtype dtype = NH_BOOL;
    if (!*routine || json_object_get(finding, "error_sizes"))
        return;
    const bool has_size = nh_verdict_of(finding) >= NH_VERDICT_SUSPECT &&
                          json_object_get(finding, "got") &&
                          nh_dtype_find(&dtype, nh_word_of(nh_json_string(finding, "dtype")));
    nh_error_sizes_add(
        nh_json_child(finding, "error_sizes"), routine,
        has_size ? nh_error_size_of(dtype, strtod(nh_json_string(finding, "got"), NULL), reference,
                                    room_in(nh_json_string(finding, limits), reference))
                 : 0);
}
