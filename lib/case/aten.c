/* Functions of PyTorch whose arguments come in another order or form than their ops' parameters. */
#include "lib/case/call.h"
#include <math.h>

static bool is_true(nh_value value)
{
    return value.type == NH_VALUE_NUMBER && value.number.dtype == NH_BOOL &&
           value.number.value.integer;
}

static nh_status call_as(nh_value *out, nh_parser *parser, nh_call_site *site, const char *name)
{
    site->name = nh_word_of(name);
    return nh_call_plainly(out, parser, site);
}

static int count_positional(const nh_call_site *site)
{
    int count = 0;
    while (count < site->count && site->arguments[count].keyword.length == 0)
        count++;
    return count;
}

/* Gives the positional arguments from `first` on the keywords in `names`, which end with NULL. */
static void name_from(nh_call_site *site, int first, const char *const *names)
{
    for (int i = first, end = count_positional(site); i < end && *names; i++)
        site->arguments[i].keyword = site->arguments[i].written = nh_word_of(*names++);
}

/* addmm, addmv and baddbmm have the addend first, and cut the scales of integers to integers. */
nh_status nh_call_addmm(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    name_from(site, 0, (const char *[]){"c", "a", "b", NULL});
    const nh_value factor = nh_call_peek(site, "a", NH_BY_KEYWORD);
    const bool is_whole =
        factor.type == NH_VALUE_TENSOR && nh_dtypes[factor.tensor->dtype].category == NH_INTEGER;
    for (nh_argument *it = site->arguments; is_whole && it < site->arguments + site->count; it++) {
        const nh_number scale = it->value.number;
        if (it->value.type == NH_VALUE_NUMBER && scale.dtype == NH_F64 &&
            fabs(scale.value.real) < 0x1p63)
            it->value.number = nh_integer_number((int64_t)scale.value.real);
    }
    return nh_call_plainly(out, parser, site);
}

/* _softmax(x, dim, half_to_float), and _log_softmax. */
nh_status nh_call_aten_softmax(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    if (is_true(nh_call_take(site, "half_to_float", 2)))
        NH_TRY(nh_call_give(site, parser, "dtype",
                            (nh_value){NH_VALUE_DTYPE, site->loc, .dtype = NH_F32}));
    site->written = site->name;
    return nh_call_as_written(out, parser, site);
}

/* A new tensor like the first argument, with the second's values. */
nh_status nh_call_fill(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    const nh_value source =
        nh_call_take(site, nh_word_is(site->written, "fill") ? "value" : "src", 1);
    NH_TRY(call_as(out, parser, site, "zeros_like"));
    return nh_parser_write(parser, out, &source, false, site->loc);
}

/* NumPy's has one argument. */
nh_status nh_call_copy(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    return site->count == 2 ? nh_call_fill(out, parser, site) : nh_call_plainly(out, parser, site);
}

/* Its operands may come as one list. NumPy's never widens its integers. */
nh_status nh_call_einsum(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    const nh_value list = nh_call_peek(site, "tensors", 1);
    if (list.type == NH_VALUE_LIST)
        nh_call_take(site, "tensors", 1);
    for (int i = 0; list.type == NH_VALUE_LIST && i < list.list.count; i++)
        NH_TRY(nh_call_push(site, parser, (nh_argument){.value = list.list.items[i]}));
    const nh_value first = nh_call_peek(site, "a", 1);
    NH_TRY(nh_call_plainly(out, parser, site));
    return site->follows_numpy && first.type == NH_VALUE_TENSOR
               ? NH_CALL(out, parser, "type_as", *out, first)
               : NH_OK;
}

static void drop_gradient_settings(nh_call_site *site)
{
    nh_call_take(site, "scale_grad_by_freq", NH_BY_KEYWORD);
    nh_call_take(site, "sparse", NH_BY_KEYWORD);
}

