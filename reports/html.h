/* Result records as one HTML file that works offline and without scripts. */
#ifndef NH_REPORTS_HTML_H
#define NH_REPORTS_HTML_H

#include "lib/base/json.h"

nh_status nh_html_suite(const char *path, const json_t *suite, nh_error *err);
nh_status nh_html_campaign(const char *path, const json_t *campaign, nh_error *err);

#endif
