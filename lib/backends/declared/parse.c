/* The texts of a declaration. */
#include <math.h>

#include "lib/backends/declared/declaration.h"
#include "lib/case/formula.h"
#include "lib/case/lexer.h"

typedef struct {
    nh_lexer lexer;
    const char *field, *text;
    nh_declaration *out;
    nh_arena *arena;
    nh_error *err;
} reader;

static bool accept(reader *it, const char *text)
{
    if (!nh_token_is(&it->lexer.token, text))
        return false;
    nh_lexer_advance(&it->lexer);
    return true;
}

/* Adds to the error the part of the text around `place`, with a caret under that. */
static nh_status point_at(const reader *it, nh_word place, nh_status status)
{
    enum { MOST_BEFORE = 60, MOST_AFTER = 30 };
    const char *start = place.start;
    while (start > it->text && start[-1] != '\n' && place.start - start < MOST_BEFORE)
        start--;
    const int before = (int)(place.start - start);
    const size_t after = strcspn(place.start, "\n");
    nh_error_append(it->err, "\n%.*s\n%*s^",
                    before + (after < MOST_AFTER ? (int)after : MOST_AFTER), start, before, "");
    return status;
}

static nh_status expected(const reader *it, const char *wanted)
{
    const nh_token *token = &it->lexer.token;
    if (token->type == NH_TOKEN_END) {
        nh_error_set(it->err, (nh_loc){0}, "its %s end where %s should be", it->field, wanted);
        return point_at(it, nh_word_of(strchr(it->text, '\0')), NH_BAD_SYNTAX);
    }
    nh_error_set(it->err, (nh_loc){0}, "its %s have '%s' where %s should be", it->field,
                 nh_word_label(token->text).text, wanted);
    return point_at(it, token->text, NH_BAD_SYNTAX);
}

/* items = item { "," item } */
static nh_status read_items(reader it, const char *field, const char *text,
                            nh_status (*item)(reader *))
{
    it.lexer = nh_lexer_start(text);
    it.field = field;
    it.text = text;
    do {
        NH_TRY(item(&it));
    } while (accept(&it, ","));
    return it.lexer.token.type == NH_TOKEN_END ? NH_OK : expected(&it, "','");
}

static nh_status read_size(int64_t *out, reader *it)
{
    const nh_token *token = &it->lexer.token;
    if (token->type != NH_TOKEN_NUMBER || token->number.dtype != NH_I64 ||
        token->number.value.integer < 0 || token->number.value.integer > INT32_MAX)
        return expected(it, "a size");
    *out = token->number.value.integer;
    nh_lexer_advance(&it->lexer);
    return NH_OK;
}

static nh_status read_dtype(nh_dtype *out, reader *it)
{
    if (!nh_dtype_find(out, it->lexer.token.text))
        return expected(it, "a dtype");
    nh_lexer_advance(&it->lexer);
    return NH_OK;
}

/* Its number, or the count if it is new. */
static int find_dimension(const nh_declaration *declaration, nh_word name)
{
    int i = 0;
    while (i < declaration->dimension_count &&
           !nh_word_is(name, nh_word_label(declaration->dimensions[i].name).text))
        i++;
    return i;
}

/* axis = NAME | SIZE */
static nh_status read_axis(int64_t *out, reader *it)
{
    const nh_token *token = &it->lexer.token;
    if (token->type != NH_TOKEN_NAME)
        return read_size(out, it);
    const int i = find_dimension(it->out, token->text);
    if (i == NH_MAX_DIMENSIONS)
        return nh_fail(it->err, NH_BAD_SYNTAX, "it names more than %d dimensions", i);
    if (i == it->out->dimension_count)
        it->out->dimensions[it->out->dimension_count++] =
            (nh_dimension){token->text, 1, INT32_MAX, 1};
    *out = ~i;
    nh_lexer_advance(&it->lexer);
    return NH_OK;
}

static nh_status read_operand_name(reader *it)
{
    const nh_word name = it->lexer.token.text;
    const char **parameters = it->out->formula.parameters;
    const int count = it->out->operand_count;
    if (it->lexer.token.type != NH_TOKEN_NAME)
        return expected(it, "a name");
    if (count == NH_MAX_OPERANDS)
        return nh_fail(it->err, NH_BAD_SYNTAX, "it has more than %d operands", count);
    for (int k = 0; k < count; k++) {
        if (nh_word_is(name, parameters[k]))
            return nh_fail(it->err, NH_BAD_SYNTAX, "it has two operands named %s", parameters[k]);
    }
    nh_lexer_advance(&it->lexer);
    parameters[count] = nh_arena_string(it->arena, name.start, name.length, it->err);
    return parameters[count] ? NH_OK : NH_NO_MEMORY;
}

