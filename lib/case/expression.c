/* Expressions, with Python's precedence. */
#include "lib/case/parser.h"

typedef nh_status rule(nh_value *out, nh_parser *parser);

/* Every rule that can reach itself goes through here, which bounds the stack. */
static nh_status parse_nested(nh_value *out, nh_parser *parser, rule *inner)
{
    if (parser->depth > NH_MAX_NESTING)
        return nh_fail_at(parser->err, NH_TOO_LARGE, parser->lexer.token.loc,
                          "the expression passes the limit of nesting %d deep", NH_MAX_NESTING);
    parser->depth++;
    const nh_status status = inner(out, parser);
    parser->depth--;
    return status;
}

/* bracketed = "(" expression ")" | "(" items ")" | "[" items "]" */
nh_status nh_parse_bracketed(nh_value *out, nh_parser *parser)
{
    const nh_token opener = parser->lexer.token;
    nh_value *items = NULL;
    int count = 0;
    nh_lexer_advance(&parser->lexer);
    while (!nh_parser_at(parser, ")") && !nh_parser_at(parser, "]") &&
           !nh_parser_at_statement_end(parser)) {
        NH_TRY(nh_parse_expression(out, parser));
        if (count == 0 && nh_token_is(&opener, "(") && !nh_parser_at(parser, ","))
            return nh_parser_close(parser, &opener);
        NH_TRY(NH_GROW(items, count, parser->arena, parser->err));
        items[count++] = *out;
        if (!nh_parser_accept(parser, ","))
            break;
    }
    NH_TRY(nh_parser_close(parser, &opener));
    out->loc = opener.loc;
    return nh_value_list(out, parser, items, count);
}

/* A backslash makes a quote or a backslash literal, and otherwise stays, as in a Windows path. */
nh_status nh_parse_string(const char **out, nh_parser *parser)
{
    if (parser->lexer.token.type != NH_TOKEN_STRING)
        return nh_parser_unexpected(parser, "a string in quotes");
    const nh_token *token = &parser->lexer.token;
    const nh_word body = nh_string_body(token);
    if (nh_string_is_formatted(token) && memchr(body.start, '{', body.length))
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, token->loc,
                          "an f-string can only be an argument of print()");
    char *text = nh_arena_string(parser->arena, body.start, body.length, parser->err);
    if (!text)
        return NH_NO_MEMORY;
    *out = text;
    for (const char *at = text; (*text = *at) != '\0'; at++, text++) {
        if (*at == '\\' && at[1] != '\0' && strchr("\\\"'", at[1]))
            *text = *++at;
    }
    nh_lexer_advance(&parser->lexer);
    return NH_OK;
}

/* atom = NUMBER | STRING | NAME | NAME "(" arguments ")" | bracketed */
static nh_status parse_atom(nh_value *out, nh_parser *parser)
{
    const nh_token token = parser->lexer.token;
    if (nh_parser_at(parser, "(") || nh_parser_at(parser, "["))
        return nh_parse_bracketed(out, parser);
    if (token.type == NH_TOKEN_STRING) {
        *out = (nh_value){.type = NH_VALUE_STRING, .loc = token.loc};
        return nh_parse_string(&out->string, parser);
    }
    if (token.type != NH_TOKEN_NUMBER && token.type != NH_TOKEN_NAME)
        return nh_parser_unexpected(parser, "a value");
    nh_lexer_advance(&parser->lexer);
    if (token.type == NH_TOKEN_NAME)
        return nh_parser_at(parser, "(") ? nh_parse_call(out, parser, &token, NULL)
                                         : nh_names_look_up(out, parser, &token, NULL);
    *out = token.is_imaginary
               ? (nh_value){NH_VALUE_COMPLEX, token.loc, .parts = {0, token.number.value.real}}
               : (nh_value){NH_VALUE_NUMBER, token.loc, .number = token.number};
    return NH_OK;
}

