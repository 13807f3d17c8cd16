/* Which remedy is offered, that its code works when pasted, and what must not be offered. */
#include "oracles/examine.h"
#include "tests/support/support.h"

/* Each is line 1 of the programs that start with it. */
#define BIG "x = tensor([[100, 101], [200, 199]], f32)\n"
#define WIDE "x = tensor([-200, 200], f32)\n"
#define TINY "x = tensor([1e-9, 2e-9], f32)\n"
#define NEAR "x = tensor([16383, 16385], f32)\n"

/* `edits` lists "LINE: CODE" for a replacement, "LINE+ CODE" for an addition and "LINE-" for a
 * removal, with " | " between them. */
/* clang-format off */
static const struct {
    const char *why, *text, *kind, *edits;
} cures[] = {
    {"log of softmax, nested", WIDE "y = log(softmax(x, dim=0))",
     "stable-form", "2: y = log_softmax(x, dim=0)"},
    {"by methods, over statements", WIDE "p = x.softmax(-1)\ny = -p.log()[0]",
     "stable-form", "2- | 3: y = -log_softmax(x, dim=-1)[0]"},
    {"picked before the log", WIDE "p = softmax(x, 0)\ny = -log(p[:1][0])",
     "stable-form", "2- | 3: y = -log_softmax(x, dim=0)[:1][0]"},
    {"cast up half way", "x = tensor([0, 30], f16)\ny = softmax(x, 0).float().log()",
     "stable-form", "2: y = log_softmax(cast(x, f32), dim=0)"},
    {"cast down half way", WIDE "y = softmax(x, 0).half().log()",
     "stable-form", "2: y = cast(log_softmax(x, dim=0), f16)"},
    {"softmax spelt out under the log", WIDE "e = exp(x)\np = e / e.sum()\ny = log(p)",
     "stable-form", "2- | 3- | 4: y = log_softmax(x, dim=0)"},
    {"a softmax that is read elsewhere stays", "x = tensor([0, 120], f32)\np = softmax(x, 0)\n"
     "y = log(p)\nz = p * 2", "stable-form", "3: y = log_softmax(x, dim=0)"},
    {"cross entropy of one class", WIDE "y = -log(exp(x[0]) / sum(exp(x)))",
     "stable-form", "2: y = -(x[0] - logsumexp(x))"},

    {"softmax by keepdim", BIG "y = exp(x) / exp(x).sum(1, keepdim=True)",
     "stable-form", "2: y = softmax(x, dim=1)"},
    {"by None", BIG "e = np.exp(x)\ny = e / np.sum(e, axis=1)[:, None]",
     "stable-form", "2- | 3: y = softmax(x, dim=1)"},
    {"by unsqueeze and expand", BIG "e = x.exp()\ny = e / e.sum(-1).unsqueeze(1).expand(2, 2)",
     "stable-form", "2- | 3: y = softmax(x, dim=-1)"},
    {"by broadcasting alone", "x = tensor([[100, 200], [101, 199]], f32)\ny = exp(x) / exp(x).sum(0)",
     "stable-form", "2: y = softmax(x, dim=0)"},
    {"times a reciprocal", BIG "e = exp(x)\ny = (1 / e.sum(1, keepdim=True)) * e",
     "stable-form", "2- | 3: y = softmax(x, dim=1)"},
    {"with a temperature spelt twice", BIG "y = exp(x / 0.5) / exp(x / 0.5).sum(1, keepdim=True)",
     "stable-form", "2: y = softmax(x / 0.5, dim=1)"},
    {"under one name", BIG "x = exp(x)\nx = x / x.sum(1, keepdim=True)",
     "stable-form", "2- | 3: x = softmax(x, dim=1)"},
    {"in place", BIG "e = exp(x)\ne /= e.sum(1, keepdim=True)",
     "stable-form", "3: e[...] = softmax(x, dim=1)"},
    {"over two dimensions", BIG "y = exp(x) / exp(x).sum()",
     "stable-form", "2: y = exp(x - logsumexp(x))"},
    {"log of a sum of exponentials", BIG "y = exp(x).sum(dim=1, keepdim=True).log()",
     "stable-form", "2: y = logsumexp(x, dim=1, keepdim=True)"},
    {"a statement goes although a part of it stays", WIDE "e = exp(x * 2)\ny = log(sum(e))",
     "stable-form", "2- | 3: y = logsumexp(x * 2)"},
    {"of their mean", BIG "y = exp(x).mean(1).log()", "stable-form",
     "2: y = amax(x, dim=1) + log(mean(exp(x - amax(x, dim=1, keepdim=True)), dim=1))"},
    {"of two", WIDE "y = log(exp(x) + exp(x / 2))",
     "stable-form", "2: y = maximum(x, x / 2) + log1p(exp(-abs(x - x / 2)))"},

    {"sigmoid", WIDE "e = exp(x)\ny = e / (e + 1)", "stable-form", "2- | 3: y = sigmoid(x)"},
    {"tanh", WIDE "a = exp(x)\nb = exp(-1 * x)\ny = (a - b) / (b + a)",
     "stable-form", "2- | 3- | 4: y = tanh(x)"},
    {"tanh by one exponential", WIDE "e = exp(x * 2)\ny = (e - 1) / (e + 1)",
     "stable-form", "2- | 3: y = tanh(x)"},
    {"softplus", WIDE "y = log(exp(x) + 1.0)", "stable-form", "2: y = softplus(x)"},
    {"softplus in place", WIDE "s = exp(x)\ns += 1\ny = log(s)",
     "stable-form", "2- | 3- | 4: y = softplus(x)"},
    {"log of sigmoid", WIDE "y = sigmoid(x).log()", "stable-form", "2: y = -softplus(-x)"},
    {"both halves of binary cross entropy", WIDE "t = tensor([1, 0], f32)\np = 1 / (1 + exp(-x))\n"
     "y = -(t * log(p) + (1 - t) * log(1 - p))",
     "stable-form", "3- | 4: y = -(t * -softplus(-x) + (1 - t) * -softplus(x))"},
    {"log1p", TINY "y = log(x + 1)", "stable-form", "2: y = log1p(x)"},
    {"inside a print", TINY "print(log(1 + x))", "stable-form", "2: print(log1p(x))"},
    {"expm1", TINY "y = exp(x) - 1", "stable-form", "2: y = expm1(x)"},
    {"one minus cos", TINY "y = 1 - cos(x)", "stable-form", "2: y = 2 * sin(x / 2) ** 2"},
    {"a likelihood", "p = full([20], 1e-3)\ny = log(prod(p))", "stable-form", "2: y = sum(log(p))"},

    {"variance by products", NEAR "y = mean(x * x) - mean(x) * mean(x)",
     "stable-form", "2: y = var(x, correction=0)"},
    {"by sums and powers", NEAR "m = x.sum(0, keepdim=True) / 2\n"
     "y = (x ** 2).sum(0, keepdim=True) / len(x) - m.square()",
     "stable-form", "2- | 3: y = var(x, dim=0, correction=0, keepdim=True)"},
    {"lined up in two ways", "x = tensor([[16383, 16385]], f32)\n"
     "y = (x * x).mean(1)[:, None] - x.mean(1, keepdim=True) ** 2",
     "stable-form", "2: y = var(x, dim=1, correction=0, keepdim=True)"},
    {"a norm", "x = tensor([300, 400], f16)\ny = x.pow(2).sum() ** 0.5",
     "stable-form", "2: y = norm(x)"},
    {"an RMS norm", "x = tensor([1, 300], f16)\ny = x * rsqrt(mean(x * x, -1, keepdim=True) + 1e-5)",
     "stable-form", "2: y = rms_norm(x, eps=1e-05)"},
    {"scores scaled late", "q = full([1, 2], 200, f16)\ny = q @ q.T / 8",
     "stable-form", "2: y = (q / 8) @ q.T"},

    {"an eps that underflows", "x = zeros([2], f16)\ny = x / (norm(x) + 1e-8)",
     "eps", "2: y = x / (norm(x) + 0.0001)"},
    {"a floor that underflows", "x = zeros([2], f16)\nn = norm(x).clamp(min=1e-12)\ny = x / n",
     "eps", "2: n = clamp(norm(x), min=0.0001)"},
    {"a smaller eps for a small row", "x = tensor([[0], [0.001]], f16)\ny = x / (abs(x) + 1e-8)",
     "eps", "2: y = x / (abs(x) + 1e-07)"},
    {"no eps at all", "x = zeros([2])\ny = x / norm(x)",
     "guard", "2: y = x / clamp(norm(x), min=1e-12)"},
    {"a count of nothing", "m = tensor([False])\ny = sum(m * 2.0) / m.sum()",
     "guard", "2: y = sum(m * 2.0) / clamp(sum(m), min=1)"},
    {"a float mask's total", "m = zeros([2])\ny = sum(m * 2.0) / m.sum()",
     "guard", "2: y = sum(m * 2.0) / clamp(sum(m), min=1e-12)"},
    {"no eps, and a square that underflows", "g = tensor([0, 1e-5], f16)\ny = g / sqrt(g * g)",
     "guard", "1: g = tensor([0, 1e-05], f32) | 2: y = g / clamp(sqrt(g * g), min=1e-12)"},
    {"entropy", "p = tensor([0, 0.5])\ny = p * log(p)",
     "guard", "2: y = p * log(clamp(p, min=1e-12))"},

    {"a wholly masked row", "s = ones([2])\ny = softmax(where(s < 0, s, -inf), 0)",
     "finite-mask", "2: y = softmax(where(s < 0, s, -1000000000.0), dim=0)"},
    {"a mask that overflows", "k = tensor([1, 0], f16)\nm = full([], -1e9, f16)\n"
     "y = softmax((1 - k) * m, 0)", "finite-mask", "2: m = full([], -10000, f16)"},
    {"an outlier just past e4m3", "x = tensor([1, 500.0])\ny = x.to(e4m3)",
     "saturate", "2: y = cast(x, e4m3, saturate=True)"},
    {"a shift in place", "x = arange(3, f32)\nx[1:] = x[:-1]", "clone", "2: x[1:] = clone(x[:-1])"},
    {"a sum in place", "x = arange(3, f32)\nx[1:] += x[:-1]", "clone", "2: x[1:] += clone(x[:-1])"},

    {"a wider integer", "x = tensor([16], i8)\ny = x * 16", "wider-dtype", "1: x = tensor([16], i32)"},
    {"a cast that loses all", "s = cast(tensor(1e-8), f16)\ny = s * 2",
     "wider-dtype", "1: s = cast(tensor(1e-08, f32), f32)"},
    {"f64 where f32 is not enough", "x = tensor([100], f16)\ny = exp(x)",
     "wider-dtype", "1: x = tensor([100], f64)"},
    {"random inputs keep their values", "x = rand([9], f16)\ny = x * 1e6",
     "wider-dtype", "1+ x = cast(x, f32)"},
    {"only the product's result", "a = full([2], 448, e4m3)\ny = matmul(a, a, out=f16)",
     "wider-dtype", "2: y = matmul(a, a, out=f32)"},
    {"both factors", "a = full([1], 300, f16)\nb = ones([1], f16)\ny = (a * a) @ b",
     "wider-dtype", "1: a = full([1], 300, f32) | 2: b = full([1], 1, f32)"},
};