/* operand = NAME [ "[" [ axis { "," axis } ] "]" [ ":" DTYPE ] ] */
static nh_status read_operand(reader *it)
{
    NH_TRY(read_operand_name(it));
    nh_declared_operand *operand = &it->out->operands[it->out->operand_count++];
    operand->is_number = !accept(it, "[");
    if (operand->is_number)
        return NH_OK;
    for (nh_shape *axes = &operand->axes; !accept(it, "]"); axes->rank++) {
        if (axes->rank > 0 && !accept(it, ","))
            return expected(it, "',' or ']'");
        if (axes->rank == NH_MAX_RANK)
            return nh_fail(it->err, NH_BAD_SYNTAX, "an operand has more than %d axes", NH_MAX_RANK);
        NH_TRY(read_axis(&axes->dims[axes->rank], it));
    }
    operand->has_dtype = accept(it, ":");
    return operand->has_dtype ? read_dtype(&operand->dtype, it) : NH_OK;
}

static nh_status read_allowed_dtype(reader *it)
{
    nh_dtype dtype = NH_BOOL;
    NH_TRY(read_dtype(&dtype, it));
    it->out->dtypes[dtype] = true;
    return NH_OK;
}

/* size limit = DIMENSION ( ">=" SIZE | "<=" SIZE | "%" SIZE "==" "0" ) */
static nh_status read_size_limit(reader *it, nh_dimension *dimension)
{
    nh_lexer_advance(&it->lexer);
    if (accept(it, ">="))
        return read_size(&dimension->least, it);
    if (accept(it, "<="))
        return read_size(&dimension->most, it);
    if (!accept(it, "%"))
        return expected(it, "'>=', '<=' or '%'");
    NH_TRY(read_size(&dimension->multiple, it));
    return accept(it, "==") && accept(it, "0") ? NH_OK : expected(it, "'== 0'");
}

/* Its number, or the count if there is none. */
static int find_operand(const nh_declaration *declaration, nh_word name)
{
    int k = 0;
    while (k < declaration->operand_count && !nh_word_is(name, declaration->formula.parameters[k]))
        k++;
    return k;
}

/* bound = [ "-" ] NUMBER | DIMENSION [ ( "+" | "-" ) SIZE ] */
static nh_status read_bound(nh_bound *out, reader *it)
{
    const nh_token *token = &it->lexer.token;
    *out = (nh_bound){.is_given = true, .dimension = find_dimension(it->out, token->text)};
    out->has_size = out->dimension < it->out->dimension_count;
    if (out->has_size)
        nh_lexer_advance(&it->lexer);
    const int sign = accept(it, "-") ? -1 : 1;
    if (out->has_size) {
        int64_t offset = 0;
        if (sign < 0 || accept(it, "+"))
            NH_TRY(read_size(&offset, it));
        out->offset = (long double)(sign * offset);
        return NH_OK;
    }
    if (token->type != NH_TOKEN_NUMBER ||
        !isfinite(nh_scalar_real(token->number.dtype, token->number.value)))
        return expected(it, "a finite number or a dimension of the operands");
    out->offset = sign * nh_scalar_exact(token->number.dtype, token->number.value);
    nh_lexer_advance(&it->lexer);
    return NH_OK;
}

/* Whether a comparison comes next. It `rises` if its left side is the lesser. */
static bool accept_comparison(reader *it, bool *rises, bool *is_strict)
{
    const nh_token *token = &it->lexer.token;
    *rises = nh_token_is(token, "<") || nh_token_is(token, "<=");
    *is_strict = nh_token_is(token, "<") || nh_token_is(token, ">");
    return accept(it, "<") || accept(it, "<=") || accept(it, ">") || accept(it, ">=");
}

static nh_status set_bound(reader *it, nh_word name, bool is_low, nh_bound bound, bool is_strict)
{
    nh_declared_operand *operand = &it->out->operands[find_operand(it->out, name)];
    nh_bound *end = is_low ? &operand->low : &operand->high;
    if (end->is_given) {
        nh_error_set(it->err, (nh_loc){0}, "its sizes give %s a second %s limit",
                     nh_word_label(name).text, is_low ? "lower" : "upper");
        return point_at(it, name, NH_BAD_VALUE);
    }
    *end = bound;
    end->is_strict = is_strict;
    return NH_OK;
}

