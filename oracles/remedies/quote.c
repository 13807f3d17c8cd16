#include "oracles/remedies/quote.h"

#include "lib/case/case.h"

/* The steps of one statement of the original, from `first` up to `end`. */
typedef struct {
    int first, end;
    int line;
    const char *name;
    bool is_print, is_changed, was_needed, is_needed;
    const nh_step *last_copy;
} statement;

/* Whether the step is what a statement is for, and not a part of that. */
static bool is_head(const nh_step *step)
{
    return step->is_named || step->target || step->is_output;
}

static statement statement_at(const nh_proposal *proposal, const bool *was_needed, int first)
{
    const nh_program *original = nh_ailing_program(proposal->ailment);
    const nh_step *start = original->steps[first];
    statement it = {first, first, .line = start->loc.line};
    for (; it.end < original->count; it.end++) {
        const nh_step *step = original->steps[it.end];
        const nh_step *copy = proposal->copies[it.end];
        if (step->statement != start->statement && !step->is_inner)
            break;
        if (!copy || nh_step_op(step)->form == NH_OBSERVE)
            continue;
        it.line = step->loc.line < it.line ? step->loc.line : it.line;
        it.name = step->name;
        it.is_print = step->role == NH_ROLE_PRINTED;
        it.is_changed |= proposal->notes[it.end] != NULL;
        it.was_needed |= was_needed[it.end] && is_head(step);
        it.is_needed |= proposal->needed[copy->index] && is_head(copy);
        it.last_copy = copy;
    }
    return it;
}

/* Whether a name that `reader` read would mean something else in the statement of `head`. */
static bool is_stale(const nh_proposal *proposal, const nh_step *named, const nh_step *reader,
                     const nh_step *head)
{
    for (int i = named->index + 1; i < head->index; i++) {
        const nh_step *step = proposal->program.steps[i];
        const bool rebinds = step->is_named && strcmp(step->name, named->name) == 0;
        const bool writes =
            i > reader->index && step->target && step->target->storage == named->storage;
        if (proposal->needed[i] && (rebinds || writes))
            return true;
    }
    return false;
}

/* The recursion ends soon, since the step's text is known to be short. */
static bool reads_stale_name(const nh_proposal *proposal, const nh_step *step, const nh_step *head)
{
    for (int k = 0; k < step->operand_count; k++) {
        const nh_step *operand = step->operands[k];
        if (operand->is_named ? is_stale(proposal, operand, step, head)
                              : reads_stale_name(proposal, operand, head))
            return true;
    }
    return false;
}

/* x = cast(x, f32), after the statement that made x, which then needs no quoting. */
static bool is_addition(const nh_step *copy)
{
    const nh_step *source = copy->operands[0];
    return copy->is_named && source && source->is_named && source->statement == copy->statement;
}

static bool append_code(nh_label *code, const nh_step *step, bool is_print)
{
    nh_label text;
    if (!nh_step_text(&text, step) ||
        strlen(code->text) + strlen(text.text) + sizeof "; print()" > sizeof text)
        return false;
    nh_label_append(code, is_print ? "%sprint(%s)" : "%s%s", *code->text ? "; " : "", text.text);
    return true;
}

static bool quote_statement(nh_line_edit *out, const nh_proposal *proposal, const statement *it)
{
    const nh_program *program = &proposal->program;
    *out = (nh_line_edit){it->is_needed ? NH_REPLACE_LINE : NH_REMOVE_LINE, it->line, it->name,
                          .code = {""}};
    if (!it->is_needed)
        return true;
    int first = it->last_copy->index;
    while (first > 0 && program->steps[first - 1]->statement == it->last_copy->statement)
        first--;
    if (is_addition(it->last_copy) && first + 1 == it->last_copy->index) {
        out->action = NH_ADD_AFTER_LINE;
        first++;
    }
    for (int i = first; i <= it->last_copy->index; i++) {
        const nh_step *step = program->steps[i];
        if (proposal->needed[i] && is_head(step) &&
            (!append_code(&out->code, step, it->is_print) ||
             reads_stale_name(proposal, step, step)))
            return false;
    }
    return true;
}

nh_status nh_proposal_quote(nh_remedy *remedy, const nh_proposal *proposal, nh_arena *arena,
                            nh_error *err)
{
    const nh_program *original = nh_ailing_program(proposal->ailment);
    bool *was_needed = NULL;
    NH_TRY(nh_find_needed(&was_needed, original, proposal->program.arena, err));
    NH_TRY(NH_NEW(remedy->edits, NH_MAX_LINE_EDITS, arena, err));
    int count = 0;
    for (statement it = {0}; it.end < original->count;) {
        it = statement_at(proposal, was_needed, it.end);
        if (it.is_needed ? !it.is_changed : !it.was_needed)
            continue;
        if (it.line == 0 || count == NH_MAX_LINE_EDITS ||
            !quote_statement(&remedy->edits[count++], proposal, &it))
            return NH_OK;
    }
    remedy->edit_count = count;
    return NH_OK;
}
