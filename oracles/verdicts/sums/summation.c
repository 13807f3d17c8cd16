#include "oracles/verdicts/sums/summation.h"

#include <math.h>

/* The significant bits that a tensor core keeps of a partial sum of fp8 products. */
enum { FP8_CORE_PRECISION = 14 };

static const nh_format *format_of(nh_dtype dtype)
{
    return &nh_dtypes[dtype].format;
}

static bool holds_all_of(const nh_format *wide, const nh_format *narrow)
{
    return wide->precision >= narrow->precision && wide->min_exponent <= narrow->min_exponent;
}

/* A format with the lesser precision and the lesser range of the two. */
static nh_format narrowest(nh_format a, const nh_format *b)
{
    a.precision = b->precision < a.precision ? b->precision : a.precision;
    a.min_exponent = b->min_exponent > a.min_exponent ? b->min_exponent : a.min_exponent;
    a.max = fmin(a.max, b->max);
    return a;
}

static void allow_cut(nh_treatment *treatment, const nh_format *format)
{
    if (holds_all_of(format, &treatment->cut))
        return;
    treatment->cut = treatment->is_cut ? narrowest(treatment->cut, format) : *format;
    treatment->is_cut = true;
}

/* An operand may be converted to the accumulator's format, and one that the reference keeps wider
 * than the result may be narrowed to it. It may be flushed as stored or after any of that. */
static nh_treatment treatment_of(const nh_step *step, int k, const nh_format *inputs,
                                 const nh_format *accumulator, const nh_contract *contract)
{
    nh_treatment treatment = {.cut = *format_of(step->converted[k])};
    if (inputs && inputs->precision < treatment.cut.precision)
        allow_cut(&treatment, inputs);
    allow_cut(&treatment, accumulator);
    if (nh_step_op(step)->traits & NH_WIDE_SCALARS)
        allow_cut(&treatment, format_of(step->dtype));
    if (!contract->flushes)
        return treatment;
    const nh_dtype stored = step->operands[k]->dtype;
    treatment.flushed_below =
        fmax(nh_format_min_normal(&treatment.cut),
             nh_is_float(stored) ? nh_format_min_normal(format_of(stored)) : 0);
    /* A conversion may have rounded a subnormal up to that. */
    if (nh_is_float(stored) && !holds_all_of(format_of(step->converted[k]), format_of(stored)))
        treatment.flushed_below = nextafter(treatment.flushed_below, INFINITY);
    return treatment;
}

/* A tensor core takes the accumulator and a block of j exact products, cuts all but the largest to
 * multiples of its last place, and rounds their sum toward zero. With p bits, that is j + 1 losses
 * of under 2^(1 - p) of the sum of magnitudes, and so at most 2^(2 - p) for each term. An
 * accumulator of fewer bits is rounded to nearest after that. */
static void use_tensor_cores(nh_summation *rules, bool is_fp8)
{
    nh_format core = *format_of(NH_F32);
    core.precision = is_fp8 ? FP8_CORE_PRECISION : core.precision;
    rules->truncates = true;
    rules->unit = ldexpl(1, 2 - core.precision) +
                  (rules->accumulator.precision < core.precision ? rules->unit : 0);
    rules->accumulator = narrowest(rules->accumulator, &core);
    for (int k = 0; k < 2; k++) {
        rules->factors[k].aligned_from = nh_format_min_normal(&rules->factors[k].cut);
        rules->addend[k].aligned_from = nh_format_min_normal(&core);
    }
}

/* Nothing says into how many parts a sum is split, so each term may meet one more rounding. */
static void split_in(nh_summation *rules, const nh_format *output)
{
    rules->unit += ldexpl(1, -output->precision);
    rules->accumulator = narrowest(rules->accumulator, output);
}

static double scalar_of(const nh_feeds *feeds, int k, bool is_taken_for_one)
{
    return is_taken_for_one ? 1 : nh_feeds_factor(feeds, k, 0);
}

nh_summation nh_summation_of(const nh_feeds *feeds, const nh_contract *contract,
                             const nh_deviations *deviations)
{
    const nh_step *step = feeds->in->step;
    const nh_op_info *op = nh_step_op(step);
    const nh_sum *sum = op->sum;
    const nh_format *accumulator =
        contract->accumulator ? contract->accumulator : format_of(nh_working_dtype(step->dtype));
    nh_summation rules = {
        .contract = contract,
        .deviations = deviations,
        .sum = sum,
        .scalars = op->traits & NH_WIDE_SCALARS ? narrowest(*accumulator, format_of(step->dtype))
                                                : *accumulator,
        .accumulator = *accumulator,
        .is_product = op->traits & NH_MULTIPLIES,
        .unit = ldexpl(1, -accumulator->precision),
        .alpha = scalar_of(feeds, sum->scale, deviations->takes_for_one & NH_ALPHA),
        .beta = scalar_of(feeds, sum->addend_scale, deviations->takes_for_one & NH_BETA),
    };
    const nh_format *inputs =
        deviations->cuts_inputs_to ? deviations->cuts_inputs_to : contract->inputs;
    rules.factors[0] = rules.factors[1] =
        treatment_of(step, sum->factor, rules.is_product ? inputs : NULL, accumulator, contract);
    if (rules.is_product)
        rules.factors[1] = treatment_of(step, sum->cofactor, inputs, accumulator, contract);
    if (sum->addend != NH_NO_OPERAND)
        rules.addend[0] = rules.addend[1] =
            treatment_of(step, sum->addend, NULL, accumulator, contract);
    rules.has_narrow_factors = rules.is_product && rules.factors[0].cut.precision < FLT_MANT_DIG;
    if (rules.has_narrow_factors && contract->tensor_cores && !contract->pedantic &&
        accumulator->precision <= FLT_MANT_DIG)
        use_tensor_cores(&rules, nh_is_fp8(step->converted[sum->factor]));
    if (rules.is_product && contract->splits_in_output && nh_is_half(step->dtype))
        split_in(&rules, format_of(step->dtype));
    rules.tiny = contract->flushes ? nh_format_min_normal(&rules.accumulator)
                                   : nh_format_min_subnormal(&rules.accumulator);
    return rules;
}
