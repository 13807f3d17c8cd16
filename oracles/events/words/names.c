#include "oracles/events/words/names.h"

#include <stdlib.h>

const nh_step *nh_step_update(const nh_program *program, const nh_step *step)
{
    const nh_step *next = step->index + 1 < program->count ? program->steps[step->index + 1] : NULL;
    return next && next->args.compound && next->operands[0] == step ? next : NULL;
}

/* The assignment that a step is, or whose arithmetic it is. */
static const nh_step *write_of(const nh_program *program, const nh_step *step)
{
    return step->target ? step : nh_step_update(program, step);
}

/* In any view of a dense storage, each stride is longer than all that the shorter ones span. So the
 * axes can be read off from the longest down, counting from the lowest place. */
static nh_shape coordinates_of_place(const nh_layout *layout, int64_t place)
{
    nh_shape at = {.rank = layout->shape.rank};
    int64_t rest = place - nh_layout_extent(layout).first;
    for (int64_t above = INT64_MAX;;) {
        int longest = -1;
        for (int axis = 0; axis < at.rank; axis++) {
            const int64_t stride = layout->shape.dims[axis] > 1 ? llabs(layout->strides[axis]) : 0;
            if (stride < above && stride > (longest < 0 ? 0 : llabs(layout->strides[longest])))
                longest = axis;
        }
        if (longest < 0)
            return at;
        above = llabs(layout->strides[longest]);
        at.dims[longest] = layout->strides[longest] > 0
                               ? rest / above
                               : layout->shape.dims[longest] - 1 - rest / above;
        rest %= above;
    }
}

nh_shape nh_element_coordinates(const nh_program *program, const nh_step *step, int64_t index)
{
    const nh_step *write = write_of(program, step);
    if (!write)
        return nh_shape_coordinates(nh_step_shape(step), index);
    const nh_step *named = write->target;
    while (!named->is_named && named != named->storage)
        named = named->operands[0];
    return coordinates_of_place(&named->layout, nh_layout_place(&write->target->layout, index));
}

const char *nh_step_noun(const nh_step *step)
{
    return step->args.formula ? step->args.formula->name : nh_step_op(step)->name;
}

static const char *own_name(const nh_program *program, const nh_step *step)
{
    const nh_step *write = write_of(program, step);
    return write ? write->name : step->is_named ? step->name : NULL;
}

static nh_label short_name(const nh_program *program, const nh_step *step, int64_t index)
{
    const nh_shape coordinates = nh_element_coordinates(program, step, index);
    const char *name = own_name(program, step);
    return nh_label_format("%.60s%s%s", name ? name : nh_step_noun(step), name ? "" : "(...)",
                           nh_index_label(&coordinates).text);
}

nh_label nh_element_name(const nh_program *program, const nh_step *step, int64_t index)
{
    nh_label label =
        nh_step_is_literal(step) ? (nh_label){"a number"} : short_name(program, step, index);
    if (step->name && (!own_name(program, step) || nh_step_is_literal(step)))
        nh_label_append(&label, " in %.60s", step->name);
    if (!step->is_inner)
        return label;
    while (step->is_inner)
        step = program->steps[step->index + 1];
    nh_label_append(&label, " in %s", nh_step_noun(step));
    return label;
}

nh_label nh_value_in_words(const nh_trace *trace, const nh_step *step, int64_t index)
{
    if (nh_trace_is_undefined(trace, step->first_element + index))
        return (nh_label){"undefined"};
    return nh_element_label(&nh_trace_record(trace, step)->result, index);
}

nh_label nh_feed_name(const nh_trace *trace, const nh_feeds *feeds, int k, int64_t term)
{
    const int64_t element = nh_trace_feed(trace, feeds, k, term);
    const nh_step *maker = nh_program_maker(trace->program, element);
    return nh_step_is_literal(maker)
               ? nh_value_in_words(trace, maker, 0)
               : short_name(trace->program, maker, element - maker->first_element);
}

static nh_label feed_value(const nh_trace *trace, const nh_feeds *feeds, int k, int64_t term)
{
    if (nh_trace_is_undefined(trace, nh_trace_feed(trace, feeds, k, term)))
        return (nh_label){"?"};
    return nh_scalar_label(feeds->in->step->converted[k], nh_feeds_value(feeds, k, term));
}

typedef nh_label feed_writer(const nh_trace *trace, const nh_feeds *feeds, int k, int64_t term);

static nh_label write_map(const nh_trace *trace, const nh_step *step, int64_t index,
                          feed_writer *operand)
{
    const nh_op_info *op = nh_step_op(step);
    nh_label label = {""};
    if (op->form != NH_MAP)
        return label;
    nh_operands in;
    nh_trace_operands(&in, trace, step);
    const nh_feeds feeds = nh_feeds_of(&in, index);
    const char *symbol = nh_op_multiplies_elements(op) ? "*" : op->symbol;
    const bool is_call = !symbol && !(op->traits & NH_CASTS);
    nh_label_append(&label, "%s%s", is_call ? op->name : "", is_call ? "(" : "");
    for (int k = 0; k < step->operand_count; k++) {
        if (k > 0)
            nh_label_append(&label, "%s%s ", is_call ? "" : " ", is_call ? "," : symbol);
        if (k > 0 && is_call && strcmp(op->parameters[k].name, "other") != 0 && !op->map->branches)
            nh_label_append(&label, "%s=", op->parameters[k].name);
        const nh_label text = operand(trace, &feeds, k, 0);
        const bool needs_brackets = *text.text == '-' && !is_call && symbol &&
                                    nh_step_has(step, k == 0 ? NH_RAISES : NH_ADDS);
        nh_label_append(&label, needs_brackets ? "(%s)" : "%s", text.text);
    }
    nh_label_append(&label, "%s", is_call ? ")" : "");
    return label;
}

nh_label nh_element_formula(const nh_trace *trace, const nh_step *step, int64_t index)
{
    return write_map(trace, step, index, feed_value);
}

nh_label nh_element_expression(const nh_trace *trace, const nh_step *step, int64_t index)
{
    return write_map(trace, step, index, nh_feed_name);
}

static nh_label write_term(const nh_trace *trace, const nh_feeds *feeds, int64_t term,
                           feed_writer *operand)
{
    const nh_sum *sum = nh_step_op(feeds->in->step)->sum;
    nh_label label = operand(trace, feeds, sum ? sum->factor : 0, term);
    if (sum && sum->cofactor != NH_NO_OPERAND)
        nh_label_append(&label, " * %s", operand(trace, feeds, sum->cofactor, term).text);
    return label;
}

nh_label nh_term_label(const nh_trace *trace, const nh_feeds *feeds, int64_t term)
{
    return nh_label_format("%s = %s", write_term(trace, feeds, term, nh_feed_name).text,
                           write_term(trace, feeds, term, feed_value).text);
}
