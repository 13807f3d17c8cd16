#include "oracles/survey/fields.h"

#include <math.h>

#include "oracles/records/records.h"

json_t *nh_field_number(bool is_float, long double value)
{
    if (!is_float && value <= INT64_MAX)
        return json_integer((json_int_t)value);
    if (isnan(value))
        return json_string("nan");
    if (fabsl(value) > DBL_MAX)
        return json_string(value > 0 ? "inf" : "-inf");
    return json_real((double)value);
}

json_t *nh_field_scalar(nh_dtype dtype, nh_scalar value)
{
    return nh_field_number(nh_is_float(dtype), nh_scalar_exact(dtype, value));
}

json_t *nh_field_index(const nh_shape *shape, int64_t index)
{
    const nh_shape coordinates = nh_shape_coordinates(shape, index);
    return nh_json_shape(&coordinates);
}

json_t *nh_field_type(const nh_dump_entry *entry)
{
    if (entry->problem)
        return json_object();
    return json_pack("{s:s, s:o}", "dtype", nh_dtypes[entry->dtype].name, "shape",
                     nh_json_shape(&entry->shape));
}

json_t *nh_survey_record(const nh_survey *survey)
{
    json_t *record = json_pack("{s:i, s:s, s:i, s:[]}", "format", NH_RECORD_FORMAT, "version",
                               nh_version(), "exit", NH_EXIT_FINE, "failed_on");
    json_object_update(record, survey->unread);
    if (json_array_size(json_object_get(record, "unchecked")) > 0 ||
        json_array_size(json_object_get(record, "missing")) > 0)
        nh_survey_left_unchecked(record, survey);
    return record;
}

nh_status nh_survey_pass_on(const nh_survey *survey, const json_t *record, json_t *file,
                            json_t *tensor, nh_error *err)
{
    const nh_status status =
        survey->onlooker.see(survey->onlooker.context, record, file, tensor, err);
    json_decref(tensor);
    return status;
}

void nh_survey_left_unchecked(json_t *record, const nh_survey *survey)
{
    if (survey->gate->fail_on)
        nh_survey_worsen(record, NH_EXIT_NOT_JUDGED);
}

void nh_survey_worsen(json_t *record, nh_exit exit)
{
    const nh_exit before = (nh_exit)nh_json_integer(record, "exit");
    json_object_set_new(record, "exit", json_integer(nh_exit_worse(before, exit)));
}

void nh_survey_found(json_t *record, const nh_survey *survey, const char *kind)
{
    if (!nh_gate_fails_on(survey->gate, kind))
        return;
    NH_JSON_EACH(earlier, record, "failed_on") {
        if (strcmp(json_string_value(earlier), kind) == 0)
            return;
    }
    json_array_append_new(json_object_get(record, "failed_on"), json_string(kind));
    nh_survey_worsen(record, NH_EXIT_FAILED);
}

void nh_survey_error(json_t *record, json_t *part, const nh_error *error)
{
    json_object_set_new(part, "error", nh_json_text(error->message));
    nh_survey_worsen(record, NH_EXIT_BAD_INPUT);
}
