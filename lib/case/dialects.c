/* Calls that mean more, or less, in PyTorch or NumPy than the function that they are spelt for.
 * What those accept and nanhound lacks is NH_BAD_SYNTAX, so that `expect error` cannot pass on it.
 */
#include "lib/case/call.h"

static bool is_text(const nh_value *value, const char *text)
{
    return value->type == NH_VALUE_STRING && strcmp(value->string, text) == 0;
}

static bool is_number(const nh_value *value, double number)
{
    return value->type == NH_VALUE_NUMBER &&
           nh_scalar_real(value->number.dtype, value->number.value) == number;
}

static bool is_float(nh_value value)
{
    return value.type == NH_VALUE_TENSOR
               ? nh_is_float(value.tensor->dtype)
               : value.type == NH_VALUE_NUMBER && nh_is_float(value.number.dtype);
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
    const nh_value given = nh_call_take(site, "dtype", position);
    nh_argument *input = nh_call_find(site, "input", 0);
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
    nh_argument *order = nh_call_find(site, "p", 1);
    const nh_value dim = nh_call_peek(site, "dim", 2);
    const int reduced = dim.type == NH_VALUE_NONE   ? shape_of(nh_call_peek(site, "input", 0)).rank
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
    NH_TRY(apply_dtype(parser, site, NH_BY_KEYWORD));
    order = nh_call_find(site, "p", 1);
    if (order && order->value.type == NH_VALUE_NUMBER && !is_number(&order->value, 2)) {
        site->name = nh_word_of("vector_norm");
        order->keyword = order->written =
            order->keyword.length ? nh_word_of("ord") : order->keyword;
    }
    return nh_call_plainly(out, parser, site);
}

/* clamp_min and clamp_max. */
static nh_status call_one_sided(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    const char *side = nh_word_is(site->written, "clamp_min") ? "min" : "max";
    const nh_value bound = nh_call_take(site, side, 1);
    if (bound.type == NH_VALUE_NONE || site->count != 1)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, site->loc,
                          "clamp_%s takes a tensor and its %s; clamp(x, min=, max=) takes either "
                          "bound or both",
                          side, side);
    NH_TRY(nh_call_give(site, parser, side, bound));
    return nh_call_plainly(out, parser, site);
}

/* As in PyTorch, floats are divided and rounded before they are cut. */
static nh_status call_trunc_divide(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    const bool is_of_floats =
        is_float(nh_call_peek(site, "input", 0)) || is_float(nh_call_peek(site, "other", 1));
    site->name = nh_word_of(is_of_floats ? "div" : "trunc_divide");
    NH_TRY(nh_call_plainly(out, parser, site));
    return is_of_floats ? nh_apply_operator(out, parser, NH_OP_TRUNC, *out, NULL, site->loc)
                        : NH_OK;
}

static nh_status call_div(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    const nh_value mode = nh_call_take(site, "rounding_mode", NH_BY_KEYWORD);
    if (is_text(&mode, "trunc"))
        return call_trunc_divide(out, parser, site);
    if (is_text(&mode, "floor"))
        site->name = nh_word_of("floor_divide");
    else if (mode.type != NH_VALUE_NONE)
        return nh_fail_at(parser->err, NH_BAD_VALUE, mode.loc,
                          "rounding_mode is \"floor\", \"trunc\" or None");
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
    nh_value alpha = nh_call_take(site, "alpha", 2);
    if (alpha.type == NH_VALUE_NONE || is_bool(nh_call_peek(site, "input", 0)) ||
        is_bool(nh_call_peek(site, "other", 1)))
        return nh_call_plainly(out, parser, site);
    if (alpha.type == NH_VALUE_NUMBER && !is_bool(alpha))
        NH_TRY(nh_apply_operator(&alpha, parser, NH_OP_NEG, alpha, NULL, alpha.loc));
    site->name = nh_word_of("add");
    NH_TRY(nh_call_give(site, parser, "alpha", alpha));
    return nh_call_plainly(out, parser, site);
}

/* The function takes its order first, and the method takes it after the tensor. */
static nh_status call_polygamma(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    if (site->count < 2)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, site->loc,
                          "polygamma takes an order and a tensor, as in polygamma(1, x)");
    if (!site->is_method && !nh_call_find(site, "n", NH_BY_KEYWORD))
        NH_TRY(nh_call_give(site, parser, "n", nh_call_take(site, "n", 0)));
    return nh_call_plainly(out, parser, site);
}

