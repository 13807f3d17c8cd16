/* Entries as cards: one for each cause, in groups, each with an anchor to link to. */
#include <ctype.h>
#include <string.h>

#include "reports/html/parts.h"
#include "reports/phrases.h"

enum {
    MOST_CARDS = 2000,
    MOST_EVENTS = 100,
    MOST_EXPECTATIONS = 200,
    MOST_OTHER_PLACES = 20,
    MOST_CASES = 5000,
    MOST_PRINTED = 20,
};

/* It comes from the cause, so a link still holds in the next run's report. */
static json_t *new_anchor(json_t *taken, const json_t *entry)
{
    const json_t *tensor = json_object_get(entry, "tensor");
    nh_label anchor =
        json_object_get(entry, "id")
            ? nh_label_format("%.200s", nh_json_string(entry, "id"))
            : nh_label_format("%s-%.200s", nh_json_string(entry, "label"),
                              nh_json_string(tensor ? tensor : entry, tensor ? "name" : "path"));
    for (char *at = anchor.text; *at; at++)
        *at = isalnum((unsigned char)*at) || *at == '.' ? *at : (char)'-';
    nh_json_add(taken, anchor.text, 1);
    if (nh_json_integer(taken, anchor.text) > 1)
        nh_label_append(&anchor, "_%d", (int)nh_json_integer(taken, anchor.text));
    return json_string(anchor.text);
}

static void add_remedy(json_t *card, const json_t *remedy)
{
    NH_JSON_EACH(edit, remedy, "edits") {
        json_array_append_new(nh_page_array(card, "edits"),
                              json_pack("{s:o, s:O*}", "where",
                                        nh_json_text(nh_edit_phrase(edit).text), "code",
                                        json_object_get(edit, "code")));
    }
}

/* From the root to the event, in the order in which things went wrong. */
static void add_links(json_t *card, json_t *event)
{
    static const char *const keys[] = {"chain", "background"};
    json_t *links = nh_page_array(card, "links");
    json_array_append(links, event);
    for (int i = 0; i < NH_COUNT(keys); i++) {
        NH_JSON_EACH(link, event, keys[i]) {
            json_array_insert(links, 0, link);
        }
    }
}

static void add_other_events(json_t *card)
{
    json_t *others = json_array();
    for (int harmless = 0; harmless < 2; harmless++) {
        NH_JSON_EACH(event, json_object_get(card, "run"), "events") {
            if (event != json_object_get(card, "event") &&
                nh_json_flag(event, "harmless") == harmless)
                json_array_append(others, event);
        }
    }
    nh_page_add_list(card, "events", others, MOST_EVENTS);
    json_decref(others);
}

static void complete_card(json_t *card)
{
    json_t *event = json_object_get(card, "event");
    const json_t *finding = json_object_get(card, "finding");
    /* Every divergence of an op has the same title. */
    if (nh_json_is(card, "label", "divergence"))
        json_object_set(card, "subtitle", json_object_get(finding, "explanation"));
    if (nh_json_integer(finding, "elements") > 1)
        json_object_set(card, "elements", json_object_get(finding, "elements"));
    json_object_set_new(card, "is_pattern_uncounted",
                        json_boolean(!isdigit((unsigned char)*nh_json_string(finding, "pattern"))));
    if (nh_json_flag(card, "has_no_file"))
        nh_entry_set(card, "unfiled",
                     nh_json_is(card, "path", "<formula>") ? "the formula" : "the given text");
    const char *twin = NULL;
    json_t *routine = NULL;
    json_object_foreach(json_object_get(finding, "twins"), twin, routine) {
        json_array_append_new(nh_page_array(card, "twins"), json_string(twin));
    }
    nh_card_add_source(card);
    add_other_events(card);
    add_remedy(card, json_object_get(event, "remedy"));
    if (event)
        add_links(card, event);
    if (json_array_size(json_object_get(card, "expectations")) > 1)
        nh_page_add_list(card, "failures", json_object_get(card, "expectations"),
                         MOST_EXPECTATIONS);
}