/* The sizes are the most generous ones, so some calls may still have no value. */
static nh_status check_some_value(const reader *it, nh_word name)
{
    const nh_declaration *declaration = it->out;
    const nh_declared_operand *operand = &declaration->operands[find_operand(declaration, name)];
    nh_instance instance = {0};
    if (operand->high.has_size)
        instance.sizes[operand->high.dimension] =
            declaration->dimensions[operand->high.dimension].most;
    if (operand->low.has_size)
        instance.sizes[operand->low.dimension] =
            declaration->dimensions[operand->low.dimension].least;
    for (int dtype = 0; dtype < NH_DTYPE_COUNT; dtype++) {
        instance.dtype = (nh_dtype)dtype;
        if (!declaration->dtypes[dtype])
            continue;
        const nh_value_limits values = nh_declared_values(operand, &instance);
        if (values.low > values.high) {
            nh_error_set(
                it->err, (nh_loc){0}, "its sizes leave %s no value in %s", nh_word_label(name).text,
                nh_dtypes[operand->is_number ? NH_F32 : nh_declared_dtype(operand, &instance)]
                    .name);
            return point_at(it, name, NH_BAD_VALUE);
        }
    }
    return NH_OK;
}

static bool is_at_operand(const reader *it)
{
    return find_operand(it->out, it->lexer.token.text) < it->out->operand_count;
}

/* value limit = [ bound comparison ] OPERAND [ comparison bound ], with at least one bound */
static nh_status read_value_limit(reader *it)
{
    static const char comparison[] = "'<', '<=', '>' or '>='";
    const bool has_first = !is_at_operand(it);
    nh_bound bound = {0};
    bool rises = false;
    bool is_strict = false;
    if (has_first) {
        NH_TRY(read_bound(&bound, it));
        if (!accept_comparison(it, &rises, &is_strict))
            return expected(it, comparison);
    }
    if (!is_at_operand(it))
        return expected(it, "an operand");
    const nh_word name = it->lexer.token.text;
    nh_lexer_advance(&it->lexer);
    if (has_first)
        NH_TRY(set_bound(it, name, rises, bound, is_strict));
    if (accept_comparison(it, &rises, &is_strict)) {
        NH_TRY(read_bound(&bound, it));
        NH_TRY(set_bound(it, name, !rises, bound, is_strict));
    } else if (!has_first) {
        return expected(it, comparison);
    }
    return check_some_value(it, name);
}

/* Whether the item that starts here names an operand, other than by a dimension's name. */
static bool limits_values(reader it)
{
    for (; it.lexer.token.type != NH_TOKEN_END && it.lexer.token.type != NH_TOKEN_BAD &&
           !nh_token_is(&it.lexer.token, ",");
         nh_lexer_advance(&it.lexer)) {
        if (is_at_operand(&it) &&
            find_dimension(it.out, it.lexer.token.text) == it.out->dimension_count)
            return true;
    }
    return false;
}

/* limit = size limit | value limit */
static nh_status read_limit(reader *it)
{
    const int i = find_dimension(it->out, it->lexer.token.text);
    if (i < it->out->dimension_count && !limits_values(*it))
        return read_size_limit(it, &it->out->dimensions[i]);
    if (it->lexer.token.type == NH_TOKEN_NAME && i == it->out->dimension_count &&
        !is_at_operand(it))
        return expected(it, "an operand or a dimension of the operands");
    return read_value_limit(it);
}

static nh_status check_dimensions(const nh_declaration *declaration, nh_error *err)
{
    for (int i = 0; i < declaration->dimension_count; i++) {
        const nh_dimension *it = &declaration->dimensions[i];
        if (it->multiple == 0 || it->most / it->multiple * it->multiple < it->least)
            return nh_fail(err, NH_BAD_VALUE, "its sizes leave none for %s",
                           nh_word_label(it->name).text);
    }
    return NH_OK;
}

static nh_status read_layout(nh_layout_class *out, const char *text, nh_error *err)
{
    static const char *const names[] = {"dense", "rows", "strided", "any"};
    for (int i = 0; i < NH_COUNT(names); i++) {
        *out = (nh_layout_class)i;
        if (strcmp(text, names[i]) == 0)
            return NH_OK;
    }
    return nh_fail(err, NH_BAD_VALUE, "its layout is '%s', and not dense, rows, strided or any",
                   nh_word_label(nh_word_of(text)).text);
}

