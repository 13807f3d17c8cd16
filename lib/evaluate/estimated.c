#include "lib/evaluate/estimated.h"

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

static void estimate_run(nh_tile *out, const nh_step *step, const nh_map *map,
                         const nh_tile *const *x, int first)
{
    const nh_op_info *op = nh_step_op(step);
    const nh_propagation rule = propagation_of(op);
    const int count = nh_run_length(first, out->count);
    const double *values[NH_MOST_READ] = {0};
    const double *errors[NH_MOST_READ] = {zeros, zeros};
    for (int k = 0; k < step->operand_count; k++) {
        values[k] = x[k]->value + first;
        errors[k] = errors_of(x[k], first);
    }
    double *y = out->value + first;
    const double relative =
        fmax(loop_of(map)(y, values, count),
             rule == NH_ERRORS_ADD && !(op->traits & NH_ADDS) ? 0 : DBL_EPSILON / 2);
    if (out->is_exact)
        return;
    if (map->branches) {
        errors[0] = values[0];
        loop_of(map)(out->error + first, errors, count);
        return;
    }
    double nudged[NH_LONGEST_RUN];
    double moved[NH_LONGEST_RUN];
    if (step->operand_count == 1)
        values[1] = y;
    if (rule == NH_ERRORS_MOVE && !x[0]->is_exact) {
        NH_LOOP(nh_nudge)(nudged, values[0], errors[0], count);
        loop_of(map)(moved, (const double *[]){nudged}, count);
        values[1] = moved;
    }
    NH_LOOP(nh_propagate)(out->error + first, y, values, errors, rule, relative, count);
}

/* A map that jumps is followed only from exact operands. */
static void estimate_map(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_op_info *op = nh_step_op(node->step);
    const nh_map *map = op->map ? op->map : op->estimate;
    const nh_tile *x[NH_MOST_READ] = {0};
    bool are_exact = true;
    nh_walker_operands(x, walker, node, ~0U);
    for (int k = 0; k < node->step->operand_count; k++)
        are_exact &= x[k]->is_exact;
    out->is_exact = are_exact && (op->error_class == NH_EXACT || (op->traits & NH_CASTS));
    const bool has_rule = map->branches ? x[0]->is_exact
                                        : node->step->operand_count <=
                                                  (propagation_of(op) == NH_ERRORS_MOVE ? 1 : 2) &&
                                              (are_exact || !(op->traits & NH_DISCRETE));
    if (!loop_of(map) || !has_rule) {
        give_up(out);
        return;
    }
    if ((op->traits & NH_CASTS) && node->step->dtype == NH_F32) { /* of integers */
        NH_LOOP(nh_settle)(out->value, out->flags, NH_F32, x[0]->value, NULL, 0, out->count);
        return;
    }
    for (int first = 0; first < out->count; first += NH_LONGEST_RUN)
        estimate_run(out, node->step, map, x, first);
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

/* A definition takes the largest term only as a shift that cancels, so any number near it is as
 * good, and the estimate itself is exact. Whether it is infinite does matter: a term that f64 only
 * guesses at then meets it in the shift, and leaves no bound there. */
static void estimate_picks(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    nh_pick_best(out->value, NULL, walker, node, false);
    for (int i = 0; i < out->count && walker->status == NH_OK; i++)
        out->value[i] *= nh_step_op(node->step)->pick->sign;
    out->is_exact = true;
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
    else if (form == NH_SUM)
        estimate_sums(out, walker, node);
    else if (form == NH_PICK)
        estimate_picks(out, walker, node);
    else
        give_up(out);
}

/* Every float is an f64, and a composite is its body. */
static bool passes_on(const nh_domain *domain, const nh_step *step)
{
    return step->body ? !takes_whole(domain, step)
                      : (nh_step_op(step)->traits & NH_CASTS) && !step->target &&
                            (step->dtype == NH_F64 || step->dtype == step->converted[0]);
}

nh_domain nh_estimated_domain(const nh_trace *trace, const nh_step *composite)
{
    return (nh_domain){trace, composite->first_inner,

                       .takes_whole = takes_whole, .passes_on = passes_on, .evaluate = evaluate};
}
