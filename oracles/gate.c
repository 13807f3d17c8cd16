#include "oracles/gate.h"

#include "lib/case/case.h"

nh_exit nh_exit_worse(nh_exit a, nh_exit b)
{
    static const int weights[] = {
        [NH_EXIT_NOT_JUDGED] = 1, [NH_EXIT_FAILED] = 2, [NH_EXIT_BAD_INPUT] = 3};
    return weights[a] >= weights[b] ? a : b;
}

static nh_status read_known(nh_gate *gate, const char *path, nh_arena *arena, nh_error *err)
{
    static const char blanks[] = " \t";
    nh_word bytes;
    const char *at = NULL;
    NH_TRY(nh_file_read(&bytes, path, NH_MAX_CASE_BYTES, arena, err));
    if (nh_case_decode(&at, bytes, arena, err) != NH_OK)
        return nh_fail(err, NH_BAD_FILE, "%s is not a text file of finding IDs", path);
    for (int line = 1; *at; line++) {
        at += strspn(at, blanks);
        const nh_word id = {at, strcspn(at, " \t#\n")};
        at += id.length;
        at += strspn(at, blanks);
        if (*at && *at != '#' && *at != '\n')
            return nh_fail(err, NH_BAD_FILE,
                           "%s:%d: expected one finding ID; a comment after it starts with #", path,
                           line);
        if (id.length > 0)
            json_object_set_new(gate->known, nh_word_label(id).text, json_false());
        at += strcspn(at, "\n");
        at += *at == '\n';
    }
    return NH_OK;
}

nh_status nh_gate_load_known(nh_gate *gate, const char *path, nh_error *err)
{
    nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
    gate->known = gate->known ? gate->known : json_object();
    const nh_status status = read_known(gate, path, &arena, err);
    nh_arena_clear(&arena);
    return status;
}

nh_status nh_gate_fail_on(nh_gate *gate, nh_word name, nh_error *err)
{
    nh_suggestion suggestion = {.wrong = name};
    nh_label choices = {""};
    for (int i = NH_VERDICT_SKIPPED; i < NH_VERDICT_COUNT + NH_KIND_COUNT; i++) {
        const char *choice =
            i < NH_VERDICT_COUNT ? nh_verdict_names[i] : nh_kind_names[i - NH_VERDICT_COUNT];
        nh_suggestion_offer(&suggestion, choice);
        nh_label_append(&choices, "%s%s", *choices.text ? ", " : "", choice);
        if (nh_word_is(name, choice)) {
            gate->fail_on = gate->fail_on ? gate->fail_on : json_object();
            json_object_set_new(gate->fail_on, choice, json_true());
            return NH_OK;
        }
    }
    nh_error_set(err, (nh_loc){0}, "'%s' is no verdict or kind of event", nh_word_label(name).text);
    nh_suggestion_report(&suggestion, err);
    nh_error_append(err, "\nthe choices are %s", choices.text);
    return NH_BAD_VALUE;
}

bool nh_gate_fails_on(const nh_gate *gate, const char *name)
{
    return strcmp(name, nh_verdict_names[NH_VERDICT_VIOLATION]) == 0 ||
           nh_json_flag(gate->fail_on, name);
}

bool nh_gate_names_a_kind(const nh_gate *gate)
{
    for (int kind = 0; kind < NH_KIND_COUNT; kind++) {
        if (nh_gate_fails_on(gate, nh_kind_names[kind]))
            return true;
    }
    return false;
}

nh_verdict nh_verdict_of(const json_t *finding)
{
    int verdict = NH_VERDICT_COUNT - 1;
    while (verdict > 0 && !nh_json_is(finding, "verdict", nh_verdict_names[verdict]))
        verdict--;
    return (nh_verdict)verdict;
}

bool nh_gate_check_finding(nh_gate *gate, json_t *finding)
{
    const char *id = nh_json_string(finding, "id");
    const bool is_known = json_object_get(gate->known, id) != NULL;
    const bool fails = !is_known && nh_gate_fails_on(gate, nh_json_string(finding, "verdict"));
    if (is_known)
        json_object_set_new(gate->known, id, json_true());
    json_object_set_new(finding, "known", json_boolean(is_known));
    json_object_set_new(finding, "fails", json_boolean(fails));
    return fails;
}

/* A harmless event fails nothing: --fail-on inf is not meant for an attention mask. */
bool nh_gate_check_run(nh_gate *gate, json_t *run)
{
    bool fails = nh_json_integer(run, "skipped") > 0 && nh_gate_fails_on(gate, "skipped");
    NH_JSON_EACH(finding, run, "findings") {
        fails |= nh_gate_check_finding(gate, finding);
    }
    NH_JSON_EACH(event, run, "events") {
        if (!nh_json_flag(event, "harmless") &&
            nh_gate_fails_on(gate, nh_json_string(event, "kind"))) {
            json_object_set_new(event, "fails", json_true());
            fails = true;
        }
    }
    json_object_set_new(run, "fails", json_boolean(fails));
    return fails;
}

json_t *nh_gate_unseen(const nh_gate *gate)
{
    json_t *unseen = json_array();
    const char *id = NULL;
    json_t *has_occurred = NULL;
    json_object_foreach(gate->known, id, has_occurred) {
        if (!json_is_true(has_occurred))
            json_array_append_new(unseen, json_string(id));
    }
    return unseen;
}

void nh_gate_clear(nh_gate *gate)
{
    json_decref(gate->known);
    json_decref(gate->fail_on);
    *gate = (nh_gate){0};
}
