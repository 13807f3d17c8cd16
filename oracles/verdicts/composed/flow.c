#include "oracles/verdicts/composed/flow.h"

#include "lib/evaluate/indexed.h"
#include "lib/evaluate/loops/estimates.h"
#include "lib/evaluate/rounded.h"
#include "lib/evaluate/terms.h"
#include "lib/evaluate/tiled.h"
#include "oracles/verdicts/loops/ranges.h"
#include <float.h>

void nh_flow_narrow(nh_tile *ranges, const nh_flow *flow, const nh_format *format, int roundings,
                    int which)
{
    if (flow->narrows)
        flow->narrows(ranges, flow, format, which);
    nh_ranges_keep(ranges,
                   nh_keeping_of(format, flow->narrows ? 0 : roundings, flow->contract->flushes));
}

void nh_flow_store(nh_tile *ranges, const nh_flow *flow, double roundings, bool may_flush)
{
    const bool flushes = may_flush || flow->contract->flushes;
    nh_ranges_keep(ranges, nh_keeping_of(flow->working, roundings, flushes));
    if (flow->narrow)
        nh_flow_narrow(ranges, flow, flow->narrow, 1, NH_OWN_RESULT);
    if (flow->narrow && may_flush && !flow->narrows)
        nh_ranges_keep(ranges, nh_flushing_of(flow->narrow));
}

void nh_flow_fold(nh_tile *ranges, const nh_flow *flow)
{
    if (!flow->is_wide)
        return;
    nh_ranges_keep(ranges,
                   nh_keeping_of(flow->working, NH_ROUNDINGS_OF_A_MAP, flow->contract->flushes));
    if (flow->narrow)
        nh_flow_narrow(ranges, flow, flow->narrow, 1, NH_FOLDED_OPERAND);
}

nh_range nh_flow_apply(const nh_flow *flow, nh_op op, const nh_range *a, const nh_range *b)
{
    const nh_range *x[NH_MAX_OPERANDS] = {a, b};
    return nh_range_map(op, x, flow->contract, nh_working_dtype(flow->dtype));
}

void nh_flow_each_element(nh_tile *out, nh_walker *walker, const nh_node *node,
                          nh_element_visitor *visit)
{
    nh_flow_site site = {out, walker, node, nh_flow_of(walker->domain, node->step)};
    if (node->step->access.has_segments) {
        nh_each_segment(out, walker, node, visit, &site);
        return;
    }
    nh_ranges_doubt_all(out);
    nh_each_marked(walker, node, out->flags, NH_IS_UNUSUAL, visit, &site);
}

/* The last rounding is left to the envelope. */
static const nh_format *narrow_format(const nh_flow *flow, const nh_flow_domain *it)
{
    const bool is_stored =
        (!nh_flow_is_built_in(flow) || flow->step->hints.may_be_stored) && flow->step != it->last;
    const nh_format *format =
        is_stored && nh_is_float(flow->dtype) ? &nh_dtypes[flow->dtype].format : flow->working;
    if (flow->is_wide && format == flow->working && it->narrowest->precision < format->precision)
        format = it->narrowest;
    return format == flow->working ? NULL : format;
}

/* Loops do their arithmetic in f64, so they serve only what is narrower, or whole. */
static nh_status flow_init(nh_flow *flow, const nh_flow_domain *it, const nh_step *step,
                           nh_error *err)
{
    *flow = (nh_flow){it->domain.trace,
                      it->contract,
                      step,
                      it->owners[step->index - it->composite->first_inner],
                      .is_wide = !it->is_usual || it->contract->unfused,
                      .is_usual = it->is_usual,
                      .narrowest = it->narrowest};
    flow->dtype = nh_flow_is_built_in(flow) ? flow->owner->dtype : step->dtype;
    if (!nh_is_float(flow->dtype)) /* a comparison or a position, perhaps of floats */
        flow->dtype = nh_is_float(step->converted[0]) ? step->converted[0] : NH_F64;
    const bool is_narrow = flow->dtype != NH_F64 || !nh_is_float(step->converted[0]);
    const bool is_normwise = nh_step_op(flow->owner)->manner & NH_NORMWISE;
    flow->dtype = is_normwise ? NH_F64 : flow->dtype;
    flow->is_wide &= !is_normwise || nh_step_has(step, NH_WIDENS_RANGE);
    flow->working = &nh_dtypes[nh_working_dtype(flow->dtype)].format;
    flow->accumulator = it->contract->accumulator ? it->contract->accumulator : flow->working;
    flow->narrow = is_normwise ? NULL : narrow_format(flow, it);
    flow->has_loops = it->has_loops && is_narrow;
    if (nh_step_op(step)->form == NH_MAP)
        nh_flow_prepare_map(flow);
    if (nh_step_op(step)->form == NH_SUM)
        NH_TRY(nh_flow_prepare_sum(flow, err));
    return NH_OK;
}

