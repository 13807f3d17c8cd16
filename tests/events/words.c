/* What a user reads: the lead with its chain, and the events that only a backend has. */
#include <math.h>
#include <stdlib.h>

#include "oracles/events/wording.h"
#include "oracles/records/chains.h"
#include "oracles/records/records.h"
#include "tests/support/support.h"

/* `told` is part of the lead's sentence, or of one behind it. */
/* clang-format off */
static const struct { const char *text, *told; } leads[] = {
    {"y = var(ones([1]))", "the var has too few elements"},
    {"p = softmax(full([2], -inf), dim=0)", "a row that is all -inf, as when it is fully masked"},
    {"q = ones([1, 1]); y = attention(q, q, q, mask=tensor([False]))", "fully masked"},
    {"y = layer_norm(ones([3]), eps=0)", "no spread and an eps of 0"},
    {"y = layer_norm(tensor([inf, 1]))", "taking off its mean"},
    {"a = tensor([[0.0]]); y = solve_triangular(a, ones([1, 1]), upper=True)", "a[0, 0] is 0: an input"},
    {"a = tensor([0, 1.0]); b = tensor([inf, 1]); y = a @ b", "the term a[0] * b[0] = 0 * inf"},
    {"x = tensor([1, inf, -inf]); y = sum(x)", "both x[1] = inf and x[2] = -inf"},
    {"y = sum(full([4], 20000, f16))", "the sum, about 80000, overflows f16"},
    {"h = relu(tensor([-1, -2.0])); y = h / norm(h)", "relu(-1), which cuts off a negative"},
    {"s = tensor([100], i8) * 2; y = relu(s)", "relu(-56) has an operand that wrapped"},
    {"b = tensor(0.999, bf16); y = 1 / (1 - b)", "typed in as 0.999, which bf16 rounds"},
    {"p = sigmoid(tensor([20.0])); y = log(1 - p)", "sigmoid(20); without rounding it would be 0.999999997"},
    {"x = tensor([0.1, 0.7, 0.3], f16); y = sqrt(1 - sum(x * x) / (norm(x) * norm(x)))", "it would be about 0"},
    {"y = cast(tensor([5000.0]), e4m3, saturate=True)", "5000 saturates in e4m3"},
    {"w = ones([1]); old = w[:]; w -= 0.5; d = w - old; y = d / d", "w and old are views of the same memory"},
    {"y = log(1 - clamp(ones([1], f16), max=0.999999))", "max=0.999999) = clamp(1, max=1); 0.999999 is 1 in f16"},
    {"y = fused('scaled', 's = mean(x * x); x / s * s', x=tensor([1, 300], f16))", "mul(...)[1] in scaled is inf because 300 * 300 overflows"},
    {"y = fused('f', 'softmax(log(x), 0)', x=tensor([-1.0]))", "because log(...)[0] in f is nan: log(-1) has no real value"},
    {"y = xlogy(tensor(1.0), tensor(-2.0))", "log(-2) in the xlogy has no real value"},
    {"y = addcdiv(ones([1]), ones([1]), zeros([1]))", "the addcdiv meets 1 / 0"},
    {"y = tensor([-8.0]) ** 0.5", "(-8) ** 0.5 has no real value"},
};
/* clang-format on */

START_TEST(the_lead_names_the_root)
{
    nh_outcome outcome;
    NH_MUST(nh_examine(&outcome, &nh_test_parse(leads[_i].text)->program, &(nh_runner){0},
                       NH_FOR_EVENTS, &nh_test_arena, &nh_test_error));
    json_t *record = nh_record_birth(&outcome.events, outcome.lead);
    nh_record_add_chain(record, &outcome.events, outcome.lead);
    char *said = json_dumps(record, 0);
    ck_assert_msg(strstr(said, leads[_i].told), "%s: %s", leads[_i].text, said);
    free(said);
    json_decref(record);
}
END_TEST

