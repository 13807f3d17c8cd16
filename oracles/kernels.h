/* Kernels, as their authors count them: each declared one, and each op of the rest. A user's own
 * must each be shown right. */
#ifndef NH_ORACLES_KERNELS_H
#define NH_ORACLES_KERNELS_H

#include "lib/base/json.h"
#include "oracles/examine.h"

bool nh_family_is_users(nh_family family);

/* Of a backend's record. */
bool nh_backend_is_users(const json_t *backend);

/* The family that a finding's ID starts with, or the reference's. */
nh_family nh_family_of_id(const char *id);

/* For a step that the trace's backend was asked to run. */
const char *nh_kernel_name(const nh_trace *trace, const nh_step *step);

/* A kernel's member of `kernels`, an object that docs/formats.md describes. Its counts start at 0.
 */
json_t *nh_kernels_entry(json_t *kernels, const char *name);

/* Counts each step that the backend ran or refused. */
void nh_kernels_count(json_t *kernels, const nh_outcome *outcome);

/* Adds the counts of another such object, which may be NULL. */
void nh_kernels_add(json_t *kernels, const json_t *other);

/* Whether a kernel has been inconclusive, and nothing else that says anything of it. */
bool nh_kernel_is_never_conclusive(const json_t *kernel);

/* Gives a backend's record `never_judged`, from its `kernels`, and returns whether that lists any.
 */
bool nh_kernels_name_unjudged(json_t *backend);

#endif
