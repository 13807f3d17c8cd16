/* JUnit XML, in the form that Jenkins, GitLab and the reporters for GitHub all read. */
#include <inttypes.h>

#include "reports/entries/entries.h"
#include "reports/phrases.h"

static void put_attribute(FILE *stream, const char *name, const char *value)
{
    fprintf(stream, " %s=\"", name);
    nh_put_markup_text(stream, value);
    fputc('"', stream);
}

static void put_line(FILE *stream, const char *label, const char *text)
{
    if (!*text)
        return;
    fputs(label, stream);
    nh_put_markup_text(stream, text);
    fputc('\n', stream);
}

static void put_entry(FILE *stream, const json_t *entry)
{
    put_line(stream, "", nh_json_string(entry, "headline"));
    put_line(stream, "  ", nh_json_string(entry, "what"));
    put_line(stream, "  ", nh_json_string(entry, "explanation"));
    if (nh_json_integer(entry, "line") > 0) {
        fprintf(stream, "  at line %lld of ", (long long)nh_json_integer(entry, "line"));
        put_line(stream, "", nh_json_string(entry, "path"));
    }
    put_line(stream, "  whose fault: ", nh_json_string(entry, "blame"));
    put_line(stream, "  finding: ", nh_json_string(entry, "id"));
    put_line(stream, "  reproduce: ", nh_json_string(entry, "command"));
}

/* A test is a `name`, perhaps a `file`, and `entries`. */
static json_t *add_test(json_t *tests, json_t *name, json_t *file)
{
    json_t *test = json_pack("{s:O, s:O*, s:[]}", "name", name, "file", file, "entries");
    json_array_append_new(tests, test);
    return test;
}

/* A dashboard follows a test from run to run by its name, so a title is the last resort. */
static json_t *add_test_for(json_t *tests, const json_t *entry)
{
    const char *key = json_object_get(entry, "id")          ? "id"
                      : json_object_get(entry, "test_name") ? "test_name"
                                                            : "title";
    return add_test(tests, json_object_get(entry, key), json_object_get(entry, "path"));
}

/* One for each case, each finding of a campaign, and whatever else fails, but for what a survey
 * has spooled. */
static json_t *tests_of(const nh_report *report)
{
    json_t *tests = json_array();
    json_t *entries = nh_entries_of(report);
    NH_JSON_EACH(record, report->record, "cases") {
        json_t *path = json_object_get(record, "path");
        add_test(tests, path, *json_string_value(path) == '<' ? NULL : path);
    }
    NH_JSON_EACH(backend, report->record, "backends") {
        if (report->kind == NH_OF_CAMPAIGN && nh_json_integer(backend, "judged") > 0) {
            json_t *name = nh_sentence("%s was judged", nh_json_string(backend, "name"));
            add_test(tests, name, NULL);
            json_decref(name);
        }
    }
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        if (nh_json_flag(entry, "is_excerpt"))
            continue;
        json_t *test = json_object_get(entry, "case")
                           ? json_array_get(tests, (size_t)nh_json_integer(entry, "case"))
                           : add_test_for(tests, entry);
        json_array_append(json_object_get(test, "entries"), entry);
    }
    json_decref(entries);
    return tests;
}

static const json_t *worst_of(const json_t *test)
{
    return json_array_get(json_object_get(test, "entries"), 0);
}

/* The element that tells how the test ended, or NULL if it passed. */
static const char *outcome_of(const json_t *test)
{
    const json_t *worst = worst_of(test);
    if (nh_entry_fails(worst))
        return nh_entry_is_error(worst) ? "error" : "failure";
    return nh_json_is(worst, "standing", "known") && !json_object_get(worst, "case") ? "skipped"
                                                                                     : NULL;
}

static void put_test(FILE *stream, const json_t *test, const char *suite)
{
    const json_t *worst = worst_of(test);
    const char *outcome = outcome_of(test);
    fputs("    <testcase", stream);
    put_attribute(stream, "classname", suite);
    put_attribute(stream, "name", nh_json_string(test, "name"));
    if (json_object_get(test, "file"))
        put_attribute(stream, "file", nh_json_string(test, "file"));
    if (!worst) {
        fputs("/>\n", stream);
        return;
    }
    fprintf(stream, ">\n      <%s", outcome ? outcome : "system-out");
    if (outcome)
        put_attribute(stream, "message", nh_json_string(worst, "headline"));
    if (nh_entry_fails(worst))
        put_attribute(stream, "type", nh_json_string(worst, "label"));
    fputc('>', stream);
    NH_JSON_EACH(entry, test, "entries") {
        put_entry(stream, entry);
    }
    fprintf(stream, "</%s>\n    </testcase>\n", outcome ? outcome : "system-out");
}

/* `spooled` has a spool of entries for each gravity. */
static void put_counts(FILE *stream, const json_t *tests, const nh_spool *spooled)
{
    json_t *counts = json_object();
    for (size_t i = 0; i < json_array_size(tests); i++) {
        const char *outcome = outcome_of(json_array_get(tests, i));
        if (outcome)
            nh_json_add(counts, outcome, 1);
    }
    const int64_t errors = spooled[NH_UNREAD].count;
    const int64_t failures = spooled[NH_FAILING].count;
    fprintf(stream,
            " tests=\"%" PRId64 "\" failures=\"%" PRId64 "\" errors=\"%" PRId64
            "\" skipped=\"%" PRId64 "\">\n",
            (int64_t)json_array_size(tests) + errors + failures + spooled[NH_NOTED].count,
            nh_json_integer(counts, "failure") + failures,
            nh_json_integer(counts, "error") + errors, nh_json_integer(counts, "skipped"));
    json_decref(counts);
}

typedef struct {
    FILE *stream;
    nh_label name;
} test_suite;

static nh_status put_spooled(void *context, const void *text, nh_error *err)
{
    const test_suite *suite = context;
    json_t *entry = json_loads(text, 0, NULL);
    if (!entry)
        return nh_fail(err, NH_BAD_FILE, "a scratch file is damaged");
    json_t *tests = json_array();
    json_t *test = add_test_for(tests, entry);
    json_array_append_new(json_object_get(test, "entries"), entry);
    put_test(suite->stream, test, suite->name.text);
    json_decref(tests);
    return NH_OK;
}

static nh_status put_suite(FILE *stream, const nh_report *report, nh_error *err)
{
    static const nh_spool none[NH_GRAVITIES];
    const nh_spool *spooled = report->excerpt ? report->excerpt->spooled : none;
    json_t *tests = tests_of(report);
    test_suite suite = {stream, nh_label_format("nanhound.%s", report->arguments[0])};
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites", stream);
    put_counts(stream, tests, spooled);
    fputs("  <testsuite", stream);
    put_attribute(stream, "name", suite.name.text);
    put_counts(stream, tests, spooled);
    for (size_t i = 0; i < json_array_size(tests); i++)
        put_test(stream, json_array_get(tests, i), suite.name.text);
    json_decref(tests);
    for (int i = 0; i < NH_GRAVITIES; i++)
        NH_TRY(nh_spool_each(&spooled[i], put_spooled, &suite, err));
    fputs("  </testsuite>\n</testsuites>\n", stream);
    return NH_OK;
}

nh_status nh_report_junit(const char *path, const nh_report *report, nh_error *err)
{
    nh_output output;
    NH_TRY(nh_output_open(&output, path, err));
    return nh_output_finish(&output, put_suite(output.stream, report, err), err);
}
