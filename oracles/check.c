#include "oracles/check.h"

#include <math.h>

#include "config.h"
#include "lib/case/formula.h"
#include "lib/evaluate/loops/estimates.h"
#include "lib/files/file_set.h"
#include "lib/reference/loops/floats.h"
#include "oracles/evidence/evidence.h"
#include "oracles/records/records.h"

static const char backend_name[] = "check";

typedef struct {
    const nh_check_request *request;
    nh_arena *arena;
    const char *text; /* the formula, decoded */
    nh_file_set set;
    nh_named_tensor operands[NH_MAX_OPERANDS];
    int operand_count;
    nh_tensor got;
    nh_program program;
    const nh_step *step; /* whose result `got` should be */
} checking;

/* The tensor's name in the files, which is the formula's unless that is bound to another. */
static nh_word stored_name(const nh_check_request *request, nh_word name, bool *is_bound)
{
    for (int i = request->binding_count - 1; i >= 0; i--) {
        const char *binding = request->bindings[i];
        *is_bound = strncmp(binding, name.start, name.length) == 0 && binding[name.length] == '=';
        if (*is_bound)
            return nh_word_of(binding + name.length + 1);
    }
    return name;
}

static nh_status take_operand(void *context, nh_word name, nh_loc loc, nh_error *err)
{
    checking *it = context;
    bool is_bound = false;
    const nh_word stored = stored_name(it->request, name, &is_bound);
    for (int k = 0; k < it->operand_count; k++) {
        if (nh_word_is(name, it->operands[k].name))
            return NH_OK;
    }
    if (!is_bound && !nh_file_set_has(&it->set, stored))
        return NH_OK;
    if (nh_word_is(stored, it->request->got))
        return nh_fail_at(err, NH_BAD_VALUE, loc,
                          "the formula reads %s, which is the result to be checked",
                          it->request->got);
    if (it->operand_count == NH_MAX_OPERANDS)
        return nh_fail_at(err, NH_BAD_VALUE, loc, "a formula reads at most %d tensors",
                          NH_MAX_OPERANDS);
    nh_named_tensor *operand = &it->operands[it->operand_count++];
    operand->name = nh_arena_string(it->arena, name.start, name.length, err);
    if (!operand->name)
        return NH_NO_MEMORY;
    return nh_locate(nh_file_set_load(&operand->tensor, &it->set, stored, err), loc, err);
}

static nh_status build_program(checking *it, nh_error *err)
{
    NH_TRY(nh_formula_each_free_name(it->text, take_operand, it, it->arena, err));
    const nh_status status =
        nh_formula_program(&it->program, it->text, it->operands, it->operand_count, it->arena, err);
    if (status == NH_BAD_SYNTAX && strstr(err->message, "unknown name") == err->message)
        nh_file_set_list(&it->set, err);
    NH_TRY(status);
    nh_step *last = it->program.steps[it->program.count - 1];
    last->name = it->request->got;
    last->is_named = last->is_output = true;
    it->step = last;
    return NH_OK;
}

/* A backend that is only a contract. */
static nh_status saved_open(nh_backend *backend, nh_error *err)
{
    (void)err;
    nh_contract_add_anywhere(&backend->contract);
    backend->version = (nh_label){"a saved result"};
    backend->hardware = (nh_label){"unknown"};
    return NH_OK;
}

static const nh_driver saved_driver = {.version = NH_VERSION, .open = saved_open};

static json_t *mismatch_run(const checking *it, const char *what, const char *advice)
{
    const nh_step *step = it->step;
    const char *op = nh_step_op(step)->name;
    const nh_label explanation = nh_label_format(
        "the formula gives %s, not %s%s", nh_type_label(step->dtype, nh_step_shape(step)).text,
        nh_type_label(it->got.dtype, &it->got.shape).text, advice);
    return json_pack(
        "{s:s, s:i, s:i, s:[], s:[{s:o, s:s, s:s, s:s, s:o, s:i, s:i, s:[], s:o, s:o}]}", "backend",
        backend_name, "judged", 1, "skipped", 0, "events", "findings", "id",
        json_sprintf("%s-%s-wrong-%s", backend_name, op, what), "verdict", "violation", "oracle",
        what, "op", op, "name", nh_json_text(it->request->got), "line", step->loc.line, "column",
        step->loc.column, "index", "title", json_sprintf("the result has the wrong %s", what),
        "explanation", nh_json_text(explanation.text));
}

/* A saved result has no routine, so a known file tells results apart by a hash of their formulas.
 */
static void name_by_formula(json_t *sizes, const char *formula)
{
    const nh_label hash = nh_label_format("%08x", (unsigned)nh_hash(formula, strlen(formula)));
    json_object_set(sizes, hash.text, json_object_get(sizes, NH_SAVED_ROUTINE));
    json_object_del(sizes, NH_SAVED_ROUTINE);
}

