/* The places in a program where a value can go bad, and how far a run is from each. They come from
 * the ops' rows, and poles and domains from trying each op's own kernel. */
#ifndef NH_FUZZ_SEARCH_EDGES_H
#define NH_FUZZ_SEARCH_EDGES_H

#include "fuzz/search/space.h"
#include "lib/evaluate/trace.h"

typedef enum {
    NH_EDGE_DOMAIN,    /* the operand gives NaN beyond `at` */
    NH_EDGE_POLE,      /* the operand gives no number at `at` */
    NH_EDGE_OVERFLOW,  /* the result's magnitude passes `at` */
    NH_EDGE_UNDERFLOW, /* the result's magnitude falls under `at` */
    NH_EDGE_SWITCH,    /* the operand meets its rival: harmless, but the way to another branch */
    NH_EDGE_TYPE_COUNT
} nh_edge_type;

typedef struct {
    nh_edge_type type;
    const nh_step *step;
    int operand, rival; /* NH_NO_OPERAND for the result, and for `at` */
    double at;
    int inside; /* of a domain: 1 if it lies above `at`, and -1 if below */
} nh_edge;

typedef struct {
    nh_edge *list;
    int count;
} nh_edges;

/* `trace` is any run of the program, for the values of its constants. */
nh_status nh_edges_find(nh_edges *out, const nh_space *space, const nh_trace *trace,
                        nh_arena *arena, nh_error *err);

/* An edge in one run. */
typedef struct {
    const nh_edge *edge;
    const nh_trace *trace;
    nh_operands in;
    int64_t count; /* of the step's elements */
} nh_gauge;

void nh_gauge_init(nh_gauge *gauge, const nh_edge *edge, const nh_trace *trace);

/* What one element of the step has at the edge. */
typedef struct {
    double value, rival;
    int64_t element, rival_element; /* their numbers; the second is -1 for a constant */
} nh_reading;

nh_reading nh_gauge_read(const nh_gauge *gauge, int64_t index);

/* The element that is nearest to the edge. Its distance is a difference for an edge of an operand,
 * and a number of binades for one of the result; INFINITY if no element has one. */
int64_t nh_gauge_nearest(double *distance, const nh_gauge *gauge);

#endif
