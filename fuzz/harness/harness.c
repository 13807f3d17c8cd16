/* nanhound-harness: the libFuzzer process of a campaign. Its inputs are cases, and its mutator
 * makes only valid ones. It holds one backend, calls it directly and judges it.
 *
 * libFuzzer chooses the parents and keeps the corpus, but one of its rounds costs more than a small
 * program. So in a campaign the mutator runs a whole batch itself. It stops at a program with a new
 * class of call, and the test function then only shows libFuzzer that class.
 *
 * Started by hand it is a plain libFuzzer target for the backend in NANHOUND_BACKEND, or cpu, and
 * aborts on a violation. libFuzzer's interface has no context argument, hence the one global. */
#include "fuzz/harness/harness.h"

#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "fuzz/harness/footprint.h"
#include "fuzz/harness/input_search.h"
#include "fuzz/programs/batch.h"
#include "fuzz/programs/cost.h"
#include "fuzz/programs/event_filter.h"
#include "lib/base/clock.h"
#include "lib/parallel/threads.h"
#include "oracles/kernels.h"

enum {
    MEMORY_CAP = 256 << 20,
    PROGRAMS_PER_REPEAT = 16,
    DEAR_PROGRAMS_PER_FENCE = 4,
    BATCH_SIZE = 32,
    PARENT_ODDS = 4,
    SECONDS_BETWEEN_SCANS = 20
};

/* A program of this cost may well be cut short by the campaign's end. */
static const double long_cost = 5e6;

__attribute__((used,
               section("__libfuzzer_extra_counters"))) static uint8_t counters[NH_CALL_CLASSES];

static struct {
    nh_backend backend;
    nh_generator generator;
    nh_arena arena;
    int64_t age_at_start, programs;
    int shown; /* a class of call, to libFuzzer at the end of its round */

    /* The rest is for a campaign. */
    nh_harness_state *state; /* NULL without one */
    nh_supervisor_link supervisor;
    nh_corpus corpus;
    nh_event_filter event_filter;
    nh_footprint footprint;
    bool has_declined_renewal;
    enum { FROM_ENGINE, FROM_MUTATOR, FROM_CORPUS } source; /* of the current input */
    bool has_spared;                                        /* a call of the current program */
    double last_scan;
} self = {.arena.cap = MEMORY_CAP};

/* libFuzzer brings a sanitizer's runtime, which would spend a second on each crash of a backend to
 * print a stack that the supervisor has no use for. */
