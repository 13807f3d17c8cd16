/* Loss functions. */
#include "lib/ops/builder.h"

#define REDUCTION ONE_OF(reduction, "mean sum none")

static value reduce(nh_body *body, value losses)
{
    if (SAYS(reduction, "none"))
        return losses;
    return nh_reduced(body, SAYS(reduction, "sum") ? NH_OP_SUM : NH_OP_MEAN, losses, OVER_ALL,
                      false);
}

NH_DEFINE(mse_loss, TENSOR(input), TENSOR(target), REDUCTION)
{
    const value difference = SUB(x[0], x[1]);
    return reduce(body, MUL(difference, difference));
}

NH_DEFINE(l1_loss, TENSOR(input), TENSOR(target), REDUCTION)
{
    return reduce(body, CALL(ABS, SUB(x[0], x[1])));
}

NH_DEFINE(smooth_l1_loss, TENSOR(input), TENSOR(target), REDUCTION, MAY(REAL, beta))
{
    REQUIRE_VALUE(REAL(beta, 1) >= 0, "smooth_l1_loss takes no negative beta");
    const value size = CALL(ABS, SUB(x[0], x[1]));
    const value beta = NUMBER(REAL(beta, 1));
    const value near = DIV(MUL(MUL(size, NUMBER(0.5)), size), beta);
    return reduce(body, WHERE(CALL2(LT, size, beta), near, SUB(size, MUL(beta, NUMBER(0.5)))));
}

NH_DEFINE(huber_loss, TENSOR(input), TENSOR(target), REDUCTION, MAY(REAL, delta))
{
    REQUIRE_VALUE(REAL(delta, 1) > 0, "huber_loss needs a delta above 0");
    const value size = CALL(ABS, SUB(x[0], x[1]));
    const value delta = NUMBER(REAL(delta, 1));
    const value far = MUL(delta, SUB(size, MUL(delta, NUMBER(0.5))));
    return reduce(body, WHERE(CALL2(LT, size, delta), MUL(MUL(size, NUMBER(0.5)), size), far));
}

static value check_same_shape(nh_body *body, const value *x)
{
    REQUIRE(nh_shape_equal(shape_of(x[0]), shape_of(x[1])),
            "%s needs a target of its input's shape, %s, not %s", OP_NAME, LABEL(x[0]),
            LABEL(x[1]));
    return x[1];
}

/* A weight, which may be NULL, stretches to the losses and no further. */
static value weighted(nh_body *body, value losses, value weight)
{
    return weight ? MUL(losses, nh_expanded(body, weight, *shape_of(losses))) : losses;
}

/* PyTorch keeps each logarithm above -100. */
NH_DEFINE(binary_cross_entropy, TENSOR(input), TENSOR(target), MAY(OPERAND, weight), REDUCTION)
{
    const value target = check_same_shape(body, x);
    const value if_not = LARGER(CALL(LOG, SUB(NUMBER(1), x[0])), NUMBER(-100));
    const value if_so = LARGER(CALL(LOG, x[0]), NUMBER(-100));
    return reduce(
        body, weighted(body, SUB(MUL(SUB(target, NUMBER(1)), if_not), MUL(target, if_so)), x[2]));
}

NH_DEFINE(binary_cross_entropy_with_logits, TENSOR(input), TENSOR(target), MAY(OPERAND, weight),
          REDUCTION, MAY(OPERAND, pos_weight))
{
    const value target = check_same_shape(body, x);
    value surprise = nh_softplus(body, CALL(NEG, x[0]));
    if (x[4])
        surprise = MUL(surprise, ADD(weighted(body, target, SUB(x[4], NUMBER(1))), NUMBER(1)));
    return reduce(body, weighted(body, ADD(MUL(SUB(NUMBER(1), target), x[0]), surprise), x[2]));
}

NH_DEFINE(kl_div, TENSOR(input), TENSOR(target), ONE_OF(reduction, "mean sum none batchmean"),
          MAY(FLAG, log_target))
{
    const value losses =
        FLAG(log_target, false)
            ? MUL(CALL(EXP, x[1]), SUB(x[1], x[0]))
            : SUB(WHERE(CALL2(EQ, x[1], NUMBER(0)), NUMBER(0), MUL(x[1], CALL(LOG, x[1]))),
                  MUL(x[1], x[0]));
    if (!SAYS(reduction, "batchmean"))
        return reduce(body, losses);
    return DIV(nh_reduced(body, NH_OP_SUM, losses, OVER_ALL, false),
               NUMBER((double)size_of(x[0], 0)));
}

static value distance(nh_body *body, value a, value b)
{
    return nh_vector_norm(body, ADD(SUB(a, b), NUMBER(REAL(eps, 1e-6))), REAL(p, 2), ALONG(-1),
                          false);
}

NH_DEFINE(triplet_margin_loss, TENSOR(anchor), TENSOR(positive), TENSOR(negative),
          MAY(REAL, margin), MAY(REAL, p), MAY(REAL, eps), MAY(FLAG, swap), REDUCTION)
{
    REQUIRE_VALUE(REAL(margin, 1) > 0, "triplet_margin_loss needs a margin above 0");
    REQUIRE(rank_of(x[0]) == rank_of(x[1]) && rank_of(x[0]) == rank_of(x[2]),
            "triplet_margin_loss needs three tensors of one rank");
    value far = distance(body, x[0], x[2]);
    if (FLAG(swap, false))
        far = SMALLER(far, distance(body, x[1], x[2]));
    return reduce(body,
                  CALL(RELU, SUB(ADD(NUMBER(REAL(margin, 1)), distance(body, x[0], x[1])), far)));
}