/* member = "." NAME [ "(" arguments ")" ] */
static nh_status parse_member(nh_value *value, nh_parser *parser)
{
    const nh_value receiver = *value;
    const nh_token name = parser->lexer.token;
    if (name.type != NH_TOKEN_NAME)
        return nh_parser_unexpected(parser, "a name after '.'");
    nh_lexer_advance(&parser->lexer);
    const bool is_called = nh_parser_at(parser, "(");
    if (receiver.type == NH_VALUE_MODULE && !is_called) {
        NH_TRY(nh_names_look_up(value, parser, &name, receiver.string));
        value->is_numpy = receiver.is_numpy;
        return NH_OK;
    }
    if (receiver.type == NH_VALUE_TENSOR && is_called && nh_names_in_place_op(&name))
        return nh_parse_in_place(value, parser, &name);
    return nh_parse_call(value, parser, &name, &receiver);
}

/* postfix = atom { member | "[" subscripts "]" } */
static nh_status parse_postfix(nh_value *out, nh_parser *parser)
{
    NH_TRY(parse_atom(out, parser));
    for (;;) {
        const bool is_numpy = out->is_numpy;
        if (nh_parser_accept(parser, ".")) {
            NH_TRY(parse_member(out, parser));
        } else if (nh_parser_at(parser, "[") && out->type != NH_VALUE_DTYPE) {
            NH_TRY(nh_parse_subscripts(out, parser));
            out->is_numpy |= is_numpy;
        } else {
            return NH_OK;
        }
    }
}

static bool is_bare(const nh_value *value)
{
    return !value || value->type == NH_VALUE_NUMBER || value->type == NH_VALUE_COMPLEX;
}

nh_status nh_apply_operator(nh_value *out, nh_parser *parser, nh_op op, nh_value left,
                            const nh_value *right, nh_loc loc)
{
    if (left.type == NH_VALUE_NUMBER && nh_ops[op].form == NH_MAP &&
        (!right || right->type == NH_VALUE_NUMBER))
        return nh_fold(out, parser, op, (nh_number[]){left.number, (right ? *right : left).number},
                       loc);
    if (is_bare(&left) && is_bare(right) && nh_ops[op].form == NH_MAP)
        return nh_fold_complex(out, parser, op, &left, right, loc);
    if (left.type == NH_VALUE_LIST && right &&
        (op == NH_OP_ADD ? right->type == NH_VALUE_LIST
                         : op == NH_OP_MUL && right->type == NH_VALUE_NUMBER))
        return nh_value_join(out, parser, left, *right);
    nh_step draft = {.op = op};
    NH_TRY(nh_value_operand(&draft.operands[0], parser, &left));
    if (right)
        NH_TRY(nh_value_operand(&draft.operands[1], parser, right));
    return nh_parser_add_operator(out, parser, draft, (const nh_value *[]){&left, right}, loc);
}

/* unary = ("-" | "+" | "~") unary | postfix [ "**" unary ] */
static nh_status parse_unary(nh_value *out, nh_parser *parser)
{
    const nh_loc sign = parser->lexer.token.loc;
    if (nh_parser_accept(parser, "+"))
        return parse_nested(out, parser, parse_unary);
    if (nh_parser_accept(parser, "~")) {
        NH_TRY(parse_nested(out, parser, parse_unary));
        return nh_apply_operator(out, parser, NH_OP_BITWISE_NOT, *out, NULL, sign);
    }
    if (nh_parser_accept(parser, "-")) {
        const nh_token *next = &parser->lexer.token;
        if (next->type == NH_TOKEN_NUMBER && next->number.dtype == NH_U64 &&
            next->number.value.integer == INT64_MIN) {
            *out = (nh_value){NH_VALUE_NUMBER, sign, .number = nh_integer_number(INT64_MIN)};
            nh_lexer_advance(&parser->lexer);
            return NH_OK;
        }
        NH_TRY(parse_nested(out, parser, parse_unary));
        return nh_apply_operator(out, parser, NH_OP_NEG, *out, NULL, sign);
    }
    NH_TRY(parse_postfix(out, parser));
    const nh_loc power = parser->lexer.token.loc;
    if (!nh_parser_accept(parser, "**"))
        return NH_OK;
    nh_value exponent;
    NH_TRY(parse_nested(&exponent, parser, parse_unary));
    return nh_apply_operator(out, parser, NH_OP_POW, *out, &exponent, power);
}

static bool at_any(const nh_parser *parser, const char *const *symbols)
{
    while (*symbols && !nh_parser_at(parser, *symbols))
        symbols++;
    return *symbols != NULL;
}

