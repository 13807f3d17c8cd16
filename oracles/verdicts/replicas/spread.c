/* A few replicas pass nearly every right result. An alarm needs fresh ones, since those few were
 * chosen for their alarm. Their number is doubled until they prove it, or it is clear that they
 * will not. */
#include "oracles/verdicts/replicas/spread.h"

#include "oracles/verdicts/resolution.h"

enum { FIRST_REPLICAS = 8, FEWEST_FRESH = 16 };

/* More replicas are asked for if all of them might come this near to an alarm. */
#define LEAST_PROSPECT 0.8

/* A box is given more elements if the errors in it are this large, and yet prove nothing. */
#define DOUBTFUL_ROOT_MEAN_SQUARE 1.25

/* Costly replicas are left out unless an element takes this much of its range, or the envelopes
 * alone would not show an error of this share of the result. */
#define LEAST_SHARE 0.125
#define BLUNT 0.1

static double largest(const double scores[NH_TEST_COUNT])
{
    double most = 0;
    for (int test = 0; test < NH_TEST_COUNT; test++)
        most = fmax(most, scores[test]);
    return most;
}

static void load_result(double *got, const nh_spread_question *asked, const nh_box *box)
{
    for (int row = 0; row < box->rows; row++) {
        const int64_t first = nh_layout_place(&box->layout, (int64_t)row * box->columns);
        double *to = got + (ptrdiff_t)row * box->columns;
        NH_LOOP(nh_load)(to, asked->result->dtype, asked->result->data, first, box->columns);
        for (int i = 0; asked->trace->has_undefined && i < box->columns; i++) {
            if (nh_trace_is_undefined(asked->trace, asked->step->first_element + first + i))
                to[i] = NAN;
        }
    }
}

typedef struct {
    const nh_spread_question *question;
    nh_replica *replica;
    nh_replica_sample sample;
    double *ideal, *room;
} trial;

static nh_status start_box(trial *it, nh_spread *spread, nh_error *err)
{
    const nh_spread_question *asked = it->question;
    const int64_t count = (int64_t)spread->box.rows * spread->box.columns;
    double *got = NULL;
    NH_TRY(nh_doubles_new(&got, 2 * count, asked->trace->arena, err));
    it->sample =
        (nh_replica_sample){spread->box.rows,
                            spread->box.columns,
                            &nh_dtypes[asked->step->dtype].format,
                            asked->contract->flushes,
                            it->replica->jumps.has_any,
                            got,
                            got + count,
                            (double)nh_step_element_count(asked->step) / (double)count,
                            .first_number = it->sample.first_number + it->sample.replica_count};
    spread->ideal = it->ideal = got + count;
    load_result(got, asked, &spread->box);
    return nh_replica_evaluate(it->ideal, it->replica, NH_IDEAL, &spread->box.layout, err);
}

/* Drops the replicas so far, and makes room for up to `most` with other numbers. */
static nh_status start_afresh(trial *it, int most, nh_error *err)
{
    it->sample.first_number += it->sample.replica_count;
    it->sample.replica_count = 0;
    NH_TRY(nh_doubles_new(&it->room, (int64_t)most * it->sample.rows * it->sample.columns,
                          it->question->trace->arena, err));
    it->sample.replicas = it->room;
    return NH_OK;
}

static nh_status score_with(int count, trial *it, nh_spread *spread, nh_error *err)
{
    nh_replica_sample *sample = &it->sample;
    const ptrdiff_t size = (ptrdiff_t)sample->rows * sample->columns;
    for (; sample->replica_count < count; sample->replica_count++)
        NH_TRY(nh_replica_evaluate(it->room + sample->replica_count * size, it->replica,
                                   sample->first_number + sample->replica_count,
                                   &spread->box.layout, err));
    NH_TRY(nh_scores_of(&spread->scores, sample, it->question->trace->arena, err));
    spread->has_judged_outlier = false;
    for (int i = 0; it->question->is_in_doubt && i < size; i++)
        spread->has_judged_outlier |=
            nh_layout_place(&spread->box.layout, i) == it->question->outlier.index &&
            (!isnan(spread->scores.reaches[i]) || sample->got[i] == sample->ideal[i]);
    return NH_OK;
}

/* An element that no replica has moved yet may lie behind a jump. */
static bool wants_more_replicas(const trial *it, const nh_spread *spread)
{
    const bool is_unexplained =
        (!spread->has_judged_outlier && spread->scores.worst >= 0) || spread->scores.misses_exact;
    return largest(spread->scores.prospects) >= LEAST_PROSPECT ||
           (it->question->is_in_doubt && it->replica->jumps.has_any && is_unexplained);
}

