/* Attention multiplies its values by weights that every fast kernel first narrows to the values'
 * dtype. In the worst case that costs u of the sum of magnitudes, which would hide a few lost keys
 * among thousands. */
#include <stdlib.h>

#include "oracles/verdicts/composed/flow_sums.h"

/* Independent errors of at most e[i] pass this many times the root of the sum of e[i]^2 with a
 * chance under 2 exp(-12.5), by Hoeffding's inequality. Roundings are well inside their limits. */
enum { DEVIATIONS = 5 };

typedef struct {
    double narrowed, error;
} weight;

static int by_narrowed(const void *a, const void *b)
{
    const weight *first = a;
    const weight *second = b;
    return first->narrowed != second->narrowed
               ? (first->narrowed > second->narrowed) * 2 - 1
               : (first->error > second->error) - (first->error < second->error);
}

static double centre_at(const nh_tile *ranges, int i)
{
    return (ranges->low[i] + ranges->high[i]) / 2;
}

/* Weights that narrow to one value, as those of a repeated key do, may share their error. So each
 * such group counts as one term, beside the terms themselves. The total that normalises them may be
 * of the narrowed weights too. */
double nh_weights_reach(nh_walker *walker, const nh_flow *flow, const nh_tile *factors)
{
    const nh_format *format = &nh_dtypes[flow->dtype].format;
    const double unit = ldexp(1, -format->precision);
    const double tiny = flow->contract->flushes ? nh_format_min_normal(format)
                                                : nh_format_min_subnormal(format) / 2;
    weight *weights = malloc(sizeof *weights * (size_t)(factors->count + 1));
    if (!nh_walker_note(walker, weights ? NH_OK : nh_fail_memory(&walker->error)) || !weights) {
        free(weights);
        return 0;
    }
    int count = 0;
    double total = 0;
    double worst = 0;
    double squares = 0;
    for (int term = 0; term < factors->count; term++) {
        const double p = fmax(centre_at(&factors[0], term), 0);
        const double value = centre_at(&factors[1], term);
        const double error = (p * unit > tiny ? p * unit : p < tiny ? p : tiny) * value;
        if (!isfinite(error))
            continue;
        total += p * value;
        worst += fabs(error);
        squares += error * error;
        weights[count++] = (weight){nh_round(format, p).value.real, error};
    }
    qsort(weights, (size_t)count, sizeof *weights, by_narrowed);
    for (int first = 0, end = 0; first < count; first = end) {
        double group = 0;
        for (; end < count && weights[end].narrowed == weights[first].narrowed; end++)
            group += weights[end].error;
        squares += group * group;
    }
    free(weights);
    return fmin(worst, DEVIATIONS * sqrt(squares)) + unit * fabs(total);
}

void nh_weights_least_reach(double *out, const nh_flow *flow, const double *totals,
                            const double *sizes, const double *squares, int count)
{
    const double unit = ldexp(1, -nh_dtypes[flow->dtype].format.precision);
    for (int i = 0; i < count; i++) {
        const double likely = DEVIATIONS * sqrt(squares[i]);
        out[i] = unit * ((sizes[i] < likely ? sizes[i] : likely) + fabs(totals[i]));
    }
}
