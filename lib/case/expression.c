/* Expressions, with Python's precedence. */
#include <math.h>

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
    bool has_comma = false;
    nh_lexer_advance(&parser->lexer);
    while (!nh_parser_at(parser, ")") && !nh_parser_at(parser, "]") &&
           !nh_parser_at_statement_end(parser)) {
        NH_TRY(NH_GROW(items, count, parser->arena, parser->err));
        NH_TRY(nh_parse_expression(&items[count++], parser));
        if (!nh_parser_accept(parser, ","))
            break;
        has_comma = true;
    }
    NH_TRY(nh_parser_close(parser, &opener));
    if (nh_token_is(&opener, "(") && count == 1 && !has_comma) {
        *out = items[0];
        return NH_OK;
    }
    out->loc = opener.loc;
    return nh_value_list(out, parser, items, count);
}

/* A backslash makes a quote or a backslash literal, and otherwise stays, as in a Windows path. */
nh_status nh_parse_string(const char **out, nh_parser *parser)
{
    if (parser->lexer.token.type != NH_TOKEN_STRING)
        return nh_parser_unexpected(parser, "a string in quotes");
    const nh_word quoted = parser->lexer.token.text;
    const size_t quotes = quoted.length >= 6 && quoted.start[1] == quoted.start[0] ? 3 : 1;
    char *text = nh_arena_string(parser->arena, quoted.start + quotes, quoted.length - 2 * quotes,
                                 parser->err);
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

static const struct {
    const char *name;
    nh_value value;
} constants[] = {
    {"True", {NH_VALUE_NUMBER, .number = {NH_BOOL, {.integer = 1}}}},
    {"False", {NH_VALUE_NUMBER, .number = {NH_BOOL, {.integer = 0}}}},
    {"nan", {NH_VALUE_NUMBER, .number = {NH_F64, {.real = NAN}}}},
    {"inf", {NH_VALUE_NUMBER, .number = {NH_F64, {.real = INFINITY}}}},
    {"pi", {NH_VALUE_NUMBER, .number = {NH_F64, {.real = 0x1.921FB54442D18p1}}}},
    {"None", {.type = NH_VALUE_NONE}},
    {"newaxis", {.type = NH_VALUE_NONE}},
    {"torch", {NH_VALUE_MODULE, .string = "torch"}},
    {"np", {NH_VALUE_MODULE, .string = "np"}},
    {"numpy", {NH_VALUE_MODULE, .string = "np"}},
    {"math", {NH_VALUE_MODULE, .string = "math"}},
    {"F", {NH_VALUE_MODULE, .string = "F"}},
    {"nn", {NH_VALUE_MODULE, .string = "nn"}},
    {"functional", {NH_VALUE_MODULE, .string = "F"}},
    {"linalg", {NH_VALUE_MODULE, .string = "linalg"}},
    {"special", {NH_VALUE_MODULE, .string = "special"}},
};

static bool names_missing_dtype(const nh_token *name)
{
    static const char *const starts[] = {"complex", "cfloat", "cdouble", "uint",    "float8_",
                                         "u16",     "u32",    "u64",     "float128"};
    for (int i = 0; i < NH_COUNT(starts); i++) {
        if (strncmp(name->text.start, starts[i], strlen(starts[i])) == 0)
            return true;
    }
    return false;
}

/* The case's own names come first, so that it may call a tensor `f32` or `F`. */
static nh_status look_up(nh_value *out, nh_parser *parser, const nh_token *name, bool in_module)
{
    const nh_binding *binding = in_module ? NULL : nh_names_find(parser->out->names, name->text);
    const nh_value *found = binding ? &binding->value : NULL;
    for (int i = 0; !found && i < NH_COUNT(constants); i++)
        found = nh_token_is(name, constants[i].name) ? &constants[i].value : NULL;
    *out = found ? *found : (nh_value){.type = NH_VALUE_DTYPE};
    out->loc = name->loc;
    if (found || nh_dtype_find(&out->dtype, name->text))
        return NH_OK;

    if (names_missing_dtype(name))
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, name->loc,
                          "nanhound has no dtype %s; use one of bool, i8, u8, i16, i32, i64, e4m3, "
                          "e5m2, f16, bf16, f32 and f64",
                          nh_word_label(name->text).text);
    nh_suggestion suggestion = {.wrong = name->text};
    if (!in_module)
        nh_names_suggest(parser->out->names, &suggestion);
    nh_dtype_suggest(&suggestion);
    for (int i = 0; i < NH_COUNT(constants); i++)
        nh_suggestion_offer(&suggestion, constants[i].name);
    nh_error_set(parser->err, name->loc, "unknown name '%s'", nh_word_label(name->text).text);
    nh_suggestion_report(&suggestion, parser->err);
    return NH_BAD_SYNTAX;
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
                                         : look_up(out, parser, &token, false);
    if (token.number.dtype == NH_I64 && token.number.value.integer == INT64_MIN)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, token.loc,
                          "this number does not fit i64; write it as a float");
    *out = (nh_value){NH_VALUE_NUMBER, token.loc, .number = token.number};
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
    if (receiver.type == NH_VALUE_MODULE && !nh_parser_at(parser, "("))
        return look_up(value, parser, &name, true);
    return nh_parse_call(value, parser, &name, &receiver);
}

