#include "oracles/remedies/match.h"

#include <assert.h>

#include "lib/reference/kernels.h"

/* How far two expressions that are spelt out twice are compared. */
enum { DEEPEST_COMPARISON = 6 };

typedef struct {
    const nh_trace *trace;
    nh_identities identities;
    int root;
    nh_match found; /* so far; an alternative that fails restores it */
} matcher;

static bool match(matcher *self, const nh_step *formula, nh_reading at);

bool nh_step_is_constant(double *out, const nh_step *step)
{
    if (!nh_step_has(step, NH_CONSTANT) &&
        (!nh_step_is_listed(step) || nh_step_element_count(step) != 1))
        return false;
    const nh_number number = nh_step_op(step)->typed(step, 0);
    *out = nh_scalar_real(number.dtype, number.value);
    return true;
}

/* The last write to the step's storage before it is read, or NULL. */
static const nh_step *last_write(const nh_trace *trace, nh_reading at)
{
    const nh_step *storage = at.step->storage;
    if (!trace->holders[storage->index])
        return NULL;
    for (int i = at.reader - 1; i > storage->index; i--) {
        const nh_step *step = trace->program->steps[i];
        if (step->target && step->target->storage == storage)
            return step;
    }
    return NULL;
}

static nh_reading operand_of(const nh_step *step, int k)
{
    return (nh_reading){step->operands[k], step->index};
}

static bool keeps_value(const nh_step *step)
{
    const bool casts = nh_step_op(step)->traits & NH_CASTS;
    return (nh_step_is_clone(step) || (casts && nh_is_float(step->dtype))) &&
           !step->args.saturate &&
           nh_shape_equal(nh_step_shape(step), nh_step_shape(step->operands[0]));
}

/* Goes back through casts, copies and whole writes, to the step that computed the value. That is
 * NULL if only a part was written. */
static const nh_step *maker_of(const nh_trace *trace, nh_reading at)
{
    for (;;) {
        const nh_step *write = last_write(trace, at);
        if (write && write->target != at.step)
            return NULL;
        const nh_step *step = write ? write : at.step;
        if (!keeps_value(step))
            return step;
        at = operand_of(step, 0);
    }
}

static bool is_number(const nh_trace *trace, nh_reading at, double wanted)
{
    const nh_step *step = maker_of(trace, at);
    double value = 0;
    return step && nh_step_is_constant(&value, step) && value == wanted;
}

static bool is_same_layout(const nh_layout *a, const nh_layout *b)
{
    return nh_shape_equal(&a->shape, &b->shape) && a->offset == b->offset &&
           memcmp(a->strides, b->strides, (size_t)a->shape.rank * sizeof *a->strides) == 0;
}

static unsigned axes_of(const nh_step *reduction)
{
    const int rank = nh_step_shape(reduction->operands[0])->rank;
    const nh_shape *dims = &reduction->args.shape;
    unsigned axes = dims->rank == 0 ? (1U << rank) - 1 : 0;
    for (int i = 0; i < dims->rank; i++)
        axes |= 1U << (rank > 0 ? (dims->dims[i] + rank) % rank : 0);
    return axes;
}

static bool is_reduction(const nh_step *step)
{
    return step->operand_count == 1 && step->access.terms.rank > 0;
}

static bool is_same_value(const nh_trace *trace, nh_reading left, nh_reading right, int depth)
{
    if (left.step == right.step)
        return last_write(trace, left) == last_write(trace, right);
    const nh_step *a = maker_of(trace, left);
    const nh_step *b = maker_of(trace, right);
    double value = 0;
    if (!a || !b || a == b)
        return a && b;
    if (depth == 0 || a->op != b->op || a->operand_count != b->operand_count ||
        !is_same_layout(&a->layout, &b->layout))
        return false;
    if (nh_step_op(a)->form == NH_INPUT)
        return nh_step_is_constant(&value, a) && is_number(trace, right, value);
    if (nh_step_op(a)->form == NH_VIEW)
        return a->storage == b->storage;
    bool is_same = (is_reduction(a) ? axes_of(a) == axes_of(b) : nh_step_op(a)->form == NH_MAP) &&
                   a->dtype == b->dtype && a->args.saturate == b->args.saturate;
    for (int k = 0; is_same && k < a->operand_count; k++)
        is_same = is_same_value(trace, operand_of(a, k), operand_of(b, k), depth - 1);
    return is_same;
}

const nh_step *nh_squared_operand(const nh_step *step, const nh_trace *trace)
{
    const bool is_square =
        step->op == NH_OP_MUL
            ? is_same_value(trace, operand_of(step, 0), operand_of(step, 1), DEEPEST_COMPARISON)
            : nh_step_has(step, NH_RAISES) && is_number(trace, operand_of(step, 1), 2);
    return is_square ? step->operands[0] : NULL;
}

