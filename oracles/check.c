#include "oracles/check.h"

#include <assert.h>
#include <math.h>

#include "config.h"
#include "lib/case/formula.h"
#include "lib/evaluate/loops/estimates.h"
#include "lib/program/complex.h"
#include "lib/reference/loops/floats.h"
#include "oracles/events/words/reasons.h"
#include "oracles/evidence/evidence.h"
#include "oracles/records/records.h"
#include "oracles/verdicts/inside.h"

static const char backend_name[] = "check";

nh_status nh_checking_start(nh_checking *it, const char *formula, const char *contract,
                            nh_error *err)
{
    static const nh_driver no_calls = {.version = NH_VERSION};
    nh_backend *backend = &it->backend;
    NH_TRY(nh_case_decode(&it->text, nh_word_of(formula), it->arena, err));
    backend->spec.family = NH_FAMILY_CHECK;
    NH_TRY(nh_spec_add_options(&backend->spec, contract ? contract : "", err));
    backend->driver = &no_calls;
    backend->version = (nh_label){"a saved result"};
    backend->hardware = (nh_label){"unknown"};
    backend->contract = backend->spec.contract;
    nh_contract_add_anywhere(&backend->contract);
    return NH_OK;
}

static nh_status take_operand(void *context, nh_word name, nh_loc loc, nh_error *err)
{
    nh_checking *it = context;
    nh_named_tensor operand;
    bool is_found = false;
    for (int k = 0; k < it->operand_count; k++) {
        if (nh_word_is(name, it->operands[k].name))
            return NH_OK;
    }
    NH_TRY(nh_locate(it->source.find(&operand.tensor, &is_found, it->source.context, name, err),
                     loc, err));
    if (!is_found)
        return NH_OK;
    if (it->operand_count == NH_MAX_ARGUMENTS)
        return nh_fail_at(err, NH_TOO_LARGE, loc, "a formula reads at most %d tensors",
                          NH_MAX_ARGUMENTS);
    operand.name = nh_arena_string(it->arena, name.start, name.length, err);
    NH_TRY(operand.name ? NH_GROW(it->operands, it->operand_count, it->arena, err) : NH_NO_MEMORY);
    it->operands[it->operand_count++] = operand;
    return NH_OK;
}

static nh_status build_program(nh_checking *it, nh_error *err)
{
    NH_TRY(nh_formula_each_free_name(it->text, take_operand, it, it->arena, err));
    const nh_status status =
        nh_formula_program(&it->program, it->text, it->operands, it->operand_count, it->arena, err);
    if (status == NH_BAD_SYNTAX && strstr(err->message, "unknown name") == err->message)
        it->source.list(it->source.context, err);
    NH_TRY(status);
    const int count = it->program.steps[it->program.count - 1]->result_count;
    if (count != it->got_count)
        return nh_fail(err, NH_BAD_VALUE, "the formula has %s, and %d %s given",
                       nh_count_label(count, "result").text, it->got_count,
                       it->got_count == 1 ? "was" : "were");
    it->steps = it->program.steps + it->program.count - count;
    for (int i = 0; i < count; i++) {
        it->steps[i]->name = it->got[i].name;
        it->steps[i]->is_named = it->steps[i]->is_output = true;
    }
    return NH_OK;
}

/* Anything would be right for an element that comes of a bad index and that no mask hides. */
static nh_status check_indices(const nh_checking *it, nh_error *err)
{
    const nh_trace *trace = &it->outcome.trace;
    unsigned flags = 0;
    for (int i = 0; trace->has_undefined && i < it->got_count; i++)
        flags |= nh_trace_flags_of(trace, it->steps[i]);
    for (int i = 0; (flags & NH_UNDEFINED) && i < it->program.count; i++) {
        const nh_step *step = it->program.steps[i];
        for (int64_t index = 0;
             step->access.window.has_indices && index < nh_step_element_count(step); index++) {
            if (trace->flags[step->first_element + index] == NH_OUT_OF_RANGE)
                return nh_fail_at(err, NH_BAD_VALUE, step->loc,
                                  "%s; clamp it, and leave its element out with where()",
                                  nh_bad_index_label(trace, step, index).text);
        }
    }
    return NH_OK;
}

