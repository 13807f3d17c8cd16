/* The grammar of `expect` lines. oracles/expect.c decides whether they hold. */
#include "lib/case/parser.h"

/* A kind or a cause. The lexer splits zero-over-zero at its hyphens. */
static nh_status parse_hyphenated(nh_token *out, nh_parser *parser, const char *wanted)
{
    *out = parser->lexer.token;
    if (out->type != NH_TOKEN_NAME)
        return nh_parser_unexpected(parser, wanted);
    do {
        out->text.length = (size_t)(parser->lexer.at - out->text.start);
        nh_lexer_advance(&parser->lexer);
    } while (parser->lexer.token.text.start == out->text.start + out->text.length &&
             (parser->lexer.token.type == NH_TOKEN_NAME || nh_parser_at(parser, "-")));
    return NH_OK;
}

static nh_status parse_kind(nh_kind *out, nh_parser *parser)
{
    nh_token word;
    NH_TRY(parse_hyphenated(&word, parser, "a kind of event"));
    if (nh_kind_find(out, word.text))
        return NH_OK;
    nh_suggestion suggestion = {.wrong = word.text};
    for (int kind = 0; kind < NH_KIND_COUNT; kind++)
        nh_suggestion_offer(&suggestion, nh_kind_names[kind]);
    nh_error_set(parser->err, word.loc, "unknown kind of event '%s'",
                 nh_word_label(word.text).text);
    nh_suggestion_report(&suggestion, parser->err);
    for (int kind = 0; kind < NH_KIND_COUNT; kind++)
        nh_error_append(parser->err, "%s %s", kind ? "," : "\nthe kinds are", nh_kind_names[kind]);
    return NH_BAD_SYNTAX;
}

/* cause = [ "because" CAUSE ]. A cause of another kind is a false expectation, not bad syntax. */
static nh_status parse_cause(nh_causes *out, nh_parser *parser)
{
    *out = ~(nh_causes)0;
    if (!nh_parser_accept(parser, "because"))
        return NH_OK;
    nh_token word;
    NH_TRY(parse_hyphenated(&word, parser, "a cause"));
    *out = nh_causes_named(word.text);
    if (*out)
        return NH_OK;
    nh_suggestion suggestion = {.wrong = word.text};
    for (int cause = 0; cause < NH_CAUSE_COUNT; cause++)
        nh_suggestion_offer(&suggestion, nh_cause_table[cause].name);
    nh_error_set(parser->err, word.loc, "unknown cause '%s'", nh_word_label(word.text).text);
    nh_suggestion_report(&suggestion, parser->err);
    return NH_BAD_SYNTAX;
}

static nh_status parse_list(nh_shape *out, nh_parser *parser)
{
    nh_value list;
    if (!nh_parser_at(parser, "["))
        return nh_parser_unexpected(parser, "'['");
    NH_TRY(nh_parse_bracketed(&list, parser));
    return nh_value_shape(out, parser, &list);
}

static nh_status parse_origin(const nh_step **tensor, nh_assignment *out, nh_parser *parser)
{
    const nh_token name = parser->lexer.token;
    if (name.type != NH_TOKEN_NAME)
        return nh_parser_unexpected(parser, "a name");
    const char *text = NULL;
    NH_TRY(nh_parser_keep(&text, parser, name.text));
    NH_TRY(nh_locate(nh_case_find(tensor, parser->out, text, parser->err), name.loc, parser->err));
    *out = (nh_assignment){text, nh_names_find(parser->out->names, name.text)->statement,
                           parser->statement};
    nh_lexer_advance(&parser->lexer);
    return NH_OK;
}

/* first = "first" KIND "at" NAME [ list ] cause */
static nh_status parse_first(nh_expectation *out, nh_parser *parser)
{
    const nh_step *tensor = NULL;
    out->type = NH_EXPECT_FIRST;
    NH_TRY(parse_kind(&out->kind, parser));
    NH_TRY(nh_parser_require(parser, "at"));
    NH_TRY(parse_origin(&tensor, &out->origin, parser));
    out->has_index = nh_parser_at(parser, "[");
    if (out->has_index)
        NH_TRY(parse_list(&out->index, parser));
    const nh_shape *shape = nh_step_shape(tensor);
    for (int axis = 0; axis < out->index.rank && axis < shape->rank; axis++)
        out->index.dims[axis] += out->index.dims[axis] < 0 ? shape->dims[axis] : 0;
    return parse_cause(&out->causes, parser);
}

/* error = "error" ("shape" | "dtype" | "value") */
static nh_status parse_error(nh_expectation *out, nh_parser *parser)
{
    out->type = NH_EXPECT_ERROR;
    if (nh_parser_accept(parser, "shape"))
        out->wanted_refusal = NH_BAD_SHAPE;
    else if (nh_parser_accept(parser, "dtype"))
        out->wanted_refusal = NH_BAD_DTYPE;
    else if (nh_parser_accept(parser, "value"))
        out->wanted_refusal = NH_BAD_VALUE;
    else
        return nh_parser_unexpected(parser, "shape, dtype or value");
    if (!parser->follows_statement)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, out->loc,
                          "'expect error' must come right after the statement that is refused");
    out->refusal = parser->refusal;
    out->refusal_message = parser->refusal_message;
    return NH_OK;
}

