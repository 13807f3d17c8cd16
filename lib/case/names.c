/* What names mean: those that the case binds, and those that every case has. */
#include <math.h>

#include "lib/case/parser.h"

nh_status nh_names_new(nh_names **out, size_t most_names, nh_arena *arena, nh_error *err)
{
    nh_names *names = NULL;
    NH_TRY(NH_NEW(names, 1, arena, err));
    names->bucket_count = 8;
    while (names->bucket_count < most_names / 8)
        names->bucket_count *= 2;
    *out = names;
    return NH_NEW(names->buckets, (int64_t)names->bucket_count, arena, err);
}

static nh_binding **bucket_of(const nh_names *names, nh_word name)
{
    return &names->buckets[nh_hash(name.start, name.length) & (names->bucket_count - 1)];
}

nh_binding *nh_names_find(const nh_names *names, nh_word name)
{
    nh_binding *binding = *bucket_of(names, name);
    while (binding && !nh_word_is(name, binding->name))
        binding = binding->next_in_bucket;
    return binding;
}

nh_status nh_names_bind(nh_parser *parser, nh_word name, nh_value value)
{
    nh_names *names = parser->out->names;
    nh_binding *binding = nh_names_find(names, name);
    if (!binding) {
        NH_TRY(NH_NEW(binding, 1, parser->arena, parser->err));
        binding->name = nh_arena_string(parser->arena, name.start, name.length, parser->err);
        if (!binding->name)
            return NH_NO_MEMORY;
        binding->next_in_bucket = *bucket_of(names, name);
        binding->older = names->newest;
        *bucket_of(names, name) = names->newest = binding;
    }
    binding->value = value;
    binding->statement = parser->statement;
    if (value.type == NH_VALUE_TENSOR && !value.tensor->is_named) {
        nh_step *step = parser->out->program.steps[value.tensor->index];
        step->name = binding->name;
        step->is_named = true;
        if (step->is_complex)
            NH_TRY(nh_value_of_step(&binding->value, parser, step, value.loc));
        binding->value.is_numpy = value.is_numpy;
    }
    return NH_OK;
}

static void suggest_bindings(const nh_names *names, nh_suggestion *suggestion)
{
    for (const nh_binding *binding = names->newest; binding; binding = binding->older)
        nh_suggestion_offer(suggestion, binding->name);
}

nh_status nh_case_find(const nh_step **out, const nh_case *parsed, const char *name, nh_error *err)
{
    const nh_binding *binding = nh_names_find(parsed->names, nh_word_of(name));
    if (!binding) {
        nh_suggestion suggestion = {.wrong = nh_word_of(name)};
        suggest_bindings(parsed->names, &suggestion);
        nh_error_set(err, (nh_loc){0}, "unknown name '%s'", nh_word_label(suggestion.wrong).text);
        nh_suggestion_report(&suggestion, err);
        return NH_BAD_SYNTAX;
    }
    if (binding->value.type != NH_VALUE_TENSOR)
        return nh_fail(err, NH_BAD_VALUE, "%s is %s, not a tensor", binding->name,
                       nh_value_noun(&binding->value));
    *out = nh_program_step(parsed, binding->value.tensor);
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
    {"e", {NH_VALUE_NUMBER, .number = {NH_F64, {.real = 0x1.5BF0A8B145769p1}}}},
    {"None", {.type = NH_VALUE_NONE}},
    {"newaxis", {.type = NH_VALUE_NONE}},
    {"strided", {.type = NH_VALUE_NONE}},
    {"contiguous_format", {.type = NH_VALUE_NONE}},
    {"preserve_format", {.type = NH_VALUE_NONE}},
    {"channels_last", {.type = NH_VALUE_NONE}},
    {"channels_last_3d", {.type = NH_VALUE_NONE}},
    {"torch", {NH_VALUE_MODULE, .string = "torch"}},
    {"np", {NH_VALUE_MODULE, .string = "np", .is_numpy = true}},
    {"numpy", {NH_VALUE_MODULE, .string = "np", .is_numpy = true}},
    {"cupy", {NH_VALUE_MODULE, .string = "np", .is_numpy = true}},
    {"math", {NH_VALUE_MODULE, .string = "math"}},
    {"F", {NH_VALUE_MODULE, .string = "F"}},
    {"nn", {NH_VALUE_MODULE, .string = "nn"}},
    {"functional", {NH_VALUE_MODULE, .string = "F"}},
    {"cuda", {NH_VALUE_MODULE, .string = "cuda"}},
    {"random", {NH_VALUE_MODULE, .string = "random"}},
    {"linalg", {NH_VALUE_MODULE, .string = "linalg"}},
    {"fft", {NH_VALUE_MODULE, .string = "fft"}},
    {"special", {NH_VALUE_MODULE, .string = "special"}},
    {"ops", {NH_VALUE_MODULE, .string = "torch"}},
    {"aten", {NH_VALUE_MODULE, .string = "torch"}},
};