/* A backend returns `value` for the one element of the last step. */
/* clang-format off */
static const struct { const char *text; double value; bool violated; nh_cause cause; const char *told; } departures[] = {
    {"y = tensor(1e-20) * 1e-20", 0, false, NH_ZERO_UNDERFLOW, "flushes a subnormal result"},
    {"y = tensor(1e-39) * 1e10", 0, false, NH_ZERO_UNDERFLOW, "flushes the subnormal operand 1e-39"},
    {"y = 1e-5 / tensor(1e-39)", INFINITY, false, NH_INF_DIVIDE_BY_ZERO, "flushes the subnormal operand"},
    {"x = tensor(1e-39); y = x / x", NAN, false, NH_NAN_ZERO_OVER_ZERO, "where the reference has 1"},
    {"y = tensor([1e-39]) @ tensor([inf])", NAN, false, NH_NAN_ZERO_TIMES_INF, "flushes the subnormal operand"},
    {"y = 1e-8 * tensor([1000], f16)", 0, false, NH_ZERO_UNDERFLOW, "rounds the scalar 1e-08 to 0 in f16"},
    {"y = 1e5 * tensor([0.01], f16)", INFINITY, false, NH_INF_OVERFLOW, "rounds the scalar 100000 to inf"},
    {"y = tensor([1], f16) / 1e5", 0, false, NH_ZERO_OVER_INF, "rounds the scalar"},
    {"y = sum(tensor([3e38, 3e38, -3e38]))", INFINITY, false, NH_INF_OVERFLOW, "a partial sum in the backend's sum overflows"},
    {"y = sum(tensor([3e38, 3e38, -3e38, -3e38]))", NAN, false, NH_NAN_INF_MINUS_INF, "overflows, and meets inf - inf"},
    {"y = norm(tensor([1e-30]))", 0, false, NH_ZERO_UNDERFLOW, "underflows"},
    {"y = sum(tensor([1e30, 1, -1e30]))", 0, false, NH_ZERO_CANCELLATION, "the rest cancels"},
    {"y = sum(ones([4096], f16))", 2048, false, NH_IMPRECISE_ABSORPTION, "accumulator grows too large"},
    {"y = prod(tensor([1e30, 1e30, 0]))", NAN, false, NH_NAN_ZERO_TIMES_INF, "an intermediate in the backend's prod overflows"},
    {"y = rms_norm(tensor([1e20]))", 0, false, NH_ZERO_OVER_INF, "an intermediate in the backend's rms_norm overflows"},
    {"q = tensor([[1e20]]); y = attention(q, q, q)", NAN, false, NH_NAN_OVERFLOW, "an intermediate in the backend's attention overflows"},
    {"y = gelu(tensor([-6.0]))", 0, false, NH_ZERO_CANCELLATION, "the backend rounds on the way"},
    {"y = exp(tensor(1.0))", NAN, true, NH_NAN_BACKEND, "the backend returns that, where the reference has 2.7182817"},
    {"y = 1 / tensor(inf)", INFINITY, true, NH_INF_BACKEND, "where the reference has 0"},
    {"y = tensor(nan) * 2", 0.5, true, NH_IMPRECISE_BACKEND, "where the reference has nan"},
    {"y = tensor(nan) * 2", 0, true, NH_ZERO_BACKEND, "where the reference has nan"},
    {"y = softmax(ones([1]), dim=0)", 0, true, NH_ZERO_BACKEND, "where the reference has 1"},
};
/* clang-format on */

START_TEST(a_backend_has_events_of_its_own)
{
    const nh_program *program = &nh_test_parse(departures[_i].text)->program;
    const nh_step *last = program->steps[program->count - 1];
    nh_trace trace;
    nh_array result;
    bool *violated = NULL;
    NH_MUST(nh_run(&trace, program, &(nh_runner){0}, &nh_test_arena, &nh_test_error));
    NH_MUST(
        nh_array_new(&result, last->dtype, nh_step_shape(last), &nh_test_arena, &nh_test_error));
    NH_MUST(NH_NEW(violated, program->count, &nh_test_arena, &nh_test_error));
    nh_scalar_store(last->dtype, result.data, 0, (nh_scalar){departures[_i].value});
    trace.records[last->index].result = nh_array_tensor(&result);
    trace.records[last->index].routine = "test";
    violated[last->index] = departures[_i].violated;

    nh_events events;
    NH_MUST(nh_events_find(&events, &trace, violated, &nh_test_error));
    ck_assert_int_gt(events.count, 0);
    const nh_event *event = &events.list[events.count - 1];
    const nh_label said = nh_event_sentence(&events, event);
    ck_assert_msg(event->cause == departures[_i].cause && strstr(said.text, departures[_i].told),
                  "%s: %s (%s)", departures[_i].text, said.text, nh_cause_table[event->cause].name);
    ck_assert(nh_event_is_backends(&events, event) && !event->harmless);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, the_lead_names_the_root, leads);
    NH_ADD_TABLE(tests, a_backend_has_events_of_its_own, departures);
}
