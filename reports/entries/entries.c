#include "reports/entries/entries.h"

#include <string.h>

#include "reports/phrases.h"
#include "reports/shell.h"
#include "reports/tensors.h"

void nh_entry_set(json_t *entry, const char *key, const char *text)
{
    json_object_set_new(entry, key, nh_json_text(text));
}

json_t *nh_entry_add(json_t *entries, const char *label, const char *standing, json_t *title)
{
    json_t *entry = json_pack("{s:o, s:s, s:O, s:o}", "label", nh_json_text(label), "standing",
                              standing, "headline", title, "title", title);
    json_array_append_new(entries, entry);
    return entry;
}

static void take_place(json_t *entry, json_t *record, const char *backend)
{
    static const char *const keys[] = {"line", "column", "op", "id", "evidence"};
    for (int i = 0; i < NH_COUNT(keys); i++)
        json_object_set(entry, keys[i], json_object_get(record, keys[i]));
    nh_entry_set(entry, "backend", backend);
    json_object_set_new(entry, "is_model", json_boolean(nh_is_model(backend)));
}

static json_t *finding_in_values(const json_t *finding)
{
    const char *formula = nh_json_string(finding, "formula");
    if (!json_object_get(finding, "got"))
        return nh_sentence("%s", nh_json_string(finding, "explanation"));
    return nh_sentence("%s%s%s came out as %s, where the exact reference gives %s",
                       nh_json_string(finding, "element"), *formula ? " = " : "", formula,
                       nh_json_string(finding, "got"), nh_json_string(finding, "reference"));
}

static void blame_finding(json_t *entry, const json_t *finding, const char *backend)
{
    static const struct {
        const char *verdict, *headline, *before, *after;
    } wordings[] = {
        {"violation", "is wrong", "The fault is in ",
         ". This is not rounding: no implementation within its contract could do it."},
        {"suspect", "is suspect", "The fault is probably in ",
         ". The worst case of rounding allows this error, but real rounding stays far below it."},
        {"divergence", "differs, legally", "No one's. What ",
         " does is allowed, but another implementation may answer otherwise."},
        {"inconclusive", "cannot be judged", "Unknown. Rounding allows so much here that ",
         " can be shown neither right nor wrong."}};
    const bool is_check = strcmp(backend, "check") == 0;
    const nh_label who = nh_label_format(nh_is_model(backend) ? "%s (a model, not a GPU)" : "%s",
                                         is_check ? "the kernel" : nh_name_phrase(backend).text);
    for (int i = 0; i < NH_COUNT(wordings); i++) {
        if (!nh_json_is(finding, "verdict", wordings[i].verdict))
            continue;
        json_object_set_new(entry, "headline",
                            nh_sentence("%s %s: %s", is_check ? "The kernel" : who.text,
                                        wordings[i].headline, nh_json_string(finding, "title")));
        json_object_set_new(entry, "blame",
                            nh_sentence("%s%s%s", wordings[i].before, who.text, wordings[i].after));
    }
}

static const char *standing_of(const json_t *finding)
{
    return nh_json_flag(finding, "fails")   ? "failing"
           : nh_json_flag(finding, "fixed") ? "fixed"
           : nh_json_flag(finding, "known") ? "known"
                                            : "new";
}

json_t *nh_entry_add_finding(json_t *entries, json_t *finding, const char *backend)
{
    json_t *entry = nh_entry_add(entries, nh_json_string(finding, "verdict"), standing_of(finding),
                                 nh_json_text(nh_json_string(finding, "title")));
    take_place(entry, finding, backend);
    blame_finding(entry, finding, backend);
    json_object_set_new(entry, "what", finding_in_values(finding));
    if (json_object_get(finding, "got")) /* otherwise it is the `what` */
        json_object_set(entry, "explanation", json_object_get(finding, "explanation"));
    json_object_set(entry, "finding", finding);
    return entry;
}

static const json_t *root_of(const json_t *event)
{
    const json_t *chain = json_object_get(event, "chain");
    return json_array_size(chain) ? json_array_get(chain, json_array_size(chain) - 1) : event;
}

static json_t *blame_event(const json_t *event, const char *backend)
{
    if (nh_json_is(root_of(event), "cause", "input"))
        return json_string("The data's. The bad value is already in an input.");
    if (strcmp(backend, "ref") == 0)
        return json_string("The program's, not a library's. It happens even when every op is "
                           "correctly rounded.");
    return nh_sentence("It happens with the results that %s gives.", backend);
}

json_t *nh_entry_add_event(json_t *entries, json_t *event, const char *backend, bool fails)
{
    const char *title =
        nh_json_string(event, json_object_get(event, "title") ? "title" : "sentence");
    json_t *entry = nh_entry_add(entries, nh_json_string(event, "kind"), fails ? "failing" : "note",
                                 nh_json_text(title));
    take_place(entry, event, backend);
    nh_entry_set(entry, "what", nh_json_string(root_of(event), "sentence"));
    if (root_of(event) != event)
        json_object_set(entry, "root_line", json_object_get(root_of(event), "line"));
    json_object_set_new(entry, "blame", blame_event(event, backend));
    json_object_set(entry, "event", event);
    return entry;
}

/* What `fuzz CASE` finds is an event, with the inputs that lead to it. */
static json_t *add_found_event(json_t *entries, json_t *finding, const char *backend)
{
    static const char *const keys[] = {"id", "title", "evidence"};
    json_t *entry = nh_entry_add_event(entries, json_object_get(finding, "event"), backend, false);
    for (int i = 0; i < NH_COUNT(keys); i++)
        json_object_set(entry, keys[i], json_object_get(finding, keys[i]));
    nh_entry_set(entry, "headline", nh_json_string(finding, "title"));
    nh_entry_set(entry, "standing", standing_of(finding));
    json_object_set(entry, "finding", finding);
    return entry;
}

