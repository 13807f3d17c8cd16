/* The arguments of a call, before they meet its parameters. */
#include "lib/case/call.h"

enum { MOST_ARGUMENTS = NH_MAX_ARGUMENTS + 2 }; /* fused has a name and a formula too */

nh_status nh_call_push(nh_call_site *site, nh_parser *parser, nh_argument given)
{
    if (!given.keyword.length && site->count && site->arguments[site->count - 1].keyword.length)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, given.value.loc,
                          "an argument without a name cannot follow one with a name");
    if (site->count == MOST_ARGUMENTS)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, given.value.loc, "too many arguments");
    NH_TRY(NH_GROW(site->arguments, site->count, parser->arena, parser->err));
    site->arguments[site->count++] = given;
    return NH_OK;
}

nh_argument *nh_call_find(const nh_call_site *site, const char *keyword, int position)
{
    for (int i = 0; i < site->count; i++) {
        nh_argument *given = &site->arguments[i];
        if (given->keyword.length
                ? nh_word_is(given->keyword, keyword) || nh_word_is(given->written, keyword)
                : i == position)
            return given;
    }
    return NULL;
}

nh_value nh_call_peek(const nh_call_site *site, const char *keyword, int position)
{
    const nh_argument *given = nh_call_find(site, keyword, position);
    return given ? given->value : (nh_value){.type = NH_VALUE_NONE, .loc = site->loc};
}

nh_value nh_call_take(nh_call_site *site, const char *keyword, int position)
{
    const nh_value value = nh_call_peek(site, keyword, position);
    nh_argument *given = nh_call_find(site, keyword, position);
    if (given)
        memmove(given, given + 1,
                (size_t)(site->arguments + --site->count - given) * sizeof *given);
    return value;
}

nh_status nh_call_give(nh_call_site *site, nh_parser *parser, const char *keyword, nh_value value)
{
    const nh_word word = nh_word_of(keyword);
    return nh_call_push(site, parser, (nh_argument){word, word, value.loc, value});
}

nh_status nh_call_named(nh_value *out, nh_parser *parser, const char *name,
                        const nh_value *arguments, int count)
{
    nh_call_site site = {nh_word_of(name), nh_word_of(name), arguments->loc, .module = ""};
    for (int i = 0; i < count; i++)
        NH_TRY(nh_call_push(&site, parser, (nh_argument){.value = arguments[i]}));
    return nh_call_plainly(out, parser, &site);
}
