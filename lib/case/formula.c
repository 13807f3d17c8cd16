/* fused("swiglu", "silu(a) * b", a=x, b=y): one step whose definition is the user's own. */
#include "lib/case/formula.h"

#include <ctype.h>
#include <limits.h>

#include "lib/case/call.h"
#include "lib/program/composite.h"
#include "lib/program/rules.h"

bool nh_is_identifier(nh_word word)
{
    for (size_t i = 0; i < word.length; i++) {
        const int letter = (unsigned char)word.start[i];
        if (letter > SCHAR_MAX || !(isalpha(letter) || letter == '_' || (i && isdigit(letter))))
            return false;
    }
    return word.length > 0;
}

void nh_formula_print(nh_buffer *buffer, const char *text)
{
    const char *end = NULL; /* of the token before */
    bool breaks = false;
    for (nh_lexer lexer = nh_lexer_start(text); lexer.token.type != NH_TOKEN_END;
         nh_lexer_advance(&lexer)) {
        const nh_word word = lexer.token.text;
        if (lexer.token.type == NH_TOKEN_BREAK) {
            breaks = true;
            continue;
        }
        nh_put_text(buffer, !end ? "" : breaks ? "; " : word.start > end ? " " : "");
        for (size_t i = 0; i < word.length; i++)
            nh_put_format(buffer, "%s%c", strchr("\\\"", word.start[i]) ? "\\" : "", word.start[i]);
        end = word.start + word.length;
        breaks = false;
    }
}

static void pass_breaks(nh_lexer *lexer)
{
    while (lexer->token.type == NH_TOKEN_BREAK)
        nh_lexer_advance(lexer);
}

bool nh_formulas_are_same(const char *a, const char *b)
{
    nh_lexer first = nh_lexer_start(a);
    nh_lexer second = nh_lexer_start(b);
    for (;; nh_lexer_advance(&first), nh_lexer_advance(&second)) {
        pass_breaks(&first);
        pass_breaks(&second);
        const nh_word word = first.token.text;
        if (first.token.type == NH_TOKEN_END || second.token.type == NH_TOKEN_END)
            return first.token.type == second.token.type;
        if (word.length != second.token.text.length ||
            memcmp(word.start, second.token.text.start, word.length) != 0)
            return false;
    }
}

/* A tensor enters through a view of all of it, which the formula's name for it can be given to. */
static nh_status bind_operand(nh_parser *parser, const char *name, const nh_step *operand)
{
    static const nh_subscript everything = {.kind = NH_ELLIPSIS};
    nh_value value = {NH_VALUE_NUMBER, .number = operand->args.number};
    nh_step view = {.op = NH_OP_INDEX,
                    .operands = {operand},
                    .args = {.subscripts = &everything, .subscript_count = 1}};
    if (!nh_step_is_literal(operand))
        NH_TRY(nh_parser_add(&value, parser, &view, (nh_loc){0}));
    return nh_names_bind(parser, nh_word_of(name), value);
}

static nh_status check_writes(const nh_program *program, int first, nh_error *err)
{
    for (int i = first; i < program->count; i++) {
        const nh_step *step = program->steps[i];
        if (step->target && step->target->storage->index < first)
            return nh_fail_at(err, NH_BAD_SYNTAX, step->loc,
                              "a formula cannot write to its operands; clone() one first");
    }
    return NH_OK;
}

static bool has_writes(const nh_program *program, int first)
{
    while (first < program->count && !program->steps[first]->target)
        first++;
    return first < program->count;
}

/* A result is a step that computes and that nothing writes to. A sole one is the last step. */
static nh_status take_result(const nh_step **out, nh_parser *parser, nh_value result,
                             bool must_be_last)
{
    if (result.type != NH_VALUE_TENSOR)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, result.loc,
                          "a formula must end in a tensor, as in a @ b, or in several");
    nh_step copy = {.op = NH_OP_CLONE, .operands = {result.tensor}};
    if (!nh_op_computes(nh_step_op(result.tensor)) ||
        (must_be_last && result.tensor->index != parser->out->program.count - 1))
        NH_TRY(nh_parser_add(&result, parser, &copy, result.loc));
    *out = nh_program_step(parser->out, result.tensor);
    return NH_OK;
}

static nh_status take_results(nh_body *body, nh_parser *parser)
{
    const nh_value last = parser->latest;
    const bool is_list = last.type == NH_VALUE_LIST && last.list.count > 0;
    const int count = is_list ? last.list.count : 1;
    const bool must_be_last =
        count == 1 || has_writes(&parser->out->program, body->composite->first_inner);
    const nh_step **results = NULL;
    if (count > NH_MAX_ARGUMENTS)
        return nh_fail_at(parser->err, NH_TOO_LARGE, last.loc, "a formula has at most %d results",
                          NH_MAX_ARGUMENTS);
    NH_TRY(NH_NEW(results, count, parser->arena, parser->err));
    for (int i = 0; i < count; i++)
        NH_TRY(take_result(&results[i], parser, is_list ? last.list.items[i] : last, must_be_last));
    body->results = results;
    body->result_count = count;
    return NH_OK;
}

