/* Other spellings from PyTorch and NumPy, and what to say of a function that nanhound lacks. */
#include "lib/case/call.h"

typedef struct {
    const char *alias, *name;
} spelling;

/* Where the meanings differ for some arguments, dialects.c has a row too. */
static const spelling functions[] = {
    {"absolute", "abs"},        {"array", "tensor"},
    {"as_tensor", "tensor"},    {"asarray", "tensor"},
    {"astype", "tensor"},       {"bmm", "matmul"},
    {"broadcast_to", "expand"}, {"clamp_max", "clamp"},
    {"clamp_min", "clamp"},     {"clip", "clamp"},
    {"concat", "cat"},          {"concatenate", "cat"},
    {"copy", "clone"},          {"divide", "div"},
    {"dot", "matmul"},          {"expand_dims", "unsqueeze"},
    {"load_file", "load"},      {"mm", "matmul"},
    {"multiply", "mul"},        {"mv", "matmul"},
    {"negative", "neg"},        {"power", "pow"},
    {"reshape_as", "view_as"},  {"scaled_dot_product_attention", "attention"},
    {"subtract", "sub"},        {"swapaxes", "transpose"},
    {"true_divide", "div"},     {"type", "to"},
    {"type_as", "to"},          {"vector_norm", "norm"},
    {"view", "reshape"},
};

/* ATen's own names for functions that people know by others. */
static const struct {
    const char *alias, *name;
} aten_functions[] = {
    {"_adaptive_avg_pool2d", "adaptive_avg_pool2d"},
    {"_adaptive_avg_pool3d", "adaptive_avg_pool3d"},
    {"_cdist_forward", "cdist"},
    {"_embedding_bag", "embedding_bag"},
    {"_local_scalar_dense", "item"},
    {"_log_softmax", "log_softmax"},
    {"_native_batch_norm_legit", "native_batch_norm"},
    {"_native_batch_norm_legit_no_training", "native_batch_norm"},
    {"_pdist_forward", "pdist"},
    {"_scaled_mm", "scaled_mm"},
    {"_softmax", "softmax"},
    {"_to_copy", "tensor"},
    {"addmm", "gemm"},
    {"addmv", "gemm"},
    {"alias", "detach"},
    {"argwhere", "nonzero_static"},
    {"baddbmm", "gemm"},
    {"constant_pad_nd", "pad"},
    {"empty_strided", "empty"},
    {"fftshift", "roll"},
    {"ifftshift", "roll"},
    {"fill", "zeros_like"},
    {"fold", "col2im"},
    {"moveaxis", "movedim"},
    {"nonzero", "nonzero_static"},
    {"resize_", "reshape"},
    {"scalar_tensor", "tensor"},
    {"split_with_sizes", "split"},
    {"sym_is_contiguous", "is_contiguous"},
    {"sym_numel", "numel"},
    {"sym_size", "size"},
    {"sym_storage_offset", "storage_offset"},
    {"sym_stride", "stride"},
    {"take_along_axis", "take_along_dim"},
};

/* Those of elementwise functions. */
static const spelling maps[] = {
    {"arccos", "acos"},
    {"arccosh", "acosh"},
    {"arcsin", "asin"},
    {"arcsinh", "asinh"},
    {"arctan", "atan"},
    {"arctan2", "atan2"},
    {"arctanh", "atanh"},
    {"around", "round"},
    {"bitwise_invert", "bitwise_not"},
    {"conj_physical", "conj"},
    {"conjugate", "conj"},
    {"fix", "trunc"},
    {"gammaln", "lgamma"},
    {"invert", "bitwise_not"},
    {"left_shift", "bitwise_left_shift"},
    {"modified_bessel_i0", "i0"},
    {"modified_bessel_i1", "i1"},
    {"psi", "digamma"},
    {"right_shift", "bitwise_right_shift"},
    {"rint", "round"},
    {"sgn", "sign"},
};

static const struct {
    const char *alias, *name;
    const char *function; /* the only one that has this alias, or NULL */
} keywords[] = {
    {"keepdims", "keepdim", NULL},
    {"size", "shape", NULL},
    {"dims", "shape", "permute"},
    {"axes", "shape", "transpose"},
    {"ord", "p", "norm"},
    {"exponent", "other", "pow"},
    {"a_min", "min", "clamp"},
    {"a_max", "max", "clamp"},
    {"mat2", "other", "matmul"},
    {"out_dtype", "out", "matmul"},
    {"fill_value", "value", NULL},
    {"unbiased", "correction", "var"},
    {"ddof", "correction", NULL},
    {"unbiased", "correction", "std"},
    {"dim", "dims", "flip"},
    {"axis", "dims", "flip"},
    {"axis", "dims", "roll"},
    {"shift", "shifts", "roll"},
    {"split_size_or_sections", "split_size", "split"},
    {"split_sizes", "split_size", "split"},
    {"indices", "input", "embedding"},
    {"mat1", "a", "gemm"},
    {"mat2", "b", "gemm"},
    {"query", "q", "attention"},
    {"key", "k", "attention"},
    {"value", "v", "attention"},
    {"attn_mask", "mask", "attention"},
    {"num", "steps", "linspace"},
    {"axis", "dim", NULL},
    {"axes", "dim", NULL},
};

