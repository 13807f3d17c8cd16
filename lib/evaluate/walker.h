/* One thread's way through a plan: where each loop stands, and each node's tile there. */
#ifndef NH_EVALUATE_WALKER_H
#define NH_EVALUATE_WALKER_H

#include "lib/evaluate/block.h"
#include "lib/evaluate/plan.h"
#include "lib/evaluate/trace.h"

typedef struct nh_walker nh_walker;

/* What the elements of a tile are, and the arithmetic on them. Loads, views and gathers are the
 * walker's. */
typedef struct nh_domain nh_domain;
struct nh_domain {
    const nh_trace *trace;
    /* The first step that is computed. Earlier ones, and inputs, have their values in the trace. */
    int first_step;
    bool takes_results;   /* so has any step that the trace has a result of */
    bool takes_integers;  /* and each integer step */
    const bool *is_given; /* may be NULL; by step from the first: so has this one */
    const nh_tile *held;  /* may be NULL; by step: what stands for a given one's result */
    bool is_slow;         /* every element takes the exact code */
    bool follows_terms;   /* a matrix product is summed a term at a time, and not by blocks */
    bool is_of_ranges;    /* an exact element's second double is its first, and not 0 */
    /* May be NULL. Whether the step does not take operand k as it stands. */
    bool (*converts)(const nh_domain *domain, const nh_step *step, int k);
    /* May be NULL. Whether a composite is computed from its operands and not from its body, or a
     * sorted step from its values and not by their order. */
    bool (*takes_whole)(const nh_domain *domain, const nh_step *step);
    /* May be NULL. Whether a cast or a composite gives just what it is given, and so needs no node.
     */
    bool (*passes_on)(const nh_domain *domain, const nh_step *step);
    /* NULL if no integer is inexact. Lets element i be the first of `other` too, or anything if
     * that is NULL. */
    void (*join)(nh_tile *tile, int i, const nh_tile *other);
    /* Fills the tile of a node that converts or computes, whose count is set. It has no flags, and
     * is not exact. */
    void (*evaluate)(nh_tile *out, nh_walker *walker, const nh_node *node);
};

typedef struct {
    int64_t start, count;
} nh_interval;

typedef struct nh_slot_of_node nh_slot_of_node;

struct nh_walker {
    const nh_plan *plan;
    const nh_domain *domain;
    nh_interval at[NH_MOST_AXES];
    nh_slot_of_node *slots;
    nh_tile *room; /* its visitor's */
    nh_arena arena;
    /* After a failure the tiles mean nothing. NH_UNSUPPORTED is for an element that no tile holds.
     */
    nh_status status;
    nh_error error;
};

nh_status nh_walker_init(nh_walker *out, const nh_plan *plan, const nh_domain *domain,
                         size_t memory_cap, nh_error *err);

/* The node's tile where the loops stand. It lasts until they move, or another node is asked for. */
const nh_tile *nh_walker_tile(nh_walker *walker, const nh_node *node);

/* The tiles of the operands in `wanted`, one bit each, which then last together. */
void nh_walker_operands(const nh_tile **out, nh_walker *walker, const nh_node *node,
                        unsigned wanted);

/* A number that changes whenever the node's tile does. */
uint64_t nh_walker_version(const nh_walker *walker, const nh_node *node);

/* Memory that a node keeps on this thread, zeroed at first. NULL if the walker has failed. */
void *nh_walker_state(nh_walker *walker, const nh_node *node, size_t size);

/* Makes `status` the walker's, unless that is a failure already. Returns whether all is well. */
static inline bool nh_walker_note(nh_walker *walker, nh_status status)
{
    walker->status = walker->status == NH_OK ? status : walker->status;
    return walker->status == NH_OK;
}

/* The elements of a tile of these axes, where the loops stand. */
int nh_walker_count(const nh_walker *walker, const uint8_t *axes, int count);

/* Puts the axes at their tile of that number, or moves them on to their next; false after the last.
 */
void nh_walker_start(nh_walker *walker, const nh_order *order, int64_t turn);
bool nh_walker_advance(nh_walker *walker, const nh_order *order);

/* Each fills the tile of a gather's node, in any domain: gathered.c by its window, and indexed.c by
 * its indices. */
void nh_gather_tile(nh_tile *out, nh_walker *walker, const nh_node *node);
void nh_index_tile(nh_tile *out, nh_walker *walker, const nh_node *node);

/* Where the elements of a tile of these axes lie. */
nh_block nh_walker_block(const nh_walker *walker, const nh_order *order, const nh_address *address);

#endif