static bool match_variable(matcher *self, int variable, nh_reading at)
{
    nh_reading *bound = &self->found.variables[variable];
    double value = 0;
    if (bound->step)
        return is_same_value(self->trace, *bound, at, DEEPEST_COMPARISON);
    *bound = at;
    if (variable == NH_C &&
        (!nh_step_is_constant(&value, at.step) || nh_step_shape(at.step)->rank > 0))
        return false;
    return last_write(self->trace, at) ==
           last_write(self->trace, (nh_reading){at.step, self->root});
}

/* Passes over views, and the casts between them. `out` is what they show. */
static bool pass_views(nh_reading *out, const nh_step **view, const nh_trace *trace, nh_reading at)
{
    *view = maker_of(trace, at);
    if (!*view)
        return false;
    *out = nh_step_op(*view)->form == NH_VIEW ? (nh_reading){(*view)->storage, (*view)->index} : at;
    return true;
}

static bool match_views(matcher *self, const nh_step *formula, nh_reading at)
{
    const nh_step *view = NULL;
    if (!pass_views(&at, &view, self->trace, at))
        return false;
    self->found.view = view;
    return match(self, formula->operands[0], at);
}

/* Whether `view`, broadcast against the reduction's operand, puts each result beside the elements
 * that it came from. A sum over the rows of a square matrix does not, without keepdim. */
static bool lines_up(const nh_layout *view, const nh_step *reduction)
{
    const nh_shape *whole = nh_step_shape(reduction->operands[0]);
    const unsigned axes = axes_of(reduction);
    bool fits = view->offset == 0 && nh_shape_stretches_to(&view->shape, whole);
    int64_t dense_stride = 1;
    assert(whole->rank >= 0 && whole->rank <= NH_MAX_RANK);
    for (int axis = whole->rank - 1; fits && axis >= 0; axis--) {
        const int own = axis - (whole->rank - view->shape.rank);
        const int64_t stride = own >= 0 && view->shape.dims[own] > 1 ? view->strides[own] : 0;
        const bool varies = !(axes & (1U << axis)) && whole->dims[axis] > 1;
        fits = stride == (varies ? dense_stride : 0);
        dense_stride *= varies ? whole->dims[axis] : 1;
    }
    return fits;
}

static bool match_along(matcher *self, const nh_step *formula, const nh_step *step)
{
    const nh_step *first = self->found.reduction;
    const bool is_unlike = first && !formula->args.keepdim &&
                           !nh_shape_equal(nh_step_shape(first), nh_step_shape(step));
    if (is_unlike || (first && self->found.axes != axes_of(step)))
        return false;
    self->found.reduction = step;
    self->found.axes = axes_of(step);
    return match(self, formula->operands[0], operand_of(step, 0));
}

/* The sum in sum(x) / n, where n counts its terms. */
static const nh_step *sum_behind_mean(const nh_trace *trace, const nh_step *step)
{
    const nh_step *sum = nh_step_is_quotient(step) ? maker_of(trace, operand_of(step, 0)) : NULL;
    const bool is_mean =
        sum && sum->op == NH_OP_SUM && nh_shape_equal(nh_step_shape(sum), nh_step_shape(step)) &&
        is_number(trace, operand_of(step, 1), (double)nh_shape_count(&sum->access.terms));
    return is_mean ? sum : NULL;
}

static bool match_reduction(matcher *self, const nh_step *formula, nh_reading at)
{
    const nh_step *view = NULL;
    if (formula->args.keepdim && !pass_views(&at, &view, self->trace, at))
        return false;
    const nh_step *step = maker_of(self->trace, at);
    const nh_sum *wanted = nh_step_op(formula)->sum;
    if (step && step->op != formula->op)
        step =
            wanted && wanted->finish == NH_FINISH_MEAN ? sum_behind_mean(self->trace, step) : NULL;
    return step && (!view || lines_up(&view->layout, step)) && match_along(self, formula, step);
}

static bool match_pair(matcher *self, const nh_step *formula, nh_reading a, nh_reading b)
{
    const nh_match before = self->found;
    if (match(self, formula->operands[0], a) && match(self, formula->operands[1], b))
        return true;
    self->found = before;
    return false;
}

/* The operand of `function`, if the step calls that or spells it with an operator and a number.
 * Otherwise its step is NULL. */
