#include "lib/evaluate/wide.h"
#include <assert.h>
#include <math.h>

/* Enough to add a dtype's smallest value to its largest and take it off again, with room to spare.
 */
enum { BITS_FOR_F32 = 512, BITS_FOR_F64 = 2304, RADIUS_BITS = 32 };

nh_wide nh_wide_of_program(const nh_trace *trace)
{
    nh_wide wide = {
        .trace = trace, .precision = BITS_FOR_F32, .count = trace->program->element_count};
    for (int i = trace->program->count - 1; i >= 0; i--) {
        const nh_step *step = trace->program->steps[i];
        if (step->dtype == NH_F64 && !nh_step_is_literal(step))
            wide.precision = BITS_FOR_F64;
        if (step->body && !step->args.formula) /* its inner steps are in f64 whatever its dtype */
            i = step->first_inner;
    }
    return wide;
}

nh_wide nh_wide_of_composite(const nh_trace *trace, const nh_step *composite, mpfr_prec_t precision)
{
    const int64_t first = trace->program->steps[composite->first_inner]->first_element;
    return (nh_wide){trace, precision, composite, first, .count = composite->first_element - first};
}

enum { PAGE = 256 };

/* NULL if it is not known yet. */
static const nh_ball *ball_of(const nh_wide *wide, int64_t element)
{
    nh_ball *const *page = wide->pages[(element - wide->first) / PAGE];
    return page ? page[(element - wide->first) % PAGE] : NULL;
}

/* Of an element that is known. */
static const nh_ball *known_ball(const nh_wide *wide, int64_t element)
{
    const nh_ball *ball = ball_of(wide, element);
    assert(ball);
    return ball;
}

static nh_status keep_ball(nh_wide *wide, int64_t element, nh_ball *ball, nh_error *err)
{
    nh_ball ***page = &wide->pages[(element - wide->first) / PAGE];
    if (!*page)
        NH_TRY(NH_NEW(*page, PAGE, wide->trace->arena, err));
    (*page)[(element - wide->first) % PAGE] = ball;
    return NH_OK;
}

/* Nothing is known of an opaque step but its result. A zero from a zero is taken to be that zero,
 * and so is lost if that one is. */
static bool is_beyond_knowing(const nh_trace *trace, const nh_step *step, int64_t index)
{
    if (!nh_step_is_opaque(step))
        return false;
    nh_operands in;
    nh_trace_operands(&in, trace, step);
    const nh_feeds feeds = nh_feeds_of(&in, index);
    return nh_feeds_real(&feeds, 0, 0) != 0 ||
           nh_tensor_real(&nh_trace_record(trace, step)->result, index) != 0;
}

static bool is_index(const nh_wide *wide, const nh_step *step)
{
    return wide->composite && nh_dtypes[step->dtype].category == NH_INTEGER;
}

static bool is_entry(const nh_wide *wide, const nh_step *step)
{
    return wide->composite && !is_index(wide, step) && step->operand_count > 0 &&
           step->operands[0]->index < wide->composite->first_inner;
}

/* A composite makes its comparisons anew, and takes its indices from the trace. */
static bool is_all_given(const nh_wide *wide, const nh_step *step)
{
    const nh_op_info *op = nh_step_op(step);
    const bool jumps = (op->traits & NH_DISCRETE) || step->dtype == NH_BOOL;
    return op->form == NH_INPUT || is_entry(wide, step) || is_index(wide, step) ||
           (jumps && !wide->composite);
}

bool nh_wide_computes(const nh_wide *wide, const nh_step *step)
{
    return !is_all_given(wide, step) && !nh_step_is_opaque(step);
}

bool nh_wide_is_given(nh_number *out, const nh_wide *wide, const nh_step *step, int64_t index)
{
    const nh_trace *trace = wide->trace;
    const nh_op_info *op = nh_step_op(step);
    const unsigned flags = trace->flags[step->first_element + index];
    if (!is_all_given(wide, step) && !(flags & NH_UNDEFINED) &&
        !is_beyond_knowing(trace, step, index))
        return false;
    if (is_entry(wide, step)) {
        const nh_number operand =
            nh_tensor_number(&nh_trace_record(trace, step)->operands[0].tensor, index);
        *out = (nh_number){step->dtype, nh_convert(step->dtype, operand).value};
        return true;
    }
    const bool was_lost = op->form == NH_INPUT && flags != 0 && !(flags & NH_UNDEFINED);
    *out = was_lost ? op->typed(step, index)
                    : nh_tensor_number(&nh_trace_record(trace, step)->result, index);
    return true;
}

