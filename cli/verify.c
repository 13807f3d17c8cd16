/* nanhound verify. python/nanhound/_grading reaches the verdict, and this makes its record. */
#include <sys/wait.h>
#include <unistd.h>

#include "cli/check.h"
#include "cli/commands.h"
#include "config.h"
#include "lib/backends/python/interpreter.h"
#include "oracles/check.h"
#include "oracles/records/records.h"
#include "reports/terminal.h"

/* Two rounds of the fuzzer's kinds of values. The first varies only the first tensor. */
enum { DEFAULT_DRAWS = 24 };

/* It has to cover a compiler, which may run when the candidate is imported or in any call. */
static const double default_timeout = 600;

/* The candidate is judged under the contract of `check`, and its findings have that family. */
static const char backend_name[] = "check";

static nh_status check_usage(const nh_options *options, nh_error *err)
{
    if (options->operands.count != 2)
        return nh_fail(err, NH_BAD_VALUE,
                       "verify needs a reference and a candidate, as in\n"
                       "nanhound verify softmax.py softmax_new.py");
    if (json_object_get(options->settings, "runs") && json_object_get(options->settings, "time"))
        return nh_fail(err, NH_BAD_VALUE, "verify takes --runs or --time, but not both");
    return NH_OK;
}

static json_t *settings_of(const nh_options *options)
{
    json_t *settings = json_pack("{s:i, s:i, s:f, s:s*}", "seed", 0, "runs", DEFAULT_DRAWS,
                                 "timeout", default_timeout, "contract", options->contract);
    json_object_update(settings, options->settings);
    if (json_object_get(settings, "time"))
        json_object_del(settings, "runs");
    return settings;
}

static json_t *answer_of(const char *key, const char *text)
{
    return json_pack("{s:o}", key, nh_json_text(text));
}

/* The answer has `unavailable`, `error`, or the parts of a record. */
static json_t *ask_python(nh_interpreter *python, const nh_options *options, json_t *settings)
{
    nh_error err;
    nh_path command = {0};
    json_t *greeting = NULL;
    for (int i = 0; i < options->operands.count; i++) {
        if (access(options->operands.items[i], R_OK) != 0) {
            nh_error_from_errno(&err, "read", options->operands.items[i]);
            return answer_of("error", err.message);
        }
    }
    if (nh_interpreter_start(&greeting, python, "verify", "", &err) != NH_OK)
        return answer_of("unavailable", err.message);
    if (json_object_get(greeting, "unavailable"))
        return greeting;
    json_decref(greeting);
    if (readlink("/proc/self/exe", command.text, sizeof command.text - 1) < 0)
        return answer_of("unavailable", "the command cannot find its own file");
    nh_channel_send(&python->channel,
                    json_pack("{s:o, s:o, s:o, s:O}", "command", nh_json_path(command.text),
                              "reference", nh_json_path(options->operands.items[0]), "candidate",
                              nh_json_path(options->operands.items[1]), "settings", settings));
    json_t *answer = nh_interpreter_receive(python);
    if (answer)
        return answer;
    const bool is_signal = WIFSIGNALED(python->ending);
    return answer_of(
        "error", nh_label_format("the process that runs the reference ended with %s %d",
                                 is_signal ? "signal" : "status",
                                 is_signal ? WTERMSIG(python->ending) : WEXITSTATUS(python->ending))
                     .text);
}

static json_t *first_of(const json_t *object, const char *key)
{
    return json_array_get(json_object_get(object, key), 0);
}

/* Gives a finding the values and the evidence that `check` has for the tensors in `file`. If that
 * check fails, the finding stands as it is. */
static void judge_again(json_t *finding, json_t *record, const nh_options *options, int file)
{
    const json_t *saved = json_object_get(finding, "saved");
    const nh_label path = nh_label_format("/proc/self/fd/%d", file);
    nh_options own = {
        .operands = {(const char *[]){nh_json_string(saved, "formula"), path.text}, 2},
        .got = {(const char *[]){nh_json_string(saved, "got")}, 1},
        .contract = options->contract,
        .html = options->html,
        .limits = options->limits};
    json_t *checked = nh_check_files(&own);
    json_t *found = first_of(first_of(first_of(checked, "cases"), "runs"), "findings");
    if (nh_json_is(found, "verdict", nh_json_string(finding, "verdict"))) {
        json_object_update(finding, found);
        json_object_update(finding, json_object_get(saved, "changes"));
        json_object_set_new(finding, "explanation",
                            json_sprintf("%s%s", nh_json_string(found, "explanation"),
                                         nh_json_string(saved, "notes")));
        json_object_set(record, "source", json_object_get(saved, "formula"));
    }
    json_decref(checked);
}

