/* Which arithmetic a model takes for a step, and the corners of the rule that no measured result
 * reaches. The cases in cases/gpu hold the rest. */
#include <math.h>

#include "tests/oracles/rig.h"

static const nh_record *last_record(const char *name, const char *expression)
{
    const nh_program *program = &nh_test_parse(nh_label_format("y = %s", expression).text)->program;
    const nh_outcome *outcome = nh_rig_examine(program, nh_rig_open(name, "", NULL));
    ck_assert_str_eq(nh_rig_finding(outcome, NH_VERDICT_VIOLATION).text, "");
    return &outcome->trace.records[program->count - 1];
}

static const struct {
    const char *backend, *factors, *result;
    const char *routine; /* NULL if the step is skipped */
} routes[] = {
    {"model:v100", "f16", "f16", "tensor-core"},
    {"model:v100", "bf16", "bf16", NULL},
    {"model:v100", "f32", "f32", "f32"},
    {"model:v100,inputs=tf32", "f32", "f32", NULL},
    {"model:v100,inputs=f16", "f32", "f32", "tensor-core"},
    {"model:a100", "e4m3", "f32", NULL},
    {"model:a100", "f16", "f64", "f64"},
    {"model:a100", "i8", "i32", "i32"},
    {"model:a100,inputs=f32", "f32", "f32", "f32"},
    {"model:a100,inputs=tf32", "f64", "f64", "f64"},
    {"model:a100,acc=f16", "bf16", "f16", NULL},
    {"model:a100,acc=f16", "f16", "f32", NULL},
    {"model:ada,acc=f16", "e4m3", "f16", "tensor-core"},
    {"model:h100,acc=f16", "e4m3", "f16", NULL},
    {"model:h100", "e5m2", "bf16", "tensor-core"},
    {"model:b200", "e4m3", "f32", NULL},
};

START_TEST(a_product_runs_on_tensor_cores_or_on_a_kernel_or_is_skipped)
{
    const nh_label product =
        nh_label_format("matmul(ones([2, 3], %s), ones([3, 2], %s), out=%s)", routes[_i].factors,
                        routes[_i].factors, routes[_i].result);
    ck_assert_pstr_eq(last_record(routes[_i].backend, product.text)->routine, routes[_i].routine);
}
END_TEST

static const struct {
    const char *why, *backend, *expression;
    double want;
} values[] = {
    {"c is cut with the products", "model:v100",
     "gemm(tensor([4096, -4096], f16), full([2], 4096, f16), tensor(1, f32))", 0},
    {"a scaled c is added afterwards", "model:v100",
     "gemm(tensor([4096, -4096], f16), full([2], 4096, f16), tensor(1, f32), beta=2)", 2},
    {"alpha=0 reads no factor", "model:h100",
     "gemm(full([2], nan, f16), ones([2], f16), tensor(3, f32), alpha=0)", 3},
    {"beta=0 does not read c", "model:h100",
     "gemm(ones([2], f16), ones([2], f16), tensor(nan, f32), beta=0)", 2},
    {"no terms leave c", "model:h100", "gemm(ones([0], f16), ones([0], f16), tensor(3, f32))", 3},
    {"zero times Inf", "model:h100", "tensor([0, 1], f16) @ tensor([inf, 1], f16)", NAN},
    {"an f32 sum overflows", "model:h100", "full([2], 0x1p127, bf16) @ ones([2], bf16)", INFINITY},
    {"products cancel before they can overflow", "model:h100",
     "tensor([0x1p127, -0x1p127], bf16) @ full([2], 0x1p127, bf16)", 0},
    {"a subnormal sum is cut toward zero", "model:h100",
     "matmul(tensor([0x7p-75], bf16), tensor([0x1p-76], bf16), out=f32)", 0x1p-149},
    {"terms under the floor are lost", "model:v100,acc=f16",
     "tensor([0x1p-13, 0x1p-22], f16) @ tensor([0x1p-12, 0x1p-22], f16)", 0},
    {"tf32 is rounded to nearest", "model:h100,inputs=tf32", "tensor([4099.]) @ ones([1])", 4100},
    {"each kind of fp8 has its own subnormals", "model:h100",
     "matmul(tensor([0x1p-9, 0x1p-6], e4m3), tensor([1, 0x1p-14], e5m2), out=f32)", 0x1p-9},
    {"so e5m2 is normal where e4m3 is not", "model:h100",
     "matmul(tensor([0x1p-9, 0x1p-14], e5m2), tensor([1, 0x1p-6], e4m3), out=f32)", 0x801p-20},
    {"subnormals are kept", "model:h100", "tensor(0x1p-126) / 2", 0x1p-127},
};

START_TEST(a_model_gives_this_value)
{
    const nh_record *record = last_record(values[_i].backend, values[_i].expression);
    const double got = nh_tensor_number(&record->result, 0).value.real;
    ck_assert_ptr_nonnull(record->routine);
    ck_assert_msg(got == values[_i].want || (isnan(got) && isnan(values[_i].want)), "%s: got %a",
                  values[_i].why, got);
}
END_TEST

START_TEST(the_f16_accumulator_excuses_no_other_op)
{
    const nh_program *program = &nh_test_parse("y = sum(rand([4096], f16))")->program;
    const nh_outcome *outcome =
        nh_rig_examine(program, nh_rig_open("model:h100,acc=f16", "", NULL));
    ck_assert_int_eq(outcome->tally[NH_VERDICT_OK], 1);
}
END_TEST

START_TEST(a_model_says_that_it_is_no_gpu)
{
    const nh_label name = nh_label_format("model:%s", nh_generations[_i].name);
    const nh_backend *backend = nh_rig_open(name.text, "", NULL);
    ck_assert_ptr_nonnull(strstr(backend->version.text, "model"));
    ck_assert_ptr_nonnull(strstr(backend->hardware.text, "no GPU"));
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, a_product_runs_on_tensor_cores_or_on_a_kernel_or_is_skipped, routes);
    NH_ADD_TABLE(tests, a_model_gives_this_value, values);
    tcase_add_test(tests, the_f16_accumulator_excuses_no_other_op);
    NH_ADD_TABLE(tests, a_model_says_that_it_is_no_gpu, nh_generations);
}
