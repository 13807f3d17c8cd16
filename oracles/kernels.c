#include "oracles/kernels.h"

#include <math.h>

bool nh_family_is_users(nh_family family)
{
    return family == NH_FAMILY_PLUGIN || family == NH_FAMILY_PYTHON || family == NH_FAMILY_CHECK;
}

bool nh_backend_is_users(const json_t *backend)
{
    nh_spec spec;
    nh_error ignored;
    return nh_spec_parse(&spec, nh_json_string(backend, "name"), &ignored) == NH_OK &&
           nh_family_is_users(spec.family);
}

nh_family nh_family_of_id(const char *id)
{
    const nh_word first = {id, strcspn(id, "-")};
    nh_family family = NH_FAMILY_CHECK;
    while (family != NH_FAMILY_REF && !nh_word_is(first, nh_family_name(family)))
        family--;
    return family;
}

const char *nh_kernel_name(const nh_trace *trace, const nh_step *step)
{
    const nh_declaration *declaration = nh_backend_declaration_of(trace->backend, step);
    return declaration ? declaration->formula.name : nh_step_op(step)->name;
}

/* A kernel that returns zeros or NaNs for everything passes wherever those are right. */
static bool is_conclusive(const nh_outcome *outcome, const nh_step *step)
{
    const nh_verdict verdict = outcome->verdicts[step->index];
    const nh_tensor *reference = &nh_trace_record(&outcome->trace, step)->reference;
    if (verdict != NH_VERDICT_OK && verdict != NH_VERDICT_DIVERGENCE)
        return verdict >= NH_VERDICT_SUSPECT;
    for (int64_t i = 0; i < nh_step_element_count(step); i++) {
        const double value = nh_tensor_value(reference, i);
        if (isfinite(value) && value != 0)
            return true;
    }
    return false;
}

json_t *nh_kernels_entry(json_t *kernels, const char *name)
{
    json_t *kernel = nh_json_child(kernels, name);
    if (json_object_size(kernel) == 0)
        nh_json_add(kernel, "judged", 0);
    return kernel;
}

void nh_kernels_count(json_t *kernels, const nh_outcome *outcome)
{
    const nh_trace *trace = &outcome->trace;
    for (int i = 0; i < trace->program->count; i++) {
        const nh_step *step = trace->program->steps[i];
        const nh_record *record = &trace->records[i];
        if (!record->routine && !record->refusal)
            continue;
        json_t *kernel = nh_kernels_entry(kernels, nh_kernel_name(trace, step));
        nh_json_add(kernel, record->routine ? "judged" : "skipped", 1);
        if (!record->routine)
            json_object_set_new(
                kernel, "reason",
                nh_json_text(*record->refusal ? record->refusal : "it declined every call"));
        else if (outcome->verdicts[i] == NH_VERDICT_INCONCLUSIVE)
            nh_json_add(kernel, "inconclusive", 1);
        else if (is_conclusive(outcome, step))
            nh_json_add(kernel, "conclusive", 1);
    }
}

void nh_kernels_add(json_t *kernels, const json_t *other)
{
    const char *name = NULL;
    const char *key = NULL;
    json_t *counts = NULL;
    json_t *value = NULL;
    json_object_foreach((json_t *)other, name, counts) {
        json_t *kernel = nh_kernels_entry(kernels, name);
        json_object_foreach(counts, key, value) {
            if (json_is_integer(value))
                nh_json_add(kernel, key, json_integer_value(value));
            else
                json_object_set(kernel, key, value);
        }
    }
}

bool nh_kernel_is_never_conclusive(const json_t *kernel)
{
    return nh_json_integer(kernel, "inconclusive") > 0 && !nh_json_integer(kernel, "conclusive");
}

/* One that a campaign's earlier start judged need not have had its turn in a short one. */
bool nh_kernels_name_unjudged(json_t *backend)
{
    const char *name = NULL;
    json_t *kernel = NULL;
    if (!nh_backend_is_users(backend))
        return false;
    json_object_del(backend, "never_judged");
    json_object_foreach(json_object_get(backend, "kernels"), name, kernel) {
        const bool was_called = nh_json_integer(kernel, "skipped") > 0;
        if (nh_json_integer(kernel, "judged") == 0 &&
            (was_called || nh_json_integer(kernel, "judged_before") == 0))
            json_object_set_new(
                nh_json_child(backend, "never_judged"), name,
                json_string(was_called ? nh_json_string(kernel, "reason")
                                       : "no program called it; the campaign may be too short, or "
                                         "its sizes too small"));
    }
    return json_object_get(backend, "never_judged") != NULL;
}
