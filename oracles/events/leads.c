#include "oracles/events/leads.h"

#include <math.h>

#include "oracles/events/blame.h"

typedef struct {
    const nh_events *events;
    const nh_step *step;
    bool is_hidden;
    nh_operands in;
    nh_blame blame;
    nh_lead best[NH_MAX_OPERANDS + 1]; /* by operand, from NH_NO_OPERAND */
} search;

static bool start(search *it, const nh_events *events, int64_t element)
{
    *it = (search){events, .step = nh_program_maker(events->trace->program, element)};
    it->is_hidden = events->is_hidden[it->step->index];
    if (!nh_op_computes(nh_step_op(it->step)))
        return false;
    nh_trace_operands(&it->in, events->trace, it->step);
    it->blame = nh_blame_of(events, &it->in, element - it->step->first_element);
    return true;
}

static bool beats(const nh_lead *a, const nh_lead *b)
{
    return a->interest != b->interest ? a->interest > b->interest : a->weight > b->weight;
}

static void offer(search *it, const nh_feed_cursor *at, nh_interest interest, double weight)
{
    const nh_lead lead = {at->element, interest, isnan(weight) ? INFINITY : weight, at->operand,
                          at->term};
    nh_lead *best = &it->best[at->operand - NH_NO_OPERAND];
    *best = beats(&lead, best) ? lead : *best;
}

/* How much of the result's error the fed element accounts for, by the first order of a sum or a
 * product. */
static double error_brought(const search *it, const nh_feed_cursor *at)
{
    const nh_blame *blame = &it->blame;
    const double ideal = nh_ideal_at(&it->events->ideal, at->element).value;
    const double error = fabs(nh_feed_value(it->events->trace, &blame->feeds, at) - ideal);
    if (error == 0 || !(nh_step_op(it->step)->traits & NH_MULTIPLIES) || nh_step_op(it->step)->sum)
        return error * fabs(nh_feed_partner(&blame->feeds, at));
    return error * fabs(nh_ideal_at(&it->events->ideal, blame->element).value / ideal);
}

/* A NaN or an Inf comes before a zero, and that before a loss of precision. Inside a composite, a
 * way that starts there comes last: it ends there too, while another leads out. */
static double guilt(const search *it, const nh_feed_cursor *at)
{
    const nh_events *events = it->events;
    const nh_kinds kinds = events->kinds[at->element];
    const bool is_from_inside =
        it->is_hidden && events->births[at->element] && nh_element_is_hidden(events, at->element);
    const double error = error_brought(it, at);
    const double rank = kinds & NH_GRAVE ? 3 : kinds & nh_kind_bit(NH_KIND_IMPRECISE) ? 1 : 2;
    const bool is_by_size = rank < 3 && nh_step_op(it->step)->sum && isfinite(error);
    return is_from_inside ? 0 : is_by_size ? 1 + atan(error) / 2 : rank;
}

/* Whether a zero among the operands would explain the element. */
static bool comes_of_zero(const search *it)
{
    const nh_causes causes =
        nh_cause_bit(NH_NAN_ZERO_OVER_ZERO) | nh_cause_bit(NH_NAN_ZERO_TIMES_INF) |
        nh_cause_bit(NH_INF_DIVIDE_BY_ZERO) | nh_cause_bit(NH_ZERO_TIMES_ZERO) |
        nh_cause_bit(NH_UNDEFINED_DIVIDE_BY_ZERO);
    const int64_t element = it->blame.element;
    return it->events->kinds[element] ? it->events->births[element] & causes : it->blame.value == 0;
}

/* A zero in a sum explains it only if every term is zero, or if it meets an Inf. */
static void offer_zeros(search *it)
{
    const nh_feeds *feeds = &it->blame.feeds;
    const nh_op_info *op = nh_step_op(it->step);
    const bool adds = op->sum || (op->traits & NH_ADDS);
    const bool is_nan = isnan(it->blame.value);
    for (nh_feed_cursor at = {0};
         adds && !is_nan && nh_trace_next_feed(&at, it->events->trace, feeds);) {
        if (nh_feed_size(it->events->trace, feeds, &at) != 0)
            return;
    }
    for (nh_feed_cursor at = {0}; nh_trace_next_feed(&at, it->events->trace, feeds);) {
        const bool is_condition =
            nh_feed_is_condition(feeds, &at) || nh_operand_is_indices(it->step, at.operand);
        if (nh_feed_value(it->events->trace, feeds, &at) == 0 &&
            !nh_feed_is_constant(&it->blame.feeds, &at) && !is_condition &&
            !(adds && is_nan && !isinf(nh_feed_partner(feeds, &at))))
            offer(it, &at, NH_IS_ZERO, op->sum ? 0 : at.operand); /* so a divisor comes first */
    }
}

