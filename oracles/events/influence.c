#include "oracles/events/influence.h"

#include <math.h>

#include "lib/reference/reference.h"
#include "oracles/events/feed.h"

/* x != x and abs(x) < inf ask whether x is finite, and get the right answer. */
static bool tests_for_specials(const nh_feeds *feeds)
{
    return nh_step_has(feeds->in->step, NH_COMPARES) && !isfinite(nh_feeds_real(feeds, 0, 0)) &&
           !isfinite(nh_feeds_real(feeds, 1, 0));
}

/* The ideal run takes a jump's result from the trace, so the midpoint (a + b) // 2 of a sum that
 * wrapped does not differ from it. Here the jump is made again, from the ideal operands. */
static bool jumps_elsewhere(const nh_events *events, const nh_feeds *feeds, double result)
{
    const nh_step *step = feeds->in->step;
    if (nh_step_op(step)->form != NH_MAP)
        return true;
    const bool is_real = nh_operands_are_real(feeds->in);
    const nh_dtype whole = nh_exceeds_i64(step->converted[0]) ? NH_U64 : NH_I64;
    nh_scalar x[NH_MAX_OPERANDS];
    for (int k = 0; k < step->operand_count; k++) {
        const nh_number ideal = nh_real_number(nh_ideal_feed(&events->ideal, feeds, k, 0).value);
        const nh_flagged operand = nh_convert(is_real ? NH_F64 : whole, ideal);
        if (operand.flags & NH_OUT_OF_RANGE)
            return true;
        x[k] = operand.value;
    }
    const nh_dtype dtype = is_real || nh_is_float(step->dtype) ? step->dtype : whole;
    return nh_scalar_real(dtype, nh_reference_map(step, x, dtype).value) != result;
}

/* A pick passes over most of its terms, and a mask's -inf among them changes nothing. */
static nh_influence influence_of_term(const nh_events *events, const nh_feeds *feeds,
                                      const nh_feed_cursor *at, double result)
{
    const nh_kinds kinds = events->kinds[at->element];
    const nh_influence influence = events->influences[at->element];
    if (nh_step_op(feeds->in->step)->traits & NH_SELECTS)
        return nh_feeds_real(feeds, 0, at->term) == result ? influence : NH_NOT_INFLUENCED;
    const bool is_named = (double)at->term == result || nh_step_sorts(feeds->in->step);
    if (!is_named || !(kinds & NH_NOT_FINITE))
        return is_named ? influence : NH_NOT_INFLUENCED;
    return isinf(nh_ideal_at(&events->ideal, at->element).value) ? NH_PINNED : NH_MISLED;
}

/* A where that turns down a NaN is a guard, however its condition is put. One with no NaN in either
 * branch has merely been sent the wrong way. */
static nh_influence influence_of_condition(const nh_feeds *feeds, nh_influence influence)
{
    const double if_true = nh_feeds_real(feeds, 1, 0);
    const double if_false = nh_feeds_real(feeds, 2, 0);
    return isnan(if_true) || isnan(if_false) || if_true == if_false ? NH_MASKED : influence;
}

/* Whether a select has passed over an Inf for another tensor's value, as a running maximum does
 * with the -inf that it starts from. A clamp puts a number in the Inf's place instead. */
static bool passes_over(const nh_feeds *feeds)
{
    const nh_step *step = feeds->in->step;
    for (int k = 0; k < step->operand_count; k++) {
        if (nh_feed_is_constant(feeds, &(nh_feed_cursor){.operand = k}))
            return false;
    }
    return nh_step_op(step)->traits & NH_SELECTS;
}

/* The ideal run shows what an overflow changed, so one that changed nothing is followed no further
 * than a mask. */
static nh_influence influence_of_special(const nh_events *events, const nh_feeds *feeds,
                                         const nh_feed_cursor *at, double result)
{
    const nh_step *step = feeds->in->step;
    const unsigned traits = nh_step_op(step)->traits;
    const bool is_nan = events->kinds[at->element] & nh_kind_bit(NH_KIND_NAN);
    const bool has_overflowed = isfinite(nh_ideal_at(&events->ideal, at->element).value);
    if ((traits & (NH_SELECTS | NH_DISCRETE)) && nh_feed_is_constant(feeds, at))
        return NH_NOT_INFLUENCED; /* the inf of clamp(x, max=inf) or of x < inf decides nothing */
    if (step->dtype == NH_BOOL && (traits & NH_DISCRETE)) {
        if (tests_for_specials(feeds))
            return NH_MASKED;
        if (is_nan || (has_overflowed && jumps_elsewhere(events, feeds, result)))
            return NH_MISLED;
    }
    return has_overflowed || passes_over(feeds) ? NH_MASKED : NH_PINNED;
}