/* If so, the outcome has no findings, and its trace no reference. */
static nh_status pass_by_ranges(bool *passes, nh_checking *it, const nh_runner *runner,
                                nh_error *err)
{
    const nh_arena_mark mark = nh_arena_here(it->arena);
    nh_trace *trace = &it->outcome.trace;
    *passes = true;
    for (int i = 0; i < it->got_count; i++)
        *passes &= nh_is_worth_ranges_first(&it->program, it->steps[i], &it->backend.contract);
    if (!*passes)
        return NH_OK;
    it->outcome = (nh_outcome){NH_FAMILY_CHECK, .tally[NH_VERDICT_OK] = it->got_count};
    NH_TRY(nh_run_inputs(trace, &it->program, runner, it->arena, err));
    NH_TRY(NH_NEW(it->outcome.resolutions, it->program.count, it->arena, err));
    for (int i = 0; *passes && i < it->got_count; i++) {
        NH_TRY(nh_is_inside_ranges(passes, &it->outcome.resolutions[it->steps[i]->index], trace,
                                   it->steps[i], &runner->saved[i].tensor, &it->backend.contract,
                                   err));
    }
    if (!*passes)
        nh_arena_rewind(it->arena, mark);
    return NH_OK;
}

nh_status nh_checking_judge(nh_checking *it, nh_error *err)
{
    nh_named_tensor *saved = NULL;
    NH_TRY(build_program(it, err));
    NH_TRY(NH_NEW(saved, it->got_count, it->arena, err));
    for (it->mistyped = 0; it->mistyped < it->got_count; it->mistyped++) {
        const nh_tensor *got = &it->got[it->mistyped].tensor;
        const nh_step *step = it->steps[it->mistyped];
        const nh_layout wanted = nh_outward_layout(step);
        if (got->dtype != nh_outward_dtype(step) || !nh_shape_equal(&got->shape, &wanted.shape))
            return NH_OK;
        saved[it->mistyped] = it->got[it->mistyped];
        NH_TRY(nh_tensor_to_pairs(&saved[it->mistyped].tensor, err));
    }
    it->mistyped = -1;
    const nh_runner runner = {.backend = &it->backend,
                              .saved = saved,
                              .saved_count = it->got_count,
                              .fuses = true,
                              .stop = it->stop};
    bool passes = false;
    if (!it->has_evidence)
        NH_TRY(pass_by_ranges(&passes, it, &runner, err));
    if (passes)
        return NH_OK;
    NH_TRY(nh_examine(&it->outcome, &it->program, &runner, NH_FOR_VERDICTS, it->arena, err));
    NH_TRY(check_indices(it, err));
    if (nh_outcome_judged(&it->outcome) < it->got_count)
        return nh_fail(err, NH_BAD_VALUE,
                       "every element of %s result is undefined, so any would be right",
                       it->got_count > 1 ? "one" : "the formula's");
    it->outcome.tally[NH_VERDICT_SKIPPED] = 0; /* copies that the formula needs, and no one saved */
    return NH_OK;
}

nh_verdict nh_checking_verdict(const nh_checking *it)
{
    nh_verdict worst = it->mistyped < 0 ? NH_VERDICT_OK : NH_VERDICT_VIOLATION;
    for (int i = 0; it->mistyped < 0 && i < it->outcome.finding_count; i++)
        worst = it->outcome.findings[i].verdict > worst ? it->outcome.findings[i].verdict : worst;
    return worst;
}

/* Rounded up to two digits, so that every report gives the same figure. 0 is none. */
static double resolution_of(const nh_checking *it, int result)
{
    const double found = it->mistyped < 0 ? it->outcome.resolutions[it->steps[result]->index] : 0;
    if (!(found > 0 && found < 0.99))
        return 0;
    const double scale = pow(10, 1 - floor(log10(found)));
    return ceil(found * scale) / scale;
}

double nh_checking_resolution(const nh_checking *it)
{
    double largest = 0;
    for (int i = 0; nh_checking_verdict(it) <= NH_VERDICT_DIVERGENCE && i < it->got_count; i++)
        largest = fmax(largest, resolution_of(it, i));
    return largest;
}

