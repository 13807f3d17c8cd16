/* Calls: from a function's name and arguments to a row of the op table, or to a built-in. */
#include "lib/case/call.h"

static nh_status parse_unpacked(nh_call_site *site, nh_parser *parser)
{
    nh_value list;
    NH_TRY(nh_parse_expression(&list, parser));
    if (list.type != NH_VALUE_LIST)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, list.loc, "* unpacks a list, not %s",
                          nh_value_noun(&list));
    for (int i = 0; i < list.list.count; i++)
        NH_TRY(nh_call_push(site, parser, (nh_argument){.value = list.list.items[i]}));
    return NH_OK;
}

/* Its keywords are the formula's own names, so none is respelt or ignored. */
static bool is_fused(const nh_call_site *site)
{
    return nh_word_is(site->name, nh_ops[NH_OP_FUSED].name) && !site->is_method &&
           !site->is_attribute;
}

/* argument = [ NAME "=" | "*" ] expression */
static nh_status parse_argument(nh_call_site *site, nh_parser *parser)
{
    if (nh_parser_accept(parser, "*"))
        return parse_unpacked(site, parser);
    nh_argument given = {.loc = parser->lexer.token.loc};
    if (parser->lexer.token.type == NH_TOKEN_NAME) {
        const nh_token next = nh_lexer_peek(&parser->lexer);
        if (nh_token_is(&next, "=")) {
            site->is_numpy |= nh_parser_at(parser, "axis") || nh_parser_at(parser, "keepdims");
            given.written = parser->lexer.token.text;
            given.keyword = nh_usual_keyword(site->name, given.written);
            nh_lexer_advance(&parser->lexer);
            nh_lexer_advance(&parser->lexer);
        }
    }
    NH_TRY(nh_parse_expression(&given.value, parser));
    return given.keyword.length && nh_keyword_is_ignored(given.keyword) && !is_fused(site)
               ? NH_OK
               : nh_call_push(site, parser, given);
}

/* arguments = "(" [ argument { "," argument } [ "," ] ] ")" */
static nh_status parse_arguments(nh_call_site *site, nh_parser *parser)
{
    const nh_token opener = parser->lexer.token;
    nh_lexer_advance(&parser->lexer);
    while (!nh_parser_at(parser, ")") && !nh_parser_at_statement_end(parser)) {
        NH_TRY(parse_argument(site, parser));
        if (!nh_parser_accept(parser, ","))
            break;
    }
    return nh_parser_close(parser, &opener);
}

static int parameter_number(const nh_parameter *parameters, nh_word name)
{
    for (int i = 0; parameters[i].name; i++) {
        if (nh_word_is(name, parameters[i].name))
            return i;
    }
    return -1;
}

static nh_label signature(const nh_call_site *site, const nh_parameter *parameters)
{
    nh_label label = nh_label_format("%s(", nh_word_label(site->name).text);
    for (int i = 0; parameters[i].name; i++)
        nh_label_append(&label, "%s%s%s", i ? ", " : "", parameters[i].name,
                        parameters[i].optional ? "=" : "");
    nh_label_append(&label, ")");
    return label;
}

/* A shape may be spread over the arguments, as in randn(2, 3). Moves `next` past those taken. */
static nh_status take_spread_shape(nh_value *out, nh_parser *parser, const nh_call_site *site,
                                   int *next)
{
    nh_value *items = NULL;
    int count = 0;
    out->loc = site->arguments[*next].value.loc;
    NH_TRY(NH_NEW(items, site->count, parser->arena, parser->err));
    for (; *next < site->count && site->arguments[*next].keyword.length == 0 &&
           site->arguments[*next].value.type == NH_VALUE_NUMBER;
         ++*next)
        items[count++] = site->arguments[*next].value;
    return nh_value_list(out, parser, items, count);
}

static nh_status refuse_keyword(nh_parser *parser, const nh_call_site *site,
                                const nh_parameter *parameters, const nh_argument *given)
{
    nh_suggestion suggestion = {.wrong = given->keyword};
    for (int i = 0; parameters[i].name; i++)
        nh_suggestion_offer(&suggestion, parameters[i].name);
    nh_error_set(parser->err, given->loc, "%s has no argument '%s'",
                 signature(site, parameters).text, nh_word_label(given->written).text);
    nh_suggestion_report(&suggestion, parser->err);
    return NH_BAD_SYNTAX;
}