static nh_status ball_new(nh_ball **out, mpfr_prec_t precision, nh_arena *arena, nh_error *err)
{
    const size_t size = sizeof **out + mpfr_custom_get_size(precision) + sizeof(mp_limb_t);
    nh_ball *ball = nh_arena_alloc(arena, 1, size, err);
    if (!ball)
        return NH_NO_MEMORY;
    mp_limb_t *limbs = (mp_limb_t *)(ball + 1);
    mpfr_custom_init_set(ball->radius, MPFR_ZERO_KIND, 0, RADIUS_BITS, limbs);
    mpfr_custom_init_set(ball->centre, MPFR_ZERO_KIND, 0, precision, limbs + 1);
    *out = ball;
    return NH_OK;
}

/* Adds |a * b| to the radius. An exact operand adds nothing, even beside an infinite one. */
static void widen(nh_ball *ball, mpfr_srcptr a, mpfr_srcptr b)
{
    if (!mpfr_regular_p(a) || !mpfr_regular_p(b))
        return;
    MPFR_DECL_INIT(amount, RADIUS_BITS);
    mpfr_mul(amount, a, b, MPFR_RNDA);
    mpfr_abs(amount, amount, MPFR_RNDU);
    mpfr_add(ball->radius, ball->radius, amount, MPFR_RNDU);
}

static void widen_by_power(nh_ball *ball, mpfr_srcptr a, long exponent)
{
    MPFR_DECL_INIT(power, MPFR_PREC_MIN);
    mpfr_set_ui_2exp(power, 1, exponent, MPFR_RNDN);
    widen(ball, a, power);
}

static void account_for_rounding(nh_ball *ball, int ternary)
{
    if (ternary != 0)
        widen_by_power(ball, ball->centre, 1 - mpfr_get_prec(ball->centre));
}

static const nh_ball *feed(const nh_wide *wide, const nh_feeds *feeds, int k, int64_t term)
{
    return known_ball(wide, nh_trace_feed(wide->trace, feeds, k, term));
}

/* NULL for a cofactor or a scale that the sum does not have. */
static const nh_ball *optional_feed(const nh_wide *wide, const nh_feeds *feeds, int k, int64_t term)
{
    return k == NH_NO_OPERAND ? NULL : feed(wide, feeds, k, term);
}

static bool is_vast(mpfr_srcptr x)
{
    return mpfr_regular_p(x) && mpfr_get_exp(x) > LDBL_MAX_EXP;
}

/* Each inexact operand is moved by its radius, away from zero and so from any pole there, and
 * twice the result's move is taken. Radii are tiny, so the first order is all that counts.
 * Rounding away from zero keeps even exp(-1e30) from becoming a zero. */
static void evaluate_map(nh_ball *y, const nh_wide *wide, const nh_feeds *feeds)
{
    const nh_step *step = feeds->in->step;
    const nh_map *map = nh_step_op(step)->map;
    mpfr_srcptr x[NH_MAX_OPERANDS] = {0};
    for (int k = 0; k < step->operand_count; k++)
        x[k] = feed(wide, feeds, nh_feeds_read(feeds, k) ? k : 0, 0)->centre;
    if (!map->exact) {
        double sides[NH_MAX_OPERANDS] = {0}; /* a comparison's sign, or else truth values */
        if (nh_step_has(step, NH_COMPARES | NH_TESTS_EQUALITY))
            sides[0] = mpfr_unordered_p(x[0], x[1]) ? NAN : (double)mpfr_cmp(x[0], x[1]);
        else
            for (int k = 0; k < step->operand_count; k++)
                sides[k] = !mpfr_zero_p(x[k]);
        mpfr_set_d(y->centre, map->real(sides), MPFR_RNDN);
        return;
    }
    if ((nh_step_op(step)->traits & NH_PERIODIC) && is_vast(feed(wide, feeds, 0, 0)->centre)) {
        mpfr_set_nan(y->centre); /* minutes of work, on an operand that no dtype holds */
        return;
    }
    account_for_rounding(y, map->exact(y->centre, x, MPFR_RNDA));

    for (int k = 0; k < step->operand_count; k++) {
        const nh_ball *operand = nh_feeds_read(feeds, k) ? feed(wide, feeds, k, 0) : NULL;
        if (!operand || mpfr_zero_p(operand->radius))
            continue;
        mpfr_t nudged;
        mpfr_t moved;
        mpfr_inits2(wide->precision, nudged, moved, (mpfr_ptr)NULL);
        mpfr_copysign(nudged, operand->radius, x[k], MPFR_RNDN);
        mpfr_add(nudged, nudged, x[k], MPFR_RNDA);
        x[k] = nudged;
        map->exact(moved, x, MPFR_RNDA);
        mpfr_sub(moved, moved, y->centre, MPFR_RNDA);
        widen_by_power(y, moved, 1);
        account_for_rounding(y, 1);
        x[k] = operand->centre;
        mpfr_clears(nudged, moved, (mpfr_ptr)NULL);
    }
}

