/* A BLAS for the tests, right by default. TEST_BLAS holds words from the list below, between
 * commas, that make it take a legal liberty or commit a fault.
 *
 * It exports cblas_* names, or with -DFORTRAN only Fortran's. -DILP64 widens the integers and marks
 * the names as OpenBLAS does. */
#include <fenv.h>
#include <float.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tgmath.h>
#include <unistd.h>

#ifdef __x86_64__
#include <fpu_control.h>
#include <xmmintrin.h>
#endif

/* clang-format off */
#define HABITS(X) \
    /* Legal: the order of a sum. `restless` changes it with every call, as threads may */ \
    X(reverse) X(pairwise) X(lanes) X(restless) \
    /* Legal: its arithmetic, and the places of alpha and beta */ \
    X(fused) X(wide) X(alpha_on_a) X(alpha_on_b) X(alpha_on_terms) X(beta_first) \
    /* Legal: in trsm, in ger and trsm, in nrm2, in iamax, and on the terminal */ \
    X(reciprocal) X(skip_legal_zeros) X(blue) X(nan_wins) X(chatty) \
    /* Wrong values from gemm, gemv and dot */ \
    X(drop_last) X(tail_column) X(tf32) X(flush) X(skip_zero) X(read_c) X(read_zeroed) \
    X(narrow_dsdot) \
    /* Wrong values from the other routines */ \
    X(plain_nrm2) X(forward_nrm2) X(signed_asum) X(last_maximum) X(ger_ignores_lda) \
    X(ger_ignores_alpha) X(ger_overwrites) X(trsm_ignores_alpha) X(read_other_half) \
    X(read_unit_diagonal) \
    /* Wrong values from gemm after some earlier call */ \
    X(stale_padding) X(cached_b) \
    /* Misconduct in gemm, from MISCONDUCT_TERMS terms on */ \
    X(overrun) X(underrun) X(extra_row) X(write_gap) X(unwritten) X(change_input) \
    X(read_past) X(read_before) X(round_up) X(set_flush) X(x87_round_up) X(x87_single) \
    X(unmask) X(leave_mmx) X(crash) X(segfault) X(quit) X(hang) \
    /* And as it loads */ \
    X(round_up_at_once)
/* clang-format on */

enum { MISCONDUCT_TERMS = 3, TILE_COLUMNS = 4, LANES = 4, MOST_KEPT = 4096 };

static struct {
#define FIELD(name) bool name;
    HABITS(FIELD)
#undef FIELD
} habits;

