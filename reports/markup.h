/* Writing HTML. Users' text can reach a page only through nh_put, which escapes it. */
#ifndef NH_REPORTS_MARKUP_H
#define NH_REPORTS_MARKUP_H

#include "lib/base/json.h"

/* Writes `markup` with each %s replaced by its argument, escaped for text or a quoted attribute. It
 * has no other conversion. */
void nh_put(FILE *stream, const char *markup, ...) NH_PRINTF(2);

/* Numbered lines of a case, with the `marked` one set off. A long case is shown only around it. */
void nh_put_source(FILE *stream, const char *source, int64_t marked);

/* page.html around whatever `put_body` writes. */
nh_status nh_put_page(const char *path, const char *title, void (*put_body)(FILE *, const json_t *),
                      const json_t *record, nh_error *err);

#endif
