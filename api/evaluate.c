/* nh_evaluate and its kin, which join the parser to the runner. */
#include <inttypes.h>
#include <stdlib.h>

#include "api/caller.h"
#include "lib/case/case.h"
#include "lib/run/runner.h"
#include "lib/tensor/complex.h"

struct nh_evaluation {
    nh_arena arena;
    nh_case parsed;
    nh_trace trace;
};

static nh_status evaluate(nh_evaluation *evaluation, const char *source,
                          const nh_parse_options *options, nh_error *err)
{
    const char *text = NULL;
    nh_arena *arena = &evaluation->arena;
    NH_TRY(nh_check_pointer(source, "the source", err));
    NH_TRY(nh_validate_inputs(options->inputs, options->input_count, err));
    NH_TRY(nh_case_decode(&text, nh_word_of(source), arena, err));
    NH_TRY(nh_case_parse(&evaluation->parsed, text, options, arena, err));
    return nh_run(&evaluation->trace, &evaluation->parsed.program, &(nh_runner){.fuses = true},
                  arena, err);
}

nh_status nh_evaluate(nh_evaluation **out, const char *source, const nh_named_tensor *inputs,
                      size_t input_count, nh_error *err)
{
    nh_error unwanted;
    err = err ? err : &unwanted;
    NH_TRY(nh_check_pointer(out, "out", err));
    *out = calloc(1, sizeof **out);
    if (!*out)
        return nh_fail_memory(err);
    (*out)->arena.cap = SIZE_MAX; /* the caller has no flag to raise a cap with */
    const nh_parse_options options = {.inputs = inputs, .input_count = input_count, .folder = "."};
    nh_caller caller;
    nh_status status = nh_caller_enter(&caller, err);
    if (status == NH_OK) {
        status = evaluate(*out, source, &options, err);
        nh_caller_leave(&caller);
    }
    if (status != NH_OK) {
        nh_evaluation_free(*out);
        *out = NULL;
    }
    return status;
}

nh_status nh_evaluation_get(nh_tensor *out, nh_evaluation *evaluation, const char *name,
                            nh_error *err)
{
    const nh_step *step = NULL;
    nh_snapshot value;
    nh_error unwanted;
    err = err ? err : &unwanted;
    NH_TRY(nh_check_pointer(out, "out", err));
    NH_TRY(nh_check_pointer(evaluation, "the evaluation", err));
    NH_TRY(nh_check_pointer(name, "the name", err));
    NH_TRY(nh_case_find(&step, &evaluation->parsed, name, err));
    NH_TRY(nh_trace_read(&value, &evaluation->trace, step, err));
    const int64_t count = nh_shape_count(&value.tensor.shape);
    for (int64_t i = 0; evaluation->trace.has_undefined && i < count; i++) {
        if (nh_trace_is_undefined(&evaluation->trace, nh_snapshot_element(&value, i))) {
            const nh_shape at = nh_shape_coordinates(&value.tensor.shape, i);
            return nh_fail(err, NH_BAD_VALUE, "%s%s is undefined", name, nh_index_label(&at).text);
        }
    }
    *out = step->is_complex ? nh_tensor_of_pairs(value.tensor) : value.tensor;
    return NH_OK;
}

void nh_evaluation_free(nh_evaluation *evaluation)
{
    if (evaluation)
        nh_arena_clear(&evaluation->arena);
    free(evaluation);
}
