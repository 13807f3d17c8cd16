/* Known files. A line has a finding's ID, and may narrow it to some routines and to a size of
 * error. docs/command.md has the syntax. */
#ifndef NH_ORACLES_KNOWN_H
#define NH_ORACLES_KNOWN_H

#include "lib/base/json.h"
#include "oracles/verdicts/error_size.h"

/* Adds a file's lines to `known`, an object with an array of them for each ID. */
nh_status nh_known_load(json_t *known, const char *path, nh_error *err);

/* Whether the lines excuse everything in the finding record's `error_sizes`. */
bool nh_known_excuses(const json_t *known, const json_t *finding);

/* A new string with the line that would. */
json_t *nh_known_line(const json_t *finding);

/* Joins a size to a routine's in such an object, and returns whether that is news. */
bool nh_error_sizes_add(json_t *sizes, const char *routine, nh_error_size size);

/* Joins all of `other` to a finding record's `error_sizes`. */
void nh_finding_add_error_sizes(json_t *finding, const json_t *other);

#endif
