/* A plan turns a step, and the steps behind it, into nodes inside loops.
 *
 * Each *axis* is a loop, which goes through its extent a tile at a time. A *node* is a step's
 * elements at some function of the axes, so views leave no node, and one step may leave several. A
 * node keeps its tile until one of its own axes moves, so the sum of a row is not made again for
 * each part of that row. */
#ifndef NH_EVALUATE_PLAN_H
#define NH_EVALUATE_PLAN_H

#include "lib/evaluate/tile.h"
#include "lib/program/program.h"

enum {
    NH_MOST_AXES = 32,
    NH_MOST_NODES = 1024,
    NH_MOST_READ = 5, /* operands of a primitive that a plan can follow */
};

/* A set of axes, one bit each. */
typedef uint32_t nh_axes;

/* Axes from the outermost to the innermost. */
typedef struct {
    int count;
    uint8_t axes[NH_MOST_AXES];
} nh_order;

/* The index of an element: the offset, and each axis's position times its stride. */
typedef struct {
    int64_t offset;
    int64_t strides[NH_MOST_AXES];
} nh_address;

/* Elements that are at hand whole: an array of a dtype, or else what an evaluation has held. */
typedef struct {
    nh_dtype dtype;
    const void *data;
    const nh_tile *held;
} nh_source;

/* An operand of a gather. Its elements lie at no function of the axes, so it must be at hand. */
typedef struct {
    nh_source source;
    nh_layout layout;
} nh_gathered;

/* An operand whose places are those of an address, but for one dimension, where indices choose. */
typedef struct {
    nh_source source;
    nh_address address;
    int64_t stride, end; /* of the indices */
} nh_indexed;

typedef enum {
    NH_LOADS,    /* from its source */
    NH_ARRANGES, /* its operand's tile, stretched or in another order */
    NH_CONVERTS, /* its operand's tile, as `step` takes its operand number `k` */
    NH_COMPUTES, /* its step */
} nh_node_kind;

typedef struct nh_node nh_node;
struct nh_node {
    nh_node_kind kind;
    int id; /* larger than those of all that it reads */
    const nh_step *step;
    int k;
    nh_source source;
    nh_address address; /* in the step's elements, or in the source */
    nh_order order;     /* of its tile */
    nh_axes moves_with; /* the axes on which its elements depend */
    /* By operand; a composite has its body. Terms have the axes of `terms` too, and are NULL if
     * there are none. Any other operand has the node's own order. */
    const nh_node *operands[NH_MOST_READ];
    const nh_gathered *sources; /* of a gather by a window, in place of its first operands */
    const nh_indexed *indexed;  /* of one by indices, and of segments, in place of the first */
    unsigned per_term;          /* the operands that are terms, one bit each */
    /* Of a reduction, whose order is the batch's axes, the rows' and then the columns'. A matrix
     * product's left factor has the order batch, rows, terms. Its right one, and the terms of any
     * other reduction, have batch, terms, columns. A running total's own order is that too, and a
     * sort's. */
    nh_order terms;
    int64_t term_strides[NH_MOST_AXES]; /* by axis: of the number of a term */
    int batch_axes, row_axes, column_axes;
};

typedef struct {
    int64_t extent;
    int64_t tile;
    bool is_shared;  /* a reduction takes it for its terms, so its tiles are best whole */
    bool is_running; /* a running total or a sort goes along it, so they must be */
} nh_axis;

static inline int64_t nh_axis_turns(const nh_axis *axis)
{
    return (axis->extent + axis->tile - 1) / axis->tile;
}

typedef struct {
    nh_axis axes[NH_MOST_AXES];
    int axis_count;
    nh_node **nodes;
    int count;
    const nh_node *root;
    nh_address address; /* of the root's elements in their step */
    double cost;        /* in passes of a cheap map over one element */
} nh_plan;

/* What a plan has to ask of its evaluation. */
typedef struct {
    /* Whether operand k of `step` is at hand whole, and if so where and in what layout. */
    bool (*finds)(nh_source *out, nh_layout *layout, void *context, const nh_step *step, int k);
    /* The same of a step's own dense elements. */
    bool (*has)(nh_source *out, void *context, const nh_step *step);
    bool (*converts)(void *context, const nh_step *step, int k);
    /* As in nh_domain. */
    bool (*takes_whole)(void *context, const nh_step *step);
    /* Whether a step is its first operand, or its body. */
    bool (*passes_on)(void *context, const nh_step *step);
    void *context;
    bool is_slow, follows_terms; /* as in nh_domain */
} nh_planner;

/* Plans the elements of `step` that `box` lays out. If some step is better held whole first, or
 * must be, that is `*to_hold` and the plan means nothing. It is `step` only if `box` is not all. */
nh_status nh_plan_make(nh_plan *out, const nh_step **to_hold, const nh_step *step,
                       const nh_layout *box, const nh_planner *planner, nh_arena *arena,
                       nh_error *err);

/* tiling.c: chooses each axis's tile and sets the cost. Returns a step that the loops would compute
 * so many times over that it is better held, or NULL. */
const nh_step *nh_plan_tile(nh_plan *plan, const nh_planner *planner);

/* The most elements in a tile of these axes. */
int64_t nh_plan_tile_size(const nh_plan *plan, const nh_order *order);

static inline bool nh_node_multiplies_matrices(const nh_node *node)
{
    return node->kind == NH_COMPUTES && nh_step_multiplies_matrices(node->step);
}

#endif
