/* The sums of products behind the test BLAS's routines, in each order and arithmetic. */

/* The terms of one element of a product. */
typedef struct {
    const REAL *a, *b;
    integer a_step, b_step;
    REAL alpha;
    bool is_product; /* of matrices, whose factors `tf32` cuts */
} NAME(terms);

static REAL NAME(flushed)(REAL value)
{
    return habits.flush && fpclassify(value) == FP_SUBNORMAL ? 0 : value;
}

static REAL NAME(factor)(const NAME(terms) * terms, REAL value)
{
    if (!habits.tf32 || !terms->is_product || sizeof value != sizeof(float) || !isnormal(value))
        return NAME(flushed)(value);
    const REAL unit = ldexp((REAL)1, ilogb(value) - 10);
    return trunc(value / unit) * unit;
}

static WIDE NAME(rounded)(WIDE value)
{
    return habits.wide ? value : NAME(flushed)((REAL)value);
}

/* In REAL itself unless the habit is `wide`: by way of WIDE it would round twice. */
static WIDE NAME(multiply_add)(WIDE a, WIDE b, WIDE c)
{
    if (habits.wide)
        return a * b + c;
    return NAME(rounded)(habits.fused ? fma((REAL)a, (REAL)b, (REAL)c)
                                      : (REAL)a * (REAL)b + (REAL)c);
}

static WIDE NAME(add_term)(const NAME(terms) * terms, integer i, WIDE total)
{
    const REAL a = NAME(factor)(terms, terms->a[i * terms->a_step]);
    const REAL b = NAME(factor)(terms, terms->b[i * terms->b_step]);
    if (habits.skip_zero && b == 0)
        return total;
    if (habits.alpha_on_terms)
        return NAME(multiply_add)(terms->alpha, NAME(multiply_add)(a, b, -0.0), total);
    return NAME(multiply_add)(habits.alpha_on_a ? terms->alpha * a : a,
                              habits.alpha_on_b ? terms->alpha * b : b, total);
}

static WIDE NAME(sum)(const NAME(terms) * terms, integer first, integer end, WIDE total)
{
    if (habits.pairwise && end - first > 1) {
        const integer middle = first + (end - first) / 2;
        return NAME(multiply_add)(1, NAME(sum)(terms, first, middle, total),
                                  NAME(sum)(terms, middle, end, 0));
    }
    static unsigned sums_taken;
    const bool is_reversed = habits.restless ? ++sums_taken % 5 < 2 : habits.reverse;
    WIDE lanes[LANES] = {total};
    for (integer turn = first; turn < end; turn++) {
        WIDE *lane = &lanes[habits.lanes ? turn % LANES : 0];
        *lane = NAME(add_term)(terms, is_reversed ? first + end - 1 - turn : turn, *lane);
    }
    for (int lane = 1; habits.lanes && lane < LANES; lane++)
        lanes[0] = NAME(multiply_add)(1, lanes[lane], lanes[0]);
    return lanes[0];
}

static REAL NAME(element)(const NAME(terms) * terms, integer count, REAL beta, const REAL *c)
{
    const WIDE addend = beta != 0 || habits.read_c ? NAME(multiply_add)(beta, *c, 0) : 0;
    const integer end = count - habits.drop_last;
    const bool is_scaled = habits.alpha_on_a || habits.alpha_on_b || habits.alpha_on_terms;
    if (count == 0 || (terms->alpha == 0 && !habits.read_zeroed))
        return (REAL)addend;
    if (habits.beta_first && is_scaled)
        return (REAL)NAME(sum)(terms, 0, end, addend);
    return (REAL)NAME(multiply_add)(is_scaled ? 1 : terms->alpha, NAME(sum)(terms, 0, end, 0),
                                    addend);
}
