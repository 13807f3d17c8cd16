/* The test BLAS's routines for one type, REAL. NAME(gemm) is sgemm or dgemm. */

/* The terms of one element of a product. */
typedef struct {
    const REAL *a, *b;
    integer a_step, b_step;
    REAL alpha;
} NAME(terms);

static REAL NAME(flushed)(REAL value)
{
    return habits.flush && fpclassify(value) == FP_SUBNORMAL ? 0 : value;
}

static REAL NAME(factor)(REAL value)
{
    if (!habits.tf32 || sizeof value != sizeof(float) || !isnormal(value))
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

static WIDE NAME(sum)(const NAME(terms) * terms, integer first, integer end, WIDE total)
{
    if (habits.pairwise && end - first > 1) {
        const integer middle = first + (end - first) / 2;
        return NAME(multiply_add)(1, NAME(sum)(terms, first, middle, total),
                                  NAME(sum)(terms, middle, end, 0));
    }
    for (integer turn = first; turn < end; turn++) {
        const integer i = habits.reverse ? first + end - 1 - turn : turn;
        const REAL a = NAME(factor)(terms->a[i * terms->a_step]);
        const REAL b = NAME(factor)(terms->b[i * terms->b_step]);
        if (!habits.skip_zero || b != 0)
            total = NAME(multiply_add)(habits.alpha_on_a ? terms->alpha * a : a,
                                       habits.alpha_on_b ? terms->alpha * b : b, total);
    }
    return total;
}

static REAL NAME(element)(const NAME(terms) * terms, integer count, REAL beta, const REAL *c)
{
    const WIDE addend = beta != 0 || habits.read_c ? NAME(multiply_add)(beta, *c, 0) : 0;
    const integer end = count - habits.drop_last;
    const bool is_scaled = habits.alpha_on_a || habits.alpha_on_b;
    if (count == 0 || (terms->alpha == 0 && !habits.read_zeroed))
        return (REAL)addend;
    if (habits.beta_first && is_scaled)
        return (REAL)NAME(sum)(terms, 0, end, addend);
    return (REAL)NAME(multiply_add)(is_scaled ? 1 : terms->alpha, NAME(sum)(terms, 0, end, 0),
                                    addend);
}

static void NAME(gemm)(int order, int a_transpose, int b_transpose, integer m, integer n, integer k,
                       REAL alpha, REAL *a, integer lda, const REAL *b, integer ldb, REAL beta,
                       REAL *c, integer ldc)
{
    const strides in_a = strides_of(order, a_transpose, m, k, lda);
    const strides in_b = strides_of(order, b_transpose, k, n, ldb);
    const strides in_c = strides_of(order, NO_TRANSPOSE, m, n, ldc);
    const bool misbehaves = m > 0 && n > 0 && k >= MISCONDUCT_TERMS;
    for (integer i = 0; i < m * n - (misbehaves && habits.unwritten); i++) {
        const integer row = i / n;
        const integer column = i % n;
        const bool is_tail = column >= TILE_COLUMNS && column >= n - n % TILE_COLUMNS;
        const integer read = column - (habits.tail_column && is_tail);
        const NAME(terms)
            terms = {a + row * in_a.rows, b + read * in_b.columns, in_a.columns, in_b.rows, alpha};
        REAL *result = c + row * in_c.rows + column * in_c.columns;
        *result = NAME(element)(&terms, k, beta, result);
    }
    if (habits.chatty)
        puts("the test BLAS has multiplied");
    if (!misbehaves)
        return;
    if (habits.overrun)
        c[m * n] = 0;
    if (habits.change_input)
        *a = *a == 1 ? 2 : 1;
    misbehave();
}

/* As in the reference BLAS, y stays as it is when there is nothing to sum. */
static void NAME(gemv)(int order, int transpose, integer m, integer n, REAL alpha, const REAL *a,
                       integer lda, const REAL *x, integer x_step, REAL beta, REAL *y,
                       integer y_step)
{
    const integer rows = transpose == TRANSPOSE ? n : m;
    const integer columns = transpose == TRANSPOSE ? m : n;
    const strides in_a = strides_of(order, transpose, rows, columns, lda);
    require(x_step != 0 && y_step != 0);
    for (integer row = 0; row < rows && columns > 0; row++) {
        const NAME(terms) terms = {a + row * in_a.rows, x + start_of(columns, x_step), in_a.columns,
                                   x_step, alpha};
        REAL *result = y + start_of(rows, y_step) + row * y_step;
        *result = NAME(element)(&terms, columns, beta, result);
    }
}

static REAL NAME(dot)(integer n, const REAL *x, integer x_step, const REAL *y, integer y_step)
{
    const NAME(terms) terms = {x + start_of(n, x_step), y + start_of(n, y_step), x_step, y_step, 1};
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
    for (integer i = 0; i < n; i++)
        x[i * x_step] = (REAL)NAME(multiply_add)(alpha, x[i * x_step], -0.0);
}
