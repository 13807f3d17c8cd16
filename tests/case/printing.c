/* Printing a program and parsing it back changes no bit. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "fuzz/parser/round_trip.h"
#include "fuzz/programs/mutate.h"
#include "lib/base/file.h"
#include "lib/case/parser.h"
#include "lib/files/tensor_file.h"
#include "tests/support/support.h"

/* clang-format off */
static const char *const programs[] = {
    "a = tensor([nan, -nan, inf, -inf, 0, -0.0, 5e-324, 1.7976931348623157e308, 0.1, 1e15, 1e22], f64)",
    "a = tensor([1e-9, 70000, -7e4, 0.1], f16); b = tensor([1000, inf], e4m3); c = tensor([0.5, -1.5], i8)",
    "a = tensor([9223372036854775807, -9223372036854775808]); b = a - -9223372036854775808",
    "a = full([2], 1e-50, f32); b = full([], True); c = tensor([[], []], i8); d = arange(3, f16); f = empty([2])",
    "a = rand([3], bf16, seed=-1); b = randn([2, 0]); c = arange(5, 0, -2); d = linspace(0, 1, 7)",
    "a = input([5], f16, low=0.1, high=0.3); b = input([5], i64); c = input([5], bool); d = input([5], f64)",
    "a = ones([2], i8); b = a * 2.0; c = a * 2; d = a * True; f = (-2) ** a; g = a ** 2; h = a * -0.0; i = a * -nan",
    "a = add(1, 2.5); b = neg(3); c = sqrt(2); d = cast(0.1, f16); f = (2).unsqueeze(0); g = where(True, 1, 2.0)",
    "a = randn([4, 3]); b = a[1:, ::-2].T; c = b.reshape(-1); d = a[..., None, -1].expand(4, 5); f = c + 1; g = d * 2",
    "a = randn([4, 3]); b = a[0]; a[1] = 0; b += a[2]; a[:, 0] *= a[:, 1]; a.T[0] = [1, 2, 3, 4]; b **= 2; c = b + a",
    "a = randn([4]); a.clamp_(max=0).add_(a, alpha=2).sub_(1); a[1:] = a[:-1]; a.zero_(); b = randn([2]).exp_()",
    "a = randn([2, 2], f16); b = matmul(a, a, out=f32); c = gemm(a, a, a, alpha=0.5, beta=0); d = cast(a, e4m3, saturate=True)",
    "a = randn([2, 3]); b = sum(a, [0, 1], True, f64); c = cumsum(a, -1); d = clamp(a, max=1); f = norm(a, dim=0); g = prod(a, 1)",
    "a = randn([3, 3]); b = attention(a, a, a, mask=a > 0, scale=2); c = var(a, 0, False); d = layer_norm(a, eps=0.0)",
    "a = randn([3, 3]); b = solve_triangular(a, a, upper=False); c = rms_norm(a, [3]); d = log_softmax(a, 0)",
    "a = randn([2, 3]); b = cat([a, a.half()] * 6, -1); c = pad(b, [1, -2, 0, 3], value=-inf); d = gather(c, 0, ones([1, 2], i32))",
    "x = randn([3]); p, q, r = fused('f', 'm = sum(a); a - m, m, a', a=x); s = q * r; t = fused('g', '-a, a + 1', a=s)[1]",
    "x = randn([3]); y = fused('f', 'a + h * i - p', a=x, b=x, c=x, d=x, e=x, f=x, g=x, h=2, i=-x, j=x, k=x, l=x, m=x, n=x, o=x, p=0.5)",
    "a = randn([3]); print(a * 2); expect a[0] + 1 == a[1] - 1; b = a + ones([2])\nexpect error shape\nc = -a",
};
/* clang-format on */

static void require_round_trips(const nh_program *program, int seed)
{
    for (nh_notation notation = NH_DECIMAL; notation <= NH_HEXADECIMAL; notation++) {
        if (nh_round_trip(program, notation, &nh_test_arena, &nh_test_error) != NH_OK)
            ck_abort_msg("seed %d, line %d: %s", seed, nh_test_error.loc.line,
                         nh_test_error.message);
    }
}

START_TEST(written_programs_come_back)
{
    require_round_trips(&nh_test_parse(programs[_i])->program, _i);
}
END_TEST

START_TEST(generated_and_mutated_programs_come_back)
{
    nh_generator *generator = NULL;
    nh_scope scope;
    json_t *settings = json_pack("{s:i}", "max_dim", 6);
    NH_MUST(nh_scope_read(&scope, settings, &nh_test_error));
    json_decref(settings);
    NH_MUST(NH_NEW(generator, 1, &nh_test_arena, &nh_test_error));
    NH_MUST(nh_generator_init(generator, &scope, NULL, &nh_test_error));
    const nh_arena_mark mark = nh_arena_here(&nh_test_arena);
    for (int seed = 0; seed < 600; seed++) {
        nh_random random = {(uint64_t)seed};
        nh_program program;
        nh_program mutant;
        NH_MUST(nh_generate(&program, generator, &random, &nh_test_arena, &nh_test_error));
        NH_MUST(nh_mutate(&mutant, &program, generator, &random, &nh_test_arena, &nh_test_error));
        require_round_trips(&program, seed);
        require_round_trips(&mutant, seed);
        nh_arena_rewind(&nh_test_arena, mark);
    }
}
END_TEST

