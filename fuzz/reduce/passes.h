/* The inside of the reducer. A pass builds candidates in `scratch`, and says whether one was taken.
 * Taking one frees the program before it, so passes know steps by number. */
#ifndef NH_FUZZ_REDUCE_PASSES_H
#define NH_FUZZ_REDUCE_PASSES_H

#include "fuzz/reduce/reduce.h"

enum { NH_FAILURES_KEPT = 4096 };

typedef struct {
    nh_property *property;
    nh_program best;
    nh_arena homes[2]; /* of `best`, in turn */
    nh_arena scratch;
    uint64_t failures[NH_FAILURES_KEPT]; /* hashes of texts that lack the property */
    nh_error refusal;                    /* a candidate that cannot be built is simply not taken */
} nh_reducer;

static inline bool nh_reducer_goes_on(const nh_reducer *self)
{
    return self->property->effort > 0;
}

/* Takes a candidate if it was `built` and has the property. Either way, `scratch` is emptied. */
bool nh_reducer_offer(nh_reducer *self, nh_status built, const nh_program *candidate);

/* steps.c */
bool nh_drop_steps(nh_reducer *self);
void nh_drop_writes(nh_reducer *self);
bool nh_cut_steps(nh_reducer *self);
bool nh_bypass_steps(nh_reducer *self);

/* tied.c */
bool nh_halve_tied_sizes(nh_reducer *self);

/* values.c */
bool nh_fill_inputs(nh_reducer *self);
bool nh_simplify_values(nh_reducer *self);
void nh_shorten_lists(nh_reducer *self);

/* An edit that lists the elements of a loaded input; and with any context, of a computed one. */
nh_status nh_list_input(nh_step *draft, const nh_step *original, nh_program *program, void *context,
                        nh_error *err);

#endif
