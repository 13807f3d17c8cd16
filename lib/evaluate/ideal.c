#include "lib/evaluate/ideal.h"

#include "lib/evaluate/ideal_sums.h"
#include "lib/evaluate/ideal_tiles.h"
#include "lib/evaluate/loops/estimates.h"
#include "lib/reference/loops/floats.h"

/* Covers the C library's functions as well as a single rounding. */
static const double relative_error = 4 * DBL_EPSILON;

/* Below this, a result may stand for one that f64 lost. */
static const double least_plain = 0x1p-900;

/* Above this, one that is not clear of zero is worth a trip to wide.c. */
static const double least_vanishing = 0x1p-400;

nh_status nh_ideal_init(nh_ideal *ideal, const nh_trace *trace, nh_error *err)
{
    const nh_program *program = trace->program;
    *ideal = (nh_ideal){.trace = trace, .wide = nh_wide_of_program(trace)};
    NH_TRY(NH_NEW(ideal->is_vanishing, program->element_count, trace->arena, err));
    NH_TRY(NH_NEW(ideal->values, program->element_count, trace->arena, err));
    NH_TRY(NH_NEW(ideal->errors, program->element_count, trace->arena, err));
    NH_TRY(NH_NEW(ideal->tiles, program->count, trace->arena, err));
    for (int i = 0; i < program->count; i++) {
        const int64_t first = program->steps[i]->first_element;
        ideal->tiles[i] = (nh_tile){.value = ideal->values + first, .error = ideal->errors + first};
    }
    return NH_OK;
}

static nh_estimate of_number(nh_number number)
{
    const double value = nh_scalar_real(number.dtype, number.value);
    const bool is_exact = nh_is_float(number.dtype) || fabs(value) < 0x1p53;
    return (nh_estimate){value, is_exact ? 0 : fabs(value) * DBL_EPSILON};
}

/* How far the result moves when one operand goes to either end of its range. */
static double sensitivity(const nh_map *map, double *x, int k, double error, double y)
{
    const double centre = x[k];
    double moved = 0;
    for (int side = -1; side <= 1; side += 2) {
        x[k] = centre + side * (error + fabs(centre) * DBL_EPSILON);
        const double other = map->real(x);
        if (other != y && !(isnan(other) && isnan(y)))
            moved = isfinite(other - y) ? fmax(moved, fabs(other - y)) : INFINITY;
    }
    x[k] = centre;
    return moved;
}

/* Whether `picked` is amax's or amin's choice of `element`, with no other term near enough to be in
 * doubt. Their difference is then exactly zero, which spares each softmax a trip to wide.c. */
static bool is_pick_of(const nh_ideal *ideal, int64_t picked, int64_t element)
{
    const nh_step *step = nh_program_maker(ideal->trace->program, picked);
    if (nh_step_op(step)->form != NH_PICK || !(nh_step_op(step)->traits & NH_SELECTS))
        return false;
    const nh_estimate best = nh_ideal_at(ideal, element);
    nh_operands in;
    nh_trace_operands(&in, ideal->trace, step);
    const nh_feeds feeds = nh_feeds_of(&in, picked - step->first_element);
    bool is_among = false;
    for (nh_feed_cursor at = {0}; nh_trace_next_feed(&at, ideal->trace, &feeds);) {
        const nh_estimate other = nh_ideal_at(ideal, at.element);
        is_among = is_among || at.element == element;
        if (at.element != element &&
            !(nh_step_op(step)->pick->sign * (best.value - other.value) > best.error + other.error))
            return false;
    }
    return is_among;
}

static bool subtracts_itself(const nh_ideal *ideal, const nh_feeds *feeds)
{
    if (feeds->in->step->op != NH_OP_SUB)
        return false;
    const int64_t a = nh_trace_feed(ideal->trace, feeds, 0, 0);
    const int64_t b = nh_trace_feed(ideal->trace, feeds, 1, 0);
    return a == b || is_pick_of(ideal, b, a);
}

/* The ends of an operand's range stand for all of it if the range is small, or if the result is
 * piecewise linear in the operand. Any other range might hide a pole or a turning point. */
static bool is_too_loose(const nh_op_info *op, int k, nh_estimate operand)
{
    const bool is_linear = op->error_class == NH_EXACT || (op->traits & (NH_ADDS | NH_CASTS)) ||
                           ((op->traits & NH_MULTIPLIES) && k == 0);
    return isinf(operand.error) || (!is_linear && operand.error > fabs(operand.value) / 4);
}

