/* Sorts. A NaN is larger than any number. */
#include "lib/ops/builder.h"

value nh_stable_order(nh_body *body, value x, int axis)
{
    return nh_reduced(body, NH_OP_ORDER, x, ALONG(axis), false);
}

value nh_any_from(nh_body *body, value first, value last)
{
    return nh_body_add(
        body,
        (nh_step){.op = NH_OP_ANY_FROM, .operands = {first, last}, .args.has_open_ties = true});
}

static value order_of(nh_body *body, value x, bool descending, bool is_stable)
{
    const nh_args args = {
        .shape = *ALONG(AXIS(dim, -1, x)), .descending = descending, .has_open_ties = !is_stable};
    return nh_body_add(
        body,
        (nh_step){.op = NH_OP_ORDER, .operands = {nh_with_a_dimension(body, x)}, .args = args});
}

/* The first `count` of each line, as values and as positions. */
static value sorted(nh_body *body, value x, int64_t count, bool descending, bool is_stable)
{
    const value lines = nh_with_a_dimension(body, x);
    const nh_args args = {.shape = *ALONG(AXIS(dim, -1, x)), .descending = descending};
    const int axis = (int)args.shape.dims[0];
    value results[] = {NULL, order_of(body, x, descending, is_stable)};
    results[0] = nh_body_add(
        body, (nh_step){.op = NH_OP_SORTED, .operands = {lines, results[1]}, .args = args});
    for (int i = 0; i < NH_COUNT(results); i++)
        results[i] = rank_of(x) == 0 ? nh_reshaped(body, results[i], *OVER_ALL)
                                     : nh_sliced(body, results[i], axis, 0,
                                                 count < 0 ? size_of(x, axis) : count, 1);
    return nh_results(body, results, NH_COUNT(results));
}

#define SORTING TENSOR(input), MAY(INTEGER, dim), MAY(FLAG, descending), MAY(FLAG, stable)

NH_DEFINE(sort, SORTING)
{
    return sorted(body, x[0], -1, FLAG(descending, false), FLAG(stable, false));
}

NH_DEFINE(argsort, SORTING)
{
    const value order = order_of(body, x[0], FLAG(descending, false), FLAG(stable, false));
    return nh_reshaped(body, order, *shape_of(x[0]));
}

NH_DEFINE(topk, TENSOR(input), NEEDS(INTEGER, k), MAY(INTEGER, dim), MAY(FLAG, largest),
          MAY(FLAG, sorted))
{
    const int64_t size = size_of(x[0], AXIS(dim, -1, x[0]));
    REQUIRE(INTEGER(k, 0) >= 0 && INTEGER(k, 0) <= size,
            "topk cannot take %" PRId64 " of %" PRId64 " elements", INTEGER(k, 0), size);
    return sorted(body, x[0], INTEGER(k, 0), FLAG(largest, true), false);
}
