/* Calls that mean more, or less, in PyTorch or NumPy than the function that they are spelt for.
 * What those accept and nanhound lacks is NH_BAD_SYNTAX, so that `expect error` cannot pass on it.
 */
#include "lib/case/call.h"

enum { BY_KEYWORD_ONLY = -1 };

typedef nh_status dialect(nh_value *out, nh_parser *parser, nh_call_site *site);

static nh_argument *find(const nh_call_site *site, const char *keyword, int position)
{
    for (int i = 0; i < site->count; i++) {
        nh_argument *given = &site->arguments[i];
        if (given->keyword.length ? nh_word_is(given->keyword, keyword) : i == position)
            return given;
    }
    return NULL;
}

/* The argument's value, or None. */
static nh_value peek(const nh_call_site *site, const char *keyword, int position)
{
    const nh_argument *given = find(site, keyword, position);
    return given ? given->value : (nh_value){.type = NH_VALUE_NONE, .loc = site->loc};
}

/* As peek, and removes the argument, which moves those after it up. */
static nh_value take(nh_call_site *site, const char *keyword, int position)
{
    const nh_value value = peek(site, keyword, position);
    nh_argument *given = find(site, keyword, position);
    if (given)
        memmove(given, given + 1,
                (size_t)(site->arguments + --site->count - given) * sizeof *given);
    return value;
}

static nh_status give(nh_call_site *site, nh_parser *parser, const char *keyword, nh_value value)
{
    const nh_word word = nh_word_of(keyword);
    return nh_call_push(site, parser, (nh_argument){word, word, value.loc, value});
}

static bool is_text(const nh_value *value, const char *text)
{
    return value->type == NH_VALUE_STRING && strcmp(value->string, text) == 0;
}

static bool is_number(const nh_value *value, double number)
{
    return value->type == NH_VALUE_NUMBER &&
           nh_scalar_real(value->number.dtype, value->number.value) == number;
}

static nh_shape shape_of(nh_value value)
{
    return value.type == NH_VALUE_TENSOR ? *nh_step_shape(value.tensor) : (nh_shape){0};
}

static nh_status convert(nh_value *value, nh_parser *parser, nh_dtype dtype, nh_loc loc)
{
    nh_step draft = {.op = NH_OP_CAST, .args = {.dtype = dtype, .has_dtype = true}};
    NH_TRY(nh_value_operand(&draft.operands[0], parser, value));
    return draft.operands[0]->dtype == dtype ? NH_OK : nh_parser_add(value, parser, &draft, loc);
}

/* dtype= casts the input first. */
static nh_status apply_dtype(nh_parser *parser, nh_call_site *site, int position)
{
    const nh_value given = take(site, "dtype", position);
    nh_argument *input = find(site, "input", 0);
    nh_dtype dtype = NH_F32;
    if (given.type == NH_VALUE_NONE || !input)
        return NH_OK;
    NH_TRY(nh_value_dtype(&dtype, parser, &given));
    return convert(&input->value, parser, dtype, given.loc);
}

static nh_status call_softmax(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    NH_TRY(apply_dtype(parser, site, 2));
    return nh_call_plainly(out, parser, site);
}

/* The order 2 of torch.norm and vector_norm is that of the elements as one vector, but
 * linalg.norm's is a matrix's largest singular value. */
static nh_status call_norm(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    nh_argument *order = find(site, "p", 1);
    const nh_value dim = peek(site, "dim", 2);
    const int reduced = dim.type == NH_VALUE_NONE   ? shape_of(peek(site, "input", 0)).rank
                        : dim.type == NH_VALUE_LIST ? dim.list.count
                                                    : 1;
    if (order && nh_word_is(site->written, "norm")) {
        const bool is_linalg =
            strcmp(site->module, "linalg") == 0 || nh_word_is(order->written, "ord");
        if (is_text(&order->value, "fro"))
            order->value.type = NH_VALUE_NONE;
        else if (is_linalg && reduced > 1 && order->value.type != NH_VALUE_NONE)
            return nh_fail_at(parser->err, NH_BAD_SYNTAX, order->value.loc,
                              "nanhound has no matrix norm but \"fro\" (ord=2 is the spectral "
                              "norm); for the 2-norm of the elements, leave the order out");
    }
    NH_TRY(apply_dtype(parser, site, BY_KEYWORD_ONLY));
    return nh_call_plainly(out, parser, site);
}

