/* Puts the stable form in place of each known naive one on an event's chain. */
#include "lib/case/case.h"
#include "oracles/remedies/match.h"
#include "oracles/remedies/proposal.h"

/* The first row that fits a step is taken. match.h explains the notation. */
/* clang-format off */
static const struct {
    const char *note, *naive, *stable;
} forms[] = {
    {"log_softmax", "log(softmax(x, 0)[...])",                  "log_softmax(x, 0)[...]"},
    {"logsumexp",   "log(exp(y) / sum(exp(x))[...])",           "y - logsumexp(x)[...]"},
    {"logsumexp",   "log(exp(x)[...] / sum(exp(x)))",           "x[...] - logsumexp(x)"},
    {"logsumexp",   "log(sum(exp(x))[...])",                    "logsumexp(x)[...]"},
    {"softplus",    "-log(sigmoid(x)[...])",                    "softplus(-x)[...]"},
    {"softplus",    "log(sigmoid(x)[...])",                     "-softplus(-x)[...]"},
    {"softplus",    "-log(1 - sigmoid(x)[...])",                "softplus(x)[...]"},
    {"softplus",    "log(1 - sigmoid(x)[...])",                 "-softplus(x)[...]"},
    {"softplus",    "log1p(-sigmoid(x))",                       "-softplus(x)"},
    {"softplus",    "log(1 + exp(x))",                          "softplus(x)"},
    {"softplus",    "log1p(exp(x))",                            "softplus(x)"},
    {"the larger exponent taken out", "log(exp(x) + exp(y))",   "maximum(x, y) + log1p(exp(-abs(x - y)))"},
    {"the largest exponent taken out", "log(mean(exp(x)))",
                    "amax(x) + log(mean(exp(x - amax(x, keepdim=True))))"},
    {"a sum of logarithms", "log(prod(x))",                     "sum(log(x))"},
    {"expm1",       "log(1 - exp(x))",                          "log(-expm1(x))"},
    {"log1p",       "log(1 + x)",                               "log1p(x)"},
    {"log1p",       "log(1 - x)",                               "log1p(-x)"},

    {"softmax",     "exp(x) / sum(exp(x), keepdim=True)",       "softmax(x, 0)"},
    {"logsumexp",   "exp(y) / sum(exp(x))[...]",                "exp(y - logsumexp(x)[...])"},
    {"logsumexp",   "exp(x)[...] / sum(exp(x))",                "exp(x[...] - logsumexp(x))"},
    {"sigmoid",     "exp(x) / (1 + exp(x))",                    "sigmoid(x)"},
    {"sigmoid",     "1 / (1 + exp(-x))",                        "sigmoid(x)"},
    {"sigmoid",     "1 / (1 + exp(x))",                         "sigmoid(-x)"},
    {"sigmoid",     "exp(x) / (exp(x) + exp(y))",               "sigmoid(x - y)"},
    {"sigmoid",     "1 - sigmoid(x)",                           "sigmoid(-x)"},
    {"silu",        "x / (1 + exp(-x))",                        "silu(x)"},
    {"tanh",        "(exp(x) - exp(-x)) / (exp(x) + exp(-x))",  "tanh(x)"},
    {"tanh",        "(exp(2 * x) - 1) / (exp(2 * x) + 1)",      "tanh(x)"},
    {"tanh",        "(1 - exp(-2 * x)) / (1 + exp(-2 * x))",    "tanh(x)"},
    {"tanh",        "(exp(x) - 1) / (exp(x) + 1)",              "tanh(x / 2)"},
    {"one exp",     "exp(x) / exp(y)",                          "exp(x - y)"},
    {"one exp",     "exp(x) * exp(y)",                          "exp(x + y)"},
    {"expm1",       "exp(x) - 1",                               "expm1(x)"},
    {"expm1",       "1 - exp(x)",                               "-expm1(x)"},

    {"var",         "mean(x ** 2) - mean(x) ** 2",              "var(x, correction=0)"},
    {"var",         "mean(x ** 2, keepdim=True) - mean(x, keepdim=True) ** 2",
                    "var(x, correction=0, keepdim=True)"},
    {"norm",        "sqrt(sum(x ** 2)[...])",                   "norm(x)[...]"},
    {"rms_norm",    "x * rsqrt(mean(x ** 2, keepdim=True) + c)", "rms_norm(x)"},
    {"rms_norm",    "x / sqrt(mean(x ** 2, keepdim=True) + c)", "rms_norm(x)"},
    {"the squares factored",    "x ** 2 - y ** 2",              "(x - y) * (x + y)"},
    {"the half-angle form",     "1 - cos(x)",                   "2 * sin(x / 2) ** 2"},
    {"the scale applied first", "(x @ y) * c",                  "(x * c) @ y"},
    {"the scale applied first", "(x @ y) / c",                  "(x / c) @ y"},
};
/* clang-format on */

static nh_status parse_form(nh_identity *out, int row, nh_arena *arena, nh_error *err)
{
    static const float zeros[2];
    const nh_tensor vector = {NH_F32, {1, {2}}, zeros};
    const nh_named_tensor variables[NH_VARIABLE_COUNT] = {
        [NH_X] = {"x", vector}, [NH_Y] = {"y", vector}, [NH_C] = {"c", {NH_F32, {0}, zeros}}};
    const nh_label text =
        nh_label_format("naive = %s; stable = %s", forms[row].naive, forms[row].stable);
    nh_case parsed;
    NH_TRY(nh_case_parse(&parsed, text.text,
                         &(nh_parse_options){variables, .input_count = NH_VARIABLE_COUNT}, arena,
                         err));
    NH_TRY(nh_case_find(&out->naive, &parsed, "naive", err));
    return nh_case_find(&out->stable, &parsed, "stable", err);
}

