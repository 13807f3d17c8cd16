/* Holds a run by tiles against one by the exact code alone. */
#ifndef NH_TESTS_VECTORS_TRACES_H
#define NH_TESTS_VECTORS_TRACES_H

#include "lib/parallel/vectors.h"
#include "tests/lib/exact.h"

static inline nh_trace trace_with(nh_vectors vectors, const nh_program *program,
                                  const nh_runner *runner)
{
    nh_trace trace;
    nh_vectors_use(vectors);
    NH_MUST(nh_run(&trace, program, runner, &nh_test_arena, &nh_test_error));
    return trace;
}

/* One NaN is as good as another. A formula has no flags of its own. */
static inline void require_same(const nh_trace *fast, const nh_trace *slow, const nh_step *step,
                                const char *why)
{
    const nh_tensor *got = &nh_trace_record(fast, step)->reference;
    const nh_tensor *want = &nh_trace_record(slow, step)->reference;
    const int size = nh_dtypes[step->dtype].size;
    for (int64_t i = 0; i < nh_step_element_count(step); i++) {
        const int64_t element = step->first_element + i;
        const bool has_same_bits = memcmp((const char *)got->data + i * size,
                                          (const char *)want->data + i * size, (size_t)size) == 0;
        const bool are_nans = isnan(nh_tensor_value(got, i)) && isnan(nh_tensor_value(want, i));
        if (!(has_same_bits || are_nans) || fast->flags[element] != slow->flags[element])
            ck_abort_msg(
                "%s, with %s: element %lld of step %d, %s, is %a with flags %#x, not %a with %#x",
                why, nh_vectors_names[nh_vectors_in_use()], (long long)i, step->index,
                nh_step_op(step)->name, nh_tensor_value(got, i), fast->flags[element],
                nh_tensor_value(want, i), slow->flags[element]);
    }
}

#endif
