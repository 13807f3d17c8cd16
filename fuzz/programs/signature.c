#include "fuzz/programs/signature.h"

#include "fuzz/programs/cost.h"
#include "lib/program/rules.h"

/* A row that is repeated is drawn more often. */
/* clang-format off */
static const nh_signature elementwise[] = {
    {{""},    "",    "",    false},
    {{"i"},   "i",   "i",   false},
    {{"i"},   "i",   "i",   false},
    {{"i"},   "i",   "i",   false},
    {{"i"},   "i",   "i",   false},
    {{"i"},   "i",   "i",   false},
    {{"i"},   "i",   "i",   false},
    {{"ij"},  "ij",  "ij",  false},
    {{"ij"},  "ij",  "ij",  true},
    {{"ijk"}, "ijk", "ijk", false},
};
static const nh_signature products[] = {
    {{"ij", "jk"}, "ik", "ijk", true},
    {{"ij", "jk"}, "ik", "ijk", true},
    {{"ij", "jk"}, "ik", "ijk", true},
    {{"ij", "jk"}, "ik", "ijk", true},
    {{"ij", "jk"}, "ik", "ijk", true},
    {{"ij", "jk"}, "ik", "ijk", true},
    {{"ij", "jk"}, "ik", "ijk", true},
    {{"ij", "j"},  "i",  "ij",  true},
    {{"i",  "ij"}, "j",  "ij",  true},
    {{"i",  "i"},  "",   "i",   false},
    {{"i",  "i"},  "",   "i",   false},
};
static const nh_signature outer_product = {{"i", "j"},         "ij", "ij",  false};
static const nh_signature linear_system = {{"ii", "ij"},       "ij", "iij", true};
static const nh_signature keyed_lookup  = {{"ik", "jk", "jl"}, "ij", "ijk", true};
/* clang-format on */

int nh_op_tensor_count(const nh_op_info *op)
{
    int count = 0;
    while (op->parameters[count].name && op->parameters[count].kind <= NH_TAKES_TENSORS)
        count++;
    return count;
}

const nh_signature *nh_draw_signature(const nh_op_info *op, nh_random *random)
{
    if (nh_op_multiplies_matrices(op))
        return &NH_RANDOM_PICK(random, products);
    if (op->shape_rule == nh_shape_outer)
        return &outer_product;
    if (nh_op_takes(op, NH_TAKES_UPPER))
        return &linear_system;
    if (op->form == NH_COMPOSITE && nh_op_tensor_count(op) > 2)
        return &keyed_lookup;
    return &NH_RANDOM_PICK(random, elementwise);
}

nh_shape nh_axes_shape(const nh_axes *axes, const char *letters)
{
    nh_shape shape = {0};
    for (; *letters; letters++)
        shape.dims[shape.rank++] = axes->sizes[*letters - 'i'];
    return shape;
}

static double count_of(const nh_axes *axes, const char *letters)
{
    double count = 1;
    for (; *letters; letters++)
        count *= (double)axes->sizes[*letters - 'i'];
    return count;
}

double nh_axes_cost(const nh_axes *axes, const nh_signature *signature, const nh_op_info *op,
                    bool is_exact)
{
    enum { EXACT_DISCOUNT = 4 };
    double cost = count_of(axes, signature->result) * nh_element_cost(op) +
                  count_of(axes, signature->terms) * nh_term_cost(op);
    cost /= is_exact && op->form == NH_SUM ? EXACT_DISCOUNT : 1;
    for (int k = 0; k < nh_op_tensor_count(op); k++) {
        const char *letters = signature->operands[k] ? signature->operands[k] : signature->result;
        cost += count_of(axes, letters) * 2 * NH_INPUT_ELEMENT_COST; /* with writes and gaps */
    }
    return cost;
}

static int axis_count(const nh_signature *signature)
{
    int count = 0;
    for (int k = 0; k < NH_MAX_OPERANDS && signature->operands[k]; k++) {
        for (const char *letter = signature->operands[k]; *letter; letter++)
            count = *letter - 'i' < count ? count : *letter - 'i' + 1;
    }
    return count;
}

nh_axes nh_draw_axes(const nh_signature *signature, const nh_shape *first, nh_reach reach,
                     nh_random *random)
{
    nh_axes axes = {{0}};
    nh_draw_sizes(axes.sizes, axis_count(signature), reach, random);
    for (int axis = 0; first && axis < first->rank; axis++)
        axes.sizes[signature->operands[0][axis] - 'i'] = first->dims[axis];
    return axes;
}
