/* Judges generated programs on one backend, in this process, and counts the steps by verdict. On a
 * backend that is right, every violation and every suspect is a false alarm.
 *
 *     nanhound-soundness BACKEND STEPS [SEED [SCOPE]]
 *
 * SCOPE is JSON, as in a campaign's settings: {"ops": ["matmul"], "max_dim": 64}. The status is 1
 * if there was a violation or a suspect. The first case of each ID is printed. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "fuzz/programs/generate.h"
#include "lib/case/case.h"
#include "oracles/examine.h"

/* The generator's sizes grow with a campaign's age. This one is kept young, for speed. */
enum { OLDEST = 20000 };

typedef struct {
    int64_t programs, judged;
    int64_t by_op[NH_OP_COUNT][NH_VERDICT_COUNT];
    json_t *alarms; /* a count for each ID */
} tally;

static nh_status note_alarm(tally *all, const nh_outcome *outcome, const nh_finding *finding,
                            nh_error *err)
{
    const nh_trace *trace = &outcome->trace;
    const nh_record *record = nh_trace_record(trace, finding->step);
    const nh_label id = nh_finding_id(finding, trace, outcome->family);
    const int64_t earlier = nh_json_integer(all->alarms, id.text);
    json_object_set_new(all->alarms, id.text, json_integer(earlier + 1));
    if (earlier > 0)
        return NH_OK;
    const char *text = NULL;
    NH_TRY(nh_program_text(&text, trace->program, NH_HEXADECIMAL, trace->arena, err));
    printf("# %s %s", nh_verdict_names[finding->verdict], id.text);
    if (finding->count > 0)
        printf(": element %" PRId64 " is %s, and %s is allowed", finding->index,
               nh_element_label(&record->result, finding->index).text, finding->allowed.text);
    printf("\n%s\n", text);
    return NH_OK;
}

static nh_status count_outcome(tally *all, const nh_outcome *outcome, nh_error *err)
{
    const nh_program *program = outcome->trace.program;
    all->programs++;
    all->judged += nh_outcome_judged(outcome);
    for (int i = 0; i < program->count; i++) {
        const bool has_run = outcome->trace.records[i].routine;
        if (nh_step_is_judged(program->steps[i]))
            all->by_op[program->steps[i]->op][has_run ? NH_VERDICT_OK : NH_VERDICT_SKIPPED]++;
    }
    for (int i = 0; i < outcome->finding_count; i++) {
        const nh_finding *finding = &outcome->findings[i];
        all->by_op[finding->step->op][NH_VERDICT_OK]--;
        all->by_op[finding->step->op][finding->verdict]++;
        if (finding->verdict >= NH_VERDICT_SUSPECT)
            NH_TRY(note_alarm(all, outcome, finding, err));
    }
    return NH_OK;
}

static nh_status judge_programs(tally *all, nh_backend *backend, const nh_scope *scope,
                                int64_t steps, nh_random *random, nh_arena *arena, nh_error *err)
{
    const nh_runner runner = {.backend = backend, .skips_repeats = true};
    nh_generator *generator = NULL;
    NH_TRY(NH_NEW(generator, 1, arena, err));
    NH_TRY(nh_generator_init(generator, scope, backend, err));
    const nh_arena_mark mark = nh_arena_here(arena);
    while (all->judged < steps) {
        nh_program program;
        nh_outcome outcome;
        generator->age = all->programs % OLDEST;
        NH_TRY(nh_generate(&program, generator, random, arena, err));
        NH_TRY(nh_examine(&outcome, &program, &runner, NH_FOR_VERDICTS, arena, err));
        NH_TRY(count_outcome(all, &outcome, err));
        nh_arena_rewind(arena, mark);
    }
    return NH_OK;
}

static void print_row(const char *name, const int64_t *counts)
{
    printf("%-17s", name);
    for (int verdict = 0; verdict < NH_VERDICT_COUNT; verdict++)
        printf("%13" PRId64, counts[verdict]);
    printf("\n");
}

