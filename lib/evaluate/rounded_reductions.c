/* Reductions in the reference's domain, in up to three tiers: sums in f64, sums to twice that
 * precision where many are left undecided, and the exact code for what is still left. */
#include "lib/evaluate/loops/estimates.h"
#include "lib/evaluate/picks.h"
#include "lib/evaluate/rounded.h"
#include "lib/evaluate/totals.h"
#include "lib/reference/loops/floats.h"
#include "lib/reference/reference.h"

/* The exact code takes about this many times as long for a term as the second tier. */
enum { COST_OF_EXACT_TERM = 128 };

typedef struct {
    nh_tile *out;
    nh_walker *walker;
    const nh_node *node;
} reduction;

static void round_exactly(void *context, int element, const nh_tile *operands)
{
    const reduction *it = context;
    const nh_step *step = it->node->step;
    nh_accumulator accumulator = {0};
    nh_operands in;
    nh_operands_of_terms(&in, step, operands);
    for (int64_t along = 0; along < in.walk.elements.count; along++) {
        const nh_feeds feeds = nh_feeds_of(&in, along);
        nh_rounded_set(it->out, nh_reduction_place(it->walker, it->node, element, along),
                       it->walker, step->dtype,
                       nh_step_op(step)->sum ? nh_reference_sum_exactly(&accumulator, &feeds)
                                             : nh_reference_reduction(&feeds));
    }
}

void nh_round_reductions_exactly(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    if (out->has_flags)
        nh_each_marked(walker, node, out->flags, NH_UNDECIDED, round_exactly,
                       &(reduction){out, walker, node});
}

/* The ranks do not tell the two zeros apart, nor one NaN from another. */
void nh_round_picks(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_op_info *op = nh_step_op(node->step);
    if (!(op->traits & NH_SELECTS)) {
        nh_pick_best(out->error, out->value, walker, node, false);
        return;
    }
    nh_pick_best(out->value, NULL, walker, node, false);
    for (int i = 0; i < out->count && walker->status == NH_OK; i++) {
        out->value[i] *= op->pick->sign;
        if (out->value[i] == 0 || isnan(out->value[i]))
            nh_tile_flags(out)[i] = NH_UNDECIDED;
    }
    nh_round_reductions_exactly(out, walker, node);
}

/* False for a scale that is zero or not finite, which has rules of its own. */
static bool find_finish(nh_finish *out, nh_walker *walker, const nh_node *node)
{
    const nh_sum *sum = nh_step_op(node->step)->sum;
    const int64_t terms = nh_shape_count(&node->step->access.terms);
    const nh_tile *x[NH_MOST_READ] = {0};
    nh_walker_operands(x, walker, node, ~node->per_term);
    *out = (nh_finish){
        .alpha = sum->scale == NH_NO_OPERAND ? 1 : x[sum->scale]->value[0],
        .divisor = sum->finish == NH_FINISH_MEAN ? (double)terms : 1,
        .beta = sum->addend_scale == NH_NO_OPERAND ? 1 : x[sum->addend_scale]->value[0],
    };
    out->addends = sum->addend != NH_NO_OPERAND && out->beta != 0 ? x[sum->addend]->value : NULL;
    return terms > 0 && isfinite(out->alpha) && isfinite(out->beta) && out->alpha != 0;
}

/* The low part must stay within half a last place however it errs. The finish's own low parts may
 * have underflowed. */
static void round_to_f64(nh_tile *out, const nh_close_totals *totals, bool is_scaled)
{
    uint8_t *flags = nh_tile_flags(out);
    for (int i = 0; i < out->count; i++) {
        const double value = out->value[i] = totals->high[i];
        const double error =
            totals->error[i] == 0 ? 0 : 2 * totals->error[i] + fabs(totals->low[i]) * DBL_EPSILON;
        const bool is_decided =
            value + (totals->low[i] - error) == value && value + (totals->low[i] + error) == value;
        flags[i] = is_decided && isfinite(value) && (!is_scaled || fabs(value) > 0x1p-900)
                       ? 0
                       : NH_UNDECIDED;
    }
}

