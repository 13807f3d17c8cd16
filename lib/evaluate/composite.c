#include "lib/evaluate/composite.h"

#include <math.h>
#include <stdatomic.h>

#include "lib/evaluate/estimated.h"
#include "lib/evaluate/evaluation.h"
#include "lib/evaluate/loops/estimates.h"
#include "lib/evaluate/tiled.h"
#include "lib/evaluate/wide.h"
#include "lib/reference/loops/floats.h"
#include "lib/reference/reference.h"

/* Only a system so ill-conditioned that no lower precision bounds its error reaches the last. */
enum { FIRST_BITS = 160, MOST_BITS = 1 << 16 };

/* MPFR's values are dropped whenever they have grown to this many bytes. */
enum { MOST_KEPT = 64 << 20 };

/* In place of an element's flags. */
enum { UNSETTLED = NH_UNDECIDED };

typedef struct {
    nh_trace *trace;
    const nh_step *step;
    nh_array *result;
    uint16_t *flags;
    /* An error of a quarter ULP, and then a rounding, stay within one. */
    double relative, absolute;
    atomic_int_fast64_t unsettled;
} computation;

static void settle_tile(void *context, const nh_visit *visit)
{
    computation *it = context;
    const nh_tile *estimates = nh_visit_tile(visit);
    nh_tile *out = nh_visit_room(visit, 1);
    if (!out)
        return;
    out->count = visit->count;
    out->has_flags = NH_LOOP(nh_settle)(out->value, out->flags, it->step->dtype, estimates->value,
                                        NULL, 0, out->count);
    for (int i = 0; (i = nh_tile_next(out, NH_UNDECIDED, i)) < out->count; i++) {
        out->value[i] = nh_mpfr_nan();
        out->flags[i] = 0;
    }
    if (!estimates->is_exact && !NH_LOOP(nh_are_close)(estimates->value, estimates->error,
                                                       it->relative, it->absolute, out->count)) {
        uint8_t *flags = nh_tile_flags(out);
        int unsettled = 0;
        for (int i = 0; i < out->count; i++) {
            if (!nh_is_close(estimates->value[i], estimates->error[i], it->relative,
                             it->absolute)) {
                flags[i] = UNSETTLED;
                unsettled++;
            }
        }
        it->unsettled += unsettled;
    }
    nh_store_tile(it->result, it->flags, &visit->block, out);
}

static nh_status settle_in_f64(computation *it, nh_error *err)
{
    const nh_domain domain = nh_estimated_domain(it->trace, it->step);
    nh_evaluator evaluator = {.domain = &domain};
    const nh_status status = nh_evaluate_tiles(&evaluator, it->step, NULL, settle_tile, it, err);
    nh_evaluator_clear(&evaluator);
    return status;
}

/* Whether a residue is zero decides between NaN and Inf when it meets a pole. */
static bool is_certain(const computation *it, const nh_ball *ball)
{
    if (!mpfr_number_p(ball->centre))
        return !ball->may_hide_zero;
    const nh_format *format = &nh_dtypes[it->step->dtype].format;
    /* Beyond long double's range, as exp(20000) is, only the exponents can be compared. */
    if (mpfr_regular_p(ball->centre) && mpfr_regular_p(ball->radius) &&
        mpfr_get_exp(ball->radius) < mpfr_get_exp(ball->centre) - format->precision - 2)
        return true;
    const long double size = fabsl(mpfr_get_ld(ball->centre, MPFR_RNDZ));
    return mpfr_get_ld(ball->radius, MPFR_RNDU) <=
           fmaxl(ldexpl(size, -format->precision - 2), nh_format_min_subnormal(format) / 4.0L);
}

static void settle(computation *it, int64_t index, const nh_ball *ball)
{
    MPFR_DECL_INIT(cut, NH_ROUNDING_BITS);
    int ternary = mpfr_set(cut, ball->centre, MPFR_RNDZ);
    if (mpfr_regular_p(cut) && mpfr_cmpabs(ball->centre, ball->radius) <= 0) {
        mpfr_set_zero(cut, 1); /* a residue's sign means nothing */
        ternary = 0;
    }
    const nh_flagged element = nh_round_mpfr(&nh_dtypes[it->step->dtype].format, cut, ternary);
    nh_scalar_store(it->result->dtype, it->result->data, index, element.value);
    it->flags[index] = (uint16_t)element.flags;
    it->unsettled--;
}

