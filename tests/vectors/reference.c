/* The reference's filters give the slow path's bits and flags, in every build and on threads. */
#include "lib/parallel/threads.h"
#include "lib/reference/bulk/bulk.h"
#include "lib/reference/bulk/destination.h"
#include "tests/lib/exact.h"
#include "tests/vectors/builds.h"

static nh_trace trace_with(nh_vectors vectors, const nh_program *program)
{
    nh_trace trace;
    nh_vectors_use(vectors);
    NH_MUST(nh_run(&trace, program, &(nh_runner){0}, &nh_test_arena, &nh_test_error));
    return trace;
}

static void require_same(const nh_trace *fast, const nh_trace *slow, const nh_step *step,
                         const char *why)
{
    const nh_tensor *got = &nh_trace_record(fast, step)->result;
    const nh_tensor *want = &nh_trace_record(slow, step)->result;
    const int size = nh_dtypes[step->dtype].size;
    for (int64_t i = 0; i < nh_step_element_count(step); i++) {
        const int64_t element = step->first_element + i;
        if (memcmp((const char *)got->data + i * size, (const char *)want->data + i * size,
                   (size_t)size) != 0 ||
            fast->flags[element] != slow->flags[element])
            ck_abort_msg("%s, with %s: element %lld is %a with flags %#x, not %a with %#x", why,
                         nh_vectors_names[nh_vectors_in_use()], (long long)i,
                         nh_tensor_value(got, i), fast->flags[element], nh_tensor_value(want, i),
                         slow->flags[element]);
    }
}

/* `text` computes y by a filter, perhaps from `x`. */
static void require_builds_agree(const char *why, const char *text, const nh_array *x)
{
    const nh_named_tensor input = {"x", x ? nh_array_tensor(x) : (nh_tensor){0}};
    const nh_parse_options options = {.inputs = &input, .input_count = x ? 1 : 0};
    nh_case parsed;
    const nh_step *step = NULL;
    NH_MUST(nh_case_parse(&parsed, text, &options, &nh_test_arena, &nh_test_error));
    NH_MUST(nh_case_find(&step, &parsed, "y", &nh_test_error));
    const nh_trace slow = trace_with(NH_VECTORS_NONE, &parsed.program);
    nh_threads_limit(3);
    for (nh_vectors vectors = FIRST_BUILD; vectors <= LAST_BUILD; vectors++) {
        const nh_trace fast = trace_with(vectors, &parsed.program);
        nh_operands in;
        nh_trace_operands(&in, &fast, step);
        ck_assert_msg(nh_bulk_function_serves(&in) || nh_bulk_product_serves(&in),
                      "%s: no filter took it", why);
        require_same(&fast, &slow, step, why);
    }
}

#define A(shape, dtype) "a = randn(" shape ", " dtype ", seed=1); "
#define B(shape, dtype) "b = randn(" shape ", " dtype ", seed=2); "
#define AB(dtype) A("[13, 37]", dtype) B("[37, 19]", dtype)
#define SMALL_INTEGERS(dtype)                                                                      \
    "a = cast(cast(5 * randn([20, 40]), i8), " dtype "); "                                         \
    "b = cast(cast(5 * randn([40, 20], seed=1), i8), " dtype "); "

/* Each sum is 2^100 - 2^100 + 1 + (an odd number) / 2^24, and then a last term. */
#define TIES(last)                                                                                 \
    "a = ones([9, 5]); b = zeros([5, 20]); b[0] = 0x1p100; b[1] = 1; b[3] = -0x1p100; "            \
    "b[2] = (2 * arange(20, f32) + 1) * 0x1p-24; b[4] = " last "; "