/* clamp_min and clamp_max. */
static nh_status call_one_sided(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    const char *side = nh_word_is(site->written, "clamp_min") ? "min" : "max";
    const nh_value bound = take(site, side, 1);
    if (bound.type == NH_VALUE_NONE || site->count != 1)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, site->loc,
                          "clamp_%s takes a tensor and its %s; clamp(x, min=, max=) takes either "
                          "bound or both",
                          side, side);
    NH_TRY(give(site, parser, side, bound));
    return nh_call_plainly(out, parser, site);
}

static nh_status call_div(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    const nh_value mode = take(site, "rounding_mode", BY_KEYWORD_ONLY);
    if (is_text(&mode, "floor"))
        site->name = nh_word_of("floor_divide");
    else if (mode.type != NH_VALUE_NONE)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, mode.loc,
                          "nanhound has no rounding_mode but \"floor\" and None");
    return nh_call_plainly(out, parser, site);
}

static bool is_bool(nh_value value)
{
    return value.type == NH_VALUE_TENSOR
               ? value.tensor->dtype == NH_BOOL
               : value.type == NH_VALUE_NUMBER && value.number.dtype == NH_BOOL;
}

/* As in PyTorch, sub(a, b, alpha=s) is add(a, b, alpha=-s). A bool operand is left for sub to
 * refuse, and a bool alpha for add. */
static nh_status call_sub(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    nh_value alpha = take(site, "alpha", 2);
    if (alpha.type == NH_VALUE_NONE || is_bool(peek(site, "input", 0)) ||
        is_bool(peek(site, "other", 1)))
        return nh_call_plainly(out, parser, site);
    if (alpha.type == NH_VALUE_NUMBER && !is_bool(alpha))
        NH_TRY(nh_apply_operator(&alpha, parser, NH_OP_NEG, alpha, NULL, alpha.loc));
    site->name = nh_word_of("add");
    NH_TRY(give(site, parser, "alpha", alpha));
    return nh_call_plainly(out, parser, site);
}

/* mm, mv, bmm and torch.dot are matmul of these ranks alone, and never broadcast. */
static nh_status call_of_ranks(nh_value *out, nh_parser *parser, const nh_call_site *site,
                               int left_rank, int right_rank)
{
    const nh_shape left = shape_of(peek(site, "input", 0));
    const nh_shape right = shape_of(peek(site, "other", 1));
    NH_TRY(nh_call_plainly(out, parser, site));
    if (left.rank == left_rank && right.rank == right_rank &&
        (left.rank < 3 || left.dims[0] == right.dims[0]))
        return NH_OK;
    return nh_fail_at(parser->err, NH_BAD_SHAPE, site->loc,
                      "%s needs ranks %d and %d%s, not the shapes %s and %s; matmul takes these",
                      nh_word_label(site->written).text, left_rank, right_rank,
                      left_rank == 3 ? " with equal batches" : "", nh_shape_label(&left).text,
                      nh_shape_label(&right).text);
}

static nh_status call_mm(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    return call_of_ranks(out, parser, site, 2, 2);
}

static nh_status call_mv(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    return call_of_ranks(out, parser, site, 2, 1);
}

static nh_status call_bmm(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    return call_of_ranks(out, parser, site, 3, 3);
}

static nh_status call_dot(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    if (strcmp(site->module, "torch") == 0)
        return call_of_ranks(out, parser, site, 1, 1);
    const int left = shape_of(peek(site, "input", 0)).rank;
    const int right = shape_of(peek(site, "other", 1)).rank;
    if (left < 1 || left > 2 || right < 1 || right > 2)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, site->loc,
                          "dot takes two vectors or matrices here; write @ for batches of "
                          "matrices, or * for a scalar");
    return nh_call_plainly(out, parser, site);
}

