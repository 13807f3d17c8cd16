/* Attention multiplies its values by weights that every fast kernel first narrows to the values'
 * dtype, so the tight envelope allows for that too. In the worst case it costs u of the sum of
 * magnitudes, which would hide a few lost keys among thousands. */
#include "oracles/verdicts/composed/flow.h"

enum { HALF_PATTERNS = 1 << 16 };

/* Independent errors of at most e[i] pass this many times the root of the sum of e[i]^2 with a
 * chance under 2 exp(-12.5), by Hoeffding's inequality. Roundings are well inside their limits. */
enum { DEVIATIONS = 5 };

nh_status nh_weights_init(nh_weights *out, const nh_flow *flow, nh_error *err)
{
    *out = (nh_weights){0};
    if (flow->is_wide || !nh_flow_is_built_in(flow) || !nh_is_half(flow->dtype) ||
        flow->in.step != flow->owner->body || !(nh_step_op(flow->owner)->traits & NH_SHIFTS) ||
        !(nh_step_op(flow->in.step)->traits & NH_MULTIPLIES))
        return NH_OK;
    const nh_tensor *weights = &flow->in.tensors[0];
    const int64_t count = nh_shape_count(&weights->shape);
    NH_TRY(NH_NEW(out->patterns, count, flow->trace->arena, err));
    for (int64_t i = 0; i < count; i++)
        nh_scalar_store(flow->dtype, out->patterns, i,
                        nh_convert(flow->dtype, nh_tensor_number(weights, i)).value);
    /* Few keys get the worst case whatever their groups, so they need no table of that size. */
    out->group_count =
        flow->in.walk.terms.count > (int64_t)DEVIATIONS * DEVIATIONS ? HALF_PATTERNS : 1;
    return NH_NEW(out->groups, out->group_count, flow->trace->arena, err);
}

/* Weights that narrow to one value, as those of a repeated key do, may share their error. So each
 * such group counts as one term, beside the terms themselves. The total that normalises them may be
 * of the narrowed weights too. */
double nh_weights_reach(const nh_weights *weights, const nh_flow *flow, const nh_feeds *feeds)
{
    const nh_format *format = &nh_dtypes[flow->dtype].format;
    const double *p = flow->in.tensors[0].data;
    const double *v = flow->in.tensors[1].data;
    const double unit = ldexp(1, -format->precision);
    const double tiny = flow->contract->flushes ? nh_format_min_normal(format)
                                                : nh_format_min_subnormal(format) / 2;
    double total = 0;
    double worst = 0;
    double squares = 0;
    for (int64_t term = 0; term < feeds->term_count; term++) {
        const int64_t i = nh_feeds_index(feeds, 0, term);
        const double value = v[nh_feeds_index(feeds, 1, term)];
        const double error = (p[i] * unit > tiny ? p[i] * unit : p[i] < tiny ? p[i] : tiny) * value;
        if (!isfinite(error) || isnan(p[i]))
            continue;
        total += p[i] * value;
        worst += fabs(error);
        squares += error * error;
        weights->groups[weights->patterns[i] & (weights->group_count - 1)] += error;
    }
    for (int64_t term = 0; term < feeds->term_count; term++) {
        double *group = &weights->groups[weights->patterns[nh_feeds_index(feeds, 0, term)] &
                                         (weights->group_count - 1)];
        squares += *group * *group;
        *group = 0;
    }
    return fmin(worst, DEVIATIONS * sqrt(squares)) + unit * fabs(total);
}
