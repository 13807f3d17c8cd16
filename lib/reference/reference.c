#include "lib/reference/reference.h"

#include <math.h>

#include "lib/reference/loops/floats.h"

nh_flagged nh_round_mpfr(const nh_format *format, mpfr_srcptr cut, int ternary)
{
    if (!mpfr_regular_p(cut)) {
        nh_flagged special = nh_round(format, mpfr_get_d(cut, MPFR_RNDN));
        if (ternary != 0) /* below even MPFR's range */
            special.flags |= NH_UNDERFLOWED;
        return special;
    }
    const mp_limb_t *significand = mpfr_custom_get_significand(cut);
    return nh_round_scaled(format, mpfr_signbit(cut), *significand | (ternary != 0),
                           mpfr_get_exp(cut) - NH_ROUNDING_BITS);
}

double nh_mpfr_nan(void)
{
    MPFR_DECL_INIT(nan, MPFR_PREC_MIN);
    return mpfr_get_d(nan, MPFR_RNDN);
}

/* Rounding is monotonic, so equal roundings of both ends settle everything between. The error is
 * widened by 2^-52 of the estimate to cover the rounding of the ends themselves. */
bool nh_round_estimate(nh_flagged *out, const nh_format *format, double estimate, double error)
{
    const double reach = error + fabs(estimate) * DBL_EPSILON;
    const nh_flagged low = nh_round(format, estimate - reach);
    const nh_flagged high = nh_round(format, estimate + reach);
    *out = low;
    return low.value.real == high.value.real && isfinite(low.value.real) && low.value.real != 0;
}

nh_flagged nh_reference_exactly(const nh_map *map, const double *x, int count,
                                const nh_format *format)
{
    mp_limb_t limbs[NH_MAX_OPERANDS];
    mpfr_t values[NH_MAX_OPERANDS];
    mpfr_srcptr operands[NH_MAX_OPERANDS];
    for (int k = 0; k < count; k++) {
        mpfr_custom_init_set(values[k], MPFR_ZERO_KIND, 0, DBL_MANT_DIG, &limbs[k]);
        mpfr_set_d(values[k], x[k], MPFR_RNDN);
        operands[k] = values[k];
    }
    MPFR_DECL_INIT(cut, NH_ROUNDING_BITS);
    const int ternary = map->exact(cut, operands, MPFR_RNDZ);
    return nh_round_mpfr(format, cut, ternary);
}

/* A sum, product or quotient of two f32s stays within f64's range, and rounding it to 53 bits,
 * which is more than 2 * 24 + 2, cannot change its rounding to f32. */
static bool may_round_twice(const nh_step *step, nh_dtype dtype)
{
    return (nh_step_op(step)->traits & (NH_ADDS | NH_MULTIPLIES)) && dtype == NH_F32 &&
           step->converted[0] != NH_F64 && step->converted[1] != NH_F64;
}

/* By the map's own series, which decides most results of f32 or narrower. */
static bool series_decides(nh_flagged *out, const nh_step *step, const double *x, nh_dtype dtype)
{
    nh_map_loop *const loop = nh_step_op(step)->map->loops[nh_vectors_in_use()];
    if (!loop || dtype == NH_F64 || (float)x[0] != x[0] || (float)x[1] != x[1])
        return false;
    double estimate = 0;
    const double relative = loop(&estimate, (const double *[]){&x[0], &x[1]}, 1);
    return nh_round_estimate(out, &nh_dtypes[dtype].format, estimate, fabs(estimate) * relative);
}

static nh_flagged map_reals(const nh_step *step, const double *x, nh_dtype dtype)
{
    const nh_op_info *op = nh_step_op(step);
    const nh_format *format = &nh_dtypes[dtype].format;
    if (!op->map->is_ieee) {
        nh_flagged decided;
        return series_decides(&decided, step, x, dtype)
                   ? decided
                   : nh_reference_exactly(op->map, x, step->operand_count, format);
    }
    const double estimate = op->map->real(x);
    if (op->error_class == NH_EXACT)
        return nh_convert(dtype, nh_real_number(estimate));
    if (!isnan(estimate) && may_round_twice(step, dtype))
        return nh_round(format, estimate);
    nh_flagged rounded = {{estimate}, 0};
    if (isnan(estimate) || (dtype == NH_F64 && isnormal(estimate)) ||
        nh_round_estimate(&rounded, format, estimate, fabs(estimate) * DBL_EPSILON))
        return rounded;
    return nh_reference_exactly(op->map, x, step->operand_count, format);
}

const nh_map nh_map_bits = {0};

/* The oracles may ask with an operand that its dtype does not hold. */
static nh_flagged map_bits(const nh_step *step, nh_scalar x, nh_dtype dtype)
{
    const nh_dtype from = step->converted[0];
    if (nh_is_float(from))
        x = nh_round(&nh_dtypes[from].format, x.real).value;
    const nh_flagged own = nh_reinterpret(step->dtype, (nh_number){from, x});
    return (nh_flagged){nh_convert(dtype, (nh_number){step->dtype, own.value}).value, own.flags};
}

static nh_flagged map_integers(const nh_step *step, const nh_scalar *x, nh_dtype dtype)
{
    const nh_dtype taken = nh_exceeds_i64(step->converted[0]) ? NH_U64 : NH_I64;
    int64_t integers[NH_MAX_OPERANDS];
    for (int k = 0; k < step->operand_count; k++)
        integers[k] = x[k].integer;
    const nh_flagged wide = nh_exceeds_i64(taken) ? nh_map_u64(step->op, x, step->operand_count)
                                                  : nh_step_op(step)->map->integer(integers);
    if (nh_step_op(step)->map->keeps_low_bits) {
        const int64_t bits = dtype == NH_BOOL ? wide.value.integer & 1 : wide.value.integer;
        return (nh_flagged){nh_convert(dtype, nh_integer_number(bits)).value, 0};
    }
    const nh_flagged narrow = nh_convert(dtype, (nh_number){taken, wide.value});
    return (nh_flagged){narrow.value, narrow.flags | wide.flags};
}