static nh_status parse_formula(nh_body *body, nh_parser *parser)
{
    const nh_step *fused = body->composite;
    const nh_formula *formula = fused->args.formula;
    NH_TRY(nh_names_new(&parser->out->names,
                        (size_t)formula->parameter_count + strlen(formula->text) / strlen("a=1;"),
                        parser->arena, parser->err));
    for (int k = 0; k < formula->parameter_count; k++) {
        const nh_step *operand = nh_step_argument(fused, k);
        if (!operand)
            return nh_fail(parser->err, NH_BAD_VALUE, "it lacks its operand %s",
                           formula->parameters[k]);
        NH_TRY(bind_operand(parser, formula->parameters[k], operand));
    }
    NH_TRY(nh_parse_statements(parser));
    NH_TRY(check_writes(&parser->out->program, fused->first_inner, parser->err));
    if (parser->out->expectation_count + parser->out->printed_count > 0)
        return nh_fail(parser->err, NH_BAD_SYNTAX, "a formula has no expect and no print()");
    return take_results(body, parser);
}

static void make_inner(nh_step *step, const nh_step *fused)
{
    step->is_inner = true;
    step->first_inner = step->body ? step->first_inner : fused->first_inner;
    step->role = fused->role;
    step->loc = fused->loc.line > 0 ? fused->loc : step->loc; /* or the formula is all the text */
    step->statement = fused->statement;
    step->name = NULL;
    step->is_named = step->is_output = false;
}

/* Its steps keep their own dtypes, may be composites, and give the reference as they would outside
 * it. An error's place is in the formula, which is all the text there is if the step has no place.
 */
const nh_step *nh_define_fused(nh_body *body, const nh_step *const *x)
{
    (void)x;
    const nh_step *fused = body->composite;
    nh_case inside = {.program = *body->program};
    nh_parser parser = {nh_lexer_start(fused->args.formula->text),
                        &inside,
                        &(nh_parse_options){0},
                        body->program->arena,
                        body->err,
                        .is_in_formula = true,
                        .statement = fused->statement};
    body->status = parse_formula(body, &parser);
    if (body->status != NH_OK && fused->loc.line > 0) {
        body->err->loc = fused->loc;
        nh_error_append(body->err, "\nin the formula of %s", fused->args.formula->name);
    }
    if (body->status != NH_OK)
        return NULL;
    inside.program.counted_steps = body->program->counted_steps;
    *body->program = inside.program;
    for (int i = fused->first_inner; i < inside.program.count; i++)
        make_inner(inside.program.steps[i], fused);
    return body->results[0];
}

static bool is_text(const nh_call_site *site, int place)
{
    return site->count > place && site->arguments[place].keyword.length == 0 &&
           site->arguments[place].value.type == NH_VALUE_STRING;
}

static nh_status take_operand(const nh_step **out, nh_formula *formula, nh_parser *parser,
                              const nh_argument *given)
{
    const int k = formula->parameter_count++;
    if (given->written.length == 0)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, given->value.loc,
                          "each operand of fused needs the name that the formula calls it, as in "
                          "a=x");
    for (int earlier = 0; earlier < k; earlier++) {
        if (nh_word_is(given->written, formula->parameters[earlier]))
            return nh_fail_at(parser->err, NH_BAD_SYNTAX, given->loc,
                              "the argument '%s' is given twice", formula->parameters[earlier]);
    }
    NH_TRY(nh_parser_keep(&formula->parameters[k], parser, given->written));
    return nh_value_operand(out, parser, &given->value);
}

nh_status nh_call_fused(nh_value *out, nh_parser *parser, const nh_call_site *site)
{
    if (parser->is_in_formula)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, site->loc, "a formula cannot call fused");
    if (!is_text(site, 0) || !is_text(site, 1) || site->count < 3)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, site->loc,
                          "fused takes a name, a formula and its operands, as in "
                          "fused(\"swiglu\", \"silu(a) * b\", a=x, b=y)");
    nh_formula *formula = NULL;
    NH_TRY(NH_NEW(formula, 1, parser->arena, parser->err));
    formula->name = site->arguments[0].value.string;
    formula->text = site->arguments[1].value.string;
    if (!nh_is_identifier(nh_word_of(formula->name)) || strlen(formula->name) > NH_MAX_FUSED_NAME)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, site->arguments[0].value.loc,
                          "a fused op's name is up to %d letters, digits and '_'",
                          NH_MAX_FUSED_NAME);
    nh_step draft = {.op = NH_OP_FUSED, .args.formula = formula};
    const nh_step **operands = NULL;
    NH_TRY(NH_NEW(operands, site->count, parser->arena, parser->err));
    NH_TRY(NH_NEW(formula->parameters, site->count, parser->arena, parser->err));
    for (int i = 2; i < site->count; i++)
        NH_TRY(take_operand(&operands[i - 2], formula, parser, &site->arguments[i]));
    return nh_parser_add_call(out, parser, &draft, operands, formula->parameter_count, site->loc);
}
