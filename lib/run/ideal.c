#include "lib/run/ideal.h"

#include <math.h>

static const nh_estimate unknown = {NAN, INFINITY};

/* A value that f64 reached without overflow, though its bound has grown useless. */
static nh_estimate unbounded(double value)
{
    return isfinite(value) ? (nh_estimate){value, INFINITY} : unknown;
}

/* Covers the C library's functions as well as a single rounding. */
static const double relative_error = 4 * DBL_EPSILON;

nh_status nh_ideal_init(nh_ideal *ideal, nh_wide wide, nh_error *err)
{
    *ideal = (nh_ideal){.trace = wide.trace, .wide = wide};
    return NH_NEW(ideal->estimates, wide.count, wide.trace->arena, err);
}

static nh_estimate of_number(nh_number number)
{
    const double value = nh_scalar_real(number.dtype, number.value);
    const bool is_exact = nh_is_float(number.dtype) || fabs(value) < 0x1p53;
    return (nh_estimate){value, is_exact ? 0 : fabs(value) * DBL_EPSILON};
}

static nh_estimate feed(const nh_ideal *ideal, const nh_feeds *feeds, int k, int64_t term)
{
    if (k == NH_NO_OPERAND)
        return (nh_estimate){1, 0};
    return *nh_ideal_at(ideal, nh_trace_feed(ideal->trace, feeds, k, term));
}