static void add_campaign(json_t *entries, const json_t *campaign)
{
    NH_JSON_EACH(finding, campaign, "findings") {
        const char *backend = nh_json_string(finding, "backend");
        json_t *entry = json_object_get(finding, "event")
                            ? add_found_event(entries, finding, backend)
                            : nh_entry_add_finding(entries, finding, backend);
        json_object_set_new(entry, "path", nh_repro_path(campaign, finding));
        json_object_set_new(entry, "command", nh_repro_command(campaign, finding));
        json_object_set(entry, "source", json_object_get(finding, "repro"));
        json_object_set_new(entry, "is_reduced",
                            json_boolean(!json_object_get(finding, "interval")));
        if (json_object_get(finding, "interval"))
            nh_entry_set(entry, "recurrence", nh_recurrence_phrase(finding).text);
        nh_entry_set(entry, "seen", nh_counted(nh_json_integer(finding, "count"), "time").text);
    }
}

/* A page makes its cards out of the entries that it is given. */
static void add_copies(json_t *entries, const json_t *originals)
{
    for (size_t i = 0; i < json_array_size(originals); i++) {
        json_t *entry = json_copy(json_array_get(originals, i));
        json_object_set_new(entry, "is_excerpt", json_true());
        json_array_append_new(entries, entry);
    }
}

/* A backend that did nothing explains an outcome that no finding does. */
static void add_idle_backends(json_t *entries, const json_t *record)
{
    NH_JSON_EACH(backend, record, "backends") {
        if (!nh_json_flag(backend, "idle"))
            continue;
        const char *name = nh_json_string(backend, "name");
        json_t *entry = nh_entry_add(
            entries, "error", nh_json_integer(record, "exit") ? "failing" : "note",
            nh_sentence("%s was asked for, and %s", name,
                        nh_json_flag(backend, "available") ? "judged no step" : "is unavailable"));
        nh_entry_set(entry, "backend", name);
        nh_entry_set(entry, "what", nh_json_string(backend, "reason"));
        nh_entry_set(entry, "blame", "The setup's. This says nothing about the backend's results.");
    }
}

static void add_unjudged_kernels(json_t *entries, const json_t *record)
{
    NH_JSON_EACH(backend, record, "backends") {
        const char *name = nh_json_string(backend, "name");
        const char *kernel = NULL;
        json_t *reason = NULL;
        json_object_foreach(json_object_get(backend, "never_judged"), kernel, reason) {
            json_t *entry = nh_entry_add(entries, "error", "failing",
                                         nh_sentence("%s of %s was never judged", kernel, name));
            nh_entry_set(entry, "backend", name);
            json_object_set(entry, "what", reason);
        }
    }
}

static void add_last_reason(json_t *entries, const nh_report *report)
{
    const int64_t exit = nh_json_integer(report->record, "exit");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        if (nh_entry_fails(json_array_get(entries, i)))
            return;
    }
    if (exit == 0)
        return;
    const nh_label unchecked = nh_unchecked_phrase(report->record);
    json_t *entry = nh_entry_add(entries, exit == 1 ? "fail-on" : "error", "failing",
                                 nh_json_text(exit == 1 ? "Something that --fail-on names was found"
                                              : *unchecked.text ? unchecked.text
                                                                : "Nothing was judged"));
    json_object_set_new(entry, "command", nh_shell_command((const char *const *)report->arguments));
}

static int place_in(const char *const *words, int count, const char *word)
{
    int place = 0;
    while (place < count && strcmp(words[place], word) != 0)
        place++;
    return place;
}

/* By standing and then by label. Tensors keep their order, in which the first matters most. */
static json_t *sorted(json_t *entries)
{
    static const char *const standings[] = {"failing", "new", "note", "known", "fixed"};
    static const char *const labels[] = {
        "violation", "suspect", "expectation", "error",     "nan",          "undefined", "inf",
        "zero",      "wrap",    "broadcast",   "imprecise", "inconclusive", "divergence"};
    json_t *buckets[NH_COUNT(standings)][NH_COUNT(labels) + 1] = {{NULL}};
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        const int standing =
            place_in(standings, NH_COUNT(standings) - 1, nh_json_string(entry, "standing"));
        const int label = json_object_get(entry, "tensor")
                              ? NH_COUNT(labels)
                              : place_in(labels, NH_COUNT(labels), nh_json_string(entry, "label"));
        if (!buckets[standing][label])
            buckets[standing][label] = json_array();
        json_array_append(buckets[standing][label], entry);
    }
    json_array_clear(entries);
    for (int standing = 0; standing < NH_COUNT(standings); standing++) {
        for (int label = 0; label <= NH_COUNT(labels); label++) {
            json_array_extend(entries, buckets[standing][label]);
            json_decref(buckets[standing][label]);
        }
    }
    return entries;
}

json_t *nh_entries_of(const nh_report *report)
{
    json_t *entries = json_array();
    if (report->kind == NH_OF_CAMPAIGN)
        add_campaign(entries, report->record);
    else if (report->excerpt)
        add_copies(entries, report->excerpt->entries);
    else
        nh_entries_add_cases(entries, report);
    add_idle_backends(entries, report->record);
    add_unjudged_kernels(entries, report->record);
    add_last_reason(entries, report);
    return sorted(entries);
}
