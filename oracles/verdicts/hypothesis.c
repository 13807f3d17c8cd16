#include "oracles/verdicts/hypothesis.h"

#include "oracles/verdicts/composed/composed.h"
#include "oracles/verdicts/replicas/finding.h"

/* Of a large step: this many wrong elements are looked at, and if all are asked about, as many of
 * their neighbours. */
enum { MOST_TRIED = 24 };

static bool element_fits(const nh_hypothesis *hypothesis, const nh_subject *subject,
                         nh_enveloper *enveloper, int64_t index)
{
    nh_ruling element;
    nh_judge_element(&element, subject, enveloper, index);
    return !element.envelope.inconclusive &&
           element.verdict <
               (hypothesis->admits_suspects ? NH_VERDICT_VIOLATION : NH_VERDICT_SUSPECT);
}

static bool all_fit(const nh_hypothesis *hypothesis, const nh_subject *subject,
                    nh_enveloper *enveloper)
{
    const nh_walk *walk = &subject->in.walk;
    const bool is_large = nh_is_large(subject->in.step);
    const int64_t first =
        is_large && !walk->running_stride ? subject->first_wrong / MOST_TRIED * MOST_TRIED : 0;
    bool fits = true;
    for (int64_t i = 0; fits && i < subject->sample_count && !(is_large && i == MOST_TRIED); i++)
        fits = element_fits(hypothesis, subject, enveloper, subject->sample[i]);
    for (int64_t turn = first; fits && hypothesis->is_about_all && turn < walk->elements.count &&
                               !(is_large && turn == first + MOST_TRIED);
         turn++)
        fits = element_fits(hypothesis, subject, enveloper, nh_walk_element(walk, turn));
    return fits;
}

static bool fits_envelopes(const nh_hypothesis *hypothesis, const nh_subject *subject)
{
    const nh_step *step = subject->in.step;
    const nh_arena_mark mark = nh_arena_here(subject->trace->arena);
    nh_enveloper enveloper;
    nh_error failure;
    nh_enveloper_init(&enveloper, &subject->in, &hypothesis->contract, subject->result);
    enveloper.deviations = hypothesis->deviations;
    enveloper.is_of_hypothesis = true;
    enveloper.bounder = subject->bounder;
    bool fits = nh_trace_poll(subject->trace, &failure) == NH_OK &&
                (hypothesis->keeps_ranges ||
                 nh_bounder_of_hypothesis(&enveloper.bounder, subject->trace, step,
                                          &hypothesis->contract, &failure) == NH_OK);
    if (enveloper.bounder != subject->bounder && fits && nh_is_large(step) &&
        !hypothesis->admits_suspects)
        nh_bounder_keep_to_usual(enveloper.bounder);
    fits = fits && all_fit(hypothesis, subject, &enveloper);
    nh_arena_rewind(subject->trace->arena, mark);
    return fits;
}

/* A result that only replicas fail is inside the envelopes of every weaker contract. */
bool nh_hypothesis_fits(const nh_hypothesis *hypothesis, const nh_subject *subject)
{
    if (subject->is_beyond_replicas)
        return nh_replicas_admit(subject, &hypothesis->contract);
    const bool asks_replicas =
        subject->in.step->body && !hypothesis->admits_suspects && !hypothesis->keeps_ranges;
    return fits_envelopes(hypothesis, subject) &&
           (!asks_replicas || nh_replicas_admit(subject, &hypothesis->contract));
}