/* Two equal estimates may well be of one element, whose errors add up in any run. */
static double error_brought(const nh_step *step, double *x, const double *errors, double y)
{
    const bool adds_up = x[0] == x[1] && errors[0] == errors[1];
    double error = 0;
    for (int k = 0; k < step->operand_count; k++) {
        if (errors[k] == 0)
            continue;
        const double moved = sensitivity(nh_step_op(step)->map, x, k, errors[k], y);
        error = adds_up || error == 0 ? error + moved : hypot(error, moved);
    }
    return error;
}

static bool never_rounds(const nh_op_info *op)
{
    return op->error_class == NH_EXACT || (op->traits & NH_CASTS);
}

static nh_estimate rounded(double y, double error)
{
    return (nh_estimate){y, error + fabs(y) * relative_error + 4 * DBL_TRUE_MIN};
}

static nh_estimate estimate_map(const nh_ideal *ideal, const nh_feeds *feeds)
{
    const nh_step *step = feeds->in->step;
    const nh_op_info *op = nh_step_op(step);
    double x[NH_MAX_OPERANDS] = {0};
    double errors[NH_MAX_OPERANDS] = {0};
    bool is_loose = false;
    bool has_zero = false;
    bool has_special = false;
    for (int k = 0; k < step->operand_count; k++) {
        if (!nh_feeds_read(feeds, k))
            continue;
        const nh_estimate operand = nh_ideal_feed(ideal, feeds, k, 0);
        is_loose = is_loose || is_too_loose(op, k, operand);
        x[k] = operand.value;
        errors[k] = operand.error;
        has_zero = has_zero || nh_estimate_is_zero(operand);
        has_special = has_special || !isfinite(operand.value);
    }
    const double y = op->map->real(x);
    if (y == 0 && errors[0] > 0 && subtracts_itself(ideal, feeds))
        return (nh_estimate){0, 0};
    if (is_loose && nh_op_multiplies_elements(op))
        return nh_estimate_multiply((nh_estimate){x[0], errors[0]}, (nh_estimate){x[1], errors[1]});
    if (is_loose)
        return nh_estimate_unbounded(y);
    const double error = error_brought(step, x, errors, y);
    if (!isfinite(y))
        return has_special && error == 0 ? (nh_estimate){y, 0} : NH_ESTIMATE_UNKNOWN;
    const bool is_true_zero =
        y == 0 && error == 0 &&
        (has_zero || has_special || (errors[0] + errors[1] == 0 && (op->traits & NH_ADDS)));
    return never_rounds(op) || is_true_zero ? (nh_estimate){y, error} : rounded(y, error);
}

static nh_estimate estimate_product(const nh_ideal *ideal, const nh_feeds *feeds)
{
    nh_estimate product =
        feeds->previous < 0 ? (nh_estimate){1, 0}
                            : nh_ideal_at(ideal, feeds->in->step->first_element + feeds->previous);
    for (int64_t term = feeds->first_term; term < feeds->term_count; term++)
        product = nh_estimate_multiply(product, nh_ideal_feed(ideal, feeds, 0, term));
    return product;
}

static nh_estimate estimate_pick(const nh_ideal *ideal, const nh_feeds *feeds)
{
    const int sign = nh_step_op(feeds->in->step)->pick->sign;
    nh_estimate best = nh_ideal_feed(ideal, feeds, 0, 0);
    for (int64_t term = 1; term < feeds->term_count; term++) {
        const nh_estimate other = nh_ideal_feed(ideal, feeds, 0, term);
        const double error = fmax(best.error, other.error);
        const bool is_close =
            isinf(error) || fabs(other.value - best.value) <= other.error + best.error;
        if (isnan(other.value) || sign * other.value > sign * best.value)
            best = other;
        best.error = is_close ? error : best.error;
    }
    return best;
}

static nh_estimate estimate_element(const nh_ideal *ideal, const nh_operands *in, int64_t index)
{
    nh_number given;
    if (nh_wide_is_given(&given, &ideal->wide, in->step, index))
        return of_number(given);
    const nh_feeds feeds = nh_feeds_of(in, index);
    switch (nh_step_op(in->step)->form) {
    case NH_SUM:
        return nh_ideal_sum(ideal, &feeds);
    case NH_PRODUCT:
        return estimate_product(ideal, &feeds);
    case NH_COMPOSITE:
        return nh_ideal_at(ideal, in->step->body->first_element + index);
    case NH_GATHER:
        return nh_ideal_feed(ideal, &feeds, feeds.copied, 0);
    case NH_PICK:
        return estimate_pick(ideal, &feeds);
    default:
        return estimate_map(ideal, &feeds);
    }
}