/* postfix = atom { member | "[" subscripts "]" } */
static nh_status parse_postfix(nh_value *out, nh_parser *parser)
{
    NH_TRY(parse_atom(out, parser));
    for (;;) {
        if (nh_parser_accept(parser, "."))
            NH_TRY(parse_member(out, parser));
        else if (nh_parser_at(parser, "[") && out->type != NH_VALUE_DTYPE)
            NH_TRY(nh_parse_subscripts(out, parser));
        else
            return NH_OK;
    }
}

nh_status nh_apply_operator(nh_value *out, nh_parser *parser, nh_op op, nh_value left,
                            const nh_value *right, nh_loc loc)
{
    if (left.type == NH_VALUE_NUMBER && nh_ops[op].form == NH_MAP &&
        (!right || right->type == NH_VALUE_NUMBER))
        return nh_fold(out, parser, op, (nh_number[]){left.number, (right ? *right : left).number},
                       loc);
    nh_step draft = {.op = op};
    NH_TRY(nh_value_operand(&draft.operands[0], parser, &left));
    if (right)
        NH_TRY(nh_value_operand(&draft.operands[1], parser, right));
    return nh_parser_add(out, parser, &draft, loc);
}

/* unary = ("-" | "+") unary | postfix [ "**" unary ] */
static nh_status parse_unary(nh_value *out, nh_parser *parser)
{
    const nh_loc sign = parser->lexer.token.loc;
    if (nh_parser_accept(parser, "+"))
        return parse_nested(out, parser, parse_unary);
    if (nh_parser_accept(parser, "-")) {
        const nh_token *next = &parser->lexer.token;
        if (next->type == NH_TOKEN_NUMBER && next->number.dtype == NH_I64 &&
            next->number.value.integer == INT64_MIN) {
            *out = (nh_value){NH_VALUE_NUMBER, sign, .number = next->number};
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

/* comparison = sum [ ("==" | "!=" | "<" | "<=" | ">" | ">=") sum ] */
static nh_status parse_comparison(nh_value *out, nh_parser *parser)
{
    static const char *const symbols[] = {"==", "!=", "<", "<=", ">", ">=", NULL};
    NH_TRY(parse_sum(out, parser));
    if (!at_any(parser, symbols))
        return NH_OK;
    NH_TRY(parse_right_side(out, parser, parse_sum));
    if (at_any(parser, symbols))
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, parser->lexer.token.loc,
                          "comparisons cannot be chained; multiply them, as in (a < b) * (b < c)");
    return NH_OK;
}

nh_status nh_parse_sum(nh_value *out, nh_parser *parser)
{
    return parse_nested(out, parser, parse_sum);
}

nh_status nh_parse_expression(nh_value *out, nh_parser *parser)
{
    return parse_nested(out, parser, parse_comparison);
}