/* Whether a formula's step or a composite's entry converts operand k, or it is a number in a
 * built-in definition. That may then be held in any format from its own down to the one that the
 * step stores. */
static bool may_be_narrowed(const nh_flow *flow, int k)
{
    const nh_step *operand = flow->step->operands[k];
    if (!nh_flow_is_built_in(flow) || operand->index < flow->owner->first_inner)
        return operand->dtype != flow->step->converted[k];
    return nh_step_op(operand->storage)->form == NH_INPUT;
}

/* PyTorch narrows a number that it adds, also where the sum is the formula's last step. */
static const nh_format *stored_format(const nh_flow *flow)
{
    const bool adds_halves =
        !nh_flow_is_built_in(flow) && nh_step_has(flow->step, NH_ADDS) && nh_is_half(flow->dtype);
    return flow->narrow || !adds_halves ? flow->narrow : &nh_dtypes[flow->dtype].format;
}

static void narrow_operand(nh_tile *ranges, const nh_flow *flow, int k)
{
    const bool is_number =
        nh_flow_is_built_in(flow) && flow->step->operands[k]->index >= flow->owner->first_inner;
    const bool is_stored = flow->step->operands[k]->storage->hints.may_be_stored;
    const nh_format *const formats[] = {flow->working,
                                        !is_number  ? &nh_dtypes[flow->step->converted[k]].format
                                        : is_stored ? &nh_dtypes[flow->dtype].format
                                                    : NULL,
                                        stored_format(flow)};
    const nh_dtype from = flow->step->operands[k]->dtype;
    for (int i = 0; i < NH_COUNT(formats); i++) {
        if (formats[i] && !nh_format_holds(formats[i], from))
            nh_ranges_cover_rounded(ranges, formats[i], false);
        if (formats[i] && flow->contract->flushes)
            nh_ranges_keep(ranges, nh_flushing_of(formats[i]));
    }
}

static bool treat(nh_tile *ranges, const nh_flow *flow, int k)
{
    const nh_form form = nh_step_op(flow->step)->form;
    return (form == NH_MAP && nh_flow_treat_addend(ranges, flow, k)) ||
           (form == NH_SUM && nh_flow_treat_factor(ranges, flow, k));
}

static bool converts(const nh_domain *domain, const nh_step *step, int k)
{
    const nh_flow *flow = nh_flow_of(domain, step);
    if (nh_step_has(step, NH_REINTERPRETS))
        return false;
    if (!nh_is_float(step->converted[k]))
        return nh_rounded_domain(domain->trace, 0).converts(domain, step, k);
    return flow->contract->flushes || may_be_narrowed(flow, k) || treat(NULL, flow, k);
}

/* Integer arithmetic is exact, so its results are the whole numbers of the range, unless that
 * passes the dtype's. Then they wrap or are undefined. */
static void make_whole(nh_tile *out, nh_dtype dtype)
{
    const double least = (double)nh_dtypes[dtype].min;
    const double most = (double)nh_dtypes[dtype].max;
    nh_ranges_spread(out);
    for (int i = 0; i < out->count; i++) {
        const double low = trunc(out->low[i]);
        const double high = trunc(out->high[i]);
        const bool fits =
            low >= least && high <= most && !(out->has_flags && (out->flags[i] & NH_MAY_BE_NAN));
        out->low[i] = fits ? low + 0.0 : least;
        out->high[i] = fits ? high + 0.0 : most;
    }
    out->has_flags = false;
    nh_ranges_collapse(out);
}

/* Both ends lose the same high bits. If that leaves the range outside the dtype, it holds a jump.
 */
