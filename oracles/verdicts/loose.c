#include "oracles/verdicts/loose.h"

#include <math.h>

#include "oracles/verdicts/composed/composed.h"

/* A value stands well above the rounding of its terms if this many roundings of each cannot bring
 * it to zero. */
enum { ROUNDINGS_OF_A_TERM = 8, SAMPLE_SIZE = 32 };

/* A large composite's envelopes come in blocks, so its sample is from this many neighbours. */
enum { WINDOW = 256 };

static double reference_at(const nh_subject *subject, int64_t index)
{
    return nh_tensor_value(&nh_trace_record(subject->trace, subject->in.step)->reference, index);
}

static bool has_size(const nh_subject *subject, int64_t index)
{
    const double reference = reference_at(subject, index);
    return isfinite(reference) && reference != 0 &&
           !nh_trace_is_undefined(subject->trace, subject->in.step->first_element + index);
}

static bool is_loose(nh_envelope *envelope, const nh_subject *subject, nh_enveloper *enveloper,
                     int64_t index)
{
    const double reference = reference_at(subject, index);
    nh_envelope_of(envelope, enveloper, index, reference);
    return nh_envelope_admits_gross_error(envelope, reference);
}

/* Some elements of any large result lie near zero by chance, and the others still judge it. So
 * this asks for half. One element that has a size stands for each stretch of the result; the
 * stretches are of odd length, so that they do not all start in one column. */
static bool is_mostly_loose(const nh_subject *subject, nh_enveloper *enveloper)
{
    const nh_walk *walk = &subject->in.walk;
    const bool is_by_blocks = enveloper->bounder && nh_is_large(subject->in.step);
    const int64_t first = is_by_blocks ? subject->screen.first : 0;
    const int64_t count = is_by_blocks && walk->elements.count - first > WINDOW
                              ? first + WINDOW
                              : walk->elements.count;
    const int64_t stretch = (count - first) / SAMPLE_SIZE | 1;
    int balance = 0;
    for (int64_t start = first; start < count && (count - start) / stretch + 1 >= -balance;
         start += stretch) {
        for (int64_t turn = start; turn < start + stretch && turn < count; turn++) {
            const int64_t index = nh_walk_element(walk, turn);
            nh_envelope envelope;
            if (has_size(subject, index)) {
                balance += is_loose(&envelope, subject, enveloper, index) ? 1 : -1;
                break;
            }
        }
    }
    return balance >= 0;
}

/* An element that cancels or underflows is loose under `sharp` too, and no kernel could do better.
 */
static bool strays(const nh_subject *subject, nh_enveloper *sharp, int64_t index)
{
    const double got = nh_tensor_value(subject->result, index);
    nh_envelope envelope;
    return isfinite(got) && got != reference_at(subject, index) && has_size(subject, index) &&
           !is_loose(&envelope, subject, sharp, index) && !nh_envelope_admits(&envelope, got);
}

static bool is_grossly_off(const nh_subject *subject, int64_t index)
{
    const double reference = reference_at(subject, index);
    return fabs(nh_tensor_value(subject->result, index) - reference) >= fabs(reference) / 2 &&
           has_size(subject, index);
}

/* An element that lies near zero by chance may be off by all its size, but a right kernel's error
 * is then a small part of what the worst case allows. */
static bool takes_much_room(const nh_subject *subject, const nh_envelope *envelope, int64_t index)
{
    enum { MUCH_IS_ONE_IN = 8 };
    const double reference = reference_at(subject, index);
    const double error = nh_tensor_value(subject->result, index) - reference;
    return !nh_envelope_admits(envelope, reference + MUCH_IS_ONE_IN * error);
}

/* In a step that is well judged on the whole, some rows may still be loose. */
static bool is_doubtful(nh_envelope *envelope, const nh_subject *subject, nh_enveloper *enveloper,
                        int64_t index)
{
    return is_grossly_off(subject, index) && is_loose(envelope, subject, enveloper, index) &&
           takes_much_room(subject, envelope, index);
}

static bool may_stray(const nh_subject *subject, int64_t index)
{
    return !subject->screen.grades || (subject->screen.grades[index] & NH_GRADE_STRAYS);
}

static bool has_doubtful(const nh_subject *subject, nh_enveloper *enveloper)
{
    nh_envelope envelope;
    for (int64_t turn = -1, index = 0; nh_subject_next(&turn, &index, subject);) {
        if (may_stray(subject, index) && is_doubtful(&envelope, subject, enveloper, index))
            return true;
    }
    return false;
}

nh_contract nh_sharper_contract(const nh_contract *contract)
{
    nh_contract sharper = *contract;
    sharper.most_roundings = ROUNDINGS_OF_A_TERM;
    sharper.inverts_blocks = sharper.fast_math = false;
    return sharper;
}

/* An order that is in doubt widens the ranges after it, however few roundings they allow. */
static bool sorts(const nh_program *program, const nh_step *step)
{
    for (int i = step->first_inner; step->body && i < step->index; i++) {
        if (nh_step_op(program->steps[i])->form == NH_ORDER)
            return true;
    }
    return false;
}

bool nh_may_be_loose(const nh_program *program, const nh_step *step, const nh_contract *contract)
{
    bool has_room =
        contract->fast_math || nh_step_op(step)->error_class == NH_RESIDUAL || sorts(program, step);
    for (int i = step->body ? step->first_inner : step->index; i <= step->index; i++)
        has_room |= nh_step_op(program->steps[i])->form != NH_PICK &&
                    nh_shape_count(&program->steps[i]->access.terms) > ROUNDINGS_OF_A_TERM;
    return has_room && nh_is_float(step->dtype) && nh_step_op(step)->form != NH_PICK &&
           !nh_step_is_exact_composite(step);
}

nh_status nh_judge_loose_step(nh_finding *finding, const nh_subject *subject,
                              nh_enveloper *enveloper, nh_error *err)
{
    const nh_step *step = subject->in.step;
    if (!nh_may_be_loose(subject->trace->program, step, subject->contract))
        return NH_OK;
    const bool is_all_doubted = is_mostly_loose(subject, enveloper);
    if (!is_all_doubted && !has_doubtful(subject, enveloper))
        return NH_OK;
    const bool has_order = sorts(subject->trace->program, step);
    const nh_contract contract = nh_sharper_contract(subject->contract);
    nh_enveloper sharp;
    nh_enveloper_init(&sharp, &subject->in, &contract, subject->result);
    NH_TRY(nh_bounder_new(&sharp.bounder, subject->trace, step, &contract, err));
    for (int64_t turn = -1, index = 0; nh_subject_next(&turn, &index, subject);) {
        nh_envelope envelope;
        if (!may_stray(subject, index) || !(is_all_doubted || is_grossly_off(subject, index)))
            continue;
        const bool is_found = finding->verdict == NH_VERDICT_INCONCLUSIVE;
        finding->is_estimated = is_found && nh_is_large(step);
        NH_TRY(nh_trace_poll(subject->trace, err));
        const bool is_left_to_order = is_all_doubted && has_order && is_grossly_off(subject, index);
        if (!finding->is_estimated &&
            (!(is_left_to_order || strays(subject, &sharp, index)) ||
             !(is_all_doubted ? is_loose : is_doubtful)(&envelope, subject, enveloper, index)))
            continue;
        if (!is_found)
            *finding = (nh_finding){NH_VERDICT_INCONCLUSIVE,
                                    step,
                                    nh_too_wide,
                                    .index = index,
                                    .envelope = envelope,
                                    .nearness = finding->nearness};
        finding->count++;
    }
    return nh_bounder_status(sharp.bounder, err);
}
