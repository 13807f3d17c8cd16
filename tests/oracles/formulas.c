/* A fused op's envelope admits its formula however that is run, and no other formula. The cpu
 * backend, step by step, stands in for the kernel. */
#include "tests/oracles/rig.h"
#include "tests/oracles/samples.h"

/* Each has a, b and c, square and of one float dtype. The wrong twin makes a likely mistake. */
static const struct {
    const char *right, *wrong;
} formulas[] = {
    {"a * b + c", "a * (b + c)"},
    {"silu(a) * b", "sigmoid(a) * b"},
    {"rms_norm(a, eps=1e-6) * b", "rms_norm(a, eps=0.1) * b"},
    {"layer_norm(a) * b + c", "(a - mean(a, dim=-1, keepdim=True)) * b + c"},
    {"a @ b + c[0]", "a @ b + c[:, :1]"},
    {"(a @ b).T * 0.37", "(a @ b) * 0.37"},
    {"gelu(gemm(a, b, c, alpha=0.3, beta=2))", "gelu(gemm(a, b, c, alpha=0.3))"},
    {"softmax(a @ b / 3, -1) @ c", "softmax(a @ b / 3, 0) @ c"},
    {"attention(a, b, c) + a", "attention(a, b, c, scale=1) + a"},
    {"e = exp(a - amax(a, dim=-1, keepdim=True)); e / sum(e, dim=-1, keepdim=True)",
     "e = exp(a - amax(a, dim=-1, keepdim=True)); e / sum(e)"},
    {"solve_triangular(a, b, upper=True) * 2", "solve_triangular(a, b, upper=False) * 2"},
    {"add(a * b, c, alpha=3)", "add(a * b, c)"},
    {"cumsum(a * b, 0)", "cumsum(a * b, 1)"},
    {"norm(a - b, dim=0) / asum(c * 2)", "norm(a - b, dim=0) / sum(c * 2)"},
    {"prod(a + b, dim=0)", "prod(a + b, dim=1)"},
    {"amin(a * b, dim=0) - mean(c * c)", "amax(a * b, dim=0) - mean(c * c)"},
    {"argmax(a * b, dim=-1)", "iamax(a * b, dim=-1)"},
    {"sin(a * b) + cos(c / 3)", "sin(a * b) + sin(c / 3)"},
    {"log1p(a * b)", "log(a * b)"},
    {"(a + b) ** c", "(a + b) ** -c"},
    {"sqrt(a * a + 1e-8) * tanh(b)", "a * tanh(b)"},
    {"remainder(a * b, c)", "fmod(a * b, c)"},
    {"floor(a * b / 3) + c", "-floor(-a * b / 3) + c"},
    {"(a + b) // c", "(a + b) / c"},
    {"where(a + b > 0, a, c) * 0.1", "where(a + b > 0, c, a) * 0.1"},
    {"sum(a + b > c, dim=0) * 2", "sum(a + b < c, dim=0) * 2"},
    {"(a / 3 == a * (1 / 3)) & (b > 0)", "b < 0"},
    {"~(a / 3 == a * (1 / 3)) | (b > 0)", "b < 0"},
    {"round(clamp(a * 9, min=-99, max=99)) * frac(b * 3)",
     "trunc(clamp(a * 9, min=-99, max=99)) * frac(b * 3)"},
    {"copysign(a * 3, b - c) + fmax(a / b, c)", "copysign(a * 3, c - b) + fmax(a / b, c)"},
    {"tan(a * b) + atan2(a - b, c * 3)", "tan(a * b) + atan2(c * 3, a - b)"},
    {"lgamma(a * 3) + digamma(b * c)", "lgamma(a * 3) + digamma(b)"},
    {"polygamma(1, a * 3) + zeta(3, b * c)", "polygamma(1, a * 3) + zeta(2, b * c)"},
    {"erfinv(a / 4) * i0(b * c) + acosh(1 + abs(c))",
     "erfinv(a / 4) * i1(b * c) + acosh(1 + abs(c))"},
    {"cast(clamp(a * 10, min=-100, max=100), i8)", "cast(clamp(a * 10, min=-100, max=10), i8)"},
    {"cast(cast(a * 2, e4m3), a.dtype) / 2", "a * 1"},
    {"cast(a * 3, e5m2)", "cast(a * 2, e5m2)"},
    {"y = a * b; y[0] = 0; y += c; y", "y = a * b; y += c; y[0] = 0; y"},
};

