/* The top of the page: the verdict in a sentence, the counts, the backends and what was left out.
 */

#include "reports/html/parts.h"
#include "reports/phrases.h"

enum { MOST_NOTES = 50 };

static void add_count(json_t *page, int64_t count, const char *one, const char *many)
{
    json_array_append_new(
        nh_page_array(page, "counts"),
        json_pack("{s:I, s:s}", "count", (json_int_t)count, "noun", count == 1 ? one : many));
}

static int64_t sum_of(const json_t *record, const char *array, const char *key)
{
    int64_t sum = 0;
    NH_JSON_EACH(item, record, array) {
        const json_t *value = json_object_get(item, key);
        sum += json_is_array(value) ? (int64_t)json_array_size(value)
                                    : json_integer_value(value) + json_is_true(value);
    }
    return sum;
}

static int64_t size_of(const json_t *record, const char *array)
{
    return (int64_t)json_array_size(json_object_get(record, array));
}

static int64_t count_tensors(const nh_report *report)
{
    return report->excerpt ? report->excerpt->tensors : 0;
}

/* With the tensors at fault that have no card. */
static int64_t count_group(const json_t *group, const nh_excerpt *excerpt)
{
    const int64_t cards = nh_json_integer(group, "count");
    if (!excerpt)
        return cards;
    if (nh_json_is(group, "standing", "failing"))
        return cards + excerpt->left_out[NH_UNREAD] + excerpt->left_out[NH_FAILING];
    return cards + excerpt->left_out[NH_NOTED];
}

static void add_counts(json_t *page, const nh_report *report)
{
    static const char *const nouns[][3] = {
        {"failing", "failure", "failures"},
        {"new", "new finding that passes", "new findings that pass"},
        {"note", "note", "notes"},
        {"known", "known finding", "known findings"},
        {"fixed", "fixed finding", "fixed findings"}};
    const json_t *record = report->record;
    const nh_label passed =
        nh_label_format("of %s passed", nh_counted(size_of(record, "cases"), "case").text);
    NH_JSON_EACH(group, page, "groups") {
        for (int i = 0; i < NH_COUNT(nouns); i++) {
            if (nh_json_is(group, "standing", nouns[i][0]) && size_of(page, "cards") > 1)
                add_count(page, count_group(group, report->excerpt), nouns[i][1], nouns[i][2]);
        }
    }
    if (size_of(record, "cases") > 1)
        add_count(page, sum_of(record, "cases", "passed"), passed.text, passed.text);
    if (json_object_get(record, "case"))
        add_count(page, nh_json_integer(record, "programs"), "set of inputs tried",
                  "sets of inputs tried");
    else if (report->kind == NH_OF_CAMPAIGN)
        add_count(page, nh_json_integer(record, "programs"), "program", "programs");
    if (report->kind == NH_OF_SCAN || report->kind == NH_OF_DIFF) {
        add_count(page, count_tensors(report), "tensor", "tensors");
        return;
    }
    if (report->kind == NH_OF_CHECK ||
        sum_of(record, "backends", "judged") + sum_of(record, "backends", "skipped") == 0)
        return;
    add_count(page, sum_of(record, "backends", "judged"), "step judged", "steps judged");
    add_count(page, sum_of(record, "backends", "skipped"), "step skipped", "steps skipped");
}

/* For a page whose first card is not the news. */
static json_t *calm_headline(const nh_report *report)
{
    const json_t *record = report->record;
    const nh_label tensors = nh_counted(count_tensors(report), "tensor");
    if (report->kind == NH_OF_SCAN)
        return nh_sentence("No NaN or Inf in %s", tensors.text);
    if (report->kind == NH_OF_DIFF)
        return nh_sentence("A and B agree in %s", tensors.text);
    if (json_object_get(record, "case"))
        return nh_sentence("Nothing new was found in %s of inputs, which is no proof",
                           nh_counted(nh_json_integer(record, "programs"), "set").text);
    if (report->kind == NH_OF_CAMPAIGN)
        return nh_sentence("No new violation in %s",
                           nh_counted(nh_json_integer(record, "judged"), "judged step").text);
    return nh_sentence("%s", nh_suite_phrase(record).text);
}