/* Each looks like a row above. `kind` is what is offered instead. */
static const struct {
    const char *why, *text, *kind;
} near_misses[] = {
    {"the sum is of something else", BIG "y = exp(x) / abs(x).sum(1, keepdim=True)", "wider-dtype"},
    {"2 + exp is no softplus", WIDE "y = log(2 + exp(x))", "wider-dtype"},
    {"nor a sigmoid", WIDE "y = exp(x) / (2 + exp(x))", "wider-dtype"},
    {"coth is not tanh", WIDE "y = (exp(x) + exp(-x)) / (exp(x) - exp(-x))", "wider-dtype"},
    {"the means are of two tensors", NEAR "z = x * 1\nz[0] = 16383\ny = mean(x * x) - mean(z) ** 2",
     "wider-dtype"},
    {"the means go along different dimensions", "x = tensor([[16383, 16385], [16385, 16383]], f32)\n"
     "y = mean(x * x, 0) - mean(x, 1) ** 2", "wider-dtype"},
    {"the operand is overwritten in between", WIDE "e = exp(x)\nx *= 2\ny = log(2 * e)", "wider-dtype"},
    {"the softmax's operand is overwritten", WIDE "p = softmax(x, 0)\nx[0] = -200\ny = log(p)",
     "wider-dtype"},
    {"a part of the softmax is overwritten", WIDE "p = softmax(x, 0)\np[1] = 1\ny = log(p)",
     "wider-dtype"},
    {"the stable form overflows too", WIDE "y = exp(x) - 1", "wider-dtype"},
    {"a larger eps would change the loss", "p = zeros([1], f16)\ny = log(p + 1e-12)", "wider-dtype"},
    {"no eps brings back a square that underflowed",
     "g = tensor([0, 1e-4], f16)\ny = g / (sqrt(g * g) + 1e-8)", "wider-dtype"},
    {"saturating would cut an outlier to a tenth", "y = cast(tensor([5000.0]), e4m3)", "wider-dtype"},
    {"a floor would hide a negative", "y = log(tensor([-1, 0], f16))", "advice"},
    {"a floor would spoil a divisor that may be negative", "x = ones([2])\ny = x / (x - 1)", "advice"},
    {"this -inf is no mask", "x = tensor([-inf, 1])\ny = x * 0", "advice"},
    {"in f64 the output is a true zero, but an Inf still reaches it",
     "x = tensor([100.0])\ny = exp(x) / exp(x * 9) * 0", "advice"},
    {"a NaN came in", "y = log(softmax(tensor([nan, 1]), 0))", "advice"},
    {"a broadcast is the author's to settle", "y = ones([3, 1]) - arange(3)", "advice"},
    {"nothing holds exp(1000)", "y = exp(tensor([1000.0]))", "advice"},
};

