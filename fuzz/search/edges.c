#include "fuzz/search/edges.h"

#include <math.h>

#include "lib/reference/reference.h"

typedef struct {
    nh_edges *edges;
    const nh_space *space;
    const nh_trace *trace;
    nh_arena *arena;
    nh_error *err;
} survey;

static nh_status add(const survey *self, nh_edge edge)
{
    NH_TRY(NH_GROW(self->edges->list, self->edges->count, self->arena, self->err));
    self->edges->list[self->edges->count++] = edge;
    return NH_OK;
}

static bool operand_varies(const survey *self, const nh_step *step, int k)
{
    return self->space->varies[step->operands[k]->storage->index];
}

/* The map with operand k at `value`, the others that vary at `other`, and constants as they are in
 * `feeds`. An undefined integer counts as infinite. */
static double probe(const survey *self, const nh_feeds *feeds, int k, double value, double other)
{
    const nh_step *step = feeds->in->step;
    const bool is_real = nh_operands_are_real(feeds->in);
    nh_scalar x[NH_MAX_OPERANDS] = {{0}};
    for (int i = 0; i < step->operand_count; i++) {
        const double given = i == k ? value : other;
        x[i] = is_real ? (nh_scalar){.real = given} : (nh_scalar){.integer = (int64_t)given};
        if (i != k && !operand_varies(self, step, i))
            x[i] = nh_feeds_value(feeds, i, 0);
        if (i != k && is_real && !isfinite(x[i].real))
            x[i].real = other;
    }
    const nh_flagged y = nh_reference_map(step, x, is_real ? NH_F64 : NH_I64);
    if (y.flags & NH_DIVIDED_BY_ZERO)
        return INFINITY;
    return is_real && !(y.flags & NH_OVERFLOWED) ? y.value.real : 0;
}

/* A function's poles and the ends of its domain lie at 0 or at 1 or -1, if it has any. */
static nh_status add_singularities(const survey *self, const nh_feeds *feeds, int k)
{
    static const double others[] = {1.5, -1.5};
    for (int at = -1; at <= 1; at++) {
        nh_edge edge = {NH_EDGE_POLE, feeds->in->step, k, NH_NO_OPERAND, .at = at};
        bool is_pole = false;
        for (int i = 0; i < NH_COUNT(others); i++) {
            const bool is_below = !isnan(probe(self, feeds, k, at - 0.25, others[i]));
            const bool is_above = !isnan(probe(self, feeds, k, at + 0.25, others[i]));
            is_pole |= (is_below || is_above) && !isfinite(probe(self, feeds, k, at, others[i]));
            edge.inside = is_below == is_above ? edge.inside : is_above - is_below;
        }
        if (is_pole)
            NH_TRY(add(self, edge));
        edge.type = NH_EDGE_DOMAIN;
        if (edge.inside)
            NH_TRY(add(self, edge));
    }
    return NH_OK;
}

static nh_status add_map_edges(const survey *self, const nh_step *step)
{
    const nh_op_info *op = nh_step_op(step);
    nh_operands in;
    nh_trace_operands(&in, self->trace, step);
    const nh_feeds feeds = nh_feeds_of(&in, 0);
    for (int k = 0; k < step->operand_count; k++) {
        if (operand_varies(self, step, k) && !(op->traits & NH_CASTS))
            NH_TRY(add_singularities(self, &feeds, k));
    }
    if (!(op->traits & (NH_SELECTS | NH_DISCRETE)) || op->map->branches)
        return NH_OK;
    if (step->operand_count == 1)
        return add(self, (nh_edge){NH_EDGE_SWITCH, step, 0, .rival = NH_NO_OPERAND});
    for (int k = 1; k < step->operand_count; k++)
        NH_TRY(add(self, (nh_edge){NH_EDGE_SWITCH, step, 0, .rival = k}));
    return NH_OK;
}

/* A pick cannot overflow, but it is infinite once all its terms are, as in a row that is masked.
 * The steps inside a composite are too wide to underflow, but may cancel. */
