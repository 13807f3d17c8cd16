/* Norms of any order, and the distances that they measure. */
#include "lib/ops/builder.h"

/* Kernels keep the powers and their total in f32. */
value nh_vector_norm(nh_body *body, value x, double order, const nh_shape *dims, bool keepdim)
{
    const bool may_store = body->may_store;
    body->may_store = false;
    const value sizes = order == 2   ? MUL(x, x)
                        : order == 0 ? WHERE(CALL2(EQ, x, NUMBER(0)), NUMBER(0), NUMBER(1))
                                     : CALL(ABS, x);
    const bool is_plain = order == 0 || order == 1 || order == 2 || isinf(order);
    const value total =
        nh_reduced(body,
                   !isinf(order) ? NH_OP_SUM
                   : order > 0   ? NH_OP_AMAX
                                 : NH_OP_AMIN,
                   is_plain ? sizes : CALL2(POW, sizes, NUMBER(order)), dims, keepdim);
    body->may_store = may_store;
    if (is_plain)
        return order == 2  ? CALL(SQRT, total)
               : may_store ? HINTED(total, .may_be_stored = true)
                           : total;
    return CALL2(POW, total, DIV(NUMBER(1), NUMBER(order)));
}

NH_DEFINE(vector_norm, TENSOR(input), MAY(REAL, ord), MAY(DIMS, dim), MAY(KEEPDIM, keepdim))
{
    const nh_args *args = &body->composite->args;
    return nh_vector_norm(body, x[0], REAL(ord, 2), &args->shape, args->keepdim);
}

static value unit_vectors(nh_body *body, value x, double order, const nh_shape *dims, double eps)
{
    return DIV(x, LARGER(nh_vector_norm(body, x, order, dims, true), NUMBER(eps)));
}

NH_DEFINE(normalize, TENSOR(input), MAY(REAL, p), MAY(INTEGERS, dim), MAY(REAL, eps))
{
    const nh_shape dims = GIVEN(dim) ? nh_list_argument(body, "dim") : *ALONG(1);
    return unit_vectors(body, x[0], REAL(p, 2), &dims, REAL(eps, 1e-12));
}

NH_DEFINE(cosine_similarity, TENSOR(x1), TENSOR(x2), MAY(INTEGER, dim), MAY(REAL, eps))
{
    const nh_shape shape = *shape_of(SUB(x[0], x[1]));
    const nh_shape *dims = ALONG(INTEGER(dim, 1));
    value units[2];
    for (int k = 0; k < 2; k++)
        units[k] = unit_vectors(body, nh_expanded(body, x[k], shape), 2, dims, REAL(eps, 1e-8));
    return nh_reduced(body, NH_OP_SUM, MUL(units[0], units[1]), dims, false);
}

NH_DEFINE(pairwise_distance, TENSOR(x1), TENSOR(x2), MAY(REAL, p), MAY(REAL, eps),
          MAY(KEEPDIM, keepdim))
{
    return nh_vector_norm(body, ADD(SUB(x[0], x[1]), NUMBER(REAL(eps, 1e-6))), REAL(p, 2),
                          ALONG(-1), body->composite->args.keepdim);
}

static value distances(nh_body *body, value a, value b)
{
    REQUIRE_VALUE(REAL(p, 2) >= 0, "%s takes no negative order", OP_NAME);
    return nh_vector_norm(body, SUB(a, b), size_of(a, -1) == 0 ? 1 : REAL(p, 2), ALONG(-1), false);
}

NH_DEFINE(cdist, TENSOR(x1), TENSOR(x2), MAY(REAL, p))
{
    REQUIRE(rank_of(x[0]) >= 2 && rank_of(x[1]) >= 2 && size_of(x[0], -1) == size_of(x[1], -1),
            "cdist needs the shapes [..., P, M] and [..., R, M], not %s and %s", LABEL(x[0]),
            LABEL(x[1]));
    const nh_shape one = {1, {1}};
    return distances(body, nh_spliced(body, x[0], rank_of(x[0]) - 1, 0, one),
                     nh_spliced(body, x[1], rank_of(x[1]) - 2, 0, one));
}

NH_DEFINE(pdist, TENSOR(input), MAY(REAL, p))
{
    const int64_t rows = size_of(x[0], 0);
    REQUIRE(rank_of(x[0]) == 2 && rows <= INT32_MAX, "pdist needs a matrix, not %s", LABEL(x[0]));
    const nh_shape pairs = {1, {rows * (rows - 1) / 2}};
    int64_t *firsts = NULL;
    int64_t *seconds = NULL;
    const value tables[] = {nh_table(body, &firsts, &pairs), nh_table(body, &seconds, &pairs)};
    for (int64_t first = 0; seconds && first < rows; first++) {
        for (int64_t second = first + 1; second < rows; second++) {
            *firsts++ = first;
            *seconds++ = second;
        }
    }
    return distances(body, nh_taken(body, x[0], 0, tables[0]), nh_taken(body, x[0], 0, tables[1]));
}
