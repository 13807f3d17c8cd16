#include "oracles/survey/counting.h"
#include "oracles/survey/fields.h"
#include "oracles/survey/pictures.h"

typedef struct {
    const nh_survey *survey;
    json_t *record;
    json_t *file; /* the one being read, with its dump */
    nh_dump dump;
    bool has_checked;
    int drawn;
    nh_bands bands;
    nh_blocks blocks;
    nh_arena arena;
} scanner;

static json_t *record_casts(const nh_census *census)
{
    json_t *casts = json_object();
    for (int i = 0; i < NH_CAST_COUNT; i++) {
        const nh_cast_loss loss = nh_census_loss(census, i);
        json_object_set_new(casts, nh_dtypes[nh_cast_dtypes[i]].name,
                            json_pack("{s:I, s:I, s:I}", "overflow", (json_int_t)loss.overflow,
                                      "underflow", (json_int_t)loss.underflow, "subnormal",
                                      (json_int_t)loss.subnormal));
    }
    return casts;
}

static json_t *record_element(const nh_shape *shape, int64_t index)
{
    return json_pack("{s:o}", "index", nh_field_index(shape, index));
}

static void record_census(json_t *tensor, const nh_census *census, const nh_shape *shape)
{
    const int64_t elements = nh_shape_count(shape);
    const int64_t infinities = census->positive_inf + census->negative_inf;
    nh_json_add(tensor, "elements", elements);
    nh_json_add(tensor, "nan", census->nan);
    nh_json_add(tensor, "inf", infinities);
    nh_json_add(tensor, "pos_inf", census->positive_inf);
    nh_json_add(tensor, "neg_inf", census->negative_inf);
    nh_json_add(tensor, "zero", census->zeros);
    nh_json_add(tensor, "subnormal", nh_census_subnormals(census));
    json_object_set_new(tensor, "all_zero", json_boolean(elements && census->zeros == elements));
    if (census->nan > 0)
        json_object_set_new(tensor, "first_nan", record_element(shape, census->first_nan));
    if (infinities > 0)
        json_object_set_new(tensor, "first_inf", record_element(shape, census->first_inf));
    if (census->finite > 0) {
        json_object_set_new(tensor, "min", nh_field_scalar(census->dtype, census->min));
        json_object_set_new(tensor, "max", nh_field_scalar(census->dtype, census->max));
    }
    if (census->finite > census->zeros)
        json_object_set_new(
            tensor, "smallest",
            nh_field_number(nh_is_float(census->dtype), nh_census_smallest(census)));
    if (nh_is_float(census->dtype))
        json_object_set_new(tensor, "casts", record_casts(census));
}

static json_t *scan_tensor(scanner *scan, const nh_dump_entry *entry)
{
    json_t *tensor = json_pack("{s:o}", "name", nh_json_text(entry->name));
    json_object_update_new(tensor, nh_field_type(entry));
    const nh_arena_mark mark = nh_arena_here(&scan->arena);
    const nh_survey_subject subject = {&scan->dump, entry, &scan->blocks};
    nh_census census;
    nh_error error;
    if (nh_survey_census(&census, scan->survey, &scan->bands, &subject, &scan->arena, &error) ==
        NH_OK)
        record_census(tensor, &census, &entry->shape);
    else
        nh_survey_error(scan->record, tensor, &error);
    nh_arena_rewind(&scan->arena, mark);
    scan->has_checked |= nh_json_integer(tensor, "elements") > 0;
    if (json_object_get(tensor, "first_nan"))
        nh_survey_found(scan->record, scan->survey, "nan");
    if (json_object_get(tensor, "first_inf"))
        nh_survey_found(scan->record, scan->survey, "inf");
    if (nh_json_flag(tensor, "all_zero"))
        nh_survey_found(scan->record, scan->survey, "zero");
    if (scan->survey->wants_evidence &&
        (json_object_get(tensor, "first_nan") || json_object_get(tensor, "first_inf")))
        nh_survey_draw(tensor, &scan->drawn, NULL, &subject, &scan->arena);
    return tensor;
}

static nh_status add_tensor(void *context, const void *record, nh_error *err)
{
    scanner *scan = context;
    const nh_dump_entry entry = nh_dump_entry_of(record);
    return nh_survey_pass_on(scan->survey, scan->record, scan->file, scan_tensor(scan, &entry),
                             err);
}

static nh_status scan_file(scanner *scan, const char *path, nh_error *err)
{
    scan->file = json_pack("{s:o, s:[]}", "path", nh_json_text(path), "tensors");
    nh_error error;
    const bool opens = nh_dump_add_file(&scan->dump, path, &error) == NH_OK;
    if (!opens)
        nh_survey_error(scan->record, scan->file, &error);
    nh_status status = nh_survey_pass_on(scan->survey, scan->record, scan->file, NULL, err);
    if (status == NH_OK && opens)
        status = nh_spool_each(&scan->dump.records, add_tensor, scan, err);
    nh_dump_clear(&scan->dump);
    json_decref(scan->file);
    return status;
}

nh_status nh_survey_scan(json_t **out, const nh_survey *survey, const char *const *paths, int count,
                         nh_error *err)
{
    scanner scan = {survey, nh_survey_record(survey), .dump = NH_EMPTY_DUMP,
                    .arena.cap = NH_DEFAULT_MEMORY_CAP};
    *out = scan.record;
    json_object_set_new(scan.record, "files", json_array());
    nh_bands_init(&scan.bands);
    nh_status status = nh_blocks_init(&scan.blocks, &scan.arena, err);
    for (int i = 0; i < count && status == NH_OK; i++)
        status = scan_file(&scan, paths[i], err);
    if (!scan.has_checked)
        nh_survey_left_unchecked(scan.record, survey);
    nh_arena_clear(&scan.arena);
    return status;
}
