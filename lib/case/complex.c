/* Complex values in the parser. Its functions see a complex tensor as an *outward* step, with the
 * complex dtype and shape, so they need no case for one. The program's own step takes its place
 * when it becomes an operand. */
#include <complex.h>
#undef complex

#include "lib/case/call.h"
#include "lib/program/complex.h"

nh_status nh_value_of_step(nh_value *out, nh_parser *parser, const nh_step *step, nh_loc loc)
{
    nh_step *outward = NULL;
    if (step->is_complex) {
        NH_TRY(NH_NEW(outward, 1, parser->arena, parser->err));
        *outward = nh_outward_step(step);
    }
    *out = (nh_value){NH_VALUE_TENSOR, loc, .tensor = outward ? outward : step};
    return NH_OK;
}

/* It is in no program yet, since its dtype depends on the other operands. */
nh_status nh_complex_literal(const nh_step **out, nh_parser *parser, const nh_value *value)
{
    nh_step *literal = NULL;
    NH_TRY(NH_NEW(literal, 1, parser->arena, parser->err));
    *literal = (nh_step){.op = NH_OP_LITERAL,
                         .args = {.number = nh_real_number(value->parts[0]),
                                  .high = nh_real_number(value->parts[1])},
                         .dtype = NH_C128,
                         .storage = literal};
    *out = literal;
    return NH_OK;
}

nh_status nh_parser_add_pairs(nh_value *out, nh_parser *parser, nh_args args, nh_loc loc)
{
    nh_step pairs = {.op = NH_OP_TENSOR, .args = args};
    pairs.args.dtype = nh_part_dtype(args.dtype);
    NH_TRY(nh_locate(nh_shape_of_pairs(&pairs.args.shape, parser->err), loc, parser->err));
    NH_TRY(nh_parser_add(out, parser, &pairs, loc));
    nh_step view = {.op = NH_OP_VIEW_AS_COMPLEX, .operands = {out->tensor}};
    return nh_parser_add(out, parser, &view, loc);
}

/* A number widens no tensor, so it has f64 parts only beside those, or in a cast to them. */
static nh_status add_literal(const nh_step **literal, nh_parser *parser, const nh_step *draft,
                             const nh_step *const *operands, int count, nh_loc loc)
{
    nh_args args = {.dtype = NH_C64};
    nh_number *parts = NULL;
    nh_value tensor;
    for (int k = 0; k < count; k++) {
        if (!nh_step_is_literal(operands[k]) && nh_part_dtype(operands[k]->dtype) == NH_F64)
            args.dtype = NH_C128;
    }
    if (nh_part_dtype(draft->target ? draft->target->dtype : draft->args.dtype) == NH_F64)
        args.dtype = NH_C128;
    NH_TRY(NH_NEW(parts, 2, parser->arena, parser->err));
    parts[0] = (*literal)->args.number;
    parts[1] = (*literal)->args.high;
    args.numbers = parts;
    NH_TRY(nh_parser_add_pairs(&tensor, parser, args, loc));
    *literal = tensor.tensor;
    return NH_OK;
}

nh_status nh_take_program_steps(const nh_step **operands, int count, nh_parser *parser,
                                const nh_step *draft, nh_loc loc)
{
    for (int k = 0; k < count; k++) {
        if (!nh_is_complex(operands[k]->dtype))
            continue;
        if (nh_step_is_literal(operands[k]))
            NH_TRY(add_literal(&operands[k], parser, draft, operands, count, loc));
        operands[k] = nh_program_step(parser->out, operands[k]);
    }
    return NH_OK;
}

nh_status nh_parser_take_part(nh_value *value, nh_parser *parser, int which, nh_loc loc)
{
    static const nh_subscript parts[2][2] = {
        {{.kind = NH_ELLIPSIS}, {.kind = NH_POSITION, .has_start = true, .start = 0, .step = 1}},
        {{.kind = NH_ELLIPSIS}, {.kind = NH_POSITION, .has_start = true, .start = 1, .step = 1}}};
    nh_step pairs = {.op = NH_OP_VIEW_AS_REAL, .operands = {value->tensor}};
    NH_TRY(nh_parser_add(value, parser, &pairs, loc));
    nh_step part = {.op = NH_OP_INDEX,
                    .operands = {value->tensor},
                    .args = {.subscripts = parts[which], .subscript_count = 2}};
    return nh_parser_add(value, parser, &part, loc);
}

/* As in PyTorch, a cast to a real dtype keeps the real part, and one to bool looks at both. */
static nh_status prepare_real_cast(nh_step *draft, nh_parser *parser, nh_loc loc)
{
    nh_value source = {NH_VALUE_TENSOR, loc, .tensor = draft->operands[0]};
    const nh_value zero = nh_integer_value(0, loc);
    NH_TRY(draft->args.dtype == NH_BOOL
               ? nh_apply_operator(&source, parser, NH_OP_NE, source, &zero, loc)
               : nh_parser_take_part(&source, parser, 0, loc));
    draft->operands[0] = source.tensor;
    return NH_OK;
}

