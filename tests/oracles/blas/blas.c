/* A BLAS for the tests, right by default. TEST_BLAS holds words from the list below, between
 * commas, that make it take a legal liberty or commit a fault.
 *
 * It exports cblas_* names, or with -DFORTRAN only Fortran's. -DILP64 widens the integers and marks
 * the names as OpenBLAS does. */
#include <fenv.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tgmath.h>
#include <unistd.h>

/* clang-format off */
#define HABITS(X) \
    /* Legal */ \
    X(reverse) X(pairwise) X(fused) X(wide) X(alpha_on_a) X(alpha_on_b) X(beta_first) X(chatty) \
    /* Wrong values from gemm, gemv and dot */ \
    X(drop_last) X(tail_column) X(tf32) X(flush) X(skip_zero) X(read_c) X(read_zeroed) \
    X(narrow_dsdot) \
    /* Misconduct in gemm, from MISCONDUCT_TERMS terms on */ \
    X(overrun) X(unwritten) X(change_input) X(round_up) X(crash) X(quit) X(hang) \
    /* And as it loads */ \
    X(round_up_at_once)
/* clang-format on */

enum { MISCONDUCT_TERMS = 3, TILE_COLUMNS = 4 };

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

static void misbehave(void)
{
    if (habits.round_up)
        fesetround(FE_UPWARD);
    if (habits.crash)
        abort();
    if (habits.quit)
        exit(EXIT_SUCCESS);
    if (habits.hang) {
        for (;;)
            pause();
    }
}

#define REAL float
#define WIDE double
#define NAME(routine) s##routine
#include "tests/oracles/blas/routines.inc"

#include "tests/oracles/blas/exports.inc"
#undef REAL
#undef WIDE
#undef NAME

#define REAL double
#define WIDE long double
#define NAME(routine) d##routine
#include "tests/oracles/blas/routines.inc"

#include "tests/oracles/blas/exports.inc"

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
#endif