static nh_tensor answer;

static const char *only_fused(const nh_backend *backend, const nh_step *step)
{
    (void)backend;
    return step->args.formula ? step->args.formula->name : NULL;
}

static nh_status give_answer(nh_backend *backend, const nh_call *call, nh_error *err)
{
    (void)backend;
    if (!nh_shape_equal(&answer.shape, nh_step_shape(call->step)))
        return nh_fail(err, NH_UNSUPPORTED, "another call");
    for (int64_t i = 0; i < nh_shape_count(&answer.shape); i++)
        nh_scalar_store(call->step->dtype, nh_array_origin(&call->result), i,
                        nh_convert(call->step->dtype, nh_tensor_number(&answer, i)).value);
    return NH_OK;
}

static const nh_driver answerer = {.routine = only_fused, .run = give_answer};

/* The verdict on what `cpu` makes of `run`, after `prelude`, as an answer for `formula`. */
static const nh_finding *judge(nh_backend *cpu, const char *inputs, const char *prelude,
                               const char *run, const char *formula)
{
    static const nh_finding fine = {.verdict = NH_VERDICT_OK};
    const char *last = strrchr(run, ';') ? strrchr(run, ';') + 1 : run;
    nh_sample sample;
    fprintf(nh_sample_start(&sample), "%s%s%.*sresult = %s", inputs, prelude, (int)(last - run),
            run, last);
    const nh_case *plain = nh_test_parse(nh_sample_finish(&sample));
    const nh_step *result = NULL;
    nh_snapshot snapshot;
    NH_MUST(nh_case_find(&result, plain, "result", &nh_test_error));
    NH_MUST(nh_trace_read(&snapshot, &nh_rig_examine(&plain->program, cpu)->trace, result,
                          &nh_test_error));
    answer = snapshot.tensor;

    fprintf(nh_sample_start(&sample), "%sy = fused(\"f\", \"%s\", a=a, b=b, c=c)", inputs, formula);
    const nh_driver *own = cpu->driver;
    cpu->driver = &answerer;
    const nh_outcome *outcome =
        nh_rig_examine(&nh_test_parse(nh_sample_finish(&sample))->program, cpu);
    cpu->driver = own;
    return outcome->finding_count ? outcome->findings : &fine;
}

START_TEST(a_formula_is_right_by_steps_and_in_f32)
{
    static const nh_dtype dtypes[] = {NH_F16, NH_BF16, NH_F32, NH_F64};
    const char *formula = formulas[_i].right;
    nh_backend *cpu = nh_rig_open("cpu", "", NULL);
    nh_random random = {(uint64_t)_i};
    for (long round = 0; round < nh_sample_rounds(60); round++) {
        const nh_arena_mark mark = nh_arena_here(&nh_test_arena);
        const nh_dtype dtype = NH_RANDOM_PICK(&random, dtypes);
        const int size = nh_random_between(&random, 1, 4);
        nh_sample sample;
        FILE *text = nh_sample_start(&sample);
        for (char name[] = "a"; *name <= 'c'; ++*name)
            nh_sample_tensor(text, &random, name, dtype, size, size);
        const char *inputs = nh_sample_finish(&sample);
        const char *prelude =
            nh_is_half(dtype) && round % 2 ? "a, b, c = a.float(), b.float(), c.float()\n" : "";
        const nh_finding *finding = judge(cpu, inputs, prelude, formula, formula);
        ck_assert_msg(finding->verdict < NH_VERDICT_SUSPECT, "%s: %s at %d of %s, for\n%s%s",
                      formula, nh_verdict_names[finding->verdict], (int)finding->index,
                      nh_element_label(&answer, finding->index).text, inputs, prelude);
        nh_arena_rewind(&nh_test_arena, mark);
    }
}
END_TEST

