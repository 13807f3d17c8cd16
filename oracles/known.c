#include "oracles/known.h"

#include "lib/case/case.h"
#include "oracles/kernels.h"

/* They mean the same, and each reads best for one kind of backend. */
static const char *const routine_keys[] = {"kernel", "routines", "dtypes", "formula"};
static const char error_key[] = "error";

/* Editors and chat programs put no-break and other typographic spaces into what is pasted. */
static size_t blank_length(const char *at)
{
    const unsigned char *bytes = (const unsigned char *)at;
    if (strncmp(at, "\xE2\x80", 2) == 0)
        return (bytes[2] >= 0x80 && bytes[2] <= 0x8B) || bytes[2] == 0xAF ? 3 : 0;
    return strncmp(at, "\xC2\xA0", 2) == 0 ? 2 : *at == ' ' || *at == '\t';
}

/* It is empty at a comment or at the line's end. */
static nh_word next_word(const char **at)
{
    while (blank_length(*at))
        *at += blank_length(*at);
    const char *start = *at;
    while (**at && **at != '#' && **at != '\n' && !blank_length(*at))
        ++*at;
    return (nh_word){start, (size_t)(*at - start)};
}

static bool read_limit(json_t *line, nh_word word)
{
    const char *sign = memchr(word.start, '=', word.length);
    if (!sign)
        return false;
    const nh_word key = {word.start, (size_t)(sign - word.start)};
    const nh_word value = {sign + 1, word.length - key.length - 1};
    const nh_error_size size = nh_word_is(key, error_key) ? nh_error_size_parse(value) : 0;
    if (size && !json_object_get(line, error_key))
        return json_object_set_new(line, error_key, json_integer(size)) == 0;
    for (int i = 0; i < NH_COUNT(routine_keys); i++) {
        if (nh_word_is(key, routine_keys[i]) && value.length && !json_object_get(line, "routines"))
            return json_object_set_new(line, "routines",
                                       json_sprintf(",%.*s,", (int)value.length, value.start)) == 0;
    }
    return false;
}

/* Returns the word that is wrong, or an empty one. */
static nh_word read_line(json_t *known, const char **at)
{
    const nh_label id = nh_word_label(next_word(at));
    nh_word word = next_word(at);
    if (!*id.text)
        return word;
    json_t *line = json_object();
    if (!json_object_get(known, id.text))
        json_object_set_new(known, id.text, json_array());
    while (word.length > 0 && read_limit(line, word))
        word = next_word(at);
    json_array_append_new(json_object_get(known, id.text), line);
    return word;
}

static nh_status read_file(json_t *known, const char *path, nh_arena *arena, nh_error *err)
{
    nh_word bytes;
    const char *at = NULL;
    NH_TRY(nh_file_read(&bytes, path, NH_MAX_CASE_BYTES, arena, err));
    if (nh_case_decode(&at, bytes, arena, err) != NH_OK)
        return nh_fail(err, NH_BAD_FILE, "%s is not a text file of finding IDs", path);
    for (int line = 1; *at; line++) {
        const nh_word wrong = read_line(known, &at);
        if (wrong.length > 0)
            return nh_fail(err, NH_BAD_FILE,
                           "%s:%d: expected one finding ID, and after it only what a run offers, "
                           "such as kernel=NAME and error=8x, but found '%s'; a comment starts "
                           "with #",
                           path, line, nh_word_label(wrong).text);
        at += strcspn(at, "\n");
        at += *at == '\n';
    }
    return NH_OK;
}

nh_status nh_known_load(json_t *known, const char *path, nh_error *err)
{
    nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
    const nh_status status = read_file(known, path, &arena, err);
    nh_arena_clear(&arena);
    return status;
}

static nh_error_size size_in(const json_t *sizes, const char *routine)
{
    return nh_error_size_parse(nh_word_of(nh_json_string(sizes, routine)));
}

/* As a line can hold it. */
static nh_label routine_word(const char *routine)
{
    nh_label word = nh_label_format("%s", routine);
    for (char *at = word.text; (at = strpbrk(at, " \t\n,#"));)
        *at = '_';
    return word;
}

static bool names_a_cause(const char *id)
{
    const char *const causeless[] = {nh_wrong_value.id, nh_unusual_error.id};
    for (int i = 0; i < NH_COUNT(causeless); i++) {
        const size_t length = strlen(causeless[i]);
        if (strlen(id) > length && strcmp(id + strlen(id) - length, causeless[i]) == 0)
            return false;
    }
    return true;
}

static bool excuses(const json_t *known, const char *id, const char *routine, nh_error_size size)
{
    const nh_label listed = nh_label_format(",%s,", routine_word(routine).text);
    NH_JSON_EACH(line, known, id) {
        const nh_error_size limit = (nh_error_size)nh_json_integer(line, error_key);
        const char *routines = nh_json_string(line, "routines");
        if ((limit ? nh_error_size_covers(limit, size) : names_a_cause(id)) &&
            (!*routines || strstr(routines, listed.text)))
            return true;
    }
    return false;
}

/* Each bit of a size may be excused by another line. */
bool nh_known_excuses(const json_t *known, const json_t *finding)
{
    const char *id = nh_json_string(finding, "id");
    json_t *sizes = json_object_get(finding, "error_sizes");
    const char *routine = NULL;
    json_t *ignored = NULL;
    if (json_object_size(sizes) == 0)
        return excuses(known, id, "", 0);
    json_object_foreach(sizes, routine, ignored) {
        nh_error_size rest = size_in(sizes, routine);
        do {
            if (!excuses(known, id, routine, rest & -rest))
                return false;
        } while (rest &= rest - 1);
    }
    return true;
}

static const char *key_for(const char *id, const char *routine)
{
    const nh_family family = nh_family_of_id(id);
    return family == NH_FAMILY_CHECK      ? "formula"
           : nh_routine_is_dtype(routine) ? "dtypes"
           : nh_family_is_users(family)   ? "kernel"
                                          : "routines";
}

json_t *nh_known_line(const json_t *finding)
{
    const char *id = nh_json_string(finding, "id");
    json_t *sizes = json_object_get(finding, "error_sizes");
    const char *routine = NULL;
    json_t *ignored = NULL;
    nh_error_size size = 0;
    json_t *line = json_string(id);
    json_object_foreach(sizes, routine, ignored) {
        json_t *shorter = line;
        line = json_string_length(shorter) > strlen(id)
                   ? json_sprintf("%s,%s", json_string_value(shorter), routine_word(routine).text)
                   : json_sprintf("%s %s=%s", id, key_for(id, routine), routine_word(routine).text);
        json_decref(shorter);
        size |= size_in(sizes, routine);
    }
    if (!size)
        return line;
    json_t *whole = json_sprintf("%s %s=%s", json_string_value(line), error_key,
                                 nh_error_size_label(nh_error_size_with_margin(size)).text);
    json_decref(line);
    return whole;
}

bool nh_error_sizes_add(json_t *sizes, const char *routine, nh_error_size size)
{
    const nh_error_size before = size_in(sizes, routine);
    if (json_object_get(sizes, routine) && nh_error_size_covers(before, size))
        return false;
    return json_object_set_new(sizes, routine,
                               json_string(nh_error_size_label(before | size).text)) == 0;
}

void nh_finding_add_error_sizes(json_t *finding, const json_t *other)
{
    const char *routine = NULL;
    json_t *ignored = NULL;
    json_object_foreach((json_t *)other, routine, ignored) {
        nh_error_sizes_add(nh_json_child(finding, "error_sizes"), routine, size_in(other, routine));
    }
}
