/* A libFuzzer harness for the case language. Any bytes must end in a case or in an error with a
 * place; a small case must run; and its printed form must parse back to the same values. No folder
 * is given, so no file is opened. */
#include <stdlib.h>

#include "fuzz/parser/round_trip.h"
#include "oracles/records/records.h"

enum { MEMORY_CAP = 64 << 20, MOST_STEPS = 200, MOST_ELEMENTS = 2000, MOST_WORK = 5000 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds, const char *law, const nh_error *err)
{
    if (holds)
        return;
    fprintf(stderr, "broken law: %s\n%d:%d: %s\n", law, err->loc.line, err->loc.column,
            err->message);
    abort();
}

static bool is_within_limits(nh_status status)
{
    return status != NH_NO_MEMORY && status != NH_TOO_LARGE;
}

static nh_status examine(const nh_case *parsed, nh_arena *arena, nh_error *err)
{
    nh_outcome outcome;
    json_t *expectations = NULL;
    NH_TRY(nh_examine(&outcome, &parsed->program, &(nh_runner){0}, NH_FOR_REMEDIES, arena, err));
    NH_TRY(nh_record_expectations(&expectations, parsed, &outcome, NULL, err));
    json_decref(expectations);
    json_decref(nh_record_run(&outcome, "ref"));
    json_decref(nh_record_printed(parsed, &outcome.trace));
    return NH_OK;
}

static void try_case(nh_word bytes, nh_arena *arena)
{
    const char *text = NULL;
    nh_case parsed;
    nh_error err = {0};
    if (nh_case_decode(&text, bytes, arena, &err) != NH_OK)
        return;
    nh_status status = nh_case_parse(&parsed, text, &(nh_parse_options){0}, arena, &err);
    if (status != NH_OK) {
        require(*err.message && (err.loc.line > 0 || status == NH_NO_MEMORY),
                "an error has a place and a cause", &err);
        json_decref(nh_record_error(&err));
        return;
    }
    const nh_program *program = &parsed.program;
    if (program->count > MOST_STEPS || program->element_count > MOST_ELEMENTS ||
        program->work > MOST_WORK)
        return;
    status = examine(&parsed, arena, &err);
    require(status == NH_OK || !is_within_limits(status), "a parsed case runs", &err);
    status = nh_round_trip(program, bytes.length % 2 ? NH_DECIMAL : NH_HEXADECIMAL, arena, &err);
    require(status == NH_OK || !is_within_limits(status), "printing changes no bit", &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    nh_arena arena = {.cap = MEMORY_CAP};
    try_case((nh_word){size ? (const char *)data : "", size}, &arena);
    nh_arena_clear(&arena);
    return 0;
}
