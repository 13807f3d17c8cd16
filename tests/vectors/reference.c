/* The reference's filters give the slow path's bits and flags, in every build and on threads. */
#include "lib/evaluate/tiled.h"
#include "lib/parallel/threads.h"
#include "lib/reference/loops/floats.h"
#include "tests/lib/exact.h"
#include "tests/vectors/builds.h"
#include "tests/vectors/traces.h"

/* `text` computes y by a filter, perhaps from `x`. */
static void require_builds_agree(const char *why, const char *text, const nh_array *x)
{
    const nh_named_tensor input = {"x", x ? nh_array_tensor(x) : (nh_tensor){0}};
    const nh_parse_options options = {.inputs = &input, .input_count = x ? 1 : 0};
    nh_case parsed;
    const nh_step *step = NULL;
    NH_MUST(nh_case_parse(&parsed, text, &options, &nh_test_arena, &nh_test_error));
    NH_MUST(nh_case_find(&step, &parsed, "y", &nh_test_error));
    const nh_trace slow = trace_with(NH_VECTORS_NONE, &parsed.program, &(nh_runner){0});
    nh_threads_limit(3);
    for (nh_vectors vectors = FIRST_BUILD; vectors <= LAST_BUILD; vectors++) {
        const nh_trace fast = trace_with(vectors, &parsed.program, &(nh_runner){0});
        ck_assert_msg(nh_is_worth_tiles(step), "%s: it is too small for tiles", why);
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

#define X(shape, dtype) "x = randn(" shape ", " dtype ", seed=3); "
#define WHOLE(shape, dtype) "x = cast(40 * randn(" shape "), " dtype "); "

static const struct {
    const char *why, *text;
} others[] = {
    {"a product in f64", AB("f64") "y = a @ b"},
    {"one of several slabs", A("[9, 700]", "f64") B("[700, 21]", "f64") "y = a @ b"},
    {"one with zeros and ties", SMALL_INTEGERS("f64") "a[:, 0] *= 0x1p-47; y = a @ b"},
    {"one that underflows", AB("f64") "y = (a * 1e-160) @ (b * 1e-160)"},
    {"one that overflows", AB("f64") "y = (a * 1e154) @ (b * 1e154)"},
    {"gemm in f64", AB("f64") "y = gemm(a, b, randn([19], f64), alpha=0.3, beta=-7)"},
    {"f64 into f32", AB("f64") "y = matmul(a, b, out=f32)"},
    {"a product into fp8", AB("f32") "y = cast(9 * a, e4m3) @ cast(9 * b, e4m3)"},
    {"i8 into i32", SMALL_INTEGERS("i8") "y = matmul(a, b, out=i32)"},
    {"i8 that wraps", SMALL_INTEGERS("i8") "y = a @ b"},
    {"i64 beyond a double", SMALL_INTEGERS("i64") "y = (a * 1234567891) @ (b * 987654321)"},
    {"remainders", X("[900]", "f32") "y = (x * 1e6 * x) % x[::-1]"},
    {"remainders that are zero", SMALL_INTEGERS("f16") "y = a % b.T"},
    {"remainders with the dividend's sign", SMALL_INTEGERS("bf16") "y = fmod(a, b.T / 3)"},
    {"quotients just under a whole number", X("[900]", "f32") "y = (x * arange(-450, 450)) // x"},
    {"whole quotients", WHOLE("[900]", "f16") "y = x // (1 / x[::-1])"},
    {"sums of rows", X("[5, 5000]", "f32") "y = sum(x, 1)"},
    {"sums of columns", X("[700, 9]", "bf16") "y = sum(x, 0)"},
    {"sums of two dimensions apart", X("[9, 7, 50]", "f16") "y = sum(x, [0, 2])"},
    {"a sum in f64", X("[3, 900]", "f64") "y = sum(x, 1)"},
    {"a mean in f64", X("[3, 900]", "f64") "y = mean(x, 1)"},
    {"means with ties", WHOLE("[200, 4]", "bf16") "y = mean(x, 1)"},
    {"sums with NaN and Inf",
     X("[5, 90]", "f32") "x[0, 1] = nan; x[1:3, 2] = inf; x[2, 3] = -inf; y = sum(x, 1)"},
    {"norms", X("[9, 70]", "f32") "x[1] = 0; x[2] *= 1e30; x[3] *= 1e-30; y = norm(x, dim=1)"},
    {"a norm in f64", X("[9, 70]", "f64") "y = norm(x, dim=1)"},
    {"magnitudes", X("[9, 70]", "f16") "y = asum(x, 1)"},
    {"running totals", X("[5, 3000]", "f32") "y = cumsum(x, 1)"},
    {"running totals of columns", X("[3, 70, 9]", "f64") "y = cumsum(x, 1)"},
    {"running totals of integers", WHOLE("[70, 9]", "i8") "y = cumsum(x, 0, dtype=i8)"},
    {"a scaled sum", X("[30, 20]", "f16") "x[0] = -0.0; y = add(x, x[:, :1], alpha=0.1)"},
    {"the largest",
     X("[9, 5000]", "f32") "x[1, 7] = nan; x[2] = -0.0; x[2, 9] = 0; y = amax(x, 1)"},
    {"the smallest of columns", WHOLE("[70, 9]", "i32") "y = amin(x, 0)"},
    {"positions with ties", WHOLE("[9, 5000]", "i8") "y = argmax(x, 1)"},
    {"a position in a transposed matrix", WHOLE("[90, 70]", "bf16") "y = iamax(x.T)"},
    {"the position of a NaN", X("[70, 9]", "f32") "x[5:, 3] = nan; y = argmax(x, 0)"},
    {"products of terms", X("[50, 9]", "f32") "y = prod(x, 1)"},
    {"ties in a sum of two", X("[40, 30]", "bf16") "y = x + x[0]"},
    {"a product that leaves f16", X("[40, 30]", "f16") "y = (x * 300) * (x[:, :1] ** 9)"},
    {"a wide scalar", X("[40, 30]", "bf16") "y = x / 0.3"},
    {"quotients in f64",
     X("[40, 30]", "f64") "x[0] *= 1e-300; x[1] = 0; y = x / (x[:, :1] * 1e20)"},
    {"powers", X("[40, 30]", "f32") "x[0] = 0; x[1] = inf; y = x ** floor(3 * x[2])"},
    {"powers of a number", X("[40, 30]", "f16") "y = abs(x) ** (9 * x[2])"},
    {"cubes", X("[40, 30]", "bf16") "y = x ** 3"},
    {"integers that wrap", WHOLE("[40, 30]", "i8") "y = x * x[0]"},
    {"a zero divisor", WHOLE("[40, 30]", "i16") "y = x // x[0]"},
    {"bits that are shifted out", WHOLE("[40, 30]", "i8") "y = x << x[0] % 11 - 1"},
    {"bits of large integers", WHOLE("[40, 30]", "i64") "y = (x << x[0] % 55 ^ x) >> x[1] % 70"},
    {"unsigned bits", WHOLE("[40, 30]", "i8") "y = ~x.to(u8) | x[0].to(u8) & 15"},
    {"masks", X("[40, 30]", "f32") "y = ~(x > 0) ^ logical_and(round(x), x[0] < 1)"},
    {"cut quotients", WHOLE("[40, 30]", "i16") "y = trunc_divide(x, x[0])"},
    {"angles",
     X("[40, 30]", "f32") "x[0] = 0; x[1] = -inf; x[2] = -0.0; y = atan2(x, x[:30].T[0])"},
    {"angles of zeros", X("[40, 30]", "f32") "y = atan2(round(x), round(x[0]))"},
    {"lengths", X("[40, 30]", "f16") "x[0] = inf; x[1] = nan; y = hypot(x ** 9, x[:, :1])"},
    {"booleans", X("[40, 30]", "f32") "y = (x > 0) + (x[0] < 1)"},
    {"a choice", X("[40, 30]", "f16") "y = where(x[0] > 0, x, -inf)"},
    {"a cast to fp8", X("[40, 30]", "f32") "y = cast(x ** 9, e4m3)"},
    {"one that saturates",
     X("[40, 30]", "f32") "x[0] = inf; y = cast(x ** 15, e5m2, saturate=True)"},
    {"a cast to integers", X("[40, 30]", "f32") "y = cast(x * 9, i8)"},
    {"one that is undefined", X("[40, 30]", "f32") "y = cast(x * 99, i8)"},
    {"a cast of large integers", WHOLE("[40, 30]", "i64") "y = cast(x * 12345678901234567, bf16)"},
    {"a cast from f64", X("[40, 30]", "f64") "y = cast(x ** 99, f16)"},
};

START_TEST(any_other_primitive_has_the_slow_paths_bits)
{
    require_builds_agree(others[_i].why, others[_i].text, NULL);
}
END_TEST

/* With each, an f32 that is hard for its series: near a tie, a zero or a change of formula. */
static const struct {
    nh_op op;
    float hard;
} functions[] = {
    {NH_OP_EXP, 0x1p-24F},
    {NH_OP_EXPM1, -0x1.efbdfp-21F},
    {NH_OP_TANH, 0x1.4ddf04p+2F},
    {NH_OP_SIGMOID, -0x1.bd8p-15F},
    {NH_OP_LOG, 0x1.3171e8p+124F},
    {NH_OP_LOG1P, -0x1.eeef9ap-9F},
    {NH_OP_RSQRT, 0x1.7431c6p+127F},
    {NH_OP_ERF, 0.5F},
    {NH_OP_SIN, 0x1.921fb6p+1F},
    {NH_OP_COS, 0x1.f9cbe2p+7F},
    {NH_OP_EXP2, -149.5F},
    {NH_OP_LOG2, 0x1.fffffep-1F},
    {NH_OP_LOG10, 1e10F},
    {NH_OP_TAN, 0x1.f9cbe2p+7F},
    {NH_OP_ASIN, 0x1.fffffep-1F},
    {NH_OP_ACOS, 0x1.fffffep-1F},
    {NH_OP_ATAN, 0.41421357F},
    {NH_OP_SINH, 89.4F},
    {NH_OP_COSH, -89.4F},
    {NH_OP_ASINH, 0x1p27F},
    {NH_OP_ACOSH, 0x1.000002p0F},
    {NH_OP_ATANH, 0x1.fffffep-1F},
};

enum { SAMPLES = 1 << 14 };

/* Bit patterns from all over, and then ordinary values. */
static nh_array sample_of_f32(float hard)
{
    const float edges[] = {hard, 0, -0.0F, 1, -1, INFINITY, -INFINITY, NAN, 200, -200, FLT_MAX};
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
    const nh_array operands[] = {sample_of_f32(functions[_i].hard), every_value(NH_F16),
                                 every_value(NH_BF16)};
    for (int k = 0; k < NH_COUNT(operands); k++)
        require_builds_agree(name, nh_label_format("y = %s(x)", name).text, &operands[k]);
}
END_TEST

START_TEST(a_series_is_within_its_bound)
{
    const nh_map *map = nh_ops[functions[_i].op].map;
    const nh_array x = sample_of_f32(functions[_i].hard);
    MPFR_DECL_INIT(operand, FLT_MANT_DIG);
    MPFR_DECL_INIT(exact, LDBL_MANT_DIG);
    for (const float *at = x.data; at < (const float *)x.data + count_of(&x); at++) {
        mpfr_set_flt(operand, *at, MPFR_RNDN);
        map->exact(exact, (mpfr_srcptr[]){operand}, MPFR_RNDN);
        const long double y = mpfr_get_ld(exact, MPFR_RNDN);
        if (!isfinite(y) || fabsl(logl(fabsl(y))) >= -log(NH_LEAST_ACCURATE))
            continue;
        for (nh_vectors vectors = FIRST_BUILD; vectors <= LAST_BUILD; vectors++) {
            double estimate = 0;
            const double relative =
                map->loops[vectors](&estimate, (const double *[]){&(double){*at}}, 1);
            const bool has_no_answer =
                isnan(estimate) && fabsf(*at) >= 0x1p20F &&
                ((nh_ops[functions[_i].op].traits & NH_PERIODIC) || map == &nh_map_tan);
            if (!has_no_answer && !(fabsl(estimate - y) <= relative * fabsl(y)))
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

START_TEST(every_narrow_value_is_loaded_and_stored_as_it_is)
{
    const nh_array all = every_value((nh_dtype)_i);
    const int count = (int)count_of(&all);
    const nh_array wide = new_array(NH_F64, all.layout.shape);
    const nh_array again = new_array(all.dtype, all.layout.shape);
    for (nh_vectors vectors = FIRST_BUILD; vectors <= LAST_BUILD; vectors++) {
        nh_vectors_use(vectors);
        NH_LOOP(nh_load)(wide.data, all.dtype, all.data, 0, count);
        NH_LOOP(nh_store)(again.data, all.dtype, 0, wide.data, count);
        for (int i = 0; i < count; i++) {
            if (!is_same(get(&wide, i), get(&all, i)) || !is_same(get(&again, i), get(&all, i)))
                ck_abort_msg("%s %#x became %La, and then %La", nh_dtypes[_i].name, i,
                             get(&wide, i), get(&again, i));
        }
    }
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, a_product_has_the_slow_paths_bits, products);
    NH_ADD_TABLE(tests, a_function_has_the_slow_paths_bits, functions);
    NH_ADD_TABLE(tests, any_other_primitive_has_the_slow_paths_bits, others);
    NH_ADD_TABLE(tests, a_series_is_within_its_bound, functions);
    tcase_add_test(tests, threads_share_out_a_long_function);
    tcase_add_loop_test(tests, every_narrow_value_is_loaded_and_stored_as_it_is, NH_E4M3, NH_F32);
}
