#include "fuzz/programs/families.h"

#include "fuzz/programs/scope.h"
#include "lib/program/rules.h"
#include "lib/reference/kernels.h"

const char *const nh_fuzz_family_names[NH_FUZZ_FAMILY_COUNT] = {"dtypes", "broadcasting", "range",
                                                                "zero-divisors"};

static bool is_mismatched(const nh_step *step, int k)
{
    const bool is_discrete = nh_step_op(step)->traits & NH_DISCRETE;
    return !nh_operand_is_condition(step, k) &&
           step->operands[k]->dtype != (is_discrete ? step->converted[k] : step->dtype);
}

static bool is_stretched(const nh_step *step, int k)
{
    const nh_op_info *op = nh_step_op(step);
    const nh_shape *own = nh_step_shape(step->operands[k]);
    const nh_shape *whole = nh_step_shape(step);
    if (op->shape_rule == nh_shape_broadcast || (op->sum && op->sum->addend == k))
        return nh_shape_count(own) < nh_shape_count(whole);
    const bool is_product = nh_op_multiplies_matrices(op);
    for (int axis = 0; is_product && axis < own->rank; axis++) {
        const int followed = step->access.follows[k][axis];
        if (own->dims[axis] == 1 && followed < whole->rank && whole->dims[followed] > 1)
            return true;
    }
    return is_product && own->rank > 1 && own->rank < whole->rank;
}

static unsigned families_of_types(const nh_step *step)
{
    unsigned families = 0;
    for (int k = 0; k < step->operand_count; k++) {
        if (!nh_step_is_literal(step->operands[k]))
            families |= (unsigned)is_mismatched(step, k) << NH_FUZZ_FAMILY_DTYPES |
                        (unsigned)is_stretched(step, k) << NH_FUZZ_FAMILY_BROADCASTING;
    }
    return families;
}

static bool has_finite_operands(const nh_operands *in, int64_t index)
{
    const nh_feeds feeds = nh_feeds_of(in, index);
    for (int k = 0; k < in->step->operand_count; k++) {
        if (!isfinite(nh_feeds_real(&feeds, k, 0)))
            return false;
    }
    return true;
}

/* From finite operands and with no overflow, a map reaches an Inf only at a pole. */
static bool meets_pole(const nh_trace *trace, const nh_step *step)
{
    const nh_op_info *op = nh_step_op(step);
    const nh_tensor *reference = &nh_trace_record(trace, step)->reference;
    const bool divides = op->nan == NH_NAN_ZERO_OVER_ZERO;
    if (op->form != NH_MAP || (op->traits & (NH_ADDS | NH_SELECTS | NH_CASTS)))
        return false;
    nh_operands in;
    in.step = NULL; /* until an element needs it */
    for (int64_t i = 0; i < nh_step_element_count(step); i++) {
        const double value = nh_tensor_real(reference, i);
        if (!(isinf(value) || (divides && isnan(value))) || trace->flags[step->first_element + i])
            continue;
        if (!in.step)
            nh_trace_operands(&in, trace, step);
        if (has_finite_operands(&in, i))
            return true;
    }
    return false;
}

static unsigned families_of_values(const nh_trace *trace, const nh_step *step)
{
    const unsigned flags = nh_trace_flags_of(trace, step);
    const bool leaves_range = flags & (NH_OVERFLOWED | NH_UNDERFLOWED | NH_WRAPPED);
    const bool divides_by_zero = (flags & NH_DIVIDED_BY_ZERO) || meets_pole(trace, step);
    return (unsigned)leaves_range << NH_FUZZ_FAMILY_RANGE | (unsigned)divides_by_zero
                                                                << NH_FUZZ_FAMILY_ZERO_DIVISORS;
}

unsigned nh_trace_families(const nh_trace *trace)
{
    unsigned families = 0;
    for (int i = 0; i < trace->program->count; i++) {
        const nh_step *step = trace->program->steps[i];
        if (!trace->records[i].routine)
            continue;
        families |= families_of_types(step);
        for (int part = step->body ? step->first_inner : i; part <= i; part++)
            families |= families_of_values(trace, trace->program->steps[part]);
    }
    return families;
}
