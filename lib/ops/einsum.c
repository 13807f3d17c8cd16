/* Products that are written otherwise than as matmul. */
#include <ctype.h>

#include "lib/ops/builder.h"

NH_DEFINE(linear, TENSOR(input), TENSOR(weight), MAY(OPERAND, bias))
{
    REQUIRE(rank_of(x[1]) == 1 || rank_of(x[1]) == 2,
            "linear needs a vector or a matrix for its weight, not %s", LABEL(x[1]));
    REQUIRE(rank_of(x[0]) > 0 && size_of(x[0], -1) == size_of(x[1], -1),
            "linear needs the shapes [..., K] and [N, K], not %s and %s", LABEL(x[0]), LABEL(x[1]));
    const value product = CALL2(MATMUL, x[0], nh_moved(body, x[1], rank_of(x[1]) - 1, 0));
    return x[2] ? ADD(product, nh_expanded(body, x[2], *shape_of(product))) : product;
}

/* A label is a letter, or a number from 1 for the axes of an ellipsis, which count from the last.
 */
enum { LABELS = 'z' + 1, MOST_OPERANDS = 6 };

typedef struct {
    char text[2 * NH_MAX_RANK + 1];
} labels;

typedef struct {
    value tensor;
    labels axes;
} term;

typedef struct {
    term terms[MOST_OPERANDS];
    int count;
    labels result;
    int64_t sizes[LABELS];
    int uses[LABELS];
    int widest; /* of the ellipses */
} equation;

static void append(labels *to, int label)
{
    to->text[strlen(to->text)] = (char)label;
}

/* Reads up to a ',', a '-' or the end, and returns where that is; NULL if it cannot. With a `rank`
 * of 0 or more an ellipsis takes the axes that the letters leave. */
static const char *read_labels(labels *out, equation *it, const char *at, int rank)
{
    const char *end = at + strcspn(at, ",-");
    int letters = 0;
    bool has_ellipsis = false;
    for (const char *next = at; next < end; next++)
        letters += isascii(*next) && isalpha(*next);
    for (; at < end && letters <= NH_MAX_RANK; at++) {
        if (strncmp(at, "...", 3) == 0 && !has_ellipsis) {
            const int width = rank < 0 ? it->widest : rank - letters;
            for (int label = width; label > 0; label--)
                append(out, label);
            it->widest = width > it->widest ? width : it->widest;
            has_ellipsis = true;
            at += 2;
        } else if (isascii(*at) && isalpha(*at)) {
            append(out, *at);
        } else if (*at != ' ') {
            return NULL;
        }
    }
    return at == end && (int)strlen(out->text) <= NH_MAX_RANK &&
                   (rank < 0 || (int)strlen(out->text) == rank)
               ? end
               : NULL;
}

/* Without an arrow the result has the ellipsis, and then each letter that comes once. */
static bool read_result(equation *it, const char *at)
{
    if (*at)
        at = at[0] == '-' && at[1] == '>' ? read_labels(&it->result, it, at + 2, -1) : NULL;
    else {
        for (int label = it->widest; label > 0; label--)
            append(&it->result, label);
        for (int label = 'A'; label < LABELS && strlen(it->result.text) <= NH_MAX_RANK; label++) {
            if (it->uses[label] == 1)
                append(&it->result, label);
        }
    }
    bool is_valid = at && !*at && strlen(it->result.text) <= NH_MAX_RANK;
    for (const char *label = it->result.text; *label; label++)
        is_valid &= it->uses[(int)*label] > 0 && !strchr(label + 1, *label);
    return is_valid;
}

/* A size of 1 stretches, but not along a diagonal. */
static bool take_sizes(equation *it, const term *own)
{
    bool fits = true;
    for (int axis = 0; axis < rank_of(own->tensor); axis++) {
        const int label = (int)own->axes.text[axis];
        const int64_t size = size_of(own->tensor, axis);
        const int first = (int)(strchr(own->axes.text, label) - own->axes.text);
        if (it->uses[label]++ == 0 || it->sizes[label] == 1)
            it->sizes[label] = size;
        fits &= (size == 1 || size == it->sizes[label]) && size == size_of(own->tensor, first);
    }
    return fits;
}

static value read_equation(nh_body *body, equation *it, const value *operands)
{
    const char *text = nh_step_attribute(body->composite, "equation")->text;
    const char *at = text;
    for (; it->count < MOST_OPERANDS && operands[it->count]; it->count++) {
        term *own = &it->terms[it->count];
        own->tensor = operands[it->count];
        at = it->count == 0 || *at++ == ',' ? read_labels(&own->axes, it, at, rank_of(own->tensor))
                                            : NULL;
        REQUIRE(at, "the equation does not name the dimensions of operand %d, %s", it->count + 1,
                LABEL(own->tensor));
        REQUIRE(take_sizes(it, own), "operand %d, %s, has another size than the equation gives it",
                it->count + 1, LABEL(own->tensor));
    }
    REQUIRE(read_result(it, at), "the equation needs a term for each operand, and a result with "
                                 "each of their letters at most once");
    return operands[0];
}

static nh_shape shape_with(const equation *it, const labels *axes)
{
    nh_shape shape = {0};
    for (const char *label = axes->text; *label; label++)
        shape.dims[shape.rank++] = it->sizes[(int)*label];
    return shape;
}

/* The view that has these axes. It stretches along one that the term lacks, and takes the diagonal
 * of one that the term has twice. */
