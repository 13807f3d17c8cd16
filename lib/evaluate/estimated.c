#include "lib/evaluate/estimated.h"

#include "lib/evaluate/estimate.h"
#include "lib/evaluate/indexed.h"
#include "lib/evaluate/loops/estimates.h"
#include "lib/evaluate/picks.h"
#include "lib/evaluate/totals.h"
#include "lib/reference/loops/floats.h"
#include "lib/reference/reference.h"

static const double zeros[NH_LONGEST_RUN];

static const double *errors_of(const nh_tile *tile, int first)
{
    return tile->is_exact ? zeros : tile->error + first;
}

static nh_map_loop *loop_of(const nh_map *map)
{
    return map->loops[nh_has_vectors() ? nh_vectors_in_use() : NH_VECTORS_PORTABLE];
}

static void give_up(nh_tile *out)
{
    out->is_exact = false;
    NH_LOOP(nh_fill)(out->value, NAN, out->count);
    NH_LOOP(nh_fill)(out->error, INFINITY, out->count);
}

static nh_propagation propagation_of(const nh_op_info *op)
{
    if (op->traits & NH_MULTIPLIES)
        return op->traits & NH_DIVIDES ? NH_ERRORS_DIVIDE : NH_ERRORS_MULTIPLY;
    return op->form == NH_MAP &&
                   (op->error_class == NH_EXACT || (op->traits & (NH_ADDS | NH_CASTS)))
               ? NH_ERRORS_ADD
               : NH_ERRORS_MOVE;
}

/* A condition that is in doubt leaves the element between its two branches. */
static void estimate_choices(nh_tile *out, const nh_tile *const *x)
{
    for (int i = 0; i < out->count; i++) {
        const nh_tile *chosen = x[x[0]->value[i] != 0 ? 1 : 2];
        out->value[i] = chosen->value[i];
        out->error[i] = chosen->is_exact ? 0 : chosen->error[i];
    }
    for (int i = 0; !x[0]->is_exact && i < out->count; i++) {
        if (x[0]->error[i] == 0)
            continue;
        const double apart =
            fabs(x[1]->value[i] - x[2]->value[i]) + *errors_of(x[1], i) + *errors_of(x[2], i);
        out->error[i] = apart < INFINITY ? 2 * apart : INFINITY;
    }
}

/* A comparison or a rounding to whole numbers is known where both ends of its operands agree. */
static void estimate_jumps(double *error, const double *y, const nh_map *map,
                           const double *const *values, const double *const *errors, int count)
{
    double ends[2][2][NH_LONGEST_RUN];
    double moved[2][NH_LONGEST_RUN];
    for (int k = 0; k < 2; k++)
        NH_LOOP(nh_spread_estimates)(ends[k][k], ends[!k][k], values[k], errors[k], count);
    for (int end = 0; end < 2; end++)
        loop_of(map)(moved[end], (const double *[]){ends[end][0], ends[end][1]}, count);
    for (int i = 0; i < count; i++) {
        const bool is_bounded = errors[0][i] + errors[1][i] < INFINITY;
        const bool may_meet = ends[0][0][i] <= ends[0][1][i] && ends[1][1][i] <= ends[1][0][i] &&
                              errors[0][i] + errors[1][i] > 0 && values[1] != y;
        error[i] =
            !is_bounded || may_meet || moved[0][i] != y[i] || moved[1][i] != y[i] ? INFINITY : 0;
    }
}

/* A series gives NaN where it has no answer, as for atan2(0, 0) and hypot(Inf, NaN). Only the NaN
 * of a sole operand is sure to pass through. */
static void doubt_nans(double *error, const double *y, const double *sole, int count)
{
    if (NH_LOOP(nh_are_within)(y, -INFINITY, INFINITY, false, count))
        return;
    for (int i = 0; i < count; i++)
        error[i] = isnan(y[i]) && !isnan(sole[i]) ? INFINITY : error[i];
}

static void estimate_run(nh_tile *out, const nh_step *step, const nh_map *map,
                         const nh_tile *const *x, int first)
{
    const nh_op_info *op = nh_step_op(step);
    const nh_propagation rule = propagation_of(op);
    const int count = nh_run_length(first, out->count);
    double *y = out->value + first;
    const double *values[NH_MOST_READ] = {y, y};
    const double *errors[NH_MOST_READ] = {zeros, zeros};
    for (int k = 0; k < step->operand_count; k++) {
        values[k] = x[k]->value + first;
        errors[k] = errors_of(x[k], first);
    }
    const double relative =
        fmax(loop_of(map)(y, values, count),
             rule == NH_ERRORS_ADD && !(op->traits & NH_ADDS) ? 0 : DBL_EPSILON / 2);
    if (out->is_exact)
        return;
    if ((op->traits & NH_DISCRETE) && op->error_class == NH_EXACT) {
        estimate_jumps(out->error + first, y, map, values, errors, count);
        return;
    }
    double nudged[NH_LONGEST_RUN];
    double moved[NH_LONGEST_RUN];
    if (rule == NH_ERRORS_MOVE && !x[0]->is_exact) {
        NH_LOOP(nh_nudge)(nudged, values[0], errors[0], count);
        loop_of(map)(moved, (const double *[]){nudged, values[1]}, count);
    }
    if (rule == NH_ERRORS_MOVE)
        values[1] = x[0]->is_exact ? y : moved;
    NH_LOOP(nh_propagate)(out->error + first, y, values, errors, rule, relative, count);
    if (op->error_class == NH_LIBRARY)
        doubt_nans(out->error + first, y, step->operand_count == 1 ? values[0] : zeros, count);
}

