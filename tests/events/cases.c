/* Events, chains and the edges of the composites, as cases whose `expect` lines must all hold. */
#include <math.h>
#include <stdio.h>

#include "fuzz/programs/generate.h"
#include "oracles/events/chain.h"
#include "oracles/events/wording.h"
#include "oracles/events/words/accounts.h"
#include "oracles/examine.h"
#include "oracles/expect.h"
#include "tests/support/support.h"

/* clang-format off */
static const struct { const char *why, *text; } cases[] = {
    {"a typed NaN", "x = tensor([1, nan]); expect first nan at x[1] because input"},
    {"a typed Inf in a literal", "y = ones([2]) * inf; expect first inf at y because input"},
    {"a typed number that overflows", "x = tensor([1, 1e10], f16); expect first inf at x[1] because overflow"},
    {"a typed eps that underflows is the root", "e = tensor(1e-8, f16); d = zeros([2], f16) + e; y = 1 / d\n"
        "expect first zero at e because underflow; expect y[0] traces to e because underflow"},
    {"a literal that its conversion loses", "y = ones([2]) / 1e-50\n"
        "expect first zero at y because underflow; expect first inf at y because divide-by-zero"},
    {"a lost literal that changes nothing is harmless", "y = ones([2]) + 1e-50; expect first zero at y; expect clean"},
    {"inf / inf", "x = tensor([inf]); y = x / x; expect first nan at y because inf-over-inf"},
    {"every pole is divide-by-zero", "y = log(zeros([1])); expect first inf at y because divide-by-zero"},
    {"e4m3 overflows to NaN", "y = cast(tensor([500.0]), e4m3); expect first nan at y because overflow"},
    {"saturation is no event", "y = cast(tensor([500.0]), e4m3, saturate=True); expect clean"},
    {"propagation is no birth", "x = log(tensor([-1.0])); y = x + 1; z = exp(y); expect first nan at x; expect z traces to x"},
    {"typed zeros are no event", "x = tensor([0, 1.0]); y = x * 2; expect no zero"},
    {"a true cancellation is no event", "x = tensor([1.0, 3]) / 3; y = x - x; expect no zero"},
    {"nor one through an irrational", "x = tensor([2.0]); y = sqrt(x) * 0.5 - sqrt(x / 4); expect no zero"},
    {"a cancellation across all of f64's range", "x = tensor([1e300], f64); y = (x + 1e-300) - x\n"
        "expect first zero at y because cancellation"},
    {"an underflow past even MPFR's range", "y = exp(tensor([-1e30])); expect first zero at y because underflow"},
    {"a value that f64 cannot hold either", "y = 1 / exp(tensor([1000.0])); expect first zero at y because over-inf"},
    {"exp(-inf) of a mask is a true zero", "y = exp(tensor([-inf, 0])); expect no zero; expect clean"},
    {"a whole zero is told once", "a = ones([2]) * 0; y = 1 / (a * 2); expect y traces to a because times-zero"},
    {"an integer sum that wraps", "x = full([2], 0x7000000000000000); y = sum(x); expect first wrap at y"},
    {"a wrap spoils what follows", "x = tensor([100], i8); w = x + x; y = w.float(); expect y traces to w because overflow"},
    {"integer division by zero", "y = tensor([4, 4]) // tensor([2, 0]); expect first undefined at y[1] because divide-by-zero"},
    {"a cast out of range", "n = log(tensor([-1.0])); y = cast(n, i32)\n"
        "expect first undefined at y because out-of-range; expect y traces to n because domain"},
    {"an overlapping write, by its place in x", "x = arange(4, f32); x[1:] = x[:-1]; expect first undefined at x[2] because overlap"},
    {"an element-for-element write is defined", "x = arange(4, f32); x += x; expect no undefined"},
    {"a write's event is at its place in x", "x = ones([4]); x[2:] /= tensor([1, 0.0]); expect first inf at x[3]"},
    {"and in a view, by the view's own indices", "x = ones([4, 6]); v = x.T[::-2, 1:]; v[2, 1:] /= tensor([1, 0.0]); expect first inf at v[2, 2]"},
    {"a chain crosses a view and a write", "a = tensor([1, -1.0]); b = sqrt(a); x = zeros([2, 2]); x[:, 1] = b; y = sum(x.T, dim=1)\n"
        "expect y[1] traces to b because domain"},
    {"a NaN that is written over is harmless", "x = log(tensor([-1, 1.0])); x[0] = 0; expect first nan at x; expect clean"},
    {"a dead branch of where is harmless", "x = tensor([-1, 4.0]); y = where(x > 0, sqrt(x), 0); expect clean"},
    {"beta = 0 does not read c", "y = gemm(ones([1, 1]), ones([1, 1]), empty([1, 1]), beta=0); expect no undefined"},
    {"a running total carries a NaN on", "x = log(tensor([-1, 1, 1.0])); y = cumsum(x, dim=0); expect y[2] traces to x"},
    {"variance by subtraction", "x = tensor([1000.1, 1000.2, 1000.4]); y = mean(x * x) - mean(x) * mean(x)\n"
        "expect y traces to y because cancellation"},
    {"a subnormal's rounding", "y = tensor([1e-3], f16) * 1e-4; expect first imprecise at y because rounding"},
    {"a cast up adds no imprecision", "y = (tensor([1.0], bf16) / 3).float(); expect no imprecise"},
    {"a lost zero among ordinary values is harmless", "y = exp(tensor([0, -200.0])); expect first zero at y[1]; expect clean"},
    {"a zero that a wrapped number caused", "y = minimum(tensor([0], u8), tensor(-1, u8)); expect first zero at y because wrap"},
    {"a sine of what no dtype holds is not worked out", "x = tensor([4402766], i32); y = sin(x ** x); expect first wrap at y"},
    {"only part of a whole zero is inherited", "t = cast(tensor([0.5, 1]), i32); y = t * 0; expect first zero at t because truncation"},
    {"a right sum of huge terms is precise", "y = sum(tensor([1e30, 1, -1e30])); expect no imprecise"},
    {"a loss that f64 would share", "x = tensor([1e30]); y = (x + 1) - x + 5; expect y traces to y because cancellation"},
    {"erf where MPFR's own series aborts", "x = sqrt(tensor([3], f64)); y = erf(x) + erf(-x); z = (erf(x) + 1e-30) - erf(x)\n"
        "expect first zero at z because cancellation; expect no imprecise"},
    {"a finite mask loses values too small for f64", "p = softmax(tensor([0, -1e9]), dim=0); expect first zero at p[1] because underflow; expect clean"},
    {"the log of a masked probability leads to the mask", "m = tensor([0, -inf]); p = softmax(ones([2]) + m, dim=0); y = log(p)\n"
        "expect y[1] traces to m because input"},
    {"a whole zero that an infinite input made", "x = tensor(inf); y = ones([2]) * rsqrt(x); expect y traces to x because input"},
    {"the argmax of a NaN does harm", "x = log(tensor([-1, 2.0])); y = argmax(x) * 2; expect y traces to x because domain"},
    {"the argmax beside a mask does none", "y = argmax(tensor([-inf, 2])); expect clean"},
    {"nor does a NaN that is tested for", "x = tensor([1, nan]); ok = x == x; y = sum(where(ok, x, 0)) / sum(ok); expect clean"},
    {"a NaN that sends a where the wrong way does harm", "r = sqrt(tensor([-1, 4.0])); y = where(r > 1, 1.0, 2.0)\n"
        "expect y[0] traces to r because domain"},
    {"through an argmax too", "x = tensor([1, nan]); y = where(arange(2) == argmax(x), 1.0, 0.0); expect y traces to x because input"},
    {"but not if the where turns a NaN down", "t = tensor([nan, 4.0]); y = where(t >= 0, (t - 1) ** 2, 0); expect clean"},
    {"nor if both branches are alike", "y = where(tensor([nan]) > 0, ones([1]), 1); expect clean"},
    {"an overflow that turns a comparison does harm", "s = tensor([300], f16) ** 2; y = s / 1000 < 100; expect y traces to s because overflow"},
    {"one that does not is harmless", "s = tensor([300], f16) ** 2; y = s > 100; z = s == inf; expect clean"},
    {"what an Inf decided is followed into a sum", "x = tensor([inf, 1]); y = sqrt(1.5 - sum(tanh(x))); expect y traces to x because input"},
    {"a clamped pole too", "l = log(tensor([0, 1.0])); y = sqrt(5 + mean(clamp(l, min=-100))); expect y traces to l because divide-by-zero"},
    {"a mask that a NaN chose", "x = tensor([1, nan]); p = softmax(where(x > 0, ones([2]), -inf), dim=0); y = p @ ones([2])\n"
        "expect y traces to x because input"},
    {"a midpoint that wraps", "a = tensor([100], i8); s = a + a; y = s // 2; expect y traces to s because overflow"},
    {"a wrap that a remainder undoes", "y = (tensor([100], u8) * 7) % 16; expect first wrap at y; expect clean"},
    {"equal ranks are a broadcast that is meant", "x = ones([3]); y = x[:, None] - x[None, :]; expect no broadcast"},

    {"a chain goes on inside a formula", "y = fused('f', 's = mean(x * x); x / s * s', x=tensor([1, 300], f16))\n"
        "expect first nan at y because zero-times-inf; expect y[0] traces to y because overflow"},
    {"a fully masked row", "p = softmax(full([2], -inf), dim=0); expect first nan at p because inf-minus-inf"},
    {"softmax does not overflow inside", "p = softmax(tensor([1e38, 1e38]), dim=0); expect p == tensor([0.5, 0.5]); expect no inf"},
    {"nor layer_norm, where f64 itself would", "y = layer_norm(tensor([1e200, -1e200], f64))\n"
        "expect y == tensor([1, -1], f64); expect no inf; expect no zero"},
    {"layer_norm of a constant without eps", "y = layer_norm(ones([3]), eps=0); expect first nan at y"},
    {"logsumexp of infinities", "expect logsumexp(tensor([[inf, 1], [-inf, -inf]]), dim=1) == tensor([inf, -inf])"},
    {"logsumexp of nothing", "expect logsumexp(zeros([0]), dim=0) == tensor(-inf)"},
    {"var of one element", "y = var(ones([1])); expect first nan at y because zero-over-zero"},
    {"a result that overflows its dtype", "y = var(tensor([0, 60000], f16)); expect first inf at y because overflow"},
    {"a NaN passes through a composite", "x = log(tensor([-1, 1.0])); y = gelu(x); expect first nan at x; expect y[0] traces to x"},
    {"a bool mask keeps what is True", "v = tensor([[2], [4.0]]); y = attention(ones([1, 1]), ones([2, 1]), v, mask=tensor([False, True]))\n"
        "expect y == tensor([[4.0]]); expect no inf"},
    {"the other triangle is never read", "a = empty([2, 2]); a[0] = 2; a[1, 1] = 4; y = solve_triangular(a, tensor([[6], [8.0]]), upper=True)\n"
        "expect y == tensor([[1], [2.0]]); expect no undefined"},
    {"a singular system", "y = solve_triangular(zeros([1, 1]), ones([1, 1]), upper=True); expect first inf at y because divide-by-zero"},
    {"a residue that is exactly zero, over zero", "y = solve_triangular(tensor([[3, 0], [3, 0.0]]), ones([2, 1]), upper=False)\n"
        "expect first nan at y[1, 0] because zero-over-zero; expect no inf"},
    {"and its sign", "y = solve_triangular(tensor([[3, 0], [3, 1.0]]), ones([2, 1]), upper=False); expect 1 / y[1] == tensor([inf])"},
    {"and times Inf", "a = tensor([[3, 0, 0], [3, 1, 0], [0, inf, 1]]); y = solve_triangular(a, tensor([[1], [1], [0.0]]), upper=False)\n"
        "expect first nan at y[2, 0] because zero-times-inf"},
    {"a chain crosses a convolution to the pixel", "p = ones([1, 1, 4, 4]); p[0, 0, 3, 3] = -1; x = sqrt(p); y = conv2d(x, ones([2, 1, 2, 2]))\n"
        "expect y[0, 1, 2, 2] traces to x because domain; expect y[0, 1, 1, 1] == 4.0"},
    {"a convolution that overflows", "y = conv1d(full([1, 1, 3], 300, f16), full([1, 1, 2], 300, f16)); expect first inf at y[0, 0, 0] because overflow"},
    {"a chain crosses a sort", "x = log(tensor([-1, 2.0, 1])); v, i = sort(x); expect v[2] traces to x because domain; expect i == [2, 1, 0]"},
    {"and a scatter", "s = 1 / tensor([1, 0.0]); y = scatter_add(zeros([3]), 0, tensor([0, 2]), s); expect y[2] traces to s because divide-by-zero"},
    {"and a mask", "x = exp(tensor([1, 100.0, -1])); y = x[tensor([False, True, True])]; expect y[0] traces to x because overflow"},
    {"a pool that leaves a -Inf out is clean", "x = log(tensor([[[0, 1.0]]])); y = max_pool1d(x, 2); expect clean"},
    {"an embedding past its table", "y = embedding(tensor([0, 3]), ones([3, 2])); expect first undefined at y[1, 0] because bad-index"},
    {"a batch norm of a channel that is all the same", "y = batch_norm(ones([2, 1]), None, None, training=True, eps=0); expect first nan at y"},
    {"a window that fits nowhere", "y = avg_pool2d(ones([1, 2, 2]), 3)\nexpect error shape"},
    {"prod does not overflow on the way", "expect prod(tensor([0x1p1000, 0x1p1000, 0x1p-1000], f64)) == tensor(0x1p1000, f64)"},
    {"prod of 0 and inf", "y = prod(tensor([0, inf])); expect first nan at y because zero-times-inf"},
    {"a healthy block, written out",
        "x = randn([16, 32], f16, seed=1); w = randn([4, 32, 32], f16, seed=2) * 0.18; c = x - mean(x, dim=1, keepdim=True)\n"
        "h = c / sqrt(mean(c * c, dim=1, keepdim=True) + 1e-5); i = arange(16); s = where(i[:, None] >= i[None], h @ w[0] @ (h @ w[1]).T * 0.18, -inf)\n"
        "e = exp(s - amax(s, dim=1, keepdim=True)); r = x + e / sum(e, dim=1, keepdim=True) @ (h @ w[2]); u = r @ w[3]; y = r + u * sigmoid(u); expect clean"},
    {"a healthy bf16 block",
        "x = randn([16, 32], bf16, seed=1); w = randn([4, 32, 32], bf16, seed=2) * 0.18; h = layer_norm(x)\n"
        "r = x + attention(h @ w[0], h @ w[1], h @ w[2]); y = r + gelu(layer_norm(r) @ w[3]); expect clean"},
};
/* clang-format on */

