/* Naming a backend, loading a BLAS, and which routine each step calls. */
#include <stdlib.h>
#include <unistd.h>

#include "lib/backends/python/contracts.h"
#include "lib/run/transcript.h"
#include "tests/oracles/rig.h"

static nh_spec spec_of(const char *text)
{
    nh_spec spec;
    NH_MUST(nh_spec_parse(&spec, text, &nh_test_error));
    return spec;
}

START_TEST(options_set_the_contract)
{
    const nh_contract plain = spec_of("cpu").contract;
    ck_assert(!plain.accumulator && !plain.inputs && !plain.flushes && !plain.ulps_of_result);
    const nh_spec spec = spec_of("cuda,acc=float16,inputs=tf32,ftz,ulp=3");
    ck_assert_int_eq(spec.family, NH_FAMILY_CUDA);
    ck_assert_str_eq(nh_contract_label(&spec.contract).text,
                     "sums in any order in f16; matmul inputs cut to tf32; subnormals may be "
                     "flushed; library functions within 3 ULPs");
}
END_TEST

START_TEST(a_path_may_hold_commas_and_colons)
{
    const nh_spec spec =
        spec_of("blas:/a,b/c:d/lib.so,core=Zen,threads=2,ilp64,prefix=p_,suffix=_s");
    ck_assert_str_eq(spec.library.text, "/a,b/c:d/lib.so");
    ck_assert_str_eq(spec.core.text, "Zen");
    ck_assert_str_eq(spec.prefix.text, "p_");
    ck_assert_str_eq(spec.suffix.text, "_s");
    ck_assert(spec.threads == 2 && spec.ilp64);
}
END_TEST

static const struct {
    const char *text, *message;
} bad_specs[] = {
    {"", "unknown backend ''"},
    {"openblass", "did you mean 'openblas'"},
    {"blas", "needs a library"},
    {"blas:,ftz", "needs a library"},
    {"cpu:fast", "takes nothing after ':'"},
    {"cuda:first", "takes a device's number"},
    {"cuda:-1", "not '-1'"},
    {"cuda,pedantic,inputs=tf32", "pedantic excludes"},
    {"cpu,pedantic", "has no option pedantic"},
    {"model", "the models are model:v100, model:a100"},
    {"model:h200", "unknown model 'h200'"},
    {"model:h100,reduced", "has no option reduced"},
    {"model:h100,acc=bf16", "accumulates in f16 or f32"},
    {"cpu,", "unknown backend option ''"},
    {"openblas,thread=2", "did you mean 'threads'"},
    {"cpu,threads=2", "has no option threads"},
    {"ref,ftz", "has no option ftz"},
    {"cpu,ftz=0", "takes no value"},
    {"cpu,acc", "takes f16, bf16, f32 or f64"},
    {"cpu,acc=i32", "not 'i32'"},
    {"cpu,inputs=e4m3", "not 'e4m3'"},
    {"cpu,ulp=-1", "not '-1'"},
    {"cpu,ulp=1.5", "not '1.5'"},
    {"cpu,ulp=4294967297", "not '4294967297'"},
    {"openblas,threads=0", "a number from 1"},
};

START_TEST(a_bad_name_is_refused_with_its_cause)
{
    nh_spec spec;
    ck_assert_int_eq(nh_spec_parse(&spec, bad_specs[_i].text, &nh_test_error), NH_BAD_VALUE);
    ck_assert_msg(strstr(nh_test_error.message, bad_specs[_i].message), "%s: %s",
                  bad_specs[_i].text, nh_test_error.message);
}
END_TEST

static const struct {
    const char *text, *message;
} unavailable[] = {
    {"blas:./absent.so", "absent.so"},
    {"blas:libm.so.6", "exports no BLAS routine"},
    {"blas:ilp64.so", "prefix=, suffix= and ilp64"},
    {"blas:cblas.so,prefix=my_", "exports no BLAS routine"},
    {"blas:cblas.so,core=Haswell", "core=Haswell had no effect"},
};

START_TEST(a_library_that_is_not_what_was_asked_for_is_unavailable)
{
    const nh_spec spec = spec_of(unavailable[_i].text);
    nh_backend backend;
    ck_assert_int_eq(chdir(TEST_BLAS_FOLDER), 0);
    ck_assert_int_eq(nh_backend_open(&backend, &spec, &nh_test_error), NH_UNAVAILABLE);
    ck_assert_msg(strstr(nh_test_error.message, unavailable[_i].message), "%s: %s",
                  unavailable[_i].text, nh_test_error.message);
}
END_TEST