/* With narrow operands nothing overflows on the way, so a NaN or an Inf is the true result, but for
 * the closer product, which makes NaN of an Inf. */
static void round_to_narrow(nh_tile *out, const nh_close_totals *totals, const nh_step *step,
                            bool closely)
{
    const bool has_root = nh_step_op(step)->sum->finish == NH_FINISH_ROOT;
    for (int i = 0; i < out->count; i++)
        totals->error[i] += fabs(totals->low[i]);
    for (int i = 0; has_root && i < out->count; i++) {
        totals->high[i] = sqrt(totals->high[i]);
        totals->error[i] = totals->high[i] == 0
                               ? 0
                               : totals->error[i] / totals->high[i] + totals->high[i] * DBL_EPSILON;
    }
    out->has_flags = NH_LOOP(nh_settle)(out->value, out->flags, step->dtype, totals->high,
                                        totals->error, 0, out->count);
    for (int i = 0; out->has_flags && i < out->count; i++) {
        if (isfinite(totals->high[i]))
            continue;
        const bool is_true = !closely && step->converted[0] != NH_F64 &&
                             (isnan(totals->high[i]) || nh_dtypes[step->dtype].format.has_inf);
        out->value[i] = isnan(totals->high[i]) ? nh_mpfr_nan() : totals->high[i];
        out->flags[i] = is_true ? 0 : NH_UNDECIDED;
    }
}

/* A whole number that errs by under a half is exact. */
static void round_to_integers(nh_tile *out, const nh_close_totals *totals, nh_dtype dtype)
{
    memcpy(out->value, totals->high, (size_t)out->count * sizeof *out->value);
    nh_rounded_check_integers(out, dtype);
    if (NH_LOOP(nh_are_within)(totals->error, 0, 0.25, false, out->count))
        return;
    for (int i = 0; i < out->count; i++)
        nh_tile_flags(out)[i] |= totals->error[i] <= 0.25 ? 0 : NH_UNDECIDED;
}

/* Returns how many elements are undecided. */
static int round_totals(nh_tile *out, nh_walker *walker, const nh_node *node, bool closely)
{
    const nh_step *step = node->step;
    const nh_sum *sum = nh_step_op(step)->sum;
    const nh_close_totals totals = nh_totals_of(walker, node, closely);
    const bool squares_f64 =
        sum->finish == NH_FINISH_ROOT && (step->converted[0] == NH_F64 || step->dtype == NH_F64);
    nh_finish finish;
    out->has_flags = false;
    if (!totals.high || !find_finish(&finish, walker, node) || squares_f64) {
        nh_rounded_doubt_all(out);
        return 0;
    }
    NH_LOOP(nh_finish_totals)(totals.high, totals.low, totals.error, &finish, out->count);
    if (!nh_is_float(step->dtype))
        round_to_integers(out, &totals, step->dtype);
    else if (step->dtype == NH_F64)
        round_to_f64(out, &totals, finish.alpha != 1 || finish.divisor != 1 || finish.addends);
    else
        round_to_narrow(out, &totals, step, closely);
    /* The one term of a + alpha * b keeps the sign of its zero. */
    for (int i = 0; finish.addends && sum->cofactor == NH_NO_OPERAND && i < out->count; i++) {
        if (totals.high[i] == 0)
            nh_tile_flags(out)[i] = NH_UNDECIDED;
    }
    int undecided = 0;
    for (int i = 0; out->has_flags && i < out->count; i++)
        undecided += (out->flags[i] & NH_UNDECIDED) != 0;
    return undecided;
}

void nh_round_sums(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_step *step = node->step;
    const bool is_product = nh_node_multiplies_matrices(node);
    const bool needs_f64 = is_product && (step->dtype == NH_F64 || step->converted[0] == NH_F64);
    const int undecided = round_totals(out, walker, node, needs_f64);
    if (is_product && !needs_f64 && nh_is_float(step->dtype) &&
        undecided > out->count / COST_OF_EXACT_TERM)
        round_totals(out, walker, node, true);
    nh_round_reductions_exactly(out, walker, node);
}