START_TEST(another_formula_is_a_violation)
{
    static const char *const inputs =
        "a = randn([6, 6]); b = randn([6, 6], seed=1); c = randn([6, 6], seed=2)\n";
    nh_backend *cpu = nh_rig_open("cpu", "", NULL);
    const char *right = formulas[_i].right;
    ck_assert_msg(judge(cpu, inputs, "", right, right)->verdict != NH_VERDICT_INCONCLUSIVE, "%s",
                  right);
    ck_assert_msg(judge(cpu, inputs, "", formulas[_i].wrong, right)->verdict ==
                      NH_VERDICT_VIOLATION,
                  "%s", formulas[_i].wrong);
}
END_TEST

static const char *const random_inputs =
    "a = randn([24, 24]); b = randn([24, 24], seed=1); c = randn([24, 24], seed=2)\n";

/* The same mathematics in another order, as kernels often have it. */
static const struct {
    const char *formula, *kernel;
    const char *changes; /* to the inputs */
    nh_verdict worst;
} rewritten[] = {
    {"a + b + c", "a + (b + c)", "b = b / 1000 - a", NH_VERDICT_OK},
    {"a - b + (c + 1)", "(a + 1) + c - b", "a = a.half(); b = b.half(); c = c.half()",
     NH_VERDICT_OK},
    {"a + b + c", "a + (b + c)", "a = a * 0 + 2e38; b = -a; c = -a", NH_VERDICT_DIVERGENCE},
    {"a / 3", "a * (1 / 3)", "", NH_VERDICT_OK},
    {"a / b[0]", "a * (1 / b[0])", "", NH_VERDICT_OK},
    {"a @ b * c[0]", "a @ (b * c[0])", "a = a.bfloat16(); b = b.bfloat16(); c = c.bfloat16()",
     NH_VERDICT_SUSPECT},
    {"gelu(a)", "a * (erf(a.double() * 0.5 ** 0.5) + 1 + 4 * 2 ** -23).float() / 2",
     "a = abs(a) / 16", NH_VERDICT_OK},
};

static nh_backend *open_as_anywhere(void)
{
    nh_backend *cpu = nh_rig_open("cpu", "", NULL);
    nh_contract_add_anywhere(&cpu->contract);
    return cpu;
}

START_TEST(a_usual_rewriting_is_right)
{
    const nh_label inputs = nh_label_format("%s%s\n", random_inputs, rewritten[_i].changes);
    ck_assert_int_eq(
        judge(open_as_anywhere(), inputs.text, "", rewritten[_i].kernel, rewritten[_i].formula)
            ->verdict,
        rewritten[_i].worst);
}
END_TEST

/* What Triton and oneDNN give by default, each with the formula that it stands for. */
static const struct {
    const char *changes, *kernel, *formula;
} approximations[] = {
    {"", "a * (1 / b)", "a / b"},
    {"a = a * 16", "cast(2 ** cast(a * 1.4426950408889634, f64), f32)", "exp(a)"},
    {"a = a * 0 - 12.6012535; b = b * 0 + 0.00014130768", "fmod(a, b) + b", "fmod(a, b)"},
    {"a = a * 0 + 12.6012535; b = b * 0 + 0.00014130768", "fmod(a, b) - b", "a % b"},
    {"", "cast(0.5 * a * (1 + erf(cast(a, f64) * 0.7071067811865476) + 7e-7), f32)", "gelu(a)"},
};