static bool is_clear_of_zero(nh_estimate x)
{
    return isfinite(x.value) && fabs(x.value) > x.error * NH_ZERO_MARGIN;
}

/* Whether a function gave 0 only because f64 underflowed, as exp(-1e9) does. */
static bool underflows_f64(const nh_ideal *ideal, const nh_feeds *feeds)
{
    const nh_step *step = feeds->in->step;
    MPFR_DECL_INIT(first, DBL_MANT_DIG);
    MPFR_DECL_INIT(last, DBL_MANT_DIG);
    MPFR_DECL_INIT(y, MPFR_PREC_MIN);
    mpfr_set_d(first, nh_ideal_feed(ideal, feeds, 0, 0).value, MPFR_RNDN);
    mpfr_set_d(last, nh_ideal_feed(ideal, feeds, step->operand_count - 1, 0).value, MPFR_RNDN);
    nh_step_op(step)->map->exact(y, (mpfr_srcptr[]){first, last}, MPFR_RNDA);
    return mpfr_regular_p(y);
}

/* Proves that a result too small for f64 is not zero. Without this, a mask of -1e9 would send all
 * that comes before its softmax to wide.c. */
static bool is_vanishing(const nh_ideal *ideal, const nh_operands *in, int64_t index)
{
    const nh_step *step = in->step;
    const nh_op_info *op = nh_step_op(step);
    const nh_estimate result = nh_ideal_at(ideal, step->first_element + index);
    if (!(fabs(result.value) + result.error < least_vanishing) || result.error == 0 ||
        is_clear_of_zero(result))
        return false;
    if (step->body)
        return ideal->is_vanishing[step->body->first_element + index];
    if (op->form == NH_GATHER) {
        const nh_feeds feeds = nh_feeds_of(in, index);
        return feeds.copied != NH_NO_OPERAND &&
               ideal->is_vanishing[nh_trace_feed(ideal->trace, &feeds, feeds.copied, 0)];
    }
    const bool keeps_nonzero = op->traits & (NH_MULTIPLIES | NH_CASTS);
    if (op->form != NH_MAP || !(keeps_nonzero || op->error_class == NH_LIBRARY))
        return false;
    const nh_feeds feeds = nh_feeds_of(in, index);
    for (nh_feed_cursor at = {0}; nh_trace_next_feed(&at, ideal->trace, &feeds);) {
        if (!is_clear_of_zero(nh_ideal_at(ideal, at.element)) &&
            !(keeps_nonzero && ideal->is_vanishing[at.element]))
            return false;
    }
    return keeps_nonzero || underflows_f64(ideal, &feeds);
}

/* Such a loop stops shrinking at NH_LEAST_ACCURATE, and is zero only where its operand is. */
static bool stands_in(nh_ideal *ideal, const nh_step *step, int64_t index)
{
    const nh_map *map = nh_ideal_stand_in(step);
    if (!map)
        return false;
    const nh_estimate x = nh_ideal_at(
        ideal, nh_snapshot_element(nh_trace_record(ideal->trace, step)->operands, index));
    const double ends[] = {x.value, x.value + (x.error + fabs(x.value) * DBL_EPSILON)};
    double y[NH_COUNT(ends)];
    const double relative =
        map->loops[NH_VECTORS_PORTABLE](y, (const double *[]){ends}, NH_COUNT(ends));
    if (!is_clear_of_zero(x) || !(fabs(x.value) > least_vanishing))
        return false;
    const bool vanishes = ideal->is_vanishing[step->first_element + index] =
        fabs(y[0]) < NH_LEAST_ACCURATE;
    nh_ideal_set(ideal, step->first_element + index,
                 vanishes ? (nh_estimate){0, NH_LEAST_ACCURATE}
                          : (nh_estimate){y[0], fabs(y[1] - y[0]) + fabs(y[0]) * relative});
    return true;
}

static void estimate_slowly(nh_ideal *ideal, const nh_operands *in, int64_t index)
{
    const int64_t element = in->step->first_element + index;
    if (!nh_trace_is_undefined(ideal->trace, element) && stands_in(ideal, in->step, index))
        return;
    const nh_estimate estimate = estimate_element(ideal, in, index);
    nh_ideal_set(ideal, element,
                 isfinite(estimate.error) ? estimate : nh_estimate_unbounded(estimate.value));
    if (is_vanishing(ideal, in, index))
        ideal->is_vanishing[element] = true;
}