static nh_status judge(json_t **run, checking *it, nh_backend *backend, nh_error *err)
{
    const nh_step *step = it->step;
    if (!nh_shape_equal(&it->got.shape, nh_step_shape(step))) {
        *run = mismatch_run(it, "shape", "");
        return NH_OK;
    }
    if (it->got.dtype != step->dtype) {
        const char *wanted = nh_dtypes[it->got.dtype].name;
        *run = mismatch_run(it, "dtype",
                            nh_label_format(step->op == NH_OP_MATMUL
                                                ? "; if %s is meant, write matmul(a, b, out=%s)"
                                                : "; if %s is meant, write cast(..., %s)",
                                            wanted, wanted)
                                .text);
        return NH_OK;
    }
    nh_outcome outcome;

    NH_TRY(nh_examine(&outcome, &it->program,
                      &(nh_runner){.backend = backend, .saved = &it->got, .fuses = true},
                      NH_FOR_VERDICTS, it->arena, err));
    if (nh_outcome_judged(&outcome) == 0)
        return nh_fail(err, NH_BAD_VALUE,
                       "every element of the formula's result is undefined, so any would be right");
    outcome.tally[NH_VERDICT_SKIPPED] = 0; /* copies that the formula needs, and no one saved */
    *run = nh_record_run(&outcome, backend_name);
    if (it->request->wants_evidence)
        nh_evidence_add(*run, &outcome);
    NH_JSON_EACH(finding, *run, "findings") {
        json_object_del(finding, "routine");
        name_by_formula(json_object_get(finding, "error_sizes"), it->text);
    }
    return NH_OK;
}

static json_t *record_result(const checking *it)
{
    const int64_t count = nh_shape_count(&it->got.shape);
    int64_t not_finite = 0;
    for (int64_t first = 0; first < count && nh_is_float(it->got.dtype); first += NH_LONGEST_RUN) {
        double values[NH_LONGEST_RUN];
        const int length = nh_run_length(first, count);
        NH_LOOP(nh_load)(values, it->got.dtype, it->got.data, first, length);
        for (int i = NH_LOOP(nh_are_within)(values, 0, DBL_MAX, true, length) ? length : 0;
             i < length; i++)
            not_finite += !isfinite(values[i]);
    }
    return json_pack("{s:o, s:s, s:o, s:I, s:I}", "name", nh_json_text(it->request->got), "dtype",
                     nh_dtypes[it->got.dtype].name, "shape", nh_json_shape(&it->got.shape),
                     "elements", (json_int_t)count, "not_finite", (json_int_t)not_finite);
}

static nh_status check_case(json_t *record, json_t *backends, checking *it, nh_error *err)
{
    const nh_check_request *request = it->request;
    nh_spec spec = {.family = NH_FAMILY_CHECK};
    nh_backend backend;
    json_t *run = NULL;
    NH_TRY(nh_case_decode(&it->text, nh_word_of(request->formula), it->arena, err));
    json_object_set_new(record, "source", nh_json_text(it->text));
    NH_TRY(nh_spec_add_options(&spec, request->contract ? request->contract : "", err));
    NH_TRY(nh_file_set_open(&it->set, request->files, request->file_count, it->arena, err));
    NH_TRY(nh_file_set_load(&it->got, &it->set, nh_word_of(request->got), err));
    NH_TRY(build_program(it, err));

    NH_TRY(nh_backend_open_driver(&backend, &spec, &saved_driver, err));
    json_array_append_new(backends, nh_record_backend(backend_name, &backend, NULL));
    const nh_status status = judge(&run, it, &backend, err);
    nh_backend_close(&backend);
    NH_TRY(status);
    json_object_set_new(record, "result", record_result(it));
    json_array_append_new(json_object_get(record, "runs"), run);
    return NH_OK;
}

json_t *nh_check(const nh_check_request *request, nh_gate *gate)
{
    json_t *record = json_pack("{s:s, s:b, s:s, s:[], s:[], s:[]}", "path", "<formula>", "passed",
                               false, "source", "", "printed", "expectations", "runs");
    json_t *backends = json_array();
    nh_arena arena = {.cap = request->memory_cap, .has_option = true};
    checking it = {request, &arena, .text = NULL};
    nh_error err;
    nh_exit exit = NH_EXIT_BAD_INPUT;
    if (check_case(record, backends, &it, &err) == NH_OK)
        exit = nh_gate_check_run(gate, json_array_get(json_object_get(record, "runs"), 0))
                   ? NH_EXIT_FAILED
                   : NH_EXIT_FINE;
    else
        json_object_set_new(record, "error", nh_record_error(&err));
    nh_arena_clear(&arena);
    json_object_set_new(record, "passed", json_boolean(exit == NH_EXIT_FINE));
    return json_pack("{s:i, s:s, s:i, s:o, s:[o], s:o}", "format", NH_RECORD_FORMAT, "version",
                     NH_VERSION, "exit", exit, "backends", backends, "cases", record,
                     "known_unseen", nh_gate_unseen(gate));
}