static void examine(nh_outcome *out, const nh_program *program)
{
    NH_MUST(
        nh_examine(out, program, &(nh_runner){0}, NH_FOR_REMEDIES, &nh_test_arena, &nh_test_error));
}

START_TEST(expectations_hold)
{
    const nh_case *parsed = nh_test_parse(cases[_i].text);
    nh_outcome outcome;
    examine(&outcome, &parsed->program);
    ck_assert_int_gt(parsed->expectation_count, 0);
    for (int i = 0; i < parsed->expectation_count; i++) {
        nh_expectation_result result;
        NH_MUST(nh_expectation_check(&result, &parsed->expectations[i], &outcome.events,
                                     &nh_test_error));
        ck_assert_msg(result.holds, "%s, expectation %d: %s", cases[_i].why, i + 1,
                      result.found.message);
    }
}
END_TEST

/* The inner steps' f64 overflows or underflows in these, which must not pass for an event. */
static const char *const only_an_input_is_infinite[] = {
    "x = tensor([inf, 800]); y = logsumexp(x, dim=0)",
    "v = tensor([[1], [inf]]); y = attention(ones([1, 1]), tensor([[0], [-1e3]]), v)",
};

START_TEST(an_inf_passes_through_a_composite)
{
    nh_outcome outcome;
    examine(&outcome, &nh_test_parse(only_an_input_is_infinite[_i])->program);
    ck_assert_int_eq(outcome.events.count, 1);
    ck_assert_int_eq(outcome.events.list[0].cause, NH_INF_INPUT);
    ck_assert(!outcome.events.list[0].harmless);
}
END_TEST

