/* The case that is searched, and that case again with a point written into it. */
#ifndef NH_FUZZ_SEARCH_TARGET_H
#define NH_FUZZ_SEARCH_TARGET_H

#include "fuzz/search/space.h"
#include "lib/base/json.h"
#include "lib/case/case.h"

/* Points into itself, so it is not copied. */
typedef struct {
    const char *path, *text;
    nh_path folder; /* where its load() starts */
    nh_case parsed;
    nh_space space;
} nh_target;

/* Takes a `text` and a `folder`. Fails for a case that leaves nothing to choose. */
nh_status nh_target_parse(nh_target *target, nh_arena *arena, nh_error *err);

/* The user's text, line for line, with the point's values in place of each input(), and files by
 * their absolute paths. Large inputs are written to the file `tensors`, which the case loads from
 * its own folder. */
nh_status nh_target_repro(const char **out, const nh_target *target, const double *point,
                          const char *tensors, nh_arena *arena, nh_error *err);

/* Each input with its range, and in short the values of the latest repro. */
json_t *nh_target_inputs(const nh_target *target);

/* "nan-zero-over-zero-div-y", for an event in the statement that assigns `name`. */
nh_label nh_event_id(const char *kind, const char *cause, const char *op, const char *name);

#endif