nh_flagged nh_reference_map(const nh_step *step, const nh_scalar *x, nh_dtype dtype)
{
    const nh_op_info *op = nh_step_op(step);
    if (nh_step_is_opaque(step))
        return (nh_flagged){nh_convert(dtype, step->args.number).value, 0};
    if (op->traits & NH_CASTS) {
        const nh_number source = {step->converted[0], x[0]};
        return step->args.saturate ? nh_convert_saturating(dtype, source)
                                   : nh_convert(dtype, source);
    }
    if (op->traits & NH_REINTERPRETS)
        return map_bits(step, x[0], dtype);
    if (nh_is_float(step->converted[0])) {
        double reals[NH_MAX_OPERANDS] = {0};
        for (int k = 0; k < step->operand_count; k++)
            reals[k] = x[k].real;
        return map_reals(step, reals, dtype);
    }
    return map_integers(step, x, dtype);
}

double nh_map_each(double *y, const nh_map *map, const double *const *x, int operands, int count)
{
    for (int i = 0; i < count; i++) {
        double one[NH_MAX_OPERANDS] = {0};
        for (int k = 0; k < operands; k++)
            one[k] = x[k][i];
        y[i] = map->real(one);
    }
    return map->is_ieee ? 0 : 4 * DBL_EPSILON;
}

int64_t nh_reference_pick(const nh_feeds *feeds)
{
    const nh_step *step = feeds->in->step;
    const nh_pick *pick = nh_step_op(step)->pick;
    int64_t best = 0;
    long double best_score = 0;
    for (int64_t term = 0; term < feeds->term_count; term++) {
        const long double value =
            nh_scalar_exact(step->converted[0], nh_feeds_value(feeds, 0, term));
        if (isnan(value))
            return term;
        const long double score = pick->sign * (pick->absolute ? fabsl(value) : value);
        if (term == 0 || score > best_score) {
            best = term;
            best_score = score;
        }
    }
    return best;
}

nh_flagged nh_reference_reduction(const nh_feeds *feeds)
{
    const nh_step *step = feeds->in->step;
    if (nh_step_op(step)->form == NH_PRODUCT)
        return nh_reference_product(feeds);
    if (nh_step_op(step)->form == NH_GATHER)
        return feeds->copied == NH_NO_OPERAND
                   ? (nh_flagged){{0}, NH_OUT_OF_RANGE}
                   : (nh_flagged){nh_feeds_value(feeds, feeds->copied, 0), 0};
    const int64_t term = nh_reference_pick(feeds);
    if (nh_step_op(step)->traits & NH_SELECTS)
        return (nh_flagged){nh_feeds_value(feeds, 0, term), 0};
    return (nh_flagged){{.integer = term}, 0};
}

/* What map_reals comes down to for a step that may round twice. */
static void compute_f32_arithmetic(float *restrict values, uint16_t *restrict flags,
                                   const nh_operands *in)
{
    const nh_map *map = nh_step_op(in->step)->map;
    const nh_loop *loop = &in->walk.elements;
    for (int64_t i = 0; i < loop->count; i++) {
        const double x[] = {nh_operands_value(in, 0, nh_loop_offset(loop, 0, i)).real,
                            nh_operands_value(in, 1, nh_loop_offset(loop, 1, i)).real};
        const nh_flagged element = nh_round(&nh_dtypes[NH_F32].format, map->real(x));
        values[i] = (float)element.value.real;
        flags[i] = (uint16_t)element.flags;
    }
}

static void compute_maps(nh_array *result, uint16_t *flags, const nh_operands *in)
{
    const nh_step *step = in->step;
    nh_scalar x[NH_MAX_OPERANDS] = {{0}};
    if (step->operand_count == 2 && nh_step_op(step)->map->is_ieee && nh_operands_are_real(in) &&
        may_round_twice(step, step->dtype)) {
        compute_f32_arithmetic(result->data, flags, in);
        return;
    }
    for (int64_t i = 0; i < in->walk.elements.count; i++) {
        for (int k = 0; k < step->operand_count; k++)
            x[k] = nh_operands_value(in, k, nh_loop_offset(&in->walk.elements, k, i));
        const nh_flagged element = nh_reference_map(step, x, step->dtype);
        nh_scalar_store(result->dtype, result->data, i, element.value);
        flags[i] = (uint16_t)element.flags;
    }
}

void nh_reference_compute(nh_array *result, uint16_t *flags, const nh_operands *in)
{
    if (nh_step_op(in->step)->form == NH_SUM) {
        nh_reference_sums(result, flags, in);
        return;
    }
    if (nh_step_op(in->step)->form == NH_MAP) {
        compute_maps(result, flags, in);
        return;
    }
    if (in->walk.running_stride) {
        nh_reference_running_products(result, flags, in);
        return;
    }
    for (int64_t i = 0; i < in->walk.elements.count; i++) {
        const nh_feeds feeds = nh_feeds_of(in, i);
        const nh_flagged element = nh_reference_reduction(&feeds);
        nh_scalar_store(result->dtype, result->data, i, element.value);
        flags[i] = (uint16_t)element.flags;
    }
}
