/* Triangular systems. */
#include "lib/ops/builder.h"

typedef struct {
    int64_t start, stop;
} range;

/* x[..., rows, columns] */
static value block(nh_body *body, value x, range rows, range columns)
{
    nh_subscript *subscripts = NULL;
    if (body->status == NH_OK)
        body->status = NH_NEW(subscripts, 3, body->program->arena, body->err);
    if (!subscripts)
        return NULL;
    subscripts[0].kind = NH_ELLIPSIS;
    subscripts[1] = (nh_subscript){NH_SLICE, true, true, rows.start, rows.stop, 1};
    subscripts[2] = (nh_subscript){NH_SLICE, true, true, columns.start, columns.stop, 1};
    return nh_body_add(body, (nh_step){.op = NH_OP_INDEX,
                                       .operands = {x},
                                       .args = {.subscripts = subscripts, .subscript_count = 3}});
}

/* Substitution by halves, which needs no write. `b` has these rows alone. The other triangle of `a`
 * is never read. */
static value solved(nh_body *body, value a, value b, range rows)
{
    const range all = {0, INT64_MAX};
    const int64_t count = rows.stop - rows.start;
    if (count == 1 || body->status != NH_OK)
        return DIV(b, block(body, a, rows, rows));
    const range of_b[] = {{0, count / 2}, {count / 2, count}};
    const range of_a[] = {{rows.start, rows.start + count / 2},
                          {rows.start + count / 2, rows.stop}};
    const int first = body->composite->args.upper;
    value halves[2];
    halves[first] = solved(body, a, block(body, b, of_b[first], all), of_a[first]);
    const value taken = CALL2(MATMUL, block(body, a, of_a[!first], of_a[first]), halves[first]);
    const value rest = SUB(block(body, b, of_b[!first], all), taken);
    halves[!first] = solved(body, a, rest, of_a[!first]);
    return body->status == NH_OK ? nh_joined(body, halves, 2, rank_of(rest) - 2) : NULL;
}

value nh_define_solve_triangular(nh_body *body, const value *x)
{
    const value a = x[0];
    const value b = x[1];
    REQUIRE(rank_of(a) >= 2 && rank_of(b) >= 2 && size_of(a, -1) == size_of(a, -2) &&
                size_of(a, -1) == size_of(b, -2),
            "solve_triangular needs the shapes [..., N, N] and [..., N, K], not %s and %s",
            LABEL(a), LABEL(b));
    const int64_t n = size_of(a, -1);
    return n == 0 ? CALL2(MATMUL, a, b) : solved(body, a, b, (range){0, n});
}
