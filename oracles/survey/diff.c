#include <math.h>

#include <inttypes.h>

#include "oracles/survey/comparison.h"
#include "oracles/survey/counting.h"
#include "oracles/survey/fields.h"
#include "oracles/survey/pairs.h"
#include "oracles/survey/pictures.h"

enum { A, B, SIDES };

typedef struct {
    const nh_survey *survey;
    nh_diff_side *sides;
    json_t *record;
    bool has_compared;
    int drawn;
    nh_bands bands;
    nh_blocks blocks[SIDES];
    nh_arena arena;
} differ;

static nh_status compare(nh_comparison *out, differ *diff, nh_pairing pair, nh_error *err)
{
    const nh_progress *progress = &diff->survey->progress;
    nh_blocks *blocks = diff->blocks;
    for (int side = A; side < SIDES; side++) {
        nh_stored_tensor stored;
        NH_TRY(
            nh_dump_fetch(&stored, &diff->sides[side].dump, pair.entry[side], &diff->arena, err));
        NH_TRY(nh_blocks_open(&blocks[side], &stored, &diff->arena, err));
    }
    *out = nh_comparison_start(blocks[A].dtype, blocks[B].dtype);
    for (;;) {
        NH_TRY(nh_blocks_next(&blocks[A], err));
        NH_TRY(nh_blocks_next(&blocks[B], err));
        if (blocks[A].count == 0)
            return NH_OK;
        nh_comparison_add(out, &blocks[A], &blocks[B]);
        if (progress->show)
            progress->show(progress->context, pair.entry[A]->name,
                           blocks[A].start + blocks[A].count, blocks[A].total);
    }
}

static json_t *record_element(const nh_comparison *comparison, const nh_shape *shape,
                              nh_element_pair pair)
{
    return json_pack("{s:o, s:o, s:o}", "index", nh_field_index(shape, pair.index), "a",
                     nh_field_scalar(comparison->a, pair.a), "b",
                     nh_field_scalar(comparison->b, pair.b));
}

static json_t *record_ulps(const nh_comparison *comparison, const nh_shape *shape)
{
    json_t *histogram = json_object();
    for (int i = 0; i < NH_ULP_BUCKETS; i++)
        nh_json_add(histogram, nh_label_format("%" PRIu64, nh_ulp_buckets[i]).text,
                    comparison->histogram[i]);
    return json_pack("{s:s, s:o, s:o*, s:o}", "dtype", nh_dtypes[comparison->unit].name, "max",
                     nh_field_number(false, (long double)comparison->max_ulps), "worst",
                     comparison->max_ulps ? record_element(comparison, shape, comparison->worst)
                                          : NULL,
                     "histogram", histogram);
}

static void record_comparison(json_t *tensor, const differ *diff, const nh_comparison *comparison,
                              const nh_shape *shape)
{
    const struct {
        const char *name, *first;
        const nh_differences *differences;
    } classes[] = {
        {"different", "first_different", &comparison->all},
        {"nan", "first_nan", &comparison->nan},
        {"inf", "first_inf", &comparison->inf},
        {"zero", "first_zero", &comparison->zero},
        {"zero_sign", NULL, &comparison->zero_sign},
    };
    nh_json_add(tensor, "elements", nh_shape_count(shape));
    for (int i = 0; i < NH_COUNT(classes); i++) {
        const nh_differences *differences = classes[i].differences;
        nh_json_add(tensor, classes[i].name, differences->count);
        if (differences->count == 0 || !classes[i].first)
            continue;
        json_object_set_new(tensor, classes[i].first,
                            record_element(comparison, shape, differences->first));
        nh_survey_found(diff->record, diff->survey, classes[i].name);
    }
    nh_json_add(tensor, "rounded", comparison->rounded);
    json_object_set_new(tensor, "max_abs",
                        nh_field_number(nh_is_float(comparison->unit), comparison->max_gap));
    const double relative_error = nh_comparison_relative_error(comparison);
    if (!isnan(relative_error))
        json_object_set_new(tensor, "relative_error", nh_field_number(true, relative_error));
    json_object_set_new(tensor, "ulps", record_ulps(comparison, shape));
}

static void record_lone_class(json_t *tensor, const differ *diff, const char *name, int64_t count,
                              json_t *first)
{
    const nh_label key = nh_label_format("first_%s", name);
    nh_json_add(tensor, name, count);
    if (count > 0 && !json_object_get(tensor, key.text))
        json_object_set(tensor, key.text, first);
    if (count > 0)
        nh_survey_found(diff->record, diff->survey, name);
    json_decref(first);
}

/* With no element to match it, each NaN and each Inf is on one side only. */
static nh_status count_alone(json_t *tensor, differ *diff, int side, const nh_dump_entry *entry,
                             nh_error *err)
{
    nh_census census;
    NH_TRY(
        nh_survey_census(&census, diff->survey, &diff->bands,
                         &(nh_survey_subject){&diff->sides[side].dump, entry, &diff->blocks[side]},
                         &diff->arena, err));
    const int64_t infinities = census.positive_inf + census.negative_inf;
    const char *key = side == A ? "a" : "b";
    record_lone_class(tensor, diff, "nan", census.nan,
                      census.nan
                          ? json_pack("{s:o, s:s}", "index",
                                      nh_field_index(&entry->shape, census.first_nan), key, "nan")
                          : NULL);
    record_lone_class(tensor, diff, "inf", infinities,
                      infinities ? json_pack("{s:o, s:s}", "index",
                                             nh_field_index(&entry->shape, census.first_inf), key,
                                             census.is_first_inf_negative ? "-inf" : "inf")
                                 : NULL);
    return NH_OK;
}

