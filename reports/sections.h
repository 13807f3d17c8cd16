/* The parts that the pages of a run and of a campaign share. */
#ifndef NH_REPORTS_SECTIONS_H
#define NH_REPORTS_SECTIONS_H

#include "lib/base/json.h"

/* The outcome and the headline. The caller adds detail between the two calls. */
void nh_open_header(FILE *page, const json_t *record, const char *headline);
void nh_close_header(FILE *page, const json_t *record);

void nh_put_backends(FILE *page, const json_t *record);

/* Leaves the card and its list open, for the caller to add where the finding came from. */
void nh_open_finding(FILE *page, const json_t *finding, const char *backend);

#endif
