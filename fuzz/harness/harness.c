/* nanhound-harness: the libFuzzer process of a campaign. Its inputs are cases, and its mutator
 * makes only valid ones. It holds one backend, calls it directly and judges it.
 *
 * Started by hand it is a plain libFuzzer target for the backend in NANHOUND_BACKEND, or cpu, and
 * aborts on a violation. libFuzzer's interface has no context argument, hence the one global. */
#include "fuzz/harness/harness.h"

#include <stdlib.h>
#include <unistd.h>

#include "fuzz/harness/ledger.h"
#include "fuzz/programs/feedback.h"
#include "fuzz/programs/mutator.h"
#include "lib/base/clock.h"
#include "oracles/records/records.h"
#include "oracles/worker/process.h"

enum { MEMORY_CAP = 256 << 20 };
enum { MOST_PER_LEDGER = 4096, PROGRAMS_PER_REPEAT = 16 };
static const double seconds_between_ledgers = 0.5;

__attribute__((used,
               section("__libfuzzer_extra_counters"))) static uint8_t counters[NH_FEATURE_COUNT];

static struct {
    bool is_supervised;
    bool is_mutating; /* false while libFuzzer replays the corpus */
    bool skips_corpus;
    int64_t runs; /* 0 for no limit */
    json_t *avoided;
    double last_ledger;
    int64_t next_ledger; /* in programs */
    nh_harness_state *state;
    nh_channel channel;
    nh_backend backend;
    const nh_driver *own_driver; /* the backend's, which is called through `driver` */
    nh_driver driver;
    nh_generator generator;
    nh_arena arena;
    nh_ledger ledger;
    json_t *sightings; /* by finding ID */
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
static _Noreturn void give_up(const nh_error *err)
{
    if (self.is_supervised)
        nh_channel_send(&self.channel, json_pack("{s:o}", "declined", nh_json_text(err->message)));
    fprintf(stderr, "nanhound-harness: %s\n", err->message);
    _exit(EXIT_FAILURE);
}

/* Each hang costs a whole timeout, so a routine that is known to hang counts as missing. */
static const char *routine_unless_avoided(const nh_backend *backend, const nh_step *step)
{
    const char *routine = self.own_driver->routine(backend, step);
    if (!routine || json_object_size(self.avoided) == 0)
        return routine;
    const nh_label id = nh_fault_id(NH_FAULT_HANG, backend->spec.family, step->op, routine);
    return json_object_get(self.avoided, id.text) ? NULL : routine;
}

/* With this note the supervisor can count a crash that it already knows without replaying it. */
static nh_status run_noted(nh_backend *backend, const nh_call *call, nh_error *err)
{
    self.state->op = call->step->op;
    snprintf(self.state->routine, sizeof self.state->routine, "%s",
             self.own_driver->routine(backend, call->step));
    return self.own_driver->run(backend, call, err);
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
    self.own_driver = self.backend.driver;
    self.driver = *self.own_driver;
    self.driver.routine = routine_unless_avoided;
    self.driver.run = run_noted;
    self.backend.driver = &self.driver;
    return nh_generator_init(&self.generator, &scope, &self.backend, err);
}

static nh_status start(bool is_supervised, nh_error *err)
{
    static nh_harness_state unshared;
    void *shared = &unshared;
    if (is_supervised)
        NH_TRY(nh_process_attach(&self.channel, &shared, sizeof *self.state, err));
    self.is_supervised = is_supervised;
    self.state = shared;
    self.sightings = json_object();
    if (!is_supervised) {
        const char *name = getenv("NANHOUND_BACKEND");
        return open_backend(name ? name : "cpu", NULL, err);
    }
    json_t *orders = nh_channel_receive(&self.channel, -1);
    self.runs = nh_json_integer(orders, "runs");
    self.skips_corpus = nh_json_flag(orders, "skips_corpus");
    self.avoided = json_incref(json_object_get(orders, "avoided"));
    const nh_status status =
        open_backend(nh_json_string(orders, "backend"), json_object_get(orders, "settings"), err);
    json_decref(orders);
    return status;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer fixes the signature */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    nh_error err;
    nh_json_exit_without_memory("nanhound-harness", EXIT_FAILURE);
    if (start(*argc > 1 && strcmp((*argv)[1], NH_SUPERVISED_FLAG) == 0, &err) != NH_OK)
        give_up(&err);
    return 0;
}

/* Leaves the decoded text where the supervisor can find it after a crash. */
static bool parse(nh_program *out, const uint8_t *data, size_t size)
{
    const char *text = NULL;
    nh_arena_rewind(&self.arena, (nh_arena_mark){0});
    if (!nh_mutator_read(out, &text, &self.generator.scope, (nh_word){(const char *)data, size},
                         &self.arena))
        return false;
    memcpy(self.state->text, text, strlen(text) + 1);
    return true;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    nh_random random = {seed + ((uint64_t)self.state->programs << 32)};
    self.is_mutating = true;
    return nh_mutator_next(data, size, max_size, &self.generator, &random, &self.arena);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *parent, size_t parent_size, const uint8_t *donor,
                                 size_t donor_size, uint8_t *data, size_t max_size, unsigned seed)
{
    nh_random random = {seed + ((uint64_t)self.state->programs << 32)};
    self.is_mutating = true;
    return nh_mutator_cross(data, max_size, (nh_word){(const char *)parent, parent_size},
                            (nh_word){(const char *)donor, donor_size}, &self.generator, &random,
                            &self.arena);
}

/* A finding is offered at its 1st, 2nd, 4th... sighting, in case an earlier one did not replay. */
static void report_findings(const nh_outcome *outcome)
{
    for (int i = 0; i < outcome->finding_count; i++) {
        const nh_label id = nh_finding_id(&outcome->findings[i], &outcome->trace, outcome->family);
        nh_json_add(self.sightings, id.text, 1);
        const int64_t sightings = nh_json_integer(self.sightings, id.text);
        if (self.is_supervised && (sightings & (sightings - 1)) == 0)
            nh_channel_send(&self.channel,
                            json_pack("{s:s, s:s}", "candidate", self.state->text, "id", id.text));
        const nh_record *record = nh_trace_record(&outcome->trace, outcome->findings[i].step);
        self.state->wants_restart |=
            record->fault == NH_FAULT_ERROR || record->rerun.fault == NH_FAULT_ERROR;
        if (!self.is_supervised && outcome->findings[i].verdict == NH_VERDICT_VIOLATION) {
            fprintf(stderr, "nanhound-harness: violation %s in this case:\n%s", id.text,
                    self.state->text);
            abort();
        }
    }
}

/* A crash loses the ledger, so the first ones go early. With a number of runs they go by that
 * number alone, and the clock then has no say in what the campaign records. */
static bool is_ledger_due(void)
{
    return self.state->programs >= self.next_ledger ||
           (self.runs == 0 && nh_now() - self.last_ledger >= seconds_between_ledgers);
}

static void report_progress(void)
{
    const int64_t programs = self.state->programs;
    const bool is_done =
        self.state->stop || self.state->wants_restart || (self.runs > 0 && programs >= self.runs);
    if (!is_done && !is_ledger_due())
        return;
    self.next_ledger = programs + 1 + (programs < MOST_PER_LEDGER ? programs : MOST_PER_LEDGER);
    self.last_ledger = nh_now();
    const bool is_heard =
        nh_channel_send(&self.channel, json_pack("{s:o}", "ledger", nh_ledger_drain(&self.ledger)));
    if (is_done || !is_heard)
        _exit(EXIT_SUCCESS);
}

static void examine(const nh_program *program)
{
    const nh_runner runner = {.backend = &self.backend,
                              .watch = &self.state->watch,
                              .skips_repeats = self.state->programs % PROGRAMS_PER_REPEAT !=
                                               PROGRAMS_PER_REPEAT - 1};
    nh_outcome outcome;
    nh_error err;
    self.state->programs += self.is_mutating;
    if (nh_examine(&outcome, program, &runner, nh_feedback_depth(program), &self.arena, &err) !=
        NH_OK)
        return; /* only for want of memory; the next program may well fit */
    nh_feedback(counters, &outcome, &self.generator.scope);
    report_findings(&outcome);
    if (self.is_supervised && self.is_mutating) {
        self.state->judged += nh_outcome_judged(&outcome);
        self.state->skipped += outcome.tally[NH_VERDICT_SKIPPED];
        nh_ledger_note(&self.ledger, &outcome);
    }
}

/* The supervisor is served first: libFuzzer has by then saved the program before, whole. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    nh_program program;
    if (self.is_supervised)
        report_progress();
    counters[0] = 1; /* libFuzzer gives up if its first, empty input shows no feature */
    if ((self.is_mutating || !self.skips_corpus) && parse(&program, data, size))
        examine(&program);
    return 0;
}
