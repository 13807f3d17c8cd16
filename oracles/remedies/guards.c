/* Keeps an operand off a pole: by an eps that its dtype can hold, or by a floor where there is
 * none.
 */
#include <float.h>
#include <math.h>

#include "lib/reference/kernels.h"
#include "oracles/remedies/match.h"
#include "oracles/remedies/proposal.h"

/* How far back the sign of a divisor is followed. */
enum { DEEPEST_PROOF = 8 };

/* The usual size first, and then one that disturbs small values less. */
static nh_number eps_for(nh_dtype dtype, int variant)
{
    static const double for_f16[NH_EPS_VARIANTS] = {1e-4, 1e-7};
    static const double for_others[NH_EPS_VARIANTS] = {1e-12, 1e-30};
    if (!nh_is_float(dtype))
        return nh_integer_number(1);
    return nh_real_number(dtype == NH_F16 ? for_f16[variant] : for_others[variant]);
}

static nh_label note_of(const char *guard, nh_number size)
{
    return nh_label_format("%s of %s", guard, nh_scalar_label(size.dtype, size.value).text);
}

/* The ops by which a program keeps a value above an eps. */
static const bool applies_eps[NH_OP_COUNT] = {
    [NH_OP_ADD] = true, [NH_OP_MAXIMUM] = true, [NH_OP_CLAMP_MIN] = true, [NH_OP_CLAMP] = true};

static bool is_lost_eps(const nh_step *operand, nh_dtype dtype)
{
    double value = 0;
    return nh_step_is_constant(&value, operand) && value > 0 && nh_is_float(dtype) &&
           (nh_convert(dtype, nh_real_number(value)).flags & NH_UNDERFLOWED);
}

nh_status nh_propose_eps(nh_step *draft, const nh_step *original, nh_proposal *proposal,
                         nh_error *err)
{
    if (!proposal->ailment->suspects[original->index] || !applies_eps[original->op])
        return NH_OK;
    const nh_number eps = eps_for(original->dtype, proposal->variant);
    for (int k = 0; k < 2; k++) {
        if (!is_lost_eps(original->operands[k], original->dtype))
            continue;
        NH_TRY(nh_proposal_note(proposal, original, note_of("an eps", eps), err));
        return nh_proposal_add_number(&draft->operands[k], proposal, draft, eps, err);
    }
    return NH_OK;
}

/* Whether no input could make the step negative. A floor would spoil any other divisor. */
static bool is_never_negative(const nh_step *step, const nh_trace *trace, int depth)
{
    step = step->storage;
    double value = 0;
    if (nh_is_unsigned(step->dtype))
        return true;
    if (depth == 0 || trace->holders[step->index])
        return false;
    if (nh_step_is_literal(step))
        return nh_step_is_constant(&value, step) && value > 0;
    if (nh_step_has(step, NH_NEVER_NEGATIVE) || nh_squared_operand(step, trace))
        return true;
    bool holds = nh_step_has(step, NH_KEEPS_POSITIVE);
    for (int k = 0; holds && k < step->operand_count; k++)
        holds = is_never_negative(step->operands[k], trace, depth - 1);
    return holds;
}

/* The total of a mask or of weights, which are typed in as any other numbers are. */
static bool is_total_of_weights(const nh_step *step, const nh_trace *trace)
{
    step = step->storage;
    if (step->op != NH_OP_SUM || trace->holders[step->index])
        return false;
    const nh_tensor *weights = &nh_trace_record(trace, step)->operands[0].tensor;
    bool holds = nh_step_op(step->operands[0]->storage)->form == NH_INPUT;
    for (int64_t i = 0; holds && i < nh_shape_count(&weights->shape); i++)
        holds = nh_tensor_value(weights, i) >= 0;
    return holds;
}

/* Its map with x for each operand; NaN if it has none in f64. */
static double value_at(const nh_step *step, double x)
{
    const nh_map *map = nh_step_op(step)->map;
    return map && map->real ? map->real((double[]){x, x, x}) : NAN;
}

static bool has_domain_from_zero(const nh_step *step)
{
    return step->operand_count == 1 && isnan(value_at(step, -DBL_MIN)) &&
           !isnan(value_at(step, DBL_MIN));
}

/* As a root has, and a logarithm or a quotient has not. */
static bool has_value_at_zero(const nh_step *step)
{
    return isfinite(value_at(step, 0));
}

/* The operand that has a pole or the edge of a domain at zero, or -1. */
static int guarded_operand(const nh_step *step, const nh_trace *trace)
{
    if (has_domain_from_zero(step))
        return 0;
    if (!nh_step_has(step, NH_DIVIDES) || nh_step_has(step, NH_DISCRETE))
        return -1;
    const int k = step->operand_count - 1;
    const bool has_sign = is_never_negative(step->operands[k], trace, DEEPEST_PROOF) ||
                          is_total_of_weights(step->operands[k], trace);
    return has_sign ? k : -1;
}

/* A floor is for values that reach zero, or pass it by rounding. One that is truly negative is a
 * mistake, and a floor would only hide it. */
static nh_status needs_floor(bool *out, nh_events *events, const nh_step *step, int k,
                             nh_error *err)
{
    const nh_snapshot *operand = &nh_trace_record(events->trace, step)->operands[k];
    *out = false;
    for (int64_t i = 0; i < nh_shape_count(&operand->tensor.shape); i++) {
        const double value = nh_tensor_value(&operand->tensor, i);
        long double ideal = 0;
        if (value < 0)
            NH_TRY(nh_ideal_value(&ideal, &events->ideal, nh_snapshot_element(operand, i), 1, err));
        *out = ideal >= 0 && (*out || value < 0 || (value == 0 && !has_value_at_zero(step)));
        if (!(ideal >= 0))
            break;
    }
    return NH_OK;
}

nh_status nh_propose_guard(nh_step *draft, const nh_step *original, nh_proposal *proposal,
                           nh_error *err)
{
    nh_events *events = proposal->ailment->events;
    const int k = proposal->ailment->suspects[original->index]
                      ? guarded_operand(original, events->trace)
                      : -1;
    bool is_needed = false;
    if (k >= 0 && !nh_step_is_literal(original->operands[k]))
        NH_TRY(needs_floor(&is_needed, events, original, k, err));
    if (!is_needed)
        return NH_OK;
    const nh_dtype dtype = draft->operands[k]->dtype;
    const bool is_count = k > 0 && !nh_is_float(dtype);
    const nh_number least =
        has_value_at_zero(original)
            ? nh_integer_number(0)
            : eps_for(is_count || nh_is_float(dtype) ? dtype : original->dtype, proposal->variant);
    NH_TRY(nh_proposal_note(proposal, original, note_of("a floor", least), err));
    nh_step clamp = {NH_OP_CLAMP_MIN, .operands = {draft->operands[k]}};
    NH_TRY(nh_proposal_add_number(&clamp.operands[1], proposal, draft, least, err));
    return nh_proposal_add(&draft->operands[k], proposal, draft, clamp, err);
}
