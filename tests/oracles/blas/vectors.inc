/* The test BLAS's routines on vectors alone. */

static REAL NAME(dot)(integer n, const REAL *x, integer x_step, const REAL *y, integer y_step)
{
    const NAME(terms)
        terms = {x + start_of(n, x_step), y + start_of(n, y_step), x_step, y_step, 1, true};
    return NAME(element)(&terms, n, 0, &(REAL){0});
}

static void NAME(axpy)(integer n, REAL alpha, const REAL *x, integer x_step, REAL *y,
                       integer y_step)
{
    for (integer i = 0; i < n && alpha != 0; i++) {
        REAL *result = y + start_of(n, y_step) + i * y_step;
        *result = (REAL)NAME(multiply_add)(alpha, x[start_of(n, x_step) + i * x_step], *result);
    }
}

static void NAME(scal)(integer n, REAL alpha, REAL *x, integer x_step)
{
    require(x_step > 0);
    for (integer i = 0; i < n; i++)
        x[i * x_step] = (REAL)NAME(multiply_add)(alpha, x[i * x_step], -0.0);
}

/* The squares are taken relative to the largest element so far, as in LAPACK's old dlassq. */
static REAL NAME(scaled_norm)(integer n, const REAL *x, integer x_step)
{
    REAL scale = 0;
    REAL squares = 1;
    for (integer i = 0; i < n; i++) {
        const REAL size = fabs(x[i * x_step]);
        if (size > scale) {
            squares = 1 + squares * (scale / size) * (scale / size);
            scale = size;
        } else if (size != 0 && !isinf(size)) {
            squares += (size / scale) * (size / scale);
        }
    }
    return scale * sqrt(squares);
}

/* Blue's algorithm: small, middling and large elements each have a sum, with a fixed scale. */
static REAL NAME(blue_norm)(integer n, const REAL *x, integer x_step)
{
    const REAL small = ldexp((REAL)1, (LIMIT(MIN_EXP) - 1) / 2);
    const REAL large = ldexp((REAL)1, (LIMIT(MAX_EXP) - LIMIT(MANT_DIG) + 1) / 2);
    const REAL up = ldexp((REAL)1, (LIMIT(MANT_DIG) - LIMIT(MIN_EXP) + 1) / 2);
    const REAL down = ldexp((REAL)1, -(LIMIT(MAX_EXP) + LIMIT(MANT_DIG)) / 2);
    REAL of_small = 0;
    REAL of_middling = 0;
    REAL of_large = 0;
    for (integer i = 0; i < n; i++) {
        const REAL size = fabs(x[i * x_step]);
        if (size > large)
            of_large += (size * down) * (size * down);
        else if (size < small)
            of_small += (size * up) * (size * up);
        else
            of_middling += size * size;
    }
    if (of_large > 0)
        return sqrt(of_large + of_middling * down * down) / down;
    return hypot(sqrt(of_middling), sqrt(of_small) / up);
}

static REAL NAME(nrm2)(integer n, const REAL *x, integer x_step)
{
    if (habits.forward_nrm2 && x_step < 0)
        return 0;
    x += start_of(n, x_step);
    if (habits.wide || habits.plain_nrm2)
        return (REAL)sqrt(NAME(sum)(&(NAME(terms)){x, x, x_step, x_step, 1, false}, 0, n, 0));
    return habits.blue ? NAME(blue_norm)(n, x, x_step) : NAME(scaled_norm)(n, x, x_step);
}

static REAL NAME(asum)(integer n, const REAL *x, integer x_step)
{
    REAL *signs = calloc((size_t)n + 1, sizeof *signs);
    require(x_step > 0 && signs);
    for (integer i = 0; i < n; i++)
        signs[i] = x[i * x_step] < 0 && !(habits.signed_asum && i == n - 1) ? -1 : 1;
    const REAL total = (REAL)NAME(sum)(&(NAME(terms)){x, signs, x_step, 1, 1, false}, 0, n, 0);
    free(signs);
    return total;
}

/* Counts from 0. */
static integer NAME(iamax)(integer n, const REAL *x, integer x_step)
{
    require(n > 0 && x_step > 0);
    integer best = 0;
    for (integer i = 1; i < n; i++) {
        const REAL size = fabs(x[i * x_step]);
        const REAL largest = fabs(x[best * x_step]);
        if (size > largest || (habits.last_maximum && size == largest) ||
            (habits.nan_wins && isnan(size)))
            best = i;
    }
    return best;
}
