/* Writing to a terminal or a log. Users' text stays text: no control character gets through. */
#ifndef NH_REPORTS_CONSOLE_H
#define NH_REPORTS_CONSOLE_H

#include "lib/base/json.h"

typedef struct {
    FILE *stream;
    bool has_colour;
} nh_console;

typedef enum { NH_PLAIN, NH_STRONG, NH_FAINT, NH_BAD, NH_DOUBTFUL, NH_GOOD } nh_tone;

/* In colour on a terminal, unless NO_COLOR is set. */
nh_console nh_console_of(FILE *stream);

void nh_say(const nh_console *console, nh_tone tone, const char *format, ...) NH_PRINTF(3);

/* Each line of `text`, after two spaces. */
void nh_say_indented(const nh_console *console, const char *text);

/* A compiler's diagnostic. `place` has a `line` and a `column` in `source`, or neither. The first
 * line of `message` follows the label; its others come after the source line and its caret. */
typedef struct {
    const char *path, *source;
    const json_t *place;
    nh_tone tone;
    const char *label; /* may be empty */
    const char *message;
    const char *note; /* beside the caret; may be NULL */
} nh_diagnostic;

void nh_say_diagnostic(const nh_console *console, const nh_diagnostic *diagnostic);

#endif
