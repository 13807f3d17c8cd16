#include "oracles/events/remedy.h"

#include "lib/program/rewrite.h"
#include "lib/run/runner.h"
#include "oracles/events/chain.h"

typedef struct {
    nh_dtype narrow, wide;
    const bool *eligible; /* by step; NULL for all */
    nh_label names;       /* of the statements changed */
    const char *last_name;
    int name_count;
} widening;

enum { MOST_NAMES = 3 };

static nh_status widen(nh_step *draft, const nh_step *original, nh_program *program, void *context,
                       nh_error *err)
{
    widening *change = context;
    const bool is_input = nh_step_op(draft)->form == NH_INPUT;
    if (draft->op == NH_OP_LITERAL || original->dtype != change->narrow ||
        (!is_input && !draft->args.has_dtype) ||
        (change->eligible && !change->eligible[original->index]))
        return NH_OK;
    if (draft->name && draft->name != change->last_name && change->name_count++ < MOST_NAMES)
        nh_label_append(&change->names, "%s%.40s", change->last_name ? " and " : "", draft->name);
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

/* A wider dtype cannot change these, so they neither need it nor count against it. */
static bool is_structural(nh_cause cause)
{
    return cause == NH_BROADCAST_OUTER || cause == NH_ZERO_TIMES_ZERO || cause == NH_ZERO_EMPTY;
}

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
        is_cured = events.list[i].harmless || is_structural(events.list[i].cause);
    nh_arena_rewind(arena, mark);
    return is_cured;
}

static nh_dtype wider_than(nh_dtype dtype)
{
    if (nh_is_float(dtype))
        return dtype < NH_F32 ? NH_F32 : NH_F64;
    return dtype < NH_I32 ? NH_I32 : NH_I64;
}

/* First only what the root depends on, and then all: a product needs both factors widened. */
static bool find_widening(widening *out, const nh_trace *trace, const nh_step *root)
{
    bool *upstream = NULL;
    nh_error ignored;
    if (nh_program_upstream(&upstream, trace->program, root, trace->arena, &ignored) != NH_OK)
        return false;
    const bool *const choices[] = {upstream, NULL};
    for (nh_dtype wide = root->dtype; wider_than(wide) != wide;) {
        wide = wider_than(wide);
        for (int i = 0; i < NH_COUNT(choices); i++) {
            *out = (widening){root->dtype, wide, .eligible = choices[i]};
            if (cures(out, trace))
                return true;
        }
    }
    return false;
}

nh_remedy nh_remedy_find(const nh_events *events, const nh_event *event)
{
    static const char *const outcomes[NH_KIND_COUNT] = {
        [NH_KIND_NAN] = "every output is finite",
        [NH_KIND_INF] = "every output is finite",
        [NH_KIND_ZERO] = "no output loses a value",
        [NH_KIND_WRAP] = "nothing wraps",
        [NH_KIND_UNDEFINED] = "every output is defined",
        [NH_KIND_IMPRECISE] = "every output is precise",
    };
    nh_cause cause = event->cause;
    int64_t root = event->step->first_element + event->index;
    for (int64_t earlier = 0;
         cause != NH_BROADCAST_OUTER && (earlier = nh_chain_previous_birth(events, root)) >= 0;) {
        const nh_cause deeper = (nh_cause)__builtin_ctz(events->births[earlier]);
        if (deeper == NH_INF_INPUT) /* a mask, most likely: what was done with it is the mistake */
            break;
        cause = deeper;
        root = earlier;
    }
    const char *outcome = outcomes[nh_cause_table[event->cause].kind];
    widening change;
    if (is_structural(event->cause) ||
        !find_widening(&change, events->trace, nh_program_maker(events->trace->program, root)))
        return (nh_remedy){nh_label_format("%s", nh_cause_table[cause].remedy), false};
    return (nh_remedy){nh_label_format("with %s%s in %s %s", change.names.text,
                                       change.name_count > MOST_NAMES ? " and others" : "",
                                       nh_dtypes[change.wide].name, outcome),
                       true};
}