/* Scales each row of the weight whose norm is above max_norm down to that. */
static nh_status apply_max_norm(nh_parser *parser, nh_call_site *site)
{
    const nh_value most = nh_call_take(site, "max_norm", NH_BY_KEYWORD);
    const nh_value given = nh_call_take(site, "norm_type", NH_BY_KEYWORD);
    const nh_value one = nh_integer_value(1, site->loc);
    const nh_value guard = {NH_VALUE_NUMBER, site->loc, .number = nh_real_number(1e-7)};
    nh_argument *weight = nh_call_find(site, "weight", 1);
    nh_value norms, is_long, scales;
    if (most.type == NH_VALUE_NONE || !weight)
        return NH_OK;
    NH_TRY(NH_CALL(&norms, parser, "vector_norm", weight->value, given, one));
    NH_TRY(NH_CALL(&norms, parser, "unsqueeze", norms, one));
    NH_TRY(NH_CALL(&is_long, parser, "gt", norms, most));
    NH_TRY(NH_CALL(&scales, parser, "add", norms, guard));
    NH_TRY(NH_CALL(&scales, parser, "div", most, scales));
    NH_TRY(NH_CALL(&scales, parser, "where", is_long, scales, one));
    return NH_CALL(&weight->value, parser, "mul", weight->value, scales);
}

/* ATen's has the weight first. Its padding_idx matters only to gradients. */
nh_status nh_call_embedding(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    const nh_value first = nh_call_peek(site, "input", 0);
    if (first.type == NH_VALUE_TENSOR && nh_is_float(first.tensor->dtype)) {
        name_from(site, 0,
                  (const char *[]){"weight", "input", "padding_idx", "scale_grad_by_freq", "sparse",
                                   NULL});
    }
    drop_gradient_settings(site);
    NH_TRY(apply_max_norm(parser, site));
    nh_call_take(site, "padding_idx", 2);
    return nh_call_plainly(out, parser, site);
}

nh_status nh_call_embedding_bag(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    drop_gradient_settings(site);
    NH_TRY(apply_max_norm(parser, site));
    return nh_call_plainly(out, parser, site);
}

/* Its three other results only serve the backward pass, and differ from kernel to kernel. */
nh_status nh_call_aten_embedding_bag(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    static const char *const modes[] = {"sum", "mean", "max"};
    nh_value *results = NULL;
    int64_t mode = 0;
    int64_t padding = -1;
    name_from(site, 0,
              (const char *[]){"weight", "input", "offsets", "scale_grad_by_freq", "mode", "sparse",
                               "per_sample_weights", "include_last_offset", "padding_idx", NULL});
    const nh_value code = nh_call_take(site, "mode", NH_BY_KEYWORD);
    const nh_value index = nh_call_peek(site, "padding_idx", NH_BY_KEYWORD);
    if (code.type != NH_VALUE_NONE)
        NH_TRY(nh_value_integer(&mode, parser, &code));
    if (index.type != NH_VALUE_NONE)
        NH_TRY(nh_value_integer(&padding, parser, &index));
    if (mode < 0 || mode >= NH_COUNT(modes))
        return nh_fail_at(parser->err, NH_BAD_VALUE, code.loc, "the mode is 0, 1 or 2");
    if (padding < 0)
        nh_call_take(site, "padding_idx", NH_BY_KEYWORD);
    NH_TRY(nh_call_give(site, parser, "mode",
                        (nh_value){NH_VALUE_STRING, site->loc, .string = modes[mode]}));
    NH_TRY(NH_NEW(results, 4, parser->arena, parser->err));
    NH_TRY(nh_call_embedding_bag(results, parser, site));
    return nh_value_list(out, parser, results, 4);
}

/* Strides change no value. */
nh_status nh_call_empty_strided(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    nh_call_take(site, "stride", 1);
    return nh_call_plainly(out, parser, site);
}

