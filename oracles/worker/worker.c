#include "oracles/worker/worker.h"

#include "lib/base/clock.h"
#include "oracles/records/records.h"

enum { POLL_MILLISECONDS = 20, LOAD_SECONDS = 120, EXIT_SECONDS = 5 };

const char *nh_worker_name(const nh_worker *worker)
{
    return nh_json_string(worker->description, "name");
}

bool nh_worker_is_available(const nh_worker *worker)
{
    return nh_json_flag(worker->description, "available");
}

/* A worker's first message describes its backend. */
static nh_status launch(json_t **description, nh_process *process, const char *backend,
                        nh_error *err)
{
    const char *const arguments[] = {backend, NULL};
    NH_TRY(nh_process_start(
        process, &(nh_launch){"nanhound-worker", arguments, sizeof(nh_watch), NULL}, err));
    const double deadline = nh_now() + LOAD_SECONDS;
    *description = NULL;
    while (!*description && !process->channel.is_closed && nh_now() < deadline)
        *description = nh_channel_receive(&process->channel, POLL_MILLISECONDS);
    if (!*description) {
        const nh_label reason =
            process->channel.is_closed
                ? nh_label_format("while loading it, %s",
                                  nh_process_end(process, EXIT_SECONDS).description.text)
                : nh_label_format("it did not load in %d s", LOAD_SECONDS);
        *description = nh_record_backend(backend, NULL, reason.text);
    }
    if (!nh_json_flag(*description, "available"))
        nh_process_clear(process);
    return NH_OK;
}

nh_status nh_worker_start(nh_worker *worker, const char *backend, nh_limits limits, nh_error *err)
{
    nh_spec spec;
    *worker = (nh_worker){.limits = limits};
    NH_TRY(nh_spec_parse(&spec, backend, err));
    return launch(&worker->description, &worker->process, backend, err);
}

static nh_status ensure_running(nh_worker *worker, nh_error *err)
{
    if (worker->process.pid)
        return NH_OK;
    json_t *description = NULL;
    nh_process_clear(&worker->process);
    NH_TRY(launch(&description, &worker->process, nh_worker_name(worker), err));
    nh_status status = NH_OK;
    if (!worker->process.pid)
        status = nh_fail(err, NH_UNAVAILABLE, "%s did not start again: %s", nh_worker_name(worker),
                         nh_json_string(description, "reason"));
    json_decref(description);
    return status;
}

/* NULL if the process ended or hung. */
static json_t *await_reply(nh_worker *worker)
{
    nh_process *process = &worker->process;
    json_t *reply = NULL;
    while (!reply && !process->channel.is_closed &&
           !nh_process_is_hung(process, worker->limits.timeout))
        reply = nh_channel_receive(&process->channel, POLL_MILLISECONDS);
    return reply;
}

/* A hang may be a busy machine, and an end outside any call may come from an earlier case. Each
 * counts only if it happens again in a fresh process; `doubted` is the step that had its chance. */
static nh_status note_fatality(json_t *fatalities, int *doubted, nh_worker *worker, nh_error *err)
{
    const bool is_hung = !worker->process.channel.is_closed;
    const nh_ending ending = nh_process_end(&worker->process, is_hung ? 0 : EXIT_SECONDS);
    if ((is_hung || ending.step < 0) && !ending.in_decoy && *doubted != ending.step) {
        *doubted = ending.step;
        return NH_OK;
    }
    if (ending.step < 0)
        return nh_fail(err, NH_BACKEND_FAILED,
                       "the worker for %s failed outside any backend call: %s",
                       nh_worker_name(worker), ending.description.text);
    const nh_label detail =
        is_hung ? nh_label_format(
                      "it passed the timeout of %g s twice, the second time in a fresh process",
                      worker->limits.timeout)
                : ending.description;
    const nh_fault fault = is_hung ? NH_FAULT_HANG : NH_FAULT_CRASH;
    json_array_append_new(fatalities, json_pack("{s:i, s:i, s:o}", "step", ending.step, "fault",
                                                ending.in_decoy ? NH_NO_FAULT : fault, "detail",
                                                nh_json_text(detail.text)));
    return NH_OK;
}

static nh_status exchange(json_t **reply, nh_worker *worker, json_t *message, nh_error *err)
{
    int doubted = INT_MIN;
    for (*reply = NULL; !*reply;) {
        NH_TRY(ensure_running(worker, err));
        nh_channel_send(&worker->process.channel, json_incref(message));
        *reply = await_reply(worker);
        if (!*reply)
            NH_TRY(note_fatality(json_object_get(message, "fatalities"), &doubted, worker, err));
    }
    return NH_OK;
}

/* A path need not be UTF-8, as a JSON string must. */
static json_t *path_bytes(const char *path)
{
    json_t *bytes = json_array();
    for (; path && *path; path++)
        json_array_append_new(bytes, json_integer((unsigned char)*path));
    return bytes;
}

nh_status nh_worker_examine(json_t **run, nh_worker *worker, const nh_request *request,
                            nh_error *err)
{
    json_t *message = json_pack("{s:o, s:o, s:i, s:I, s:[]}", "text", nh_json_text(request->text),
                                "folder", path_bytes(request->folder), "depth", request->depth,
                                "memory_cap", (json_int_t)worker->limits.memory_cap, "fatalities");
    if (request->questions)
        json_object_set(message, "questions", request->questions);
    nh_status status = exchange(run, worker, message, err);
    json_decref(message);
    NH_TRY(status);
    const json_t *error = json_object_get(*run, "error");
    if (error) {
        const nh_loc loc = {(int)nh_json_integer(error, "line"),
                            (int)nh_json_integer(error, "column")};
        status = nh_fail_at(err, (nh_status)nh_json_integer(*run, "status"), loc, "%s",
                            nh_json_string(error, "message"));
        json_decref(*run);
        *run = NULL;
    }
    /* A backend that wrote astray or failed may have spoilt its own state. */
    NH_JSON_EACH(finding, *run, "findings") {
        if (!nh_json_is(finding, "oracle", "envelope"))
            nh_worker_retire(worker);
    }
    return status;
}

void nh_worker_retire(nh_worker *worker)
{
    nh_process_clear(&worker->process);
}

void nh_worker_clear(nh_worker *worker)
{
    nh_process_clear(&worker->process);
    json_decref(worker->description);
    worker->description = NULL;
}
