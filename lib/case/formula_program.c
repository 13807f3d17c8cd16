/* A formula on its own, as a program whose last steps give its results. */
#include "lib/case/formula.h"
#include "lib/case/parser.h"

static bool is_symbol(const nh_token *token, const char *text)
{
    return token->type == NH_TOKEN_SYMBOL && nh_token_is(token, text);
}

static bool is_among(const nh_word *words, int count, nh_word word)
{
    for (int i = 0; i < count; i++) {
        if (words[i].length == word.length && memcmp(words[i].start, word.start, word.length) == 0)
            return true;
    }
    return false;
}

/* A name that a statement binds is the formula's own from the next statement on. */
nh_status nh_formula_each_free_name(const char *text, nh_name_visitor *visit, void *context,
                                    nh_arena *arena, nh_error *err)
{
    nh_word *bound = NULL;
    int count = 0;
    int in_scope = 0;
    bool follows_dot = false;
    for (nh_lexer lexer = nh_lexer_start(text); lexer.token.type != NH_TOKEN_END;
         nh_lexer_advance(&lexer)) {
        const nh_token *token = &lexer.token;
        const nh_token next = nh_lexer_peek(&lexer);
        const bool is_name = token->type == NH_TOKEN_NAME && !follows_dot && !is_symbol(&next, "(");
        if (is_name && is_symbol(&next, "=") && lexer.open_brackets == 0) {
            NH_TRY(NH_GROW(bound, count, arena, err));
            bound[count++] = token->text;
        } else if (is_name && !is_symbol(&next, "=") && !is_among(bound, in_scope, token->text)) {
            NH_TRY(visit(context, token->text, token->loc, err));
        }
        in_scope = token->type == NH_TOKEN_BREAK ? count : in_scope;
        follows_dot = is_symbol(token, ".");
    }
    return NH_OK;
}

static nh_status add_fused(const nh_step **out, nh_program *program, const char *text,
                           const nh_named_tensor *operands, int count, nh_error *err)
{
    nh_formula *formula = NULL;
    NH_TRY(NH_NEW(formula, 1, program->arena, err));
    *formula = (nh_formula){.name = "formula", .text = text, .parameter_count = count};
    const nh_step **loads = NULL;
    NH_TRY(NH_NEW(loads, count, program->arena, err));
    NH_TRY(NH_NEW(formula->parameters, count, program->arena, err));
    const nh_step draft = {.op = NH_OP_FUSED, .args.formula = formula};
    for (int k = 0; k < count; k++) {
        const nh_tensor *tensor = &operands[k].tensor;
        const nh_step load = {
            .op = NH_OP_LOAD,
            .args = {.shape = tensor->shape, .dtype = tensor->dtype, .data = tensor->data},
            .name = operands[k].name,
            .is_named = true,
        };
        formula->parameters[k] = operands[k].name;
        NH_TRY(nh_program_add(&loads[k], program, &load, err));
    }
    return nh_program_add_call(out, program, &draft, loads, count, err);
}

nh_status nh_formula_program(nh_program *out, const char *text, const nh_named_tensor *operands,
                             int count, nh_arena *arena, nh_error *err)
{
    const nh_parse_options options = {
        .inputs = operands, .input_count = (size_t)count, .is_never_analysed = true};
    const nh_step *fused = NULL;
    nh_case plain;
    nh_error refusal;
    if (count == 0) {
        NH_TRY(nh_case_parse(&plain, text, &options, arena, err));
        return nh_fail(err, NH_BAD_VALUE, "the formula reads no tensor");
    }
    *out = (nh_program){.arena = arena, .is_never_analysed = true};
    NH_TRY(add_fused(&fused, out, text, operands, count, err));
    for (int i = fused->index; i < out->count; i++)
        out->steps[i]->loc = (nh_loc){1, 1};
    const nh_step *sole = nh_step_sole_op(out, fused);
    if (sole && nh_case_parse(&plain, text, &options, arena, &refusal) == NH_OK &&
        plain.program.steps[plain.program.count - 1]->op == sole->op)
        *out = plain.program;
    return NH_OK;
}