static nh_status prepare_write(nh_step *draft, nh_parser *parser, nh_loc loc)
{
    nh_step cast = {.op = NH_OP_CAST,
                    .operands = {draft->operands[0]},
                    .args = {.dtype = draft->target->dtype, .has_dtype = true}};
    nh_value source;
    draft->target = nh_program_step(parser->out, draft->target);
    if (draft->operands[0]->is_complex)
        return NH_OK;
    NH_TRY(nh_parser_add(&source, parser, &cast, loc));
    draft->operands[0] = nh_program_step(parser->out, source.tensor);
    return NH_OK;
}

nh_status nh_prepare_complex_draft(nh_step *draft, nh_parser *parser, nh_loc loc)
{
    NH_TRY(nh_take_program_steps(draft->operands, nh_count_operands(draft), parser, draft, loc));
    if (draft->target)
        return nh_is_complex(draft->target->dtype) ? prepare_write(draft, parser, loc) : NH_OK;
    if (nh_step_has(draft, NH_CASTS) && draft->operands[0]->is_complex &&
        !nh_is_complex(draft->args.dtype))
        return prepare_real_cast(draft, parser, loc);
    return NH_OK;
}

static double _Complex number_of(const nh_value *value)
{
    if (value->type == NH_VALUE_COMPLEX)
        return __builtin_complex(value->parts[0], value->parts[1]);
    return __builtin_complex(nh_scalar_real(value->number.dtype, value->number.value), 0.0);
}

nh_status nh_fold_complex(nh_value *out, nh_parser *parser, nh_op op, const nh_value *left,
                          const nh_value *right, nh_loc loc)
{
    const char *symbol = nh_ops[op].symbol ? nh_ops[op].symbol : nh_ops[op].name;
    const double _Complex a = number_of(left);
    const double _Complex b = right ? number_of(right) : 0;
    double _Complex result = 0;
    if (strcmp(symbol, "neg") == 0)
        result = -a;
    else if (strcmp(symbol, "+") == 0)
        result = a + b;
    else if (strcmp(symbol, "-") == 0)
        result = a - b;
    else if (strcmp(symbol, "*") == 0)
        result = a * b;
    else if (strcmp(symbol, "/") == 0 && b != 0)
        result = a / b;
    else
        return nh_fail_at(parser->err, strcmp(symbol, "/") == 0 ? NH_BAD_VALUE : NH_BAD_SYNTAX, loc,
                          "bare complex numbers take +, -, * and / by other than zero; for the "
                          "rest, make one a tensor()");
    *out = (nh_value){NH_VALUE_COMPLEX, loc, .parts = {creal(result), cimag(result)}};
    return NH_OK;
}

/* Of numbers it is Python's, and of tensors PyTorch's. */
nh_status nh_call_complex(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    const nh_value re = nh_call_peek(site, "real", 0);
    const nh_value im = nh_call_peek(site, "imag", 1);
    if (re.type != NH_VALUE_NUMBER || im.type != NH_VALUE_NUMBER || site->count != 2)
        return nh_call_plainly(out, parser, site);
    *out = (nh_value){NH_VALUE_COMPLEX, site->loc,
                      .parts = {creal(number_of(&re)), creal(number_of(&im))}};
    return NH_OK;
}

/* fftshift rolls each dimension by half its size, and ifftshift rolls it back. */
nh_status nh_call_fftshift(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    const nh_value input = nh_call_peek(site, "input", 0);
    nh_value given = nh_call_take(site, "dim", 1);
    if (input.type != NH_VALUE_TENSOR || site->count != 1)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, site->loc,
                          "%s takes a tensor and dim=", nh_word_label(site->written).text);
    const nh_shape *shape = nh_step_shape(input.tensor);
    nh_shape dims = {shape->rank, {0, 1, 2, 3, 4, 5, 6, 7}};
    if (given.type != NH_VALUE_NONE)
        NH_TRY(nh_value_shape(&dims, parser, &given));
    nh_shape shifts = dims;
    for (int i = 0, axis = 0; i < dims.rank; i++) {
        NH_TRY(nh_locate(nh_axis_resolve(&axis, dims.dims[i], shape->rank, parser->err), site->loc,
                         parser->err));
        shifts.dims[i] = shape->dims[axis] / (*site->written.start == 'i' ? -2 : 2);
    }
    given.loc = site->loc;
    NH_TRY(nh_value_of_shape(&given, parser, &shifts));
    NH_TRY(nh_call_give(site, parser, "shifts", given));
    NH_TRY(nh_value_of_shape(&given, parser, &dims));
    NH_TRY(nh_call_give(site, parser, "dims", given));
    return nh_call_plainly(out, parser, site);
}