/* Most maps of a small program read inputs, which are exact. If these and the result are finite and
 * that is not tiny, all of estimate_map comes down to the op's own rounding. */
static void estimate_maps(nh_ideal *ideal, const nh_operands *in)
{
    const nh_step *step = in->step;
    const nh_op_info *op = nh_step_op(step);
    const nh_snapshot *operands = nh_trace_record(ideal->trace, step)->operands;
    const bool rounds = !never_rounds(op);
    for (int64_t i = 0; i < nh_step_element_count(step); i++) {
        double x[NH_MAX_OPERANDS];
        bool is_plain = !nh_trace_is_undefined(ideal->trace, step->first_element + i);
        for (int k = 0; k < step->operand_count; k++) {
            const nh_estimate operand = nh_ideal_at(
                ideal, nh_snapshot_element(&operands[k], nh_loop_offset(&in->walk.elements, k, i)));
            x[k] = operand.value;
            is_plain = is_plain && operand.error == 0 && isfinite(operand.value);
        }
        const double y = is_plain ? op->map->real(x) : NAN;
        if (isfinite(y) && (!rounds || fabs(y) > least_plain))
            nh_ideal_set(ideal, step->first_element + i,
                         rounds ? rounded(y, 0) : (nh_estimate){y, 0});
        else
            estimate_slowly(ideal, in, i);
    }
}

nh_status nh_ideal_estimate(nh_ideal *ideal, const nh_operands *in, nh_error *err)
{
    const nh_step *step = in->step;
    const bool has_tiles = nh_ideal_has_tiles(ideal, step);
    if (has_tiles) {
        NH_TRY(nh_ideal_by_tiles(ideal, in, err));
    } else if (nh_step_op(step)->form == NH_MAP && nh_wide_computes(&ideal->wide, step)) {
        estimate_maps(ideal, in);
        return NH_OK;
    }
    const bool is_begun = has_tiles || nh_ideal_quick_sums(ideal, in);
    for (int64_t i = 0; i < nh_step_element_count(step) && !ideal->tiles[step->index].is_exact;
         i++) {
        if (!is_begun || !isfinite(ideal->errors[step->first_element + i]))
            estimate_slowly(ideal, in, i);
    }
    return NH_OK;
}

bool nh_ideal_take_input(nh_ideal *ideal, const nh_step *step)
{
    const nh_tensor *stored = &nh_trace_record(ideal->trace, step)->result;
    const int64_t count = nh_step_element_count(step);
    bool is_plain = step->args.data || !nh_trace_flags_of(ideal->trace, step);
    for (int64_t first = 0; is_plain && first < count; first += NH_LONGEST_RUN) {
        double *values = ideal->values + step->first_element + first;
        const int length = nh_run_length(first, count);
        is_plain = NH_LOOP(nh_load)(values, stored->dtype, stored->data, first, length) &&
                   NH_LOOP(nh_are_within)(values, 0, DBL_MAX, true, length);
    }
    return ideal->tiles[step->index].is_exact = is_plain;
}

nh_status nh_ideal_value(long double *out, nh_ideal *ideal, int64_t element, double tolerance,
                         nh_error *err)
{
    *out = ideal->values[element];
    if (nh_estimate_is_within(nh_ideal_at(ideal, element), tolerance))
        return NH_OK;
    if (ideal->is_vanishing[element]) {
        *out = LDBL_MIN;
        return NH_OK;
    }
    const nh_ball *ball = NULL;
    NH_TRY(nh_wide_evaluate(&ball, &ideal->wide, element, err));
    const bool is_regular = mpfr_regular_p(ball->centre);
    *out = mpfr_get_ld(ball->centre, MPFR_RNDN);
    if (is_regular && (*out == 0 || isinf(*out)))
        *out = mpfr_get_ld(ball->centre, *out == 0 ? MPFR_RNDA : MPFR_RNDZ);

    /* Later steps start from the better estimate, which keeps bounds from growing with depth. */
    const double value = (double)*out;
    const double error =
        mpfr_get_d(ball->radius, MPFR_RNDU) + fabs(value) * DBL_EPSILON + DBL_TRUE_MIN;
    nh_ideal_set(ideal, element,
                 is_regular && !isfinite(error) ? NH_ESTIMATE_UNKNOWN
                                                : (nh_estimate){value, is_regular ? error : 0});
    return NH_OK;
}