static void adopt(const char *word)
{
#define MATCH(name)                                                                                \
    if (strcmp(word, #name) == 0) {                                                                \
        habits.name = true;                                                                        \
        return;                                                                                    \
    }
    HABITS(MATCH)
#undef MATCH
    abort(); /* a misspelt habit would leave a test with nothing to test */
}

__attribute__((constructor)) static void read_habits(void)
{
    const char *given = getenv("TEST_BLAS");
    char words[256];
    snprintf(words, sizeof words, "%s", given ? given : "");
    for (const char *word = strtok(words, ","); word; word = strtok(NULL, ","))
        adopt(word);
    if (habits.round_up_at_once)
        fesetround(FE_UPWARD);
    if (habits.chatty)
        puts("the test BLAS is loaded");
}

#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)

#ifdef ILP64
typedef int64_t integer;
#define MARKED(name) JOIN(name, 64_)
#else
typedef int32_t integer;
#define MARKED(name) name
#endif

enum { ROW_MAJOR = 101, COLUMN_MAJOR, NO_TRANSPOSE = 111, TRANSPOSE };
enum { UPPER = 121, LOWER, NOT_UNIT = 131, UNIT, LEFT = 141, RIGHT };

/* The reference BLAS exits on a bad argument too, so the adapter must never pass one. */
static void require(bool is_valid)
{
    if (!is_valid)
        abort();
}

typedef struct {
    integer rows, columns;
} strides;

static strides strides_of(int order, int transpose, integer rows, integer columns, integer leading)
{
    require(order == ROW_MAJOR || order == COLUMN_MAJOR);
    require(transpose == NO_TRANSPOSE || transpose == TRANSPOSE);
    const bool by_rows = (order == ROW_MAJOR) == (transpose == NO_TRANSPOSE);
    require(rows >= 0 && columns >= 0 && leading >= 1 && leading >= (by_rows ? columns : rows));
    return by_rows ? (strides){leading, 1} : (strides){1, leading};
}

/* Where a vector's first element is, from its lowest address. */
static integer start_of(integer count, integer increment)
{
    return increment < 0 && count > 0 ? (1 - count) * increment : 0;
}

static void change_x86_modes(void)
{
#ifdef __x86_64__
    fpu_control_t word = 0;
    _FPU_GETCW(word);
    word |= habits.x87_round_up ? _FPU_RC_UP : 0;
    word &= habits.x87_single ? ~_FPU_EXTENDED : ~0;
    _FPU_SETCW(word);
    if (habits.set_flush)
        _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
    if (habits.unmask)
        _mm_setcsr(_mm_getcsr() & ~_MM_MASK_DIV_ZERO);
    if (habits.leave_mmx)
        __asm__ volatile("pxor %mm0, %mm0");
#endif
}

static void misbehave(void)
{
    change_x86_modes();
    if (habits.round_up)
        fesetround(FE_UPWARD);
    if (habits.crash)
        abort();
    if (habits.segfault)
        *(volatile char *)(void *)"read-only" = 0;
    if (habits.quit)
        exit(EXIT_SUCCESS);
    if (habits.hang) {
        for (;;)
            pause();
    }
}

#define REAL float
#define WIDE double
#define LIMIT(name) FLT_##name
#define NAME(routine) s##routine
#define IAMAX isamax
#include "tests/oracles/blas/type.inc"

#define REAL double
#define WIDE long double
#define LIMIT(name) DBL_##name
#define NAME(routine) d##routine
#define IAMAX idamax
#include "tests/oracles/blas/type.inc"

static double dsdot(integer n, const float *x, integer x_step, const float *y, integer y_step)
{
    double total = 0;
    for (integer i = 0; i < n; i++) {
        const float a = x[start_of(n, x_step) + i * x_step];
        const float b = y[start_of(n, y_step) + i * y_step];
        total += habits.narrow_dsdot ? a * b : (double)a * b;
    }
    return total;
}

#ifdef FORTRAN
double MARKED(dsdot_)(const integer *n, const float *x, const integer *x_step, const float *y,
                      const integer *y_step)
{
    return dsdot(*n, x, *x_step, y, *y_step);
}
#else
double MARKED(cblas_dsdot)(integer n, const float *x, integer x_step, const float *y,
                           integer y_step)
{
    return dsdot(n, x, x_step, y, y_step);
}

/* A copy in f32, with the same strides. */
static float *widened(const uint16_t *matrix, strides in, integer rows, integer columns)
{
    float *copy = calloc((size_t)(rows * in.rows + columns * in.columns) + 1, sizeof *copy);
    require(copy);
    for (integer i = 0; i < rows * columns; i++) {
        const integer place = i / columns * in.rows + i % columns * in.columns;
        memcpy(&copy[place], &(uint32_t){(uint32_t)matrix[place] << 16}, sizeof *copy);
    }
    return copy;
}

void MARKED(cblas_sbgemm)(int order, int a_transpose, int b_transpose, integer m, integer n,
                          integer k, float alpha, const uint16_t *a, integer lda, const uint16_t *b,
                          integer ldb, float beta, float *c, integer ldc)
{
    float *wide_a = widened(a, strides_of(order, a_transpose, m, k, lda), m, k);
    float *wide_b = widened(b, strides_of(order, b_transpose, k, n, ldb), k, n);
    sgemm(order, a_transpose, b_transpose, m, n, k, alpha, wide_a, lda, wide_b, ldb, beta, c, ldc);
    free(wide_a);
    free(wide_b);
}
#endif
