#include "reports/markup.h"

#include <assert.h>
#include <stdarg.h>
#include <string.h>

#include "reports/phrases.h"

/* page.html and style.css, embedded by the build. */
extern const char nh_asset_page[], nh_asset_style[];

enum { LINES_AROUND = 30, LONGEST_LINE = 600 };

static void put_escaped(FILE *stream, nh_word text)
{
    for (const char *at = text.start, *end = at + text.length; at < end;) {
        const size_t size = nh_utf8_length(at, (size_t)(end - at));
        if (!size || nh_control_length(at, (size_t)(end - at)))
            fputs("&#xFFFD;", stream);
        else if (strchr("&<>\"'", *at))
            fprintf(stream, "&#%d;", *at);
        else
            fwrite(at, 1, size, stream);
        at += size ? size : 1;
    }
}

void nh_put(FILE *stream, const char *markup, ...)
{
    va_list args;
    va_start(args, markup);
    for (const char *hole = NULL; (hole = strchr(markup, '%')); markup = hole + 2) {
        assert(hole[1] == 's');
        fwrite(markup, 1, (size_t)(hole - markup), stream);
        put_escaped(stream, nh_word_of(va_arg(args, const char *)));
    }
    fputs(markup, stream);
    va_end(args);
}

void nh_put_source(FILE *stream, const char *source, int64_t marked)
{
    const int64_t first = marked > LINES_AROUND ? marked - LINES_AROUND : 1;
    const char *at = nh_source_line(source, first).start;
    fputs("<pre class=\"source\" tabindex=\"0\">", stream);
    for (int64_t line = first; *at && line <= first + (int64_t)2 * LINES_AROUND; line++) {
        const size_t length = strcspn(at, "\n");
        nh_put(stream, "<span class=\"%s\" data-line=\"%s\">",
               line == marked ? "line marked" : "line", nh_grouped(line).text);
        put_escaped(stream, (nh_word){at, length < LONGEST_LINE ? length : LONGEST_LINE});
        fputs(length > LONGEST_LINE ? " &hellip;\n</span>" : "\n</span>", stream);
        at += length + (at[length] == '\n');
    }
    fputs(*at ? "<span class=\"line\">&hellip;</span></pre>\n" : "</pre>\n", stream);
}

nh_status nh_put_page(const char *path, const char *title, void (*put_body)(FILE *, const json_t *),
                      const json_t *record, nh_error *err)
{
    nh_output output;
    NH_TRY(nh_output_open(&output, path, err));
    const char *at = nh_asset_page;
    for (const char *slot = NULL; (slot = strstr(at, "{{")); at = strstr(slot, "}}") + 2) {
        fwrite(at, 1, (size_t)(slot - at), output.stream);
        const nh_word name = {slot + 2, strcspn(slot + 2, "}")};
        if (nh_word_is(name, "title"))
            nh_put(output.stream, "%s", title);
        else if (nh_word_is(name, "style"))
            fputs(nh_asset_style, output.stream);
        else
            put_body(output.stream, record);
    }
    fputs(at, output.stream);
    return nh_output_close(&output, err);
}