static nh_status settle_in_mpfr(computation *it, mpfr_prec_t precision, nh_error *err)
{
    nh_arena *arena = it->trace->arena;
    const nh_arena_mark mark = nh_arena_here(arena);
    nh_wide wide = nh_wide_of_composite(it->trace, it->step, precision);
    size_t first_use = 0;
    for (int64_t i = 0; i < nh_step_element_count(it->step) && it->unsettled > 0; i++) {
        const nh_ball *ball = NULL;
        if (it->flags[i] != UNSETTLED)
            continue;
        NH_TRY(nh_wide_evaluate(&ball, &wide, it->step->body->first_element + i, err));
        if (precision >= MOST_BITS || is_certain(it, ball))
            settle(it, i, ball);
        /* One element may need more by itself, and then its neighbours need the same. */
        first_use = first_use ? first_use : arena->used - mark.used;
        if (arena->used - mark.used > MOST_KEPT + 4 * first_use) {
            nh_arena_rewind(arena, mark);
            wide = nh_wide_of_composite(it->trace, it->step, precision);
        }
    }
    nh_arena_rewind(arena, mark);
    return NH_OK;
}

/* Only indices have values in it, and the composite's own operands. */
static nh_status refer_to(nh_snapshot *out, const nh_trace *trace, const nh_step *composite,
                          const nh_step *operand, nh_error *err)
{
    for (int k = 0; k < composite->operand_count; k++) {
        *out = nh_trace_record(trace, composite)->operands[k];
        if (operand == composite->operands[k])
            return NH_OK;
    }
    if (nh_dtypes[operand->dtype].category == NH_INTEGER)
        return nh_trace_read(out, trace, operand, err);
    *out = (nh_snapshot){{operand->dtype, *nh_step_shape(operand), NULL},
                         operand->storage->first_element,
                         .layout = &operand->layout};
    return NH_OK;
}

/* Gives each inner step that has no result snapshots that say which elements it reads. */
static nh_status refer_to_operands(nh_trace *trace, const nh_step *composite, nh_error *err)
{
    for (int i = composite->first_inner; i < composite->index; i++) {
        const nh_step *step = trace->program->steps[i];
        nh_record *record = &trace->records[i];
        if (record->has_result || !nh_op_computes(nh_step_op(step)))
            continue;
        NH_TRY(NH_NEW(record->operands, step->operand_count, trace->arena, err));
        for (int k = 0; k < step->operand_count; k++)
            NH_TRY(refer_to(&record->operands[k], trace, composite, step->operands[k], err));
    }
    return NH_OK;
}

nh_status nh_composite_compute(nh_array *result, nh_trace *trace, const nh_step *step,
                               nh_error *err)
{
    const nh_format *format = &nh_dtypes[step->dtype].format;
    const int64_t count = nh_step_element_count(step);
    computation it = {trace,
                      step,
                      result,
                      trace->flags + step->first_element,
                      ldexp(1, -format->precision - 2),
                      nh_format_min_subnormal(format) / 4,
                      0};
    it.relative = trace->is_for_verdict ? fmax(it.relative, 0x1p-10) : it.relative;
    /* An estimate's error is normwise, which is all that the verdict on such an op needs. */
    const bool estimates = step->dtype != NH_F64 ||
                           (trace->is_for_verdict && (nh_step_op(step)->manner & NH_NORMWISE));
    if (estimates && count > 0)
        NH_TRY(settle_in_f64(&it, err));
    for (; !estimates && it.unsettled < count; it.unsettled++)
        it.flags[it.unsettled] = UNSETTLED;
    if (it.unsettled == 0)
        return NH_OK;
    const nh_arena_mark mark = nh_arena_here(trace->arena);
    nh_status status = refer_to_operands(trace, step, err);
    for (mpfr_prec_t precision = FIRST_BITS; status == NH_OK && it.unsettled > 0; precision *= 3)
        status = settle_in_mpfr(&it, precision, err);
    for (int i = step->first_inner; i < step->index; i++)
        trace->records[i].operands =
            trace->records[i].has_result ? trace->records[i].operands : NULL;
    nh_arena_rewind(trace->arena, mark);
    return status;
}
