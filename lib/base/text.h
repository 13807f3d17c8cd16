/* Short strings for messages. */
#ifndef NH_BASE_TEXT_H
#define NH_BASE_TEXT_H

#include <stdbool.h>

#include "lib/base/arena.h"

/* Returned by value, so that `f(x).text` can stand among the arguments of a printf. Text that
 * does not fit is cut. */
typedef struct {
    char text[256];
} nh_label;

nh_label nh_label_format(const char *format, ...) NH_PRINTF(1);
void nh_label_append(nh_label *label, const char *format, ...) NH_PRINTF(2);

/* Copies a label into the arena. An empty one leaves `out` as it is. */
nh_status nh_label_keep(const char **out, const nh_label *label, nh_arena *arena, nh_error *err);

/* "1.5 GiB" */
nh_label nh_bytes_label(double bytes);

/* "1 step", "3 steps" */
nh_label nh_count_label(int64_t count, const char *noun);

/* A piece of a longer text; not terminated. */
typedef struct {
    const char *start;
    size_t length;
} nh_word;

nh_word nh_word_of(const char *text);
nh_label nh_word_label(nh_word word);

/* Most comparisons fail at the first letter, so no library call pays. */
static inline bool nh_word_is(nh_word word, const char *text)
{
    size_t same = 0;
    while (same < word.length && text[same] && text[same] == word.start[same])
        same++;
    return same == word.length && !text[same];
}

/* Finds the known name nearest to a misspelt one: set `wrong`, then offer every known name. */
typedef struct {
    nh_word wrong;
    const char *nearest; /* NULL while nothing offered is near */
    size_t distance;
} nh_suggestion;

void nh_suggestion_offer(nh_suggestion *suggestion, const char *known);

/* Appends "; did you mean 'x'?" to the message, if a name was near. */
void nh_suggestion_report(const nh_suggestion *suggestion, nh_error *err);

/* The length of the UTF-8 character at `text`, or 0 if the bytes there are not one. */
size_t nh_utf8_length(const char *text, size_t available);

/* FNV-1a. */
uint64_t nh_hash(const void *bytes, size_t length);

#endif