static const struct {
    const char *why, *text;
} products[] = {
    {"sizes that fill no tile", AB("f32") "y = a @ b"},
    {"f16", AB("f16") "y = a @ b"},
    {"bf16", AB("bf16") "y = a @ b"},
    {"halves into f32", AB("f16") "y = matmul(a, b, out=f32)"},
    {"two kinds of fp8", AB("f32") "y = matmul(cast(a, e4m3), cast(b, e5m2), out=bf16)"},
    {"several blocks, on threads", A("[270, 300]", "f32") B("[300, 261]", "f32") "y = a @ b"},
    {"transposed", A("[37, 13]", "f32") B("[19, 37]", "f32") "y = a.T @ b.T"},
    {"a batch", A("[3, 7, 9]", "f32") B("[3, 9, 5]", "f32") "y = a @ b"},
    {"one right matrix for a batch", A("[3, 7, 9]", "f32") B("[9, 5]", "f32") "y = a @ b"},
    {"both batches stretched", A("[2, 1, 7, 9]", "f16") B("[3, 9, 5]", "f16") "y = a @ b"},
    {"a vector on the left", A("[40]", "f32") B("[3, 40, 5]", "f32") "y = a @ b"},
    {"a vector on the right", A("[3, 5, 40]", "f32") B("[40]", "f32") "y = a @ b"},
    {"a dot product of several slabs", A("[1025]", "f32") B("[1025]", "f32") "y = a @ b"},
    {"one term", A("[30, 1]", "bf16") B("[1, 30]", "bf16") "y = a @ b"},
    {"NaN and Inf",
     AB("f32") "a[1, 2] = nan; a[2, 3] = inf; b[3, 4] = 0; b[5, 6] = -inf; y = a @ b"},
    {"NaN and Inf in f16", AB("f16") "a[1, 2] = nan; a[2, 3] = inf; b[3, 4] = 0; y = a @ b"},
    {"overflow", AB("f32") "y = (a * 1e19) @ (b * 1e19)"},
    {"overflow in f16", AB("f16") "y = (a * 100) @ (b * 100)"},
    {"underflow", AB("f32") "y = (a * 1e-23) @ (b * 3e-23)"},
    {"subnormal factors", AB("f16") "y = (a * 1e-6) @ (b * 0.01)"},
    {"zeros of either sign", AB("f32") "a[3] = -0.0; a[:, :20] = 0; b[20:, :9] = -0.0; y = a @ b"},
    {"exact ties and zeros", SMALL_INTEGERS("bf16") "y = a @ b"},
    {"norms that say little",
     AB("f32") "a[:, 0] *= 1e15; b[1] *= 1e15; a[:, 1] = 0; b[0] = 0; y = a @ b"},
    {"cancellation over several slabs",
     A("[7, 600]", "f32") B("[600, 40]", "f32") "a[:, 0] = 1e5; a[:, 599] = -1e5; b[0] *= 1e5; "
                                                "b[599] = b[0]; y = a @ b"},
    {"ties behind a cancellation", TIES("0") "y = a @ b"},
    {"just above such ties", TIES("0x1p-140") "y = a @ b"},
    {"just below them", TIES("-0x1p-140") "y = a @ b"},
    {"gemm", AB("f32") "y = gemm(a, b, randn([13, 19]), alpha=-0.3, beta=1.7)"},
    {"gemm adds a row", AB("f16") "y = gemm(a, b, randn([19], f16))"},
    {"gemm adds a column", AB("bf16") "y = gemm(a, b, randn([13, 1], f32), beta=-2)"},
    {"gemm reads no c",
     AB("f32") "a[0] = 0; y = gemm(a, b, full([13, 19], nan), alpha=-1, beta=0)"},
    {"gemm keeps a negative zero", AB("f32") "a[0] = 0; y = gemm(a, b, -zeros([19]), alpha=-1)"},
    {"gemm's c cancels the product", AB("f32") "y = gemm(a, b, a @ b, beta=-1)"},
    {"gemm meets infinities", AB("f32") "a[0, 0] = inf; y = gemm(a, b, full([19], inf), alpha=-2)"},
    {"gemm has ties", SMALL_INTEGERS("bf16") "y = gemm(a, b, ones([20], bf16), alpha=0.5)"},
};

START_TEST(a_product_has_the_slow_paths_bits)
{
    require_builds_agree(products[_i].why, products[_i].text, NULL);
}
END_TEST

/* With each, an f32 whose result lies too near a tie for the series to decide. */
static const struct {
    nh_op op;
    float undecided;
} functions[] = {
    {NH_OP_EXP, 0x1p-24F},           {NH_OP_EXPM1, -0x1.efbdfp-21F}, {NH_OP_TANH, 0x1.4ddf04p+2F},
    {NH_OP_SIGMOID, -0x1.bd8p-15F},  {NH_OP_LOG, 0x1.3171e8p+124F},  {NH_OP_LOG1P, -0x1.eeef9ap-9F},
    {NH_OP_RSQRT, 0x1.7431c6p+127F},
};