static void keep_low_bits(nh_tile *out, nh_dtype dtype)
{
    const double most = (double)nh_dtypes[dtype].max;
    const double span = most - (double)nh_dtypes[dtype].min + 1;
    nh_ranges_spread(out);
    for (int i = 0; span < 0x1p53 && i < out->count; i++) {
        const double width = out->high[i] - out->low[i];
        out->low[i] = nh_low_bits(out->low[i], span, most);
        out->high[i] = out->low[i] + width;
    }
}

static bool is_exact_whole(const nh_tile *tile)
{
    return !tile || (tile->is_exact &&
                     NH_LOOP(nh_are_within)(tile->value, 0, 0x1p53 - 1, true, tile->count));
}

/* Of exact integers it is the reference's own result, wraps and all. */
static bool follows_reference(nh_tile *out, nh_walker *walker, const nh_node *node, nh_dtype dtype)
{
    const nh_tile *x[NH_MOST_READ] = {0};
    bool is_exact = true;
    for (nh_chunk chunk = {0}; node->per_term && nh_chunk_next(&chunk, walker, node);)
        is_exact &= is_exact_whole(chunk.left) && is_exact_whole(chunk.right);
    nh_walker_operands(x, walker, node, ~node->per_term);
    for (int k = 0; k < NH_MOST_READ; k++)
        is_exact &= is_exact_whole(x[k]);
    if (!is_exact)
        return false;
    nh_rounded_domain(walker->domain->trace, 0).evaluate(out, walker, node);
    for (int i = 0; (i = nh_tile_next(out, NH_OUT_OF_RANGE | NH_DIVIDED_BY_ZERO, i)) < out->count;
         i++) {
        nh_ranges_spread(out);
        out->low[i] = (double)nh_dtypes[dtype].min;
        out->high[i] = (double)nh_dtypes[dtype].max;
    }
    out->has_flags = false;
    return true;
}

static void convert(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_flow *flow = nh_flow_of(walker->domain, node->step);
    const nh_dtype from = node->step->operands[node->k]->dtype;
    const nh_dtype to = node->step->converted[node->k];
    if (!nh_is_float(to) && follows_reference(out, walker, node, to))
        return;
    nh_tile_copy(out, nh_walker_tile(walker, node->operands[0]));
    if (nh_dtypes[to].category == NH_INTEGER)
        make_whole(out, to);
    if (!nh_is_float(to))
        return;
    if (flow->contract->flushes && nh_is_float(from))
        nh_ranges_keep(out, nh_flushing_of(&nh_dtypes[from].format));
    if (may_be_narrowed(flow, node->k))
        narrow_operand(out, flow, node->k);
    treat(out, flow, node->k);
    nh_ranges_collapse(out);
}

/* A built-in composite inside a formula. */
static void finish_composite(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    nh_tile_copy(out, nh_walker_tile(walker, node->operands[0]));
    nh_flow_store(out, nh_flow_of(walker->domain, node->step), 1, false);
    for (int i = 0; (nh_step_op(node->step)->traits & NH_MASKS_TO_ZERO) &&
                    (i = nh_tile_next(out, NH_IS_MASKED, i)) < out->count;
         i++)
        out->low[i] = out->high[i] = 0;
}

static bool is_of_integers(const nh_step *step)
{
    return !step->body && !nh_is_float(step->dtype) && !nh_is_float(step->converted[0]) &&
           !step->args.has_open_ties;
}

static void leave_open(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_tile *x[NH_MOST_READ] = {0};
    nh_walker_operands(x, walker, node, ~0U);
    for (int i = 0; i < out->count; i++) {
        out->low[i] = fmin(x[0]->low[i], x[1]->low[i]);
        out->high[i] = fmax(nh_ranges_high(x[0])[i], nh_ranges_high(x[1])[i]);
    }
}

/* As in isnan(x), which is x != x. Only whether it is a NaN is in doubt. */
static void compare_with_itself(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_map *map = nh_step_op(node->step)->map;
    const double of_number = map->real((const double[]){0, 0});
    const double of_nan = map->real((const double[]){NAN, NAN});
    const nh_tile *x = nh_walker_tile(walker, node->operands[0]);
    out->is_exact = false;
    for (int i = 0; i < out->count; i++) {
        const nh_range range = nh_ranges_at(x, i);
        const double one = nh_range_has_numbers(&range) ? of_number : of_nan;
        const double other = range.may_be_nan ? of_nan : of_number;
        out->low[i] = fmin(one, other);
        out->high[i] = fmax(one, other);
    }
    nh_ranges_collapse(out);
}