/* A class for each row of scores. Each member keeps the axis of the classes, with the size 1. */
typedef struct {
    int axis;
    value is_counted, classes; /* an ignored row has the class 0 */
    value weights;             /* of all classes, along that axis; or NULL */
} labels;

static value take_weights(nh_body *body, labels *out, value scores, value weight)
{
    out->axis = rank_of(scores) > 1;
    REQUIRE(rank_of(scores) > 0, "%s needs scores with a dimension", OP_NAME);
    REQUIRE(!weight || (rank_of(weight) == 1 && count_of(weight) == size_of(scores, out->axis)),
            "%s needs a weight for each class of %s, not %s", OP_NAME, LABEL(scores),
            LABEL(weight));
    out->weights = weight ? nh_placed(body, weight, out->axis, rank_of(scores)) : NULL;
    return scores;
}

static value take_labels(nh_body *body, labels *out, const value *x)
{
    take_weights(body, out, x[0], x[2]);
    const nh_shape rows = nh_shape_spliced(shape_of(x[0]), out->axis, 1, OVER_ALL);
    REQUIRE(nh_shape_equal(shape_of(x[1]), &rows),
            "%s needs a class for each row of %s, so a target of %s; not %s", OP_NAME, LABEL(x[0]),
            nh_shape_label(&rows).text, LABEL(x[1]));
    const value given = nh_spliced(body, x[1], out->axis, 0, (nh_shape){1, {1}});
    const value is_ignored = CALL2(EQ, given, WHOLE(INTEGER(ignore_index, -100)));
    out->is_counted = CALL2(NE, given, WHOLE(INTEGER(ignore_index, -100)));
    return out->classes = WHERE(is_ignored, WHOLE(0), given);
}

static value weight_of_each(nh_body *body, const labels *it)
{
    return it->weights ? nh_taken(body, nh_merged(body, it->weights, 0, rank_of(it->weights)), 0,
                                  it->classes)
                       : NULL;
}

/* A mean is by the weights of the rows that count. */
static value reduce_rows(nh_body *body, const labels *it, value losses)
{
    losses = nh_spliced(body, WHERE(it->is_counted, losses, NUMBER(0)), it->axis, 1, *OVER_ALL);
    if (SAYS(reduction, "none"))
        return losses;
    const value total = HINTED(reduce(body, losses), .stored_sums = EACH_TERM);
    if (SAYS(reduction, "sum"))
        return total;
    /* As a quotient of two means, which no half type overflows. */
    const value weights =
        WHERE(it->is_counted, it->weights ? weight_of_each(body, it) : NUMBER(1), NUMBER(0));
    return DIV(total, HINTED(reduce(body, weights), .stored_sums = it->weights ? EACH_TERM : 0));
}

NH_DEFINE(nll_loss, TENSOR(input), NEEDS(INDICES, target), MAY(OPERAND, weight),
          MAY(INTEGER, ignore_index), REDUCTION)
{
    labels it = {0};
    take_labels(body, &it, x);
    return reduce_rows(body, &it,
                       weighted(body, CALL(NEG, nh_gathered(body, x[0], it.axis, it.classes)),
                                weight_of_each(body, &it)));
}

static value cross_entropy_of_probabilities(nh_body *body, const value *x, double smoothing)
{
    labels it = {0};
    const value scores = take_weights(body, &it, x[0], x[2]);
    value target = check_same_shape(body, x);
    if (smoothing > 0)
        target = ADD(MUL(target, NUMBER(1 - smoothing)),
                     DIV(NUMBER(smoothing), NUMBER((double)size_of(scores, it.axis))));
    const value terms =
        weighted(body, MUL(nh_log_softmax(body, scores, ALONG(it.axis)), target), it.weights);
    const value loss =
        reduce(body, CALL(NEG, nh_reduced(body, NH_OP_SUM, terms, ALONG(it.axis), false)));
    /* PyTorch counts the rows as the scores over the classes, so with no classes a mean is 0 / 0.
     */
    const bool is_mean = !SAYS(reduction, "sum") && !SAYS(reduction, "none");
    return is_mean && size_of(scores, it.axis) == 0 ? DIV(loss, NUMBER(0)) : loss;
}

/* The scores are read twice, so that no step as large as they are has to be held for a gather. */
NH_DEFINE(cross_entropy, TENSOR(input), NEEDS(LABELS, target), MAY(OPERAND, weight),
          MAY(INTEGER, ignore_index), REDUCTION, MAY(REAL, label_smoothing))
{
    const double smoothing = REAL(label_smoothing, 0);
    labels it = {0};
    REQUIRE_VALUE(smoothing >= 0 && smoothing <= 1, "label_smoothing must be from 0 to 1");
    if (nh_is_float(x[1]->dtype))
        return cross_entropy_of_probabilities(body, x, smoothing);
    take_labels(body, &it, x);
    const value shift = nh_shift(body, x[0], ALONG(it.axis), true);
    const value shifted = SUB(x[0], shift);
    const value logarithm =
        CALL(LOG, nh_reduced(body, NH_OP_SUM, CALL(EXP, shifted), ALONG(it.axis), true));
    const value own = SUB(nh_as_rounded(body, nh_gathered(body, x[0], it.axis, it.classes)), shift);
    value losses = weighted(body, SUB(logarithm, own), weight_of_each(body, &it));
    if (smoothing > 0) {
        const value all =
            nh_reduced(body, NH_OP_SUM, weighted(body, SUB(logarithm, shifted), it.weights),
                       ALONG(it.axis), true);
        losses = ADD(MUL(losses, NUMBER(1 - smoothing)),
                     MUL(all, DIV(NUMBER(smoothing), NUMBER((double)size_of(x[0], it.axis)))));
    }
    return reduce_rows(body, &it, losses);
}
