#include "oracles/events/words/composites.h"

#include <math.h>
#include <string.h>

#include "oracles/events/chain.h"
#include "oracles/events/words/names.h"

/* A slip is known by the inner op at which it happens, and by what that op's last operand is. So
 * it is recognised in every definition that is built the same way. */
typedef struct {
    nh_op op, source;
    double operand;
    const char *reason, *advice;
    const char *within; /* the names of the only composites in which it means that; NULL for all */
} slip;

static const char masked_row[] = "has a row that is all -inf, as when it is fully masked, and "
                                 "shifting that by its maximum gives inf - inf";
static const char infinite_mean[] = "has an Inf in a row, and taking off its mean gives inf - inf";

/* clang-format off */
static const slip slips[] = {
    {NH_OP_SUB, NH_OP_AMAX,  -INFINITY, masked_row, "leave one position of each row unmasked, or mask with a finite number", NULL},
    {NH_OP_SUB, NH_OP_AMAX,  INFINITY,  "has inf in a row, and shifting the row by its maximum gives inf - inf", "keep the scores finite: scale or clamp them first", NULL},
    {NH_OP_SUB, NH_OP_MEAN,  INFINITY,  infinite_mean, "keep infinities out of its operand", NULL},
    {NH_OP_SUB, NH_OP_MEAN,  -INFINITY, infinite_mean, "keep infinities out of its operand", NULL},
    {NH_OP_DIV, NH_OP_FULL,  0,         "has too few elements, and divides by n - correction = 0", "give it more elements than its correction, or pass correction=0", " var std "},
    {NH_OP_DIV, NH_OP_CAST,  0,         "has a singular matrix, and divides by a 0 on the diagonal", "add a small multiple of the identity to the matrix", " solve_triangular "},
    {NH_OP_MUL, NH_OP_RSQRT, INFINITY,  "has a row with no spread and an eps of 0, so 0 is scaled by rsqrt(0) = inf", "pass an eps above 0", NULL},
    {NH_OP_MUL, NH_OP_RSQRT, 0,         "has an Inf in a row, so the whole row is scaled by rsqrt(inf) = 0", "keep infinities out of its operand", NULL},
    {NH_OP_LOG, NH_OP_SUM,   0,         "has a row that is all -inf or empty, and takes log(0)", "leave one position of each row unmasked", NULL},
};
/* clang-format on */

/* The event as it was born, before it was carried out of the composite. */
static nh_event find_birth(const nh_events *events, const nh_event *event, bool with_hidden)
{
    const nh_birthplace place =
        nh_birthplace_of(events, event->step->first_element + event->index, event->cause);
    const int64_t element = with_hidden ? place.innermost : place.visible;
    const nh_step *step = nh_program_maker(events->trace->program, element);
    return (nh_event){event->cause, .step = step, .index = element - step->first_element};
}

static const slip *slip_in(const nh_events *events, const nh_event *event)
{
    const nh_trace *trace = events->trace;
    const nh_event at = find_birth(events, event, true);
    const nh_step *composite = find_birth(events, event, false).step;
    const nh_label name = nh_label_format(" %s ", nh_step_op(composite)->name);
    if (nh_step_op(at.step)->form != NH_MAP)
        return NULL;
    const int last = at.step->operand_count - 1;
    nh_operands in;
    nh_trace_operands(&in, trace, at.step);
    const nh_feeds feeds = nh_feeds_of(&in, at.index);
    for (int i = 0; i < NH_COUNT(slips); i++) {
        if (slips[i].op == at.step->op && slips[i].source == at.step->operands[last]->storage->op &&
            slips[i].operand == nh_feeds_real(&feeds, last, 0) &&
            (!slips[i].within || strstr(slips[i].within, name.text)))
            return &slips[i];
    }
    return NULL;
}

nh_label nh_composite_reason(const nh_events *events, const nh_event *event)
{
    static const char *const operations[NH_CAUSE_COUNT] = {
        [NH_NAN_ZERO_OVER_ZERO] = "0 / 0",
        [NH_NAN_INF_OVER_INF] = "inf / inf",
        [NH_NAN_INF_MINUS_INF] = "inf - inf",
        [NH_NAN_ZERO_TIMES_INF] = "0 * inf",
        [NH_INF_DIVIDE_BY_ZERO] = "a pole, such as 1 / 0",
    };
    const char *name = nh_step_noun(event->step);
    const nh_event birth = find_birth(events, event, true);
    const slip *known = slip_in(events, event);
    const nh_label formula = nh_element_formula(events->trace, birth.step, birth.index);
    if (known)
        return nh_label_format("the %s %s", name, known->reason);
    if (event->cause == NH_NAN_DOMAIN)
        return nh_label_format("%s in the %s has no real value",
                               *formula.text ? formula.text : "a step", name);
    return nh_label_format("the %s meets %s", name,
                           *formula.text              ? formula.text
                           : operations[event->cause] ? operations[event->cause]
                                                      : "an Inf");
}

nh_event nh_formula_birth(const nh_events *events, const nh_event *event)
{
    return find_birth(events, event, false);
}

const char *nh_composite_advice(const nh_events *events, const nh_event *event)
{
    const slip *known = event->step->body ? slip_in(events, event) : NULL;
    return known ? known->advice : NULL;
}
