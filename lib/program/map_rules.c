/* The dtype rules of maps that take only floats, only integers or a whole number. */
#include <math.h>

#include "lib/program/rules.h"

/* Every float dtype that computes holds each order up to this, and f64 holds its factorial. */
enum { HIGHEST_ORDER = 100 };

nh_status nh_dtype_floats(nh_step *step, nh_error *err)
{
    NH_TRY(nh_dtype_promoted(step, err));
    if (!nh_is_float(step->dtype))
        return nh_fail(err, NH_BAD_DTYPE, "%s does not take %s; cast it to a float first",
                       nh_step_op(step)->name, nh_dtypes[step->dtype].name);
    return NH_OK;
}

/* A float beside one of these operators is seldom meant as their operand. */
static const char *advice_for_floats(const char *symbol)
{
    if (symbol && *symbol == '^')
        return "a power is written **";
    return symbol && strchr("&|", *symbol) ? "a comparison beside it needs brackets"
                                           : "cast it to an integer first";
}

nh_status nh_dtype_bits(nh_step *step, nh_error *err)
{
    const nh_op_info *op = nh_step_op(step);
    NH_TRY(nh_dtype_promoted(step, err));
    if (nh_is_float(step->dtype))
        return nh_fail(err, NH_BAD_DTYPE, "%s does not take %s; %s",
                       op->symbol ? op->symbol : op->name, nh_dtypes[step->dtype].name,
                       advice_for_floats(op->symbol));
    return NH_OK;
}

nh_status nh_dtype_whole(nh_step *step, nh_error *err)
{
    NH_TRY(nh_dtype_bits(step, err));
    return nh_dtype_not_bool(step, err);
}

/* The order takes no part in the promotion. */
nh_status nh_dtype_polygamma(nh_step *step, nh_error *err)
{
    const nh_number order = step->operands[1]->args.number;
    const double n =
        nh_step_is_literal(step->operands[1]) ? nh_scalar_real(order.dtype, order.value) : NAN;
    if (!(n >= 0) || n != floor(n))
        return nh_fail(err, NH_BAD_VALUE, "polygamma's n must be a whole number, 0 or more");
    if (n > HIGHEST_ORDER)
        return nh_fail(err, NH_TOO_LARGE, "polygamma's n passes the limit of %d", HIGHEST_ORDER);
    return nh_dtype_floating(step, err);
}
