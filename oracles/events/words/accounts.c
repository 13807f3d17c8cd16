#include "oracles/events/words/accounts.h"

#include <inttypes.h>
#include <math.h>

#include "oracles/events/feed.h"
#include "oracles/events/words/names.h"
#include "oracles/events/words/reasons.h"

typedef struct {
    const nh_events *events;
    const nh_link *link;
    const nh_step *step;
    nh_feeds feeds;
    double value;
    bool is_bad;
} subject;

static nh_label input_account(const subject *it)
{
    const nh_step *step = it->step;
    const nh_op_info *op = nh_step_op(step);
    if (!op->typed)
        return (nh_label){"it comes from empty(), and was never written"};
    if (nh_step_is_loaded(step))
        return (nh_label){"an input, which came with the data"};
    if (!nh_step_is_typed_in(step))
        return nh_label_format("an input, made by %s()", op->name);
    nh_label label = {"an input, typed in"};
    if (nh_step_is_filled(step))
        label = (nh_label){"an input, filled with the number typed in"};
    const nh_number typed = op->typed(step, it->link->index);
    const nh_label text = nh_scalar_label(typed.dtype, typed.value);
    if (nh_reads_otherwise(typed, step->dtype))
        nh_label_append(&label, " as %s, which %s rounds", text.text, nh_dtypes[step->dtype].name);
    return label;
}

static nh_label operand_name(const subject *it, int k)
{
    return nh_feed_name(it->events->trace, &it->feeds, k, 0);
}

static nh_label choice_account(const subject *it)
{
    const bool holds = nh_feeds_real(&it->feeds, 0, 0) != 0;
    return nh_label_format("where() chose %s, since its condition %s is %s",
                           operand_name(it, holds ? 1 : 2).text, operand_name(it, 0).text,
                           holds ? "True" : "False");
}

/* What made a true zero of a map. */
static const char *zero_remark(const subject *it)
{
    const nh_op_info *op = nh_step_op(it->step);
    const double first = nh_feeds_real(&it->feeds, 0, 0);
    if (it->value != 0 || it->is_bad || it->step->dtype == NH_BOOL)
        return "";
    if (nh_op_multiplies_elements(op))
        return ", a product with a zero factor";
    if ((op->traits & NH_ADDS) && first != 0)
        return ", which cancels exactly";
    if ((op->traits & NH_SELECTS) && first < 0)
        return ", which cuts off a negative";
    return "";
}

/* What the statement's text hides: two names for one element, or a number that its dtype rounds. */
static void append_surprises(nh_label *label, const subject *it)
{
    const nh_trace *trace = it->events->trace;
    const nh_step *const *operands = it->step->operands;
    if (it->step->operand_count == 2 && operands[0]->is_named && operands[1]->is_named &&
        operands[0] != operands[1] &&
        nh_trace_feed(trace, &it->feeds, 0, 0) == nh_trace_feed(trace, &it->feeds, 1, 0))
        nh_label_append(label, "; %.60s and %.60s are views of the same memory", operands[0]->name,
                        operands[1]->name);
    for (int k = 0; k < it->step->operand_count; k++) {
        const nh_dtype dtype = it->step->converted[k];
        const nh_label taken = nh_scalar_label(dtype, nh_feeds_value(&it->feeds, k, 0));
        if (nh_step_is_literal(operands[k]) && nh_reads_otherwise(operands[k]->args.number, dtype))
            nh_label_append(label, "; %s is %s in %s", operand_name(it, k).text, taken.text,
                            nh_dtypes[dtype].name);
    }
}

static nh_label map_account(const subject *it)
{
    const nh_trace *trace = it->events->trace;
    const nh_step *step = it->step;
    const nh_op_info *op = nh_step_op(step);
    if (step->target)
        return nh_label_format("this write sets it to %s", operand_name(it, 0).text);
    if (op->traits & NH_CASTS)
        return nh_label_format("%s = %s, cast to %s", operand_name(it, 0).text,
                               nh_element_formula(trace, step, it->link->index).text,
                               nh_dtypes[step->dtype].name);
    if (nh_step_is_opaque(step))
        return nh_label_format("an op that nanhound lacks gave that, from %s",
                               operand_name(it, it->link->leads.first.operand == 1).text);
    if (op->traits & NH_IS_RECORDED)
        return (nh_label){"as it was recorded"};
    if (nh_step_is_clone(step))
        return nh_label_format("a copy of %s", operand_name(it, 0).text);
    if (op->map->branches)
        return choice_account(it);
    const bool is_update = nh_step_update(trace->program, step) != NULL;
    nh_label label =
        nh_label_format("%s%s = %s%s", is_update ? "this write sets it to " : "",
                        nh_element_expression(trace, step, it->link->index).text,
                        nh_element_formula(trace, step, it->link->index).text, zero_remark(it));
    append_surprises(&label, it);
    return label;
}

