#include "oracles/suite.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "config.h"
#include "oracles/kernels.h"
#include "oracles/records/records.h"

static bool is_about(const nh_expectation *expectation, const nh_pool_member *member)
{
    return expectation->backend &&
           strcmp(expectation->backend, nh_worker_name(&member->worker)) == 0;
}

static void move_member(json_t *to, json_t *from, const char *key)
{
    json_array_extend(json_object_get(to, key), json_object_get(from, key));
    json_object_del(from, key);
}

static json_t *lead_of(const json_t *run)
{
    NH_JSON_EACH(event, run, "events") {
        if (nh_json_flag(event, "lead"))
            return event;
    }
    return NULL;
}

static bool is_same_event(const json_t *a, const json_t *b)
{
    static const char *const keys[] = {"kind", "cause", "line", "column"};
    bool is_same = true;
    for (int i = 0; is_same && i < NH_COUNT(keys); i++)
        is_same = json_equal(json_object_get(a, keys[i]), json_object_get(b, keys[i]));
    return is_same;
}

/* For a lead that the reference's run lacks. The reruns get a request of their own, and only the
 * remedy is taken from it, so a backend that dies in one is charged with nothing. */
static void seek_remedy(json_t *run, const json_t *reference, nh_pool_member *member,
                        nh_request request)
{
    json_t *lead = lead_of(run);
    json_t *again = NULL;
    nh_error ignored;
    request.depth = NH_FOR_REMEDIES;
    request.wants_evidence = false;
    if (!lead || nh_json_is(lead, "cause", "backend") || is_same_event(lead, lead_of(reference)) ||
        nh_worker_examine(&again, &member->worker, &request, &ignored) != NH_OK)
        return;
    if (is_same_event(lead, lead_of(again)))
        json_object_set(lead, "remedy", json_object_get(lead_of(again), "remedy"));
    json_decref(again);
}

static nh_status run_member(json_t *record, nh_pool_member *member, const nh_case *parsed,
                            const char *folder, const nh_suite *suite, nh_error *err)
{
    json_t *description = member->worker.description;
    bool is_wanted = member->role != NH_MEMBER_INVITED;
    for (int i = 0; i < parsed->expectation_count; i++) {
        const nh_expectation *it = &parsed->expectations[i];
        is_wanted = is_wanted || is_about(it, member);
        if (is_about(it, member) && !nh_worker_is_available(&member->worker))
            json_array_append_new(
                json_object_get(record, "expectations"),
                nh_record_expectation(
                    it, "skipped",
                    nh_label_format("is unavailable (%s)", nh_json_string(description, "reason"))
                        .text));
    }
    if (!is_wanted || !nh_worker_is_available(&member->worker))
        return NH_OK;

    const nh_request request = {
        .text = nh_json_string(record, "source"),
        .depth = member->role == NH_MEMBER_REFERENCE && !suite->skips_remedies ? NH_FOR_REMEDIES
                                                                               : NH_FOR_EVENTS,
        .folder = folder,
        .questions = suite->questions,
        .has_memory_option = true,
        .wants_evidence = suite->wants_evidence};
    json_t *run = NULL;
    NH_TRY(nh_worker_examine(&run, &member->worker, &request, err));
    if (member->role != NH_MEMBER_REFERENCE && !suite->skips_remedies)
        seek_remedy(run, json_array_get(json_object_get(record, "runs"), 0), member, request);
    move_member(record, run, "expectations");
    move_member(record, run, "printed");
    nh_json_add(description, "judged", nh_json_integer(run, "judged"));
    nh_json_add(description, "skipped", nh_json_integer(run, "skipped"));
    if (json_object_get(run, "kernels"))
        nh_kernels_add(nh_json_child(description, "kernels"), json_object_get(run, "kernels"));
    json_array_append_new(json_object_get(record, "runs"), run);
    return NH_OK;
}

/* Standard input or a shell's <(...), which lies in no folder of the user's. */
static bool is_stream(const char *path)
{
    return strcmp(path, "/dev/stdin") == 0 || strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0;
}

nh_status nh_suite_folder(nh_path *out, const char *path, nh_error *err)
{
    return nh_path_parent(out, path && !is_stream(path) ? path : ".", err);
}