/* Rows of the op table that share a name are neighbours, and share a line. */
static void print_tally(const tally *all)
{
    int64_t totals[NH_VERDICT_COUNT] = {0};
    int64_t line[NH_VERDICT_COUNT] = {0};
    int64_t steps = 0;
    printf("%-17s", "op");
    for (int verdict = 0; verdict < NH_VERDICT_COUNT; verdict++)
        printf("%13s", nh_verdict_names[verdict]);
    printf("\n");
    for (int op = 0; op < NH_OP_COUNT; op++) {
        for (int verdict = 0; verdict < NH_VERDICT_COUNT; verdict++) {
            line[verdict] += all->by_op[op][verdict];
            totals[verdict] += all->by_op[op][verdict];
            steps += all->by_op[op][verdict];
        }
        if (steps == 0 ||
            (op + 1 < NH_OP_COUNT && strcmp(nh_ops[op].name, nh_ops[op + 1].name) == 0))
            continue;
        print_row(nh_ops[op].name, line);
        memset(line, 0, sizeof line);
        steps = 0;
    }
    print_row("total", totals);
    const char *id = NULL;
    json_t *count = NULL;
    json_object_foreach(all->alarms, id, count) {
        printf("alarm %s: %lld\n", id, json_integer_value(count));
    }
    printf("%" PRId64 " steps judged in %" PRId64 " programs and %.1f s of CPU\n", all->judged,
           all->programs, (double)clock() / CLOCKS_PER_SEC);
}

static nh_status read_count(int64_t *out, const char *text, nh_error *err)
{
    char *end = NULL;
    *out = strtoll(text, &end, 10);
    return *end || end == text || *out < 0 ? nh_fail(err, NH_BAD_VALUE, "'%s' is no count", text)
                                           : NH_OK;
}

static nh_status read_scope(nh_scope *out, const char *text, nh_error *err)
{
    json_t *settings = json_loads(text, 0, NULL);
    const nh_status status = json_is_object(settings)
                                 ? nh_scope_read(out, settings, err)
                                 : nh_fail(err, NH_BAD_VALUE, "the scope is no JSON object");
    json_decref(settings);
    return status;
}

static nh_status run(tally *all, int argc, char **argv, nh_arena *arena, nh_error *err)
{
    nh_spec spec;
    nh_scope scope;
    nh_backend backend;
    int64_t steps = 0;
    int64_t seed = 0;
    if (argc < 3 || argc > 5)
        return nh_fail(err, NH_BAD_VALUE, "usage: nanhound-soundness BACKEND STEPS [SEED [SCOPE]]");
    NH_TRY(nh_spec_parse(&spec, argv[1], err));
    if (spec.family == NH_FAMILY_REF)
        return nh_fail(err, NH_BAD_VALUE, "the reference is not judged");
    NH_TRY(read_count(&steps, argv[2], err));
    NH_TRY(read_count(&seed, argc > 3 ? argv[3] : "0", err));
    NH_TRY(read_scope(&scope, argc > 4 ? argv[4] : "{}", err));
    NH_TRY(nh_backend_open(&backend, &spec, err));
    const nh_status status =
        judge_programs(all, &backend, &scope, steps, &(nh_random){(uint64_t)seed}, arena, err);
    nh_backend_close(&backend);
    return status;
}

int main(int argc, char **argv)
{
    nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
    tally all = {.alarms = json_object()};
    nh_error err;
    const nh_status status = run(&all, argc, argv, &arena, &err);
    const bool has_alarms = json_object_size(all.alarms) > 0;
    if (status == NH_OK)
        print_tally(&all);
    else
        fprintf(stderr, "nanhound-soundness: %s\n", err.message);
    json_decref(all.alarms);
    nh_arena_clear(&arena);
    return status != NH_OK ? 2 : has_alarms;
}
