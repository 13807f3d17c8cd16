#include "oracles/events/departure.h"

#include <math.h>

#include "lib/reference/reference.h"

bool nh_departs(double value, double reference, double threshold)
{
    if (!isfinite(value) || !isfinite(reference))
        return value != reference && !(isnan(value) && isnan(reference));
    return fabs(value - reference) > threshold * fabs(reference);
}

static bool is_subnormal(nh_dtype dtype, double value)
{
    return nh_is_float(dtype) && value != 0 &&
           fabs(value) < nh_format_min_normal(&nh_dtypes[dtype].format);
}

/* The first operand that a backend could lawfully take for a zero or an Inf. */
static nh_departure find_lost_operand(const nh_feeds *feeds)
{
    const nh_step *step = feeds->in->step;
    for (int k = 0; k < step->operand_count && nh_operands_are_real(feeds->in); k++) {
        for (int64_t term = feeds->first_term; term < nh_feeds_end(feeds, k); term++) {
            const nh_number given = {step->converted[k], nh_feeds_value(feeds, k, term)};
            const nh_flagged narrowed = nh_convert(step->dtype, given);
            if ((nh_step_op(step)->traits & NH_WIDE_SCALARS) && narrowed.flags)
                return (nh_departure){NH_NARROWS_OPERAND, given, narrowed.value.real};
            if (is_subnormal(given.dtype, given.value.real))
                return (nh_departure){NH_FLUSHES_OPERAND, given, 0};
        }
    }
    return (nh_departure){.way = NH_DEPARTS_SOMEHOW};
}

/* A map is computed again without the operand. In a sum, a flush is taken to account for a zero,
 * and for a NaN where the reference has an Inf. */
static bool accounts_for(const nh_departure *loss, const nh_feeds *feeds, double value,
                         double reference)
{
    const nh_step *step = feeds->in->step;
    if (nh_step_op(step)->form != NH_MAP)
        return loss->way == NH_NARROWS_OPERAND || value == 0 || (isnan(value) && isinf(reference));
    nh_scalar x[NH_MAX_OPERANDS] = {{0}};
    for (int k = 0; k < step->operand_count; k++) {
        x[k] = nh_feeds_value(feeds, k, 0);
        if (loss->way == NH_FLUSHES_OPERAND ? is_subnormal(step->converted[k], x[k].real)
                                            : x[k].real == loss->operand.value.real)
            x[k].real = copysign(loss->taken, x[k].real);
    }
    const nh_scalar again = nh_reference_map(step, x, step->dtype).value;
    return !nh_departs(value, nh_scalar_real(step->dtype, again), 0x1p-6);
}

nh_departure nh_departure_of(const nh_feeds *feeds, double value, double reference)
{
    const nh_departure loss = find_lost_operand(feeds);
    if (loss.way && accounts_for(&loss, feeds, value, reference))
        return loss;
    const bool is_flushed = value == 0 && is_subnormal(feeds->in->step->dtype, reference);
    return (nh_departure){.way = is_flushed ? NH_FLUSHES_RESULT : NH_DEPARTS_SOMEHOW};
}

bool nh_overflows_inside(const nh_trace *trace, const nh_step *step)
{
    const double largest = nh_dtypes[nh_working_dtype(step->dtype)].format.max;
    for (int i = step->first_inner; step->body && i < step->index; i++) {
        const int64_t count = nh_step_element_count(trace->program->steps[i]);
        for (int64_t index = 0; index < count; index++) {
            const double size = fabs(nh_tensor_real(&trace->records[i].result, index));
            if ((size > largest && isfinite(size)) ||
                (trace->flags[trace->program->steps[i]->first_element + index] & NH_OVERFLOWED))
                return true;
        }
    }
    return false;
}
