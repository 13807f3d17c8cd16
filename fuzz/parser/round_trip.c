#include "fuzz/parser/round_trip.h"

#include "lib/run/runner.h"

/* Literals and views may move in the text, so they are compared through the steps that use them. */
static const nh_step *next_made(const nh_program *program, int *next)
{
    while (*next < program->count) {
        const nh_step *step = program->steps[(*next)++];
        const nh_form form = nh_step_op(step)->form;
        if (form != NH_VIEW && form != NH_OBSERVE && !nh_step_is_literal(step) && !step->is_inner &&
            step->role <= NH_ROLE_PRINTED)
            return step;
    }
    return NULL;
}

static bool same_bits(const nh_tensor *a, const nh_tensor *b)
{
    return a->dtype == b->dtype && nh_shape_equal(&a->shape, &b->shape) &&
           (nh_tensor_bytes(a) == 0 || memcmp(a->data, b->data, nh_tensor_bytes(a)) == 0);
}

static bool same_view(const nh_step *a, const nh_step *b)
{
    bool same =
        nh_shape_equal(nh_step_shape(a), nh_step_shape(b)) && a->layout.offset == b->layout.offset;
    for (int axis = 0; same && axis < a->layout.shape.rank; axis++)
        same = a->layout.strides[axis] == b->layout.strides[axis];
    return same;
}

static bool same_step(const nh_trace traces[2], const nh_step *a, const nh_step *b)
{
    const nh_record *first = nh_trace_record(&traces[0], a);
    const nh_record *second = nh_trace_record(&traces[1], b);
    const bool are_inputs = nh_step_op(a)->form == NH_INPUT && nh_step_op(b)->form == NH_INPUT;
    bool same = (a->op == b->op || are_inputs) && a->operand_count == b->operand_count &&
                same_bits(&first->result, &second->result) &&
                (!a->target || same_view(a->target, b->target));
    for (int k = 0; same && k < a->operand_count; k++)
        same = same_view(a->operands[k], b->operands[k]) && a->converted[k] == b->converted[k] &&
               same_bits(&first->operands[k].tensor, &second->operands[k].tensor);
    return same;
}

nh_status nh_require_same_runs(const nh_program *program, const nh_program *copy, nh_arena *arena,
                               nh_error *err)
{
    nh_trace traces[2];
    int next[2] = {0, 0};
    NH_TRY(nh_run(&traces[0], program, &(nh_runner){0}, arena, err));
    NH_TRY(nh_run(&traces[1], copy, &(nh_runner){0}, arena, err));
    for (;;) {
        const nh_step *a = next_made(program, &next[0]);
        const nh_step *b = next_made(copy, &next[1]);
        if (!a && !b)
            return NH_OK;
        if (!a || !b || !same_step(traces, a, b))
            return nh_fail_at(err, NH_BAD_VALUE, b ? b->loc : (nh_loc){0},
                              "the copy differs at its %s", b ? nh_step_op(b)->name : "end");
    }
}

nh_status nh_round_trip(const nh_program *program, nh_notation notation, nh_arena *arena,
                        nh_error *err)
{
    const char *text = NULL;
    nh_case copy;
    NH_TRY(nh_program_text(&text, program, notation, arena, err));
    nh_status status = nh_case_parse(&copy, text, &(nh_parse_options){0}, arena, err);
    if (status == NH_OK)
        status = nh_require_same_runs(program, &copy.program, arena, err);
    if (status != NH_OK)
        nh_error_append(err, "\n%s", text);
    return status;
}
