/* A second opinion on rounding. It is MPFR's own emulation of each format, and shares no code or
 * constant with lib/tensor. */
#ifndef NH_TESTS_LIB_EXACT_H
#define NH_TESTS_LIB_EXACT_H

#include <math.h>
#include <stdint.h>

#include <mpfr.h>

#include "lib/base/random.h"
#include "tests/support/support.h"

/* Normal values lie in [2^lowest, 2^(highest + 1)). */
static const struct {
    int precision, lowest, highest;
    double max;
} formats[NH_DTYPE_COUNT] = {
    [NH_E4M3] = {4, -6, 8, 448},         [NH_E5M2] = {3, -14, 15, 57344},
    [NH_F16] = {11, -14, 15, 65504},     [NH_BF16] = {8, -126, 127, 0x1.FEp127},
    [NH_F32] = {24, -126, 127, FLT_MAX}, [NH_F64] = {53, -1022, 1023, DBL_MAX},
    [NH_E4M3FNUZ] = {4, -7, 7, 240},     [NH_E5M2FNUZ] = {3, -15, 15, 57344},
    [NH_E8M0] = {1, -127, 127, 0x1p127}, [NH_E2M1] = {2, 0, 2, 6},
};

static inline bool is_fnuz(nh_dtype dtype)
{
    return dtype == NH_E4M3FNUZ || dtype == NH_E5M2FNUZ;
}

/* `y` has the dtype's precision, and was rounded to nearest in MPFR's wide exponent range. */
static inline nh_flagged exact_finish(nh_dtype dtype, mpfr_ptr y, int ternary)
{
    const mpfr_exp_t emin = mpfr_get_emin();
    const mpfr_exp_t emax = mpfr_get_emax();
    mpfr_set_emin(formats[dtype].lowest - formats[dtype].precision + 2);
    mpfr_set_emax(formats[dtype].highest + 1);
    ternary = mpfr_subnormalize(y, mpfr_check_range(y, ternary, MPFR_RNDN), MPFR_RNDN);
    mpfr_set_emin(emin);
    mpfr_set_emax(emax);
    const double value = mpfr_get_d(y, MPFR_RNDN) + (is_fnuz(dtype) ? 0.0 : -0.0);
    if (dtype == NH_E2M1 && !(fabs(value) <= 6))
        return (nh_flagged){{copysign(6, value)}, isnan(value) ? NH_OUT_OF_RANGE : 0};
    if (dtype == NH_E8M0 && fabs(value) <= formats[dtype].max)
        return (nh_flagged){{fmax(fabs(value), 0x1p-127)}, 0};
    if ((dtype == NH_E4M3 || dtype == NH_E8M0 || is_fnuz(dtype)) &&
        fabs(value) > formats[dtype].max)
        return (nh_flagged){{NAN}, NH_OVERFLOWED};
    if (ternary != 0 && (isinf(value) || value == 0))
        return (nh_flagged){{value}, value == 0 ? NH_UNDERFLOWED : NH_OVERFLOWED};
    return (nh_flagged){{value}, 0};
}

/* A number with the dtype's precision. It needs no clearing. */
#define EXACT_RESULT(name, dtype)                                                                  \
    MPFR_DECL_INIT(name, DBL_MANT_DIG);                                                            \
    mpfr_custom_init_set(name, MPFR_NAN_KIND, 0, formats[dtype].precision,                         \
                         mpfr_custom_get_significand(name))

typedef int exact_unary(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);

static inline nh_flagged exact_apply(nh_dtype dtype, exact_unary *function, mpfr_srcptr x)
{
    EXACT_RESULT(y, dtype);
    return exact_finish(dtype, y, function(y, x, MPFR_RNDN));
}

static inline nh_flagged exact_round(nh_dtype dtype, long double value)
{
    MPFR_DECL_INIT(x, LDBL_MANT_DIG);
    mpfr_set_ld(x, value, MPFR_RNDN);
    return exact_apply(dtype, mpfr_set, x);
}

/* The gap from a positive `value` to the dtype's next. */
static inline double gap_above(nh_dtype dtype, double value)
{
    const int binade =
        value < ldexp(1, formats[dtype].lowest) ? formats[dtype].lowest : ilogb(value);
    return ldexp(1, binade - formats[dtype].precision + 1);
}

/* A value of either sign, with a random significand and an exponent from `low` to `high`. */
static inline double draw_value(nh_random *random, nh_dtype dtype, int low, int high)
{
    const double significand = 1 + (double)(nh_random_bits(random) >> 12) * 0x1p-52;
    const double magnitude =
        fmin(ldexp(significand, nh_random_between(random, low, high)), formats[dtype].max);
    return exact_round(dtype, nh_random_one_in(random, 2) ? magnitude : -magnitude).value.real;
}

