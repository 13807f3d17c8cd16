/* Unless a sum is exact in every order, its envelope and its usual part each reach some share of
 * its *size*, the sum of its terms' magnitudes, to either side of the true value. Cutting or
 * flushing the factors only widens them. The sizes of all elements are one more matrix product. */
#include "oracles/verdicts/sums/screen.h"

#include <math.h>

#include "lib/parallel/bits.h"
#include "lib/reference/bulk/blocks.h"

/* With fewer terms than this in all, or fewer than one element in that many unlike the reference's,
 * the envelopes themselves are as quick. */
enum { FEWEST_TERMS_IN_ALL = 1024, RAREST_DIFFERENCE = 64 };

/* For our own rounding, here and in the envelope: under 2^24 terms, at 2^-53 of the size each. */
static const double own_rounding = 0x1p-28;

/* Shares of the size. */
typedef struct {
    double legal, usual;
} reach;

typedef struct {
    nh_matmul product;
    const float *got, *reference;
    const reach *reaches; /* by the number of terms that are not zero */
    bool has_zero_factors;
    double exact_below; /* 2^precision of the accumulator, times alpha's lowest bit */
    float *nearness;
} screen;

/* The reference's own value is legal, since a product that is screened reads all its factors. */
static int64_t pass_equal_elements(float *nearness, const nh_tensor *got,
                                   const nh_tensor *reference)
{
    const int64_t count = nh_shape_count(&got->shape);
    int64_t different = 0;
    for (int64_t first = 0; first < count; first += NH_LONGEST_RUN) {
        const int length = nh_run_length(first, count);
        float rooms[2][NH_LONGEST_RUN];
        const float *a = NH_LOOP(nh_widen)(rooms[0], got->dtype, got->data, first, length);
        const float *b = NH_LOOP(nh_widen)(rooms[1], got->dtype, reference->data, first, length);
        for (int i = 0; i < length; i++) {
            const bool is_same = a[i] == b[i] || (isnan(a[i]) && isnan(b[i]));
            nearness[first + i] = is_same ? 0 : INFINITY;
            different += !is_same;
        }
    }
    return different;
}

/* The bound of a sum of size 1 that is not exact. An addend only adds roundings to it. */
static nh_sum_bound bound_of_size_one(const nh_summation *rules, int64_t count, int64_t nonzero)
{
    nh_terms terms = nh_no_terms;
    terms.count = count;
    terms.nonzero = nonzero;
    terms.aligned = 1;
    terms.lowest_bit = terms.lowest_factor_bit = -NH_NO_BITS;
    return nh_sum_bound_of(rules, &terms, &nh_no_terms);
}

static nh_status tabulate_reaches(screen *it, const nh_summation *rules, nh_arena *arena,
                                  nh_error *err)
{
    const int64_t count = it->product.terms;
    reach *reaches = NULL;
    NH_TRY(NH_NEW(reaches, count + 1, arena, err));
    for (int64_t nonzero = it->has_zero_factors ? 1 : count; nonzero <= count; nonzero++) {
        const nh_sum_bound bound = bound_of_size_one(rules, count, nonzero);
        const double legal = (double)(bound.rounding / fabs(rules->alpha));
        const double usual = nh_has_usual_rounding(rules)
                                 ? fmin(legal, nh_least_usual_rounding(rules, &bound, count))
                                 : legal;
        reaches[nonzero] = (reach){legal - own_rounding, usual - own_rounding};
    }
    it->reaches = reaches;
    return NH_OK;
}

static bool has_zero(const nh_tensor *tensor)
{
    const int64_t count = nh_shape_count(&tensor->shape);
    int zeros = 0;
    for (int64_t first = 0; first < count && zeros == 0; first += NH_LONGEST_RUN) {
        const int length = nh_run_length(first, count);
        float room[NH_LONGEST_RUN];
        const float *values = NH_LOOP(nh_widen)(room, tensor->dtype, tensor->data, first, length);
        for (int i = 0; i < length; i++)
            zeros += values[i] == 0;
    }
    return zeros > 0;
}

/* The value of the lowest bit that is set in a finite double, or 0 for 0. */
static double lowest_bit_of(double value)
{
    const uint64_t bits = nh_f64_bits(fabs(value));
    const bool is_power_of_two = bits << (64 - (DBL_MANT_DIG - 1)) == 0;
    return is_power_of_two ? fabs(value) : fabs(value) - nh_f64_of(bits & (bits - 1));
}