static nh_exit add_run(json_t *record, json_t *answer, nh_options *options, int file)
{
    json_object_update(record, json_object_get(answer, "case"));
    NH_JSON_EACH(finding, answer, "findings") {
        if (json_is_object(json_object_get(finding, "saved")))
            judge_again(finding, record, options, file);
        json_object_del(finding, "saved");
    }
    json_t *run = json_pack("{s:s, s:i, s:i, s:[], s:[], s:O}", "backend", backend_name, "judged",
                            1, "skipped", 0, "refusals", "events", "findings",
                            json_object_get(answer, "findings"));
    json_array_append_new(json_object_get(record, "runs"), run);
    return nh_gate_check_run(&options->gate, run) ? NH_EXIT_FAILED : NH_EXIT_FINE;
}

static json_t *record_backend(const json_t *answer, const nh_options *options)
{
    nh_error err;
    nh_arena arena = {.cap = options->limits.memory_cap};
    nh_checking checking = {.arena = &arena};
    const bool is_available = !json_object_get(answer, "unavailable") &&
                              nh_checking_start(&checking, "", options->contract, &err) == NH_OK;
    checking.backend.version = (nh_label){"PyTorch"};
    json_t *backend = nh_record_backend(backend_name, is_available ? &checking.backend : NULL,
                                        nh_json_string(answer, "unavailable"));
    nh_arena_clear(&arena);
    json_object_update(backend, json_object_get(answer, "backend"));
    if (!is_available)
        json_object_update_new(backend, json_pack("{s:s, s:b}", "name", "torch", "idle", true));
    return backend;
}

static json_t *record_of(json_t *answer, nh_options *options, json_t *settings, int file)
{
    json_t *record = json_pack("{s:o, s:o, s:O, s:b, s:s, s:[], s:[], s:[]}", "path",
                               nh_json_text(options->operands.items[1]), "reference",
                               nh_json_text(options->operands.items[0]), "settings", settings,
                               "passed", false, "source", "", "printed", "expectations", "runs");
    nh_exit exit = NH_EXIT_NOT_JUDGED;
    if (json_object_get(answer, "error")) {
        json_object_set_new(record, "error",
                            json_pack("{s:i, s:i, s:O}", "line", 0, "column", 0, "message",
                                      json_object_get(answer, "error")));
        exit = NH_EXIT_BAD_INPUT;
    } else if (json_object_get(answer, "case")) {
        exit = add_run(record, answer, options, file);
    }
    json_object_set_new(record, "passed", json_boolean(exit == NH_EXIT_FINE));
    json_t *cases = json_pack("[o]", record);
    if (exit == NH_EXIT_NOT_JUDGED) /* a report would show a case without findings as clean */
        json_array_clear(cases);
    return json_pack("{s:i, s:s, s:i, s:[o], s:o, s:o}", "format", NH_RECORD_FORMAT, "version",
                     NH_VERSION, "exit", exit, "backends", record_backend(answer, options), "cases",
                     cases, "known_unseen", nh_gate_unseen(&options->gate));
}

static void say(const json_t *record, const json_t *answer, const nh_options *options)
{
    const nh_console console = nh_console_for(options);
    const nh_console errors = nh_console_of(stderr);
    if (json_object_get(answer, "unavailable"))
        nh_terminal_suite(&console, record);
    nh_terminal_check(&console, record);
    NH_JSON_EACH(note, answer, "notes") {
        nh_say_lines(&console, 0, json_string_value(note));
    }
    nh_terminal_case_error(&errors, first_of(record, "cases"));
}

static nh_exit verify(nh_options *options)
{
    nh_error err;
    if (check_usage(options, &err) != NH_OK)
        return nh_complain(&err);
    nh_interpreter python = {.channel.socket = -1, .memory_file = -1};
    json_t *settings = settings_of(options);
    json_t *answer = ask_python(&python, options, settings);
    json_t *record = record_of(answer, options, settings, python.memory_file);
    nh_interpreter_clear(&python);
    say(record, answer, options);
    json_decref(answer);
    json_decref(settings);
    return nh_publish(options, NH_OF_CHECK, record);
}

const nh_command nh_verify_command = {
    "verify",
    "REFERENCE.py CANDIDATE.py [--contract OPTIONS]",
    "Says whether a candidate's ModelNew computes what the reference's Model means.",
    (const char *const[]){"contract", "json", "html", "junit", "known", "device", "timeout", "runs",
                          "time", "seed", NULL},
    verify,
};