/* np.var divides by n, where PyTorch divides by n - 1. */
static nh_status call_var(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    const nh_argument *correction = find(site, "correction", 2);
    bool is_unbiased = false;
    if (correction && nh_word_is(correction->written, "unbiased"))
        NH_TRY(nh_value_flag(&is_unbiased, parser, &correction->value));
    if (!correction && (site->follows_numpy || strcmp(site->module, "np") == 0))
        NH_TRY(give(site, parser, "correction", nh_integer_value(0, site->loc)));
    return nh_call_plainly(out, parser, site);
}

/* NumPy's takes the order of all the dimensions. */
static nh_status call_transpose(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    if (peek(site, "shape", 1).type == NH_VALUE_LIST || site->count > 3)
        site->name = nh_word_of("permute");
    return nh_call_plainly(out, parser, site);
}

static nh_status call_view(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    const nh_value dtype = peek(site, "dtype", 1);
    const nh_value input = peek(site, "input", 0);
    const nh_step *source = NULL;
    nh_dtype to = NH_BOOL;
    if (dtype.type != NH_VALUE_DTYPE && dtype.type != NH_VALUE_STRING)
        return nh_call_plainly(out, parser, site);
    if (site->count != 2)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, site->loc,
                          "view takes a tensor and a dtype, or a tensor and a shape");
    NH_TRY(nh_value_operand(&source, parser, &input));
    NH_TRY(nh_value_dtype(&to, parser, &dtype));
    return nh_view_bits(out, parser, source, to, !site->follows_numpy, site->loc);
}

static nh_status call_pad(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    if (site->is_numpy)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, site->loc,
                          "nanhound has PyTorch's pad, whose ends run from the last dimension to "
                          "the first; write pad(x, [left, right, top, bottom], value=0)");
    const nh_value mode = take(site, "mode", 2);
    if (mode.type != NH_VALUE_NONE && !is_text(&mode, "constant"))
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, mode.loc,
                          "nanhound's pad has no mode but \"constant\", and its value comes after "
                          "that; for another mode, cat() slices");
    return nh_call_plainly(out, parser, site);
}

/* asarray and as_tensor copy a tensor only to change its dtype. */
static nh_status call_as_tensor(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    if (site->count && !site->arguments[0].keyword.length &&
        site->arguments[0].value.type == NH_VALUE_TENSOR)
        site->name = nh_word_of("to");
    return nh_call_plainly(out, parser, site);
}

/* PyTorch takes any trailing sizes, so more than one is a lack and not a mismatch. */
static nh_status check_one_size(nh_parser *parser, const nh_call_site *site)
{
    const nh_value sizes = peek(site, "normalized_shape", 1);
    if (sizes.type != NH_VALUE_LIST || sizes.list.count < 2)
        return NH_OK;
    return nh_fail_at(parser->err, NH_BAD_SYNTAX, sizes.loc,
                      "%s works over the last dimension alone here; flatten the others into it",
                      nh_word_label(site->name).text);
}

/* Multiplies by the weight or adds the bias, if it was given. */
static nh_status apply_affine(nh_value *value, nh_parser *parser, nh_op op, const nh_value *factor)
{
    if (factor->type == NH_VALUE_NONE)
        return NH_OK;
    const nh_shape whole = shape_of(*value);
    const nh_shape given = shape_of(*factor);
    if (given.rank != 1 || given.dims[0] != whole.dims[whole.rank - 1])
        return nh_fail_at(parser->err, NH_BAD_SHAPE, factor->loc,
                          "the %s must be a vector as long as the last dimension of %s, not %s",
                          nh_ops[op].traits & NH_MULTIPLIES ? "weight" : "bias",
                          nh_shape_label(&whole).text, nh_value_label(factor).text);
    return nh_apply_operator(value, parser, op, *value, factor, factor->loc);
}

/* layer_norm(x, sizes, weight, bias, eps) and rms_norm(x, sizes, weight, eps). As in PyTorch's
 * kernels, f16 and bf16 are widened until the bias is added. A number in third place is the eps. */
