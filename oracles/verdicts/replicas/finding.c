#include "oracles/verdicts/replicas/finding.h"

#include "oracles/verdicts/composed/composed.h"
#include "oracles/verdicts/replicas/lines.h"
#include "oracles/verdicts/replicas/spread.h"

static const nh_tensor *reference_of(const nh_subject *subject)
{
    return &nh_trace_record(subject->trace, subject->in.step)->reference;
}

/* A campaign wants no resolution, and so few small errors could raise no alarm. */
static bool is_near_reference(const nh_subject *subject)
{
    enum { MOST_ELEMENTS = 256 };
    const nh_step *step = subject->in.step;
    const double share =
        nh_scaled(nh_is_half(step->dtype) ? 2 : 16, -nh_dtypes[step->dtype].format.precision);
    if (nh_step_element_count(step) > MOST_ELEMENTS)
        return false;
    for (int64_t i = 0; i < nh_step_element_count(step); i++) {
        const double reference = nh_tensor_real(reference_of(subject), i);
        if (fabs(nh_tensor_real(subject->result, i) - reference) > share * fabs(reference))
            return false;
    }
    return true;
}

static nh_spread_question question_of(const nh_subject *subject, const nh_contract *contract)
{
    return (nh_spread_question){subject->trace, subject->in.step, subject->result, contract,
                                .outlier = subject->screen.outlier};
}

bool nh_replicas_admit(const nh_subject *subject, const nh_contract *contract)
{
    const nh_arena_mark mark = nh_arena_here(subject->trace->arena);
    nh_spread_question question = question_of(subject, contract);
    nh_spread spread;
    nh_error ignored;
    question.needs_no_proof = true;
    const bool admits =
        !nh_has_replicas(subject->trace, question.step, contract) ||
        (nh_spread_find(&spread, &question, &ignored) == NH_OK && !spread.is_beyond);
    nh_arena_rewind(subject->trace->arena, mark);
    return admits;
}

static nh_status mark_elements(nh_subject *subject, const nh_spread *spread, nh_error *err)
{
    for (int i = 0; i < spread->box.rows * spread->box.columns; i++) {
        const int64_t index = nh_layout_place(&spread->box.layout, i);
        const double error = nh_tensor_real(subject->result, index) - spread->ideal[i];
        if (fabs(error) > spread->scores.reaches[i] && isfinite(error))
            NH_TRY(nh_subject_mark(subject, index, err));
    }
    return NH_OK;
}

static nh_status find_envelope(nh_envelope *out, const nh_subject *subject, int64_t index,
                               nh_error *err)
{
    nh_enveloper enveloper;
    nh_enveloper_init(&enveloper, &subject->in, subject->contract, NULL);
    NH_TRY(nh_bounder_new(&enveloper.bounder, subject->trace, subject->in.step, subject->contract,
                          err));
    nh_envelope_of(out, &enveloper, index, nh_tensor_real(reference_of(subject), index));
    return nh_bounder_status(enveloper.bounder, err);
}

static nh_status make_suspect(nh_finding *finding, nh_subject *subject, const nh_spread *spread,
                              nh_error *err)
{
    const nh_step *step = subject->in.step;
    const nh_scores *scores = &spread->scores;
    const nh_format *format = &nh_dtypes[step->dtype].format;
    const int64_t index = nh_layout_place(&spread->box.layout, scores->worst);
    const double ideal = spread->ideal[scores->worst];
    const double reach = scores->reaches[scores->worst];
    const bool is_sparse = scores->prospects[NH_BY_WHOLE] < 1 &&
                           scores->prospects[NH_BY_LINE] < 1 && scores->prospects[NH_BY_SLOPE] < 1;
    NH_TRY(is_sparse ? mark_elements(subject, spread, err) : nh_mark_lines(subject, index, err));
    *finding = (nh_finding){
        NH_VERDICT_SUSPECT,
        step,
        nh_unusual_error,
        subject->wrong_count,
        !is_sparse || spread->box.rows * (int64_t)spread->box.columns < nh_step_element_count(step),
        index,
        .nearness = finding->nearness,
        .error_size = nh_error_size_of(step->dtype, nh_tensor_real(subject->result, index),
                                       nh_tensor_real(reference_of(subject), index), reach),
        .excess = is_sparse ? scores->worst_excess : scores->excess,
        .lean = scores->prospects[NH_BY_SLOPE] > 1 ? scores->slope : 0,
    };
    NH_TRY(find_envelope(&finding->envelope, subject, index, err));
    finding->allowed = nh_envelope_label(&finding->envelope, step->dtype);
    finding->envelope.usual_low = nh_round(format, ideal - reach).value.real;
    finding->envelope.usual_high = nh_round(format, ideal + reach).value.real;
    subject->is_beyond_replicas = true;
    subject->screen =
        (nh_screen){NULL, 0, nh_step_element_count(step), -1, .outlier = subject->screen.outlier};
    return nh_subject_take_sample(subject, err);
}

