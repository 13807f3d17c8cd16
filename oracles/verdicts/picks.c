/* Envelopes of ops that choose one of their terms, or its position. */
#include <math.h>

#include "oracles/verdicts/envelope.h"

static double min_normal_of(const nh_feeds *feeds)
{
    return nh_format_min_normal(&nh_dtypes[feeds->in->step->converted[0]].format);
}

static double flushed_score(const nh_feeds *feeds, int64_t term)
{
    const nh_pick *pick = nh_step_op(feeds->in->step)->pick;
    const double value = nh_feeds_real(feeds, 0, term);
    if (fabs(value) < min_normal_of(feeds))
        return 0;
    return pick->sign * (pick->absolute ? fabs(value) : value);
}

/* A comparison that flushes makes every subnormal tie with zero, and what it selects need not be
 * flushed itself. */
static void allow_other_values(nh_envelope *out, const nh_feeds *feeds, long double reference)
{
    if (!(fabsl(reference) < min_normal_of(feeds)))
        return;
    double low = 0;
    double high = 0;
    for (int64_t term = 0; term < feeds->term_count; term++) {
        if (flushed_score(feeds, term) != 0)
            continue;
        low = fmin(low, nh_feeds_real(feeds, 0, term));
        high = fmax(high, nh_feeds_real(feeds, 0, term));
    }
    nh_envelope_allow(out, low, high, NH_BY_FLUSH);
}

static void allow_first_tie(nh_envelope *out, const nh_feeds *feeds, int64_t best)
{
    for (int64_t term = 0; term < best; term++) {
        if (flushed_score(feeds, term) == flushed_score(feeds, best)) {
            nh_envelope_allow(out, term, term, NH_BY_FLUSH);
            return;
        }
    }
}

/* BLAS does not say what iamax does with a NaN. A parallel search in which no comparison holds may
 * even keep the position that it began with, which is no element's. */
void nh_envelope_of_pick(nh_envelope *out, const nh_feeds *feeds, const nh_contract *contract,
                         long double reference)
{
    const nh_op_info *op = nh_step_op(feeds->in->step);
    nh_envelope_allow(out, reference, reference, NH_BY_ROUNDING);
    if (op->traits & NH_SELECTS) {
        if (contract->flushes)
            allow_other_values(out, feeds, reference);
    } else if ((op->pick->absolute || contract->leaves_nan_position_open) &&
               isnan(nh_feeds_real(feeds, 0, (int64_t)reference))) {
        nh_envelope_allow(out, 0, (long double)feeds->term_count - 1, NH_BY_UNSPECIFIED);
        if (contract->leaves_edges_open)
            nh_envelope_allow(out, INT32_MIN - 1.0L, INT32_MAX, NH_BY_UNSPECIFIED);
    } else if (contract->flushes) {
        allow_first_tie(out, feeds, (int64_t)reference);
    }
}