static void widen_specials(nh_tile *out, const nh_hints *hints)
{
    if (!out->has_flags && NH_LOOP(nh_are_within)(out->low, 0, DBL_MAX, true, out->count) &&
        NH_LOOP(nh_are_within)(nh_ranges_high(out), 0, DBL_MAX, true, out->count))
        return;
    nh_ranges_spread(out);
    for (int i = 0; i < out->count; i++) {
        nh_range range = nh_ranges_at(out, i);
        range.may_be_nan |= nh_range_has_numbers(&range) && (isinf(range.low) || isinf(range.high));
        if (range.may_be_nan && hints->is_open_unless_finite)
            nh_range_join(&range, &nh_any_value);
        nh_ranges_set(out, i, range);
    }
}

static void settle_anchors(nh_tile *out)
{
    nh_ranges_spread(out);
    for (int i = 0; i < out->count; i++)
        out->low[i] = out->high[i] - out->low[i] <= 1 ? out->high[i] : out->low[i];
}

static void evaluate(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_step *step = node->step;
    const nh_form form = nh_step_op(step)->form;
    if (node->kind == NH_CONVERTS) {
        convert(out, walker, node);
        return;
    }
    if (is_of_integers(step) && nh_has_rounded_tiles(step) && !nh_step_sorts(step) &&
        follows_reference(out, walker, node, step->dtype))
        return;
    if (nh_step_is_open(step))
        leave_open(out, walker, node);
    else if (nh_step_has(step, NH_WIDENS_RANGE))
        nh_flow_allowance(out, walker, node);
    else if (nh_step_sorts(step))
        nh_flow_sort(out, walker, node);
    else if (form == NH_COMPOSITE)
        finish_composite(out, walker, node);
    else if (nh_step_has(step, NH_COMPARES) && step->operands[0] == step->operands[1])
        compare_with_itself(out, walker, node);
    else if (form == NH_MAP)
        nh_flow_map(out, walker, node);
    else if (form == NH_SUM)
        nh_flow_sum(out, walker, node);
    else if (form == NH_PICK)
        nh_flow_pick(out, walker, node);
    else
        nh_flow_product(out, walker, node);
    if (step->hints.loses_infinity || step->hints.is_open_unless_finite)
        widen_specials(out, &step->hints);
    if (step->hints.is_anchor)
        settle_anchors(out);
    if (form == NH_MAP && nh_step_op(step)->map->keeps_low_bits)
        keep_low_bits(out, step->dtype);
    if (step->dtype == NH_BOOL && (nh_step_op(step)->traits & NH_DISCRETE)) /* 0 or 1 as it is */
        out->has_flags = false;
    else if (!nh_is_float(step->dtype))
        make_whole(out, step->dtype);
}

static bool passes_on(const nh_domain *domain, const nh_step *step)
{
    if (step->body)
        return !nh_step_is_widened(step);
    return !step->target && nh_step_op(step)->map == &nh_map_copy &&
           !nh_step_has(step, NH_WIDENS_RANGE) && !nh_flow_cast_changes(nh_flow_of(domain, step));
}

/* Near a tie the order is open, but the sorted values are as sharp as ever. */
static bool takes_whole(const nh_domain *domain, const nh_step *step)
{
    (void)domain;
    return step->access.window.is_sorted;
}

static void join(nh_tile *tile, int i, const nh_tile *other)
{
    nh_range range = nh_ranges_at(tile, i);
    const nh_range more = other ? nh_ranges_at(other, 0) : nh_any_value;
    nh_range_join(&range, &more);
    nh_ranges_set(tile, i, range);
}

/* No kernel keeps an intermediate in fp8 unasked. */
static void note_dtype(nh_flow_domain *it, const nh_step *step)
{
    const nh_format *format = &nh_dtypes[step->dtype].format;
    if (nh_is_float(step->dtype) && !nh_is_fp8(step->dtype) &&
        format->precision < it->narrowest->precision)
        it->narrowest = format;
}