/* Either side may be a number or a list, such as x.shape, and is then tensor() of that,
 * with floats of the dtype `usual`. */
static nh_status parse_side(nh_value *out, nh_parser *parser, nh_role role, nh_dtype usual)
{
    parser->role = role;
    NH_TRY(role == NH_ROLE_PROBED ? nh_parse_operand(out, parser)
                                  : nh_parse_expression(out, parser));
    if (out->type == NH_VALUE_TENSOR)
        return NH_OK;
    if (out->type == NH_VALUE_DTYPE)
        return nh_fail_at(
            parser->err, NH_BAD_SYNTAX, out->loc,
            "to check a dtype, write it with the shape, as in: expect y is f32[2, 3]");
    const nh_value typed = *out;
    return nh_value_tensor(out, parser, &typed, &(nh_value){.type = NH_VALUE_NONE}, usual);
}

/* claim = either ("==" expression | "is" DTYPE list | "traces" "to" NAME cause) */
static nh_status parse_claim(nh_expectation *out, nh_parser *parser)
{
    nh_value left;
    nh_value right;
    NH_TRY(parse_side(&left, parser, NH_ROLE_PROBED, NH_F32));
    if (nh_parser_accept(parser, "is")) {
        out->type = NH_EXPECT_TYPE;
        out->left = left.tensor;
        NH_TRY(nh_parse_operand(&right, parser));
        NH_TRY(nh_value_dtype(&out->dtype, parser, &right));
        return parse_list(&out->shape, parser);
    }
    NH_TRY(nh_parser_observe(&out->left, parser, &left));
    if (nh_parser_accept(parser, "==")) {
        out->type = NH_EXPECT_EQUAL;
        const bool is_wide = left.is_numpy && left.tensor->dtype == NH_F64;
        NH_TRY(parse_side(&right, parser, NH_ROLE_EXPECTED, is_wide ? NH_F64 : NH_F32));
        return nh_parser_observe(&out->right, parser, &right);
    }
    if (!nh_parser_accept(parser, "traces"))
        return nh_parser_unexpected(parser, "'==', 'is' or 'traces to'");
    const nh_step *origin = NULL;
    out->type = NH_EXPECT_TRACES;
    NH_TRY(nh_parser_require(parser, "to"));
    NH_TRY(parse_origin(&origin, &out->origin, parser));
    return parse_cause(&out->causes, parser);
}

/* A tensor may be called `first` or `clean`, so these are keywords only where no claim can start.
 */
static bool accept_keyword(nh_parser *parser, const char *keyword)
{
    if (!nh_parser_at(parser, keyword))
        return false;
    const nh_token next = nh_lexer_peek(&parser->lexer);
    if (next.type == NH_TOKEN_SYMBOL || nh_token_is(&next, "is") || nh_token_is(&next, "traces"))
        return false;
    return nh_parser_accept(parser, keyword);
}

static nh_status parse_backend(const char **out, nh_parser *parser)
{
    const nh_loc loc = parser->lexer.token.loc;
    nh_status (*check)(const char *name, nh_error *err) = parser->options->check_backend;
    NH_TRY(nh_parse_string(out, parser));
    if (check && nh_locate(check(*out, parser->err), loc, parser->err) != NH_OK)
        return NH_BAD_SYNTAX;
    if (nh_word_is((nh_word){*out, strcspn(*out, ",")}, "ref"))
        *out = NULL;
    return NH_OK;
}

/* expectation = (first | "no" ["harmful"] KIND | "clean" | error | claim) [ "on" STRING ] */
nh_status nh_parse_expectation(nh_parser *parser, nh_loc loc)
{
    nh_expectation expectation = {.loc = loc};
    if (accept_keyword(parser, "first")) {
        NH_TRY(parse_first(&expectation, parser));
    } else if (accept_keyword(parser, "no")) {
        expectation.type = NH_EXPECT_NO;
        expectation.only_harmful = accept_keyword(parser, "harmful");
        NH_TRY(parse_kind(&expectation.kind, parser));
    } else if (accept_keyword(parser, "clean")) {
        expectation.type = NH_EXPECT_CLEAN;
    } else if (accept_keyword(parser, "error")) {
        NH_TRY(parse_error(&expectation, parser));
    } else {
        NH_TRY(parse_claim(&expectation, parser));
    }
    if (nh_parser_accept(parser, "on"))
        NH_TRY(parse_backend(&expectation.backend, parser));

    nh_case *out = parser->out;
    NH_TRY(NH_GROW(out->expectations, out->expectation_count, parser->arena, parser->err));
    out->expectations[out->expectation_count++] = expectation;
    return NH_OK;
}