/* A tensor enters a formula through one view of it. Numbers enter as new literals, which cannot be
 * told from the formula's own. */
static nh_op find_plain_op(nh_declaration *declaration, const nh_program *program,
                           const nh_step *fused)
{
    const nh_step *sole = nh_step_sole_op(program, fused);
    int tensors = 0;
    for (int place = 0; sole && place < sole->operand_count; place++) {
        const nh_step *operand = sole->operands[place];
        if (nh_step_is_literal(operand))
            continue;
        if (!nh_step_is_subscript(operand) || operand->operands[0]->is_inner ||
            operand->storage->index != tensors)
            return NH_OP_FUSED;
        declaration->operands[tensors++].place = place;
    }
    return sole && tensors == declaration->operand_count ? sole->op : NH_OP_FUSED;
}

/* Sizes that all differ show a formula that takes one dimension for another. */
static nh_status try_formula(nh_declaration *declaration, nh_arena *arena, nh_error *err)
{
    nh_instance instance = {0};
    bool is_first = true;
    for (int i = 0; i < declaration->dimension_count; i++)
        instance.sizes[i] = nh_dimension_fit(&declaration->dimensions[i], 2 + i);
    for (int dtype = 0; dtype < NH_DTYPE_COUNT; dtype++) {
        nh_program program = {.arena = arena};
        const nh_arena_mark mark = nh_arena_here(arena);
        const nh_step *fused = NULL;
        if (!declaration->dtypes[dtype])
            continue;
        instance.dtype = (nh_dtype)dtype;
        const nh_status status =
            nh_declaration_sketch(&fused, &program, declaration, &instance, NULL, err);
        if (status != NH_OK) {
            const nh_error cause = *err;
            return nh_fail(err, status, "its formula fails in %s, at column %d: %s",
                           nh_dtypes[dtype].name, cause.loc.column, cause.message);
        }
        if (fused->result_count > 1)
            return nh_fail(err, NH_BAD_VALUE, "its formula has %d results, and a kernel has one",
                           fused->result_count);
        const nh_op op = find_plain_op(declaration, &program, fused);
        declaration->plain_op = is_first || op == declaration->plain_op ? op : NH_OP_FUSED;
        declaration->has_indices = fused->has_indices;
        is_first = false;
        nh_arena_rewind(arena, mark);
    }
    return NH_OK;
}

static nh_status parse(nh_declaration *out, const nh_declaration_text *text, nh_arena *arena,
                       nh_error *err)
{
    const reader it = {.out = out, .arena = arena, .err = err};
    if (!nh_is_identifier(nh_word_of(text->name)) || strlen(text->name) > NH_MAX_FUSED_NAME)
        return nh_fail(err, NH_BAD_SYNTAX, "a name is up to %d letters, digits and '_'",
                       NH_MAX_FUSED_NAME);
    if (!text->formula || !text->operands)
        return nh_fail(err, NH_BAD_SYNTAX, "it lacks its %s",
                       text->formula ? "operands" : "formula");
    NH_TRY(nh_case_decode(&out->formula.text, nh_word_of(text->formula), arena, err));
    NH_TRY(NH_NEW(out->formula.parameters, NH_MAX_OPERANDS, arena, err));
    NH_TRY(read_items(it, "operands", text->operands, read_operand));
    out->formula.parameter_count = out->operand_count;
    NH_TRY(read_items(it, "dtypes", text->dtypes ? text->dtypes : "f32", read_allowed_dtype));
    if (text->sizes && *text->sizes)
        NH_TRY(read_items(it, "sizes", text->sizes, read_limit));
    NH_TRY(check_dimensions(out, err));
    NH_TRY(read_layout(&out->layout, text->layout ? text->layout : "dense", err));
    return try_formula(out, arena, err);
}

nh_status nh_declaration_parse(nh_declaration *out, const nh_declaration_text *text,
                               nh_arena *arena, nh_error *err)
{
    nh_error cause;
    *out = (nh_declaration){.formula.name = text->name};
    const nh_status status = parse(out, text, arena, &cause);
    if (status == NH_OK)
        return NH_OK;
    return nh_fail(err, status, "the kernel '%s' is declared wrongly: %s",
                   nh_word_label(nh_word_of(text->name)).text, cause.message);
}
