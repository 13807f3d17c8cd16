/* Statements, and a case as a whole. */
#include "lib/case/parser.h"

static void mark_output(nh_parser *parser, const nh_step *step)
{
    parser->out->program.steps[step->index]->is_output = true;
}

static nh_status name_statement(nh_parser *parser, nh_word name)
{
    parser->name = nh_arena_string(parser->arena, name.start, name.length, parser->err);
    return parser->name ? NH_OK : NH_NO_MEMORY;
}

static void skip_statement(nh_lexer *lexer)
{
    while (lexer->token.type != NH_TOKEN_BREAK && lexer->token.type != NH_TOKEN_END)
        nh_lexer_advance(lexer);
}

static nh_status parse_printed(nh_parser *parser)
{
    nh_case *out = parser->out;
    nh_printed printed = {parser->statement, parser->lexer.token.loc, NULL, NULL};
    nh_value value;
    NH_TRY(nh_parse_expression(&value, parser));
    if (value.type == NH_VALUE_TENSOR) {
        NH_TRY(nh_parser_observe(&printed.observation, parser, &value));
        if (value.tensor->storage->statement == parser->statement)
            mark_output(parser, value.tensor);
    } else {
        const nh_label label = nh_value_label(&value);
        printed.text =
            value.type == NH_VALUE_STRING
                ? value.string
                : nh_arena_string(parser->arena, label.text, strlen(label.text), parser->err);
        if (!printed.text)
            return NH_NO_MEMORY;
    }
    NH_TRY(NH_GROW(out->printed, out->printed_count, parser->arena, parser->err));
    out->printed[out->printed_count++] = printed;
    return NH_OK;
}

/* print = "print" "(" [ expression { "," expression } [ "," ] ] ")" */
static nh_status parse_print(nh_parser *parser)
{
    nh_lexer_advance(&parser->lexer);
    const nh_token opener = parser->lexer.token;
    parser->role = NH_ROLE_PRINTED;
    nh_lexer_advance(&parser->lexer);
    while (!nh_parser_at(parser, ")")) {
        NH_TRY(parse_printed(parser));
        if (!nh_parser_accept(parser, ","))
            break;
    }
    return nh_parser_close(parser, &opener);
}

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

/* The number of names in "a, b =" or "a =", or 0 if the statement does not start so. */
static int count_bound_names(nh_lexer ahead)
{
    for (int count = 1; ahead.token.type == NH_TOKEN_NAME; count++) {
        nh_lexer_advance(&ahead);
        if (nh_token_is(&ahead.token, "="))
            return count;
        if (!nh_token_is(&ahead.token, ","))
            break;
        nh_lexer_advance(&ahead);
    }
    return 0;
}

/* binding = NAME { "," NAME } "=" values */
static nh_status parse_binding(nh_parser *parser, int count)
{
    nh_lexer names = parser->lexer;
    NH_TRY(name_statement(parser, names.token.text));
    for (int i = 0; i < 2 * count; i++)
        nh_lexer_advance(&parser->lexer);
    nh_value value;
    NH_TRY(parse_values(&value, parser));
    if (count > 1 && (value.type != NH_VALUE_LIST || value.list.count != count))
        return nh_fail_at(parser->err, NH_BAD_VALUE, value.loc,
                          "%d names need as many values, not %s", count,
                          nh_value_label(&value).text);
    for (int i = 0; i < count; i++) {
        NH_TRY(nh_names_bind(parser, names.token.text, count > 1 ? value.list.items[i] : value));
        nh_lexer_advance(&names);
        nh_lexer_advance(&names);
    }
    return NH_OK;
}

/* The op of "+=" and its kin, or NH_OP_COUNT. */
static nh_op compound_op(const nh_token *token)
{
    const nh_word symbol = {token->text.start, token->text.length - 1};
    if (token->type != NH_TOKEN_SYMBOL || token->text.length < 2 ||
        symbol.start[symbol.length] != '=')
        return NH_OP_COUNT;
    const nh_op op = nh_op_of_symbol(symbol);
    return op == NH_OP_MATMUL || op == NH_OP_LT || op == NH_OP_GT ? NH_OP_COUNT : op;
}

/* write = target ("=" | "+=" | "-=" | "*=" | "/=") expression. The parser is past the target. */
static nh_status parse_write(nh_parser *parser, const nh_token *first, const nh_value *target)
{
    const nh_token symbol = parser->lexer.token;
    const nh_op op = compound_op(&symbol);
    const bool rebinds = op != NH_OP_COUNT && target->type == NH_VALUE_NUMBER && parser->name &&
                         target->loc.column == first->loc.column;
    if (!rebinds && (target->type != NH_VALUE_TENSOR || !parser->name ||
                     target->tensor->storage->statement == parser->statement))
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, symbol.loc,
                          "only a name, or a view of a named tensor, can be assigned to");
    nh_value value;
    nh_lexer_advance(&parser->lexer);
    NH_TRY(nh_parse_expression(&value, parser));
    if (op != NH_OP_COUNT) {
        const nh_value source = value;
        NH_TRY(nh_apply_operator(&value, parser, op, *target, &source, symbol.loc));
    } else if (value.type == NH_VALUE_LIST) {
        const nh_value list = value;
        NH_TRY(nh_value_tensor(&value, parser, &list,
                               &(nh_value){NH_VALUE_DTYPE, .dtype = target->tensor->dtype}));
    }
    if (rebinds)
        return nh_names_bind(parser, first->text, value);
    nh_step draft = {
        .op = NH_OP_ASSIGN, .target = target->tensor, .args.compound = op != NH_OP_COUNT};
    NH_TRY(nh_value_operand(&draft.operands[0], parser, &value));
    return nh_parser_add(&value, parser, &draft, symbol.loc);
}

