/* What the suites of nh_check share. They use nothing of the library but its public header. */
#ifndef NH_TESTS_API_CALLS_H
#define NH_TESTS_API_CALLS_H

#include <nanhound.h>
#include <stdbool.h>
#include <stdio.h>

#include "tests/support/support.h"

/* The arguments of a call, and the evaluation that owns their tensors. */
typedef struct {
    const char *formula, *contract;
    nh_named_tensor operands[2];
    nh_tensor got;
    nh_should_stop *should_stop;
    void *context;
    nh_evaluation *evaluation;
} call;

typedef struct {
    nh_status status;
    bool passed;
    char verdict[16], report[4096];
    nh_error error;
} answer;

/* `source` defines the operands a and b, and the result y. */
static inline call call_new(const char *formula, const char *source)
{
    call it = {formula, .operands = {{.name = "a"}, {.name = "b"}}};
    NH_MUST(nh_evaluate(&it.evaluation, source, NULL, 0, &nh_test_error));
    NH_MUST(nh_evaluation_get(&it.operands[0].tensor, it.evaluation, "a", &nh_test_error));
    NH_MUST(nh_evaluation_get(&it.operands[1].tensor, it.evaluation, "b", &nh_test_error));
    NH_MUST(nh_evaluation_get(&it.got, it.evaluation, "y", &nh_test_error));
    return it;
}

static inline void call_free(call *it)
{
    nh_evaluation_free(it->evaluation);
}

/* It asserts nothing, so any thread or child may call it. */
static inline answer ask(const call *it)
{
    answer out = {0};
    nh_judgment *judgment = NULL;
    out.status = nh_check(&judgment, &it->got, 1, it->formula, it->operands, 2, it->contract,
                          it->should_stop, it->context, &out.error);
    out.passed = nh_judgment_passed(judgment);
    snprintf(out.verdict, sizeof out.verdict, "%s", nh_judgment_verdict(judgment));
    snprintf(out.report, sizeof out.report, "%s", nh_judgment_report(judgment));
    nh_judgment_free(judgment);
    return out;
}

static inline bool are_same(const answer *a, const answer *b)
{
    return a->status == b->status && strcmp(a->verdict, b->verdict) == 0 &&
           strcmp(a->report, b->report) == 0;
}

#endif