static nh_status add_result_edges(const survey *self, const nh_step *step)
{
    const nh_op_info *op = nh_step_op(step);
    const nh_dtype_info *dtype = &nh_dtypes[step->dtype];
    const bool is_float = nh_is_float(step->dtype);
    const bool rounds = op->error_class != NH_EXACT;
    nh_edge edge = {NH_EDGE_OVERFLOW, step, NH_NO_OPERAND, NH_NO_OPERAND,
                    .at = is_float ? dtype->format.max : (double)dtype->max};
    if (step->dtype != NH_BOOL && (rounds || (op->pick && is_float)))
        NH_TRY(add(self, edge));
    edge.type = NH_EDGE_UNDERFLOW;
    edge.at = is_float ? nh_format_min_subnormal(&dtype->format) : 1;
    const bool can_vanish = rounds && (!step->is_inner || (op->map && op->traits & NH_ADDS));
    return step->dtype != NH_BOOL && can_vanish ? add(self, edge) : NH_OK;
}

nh_status nh_edges_find(nh_edges *out, const nh_space *space, const nh_trace *trace,
                        nh_arena *arena, nh_error *err)
{
    const survey self = {out, space, trace, arena, err};
    *out = (nh_edges){0};
    for (int i = 0; i < space->program->count; i++) {
        const nh_step *step = space->program->steps[i];
        if (!space->varies[i] || step->role != NH_ROLE_PROGRAM ||
            !nh_op_computes(nh_step_op(step)) || nh_step_element_count(step) == 0)
            continue;
        if (nh_step_op(step)->map)
            NH_TRY(add_map_edges(&self, step));
        NH_TRY(add_result_edges(&self, step));
    }
    return NH_OK;
}

void nh_gauge_init(nh_gauge *gauge, const nh_edge *edge, const nh_trace *trace)
{
    gauge->edge = edge;
    gauge->trace = trace;
    gauge->count = nh_step_element_count(edge->step);
    if (edge->operand != NH_NO_OPERAND)
        nh_trace_operands(&gauge->in, trace, edge->step);
}

nh_reading nh_gauge_read(const nh_gauge *gauge, int64_t index)
{
    const nh_edge *edge = gauge->edge;
    if (edge->operand == NH_NO_OPERAND)
        return (nh_reading){
            nh_tensor_value(&nh_trace_record(gauge->trace, edge->step)->result, index), 0,
            edge->step->first_element + index, -1};
    const nh_feeds feeds = nh_feeds_of(&gauge->in, index);
    nh_reading reading = {nh_feeds_real(&feeds, edge->operand, 0), edge->at,
                          nh_trace_feed(gauge->trace, &feeds, edge->operand, 0), -1};
    if (edge->rival != NH_NO_OPERAND) {
        reading.rival = nh_feeds_real(&feeds, edge->rival, 0);
        reading.rival_element = nh_trace_feed(gauge->trace, &feeds, edge->rival, 0);
    }
    return reading;
}

/* Orders the elements as their distances do, without a logarithm for each. */
static double rank_of(const nh_edge *edge, nh_reading reading)
{
    const double gap = reading.value - reading.rival;
    if (!isfinite(gap) || (edge->operand == NH_NO_OPERAND && gap == 0))
        return INFINITY;
    if (edge->type == NH_EDGE_DOMAIN)
        return gap * edge->inside;
    return edge->type == NH_EDGE_OVERFLOW ? -fabs(gap) : fabs(gap);
}

int64_t nh_gauge_nearest(double *distance, const nh_gauge *gauge)
{
    const nh_edge *edge = gauge->edge;
    int64_t nearest = 0;
    *distance = INFINITY;
    for (int64_t i = 0; i < gauge->count; i++) {
        const double rank = rank_of(edge, nh_gauge_read(gauge, i));
        if (rank < *distance) {
            *distance = rank;
            nearest = i;
        }
    }
    if (edge->operand == NH_NO_OPERAND)
        *distance = fabs(log2(fabs(*distance)) - log2(edge->at));
    return nearest;
}