/* mm, mv, bmm and torch.dot are matmul of these ranks alone, and never broadcast. */
static nh_status call_of_ranks(nh_value *out, nh_parser *parser, const nh_call_site *site,
                               int left_rank, int right_rank)
{
    const nh_shape left = shape_of(nh_call_peek(site, "input", 0));
    const nh_shape right = shape_of(nh_call_peek(site, "other", 1));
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
    const int left = shape_of(nh_call_peek(site, "input", 0)).rank;
    const int right = shape_of(nh_call_peek(site, "other", 1)).rank;
    if (left < 1 || left > 2 || right < 1 || right > 2)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, site->loc,
                          "dot takes two vectors or matrices here; write @ for batches of "
                          "matrices, or * for a scalar");
    return nh_call_plainly(out, parser, site);
}

/* np.var divides by n, where PyTorch divides by n - 1. */
static nh_status call_var(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    if (is_bool(nh_call_peek(site, "", 1)))
        NH_TRY(nh_call_give(site, parser, "correction", nh_call_take(site, "", 1)));
    const nh_argument *correction = nh_call_find(site, "correction", 2);
    bool is_unbiased = false;
    if (correction && nh_word_is(correction->written, "unbiased"))
        NH_TRY(nh_value_flag(&is_unbiased, parser, &correction->value));
    if (!correction && (site->follows_numpy || strcmp(site->module, "np") == 0))
        NH_TRY(nh_call_give(site, parser, "correction", nh_integer_value(0, site->loc)));
    return nh_call_plainly(out, parser, site);
}

/* NumPy's takes the order of all the dimensions. */
static nh_status call_transpose(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    if (nh_call_peek(site, "shape", 1).type == NH_VALUE_LIST || site->count > 3)
        site->name = nh_word_of("permute");
    return nh_call_plainly(out, parser, site);
}

/* With a condition alone it is nonzero. */
static nh_status call_where(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    if (site->count != 1)
        return nh_call_plainly(out, parser, site);
    NH_TRY(
        nh_call_give(site, parser, "as_tuple",
                     (nh_value){NH_VALUE_NUMBER, site->loc, .number = {NH_BOOL, {.integer = 1}}}));
    return nh_call_nonzero(out, parser, site);
}

