/* Writes in place: x[0] = 1, x += y and x.add_(y). */
#include "lib/case/call.h"
#include "lib/program/rules.h"

/* The op of "+=" and its kin, or NH_OP_COUNT. */
static nh_op compound_op(const nh_token *token)
{
    if (token->type != NH_TOKEN_SYMBOL || token->text.length < 2)
        return NH_OP_COUNT;
    const nh_word symbol = {token->text.start, token->text.length - 1};
    if (symbol.start[symbol.length] != '=')
        return NH_OP_COUNT;
    const nh_op op = nh_op_of_symbol(symbol);
    const bool updates =
        op < NH_OP_COUNT && nh_ops[op].form == NH_MAP && !(nh_ops[op].traits & NH_COMPARES);
    return updates ? op : NH_OP_COUNT;
}

bool nh_parser_at_write(const nh_parser *parser)
{
    return nh_parser_at(parser, "=") || compound_op(&parser->lexer.token) != NH_OP_COUNT;
}

/* The events of a statement that only writes belong to the name that it writes through. */
static void name_after(nh_parser *parser, const nh_step *target)
{
    while (!target->is_named && target != target->storage)
        target = target->operands[0];
    if (!parser->name)
        parser->name = target->name;
}

nh_status nh_parser_write(nh_parser *parser, const nh_value *target, const nh_value *source,
                          bool compound, nh_loc loc)
{
    if (target->type != NH_VALUE_TENSOR)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, loc, "%s cannot be written to",
                          nh_value_noun(target));
    if (parser->role != NH_ROLE_PROGRAM)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, loc,
                          "print() and expect cannot change a tensor; give this a line of its own");
    name_after(parser, target->tensor);
    nh_step draft = {.op = NH_OP_ASSIGN, .target = target->tensor, .args.compound = compound};
    nh_value written;
    NH_TRY(nh_value_operand(&draft.operands[0], parser, source));
    return nh_parser_add(&written, parser, &draft, loc);
}

/* The source is checked against the target first: the operator's own advice could stretch both. */
static nh_status apply_compound(nh_value *out, nh_parser *parser, nh_op op, const nh_value *target,
                                const nh_value *source, nh_loc loc)
{
    if (target->type == NH_VALUE_TENSOR && source->type == NH_VALUE_TENSOR &&
        !nh_shape_stretches_to(nh_step_shape(source->tensor), nh_step_shape(target->tensor))) {
        nh_describe_fit_mismatch(parser->err, source->tensor, nh_step_shape(target->tensor),
                                 "target");
        return nh_locate(NH_BAD_SHAPE, loc, parser->err);
    }
    return nh_apply_operator(out, parser, op, *target, source, loc);
}

/* write = target ("=" | "+=" | "-=" | "*=" | "/=") expression */
nh_status nh_parse_write(nh_parser *parser, const nh_token *first, const nh_value *target)
{
    const nh_token symbol = parser->lexer.token;
    const nh_op op = compound_op(&symbol);
    const nh_binding *binding = nh_names_find(parser->out->names, first->text);
    const bool rebinds = op != NH_OP_COUNT && target->type == NH_VALUE_NUMBER && binding &&
                         target->loc.column == first->loc.column;
    if (!rebinds && (target->type != NH_VALUE_TENSOR || !binding ||
                     target->tensor->storage->statement == parser->statement))
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, symbol.loc,
                          "only a name, or a view of a named tensor, can be assigned to");
    parser->name = binding->name;
    nh_value given;
    nh_lexer_advance(&parser->lexer);
    NH_TRY(nh_parse_expression(&given, parser));
    nh_value value = given;
    if (op != NH_OP_COUNT)
        NH_TRY(apply_compound(&value, parser, op, target, &given, symbol.loc));
    else if (given.type == NH_VALUE_LIST)
        NH_TRY(nh_value_tensor(&value, parser, &given,
                               &(nh_value){NH_VALUE_DTYPE, .dtype = target->tensor->dtype},
                               NH_F32));
    return rebinds ? nh_names_bind(parser, first->text, value)
                   : nh_parser_write(parser, target, &value, op != NH_OP_COUNT, symbol.loc);
}

nh_status nh_parse_indexed_write(const nh_value *view, nh_parser *parser, const nh_value *indices,
                                 nh_loc loc)
{
    const nh_token symbol = parser->lexer.token;
    const nh_op op = compound_op(&symbol);
    nh_value source;
    nh_value whole = *view;
    name_after(parser, view->tensor);
    nh_lexer_advance(&parser->lexer);
    NH_TRY(nh_parse_expression(&source, parser));
    if (op != NH_OP_COUNT) {
        const nh_value given = source;
        source = *view;
        NH_TRY(nh_index(&source, parser, indices, loc));
        NH_TRY(apply_compound(&source, parser, op, &source, &given, symbol.loc));
    }
    NH_TRY(nh_index_put(&whole, parser, indices, &source, false, loc));
    return nh_parser_write(parser, view, &whole, false, symbol.loc);
}

static nh_word without_underscore(const nh_token *name)
{
    return (nh_word){name->text.start, name->text.length - 1};
}

bool nh_names_in_place_op(const nh_token *name)
{
    static const char *const others[] = {"masked_fill", "square", "tril", "triu"};
    const nh_word stem = without_underscore(name);
    if (stem.start[stem.length] != '_')
        return false;
    if (nh_word_is(stem, "copy")) /* copy_ is a function of its own, and copy is clone */
        return false;
    bool is_known = false;
    for (int op = 0; op < NH_OP_COUNT; op++)
        is_known = is_known || (nh_op_is_called(&nh_ops[op]) &&
                                (nh_ops[op].form == NH_MAP || nh_ops[op].sample) &&
                                nh_word_is(nh_usual_function(stem), nh_ops[op].name));
    for (int i = 0; i < NH_COUNT(others); i++)
        is_known = is_known || nh_word_is(stem, others[i]);
    return is_known;
}

/* Whether the step is what `target += y` or one of its kin would have added. */
static bool is_compound(const nh_step *step, const nh_step *target)
{
    const nh_op_info *op = nh_step_op(step);
    return op->symbol && step->operands[0] == target && !(op->traits & NH_COMPARES);
}

nh_status nh_parse_in_place(const nh_value *target, nh_parser *parser, const nh_token *name)
{
    const nh_step *tensor = target->tensor;
    nh_token stem = *name;
    nh_value result;
    stem.text = without_underscore(name);
    name_after(parser, tensor);
    NH_TRY(nh_parse_call(&result, parser, &stem, target));
    if (result.type != NH_VALUE_TENSOR)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, name->loc,
                          "%s has several results, which cannot be written in place",
                          nh_word_label(stem.text).text);
    const bool is_same_shape = nh_shape_equal(nh_step_shape(result.tensor), nh_step_shape(tensor));
    if (!is_same_shape ||
        nh_dtypes[result.tensor->dtype].category > nh_dtypes[tensor->dtype].category)
        return nh_fail_at(parser->err, is_same_shape ? NH_BAD_DTYPE : NH_BAD_SHAPE, name->loc,
                          "the result is %s, which cannot be written in place to %s; assign it to "
                          "a name instead",
                          nh_value_label(&result).text, nh_value_label(target).text);
    return nh_parser_write(parser, target, &result, is_compound(result.tensor, tensor), name->loc);
}
