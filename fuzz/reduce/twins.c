#include "fuzz/reduce/twins.h"

#include "fuzz/reduce/passes.h"
#include "lib/program/rewrite.h"

static bool is_float_input(const nh_step *step)
{
    return nh_step_op(step)->form == NH_INPUT && !nh_step_is_literal(step) &&
           nh_is_float(step->dtype);
}

nh_dtype nh_twin_dtype(const nh_program *program)
{
    for (int i = 0; i < program->count; i++) {
        if (is_float_input(program->steps[i]))
            return program->steps[i]->dtype;
    }
    return NH_F32;
}

typedef struct {
    nh_dtype from, to;
} retyping;

/* Floats narrower than f32 are summed into f32 by a library, so their product says so. */
static nh_status retype(nh_step *draft, const nh_step *original, nh_program *program, void *context,
                        nh_error *err)
{
    const retyping *change = context;
    NH_TRY(nh_list_input(draft, original, program, NULL, err));
    if (is_float_input(original) && original->dtype == change->from) {
        draft->args.dtype = change->to;
        draft->args.has_dtype = true;
    } else if (original->dtype == nh_working_dtype(change->from) && original->operand_count > 0) {
        draft->args.dtype = nh_working_dtype(change->to);
        draft->args.has_dtype |=
            nh_step_op(original)->form == NH_SUM && change->to != nh_working_dtype(change->to);
    }
    return NH_OK;
}

/* Titles start with the op, and two ops may call one routine. */
static bool is_alike(const json_t *a, const json_t *b)
{
    const char *title = strchr(nh_json_string(a, "title"), ' ');
    const char *other = strchr(nh_json_string(b, "title"), ' ');
    return title && other && strcmp(title, other) == 0 &&
           nh_json_is(a, "verdict", nh_json_string(b, "verdict"));
}

json_t *nh_twin_seek(nh_case *twin, const nh_reduction_goal *goal, const nh_program *program,
                     nh_dtype dtype, const json_t *like, nh_arena *arena)
{
    retyping change = {nh_twin_dtype(program), dtype};
    nh_program retyped;
    const char *text = NULL;
    nh_error refusal; /* not every program can be had in another dtype */
    if (nh_program_rewrite(&retyped, program, retype, &change, arena, &refusal) != NH_OK ||
        nh_program_text(&text, &retyped, NH_HEXADECIMAL, arena, &refusal) != NH_OK ||
        nh_case_parse(twin, text, &(nh_parse_options){0}, arena, &refusal) != NH_OK)
        return NULL;
    nh_worker_retire(goal->worker);
    json_t *run = nh_goal_run(goal, text, NULL);
    json_t *found = NULL;
    NH_JSON_EACH(finding, run, "findings") {
        if (!found && is_alike(finding, like))
            found = json_incref(finding);
    }
    json_decref(run);
    return found;
}
