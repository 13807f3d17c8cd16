/* nh_check and its judgment. */
#include "oracles/check.h"

#include <stdlib.h>
#include <string.h>

#include "api/caller.h"
#include "reports/terminal.h"

struct nh_judgment {
    bool has_verdict;
    nh_verdict verdict;
    double resolution;
    char *report; /* NULL for none */
};

typedef struct {
    const nh_named_tensor *tensors;
    size_t count;
} given;

static nh_status find_given(nh_tensor *out, bool *is_found, void *context, nh_word name,
                            nh_error *err)
{
    const given *it = context;
    (void)err;
    for (size_t i = 0; i < it->count && !*is_found; i++) {
        *is_found = nh_word_is(name, it->tensors[i].name);
        *out = it->tensors[i].tensor;
    }
    return NH_OK;
}

static void list_given(void *context, nh_error *err)
{
    const given *it = context;
    for (size_t i = 0; i < it->count; i++)
        nh_error_append(err, "%s%s", i ? ", " : "\nthe operands are ", it->tensors[i].name);
}

/* The report calls a result "got", or "got_" if an operand has that name. Several have indices. */
static nh_status name_results(nh_checking *checking, const nh_tensor *got, size_t count,
                              given *operands, nh_error *err)
{
    nh_named_tensor *named = NULL;
    nh_tensor unused;
    bool is_taken = false;
    if (count == 0 || count > NH_MAX_ARGUMENTS)
        return nh_fail(err, NH_BAD_VALUE, "there must be from 1 to %d results to judge, not %zu",
                       NH_MAX_ARGUMENTS, count);
    NH_TRY(nh_check_pointer(got, "got", err));
    find_given(&unused, &is_taken, operands, nh_word_of("got"), NULL);
    NH_TRY(NH_NEW(named, (int64_t)count, checking->arena, err));
    for (size_t i = 0; i < count; i++) {
        nh_label name = nh_label_format("got%s", is_taken ? "_" : "");
        if (count > 1)
            nh_label_append(&name, "[%zu]", i);
        named[i].tensor = got[i];
        NH_TRY(nh_label_keep(&named[i].name, &name, checking->arena, err));
        NH_TRY(nh_validate_tensor(&got[i], name.text, err));
    }
    checking->got = named;
    checking->got_count = (int)count;
    return NH_OK;
}

static nh_status judge(nh_checking *checking, const char *formula, const char *contract,
                       const nh_tensor *got, size_t got_count, nh_error *err)
{
    given *operands = checking->source.context;
    NH_TRY(nh_check_pointer(formula, "the formula", err));
    NH_TRY(nh_checking_start(checking, formula, contract, err));
    NH_TRY(nh_validate_inputs(operands->tensors, operands->count, err));
    NH_TRY(name_results(checking, got, got_count, operands, err));
    return nh_checking_judge(checking, err);
}

/* A caller of the library has no known file to add a line to. The caret's place depends on the
 * width of characters. */
static nh_status write_report(char **out, const nh_checking *checking, const nh_error *failure,
                              nh_error *err)
{
    size_t size = 0;
    FILE *stream = nh_has_headroom() ? open_memstream(out, &size) : NULL;
    if (!stream)
        return nh_fail_memory(err);
    const locale_t wide = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    const locale_t plain = uselocale(wide);
    nh_gate gate = {0};
    json_t *suite = nh_checking_record(checking, failure, &gate);
    const json_t *record = json_array_get(json_object_get(suite, "cases"), 0);
    NH_JSON_EACH(finding, json_array_get(json_object_get(record, "runs"), 0), "findings") {
        json_object_del(finding, "known_line");
    }
    nh_terminal_check(&(nh_console){stream, false}, suite);
    nh_terminal_case_error(&(nh_console){stream, false}, record);
    json_decref(suite);
    nh_gate_clear(&gate);
    uselocale(plain);
    if (wide)
        freelocale(wide);
    if (fclose(stream) == 0 && size > 0)
        return NH_OK;
    free(*out);
    *out = NULL;
    return nh_fail_memory(err);
}

/* `status` and `err` are those of judging. Only bad input is worth a report among its failures. */
static nh_status conclude(nh_judgment *out, const nh_checking *checking, nh_status status,
                          nh_error *err)
{
    if (status != NH_OK) {
        if (status != NH_NO_MEMORY && status != NH_INTERRUPTED)
            NH_TRY(write_report(&out->report, checking, err, err));
        return status;
    }
    out->verdict = nh_checking_verdict(checking);
    out->resolution = nh_checking_resolution(checking);
    if (out->verdict != NH_VERDICT_OK)
        NH_TRY(write_report(&out->report, checking, NULL, err));
    out->has_verdict = true;
    return NH_OK;
}

nh_status nh_check(nh_judgment **out, const nh_tensor *got, size_t got_count, const char *formula,
                   const nh_named_tensor *operands, size_t operand_count, const char *contract,
                   nh_should_stop *should_stop, void *context, nh_error *err)
{
    nh_error failure;
    nh_caller caller;
    nh_status status = nh_check_pointer(out, "out", &failure);
    if (status == NH_OK) {
        *out = calloc(1, sizeof **out);
        status = *out ? nh_caller_enter(&caller, &failure) : nh_fail_memory(&failure);
    }
    if (status == NH_OK) {
        nh_arena arena = {.cap = SIZE_MAX}; /* the caller has no flag to raise a cap with */
        nh_stop stop = nh_stop_of(should_stop, context);
        given tensors = {operands, operand_count};
        nh_checking checking = {&arena, .source = {find_given, list_given, &tensors},
                                .stop = should_stop ? &stop : NULL};
        status = judge(&checking, formula, contract, got, got_count, &failure);
        status = conclude(*out, &checking, status, &failure);
        nh_arena_clear(&arena);
        nh_caller_leave(&caller);
    }
    if (status != NH_OK && err)
        *err = failure;
    return status;
}

int nh_judgment_passed(const nh_judgment *judgment)
{
    return judgment && judgment->has_verdict && judgment->verdict <= NH_VERDICT_DIVERGENCE;
}

const char *nh_judgment_verdict(const nh_judgment *judgment)
{
    return judgment && judgment->has_verdict ? nh_verdict_names[judgment->verdict] : "";
}

double nh_judgment_resolution(const nh_judgment *judgment)
{
    return judgment && judgment->has_verdict ? judgment->resolution : 0;
}

const char *nh_judgment_report(const nh_judgment *judgment)
{
    return judgment && judgment->report ? judgment->report : "";
}

void nh_judgment_free(nh_judgment *judgment)
{
    if (judgment)
        free(judgment->report);
    free(judgment);
}
