/* The gradients of the normalisations, from the statistics that their forward passes saved. Each
 * gives all three, whatever output_mask says. */
#include "lib/ops/norms.h"

typedef struct {
    value upstream, input, mean, scale;
} saved;

/* Kernels sum g * x and g apart, and take the mean off afterwards. */
static value centred_total(nh_body *body, const saved *it, value g, const nh_shape *dims,
                           value *total)
{
    *total = nh_reduced(body, NH_OP_SUM, g, dims, true);
    return SUB(nh_reduced(body, NH_OP_SUM, MUL(g, it->input), dims, true), MUL(*total, it->mean));
}

static value input_gradient(nh_body *body, const saved *it, value weight, const nh_shape *dims)
{
    const value g = weight ? MUL(it->upstream, weight) : it->upstream;
    value total = NULL;
    const value centred = centred_total(body, it, g, dims, &total);
    const value share =
        DIV(it->scale, NUMBER(total ? (double)nh_shape_count(&total->access.terms) : 1));
    const value slope = MUL(MUL(MUL(centred, it->scale), it->scale), share);
    const value shift = SUB(MUL(slope, it->mean), MUL(total, share));
    return ADD(SUB(nh_as_rounded(body, MUL(g, it->scale)), MUL(slope, it->input)), shift);
}

static value weight_terms(nh_body *body, const saved *it)
{
    return MUL(it->upstream, MUL(SUB(it->input, nh_as_rounded(body, it->mean)), it->scale));
}

static value over_rows(nh_body *body, value terms)
{
    return HINTED(nh_reduced(body, NH_OP_SUM, terms, ALONG(0), false), .stored_sums = EACH_TERM);
}

static value as_shaped(nh_body *body, value statistic, nh_shape shape)
{
    REQUIRE(count_of(statistic) == nh_shape_count(&shape),
            "%s needs statistics of the shape %s, not %s", OP_NAME, nh_shape_label(&shape).text,
            LABEL(statistic));
    return nh_reshaped(body, statistic, shape);
}

static value check_upstream(nh_body *body, const value *x)
{
    REQUIRE(nh_shape_equal(shape_of(x[0]), shape_of(x[1])),
            "the gradient %s does not have the input's shape, %s", LABEL(x[0]), LABEL(x[1]));
    return x[0];
}

NH_DEFINE(native_layer_norm_backward, TENSOR(grad_out), TENSOR(input),
          NEEDS(INTEGERS, normalized_shape), MAY(OPERAND, mean), MAY(OPERAND, rstd),
          MAY(OPERAND, weight), MAY(OPERAND, bias), NEEDS(FLAGS, output_mask))
{
    const nh_shape dims = nh_normalised_dims(body, x[1], x + 5, 2);
    const int outer = rank_of(x[1]) - dims.rank;
    REQUIRE_VALUE(x[3] && x[4], "%s needs its mean and its rstd", OP_NAME);
    const value rows = nh_merged(body, nh_merged(body, x[1], outer, dims.rank), 0, outer);
    const nh_shape by_row = {2, {size_of(rows, 0), 1}};
    const saved it = {nh_reshaped(body, check_upstream(body, x), *shape_of(rows)), rows,
                      as_shaped(body, x[3], by_row), as_shaped(body, x[4], by_row)};
    const nh_shape sizes = nh_list_argument(body, "normalized_shape");
    const value input =
        input_gradient(body, &it, x[5] ? nh_merged(body, x[5], 0, dims.rank) : NULL, ALONG(1));
    const value weight = over_rows(body, weight_terms(body, &it));
    const value bias = over_rows(body, it.upstream);
    return nh_results(body,
                      (value[]){nh_reshaped(body, input, *shape_of(x[1])),
                                nh_as_statistic(body, nh_reshaped(body, weight, sizes)),
                                nh_as_statistic(body, nh_reshaped(body, bias, sizes))},
                      3);
}

NH_DEFINE(native_group_norm_backward, TENSOR(grad_out), TENSOR(input), MAY(OPERAND, mean),
          MAY(OPERAND, rstd), MAY(OPERAND, weight), NEEDS(INTEGER, N), NEEDS(INTEGER, C),
          NEEDS(INTEGER, HxW), NEEDS(INTEGER, group), NEEDS(FLAGS, output_mask))
{
    const int64_t groups = INTEGER(group, 1);
    const value grouped = nh_in_groups(body, nh_check_group_sizes(body, x[1]), groups);
    REQUIRE_VALUE(x[2] && x[3], "%s needs its mean and its rstd", OP_NAME);
    const nh_shape by_group = {4, {size_of(grouped, 0), groups, 1, 1}};
    const saved it = {nh_reshaped(body, check_upstream(body, x), *shape_of(grouped)), grouped,
                      as_shaped(body, x[2], by_group), as_shaped(body, x[3], by_group)};
    const value weights =
        x[4] ? as_shaped(body, x[4], (nh_shape){3, {groups, size_of(grouped, 2), 1}}) : NULL;
    const value input = input_gradient(body, &it, weights, &(nh_shape){2, {2, 3}});
    value totals = NULL;
    const value by_sample = MUL(centred_total(body, &it, it.upstream, ALONG(3), &totals), it.scale);
    const nh_shape channels = {1, {size_of(x[1], 1)}};
    const value weight =
        nh_reshaped(body, nh_reduced(body, NH_OP_SUM, by_sample, ALONG(0), false), channels);
    const value bias = nh_reshaped(
        body, nh_reduced(body, NH_OP_SUM, it.upstream, &(nh_shape){2, {0, 3}}, false), channels);
    return nh_results(body,
                      (value[]){nh_reshaped(body, input, *shape_of(x[1])),
                                nh_as_statistic(body, weight), nh_as_statistic(body, bias)},
                      3);
}