static nh_status call_normalization(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    NH_TRY(check_one_size(parser, site));
    nh_argument *input = find(site, "input", 0);
    if (!input || input->value.type != NH_VALUE_TENSOR ||
        peek(site, "weight", 2).type == NH_VALUE_NUMBER)
        return nh_call_plainly(out, parser, site);
    const nh_dtype dtype = input->value.tensor->dtype;
    const bool has_bias = nh_word_is(site->name, "layer_norm");
    if ((dtype == NH_F16 || dtype == NH_BF16) &&
        (peek(site, "weight", 2).type != NH_VALUE_NONE ||
         peek(site, "bias", has_bias ? 3 : BY_KEYWORD_ONLY).type != NH_VALUE_NONE))
        NH_TRY(convert(&input->value, parser, NH_F32, site->loc));
    const nh_value eps = take(site, "eps", has_bias ? 4 : 3);
    const nh_value bias = has_bias ? take(site, "bias", 3) : (nh_value){.type = NH_VALUE_NONE};
    const nh_value weight = take(site, "weight", 2);
    NH_TRY(give(site, parser, "eps", eps));
    NH_TRY(nh_call_plainly(out, parser, site));
    NH_TRY(apply_affine(out, parser, NH_OP_MUL, &weight));
    NH_TRY(apply_affine(out, parser, NH_OP_ADD, &bias));
    return convert(out, parser, dtype, site->loc);
}

/* Settings that nanhound has only at their default: `text`, or if that is NULL, `number`. */
static const struct {
    const char *function, *keyword, *text;
    double number;
    const char *advice;
} fixed_settings[] = {
    {"relu", "inplace", NULL, 0, "write x.relu_()"},
    {"silu", "inplace", NULL, 0, "write x.copy_(silu(x))"},
    {"gelu", "approximate", "none", 0,
     "write 0.5 * x * (1 + tanh(math.sqrt(2 / pi) * (x + 0.044715 * x ** 3)))"},
    {"softplus", "beta", NULL, 1, "write softplus(beta * x) / beta"},
    {"softplus", "threshold", NULL, 20, "write where(x > threshold, x, log1p(exp(x)))"},
    {"attention", "is_causal", NULL, 0, "give mask=tril(ones([L, S], bool))"},
    {"attention", "dropout_p", NULL, 0, "leave it out"},
};

static nh_status drop_fixed_settings(nh_parser *parser, nh_call_site *site)
{
    for (int i = 0; i < NH_COUNT(fixed_settings); i++) {
        if (!nh_word_is(site->name, fixed_settings[i].function))
            continue;
        const nh_value given = take(site, fixed_settings[i].keyword, BY_KEYWORD_ONLY);
        const bool is_default = fixed_settings[i].text
                                    ? is_text(&given, fixed_settings[i].text)
                                    : is_number(&given, fixed_settings[i].number);
        if (given.type != NH_VALUE_NONE && !is_default)
            return nh_fail_at(parser->err, NH_BAD_SYNTAX, given.loc,
                              "nanhound's %s takes %s= only at its default; %s",
                              fixed_settings[i].function, fixed_settings[i].keyword,
                              fixed_settings[i].advice);
    }
    return NH_OK;
}

static const struct {
    const char *written;
    dialect *call;
} dialects[] = {
    {"as_tensor", call_as_tensor},
    {"asarray", call_as_tensor},
    {"bmm", call_bmm},
    {"clamp_max", call_one_sided},
    {"clamp_min", call_one_sided},
    {"div", call_div},
    {"divide", call_div},
    {"dot", call_dot},
    {"layer_norm", call_normalization},
    {"log_softmax", call_softmax},
    {"mm", call_mm},
    {"mv", call_mv},
    {"norm", call_norm},
    {"pad", call_pad},
    {"rms_norm", call_normalization},
    {"softmax", call_softmax},
    {"sub", call_sub},
    {"subtract", call_sub},
    {"transpose", call_transpose},
    {"var", call_var},
    {"vector_norm", call_norm},
    {"view", call_view},
};

nh_status nh_call_as_written(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    NH_TRY(drop_fixed_settings(parser, site));
    for (int i = 0; i < NH_COUNT(dialects); i++) {
        if (nh_word_is(site->written, dialects[i].written))
            return dialects[i].call(out, parser, site);
    }
    return nh_call_plainly(out, parser, site);
}
