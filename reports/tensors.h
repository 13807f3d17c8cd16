/* Wording that the reports of scan and diff share. */
#ifndef NH_REPORTS_TENSORS_H
#define NH_REPORTS_TENSORS_H

#include "lib/base/spool.h"
#include "reports/console.h"

/* A record's number, which may be an integer, a real or a string; empty for NULL. */
nh_label nh_value_phrase(const json_t *value, int digits);

/* "12,345", and nothing for 0. */
nh_label nh_count_cell(int64_t count);

/* "f32[2, 3]", from an object's `dtype` and `shape`; empty if it has none. */
nh_label nh_type_phrase(const json_t *typed);

/* "weight[1, 0]" */
nh_label nh_element_phrase(const json_t *tensor, const json_t *index);

/* What keeps a gate from passing though it found nothing; empty if that is not the case. */
nh_label nh_unchecked_phrase(const json_t *record);

/* Says that, or what --fail-on found, if anything. */
void nh_say_failed_on(const nh_console *console, const json_t *record);

/* Keeps a file's or a tensor's `error`, if it has one, until all of them are said. */
nh_status nh_keep_unread(nh_spool *messages, const json_t *part, nh_error *err);
nh_status nh_say_unread(nh_console console, const nh_spool *messages, nh_error *err);

/* Names the files in other formats that a folder held, and the shards that it lacked. */
void nh_say_not_read(const nh_console *console, const json_t *record);

#endif
