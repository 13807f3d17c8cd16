/* Arithmetic on typed numbers, such as 2 ** -24. The result is a number again, with Python's type,
 * and Python's refusal to divide by zero. */
#include <math.h>

#include "lib/case/parser.h"
#include "lib/reference/reference.h"

/* Where Python's operators would raise ZeroDivisionError. */
static bool divides_by_zero(const nh_op_info *op, const nh_number *x)
{
    if (op->traits & NH_RAISES)
        return nh_scalar_real(x[0].dtype, x[0].value) == 0 &&
               nh_scalar_real(x[1].dtype, x[1].value) < 0;
    return op->symbol && (op->traits & NH_DIVIDES) && nh_scalar_real(x[1].dtype, x[1].value) == 0;
}

/* Python keeps every bit, and gives a bool only for &, | or ^ of two bools. */
static nh_status fold_bits(nh_value *out, nh_parser *parser, const nh_op_info *op,
                           const nh_number *x, nh_loc loc)
{
    const bool is_binary = op->symbol != NULL;
    const nh_number last = x[is_binary];
    const bool shifts = is_binary && !(op->traits & NH_COMMUTES);
    if (nh_is_float(x[0].dtype) || nh_is_float(last.dtype))
        return nh_fail_at(parser->err, NH_BAD_DTYPE, loc, "%s does not take a float%s",
                          is_binary ? op->symbol : "~",
                          is_binary && *op->symbol == '^' ? "; a power is written **" : "");
    if (shifts && last.value.integer < 0)
        return nh_fail_at(parser->err, NH_BAD_VALUE, loc,
                          "a number is shifted by a negative count");
    const nh_flagged result =
        op->map->integer((const int64_t[]){x[0].value.integer, last.value.integer});
    if (result.flags & NH_WRAPPED)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, loc,
                          "this number does not fit i64; write it as a float, with 2.0 **");
    const bool is_bool = is_binary && !shifts && x[0].dtype == NH_BOOL && last.dtype == NH_BOOL;
    *out = (nh_value){NH_VALUE_NUMBER, loc, .number = {is_bool ? NH_BOOL : NH_I64, result.value}};
    return NH_OK;
}

nh_status nh_fold(nh_value *out, nh_parser *parser, nh_op op, const nh_number *x, nh_loc loc)
{
    const nh_op_info *info = &nh_ops[op];
    if (info->map->keeps_low_bits)
        return fold_bits(out, parser, info, x, loc);
    nh_step step = {.op = op};
    bool is_real = !info->map->integer;
    for (; info->parameters[step.operand_count].name; step.operand_count++)
        is_real = is_real || x[step.operand_count].dtype == NH_F64;
    is_real = is_real || ((info->traits & NH_RAISES) && nh_scalar_real(x[1].dtype, x[1].value) < 0);
    if (divides_by_zero(info, x))
        return nh_fail_at(parser->err, NH_BAD_VALUE, loc,
                          "a number is divided by zero; write inf or nan, or divide a tensor");

    nh_scalar values[NH_MAX_OPERANDS];
    unsigned flags = 0;
    for (int k = 0; k < step.operand_count; k++) {
        step.converted[k] = is_real ? NH_F64 : NH_I64;
        const nh_flagged converted = nh_convert(step.converted[k], x[k]);
        values[k] = converted.value;
        flags |= converted.flags;
    }
    const nh_dtype dtype = info->traits & NH_COMPARES ? NH_BOOL : step.converted[0];
    const nh_flagged result = nh_reference_map(&step, values, dtype);
    if ((flags | result.flags) & NH_WRAPPED)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, loc,
                          "this number does not fit i64; write one operand as a float");
    *out = (nh_value){NH_VALUE_NUMBER, loc, .number = {dtype, result.value}};
    return NH_OK;
}
