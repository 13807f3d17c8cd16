/* Tensors as subscripts. The ops index and index_put take them for neighbouring dimensions, so
 * where others lie between, these come first, as they do in PyTorch's result. */
#include "lib/case/call.h"

typedef struct {
    nh_shape order;
    int first, count; /* of the axes with indices, in that order */
    bool is_permuted;
} arrangement;

static arrangement arrange(const nh_value *indices, int rank)
{
    arrangement it = {.first = -1};
    for (int axis = 0; axis < rank; axis++) {
        if (indices[axis].type == NH_VALUE_NONE)
            continue;
        it.first = it.first < 0 ? axis : it.first;
        it.is_permuted |= axis != it.first + it.count;
        it.order.dims[it.count++] = axis;
    }
    it.order.rank = it.count;
    for (int axis = 0; axis < rank; axis++) {
        if (indices[axis].type == NH_VALUE_NONE)
            it.order.dims[it.order.rank++] = axis;
    }
    return it;
}

static nh_status permute(nh_value *value, nh_parser *parser, const nh_shape *order, nh_loc loc)
{
    nh_step draft = {.op = NH_OP_PERMUTE, .operands = {value->tensor}, .args.shape = *order};
    return nh_parser_add(value, parser, &draft, loc);
}

static bool is_mask(const nh_value *index)
{
    return index->type == NH_VALUE_TENSOR && index->tensor->dtype == NH_BOOL;
}

int nh_dimensions_indexed(const nh_value *index)
{
    return is_mask(index) ? nh_step_shape(index->tensor)->rank : 1;
}

static nh_status push_indices(nh_call_site *site, nh_parser *parser, const nh_value *indices,
                              const arrangement *how)
{
    for (int i = 0; i < how->count; i++) {
        nh_value index = indices[how->order.dims[i]];
        if (index.type == NH_VALUE_LIST)
            NH_TRY(nh_value_tensor(&index, parser, &indices[how->order.dims[i]],
                                   &(nh_value){.type = NH_VALUE_NONE}, NH_I64));
        NH_TRY(nh_call_push(site, parser, (nh_argument){.value = index}));
    }
    return nh_call_give(site, parser, "dim",
                        nh_integer_value(how->is_permuted ? 0 : how->first, site->loc));
}

static nh_status start_call(nh_call_site *site, nh_value value, nh_parser *parser, const char *name,
                            const arrangement *how, nh_loc loc)
{
    *site = (nh_call_site){nh_word_of(name), nh_word_of(name), loc, .module = ""};
    if (how->count == 0)
        return nh_fail_at(parser->err, NH_BAD_VALUE, loc, "%s needs a tensor among its indices",
                          name);
    if (how->is_permuted)
        NH_TRY(permute(&value, parser, &how->order, loc));
    return nh_call_push(site, parser, (nh_argument){.value = value});
}

static nh_status check_mask(nh_parser *parser, const nh_value *mask, const nh_shape *whole,
                            int first)
{
    const nh_shape *covered = nh_step_shape(mask->tensor);
    if (covered->rank == 0 || first + covered->rank > whole->rank ||
        memcmp(covered->dims, whole->dims + first, (size_t)covered->rank * sizeof *whole->dims) !=
            0)
        return nh_fail_at(parser->err, NH_BAD_SHAPE, mask->loc,
                          "the mask %s does not match %s from dimension %d on",
                          nh_shape_label(covered).text, nh_shape_label(whole).text, first);
    return NH_OK;
}

/* A mask becomes an index for each dimension that it covers. */
static nh_status without_masks(nh_value *out, nh_parser *parser, const nh_value *indices,
                               const nh_shape *whole)
{
    memcpy(out, indices, (size_t)whole->rank * sizeof *out);
    for (int axis = 0; axis < whole->rank; axis++) {
        if (is_mask(&indices[axis])) {
            NH_TRY(check_mask(parser, &indices[axis], whole, axis));
            NH_TRY(nh_mask_indices(out + axis, parser, indices[axis]));
        }
    }
    return NH_OK;
}

nh_status nh_index(nh_value *value, nh_parser *parser, const nh_value *given, nh_loc loc)
{
    nh_value indices[NH_MAX_RANK];
    NH_TRY(without_masks(indices, parser, given, nh_step_shape(value->tensor)));
    const arrangement how = arrange(indices, nh_step_shape(value->tensor)->rank);
    nh_call_site site;
    NH_TRY(start_call(&site, *value, parser, "index", &how, loc));
    NH_TRY(push_indices(&site, parser, indices, &how));
    return nh_call_plainly(value, parser, &site);
}

/* The mask covers the dimensions from `first` on, and the source stretches over those after them.
 */
static nh_status put_by_mask(nh_value *value, nh_parser *parser, nh_value mask, int first,
                             const nh_value *source, nh_loc loc)
{
    const nh_shape *whole = nh_step_shape(value->tensor);
    const nh_shape *covered = nh_step_shape(mask.tensor);
    nh_step lined_up = {.op = NH_OP_RESHAPE, .operands = {mask.tensor}, .args.shape = *covered};
    nh_step choice = {.op = NH_OP_WHERE, .operands = {[2] = value->tensor}};
    if (covered->rank > 0)
        NH_TRY(check_mask(parser, &mask, whole, first));
    while (first + lined_up.args.shape.rank < whole->rank)
        lined_up.args.shape.dims[lined_up.args.shape.rank++] = 1;
    NH_TRY(nh_value_operand(&choice.operands[1], parser, source));
    NH_TRY(nh_parser_add(&mask, parser, &lined_up, loc));
    choice.operands[0] = mask.tensor;
    return nh_parser_add(value, parser, &choice, loc);
}

/* Whether the source has one value for all the places of the mask. */
static bool stretches(const nh_value *source, const nh_value *mask, int rank_from_mask)
{
    return source->type != NH_VALUE_TENSOR ||
           nh_step_shape(source->tensor)->rank <=
               rank_from_mask - nh_step_shape(mask->tensor)->rank;
}

nh_status nh_index_put(nh_value *value, nh_parser *parser, const nh_value *given,
                       const nh_value *source, bool accumulates, nh_loc loc)
{
    const nh_shape *whole = nh_step_shape(value->tensor);
    arrangement how = arrange(given, whole->rank);
    if (how.count == 1 && is_mask(&given[how.first]) && !accumulates &&
        stretches(source, &given[how.first], whole->rank - how.first))
        return put_by_mask(value, parser, given[how.first], how.first, source, loc);
    nh_value indices[NH_MAX_RANK];
    NH_TRY(without_masks(indices, parser, given, whole));
    how = arrange(indices, whole->rank);
    nh_call_site site;
    nh_shape back = how.order;
    NH_TRY(start_call(&site, *value, parser, "index_put", &how, loc));
    NH_TRY(nh_call_push(&site, parser, (nh_argument){.value = *source}));
    NH_TRY(push_indices(&site, parser, indices, &how));
    if (accumulates)
        NH_TRY(nh_call_give(&site, parser, "accumulate",
                            (nh_value){NH_VALUE_NUMBER, loc, .number = {NH_BOOL, {.integer = 1}}}));
    NH_TRY(nh_call_plainly(value, parser, &site));
    for (int axis = 0; axis < back.rank; axis++)
        back.dims[how.order.dims[axis]] = axis;
    return how.is_permuted ? permute(value, parser, &back, loc) : NH_OK;
}
