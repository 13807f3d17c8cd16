#include "oracles/remedies/remedy.h"

#include <math.h>

#include "oracles/events/chain.h"
#include "oracles/events/words/composites.h"
#include "oracles/remedies/quote.h"
#include "oracles/remedies/trial.h"

typedef struct {
    const char *kind;
    nh_proposer *proposer;
    int variants;
    bool must_agree; /* false where the formula stays, and typed inputs may gain digits */
} approach;

/* The most helpful first: a change that costs nothing beats a wider dtype. A guard comes last, as
 * it is right only for a zero that no precision would fill. */
static const approach approaches[] = {
    {"stable-form", nh_propose_stable_form, 1, true},
    {"eps", nh_propose_eps, NH_EPS_VARIANTS, true},
    {"finite-mask", nh_propose_finite_mask, 1, true},
    {"saturate", nh_propose_saturation, 1, true},
    {"clone", nh_propose_clone, 1, true},
    {"wider-dtype", nh_propose_widening, NH_WIDENING_VARIANTS, false},
    {"guard", nh_propose_guard, NH_EPS_VARIANTS, true},
    {"guard", nh_propose_guard_in_f32, 1, true},
};

typedef struct {
    const char *of_all, *of_one;
} outcome;

static const outcome outcomes[NH_KIND_COUNT] = {
    [NH_KIND_NAN] = {"every output is finite", "is finite"},
    [NH_KIND_INF] = {"every output is finite", "is finite"},
    [NH_KIND_ZERO] = {"no output loses a value", "loses no value"},
    [NH_KIND_WRAP] = {"nothing wraps", "does not wrap"},
    [NH_KIND_UNDEFINED] = {"every output is defined", "is defined"},
    [NH_KIND_IMPRECISE] = {"every output is precise", "is precise"},
};

/* An output that a NaN or an Inf spoilt unseen was finite before the cure too. */
static const outcome *outcome_of(nh_kind kind, const nh_harm *harm)
{
    static const outcome unspoilt = {"no output is spoilt", "is not spoilt"};
    return (nh_kind_bit(kind) & NH_NOT_FINITE) && !(harm->kinds & NH_GRAVE) ? &unspoilt
                                                                            : &outcomes[kind];
}

typedef struct {
    nh_ailment ailment;
    int64_t spoilt_index; /* in its output */
    const outcome *outcome;
    const nh_runner *runner;
    nh_arena scratch; /* apart from the trace's, where the ideal run goes on caching */
    nh_label last_change;
    int last_change_count;
    nh_remedy best;
} search;

enum { MOST_NOTES = 3, SMALL_WORK = 100000 };

/* "with q and k in f32" */
static nh_label describe_change(const nh_proposal *proposal)
{
    const char *said[MOST_NOTES + 1] = {0};
    int count = 0;
    for (int i = 0; count <= MOST_NOTES && i < nh_ailing_program(proposal->ailment)->count; i++) {
        bool is_new = proposal->notes[i] != NULL;
        for (int k = 0; is_new && k < count; k++)
            is_new = strcmp(said[k], proposal->notes[i]) != 0;
        if (is_new)
            said[count++] = proposal->notes[i];
    }
    nh_label text = {"with "};
    for (int k = 0; k < count; k++) {
        const char *joint = k + 1 < count ? ", " : " and ";
        nh_label_append(&text, "%s%.40s", k ? joint : "", k < MOST_NOTES ? said[k] : "others");
    }
    nh_label_append(&text, "%s", proposal->suffix.text);
    return text;
}

static nh_label describe_cure(const search *self, nh_cure cure)
{
    const nh_step *output = self->ailment.output;
    if (cure == NH_CURES_ALL)
        return nh_label_format("%.180s %s", self->last_change.text, self->outcome->of_all);
    return nh_label_format("%.180s the output %.40s %s", self->last_change.text,
                           output->name ? output->name
                                        : nh_label_format("on line %d", output->loc.line).text,
                           self->outcome->of_one);
}

/* A variant may change nothing, or no more than the one before it did. */
static bool is_worth_a_rerun(search *self, const nh_proposal *proposal)
{
    int count = 0;
    for (int i = 0; i < nh_ailing_program(&self->ailment)->count; i++)
        count += proposal->notes[i] != NULL;
    const nh_label change = describe_change(proposal);
    const bool repeats =
        count == self->last_change_count && strcmp(change.text, self->last_change.text) == 0;
    if (count == 0 || repeats)
        return false;
    self->last_change_count = count;
    self->last_change = change;
    return true;
}