static inline double draw_any(nh_random *random, nh_dtype dtype)
{
    return draw_value(random, dtype, formats[dtype].lowest - formats[dtype].precision + 1,
                      formats[dtype].highest);
}

static inline nh_array new_array(nh_dtype dtype, nh_shape shape)
{
    nh_array array;
    NH_MUST(nh_array_new(&array, dtype, &shape, &nh_test_arena, &nh_test_error));
    return array;
}

/* Stores the dtype's nearest value. */
static inline void put(nh_array *array, int64_t index, double value)
{
    nh_scalar_store(array->dtype, array->data, index, exact_round(array->dtype, value).value);
}

static inline long double get(const nh_array *array, int64_t index)
{
    return nh_scalar_exact(array->dtype, nh_scalar_load(array->dtype, array->data, index));
}

typedef struct {
    const char *expression;
    nh_tensor tensor;
    const uint16_t *flags;
} computed;

/* Has the reference compute `expression`, in which the operands are a, b and c. */
static inline computed compute(const char *expression, const nh_array *operands, int count)
{
    static const char *const names[] = {"a", "b", "c"};
    nh_named_tensor inputs[NH_COUNT(names)];
    for (int k = 0; k < count; k++)
        inputs[k] = (nh_named_tensor){.name = names[k], .tensor = nh_array_tensor(&operands[k])};
    const nh_parse_options options = {.inputs = inputs, .input_count = (size_t)count};
    nh_case parsed;
    nh_trace trace;
    const nh_step *step = NULL;
    NH_MUST(nh_case_parse(&parsed, nh_label_format("y = %s", expression).text, &options,
                          &nh_test_arena, &nh_test_error));
    NH_MUST(nh_run(&trace, &parsed.program, &(nh_runner){0}, &nh_test_arena, &nh_test_error));
    NH_MUST(nh_case_find(&step, &parsed, "y", &nh_test_error));
    return (computed){
        nh_arena_string(&nh_test_arena, expression, strlen(expression), &nh_test_error),
        nh_trace_record(&trace, step)->result, trace.flags + step->first_element};
}

/* NaN is NaN, but 0 is not -0. */
static inline bool is_same(long double a, long double b)
{
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

/* The same flags and value. `a` and `b` are for the message. */
static inline void require(const computed *y, int64_t index, nh_flagged want, long double a,
                           long double b)
{
    const nh_dtype dtype = y->tensor.dtype;
    const long double got = nh_scalar_exact(dtype, nh_tensor_number(&y->tensor, index).value);
    const long double wanted = nh_scalar_exact(dtype, want.value);
    if (y->flags[index] != want.flags || !(is_same(got, wanted) || (want.flags & NH_UNDEFINED)))
        ck_abort_msg("%s at %lld, from %La and %La, is the %s %La with flags %#x, not %La with %#x",
                     y->expression, (long long)index, a, b, nh_dtypes[dtype].name, got,
                     y->flags[index], wanted, want.flags);
}

/* Every bit pattern of an 8-bit or 16-bit dtype, in order. */
static inline nh_array every_value(nh_dtype dtype)
{
    const int size = nh_dtypes[dtype].size;
    const nh_array all = new_array(dtype, (nh_shape){1, {1 << (8 * size)}});
    for (int code = 0; code < all.layout.shape.dims[0]; code++) {
        if (size == 1)
            ((uint8_t *)all.data)[code] = (uint8_t)code;
        else
            ((uint16_t *)all.data)[code] = (uint16_t)code;
    }
    return all;
}

static inline int64_t count_of(const nh_array *array)
{
    return nh_shape_count(&array->layout.shape);
}

/* `exact` modulo 2^bits, as an integer dtype holds it. */
static inline nh_flagged exact_wrap(nh_dtype dtype, mpz_srcptr exact)
{
    const mp_bitcnt_t bits = 8 * (mp_bitcnt_t)nh_dtypes[dtype].size;
    mpz_t kept;
    mpz_init(kept);
    mpz_fdiv_r_2exp(kept, exact, bits);
    if (nh_dtypes[dtype].name[0] == 'i' && mpz_tstbit(kept, bits - 1))
        mpz_cdiv_r_2exp(kept, exact, bits);
    const nh_flagged wrapped = {
        {.integer = mpz_sgn(kept) < 0 ? mpz_get_si(kept) : (int64_t)mpz_get_ui(kept)},
        mpz_cmp(kept, exact) ? NH_WRAPPED : 0};
    mpz_clear(kept);
    return wrapped;
}

#endif