/* Pasted, the stable form would read another x than the one that was tried. */
static const char *const stale_names[] = {
    WIDE "p = softmax(x, 0)\nx = ones([2])\ny = log(p) * x",
    WIDE "p = softmax(x * 2, 0)\nx = ones([2])\ny = log(p) * x",
    WIDE "p = softmax(x * 2, 0)\nx[0] = 1\ny = log(p) * x",
};

static const struct {
    const char *text, *sentence;
} sentences[] = {
    {WIDE "y = log(softmax(x, 0))", "with log_softmax every output is finite"},
    {"g = tensor([0, 1e-4], f16); y = g / sqrt(g * g + 1e-16)", "with g in f32 every output is finite"},
    {"x = tensor([16], i8); y = x * 16", "with x in i32 no output loses a value"},
    {"x = zeros([1], f16); y = x / (x + 1e-8)", "with an eps of 0.0001 every output is finite"},
    {WIDE "y = exp(x) / (1 + exp(x)); z = exp(x * 9)", "with sigmoid the output y is finite"},
    {"x = tensor([300], f16); y = x * x / 1000 < 100", "with x in f32 no output is spoilt"},
    {"c = ones([1], f16) * 1.0006; y = sqrt(1 - c * c)", "clamp the operand into the function's domain"},
    {"y = log(tensor([-1.0], f16))", "clamp the operand into the function's domain"},
};
/* clang-format on */

