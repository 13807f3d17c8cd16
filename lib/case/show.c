/* The grammar of print(). oracles/records/printed.c makes its lines. */
#include "lib/case/parser.h"

static nh_status push(nh_parser *parser, nh_printed printed)
{
    nh_case *out = parser->out;
    printed.statement = parser->statement;
    NH_TRY(NH_GROW(out->printed, out->printed_count, parser->arena, parser->err));
    out->printed[out->printed_count++] = printed;
    return NH_OK;
}

static nh_status parse_value(nh_parser *parser, nh_printed printed)
{
    nh_value value;
    NH_TRY(nh_parse_expression(&value, parser));
    if (value.type == NH_VALUE_TENSOR) {
        NH_TRY(nh_parser_observe(&printed.observation, parser, &value));
        if (value.tensor->storage->statement == parser->statement)
            nh_parser_mark_output(parser, value.tensor);
    } else if (value.type == NH_VALUE_STRING) {
        printed.text = value.string;
    } else {
        NH_TRY(nh_parser_keep(&printed.text, parser, nh_word_of(nh_value_label(&value).text)));
    }
    return push(parser, printed);
}

static nh_status push_text(nh_parser *parser, nh_printed printed, const char *start,
                           const char *end)
{
    NH_TRY(nh_parser_keep(&printed.text, parser, (nh_word){start, (size_t)(end - start)}));
    return push(parser, printed);
}

/* field = "{" expression [ "=" ] [ format ] "}". The format is ignored, since every digit matters
 * here. The lexer's `at` is past the "{", and then past the "}". */
static nh_status parse_field(nh_parser *parser, nh_printed printed, const char *string_end)
{
    const nh_lexer start = parser->lexer;
    const char *close = memchr(start.at, '}', (size_t)(string_end - start.at));
    if (!close)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, printed.loc,
                          "this f-string has a '{' that is never closed");
    const int label = parser->out->printed_count;
    NH_TRY(push_text(parser, printed, start.at, start.at));
    nh_lexer_advance(&parser->lexer);
    NH_TRY(parse_value(parser, printed));
    const char *after = parser->lexer.token.text.start;
    if (after > close || !strchr("}:!=", *after))
        return nh_parser_unexpected(parser, "'}'");
    if (*after == '=')
        NH_TRY(nh_parser_keep(&parser->out->printed[label].text, parser,
                              (nh_word){start.at, (size_t)(after + 1 - start.at)}));
    parser->lexer = start;
    nh_lexer_pass(&parser->lexer, close + 1);
    return NH_OK;
}

/* Text and fields take turns, and a doubled brace is one brace of the text. */
static nh_status parse_formatted(nh_parser *parser, nh_printed printed)
{
    nh_lexer *lexer = &parser->lexer;
    const nh_lexer outside = *lexer;
    const nh_word body = nh_string_body(&outside.token);
    const char *end = body.start + body.length;
    *lexer = (nh_lexer){.at = outside.token.text.start, .loc = outside.token.loc};
    nh_lexer_pass(lexer, body.start);
    printed.is_bare = true;
    for (bool has_more = true; has_more;) {
        const char *brace = lexer->at;
        while (brace < end && *brace != '{' && *brace != '}')
            brace++;
        has_more = brace < end;
        const bool is_doubled = has_more && brace[1] == *brace;
        const bool opens = has_more && !is_doubled && *brace == '{';
        NH_TRY(push_text(parser, printed, lexer->at, brace + (has_more && !opens)));
        nh_lexer_pass(lexer, brace + has_more + is_doubled);
        printed.is_joined = true;
        if (opens)
            NH_TRY(parse_field(parser, printed, end));
    }
    *lexer = outside;
    nh_lexer_advance(lexer);
    return NH_OK;
}

/* argument = FSTRING | NAME "=" expression | expression. Settings such as flush= have no effect. */
static nh_status parse_argument(nh_parser *parser)
{
    const nh_token token = parser->lexer.token;
    const nh_token next = nh_lexer_peek(&parser->lexer);
    if (nh_string_is_formatted(&token))
        return parse_formatted(parser, (nh_printed){.loc = token.loc});
    if (token.type != NH_TOKEN_NAME || !nh_token_is(&next, "="))
        return parse_value(parser, (nh_printed){.loc = token.loc});
    nh_value ignored;
    nh_lexer_advance(&parser->lexer);
    nh_lexer_advance(&parser->lexer);
    return nh_parse_expression(&ignored, parser);
}

/* print = "print" "(" [ argument { "," argument } [ "," ] ] ")" */
nh_status nh_parse_print(nh_parser *parser)
{
    nh_lexer_advance(&parser->lexer);
    const nh_token opener = parser->lexer.token;
    parser->role = NH_ROLE_PRINTED;
    nh_lexer_advance(&parser->lexer);
    while (!nh_parser_at(parser, ")") && !nh_parser_at_statement_end(parser)) {
        NH_TRY(parse_argument(parser));
        if (!nh_parser_accept(parser, ","))
            break;
    }
    return nh_parser_close(parser, &opener);
}
