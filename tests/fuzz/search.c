/* Generated programs against whole backends: right ones draw no violation, and wrong ones theirs.
 */
#include <stdlib.h>

#include "fuzz/programs/generate.h"
#include "lib/case/case.h"
#include "tests/oracles/rig.h"

enum { USUAL_WORK = 3000 };

/* NH_TEST_EFFORT multiplies the number of programs, for a longer search by hand. */
static int scaled(int programs)
{
    const char *effort = getenv("NH_TEST_EFFORT");
    return programs * (effort ? (int)strtol(effort, NULL, 10) : 1);
}

typedef struct {
    nh_backend *backend;
    nh_generator generator;
    nh_random random;
    nh_arena_mark start;
    nh_program program;
} search;

static void begin(search *it, const char *name, const char *habits, int seed)
{
    nh_scope scope;
    it->backend = nh_rig_open(name, habits, NULL);
    it->random = (nh_random){(uint64_t)seed};
    it->start = nh_arena_here(&nh_test_arena);
    NH_MUST(nh_scope_read(&scope, NULL, &nh_test_error));
    scope.max_dim = 40;
    NH_MUST(nh_generator_init(&it->generator, &scope, it->backend, &nh_test_error));
}

static const nh_outcome *examine_next(search *it)
{
    do {
        nh_arena_rewind(&nh_test_arena, it->start);
        NH_MUST(
            nh_generate(&it->program, &it->generator, &it->random, &nh_test_arena, &nh_test_error));
    } while (it->program.work > USUAL_WORK && !nh_random_one_in(&it->random, 16));
    return nh_rig_examine(&it->program, it->backend);
}

static const struct {
    const char *backend, *habits;
    int programs;
} right_ones[] = {
    {"cpu", "", 10000},
    {"blas:cblas.so", "", 1500},
    {"blas:fortran.so", "", 1500},
    {"blas:ilp64.so,ilp64", "", 500},
    {"blas:fortran-ilp64.so,ilp64", "", 500},
    {"blas:only-sgemm.so", "", 500},
    {"blas:cblas.so", "reverse", 1000},
    {"blas:cblas.so", "pairwise", 1000},
    {"blas:cblas.so", "fused", 1000},
    {"blas:cblas.so", "wide", 1000},
    {"blas:cblas.so", "alpha_on_a", 1500},
    {"blas:cblas.so", "alpha_on_b,beta_first,fused", 1500},
    {"blas:cblas.so", "alpha_on_a,beta_first,pairwise,wide", 1500},
    {"blas:cblas.so,ftz", "flush", 1500},
    {"blas:cblas.so,inputs=tf32", "tf32", 1500},
};

START_TEST(a_right_backend_draws_no_violation)
{
    const int programs = scaled(right_ones[_i].programs);
    search it;
    int judged = 0;
    begin(&it, right_ones[_i].backend, right_ones[_i].habits, _i);
    for (int i = 0; i < programs; i++) {
        const nh_outcome *outcome = examine_next(&it);
        const char *text = NULL;
        judged += nh_outcome_judged(outcome);
        if (outcome->tally[NH_VERDICT_VIOLATION] == 0)
            continue;
        NH_MUST(nh_program_text(&text, &it.program, NH_DECIMAL, &nh_test_arena, &nh_test_error));
        ck_abort_msg("%s (%s), seed %d, program %d: %s in\n%.3000s", right_ones[_i].backend,
                     right_ones[_i].habits, _i, i,
                     nh_rig_finding(outcome, NH_VERDICT_VIOLATION).text, text);
    }
    ck_assert_int_gt(judged, programs);
}
END_TEST

static const struct {
    const char *habit, *id;
} wrong_ones[] = {
    {"drop_last", "blas-matmul-sgemm-dropped-terms"},
    {"tail_column", "blas-matmul-dgemm-wrong-value"},
    {"tf32", "blas-matmul-narrowed-inputs"},
    {"flush", "blas-matmul-flushed"},
    {"skip_zero", "blas-matmul-skipped-zero"},
    {"read_c", "blas-matmul-sgemm-read-unset-memory"},
    {"read_zeroed", "blas-gemm-zero-alpha-read"},
    {"narrow_dsdot", "blas-matmul-dsdot-wrong-value"},
    {"overrun", "blas-matmul-sgemm-out-of-bounds"},
    {"unwritten", "blas-matmul-sgemm-unwritten"},
    {"change_input", "blas-matmul-sgemm-changed-input"},
    {"round_up", "blas-matmul-sgemm-changed-mode"},
};

START_TEST(a_wrong_backend_is_soon_found_out)
{
    enum { MOST_PROGRAMS = 20000 };
    search it;
    begin(&it, "blas:cblas.so", wrong_ones[_i].habit, _i);
    for (int i = 0; i < MOST_PROGRAMS; i++) {
        if (strcmp(nh_rig_finding(examine_next(&it), NH_VERDICT_VIOLATION).text,
                   wrong_ones[_i].id) == 0)
            return;
    }
    ck_abort_msg("%s, seed %d: no %s", wrong_ones[_i].habit, _i, wrong_ones[_i].id);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, a_right_backend_draws_no_violation, right_ones);
    NH_ADD_TABLE(tests, a_wrong_backend_is_soon_found_out, wrong_ones);
}
