/* Events: the births of bad elements in a trace, whoever made it. */
#ifndef NH_EVENTS_EVENTS_H
#define NH_EVENTS_EVENTS_H

#include "lib/evaluate/ideal.h"

/* The kinds of bad that an element is, one bit each. */
typedef uint8_t nh_kinds;

static inline nh_kinds nh_kind_bit(nh_kind kind)
{
    return (nh_kinds)(1U << kind);
}

/* How a NaN, an Inf or a wrap has decided a finite element, though the ideal run agrees with it. */
typedef enum {
    NH_NOT_INFLUENCED,
    NH_MASKED, /* as exp(-inf) is: a later log(0) is traced through it, but no sum of other terms */
    NH_PINNED, /* as tanh(inf) is: no harm in itself, but it is followed through sums too */
    NH_MISLED, /* as the argmax of a NaN is, and all that is computed from it: that does harm */
} nh_influence;

extern const nh_kind nh_kinds_gravest_first[NH_KIND_COUNT];

/* Sets of kinds. */
enum {
    NH_NOT_FINITE = 1U << NH_KIND_NAN | 1U << NH_KIND_INF,
    NH_CONTAGIOUS = 1U << NH_KIND_NAN | 1U << NH_KIND_UNDEFINED, /* one such operand is enough */
    NH_GRAVE = NH_NOT_FINITE | NH_CONTAGIOUS,
};

/* The elements of one step that went bad for one cause, and are alike in being harmless or not. */
typedef struct {
    nh_cause cause;
    bool harmless;
    const nh_step *step;
    int64_t index; /* the first of them */
    int64_t count;
} nh_event;

/* Where a harmful element's chain leads. */
typedef struct {
    const nh_step *output;
    int64_t index;
    nh_kinds kinds; /* of that element */
} nh_harm;

typedef struct {
    const nh_trace *trace;
    nh_ideal ideal;
    int *precisions; /* by step: the fewest significant bits that its value has passed through */
    bool
        *is_hidden; /* by step: inside a built-in composite, unlike the steps of a user's formula */

    /* By element. */
    nh_kinds *kinds;
    uint8_t *influences; /* nh_influence */
    nh_causes *births;
    const nh_harm **harms; /* NULL where an element does no harm */
    bool *is_visited;      /* scratch for walks; all false between them */
    bool has_specials;     /* so far; this and the next spare most programs a search */
    nh_influence strongest_influence;

    nh_event *list; /* by step, and then by index */
    int count;
    const nh_event *first[NH_KIND_COUNT], *first_harmful[NH_KIND_COUNT]; /* in it, or NULL */
} nh_events;

/* `violated` says, by step, where a backend was found wrong; it may be NULL. */
nh_status nh_events_find(nh_events *out, const nh_trace *trace, const bool *violated,
                         nh_error *err);

/* The same but for harm, which takes a walk along every chain: `harms` stays NULL, and no event is
 * harmless. */
nh_status nh_events_find_births(nh_events *out, const nh_trace *trace, const bool *violated,
                                nh_error *err);

/* The event to tell of first: the earliest harmful one of the gravest kind. NULL if all is well. */
const nh_event *nh_events_lead(const nh_events *events);

static inline bool nh_element_is_hidden(const nh_events *events, int64_t element)
{
    return events->is_hidden[nh_program_maker(events->trace->program, element)->index];
}

/* Whether the reference, given the same operands, would not have had the event. */
bool nh_event_is_backends(const nh_events *events, const nh_event *event);

/* The relative error past which a step's floats are imprecise: 2^(-p/2), for p significant bits. */
double nh_events_threshold(const nh_events *events, const nh_step *step);

/* The parts of nh_events_find. */
nh_status nh_find_births(nh_events *events, const nh_step *step, bool violated, nh_error *err);
nh_status nh_find_harm(nh_events *events, nh_error *err);

#endif