static nh_status count_both_alone(json_t *tensor, differ *diff, nh_pairing pair, nh_error *err)
{
    for (int side = A; side < SIDES; side++) {
        if (pair.entry[side])
            NH_TRY(count_alone(tensor, diff, side, pair.entry[side], err));
    }
    return NH_OK;
}

/* Adds what there is to say about the pair, and returns its status. */
static const char *examine(json_t *tensor, differ *diff, nh_pairing pair)
{
    nh_error error;
    for (int side = A; side < SIDES; side++) {
        if (pair.entry[side] && pair.entry[side]->problem) {
            nh_error_set(&error, (nh_loc){0}, "%s", pair.entry[side]->problem);
            nh_survey_error(diff->record, tensor, &error);
            return "error";
        }
    }
    const char *mismatch = !pair.entry[B]                                                 ? "only_a"
                           : !pair.entry[A]                                               ? "only_b"
                           : nh_shape_equal(&pair.entry[A]->shape, &pair.entry[B]->shape) ? NULL
                                                                                          : "shape";
    nh_comparison comparison;
    if ((mismatch ? count_both_alone(tensor, diff, pair, &error)
                  : compare(&comparison, diff, pair, &error)) != NH_OK) {
        nh_survey_error(diff->record, tensor, &error);
        return "error";
    }
    if (mismatch)
        return mismatch;
    /* Tensors without elements could have differed only in shape. */
    diff->has_compared |= nh_shape_count(&pair.entry[A]->shape) > 0 ||
                          nh_gate_fails_on(diff->survey->gate, "divergence");
    record_comparison(tensor, diff, &comparison, &pair.entry[A]->shape);
    return comparison.all.count > 0 ? "different" : "same";
}

static nh_status add_pair(void *context, nh_pairing pair, nh_error *err)
{
    differ *diff = context;
    const nh_dump_entry *named = pair.entry[A] ? pair.entry[A] : pair.entry[B];
    json_t *tensor =
        json_pack("{s:o, s:n, s:o*, s:o*}", "name", nh_json_text(named->name), "status", "type_a",
                  pair.entry[A] ? nh_field_type(pair.entry[A]) : NULL, "type_b",
                  pair.entry[B] ? nh_field_type(pair.entry[B]) : NULL);
    const nh_arena_mark mark = nh_arena_here(&diff->arena);
    json_object_set_new(tensor, "status", json_string(examine(tensor, diff, pair)));
    nh_arena_rewind(&diff->arena, mark);
    if (!nh_json_is(tensor, "status", "same") && !nh_json_is(tensor, "status", "error"))
        nh_survey_found(diff->record, diff->survey, "divergence");
    if (diff->survey->wants_evidence && nh_json_is(tensor, "status", "different"))
        nh_survey_draw(tensor, &diff->drawn,
                       &(nh_survey_subject){&diff->sides[A].dump, pair.entry[A], &diff->blocks[A]},
                       &(nh_survey_subject){&diff->sides[B].dump, pair.entry[B], &diff->blocks[B]},
                       &diff->arena);
    const bool parts =
        nh_json_is(tensor, "status", "different") || nh_json_is(tensor, "status", "shape");
    if (parts && !json_object_get(diff->record, "first_tensor"))
        json_object_set(diff->record, "first_tensor", json_object_get(tensor, "name"));
    return nh_survey_pass_on(diff->survey, diff->record, NULL, tensor, err);
}

static nh_status record_diff(differ *diff, nh_error *err)
{
    nh_diff_side *sides = diff->sides;
    NH_TRY(nh_blocks_init(&diff->blocks[A], &diff->arena, err));
    NH_TRY(nh_blocks_init(&diff->blocks[B], &diff->arena, err));
    nh_bands_init(&diff->bands);
    diff->record = nh_survey_record(diff->survey);
    json_object_update_new(diff->record,
                           json_pack("{s:o, s:o, s:s, s:[]}", "path_a", nh_json_text(sides[A].path),
                                     "path_b", nh_json_text(sides[B].path), "order",
                                     sides[A].dump.is_name_order ? "name" : "file", "tensors"));
    NH_TRY(nh_dumps_pair(&sides[A].dump, &sides[B].dump, add_pair, diff, err));
    if (!diff->has_compared)
        nh_survey_worsen(diff->record, NH_EXIT_NOT_JUDGED);
    return NH_OK;
}

nh_status nh_survey_diff(json_t **out, const nh_survey *survey, nh_diff_side sides[2],
                         nh_error *err)
{
    differ diff = {survey, sides, .arena.cap = NH_DEFAULT_MEMORY_CAP};
    const nh_status status = record_diff(&diff, err);
    *out = diff.record;
    nh_arena_clear(&diff.arena);
    return status;
}