/* What to write in place of a function that pasted code often has. */
static const struct {
    const char *name, *advice;
} lacking[] = {
    {"masked_select", "write x[mask]"},
    {"adaptive_max_pool1d", "write max_pool1d, or amax for one window"},
    {"adaptive_max_pool2d", "write max_pool2d, or amax for one window"},
    {"adaptive_max_pool3d", "write max_pool3d, or amax for one window"},

    {"randint", "write input(shape, i64, low=, high=)"},
    {"normal", "write mean + std * randn(shape)"},
    {"standard_normal", "write randn(shape)"},
    {"uniform", "write low + (high - low) * rand(shape)"},
    {"random", "write rand(shape)"},
    {"backward", "a case has no gradients, so write the backward pass as ops"},
    {"print", "print() is a statement of its own"},
};

/* Real functions whose names are near one of ours, which must not be suggested for them. */
static const char *const lookalikes[] = {
    "addr",   "cummax",  "cummin", "det",     "erfcx",  "gamma",    "i0e",
    "i1e",    "igamma",  "inner",  "inv",     "isin",   "isneginf", "isposinf",
    "nanmax", "nanmean", "nanmin", "nanprod", "nansum", "nanvar",   "sinc",
};

nh_word nh_usual_function(nh_word written)
{
    for (int i = 0; i < NH_COUNT(functions); i++) {
        if (nh_word_is(written, functions[i].alias))
            return nh_word_of(functions[i].name);
    }
    for (int i = 0; i < NH_COUNT(aten_functions); i++) {
        if (nh_word_is(written, aten_functions[i].alias))
            return nh_word_of(aten_functions[i].name);
    }
    for (int i = 0; i < NH_COUNT(maps); i++) {
        if (nh_word_is(written, maps[i].alias))
            return nh_word_of(maps[i].name);
    }
    return written;
}

nh_word nh_usual_keyword(nh_word function, nh_word written)
{
    for (int i = 0; i < NH_COUNT(keywords); i++) {
        if (nh_word_is(written, keywords[i].alias) &&
            (!keywords[i].function || nh_word_is(function, keywords[i].function)))
            return nh_word_of(keywords[i].name);
    }
    return written;
}

/* Where and how a tensor lies and whether it has a gradient change no value. */
bool nh_keyword_is_ignored(nh_word keyword)
{
    static const char *const ignored[] = {"device",       "requires_grad", "non_blocking",
                                          "map_location", "weights_only",  "allow_pickle",
                                          "layout",       "pin_memory",    "memory_format"};
    for (int i = 0; i < NH_COUNT(ignored); i++) {
        if (nh_word_is(keyword, ignored[i]))
            return true;
    }
    return false;
}

static const char *advice_for(nh_word name)
{
    for (int i = 0; i < NH_COUNT(lacking); i++) {
        if (nh_word_is(name, lacking[i].name))
            return lacking[i].advice;
    }
    for (int i = 0; i < NH_COUNT(lookalikes); i++) {
        if (nh_word_is(name, lookalikes[i]))
            return "nanhound has no such op";
    }
    return NULL;
}

static void suggest_functions(nh_suggestion *suggestion)
{
    for (int op = 0; op < NH_OP_COUNT; op++) {
        if (nh_op_is_called(&nh_ops[op]))
            nh_suggestion_offer(suggestion, nh_ops[op].name);
    }
    for (const nh_builtin *builtin = nh_builtins; builtin->name; builtin++)
        nh_suggestion_offer(suggestion, builtin->name);
    for (int i = 0; i < NH_COUNT(functions); i++)
        nh_suggestion_offer(suggestion, functions[i].alias);
    for (int i = 0; i < NH_COUNT(maps); i++)
        nh_suggestion_offer(suggestion, maps[i].alias);
    nh_suggestion_offer(suggestion, "print");
}

void nh_describe_unknown_function(nh_error *err, const nh_call_site *site)
{
    const nh_label name = nh_word_label(site->written);
    const char *advice = advice_for(site->written);
    nh_suggestion suggestion = {.wrong = site->written};
    suggest_functions(&suggestion);
    if (advice) {
        nh_error_set(err, site->loc, "unknown function '%s'; %s", name.text, advice);
    } else if (suggestion.nearest && nh_word_is(site->written, suggestion.nearest)) {
        nh_error_set(err, site->loc, "write .%s%s", name.text,
                     site->is_attribute ? "(), with brackets" : " without brackets");
    } else {
        nh_error_set(err, site->loc, "unknown %s '%s'",
                     site->is_attribute ? "attribute" : "function", name.text);
        nh_suggestion_report(&suggestion, err);
    }
}