static nh_status call_view(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    const nh_value dtype = nh_call_peek(site, "dtype", 1);
    const nh_value input = nh_call_peek(site, "input", 0);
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
    const nh_value mode = nh_call_take(site, "mode", 2);
    if (mode.type == NH_VALUE_NONE || is_text(&mode, "constant"))
        return nh_call_plainly(out, parser, site);
    const nh_value fill = nh_call_take(site, "value", 2);
    nh_argument *ends = nh_call_find(site, "pad", 1);
    const int pairs = ends && ends->value.type == NH_VALUE_LIST ? ends->value.list.count / 2 : 0;
    const char *stem = is_text(&mode, "reflect")     ? "reflection"
                       : is_text(&mode, "replicate") ? "replication"
                                                     : NULL;
    if (!stem && !is_text(&mode, "circular"))
        return nh_fail_at(parser->err, NH_BAD_VALUE, mode.loc,
                          "pad's mode is \"constant\", \"reflect\", \"replicate\" or \"circular\", "
                          "and its value comes after that");
    if (pairs < 1 || pairs > 3 || (fill.type != NH_VALUE_NONE && !is_number(&fill, 0)))
        return nh_fail_at(parser->err, NH_BAD_VALUE, mode.loc,
                          "in this mode pad takes the ends of 1 to 3 dimensions, and no value");
    const nh_label name =
        stem ? nh_label_format("%s_pad%dd", stem, pairs) : (nh_label){"circular_pad"};
    ends->keyword = ends->written = ends->keyword.length ? nh_word_of("padding") : ends->keyword;
    site->name = nh_word_of(name.text);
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

static nh_status reshape(nh_value *value, nh_parser *parser, const nh_shape *shape)
{
    nh_step draft = {.op = NH_OP_RESHAPE, .operands = {value->tensor}, .args.shape = *shape};
    return nh_parser_add(value, parser, &draft, value->loc);
}

/* PyTorch takes a tensor without dimensions for one of a single element, and an empty index
 * of any rank. */
static nh_status call_gather(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    const nh_shape shape = shape_of(nh_call_peek(site, "index", 2));
    for (nh_argument *it = site->arguments; it < site->arguments + site->count; it++) {
        if (it->value.type == NH_VALUE_TENSOR && shape_of(it->value).rank == 0)
            NH_TRY(reshape(&it->value, parser, &(nh_shape){1, {1}}));
    }
    nh_call_take(site, "sparse_grad", 3);
    NH_TRY(nh_accept_empty_index(parser, site));
    const nh_shape none = {.rank = shape_of(nh_call_peek(site, "input", 0)).rank};
    const bool is_empty = nh_shape_count(&shape) == 0 && none.rank > 0 && none.rank != shape.rank;
    if (is_empty)
        NH_TRY(reshape(&nh_call_find(site, "index", 2)->value, parser, &none));
    NH_TRY(nh_call_plainly(out, parser, site));
    return shape.rank == 0 || is_empty ? reshape(out, parser, &shape) : NH_OK;
}

/* The ops work over one dimension, so each tensor's last ones become one, and `sizes` its size. */
static nh_status merge_normalized(nh_parser *parser, nh_call_site *site, nh_value *sizes)
{
    nh_shape merged;
    NH_TRY(nh_value_shape(&merged, parser, sizes));
    for (nh_argument *it = site->arguments; it < site->arguments + site->count; it++) {
        const nh_shape own = shape_of(it->value);
        const int first = own.rank - merged.rank;
        if (it->value.type != NH_VALUE_TENSOR)
            continue;
        if (first < 0 ||
            memcmp(own.dims + first, merged.dims, (size_t)merged.rank * sizeof *own.dims) != 0)
            return nh_fail_at(parser->err, NH_BAD_SHAPE, it->value.loc, "%s does not end in %s",
                              nh_shape_label(&own).text, nh_shape_label(&merged).text);
        const nh_shape flat =
            nh_shape_spliced(&own, first, merged.rank, &(nh_shape){1, {nh_shape_count(&merged)}});
        NH_TRY(reshape(&it->value, parser, &flat));
        *sizes = nh_integer_value(flat.dims[first], sizes->loc);
    }
    return NH_OK;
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
static nh_status normalize_rows(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    nh_argument *input = nh_call_find(site, "input", 0);
    if (!input || input->value.type != NH_VALUE_TENSOR ||
        nh_call_peek(site, "weight", 2).type == NH_VALUE_NUMBER)
        return nh_call_plainly(out, parser, site);
    const nh_dtype dtype = input->value.tensor->dtype;
    const bool has_bias = nh_word_is(site->name, "layer_norm");
    if ((dtype == NH_F16 || dtype == NH_BF16) &&
        (nh_call_peek(site, "weight", 2).type != NH_VALUE_NONE ||
         nh_call_peek(site, "bias", has_bias ? 3 : NH_BY_KEYWORD).type != NH_VALUE_NONE))
        NH_TRY(convert(&input->value, parser, NH_F32, site->loc));
    const nh_value eps = nh_call_take(site, "eps", has_bias ? 4 : 3);
    const nh_value bias =
        has_bias ? nh_call_take(site, "bias", 3) : (nh_value){.type = NH_VALUE_NONE};
    const nh_value weight = nh_call_take(site, "weight", 2);
    NH_TRY(nh_call_give(site, parser, "eps", eps));
    NH_TRY(nh_call_plainly(out, parser, site));
    NH_TRY(apply_affine(out, parser, NH_OP_MUL, &weight));
    NH_TRY(apply_affine(out, parser, NH_OP_ADD, &bias));
    return convert(out, parser, dtype, site->loc);
}

static nh_status call_normalization(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    nh_argument *sizes = nh_call_find(site, "normalized_shape", 1);
    const nh_shape whole = shape_of(nh_call_peek(site, "input", 0));
    if (sizes && sizes->value.type == NH_VALUE_LIST && sizes->value.list.count == 0)
        return nh_fail_at(parser->err, NH_BAD_SHAPE, sizes->value.loc,
                          "normalized_shape needs at least one size");
    if (!sizes || sizes->value.type != NH_VALUE_LIST || sizes->value.list.count < 2)
        return normalize_rows(out, parser, site);
    NH_TRY(merge_normalized(parser, site, &sizes->value));
    NH_TRY(normalize_rows(out, parser, site));
    return reshape(out, parser, &whole);
}

/* Settings that are dropped at their default: None, and `text`, or if that is NULL, `number`. Where
 * there is advice, nanhound has no other value. A function of NULL stands for any. */
static const struct {
    const char *function, *keyword, *text;
    double number;
    const char *advice;
} usual_settings[] = {
    {NULL, "inplace", NULL, 0, "write the result back with x.copy_()"},
    {"gelu", "approximate", "none", 0, NULL},
    {"softplus", "beta", NULL, 1, NULL},
    {"softplus", "threshold", NULL, 20, NULL},
    {"attention", "is_causal", NULL, 0, NULL},
    {"attention", "enable_gqa", NULL, 0, NULL},
    {"round", "decimals", NULL, 0, "write round(x * 10 ** decimals) / 10 ** decimals"},
    {"attention", "dropout_p", NULL, 0, "leave it out"},
    {"index_put", "accumulate", NULL, 0, NULL},
    {"interpolate", "antialias", NULL, 0, "leave it out"},

    {NULL, "size_average", NULL, NAN, "write reduction="},
    {NULL, "reduce", NULL, NAN, NULL},
    {NULL, "out", NULL, NAN, NULL},
    {"huber_loss", "weight", NULL, NAN, NULL},
    {"l1_loss", "weight", NULL, NAN, NULL},
    {"mse_loss", "weight", NULL, NAN, NULL},

    {NULL, "_stacklevel", NULL, 3, NULL},
};

static nh_status drop_usual_settings(nh_parser *parser, nh_call_site *site)
{
    for (int i = 0; site->count > 0 && site->arguments[site->count - 1].keyword.length &&
                    i < NH_COUNT(usual_settings);
         i++) {
        const char *keyword = usual_settings[i].keyword;
        if (usual_settings[i].function && !nh_word_is(site->name, usual_settings[i].function))
            continue;
        const nh_value given = nh_call_peek(site, keyword, NH_BY_KEYWORD);
        if (given.type == NH_VALUE_NONE ||
            (usual_settings[i].text ? is_text(&given, usual_settings[i].text)
                                    : is_number(&given, usual_settings[i].number)))
            nh_call_take(site, keyword, NH_BY_KEYWORD);
        else if (usual_settings[i].advice)
            return nh_fail_at(parser->err, NH_BAD_SYNTAX, given.loc,
                              "nanhound's %s takes %s= only at its default; %s",
                              nh_word_label(site->name).text, keyword, usual_settings[i].advice);
    }
    return NH_OK;
}

static const struct {
    const char *written;
    nh_dialect *call;
} dialects[] = {
    {"_cdist_forward", nh_call_cdist},
    {"_embedding_bag", nh_call_aten_embedding_bag},
    {"_log_softmax", nh_call_aten_softmax},
    {"_native_batch_norm_legit", nh_call_stateless_norm},
    {"_native_batch_norm_legit_no_training", nh_call_stateless_norm},
    {"_softmax", nh_call_aten_softmax},
    {"adaptive_avg_pool2d", nh_call_adaptive_pool},
    {"adaptive_avg_pool3d", nh_call_adaptive_pool},
    {"addmm", nh_call_addmm},
    {"addmv", nh_call_addmm},
    {"argwhere", nh_call_nonzero},
    {"as_tensor", call_as_tensor},
    {"asarray", call_as_tensor},
    {"baddbmm", nh_call_addmm},
    {"bmm", call_bmm},
    {"cdist", nh_call_cdist},
    {"clamp_max", call_one_sided},
    {"clamp_min", call_one_sided},
    {"complex", nh_call_complex},
    {"copy", nh_call_copy},
    {"div", call_div},
    {"divide", call_div},
    {"dot", call_dot},
    {"einsum", nh_call_einsum},
    {"embedding", nh_call_embedding},
    {"embedding_bag", nh_call_embedding_bag},
    {"empty_strided", nh_call_empty_strided},
    {"fftshift", nh_call_fftshift},
    {"fill", nh_call_fill},
    {"flip", nh_call_repeat},
    {"gather", call_gather},
    {"ifftshift", nh_call_fftshift},
    {"index", nh_call_index},
    {"index_put", nh_call_index_put},
    {"layer_norm", call_normalization},
    {"log_softmax", call_softmax},
    {"max_pool1d", nh_call_max_pool},
    {"max_pool1d_with_indices", nh_call_max_pool},
    {"max_pool2d", nh_call_max_pool},
    {"max_pool2d_with_indices", nh_call_max_pool},
    {"max_pool3d", nh_call_max_pool},
    {"max_pool3d_with_indices", nh_call_max_pool},
    {"mm", call_mm},
    {"mv", call_mv},
    {"narrow", nh_call_narrow_at},
    {"nonzero", nh_call_nonzero},
    {"norm", call_norm},
    {"one_hot", nh_call_one_hot},
    {"pad", call_pad},
    {"polygamma", call_polygamma},
    {"repeat", nh_call_repeat},
    {"repeat_interleave", nh_call_repeat_interleave},
    {"resize_", nh_call_resize},
    {"rms_norm", call_normalization},
    {"scatter", nh_call_scatter},
    {"scatter_add", nh_call_joining_scatter},
    {"scatter_reduce", nh_call_joining_scatter},
    {"softmax", call_softmax},
    {"softmin", call_softmax},
    {"std", call_var},
    {"sub", call_sub},
    {"subtract", call_sub},
    {"tile", nh_call_repeat},
    {"transpose", call_transpose},
    {"unfold", nh_call_windows},
    {"var", call_var},
    {"vector_norm", call_norm},
    {"view", call_view},
    {"where", call_where},
};

nh_status nh_call_as_written(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    NH_TRY(drop_usual_settings(parser, site));
    for (int i = 0; i < NH_COUNT(dialects); i++) {
        if (nh_word_is(site->written, dialects[i].written))
            return dialects[i].call(out, parser, site);
    }
    return nh_call_plainly(out, parser, site);
}
