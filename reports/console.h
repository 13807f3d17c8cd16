/* Writing to a terminal or a log. Users' text stays text: no control character gets through. */
#ifndef NH_REPORTS_CONSOLE_H
#define NH_REPORTS_CONSOLE_H

#include "lib/base/json.h"

typedef struct {
    FILE *stream;
    bool has_colour;
} nh_console;

typedef enum { NH_PLAIN, NH_STRONG, NH_FAINT, NH_BAD, NH_DOUBTFUL, NH_GOOD } nh_tone;

/* Whether the stream is a terminal that can redraw a line. */
bool nh_is_watched(FILE *stream);

bool nh_is_under_github_actions(void);

/* In colour on a terminal, unless NO_COLOR is set. */
nh_console nh_console_of(FILE *stream);

/* Only a newline that ends `format` ends a line, so no argument can pass for a line of ours. */
void nh_say(const nh_console *console, nh_tone tone, const char *format, ...) NH_PRINTF(3);

/* Redraws a watched stream's last line with as much of `text` as fits. Empty text clears it. */
void nh_say_progress(FILE *stream, const char *text);

/* The columns that nh_say fills with one line of text. */
int nh_text_width(const char *text);

/* Each line of `text`, after `indent` spaces. */
void nh_say_lines(const nh_console *console, int indent, const char *text);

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