static nh_remedy remedy_for(const char *text)
{
    nh_outcome outcome;
    NH_MUST(nh_examine(&outcome, &nh_test_parse(text)->program, &(nh_runner){0}, NH_FOR_REMEDIES,
                       &nh_test_arena, &nh_test_error));
    ck_assert_msg(outcome.lead, "nothing goes wrong in %s", text);
    return outcome.remedy;
}

static nh_label list_edits(const nh_remedy *remedy)
{
    static const char *const marks[] = {
        [NH_REPLACE_LINE] = ": ", [NH_ADD_AFTER_LINE] = "+ ", [NH_REMOVE_LINE] = "-"};
    nh_label list = {""};
    for (int i = 0; i < remedy->edit_count; i++) {
        const nh_line_edit *edit = &remedy->edits[i];
        nh_label_append(&list, "%s%d%s%s", i ? " | " : "", edit->line, marks[edit->action],
                        edit->code.text);
    }
    return list;
}

/* Edits the text as its author would. */
static nh_label paste(const char *text, const nh_remedy *remedy)
{
    nh_label pasted = {""};
    for (int line = 1, next = 0; *text; line++) {
        const int length = (int)strcspn(text, "\n");
        const bool is_edited = next < remedy->edit_count && remedy->edits[next].line == line;
        if (!is_edited || remedy->edits[next].action == NH_ADD_AFTER_LINE)
            nh_label_append(&pasted, "%.*s\n", length, text);
        if (is_edited)
            nh_label_append(&pasted, "%s\n", remedy->edits[next++].code.text);
        text += length + (text[length] == '\n');
    }
    return pasted;
}

