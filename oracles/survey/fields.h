/* What the records of scan and diff share. Each json_t that is returned is a new reference. */
#ifndef NH_SURVEY_FIELDS_H
#define NH_SURVEY_FIELDS_H

#include "oracles/survey/survey.h"

/* A number of a dtype of this category. It is exact, but for a whole number past the range of i64,
 * which is rounded to a double. NaN and the infinities are strings. */
json_t *nh_field_number(bool is_float, long double value);
json_t *nh_field_scalar(nh_dtype dtype, nh_scalar value);

/* The coordinates of a row-major index. */
json_t *nh_field_index(const nh_shape *shape, int64_t index);

/* An object with the `dtype` and the `shape`; empty if the tensor has a problem. */
json_t *nh_field_type(const nh_dump_entry *entry);

/* A record's start: its `format`, `version` and what is left unread, with nothing in `failed_on`.
 */
json_t *nh_survey_record(const nh_survey *survey);

/* Shows a finished tensor to the onlooker, and then frees it. */
nh_status nh_survey_pass_on(const nh_survey *survey, const json_t *record, json_t *file,
                            json_t *tensor, nh_error *err);

/* A gate that has checked nothing, or has left weights unread, must not pass. */
void nh_survey_left_unchecked(json_t *record, const nh_survey *survey);

/* Makes the record's `exit` at least as bad as `exit`. */
void nh_survey_worsen(json_t *record, nh_exit exit);

/* Notes that something of a kind was found, which fails the record if the gate says so. */
void nh_survey_found(json_t *record, const nh_survey *survey, const char *kind);

/* Gives `part` its `error`, and the record the exit status for bad input. */
void nh_survey_error(json_t *record, json_t *part, const nh_error *error);

#endif
