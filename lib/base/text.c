#include "lib/base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

nh_label nh_label_format(const char *format, ...)
{
    nh_label label;
    va_list args;
    va_start(args, format);
    vsnprintf(label.text, sizeof label.text, format, args);
    va_end(args);
    return label;
}

void nh_label_append(nh_label *label, const char *format, ...)
{
    const size_t used = strlen(label->text);
    va_list args;
    va_start(args, format);
    vsnprintf(label->text + used, sizeof label->text - used, format, args);
    va_end(args);
}

nh_label nh_bytes_label(double bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    int unit = 0;
    for (; bytes >= 1024 && unit + 1 < NH_COUNT(units); unit++)
        bytes /= 1024;
    return nh_label_format("%.4g %s", bytes, units[unit]);
}

nh_label nh_count_label(int64_t count, const char *noun)
{
    return nh_label_format("%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

nh_word nh_word_of(const char *text)
{
    return (nh_word){text, strlen(text)};
}

nh_label nh_word_label(nh_word word)
{
    enum { LONGEST = 80 };
    if (word.length <= LONGEST)
        return nh_label_format("%.*s", (int)word.length, word.start);
    int length = LONGEST;
    while (length > 0 && (word.start[length] & 0xC0) == 0x80) /* not inside a character */
        length--;
    return nh_label_format("%.*s...", length, word.start);
}

enum { LONGEST_SUGGESTED = 32 };

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours, whatever the letters' case. */
static size_t edit_distance(nh_word a, nh_word b)
{
    size_t cost[LONGEST_SUGGESTED + 1][LONGEST_SUGGESTED + 1];
    for (size_t i = 0; i <= a.length; i++) {
        for (size_t j = 0; j <= b.length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1,
                                 cost[i - 1][j - 1] + !same_letter(a.start[i - 1], b.start[j - 1]));
            if (i > 1 && j > 1 && same_letter(a.start[i - 1], b.start[j - 2]) &&
                same_letter(a.start[i - 2], b.start[j - 1]))
                cost[i][j] = smaller(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a.length][b.length];
}

void nh_suggestion_offer(nh_suggestion *suggestion, const char *known)
{
    const nh_word candidate = nh_word_of(known);
    if (suggestion->wrong.length > LONGEST_SUGGESTED || candidate.length > LONGEST_SUGGESTED)
        return;
    const size_t distance = edit_distance(suggestion->wrong, candidate);
    const bool near = distance <= (suggestion->wrong.length + 1) / 3;
    if (near && (!suggestion->nearest || distance < suggestion->distance)) {
        suggestion->nearest = known;
        suggestion->distance = distance;
    }
}

void nh_suggestion_report(const nh_suggestion *suggestion, nh_error *err)
{
    if (suggestion->nearest)
        nh_error_append(err, "; did you mean '%s'?", suggestion->nearest);
}

size_t nh_utf8_length(const char *text, size_t available)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (available == 0)
        return 0;
    if (bytes[0] < 0x80)
        return 1;
    size_t length = 0;
    while (length < 5 && (bytes[0] & (0x80U >> length)))
        length++;
    if (length < 2 || length > 4 || length > available)
        return 0;
    uint32_t code = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < smallest[length] || code > 0x10FFFF || surrogate ? 0 : length;
}

uint64_t nh_hash(const void *bytes, size_t length)
{
    uint64_t hash = 0xCBF29CE484222325U;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001B3U;
    return hash;
}

nh_status nh_label_keep(const char **out, const nh_label *label, nh_arena *arena, nh_error *err)
{
    if (!*label->text)
        return NH_OK;
    *out = nh_arena_string(arena, label->text, strlen(label->text), err);
    return *out ? NH_OK : NH_NO_MEMORY;
}
