#include "lib/files/npy_header.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    const char *at, *end;
} scanner;

/* Each rule returns NULL, or what is wrong. */
typedef const char *rule(nh_npy_header *header, scanner *text);

/* The next character that is not a space, or 0 at the end. */
static char peek(scanner *text)
{
    while (text->at < text->end && isspace((unsigned char)*text->at))
        text->at++;
    return text->at < text->end ? *text->at : 0;
}

static bool take(scanner *text, const char *token)
{
    const size_t length = strlen(token);
    if (!peek(text) || (size_t)(text->end - text->at) < length ||
        memcmp(text->at, token, length) != 0)
        return false;
    text->at += length;
    return true;
}

/* Escapes are passed over and not decoded: only the names of fields have them. */
static bool take_string(nh_word *out, scanner *text)
{
    const char quote = peek(text);
    if (quote != '\'' && quote != '"')
        return false;
    const char *start = text->at + 1;
    for (ptrdiff_t length = 0; length < text->end - start; length++) {
        if (start[length] == quote) {
            *out = (nh_word){start, (size_t)length};
            text->at = start + length + 1;
            return true;
        }
        length += start[length] == '\\';
    }
    return false;
}

/* Passes over a bracket, all that it holds and its partner. */
static bool skip_brackets(scanner *text)
{
    int depth = 0;
    do {
        const char next = peek(text);
        nh_word ignored;
        if (next == '\'' || next == '"') {
            if (!take_string(&ignored, text))
                return false;
        } else if (next) {
            depth += (next == '[' || next == '(') - (next == ']' || next == ')');
            text->at++;
        } else {
            return false;
        }
    } while (depth > 0);
    return true;
}

/* descr = STRING | "[" fields "]" | "(" dtype, shape ")" */
static const char *parse_descr(nh_npy_header *header, scanner *text)
{
    header->has_fields = peek(text) == '[' || peek(text) == '(';
    const bool parsed =
        header->has_fields ? skip_brackets(text) : take_string(&header->descr, text);
    return parsed ? NULL : "'descr' is not a dtype";
}

/* fortran_order = "True" | "False" */
static const char *parse_order(nh_npy_header *header, scanner *text)
{
    header->fortran_order = take(text, "True");
    return header->fortran_order || take(text, "False") ? NULL
                                                        : "'fortran_order' is not True or False";
}

static const char not_a_shape[] = "'shape' is not a tuple of whole numbers";

/* size = DIGITS ["L"], the suffix being Python 2's */
static const char *parse_size(nh_npy_header *header, scanner *text)
{
    int64_t size = 0;
    if (peek(text) == '-')
        return "'shape' has a negative size";
    if (!isdigit((unsigned char)peek(text)))
        return not_a_shape;
    for (; text->at < text->end && isdigit((unsigned char)*text->at); text->at++) {
        if (__builtin_mul_overflow(size, 10, &size) ||
            __builtin_add_overflow(size, *text->at - '0', &size))
            return "a size in 'shape' overflows 64 bits";
    }
    take(text, "L");
    if (header->rank++ < NH_MAX_RANK)
        header->shape.dims[header->shape.rank++] = size;
    return NULL;
}

/* shape = "(" [size {"," size} [","]] ")" */
static const char *parse_shape(nh_npy_header *header, scanner *text)
{
    if (!take(text, "("))
        return not_a_shape;
    while (!take(text, ")")) {
        const char *fault = parse_size(header, text);
        if (fault)
            return fault;
        if (!take(text, ",") && peek(text) != ')')
            return not_a_shape;
    }
    return NULL;
}

static const struct {
    const char *name, *if_missing;
    rule *parse;
} keys[] = {
    {"descr", "it has no 'descr'", parse_descr},
    {"fortran_order", "it has no 'fortran_order'", parse_order},
    {"shape", "it has no 'shape'", parse_shape},
};

static const char not_a_dictionary[] = "it is not a Python dictionary";

/* entry = STRING ":" value */
static const char *parse_entry(nh_npy_header *header, scanner *text, bool *seen)
{
    nh_word name;
    if (!take_string(&name, text) || !take(text, ":"))
        return not_a_dictionary;
    for (int key = 0; key < NH_COUNT(keys); key++) {
        if (!nh_word_is(name, keys[key].name))
            continue;
        if (seen[key])
            return "it has a key twice";
        seen[key] = true;
        return keys[key].parse(header, text);
    }
    return "it has a key other than 'descr', 'fortran_order' and 'shape'";
}

/* header = "{" [entry {"," entry} [","]] "}" */
const char *nh_npy_header_parse(nh_npy_header *out, nh_word text)
{
    scanner rest = {text.start, text.start + text.length};
    bool seen[NH_COUNT(keys)] = {false};
    *out = (nh_npy_header){0};
    if (!take(&rest, "{"))
        return not_a_dictionary;
    while (!take(&rest, "}")) {
        const char *fault = parse_entry(out, &rest, seen);
        if (fault)
            return fault;
        if (!take(&rest, ",") && peek(&rest) != '}')
            return not_a_dictionary;
    }
    for (int key = 0; key < NH_COUNT(keys); key++) {
        if (!seen[key])
            return keys[key].if_missing;
    }
    return peek(&rest) || rest.at < rest.end ? "something follows the dictionary" : NULL;
}