/* y += a * b, where a missing b is 1. */
static void add_product(nh_ball *y, const nh_ball *a, const nh_ball *b, bool absolute)
{
    if (!b) {
        const bool negate = absolute && mpfr_signbit(a->centre);
        account_for_rounding(y, negate ? mpfr_sub(y->centre, y->centre, a->centre, MPFR_RNDA)
                                       : mpfr_add(y->centre, y->centre, a->centre, MPFR_RNDA));
        widen_by_power(y, a->radius, 0);
        return;
    }
    account_for_rounding(y, mpfr_fma(y->centre, a->centre, b->centre, y->centre, MPFR_RNDA));
    widen(y, a->radius, b->centre);
    widen(y, a->centre, b->radius);
    widen(y, a->radius, b->radius);
}

static void evaluate_sum(nh_ball *y, const nh_wide *wide, const nh_feeds *feeds)
{
    const nh_step *step = feeds->in->step;
    const nh_sum *sum = nh_step_op(step)->sum;
    const int64_t end = nh_feeds_end(feeds, sum->factor);
    if (feeds->previous >= 0)
        add_product(y, known_ball(wide, step->first_element + feeds->previous), NULL, false);
    for (int64_t term = feeds->first_term; term < end; term++)
        add_product(y, feed(wide, feeds, sum->factor, term),
                    optional_feed(wide, feeds, sum->cofactor, term), sum->absolute);

    int ternary = 0;
    if (sum->scale != NH_NO_OPERAND && end > 0) { /* a typed number, so exact */
        mpfr_srcptr scale = feed(wide, feeds, sum->scale, 0)->centre;
        ternary = mpfr_mul(y->centre, y->centre, scale, MPFR_RNDA);
        mpfr_mul(y->radius, y->radius, scale, MPFR_RNDA);
        mpfr_abs(y->radius, y->radius, MPFR_RNDU);
    } else if (sum->finish == NH_FINISH_MEAN) {
        ternary = mpfr_div_ui(y->centre, y->centre, (unsigned long)end, MPFR_RNDA);
        mpfr_div_ui(y->radius, y->radius, (unsigned long)end, MPFR_RNDU);
    } else if (sum->finish == NH_FINISH_ROOT) {
        ternary = mpfr_sqrt(y->centre, y->centre, MPFR_RNDA);
        mpfr_div(y->radius, y->radius, y->centre, MPFR_RNDU);
    }
    account_for_rounding(y, ternary);
    if (nh_feeds_read(feeds, sum->addend))
        add_product(y, feed(wide, feeds, sum->addend, 0),
                    optional_feed(wide, feeds, sum->addend_scale, 0), false);
}

static void evaluate_pick(nh_ball *y, const nh_wide *wide, const nh_feeds *feeds)
{
    const int sign = nh_step_op(feeds->in->step)->pick->sign;
    const nh_ball *best = feed(wide, feeds, 0, 0);
    for (int64_t term = 1; term < feeds->term_count && !mpfr_nan_p(best->centre); term++) {
        const nh_ball *other = feed(wide, feeds, 0, term);
        if (mpfr_nan_p(other->centre) || sign * mpfr_cmp(other->centre, best->centre) > 0)
            best = other;
    }
    add_product(y, best, NULL, false);
}

static void evaluate_product(nh_ball *y, const nh_wide *wide, const nh_feeds *feeds)
{
    if (feeds->previous < 0)
        mpfr_set_ui(y->centre, 1, MPFR_RNDN);
    else
        add_product(y, known_ball(wide, feeds->in->step->first_element + feeds->previous), NULL,
                    false);
    for (int64_t term = feeds->first_term; term < feeds->term_count; term++) {
        const nh_ball *factor = feed(wide, feeds, 0, term);
        MPFR_DECL_INIT(before, RADIUS_BITS);
        mpfr_set(before, y->radius, MPFR_RNDU);
        mpfr_set_zero(y->radius, 1);
        widen(y, before, factor->centre);
        widen(y, before, factor->radius);
        widen(y, y->centre, factor->radius);
        account_for_rounding(y, mpfr_mul(y->centre, y->centre, factor->centre, MPFR_RNDA));
    }
}