/* One term with a bit too low for the accumulator shows that some order of summing rounds. */
static bool may_round(const screen *it, const nh_block *block, int row, int column, double size)
{
    const nh_scalar *const *factors = it->product.in->cache;
    const nh_scalar *left = factors[0] + block->left.first + row * block->left.pitch;
    const nh_scalar *right = factors[1] + block->right.first + column;
    for (int64_t term = 0; term < block->terms; term++) {
        const double bit = lowest_bit_of(left[term].real * right[term * block->right.pitch].real);
        if (bit > 0 && bit * it->exact_below < size * (1 - own_rounding))
            return true;
    }
    return false;
}

/* The reference is within half a last place of the true value, and so is an end of the envelope of
 * where it was before rounding. A NaN or an Inf anywhere fails the comparisons. */
static float nearness_at_most(double got, double reference, double size, reach shares)
{
    const double error = fabs(got - reference);
    const double slack = FLT_EPSILON / 2 * fabs(reference) + FLT_TRUE_MIN;
    const double room = shares.legal * size * (1 - FLT_EPSILON) - 2 * slack;
    const bool is_ok = error + slack <= shares.usual * size && size < INFINITY && room > 0 &&
                       got != 0 && reference != 0;
    return is_ok ? (float)(error / room * (1 + FLT_EPSILON)) + FLT_MIN : INFINITY;
}

/* `nonzero` is NULL if no term is zero. */
static void screen_row(const screen *it, const nh_block *block, int64_t first, int row,
                       const double *nonzero)
{
    const nh_matmul *product = &it->product;
    const double *sizes = block->sums + (ptrdiff_t)row * block->pitch;
    double addends[NH_LONGEST_RUN] = {0};
    if (product->beta != 0)
        nh_matmul_addends(addends, product, first, block->columns);
    for (int column = 0; column < block->columns; column++) {
        const int64_t i = first + column;
        const double size = fabs(product->alpha) * sizes[column] + fabs(addends[column]);
        const reach shares = it->reaches[nonzero ? (int64_t)nonzero[column] : block->terms];
        const float nearness = nearness_at_most(it->got[i], it->reference[i], size, shares);
        if (nearness < it->nearness[i] && may_round(it, block, row, column, size))
            it->nearness[i] = nearness;
    }
}

static void screen_block(void *context, const nh_block *block, int64_t first)
{
    const screen *it = context;
    nh_block counts = *block;
    counts.sums = block->lost; /* free, since nothing is refined here */
    if (it->has_zero_factors)
        NH_LOOP(nh_block_multiply)(&counts, NH_ONES_FOR_NONZERO);
    NH_LOOP(nh_block_multiply)(block, NH_MAGNITUDES);
    for (int row = 0; row < block->rows; row++)
        screen_row(it, block, first + row * it->product.columns, row,
                   it->has_zero_factors ? counts.sums + (ptrdiff_t)row * block->pitch : NULL);
}

/* A narrower result is rounded so coarsely that the reference does not say where the true value is,
 * but for the same reason few of its elements differ. */
static nh_status screen_different_elements(screen *it, const nh_subject *subject, nh_error *err)
{
    const nh_operands *in = &subject->in;
    const nh_feeds any = nh_feeds_of(in, 0);
    const nh_deviations none = {0};
    const nh_summation rules = nh_summation_of(&any, subject->contract, &none);
    const int64_t count = it->product.terms;
    if (in->step->dtype != NH_F32 || !in->cache[0] || !in->cache[1] ||
        rules.accumulator.precision > FLT_MANT_DIG ||
        bound_of_size_one(&rules, count + 1, count + 1).is_unbounded)
        return NH_OK;
    it->got = subject->result->data;
    it->reference = nh_trace_record(subject->trace, in->step)->reference.data;
    it->has_zero_factors = has_zero(&in->tensors[0]) || has_zero(&in->tensors[1]);
    it->exact_below = ldexp(1, rules.accumulator.precision + nh_lowest_bit(rules.alpha));
    NH_TRY(tabulate_reaches(it, &rules, subject->trace->arena, err));
    return nh_matmul_visit(&it->product, screen_block, it, subject->trace->arena, err);
}

nh_status nh_screen_product(const float **out, const nh_subject *subject, nh_error *err)
{
    const nh_step *step = subject->in.step;
    const int64_t count = subject->in.walk.elements.count;
    screen it = {0};
    *out = NULL;
    if (!nh_matmul_of(&it.product, &subject->in) || nh_step_work(step) < FEWEST_TERMS_IN_ALL)
        return NH_OK;
    NH_TRY(NH_NEW(it.nearness, count, subject->trace->arena, err));
    *out = it.nearness;
    const int64_t different = pass_equal_elements(
        it.nearness, subject->result, &nh_trace_record(subject->trace, step)->reference);
    return different > count / RAREST_DIFFERENCE ? screen_different_elements(&it, subject, err)
                                                 : NH_OK;
}
