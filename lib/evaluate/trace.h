/* What a run leaves behind: each step's operands and result.
 *
 * Results never change. A write makes new elements, and its storage then refers to those. So an
 * element's number (nh_step.first_element plus its index) stands for one value for good, and
 * views and writes come down to which numbers an operand holds. */
#ifndef NH_EVALUATE_TRACE_H
#define NH_EVALUATE_TRACE_H

#include "lib/base/stop.h"
#include "lib/evaluate/fault.h"
#include "lib/reference/operands.h"

/* More flags of an element, after those of scalar.h. */
enum {
    NH_UNINITIALIZED = 1 << 6,  /* made by empty() */
    NH_OVERLAPPED = 1 << 7,     /* written from a place that the same write changed */
    NH_READ_UNDEFINED = 1 << 8, /* fed by an undefined element */
    NH_UNDEFINED =
        NH_OUT_OF_RANGE | NH_DIVIDED_BY_ZERO | NH_UNINITIALIZED | NH_OVERLAPPED | NH_READ_UNDEFINED,
};

/* A tensor as it was when a step read it. */
typedef struct {
    nh_tensor tensor;
    int64_t first_element;   /* where the numbers are consecutive */
    const int64_t *elements; /* where they are not; otherwise NULL */
    const nh_layout *layout; /* or else, if not NULL, where they lie from the first element on */
} nh_snapshot;

static inline int64_t nh_snapshot_element(const nh_snapshot *snapshot, int64_t index)
{
    if (snapshot->elements)
        return snapshot->elements[index];
    return snapshot->first_element +
           (snapshot->layout ? nh_layout_place(snapshot->layout, index) : index);
}

/* What more calls of a step showed; see rerun.h. */
typedef struct {
    nh_tensor result; /* of the repeat; it has data only if its bits are not the first call's */
    const nh_tensor *wrong; /* set by the judge if the two are at odds: one that is not legal */
    nh_fault fault;
    const char *fault_detail;
} nh_rerun;

typedef struct nh_early nh_early;

typedef struct {
    nh_snapshot *operands;     /* NULL for an inner step that reads one with no result */
    nh_tensor result;          /* what later steps read: the backend's, if it gave one */
    nh_tensor reference;       /* the reference's result for the same operands */
    const char *routine;       /* the backend's name for what it ran, or NULL if it ran nothing */
    const char *arguments;     /* as the backend told them, or NULL */
    const char *own_promotion; /* how the backend would have promoted, if otherwise */
    nh_fault fault;
    const char *fault_detail;
    nh_rerun rerun;
    const char *refusal;   /* why the backend skipped the step, if it said */
    const nh_early *early; /* the backend's answer, if it gave that ahead of the step's turn */
    bool has_result;
} nh_record;

typedef struct {
    const nh_program *program;
    nh_arena *arena;
    struct nh_backend *backend; /* that ran it, or NULL */
    nh_record *records;         /* by step */
    uint16_t *flags;            /* by element, from the reference */
    int64_t **holders; /* by storage, once written: the element that each place holds now */
    bool has_undefined;
    /* If not, a large composite's inner steps are evaluated in its tiles and leave no result. */
    bool keeps_inner_steps;
    /* Nobody reads a composite's reference for more than a verdict, so where its terms cancel it
     * need not be right to the last place. */
    bool is_for_verdict;
    nh_stop *stop; /* may be NULL */
} nh_trace;

static inline nh_status nh_trace_poll(const nh_trace *trace, nh_error *err)
{
    return trace->stop ? nh_stop_poll(trace->stop, err) : NH_OK;
}

nh_status nh_trace_init(nh_trace *trace, const nh_program *program, nh_arena *arena, nh_error *err);

/* The value of `step` now, with every write so far. */
nh_status nh_trace_read(nh_snapshot *out, const nh_trace *trace, const nh_step *step,
                        nh_error *err);

/* Gives the step's record its operands as they are now. */
nh_status nh_trace_read_operands(nh_trace *trace, const nh_step *step, nh_error *err);

/* Makes an assignment's elements the content of its target, and flags those that overlap. */
nh_status nh_trace_write(nh_trace *trace, const nh_step *assignment, nh_error *err);

/* The operands that the step had. */
void nh_trace_operands(nh_operands *out, const nh_trace *trace, const nh_step *step);

static inline const nh_record *nh_trace_record(const nh_trace *trace, const nh_step *step)
{
    return &trace->records[step->index];
}

static inline bool nh_trace_is_undefined(const nh_trace *trace, int64_t element)
{
    return trace->flags[element] & NH_UNDEFINED;
}

/* The flags of all that the step made, together. */
static inline unsigned nh_trace_flags_of(const nh_trace *trace, const nh_step *step)
{
    unsigned flags = 0;
    for (int64_t i = 0; i < nh_step_element_count(step); i++)
        flags |= trace->flags[step->first_element + i];
    return flags;
}

/* The number of the element that operand k gives to a term. */
static inline int64_t nh_trace_feed(const nh_trace *trace, const nh_feeds *feeds, int k,
                                    int64_t term)
{
    return nh_snapshot_element(&nh_trace_record(trace, feeds->in->step)->operands[k],
                               nh_feeds_index(feeds, k, term));
}

/* Goes through every element that feeds one result element, `previous` or a composite's body
 * among them:
 *     for (nh_feed_cursor at = {0}; nh_trace_next_feed(&at, trace, &feeds);)
 *         use(at.element); */
typedef struct {
    int64_t element;
    int operand; /* NH_NO_OPERAND for those two */
    int64_t term;
    int next_operand;
    int64_t taken;
} nh_feed_cursor;

static inline bool nh_trace_next_feed(nh_feed_cursor *at, const nh_trace *trace,
                                      const nh_feeds *feeds)
{
    const nh_step *step = feeds->in->step;
    for (; at->next_operand < step->operand_count; at->next_operand++, at->taken = 0) {
        at->operand = at->next_operand;
        at->term = feeds->first_term + at->taken++;
        if (at->term < nh_feeds_end(feeds, at->operand)) {
            at->element = nh_trace_feed(trace, feeds, at->operand, at->term);
            return true;
        }
    }
    at->operand = NH_NO_OPERAND;
    at->element = step->body ? step->body->first_element + feeds->index
                             : step->first_element + feeds->previous;
    return (step->body || feeds->previous >= 0) && at->taken++ == 0;
}

#endif