START_TEST(only_ieee_forbids_an_approximation)
{
    const char *kernel = approximations[_i].kernel;
    const char *formula = approximations[_i].formula;
    const nh_label inputs = nh_label_format("%s%s\n", random_inputs, approximations[_i].changes);
    nh_backend *backend = open_as_anywhere();
    ck_assert_int_eq(judge(backend, inputs.text, "", kernel, formula)->verdict, NH_VERDICT_OK);
    backend->contract.ieee = true;
    nh_contract_add_anywhere(&backend->contract);
    ck_assert_int_eq(judge(backend, inputs.text, "", kernel, formula)->verdict,
                     NH_VERDICT_VIOLATION);
}
END_TEST

static const struct {
    const char *kernel, *formula;
    nh_verdict verdict;
} fast_powers[] = {
    {"a * a * a", "a ** 3", NH_VERDICT_OK},
    {"a * a * a * 2 / 2", "a ** 3 * 2 / 2", NH_VERDICT_OK},
    {"1 / a * (1 / a)", "a ** -2", NH_VERDICT_OK},
    {"a * a * a * 1.0001", "a ** 3", NH_VERDICT_VIOLATION},
    {"exp(3 * log(a))", "a ** 3", NH_VERDICT_VIOLATION}, /* NaN for a negative number */
    {"abs(a) ** 2.5 * 1.0001", "abs(a) ** 2.5", NH_VERDICT_INCONCLUSIVE},
};

START_TEST(fast_math_bounds_small_whole_powers)
{
    ck_assert_int_eq(judge(nh_rig_open("cpu,fastmath", "", NULL), random_inputs, "",
                           fast_powers[_i].kernel, fast_powers[_i].formula)
                         ->verdict,
                     fast_powers[_i].verdict);
}
END_TEST

static const struct {
    const char *formula, *kernel, *explanation;
} slips[] = {
    {"attention(a, b, c)", "attention(a, b[:-5], c[:-5])", "the last 5 keys left out"},
    {"a @ b + c", "a[:, :16] @ b[:16] + c", "the last 8 terms left out"},
    {"a @ b", "a[:, 1:] @ b[1:]", "the first term left out"},
    {"a @ b", "clone((a @ b).T)", "a transposed result"},
    {"a * b + c", "(a * b + c) * -0.5", "the right values times about -0.5"},
    {"a * b + c", "a * b + c + 0.25", "the right values plus about 0.25"},
    {"a * b + c", "y = a * b + c; y[20:] = 0; clone(y)", "elements left at zero"},
    {"softmax(a, -1)", "exp(a)", "a wrong factor for each row"},
    {"log_softmax(a, -1)", "clone(a)", "a wrong offset for each row"},
    {"rms_norm(a) * b[0]", "rms_norm(a) * b[1]", "a wrong factor for each column"},
    {"a @ b + c[0]", "a @ b", "a wrong offset for each column"},
    {"y = a * b; y[0, 0] = 3000; y * 1",
     "y = a * b; y[0, 0] = 3000; y += rand([24, 24], a.dtype) / 8 - 0.0625; y[0, 0] *= 2; clone(y)",
     "none of the usual causes"},
    {"a @ b + c", "a @ b.T + c", "none of the usual causes"},
    {"attention(a, b, c)", "attention(a, b, c, scale=0.3)", "none of the usual causes"},
};

START_TEST(a_slip_is_told_by_the_form_of_its_error)
{
    static const char *const casts[] = {"", "a = a.half(); b = b.half(); c = c.half()\n"};
    for (int i = 0; i < NH_COUNT(casts); i++) {
        const nh_label inputs = nh_label_format("%s%s", random_inputs, casts[i]);
        const nh_finding *finding =
            judge(open_as_anywhere(), inputs.text, "", slips[_i].kernel, slips[_i].formula);
        ck_assert_int_eq(finding->verdict, NH_VERDICT_VIOLATION);
        ck_assert_msg(strstr(finding->reason.explanation, slips[_i].explanation) ==
                          finding->reason.explanation,
                      "%s%s: %s", casts[i], slips[_i].kernel, finding->reason.explanation);
    }
}
END_TEST

