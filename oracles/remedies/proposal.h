/* A proposal is a changed copy of a program that might cure an event. */
#ifndef NH_REMEDIES_PROPOSAL_H
#define NH_REMEDIES_PROPOSAL_H

#include "oracles/remedies/remedy.h"

/* What is to be cured. */
typedef struct {
    nh_events *events;
    const nh_step *output; /* that the event spoils */
    const nh_step *root;   /* where the event's chain ends */
    const bool *suspects;  /* by step: whether it made an element on that output's chains */
} nh_ailment;

typedef struct {
    const nh_ailment *ailment;
    int variant; /* which of its proposer's attempts this is */
    void *state; /* the proposer's own; NULL at the first step */
    nh_program program;
    nh_label suffix; /* follows the notes in a sentence: " in f32" */

    /* By step of the original. */
    const nh_step **copies;
    const char **notes; /* a few words on how the step was changed, or NULL if it was not */

    bool *needed; /* by step of the copy: whether an output depends on it */
} nh_proposal;

/* Sees each step in turn, as an nh_edit does, and leaves a note for each that it changes. */
typedef nh_status nh_proposer(nh_step *draft, const nh_step *original, nh_proposal *proposal,
                              nh_error *err);

nh_proposer nh_propose_stable_form, nh_propose_eps, nh_propose_finite_mask, nh_propose_saturation,
    nh_propose_clone, nh_propose_widening, nh_propose_guard, nh_propose_guard_in_f32;

enum { NH_EPS_VARIANTS = 2, NH_WIDENING_VARIANTS = 9 };

/* Fails if the changed program is not valid. Changes that no output depends on lose their notes. */
nh_status nh_proposal_make(nh_proposal *out, const nh_ailment *ailment, nh_proposer *proposer,
                           int variant, nh_arena *arena, nh_error *err);

/* Keeps a note that is no constant string. */
nh_status nh_proposal_note(nh_proposal *proposal, const nh_step *original, nh_label note,
                           nh_error *err);

/* Adds `part` ahead of `draft`, as a nameless part of the same statement. */
nh_status nh_proposal_add(const nh_step **out, nh_proposal *proposal, const nh_step *draft,
                          nh_step part, nh_error *err);

nh_status nh_proposal_add_number(const nh_step **out, nh_proposal *proposal, const nh_step *draft,
                                 nh_number number, nh_error *err);

/* Makes `draft` compute what `formula` does, and leaves it its name and place. */
void nh_draft_replace(nh_step *draft, const nh_step *formula);

/* By step: whether an output depends on it. */
nh_status nh_find_needed(bool **out, const nh_program *program, nh_arena *arena, nh_error *err);

static inline const nh_program *nh_ailing_program(const nh_ailment *ailment)
{
    return ailment->events->trace->program;
}

#endif
