#include "lib/case/lexer.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool starts_with(const char *text, const char *prefix)
{
    while (*prefix && *text == *prefix) {
        text++;
        prefix++;
    }
    return *prefix == '\0';
}

/* Text pasted from a page brings spaces that look plain or show nothing: U+00A0, U+2000 to U+200B,
 * U+202F and U+3000. Joined files bring a byte order mark, and old ones end in Ctrl-Z. */
static size_t space_length(const char *at)
{
    if (!(*at & 0x80))
        return *at == ' ' || *at == '\t' || *at == '\f' || *at == '\x1A';
    if (starts_with(at, "\xE2\x80"))
        return (at[2] && (unsigned char)at[2] <= 0x8B) || at[2] == '\xAF' ? 3 : 0;
    if (starts_with(at, "\xE3\x80\x80") || starts_with(at, "\xEF\xBB\xBF"))
        return 3;
    return starts_with(at, "\xC2\xA0") ? 2 : 0;
}

/* Letters of any script, but not U+2000 to U+2FFF: dashes, curly quotes and mathematical signs. */
static bool is_name_byte(const char *at)
{
    const char c = *at;
    if (c & 0x80)
        return c != '\xE2' && !space_length(at) && !starts_with(at, "\xEF\xBF\xBD");
    return c == '_' || is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static void consume(nh_lexer *lexer, size_t length)
{
    for (; length > 0; length--, lexer->at++) {
        if (*lexer->at == '\n')
            lexer->loc = (nh_loc){lexer->loc.line + 1, 1};
        else if ((*lexer->at & 0xC0) != 0x80)
            lexer->loc.column++;
    }
}

/* Of Python's console, as its documentation shows it. */
static bool starts_with_prompt(const nh_lexer *lexer)
{
    return starts_with(lexer->at, ">>>") ||
           (lexer->open_brackets > 0 && starts_with(lexer->at, "... "));
}

static void skip_space(nh_lexer *lexer)
{
    for (;;) {
        size_t length = space_length(lexer->at);
        if (*lexer->at == '#')
            length = strcspn(lexer->at, "\n");
        else if (*lexer->at == '\n' && lexer->open_brackets > 0)
            length = 1;
        else if (*lexer->at == '\\' && lexer->at[1] == '\n')
            length = 2;
        else if (lexer->loc.column == 1 && starts_with_prompt(lexer))
            length = 3;
        if (length == 0)
            return;
        consume(lexer, length);
    }
}

static void set_bad(nh_token *token, const char *problem)
{
    token->type = NH_TOKEN_BAD;
    token->problem = problem;
}

/* A program that embeds the library may have set a locale with a decimal comma. */
static double read_real(const char *digits, char **end)
{
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    const locale_t previous = uselocale(plain);
    const double value = strtod(digits, end);
    uselocale(previous);
    if (plain)
        freelocale(plain);
    return value;
}

bool nh_read_real(double *out, const char *text)
{
    char *end = NULL;
    *out = read_real(text, &end);
    return end != text && *end == '\0';
}

static void convert_number(nh_token *token, const char *digits, bool is_hex)
{
    char *end = NULL;
    errno = 0;
    token->is_imaginary = !is_hex && (digits[strlen(digits) - 1] | 0x20) == 'j';
    if (!token->is_imaginary && !strpbrk(digits, is_hex ? ".pP" : ".eE")) {
        const unsigned long long whole = strtoull(digits, &end, is_hex ? 16 : 10);
        token->number = nh_as_typed((nh_number){NH_U64, {.integer = (int64_t)whole}});
        if (errno == ERANGE)
            set_bad(token, "does not fit i64 or u64; write it as a float");
    } else {
        token->number = nh_real_number(read_real(digits, &end));
    }
    if (end[token->is_imaginary] != '\0')
        set_bad(token, "is not a number");
}

static size_t scan_number(nh_token *token, const char *start)
{
    enum { LONGEST = 1100 }; /* a double's exact decimal expansion fits */
    char digits[LONGEST + 1];
    const bool is_hex = start[0] == '0' && (start[1] | 0x20) == 'x';
    size_t length = 0;
    size_t kept = 0;
    for (;; length++) {
        const char c = start[length];
        const bool is_sign =
            (c == '+' || c == '-') && (start[length - 1] | 0x20) == (is_hex ? 'p' : 'e');
        if (!is_sign && c != '.' && !is_name_byte(start + length))
            break;
        const bool separates =
            c == '_' && is_name_byte(start + length + 1) && start[length + 1] != '_';
        if (!separates && kept < LONGEST)
            digits[kept++] = c;
    }
    digits[kept] = '\0';
    token->type = NH_TOKEN_NUMBER;
    if (kept == LONGEST)
        set_bad(token, "has too many digits");
    else
        convert_number(token, digits, is_hex);
    return length;
}

static bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

/* The length of the f or r before a string. */
static size_t prefix_length(const char *start)
{
    return ((*start | 0x20) == 'f' || (*start | 0x20) == 'r') && is_quote(start[1]);
}

nh_word nh_string_body(const nh_token *token)
{
    const size_t prefix = prefix_length(token->text.start);
    const nh_word quoted = {token->text.start + prefix, token->text.length - prefix};
    const size_t quotes = quoted.length >= 6 && quoted.start[1] == quoted.start[0] ? 3 : 1;
    return (nh_word){quoted.start + quotes, quoted.length - 2 * quotes};
}

static size_t scan_string(nh_token *token, const char *start)
{
    const size_t quotes = start[1] == start[0] && start[2] == start[0] ? 3 : 1;
    token->type = NH_TOKEN_STRING;
    for (size_t length = quotes;; length++) {
        if (strncmp(start + length, start, quotes) == 0)
            return length + quotes;
        if (start[length] == '\0' || (start[length] == '\n' && quotes == 1)) {
            set_bad(token, "has no closing quote");
            return length;
        }
        length += start[length] == '\\' && start[length + 1] != '\0';
    }
}

static const char *stray_problem(const char *start)
{
    if (starts_with(start, "\xEF\xBF\xBD"))
        return "stands for bytes that are not UTF-8; save the file as UTF-8";
    if (starts_with(start, "\xE2\x88\x92") || starts_with(start, "\xE2\x80\x93"))
        return "is a typographic dash; write a plain -";
    if (starts_with(start, "\xE2\x80") && start[2] && strchr("\x98\x99\x9C\x9D", start[2]))
        return "is a typographic quote; write a plain \"";
    return "is not part of the case language";
}

static size_t scan_symbol(nh_lexer *lexer, const char *start)
{
    static const char *const longer[] = {
        "...", "**=", "//=", "<<=", ">>=", "<<", ">>", "&=", "|=", "^=", "**",
        "//",  "==",  "!=",  "<=",  ">=",  "+=", "-=", "*=", "/=", "%=", "@="};
    lexer->token.type = NH_TOKEN_SYMBOL;
    if (*start == '(' || *start == '[')
        lexer->open_brackets++;
    else if (*start == ')' || *start == ']')
        lexer->open_brackets -= lexer->open_brackets > 0;
    const bool may_be_longer = start[1] == '=' || start[1] == start[0];
    for (int i = 0; may_be_longer && i < NH_COUNT(longer); i++) {
        if (starts_with(start, longer[i]))
            return strlen(longer[i]);
    }
    if (strchr("()[],:.=+-*/%@<>~&|^", *start))
        return 1;
    set_bad(&lexer->token, stray_problem(start));
    const size_t length = nh_utf8_length(start, strnlen(start, 4));
    return length ? length : 1;
}

static size_t scan(nh_lexer *lexer)
{
    const char *start = lexer->at;
    nh_token *token = &lexer->token;
    if (*start == '\0')
        return 0;
    if (*start == '\n' || *start == ';') {
        token->type = NH_TOKEN_BREAK;
        return 1;
    }
    if (is_digit(*start) || (*start == '.' && is_digit(start[1])))
        return scan_number(token, start);
    const size_t prefix = prefix_length(start);
    if (is_quote(start[prefix]))
        return prefix + scan_string(token, start + prefix);
    size_t length = 0;
    while (is_name_byte(start + length))
        length++;
    token->type = NH_TOKEN_NAME;
    return length ? length : scan_symbol(lexer, start);
}

void nh_lexer_advance(nh_lexer *lexer)
{
    skip_space(lexer);
    lexer->token = (nh_token){.type = NH_TOKEN_END, .loc = lexer->loc};
    const size_t length = scan(lexer);
    lexer->token.text = (nh_word){lexer->at, length};
    consume(lexer, length);
}

nh_lexer nh_lexer_start(const char *text)
{
    nh_lexer lexer = {.at = text, .loc = {1, 1}};
    nh_lexer_advance(&lexer);
    return lexer;
}

void nh_lexer_pass(nh_lexer *lexer, const char *until)
{
    consume(lexer, (size_t)(until - lexer->at));
}

nh_token nh_lexer_peek(const nh_lexer *lexer)
{
    nh_lexer ahead = *lexer;
    nh_lexer_advance(&ahead);
    return ahead.token;
}