/* Workers inherit the limit, and would meet it only after most of the work. */
static nh_status check_address_space(const nh_program *program, nh_error *err)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || program->bytes <= (double)limit.rlim_cur)
        return NH_OK;
    return nh_fail(
        err, NH_TOO_LARGE, "the program needs about %s of memory, and ulimit -v allows %s",
        nh_bytes_label(program->bytes).text, nh_bytes_label((double)limit.rlim_cur).text);
}

/* The case is parsed here as well as in each worker, for its errors and the backends that it names.
 */
static nh_status run_case(json_t *record, const nh_suite *suite, const char *path,
                          const char *given, nh_arena *arena, nh_error *err)
{
    nh_worker_pool *pool = suite->pool;
    nh_word bytes = nh_word_of(given ? given : "");
    const char *text = NULL;
    nh_case parsed;
    nh_path folder;
    if (!given)
        NH_TRY(nh_file_read(&bytes, path, NH_MAX_CASE_BYTES, arena, err));
    NH_TRY(nh_suite_folder(&folder, given ? NULL : path, err));
    NH_TRY(nh_case_decode(&text, bytes, arena, err));
    json_object_set_new(record, "source", nh_json_text(text));
    /* As a failed export leaves it: nothing in it could fail, so it must not pass. */
    if (text[strspn(text, " \t\n")] == '\0')
        return nh_fail(err, NH_BAD_SYNTAX, "the case is empty");
    NH_TRY(nh_case_parse(&parsed, text,
                         &(nh_parse_options){.folder = folder.text, .check_backend = nh_spec_check},
                         arena, err));
    NH_TRY(check_address_space(&parsed.program, err));
    for (int i = 0; i < parsed.expectation_count; i++) {
        nh_pool_member *member = NULL;
        if (parsed.expectations[i].backend)
            NH_TRY(nh_worker_pool_member(&member, pool, parsed.expectations[i].backend, err));
    }
    for (int i = 0; i < pool->count; i++)
        NH_TRY(run_member(record, pool->members[i], &parsed, folder.text, suite, err));
    return NH_OK;
}

const json_t *nh_suite_run(nh_suite *suite, const char *path, const char *text)
{
    json_t *record = json_pack("{s:o, s:b, s:s, s:[], s:[], s:[]}", "path", nh_json_text(path),
                               "passed", false, "source", "", "printed", "expectations", "runs");
    nh_arena arena = {.cap = suite->pool->limits.memory_cap, .has_option = true};
    nh_error err;
    const nh_status status = run_case(record, suite, path, text, &arena, &err);
    nh_arena_clear(&arena);

    nh_exit exit = NH_EXIT_FINE;
    NH_JSON_EACH(run, record, "runs") {
        exit = nh_gate_check_run(suite->gate, run) ? NH_EXIT_FAILED : exit;
    }
    NH_JSON_EACH(expectation, record, "expectations") {
        exit = nh_json_is(expectation, "status", "failed") ? NH_EXIT_FAILED : exit;
    }
    if (status != NH_OK) {
        json_object_set_new(record, "error", nh_record_error(&err));
        exit =
            status == NH_UNAVAILABLE ? nh_exit_worse(exit, NH_EXIT_NOT_JUDGED) : NH_EXIT_BAD_INPUT;
    }
    json_object_set_new(record, "passed", json_boolean(exit == NH_EXIT_FINE));
    suite->exit = nh_exit_worse(suite->exit, exit);
    suite->cases = suite->cases ? suite->cases : json_array();
    json_array_append_new(suite->cases, record);
    return record;
}

json_t *nh_suite_finish(nh_suite *suite)
{
    json_t *backends = nh_worker_pool_record(suite->pool, &suite->exit);
    json_t *cases = suite->cases ? suite->cases : json_array();
    suite->cases = NULL;
    return json_pack("{s:i, s:s, s:i, s:o, s:o, s:o}", "format", NH_RECORD_FORMAT, "version",
                     NH_VERSION, "exit", suite->exit, "backends", backends, "cases", cases,
                     "known_unseen", nh_gate_unseen(suite->gate));
}