/* The tensor keeps its first elements, any others are undefined, and its names follow it. */
nh_status nh_call_resize(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    const nh_value input = nh_call_take(site, "input", 0);
    const nh_value zero = nh_integer_value(0, site->loc);
    nh_value fresh;
    if (input.type != NH_VALUE_TENSOR || !nh_layout_is_dense(&input.tensor->layout))
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, site->loc,
                          "resize_ takes a contiguous tensor");
    NH_TRY(nh_call_give(site, parser, "dtype",
                        (nh_value){NH_VALUE_DTYPE, site->loc, .dtype = input.tensor->dtype}));
    NH_TRY(call_as(&fresh, parser, site, "empty"));
    const int64_t had = nh_shape_count(nh_step_shape(input.tensor));
    const int64_t wanted = nh_shape_count(nh_step_shape(fresh.tensor));
    const nh_value kept = nh_integer_value(had < wanted ? had : wanted, site->loc);
    NH_TRY(NH_CALL(out, parser, "flatten", input));
    NH_TRY(NH_CALL(out, parser, "narrow", *out, zero, zero, kept));
    if (wanted > had) {
        nh_value start;
        NH_TRY(NH_CALL(&start, parser, "flatten", fresh));
        NH_TRY(NH_CALL(&start, parser, "narrow", start, zero, zero, kept));
        NH_TRY(nh_parser_write(parser, &start, out, false, site->loc));
        *out = fresh;
    } else {
        NH_TRY(NH_CALL(out, parser, "view_as", *out, fresh));
    }
    for (nh_binding *it = parser->out->names->newest; it; it = it->older) {
        if (it->value.type == NH_VALUE_TENSOR && it->value.tensor == input.tensor)
            NH_TRY(nh_names_bind(parser, nh_word_of(it->name), *out));
    }
    return NH_OK;
}

/* Its compute_mode chooses an algorithm, and no other value. */
nh_status nh_call_cdist(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    nh_call_take(site, "compute_mode", 3);
    return nh_call_plainly(out, parser, site);
}

/* A size of None is the input's own. */
nh_status nh_call_adaptive_pool(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    const nh_value input = nh_call_peek(site, "input", 0);
    nh_argument *sizes = nh_call_find(site, "output_size", 1);
    if (input.type != NH_VALUE_TENSOR || !sizes || sizes->value.type != NH_VALUE_LIST ||
        sizes->value.list.count > nh_step_shape(input.tensor)->rank)
        return nh_call_plainly(out, parser, site);
    const nh_shape *shape = nh_step_shape(input.tensor);
    const int count = sizes->value.list.count;
    nh_value *items = NULL;
    NH_TRY(NH_NEW(items, count, parser->arena, parser->err));
    for (int i = 0; i < count; i++) {
        items[i] = sizes->value.list.items[i];
        if (items[i].type == NH_VALUE_NONE)
            items[i] = nh_integer_value(shape->dims[shape->rank - count + i], items[i].loc);
    }
    NH_TRY(nh_value_list(&sizes->value, parser, items, count));
    return nh_call_plainly(out, parser, site);
}

/* Takes a list with a tensor or None for each of the first dimensions. */
static nh_status take_indices(nh_value *out, nh_value *by_axis, nh_parser *parser,
                              nh_call_site *site)
{
    const nh_value list = nh_call_take(site, "indices", 1);
    *out = nh_call_take(site, "input", 0);
    if (out->type != NH_VALUE_TENSOR || list.list.count > nh_step_shape(out->tensor)->rank)
        return nh_fail_at(parser->err, NH_BAD_SHAPE, list.loc, "%d indices are too many for %s",
                          list.list.count, nh_value_label(out).text);
    for (int i = 0, axis = 0; i < list.list.count && axis < NH_MAX_RANK; i++) {
        by_axis[axis] = list.list.items[i];
        axis += nh_dimensions_indexed(&by_axis[axis]);
    }
    return NH_OK;
}

static nh_status check_none_left(nh_parser *parser, const nh_call_site *site)
{
    return site->count == 0
               ? NH_OK
               : nh_fail_at(parser->err, NH_BAD_SYNTAX, site->arguments->value.loc,
                            "too many arguments for %s", nh_word_label(site->name).text);
}

nh_status nh_call_index(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    nh_value by_axis[NH_MAX_RANK] = {0};
    if (nh_call_peek(site, "indices", 1).type != NH_VALUE_LIST)
        return nh_call_plainly(out, parser, site);
    NH_TRY(take_indices(out, by_axis, parser, site));
    NH_TRY(check_none_left(parser, site));
    return nh_index(out, parser, by_axis, site->loc);
}

