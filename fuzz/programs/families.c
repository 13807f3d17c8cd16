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
    const bool is_product = op->form == NH_SUM && (op->traits & NH_MULTIPLIES);
    for (int axis = 0; is_product && axis < own->rank; axis++) {
        const int followed = step->access.follows[k][axis];
        if (own->dims[axis] == 1 && followed < whole->rank && whole->dims[followed] > 1)
            return true;
    }
    return is_product && own->rank > 1 && own->rank < whole->rank;
}

static unsigned families_of_step(const nh_step *step)
{
    unsigned families = 0;
    for (int k = 0; k < step->operand_count; k++) {
        if (step->operands[k]->op != NH_OP_LITERAL)
            families |= (unsigned)is_mismatched(step, k) << NH_FUZZ_FAMILY_DTYPES |
                        (unsigned)is_stretched(step, k) << NH_FUZZ_FAMILY_BROADCASTING;
    }
    return families;
}

static unsigned families_of_cause(nh_cause cause)
{
    const nh_causes range = nh_cause_bit(NH_INF_OVERFLOW) | nh_cause_bit(NH_NAN_OVERFLOW) |
                            nh_cause_bit(NH_WRAP_OVERFLOW) | nh_cause_bit(NH_ZERO_UNDERFLOW);
    const nh_causes poles = nh_cause_bit(NH_INF_DIVIDE_BY_ZERO) |
                            nh_cause_bit(NH_NAN_ZERO_OVER_ZERO) |
                            nh_cause_bit(NH_UNDEFINED_DIVIDE_BY_ZERO);
    return (unsigned)((range & nh_cause_bit(cause)) != 0) << NH_FUZZ_FAMILY_RANGE |
           (unsigned)((poles & nh_cause_bit(cause)) != 0) << NH_FUZZ_FAMILY_ZERO_DIVISORS;
}

unsigned nh_outcome_families(const nh_outcome *outcome)
{
    const nh_trace *trace = &outcome->trace;
    unsigned families = 0;
    for (int i = 0; i < trace->program->count; i++)
        families |= trace->records[i].routine ? families_of_step(trace->program->steps[i]) : 0;
    for (int i = 0; i < outcome->events.count; i++) {
        const nh_event *event = &outcome->events.list[i];
        families |=
            nh_trace_record(trace, event->step)->routine ? families_of_cause(event->cause) : 0;
    }
    return families;
}
