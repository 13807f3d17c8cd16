/* The ideal run finds the same events by tiles as element by element. */
#include <stdlib.h>

#include "lib/base/put.h"
#include "oracles/examine.h"
#include "tests/support/support.h"
#include "tests/vectors/builds.h"

static const struct {
    const char *text;
    nh_cause cause; /* of some event */
} programs[] = {
    {"y = gelu(randn([8, 96]) @ (randn([96, 64]) * 3))", NH_ZERO_UNDERFLOW},
    {"y = gelu(randn([30, 40], bf16) * 30) * randn([40], bf16)", NH_ZERO_UNDERFLOW},
    {"x = randn([40, 40], f16) * 4; y = softmax(x @ x.T, -1) @ x", NH_ZERO_UNDERFLOW},
    {"q = randn([2, 24, 8], f16) * 3; y = attention(q, q, q, mask=tril(ones([24, 24], bool))) / "
     "1e7",
     NH_ZERO_UNDERFLOW},
    {"x = randn([20, 50], f16) + 300; y = layer_norm(x * 1.1) - layer_norm(x)",
     NH_IMPRECISE_ROUNDING},
    {"x = relu(randn([900]) * 0.1); y = log(x) * x + clamp(x, 0.01, 0.1) ** x",
     NH_NAN_ZERO_TIMES_INF},
    {"x = randn([900], f64) * 1e-170; y = x * x / x + (x - x)", NH_ZERO_UNDERFLOW},
    {"x = randn([900], f64) * 400; y = exp(x) / exp(x + 1) + sigmoid(x)", NH_INF_OVERFLOW},
    {"a = randn([30, 30], f16) * 90; y = gemm(a, a * 0.3, a, alpha=2, beta=0.5)", NH_INF_OVERFLOW},
    {"a = input([30, 30], i8, low=-9, high=9); y = cat([a @ a, a]) * 2", NH_WRAP_OVERFLOW},
    {"x = randn([600], bf16); y = where(x > 0, (x + 64) - 64, exp(x - 1e9))", NH_ZERO_CANCELLATION},
};

static nh_events events_with(nh_vectors vectors, const nh_program *program)
{
    nh_outcome *outcome = NULL;
    nh_vectors_use(vectors);
    NH_MUST(NH_NEW(outcome, 1, &nh_test_arena, &nh_test_error));
    NH_MUST(nh_examine(outcome, program, &(nh_runner){0}, NH_FOR_EVENTS, &nh_test_arena,
                       &nh_test_error));
    return outcome->events;
}

START_TEST(tiles_change_no_event)
{
    const nh_program *program = &nh_test_parse(programs[_i].text)->program;
    const nh_events slow = events_with(NH_VECTORS_NONE, program);
    const nh_events fast = events_with(LAST_BUILD, program);
    bool has_cause = false;
    ck_assert_int_eq(fast.count, slow.count);
    for (int i = 0; i < slow.count; i++) {
        const nh_event *a = &fast.list[i];
        const nh_event *b = &slow.list[i];
        has_cause |= b->cause == programs[_i].cause;
        ck_assert_msg(a->cause == b->cause && a->step == b->step && a->index == b->index &&
                          a->count == b->count && a->harmless == b->harmless,
                      "event %d is %s in %lld elements, not %s in %lld", i,
                      nh_cause_table[a->cause].name, (long long)a->count,
                      nh_cause_table[b->cause].name, (long long)b->count);
    }
    ck_assert(has_cause);
}
END_TEST

/* A margin at each op would compound, and send all of a deep network to MPFR. */
START_TEST(bounds_stay_tight_through_many_layers)
{
    nh_buffer text = {0};
    nh_put_text(&text, "x = randn([16, 64]); w = randn([64, 64]) / 8\n");
    for (int layer = 0; layer < 24; layer++)
        nh_put_text(&text, "h = layer_norm(x); x = x + softmax(h @ h.T / 8, -1) @ gelu(h @ w)\n");
    char *source = nh_buffer_finish(&text);
    const nh_program *program = &nh_test_parse(source)->program;
    const nh_step *last = program->steps[program->count - 1];
    const nh_events events = events_with(LAST_BUILD, program);
    free(source);
    ck_assert_ptr_null(events.ideal.wide.pages);
    for (int64_t i = 0; i < nh_step_element_count(last); i++)
        ck_assert(events.ideal.errors[last->first_element + i] < 1e-7);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, tiles_change_no_event, programs);
    tcase_add_test(tests, bounds_stay_tight_through_many_layers);
}
