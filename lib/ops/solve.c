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

/* Substitution, a row at a time. The other triangle of `a` is never read. */
value nh_define_solve_triangular(nh_body *body, const value *x)
{
    const value a = x[0];
    const value b = x[1];
    REQUIRE(rank_of(a) >= 2 && rank_of(b) >= 2 && size_of(a, -1) == size_of(a, -2) &&
                size_of(a, -1) == size_of(b, -2),
            "solve_triangular needs the shapes [..., N, N] and [..., N, K], not %s and %s",
            LABEL(a), LABEL(b));
    const int64_t n = size_of(a, -1);
    const range all = {0, INT64_MAX};
    const range none = {0, 0};
    const bool upper = body->composite->args.upper;
    /* A product of no terms: zeros, with the batch dimensions of both. */
    const value solution = CALL2(MATMUL, block(body, a, all, none), block(body, b, none, all));
    for (int64_t turn = 0; body->status == NH_OK && nh_step_element_count(solution) > 0 && turn < n;
         turn++) {
        const range row = {upper ? n - 1 - turn : turn, upper ? n - turn : turn + 1};
        const range known = {upper ? row.stop : 0, upper ? n : row.start};
        const value coefficients = block(body, a, row, known);
        const value taken = CALL2(MATMUL, coefficients, block(body, solution, known, all));
        const value rest = SUB(block(body, b, row, all), taken);
        const value solved = DIV(rest, block(body, a, row, row));
        nh_body_add(body, (nh_step){.op = NH_OP_ASSIGN,
                                    .operands = {solved},
                                    .target = block(body, solution, row, all)});
    }
    return CALL(CLONE, solution);
}