enum { SAMPLES = 1 << 14 };

/* Bit patterns from all over, and then ordinary values. */
static nh_array sample_of_f32(float undecided)
{
    const float edges[] = {undecided, 0,   -0.0F, 1,    -1,     INFINITY,
                           -INFINITY, NAN, 200,   -200, FLT_MAX};
    nh_random random = {1};
    nh_array x = new_array(NH_F32, (nh_shape){1, {2 * SAMPLES + 1}});
    for (int i = 0; i < SAMPLES; i++) {
        ((uint32_t *)x.data)[i] = (uint32_t)nh_random_bits(&random);
        put(&x, SAMPLES + i, draw_value(&random, NH_F32, -8, 6));
    }
    memcpy(x.data, edges, sizeof edges);
    return x;
}

START_TEST(a_function_has_the_slow_paths_bits)
{
    const char *name = nh_ops[functions[_i].op].name;
    const nh_array operands[] = {sample_of_f32(functions[_i].undecided), every_value(NH_F16),
                                 every_value(NH_BF16)};
    for (int k = 0; k < NH_COUNT(operands); k++)
        require_builds_agree(name, nh_label_format("y = %s(x)", name).text, &operands[k]);
}
END_TEST

START_TEST(a_series_leaves_only_what_is_near_a_tie)
{
    const nh_map *map = nh_ops[functions[_i].op].map;
    nh_flagged y;
    for (nh_vectors vectors = FIRST_BUILD; vectors <= LAST_BUILD; vectors++) {
        nh_vectors_use(vectors);
        ck_assert(!nh_series_decides(&y, map, functions[_i].undecided, NH_F32));
        ck_assert(nh_series_decides(&y, map, 0.75, NH_F32));
    }
}
END_TEST

START_TEST(a_series_is_within_its_bound)
{
    const nh_map *map = nh_ops[functions[_i].op].map;
    const nh_array x = sample_of_f32(functions[_i].undecided);
    MPFR_DECL_INIT(operand, FLT_MANT_DIG);
    MPFR_DECL_INIT(exact, LDBL_MANT_DIG);
    for (const float *at = x.data; at < (const float *)x.data + count_of(&x); at++) {
        mpfr_set_flt(operand, *at, MPFR_RNDN);
        map->exact(exact, (mpfr_srcptr[]){operand}, MPFR_RNDN);
        const long double y = mpfr_get_ld(exact, MPFR_RNDN);
        if (!isfinite(y) || fabsl(logl(fabsl(y))) >= NH_SERIES_REACH)
            continue;
        for (nh_vectors vectors = FIRST_BUILD; vectors <= LAST_BUILD; vectors++) {
            double estimate = 0;
            double error = 0;
            map->series[vectors](&estimate, &error, at, 1);
            if (!(fabsl(estimate - y) <= error))
                ck_abort_msg("%s(%a) is %La, not %a", nh_ops[functions[_i].op].name, *at, y,
                             estimate);
        }
    }
}
END_TEST

START_TEST(threads_share_out_a_long_function)
{
    require_builds_agree("a long rsqrt", "y = rsqrt(arange(400001, f32))", NULL);
}
END_TEST

START_TEST(every_narrow_value_widens_to_itself)
{
    const nh_array all = every_value((nh_dtype)_i);
    const int count = (int)count_of(&all);
    const nh_array room = new_array(NH_F32, all.layout.shape);
    for (nh_vectors vectors = FIRST_BUILD; vectors <= LAST_BUILD; vectors++) {
        nh_vectors_use(vectors);
        const float *wide = NH_LOOP(nh_widen)(room.data, all.dtype, all.data, 0, count);
        for (int i = 0; i < count; i++) {
            if (!is_same(wide[i], get(&all, i)))
                ck_abort_msg("%s %#x became %a", nh_dtypes[_i].name, i, wide[i]);
        }
    }
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, a_product_has_the_slow_paths_bits, products);
    NH_ADD_TABLE(tests, a_function_has_the_slow_paths_bits, functions);
    NH_ADD_TABLE(tests, a_series_leaves_only_what_is_near_a_tie, functions);
    NH_ADD_TABLE(tests, a_series_is_within_its_bound, functions);
    tcase_add_test(tests, threads_share_out_a_long_function);
    tcase_add_loop_test(tests, every_narrow_value_widens_to_itself, NH_E4M3, NH_F32);
}
