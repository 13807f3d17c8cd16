/* What kernels for a product of quantised matrices may do beyond its definition, which scales each
 * factor and then sums in f32. */
#include "lib/evaluate/loops/estimates.h"
#include "oracles/verdicts/composed/flow_sums.h"

/* Beyond this many terms in a run, its partial sums grow as fast as their errors average out. */
enum { SETTLED_RUN = 128 };

/* So many may lose all that they can, beside one term that dwarfs the others. */
enum { FEW_TERMS = 3 };

static bool has_cores(const nh_flow *flow)
{
    return flow->contract->tensor_cores && !flow->contract->pedantic;
}

static double fp8_run(const nh_flow *flow)
{
    return has_cores(flow) ? (double)flow->step->hints.fp8_run : 0;
}

/* At worst a term meets every addition in f32, and every truncation of its run. In practice the
 * former count as in nh_flow_joining. The latter go toward zero, so those of terms of either sign
 * add up as independent errors do, and nh_quantised_lean has what is left. That is a statement of
 * probability, which tests/python/test_scaled_mm.py tries on a model of such a core. */
long double nh_quantised_roundings(const nh_flow *flow, int64_t count)
{
    const double terms = (double)nh_contract_roundings(flow->contract, count);
    const double each = has_cores(flow) ? NH_PER_TERM_ON_A_CORE : 1;
    const double run = fp8_run(flow);
    if (!flow->is_usual || count == 0)
        return each * terms + NH_PER_FP8_TERM * run;
    return fmin(each * terms, NH_PER_TERM_ON_A_CORE * 16 * sqrt(terms)) +
           NH_PER_FP8_TERM *
               fmin(run, FEW_TERMS + sqrt(run * fmin(run, SETTLED_RUN) / (double)count));
}

/* Terms of one sign each lose up to 2^-13 of the partial sum. On average they lose half of that,
 * and the partial sum is half of the run's. */
double nh_quantised_lean(const nh_flow *flow)
{
    return flow->is_usual ? fp8_run(flow) * NH_PER_FP8_TERM / 8 : 0;
}

bool nh_flow_enters_fp8_core(const nh_flow *flow)
{
    const nh_step *factor = flow->step->operands[0];
    return nh_flow_is_built_in(flow) && has_cores(flow) && nh_is_fp8(factor->dtype) &&
           factor->dtype != NH_E2M1 && (nh_step_op(flow->owner)->manner & NH_HAS_PRODUCTS) &&
           (factor == flow->owner->operands[0] || factor == flow->owner->operands[1]);
}

/* A core aligns a block of terms as if each subnormal factor were the smallest normal. What the
 * block can lose by that is as if such a factor were off by a share of the smallest normal. */
void nh_flow_align_subnormals(nh_tile *factors, const nh_flow *flow)
{
    enum { LONGEST_BLOCK = 32 };
    const double least = nh_format_min_normal(&nh_dtypes[flow->step->operands[0]->dtype].format);
    const double block =
        fmin((double)nh_step_shape(flow->owner->operands[1])->dims[0], LONGEST_BLOCK);
    const double reach = least * block * NH_PER_FP8_TERM * 0x1p-24;
    nh_ranges_spread(factors);
    for (int i = 0; i < factors->count; i++) {
        const double move = factors->low[i] != 0 && fabs(factors->low[i]) < least ? reach : 0;
        factors->low[i] -= move;
        factors->high[i] += move;
    }
}

/* A kernel may multiply a scale by its factor, by the other scale or by a partial sum. None of
 * those leaves f32's range while both scales lie within 2^-60 and 2^60. With a smaller scale one of
 * them may underflow, and then a term is lost, or doubled by each of two roundings. With a larger
 * one it may overflow. */
void nh_flow_allow_any_scaling(nh_tile *scales)
{
    const double least = 0x1p-60;
    const double most = 0x1p60;
    if (NH_LOOP(nh_are_within)(scales->low, least, most, true, scales->count))
        return;
    for (int i = 0; i < scales->count; i++) {
        nh_range scale = nh_ranges_at(scales, i);
        const double far = -scale.low > scale.high ? scale.low : scale.high;
        if (!nh_range_has_numbers(&scale) || far == 0 || (fabs(far) >= least && fabs(far) <= most))
            continue;
        if (fabs(far) < least) {
            nh_range_add(&scale, 0);
            nh_range_add(&scale, 4 * far);
        } else {
            nh_range_add(&scale, copysign(most, far));
            nh_range_add(&scale, copysign(INFINITY, far));
            scale.may_be_nan = true;
        }
        scale.left_range = true;
        nh_ranges_set(scales, i, scale);
    }
}