static const nh_value *find_constant(nh_word name)
{
    for (int i = 0; i < NH_COUNT(constants); i++) {
        if (nh_word_is(name, constants[i].name))
            return &constants[i].value;
    }
    return NULL;
}

nh_value nh_module_named(nh_word name)
{
    const nh_value *known = find_constant(name);
    return known && known->type == NH_VALUE_MODULE ? *known
                                                   : (nh_value){NH_VALUE_MODULE, .string = "torch"};
}

static bool names_missing_dtype(const nh_token *name)
{
    static const char *const starts[] = {"complex", "chalf",   "uint",
                                         "float8_", "float6_", "float128"};
    for (int i = 0; i < NH_COUNT(starts); i++) {
        if (strncmp(name->text.start, starts[i], strlen(starts[i])) == 0)
            return true;
    }
    return false;
}

bool nh_python_dtype_find(nh_dtype *out, nh_word name)
{
    if (nh_word_is(name, "float"))
        *out = NH_F64;
    else if (nh_word_is(name, "int"))
        *out = NH_I64;
    else
        return nh_dtype_find(out, name) || nh_complex_dtype_find(out, name);
    return true;
}

/* The case's own names come first, so that it may call a tensor `f32` or `F`. */
nh_status nh_names_look_up(nh_value *out, nh_parser *parser, const nh_token *name,
                           const char *module)
{
    const bool in_module = module != NULL;
    const nh_binding *binding = in_module ? NULL : nh_names_find(parser->out->names, name->text);
    const nh_value *found = binding ? &binding->value : NULL;
    if (!found && (in_module || !nh_token_is(name, "e"))) /* a bare e is a slip, not math.e */
        found = find_constant(name->text);
    *out = found ? *found : (nh_value){.type = NH_VALUE_DTYPE};
    out->loc = name->loc;
    const bool in_torch = in_module && strcmp(module, "torch") == 0;
    if (found || (in_torch ? nh_dtype_find : nh_python_dtype_find)(&out->dtype, name->text) ||
        nh_complex_dtype_find(&out->dtype, name->text))
        return NH_OK;

    if (names_missing_dtype(name))
        return nh_fail_at(
            parser->err, NH_BAD_SYNTAX, name->loc,
            "nanhound has no dtype %s; use one of bool, i8 to i64, u8 to u64, e2m1, e8m0, "
            "e4m3, e5m2, e4m3fnuz, e5m2fnuz, f16, bf16, f32, f64, c64 and c128",
            nh_word_label(name->text).text);
    nh_suggestion suggestion = {.wrong = name->text};
    if (!in_module) {
        suggest_bindings(parser->out->names, &suggestion);
        nh_suggestion_offer(&suggestion, "expect");
    }
    nh_dtype_suggest(&suggestion);
    for (int i = 0; name->text.length > 1 && i < NH_COUNT(constants); i++)
        nh_suggestion_offer(&suggestion, constants[i].name);
    nh_error_set(parser->err, name->loc, "unknown name '%s'", nh_word_label(name->text).text);
    nh_suggestion_report(&suggestion, parser->err);
    return NH_BAD_SYNTAX;
}