/* NOLINTBEGIN(bugprone-reserved-identifier): the runtime looks for this name */
NH_API const char *__ubsan_default_options(void);
const char *__ubsan_default_options(void)
{
    return "symbolize=0";
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* libFuzzer takes exit() for a crash. */
static _Noreturn void give_up(const char *kind, const nh_error *err)
{
    if (self.state)
        nh_supervisor_tell(&self.supervisor, kind, err);
    fprintf(stderr, "nanhound-harness: %s\n", err->message);
    _exit(EXIT_FAILURE);
}

static nh_status open_backend(const char *name, const json_t *settings, nh_error *err)
{
    nh_spec spec;
    nh_scope scope;
    NH_TRY(nh_spec_parse(&spec, name, err));
    if (spec.family == NH_FAMILY_REF)
        return nh_fail(err, NH_UNSUPPORTED, "the reference is not judged");
    NH_TRY(nh_scope_read(&scope, settings, err));
    NH_TRY(nh_backend_open(&self.backend, &spec, err));
    return nh_generator_init(&self.generator, &scope, &self.backend, err);
}

/* A search steers itself, so it never returns to the engine. */
static nh_status seek(nh_error *err)
{
    nh_spec spec;
    NH_TRY(nh_spec_parse(&spec, nh_json_string(self.supervisor.orders, "backend"), err));
    const bool is_reference = spec.family == NH_FAMILY_REF;
    if (!is_reference)
        NH_TRY(nh_backend_open(&self.backend, &spec, err));
    nh_search_inputs(&self.supervisor, is_reference ? NULL : &self.backend, err);
    give_up("failed", err);
}

static nh_status start(bool is_supervised, nh_error *err)
{
    if (!is_supervised) {
        const char *name = getenv("NANHOUND_BACKEND");
        return open_backend(name ? name : "cpu", NULL, err);
    }
    nh_path folder;
    NH_TRY(nh_supervisor_attach(&self.supervisor, err));
    const json_t *orders = self.supervisor.orders;
    self.state = self.supervisor.state;
    if (json_object_get(orders, "case"))
        return seek(err);
    self.age_at_start = nh_json_integer(orders, "age");
    self.last_scan = nh_now();
    NH_TRY(nh_path_from_json(&folder, json_object_get(orders, "corpus"), err));
    NH_TRY(nh_corpus_init(&self.corpus, &self.state->carried.corpus, folder.text, err));
    NH_TRY(
        open_backend(nh_json_string(orders, "backend"), json_object_get(orders, "settings"), err));
    /* So a kernel is listed even if no program calls it. */
    for (int i = 0; i < self.generator.choice_count; i++) {
        const nh_choice *it = &self.generator.choices[i];
        nh_kernels_entry(nh_statistics_kernels(&self.supervisor.statistics),
                         it->declaration ? it->declaration->formula.name : nh_ops[it->op].name);
    }
    return NH_OK;
}

/* Left to itself, glibc raises both limits to the largest block that it has freed, and then keeps
 * what the largest program needed. */
static void return_large_blocks(void)
{
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer fixes the signature */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    nh_error err;
    return_large_blocks();
    nh_threads_limit(1); /* a campaign uses more cores by running more jobs */
    nh_json_exit_without_memory("nanhound-harness", EXIT_FAILURE);
    if (start(*argc > 1 && strcmp((*argv)[1], NH_SUPERVISED_FLAG) == 0, &err) != NH_OK)
        give_up("declined", &err);
    if (self.state)
        self.state->has_loaded = true;
    return 0;
}

static bool is_only_job(void)
{
    return nh_json_integer(json_object_get(self.supervisor.orders, "settings"), "jobs") <= 1;
}

/* Other jobs' entries are looked for now and then. */
static void scan_for_entries(void)
{
    if (!is_only_job() && nh_now() - self.last_scan > SECONDS_BETWEEN_SCANS) {
        self.last_scan = nh_now();
        nh_corpus_scan(&self.corpus);
    }
}

/* A new process draws other programs, so a campaign that must repeat exactly keeps its own. */
static void tend_memory(void)
{
    if (!nh_footprint_tend(&self.footprint, nh_now()) || self.has_declined_renewal)
        return;
    if (self.supervisor.runs == 0 || !is_only_job()) {
        self.state->wants_renewal = true;
        return;
    }
    nh_error warning;
    nh_error_set(&warning, (nh_loc){0},
                 "a job's memory has grown, and with --runs it is not renewed; use --time for a "
                 "long campaign");
    nh_supervisor_tell(&self.supervisor, "warning", &warning);
    self.has_declined_renewal = true;
}

/* Entries take turns with new programs, so that a large corpus never holds up a short start.
 * Returns the entry's size, or 0 for none. */
static size_t feed_entry(uint8_t *data, size_t max_size)
{
    if (!self.state || self.source == FROM_CORPUS)
        return 0;
    while (nh_corpus_has_waiting(&self.corpus)) {
        nh_word text;
        nh_error problem;
        nh_arena_rewind(&self.arena, (nh_arena_mark){0});
        if (nh_corpus_take(&text, &self.corpus, &self.arena, &problem) != NH_OK) {
            nh_supervisor_tell(&self.supervisor, "warning", &problem);
        } else if (text.length <= max_size) {
            self.source = FROM_CORPUS;
            memcpy(data, text.start, text.length);
            return text.length;
        }
    }
    return 0;
}

/* A repeat's decoy cannot be spared, so a routine that has ended a process gets no repeats. */
static bool spares(void *context, const nh_step *step, const nh_record *record)
{
    nh_runner *runner = context;
    nh_crash_filter *filter = &self.state->carried.crash_filter;
    const bool is_spared = nh_crash_filter_spare(filter, step, record);
    runner->skips_repeats |= filter->is_pending;
    self.has_spared |= is_spared;
    self.state->spared += is_spared && self.source == FROM_MUTATOR;
    return is_spared;
}

/* A campaign makes the further calls for a share of its programs. A fence shows a read past an
 * array's end, which small calls mostly make as large ones do. */
static nh_runner next_runner(const nh_program *program, double cost)
{
    const bool is_dear = nh_costs_more(program, cost, NH_MOST_KEPT_COST);
    return (nh_runner){.backend = &self.backend,
                       .skips_repeats = self.programs % PROGRAMS_PER_REPEAT != 0,
                       .skips_fences = is_dear && self.programs % DEAR_PROGRAMS_PER_FENCE != 0};
}

/* It fails only for want of memory, and the next program may well fit. */
static bool examine(nh_outcome *out, const nh_program *program, double cost,
                    const nh_runner *runner)
{
    nh_error ignored;
    return nh_examine(out, program, runner, NH_FOR_VERDICTS, &self.arena, &ignored) == NH_OK &&
           (!nh_event_filter_passes(&self.event_filter, &out->trace, cost) ||
            nh_outcome_find_births(out, &ignored) == NH_OK);
}

/* With every check, so that an artifact replays. Only a campaign has a use for events. */
static void test_alone(const nh_test_case *test_case)
{
    nh_outcome outcome;
    nh_error ignored;
    self.programs++;
    const nh_program *program = &test_case->program;
    const nh_runner runner = {.backend = &self.backend};
    if (nh_examine(&outcome, program, &runner, NH_FOR_VERDICTS, &self.arena, &ignored) != NH_OK)
        return;
    self.shown = nh_call_class(&outcome.trace, nh_program_cost(program));
    for (int i = 0; i < outcome.finding_count; i++) {
        if (outcome.findings[i].verdict != NH_VERDICT_VIOLATION)
            continue;
        fprintf(stderr, "nanhound-harness: violation %s in this case:\n%s",
                nh_finding_id(&outcome.findings[i], &outcome.trace, outcome.family).text,
                test_case->text.start);
        abort();
    }
}

/* For the supervisor to find after a crash. */
static void exhibit(const nh_test_case *test_case)
{
    nh_harness_state *state = self.state;
    const nh_program *program = &test_case->program;
    state->cost = nh_program_cost(program);
    if (state->cost > long_cost)
        nh_supervisor_report(&self.supervisor, true);
    memcpy(state->text, test_case->text.start, test_case->text.length + 1);
    state->op_count = 0;
    for (int i = 0; i < program->count; i++) {
        if (nh_step_is_judged(program->steps[i]))
            state->op_steps[state->op_count++] = i;
    }
}

static void offer(nh_word input, int call_class, bool is_new)
{
    nh_error err;
    bool is_kept = false;
    if (nh_corpus_offer(&is_kept, &self.corpus, input, call_class, is_new, &err) != NH_OK) {
        nh_supervisor_report(&self.supervisor, true);
        give_up("failed", &err);
    }
    if (is_kept)
        self.shown = call_class;
}

/* `input` is the case as libFuzzer knows it. A program with a spared call stays out of the history,
 * since a worker would make that call. */
static void test_in_campaign(const nh_test_case *test_case, nh_word input)
{
    const bool is_new = self.source == FROM_MUTATOR;
    nh_outcome outcome;
    exhibit(test_case);
    self.state->programs = self.programs += is_new;
    self.has_spared = false;
    nh_runner runner = next_runner(&test_case->program, self.state->cost);
    runner.watch = &self.state->watch;
    runner.spares = spares;
    runner.context = &runner;
    if (!examine(&outcome, &test_case->program, self.state->cost, &runner))
        return;
    nh_supervisor_note(&self.supervisor, &outcome, is_new);
    offer(input, nh_call_class(&outcome.trace, self.state->cost), is_new);
    if (!self.has_spared)
        nh_history_add(&self.state->history, test_case->text);
}

/* Leaves in `data` the case that was kept, or else the last with no spared call, since the built-in
 * engine breeds from it next. Returns its size, or 0 for none. */
static size_t run_batch(uint8_t *data, size_t max_size, const nh_batch *batch, nh_random *random)
{
    const bool is_single = !self.state || nh_corpus_has_waiting(&self.corpus);
    size_t size = 0;
    self.source = FROM_MUTATOR;
    for (int left = is_single ? 1 : BATCH_SIZE; left > 0 && !self.shown; left--) {
        nh_test_case child;
        self.generator.age = self.age_at_start + self.programs;
        if (!nh_batch_next(&child, batch, max_size, random))
            continue;
        if (self.state) {
            tend_memory();
            test_in_campaign(&child, child.text);
            nh_supervisor_report(&self.supervisor, false);
        }
        if (self.shown || !self.has_spared) {
            size = child.text.length;
            memcpy(data, child.text.start, size);
        }
    }
    return size;
}

static nh_random random_for(unsigned seed)
{
    return (nh_random){seed + ((uint64_t)self.programs << 32)};
}

/* With no coverage to climb, a bred program is worth no more than a new one and takes longer to
 * make. So most of a campaign's batches have no parent. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    const size_t fed = feed_entry(data, max_size);
    if (fed > 0)
        return fed;
    nh_random random = random_for(seed);
    const bool has_parent = !self.state || nh_random_one_in(&random, PARENT_ODDS);
    const nh_batch batch = nh_batch_of((nh_word){(const char *)data, has_parent ? size : 0},
                                       &self.generator, &self.arena);
    const size_t written = run_batch(data, max_size, &batch, &random);
    return written ? written : size;
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *parent, size_t parent_size, const uint8_t *donor,
                                 size_t donor_size, uint8_t *data, size_t max_size, unsigned seed)
{
    nh_random random = random_for(seed);
    nh_batch batch;
    if ((self.state && nh_corpus_has_waiting(&self.corpus)) ||
        !nh_batch_of_pair(&batch, (nh_word){(const char *)parent, parent_size},
                          (nh_word){(const char *)donor, donor_size}, &self.generator, &random,
                          &self.arena))
        return 0;
    return run_batch(data, max_size, &batch, &random);
}

static void test(nh_word input)
{
    nh_test_case test_case;
    nh_arena_rewind(&self.arena, (nh_arena_mark){0});
    if ((self.source == FROM_CORPUS && nh_corpus_recall(&self.shown, &self.corpus, input)) ||
        !nh_test_case_read(&test_case, input, &self.generator.scope, &self.arena))
        return;
    if (self.state)
        test_in_campaign(&test_case, input);
    else
        test_alone(&test_case);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    memset(counters, 0, sizeof counters); /* not every engine does */
    if (self.state) {
        nh_supervisor_report(&self.supervisor, false);
        scan_for_entries();
    }
    if (!self.state || self.source != FROM_MUTATOR)
        test((nh_word){(const char *)data, size});
    counters[self.shown] = 1;
    counters[NH_NO_CALL_CLASS] = 1; /* libFuzzer gives up if its first, empty input shows nothing */
    self.shown = NH_NO_CALL_CLASS;
    return 0;
}