static nh_reading argument_of(const nh_trace *trace, nh_op function, const nh_step *step)
{
    static const struct {
        nh_op function, infix;
        int place; /* of the number */
        double number;
    } spellings[] = {
        {NH_OP_NEG, NH_OP_MUL, 0, -1},        {NH_OP_NEG, NH_OP_MUL, 1, -1},
        {NH_OP_NEG, NH_OP_SUB, 0, 0},         {NH_OP_SQRT, NH_OP_POW, 1, 0.5},
        {NH_OP_RSQRT, NH_OP_POW, 1, -0.5},    {NH_OP_EXP, NH_OP_POW, 0, 0x1.5BF0A8B145769p1},
        {NH_OP_RECIPROCAL, NH_OP_POW, 1, -1}, {NH_OP_RECIPROCAL, NH_OP_DIV, 0, 1},
    };
    if (step && step->op == function)
        return operand_of(step, 0);
    for (int i = 0; step && i < NH_COUNT(spellings); i++) {
        if (spellings[i].function == function && spellings[i].infix == step->op &&
            is_number(trace, operand_of(step, spellings[i].place), spellings[i].number))
            return operand_of(step, 1 - spellings[i].place);
    }
    return (nh_reading){0};
}

/* a / b, also as a * (1 / b). */
static bool match_quotient(matcher *self, const nh_step *formula, const nh_step *step)
{
    double numerator = 0;
    const nh_reading inverted = argument_of(self->trace, NH_OP_RECIPROCAL, step);
    if (inverted.step && nh_step_is_constant(&numerator, formula->operands[0]))
        return numerator == 1 && match(self, formula->operands[1], inverted);
    for (int k = 0; step->op == NH_OP_MUL && k < 2; k++) {
        const nh_reading divisor =
            argument_of(self->trace, NH_OP_RECIPROCAL, maker_of(self->trace, operand_of(step, k)));
        if (divisor.step && match_pair(self, formula, operand_of(step, 1 - k), divisor))
            return true;
    }
    return nh_step_is_quotient(step) &&
           match_pair(self, formula, operand_of(step, 0), operand_of(step, 1));
}

static bool match_naive_forms(matcher *self, const nh_step *formula, nh_reading at)
{
    const nh_match before = self->found;
    for (int i = 0; formula->operands[0]->index == NH_X && i < self->identities.count; i++) {
        const nh_identity *identity = &self->identities.list[i];
        if (identity->stable->op != formula->op || identity->stable->operands[0]->index != NH_X)
            continue;
        if (match(self, identity->naive, at))
            return true;
        self->found = before;
    }
    return false;
}

static bool match_function(matcher *self, const nh_step *formula, const nh_step *step)
{
    if (step->op == formula->op && nh_op_takes(nh_step_op(step), NH_TAKES_DIM))
        return match_along(self, formula, step);
    const nh_reading argument = argument_of(self->trace, formula->op, step);
    return argument.step ? match(self, formula->operands[0], argument)
                         : match_naive_forms(self, formula, (nh_reading){step, step->index + 1});
}

static bool match_operator(matcher *self, const nh_step *formula, const nh_step *step)
{
    double exponent = 0;
    if (nh_step_has(formula, NH_RAISES) && nh_step_is_constant(&exponent, formula->operands[1]) &&
        exponent == 2)
        return nh_squared_operand(step, self->trace) &&
               match(self, formula->operands[0], operand_of(step, 0));
    if (nh_step_is_quotient(formula))
        return match_quotient(self, formula, step);
    if (step->op != formula->op || step->args.has_dtype)
        return false;
    const bool commutes = nh_step_has(step, NH_COMMUTES);
    return match_pair(self, formula, operand_of(step, 0), operand_of(step, 1)) ||
           (commutes && match_pair(self, formula, operand_of(step, 1), operand_of(step, 0)));
}

/* The recursion follows the formula, so its depth does not depend on the program. */
static bool match(matcher *self, const nh_step *formula, nh_reading at)
{
    double number = 0;
    if (nh_is_variable(formula))
        return match_variable(self, formula->index, at);
    if (nh_step_is_constant(&number, formula))
        return is_number(self->trace, at, number);
    if (nh_step_is_subscript(formula))
        return match_views(self, formula, at);
    if (is_reduction(formula))
        return match_reduction(self, formula, at);
    const nh_step *step = maker_of(self->trace, at);
    return step && (formula->operand_count == 1 ? match_function(self, formula, step)
                                                : match_operator(self, formula, step));
}

bool nh_match_formula(nh_match *out, const nh_step *formula, const nh_step *root,
                      const nh_trace *trace, nh_identities identities)
{
    matcher self = {trace, identities, .root = root->index};
    const bool matches = nh_is_float(root->dtype) && nh_op_computes(nh_step_op(root)) &&
                         !keeps_value(root) &&
                         match(&self, formula, (nh_reading){root, root->index + 1});
    *out = self.found;
    return matches;
}
