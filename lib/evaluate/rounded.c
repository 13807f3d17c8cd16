#include "lib/evaluate/rounded.h"

#include "lib/evaluate/loops/estimates.h"
#include "lib/reference/loops/floats.h"
#include "lib/reference/reference.h"

/* Every whole number below this is a double. */
static const double largest_whole = 0x1p53 - 1;

/* A run follows each undefined element by itself, so no tile holds one. */
void nh_rounded_set(nh_tile *out, int i, nh_walker *walker, nh_dtype dtype, nh_flagged element)
{
    out->value[i] = nh_scalar_real(dtype, element.value);
    nh_tile_flags(out)[i] = (uint8_t)element.flags;
    if (!nh_is_float(dtype) && fabs(out->value[i]) > largest_whole)
        out->flags[i] |= NH_OUT_OF_RANGE;
    if ((out->flags[i] & NH_UNDEFINED) && walker->domain->takes_results)
        nh_walker_note(walker, NH_UNSUPPORTED);
}

void nh_rounded_doubt_all(nh_tile *out)
{
    out->has_flags = true;
    memset(out->flags, NH_UNDECIDED, (size_t)out->count);
}

void nh_rounded_check_integers(nh_tile *out, nh_dtype dtype)
{
    const double least = fmax((double)nh_dtypes[dtype].min, -largest_whole);
    const double most = fmin((double)nh_dtypes[dtype].max, largest_whole);
    for (int i = 0; i < out->count; i++)
        out->value[i] += 0.0; /* no integer is -0 */
    if (NH_LOOP(nh_are_within)(out->value, least, most, false, out->count))
        return;
    uint8_t *flags = nh_tile_flags(out);
    for (int i = 0; i < out->count; i++)
        flags[i] |= out->value[i] >= least && out->value[i] <= most ? 0 : NH_UNDECIDED;
}

static nh_scalar scalar_of(nh_dtype dtype, double value)
{
    return nh_is_float(dtype) ? (nh_scalar){value} : (nh_scalar){.integer = (int64_t)value};
}

/* Whether each value of `from` is one of `to`. */
static bool holds_all(nh_dtype to, nh_dtype from)
{
    if (nh_is_float(to))
        return nh_format_holds(&nh_dtypes[to].format, from);
    return !nh_is_float(from) && nh_dtypes[to].min <= nh_dtypes[from].min &&
           nh_dtypes[to].max >= nh_dtypes[from].max;
}

static bool converts(const nh_domain *domain, const nh_step *step, int k)
{
    (void)domain;
    return !holds_all(step->converted[k], step->operands[k]->dtype);
}

/* f64 has no bits to spare, so there only an exact estimate decides, and one that is plainly in
 * range: the loops do not say what overflowed or underflowed. */
static void settle(nh_tile *out, nh_dtype dtype, const double *estimates, double relative)
{
    if (nh_fits_f32(dtype)) {
        out->has_flags = NH_LOOP(nh_settle)(out->value, out->flags, dtype, estimates, NULL,
                                            relative, out->count);
        return;
    }
    memcpy(out->value, estimates, (size_t)out->count * sizeof *out->value);
    if (relative > 0)
        nh_rounded_doubt_all(out);
    else if (!nh_is_float(dtype))
        nh_rounded_check_integers(out, dtype);
}

/* Leaves to the exact code what a cast does more than round. */
static void cast(nh_tile *out, const nh_tile *x, nh_dtype to, nh_dtype from, bool saturates)
{
    if (nh_is_float(to) || !nh_is_float(from)) {
        settle(out, to, x->value, 0);
        for (int i = 0; saturates && i < out->count; i++)
            nh_tile_flags(out)[i] |= isinf(out->value[i]) ? NH_UNDECIDED : 0;
        return;
    }
    uint8_t *flags = nh_tile_flags(out);
    for (int i = 0; i < out->count; i++) {
        out->value[i] = to == NH_BOOL ? x->value[i] != 0 : trunc(x->value[i]);
        flags[i] = out->value[i] == 0 && x->value[i] != 0 ? NH_TRUNCATED : 0;
    }
    nh_rounded_check_integers(out, to);
}

/* Leaves to the exact code whatever may be undefined. */
static void reinterpret(nh_tile *out, const nh_tile *x, nh_dtype to, nh_dtype from)
{
    for (int first = 0; first < out->count; first += NH_LONGEST_RUN) {
        uint64_t elements[NH_LONGEST_RUN];
        const int count = nh_run_length(first, out->count);
        NH_LOOP(nh_store)(elements, from, 0, x->value + first, count);
        NH_LOOP(nh_load)(out->value + first, to == NH_BOOL ? NH_U8 : to, elements, 0, count);
    }
    uint8_t *flags = nh_tile_flags(out);
    for (int i = 0; i < out->count; i++)
        flags[i] = isnan(x->value[i]) || isnan(out->value[i]) ? NH_UNDECIDED : 0;
    if (!nh_is_float(to))
        nh_rounded_check_integers(out, to);
}