/* Puts each argument in its parameter's slot. One left out stays None. */
static nh_status bind(nh_value *slots, nh_parser *parser, const nh_call_site *site,
                      const nh_parameter *parameters)
{
    int next = 0;
    for (int i = 0; next < site->count && site->arguments[next].keyword.length == 0; i++) {
        const nh_value *value = &site->arguments[next].value;
        if (!parameters[i].name)
            return nh_fail_at(parser->err, NH_BAD_SYNTAX, value->loc, "too many arguments for %s",
                              signature(site, parameters).text);
        if (parameters[i].kind == NH_TAKES_SHAPE && value->type == NH_VALUE_NUMBER)
            NH_TRY(take_spread_shape(&slots[i], parser, site, &next));
        else
            slots[i] = site->arguments[next++].value;
    }
    for (; next < site->count; next++) {
        const nh_argument *given = &site->arguments[next];
        const int as_written = parameter_number(parameters, given->written);
        const int i = as_written < 0 ? parameter_number(parameters, given->keyword) : as_written;
        if (i < 0)
            return refuse_keyword(parser, site, parameters, given);
        if (slots[i].type != NH_VALUE_NONE)
            return nh_fail_at(parser->err, NH_BAD_SYNTAX, given->loc,
                              "the argument '%s' is given twice", parameters[i].name);
        slots[i] = given->value;
    }
    return NH_OK;
}

static nh_status check_complete(const nh_value *slots, nh_parser *parser, const nh_call_site *site,
                                const nh_parameter *parameters)
{
    for (int i = 0; parameters[i].name; i++) {
        if (!parameters[i].optional && slots[i].type == NH_VALUE_NONE)
            return nh_fail_at(parser->err, NH_BAD_SYNTAX, site->loc, "%s lacks its argument '%s'",
                              signature(site, parameters).text, parameters[i].name);
    }
    return NH_OK;
}

static nh_status take_literal(const nh_step **out, nh_parser *parser, nh_parameter_kind kind,
                              const nh_value *value, nh_loc loc)
{
    nh_value literal = nh_integer_value(kind == NH_TAKES_SCALE, loc);
    if (value->type != NH_VALUE_NONE)
        NH_TRY(nh_value_number(&literal.number, parser, value));
    return nh_value_operand(out, parser, &literal);
}

static nh_status add_with_list(nh_value *out, nh_parser *parser, nh_step *draft,
                               const nh_value *list, nh_loc loc)
{
    const nh_step **operands = NULL;
    if (list->type != NH_VALUE_LIST)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, list->loc,
                          "%s takes a list of tensors, as in %s([a, b]), not %s",
                          nh_step_op(draft)->name, nh_step_op(draft)->name, nh_value_noun(list));
    NH_TRY(NH_NEW(operands, list->list.count, parser->arena, parser->err));
    for (int i = 0; i < list->list.count; i++)
        NH_TRY(nh_value_operand(&operands[i], parser, &list->list.items[i]));
    return nh_parser_add_call(out, parser, draft, operands, list->list.count, loc);
}

static nh_status check_order_2(nh_parser *parser, const nh_value *value)
{
    if (value->type != NH_VALUE_NUMBER ||
        nh_scalar_real(value->number.dtype, value->number.value) != 2)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, value->loc,
                          "norm is the 2-norm; use asum(x) for p=1, amax(abs(x)) for p=inf, and "
                          "dim= for a dimension");
    return NH_OK;
}