static json_t *group_for(json_t *page, const char *standing)
{
    static const char *const headings[][3] = {
        {"failing", "Failing", "These fail the command."},
        {"new", "New, not failing", "Worth knowing, and not on a list of known findings."},
        {"note", "Notes", "A NaN, an Inf or a difference fails a command only with --fail-on."},
        {"known", "Known", "Listed in the file given to --known."},
        {"fixed", "Fixed", "Found earlier; their cases no longer show them."}};
    json_t *groups = nh_page_array(page, "groups");
    json_t *last = json_array_get(groups, json_array_size(groups) - 1);
    for (int i = 0; i < NH_COUNT(headings) && !nh_json_is(last, "standing", standing); i++) {
        if (strcmp(headings[i][0], standing) == 0) {
            last = json_pack("{s:s, s:s, s:s}", "standing", standing, "heading", headings[i][1],
                             "meaning", headings[i][2]);
            json_array_append_new(groups, last);
        }
    }
    return last;
}

/* The card of an earlier case with the same finding on the same backend, or NULL. */
static json_t *card_of_cause(json_t *by_cause, json_t *entry)
{
    if (!json_object_get(entry, "id"))
        return NULL;
    json_t *by_id = nh_json_child(by_cause, nh_json_string(entry, "backend"));
    json_t *card = json_object_get(by_id, nh_json_string(entry, "id"));
    if (!card)
        json_object_set(by_id, nh_json_string(entry, "id"), entry);
    return card;
}

static void add_place(json_t *card, json_t *entry)
{
    json_t *places = nh_page_array(card, "places");
    json_object_set(entry, "anchor", json_object_get(card, "anchor"));
    if (json_array_size(places) < MOST_OTHER_PLACES)
        json_array_append(places, entry);
    else
        nh_json_add(card, "places_more", 1);
}

void nh_page_add_cards(json_t *page, const json_t *entries)
{
    json_t *cards = nh_page_array(page, "cards");
    json_t *by_cause = json_object();
    json_t *anchors = json_object();
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        json_t *card = card_of_cause(by_cause, entry);
        if (card) {
            add_place(card, entry);
        } else if (json_array_size(cards) >= MOST_CARDS) {
            nh_json_add(page, "cards_more", 1);
        } else {
            json_t *group = group_for(page, nh_json_string(entry, "standing"));
            json_object_set_new(entry, "anchor", new_anchor(anchors, entry));
            complete_card(entry);
            json_array_append(nh_page_array(group, "cards"), entry);
            nh_json_add(group, "count", 1);
            json_array_append(cards, entry);
        }
    }
    json_decref(by_cause);
    json_decref(anchors);
}

/* What a case was asked to show, by print() and --why. */
static void add_answers(json_t *page, json_t *record)
{
    json_t *answers = json_pack("{s:O}", "path", json_object_get(record, "path"));
    nh_page_add_list(answers, "printed", json_object_get(record, "printed"), MOST_PRINTED);
    const json_t *reference = json_array_get(json_object_get(record, "runs"), 0);
    NH_JSON_EACH(run, record, "runs") {
        if (json_object_get(run, "why") &&
            (run == reference ||
             !json_equal(json_object_get(run, "why"), json_object_get(reference, "why"))))
            json_array_append(nh_page_array(answers, "runs"), run);
    }
    if (json_array_size(json_object_get(answers, "printed")) || json_object_get(answers, "runs"))
        json_array_append(nh_page_array(page, "answers"), answers);
    json_decref(answers);
}

void nh_page_add_cases(json_t *page, const json_t *suite, const json_t *entries)
{
    json_t *rows = json_array();
    NH_JSON_EACH(record, suite, "cases") {
        json_array_append_new(rows, json_pack("{s:O}", "case", record));
        add_answers(page, record);
    }
    for (size_t i = json_array_size(entries); i-- > 0;) {
        json_t *entry = json_array_get(entries, i);
        if (json_object_get(entry, "case"))
            json_object_set(json_array_get(rows, (size_t)nh_json_integer(entry, "case")), "worst",
                            entry);
    }
    if (json_array_size(rows) > 1)
        nh_page_add_list(page, "cases", rows, MOST_CASES);
    json_decref(rows);
}