static nh_status parse_forms(nh_identities *out, nh_proposal *proposal, nh_error *err)
{
    nh_identity *list = proposal->state;
    if (!list) {
        NH_TRY(NH_NEW(list, NH_COUNT(forms), proposal->program.arena, err));
        for (int row = 0; row < NH_COUNT(forms); row++)
            NH_TRY(parse_form(&list[row], row, proposal->program.arena, err));
        proposal->state = list;
    }
    *out = (nh_identities){list, NH_COUNT(forms)};
    return NH_OK;
}

typedef struct {
    nh_proposal *proposal;
    const nh_step *draft; /* of the step that is replaced */
    nh_dtype dtype;       /* of that step */
    nh_match match;
    nh_error *err;
} builder;

static nh_status add(const nh_step **out, const builder *self, nh_step part)
{
    return nh_proposal_add(out, self->proposal, self->draft, part, self->err);
}

static nh_step cast_to(nh_dtype dtype, const nh_step *operand)
{
    return (nh_step){NH_OP_CAST, .operands = {operand},
                     .args = {.dtype = dtype, .has_dtype = true}};
}

/* Where the naive form was cast up half way, the stable one works in the wider dtype throughout. */
static nh_status build_variable(const nh_step **out, const builder *self, int variable)
{
    *out = self->proposal->copies[self->match.variables[variable].step->index];
    const nh_dtype own = (*out)->dtype;
    if (variable == NH_C || nh_step_is_literal(*out) ||
        (nh_is_float(own) && nh_dtypes[own].size >= nh_dtypes[self->dtype].size))
        return NH_OK;
    return add(out, self, cast_to(self->dtype, *out));
}

/* Takes the views that the naive form had again, from `*out`. */
static nh_status build_views(const nh_step **out, const builder *self)
{
    const nh_step *view = self->match.view;
    int count = 0;
    for (const nh_step *step = view; step != view->storage; step = step->operands[0])
        count++;
    while (count-- > 0) {
        const nh_step *step = view;
        for (int i = 0; i < count; i++)
            step = step->operands[0];
        NH_TRY(add(out, self, (nh_step){step->op, .operands = {*out}, .args = step->args}));
    }
    return NH_OK;
}

/* Gives a reduction or a composite the dimensions that the naive form worked along. */
static nh_status set_dimensions(nh_step *part, const builder *self)
{
    const nh_step *reduction = self->match.reduction;
    const unsigned axes = self->match.axes;
    const int last = nh_step_shape(reduction->operands[0])->rank - 1;
    for (const nh_parameter *it = nh_step_op(part)->parameters; it->name; it++) {
        if ((it->kind == NH_TAKES_DIM && __builtin_popcount(axes) != 1) ||
            (it->kind == NH_TAKES_SIZES && (last < 0 || axes != 1U << last)))
            return nh_fail(self->err, NH_BAD_SHAPE, "the op cannot work along these dimensions");
        if (it->kind == NH_TAKES_DIM && reduction->args.shape.rank != 1)
            part->args.shape = (nh_shape){1, {__builtin_ctz(axes)}};
        else if (it->kind == NH_TAKES_DIM || it->kind == NH_TAKES_DIMS)
            part->args.shape = reduction->args.shape;
        else if (it->kind == NH_TAKES_KEEPDIM)
            part->args.keepdim |= reduction->args.keepdim;
    }
    return NH_OK;
}

static nh_status build(const nh_step **out, const builder *self, const nh_step *formula)
{
    if (nh_is_variable(formula))
        return build_variable(out, self, formula->index);
    if (nh_step_is_subscript(formula)) {
        NH_TRY(build(out, self, formula->operands[0]));
        return build_views(out, self);
    }
    nh_step part = {formula->op, .args = formula->args};
    for (int k = 0; k < formula->operand_count; k++)
        NH_TRY(build(&part.operands[k], self, formula->operands[k]));
    if (self->match.reduction && formula->operand_count == 1)
        NH_TRY(set_dimensions(&part, self));
    if (formula->op == NH_OP_RMS_NORM) {
        const nh_step *eps = self->match.variables[NH_C].step;
        part.args.number = nh_step_op(eps)->typed(eps, 0);
        part.args.has_number = true;
    }
    return add(out, self, part);
}

/* The step keeps its shape and dtype, so that all that follows means what it did. */
static nh_status replace(nh_step *draft, const nh_step *original, const builder *self,
                         const nh_step *formula)
{
    const nh_step *result = NULL;
    NH_TRY(build(&result, self, formula));
    if (!nh_shape_equal(nh_step_shape(result), nh_step_shape(original)))
        return nh_fail(self->err, NH_BAD_SHAPE, "the stable form has another shape");
    const nh_step last = result->dtype == self->dtype ? *result : cast_to(self->dtype, result);
    nh_draft_replace(draft, &last);
    return NH_OK;
}

nh_status nh_propose_stable_form(nh_step *draft, const nh_step *original, nh_proposal *proposal,
                                 nh_error *err)
{
    if (!proposal->ailment->suspects[original->index])
        return NH_OK;
    nh_identities identities;
    NH_TRY(parse_forms(&identities, proposal, err));
    builder self = {proposal, draft, original->dtype, .err = err};
    for (int row = 0; !proposal->notes[original->index] && row < identities.count; row++) {
        if (!nh_match_formula(&self.match, identities.list[row].naive, original,
                              proposal->ailment->events->trace, identities))
            continue;
        const nh_status status = replace(draft, original, &self, identities.list[row].stable);
        if (status == NH_NO_MEMORY)
            return status;
        proposal->notes[original->index] = status == NH_OK ? forms[row].note : NULL;
    }
    return NH_OK;
}