static int tensor_weight(const json_t *card)
{
    return nh_json_flag(card, "is_first_difference") ? 3
           : nh_json_is(card, "label", "nan")        ? 2
                                                     : nh_json_is(card, "label", "inf");
}

/* Tensors keep their order, so the worst need not be the first. Where two dumps first part matters
 * most, since the rest follows from it. */
static json_t *tensor_to_lead(const json_t *page, json_t *first)
{
    json_t *lead = first;
    NH_JSON_EACH(card, page, "cards") {
        if (nh_entry_fails(card) == nh_entry_fails(first) &&
            tensor_weight(card) > tensor_weight(lead))
            lead = card;
    }
    return lead;
}

/* The card to answer with: what fails or is suspect; else a tensor, or an event that is a lone
 * case's or that its case does not expect. */
static json_t *card_to_lead(const json_t *page, const json_t *record)
{
    json_t *first = json_array_get(json_object_get(page, "cards"), 0);
    if (json_object_get(first, "tensor"))
        return tensor_to_lead(page, first);
    if (nh_entry_fails(first) ||
        (nh_json_is(first, "label", "suspect") && nh_json_is(first, "standing", "new")))
        return first;
    const size_t cases = json_array_size(json_object_get(record, "cases"));
    NH_JSON_EACH(card, page, "cards") {
        if (json_object_get(card, "event") &&
            (cases == 1 || (cases > 1 && !nh_json_flag(card, "is_expected"))))
            return card;
    }
    return cases == 1 ? first : NULL;
}

/* A NaN or an Inf may follow the first difference, or lie beside what fails the command. */
static json_t *graver_tensor(const json_t *page, const json_t *lead)
{
    static const char *const gravest_first[] = {"nan", "inf"};
    for (int i = 0; i < NH_COUNT(gravest_first) && json_object_get(lead, "tensor"); i++) {
        NH_JSON_EACH(card, page, "cards") {
            if (nh_json_is(card, "label", gravest_first[i]))
                return card == lead ? NULL : card;
        }
    }
    return NULL;
}

/* A NaN or an Inf is never left out of it. */
static json_t *headline_of(const json_t *lead, const nh_report *report)
{
    const char *own = nh_json_string(lead, "headline");
    const char *graver = nh_json_string(json_object_get(lead, "graver"), "title");
    if (!*graver)
        return nh_sentence("%s", own);
    return report->kind == NH_OF_SCAN ? nh_sentence("%s, and %s", graver, own)
                                      : nh_sentence("%s; and %s", own, graver);
}

static void add_environment(json_t *row, const json_t *backend)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(json_object_get(backend, "environment"), name, value) {
        if (json_is_string(value))
            json_array_append_new(nh_page_array(row, "variables"),
                                  nh_sentence("%s=%s", name, json_string_value(value)));
    }
}

static void add_backends(json_t *page, const json_t *record)
{
    NH_JSON_EACH(backend, record, "backends") {
        if (nh_json_is(backend, "name", "ref") || !json_is_object(backend))
            continue;
        json_t *row = json_copy(backend);
        json_object_set_new(row, "is_model",
                            json_boolean(nh_is_model(nh_json_string(backend, "name"))));
        json_object_set_new(row, "is_counted", json_boolean(json_object_get(backend, "judged")));
        add_environment(row, backend);
        json_array_append_new(nh_page_array(page, "backends"), row);
    }
}

/* Notes are kept as keys, so that each is made once. */
static void add_note(json_t *notes, json_t *sentence)
{
    json_object_set_new(notes, json_string_value(sentence), sentence);
}

