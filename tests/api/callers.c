/* nh_check among a caller's threads, locale and floating-point modes, and its wish to stop. */
#include <fenv.h>
#include <locale.h>
#include <mpfr.h>
#include <pthread.h>
#include <stdlib.h>
#ifdef __x86_64__
#include <pmmintrin.h>
#endif

#include "tests/api/calls.h"

/* Between them they read and print fractions, underflow, overflow, make NaNs and call MPFR. */
static const struct {
    const char *formula, *source, *verdict;
} samples[] = {
    {"a * b", "a = tensor([1e-20, 1e-41, 1e30, inf], f32); b = a; y = a * b", "ok"},
    {"a * b", "a = tensor([1e-310, 1], f64); b = ones([2], f64); y = tensor([0, 1], f64)",
     "violation"},
    {"a / b * 0.1", "a = randn([99], seed=1); b = randn([99], seed=2); y = a / b * 0.11",
     "violation"},
    {"log(a)", "a = tensor([0, -1, 1e300, 0.3], f64); b = a; y = log(a)", "ok"},
    {"exp(a)", "a = tensor([700, -700, 0.3], f64); b = a; y = exp(a) * 1.5", "violation"},
    {"softmax(a @ b, -1)",
     "a = randn([96, 96], seed=1); b = randn([96, 96], seed=2); y = softmax(a @ b, -1)", "ok"},
};

static answer usual_answer(const call *it, int sample)
{
    const answer usual = ask(it);
    ck_assert_msg(strcmp(usual.verdict, samples[sample].verdict) == 0, "%s: %s %s", it->formula,
                  usual.verdict, usual.report);
    return usual;
}

static const struct {
    const char *name;
    int rounding, traps;
    bool flushes;
} modes[] = {
    {"upward", FE_UPWARD, 0, false},
    {"downward", FE_DOWNWARD, 0, false},
    {"toward zero", FE_TOWARDZERO, 0, false},
    {"flushing", FE_TONEAREST, 0, true},
    {"traps", FE_TONEAREST, FE_ALL_EXCEPT, false},
};

/* Sets the flushing of subnormal results and operands, and returns whether both were set. */
static bool exchange_flushing(bool flushes)
{
#ifdef __x86_64__
    const unsigned bits = _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON;
    const unsigned before = _mm_getcsr();
    _mm_setcsr(flushes ? before | bits : before & ~bits);
    return (before & bits) == bits;
#else
    static bool pretended;
    const bool before = pretended;
    pretended = flushes;
    return before;
#endif
}

START_TEST(floating_point_modes_neither_matter_nor_change)
{
    call it = call_new(samples[_i].formula, samples[_i].source);
    const answer usual = usual_answer(&it, _i);
    for (int m = 0; m < NH_COUNT(modes); m++) {
        fesetenv(FE_DFL_ENV);
        fesetround(modes[m].rounding);
        exchange_flushing(modes[m].flushes);
        feenableexcept(modes[m].traps);
        const int traps = fegetexcept(); /* some processors have none */
        const answer got = ask(&it);
        const bool is_kept = fetestexcept(FE_ALL_EXCEPT) == 0 && fegetexcept() == traps &&
                             fegetround() == modes[m].rounding &&
                             exchange_flushing(false) == modes[m].flushes;
        fesetenv(FE_DFL_ENV);
        ck_assert_msg(are_same(&got, &usual), "%s: %s", modes[m].name, got.report);
        ck_assert_msg(is_kept, "%s: the modes or the flags changed", modes[m].name);
    }
    call_free(&it);
}
END_TEST

START_TEST(the_settings_of_mpfr_neither_matter_nor_change)
{
    call it = call_new(samples[_i].formula, samples[_i].source);
    const answer usual = usual_answer(&it, _i);
    mpfr_set_emin(-23);
    mpfr_set_emax(16);
    mpfr_clear_flags();
    const answer got = ask(&it);
    ck_assert_msg(are_same(&got, &usual), "%s", got.report);
    ck_assert(mpfr_get_emin() == -23 && mpfr_get_emax() == 16 && mpfr_flags_save() == 0);
    mpfr_set_emin(MPFR_EMIN_DEFAULT);
    mpfr_set_emax(MPFR_EMAX_DEFAULT);
    call_free(&it);
}
END_TEST