static bool has_rule(const nh_step *step, const nh_tile *const *x, bool are_exact)
{
    const nh_op_info *op = nh_step_op(step);
    if (step->operand_count > 2)
        return false;
    if (op->traits & NH_DISCRETE)
        return are_exact || step->operand_count == 1 || (op->traits & NH_COMPARES);
    return propagation_of(op) != NH_ERRORS_MOVE || !x[1] || x[1]->is_exact;
}

static void estimate_map(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_step *step = node->step;
    const nh_op_info *op = nh_step_op(step);
    const nh_map *map = op->map ? op->map : op->estimate;
    const nh_tile *x[NH_MOST_READ] = {0};
    bool are_exact = true;
    nh_walker_operands(x, walker, node, ~0U);
    for (int k = 0; k < step->operand_count; k++)
        are_exact &= x[k]->is_exact;
    out->is_exact = are_exact && (op->error_class == NH_EXACT || (op->traits & NH_CASTS));
    if (map->branches) {
        estimate_choices(out, x);
    } else if (!loop_of(map) || !has_rule(step, x, are_exact)) {
        give_up(out);
    } else if ((op->traits & NH_CASTS) && nh_is_float(step->dtype) &&
               !step->target) { /* of an operand, on entry */
        NH_LOOP(nh_settle)(out->value, out->flags, step->dtype, x[0]->value, NULL, 0, out->count);
    } else {
        for (int first = 0; first < out->count; first += NH_LONGEST_RUN)
            estimate_run(out, step, map, x, first);
    }
}

static void estimate_sums(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_sum *sum = nh_step_op(node->step)->sum;
    const nh_close_totals totals = nh_totals_of(walker, node, false);
    const nh_finish finish = {
        1, sum->finish == NH_FINISH_MEAN ? (double)nh_shape_count(&node->step->access.terms) : 1, 0,
        NULL};
    if (!totals.high || sum->addend != NH_NO_OPERAND || sum->finish == NH_FINISH_ROOT) {
        give_up(out);
        return;
    }
    NH_LOOP(nh_finish_totals)(totals.high, totals.low, totals.error, &finish, out->count);
    for (int i = 0; i < out->count; i++) {
        const double error = totals.error[i] + fabs(totals.low[i]);
        out->value[i] = totals.high[i];
        out->error[i] = error < INFINITY ? (isfinite(totals.high[i]) ? error : 0) : INFINITY;
    }
}

/* Where the largest term is a shift that cancels, any number near it is as good, and the estimate
 * itself is exact. Whether it is infinite does matter: a term that f64 only guesses at then meets
 * it in the shift, and leaves no bound there. */
static bool estimate_picks(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_picked terms = nh_pick_best(out->value, NULL, walker, node, false);
    for (int i = 0; i < out->count && walker->status == NH_OK; i++)
        out->value[i] *= nh_step_op(node->step)->pick->sign;
    return out->is_exact = terms.are_exact || node->step->hints.is_shift;
}

static nh_estimate combine(const nh_op_info *op, nh_estimate a, nh_estimate b)
{
    if (op->form != NH_PICK)
        return (op->form == NH_SUM ? nh_estimate_add : nh_estimate_multiply)(a, b);
    const bool is_better = isnan(b.value) || op->pick->sign * b.value > op->pick->sign * a.value;
    return (nh_estimate){is_better ? b.value : a.value, fmax(a.error, b.error)};
}

typedef struct {
    nh_tile *out;
    nh_walker *walker;
    const nh_node *node;
} reduction;

/* One element, or each along a running total's line. */
static void reduce_terms(void *context, int element, const nh_tile *terms)
{
    const reduction *it = context;
    const nh_step *step = it->node->step;
    nh_estimate total = {1, 0};
    for (int term = 0; term < terms->count; term++) {
        const nh_estimate own = {terms->value[term], terms->error[term]};
        total = term ? combine(nh_step_op(step), total, own) : own;
        const int place = nh_reduction_place(it->walker, it->node, element, term);
        it->out->value[place] = total.value;
        it->out->error[place] = isnan(total.error) ? INFINITY : total.error;
    }
}

static void estimate_one_by_one(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    reduction it = {out, walker, node};
    if (node->step->access.has_segments) {
        nh_each_segment(out, walker, node, reduce_terms, &it);
        return;
    }
    give_up(out);
    memset(out->flags, NH_UNDECIDED, (size_t)out->count);
    nh_each_marked(walker, node, out->flags, NH_UNDECIDED, reduce_terms, &it);
}

static bool takes_whole(const nh_domain *domain, const nh_step *step)
{
    (void)domain;
    return nh_step_op(step)->estimate != NULL;
}

static void evaluate(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_form form = nh_step_op(node->step)->form;
    if (form == NH_MAP || takes_whole(walker->domain, node->step))
        estimate_map(out, walker, node);
    else if (form == NH_SUM && !node->indexed)
        estimate_sums(out, walker, node);
    else if (form != NH_PICK || node->indexed || !estimate_picks(out, walker, node))
        estimate_one_by_one(out, walker, node);
}

/* Every float is an f64, and a composite is its body. */
static bool passes_on(const nh_domain *domain, const nh_step *step)
{
    return step->body
               ? !takes_whole(domain, step)
               : (nh_step_has(step, NH_CASTS | NH_WIDENS_RANGE) || nh_step_is_clone(step)) &&
                     !step->target && (step->dtype == NH_F64 || step->dtype == step->converted[0]);
}

nh_domain nh_estimated_domain(const nh_trace *trace, const nh_step *composite)
{
    return (nh_domain){trace,
                       composite->first_inner,
                       .takes_integers = true,
                       .takes_whole = takes_whole,
                       .passes_on = passes_on,
                       .evaluate = evaluate};
}
