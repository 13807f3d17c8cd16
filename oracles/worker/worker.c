#include "oracles/worker/worker.h"

#include <math.h>

#include "lib/base/clock.h"
#include "oracles/records/records.h"

enum { POLL_MILLISECONDS = 20, EXIT_SECONDS = 5 };

/* For a routine's first call, once the backend has answered another. */
enum { LEAST_FIRST_CALL_SECONDS = 10, FIRST_CALL_TIMEOUTS = 3 };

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
    const double deadline = nh_now() + NH_LOAD_SECONDS;
    *description = NULL;
    while (!*description && !process->channel.is_closed && nh_now() < deadline)
        *description = nh_channel_receive(&process->channel, POLL_MILLISECONDS);
    if (!*description) {
        const nh_label reason =
            process->channel.is_closed
                ? nh_label_format("while loading it, %s",
                                  nh_process_end(process, EXIT_SECONDS).description.text)
                : nh_label_format("it did not load in %d s", NH_LOAD_SECONDS);
        *description = nh_record_backend(backend, NULL, reason.text);
    }
    if (!nh_json_flag(*description, "available"))
        nh_process_clear(process);
    return NH_OK;
}

nh_status nh_worker_start(nh_worker *worker, const char *backend, nh_limits limits, nh_error *err)
{
    *worker = (nh_worker){.limits = limits};
    NH_TRY(nh_spec_check(backend, err));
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

double nh_worker_patience(const nh_worker *worker, double timeout)
{
    return timeout + 2 * worker->slow_start;
}

/* One request, through as many processes as it takes. */
typedef struct {
    nh_worker *worker;
    const nh_request *request;
    json_t *message;
    int doubted; /* the step that has had its first chance, or -1 for the time outside any call */
} exchange;

/* The reply is NULL if the process ended or hung. */
static nh_status ask(json_t **reply, const exchange *self, double timeout, nh_error *err)
{
    const nh_request *request = self->request;
    nh_process *process = &self->worker->process;
    *reply = NULL;
    NH_TRY(ensure_running(self->worker, err));
    self->worker->is_used = true;
    nh_channel_send(&process->channel, json_incref(self->message));
    while (!(*reply = nh_channel_receive(&process->channel, POLL_MILLISECONDS)) &&
           !process->channel.is_closed && !nh_process_is_hung(process, timeout)) {
        if (request->keeps_waiting && !request->keeps_waiting(request->context)) {
            nh_process_end(process, 0);
            return nh_fail(err, NH_UNAVAILABLE, "%s was given up before it answered",
                           nh_worker_name(self->worker));
        }
    }
    return NH_OK;
}

static nh_status warm_up(bool *is_hung, const exchange *self, const char *part, double timeout,
                         nh_error *err)
{
    nh_worker *worker = self->worker;
    json_t *reply = NULL;
    NH_TRY(ensure_running(worker, err));
    const double start = nh_now();
    json_object_update_new(self->message,
                           json_pack("{s:s, s:i}", "warm_up", part, "step", self->doubted));
    const nh_status status = ask(&reply, self, timeout, err);
    json_object_del(self->message, "warm_up");
    NH_TRY(status);
    *is_hung = !reply && !worker->process.channel.is_closed;
    if (!reply)
        nh_process_end(&worker->process, 0);
    else if (nh_now() - start > nh_hasty_timeout(worker->limits.timeout))
        worker->slow_start = fmax(worker->slow_start, nh_now() - start);
    json_decref(reply);
    return NH_OK;
}

static void add_fatality(const exchange *self, int step, nh_fault fault, nh_label detail)
{
    json_array_append_new(json_object_get(self->message, "fatalities"),
                          json_pack("{s:i, s:i, s:o}", "step", step, "fault", fault, "detail",
                                    nh_json_text(detail.text)));
}

/* Readies a fresh process for the step's second chance. A routine that never answers gets none. */
static nh_status doubt_hang(exchange *self, int step, nh_error *err)
{
    const double patience =
        fmax(LEAST_FIRST_CALL_SECONDS, FIRST_CALL_TIMEOUTS * self->worker->limits.timeout);
    bool is_hung = false;
    self->doubted = step;
    nh_process_clear(&self->worker->process);
    NH_TRY(warm_up(&is_hung, self, "backend", fmax(patience, NH_LOAD_SECONDS), err));
    NH_TRY(warm_up(&is_hung, self, "routine", patience, err));
    if (is_hung)
        add_fatality(self, step, NH_FAULT_HANG,
                     nh_label_format("in a fresh process, even a small call of this op gave no "
                                     "answer in %g s",
                                     patience));
    return NH_OK;
}

/* An end outside any call may come from an earlier case, and a kill from anyone, so these too count
 * only the second time. */
static nh_status take_ending(exchange *self, nh_error *err)
{
    nh_worker *worker = self->worker;
    const bool is_hung = !worker->process.channel.is_closed;
    const nh_ending ending = nh_process_end(&worker->process, is_hung ? 0 : EXIT_SECONDS);
    if (ending.step < 0 && self->doubted == ending.step)
        return nh_fail(err, NH_BACKEND_FAILED,
                       "the worker for %s failed outside any backend call: %s",
                       nh_worker_name(worker), ending.description.text);
    if (ending.step < 0 || (ending.was_killed && self->doubted != ending.step))
        self->doubted = ending.step;
    else if (ending.in_decoy)
        add_fatality(self, ending.step, NH_NO_FAULT, ending.description);
    else if (!is_hung)
        add_fatality(self, ending.step, NH_FAULT_CRASH, ending.description);
    else if (self->doubted != ending.step && !self->request->is_hasty)
        return doubt_hang(self, ending.step, err);
    else
        add_fatality(self, ending.step, NH_FAULT_HANG,
                     nh_label_format("it passed the timeout of %g s twice, the second time in a "
                                     "fresh process that had answered a small call",
                                     worker->limits.timeout));
    return NH_OK;
}

static nh_status obtain_reply(json_t **reply, exchange *self, nh_error *err)
{
    if (self->request->has_hung)
        NH_TRY(doubt_hang(self, self->request->hung_step, err));
    for (*reply = NULL; !*reply;) {
        NH_TRY(
            ask(reply, self, nh_worker_patience(self->worker, self->worker->limits.timeout), err));
        if (!*reply)
            NH_TRY(take_ending(self, err));
    }
    return NH_OK;
}

/* A backend that wrote astray or failed may have spoilt its own state. */
static bool may_be_spoilt(const nh_worker *worker, const json_t *finding)
{
    if (nh_json_is(finding, "oracle", "error"))
        return !nh_json_flag(worker->description, "survives_errors");
    return !nh_json_is(finding, "oracle", "envelope") && !nh_json_is(finding, "oracle", "shape") &&
           !nh_json_is(finding, "oracle", "dtype");
}

nh_status nh_worker_examine(json_t **run, nh_worker *worker, const nh_request *request,
                            nh_error *err)
{
    json_t *message =
        json_pack("{s:o, s:o, s:i, s:I, s:b, s:[]}", "text", nh_json_text(request->text), "folder",
                  nh_json_path(request->folder), "depth", request->depth, "memory_cap",
                  (json_int_t)worker->limits.memory_cap, "skips_repeats", request->skips_repeats,
                  "fatalities");
    if (request->wants_evidence)
        json_object_set_new(message, "wants_evidence", json_true());
    if (request->has_memory_option)
        json_object_set_new(message, "has_memory_option", json_true());
    if (request->questions)
        json_object_set(message, "questions", request->questions);
    nh_status status = obtain_reply(run, &(exchange){worker, request, message, INT_MIN}, err);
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
    NH_JSON_EACH(finding, *run, "findings") {
        if (may_be_spoilt(worker, finding))
            nh_process_clear(&worker->process);
    }
    return status;
}

void nh_worker_retire(nh_worker *worker)
{
    const bool will_do = !worker->is_used || worker->may_be_used;
    if (!will_do || !nh_json_flag(worker->description, "slow_to_load"))
        nh_process_clear(&worker->process);
}

void nh_worker_clear(nh_worker *worker)
{
    nh_process_clear(&worker->process);
    json_decref(worker->description);
    worker->description = NULL;
}
