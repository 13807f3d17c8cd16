/* NumPy's promotion, where it gives more than PyTorch's. */
#include "lib/case/parser.h"

static bool is_wide_integer(const nh_step *operand)
{
    return !nh_step_is_literal(operand) && !nh_is_float(operand->dtype) &&
           nh_dtypes[operand->dtype].size >= 4;
}

/* Whether NumPy gives f64 for a step that PyTorch has narrower: where it has only numbers, as in
 * exp(100); a wide integer or any f64 that is not Python's; or is a quotient of integers. */
static bool is_f64_in_numpy(const nh_step *step, bool has_pythons_float)
{
    bool has_wide = false;
    bool has_float = false;
    bool has_narrow = false;
    for (int k = 0; k < step->operand_count; k++) {
        const nh_step *operand = step->operands[k];
        const bool is_array = !nh_step_is_literal(operand) && operand->dtype != NH_BOOL;
        has_wide |= is_wide_integer(operand) ||
                    (is_array && operand->dtype == NH_F64 && !has_pythons_float);
        has_float |= is_array && nh_is_float(operand->dtype);
        has_narrow |= is_array;
    }
    const bool is_arithmetic = step->operand_count > 1 && !has_float;
    return nh_is_float(step->dtype) && step->dtype != NH_F64 && !step->args.has_dtype &&
           (has_wide || !has_narrow || is_arithmetic);
}

/* The one whose dtype decides the result's, or -1. */
static int operand_to_widen(const nh_step *step)
{
    int chosen = -1;
    int most = -1;
    for (int k = 0; k < step->operand_count; k++) {
        const nh_step *operand = step->operands[k];
        const int weight = (!nh_step_is_literal(operand)) + (nh_step_shape(operand)->rank > 0);
        if (operand->dtype != NH_BOOL && weight > most) {
            chosen = k;
            most = weight;
        }
    }
    return chosen;
}

nh_status nh_parser_add_as_numpy(nh_value *out, nh_parser *parser, nh_step draft,
                                 bool has_pythons_float, nh_loc loc)
{
    const nh_program before = parser->out->program;
    nh_step trial = draft;
    NH_TRY(nh_parser_add(out, parser, &trial, loc));
    const int widened =
        is_f64_in_numpy(out->tensor, has_pythons_float) ? operand_to_widen(out->tensor) : -1;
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

static bool is_array(const nh_value *value)
{
    return value && value->type == NH_VALUE_TENSOR && value->is_numpy;
}

/* PyTorch takes a scalar such as np.sqrt(d) for a Python number, which widens no tensor. Beside a
 * float tensor with dimensions, a tensor without any is already promoted like that. */
static nh_status add_beside_tensor(nh_value *out, nh_parser *parser, nh_step draft, int scalar,
                                   nh_loc loc)
{
    const nh_step *tensor = draft.operands[!scalar];
    if (nh_is_float(draft.operands[scalar]->dtype) && !nh_is_complex(tensor->dtype) &&
        (!nh_is_float(tensor->dtype) || nh_step_shape(tensor)->rank == 0)) {
        nh_step cast = {.op = NH_OP_CAST,
                        .operands = {draft.operands[scalar]},
                        .args = {.dtype = nh_is_float(tensor->dtype) ? tensor->dtype : NH_F32,
                                 .has_dtype = true}};
        NH_TRY(nh_parser_add(out, parser, &cast, loc));
        draft.operands[scalar] = out->tensor;
    }
    return nh_parser_add(out, parser, &draft, loc);
}

nh_status nh_parser_add_operator(nh_value *out, nh_parser *parser, nh_step draft,
                                 const nh_value *const *sides, nh_loc loc)
{
    const int array = is_array(sides[1]);
    if (!is_array(sides[array]))
        return nh_parser_add(out, parser, &draft, loc);
    const bool is_mixed = sides[!array] && !is_array(sides[!array]);
    if (is_mixed && sides[!array]->type == NH_VALUE_TENSOR &&
        nh_step_shape(sides[array]->tensor)->rank == 0)
        return add_beside_tensor(out, parser, draft, array, loc);
    return nh_parser_add_as_numpy(out, parser, draft, is_mixed, loc);
}
