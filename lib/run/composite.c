#include "lib/run/composite.h"

#include <math.h>

#include "lib/reference/reference.h"
#include "lib/run/ideal.h"

/* Only a system so ill-conditioned that no lower precision bounds its error reaches the last. */
enum { FIRST_BITS = 160, MOST_BITS = 1 << 16 };

typedef struct {
    nh_trace *trace;
    const nh_step *step;
    const nh_format *format;
    nh_array *result;
    bool *is_settled;
    int64_t unsettled;
} computation;

static void settle(computation *it, int64_t index, nh_flagged element)
{
    nh_scalar_store(it->result->dtype, it->result->data, index, element.value);
    it->trace->flags[it->step->first_element + index] = (uint16_t)element.flags;
    it->is_settled[index] = true;
    it->unsettled--;
}

/* An error of a quarter ULP, and then a rounding, stay within one. */
static bool is_close_enough(const computation *it, long double value, long double error)
{
    return error <= fmaxl(ldexpl(fabsl(value), -it->format->precision - 2),
                          nh_format_min_subnormal(it->format) / 4.0L);
}

/* The inner steps' own f64 result serves where the estimates vouch for it. They use the C library,
 * which is among the things judged, so they never supply a value. */
static nh_status settle_in_f64(computation *it, nh_error *err)
{
    const nh_program *program = it->trace->program;
    const nh_step *body = it->step->body;
    nh_ideal ideal;
    NH_TRY(nh_ideal_init(&ideal, nh_wide_of_composite(it->trace, it->step, FIRST_BITS), err));
    for (int i = it->step->first_inner; i < it->step->index; i++) {
        nh_operands in;
        if (nh_step_element_count(program->steps[i]) == 0)
            continue;
        nh_trace_operands(&in, it->trace, program->steps[i]);
        nh_ideal_estimate(&ideal, &in);
    }
    for (int64_t i = 0; i < nh_step_element_count(body); i++) {
        const nh_estimate estimate = *nh_ideal_at(&ideal, body->first_element + i);
        const double value = nh_tensor_real(&nh_trace_record(it->trace, body)->result, i);
        const bool is_same = value == estimate.value || (isnan(value) && isnan(estimate.value));
        if ((is_same && estimate.error == 0) ||
            (isfinite(value) &&
             is_close_enough(it, value, fabs(value - estimate.value) + estimate.error)))
            settle(it, i, nh_round(it->format, value));
    }
    return NH_OK;
}

/* Whether a residue is zero decides between NaN and Inf when it meets a pole. */
static bool is_certain(const computation *it, const nh_ball *ball)
{
    if (!mpfr_number_p(ball->centre))
        return !ball->may_hide_zero;
    return is_close_enough(it, mpfr_get_ld(ball->centre, MPFR_RNDZ),
                           mpfr_get_ld(ball->radius, MPFR_RNDU));
}

static nh_status settle_in_mpfr(computation *it, mpfr_prec_t precision, nh_error *err)
{
    nh_wide wide = nh_wide_of_composite(it->trace, it->step, precision);
    for (int64_t i = 0; i < nh_step_element_count(it->step); i++) {
        const nh_ball *ball = NULL;
        if (it->is_settled[i])
            continue;
        NH_TRY(nh_wide_evaluate(&ball, &wide, it->step->body->first_element + i, err));
        if (precision < MOST_BITS && !is_certain(it, ball))
            continue;
        MPFR_DECL_INIT(cut, NH_ROUNDING_BITS);
        int ternary = mpfr_set(cut, ball->centre, MPFR_RNDZ);
        if (mpfr_regular_p(cut) && mpfr_cmpabs(ball->centre, ball->radius) <= 0) {
            mpfr_set_zero(cut, 1); /* a residue's sign means nothing */
            ternary = 0;
        }
        settle(it, i, nh_round_mpfr(it->format, cut, ternary));
    }
    return NH_OK;
}

nh_status nh_composite_compute(nh_array *result, nh_trace *trace, const nh_step *step,
                               nh_error *err)
{
    if (step->args.formula) {
        const nh_tensor *value = &nh_trace_record(trace, step->body)->result;
        memcpy(result->data, value->data, nh_tensor_bytes(value));
        return NH_OK;
    }
    computation it = {trace, step, &nh_dtypes[step->dtype].format, result,
                      .unsettled = nh_step_element_count(step)};
    NH_TRY(NH_NEW(it.is_settled, it.unsettled, trace->arena, err));
    const nh_arena_mark mark = nh_arena_here(trace->arena);
    NH_TRY(settle_in_f64(&it, err));
    for (mpfr_prec_t precision = FIRST_BITS; it.unsettled > 0; precision *= 3) {
        nh_arena_rewind(trace->arena, mark);
        NH_TRY(settle_in_mpfr(&it, precision, err));
    }
    return NH_OK;
}
