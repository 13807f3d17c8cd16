/* Scaled dot-product attention. */
#include "lib/ops/builder.h"

/* softmax(q @ k.mT * scale + mask) @ v. A bool mask keeps the keys where it is True. */
value nh_define_attention(nh_body *body, const value *x)
{
    const nh_args *args = &body->composite->args;
    const value q = x[0];
    const value k = x[1];
    const value v = x[2];
    const value mask = x[3];
    REQUIRE(
        rank_of(q) >= 2 && rank_of(k) >= 2 && rank_of(v) >= 2 && size_of(q, -1) == size_of(k, -1) &&
            size_of(k, -2) == size_of(v, -2),
        "attention needs the shapes [..., L, E], [..., S, E] and [..., S, V], not %s, %s and %s",
        LABEL(q), LABEL(k), LABEL(v));
    value scores = CALL2(MATMUL, q, nh_moved(body, k, rank_of(k) - 1, rank_of(k) - 2));
    scores = MUL(scores, args->has_number ? nh_constant(body, args->number)
                                          : CALL(RSQRT, NUMBER(fmax((double)size_of(q, -1), 1))));
    REQUIRE(!mask || nh_shape_stretches_to(shape_of(mask), shape_of(scores)),
            "the mask %s does not broadcast to the scores' %s", LABEL(mask), LABEL(scores));
    if (mask)
        scores =
            mask->dtype == NH_BOOL ? WHERE(mask, scores, NUMBER(-INFINITY)) : ADD(scores, mask);
    return CALL2(MATMUL, nh_softmax(body, scores, ALONG(-1)), v);
}

/* Each of its heads serves as many neighbouring ones of the queries. */
static value repeat_heads(nh_body *body, value x, value q)
{
    const int axis = rank_of(x) - 3;
    REQUIRE(axis >= 0 && rank_of(q) >= 3 && size_of(x, axis) > 0 &&
                size_of(q, -3) % size_of(x, axis) == 0,
            "with enable_gqa the heads of %s must divide those of %s", LABEL(x), LABEL(q));
    return nh_repeated(body, x, axis, size_of(q, -3) / size_of(x, axis), true);
}

/* A causal query sees the keys up to its own place, counted from the first. */
NH_DEFINE(general_attention, TENSOR(q), TENSOR(k), TENSOR(v), MAY(OPERAND, mask),
          MAY(NUMBER, scale), MAY(FLAG, is_causal), MAY(FLAG, enable_gqa))
{
    value plain[] = {x[0], x[1], x[2], x[3]};
    REQUIRE_VALUE(!x[3] || !FLAG(is_causal, false),
                  "attention takes a mask or is_causal, not both");
    for (int k = 1; k <= 2 && FLAG(enable_gqa, false); k++)
        plain[k] = repeat_heads(body, x[k], x[0]);
    if (FLAG(is_causal, false))
        plain[3] = CALL2(GE, nh_placed(body, nh_counting(body, size_of(x[0], -2)), 0, 2),
                         nh_counting(body, size_of(x[1], -2)));
    return nh_define_attention(body, plain);
}
