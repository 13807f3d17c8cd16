/* Statements, and a case as a whole. */
#include "lib/case/parser.h"

/* values = expression { "," expression } */
static nh_status parse_values(nh_value *out, nh_parser *parser)
{
    NH_TRY(nh_parse_expression(out, parser));
    if (!nh_parser_at(parser, ","))
        return NH_OK;
    nh_value *items = NULL;
    int count = 0;
    NH_TRY(NH_GROW(items, count, parser->arena, parser->err));
    items[count++] = *out;
    while (nh_parser_accept(parser, ",") && !nh_parser_at_statement_end(parser)) {
        NH_TRY(NH_GROW(items, count, parser->arena, parser->err));
        NH_TRY(nh_parse_expression(&items[count++], parser));
    }
    return nh_value_list(out, parser, items, count);
}

/* Passes over a type hint, from its ':'. */
static void skip_hint(nh_lexer *lexer)
{
    while (lexer->token.type != NH_TOKEN_BREAK && lexer->token.type != NH_TOKEN_END &&
           (lexer->open_brackets > 0 || !nh_token_is(&lexer->token, "=")))
        nh_lexer_advance(lexer);
}

typedef struct {
    int count;
    bool unpacks; /* they have a comma */
} name_list;

/* names = NAME [ ":" hint ] "=" | NAME { "," NAME } [ "," ] "=". Finds none, and does not move, if
 * the text does not start so. */
static name_list accept_names(nh_lexer *lexer)
{
    nh_lexer ahead = *lexer;
    name_list names = {0};
    while (ahead.token.type == NH_TOKEN_NAME) {
        nh_lexer_advance(&ahead);
        if (++names.count == 1 && nh_token_is(&ahead.token, ":"))
            skip_hint(&ahead);
        const bool has_comma = nh_token_is(&ahead.token, ",");
        names.unpacks |= has_comma;
        if (has_comma)
            nh_lexer_advance(&ahead);
        if (nh_token_is(&ahead.token, "=")) {
            nh_lexer_advance(&ahead);
            *lexer = ahead;
            return names;
        }
        if (!has_comma)
            break;
    }
    return (name_list){0};
}

static bool at_names(nh_lexer ahead)
{
    return accept_names(&ahead).count > 0;
}

static nh_status bind_names(nh_parser *parser, nh_lexer names, name_list list,
                            const nh_value *value)
{
    for (int i = 0; i < list.count; i++) {
        NH_TRY(
            nh_names_bind(parser, names.token.text, list.unpacks ? value->list.items[i] : *value));
        nh_lexer_advance(&names);
        nh_lexer_advance(&names);
    }
    return NH_OK;
}

/* binding = names { names } values. Nothing is bound unless all can be. */
static nh_status parse_binding(nh_parser *parser)
{
    const nh_lexer start = parser->lexer;
    nh_value value;
    NH_TRY(nh_parser_keep(&parser->name, parser, start.token.text));
    while (accept_names(&parser->lexer).count > 0) {
    }
    NH_TRY(parse_values(&value, parser));
    parser->latest = value;
    nh_lexer next = start;
    while (at_names(next)) {
        const name_list list = accept_names(&next);
        if (list.unpacks && value.type == NH_VALUE_TENSOR)
            return nh_fail_at(parser->err, NH_BAD_SYNTAX, value.loc,
                              "a tensor cannot be unpacked here; write a, b = x[0], x[1]");
        if (list.unpacks && (value.type != NH_VALUE_LIST || value.list.count != list.count))
            return nh_fail_at(parser->err, NH_BAD_VALUE, value.loc,
                              "%d names need as many values, not %s", list.count,
                              nh_value_label(&value).text);
    }
    for (next = start; at_names(next);) {
        const nh_lexer names = next;
        NH_TRY(bind_names(parser, names, accept_names(&next), &value));
    }
    return NH_OK;
}

/* Every function is known without an import, so only the names after "as" matter, and which are
 * NumPy's. JAX has NumPy's functions, but its floats are f32. */
