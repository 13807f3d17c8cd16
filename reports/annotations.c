/* GitHub Actions' workflow commands, which put a message on a line of a file. */
#include <stdlib.h>
#include <string.h>

#include "reports/entries/entries.h"
#include "reports/phrases.h"

enum { MOST_OF_A_LEVEL = 10 }; /* GitHub keeps no more for a step */

/* `special` is what would end a message, or a property. */
static void put_escaped(FILE *stream, const char *text, const char *special)
{
    for (const char *end = text + strlen(text); text < end;) {
        const size_t control = nh_control_length(text, (size_t)(end - text));
        if (strchr(special, *text))
            fprintf(stream, "%%%02X", (unsigned char)*text);
        else if (control)
            fputs("\xEF\xBF\xBD", stream);
        else
            fputc(*text, stream);
        text += control ? control : 1;
    }
}

static void put_message(FILE *stream, const char *text)
{
    put_escaped(stream, text, "%\r\n");
}

static void put_property(FILE *stream, const char *text)
{
    put_escaped(stream, text, "%\r\n:,");
}

/* GitHub knows a file by its path in the repository, whatever folder the step ran in. */
static void put_file(FILE *stream, const char *path)
{
    const char *workspace = getenv("GITHUB_WORKSPACE");
    nh_path root;
    nh_path real;
    if (workspace && realpath(workspace, root.text) && realpath(path, real.text) &&
        strncmp(real.text, root.text, strlen(root.text)) == 0 &&
        real.text[strlen(root.text)] == '/')
        path = real.text + strlen(root.text) + 1;
    put_property(stream, path);
}

/* A case with expectations makes its events on purpose. */
static const char *level_of(const json_t *entry)
{
    if (nh_entry_fails(entry))
        return "error";
    if (nh_json_is(entry, "standing", "new") && nh_json_is(entry, "label", "suspect"))
        return "warning";
    return json_object_get(entry, "event") && !nh_json_flag(entry, "is_expected") ? "notice" : NULL;
}

/* `place` has the line and the column. */
static void annotate(FILE *stream, const json_t *entry, const json_t *place, const char *what)
{
    fprintf(stream, "::%s ", level_of(entry));
    if (json_object_get(entry, "source") && !nh_json_flag(entry, "has_no_file")) {
        fputs("file=", stream);
        put_file(stream, nh_json_string(entry, "path"));
        if (nh_json_integer(place, "line") > 0)
            fprintf(stream, ",line=%d,col=%d", (int)nh_json_integer(place, "line"),
                    (int)nh_json_integer(place, "column"));
        fputc(',', stream);
    }
    fputs("title=nanhound%3A ", stream);
    put_property(stream, nh_json_string(entry, "label"));
    fputs("::", stream);
    put_message(stream, json_object_get(entry, "expectations") ? "expectation failed"
                                                               : nh_json_string(entry, "headline"));
    const char *const lines[] = {what, nh_json_string(entry, "explanation"),
                                 nh_json_string(entry, "command")};
    for (int i = 0; i < NH_COUNT(lines); i++) {
        put_message(stream, *lines[i] ? "\n" : "");
        put_message(stream, lines[i]);
    }
    fputc('\n', stream);
}

static void count_levels(json_t *counts, const json_t *entries)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const size_t expectations = json_array_size(json_object_get(entry, "expectations"));
        if (level_of(entry))
            nh_json_add(counts, level_of(entry), expectations ? (int64_t)expectations : 1);
    }
}

/* Where a level has too many, its last says how many are left out. */
static bool takes_room(FILE *stream, json_t *written, const json_t *counts, const char *level)
{
    nh_json_add(written, level, 1);
    const int64_t number = nh_json_integer(written, level);
    const int64_t count = nh_json_integer(counts, level);
    if (number == MOST_OF_A_LEVEL && count > MOST_OF_A_LEVEL)
        fprintf(stream, "::%s title=nanhound::and %s more, which the log and the report have\n",
                level, nh_grouped(count - number + 1).text);
    return count <= MOST_OF_A_LEVEL || number < MOST_OF_A_LEVEL;
}

void nh_report_annotations(FILE *stream, const nh_report *report)
{
    json_t *entries = nh_entries_of(report);
    json_t *counts = json_object();
    json_t *written = json_object();
    count_levels(counts, entries);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        NH_JSON_EACH(expectation, entry, "expectations") {
            if (takes_room(stream, written, counts, level_of(entry)))
                annotate(stream, entry, expectation, nh_json_string(expectation, "message"));
        }
        if (!json_object_get(entry, "expectations") && level_of(entry) &&
            takes_room(stream, written, counts, level_of(entry)))
            annotate(stream, entry, entry, nh_json_string(entry, "what"));
    }
    json_decref(written);
    json_decref(counts);
    json_decref(entries);
}