/* Its zeros are terms that are left out, so the mask has no part in the negative sum. */
START_TEST(a_mask_is_not_blamed_beyond_a_sum)
{
    nh_outcome outcome;
    examine(&outcome, &nh_test_parse("s = maximum(tensor([0, -inf]), tensor([1, -1e9]))\n"
                                     "p = softmax(s + tensor([0, -inf]), dim=0) + 0.5\n"
                                     "y = log(sum(p * s))")
                           ->program);
    ck_assert_ptr_nonnull(outcome.events.first_harmful[NH_KIND_NAN]);
    ck_assert_ptr_null(outcome.events.first_harmful[NH_KIND_INF]);
}
END_TEST

/* Time and memory stay those of f64 as long as no ordinary zero has to be proved in MPFR. */
START_TEST(stacked_blocks_need_no_wide_arithmetic)
{
    static char text[4096] =
        "x = randn([16, 32], bf16); i = arange(16); keep = i[:, None] >= i[None]\n";
    for (int layer = 0; layer < 6; layer++)
        snprintf(text + strlen(text), sizeof text - strlen(text),
                 "w = randn([4, 32, 32], bf16, seed=%d) * 0.18; h = layer_norm(x)\n"
                 "s = where(keep, h @ w[0] @ (h @ w[1]).T * 0.18, -1e9)\n"
                 "x = x + softmax(s, dim=1) @ (h @ w[2]); x = x + relu(rms_norm(x) @ w[3])\n",
                 layer + 1);
    nh_outcome outcome;
    examine(&outcome, &nh_test_parse(text)->program);
    ck_assert_ptr_null(outcome.lead);
    ck_assert_ptr_nonnull(outcome.events.first[NH_KIND_ZERO]);
    ck_assert_ptr_null(outcome.events.ideal.wide.pages);
}
END_TEST