static nh_influence influence_by_form(const nh_events *events, const nh_feeds *feeds,
                                      const nh_feed_cursor *at, double result)
{
    const nh_op_info *op = nh_step_op(feeds->in->step);
    const nh_kinds kinds = events->kinds[at->element];
    const nh_influence influence = events->influences[at->element];
    if ((op->traits & NH_DISCRETE) && (kinds & nh_kind_bit(NH_KIND_WRAP)) &&
        jumps_elsewhere(events, feeds, result))
        return NH_MISLED;
    if (!(kinds & NH_NOT_FINITE) && !influence)
        return NH_NOT_INFLUENCED;
    if (op->form == NH_PICK || op->form == NH_ORDER)
        return influence_of_term(events, feeds, at, result);
    if (nh_feed_is_condition(feeds, at))
        return influence_of_condition(feeds, influence);
    return influence ? influence : influence_of_special(events, feeds, at, result);
}

/* What has come to zero is left out of every later sum. That is how a mask works, so from there on
 * it counts as one. */
nh_influence nh_influence_from(const nh_events *events, const nh_feeds *feeds,
                               const nh_feed_cursor *at, double result)
{
    const nh_step *step = feeds->in->step;
    const nh_influence influence = influence_by_form(events, feeds, at, result);
    if (influence != NH_PINNED)
        return influence;
    const bool is_zero =
        nh_step_op(step)->sum
            ? nh_feed_value(events->trace, feeds, at) * nh_feed_partner(feeds, at) == 0
            : result == 0 && nh_is_float(step->dtype);
    return is_zero ? NH_MASKED : NH_PINNED;
}

/* A mask decides some terms of a sum, and that leaves the sum free. */
static bool has_free_term(const nh_events *events, const nh_feeds *feeds)
{
    const nh_sum *sum = nh_step_op(feeds->in->step)->sum;
    if (feeds->previous >= 0 &&
        !events->influences[feeds->in->step->first_element + feeds->previous])
        return true;
    for (int64_t term = feeds->first_term; term < nh_feeds_end(feeds, sum->factor); term++) {
        if (!events->influences[nh_trace_feed(events->trace, feeds, sum->factor, term)] &&
            (sum->cofactor == NH_NO_OPERAND ||
             !events->influences[nh_trace_feed(events->trace, feeds, sum->cofactor, term)]))
            return true;
    }
    return false;
}

static nh_influence influence_of(const nh_events *events, const nh_operands *in, int64_t index)
{
    const double value = nh_tensor_real(&nh_trace_record(events->trace, in->step)->result, index);
    const nh_feeds feeds = nh_feeds_of(in, index);
    const bool is_free = nh_step_op(in->step)->sum && in->walk.terms.count > 1 && value != 0 &&
                         has_free_term(events, &feeds);
    if (is_free && events->strongest_influence <= NH_MASKED)
        return NH_NOT_INFLUENCED;
    nh_influence strongest = NH_NOT_INFLUENCED;
    for (nh_feed_cursor at = {0}; nh_trace_next_feed(&at, events->trace, &feeds);) {
        const nh_influence influence = nh_influence_from(events, &feeds, &at, value);
        strongest = influence > strongest ? influence : strongest;
    }
    return is_free && strongest == NH_MASKED ? NH_NOT_INFLUENCED : strongest;
}

/* Only a NaN, an Inf, a wrap or an influenced element can influence another. A composite and a
 * running total are fed by more than their operands. */
static bool may_be_influenced(const nh_events *events, const nh_step *step)
{
    const nh_kinds influencing = NH_NOT_FINITE | nh_kind_bit(NH_KIND_WRAP);
    for (int k = 0; k < step->operand_count; k++) {
        const nh_snapshot *operand = &nh_trace_record(events->trace, step)->operands[k];
        const int64_t count = nh_shape_count(&operand->tensor.shape);
        for (int64_t i = 0; i < count; i++) {
            const int64_t element = nh_snapshot_element(operand, i);
            if ((events->kinds[element] & influencing) || events->influences[element])
                return true;
        }
    }
    return step->body || step->access.running_stride;
}

/* An Inf is bad enough as it is, but a mask that a NaN chose must pass that on. */
void nh_find_influences(nh_events *events, const nh_operands *in)
{
    if (!may_be_influenced(events, in->step))
        return;
    for (int64_t i = 0; i < in->walk.elements.count; i++) {
        const int64_t element = in->step->first_element + i;
        if (!(events->kinds[element] & NH_GRAVE))
            events->influences[element] = (uint8_t)influence_of(events, in, i);
        else if (!(events->kinds[element] & NH_CONTAGIOUS) &&
                 events->strongest_influence == NH_MISLED &&
                 influence_of(events, in, i) == NH_MISLED)
            events->influences[element] = NH_MISLED;
        if (events->influences[element] > events->strongest_influence)
            events->strongest_influence = events->influences[element];
    }
}
