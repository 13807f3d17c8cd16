/* The models and the cuda contract against results that were measured on real tensor cores. The
 * folder that holds them is named by TENSOR_CORE_DATA; docs/models.md describes it. */
#include <stdlib.h>

#include "tests/oracles/rig.h"

enum { RESULTS_PER_FILE = 5000 };

static const struct {
    const char *gpu, *input, *output;
} files[] = {
    {"v100", "f16", "f32"},  {"v100", "f16", "f16"},  {"a100", "f16", "f32"},
    {"a100", "f16", "f16"},  {"a100", "bf16", "f32"}, {"a100", "tf32", "f32"},
    {"ada", "f16", "f32"},   {"ada", "f16", "f16"},   {"ada", "bf16", "f32"},
    {"ada", "tf32", "f32"},  {"ada", "e4m3", "f32"},  {"ada", "e4m3", "f16"},
    {"ada", "e5m2", "f32"},  {"ada", "e5m2", "f16"},  {"h100", "f16", "f32"},
    {"h100", "f16", "f16"},  {"h100", "bf16", "f32"}, {"h100", "tf32", "f32"},
    {"h100", "e4m3", "f32"}, {"h100", "e5m2", "f32"}, {"b200", "f16", "f32"},
    {"b200", "f16", "f16"},  {"b200", "bf16", "f32"}, {"b200", "tf32", "f32"},
};

/* The last two steps are the gemm and its measured result. */
static const nh_program *program_for(const char *stem)
{
    const nh_label text = nh_label_format("y = gemm(load('%s.safetensors', 'a'), "
                                          "load('%s.safetensors', 'b'), "
                                          "load('%s.safetensors', 'c')); "
                                          "d = load('%s.safetensors', 'd')",
                                          stem, stem, stem, stem);
    nh_case *parsed = NULL;
    NH_MUST(NH_NEW(parsed, 1, &nh_test_arena, &nh_test_error));
    NH_MUST(nh_case_parse(parsed, text.text,
                          &(nh_parse_options){.folder = getenv("TENSOR_CORE_DATA")}, &nh_test_arena,
                          &nh_test_error));
    return &parsed->program;
}

START_TEST(the_model_gives_the_measured_bits_and_cuda_allows_them)
{
    const nh_label stem =
        nh_label_format("%s-%s-%s", files[_i].gpu, files[_i].input, files[_i].output);
    const nh_label name = nh_label_format("model:%s,acc=%s%s", files[_i].gpu, files[_i].output,
                                          strcmp(files[_i].input, "tf32") ? "" : ",inputs=tf32");
    nh_backend *backend = nh_rig_open(name.text, "", NULL);
    backend->contract = backend->spec.contract;
    nh_contract_add_nvidia(&backend->contract);
    const nh_program *program = program_for(stem.text);
    const nh_outcome *outcome = nh_rig_examine(program, backend);

    const nh_record *gemm = &outcome->trace.records[program->count - 2];
    const nh_tensor *measured = &outcome->trace.records[program->count - 1].result;
    ck_assert_pstr_eq(gemm->routine, "tensor-core");
    ck_assert_int_eq(nh_shape_count(&measured->shape), RESULTS_PER_FILE);
    ck_assert_msg(memcmp(gemm->result.data, measured->data, nh_tensor_bytes(measured)) == 0,
                  "%s: the model's bits differ", stem.text);
    ck_assert_msg(outcome->tally[NH_VERDICT_OK] + outcome->tally[NH_VERDICT_DIVERGENCE] == 1,
                  "%s: %s", stem.text, nh_verdict_names[outcome->findings[0].verdict]);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, the_model_gives_the_measured_bits_and_cuda_allows_them, files);
}