static value arranged(nh_body *body, const equation *it, const term *own, const labels *axes)
{
    REQUIRE_AS(NH_TOO_LARGE, strlen(axes->text) <= NH_MAX_RANK,
               "this einsum passes the limit of rank %d", NH_MAX_RANK);
    nh_layout layout = {shape_with(it, axes), .offset = own->tensor->layout.offset};
    for (int axis = 0; axis < rank_of(own->tensor); axis++) {
        const char *place = strchr(axes->text, own->axes.text[axis]);
        if (size_of(own->tensor, axis) != 1)
            layout.strides[place - axes->text] += own->tensor->layout.strides[axis];
    }
    return nh_strided(body, own->tensor, &layout);
}

/* Whether the result, or a term after `last`, has the label. */
static bool is_needed(const equation *it, int last, int label)
{
    bool is_found = strchr(it->result.text, label);
    for (int i = last + 1; i < it->count; i++)
        is_found |= strchr(it->terms[i].axes.text, label) != NULL;
    return is_found;
}

/* Whether PyTorch sums an operand by itself, which takes integers to i64. */
static bool has_plain_sum(const equation *it)
{
    for (int label = 1; label < LABELS; label++) {
        int holders = 0;
        for (const term *own = it->terms; own < it->terms + it->count; own++) {
            const char *place = strchr(own->axes.text, label);
            holders += place &&
                       (it->count == 1 || size_of(own->tensor, (int)(place - own->axes.text)) != 1);
        }
        if (holders == 1 && !strchr(it->result.text, label))
            return true;
    }
    return false;
}

static term sum_others(nh_body *body, const equation *it, const term *own, const labels *kept)
{
    labels all = *kept;
    for (const char *label = own->axes.text; *label; label++) {
        if (!strchr(all.text, *label))
            append(&all, *label);
    }
    nh_step sum = {.op = NH_OP_SUM,
                   .operands = {arranged(body, it, own, &all)},
                   .args = {.dtype = body->dtype, .has_dtype = true}};
    for (int axis = (int)strlen(kept->text); axis < rank_of(sum.operands[0]); axis++)
        sum.args.shape.dims[sum.args.shape.rank++] = axis;
    return (term){sum.args.shape.rank ? nh_body_add(body, sum) : sum.operands[0], *kept};
}

static labels joined(labels first, const labels *second, const labels *third)
{
    for (const char *label = second->text; *label; label++)
        append(&first, *label);
    for (const char *label = third->text; *label; label++)
        append(&first, *label);
    return first;
}

/* As a batch of matrices, with those rows and columns. */
static value as_matrices(nh_body *body, const equation *it, const term *own, const labels *batch,
                         const labels *rows, const labels *columns)
{
    const labels all = joined(*batch, rows, columns);
    const int first = (int)strlen(batch->text);
    const value by_rows =
        nh_merged(body, sum_others(body, it, own, &all).tensor, first, (int)strlen(rows->text));
    return nh_merged(body, by_rows, first + 1, (int)strlen(columns->text));
}

/* The terms so far, times the one of that number. */
static term multiply(nh_body *body, const equation *it, const term *left, int number)
{
    const term *right = &it->terms[number];
    labels batch = {""};
    labels rows = {""};
    labels summed = {""};
    labels columns = {""};
    for (int turn = 0; turn < NH_MAX_RANK + LABELS; turn++) {
        const int label = turn < NH_MAX_RANK ? it->result.text[turn] : turn - NH_MAX_RANK;
        if (label == 0 || (turn >= NH_MAX_RANK && strchr(it->result.text, label)))
            continue;
        const bool is_left = strchr(left->axes.text, label);
        const bool is_right = strchr(right->axes.text, label);
        const bool is_kept = is_needed(it, number, label);
        if (is_left && is_right)
            append(is_kept ? &batch : &summed, label);
        else if (is_kept && (is_left || is_right))
            append(is_left ? &rows : &columns, label);
    }
    const value a = as_matrices(body, it, left, &batch, &rows, &summed);
    const value b = as_matrices(body, it, right, &batch, &summed, &columns);
    const labels axes = joined(batch, &rows, &columns);
    const value product = *summed.text ? CALL2(MATMUL, a, b) : MUL(a, b);
    if (strlen(axes.text) > NH_MAX_RANK && body->status == NH_OK)
        body->status = nh_fail(body->err, NH_TOO_LARGE, "this einsum passes the limit of rank %d",
                               NH_MAX_RANK);
    return body->status == NH_OK ? (term){nh_reshaped(body, product, shape_with(it, &axes)), axes}
                                 : (term){0};
}

/* From left to right, with each sum taken as soon as nothing else needs its label. */
NH_DEFINE(einsum, NEEDS(TEXT, equation), TENSOR(a), MAY(OPERAND, b), MAY(OPERAND, c),
          MAY(OPERAND, d), MAY(OPERAND, e), MAY(OPERAND, f))
{
    equation it = {.count = 0};
    if (!read_equation(body, &it, x + 1))
        return NULL;
    if (!nh_is_float(body->dtype) && body->dtype != NH_I64 && has_plain_sum(&it)) {
        body->dtype = NH_I64;
        for (int k = 0; k < it.count; k++)
            it.terms[k].tensor = nh_body_cast(body, it.terms[k].tensor, NH_I64);
    }
    term product = it.terms[0];
    for (int number = 1; number < it.count && product.tensor; number++)
        product = multiply(body, &it, &product, number);
    const value result = product.tensor ? sum_others(body, &it, &product, &it.result).tensor : NULL;
    /* Another order of contraction multiplies an infinity by other numbers. */
    if (result && (it.count > 2 || (it.count == 2 && has_plain_sum(&it))) &&
        nh_is_float(body->dtype))
        HINTED(result, .is_open_unless_finite = true, .has_any_order = it.count > 2);
    return result;
}
