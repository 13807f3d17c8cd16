/* A convolution by Winograd's method or by the FFT sums other products than its definition does. An
 * element's error then comes from inputs outside its window too, and is a share of the input's
 * largest magnitude times the sum of its weights' magnitudes. So each input gets a range of that
 * share of the largest. */
#include "lib/evaluate/values.h"
#include "oracles/verdicts/composed/flow_sums.h"

/* With F(4, 3) on the points 0, 1, -1, 2, -2 and Inf, |A'| (|G| e * |B'| 1) is under 30 for each
 * tap e. That is how far the transforms magnify a rounding along one axis, and F(2, 3) does so
 * less. Along it they round a term at most 6 times in B', 3 in G and 5 in A'. */
enum { WINOGRAD_GROWTH = 30, WINOGRAD_ROUNDINGS = 14 };

/* Each of the three transforms has under 7 roundings at a level: Higham, Accuracy and Stability of
 * Numerical Algorithms, theorem 24.2. */
enum { FFT_ROUNDINGS = 3 * 7 };

/* Of the errors, in roundings of the largest input. */
typedef struct {
    double legal, usual;
    double growth; /* of the values on the way */
} magnification;

/* The products are summed over the channels before the last transform. In practice those roundings
 * add as independent ones do, and so do the channels' errors, which makes up for it. */
static magnification of_winograd(const nh_step *weight)
{
    const nh_shape *shape = nh_step_shape(weight);
    magnification it = {(double)shape->dims[1], 1, 1};
    for (int axis = 2; axis < shape->rank; axis++) {
        it.growth *= shape->dims[axis] > 1 ? WINOGRAD_GROWTH : 1;
        it.legal += WINOGRAD_ROUNDINGS;
    }
    const double usual = 1 + sqrt((double)shape->dims[1]) / 8;
    return it.growth > 1 ? (magnification){it.legal * it.growth, usual * it.growth, it.growth}
                         : (magnification){0, 0, 1};
}

/* A transform errs by a share of a plane's 2-norm, which is at most the root of its size times its
 * largest element, and all of that may fall on one element. In practice it is spread evenly. A
 * plane may be padded to twice the size that holds the whole convolution. */
static magnification of_fft(const nh_step *input, const nh_step *weight)
{
    const nh_shape *planes = nh_step_shape(input);
    const nh_shape *kernel = nh_step_shape(weight);
    const double channels = (double)kernel->dims[1];
    double size = 1;
    for (int back = 1; back <= kernel->rank - 2; back++)
        size *= 2 * (double)(planes->dims[planes->rank - back] + kernel->dims[kernel->rank - back]);
    return (magnification){sqrt(size) * (FFT_ROUNDINGS * log2(size) + channels),
                           log2(size) + sqrt(channels), size * size};
}

/* The largest finite magnitude in the convolution's operand k. */
static nh_status survey(double *largest, nh_flow *flow, int k, nh_error *err)
{
    const nh_trace *trace = flow->trace;
    const nh_arena_mark mark = nh_arena_here(trace->arena);
    nh_tensor numbers;
    NH_TRY(nh_operand_values(&numbers, trace, flow->owner, k, err));
    *largest = 0;
    for (int64_t i = 0, count = numbers.data ? nh_shape_count(&numbers.shape) : 0; i < count; i++) {
        const double size = fabs(nh_tensor_real(&numbers, i));
        flow->spreads_nan |= !isfinite(size);
        *largest = isfinite(size) && size > *largest ? size : *largest;
    }
    nh_arena_rewind(trace->arena, mark);
    return NH_OK;
}

static void take_larger(magnification *it, magnification other)
{
    *it = (magnification){fmax(it->legal, other.legal), fmax(it->usual, other.usual),
                          fmax(it->growth, other.growth)};
}

/* Under `inputs=` the transformed factors are the ones that are cut, by up to two roundings each.
 */
static double unit_of(const nh_flow *flow)
{
    const nh_format *cut = flow->contract->inputs;
    const double own = ldexp(1, -flow->accumulator->precision);
    return cut && flow->dtype != NH_F64 ? fmax(own, ldexp(1, -cut->precision)) : own;
}

/* An underflow loses an amount, and not a share. One of a transformed weight meets the largest
 * input, and one of a product meets no weight at all, so those are counted by the weights' size. */
nh_status nh_flow_prepare_transforms(nh_flow *flow, nh_error *err)
{
    const nh_contract *contract = flow->contract;
    const nh_step *const *operands = flow->owner->operands;
    magnification it = {0, 0, 1};
    double input = 0;
    double weight = 0;
    if (!flow->step->hints.is_convolution || !nh_is_float(flow->step->dtype))
        return NH_OK;
    if (contract->winograd)
        take_larger(&it, of_winograd(operands[1]));
    if (contract->fft)
        take_larger(&it, of_fft(operands[0], operands[1]));
    if (it.legal == 0)
        return NH_OK;
    NH_TRY(survey(&input, flow, 0, err));
    NH_TRY(survey(&weight, flow, 1, err));
    const double terms = (double)nh_shape_count(&flow->step->access.terms);
    const double lost = nh_flow_smallest_kept(flow, flow->accumulator) * it.growth *
                        (input > 0 && weight > 0 ? 1 + (1 + input) / weight : 0);
    const bool may_overflow =
        fmax(input, 1) * fmax(weight * terms, 1) * it.growth > flow->accumulator->max;
    const double roundings = flow->is_usual ? it.usual : it.legal;
    flow->input_reach = may_overflow ? INFINITY : roundings * (unit_of(flow) * input + lost);
    return NH_OK;
}

/* An Inf that is outside an element's window cancels there, and so gives NaN. */
bool nh_flow_treat_transformed(nh_tile *inputs, const nh_flow *flow)
{
    if (flow->input_reach == 0 && !flow->spreads_nan)
        return false;
    if (!inputs)
        return true;
    nh_ranges_spread(inputs);
    for (int i = 0; i < inputs->count; i++) {
        inputs->low[i] -= isinf(inputs->low[i]) ? 0 : flow->input_reach;
        inputs->high[i] += isinf(inputs->high[i]) ? 0 : flow->input_reach;
    }
    for (int i = 0; (flow->spreads_nan || isinf(flow->input_reach)) && i < inputs->count; i++) {
        nh_range range = nh_ranges_at(inputs, i);
        range.may_be_nan = true;
        nh_ranges_set(inputs, i, range);
    }
    return true;
}