START_TEST(a_cure_is_quoted_and_works_when_pasted)
{
    const nh_remedy remedy = remedy_for(cures[_i].text);
    ck_assert_msg(remedy.tried && strcmp(remedy.kind, cures[_i].kind) == 0 &&
                      strcmp(list_edits(&remedy).text, cures[_i].edits) == 0,
                  "%s: %s, %s", cures[_i].why, remedy.text.text, list_edits(&remedy).text);
    const nh_label pasted = paste(cures[_i].text, &remedy);
    nh_outcome outcome;
    NH_MUST(nh_examine(&outcome, &nh_test_parse(pasted.text)->program, &(nh_runner){0},
                       NH_FOR_EVENTS, &nh_test_arena, &nh_test_error));
    ck_assert_msg(!outcome.lead || outcome.lead->cause == NH_ZERO_TIMES_ZERO,
                  "%s: harm is left in\n%s", cures[_i].why, pasted.text);
}
END_TEST

START_TEST(a_near_miss_is_not_offered)
{
    const nh_remedy remedy = remedy_for(near_misses[_i].text);
    ck_assert_msg(strcmp(remedy.kind, near_misses[_i].kind) == 0, "%s: %s", near_misses[_i].why,
                  remedy.text.text);
    ck_assert(remedy.tried == (strcmp(remedy.kind, "advice") != 0));
}
END_TEST

/* The rows' sums are spread along the columns. On these values softmax would give the same. */
START_TEST(a_sum_that_does_not_line_up_is_no_softmax)
{
    const nh_remedy remedy = remedy_for("x = full([2, 2], 100.0)\ny = exp(x) / exp(x).sum(1)");
    ck_assert_str_eq(list_edits(&remedy).text, "2: y = exp(x - logsumexp(x, dim=1))");
}
END_TEST

START_TEST(a_name_that_has_changed_is_not_quoted)
{
    const nh_remedy remedy = remedy_for(stale_names[_i]);
    ck_assert_str_eq(remedy.text.text, "with log_softmax every output is finite");
    ck_assert_int_eq(remedy.edit_count, 0);
}
END_TEST

START_TEST(the_sentence_says_what_changed_and_what_came_of_it)
{
    const nh_remedy remedy = remedy_for(sentences[_i].text);
    ck_assert_str_eq(remedy.text.text, sentences[_i].sentence);
}
END_TEST

START_TEST(every_cause_has_advice)
{
    for (int cause = 0; cause < NH_CAUSE_COUNT; cause++)
        ck_assert_msg(nh_cause_table[cause].remedy && *nh_cause_table[cause].remedy, "cause %d",
                      cause);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, a_cure_is_quoted_and_works_when_pasted, cures);
    NH_ADD_TABLE(tests, a_near_miss_is_not_offered, near_misses);
    tcase_add_test(tests, a_sum_that_does_not_line_up_is_no_softmax);
    NH_ADD_TABLE(tests, a_name_that_has_changed_is_not_quoted, stale_names);
    NH_ADD_TABLE(tests, the_sentence_says_what_changed_and_what_came_of_it, sentences);
    tcase_add_test(tests, every_cause_has_advice);
}
