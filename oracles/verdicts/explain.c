#include "oracles/verdicts/explain.h"

#include <math.h>

#define FORMAT(dtype) (&nh_dtypes[dtype].format)

typedef struct {
    nh_contract change;
    nh_habits habits;
    nh_reason reason;
} habit;

/* Narrowest first. The last two fit many faults, so each routine has its own finding. */
static const habit habits[] = {
    {{0},
     {.skips_zero_factors = true},
     {"skipped-zero", "envelope", "drops a NaN or an Inf that is multiplied by zero",
      "a product with zero left out, where 0 * NaN and 0 * Inf must give NaN", false}},
    {{0},
     {.takes_nan_for_zero = NH_ALPHA},
     {"nan-alpha-as-zero", "envelope", "takes alpha = NaN for zero",
      "a test of alpha for zero that NaN passes too", false}},
    {{0},
     {.takes_nan_for_zero = NH_BETA},
     {"nan-beta-as-zero", "envelope", "takes beta = NaN for zero",
      "a test of beta for zero that NaN passes too", false}},
    {{0},
     {.takes_nan_for_zero = NH_ANY_SCALAR},
     {"nan-as-zero", "envelope", "takes a scalar that is NaN for zero",
      "a test of the scalar for zero that NaN passes too", false}},
    {{.may_read_zeroed = true},
     {0},
     {"zero-alpha-read", "envelope", "reads what alpha = 0 must leave out",
      "the operands multiplied by alpha = 0, where they must not be read", false}},
    {{.flushes = true},
     {0},
     {"flushed", "envelope", "loses subnormals", "subnormals flushed to zero", true}},
    {{0},
     {.reads_unset_memory = true},
     {"read-unset-memory", "envelope", "returns a NaN that its operands do not give",
      "a read of memory that holds no operand", true}},
};

static bool allows(const nh_violation *it, const nh_contract *weaker)
{
    return it->is_allowed(weaker, &(nh_habits){0}, it->context);
}

static const habit *find_habit(const nh_violation *it)
{
    for (int i = 0; i < NH_COUNT(habits); i++) {
        const nh_contract *change = &habits[i].change;
        nh_contract weaker = *it->contract;
        weaker.flushes |= change->flushes;
        weaker.may_read_zeroed |= change->may_read_zeroed;
        if (it->is_allowed(&weaker, &habits[i].habits, it->context))
            return &habits[i];
    }
    return NULL;
}

static bool allows_accumulator(const nh_violation *it, const nh_format *format)
{
    nh_contract weaker = *it->contract;
    weaker.accumulator = format;
    return allows(it, &weaker);
}

/* Whether each element is some value of `format`, rounded to the result's dtype. */
static bool came_through(const nh_violation *it, const nh_format *format)
{
    const nh_format *stored = FORMAT(it->step->dtype);
    const int64_t count = nh_shape_count(nh_step_shape(it->step));
    for (int64_t i = 0; i < count; i++) {
        const double value = nh_tensor_number(it->result, i).value.real;
        const double nearest = nh_round(format, value).value.real;
        if (!isnan(value) && nh_round(stored, nearest).value.real != value)
            return false;
    }
    return true;
}

/* `inputs=` lets each factor move either way, which is room enough to hide a lost term. So the
 * factors are cut as hardware cuts them, and the sum gets only its ordinary envelope. */
static const char *find_cut(const nh_violation *it, const nh_format *format)
{
    static const struct {
        double (*to_integer)(double);
        const char *verb;
    } cuts[] = {{rint, "rounded"}, {round, "rounded"}, {trunc, "truncated"}};
    nh_contract weaker = *it->contract;
    weaker.inputs = format;
    for (int i = 0; i < NH_COUNT(cuts); i++) {
        if (it->is_allowed(&weaker, &(nh_habits){.cuts_inputs_by = cuts[i].to_integer},
                           it->context))
            return cuts[i].verb;
    }
    return NULL;
}

static nh_label explain_sum(const nh_violation *it)
{
    static const nh_format *const formats[] = {FORMAT(NH_F32), &nh_tf32, FORMAT(NH_F16),
                                               FORMAT(NH_BF16)};
    const bool is_product = nh_step_op(it->step)->traits & NH_MULTIPLIES;
    for (int i = 0; i < NH_COUNT(formats); i++) {
        const nh_format *format = formats[i];
        const char *verb = is_product ? find_cut(it, format) : NULL;
        if (verb)
            return nh_label_format("inputs %s to %s", verb, format->name);
        if (format != &nh_tf32 && came_through(it, format) && allows_accumulator(it, format))
            return nh_label_format("sums kept in %s", format->name);
    }
    return (nh_label){""};
}

static bool allows_ulps(const nh_violation *it, int ulps)
{
    nh_contract weaker = *it->contract;
    weaker.ulps = ulps;
    weaker.ulps_of_result = true;
    return allows(it, &weaker);
}

/* The least `ulp=` that would do. A result that has lost half its bits, or more than a dozen, is
 * wrong rather than inaccurate. */
static nh_label explain_library_function(const nh_violation *it)
{
    enum { MOST_LOST_BITS = 12 };
    const int half = FORMAT(it->step->dtype)->precision / 2;
    int too_few = 0;
    int enough = 1 << (half < MOST_LOST_BITS ? half : MOST_LOST_BITS);
    if (!allows_ulps(it, enough))
        return (nh_label){""};
    while (enough - too_few > 1) {
        const int middle = (too_few + enough) / 2;
        if (allows_ulps(it, middle))
            enough = middle;
        else
            too_few = middle;
    }
    return nh_label_format("a less accurate function, which ulp=%d would allow", enough);
}

/* A step that is asked for f64 from f32 operands is first suspected of staying in f32, if only for
 * its products or for a block of terms. That one fault also underflows and overflows, which would
 * otherwise pass for two habits. */
nh_label nh_explain(nh_reason *reason, const nh_violation *violation)
{
    const nh_step *step = violation->step;
    const nh_op_info *op = nh_step_op(step);
    const bool widens = step->dtype == NH_F64 && step->operands[0]->dtype == NH_F32;
    if (widens && allows_accumulator(violation, FORMAT(NH_F32)))
        return (nh_label){"products or partial sums rounded to f32"};
    const habit *found = find_habit(violation);
    if (found)
        *reason = found->reason;
    else if (nh_is_float(step->dtype) && op->form == NH_SUM)
        return explain_sum(violation);
    else if (nh_is_float(step->dtype) && op->error_class == NH_LIBRARY)
        return explain_library_function(violation);
    return (nh_label){""};
}