static nh_status take_setting(nh_args *args, nh_parser *parser, nh_parameter_kind kind,
                              const nh_value *value)
{
    switch (kind) {
    case NH_TAKES_DIM:
        args->shape.rank = 1;
        return nh_value_integer(&args->shape.dims[0], parser, value);
    case NH_TAKES_DTYPE:
        args->has_dtype = true;
        return nh_value_dtype(&args->dtype, parser, value);
    case NH_TAKES_NUMBER:
        args->has_number = true;
        return nh_value_number(&args->number, parser, value);
    case NH_TAKES_UPPER:
        return nh_value_flag(&args->upper, parser, value);
    case NH_TAKES_KEEPDIM:
        return nh_value_flag(&args->keepdim, parser, value);
    case NH_TAKES_SATURATE:
        return nh_value_flag(&args->saturate, parser, value);
    case NH_TAKES_ORDER_2:
        return check_order_2(parser, value);
    default:
        return nh_value_shape(&args->shape, parser, value);
    }
}

/* Whether a row has a parameter for each argument that was given, and needs no other. */
static bool row_fits(const nh_parameter *row, const nh_value *slots, const nh_parameter *all)
{
    for (int i = 0; all[i].name; i++) {
        const int own = parameter_number(row, nh_word_of(all[i].name));
        if (slots[i].type == NH_VALUE_NONE ? own >= 0 && !row[own].optional : own < 0)
            return false;
    }
    return true;
}

static bool is_named(int op, nh_word name)
{
    return op < NH_OP_COUNT && *name.start == *nh_ops[op].name && nh_op_is_called(&nh_ops[op]) &&
           nh_word_is(name, nh_ops[op].name);
}

static nh_status call_op(nh_value *out, nh_parser *parser, const nh_call_site *site, int op)
{
    int last = op;
    while (is_named(last + 1, site->name))
        last++;
    const nh_parameter *all = nh_ops[last].parameters;
    nh_value slots[NH_MAX_PARAMETERS] = {0};
    NH_TRY(bind(slots, parser, site, all));
    while (op < last && !row_fits(nh_ops[op].parameters, slots, all))
        op++;
    if (op == last)
        NH_TRY(check_complete(slots, parser, site, all));

    nh_step draft = {.op = (nh_op)op};
    const nh_step **operand = draft.operands;
    for (const nh_parameter *parameter = nh_ops[op].parameters; parameter->name; parameter++) {
        const nh_value *value = &slots[parameter_number(all, nh_word_of(parameter->name))];
        if (nh_parameter_is_literal(parameter))
            NH_TRY(take_literal(operand++, parser, parameter->kind, value, site->loc));
        else if (value->type == NH_VALUE_NONE || parameter->kind == NH_TAKES_TENSORS)
            continue;
        else if (nh_parameter_is_operand(parameter))
            NH_TRY(nh_value_operand(operand++, parser, value));
        else if (!nh_parameter_is_attribute(parameter))
            NH_TRY(take_setting(&draft.args, parser, parameter->kind, value));
        if (nh_parameter_is_attribute(parameter) || (parameter->optional && nh_ops[op].sample))
            NH_TRY(nh_take_attribute(&draft, parser, parameter, value));
    }
    if (nh_ops[op].sample)
        return nh_parser_add_call(out, parser, &draft, draft.operands, nh_count_operands(&draft),
                                  site->loc);
    if (nh_op_takes_list(&nh_ops[op]))
        return add_with_list(out, parser, &draft, &slots[0], site->loc);
    return site->follows_numpy ? nh_parser_add_as_numpy(out, parser, draft, false, site->loc)
                               : nh_parser_add(out, parser, &draft, site->loc);
}

/* math.sqrt(64) is a number, as in Python, where sqrt(64) is a tensor. */
static nh_status call_math(nh_value *out, nh_parser *parser, const nh_call_site *site, int op)
{
    nh_value slots[NH_MAX_PARAMETERS] = {0};
    nh_number numbers[NH_MAX_PARAMETERS];
    NH_TRY(bind(slots, parser, site, nh_ops[op].parameters));
    NH_TRY(check_complete(slots, parser, site, nh_ops[op].parameters));
    for (int i = 0; nh_ops[op].parameters[i].name; i++)
        NH_TRY(nh_value_number(&numbers[i], parser, &slots[i]));
    NH_TRY(nh_fold(out, parser, (nh_op)op, numbers, site->loc));
    if (!(nh_ops[op].traits & NH_DISCRETE) || nh_ops[op].parameters[1].name)
        return NH_OK;
    /* Python's functions that round to a whole number give an int. */
    const double whole = nh_scalar_real(out->number.dtype, out->number.value);
    if (out->number.dtype == NH_F64 && !(whole >= -0x1p63 && whole < 0x1p63))
        return nh_fail_at(parser->err, NH_BAD_VALUE, site->loc, "this number does not fit i64");
    out->number = nh_integer_number(nh_convert(NH_I64, out->number).value.integer);
    return NH_OK;
}

