/* What definitions are written with. Each says what a composite means, after PyTorch.
 *
 * A formula need not be stable, since the reference evaluates it with as many bits as it takes, but
 * it must give PyTorch's answer for infinities. The envelope follows from it, so it is the one that
 * good kernels use, with hints where they may do otherwise.
 *
 * `x` has each operand at the place of its parameter. After a failure every value is NULL and has
 * the shape [], so a definition checks only what it would divide by or allocate. */
#ifndef NH_OPS_BUILDER_H
#define NH_OPS_BUILDER_H

#include <inttypes.h>
#include <math.h>

#include "lib/program/composite.h"
#include "lib/program/rules.h"

typedef const nh_step *value;

/* clang-format off */
#define NH_PARAMETERS(definition, ...) const nh_parameter nh_parameters_of_##definition[] = {__VA_ARGS__, {0}}
#define NH_DEFINE(definition, ...)                                                                 \
    NH_PARAMETERS(definition, __VA_ARGS__);                                                        \
    value nh_define_##definition(nh_body *body, const value *x)

#define TENSOR(name) {#name, NH_TAKES_OPERAND, false, NULL}
#define NEEDS(kind, name) {#name, NH_TAKES_##kind, false, NULL}
#define MAY(kind, name) {#name, NH_TAKES_##kind, true, NULL}
#define ONE_OF(name, words) {#name, NH_TAKES_TEXT, true, words}
/* clang-format on */

/* Ends the definition with an error of that status, unless the condition holds. */
#define REQUIRE_AS(refusal, condition, ...)                                                        \
    do {                                                                                           \
        if (body->status != NH_OK)                                                                 \
            return NULL;                                                                           \
        if (!(condition)) {                                                                        \
            body->status = nh_fail(body->err, refusal, __VA_ARGS__);                               \
            return NULL;                                                                           \
        }                                                                                          \
    } while (0)
#define REQUIRE(...) REQUIRE_AS(NH_BAD_SHAPE, __VA_ARGS__)
#define REQUIRE_VALUE(...) REQUIRE_AS(NH_BAD_VALUE, __VA_ARGS__)

#define OP_NAME (nh_step_op(body->composite)->name)
#define LABEL(x) nh_shape_label(shape_of(x)).text

static inline const nh_shape *shape_of(value x)
{
    static const nh_shape none;
    return x ? nh_step_shape(x) : &none;
}

static inline int rank_of(value x)
{
    return shape_of(x)->rank;
}

/* A negative axis counts from the end, and one that is missing has the size 1. */
static inline int64_t size_of(value x, int axis)
{
    axis += axis < 0 ? rank_of(x) : 0;
    return axis >= 0 && axis < rank_of(x) ? shape_of(x)->dims[axis] : 1;
}

static inline int64_t count_of(value x)
{
    return nh_shape_count(shape_of(x));
}

/* builder.c: arithmetic. */
value nh_apply(nh_body *body, nh_op op, value a, value b);
value nh_where(nh_body *body, value condition, value a, value b);

#define CALL(op, a) nh_apply(body, NH_OP_##op, a, NULL)
#define CALL2(op, a, b) nh_apply(body, NH_OP_##op, a, b)
#define ADD(a, b) CALL2(ADD, a, b)
#define SUB(a, b) CALL2(SUB, a, b)
#define MUL(a, b) CALL2(MUL, a, b)
#define DIV(a, b) CALL2(DIV, a, b)
#define LARGER(a, b) CALL2(MAXIMUM, a, b)
#define SMALLER(a, b) CALL2(MINIMUM, a, b)
#define WHERE(condition, a, b) nh_where(body, condition, a, b)

/* A 0-d tensor in the dtype of the definition's steps, and a bare integer. */
value nh_constant(nh_body *body, nh_number number);
value nh_literal(nh_body *body, nh_number number);
#define NUMBER(real) nh_constant(body, nh_real_number(real))
#define WHOLE(integer) nh_literal(body, nh_integer_number(integer))

/* 0, 1 and so on, in i64. */
value nh_counting(nh_body *body, int64_t count);

/* A tensor of i64 whose elements the caller then fills in. NULL, and so is `*elements`, on failure.
 */
value nh_table(nh_body *body, int64_t **elements, const nh_shape *shape);

/* Over `dims`, or over all if it has rank 0. */
value nh_reduced(nh_body *body, nh_op op, value x, const nh_shape *dims, bool keepdim);
#define ALONG(axis) (&(nh_shape){1, {axis}})
#define OVER_ALL (&(nh_shape){0})

/* The largest term, as a shift that cancels. */
value nh_shift(nh_body *body, value x, const nh_shape *dims, bool keepdim);

