#include "lib/case/parser.h"

/* Sized once from the text, since a case cannot bind more names than it has room to spell. */
nh_status nh_names_new(nh_names **out, size_t text_length, nh_arena *arena, nh_error *err)
{
    nh_names *names = NULL;
    NH_TRY(NH_NEW(names, 1, arena, err));
    names->bucket_count = 8;
    while (names->bucket_count < text_length / 32)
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
    }
    return NH_OK;
}

void nh_names_suggest(const nh_names *names, nh_suggestion *suggestion)
{
    for (const nh_binding *binding = names->newest; binding; binding = binding->older)
        nh_suggestion_offer(suggestion, binding->name);
}

nh_status nh_case_find(const nh_step **out, const nh_case *parsed, const char *name, nh_error *err)
{
    const nh_binding *binding = nh_names_find(parsed->names, nh_word_of(name));
    if (!binding) {
        nh_suggestion suggestion = {.wrong = nh_word_of(name)};
        nh_names_suggest(parsed->names, &suggestion);
        nh_error_set(err, (nh_loc){0}, "unknown name '%s'", nh_word_label(suggestion.wrong).text);
        nh_suggestion_report(&suggestion, err);
        return NH_BAD_SYNTAX;
    }
    if (binding->value.type != NH_VALUE_TENSOR)
        return nh_fail(err, NH_BAD_VALUE, "%s is %s, not a tensor", binding->name,
                       nh_value_noun(&binding->value));
    *out = binding->value.tensor;
    return NH_OK;
}
