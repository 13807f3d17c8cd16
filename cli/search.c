#include "cli/search.h"

#include "cli/commands.h"
#include "oracles/records/records.h"
#include "oracles/suite.h"
#include "reports/terminal.h"

static nh_status read_text(nh_target *target, const nh_words *operands, nh_arena *arena,
                           nh_error *err)
{
    nh_word bytes;
    if (operands->count > 1)
        return nh_fail(err, NH_BAD_VALUE, "fuzz searches one case at a time, and '%s' is a second",
                       operands->items[1]);
    NH_TRY(nh_file_read(&bytes, target->path, NH_MAX_CASE_BYTES, arena, err));
    NH_TRY(nh_suite_folder(&target->folder, target->path, err));
    return nh_case_decode(&target->text, bytes, arena, err);
}

bool nh_search_read(nh_target *target, const nh_options *options, nh_arena *arena)
{
    nh_error err;
    *target = (nh_target){.path = options->operands.items[0]};
    if (read_text(target, &options->operands, arena, &err) != NH_OK) {
        nh_complain(&err);
        return false;
    }
    if (nh_target_parse(target, arena, &err) == NH_OK)
        return true;
    const nh_console console = nh_console_of(stderr);
    json_t *record = json_pack("{s:o, s:s, s:o}", "path", nh_json_text(target->path), "source",
                               target->text, "error", nh_record_error(&err));
    nh_terminal_case_error(&console, record);
    json_decref(record);
    return false;
}

nh_status nh_search_settings(const nh_options *options, nh_error *err)
{
    static const struct {
        const char *setting, *option;
    } for_programs[] = {
        {"ops", "ops"}, {"dtypes", "dtypes"}, {"max_dim", "max-dim"}, {"steps", "steps"}};
    const nh_gate *gate = &options->gate;
    for (int i = 0; i < NH_COUNT(for_programs); i++) {
        if (json_object_get(options->settings, for_programs[i].setting))
            return nh_fail(
                err, NH_BAD_VALUE,
                "--%s shapes generated programs, and with a case only its inputs are chosen",
                for_programs[i].option);
    }
    json_t *kinds = json_array();
    json_t *verdicts = json_array();
    for (int kind = 0; kind < NH_KIND_COUNT; kind++) {
        const bool is_usual = kind == NH_KIND_NAN || kind == NH_KIND_INF || kind == NH_KIND_ZERO;
        if (nh_gate_names_a_kind(gate) ? nh_gate_fails_on(gate, nh_kind_names[kind]) : is_usual)
            json_array_append_new(kinds, json_string(nh_kind_names[kind]));
    }
    for (int verdict = 0; verdict < NH_VERDICT_COUNT; verdict++) {
        if (nh_gate_fails_on(gate, nh_verdict_names[verdict]))
            json_array_append_new(verdicts, json_string(nh_verdict_names[verdict]));
    }
    json_object_update_new(options->settings,
                           json_pack("{s:o, s:o, s:b}", "kinds", kinds, "verdicts", verdicts,
                                     "tiny", nh_gate_fails_on(gate, nh_kind_names[NH_KIND_ZERO])));
    return NH_OK;
}
