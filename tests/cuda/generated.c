/* Generated programs give no false alarm in any mode, whichever way the open questions go. */
#include "fuzz/programs/generate.h"
#include "tests/cuda/double/double.h"
#include "tests/gpu/rig.h"

enum { PROGRAMS = 300 };

static const char *const modes[] = {"",         ",inputs=tf32", ",inputs=f16", ",inputs=bf16",
                                    ",acc=f16", ",pedantic",    ",reduced",    ",fastaccum",
                                    ",ftz",     ",fastmath"};

static const char cublas_ops[] = "{\"max_dim\": 12, \"ops\": [\"matmul\", \"gemm\", \"outer\", "
                                 "\"add\", \"mul\", \"norm\", \"asum\","
                                 " \"iamax\", \"solve_triangular\"]}";

START_TEST(generated_programs_give_no_violation)
{
    static nh_generator generator;
    nh_scope scope;
    nh_random random = {(uint64_t)_i + 1};
    json_t *settings = json_loads(cublas_ops, 0, NULL);
    nh_backend *backend = nh_gpu_open(modes[_i]);
    NH_MUST(nh_scope_read(&scope, settings, &nh_test_error));
    json_decref(settings);
    NH_MUST(nh_generator_init(&generator, &scope, backend, &nh_test_error));
    const nh_arena_mark start = nh_arena_here(&nh_test_arena);
    int judged = 0;
    for (int i = 0; i < PROGRAMS; i++) {
        nh_program program;
        const char *text = NULL;
        NH_MUST(nh_generate(&program, &generator, &random, &nh_test_arena, &nh_test_error));
        NH_MUST(nh_program_text(&text, &program, NH_HEXADECIMAL, &nh_test_arena, &nh_test_error));
        nh_double.is_contrary = i % 2;
        const nh_outcome *outcome = nh_gpu_examine(backend, text);
        ck_assert_msg(outcome->tally[NH_VERDICT_VIOLATION] + outcome->tally[NH_VERDICT_SUSPECT] ==
                          0,
                      "program %d on cuda%s:\n%.2000s", i, modes[_i], text);
        judged += nh_outcome_judged(outcome);
        nh_arena_rewind(&nh_test_arena, start);
    }
    ck_assert_int_gt(judged, PROGRAMS / 2);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, generated_programs_give_no_violation, modes);
}
