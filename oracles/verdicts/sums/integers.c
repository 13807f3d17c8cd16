/* Envelopes of sums of integers. They wrap, and so are the same in every order. */
#include <math.h>

#include "oracles/verdicts/envelope.h"

/* Whether some partial sum can leave the result's range, before alpha scales it or after. */
static bool may_overflow(const nh_feeds *feeds)
{
    const nh_sum *sum = nh_step_op(feeds->in->step)->sum;
    const double alpha = nh_feeds_factor(feeds, sum->scale, 0);
    double sizes[2] = {0, 0};
    for (int64_t term = 0; term < nh_feeds_end(feeds, sum->factor); term++) {
        const double product = alpha * nh_feeds_real(feeds, sum->factor, term) *
                               nh_feeds_real(feeds, sum->cofactor, term);
        sizes[product < 0] += fabs(product);
    }
    if (nh_feeds_read(feeds, sum->addend)) {
        const double addend =
            nh_feeds_real(feeds, sum->addend, 0) * nh_feeds_real(feeds, sum->addend_scale, 0);
        sizes[addend < 0] += fabs(addend);
    }
    return fmax(sizes[0], sizes[1]) > (double)nh_dtypes[feeds->in->step->dtype].max;
}

/* What is left open concerns a tensor core's one integer product, of i8 into i32. */
void nh_envelope_of_integer_sum(nh_envelope *out, const nh_feeds *feeds,
                                const nh_contract *contract, long double reference)
{
    const nh_step *step = feeds->in->step;
    const bool is_open = contract->leaves_edges_open &&
                         (nh_step_op(step)->traits & NH_MULTIPLIES) &&
                         step->converted[0] == NH_I8 && step->dtype == NH_I32;
    nh_envelope_allow(out, reference, reference, NH_BY_ROUNDING);
    if (is_open && (feeds->term_count == 0 || may_overflow(feeds)))
        nh_envelope_allow(out, INT32_MIN, INT32_MAX, NH_BY_UNSPECIFIED);
}