static bool has_nonzero_term(const subject *it)
{
    for (nh_feed_cursor at = {0}; nh_trace_next_feed(&at, it->events->trace, &it->feeds);) {
        if (nh_feed_size(it->events->trace, &it->feeds, &at) != 0)
            return true;
    }
    return false;
}

/* The term that the next link lies in, if it lies in one. */
static void append_term(nh_label *label, const subject *it, const char *introduction)
{
    const nh_lead *lead = &it->link->leads.first;
    if (lead->interest && lead->operand != NH_NO_OPERAND &&
        (it->feeds.in->per_term & (1U << lead->operand)))
        nh_label_append(label, "%s %s", introduction,
                        nh_term_label(it->events->trace, &it->feeds, lead->term).text);
}

static nh_label terms_account(const subject *it)
{
    const nh_op_info *op = nh_step_op(it->step);
    const bool is_zero = it->value == 0 && !it->is_bad;
    const int64_t count = nh_feeds_end(&it->feeds, op->sum ? op->sum->factor : 0);
    nh_label label = nh_label_format("the %s of %s", op->name, nh_count_label(count, "term").text);
    if (op->sum && op->sum->addend != NH_NO_OPERAND)
        nh_label_append(&label, "%s",
                        nh_feeds_read(&it->feeds, op->sum->addend) ? " and an addend" : "");
    if (op->form == NH_PICK) {
        append_term(&label, it, ", which picks");
    } else if (op->sum && is_zero && count > 0 && has_nonzero_term(it)) {
        append_term(&label, it, ", among them");
        nh_label_append(&label, "; they cancel exactly");
    } else if (op->sum && is_zero && count > 0) {
        nh_label_append(&label, "%s",
                        op->traits & NH_MULTIPLIES ? ", each with a zero factor" : ", all zero");
        append_term(&label, it, ", such as");
    } else {
        append_term(&label, it,
                    it->link->leads.first.interest == NH_IS_LARGEST ? ", of which the largest is"
                                                                    : ", among them");
    }
    return label;
}

static nh_label gather_account(const subject *it)
{
    const nh_window *window = &it->step->access.window;
    if (it->feeds.copied == NH_NO_OPERAND)
        return nh_label_format("its index, %s, is out of range",
                               operand_name(it, window->sources).text);
    nh_label label =
        nh_label_format("%s %s", it->feeds.copied == window->sources ? "filled with" : "a copy of",
                        operand_name(it, it->feeds.copied).text);
    if (window->has_indices)
        nh_label_append(&label, ", which %s chose", operand_name(it, window->sources).text);
    return label;
}

static nh_label composite_account(const subject *it)
{
    const nh_program *program = it->events->trace->program;
    nh_label label = nh_label_format("a result of %s", nh_step_noun(it->step));
    if (!it->link->leads.first.interest)
        return label;
    const nh_step *source = nh_program_maker(program, it->link->leads.first.element);
    nh_label_append(
        &label, ", from %s",
        nh_element_name(program, source, it->link->leads.first.element - source->first_element)
            .text);
    return label;
}

static nh_label account_of(subject *it, nh_operands *in)
{
    const nh_form form = nh_step_op(it->step)->form;
    if (form == NH_INPUT)
        return input_account(it);
    nh_trace_operands(in, it->events->trace, it->step);
    it->feeds = nh_feeds_of(in, it->link->index);
    return form == NH_MAP      ? map_account(it)
           : form == NH_GATHER ? gather_account(it)
           : it->step->body    ? composite_account(it)
                               : terms_account(it);
}

nh_label nh_link_account(const nh_events *events, const nh_link *link)
{
    const nh_trace *trace = events->trace;
    const nh_step *step = link->step;
    const nh_record *record = nh_trace_record(trace, step);
    const nh_kinds kinds = events->kinds[step->first_element + link->index];
    const bool is_lost = nh_ideal_at(&events->ideal, step->first_element + link->index).error > 0;
    nh_operands in;
    subject it = {events, link, step, .value = nh_tensor_value(&record->result, link->index),
                  .is_bad = kinds && is_lost};
    nh_label label = nh_label_format(
        "%s is %s: %s", nh_element_name(trace->program, step, link->index).text,
        nh_value_in_words(trace, step, link->index).text, account_of(&it, &in).text);
    if ((link->interest == NH_WAS_ROUNDED && nh_op_computes(nh_step_op(step))) ||
        (kinds & nh_kind_bit(NH_KIND_IMPRECISE)))
        nh_label_append(&label, "; without rounding it would be %s",
                        nh_ideal_label(events, step, link->index).text);
    return label;
}
