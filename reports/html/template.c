#include "reports/html/template.h"

#include <assert.h>
#include <string.h>

#include "reports/html/assets.h"
#include "reports/phrases.h"

typedef struct {
    char sign; /* or 0 */
    nh_word name;
    const char *start, *end;
} tag;

/* The first tag from `at` on. Its start is NULL if there is none. */
static tag next_tag(const char *at)
{
    tag it = {.start = strstr(at, "{{")};
    if (!it.start)
        return it;
    const char *name = it.start + 2;
    if (strchr("+&#?^/>=", *name))
        it.sign = *name++;
    it.name = (nh_word){name, strcspn(name, "}")};
    it.end = name + it.name.length + 2;
    return it;
}

static bool opens_section(tag it)
{
    return it.sign == '#' || it.sign == '?' || it.sign == '^';
}

static const char *end_of_section(const char *at)
{
    for (int depth = 1; depth > 0;) {
        const tag it = next_tag(at);
        assert(it.start);
        depth += opens_section(it) - (it.sign == '/');
        at = it.end;
    }
    return at;
}

static const char *asset_text(nh_word name)
{
    const nh_asset *asset = nh_assets;
    while (asset->name && !nh_word_is(name, asset->name))
        asset++;
    assert(asset->name);
    return asset->text;
}

static const json_t *look_up(const json_t *value, nh_word name)
{
    nh_label path = nh_word_label(name);
    char *rest = NULL;
    for (const char *key = strtok_r(path.text, ".", &rest); key; key = strtok_r(NULL, ".", &rest))
        value = json_object_get(value, key);
    return value;
}

static bool is_there(const json_t *value)
{
    return json_is_true(value) || json_number_value(value) != 0 || json_string_length(value) > 0 ||
           json_array_size(value) > 0 || json_object_size(value) > 0;
}

static void put_value(FILE *stream, const json_t *value)
{
    if (json_is_integer(value))
        fputs(nh_grouped(json_integer_value(value)).text, stream);
    else if (json_is_real(value))
        fprintf(stream, "%.4g", json_real_value(value));
    else if (json_is_string(value))
        nh_put_markup_text(stream, json_string_value(value));
}

/* In JSON a < can only be inside a string, where its escape means the same. */
static void put_json(FILE *stream, const char *json)
{
    for (; json && *json; json++) {
        if (*json == '<')
            fputs("\\u003c", stream);
        else
            fputc_unlocked(*json, stream);
    }
}

static void put_markup(FILE *stream, const char *at, const char *end)
{
    while (at < end) {
        fputc_unlocked(*at, stream);
        at += *at == '\n' ? 1 + strspn(at + 1, " ") : 1;
    }
}

static void render(FILE *stream, const char *at, const json_t *value);

static void put_section(FILE *stream, tag it, const json_t *outer)
{
    const json_t *value = look_up(outer, it.name);
    if (is_there(value) == (it.sign == '^'))
        return;
    if (it.sign != '#' || !json_is_array(value))
        render(stream, it.end, it.sign == '#' ? value : outer);
    for (size_t i = 0; it.sign == '#' && i < json_array_size(value); i++)
        render(stream, it.end, json_array_get(value, i));
}

static void put_tag(FILE *stream, tag it, const json_t *value)
{
    if (opens_section(it))
        put_section(stream, it, value);
    else if (it.sign == '>')
        render(stream, asset_text(it.name), value);
    else if (it.sign == '=')
        fputs(asset_text(it.name), stream);
    else if (it.sign == '&')
        put_json(stream, json_string_value(look_up(value, it.name)));
    else if (it.sign == '+')
        fprintf(stream, "%lld", (long long)json_integer_value(look_up(value, it.name)));
    else
        put_value(stream, look_up(value, it.name));
}

/* Up to the end of the template, or of the section that `at` is in. */
static void render(FILE *stream, const char *at, const json_t *value)
{
    for (;;) {
        const tag it = next_tag(at);
        put_markup(stream, at, it.start ? it.start : at + strlen(at));
        if (!it.start || it.sign == '/')
            return;
        put_tag(stream, it, value);
        at = opens_section(it) ? end_of_section(it.end) : it.end;
    }
}

void nh_template_render(FILE *stream, const char *file, const json_t *value)
{
    render(stream, asset_text(nh_word_of(file)), value);
}
