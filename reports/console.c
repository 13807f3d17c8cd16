#include "reports/console.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "reports/phrases.h"

enum { SHOWN_BEFORE_CARET = 70, SHOWN_OF_LINE = 110, USUAL_COLUMNS = 80 };

bool nh_is_watched(FILE *stream)
{
    const char *terminal = getenv("TERM");
    return isatty(fileno(stream)) && !(terminal && strcmp(terminal, "dumb") == 0);
}

nh_console nh_console_of(FILE *stream)
{
    const char *refusal = getenv("NO_COLOR");
    return (nh_console){stream, nh_is_watched(stream) && !(refusal && *refusal)};
}

bool nh_is_under_github_actions(void)
{
    const char *value = getenv("GITHUB_ACTIONS");
    return value && strcmp(value, "true") == 0;
}

/* GitHub's runner obeys a line that starts with ::, or has ##[ anywhere. */
static bool needs_backslash(const char *start, const char *at)
{
    const bool is_first = *at == ':' && at[1] == ':' && at == start + strspn(start, " \t");
    const bool is_bracket = *at == '[' && at - start >= 2 && at[-1] == '#' && at[-2] == '#';
    return (is_first || is_bracket) && nh_is_under_github_actions();
}

static void put_text(FILE *stream, const char *text, size_t length)
{
    for (const char *start = text, *end = text + length; text < end;) {
        if (needs_backslash(start, text))
            fputc('\\', stream);
        const size_t control = nh_control_length(text, (size_t)(end - text));
        const size_t size = nh_utf8_length(text, (size_t)(end - text));
        if (control || !size || *text == '\n')
            fputs("\xEF\xBF\xBD", stream);
        else
            fwrite(text, 1, size, stream);
        text += size ? size : 1;
    }
}

void nh_say(const nh_console *console, nh_tone tone, const char *format, ...)
{
    static const char *const codes[] = {"", "1", "2", "1;31", "1;33", "1;32"};
    char *text = NULL;
    va_list args;
    va_start(args, format);
    const int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0)
        return;
    const bool ends_line = *format && format[strlen(format) - 1] == '\n';
    const bool is_coloured = console->has_colour && tone != NH_PLAIN;
    if (is_coloured)
        fprintf(console->stream, "\033[%sm", codes[tone]);
    put_text(console->stream, text, (size_t)length - ends_line);
    if (is_coloured)
        fputs("\033[0m", console->stream);
    if (ends_line)
        fputc('\n', console->stream);
    free(text);
}

void nh_say_lines(const nh_console *console, int indent, const char *text)
{
    while (*text) {
        const size_t length = strcspn(text, "\n");
        nh_say(console, NH_PLAIN, "%*s%.*s\n", indent, "", (int)length, text);
        text += length + (text[length] == '\n');
    }
}

static const char *skip_characters(const char *text, const char *end, int64_t count)
{
    for (; count > 0 && text < end; count--) {
        const size_t size = nh_utf8_length(text, (size_t)(end - text));
        text += size ? size : 1;
    }
    return text;
}

static int character_width(const char *text, const char *next)
{
    wchar_t character = 0;
    const size_t size = (size_t)(next - text);
    const bool is_shown =
        !nh_control_length(text, size) && mbrtowc(&character, text, size, &(mbstate_t){0}) <= size;
    return is_shown && wcwidth(character) >= 0 ? wcwidth(character) : 1;
}

int nh_text_width(const char *text)
{
    int width = 0;
    for (const char *end = text + strlen(text), *next = NULL; text < end; text = next) {
        next = skip_characters(text, end, 1);
        width += character_width(text, next);
    }
    return width;
}

/* A line that wrapped could not be redrawn. */
void nh_say_progress(FILE *stream, const char *text)
{
    struct winsize window = {0};
    const bool has_size = ioctl(fileno(stream), TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
    int room = has_size ? window.ws_col : USUAL_COLUMNS;
    const char *shown = text;
    for (const char *end = text + strlen(text), *next = NULL; shown < end; shown = next) {
        next = skip_characters(shown, end, 1);
        room -= character_width(shown, next);
        if (room <= 0)
            break;
    }
    fputs("\r\033[K", stream);
    put_text(stream, text, (size_t)(shown - text));
}

/* As wide as the text: its own tabs, and two spaces for a wide character. */
static void put_blank(FILE *stream, const char *text, const char *end)
{
    for (const char *next = NULL; text < end; text = next) {
        next = skip_characters(text, end, 1);
        if (*text == '\t')
            fputc('\t', stream);
        else
            fprintf(stream, "%*s", character_width(text, next), "");
    }
}

/* A long line is shown only around the caret. */
static void say_source(const nh_console *console, const nh_diagnostic *it, int line, int64_t column)
{
    const nh_word whole = nh_source_line(it->source, line);
    const char *line_end = whole.start + whole.length;
    const int64_t hidden = column > SHOWN_BEFORE_CARET ? column - SHOWN_BEFORE_CARET : 0;
    const char *start = skip_characters(whole.start, line_end, hidden);
    const char *end = skip_characters(start, line_end, SHOWN_OF_LINE);
    const int gutter = (int)strlen(nh_label_format("%5d", line).text);
    nh_say(console, NH_FAINT, "%5d | ", line);
    nh_say(console, NH_PLAIN, "%s%.*s%s\n", hidden ? "..." : "", (int)(end - start), start,
           end < line_end ? "..." : "");
    nh_say(console, NH_FAINT, "%*s | %s", gutter, "", hidden ? "   " : "");
    put_blank(console->stream, start, skip_characters(start, end, column - 1 - hidden));
    nh_say(console, it->tone, "^");
    nh_say(console, NH_PLAIN, "%s%s\n", it->note ? " " : "", it->note ? it->note : "");
}

void nh_say_diagnostic(const nh_console *console, const nh_diagnostic *diagnostic)
{
    const int line = (int)nh_json_integer(diagnostic->place, "line");
    const int column = (int)nh_json_integer(diagnostic->place, "column");
    const char *message = diagnostic->message;
    const size_t first = strcspn(message, "\n");
    if (line > 0)
        nh_say(console, NH_STRONG, "%s:%d:%d: ", diagnostic->path, line, column);
    else
        nh_say(console, NH_STRONG, "%s: ", diagnostic->path);
    if (*diagnostic->label)
        nh_say(console, diagnostic->tone, "%s: ", diagnostic->label);
    nh_say(console, NH_STRONG, "%.*s", (int)first, message);
    nh_say(console, NH_PLAIN, "\n");
    if (line > 0)
        say_source(console, diagnostic, line, column);
    nh_say_lines(console, 2, message + first + (message[first] == '\n'));
}
