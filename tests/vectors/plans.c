/* However a formula's loops run, through views and over many tiles, it has the reference that its
 * steps give one by one, and the same ranges in every build and on any number of threads. */
#include "lib/case/formula.h"
#include "lib/parallel/threads.h"
#include "oracles/verdicts/composed/flow.h"
#include "tests/vectors/builds.h"
#include "tests/vectors/traces.h"

static const struct {
    const char *why, *formula;
    nh_shape x, w;
} formulas[] = {
    {"rows longer than a tile",
     "x * rsqrt((x * x).mean(-1, keepdim=True)) * w",
     {2, {3, 9000}},
     {1, {9000}}},
    {"short rows", "x / (x * w).sum(-1, keepdim=True)", {2, {3000, 3}}, {1, {3}}},
    {"columns", "(x - x.mean(0)) / (w - x.amin(0))", {2, {70, 300}}, {1, {300}}},
    {"rows and columns of a square",
     "x - x.mean(0) - x.mean(1, keepdim=True) + (x * w).T",
     {2, {70, 70}},
     {1, {70}}},
    {"a statistic of all", "(x * w) / (x * w).abs().amax()", {2, {70, 90}}, {1, {90}}},
    {"softmax of columns", "softmax(x * w, 0) + 1", {2, {90, 70}}, {1, {70}}},
    {"slices of a step",
     "h = x * w; h[:, 1:] - h[:, :-1] + h[::-1, ::-1][:, 1:]",
     {2, {50, 99}},
     {1, {99}}},
    {"strides", "h = x + w; h[::2, 1::3] * h[1::2, ::3]", {2, {50, 99}}, {1, {99}}},
    {"groups",
     "g = x.reshape(2, 3, -1); ((g - g.mean(-1, keepdim=True)).reshape(2, 12, 70) * w).sum(0)",
     {3, {2, 12, 70}},
     {2, {12, 1}}},
    {"a reshape that no loops follow",
     "(x * w).reshape(35, 60)[1:].T.sum(1)",
     {2, {30, 70}},
     {1, {70}}},
    {"heads",
     "h = x.reshape(9, 4, 8).transpose(0, 1); ((h @ h.mT) @ h).transpose(0, 1).reshape(9, 32) @ w",
     {2, {9, 32}},
     {2, {32, 5}}},
    {"a batch on the right", "(w @ x) * 2", {3, {3, 7, 40}}, {2, {5, 7}}},
    {"a product of several tiles", "relu(x @ w.T - 1)", {2, {390, 2}}, {2, {260, 2}}},
    {"a hidden layer that is held", "tanh(x @ w.T) @ w", {2, {1, 600}}, {2, {300, 600}}},
    {"a vector on each side", "(w @ x) @ w + 1", {2, {300, 300}}, {1, {300}}},
    {"a running total, transposed", "cumsum(x * w, 0).T + 1", {2, {50, 70}}, {1, {70}}},
    {"part of a running total", "cumsum(x * w, 1)[:, 9:] * 2", {2, {50, 70}}, {1, {70}}},
    {"a stretched step", "(w * 2).expand(40, 70).sum(0) * x", {2, {40, 70}}, {1, {70}}},
    {"no terms", "x + (x * w)[:, :0].sum(1, keepdim=True)", {2, {40, 70}}, {1, {70}}},
    {"a mask", "tril(x) * w + (x > 0).sum(0)", {2, {40, 70}}, {1, {70}}},
    {"positions", "argmax(x * w, 1)[:, None] * x", {2, {40, 70}}, {1, {70}}},
    {"halves that change places",
     "h = x * w; cat([-h[:, 35:], h[:, :35]], -1) * w + h",
     {2, {90, 70}},
     {1, {70}}},
    {"a list longer than a step's",
     "cat([x * w, x[:0], x[::-1], x[:3] + 1] * 3).T.sum(0)",
     {2, {40, 70}},
     {1, {70}}},
    {"a gather that is read across",
     "cat([x, w[None], x * 2]).T @ cat([x[:, 0], w[:41]])",
     {2, {40, 70}},
     {1, {70}}},
    {"a border, and a cut",
     "pad(x * w, [2, -3, -1, 4], value=0.1).reshape(-1, 23) * 3",
     {2, {40, 70}},
     {1, {70}}},
    {"indices that come of the data",
     "gather(log_softmax(x * w, 1), 1, argmax(x, 1, keepdim=True)) + x",
     {2, {300, 70}},
     {1, {70}}},
    {"rows by their numbers",
     "gather(x, 0, (arange(99) * 7 % 40)[:, None].expand(99, 70)) * w",
     {2, {40, 70}},
     {1, {70}}},
    {"the last of several results",
     "m = (x * w).mean(1, keepdim=True); d = x - m; d, m, d * d + m",
     {2, {40, 70}},
     {1, {70}}},
    {"a running total of a merged axis", "cumsum((x + w).flatten(), 0)", {2, {24, 48}}, {1, {48}}},
    {"functions of infinities",
     "(sigmoid(x / 0) + 2 * tanh(x / 0) + 4 * erf(x / 0)) * w",
     {2, {40, 70}},
     {1, {70}}},
    {"an infinite term among ordinary ones",
     "tanh(cat([x, abs(w[:40, None]) / 0, x], 1) @ cat([x.T, x.T, x.T[:1]]))",
     {2, {40, 70}},
     {1, {70}}},
    {"a write",
     "h = x * w; h[3:9] = 2 * h[13:19]; h[:, 0] += 1; h.sum(0)",
     {2, {40, 70}},
     {1, {70}}},
    {"integers beyond a double",
     "cast((cast(x * 99, i64) * 1234567890123456789) % 7, f32) * w",
     {2, {40, 70}},
     {1, {70}}},
};