static void note_skips(json_t *notes, const json_t *record)
{
    NH_JSON_EACH(run, record, "runs") {
        NH_JSON_EACH(refusal, run, "refusals") {
            add_note(notes,
                     nh_sentence("%s skipped %s: %s", nh_json_string(run, "backend"),
                                 nh_json_string(refusal, "op"), nh_json_string(refusal, "reason")));
        }
    }
    NH_JSON_EACH(expectation, record, "expectations") {
        if (nh_json_is(expectation, "status", "skipped"))
            add_note(notes, nh_sentence("Expectations on %s were skipped: it %s",
                                        nh_json_string(expectation, "backend"),
                                        nh_json_string(expectation, "message")));
    }
}

static void note_campaign_skips(json_t *notes, const json_t *backend)
{
    const char *reason = NULL;
    json_t *count = NULL;
    json_object_foreach(json_object_get(backend, "refusals"), reason, count) {
        add_note(notes, nh_sentence("%s skipped %s: %s", nh_json_string(backend, "name"),
                                    nh_counted(json_integer_value(count), "step").text, reason));
    }
}

static void note_words(json_t *notes, const json_t *record, const char *key, const char *before)
{
    NH_JSON_EACH(word, record, key) {
        if (json_is_string(word))
            add_note(notes, nh_sentence("%s%s", before, json_string_value(word)));
    }
}

static void add_notes(json_t *page, const json_t *record)
{
    json_t *notes = json_object();
    json_t *list = json_array();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(json_object_get(record, "unconfirmed"), key, value) {
        add_note(notes, nh_sentence("%s showed %s, and did not replay in a fresh process", key,
                                    nh_counted(json_integer_value(value), "time").text));
    }
    note_words(notes, record, "not_read", "Not read, being in another format: ");
    note_words(notes, record, "missing", "Missing shards: ");
    note_words(notes, record, "known_unseen", "Known, but not seen this time: ");
    if (*nh_mishaps_phrase(record).text)
        add_note(notes, nh_sentence("%s", nh_mishaps_phrase(record).text));
    if (nh_json_is(record, "order", "name"))
        add_note(notes, json_string("The tensors are in the order of their names, which may not "
                                    "be the order in which they were computed"));
    NH_JSON_EACH(item, record, "cases") {
        note_skips(notes, item);
    }
    NH_JSON_EACH(backend, record, "backends") {
        note_campaign_skips(notes, backend);
    }
    json_object_foreach(notes, key, value) {
        json_array_append(list, value);
    }
    nh_page_add_list(page, "notes", list, MOST_NOTES);
    json_decref(list);
    json_decref(notes);
}

void nh_page_add_summary(json_t *page, const nh_report *report)
{
    static const char *const outcomes[] = {"Passed", "Failed", "Bad input", "Not judged"};
    const int64_t exit = nh_json_integer(report->record, "exit");
    json_t *lead = card_to_lead(page, report->record);
    const json_t *failing = json_array_get(json_object_get(page, "groups"), 0);
    const bool is_warning = exit == 0 && lead && !nh_json_is(lead, "label", "clean");
    nh_entry_set(page, "outcome",
                 is_warning ? "Warning"
                            : outcomes[exit && !nh_entry_is_error(lead) ? 1 : exit & 3]);
    nh_entry_set(page, "tone", exit ? "bad" : is_warning ? "warn" : "good");
    json_object_set(page, "lead", lead);
    json_object_set(lead, "graver", graver_tensor(page, lead));
    json_object_set_new(page, "is_warning", json_boolean(is_warning));
    json_object_set_new(page, "headline", lead ? headline_of(lead, report) : calm_headline(report));
    NH_JSON_EACH(card, page, "cards") {
        const bool explains_lead =
            json_object_get(lead, "expectations") && json_object_get(card, "event") &&
            json_equal(json_object_get(card, "case"), json_object_get(lead, "case"));
        json_object_set_new(card, "is_open", json_boolean(card == lead || explains_lead));
    }
    if (nh_entry_fails(lead))
        nh_json_add(page, "other_failures", nh_json_integer(failing, "count") - 1);
    add_counts(page, report);
    add_backends(page, report->record);
    add_notes(page, report->record);
}