START_TEST(a_cast_that_drops_bits_is_told)
{
    const nh_finding *finding = judge(open_as_anywhere(), "a = rand([64]) + 1; b = a; c = a\n", "",
                                      "cast(a * 128 // 1 / 128, bf16)", "cast(a, bf16)");
    ck_assert_str_eq(finding->reason.explanation,
                     "results truncated toward zero, and not rounded to nearest");
}
END_TEST

START_TEST(a_formula_of_one_op_has_that_ops_envelope)
{
    static const char *const inputs = "a = ones([64]); b = a; c = a\n";
    nh_backend *cpu = nh_rig_open("cpu", "", NULL);
    ck_assert_int_eq(judge(cpu, inputs, "", "a @ b + 0x1p-17", "a @ b")->verdict,
                     NH_VERDICT_VIOLATION);
    ck_assert_int_eq(judge(cpu, inputs, "", "a @ b + 0x1p-17", "a @ b + 0")->verdict,
                     NH_VERDICT_OK);
}
END_TEST

static const struct {
    const char *call, *message;
} refusals[] = {
    {"fused('f', 'a + q', a=x)", "unknown name 'q'"},
    {"fused('f', 'a + x', a=x)", "unknown name 'x'"},
    {"fused('f', 'a += 1; a', a=x)", "cannot write to its operands"},
    {"fused('f', '3', a=x)", "must end in a tensor"},
    {"fused('f', 'print(a); a', a=x)", "no print()"},
    {"fused('f', 'a', x)", "needs the name"},
    {"fused('f', 'a', a=x, a=x)", "given twice"},
    {"fused('f g', 'a', a=x)", "letters, digits"},
    {"fused('f', 'a')", "a name, a formula and its operands"},
    {"fused('f', 'fused(\"g\", \"b\", b=a)', a=x)", "cannot call fused"},
    {"fused('f', 'a, 2', a=x)", "must end in a tensor"},
};

START_TEST(a_bad_formula_is_refused_at_its_call)
{
    nh_case parsed;
    nh_error err;
    const nh_label text = nh_label_format("x = ones([2])\ny = %s", refusals[_i].call);
    ck_assert_int_eq(
        nh_case_parse(&parsed, text.text, &(nh_parse_options){0}, &nh_test_arena, &err),
        NH_BAD_SYNTAX);
    ck_assert_msg(strstr(err.message, refusals[_i].message), "%s", err.message);
    ck_assert_int_eq(err.loc.line, 2);
}
END_TEST

START_TEST(a_fused_step_prints_as_it_parses)
{
    const char *text = "x1 = full([2], 1, f32)\n"
                       "y2 = fused(\"f\", \"m = float(\\\"-inf\\\"); maximum(a, m) * device\", "
                       "a=x1, device=0.5)\n";
    const char *printed = NULL;
    NH_MUST(nh_program_text(&printed, &nh_test_parse(text)->program, NH_DECIMAL, &nh_test_arena,
                            &nh_test_error));
    ck_assert_str_eq(printed, text);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, a_formula_is_right_by_steps_and_in_f32, formulas);
    NH_ADD_TABLE(tests, another_formula_is_a_violation, formulas);
    NH_ADD_TABLE(tests, a_bad_formula_is_refused_at_its_call, refusals);
    NH_ADD_TABLE(tests, a_usual_rewriting_is_right, rewritten);
    NH_ADD_TABLE(tests, a_slip_is_told_by_the_form_of_its_error, slips);
    tcase_add_test(tests, a_cast_that_drops_bits_is_told);
    NH_ADD_TABLE(tests, only_ieee_forbids_an_approximation, approximations);
    NH_ADD_TABLE(tests, fast_math_bounds_small_whole_powers, fast_powers);
    tcase_add_test(tests, a_formula_of_one_op_has_that_ops_envelope);
    tcase_add_test(tests, a_fused_step_prints_as_it_parses);
}
