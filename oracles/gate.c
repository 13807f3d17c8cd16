#include "oracles/gate.h"

#include "oracles/kernels.h"
#include "oracles/known.h"

nh_exit nh_exit_worse(nh_exit a, nh_exit b)
{
    static const int weights[] = {
        [NH_EXIT_NOT_JUDGED] = 1, [NH_EXIT_FAILED] = 2, [NH_EXIT_BAD_INPUT] = 3};
    return weights[a] >= weights[b] ? a : b;
}

nh_status nh_gate_load_known(nh_gate *gate, const char *path, nh_error *err)
{
    gate->known = gate->known ? gate->known : json_object();
    gate->seen = gate->seen ? gate->seen : json_object();
    return nh_known_load(gate->known, path, err);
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

static bool fails_unless_known(const nh_gate *gate, const json_t *finding)
{
    return nh_gate_fails_on(gate, nh_json_string(finding, "verdict")) ||
           (nh_family_is_users(nh_family_of_id(nh_json_string(finding, "id"))) &&
            (nh_verdict_of(finding) == NH_VERDICT_SUSPECT ||
             nh_json_flag(finding, "never_conclusive")));
}

bool nh_gate_check_finding(nh_gate *gate, json_t *finding)
{
    const char *id = nh_json_string(finding, "id");
    const bool is_listed = json_object_get(gate->known, id) != NULL;
    const bool is_known = is_listed && nh_known_excuses(gate->known, finding);
    const bool fails = !is_known && fails_unless_known(gate, finding);
    if (is_listed)
        json_object_set_new(gate->seen, id, json_true());
    json_object_update_new(finding,
                           json_pack("{s:b, s:b, s:b, s:o}", "known", is_known, "fails", fails,
                                     "listed", is_listed, "known_line", nh_known_line(finding)));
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
    json_t *lines = NULL;
    json_object_foreach(gate->known, id, lines) {
        if (!json_object_get(gate->seen, id))
            json_array_append_new(unseen, json_string(id));
    }
    return unseen;
}

void nh_gate_clear(nh_gate *gate)
{
    json_decref(gate->known);
    json_decref(gate->seen);
    json_decref(gate->fail_on);
    *gate = (nh_gate){0};
}