static const struct {
    const char *program;
    const char *routine, *with_only_sgemm; /* NULL if the step is skipped */
} calls[] = {
    {"randn([2, 3]) @ randn([3, 4])", "sgemm", "sgemm"},
    {"randn([2, 2, 3], f64).transpose(1, 2) @ randn([2, 4], f64)", "dgemm", NULL},
    {"randn([2, 3]) @ randn([6])[::-2]", "sgemv", "sgemm"},
    {"expand(randn([1]), [3]) @ randn([3, 2])", "sgemv", "sgemm"},
    {"gemm(ones([2, 0]), ones([0]), ones([2]), beta=2)", "sgemm", "sgemm"},
    {"randn([3]) @ randn([3])", "sdot", "sgemm"},
    {"matmul(randn([3]), randn([3]), out=f64)", "dsdot", NULL},
    {"add(randn([2, 3]), randn([3]), alpha=2)", "saxpy", NULL},
    {"randn([3], f64) * 2", "dscal", NULL},
    {"outer(randn([2]), randn([3]))", "sger", NULL},
    {"norm(randn([2, 3], f64), dim=0)", "dnrm2", NULL},
    {"asum(randn([2, 3, 4])[:, 1:, ::2])", "sasum", NULL},
    {"iamax(randn([3, 2]).T)", "isamax", NULL},
    {"solve_triangular(randn([2, 1, 3, 3]), randn([4, 3, 2]), upper=False)", "strsm", NULL},
    {"matmul(randn([2, 3]), randn([2, 3, 2]), out=f64)", "dsdot", NULL},
    {"matmul(randn([3], bf16), randn([3, 2], bf16), out=f32)", "sbgemm", NULL},
    {"norm(ones([0, 3]), dim=1)", NULL, NULL},
    {"ones([0, 2, 2]) @ ones([2, 2])", NULL, NULL},
    {"randn([3]) * randn([3])", NULL, NULL},
    {"randn([2, 2], f16) @ randn([2, 2], f16)", NULL, NULL},
};

static void check_call(const char *name, const char *expression, const char *wanted)
{
    nh_backend *backend = nh_rig_open(name, "", NULL);
    const nh_program *program = &nh_test_parse(nh_label_format("y = %s", expression).text)->program;
    const nh_outcome *outcome = nh_rig_examine(program, backend);
    ck_assert_pstr_eq(outcome->trace.records[program->count - 1].routine, wanted);
    ck_assert_int_eq(outcome->tally[wanted ? NH_VERDICT_OK : NH_VERDICT_SKIPPED], 1);
}

START_TEST(a_step_calls_the_routine_for_its_ranks)
{
    check_call("blas:cblas.so", calls[_i].program, calls[_i].routine);
}
END_TEST

START_TEST(a_missing_routine_gives_way_to_gemm)
{
    check_call("blas:only-sgemm.so", calls[_i].program, calls[_i].with_only_sgemm);
}
END_TEST

START_TEST(a_library_with_no_routine_stands_for_the_one_it_links)
{
    check_call("blas:exports-nothing.so", "randn([3]) @ randn([3])", "sdot");
}
END_TEST

#define SOLVE(a, b) "solve_triangular(" a ", " b ", upper=True)"