static void evaluate(nh_ball *y, const nh_wide *wide, const nh_feeds *feeds)
{
    const nh_step *step = feeds->in->step;
    switch (nh_step_op(step)->form) {
    case NH_SUM:
        evaluate_sum(y, wide, feeds);
        break;
    case NH_PICK:
        evaluate_pick(y, wide, feeds);
        break;
    case NH_GATHER:
        add_product(y, feed(wide, feeds, feeds->copied, 0), NULL, false);
        break;
    case NH_PRODUCT:
        evaluate_product(y, wide, feeds);
        break;
    case NH_COMPOSITE:
        add_product(y, known_ball(wide, step->body->first_element + feeds->index), NULL, false);
        break;
    default:
        evaluate_map(y, wide, feeds);
    }
}

/* A value near the end of MPFR's range has no room for a radius, and is never taken for a zero. A
 * composite's caller can raise the precision, so there a zero is not presumed until the radius is
 * too small for any f64 to bring back into range. */
static void settle_radius(nh_ball *y, const nh_wide *wide)
{
    const bool is_tiniest =
        mpfr_regular_p(y->centre) && mpfr_get_exp(y->centre) < mpfr_get_emin() / 2;
    const bool holds_zero = mpfr_number_p(y->centre) && mpfr_regular_p(y->radius) && !is_tiniest &&
                            mpfr_cmpabs(y->centre, y->radius) <= 0;
    const bool is_zero =
        holds_zero && (!wide->composite || mpfr_get_exp(y->radius) < -BITS_FOR_F64);
    y->may_hide_zero |= holds_zero && !is_zero;
    if (is_zero)
        mpfr_set_zero(y->centre, 1);
    if (is_zero || is_tiniest || !mpfr_number_p(y->centre) || mpfr_nan_p(y->radius))
        mpfr_set_zero(y->radius, 1);
}

static nh_status push(nh_wide *wide, int64_t element, nh_error *err)
{
    if (wide->pending_count == wide->pending_capacity) {
        NH_TRY(NH_GROW(wide->pending, wide->pending_capacity, wide->trace->arena, err));
        wide->pending_capacity++;
    }
    wide->pending[wide->pending_count++] = element;
    return NH_OK;
}

static nh_status set_given(nh_wide *wide, int64_t element, nh_number number, nh_error *err)
{
    nh_ball *ball = NULL;
    NH_TRY(ball_new(&ball, 64, wide->trace->arena, err));
    if (nh_is_float(number.dtype))
        mpfr_set_d(ball->centre, number.value.real, MPFR_RNDN);
    else if (nh_exceeds_i64(number.dtype))
        mpfr_set_uj(ball->centre, (uint64_t)number.value.integer, MPFR_RNDN);
    else
        mpfr_set_sj(ball->centre, number.value.integer, MPFR_RNDN);
    return keep_ball(wide, element, ball, err);
}

/* Evaluates the element if all that feed it are known, and otherwise pushes those that are not. */
static nh_status attempt(nh_wide *wide, int64_t element, nh_error *err)
{
    const nh_trace *trace = wide->trace;
    const nh_step *step = nh_program_maker(trace->program, element);
    nh_number given;
    if (nh_wide_is_given(&given, wide, step, element - step->first_element))
        return set_given(wide, element, given, err);
    if (wide->in.step != step)
        nh_trace_operands(&wide->in, trace, step);
    const nh_feeds feeds = nh_feeds_of(&wide->in, element - step->first_element);
    const int64_t before = wide->pending_count;
    bool may_hide_zero = false;
    for (nh_feed_cursor at = {0}; nh_trace_next_feed(&at, trace, &feeds);) {
        const nh_ball *known = ball_of(wide, at.element);
        if (known)
            may_hide_zero |= known->may_hide_zero;
        else
            NH_TRY(push(wide, at.element, err));
    }
    if (wide->pending_count > before)
        return NH_OK;

    nh_ball *y = NULL;
    NH_TRY(ball_new(&y, wide->precision, trace->arena, err));
    y->may_hide_zero = may_hide_zero;
    evaluate(y, wide, &feeds);
    settle_radius(y, wide);
    return keep_ball(wide, element, y, err);
}

/* With a stack of its own: a chain of dependencies can be as long as the program. */
nh_status nh_wide_evaluate(const nh_ball **out, nh_wide *wide, int64_t element, nh_error *err)
{
    if (!wide->pages)
        wide->pages =
            nh_arena_sparse(wide->trace->arena, wide->count / PAGE + 1, sizeof *wide->pages, err);
    if (!wide->pages)
        return NH_NO_MEMORY;
    NH_TRY(push(wide, element, err));
    while (wide->pending_count > 0) {
        NH_TRY(nh_trace_poll(wide->trace, err));
        const int64_t top = wide->pending[wide->pending_count - 1];
        if (ball_of(wide, top))
            wide->pending_count--;
        else
            NH_TRY(attempt(wide, top, err));
    }
    *out = ball_of(wide, element);
    return NH_OK;
}