static void convert(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_dtype from = node->step->operands[node->k]->dtype;
    const nh_dtype to = node->step->converted[node->k];
    const nh_tile *x = nh_walker_tile(walker, node->operands[0]);
    cast(out, x, to, from, false);
    for (int i = 0; (i = nh_tile_next(out, NH_UNDECIDED, i)) < out->count; i++)
        nh_rounded_set(out, i, walker, to,
                       nh_convert(to, (nh_number){from, scalar_of(from, x->value[i])}));
}

/* Returns the relative error, which is Inf if the map has no estimate. One operation of IEEE 754 on
 * narrow floats may round to f64 first, since that has more than twice their bits and two more. */
static double estimate_map(double *out, const nh_step *step, const nh_tile *const *x)
{
    const nh_map *map = nh_step_op(step)->map;
    const double *values[NH_MOST_READ] = {0};
    bool is_narrow = true;
    for (int k = 0; k < step->operand_count; k++) {
        values[k] = x[k]->value;
        is_narrow &= nh_fits_f32(step->converted[k]);
    }
    nh_map_loop *const loop = map->loops[nh_vectors_in_use()];
    if ((!map->is_ieee && !(loop && (is_narrow || step->has_spare_bits))) ||
        (nh_step_op(step)->traits & NH_IS_RECORDED))
        return INFINITY;
    return loop ? loop(out, values, x[0]->count)
                : nh_map_each(out, map, values, step->operand_count, x[0]->count);
}

static void doubt_f64_extremes(nh_tile *out, const nh_step *step)
{
    const nh_op_info *op = nh_step_op(step);
    const double least = op->traits & NH_ADDS ? 0
                         : op->map->is_ieee   ? DBL_TRUE_MIN
                                              : NH_LEAST_ACCURATE;
    const double most = op->map->is_ieee ? DBL_MAX : 1 / NH_LEAST_ACCURATE;
    if (step->dtype != NH_F64 || op->error_class == NH_EXACT ||
        NH_LOOP(nh_are_within)(out->value, least, most, true, out->count))
        return;
    uint8_t *flags = nh_tile_flags(out);
    for (int i = 0; i < out->count; i++)
        flags[i] |= fabs(out->value[i]) >= least && fabs(out->value[i]) <= most ? 0 : NH_UNDECIDED;
}

/* A dtype of 64 bits is left to the exact code, which takes each element outside it. */
static void keep_low_bits(double *values, nh_dtype dtype, int count)
{
    const double most = (double)nh_dtypes[dtype].max;
    const double span = most - (double)nh_dtypes[dtype].min + 1;
    if (span < largest_whole)
        NH_LOOP(nh_keep_low_bits)(values, span, most, count);
}

static void round_map(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_step *step = node->step;
    const nh_tile *x[NH_MOST_READ] = {0};
    nh_walker_operands(x, walker, node, ~0U);
    if (nh_step_op(step)->traits & NH_CASTS) {
        cast(out, x[0], step->dtype, step->converted[0], step->args.saturate);
    } else if (nh_step_has(step, NH_REINTERPRETS)) {
        reinterpret(out, x[0], step->dtype, step->converted[0]);
    } else {
        const double relative = estimate_map(out->error, step, x);
        if (nh_step_op(step)->map->keeps_low_bits)
            keep_low_bits(out->error, step->dtype, out->count);
        if (isinf(relative))
            nh_rounded_doubt_all(out);
        else
            settle(out, step->dtype, out->error, step->has_spare_bits ? 0 : relative);
        doubt_f64_extremes(out, step);
    }
    for (int i = 0; (i = nh_tile_next(out, NH_UNDECIDED, i)) < out->count; i++) {
        nh_scalar operands[NH_MAX_OPERANDS] = {{0}};
        for (int k = 0; k < step->operand_count; k++)
            operands[k] = scalar_of(step->converted[k], x[k]->value[i]);
        nh_rounded_set(out, i, walker, step->dtype, nh_reference_map(step, operands, step->dtype));
    }
}

static void evaluate(nh_tile *out, nh_walker *walker, const nh_node *node)
{
    const nh_form form = nh_step_op(node->step)->form;
    if (node->kind == NH_CONVERTS) {
        convert(out, walker, node);
    } else if (form == NH_MAP) {
        round_map(out, walker, node);
    } else if (form == NH_SUM) {
        nh_round_sums(out, walker, node);
    } else if (form == NH_PICK) {
        nh_round_picks(out, walker, node);
    } else {
        nh_rounded_doubt_all(out);
        nh_round_reductions_exactly(out, walker, node);
    }
    out->is_exact = true;
}

nh_domain nh_rounded_domain(const nh_trace *trace, int first_step)
{
    return (nh_domain){trace, first_step, .takes_results = true, .converts = converts,
                       .evaluate = evaluate};
}
