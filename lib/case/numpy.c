/* NumPy's promotion, where it gives more than PyTorch's. */
#include "lib/case/parser.h"

/* The operand to make f64, or -1. PyTorch gives f32 for exp(100) or an i64 over 3, and keeps a
 * float's own dtype beside any integer. */
static int operand_to_widen(const nh_step *step)
{
    int literal = -1;
    bool has_narrow_tensor = false;
    if (!nh_is_float(step->dtype) || step->dtype == NH_F64 || step->args.has_dtype)
        return -1;
    for (int k = 0; k < step->operand_count; k++) {
        const nh_step *operand = step->operands[k];
        if (operand->op == NH_OP_LITERAL)
            literal = literal < 0 ? k : literal;
        else if (operand->dtype == NH_I32 || operand->dtype == NH_I64)
            return k;
        else
            has_narrow_tensor |= operand->dtype != NH_BOOL;
    }
    return has_narrow_tensor ? -1 : literal;
}

nh_status nh_parser_add_as_numpy(nh_value *out, nh_parser *parser, nh_step draft, nh_loc loc)
{
    const nh_program before = parser->out->program;
    nh_step trial = draft;
    NH_TRY(nh_parser_add(out, parser, &trial, loc));
    const int widened = operand_to_widen(out->tensor);
    if (widened >= 0) {
        parser->out->program = before;
        nh_step cast = {.op = NH_OP_CAST,
                        .operands = {draft.operands[widened]},
                        .args = {.dtype = NH_F64, .has_dtype = true}};
        NH_TRY(nh_parser_add(out, parser, &cast, loc));
        draft.operands[widened] = out->tensor;
        NH_TRY(nh_parser_add(out, parser, &draft, loc));
    }
    out->is_numpy = true;
    return NH_OK;
}
