/* x[0], x[1:, ::-2], x[..., None]; and an item or a slice of a list, as in x.shape[:-1]. */
#include "lib/case/parser.h"

/* bound = [ expression ] */
static nh_status parse_bound(nh_value *out, nh_parser *parser)
{
    *out = (nh_value){.type = NH_VALUE_NONE};
    if (nh_parser_at(parser, ":") || nh_parser_at(parser, ",") || nh_parser_at(parser, "]"))
        return NH_OK;
    return nh_parse_expression(out, parser);
}

static nh_status bound_value(int64_t *out, nh_parser *parser, const nh_value *bound)
{
    return bound->type == NH_VALUE_NONE ? NH_OK : nh_value_integer(out, parser, bound);
}

/* subscript = "..." | expression | bound ":" bound [ ":" bound ]. A tensor or a list goes to
 * `indices`, and leaves a slice of all. */
static nh_status parse_subscript(nh_subscript *out, nh_value *indices, nh_parser *parser)
{
    *out = (nh_subscript){.kind = NH_ELLIPSIS, .step = 1};
    if (nh_parser_accept(parser, "..."))
        return NH_OK;
    if (nh_parser_at(parser, ",") || nh_parser_at(parser, "]"))
        return nh_parser_unexpected(parser, "an index");
    nh_value bound;
    NH_TRY(parse_bound(&bound, parser));
    if ((bound.type == NH_VALUE_TENSOR || bound.type == NH_VALUE_LIST) &&
        !nh_parser_at(parser, ":")) {
        out->kind = NH_SLICE;
        *indices = bound;
        return NH_OK;
    }
    NH_TRY(bound_value(&out->start, parser, &bound));
    out->has_start = bound.type != NH_VALUE_NONE;
    out->kind = out->has_start ? NH_POSITION : NH_NEW_AXIS;
    if (!nh_parser_accept(parser, ":"))
        return NH_OK;
    out->kind = NH_SLICE;
    NH_TRY(parse_bound(&bound, parser));
    NH_TRY(bound_value(&out->stop, parser, &bound));
    out->has_stop = bound.type != NH_VALUE_NONE;
    if (!nh_parser_accept(parser, ":"))
        return NH_OK;
    NH_TRY(parse_bound(&bound, parser));
    return bound_value(&out->step, parser, &bound);
}

static nh_status index_list(nh_value *value, nh_parser *parser, const nh_args *args, nh_loc loc)
{
    const nh_layout whole = nh_layout_dense(&(nh_shape){1, {value->list.count}});
    nh_layout part;
    NH_TRY(nh_locate(
        nh_view_index(&part, &whole, args->subscripts, args->subscript_count, parser->err), loc,
        parser->err));
    if (part.shape.rank == 0) {
        *value = value->list.items[part.offset];
        return NH_OK;
    }
    const int count = (int)nh_shape_count(&part.shape);
    nh_value *items = NULL;
    NH_TRY(NH_NEW(items, count, parser->arena, parser->err));
    for (int i = 0; i < count; i++)
        items[i] = value->list.items[nh_layout_place(&part, i)];
    return nh_value_list(value, parser, items, count);
}

/* `view` is what the other subscripts leave. */
static nh_status index_by_tensors(nh_value *view, nh_parser *parser, const nh_value *indices,
                                  nh_loc loc)
{
    const nh_args *args = &view->tensor->args;
    nh_value by_axis[NH_MAX_RANK] = {0};
    int shown = 0;
    for (int i = 0; i < args->subscript_count; i++)
        shown += args->subscripts[i].kind == NH_SLICE || args->subscripts[i].kind == NH_NEW_AXIS;
    for (int i = 0, axis = 0; i < args->subscript_count; i++) {
        if (indices[i].type != NH_VALUE_NONE)
            by_axis[axis] = indices[i];
        axis += args->subscripts[i].kind == NH_ELLIPSIS ? nh_step_shape(view->tensor)->rank - shown
                                                        : args->subscripts[i].kind != NH_POSITION;
    }
    return nh_parser_at_write(parser) ? nh_parse_indexed_write(view, parser, by_axis, loc)
                                      : nh_index(view, parser, by_axis, loc);
}

/* subscripts = "[" subscript { "," subscript } [ "," ] "]" */
nh_status nh_parse_subscripts(nh_value *value, nh_parser *parser)
{
    const nh_token opener = parser->lexer.token;
    if (value->type != NH_VALUE_TENSOR && value->type != NH_VALUE_LIST)
        return nh_fail_at(parser->err, NH_BAD_VALUE, opener.loc, "%s cannot be indexed",
                          nh_value_noun(value));
    nh_subscript *subscripts = NULL;
    nh_value indices[NH_MAX_SUBSCRIPTS];
    bool has_indices = false;
    int count = 0;
    nh_lexer_advance(&parser->lexer);
    do {
        if (count == NH_MAX_SUBSCRIPTS)
            return nh_fail_at(parser->err, NH_BAD_SHAPE, opener.loc, "too many indices");
        NH_TRY(NH_GROW(subscripts, count, parser->arena, parser->err));
        indices[count].type = NH_VALUE_NONE;
        NH_TRY(parse_subscript(&subscripts[count], &indices[count], parser));
        const nh_value *index = &indices[count++];
        has_indices |= index->type != NH_VALUE_NONE;
        for (int more = nh_dimensions_indexed(index) - 1; more > 0 && count < NH_MAX_SUBSCRIPTS;
             more--) {
            NH_TRY(NH_GROW(subscripts, count, parser->arena, parser->err));
            subscripts[count] = subscripts[count - 1];
            indices[count++].type = NH_VALUE_NONE;
        }
    } while (nh_parser_accept(parser, ",") && !nh_parser_at(parser, "]"));
    NH_TRY(nh_parser_close(parser, &opener));

    nh_step draft = {.op = NH_OP_INDEX,
                     .args = {.subscripts = subscripts, .subscript_count = count}};
    if (value->type == NH_VALUE_LIST && has_indices)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, opener.loc,
                          "a list's index is an integer or a slice");
    if (value->type == NH_VALUE_LIST)
        return index_list(value, parser, &draft.args, opener.loc);
    draft.operands[0] = value->tensor;
    NH_TRY(nh_parser_add(value, parser, &draft, opener.loc));
    return has_indices ? index_by_tensors(value, parser, indices, opener.loc) : NH_OK;
}