/* A write, or an expression whose value is an output without a name. */
static nh_status parse_effect(nh_parser *parser)
{
    const nh_token first = parser->lexer.token;
    nh_value value;
    NH_TRY(nh_parse_expression(&value, parser));
    if (nh_parser_at(parser, "=") || compound_op(&parser->lexer.token) != NH_OP_COUNT) {
        if (nh_names_find(parser->out->names, first.text))
            NH_TRY(name_statement(parser, first.text));
        return parse_write(parser, &first, &value);
    }
    if (value.type != NH_VALUE_TENSOR || value.tensor->statement != parser->statement)
        return NH_OK;
    if (value.tensor->op == NH_OP_EQ)
        return nh_fail_at(
            parser->err, NH_BAD_SYNTAX, value.loc,
            "this comparison has no effect; start the line with 'expect' to check it");
    mark_output(parser, value.tensor);
    return NH_OK;
}

static nh_status refuse_control_flow(nh_parser *parser)
{
    static const char *const keywords[] = {"for",  "while",  "if",  "def",    "class",
                                           "with", "return", "try", "lambda", "assert"};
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
    const int names = count_bound_names(parser->lexer);
    if (names > 0)
        return parse_binding(parser, names);
    if (nh_parser_at(parser, "import") || nh_parser_at(parser, "from")) {
        skip_statement(&parser->lexer);
        return NH_OK;
    }
    const nh_token next = nh_lexer_peek(&parser->lexer);
    if (nh_parser_at(parser, "print") && nh_token_is(&next, "("))
        return parse_print(parser);
    NH_TRY(refuse_control_flow(parser));
    return parse_effect(parser);
}

static bool expects_error(nh_lexer ahead)
{
    while (ahead.token.type == NH_TOKEN_BREAK)
        nh_lexer_advance(&ahead);
    const bool expects = nh_token_is(&ahead.token, "expect");
    nh_lexer_advance(&ahead);
    return expects && nh_token_is(&ahead.token, "error") &&
           nh_lexer_peek(&ahead).type == NH_TOKEN_NAME;
}

/* A statement that is refused for its shapes, dtypes or values is undone if `expect error` follows.
 */
static nh_status parse_refusable(nh_parser *parser)
{
    const nh_case before = *parser->out;
    const nh_status status = parse_action(parser);
    parser->follows_statement = true;
    parser->refusal = status;
    if (status != NH_BAD_SHAPE && status != NH_BAD_DTYPE && status != NH_BAD_VALUE)
        return status;
    skip_statement(&parser->lexer);
    if (!expects_error(parser->lexer))
        return status;
    *parser->out = before;
    const char *message = parser->err->message;
    parser->refusal_message = nh_arena_string(parser->arena, message, strlen(message), parser->err);
    return parser->refusal_message ? NH_OK : NH_NO_MEMORY;
}

/* statement = "expect" expectation | action */
static nh_status parse_statement(nh_parser *parser)
{
    const nh_loc loc = parser->lexer.token.loc;
    parser->statement++;
    parser->name = NULL;
    parser->role = NH_ROLE_PROGRAM;
    if (nh_parser_at(parser, "expect") && count_bound_names(parser->lexer) == 0) {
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
            mark_output(parser, step);
    }
    return NH_OK;
}

nh_status nh_case_parse(nh_case *out, const char *text, const nh_parse_options *options,
                        nh_arena *arena, nh_error *err)
{
    *out = (nh_case){.program.arena = arena};
    nh_error refusal = {0}; /* an expected one must leave `err` alone */
    nh_parser parser = {nh_lexer_start(text), out, options, arena, &refusal, .depth = 0};
    nh_status status = nh_names_new(&out->names, strlen(text), arena, &refusal);
    if (status == NH_OK)
        status = bind_inputs(&parser);
    while (status == NH_OK && parser.lexer.token.type != NH_TOKEN_END) {
        if (parser.lexer.token.type == NH_TOKEN_BREAK)
            nh_lexer_advance(&parser.lexer);
        else
            status = parse_statement(&parser);
    }
    if (status == NH_OK)
        status = mark_outputs(&parser);
    if (status != NH_OK)
        *err = refusal;
    return status;
}