static bool has_birth_on_chain(const nh_events *events, int64_t element)
{
    return events->births[element] || nh_chain_previous_birth(events, element) >= 0;
}

static void check_words(const nh_label *sentence, const char *text)
{
    if (strstr(sentence->text, "(null)") || strstr(sentence->text, "  "))
        ck_abort_msg("\"%s\" for\n%s", sentence->text, text);
}

static void check_provenance(const nh_events *events, int64_t element, const char *text)
{
    nh_provenance provenance;
    NH_MUST(nh_provenance_of(&provenance, events, element, &nh_test_error));
    for (int64_t i = 0; i < provenance.count; i++) {
        const nh_label account = nh_link_account(events, &provenance.links[i]);
        check_words(&account, text);
    }
}

/* Nothing bad comes from nowhere, and every event and every provenance has words. */
START_TEST(every_bad_element_has_an_origin)
{
    nh_scope scope;
    nh_generator generator;
    nh_random random = {1};
    NH_MUST(nh_scope_read(&scope, NULL, &nh_test_error));
    scope.max_dim = 4;
    NH_MUST(nh_generator_init(&generator, &scope, NULL, &nh_test_error));
    for (int turn = 0; turn < 4000; turn++) {
        nh_program program;
        nh_outcome outcome;
        const char *text = NULL;
        NH_MUST(nh_generate(&program, &generator, &random, &nh_test_arena, &nh_test_error));
        NH_MUST(nh_program_text(&text, &program, NH_DECIMAL, &nh_test_arena, &nh_test_error));
        examine(&outcome, &program);
        for (int64_t element = 0; element < program.element_count; element++) {
            const nh_step *step = nh_program_maker(&program, element);
            if (outcome.events.kinds[element] && !step->is_inner &&
                !has_birth_on_chain(&outcome.events, element))
                ck_abort_msg("no origin for element %d of step %d in\n%s",
                             (int)(element - step->first_element), step->index, text);
        }
        for (int i = 0; i < outcome.events.count; i++) {
            const nh_label sentence = nh_event_sentence(&outcome.events, &outcome.events.list[i]);
            check_words(&sentence, text);
        }
        if (program.element_count > 0)
            check_provenance(&outcome.events, program.element_count - 1, text);
        nh_arena_rewind(&nh_test_arena, (nh_arena_mark){0});
    }
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, expectations_hold, cases);
    NH_ADD_TABLE(tests, an_inf_passes_through_a_composite, only_an_input_is_infinite);
    tcase_add_test(tests, a_mask_is_not_blamed_beyond_a_sum);
    tcase_add_test(tests, stacked_blocks_need_no_wide_arithmetic);
    tcase_add_test(tests, every_bad_element_has_an_origin);
}
