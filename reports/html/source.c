/* A case's text, with the place of an entry and the lines of its chain marked. */
#include <ctype.h>
#include <string.h>

#include "reports/html/parts.h"
#include "reports/phrases.h"

enum { LINES_AROUND = 20, LONGEST_PIECE = 240 };

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

/* A long piece loses its middle. */
static json_t *piece(const char *start, const char *end)
{
    if (end - start <= LONGEST_PIECE)
        return nh_sentence("%.*s", (int)(end - start), start);
    const char *head = start + LONGEST_PIECE * 2 / 3;
    const char *tail = end - LONGEST_PIECE / 4;
    while (is_continuation(*head))
        head--;
    while (is_continuation(*tail))
        tail++;
    return nh_sentence("%.*s \u2026 %.*s", (int)(head - start), start, (int)(end - tail), tail);
}

static bool is_in_name(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

/* A name, or one character, or two of a kind as in ** and //. */
static const char *end_of_token(const char *token, const char *end)
{
    const char *at = token + (token < end);
    while (at < end &&
           (is_in_name(*token) ? is_in_name(*at) : *at == *token || is_continuation(*at)))
        at++;
    return at;
}

static json_t *split_at_column(nh_word line, int64_t column)
{
    const char *end = line.start + line.length;
    const char *token = line.start;
    for (; column > 1 && token < end; column -= !is_continuation(*token))
        token++;
    const char *after = column > 0 ? end_of_token(token, end) : token;
    return json_pack("{s:o, s:o, s:o}", "text", piece(line.start, token), "token",
                     piece(token, after), "rest", piece(after, end));
}

static bool is_on_chain(const json_t *card, int64_t line)
{
    NH_JSON_EACH(step, json_object_get(card, "evidence"), "steps") {
        if (nh_json_integer(step, "line") == line && *nh_json_string(step, "role"))
            return true;
    }
    return false;
}

void nh_card_add_source(json_t *card)
{
    const int64_t marked = nh_json_integer(card, "line");
    const int64_t first = marked > LINES_AROUND && marked < INT32_MAX ? marked - LINES_AROUND : 1;
    const char *at = nh_source_line(nh_json_string(card, "source"), first).start;
    for (int64_t number = first; *at && number <= first + (int64_t)2 * LINES_AROUND; number++) {
        const nh_word text = {at, strcspn(at, "\n")};
        json_t *line = number == marked ? split_at_column(text, nh_json_integer(card, "column"))
                                        : json_pack("{s:o}", "text", piece(at, at + text.length));
        nh_json_add(line, "number", number);
        nh_entry_set(line, "role",
                     number == marked             ? "focus"
                     : is_on_chain(card, number)  ? "chain"
                     : at[strspn(at, " ")] == '#' ? "comment"
                                                  : "");
        if (number == marked)
            json_object_set(card, "code", line);
        json_array_append_new(nh_page_array(card, "lines"), line);
        at += text.length + (at[text.length] == '\n');
    }
    json_object_set_new(card, "is_cut", json_boolean(first > 1 || *at));
}