static bool is_exact_zero(nh_estimate x)
{
    return x.value == 0 && x.error == 0;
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
    const nh_estimate best = *nh_ideal_at(ideal, element);
    nh_operands in;
    nh_trace_operands(&in, ideal->trace, step);
    const nh_feeds feeds = nh_feeds_of(&in, picked - step->first_element);
    bool is_among = false;
    for (nh_feed_cursor at = {0}; nh_trace_next_feed(&at, ideal->trace, &feeds);) {
        const nh_estimate other = *nh_ideal_at(ideal, at.element);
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

/* The ends of an operand's range stand for all of it. That holds for a small range, and a large
 * one, which might hide a pole or a turning point, is left to wide.c. */
static nh_estimate estimate_map(const nh_ideal *ideal, const nh_feeds *feeds)
{
    const nh_step *step = feeds->in->step;
    const nh_op_info *op = nh_step_op(step);
    const bool never_rounds = op->error_class == NH_EXACT || (op->traits & NH_CASTS);
    double x[NH_MAX_OPERANDS] = {0};
    double errors[NH_MAX_OPERANDS] = {0};
    bool is_loose = false;
    bool has_zero = false;
    bool has_special = false;
    for (int k = 0; k < step->operand_count; k++) {
        if (!nh_feeds_read(feeds, k))
            continue;
        const nh_estimate operand = feed(ideal, feeds, k, 0);
        is_loose = is_loose || isinf(operand.error) || operand.error > fabs(operand.value) / 4;
        x[k] = operand.value;
        errors[k] = operand.error;
        has_zero = has_zero || is_exact_zero(operand);
        has_special = has_special || !isfinite(operand.value);
    }
    const double y = op->map->real(x);
    if (y == 0 && errors[0] > 0 && subtracts_itself(ideal, feeds))
        return (nh_estimate){0, 0};
    if (is_loose)
        return unbounded(y);
    double error = 0;
    bool is_from_exact = true;
    for (int k = 0; k < step->operand_count; k++) {
        error += errors[k] > 0 ? 2 * sensitivity(op->map, x, k, errors[k], y) : 0;
        is_from_exact = is_from_exact && errors[k] == 0;
    }
    if (!isfinite(y))
        return has_special && error == 0 ? (nh_estimate){y, 0} : unknown;
    const bool is_true_zero =
        y == 0 && error == 0 &&
        (has_zero || has_special || (is_from_exact && (op->traits & NH_ADDS)));
    if (never_rounds || is_true_zero)
        return (nh_estimate){y, error};
    return (nh_estimate){y, error + fabs(y) * relative_error + 4 * DBL_TRUE_MIN};
}

static nh_estimate multiply(nh_estimate a, nh_estimate b)
{
    const double product = a.value * b.value;
    if (isinf(a.error) || isinf(b.error))
        return unbounded(product);
    if (!isfinite(a.value) || !isfinite(b.value))
        return a.error > fabs(a.value) || b.error > fabs(b.value) ? unknown
                                                                  : (nh_estimate){product, 0};
    if (is_exact_zero(a) || is_exact_zero(b))
        return (nh_estimate){0, 0};
    const double error = a.error * (fabs(b.value) + b.error) + b.error * fabs(a.value);
    return (nh_estimate){product, error + fabs(product) * DBL_EPSILON + DBL_MIN};
}

static nh_estimate add(nh_estimate a, nh_estimate b)
{
    const double sum = a.value + b.value;
    if (isinf(a.error) || isinf(b.error))
        return unbounded(sum);
    if (!isfinite(a.value) || !isfinite(b.value))
        return (nh_estimate){sum, 0};
    return (nh_estimate){sum, a.error + b.error + fabs(sum) * DBL_EPSILON};
}

static nh_estimate estimate_sum(const nh_ideal *ideal, const nh_feeds *feeds)
{
    const nh_step *step = feeds->in->step;
    const nh_sum *sum = nh_step_op(step)->sum;
    const int64_t end = nh_feeds_end(feeds, sum->factor);
    nh_estimate total = {0, 0};
    if (feeds->previous >= 0)
        total = *nh_ideal_at(ideal, step->first_element + feeds->previous);
    for (int64_t term = feeds->first_term; term < end; term++) {
        nh_estimate factor = feed(ideal, feeds, sum->factor, term);
        factor.value = sum->absolute ? fabs(factor.value) : factor.value;
        total = add(total, sum->cofactor == NH_NO_OPERAND
                               ? factor
                               : multiply(factor, feed(ideal, feeds, sum->cofactor, term)));
    }
    if (sum->scale != NH_NO_OPERAND && end > 0)
        total = multiply(total, feed(ideal, feeds, sum->scale, 0));
    if (nh_feeds_read(feeds, sum->addend))
        total = add(total, multiply(feed(ideal, feeds, sum->addend, 0),
                                    feed(ideal, feeds, sum->addend_scale, 0)));
    if (sum->finish == NH_FINISH_MEAN)
        return multiply(total, (nh_estimate){1 / (double)end, end ? DBL_EPSILON / (double)end : 0});
    if (sum->finish != NH_FINISH_ROOT || is_exact_zero(total) || !isfinite(total.value))
        return total;
    const double root = sqrt(total.value);
    return (nh_estimate){root, total.error / root + root * DBL_EPSILON};
}

static nh_estimate estimate_product(const nh_ideal *ideal, const nh_feeds *feeds)
{
    nh_estimate product = {1, 0};
    for (int64_t term = 0; term < feeds->term_count; term++)
        product = multiply(product, feed(ideal, feeds, 0, term));
    return product;
}

static nh_estimate estimate_pick(const nh_ideal *ideal, const nh_feeds *feeds)
{
    const int sign = nh_step_op(feeds->in->step)->pick->sign;
    nh_estimate best = feed(ideal, feeds, 0, 0);
    for (int64_t term = 1; term < feeds->term_count; term++) {
        const nh_estimate other = feed(ideal, feeds, 0, term);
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
        return estimate_sum(ideal, &feeds);
    case NH_PRODUCT:
        return estimate_product(ideal, &feeds);
    case NH_COMPOSITE:
        return *nh_ideal_at(ideal, in->step->body->first_element + index);
    case NH_PICK:
        return estimate_pick(ideal, &feeds);
    default:
        return estimate_map(ideal, &feeds);
    }
}

void nh_ideal_estimate(nh_ideal *ideal, const nh_operands *in)
{
    const int64_t count = nh_step_element_count(in->step);
    for (int64_t i = 0; i < count; i++) {
        const nh_estimate estimate = estimate_element(ideal, in, i);
        *nh_ideal_at(ideal, in->step->first_element + i) =
            isfinite(estimate.error) ? estimate : unbounded(estimate.value);
    }
}

nh_status nh_ideal_value(long double *out, nh_ideal *ideal, int64_t element, double tolerance,
                         nh_error *err)
{
    nh_estimate *estimate = nh_ideal_at(ideal, element);
    *out = estimate->value;
    if (estimate->error == 0 || estimate->error <= tolerance * fabs(estimate->value) ||
        (isinf(tolerance) && isfinite(estimate->value)))
        return NH_OK;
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
    *estimate =
        is_regular && !isfinite(error) ? unknown : (nh_estimate){value, is_regular ? error : 0};
    return NH_OK;
}
