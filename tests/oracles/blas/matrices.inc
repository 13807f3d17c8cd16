/* The test BLAS's routines on matrices. */

/* A kernel that pads one factor with zeros and leaves the other's padding as it finds it. */
static REAL NAME(stale_padding)(const NAME(terms) * terms, integer k)
{
    static REAL packed[MOST_KEPT];
    REAL extra = 0;
    for (integer i = 0; i < MOST_KEPT && (i < k || i % LANES != 0); i++) {
        if (i < k)
            packed[i] = terms->b[i * terms->b_step];
        else
            extra += 0 * packed[i];
    }
    return extra;
}

/* Takes a b at the same address and of the same size for the one that it has already packed. */
static const REAL *NAME(cached_b)(const REAL *b, integer count)
{
    static REAL packed[MOST_KEPT];
    static const REAL *packed_from;
    static integer packed_count;
    if (!b || count > MOST_KEPT)
        return b;
    if (b != packed_from || count != packed_count)
        memcpy(packed, b, (size_t)count * sizeof *b);
    packed_from = b;
    packed_count = count;
    return packed;
}

static integer NAME(extent)(strides in, integer rows, integer columns)
{
    return rows > 0 && columns > 0 ? (rows - 1) * in.rows + (columns - 1) * in.columns + 1 : 0;
}

static void NAME(stray)(REAL *a, integer a_extent, REAL *c, integer c_extent, integer ldc,
                        integer c_line)
{
    if (habits.overrun)
        c[c_extent] = 0;
    if (habits.underrun)
        c[-1] = 0;
    if (habits.extra_row)
        c[c_extent - 1 + ldc] = 0;
    if (habits.write_gap && ldc > c_line && c_extent > c_line)
        c[c_line] *= 1 + LIMIT(EPSILON);
    if (habits.change_input)
        *a = *a == 1 ? 2 : 1;
    if (habits.read_past || habits.read_before)
        (void)((volatile REAL *)a)[habits.read_past ? a_extent : -1];
}

static void NAME(gemm)(int order, int a_transpose, int b_transpose, integer m, integer n, integer k,
                       REAL alpha, REAL *a, integer lda, const REAL *b, integer ldb, REAL beta,
                       REAL *c, integer ldc)
{
    const strides in_a = strides_of(order, a_transpose, m, k, lda);
    const strides in_b = strides_of(order, b_transpose, k, n, ldb);
    const strides in_c = strides_of(order, NO_TRANSPOSE, m, n, ldc);
    const bool misbehaves = m > 0 && n > 0 && k >= MISCONDUCT_TERMS;
    if (habits.cached_b)
        b = NAME(cached_b)(b, NAME(extent)(in_b, k, n));
    for (integer i = 0; i < m * n - (misbehaves && habits.unwritten); i++) {
        const integer row = i / n;
        const integer column = i % n;
        const bool is_tail = column >= TILE_COLUMNS && column >= n - n % TILE_COLUMNS;
        const integer read = column - (habits.tail_column && is_tail);
        const NAME(terms) terms = {
            a + row * in_a.rows, b + read * in_b.columns, in_a.columns, in_b.rows, alpha, true};
        REAL *result = c + row * in_c.rows + column * in_c.columns;
        *result = NAME(element)(&terms, k, beta, result);
        if (habits.stale_padding)
            *result += NAME(stale_padding)(&terms, k);
    }
    if (habits.chatty)
        puts("the test BLAS has multiplied");
    if (!misbehaves)
        return;
    NAME(stray)
    (a, NAME(extent)(in_a, m, k), c, NAME(extent)(in_c, m, n), ldc, order == ROW_MAJOR ? n : m);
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
        const NAME(terms) terms = {
            a + row * in_a.rows, x + start_of(columns, x_step), in_a.columns, x_step, alpha, true};
        REAL *result = y + start_of(rows, y_step) + row * y_step;
        *result = NAME(element)(&terms, columns, beta, result);
    }
}

