#include "oracles/events/remedy.h"

#include "lib/program/rewrite.h"
#include "lib/run/runner.h"
#include "oracles/events/chain.h"

typedef struct {
    nh_dtype narrow, wide;
    nh_label names; /* of the statements changed */
    const char *last_name;
    int name_count;
} widening;

enum { MOST_NAMES = 4 };

static nh_status widen(nh_step *draft, const nh_step *original, nh_program *program, void *context,
                       nh_error *err)
{
    widening *change = context;
    const bool is_input = nh_step_op(draft)->form == NH_INPUT;
    if (draft->op == NH_OP_LITERAL || original->dtype != change->narrow ||
        (!is_input && !draft->args.has_dtype))
        return NH_OK;
    if (draft->name && draft->name != change->last_name && change->name_count++ < MOST_NAMES)
        nh_label_append(&change->names, "%s%.40s", change->last_name ? ", " : "", draft->name);
    change->last_name = draft->name ? draft->name : change->last_name;
    if (!draft->args.data && draft->op != NH_OP_RAND && draft->op != NH_OP_RANDN) {
        draft->args.dtype = change->wide;
        return NH_OK;
    }
    /* These would have other values in another dtype, so they are cast. */
    nh_step source = *draft;
    source.is_output = false;
    draft->op = NH_OP_CAST;
    draft->args = (nh_args){.dtype = change->wide, .has_dtype = true};
    return nh_program_add(&draft->operands[0], program, &source, err);
}

/* Cured means that no event but a broadcast still does harm. */
static bool cures(widening *change, const nh_trace *original)
{
    nh_arena *arena = original->arena;
    const nh_arena_mark mark = nh_arena_here(arena);
    nh_error ignored;
    nh_program program;
    nh_trace trace;
    nh_events events;
    bool is_cured =
        nh_program_rewrite(&program, original->program, widen, change, arena, &ignored) == NH_OK &&
        change->name_count > 0 &&
        nh_run(&trace, &program, &(nh_runner){0}, arena, &ignored) == NH_OK &&
        nh_events_find(&events, &trace, NULL, &ignored) == NH_OK;
    for (int i = 0; is_cured && i < events.count; i++)
        is_cured = events.list[i].harmless || events.list[i].cause == NH_BROADCAST_OUTER;
    nh_arena_rewind(arena, mark);
    return is_cured;
}

static nh_dtype wider_than(nh_dtype dtype)
{
    if (nh_is_float(dtype))
        return dtype < NH_F32 ? NH_F32 : NH_F64;
    return dtype < NH_I32 ? NH_I32 : NH_I64;
}

nh_remedy nh_remedy_find(const nh_events *events, const nh_event *event)
{
    static const char *const outcomes[NH_KIND_COUNT] = {
        [NH_KIND_NAN] = "every output is finite",      [NH_KIND_INF] = "every output is finite",
        [NH_KIND_ZERO] = "no output loses a value",    [NH_KIND_WRAP] = "nothing wraps",
        [NH_KIND_UNDEFINED] = "every output is defined", [NH_KIND_IMPRECISE] = "every output is precise",
    };
    nh_cause cause = event->cause;
    int64_t root = event->step->first_element + event->index;
    for (int64_t earlier = root; earlier >= 0; earlier = nh_chain_previous_birth(events, earlier)) {
        cause = earlier == root ? cause : (nh_cause)__builtin_ctz(events->births[earlier]);
        root = earlier;
    }
    const char *outcome = outcomes[nh_cause_table[event->cause].kind];
    const nh_dtype narrow = nh_program_maker(events->trace->program, root)->dtype;
    for (nh_dtype wide = narrow; outcome && wider_than(wide) != wide;) {
        wide = wider_than(wide);
        widening change = {.narrow = narrow, .wide = wide};
        if (cures(&change, events->trace))
            return (nh_remedy){nh_label_format("with %s%s in %s %s", change.names.text,
                                               change.name_count > MOST_NAMES ? " and others" : "",
                                               nh_dtypes[wide].name, outcome),
                               true};
    }
    return (nh_remedy){nh_label_format("%s", nh_cause_table[cause].remedy), false};
}