static json_t *record_mismatch(const nh_checking *it)
{
    const nh_step outward = nh_outward_step(it->steps[it->mistyped]);
    const nh_step *step = &outward;
    const nh_tensor *got = &it->got[it->mistyped].tensor;
    const char *op = nh_step_op(step)->name;
    const char *wanted = nh_dtypes[got->dtype].name;
    const bool has_its_shape = nh_shape_equal(&got->shape, nh_step_shape(step));
    const char *what = has_its_shape ? "dtype" : "shape";
    nh_label explanation = nh_label_format("the formula gives %s, not %s",
                                           nh_type_label(step->dtype, nh_step_shape(step)).text,
                                           nh_type_label(got->dtype, &got->shape).text);
    if (has_its_shape)
        nh_label_append(&explanation,
                        nh_step_multiplies_matrices(step) && !nh_step_is_scaled_product(step)
                            ? "; if %s is meant, write matmul(a, b, out=%s)"
                            : "; if %s is meant, write cast(..., %s)",
                        wanted, wanted);
    return json_pack(
        "{s:s, s:i, s:i, s:[], s:[{s:o, s:s, s:s, s:s, s:o, s:i, s:i, s:[], s:o, s:o}]}", "backend",
        backend_name, "judged", 1, "skipped", 0, "events", "findings", "id",
        json_sprintf("%s-%s-wrong-%s", backend_name, op, what), "verdict", "violation", "oracle",
        what, "op", op, "name", nh_json_text(step->name), "line", step->loc.line, "column",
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

static json_t *record_run(const nh_checking *it)
{
    assert(it->steps && it->text);
    if (it->mistyped >= 0)
        return record_mismatch(it);
    json_t *run = nh_record_run(&it->outcome, backend_name);
    if (it->has_evidence)
        nh_evidence_add(run, &it->outcome);
    NH_JSON_EACH(finding, run, "findings") {
        json_object_del(finding, "routine");
        name_by_formula(json_object_get(finding, "error_sizes"), it->text);
    }
    return run;
}

static json_t *record_resolution(double resolution)
{
    return resolution > 0 ? json_real(resolution) : json_null();
}

static json_t *record_result(const nh_checking *it, int result)
{
    const nh_named_tensor *got = &it->got[result];
    const int64_t count = nh_shape_count(&got->tensor.shape);
    int64_t not_finite = 0;
    for (int64_t i = 0; i < count && nh_is_complex(got->tensor.dtype); i++)
        not_finite += !isfinite(nh_tensor_value(&got->tensor, 2 * i)) ||
                      !isfinite(nh_tensor_value(&got->tensor, 2 * i + 1));
    for (int64_t first = 0; first < count && nh_is_float(got->tensor.dtype);
         first += NH_LONGEST_RUN) {
        double values[NH_LONGEST_RUN];
        const int length = nh_run_length(first, count);
        NH_LOOP(nh_load)(values, got->tensor.dtype, got->tensor.data, first, length);
        for (int i = NH_LOOP(nh_are_within)(values, 0, DBL_MAX, true, length) ? length : 0;
             i < length; i++)
            not_finite += !isfinite(values[i]);
    }
    return json_pack("{s:o, s:s, s:o, s:I, s:I, s:o}", "name", nh_json_text(got->name), "dtype",
                     nh_dtypes[got->tensor.dtype].name, "shape", nh_json_shape(&got->tensor.shape),
                     "elements", (json_int_t)count, "not_finite", (json_int_t)not_finite,
                     "resolution", record_resolution(resolution_of(it, result)));
}

static void add_results(json_t *record, const nh_checking *it)
{
    json_object_set_new(record, "result", record_result(it, 0));
    json_object_set_new(record, "resolution", record_resolution(nh_checking_resolution(it)));
    if (it->got_count > 1)
        json_object_set_new(record, "other_results", json_array());
    for (int i = 1; i < it->got_count; i++)
        json_array_append_new(json_object_get(record, "other_results"), record_result(it, i));
}

json_t *nh_checking_record(const nh_checking *it, const nh_error *failure, nh_gate *gate)
{
    json_t *record = json_pack("{s:s, s:b, s:o, s:[], s:[], s:[]}", "path", "<formula>", "passed",
                               false, "source", nh_json_text(it->text ? it->text : ""), "printed",
                               "expectations", "runs");
    json_t *backends = json_array();
    nh_exit exit = NH_EXIT_BAD_INPUT;
    if (it->steps)
        json_array_append_new(backends, nh_record_backend(backend_name, &it->backend, NULL));
    if (failure) {
        json_object_set_new(record, "error", nh_record_error(failure));
    } else {
        json_t *run = record_run(it);
        exit = nh_gate_check_run(gate, run) ? NH_EXIT_FAILED : NH_EXIT_FINE;
        add_results(record, it);
        json_array_append_new(json_object_get(record, "runs"), run);
    }
    json_object_set_new(record, "passed", json_boolean(exit == NH_EXIT_FINE));
    return json_pack("{s:i, s:s, s:i, s:o, s:[o], s:o}", "format", NH_RECORD_FORMAT, "version",
                     NH_VERSION, "exit", exit, "backends", backends, "cases", record,
                     "known_unseen", nh_gate_unseen(gate));
}
