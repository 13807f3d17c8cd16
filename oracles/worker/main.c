/* nanhound-worker BACKEND: loads one backend, and examines the cases that its supervisor sends. */
#include <stdlib.h>

#include "config.h"
#include "oracles/evidence/evidence.h"
#include "oracles/records/chains.h"
#include "oracles/records/records.h"
#include "oracles/worker/process.h"
#include "oracles/worker/warm_up.h"

typedef struct {
    const char *name;
    nh_backend *backend; /* NULL for the reference */
    nh_watch *watch;
    nh_channel channel;
    nh_arena arena;
} server;

static nh_status read_fatalities(nh_runner *runner, const json_t *request, nh_arena *arena,
                                 nh_error *err)
{
    nh_fatality *fatalities = NULL;
    NH_TRY(NH_NEW(fatalities, (int64_t)json_array_size(json_object_get(request, "fatalities")),
                  arena, err));
    runner->fatalities = fatalities;
    NH_JSON_EACH(item, request, "fatalities") {
        fatalities[runner->fatality_count++] =
            (nh_fatality){(int)nh_json_integer(item, "step"),
                          (nh_fault)nh_json_integer(item, "fault"), nh_json_string(item, "detail")};
    }
    return NH_OK;
}

static nh_status parse_case(nh_case *out, const json_t *request, nh_arena *arena, nh_error *err)
{
    nh_path *folder = NULL;
    NH_TRY(NH_NEW(folder, 1, arena, err));
    NH_TRY(nh_path_from_json(folder, json_object_get(request, "folder"), err));
    return nh_case_parse(out, nh_json_string(request, "text"),
                         &(nh_parse_options){.folder = *folder->text ? folder->text : NULL}, arena,
                         err);
}

static nh_status warm_up(json_t **out, server *self, const nh_program *program,
                         const json_t *request, nh_error *err)
{
    const nh_runner runner = {
        .backend = self->backend, .watch = self->watch, .skips_repeats = true};
    const nh_step *step = program->steps[nh_json_integer(request, "step")];
    NH_TRY(nh_json_is(request, "warm_up", "backend")
               ? nh_warm_up_backend(&runner, step, &self->arena, err)
               : nh_warm_up_routine(&runner, step, &self->arena, err));
    *out = json_object();
    return NH_OK;
}

static nh_status answer(json_t **out, server *self, const json_t *request, nh_error *err)
{
    nh_runner runner = {.backend = self->backend,
                        .watch = self->watch,
                        .skips_repeats = nh_json_flag(request, "skips_repeats")};
    const nh_depth depth = (nh_depth)nh_json_integer(request, "depth");
    nh_case parsed;
    nh_outcome outcome;
    nh_questions asked;
    json_t *expectations = NULL;
    self->arena.cap = (size_t)nh_json_integer(request, "memory_cap");
    self->arena.has_option = nh_json_flag(request, "has_memory_option");
    NH_TRY(read_fatalities(&runner, request, &self->arena, err));
    NH_TRY(parse_case(&parsed, request, &self->arena, err));
    if (json_object_get(request, "warm_up"))
        return warm_up(out, self, &parsed.program, request, err);
    NH_TRY(nh_questions_ask(&asked, &parsed, json_object_get(request, "questions"), err));
    NH_TRY(nh_examine(&outcome, &parsed.program, &runner, depth, &self->arena, err));
    if (depth >= NH_FOR_EVENTS)
        NH_TRY(nh_record_expectations(&expectations, &parsed, &outcome,
                                      self->backend ? self->name : NULL, err));
    *out = nh_record_run(&outcome, self->name);
    if (nh_json_flag(request, "wants_evidence"))
        nh_evidence_add(*out, &outcome);
    if (expectations)
        json_object_set_new(*out, "expectations", expectations);
    if (!self->backend)
        json_object_set_new(*out, "printed", nh_record_printed(&parsed, &outcome.trace));
    const nh_status status = nh_record_add_answers(*out, &asked, &outcome.events, err);
    if (status != NH_OK)
        json_decref(*out);
    return status;
}

static void serve(server *self)
{
    for (json_t *request = NULL; (request = nh_channel_receive(&self->channel, -1));) {
        json_t *reply = NULL;
        nh_error err;
        const nh_status status = answer(&reply, self, request, &err);
        if (status != NH_OK)
            reply = json_pack("{s:i, s:o}", "status", status, "error", nh_record_error(&err));
        nh_channel_send(&self->channel, reply);
        nh_arena_rewind(&self->arena, (nh_arena_mark){0});
        json_decref(request);
    }
}

static void open_and_serve(server *self)
{
    nh_backend backend = {
        .version = nh_label_format("nanhound %s with MPFR %s", NH_VERSION, mpfr_get_version()),
        .hardware = nh_host_label(),
    };
    nh_error err;
    nh_spec spec;
    nh_status status = nh_spec_parse(&spec, self->name, &err);
    if (status == NH_OK && spec.family != NH_FAMILY_REF) {
        status = nh_backend_open(&backend, &spec, &err);
        self->backend = &backend;
    }
    nh_channel_send(&self->channel,
                    nh_record_backend(self->name, status == NH_OK ? &backend : NULL, err.message));
    if (status == NH_OK)
        serve(self);
    if (status == NH_OK && self->backend)
        nh_backend_close(&backend);
    self->backend = NULL;
}

int main(int argc, char **argv)
{
    server self = {.name = argc > 1 ? argv[1] : ""};
    void *shared = NULL;
    nh_error err;
    nh_json_exit_without_memory("nanhound-worker", EXIT_FAILURE);
    if (nh_process_attach(&self.channel, &shared, sizeof(nh_watch), &err) != NH_OK) {
        fprintf(stderr, "nanhound-worker: %s\n", err.message);
        return EXIT_FAILURE;
    }
    self.watch = shared;
    open_and_serve(&self);
    nh_arena_clear(&self.arena);
    nh_channel_clear(&self.channel);
    return EXIT_SUCCESS;
}