/* clang-format off */
static const struct {
    const char *form, *program, *arguments;
} spellings[] = {
    {"cblas",   "randn([3, 2]).T @ randn([3, 4])",      "RowMajor, CblasTrans, CblasNoTrans, m=2, n=4, k=3"},
    {"cblas",   "randn([3, 2]).T @ randn([3, 3]).T",    "ColMajor, CblasNoTrans, CblasNoTrans, m=2, n=3, k=3"},
    {"cblas",   "gemm(ones([2, 3]), ones([3, 4]), ones([4, 5])[:, 3:].T)", "ColMajor, CblasTrans, CblasTrans, m=2, n=4, k=3, alpha=1, a, lda=3, b, ldb=4, beta=1, c, ldc=5"},
    {"fortran", "randn([2, 3]) @ randn([3, 4])",        "sgemm_(\"N\", \"N\", m=4, n=2, k=3"},
    {"cblas",   "randn([3, 3]) @ randn([6])[::-2]",     "x, incx=-2, beta=0, y, incy=-2"},
    {"cblas",   "randn([3]) @ randn([2, 3]).T",         "ColMajor, CblasTrans, m=3, n=2"},
    {"cblas",   "randn([2, 3]) @ expand(ones([1]), [3])", "incx=1"},
    {"cblas",   "randn([3])[::-1] @ expand(ones([1]), [3])", "n=3, x, incx=-1, y, incy=0"},
    {"cblas",   "add(randn([6])[::-2], ones([1]), alpha=2)", "n=3, alpha=2, x, incx=0, y, incy=-2"},
    {"cblas",   "randn([6])[::-2] * 2",                 "incx=2"},
    {"cblas",   "norm(randn([6])[::-2])",               "incx=-2"},
    {"cblas",   "asum(randn([6])[::-2])",               "incx=2"},
    {"cblas",   "iamax(tensor([5, 5, 1], f32)[::-1])",  "incx=1"},
    {"cblas",   "outer(randn([2])[::-1], randn([6])[::3])", "ColMajor, m=2, n=2, alpha=1, x, incx=-1, y, incy=3, a, lda=4"},
    {"cblas",   SOLVE("rand([2, 2])", "ones([2, 2])"),  "RowMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit"},
    {"cblas",   SOLVE("rand([2, 2]).T", "ones([2, 3])"), "RowMajor, CblasLeft, CblasLower, CblasTrans"},
    {"cblas",   SOLVE("rand([2, 2]).T", "ones([2, 4])"), "ColMajor, CblasRight, CblasUpper, CblasTrans, CblasNonUnit, m=4, n=2"},
    {"cblas",   SOLVE("ones([2, 2])", "ones([2, 2]).T"), "RowMajor, CblasRight, CblasUpper, CblasTrans, CblasUnit"},
    {"fortran", SOLVE("rand([2, 2])", "ones([3, 2]).T"), "strsm_(\"L\", \"L\", \"T\", \"N\", m=2, n=3"},
};
/* clang-format on */

START_TEST(strides_become_arguments)
{
    nh_backend *backend =
        nh_rig_open(nh_label_format("blas:%s.so", spellings[_i].form).text, "", NULL);
    const nh_label text = nh_label_format("y = %s", spellings[_i].program);
    const nh_program *program = &nh_test_parse(text.text)->program;
    const nh_outcome *outcome = nh_rig_examine(program, backend);
    const nh_label call =
        nh_transcribe(&outcome->trace, program->steps[program->count - 1], NULL).call;
    ck_assert_msg(strstr(call.text, spellings[_i].arguments), "%s: %s", text.text, call.text);
    ck_assert_int_eq(outcome->tally[NH_VERDICT_OK], 1);
}
END_TEST

static const struct {
    const char *backend, *torch_override, *nvidia_override;
    bool has_tf32, is_split;
} gpu_modes[] = {
    {"torch:cuda", "0", "0", false, false},
    {"torch:cuda,reduced", "0", "0", false, true},
    {"torch:cuda,inputs=tf32", "0", NULL, true, false},
    {"torch:cuda", "1", NULL, true, false},
    {"torch:cuda", "0", "1", true, false},
    {"torch:cuda", "1", "0", false, false},
};

START_TEST(pytorch_on_a_gpu_is_allowed_only_the_modes_that_are_on)
{
    nh_spec spec;
    unsetenv("NVIDIA_TF32_OVERRIDE");
    setenv("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", gpu_modes[_i].torch_override, 1);
    if (gpu_modes[_i].nvidia_override)
        setenv("NVIDIA_TF32_OVERRIDE", gpu_modes[_i].nvidia_override, 1);
    NH_MUST(nh_spec_parse(&spec, gpu_modes[_i].backend, &nh_test_error));
    nh_framework_contract(&spec.contract, &spec);
    ck_assert(gpu_modes[_i].has_tf32 == (spec.contract.inputs == &nh_tf32));
    ck_assert(gpu_modes[_i].is_split == spec.contract.splits_in_output);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, pytorch_on_a_gpu_is_allowed_only_the_modes_that_are_on, gpu_modes);
    NH_ADD_TABLE(tests, strides_become_arguments, spellings);
    tcase_add_test(tests, a_library_with_no_routine_stands_for_the_one_it_links);
    tcase_add_test(tests, options_set_the_contract);
    tcase_add_test(tests, a_path_may_hold_commas_and_colons);
    NH_ADD_TABLE(tests, a_bad_name_is_refused_with_its_cause, bad_specs);
    NH_ADD_TABLE(tests, a_library_that_is_not_what_was_asked_for_is_unavailable, unavailable);
    NH_ADD_TABLE(tests, a_step_calls_the_routine_for_its_ranks, calls);
    NH_ADD_TABLE(tests, a_missing_routine_gives_way_to_gemm, calls);
}
