/* Small steps that every grammar rule takes. */
#include "lib/case/parser.h"

bool nh_parser_at_statement_end(const nh_parser *parser)
{
    return parser->lexer.token.type == NH_TOKEN_BREAK || parser->lexer.token.type == NH_TOKEN_END;
}

void nh_parser_describe_unexpected(nh_parser *parser, const char *wanted)
{
    const nh_token *token = &parser->lexer.token;
    const nh_label text = nh_word_label(token->text);
    const unsigned char first = (unsigned char)*token->text.start;
    if (token->type == NH_TOKEN_BAD && (first < ' ' || first == 0x7F))
        nh_error_set(parser->err, token->loc, "the control character U+%04X %s", first,
                     token->problem);
    else if (token->type == NH_TOKEN_BAD)
        nh_error_set(parser->err, token->loc, "'%s' %s", text.text, token->problem);
    else if (token->type == NH_TOKEN_END || *token->text.start == '\n')
        nh_error_set(parser->err, token->loc, "expected %s before the end of the line", wanted);
    else
        nh_error_set(parser->err, token->loc, "expected %s, not '%s'", wanted, text.text);
}

nh_status nh_parser_require(nh_parser *parser, const char *text)
{
    if (nh_parser_accept(parser, text))
        return NH_OK;
    return nh_parser_unexpected(parser, nh_label_format("'%s'", text).text);
}

/* Brackets span lines, so a missing one shows only later; the opener is the place to look. */
nh_status nh_parser_close(nh_parser *parser, const nh_token *opener)
{
    const char *closer = nh_token_is(opener, "(") ? ")" : "]";
    if (nh_parser_accept(parser, closer))
        return NH_OK;
    nh_lexer ahead = parser->lexer;
    while (ahead.token.type != NH_TOKEN_END && ahead.open_brackets > 0)
        nh_lexer_advance(&ahead);
    const nh_token *token = &parser->lexer.token;
    const bool ran_on = token->type == NH_TOKEN_END || token->type == NH_TOKEN_BREAK ||
                        token->loc.line > opener->loc.line;
    if (ahead.open_brackets > 0 && ran_on)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, opener->loc, "this '%c' is never closed",
                          *opener->text.start);
    return nh_parser_unexpected(parser, nh_label_format("',' or '%s'", closer).text);
}

void nh_parser_skip_statement(nh_parser *parser)
{
    while (!nh_parser_at_statement_end(parser))
        nh_lexer_advance(&parser->lexer);
}

nh_status nh_parser_keep(const char **out, nh_parser *parser, nh_word text)
{
    *out = nh_arena_string(parser->arena, text.start, text.length, parser->err);
    return *out ? NH_OK : NH_NO_MEMORY;
}

static void place(nh_step *draft, const nh_parser *parser, nh_loc loc)
{
    draft->loc = loc;
    draft->statement = parser->statement;
    draft->name = parser->name;
    draft->role = parser->role;
}

nh_status nh_parser_add(nh_value *out, nh_parser *parser, nh_step *draft, nh_loc loc)
{
    const nh_step *step = NULL;
    place(draft, parser, loc);
    NH_TRY(nh_prepare_complex_draft(draft, parser, loc));
    NH_TRY(nh_program_add(&step, &parser->out->program, draft, parser->err));
    return nh_value_of_step(out, parser, step, loc);
}

nh_status nh_parser_add_call(nh_value *out, nh_parser *parser, nh_step *draft,
                             const nh_step **operands, int count, nh_loc loc)
{
    nh_program *program = &parser->out->program;
    const nh_step *first = NULL;
    nh_value *results = NULL;
    place(draft, parser, loc);
    NH_TRY(nh_take_program_steps(operands, count, parser, draft, loc));
    NH_TRY(nh_program_add_call(&first, program, draft, operands, count, parser->err));
    NH_TRY(NH_NEW(results, first->result_count, parser->arena, parser->err));
    for (int i = 0; i < first->result_count; i++)
        NH_TRY(nh_value_of_step(&results[i], parser, program->steps[first->index + i], loc));
    *out = results[0];
    return first->result_count > 1 ? nh_value_list(out, parser, results, first->result_count)
                                   : NH_OK;
}

nh_status nh_parser_check_room(nh_parser *parser, nh_dtype dtype, const nh_shape *shape, nh_loc loc)
{
    nh_program trial = parser->out->program;
    const nh_step draft = {
        .op = NH_OP_EMPTY, .args = {.shape = *shape, .dtype = dtype}, .loc = loc};
    const nh_step *step = NULL;
    return nh_program_add(&step, &trial, &draft, parser->err);
}

void nh_parser_mark_output(nh_parser *parser, const nh_step *step)
{
    parser->out->program.steps[step->index]->is_output = true;
}

nh_status nh_parser_observe(const nh_step **out, nh_parser *parser, const nh_value *value)
{
    nh_value observation;
    nh_step draft = {.op = NH_OP_OBSERVE, .operands = {value->tensor}};
    NH_TRY(nh_parser_add(&observation, parser, &draft, value->loc));
    *out = nh_program_step(parser->out, observation.tensor);
    return NH_OK;
}