static nh_tensor draw(nh_shape shape, nh_random *random)
{
    nh_array array = new_array(NH_F32, shape);
    for (int64_t i = 0; i < count_of(&array); i++)
        put(&array, i, draw_value(random, NH_F32, -2, 1));
    return nh_array_tensor(&array);
}

static nh_program program_of(int row)
{
    nh_random random = {(uint64_t)row};
    const nh_named_tensor operands[] = {{"x", draw(formulas[row].x, &random)},
                                        {"w", draw(formulas[row].w, &random)}};
    nh_program program;
    NH_MUST(nh_formula_program(&program, formulas[row].formula, operands, 2, &nh_test_arena,
                               &nh_test_error));
    return program;
}

START_TEST(fused_steps_give_the_same_reference)
{
    const nh_program program = program_of(_i);
    const nh_trace slow = trace_with(NH_VECTORS_NONE, &program, &(nh_runner){0});
    const nh_trace fast = trace_with(LAST_BUILD, &program, &(nh_runner){.fuses = true});
    require_same(&fast, &slow, program.steps[program.count - 1], formulas[_i].why);
}
END_TEST

static nh_tile ranges_of(const nh_trace *trace, bool is_usual, bool has_loops, const nh_layout *box)
{
    static nh_contract contract;
    const nh_step *step = trace->program->steps[trace->program->count - 1];
    nh_flow_domain *domain = NULL;
    nh_tile ranges;
    nh_contract_add_anywhere(&contract);
    NH_MUST(
        nh_flow_domain_new(&domain, trace, step, &contract, is_usual, has_loops, &nh_test_error));
    NH_MUST(nh_evaluate_box(&ranges, &domain->evaluator, step->body, box ? box : &step->layout,
                            &nh_test_arena, &nh_test_error));
    return ranges;
}

/* Loops bound a little more widely: by their own rounding, and a running total by stretches. */
START_TEST(loops_give_the_ranges_of_the_exact_code)
{
    const nh_program program = program_of(_i);
    const nh_trace trace = trace_with(LAST_BUILD, &program, &(nh_runner){.fuses = true});
    const nh_tensor *reference = &trace.records[program.count - 1].reference;
    const nh_tile slow = ranges_of(&trace, false, false, NULL);
    const nh_tile fast = ranges_of(&trace, false, true, NULL);
    for (int i = 0; i < slow.count; i++) {
        const nh_range a = nh_ranges_at(&fast, i);
        const nh_range b = nh_ranges_at(&slow, i);
        const double room = (b.high - b.low) / 16;
        const double value = nh_tensor_value(reference, i);
        const bool are_near = (a.low == b.low || fabs(a.low - b.low) <= room) &&
                              (a.high == b.high || fabs(a.high - b.high) <= room);
        if (!are_near || !(a.low <= value && value <= a.high))
            ck_abort_msg("%s: element %d, %a, has %a to %a, not %a to %a", formulas[_i].why, i,
                         value, a.low, a.high, b.low, b.high);
    }
}
END_TEST

START_TEST(ranges_have_the_same_bits_everywhere)
{
    const nh_program program = program_of(_i);
    const nh_trace trace = trace_with(FIRST_BUILD, &program, &(nh_runner){.fuses = true});
    nh_vectors_use(NH_VECTORS_PORTABLE);
    nh_threads_limit(1);
    const nh_tile first = ranges_of(&trace, true, true, NULL);
    nh_threads_limit(3);
    for (nh_vectors vectors = FIRST_BUILD; vectors <= LAST_BUILD; vectors++) {
        nh_vectors_use(vectors);
        const nh_tile other = ranges_of(&trace, true, true, NULL);
        const size_t bytes = (size_t)first.count * sizeof(double);
        ck_assert_msg(memcmp(first.low, other.low, bytes) == 0 &&
                          memcmp(first.high, other.high, bytes) == 0,
                      "%s, with %s", formulas[_i].why, nh_vectors_names[vectors]);
    }
}
END_TEST

START_TEST(a_box_has_the_ranges_of_its_elements)
{
    const nh_program program = program_of(_i);
    const nh_trace trace = trace_with(LAST_BUILD, &program, &(nh_runner){.fuses = true});
    const nh_tile all = ranges_of(&trace, false, true, NULL);
    for (int64_t most = 1; most < all.count; most = 9 * most + 2) {
        const nh_layout box =
            nh_box_around(nh_step_shape(program.steps[program.count - 1]), all.count * 2 / 3, most);
        const nh_tile part = ranges_of(&trace, false, true, &box);
        for (int i = 0; i < part.count; i++) {
            const nh_range whole = nh_ranges_at(&all, box.offset + i);
            if (part.low[i] != whole.low &&
                !(fabs(part.low[i] - whole.low) <= (whole.high - whole.low) / 1000))
                ck_abort_msg("%s: element %d of %d starts at %a, not %a", formulas[_i].why, i,
                             part.count, part.low[i], whole.low);
        }
    }
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, fused_steps_give_the_same_reference, formulas);
    NH_ADD_TABLE(tests, loops_give_the_ranges_of_the_exact_code, formulas);
    NH_ADD_TABLE(tests, ranges_have_the_same_bits_everywhere, formulas);
    NH_ADD_TABLE(tests, a_box_has_the_ranges_of_its_elements, formulas);
}