static nh_status parse_import(nh_parser *parser)
{
    const bool lists_modules = nh_parser_at(parser, "import");
    bool is_of_jax = false;
    bool has_met_numpy = false;
    bool is_from_numpy = false;
    for (nh_word previous = {"", 0}; !nh_parser_at_statement_end(parser);
         nh_lexer_advance(&parser->lexer)) {
        if (is_from_numpy)
            nh_label_append(&parser->numpy_imports, " %s ",
                            nh_word_label(parser->lexer.token.text).text);
        is_of_jax = nh_parser_at(parser, "jax") ||
                    (is_of_jax && !(lists_modules && nh_parser_at(parser, ",")));
        has_met_numpy |= nh_parser_at(parser, "numpy") && !nh_word_is(previous, ".");
        is_from_numpy |= has_met_numpy && nh_parser_at(parser, "import");
        if (nh_parser_accept(parser, "as")) {
            if (parser->lexer.token.type != NH_TOKEN_NAME)
                return nh_parser_unexpected(parser, "a name");
            nh_value module = nh_module_named(previous);
            module.is_numpy &= !is_of_jax;
            NH_TRY(nh_names_bind(parser, parser->lexer.token.text, module));
        }
        previous = parser->lexer.token.text;
    }
    return NH_OK;
}

/* A write, or an expression whose value is an output without a name. */
static nh_status parse_effect(nh_parser *parser)
{
    const nh_token first = parser->lexer.token;
    nh_value value;
    NH_TRY((parser->is_in_formula ? parse_values : nh_parse_expression)(&value, parser));
    if (nh_parser_at_write(parser))
        return nh_parse_write(parser, &first, &value);
    parser->latest = value;
    const nh_program *program = &parser->out->program;
    if (parser->is_in_formula || value.type != NH_VALUE_TENSOR ||
        value.tensor->statement != parser->statement ||
        (program->steps[program->count - 1]->target &&
         value.tensor->storage->statement != parser->statement))
        return NH_OK;
    if (value.tensor->op == NH_OP_EQ)
        return nh_fail_at(
            parser->err, NH_BAD_SYNTAX, value.loc,
            "this comparison has no effect; start the line with 'expect' to check it");
    nh_parser_mark_output(parser, value.tensor);
    return NH_OK;
}

static nh_status refuse_control_flow(nh_parser *parser)
{
    static const char *const keywords[] = {"for",    "while", "if",    "elif",   "else",
                                           "def",    "class", "with",  "return", "try",
                                           "except", "del",   "assert"};
    for (int i = 0; i < NH_COUNT(keywords); i++) {
        if (nh_parser_at(parser, keywords[i]))
            return nh_fail_at(parser->err, NH_BAD_SYNTAX, parser->lexer.token.loc,
                              "a case has no '%s': it is a straight line of assignments, print() "
                              "and expect",
                              keywords[i]);
    }
    return NH_OK;
}

/* action = import | print | binding | write | expression */
static nh_status parse_action(nh_parser *parser)
{
    NH_TRY(refuse_control_flow(parser));
    if (at_names(parser->lexer))
        return parse_binding(parser);
    if (nh_parser_at(parser, "import") || nh_parser_at(parser, "from"))
        return parse_import(parser);
    if (nh_parser_at(parser, "print")) {
        const nh_token next = nh_lexer_peek(&parser->lexer);
        if (nh_token_is(&next, "("))
            return nh_parse_print(parser);
    }
    return parse_effect(parser);
}

static bool expects_error(nh_lexer ahead)
{
    while (ahead.token.type == NH_TOKEN_BREAK)
        nh_lexer_advance(&ahead);
    const bool expects = nh_token_is(&ahead.token, "expect");
    nh_lexer_advance(&ahead);
    const nh_token reason = nh_lexer_peek(&ahead);
    return expects && nh_token_is(&ahead.token, "error") && reason.type == NH_TOKEN_NAME &&
           !nh_token_is(&reason, "is") && !nh_token_is(&reason, "traces") &&
           !nh_token_is(&reason, "on");
}

/* A statement that is refused for its shapes, dtypes or values is undone if `expect error` follows.
 */