/* Returns whether the call is accepted. */
static bool try_call(const char *name, bool is_method, const char *const arguments[3])
{
    const nh_arena_mark mark = nh_arena_here(&nh_test_arena);
    nh_label text = nh_label_format("x = tensor([[1, 0], [nan, -2]]); m = x > 0; y = ");
    if (is_method)
        nh_label_append(&text, "(%s).%s_(%s %s)", arguments[0], name, arguments[1], arguments[2]);
    else
        nh_label_append(&text, "%s(%s, %s %s)", name, arguments[0], arguments[1], arguments[2]);
    nh_case parsed;
    nh_error err = {0};
    const bool is_accepted =
        nh_case_parse(&parsed, text.text, &(nh_parse_options){0}, &nh_test_arena, &err) == NH_OK;
    if (is_accepted ? nh_round_trip(&parsed.program, NH_DECIMAL, &nh_test_arena, &err) != NH_OK
                    : err.loc.line != 1)
        ck_abort_msg("%s: %s", text.text, err.message);
    nh_arena_rewind(&nh_test_arena, mark);
    return is_accepted;
}

static int try_calls(const char *name, bool is_method)
{
    static const char *const firsts[] = {"x",  "m",      "x[0, 0]", "x[:0]", "2", "-0.5",
                                         "[]", "[2, 1]", "f16",     "'a'",   "np"};
    static const char *const seconds[] = {"",    "x,",      "m,",  "0,",    "-1,",          "nan,",
                                          "[],", "[1, 0],", "i8,", "None,", "-2 ** 62 * 2,"};
    static const char *const thirds[] = {"", "x", "1", "True"};
    int accepted = 0;
    for (int i = 0; i < NH_COUNT(firsts); i++) {
        for (int j = 0; j < NH_COUNT(seconds); j++) {
            for (int k = 0; k < (j ? NH_COUNT(thirds) : 1); k++)
                accepted +=
                    try_call(name, is_method, (const char *[]){firsts[i], seconds[j], thirds[k]});
        }
    }
    return accepted;
}

START_TEST(any_call_is_refused_or_comes_back)
{
    int accepted = 0;
    for (const nh_builtin *builtin = nh_builtins; builtin->name; builtin++)
        accepted += builtin->is_attribute ? 0 : try_calls(builtin->name, false);
    for (int op = 0; op < NH_OP_COUNT; op++) {
        if (!nh_op_is_called(&nh_ops[op]))
            continue;
        accepted += try_calls(nh_ops[op].name, false);
        accepted += nh_ops[op].form == NH_MAP ? try_calls(nh_ops[op].name, true) : 0;
    }
    ck_assert_int_gt(accepted, 1000);
}
END_TEST

/* A NaN's payload has no spelling, so each is taken as the dtype's own NaN of that sign. */
START_TEST(random_bits_of_each_dtype_come_back)
{
    const nh_dtype dtype = (nh_dtype)_i;
    enum { COUNT = 3000 };
    nh_random random = {(uint64_t)_i};
    nh_number *numbers = NULL;
    NH_MUST(NH_NEW(numbers, COUNT, &nh_test_arena, &nh_test_error));
    for (int i = 0; i < COUNT; i++) {
        const uint64_t bits[] = {nh_random_bits(&random) >> (64 - nh_packed_bits(dtype))};
        numbers[i] = (nh_number){
            dtype, nh_scalar_load(dtype, memcpy(&numbers[i].value, bits, sizeof bits), 0)};
        if (nh_is_float(dtype) && isnan(numbers[i].value.real))
            numbers[i].value.real = copysign(NAN, numbers[i].value.real);
    }
    nh_program program = {.arena = &nh_test_arena};
    const nh_step draft = {.op = NH_OP_TENSOR,
                           .args = {.shape = {1, {COUNT}}, .dtype = dtype, .numbers = numbers}};
    const nh_step *step = NULL;
    NH_MUST(nh_program_add(&step, &program, &draft, &nh_test_error));
    require_round_trips(&program, _i);
}
END_TEST

START_TEST(the_comparison_sees_one_bit)
{
    const nh_case *plus = nh_test_parse("a = tensor([0.0]) + 1");
    const nh_case *minus = nh_test_parse("a = tensor([-0.0]) + 1");
    ck_assert_int_eq(
        nh_require_same_runs(&plus->program, &minus->program, &nh_test_arena, &nh_test_error),
        NH_BAD_VALUE);
}
END_TEST

START_TEST(large_inputs_go_to_a_file)
{
    const nh_case *parsed =
        nh_test_parse("a = linspace(-1, 1, 300, bf16); b = tensor([1e9] * 300, f16)\n"
                      "c = tensor([1, 2]); d = eye(20, i8); f = a * b");
    char folder[] = "/tmp/nanhound-test-XXXXXX";
    nh_export export;
    nh_case copy;
    ck_assert_ptr_nonnull(mkdtemp(folder));
    const nh_label path = nh_label_format("%s/large.safetensors", folder);
    NH_MUST(nh_program_export(&export, &parsed->program, "large.safetensors", &nh_test_arena,
                              &nh_test_error));
    NH_MUST(nh_safetensors_write(path.text, export.tensors, export.tensor_count, &nh_test_error));
    NH_MUST(nh_case_parse(&copy, export.text, &(nh_parse_options){.folder = folder}, &nh_test_arena,
                          &nh_test_error));
    NH_MUST(nh_require_same_runs(&parsed->program, &copy.program, &nh_test_arena, &nh_test_error));
    ck_assert_msg(export.tensor_count == 2, "b keeps its overflow, and c is small:\n%.200s",
                  export.text);
    ck_assert(unlink(path.text) == 0 && rmdir(folder) == 0);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, written_programs_come_back, programs);
    tcase_add_test(tests, generated_and_mutated_programs_come_back);
    tcase_add_loop_test(tests, random_bits_of_each_dtype_come_back, 0, NH_DTYPE_COUNT);
    tcase_add_test(tests, any_call_is_refused_or_comes_back);
    tcase_add_test(tests, the_comparison_sees_one_bit);
    tcase_add_test(tests, large_inputs_go_to_a_file);
}