#ifdef LOCALE_FOLDER
START_TEST(a_decimal_comma_neither_matters_nor_changes)
{
    call it = call_new(samples[_i].formula, samples[_i].source);
    const answer usual = usual_answer(&it, _i);
    setenv("LOCPATH", LOCALE_FOLDER, 1);
    ck_assert_ptr_nonnull(setlocale(LC_NUMERIC, "comma"));
    unsetenv("LOCPATH");
    const answer got = ask(&it);
    char half[8];
    snprintf(half, sizeof half, "%g", 0.5);
    setlocale(LC_NUMERIC, "C");
    ck_assert_msg(are_same(&got, &usual), "%s", got.report);
    ck_assert_str_eq(half, "0,5");
    call_free(&it);
}
END_TEST
#endif

enum { THREADS = 4, ROUNDS = 3 };

typedef struct {
    call calls[NH_COUNT(samples)];
    answer usual[NH_COUNT(samples)];
    pthread_barrier_t start;
} shared_calls;

/* Returns the first call that went differently, or NULL. */
static void *repeat_calls(void *context)
{
    shared_calls *it = context;
    pthread_barrier_wait(&it->start);
    for (int turn = 0; turn < ROUNDS * NH_COUNT(samples); turn++) {
        const int i = turn % NH_COUNT(samples);
        const answer got = ask(&it->calls[i]);
        if (!are_same(&got, &it->usual[i]))
            return &it->calls[i];
    }
    return NULL;
}

START_TEST(threads_may_judge_the_same_tensors_at_once)
{
    static shared_calls it;
    pthread_t threads[THREADS];
    setenv("NANHOUND_THREADS", "2", 1);
    for (int i = 0; i < NH_COUNT(samples); i++) {
        it.calls[i] = call_new(samples[i].formula, samples[i].source);
        it.usual[i] = usual_answer(&it.calls[i], i);
    }
    pthread_barrier_init(&it.start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, repeat_calls, &it), 0);
    for (int i = 0; i < THREADS; i++) {
        void *differing = NULL;
        pthread_join(threads[i], &differing);
        ck_assert_msg(!differing, "%s went differently", ((const call *)differing)->formula);
    }
    pthread_barrier_destroy(&it.start);
    for (int i = 0; i < NH_COUNT(samples); i++)
        call_free(&it.calls[i]);
}
END_TEST

typedef struct {
    pthread_t caller;
    int asked;
    bool was_elsewhere;
} questions;

static int stop_when_asked_again(void *context)
{
    questions *it = context;
    it->was_elsewhere |= !pthread_equal(pthread_self(), it->caller);
    return ++it->asked >= 2;
}

/* Each would take minutes or hours, on a column and a row that take little memory. */
static const char *const endless[] = {
    "sum(sin(a * b))",
    "sum(cast(a, i32) * cast(b, i32)).float()",
    "sum(erf(cast(a, f64) * b)).float()",
    "sum(a @ b)",
    "sum(attention(a, b.T, b.T))",
};

START_TEST(should_stop_ends_a_long_call)
{
    call it = call_new(endless[_i / 2], "a = randn([500000, 1], seed=1); b = a.T; y = sum(a)");
    questions asked = {.caller = pthread_self()};
    it.should_stop = stop_when_asked_again;
    it.context = &asked;
    setenv("NANHOUND_THREADS", _i % 2 ? "3" : "1", 1);
    const answer got = ask(&it);
    call_free(&it);
    ck_assert_msg(got.status == NH_INTERRUPTED, "%s: status %d, %s", it.formula, got.status,
                  got.error.message);
    ck_assert(!got.passed && !got.verdict[0] && strstr(got.error.message, "interrupted"));
    ck_assert_int_eq(asked.asked, 2);
    ck_assert(!asked.was_elsewhere);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, floating_point_modes_neither_matter_nor_change, samples);
    NH_ADD_TABLE(tests, the_settings_of_mpfr_neither_matter_nor_change, samples);
#ifdef LOCALE_FOLDER
    NH_ADD_TABLE(tests, a_decimal_comma_neither_matters_nor_changes, samples);
#endif
    tcase_add_test(tests, threads_may_judge_the_same_tensors_at_once);
    tcase_add_loop_test(tests, should_stop_ends_a_long_call, 0, 2 * NH_COUNT(endless));
}