static void offer_largest(search *it)
{
    const nh_feeds *feeds = &it->blame.feeds;
    const nh_op_info *op = nh_step_op(it->step);
    for (nh_feed_cursor at = {0}; nh_trace_next_feed(&at, it->events->trace, feeds);) {
        const double value = nh_feed_value(it->events->trace, feeds, &at);
        double weight = fabs(value * nh_feed_partner(feeds, &at));
        if (op->form == NH_GATHER)
            weight = at.operand == feeds->copied;
        else if (op->traits & NH_SELECTS)
            weight = value == it->blame.value && !nh_feed_is_condition(feeds, &at);
        else if (op->form == NH_PICK)
            weight = (double)at.term == it->blame.value;
        else if (op->form == NH_MAP &&
                 (!(op->traits & NH_ADDS) || (it->is_hidden && !(op->traits & NH_COMMUTES))))
            weight = -at.operand;
        else if (it->is_hidden && fabs(value) < fabs(nh_feed_partner(feeds, &at)))
            weight = nextafter(weight, 0); /* the order of a definition's factors means nothing */
        if (!nh_feed_is_constant(&it->blame.feeds, &at))
            offer(it, &at, NH_IS_LARGEST, weight);
    }
}

static void offer_rounded(search *it, double least)
{
    for (nh_feed_cursor at = {0}; nh_trace_next_feed(&at, it->events->trace, &it->blame.feeds);) {
        const double error = error_brought(it, &at);
        if (error > least && !nh_feed_is_constant(&it->blame.feeds, &at))
            offer(it, &at, NH_WAS_ROUNDED, error);
    }
}

static nh_leads choose(const search *it)
{
    nh_leads leads = {{0}, {0}};
    for (int i = 0; i < NH_COUNT(it->best); i++) {
        if (beats(&it->best[i], &leads.first))
            leads = (nh_leads){it->best[i], leads.first};
        else if (beats(&it->best[i], &leads.second))
            leads.second = it->best[i];
    }
    return leads;
}

static nh_leads direct_leads(const nh_events *events, int64_t element)
{
    const nh_causes from_rounding = nh_cause_bit(NH_ZERO_CANCELLATION) |
                                    nh_cause_bit(NH_IMPRECISE_CANCELLATION) |
                                    nh_cause_bit(NH_IMPRECISE_ROUNDING);
    search it;
    if (!start(&it, events, element))
        return (nh_leads){{0}, {0}};
    for (nh_blame blame = it.blame; nh_blame_next(&blame);) {
        if (!it.is_hidden || !nh_feed_is_constant(&blame.feeds, &blame.at))
            offer(&it, &blame.at, NH_IS_TO_BLAME, guilt(&it, &blame.at));
    }
    if (comes_of_zero(&it))
        offer_zeros(&it);
    if ((events->births[element] & from_rounding) && !it.is_hidden && !it.step->body)
        offer_rounded(&it, 0);
    else if (!events->kinds[element] || it.is_hidden || it.step->body ||
             (events->births[element] &
              (nh_cause_bit(NH_NAN_DOMAIN) | nh_cause_bit(NH_INF_OVERFLOW))))
        offer_largest(&it);
    return choose(&it);
}

/* A way through a composite is as interesting as the least of its steps. */
static nh_lead pass_through(const nh_events *events, nh_lead lead)
{
    while (lead.interest && nh_element_is_hidden(events, lead.element)) {
        const nh_interest so_far = lead.interest;
        lead = direct_leads(events, lead.element).first;
        lead.interest = lead.interest < so_far ? lead.interest : so_far;
    }
    return lead;
}

/* Where two operands met in a birth inside a composite, as in 0 / 0, the way to the second. */
static nh_lead second_way(const nh_events *events, nh_lead lead)
{
    while (lead.interest && nh_element_is_hidden(events, lead.element)) {
        const nh_leads leads = direct_leads(events, lead.element);
        if (events->births[lead.element] && leads.second.interest >= NH_IS_ZERO)
            return pass_through(events, leads.second);
        lead = leads.first;
    }
    return (nh_lead){0};
}

static bool are_of_one_step(const nh_events *events, nh_lead a, nh_lead b)
{
    const nh_program *program = events->trace->program;
    return nh_program_maker(program, a.element) == nh_program_maker(program, b.element);
}

nh_leads nh_leads_of(const nh_events *events, int64_t element)
{
    nh_leads leads = direct_leads(events, element);
    const nh_lead inner = second_way(events, leads.first);
    leads.first = pass_through(events, leads.first);
    if (!leads.second.interest && leads.first.interest && inner.interest >= NH_IS_ZERO &&
        !are_of_one_step(events, leads.first, inner))
        leads.second = inner;
    if (leads.second.element == leads.first.element)
        leads.second = (nh_lead){0};
    return leads;
}

nh_lead nh_rounding_lead(const nh_events *events, int64_t element)
{
    search it;
    if (!start(&it, events, element) || it.step->body)
        return (nh_lead){0};
    const nh_op_info *op = nh_step_op(it.step);
    if (op->error_class == NH_EXACT || (op->traits & (NH_ADDS | NH_MULTIPLIES | NH_CASTS)))
        offer_rounded(&it, fabs(it.blame.value - nh_ideal_at(&events->ideal, element).value) * 0.4);
    else if (op->form == NH_MAP && nh_step_op(it.step->operands[0]->storage)->traits & NH_CASTS)
        offer_rounded(&it, 0);
    return choose(&it).first;
}