static nh_status call_builtin(nh_value *out, nh_parser *parser, const nh_call_site *site,
                              const nh_builtin *builtin)
{
    nh_value slots[NH_MAX_PARAMETERS] = {0};
    NH_TRY(bind(slots, parser, site, builtin->parameters));
    NH_TRY(check_complete(slots, parser, site, builtin->parameters));
    *out = (nh_value){.type = NH_VALUE_NONE, .loc = site->loc};
    const bool is_bare = !site->is_method && !*site->module;
    return builtin->call(out, &(nh_builtin_call){parser, builtin, slots, site->loc, site->is_numpy,
                                                 site->follows_numpy, is_bare});
}

/* The first row of the op table that the site names, or NH_OP_COUNT. */
static int find_op(const nh_call_site *site)
{
    int op = site->is_attribute ? NH_OP_COUNT : 0;
    while (op < NH_OP_COUNT && !is_named(op, site->name))
        op++;
    return op;
}

/* The built-in that the site names, or the table's end. */
static const nh_builtin *find_builtin(const nh_call_site *site)
{
    const nh_builtin *builtin = nh_builtins;
    while (builtin->name &&
           (builtin->is_attribute != site->is_attribute || !nh_word_is(site->name, builtin->name)))
        builtin++;
    return builtin;
}

nh_status nh_call_plainly(nh_value *out, nh_parser *parser, const nh_call_site *site)
{
    const int op = find_op(site);
    if (op == NH_OP_COUNT)
        return call_builtin(out, parser, site, find_builtin(site));
    if (strcmp(site->module, "math") == 0 && nh_ops[op].map &&
        !(nh_ops[op].traits & (NH_CASTS | NH_REINTERPRETS | NH_SELECTS)))
        return call_math(out, parser, site, op);
    return call_op(out, parser, site, op);
}

/* Only NumPy prints an `array`. */
static bool is_imported_from_numpy(const nh_parser *parser, const nh_token *name)
{
    return nh_token_is(name, "array") || strstr(parser->numpy_imports.text, " * ") ||
           strstr(parser->numpy_imports.text,
                  nh_label_format(" %s ", nh_word_label(name->text).text).text);
}

nh_status nh_parse_call(nh_value *out, nh_parser *parser, const nh_token *name,
                        const nh_value *receiver)
{
    const bool in_module = receiver && receiver->type == NH_VALUE_MODULE;
    nh_call_site site = {.name = nh_usual_function(name->text),
                         .written = name->text,
                         .loc = name->loc,
                         .module = in_module ? receiver->string : "",
                         .is_method = receiver && !in_module,
                         .is_attribute = !nh_parser_at(parser, "(")};
    site.follows_numpy = receiver ? receiver->is_numpy : is_imported_from_numpy(parser, name);
    site.is_numpy = site.follows_numpy || strcmp(site.module, "np") == 0;
    if (find_op(&site) == NH_OP_COUNT && !find_builtin(&site)->name && !is_fused(&site)) {
        nh_describe_unknown_function(parser->err, &site);
        return NH_BAD_SYNTAX;
    }
    if (site.is_method)
        NH_TRY(nh_call_push(&site, parser, (nh_argument){.value = *receiver}));
    if (!site.is_attribute)
        NH_TRY(parse_arguments(&site, parser));
    NH_TRY(is_fused(&site) ? nh_call_fused(out, parser, &site)
                           : nh_call_as_written(out, parser, &site));
    out->is_numpy =
        (site.follows_numpy && !nh_token_is(name, "item")) || nh_token_is(name, "numpy");
    return NH_OK;
}