/* Replicas have nothing to say of a NaN or an Inf. */
static bool has_specials_of_reference(const nh_subject *subject)
{
    for (int64_t turn = -1, index = 0; nh_subject_next(&turn, &index, subject);) {
        if (isfinite(nh_tensor_real(subject->result, index)) !=
            isfinite(nh_tensor_real(reference_of(subject), index)))
            return false;
    }
    return true;
}

static nh_status make_inconclusive(nh_finding *finding, const nh_subject *subject,
                                   const nh_spread *spread, nh_error *err)
{
    const int64_t index = nh_layout_place(&spread->box.layout, spread->scores.worst);
    *finding =
        (nh_finding){NH_VERDICT_INCONCLUSIVE,      finding->step, nh_too_wide, 1, true, index,
                     .nearness = finding->nearness};
    NH_TRY(find_envelope(&finding->envelope, subject, index, err));
    finding->allowed = nh_envelope_label(&finding->envelope, finding->step->dtype);
    return NH_OK;
}

/* Envelopes that are too wide point to no element, so the errors themselves do. */
static nh_status find_spread_in_doubt(nh_spread *out, nh_spread_question question,
                                      const nh_subject *subject, int64_t doubted, nh_error *err)
{
    const int64_t largest = nh_largest_error(subject);
    question.outlier = (nh_outlier){largest >= 0 ? largest : doubted, 1};
    question.is_in_doubt = true;
    NH_TRY(nh_spread_find(out, &question, err));
    if (out->is_beyond || !out->has_judged_outlier)
        return NH_OK;
    NH_TRY(nh_find_stray(&question.outlier.index, subject, &out->box, err));
    if (question.outlier.index < 0)
        return NH_OK;
    nh_spread other;
    NH_TRY(nh_spread_find(&other, &question, err));
    *out = other.is_beyond || !other.has_judged_outlier ? other : *out;
    return NH_OK;
}

static bool settles(const nh_spread *spread, const nh_subject *subject)
{
    return spread->has_judged_outlier &&
           (spread->scores.resolution < NH_COARSEST_RESOLUTION || spread->scores.all_cancel ||
            spread->scores.is_mostly_exact) &&
           has_specials_of_reference(subject);
}

nh_status nh_judge_by_replicas(nh_finding *finding, nh_subject *subject, nh_error *err)
{
    const bool is_in_doubt = finding->verdict == NH_VERDICT_INCONCLUSIVE;
    const bool is_asked = is_in_doubt || subject->trace->is_for_verdict;
    if (finding->verdict >= NH_VERDICT_SUSPECT || !(is_asked || !subject->is_reference) ||
        !nh_has_replicas(subject->trace, subject->in.step, subject->contract) ||
        (!is_asked && is_near_reference(subject)))
        return NH_OK;
    const nh_spread_question question = question_of(subject, subject->contract);
    nh_spread spread;
    NH_TRY(is_in_doubt ? find_spread_in_doubt(&spread, question, subject, finding->index, err)
                       : nh_spread_find(&spread, &question, err));
    if (spread.is_beyond && !subject->is_reference)
        return spread.scores.is_worst_noise ? make_inconclusive(finding, subject, &spread, err)
                                            : make_suspect(finding, subject, &spread, err);
    if (is_in_doubt && settles(&spread, subject))
        *finding = (nh_finding){NH_VERDICT_OK, finding->step, .nearness = finding->nearness};
    finding->resolution = spread.scores.resolution;
    return NH_OK;
}