/* The step whose values the result has, perhaps through views and copies. */
static const nh_step *last_to_round(const nh_flow_domain *it)
{
    const nh_step *last = it->composite->body;
    for (int i = it->composite->first_inner; i < it->composite->index; i++) {
        if (it->domain.trace->program->steps[i]->target)
            return last;
    }
    while (nh_step_is_clone(last) &&
           last->operands[0]->storage->index >= it->composite->first_inner)
        last = last->operands[0]->storage;
    return last;
}

static void survey_steps(nh_flow_domain *it)
{
    const nh_step *composite = it->composite;
    const nh_step *owner = composite;
    it->narrowest = &nh_dtypes[NH_F64].format;
    it->last = last_to_round(it);
    note_dtype(it, composite);
    for (int i = composite->index - 1; i >= composite->first_inner; i--) {
        const nh_step *step = it->domain.trace->program->steps[i];
        owner =
            i < owner->first_inner || (step->body && step->result_count > 1) ? composite : owner;
        it->owners[i - composite->first_inner] = owner;
        if (owner->args.formula)
            note_dtype(it, step);
        owner = step->body && i < composite->index - composite->args.result ? step : owner;
    }
}

static bool is_exact(const nh_flow_domain *it, const nh_step *storage)
{
    const int place = storage->index - it->domain.first_step;
    return place < 0 || nh_step_op(storage)->form == NH_INPUT || it->domain.is_given[place];
}

/* Integers that come of integers alone, or of a cast of what is exact, are taken from the trace,
 * and so is a bitcast of what is exact. The trace holds even those that no double does. `is_spoilt`
 * says by step whether anything else has been written to it so far. */
static bool is_given(const nh_flow_domain *it, const nh_step *step, const bool *is_spoilt)
{
    const bool truncates =
        nh_step_has(step, NH_CASTS) && nh_dtypes[step->dtype].category == NH_INTEGER;
    const bool is_stable_order =
        nh_step_op(step)->form == NH_ORDER && !step->args.has_open_ties && !it->contract->flushes;
    bool is_known = (is_of_integers(step) || truncates || is_stable_order ||
                     nh_step_has(step, NH_REINTERPRETS)) &&
                    nh_trace_record(it->domain.trace, step)->has_result;
    for (int k = 0; is_known && k < step->operand_count; k++) {
        const nh_step *source = step->operands[k]->storage;
        is_known = is_exact(it, source) && (source->index < it->domain.first_step ||
                                            !is_spoilt[source->index - it->domain.first_step]);
    }
    return is_known;
}

static void release(void *evaluator)
{
    nh_evaluator_clear(evaluator);
}

nh_status nh_flow_domain_new(nh_flow_domain **out, const nh_trace *trace, const nh_step *composite,
                             const nh_contract *contract, bool is_usual, bool has_loops,
                             nh_error *err)
{
    const int count = composite->index - composite->first_inner;
    nh_flow_domain *it = NULL;
    bool *given = NULL;
    NH_TRY(NH_NEW(it, 1, trace->arena, err));
    bool *is_spoilt = NULL;
    NH_TRY(NH_NEW(given, count, trace->arena, err));
    NH_TRY(NH_NEW(is_spoilt, count, trace->arena, err));
    *it = (nh_flow_domain){{trace, composite->first_inner, .is_given = given, .is_of_ranges = true,
                            .converts = converts, .takes_whole = takes_whole,
                            .passes_on = passes_on, .join = join, .evaluate = evaluate},
                           {.domain = &it->domain},
                           composite,
                           contract,
                           is_usual,
                           .has_loops = has_loops};
    NH_TRY(nh_arena_adopt(trace->arena, &it->evaluator, release, err));
    NH_TRY(NH_NEW(it->owners, count, trace->arena, err));
    NH_TRY(NH_NEW(it->flows, count, trace->arena, err));
    survey_steps(it);
    for (int i = 0; i < count; i++) {
        const nh_step *step = trace->program->steps[composite->first_inner + i];
        if (!nh_op_computes(nh_step_op(step)))
            continue;
        given[i] = is_given(it, step, is_spoilt);
        if (step->target && !given[i])
            is_spoilt[step->target->storage->index - composite->first_inner] = true;
        NH_TRY(flow_init(&it->flows[i], it, step, err));
        it->domain.is_slow |= !it->flows[i].has_loops;
    }
    *out = it;
    return NH_OK;
}