static void NAME(ger)(int order, integer m, integer n, REAL alpha, const REAL *x, integer x_step,
                      const REAL *y, integer y_step, REAL *a, integer lda)
{
    const integer line = order == ROW_MAJOR ? n : m;
    const strides in_a =
        strides_of(order, NO_TRANSPOSE, m, n, habits.ger_ignores_lda && line > 0 ? line : lda);
    require(x_step != 0 && y_step != 0);
    for (integer i = 0; i < m * n && alpha != 0; i++) {
        const REAL left = x[start_of(m, x_step) + i / n * x_step];
        const REAL right = y[start_of(n, y_step) + i % n * y_step];
        REAL *result = a + i / n * in_a.rows + i % n * in_a.columns;
        const REAL scaled = habits.ger_ignores_alpha ? right : alpha * right;
        if (!habits.skip_legal_zeros || right != 0)
            *result = (REAL)NAME(multiply_add)(left, scaled, habits.ger_overwrites ? 0 : *result);
    }
}

/* What is left of x[i] once the unknowns from `first` to `end` are taken out. */
static WIDE NAME(remainder)(const NAME(terms) * row, integer first, integer end, REAL side)
{
    WIDE negated = -side;
    if (!habits.skip_legal_zeros)
        return -NAME(sum)(row, first, end, negated);
    for (integer j = first; j < end; j++) {
        if (row->b[j * row->b_step] != 0)
            negated = NAME(add_term)(row, j, negated);
    }
    return -negated;
}

/* Solves a @ x = alpha * x in place, for one vector. */
static void NAME(substitute)(integer n, REAL alpha, const REAL *a, strides in_a, bool is_upper,
                             bool is_unit, REAL *x, integer x_step)
{
    for (integer turn = 0; turn < n; turn++) {
        const integer i = is_upper ? n - 1 - turn : turn;
        const NAME(terms) row = {a + i * in_a.rows, x, in_a.columns, x_step, 1, false};
        REAL rest = (REAL)NAME(remainder)(&row, is_upper ? i + 1 : 0, is_upper ? n : i,
                                          alpha * x[i * x_step]);
        if (habits.read_other_half && turn < n - 1)
            rest += 0 * row.a[(is_upper ? i - 1 : i + 1) * in_a.columns];
        const REAL pivot = is_unit && !habits.read_unit_diagonal ? 1 : row.a[i * in_a.columns];
        if (!habits.skip_legal_zeros || rest != 0)
            rest = habits.reciprocal ? rest * (1 / pivot) : rest / pivot;
        x[i * x_step] = NAME(flushed)(rest);
    }
}

/* From the right, each row of b is solved with the transpose. */
static void NAME(trsm)(int order, int side, int half, int transpose, int diagonal, integer m,
                       integer n, REAL alpha, const REAL *a, integer lda, REAL *b, integer ldb)
{
    require((side == LEFT || side == RIGHT) && (half == UPPER || half == LOWER));
    require((diagonal == UNIT || diagonal == NOT_UNIT) &&
            (transpose == TRANSPOSE || transpose == NO_TRANSPOSE));
    if (habits.trsm_ignores_alpha)
        alpha = 1;
    const bool is_flipped = (transpose == TRANSPOSE) != (side == RIGHT);
    const integer size = side == LEFT ? m : n;
    const integer vectors = side == LEFT ? n : m;
    const strides in_a = strides_of(order, is_flipped ? TRANSPOSE : NO_TRANSPOSE, size, size, lda);
    const strides in_b =
        strides_of(order, side == LEFT ? NO_TRANSPOSE : TRANSPOSE, size, vectors, ldb);
    const bool is_upper = (half == UPPER) != is_flipped;
    for (integer j = 0; j < vectors; j++) {
        REAL *x = b + j * in_b.columns;
        NAME(substitute)(size, alpha, a, in_a, is_upper, diagonal == UNIT, x, in_b.rows);
    }
}