static nh_status attempt(search *self, const approach *how, int variant, nh_error *err)
{
    nh_proposal proposal;
    NH_TRY(
        nh_proposal_make(&proposal, &self->ailment, how->proposer, variant, &self->scratch, err));
    if (!is_worth_a_rerun(self, &proposal))
        return NH_OK;
    nh_cure cure = NH_NO_CURE;
    NH_TRY(nh_proposal_try(&cure, &proposal, self->runner, how->must_agree, err));
    if (cure == NH_NO_CURE)
        return NH_OK;
    self->best = (nh_remedy){how->kind, describe_cure(self, cure), .tried = true};
    return nh_proposal_quote(&self->best, &proposal, self->ailment.events->trace->arena, err);
}

static nh_status find_suspects(nh_ailment *ailment, nh_error *err)
{
    const nh_trace *trace = ailment->events->trace;
    nh_snapshot output;
    nh_chain chain;
    bool *suspects = NULL;
    NH_TRY(NH_NEW(suspects, trace->program->count, trace->arena, err));
    NH_TRY(nh_trace_read(&output, trace, ailment->output, err));
    NH_TRY(nh_chain_from(&chain, ailment->events, &output, err));
    for (int64_t i = 0; i < chain.count; i++)
        suspects[nh_program_maker(trace->program, chain.elements[i])->index] = true;
    ailment->suspects = suspects;
    return NH_OK;
}

/* No dtype is wider than the ideal run. So where that is not finite either, widening helps only by
 * giving a typed number more digits, which is too slim a chance for a large program's reruns. */
static bool is_futile(const search *self, const approach *how)
{
    nh_events *events = self->ailment.events;
    nh_snapshot output;
    nh_error ignored;
    long double ideal = 0;
    return how->proposer == nh_propose_widening && events->trace->program->work > SMALL_WORK &&
           nh_trace_read(&output, events->trace, self->ailment.output, &ignored) == NH_OK &&
           nh_ideal_value(&ideal, &events->ideal, nh_snapshot_element(&output, self->spoilt_index),
                          1, &ignored) == NH_OK &&
           !isfinite(ideal);
}

/* A proposal that is invalid or too large to run is no cure, and the search goes on. */
static void search_approaches(search *self)
{
    nh_error ignored;
    if (find_suspects(&self->ailment, &ignored) != NH_OK)
        return;
    const nh_arena *arena = self->ailment.events->trace->arena;
    self->scratch.cap = arena->cap - arena->used;
    for (int i = 0; !self->best.tried && i < NH_COUNT(approaches); i++) {
        if (is_futile(self, &approaches[i]))
            continue;
        for (int variant = 0; !self->best.tried && variant < approaches[i].variants; variant++) {
            (void)attempt(self, &approaches[i], variant, &ignored);
            nh_arena_rewind(&self->scratch, (nh_arena_mark){0});
        }
    }
    nh_arena_clear(&self->scratch);
}

/* Then no amount of precision would have avoided it. */
static bool is_exactly_nan(const nh_events *events, const nh_event *event)
{
    return isnan(nh_ideal_at(&events->ideal, event->step->first_element + event->index).value);
}

/* The last birth on the event's chain that a remedy should aim at. */
static nh_event root_of(const nh_events *events, const nh_event *event)
{
    nh_event root = *event;
    int64_t element = event->step->first_element + event->index;
    while (event->cause != NH_BROADCAST_OUTER &&
           (element = nh_chain_previous_birth(events, element)) >= 0) {
        const nh_cause cause = (nh_cause)__builtin_ctz(events->births[element]);
        if (cause == NH_INF_INPUT) /* a mask, most likely: what was done with it is the mistake */
            break;
        if (nh_cause_table[cause].kind == NH_KIND_IMPRECISE && is_exactly_nan(events, &root))
            break;
        const nh_step *step = nh_program_maker(events->trace->program, element);
        root = (nh_event){cause, .step = step, .index = element - step->first_element};
    }
    return root;
}

nh_remedy nh_remedy_find(nh_events *events, const nh_event *event, const nh_runner *runner)
{
    const nh_event root = root_of(events, event);
    const nh_harm *harm = events->harms[event->step->first_element + event->index];
    const char *advice = nh_composite_advice(events, &root);
    search self = {
        .runner = runner,
        .best = {"advice", .text = nh_label_format(
                               "%s", advice ? advice : nh_cause_table[root.cause].remedy)},
    };
    if (runner && harm && !nh_is_structural(event->cause)) {
        self.ailment = (nh_ailment){events, harm->output, .root = root.step};
        self.spoilt_index = harm->index;
        self.outcome = outcome_of(nh_cause_table[event->cause].kind, harm);
        search_approaches(&self);
    }
    return self.best;
}