static nh_status parse_right_side(nh_value *left, nh_parser *parser, rule *operand)
{
    const nh_token symbol = parser->lexer.token;
    nh_value right;
    nh_lexer_advance(&parser->lexer);
    NH_TRY(operand(&right, parser));
    return nh_apply_operator(left, parser, nh_op_of_symbol(symbol.text), *left, &right, symbol.loc);
}

/* product = unary { ("*" | "/" | "//" | "%" | "@") unary } */
static nh_status parse_product(nh_value *out, nh_parser *parser)
{
    static const char *const symbols[] = {"*", "/", "//", "%", "@", NULL};
    NH_TRY(parse_unary(out, parser));
    while (at_any(parser, symbols))
        NH_TRY(parse_right_side(out, parser, parse_unary));
    return NH_OK;
}

/* sum = product { ("+" | "-") product } */
static nh_status parse_sum(nh_value *out, nh_parser *parser)
{
    static const char *const symbols[] = {"+", "-", NULL};
    NH_TRY(parse_product(out, parser));
    while (at_any(parser, symbols))
        NH_TRY(parse_right_side(out, parser, parse_product));
    return NH_OK;
}

/* shift = sum { ("<<" | ">>") sum } */
static nh_status parse_shift(nh_value *out, nh_parser *parser)
{
    static const char *const symbols[] = {"<<", ">>", NULL};
    NH_TRY(parse_sum(out, parser));
    while (at_any(parser, symbols))
        NH_TRY(parse_right_side(out, parser, parse_sum));
    return NH_OK;
}

/* both = shift { "&" shift } */
static nh_status parse_both(nh_value *out, nh_parser *parser)
{
    NH_TRY(parse_shift(out, parser));
    while (nh_parser_at(parser, "&"))
        NH_TRY(parse_right_side(out, parser, parse_shift));
    return NH_OK;
}

/* exclusive = both { "^" both } */
static nh_status parse_exclusive(nh_value *out, nh_parser *parser)
{
    NH_TRY(parse_both(out, parser));
    while (nh_parser_at(parser, "^"))
        NH_TRY(parse_right_side(out, parser, parse_both));
    return NH_OK;
}

/* either = exclusive { "|" exclusive } */
static nh_status parse_either(nh_value *out, nh_parser *parser)
{
    NH_TRY(parse_exclusive(out, parser));
    while (nh_parser_at(parser, "|"))
        NH_TRY(parse_right_side(out, parser, parse_exclusive));
    return NH_OK;
}

/* comparison = either [ ("==" | "!=" | "<" | "<=" | ">" | ">=") either ] */
static nh_status parse_comparison(nh_value *out, nh_parser *parser)
{
    static const char *const symbols[] = {"==", "!=", "<", "<=", ">", ">=", NULL};
    NH_TRY(parse_either(out, parser));
    if (!at_any(parser, symbols))
        return NH_OK;
    NH_TRY(parse_right_side(out, parser, parse_either));
    if (at_any(parser, symbols))
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, parser->lexer.token.loc,
                          "comparisons cannot be chained; write (a < b) & (b < c)");
    return NH_OK;
}

/* expression = comparison [ "if" comparison "else" expression ]. It chooses among settings, such as
 * devices: the steps of a branch not taken would still be in the program. */
static nh_status parse_choice(nh_value *out, nh_parser *parser)
{
    const int steps_before = parser->out->program.count;
    NH_TRY(parse_comparison(out, parser));
    const nh_loc loc = parser->lexer.token.loc;
    if (!nh_parser_accept(parser, "if"))
        return NH_OK;
    nh_value condition;
    nh_value otherwise;
    bool holds = false;
    NH_TRY(parse_comparison(&condition, parser));
    NH_TRY(nh_parser_require(parser, "else"));
    NH_TRY(nh_parse_expression(&otherwise, parser));
    if (parser->out->program.count > steps_before || condition.type == NH_VALUE_TENSOR)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, loc,
                          "'if' cannot compute with tensors; use where(mask, a, b)");
    NH_TRY(nh_value_flag(&holds, parser, &condition));
    *out = holds ? *out : otherwise;
    return NH_OK;
}

nh_status nh_parse_operand(nh_value *out, nh_parser *parser)
{
    return parse_nested(out, parser, parse_either);
}

nh_status nh_parse_expression(nh_value *out, nh_parser *parser)
{
    return parse_nested(out, parser, parse_choice);
}