static nh_status parse_refusable(nh_parser *parser)
{
    const nh_case before = *parser->out;
    const nh_status status = parse_action(parser);
    parser->follows_statement = true;
    parser->refusal = status;
    if (!nh_is_refusal(status))
        return status;
    nh_parser_skip_statement(parser);
    if (!expects_error(parser->lexer))
        return status;
    *parser->out = before;
    return nh_parser_keep(&parser->refusal_message, parser, nh_word_of(parser->err->message));
}

/* statement = "expect" expectation | action */
static nh_status parse_statement(nh_parser *parser)
{
    const nh_loc loc = parser->lexer.token.loc;
    parser->statement++;
    parser->name = NULL;
    parser->latest = (nh_value){.loc = loc};
    parser->role = NH_ROLE_PROGRAM;
    if (nh_parser_at(parser, "expect") && !at_names(parser->lexer)) {
        nh_lexer_advance(&parser->lexer);
        NH_TRY(nh_locate(nh_parse_expectation(parser, loc), loc, parser->err));
        parser->follows_statement = false;
    } else {
        NH_TRY(nh_locate(parse_refusable(parser), loc, parser->err));
    }
    if (!nh_parser_at_statement_end(parser))
        return nh_parser_unexpected(parser, "the end of the statement");
    return NH_OK;
}

nh_status nh_parse_statements(nh_parser *parser)
{
    while (parser->lexer.token.type != NH_TOKEN_END) {
        if (parser->lexer.token.type == NH_TOKEN_BREAK)
            nh_lexer_advance(&parser->lexer);
        else
            NH_TRY(parse_statement(parser));
    }
    return NH_OK;
}

static nh_status bind_inputs(nh_parser *parser)
{
    for (size_t i = 0; i < parser->options->input_count; i++) {
        const nh_named_tensor *input = &parser->options->inputs[i];
        const nh_tensor *tensor = &input->tensor;
        nh_step draft = {
            .op = NH_OP_LOAD,
            .args = {.shape = tensor->shape, .dtype = tensor->dtype, .data = tensor->data}};
        nh_value value;
        parser->statement++;
        NH_TRY(nh_parser_add(&value, parser, &draft, (nh_loc){0}));
        NH_TRY(nh_names_bind(parser, nh_word_of(input->name), value));
    }
    return NH_OK;
}

/* The outputs are the names whose last value no later step of the program reads. A write gives
 * every name of its storage a new value. */
static nh_status mark_outputs(nh_parser *parser)
{
    const nh_program *program = &parser->out->program;
    int *last_read = NULL;
    int *last_write = NULL;
    NH_TRY(NH_NEW(last_read, program->count, parser->arena, parser->err));
    NH_TRY(NH_NEW(last_write, program->count, parser->arena, parser->err));
    for (int i = 0; i < program->count; i++) {
        const nh_step *step = program->steps[i];
        for (int k = 0; step->role == NH_ROLE_PROGRAM && k < step->operand_count; k++)
            last_read[step->operands[k]->index] = i;
        if (step->target)
            last_write[step->target->storage->index] = i;
    }
    for (const nh_binding *name = parser->out->names->newest; name; name = name->older) {
        const nh_step *step = name->value.type == NH_VALUE_TENSOR ? name->value.tensor : NULL;
        if (step && last_read[step->index] <= last_write[step->storage->index])
            nh_parser_mark_output(parser, step);
    }
    return NH_OK;
}

nh_status nh_case_parse(nh_case *out, const char *text, const nh_parse_options *options,
                        nh_arena *arena, nh_error *err)
{
    *out = (nh_case){.program = {arena, .is_never_analysed = options->is_never_analysed}};
    nh_error refusal = {0}; /* an expected one must leave `err` alone */
    nh_parser parser = {nh_lexer_start(text), out, options, arena, &refusal, .depth = 0};
    const size_t most_names = strlen(text) / strlen("a=1;") + options->input_count;
    nh_status status = nh_names_new(&out->names, most_names, arena, &refusal);
    if (status == NH_OK)
        status = bind_inputs(&parser);
    if (status == NH_OK)
        status = nh_parse_statements(&parser);
    if (status == NH_OK)
        status = mark_outputs(&parser);
    if (status != NH_OK)
        *err = refusal;
    return status;
}