/* Where a formula magnifies even the roundings of f64, the ideal is far from a reference that the
 * result agrees with. Returns whether there were such elements. An alarm that is raised before the
 * reference is computed leads to that, and to this again. */
static bool leave_out_wrong_ideals(trial *it, const nh_box *box)
{
    const nh_tensor *references =
        &nh_trace_record(it->question->trace, it->question->step)->reference;
    bool has_any = false;
    for (int i = 0; references->data && i < box->rows * box->columns; i++) {
        const double reference = nh_tensor_real(references, nh_layout_place(&box->layout, i));
        const double distance = fabs(it->ideal[i] - reference);
        if (distance > fabs(reference) / 2 &&
            fabs(it->sample.got[i] - reference) < 0x1p-10 * distance) {
            it->ideal[i] = NAN;
            has_any = true;
        }
    }
    return has_any;
}

/* Only many replicas are sure to make each jump that a kernel can. */
static nh_status confirm(trial *it, nh_spread *spread, nh_error *err)
{
    NH_TRY(start_afresh(it, NH_MOST_REPLICAS, err));
    for (int count = FEWEST_FRESH; count <= NH_MOST_REPLICAS; count *= 2) {
        NH_TRY(score_with(count, it, spread, err));
        if (largest(spread->scores.scores) > 1 && leave_out_wrong_ideals(it, &spread->box))
            NH_TRY(score_with(count, it, spread, err));
        const nh_jumps *jumps = &it->replica->jumps;
        const bool may_be_jump =
            jumps->has_any || (jumps->has_exp && spread->scores.are_most_usual);
        spread->is_beyond =
            largest(spread->scores.scores) > 1 && (!may_be_jump || count == NH_MOST_REPLICAS);
        if (spread->is_beyond || !wants_more_replicas(it, spread))
            break;
    }
    return NH_OK;
}

static bool wants_more_elements(const nh_spread *spread, const nh_step *step)
{
    return spread->scores.root_mean_square > DOUBTFUL_ROOT_MEAN_SQUARE &&
           (int64_t)spread->box.rows * spread->box.columns < nh_step_element_count(step);
}

static nh_status try_larger_box(trial *it, nh_spread *spread, nh_error *err)
{
    nh_spread larger = {.is_beyond = false};
    NH_TRY(nh_box_choose(&larger.box, it->replica, it->question->step, it->question->outlier.index,
                         true, err));
    if (larger.box.rows * larger.box.columns <= spread->box.rows * spread->box.columns)
        return NH_OK;
    NH_TRY(start_box(it, &larger, err));
    NH_TRY(confirm(it, &larger, err));
    *spread = larger.is_beyond ? larger : *spread;
    return NH_OK;
}

/* Where jumps could make anything of a result, it is still right if it needs none of them. */
static nh_status try_without_jumps(trial *it, nh_spread *spread, nh_error *err)
{
    nh_spread smooth = *spread;
    it->sample.may_jump = false;
    NH_TRY(score_with(it->sample.replica_count, it, &smooth, err));
    *spread = largest(smooth.scores.prospects) < 1 ? smooth : *spread;
    return NH_OK;
}

nh_status nh_spread_find(nh_spread *out, const nh_spread_question *question, nh_error *err)
{
    trial it = {question, .sample.first_number = NH_IDEAL + 1};
    *out = (nh_spread){.is_beyond = false};
    NH_TRY(nh_replica_new(&it.replica, question->trace, question->step, question->contract, err));
    NH_TRY(
        nh_box_choose(&out->box, it.replica, question->step, question->outlier.index, false, err));
    if (out->box.is_costly && question->outlier.share < LEAST_SHARE) {
        if (question->trace->is_for_verdict)
            NH_TRY(nh_find_resolution(&out->scores.resolution, question->trace, question->step,
                                      question->result, question->contract, err));
        if (out->scores.resolution < BLUNT)
            return NH_OK;
    }
    NH_TRY(start_box(&it, out, err));
    NH_TRY(start_afresh(&it, FIRST_REPLICAS, err));
    NH_TRY(score_with(FIRST_REPLICAS, &it, out, err));
    const bool is_doubted = wants_more_replicas(&it, out);
    if (question->needs_no_proof) {
        out->is_beyond = is_doubted || wants_more_elements(out, question->step);
        return NH_OK;
    }
    if (is_doubted)
        NH_TRY(confirm(&it, out, err));
    if (question->is_in_doubt && it.sample.may_jump && !out->is_beyond &&
        !out->scores.is_mostly_exact && out->scores.resolution >= NH_COARSEST_RESOLUTION)
        return try_without_jumps(&it, out, err);
    return !out->is_beyond && wants_more_elements(out, question->step)
               ? try_larger_box(&it, out, err)
               : NH_OK;
}