/* As a count of partial sums: one for each term. */
#define EACH_TERM INT64_MAX

/* Adds hints to `x`, if it is made inside the definition, and returns it. */
value nh_hinted(nh_body *body, value x, nh_hints added);
#define HINTED(x, ...) nh_hinted(body, x, (nh_hints){__VA_ARGS__})

/* `x` as it would be after a few roundings. Kernels that multiply out (a - x) * s err by as much.
 */
value nh_as_rounded(nh_body *body, value x);

/* Makes these the definition's results, and returns the first. */
value nh_results(nh_body *body, const value *results, int count);

/* arguments.c: the attribute of that name, or `usual` if it was left out or the row lacks it. */
bool nh_has_argument(const nh_body *body, const char *name);
nh_number nh_number_argument(const nh_body *body, const char *name, nh_number usual);
double nh_real_argument(const nh_body *body, const char *name, double usual);
int64_t nh_integer_argument(const nh_body *body, const char *name, int64_t usual);
bool nh_argument_is(const nh_body *body, const char *name, const char *word);

#define GIVEN(name) nh_has_argument(body, #name)
#define REAL(name, usual) nh_real_argument(body, #name, usual)
#define INTEGER(name, usual) nh_integer_argument(body, #name, usual)
#define FLAG(name, usual) (nh_integer_argument(body, #name, usual) != 0)
#define SAYS(name, word) nh_argument_is(body, #name, word)

/* The integers as they were given, up to NH_MAX_RANK. */
nh_shape nh_list_argument(nh_body *body, const char *name);

/* One for each of `count` dimensions, each from `least` to 2^31. A single one stands for all. */
nh_shape nh_sizes_argument(nh_body *body, const char *name, int count, int64_t usual,
                           int64_t least);

/* The axis of a tensor of that rank; 0 on failure. */
int nh_resolve_axis(nh_body *body, int64_t axis, int rank);
#define AXIS(name, usual, x) nh_resolve_axis(body, INTEGER(name, usual), rank_of(x))

/* shapes.c: views and gathers. */
value nh_reshaped(nh_body *body, value x, nh_shape shape);
value nh_permuted(nh_body *body, value x, nh_shape order);
value nh_expanded(nh_body *body, value x, nh_shape shape);
value nh_strided(nh_body *body, value x, const nh_layout *layout);
value nh_moved(nh_body *body, value x, int from, int to);
value nh_sliced(nh_body *body, value x, int axis, int64_t start, int64_t count, int64_t step);

/* With `parts` in the place of the `count` dimensions from `axis` on, or with those as one. */
value nh_spliced(nh_body *body, value x, int axis, int count, nh_shape parts);
value nh_merged(nh_body *body, value x, int axis, int count);

/* A vector as a tensor of that rank, which stretches along every other axis. */
value nh_placed(nh_body *body, value vector, int axis, int rank);

/* A tensor without dimensions as one of a single element. */
value nh_with_a_dimension(nh_body *body, value x);

value nh_joined(nh_body *body, const value *parts, int count, int axis);

/* `before` and `after` are by axis. */
value nh_padded_along(nh_body *body, value x, const nh_shape *before, const nh_shape *after,
                      nh_number fill);

value nh_gathered(nh_body *body, value x, int axis, value index);

/* Has the dimensions of `index` in the place of `axis`. */
value nh_taken(nh_body *body, value x, int axis, value index);

/* The indices themselves, but undefined where one is not from 0 up to `end`. */
value nh_checked(nh_body *body, value index, int64_t end);

/* movement.c: all of the axis that many times over, or each of its elements. */
value nh_repeated(nh_body *body, value x, int axis, int64_t times, bool each);

/* statistics.c */
value nh_softmax(nh_body *body, value x, const nh_shape *dims);
value nh_log_softmax(nh_body *body, value x, const nh_shape *dims);

/* distances.c */
value nh_vector_norm(nh_body *body, value x, double order, const nh_shape *dims, bool keepdim);

/* activations.c: log(1 + exp(x)), by a formula that never overflows. */
value nh_softplus(nh_body *body, value x);

/* sorting.c: the positions that put each line in order; equal terms keep theirs. */
value nh_stable_order(nh_body *body, value x, int axis);

/* Any integer from `first` to `last` is right, and the reference takes `last`. */
value nh_any_from(nh_body *body, value first, value last);

/* scatters.c: `x` with each element of `source` joined to the one that `index` names along `axis`.
 * `op` joins segments. `index` has the shape of `source`, or 1 in
 * other dimensions than `axis`. */
value nh_scattered(nh_body *body, value x, int axis, value index, value source, nh_op op,
                   bool includes_own);

#endif
