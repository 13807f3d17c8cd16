#include "oracles/evidence/operands.h"

#include <math.h>

#include "oracles/events/words/names.h"
#include "oracles/evidence/picture.h"

/* A composite's elements share their inner ones, so each is given only so much of a search. */
enum { MOST_TERMS = 8, MOST_INNER_VISITS = 24, MOST_INNER_TERMS = 64, MOST_BEHIND_COMPOSITE = 4 };

typedef struct {
    const nh_trace *trace;
    json_t *found;
    int visits;
    int first_inner; /* steps from this one on are looked through */
} search;

static void list_element(search *self, const nh_step *maker, int64_t index)
{
    const nh_tensor *tensor = &nh_trace_record(self->trace, maker)->result;
    const bool is_undefined = nh_trace_is_undefined(self->trace, maker->first_element + index);
    const nh_label name = nh_step_is_literal(maker)
                              ? (nh_label){"a number"}
                              : nh_element_name(self->trace->program, maker, index);
    json_t *record =
        json_pack("[o, s, o]", nh_json_text(name.text), nh_dtypes[tensor->dtype].name,
                  is_undefined ? json_null()
                               : nh_datum_record(nh_datum_at(tensor->dtype, tensor->data, index)));
    bool is_listed = false;
    for (size_t i = 0; i < json_array_size(self->found); i++)
        is_listed = is_listed || json_equal(json_array_get(self->found, i), record);
    if (!is_listed)
        json_array_append(self->found, record);
    json_decref(record);
}

static double weight_of(const nh_feeds *feeds, int64_t term)
{
    double weight = 1;
    for (int k = 0; k < feeds->in->step->operand_count; k++) {
        if (nh_feeds_read(feeds, k) && (feeds->in->per_term & (1U << k)))
            weight *= fabs(nh_feeds_real(feeds, k, term));
    }
    return isnan(weight) ? INFINITY : fmin(weight, DBL_MAX);
}

/* The `most` heaviest of the terms from `first` to `end`, heaviest first. Returns how many. */
static int choose_terms(int64_t *terms, int most, const nh_feeds *feeds, int64_t first, int64_t end)
{
    double weights[MOST_TERMS];
    int count = 0;
    for (int64_t term = first; term < end; term++) {
        const double weight = weight_of(feeds, term);
        int at = count < most ? count++ : most;
        for (; at > 0 && weights[at - 1] < weight; at--) {
            if (at < most) {
                weights[at] = weights[at - 1];
                terms[at] = terms[at - 1];
            }
        }
        if (at < most) {
            weights[at] = weight;
            terms[at] = term;
        }
    }
    return count;
}

static void search_step(search *self, const nh_step *step, int64_t index, int most_terms);

static void take_element(search *self, int64_t element)
{
    const nh_step *maker = nh_program_maker(self->trace->program, element);
    const bool is_inside = maker->index >= self->first_inner;
    if (!is_inside)
        list_element(self, maker, element - maker->first_element);
    else if (nh_op_computes(nh_step_op(maker)) && self->visits++ < MOST_INNER_VISITS &&
             json_array_size(self->found) < MOST_BEHIND_COMPOSITE)
        search_step(self, maker, element - maker->first_element, 1);
}

static void search_step(search *self, const nh_step *step, int64_t index, int most_terms)
{
    if (step->body) {
        take_element(self, step->body->first_element + index);
        return;
    }
    if (!nh_trace_record(self->trace, step)->operands)
        return;
    nh_operands in;
    int64_t terms[MOST_TERMS];
    nh_trace_operands(&in, self->trace, step);
    const nh_feeds feeds = nh_feeds_of(&in, index);
    const bool is_cut = self->visits > 0 && feeds.term_count - feeds.first_term > MOST_INNER_TERMS;
    const int count = choose_terms(terms, most_terms, &feeds, feeds.first_term,
                                   is_cut ? feeds.first_term + MOST_INNER_TERMS : feeds.term_count);
    for (int i = 0; i < count; i++) {
        for (int k = 0; k < step->operand_count; k++) {
            if (nh_feeds_read(&feeds, k) && (in.per_term & (1U << k)))
                take_element(self, nh_trace_feed(self->trace, &feeds, k, terms[i]));
        }
    }
    for (int k = 0; k < step->operand_count; k++) {
        if (nh_feeds_read(&feeds, k) && !(in.per_term & (1U << k)))
            take_element(self, nh_trace_feed(self->trace, &feeds, k, 0));
    }
    if (feeds.previous >= 0 && self->visits == 0)
        list_element(self, step, feeds.previous);
}

json_t *nh_telling_operands(const nh_trace *trace, const nh_step *step, int64_t index,
                            int most_terms)
{
    search self = {trace, json_array(), 0, step->body ? step->first_inner : INT_MAX};
    if (nh_op_computes(nh_step_op(step)))
        search_step(&self, step, index, most_terms < MOST_TERMS ? most_terms : MOST_TERMS);
    return self.found;
}
