/* The parts of the value that page.html is rendered with. Each function fills in members of `page`,
 * for the template that it is named after. */
#ifndef NH_HTML_PARTS_H
#define NH_HTML_PARTS_H

#include "reports/entries/entries.h"

/* `groups` of cards, and `cards`, which is all of them in order. */
void nh_page_add_cards(json_t *page, const json_t *entries);

/* These need the cards. */
void nh_page_add_summary(json_t *page, const nh_report *report);
void nh_page_add_cases(json_t *page, const json_t *suite, const json_t *entries);
void nh_page_add_coverage(json_t *page, const json_t *campaign);

void nh_page_add_campaign(json_t *page, const json_t *campaign);
void nh_page_add_tensors(json_t *page, const nh_report *report);

/* Gives a card the `lines` of its source around its place, and that one line as its `code`. */
void nh_card_add_source(json_t *card);

/* Sets `key` to the first `most` of `items`, and KEY_more to how many that leaves out. */
void nh_page_add_list(json_t *part, const char *key, const json_t *items, size_t most);

/* An array member, which is made if it is absent. */
json_t *nh_page_array(json_t *part, const char *key);

#endif