nh_status nh_call_index_put(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    nh_value by_axis[NH_MAX_RANK] = {0};
    if (nh_call_peek(site, "indices", 1).type != NH_VALUE_LIST)
        return nh_call_plainly(out, parser, site);
    const bool accumulates = is_true(nh_call_take(site, "accumulate", 3));
    const nh_value source = nh_call_take(site, "values", 2);
    NH_TRY(take_indices(out, by_axis, parser, site));
    NH_TRY(check_none_left(parser, site));
    return nh_index_put(out, parser, by_axis, &source, accumulates, site->loc);
}

nh_status nh_call_max_pool(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    const nh_label name = nh_label_format("%s_with_indices", nh_word_label(site->name).text);
    const bool has_indices = is_true(nh_call_take(site, "return_indices", 6));
    return has_indices && !strstr(nh_word_label(site->name).text, "_with_")
               ? call_as(out, parser, site, name.text)
               : nh_call_plainly(out, parser, site);
}

/* repeat, tile and flip may have their integers as further arguments. NumPy's repeat is PyTorch's
 * repeat_interleave. */
nh_status nh_call_repeat(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    const int count = count_positional(site) - 1;
    nh_value *items = NULL;
    if (site->is_numpy && nh_word_is(site->name, "repeat")) {
        site->name = nh_word_of("repeat_interleave");
        return nh_call_repeat_interleave(out, parser, site);
    }
    if (count < 2)
        return nh_call_plainly(out, parser, site);
    NH_TRY(NH_NEW(items, count, parser->arena, parser->err));
    for (int i = count - 1; i >= 0; i--)
        items[i] = i ? nh_call_take(site, "", i + 1) : site->arguments[1].value;
    NH_TRY(nh_value_list(&site->arguments[1].value, parser, items, count));
    return nh_call_plainly(out, parser, site);
}

nh_status nh_accept_empty_index(nh_parser *parser, nh_call_site *site)
{
    nh_argument *index = nh_call_find(site, "index", 2);
    if (!index || index->value.type != NH_VALUE_TENSOR || index->value.tensor->dtype == NH_I32 ||
        nh_shape_count(nh_step_shape(index->value.tensor)) > 0)
        return NH_OK;
    return NH_CALL(&index->value, parser, "long", index->value);
}

nh_status nh_call_joining_scatter(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    NH_TRY(nh_accept_empty_index(parser, site));
    return nh_call_plainly(out, parser, site);
}

/* Its source may be called value, and with reduce= it is scatter_reduce. */
nh_status nh_call_scatter(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    nh_argument *source = nh_call_find(site, "value", NH_BY_KEYWORD);
    nh_argument *reduce = nh_call_find(site, "reduce", NH_BY_KEYWORD);
    NH_TRY(nh_accept_empty_index(parser, site));
    if (source)
        source->keyword = source->written = nh_word_of("src");
    if (!reduce || reduce->value.type != NH_VALUE_STRING)
        return nh_call_plainly(out, parser, site);
    const char *how = reduce->value.string;
    reduce->value.string = strcmp(how, "add") == 0        ? "sum"
                           : strcmp(how, "multiply") == 0 ? "prod"
                                                          : how;
    return call_as(out, parser, site, "scatter_reduce");
}

/* _native_batch_norm_legit may come without running statistics, and its kin without `training`. */
nh_status nh_call_stateless_norm(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    if (!nh_word_is(site->written, "_native_batch_norm_legit_no_training")) {
        if (nh_call_peek(site, "", 3).type == NH_VALUE_NUMBER)
            name_from(site, 3, (const char *[]){"training", "momentum", "eps", NULL});
        return nh_call_plainly(out, parser, site);
    }
    name_from(site, 5, (const char *[]){"momentum", "eps", NULL});
    NH_TRY(nh_call_give(site, parser, "training",
                        (nh_value){NH_VALUE_NUMBER, site->loc, .number.dtype = NH_BOOL}));
    return nh_call_plainly(out, parser, site);
}

/* A tensor's unfold is a view, and torch.nn.functional's is im2col. */
nh_status nh_call_windows(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    return site->is_method ? nh_call_plainly(out, parser, site)
                           : call_as(out, parser, site, "im2col");
}
