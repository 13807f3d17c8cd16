/* Values of expressions, taken as what an argument needs. */
#include "lib/case/parser.h"

const char *nh_value_noun(const nh_value *value)
{
    static const char *const nouns[] = {"None",    "a number", "a tensor", "a list",
                                        "a dtype", "a string", "a module", "a complex number"};
    return nouns[value->type];
}

nh_label nh_value_label(const nh_value *value)
{
    nh_label label = {"["};
    switch (value->type) {
    case NH_VALUE_NUMBER:
        return nh_scalar_label(value->number.dtype, value->number.value);
    case NH_VALUE_COMPLEX:
        return nh_complex_label(NH_F64, value->parts);
    case NH_VALUE_TENSOR:
        return nh_type_label(value->tensor->dtype, nh_step_shape(value->tensor));
    case NH_VALUE_DTYPE:
        return nh_label_format("%s", nh_dtypes[value->dtype].name);
    case NH_VALUE_STRING:
    case NH_VALUE_MODULE:
        return nh_label_format("%s", value->string);
    case NH_VALUE_LIST:
        for (int i = 0; i < value->list.count; i++) {
            if (strlen(label.text) > sizeof label.text / 2)
                return nh_label_format("%s, ...]", label.text);
            nh_label_append(&label, "%s%s", i ? ", " : "",
                            nh_value_label(&value->list.items[i]).text);
        }
        nh_label_append(&label, "]");
        return label;
    default:
        return (nh_label){"None"};
    }
}

/* PyTorch or NumPy often takes a tensor for a number, a list for a tensor, or 1 for True. Only the
 * values that stand in for nothing there make a refusal that `expect error` can catch. */
static nh_status refuse(nh_parser *parser, const nh_value *value, const char *wanted)
{
    const bool is_quoted = value->type == NH_VALUE_NUMBER;
    const bool is_always_wrong = value->type == NH_VALUE_NONE || value->type == NH_VALUE_STRING ||
                                 (is_quoted && value->number.dtype == NH_F64);
    return nh_fail_at(parser->err, is_always_wrong ? NH_BAD_VALUE : NH_BAD_SYNTAX, value->loc,
                      "expected %s, not %s", wanted,
                      is_quoted ? nh_value_label(value).text : nh_value_noun(value));
}

static nh_status refuse_list(nh_parser *parser, nh_loc loc)
{
    return nh_fail_at(parser->err, NH_TOO_LARGE, loc,
                      "this list passes the limit of %d items, or of nesting %d deep",
                      NH_MAX_CASE_BYTES, NH_MAX_NESTING);
}

/* Names let a short text nest lists without end, or double them line by line, so both are bounded
 * here for everything that later walks one. */
nh_status nh_value_list(nh_value *out, nh_parser *parser, const nh_value *items, int count)
{
    int depth = 0;
    int64_t leaves = 0;
    for (int i = 0; i < count; i++) {
        const nh_value *item = &items[i];
        const bool is_list = item->type == NH_VALUE_LIST;
        depth = is_list && item->list.depth > depth ? item->list.depth : depth;
        leaves += is_list && item->list.leaves > 0 ? item->list.leaves : 1;
    }
    if (depth == NH_MAX_NESTING || leaves > NH_MAX_CASE_BYTES)
        return refuse_list(parser, out->loc);
    *out = (nh_value){NH_VALUE_LIST, out->loc, .list = {items, count, depth + 1, (int32_t)leaves}};
    return NH_OK;
}

nh_status nh_value_join(nh_value *out, nh_parser *parser, nh_value list, nh_value other)
{
    const bool appends = other.type == NH_VALUE_LIST;
    int64_t copies = 1;
    if (!appends)
        NH_TRY(nh_value_integer(&copies, parser, &other));
    if (list.list.count > 0 && copies > NH_MAX_CASE_BYTES / list.list.count)
        return refuse_list(parser, list.loc);
    const int repeated = copies > 0 ? (int)(copies * list.list.count) : 0;
    const int count = repeated + (appends ? other.list.count : 0);
    nh_value *items = NULL;
    NH_TRY(NH_NEW(items, count, parser->arena, parser->err));
    for (int i = 0; i < count; i++)
        items[i] =
            i < repeated ? list.list.items[i % list.list.count] : other.list.items[i - repeated];
    out->loc = list.loc;
    return nh_value_list(out, parser, items, count);
}

nh_status nh_value_of_shape(nh_value *out, nh_parser *parser, const nh_shape *shape)
{
    nh_value *items = NULL;
    NH_TRY(NH_NEW(items, shape->rank, parser->arena, parser->err));
    for (int axis = 0; axis < shape->rank; axis++)
        items[axis] = nh_integer_value(shape->dims[axis], out->loc);
    return nh_value_list(out, parser, items, shape->rank);
}

nh_status nh_value_integer(int64_t *out, nh_parser *parser, const nh_value *value)
{
    if (value->type != NH_VALUE_NUMBER || value->number.dtype != NH_I64)
        return refuse(parser, value, "an integer");
    *out = value->number.value.integer;
    return NH_OK;
}

nh_status nh_value_flag(bool *out, nh_parser *parser, const nh_value *value)
{
    if (value->type != NH_VALUE_NUMBER || value->number.dtype != NH_BOOL)
        return refuse(parser, value, "True or False");
    *out = value->number.value.integer;
    return NH_OK;
}

nh_status nh_value_number(nh_number *out, nh_parser *parser, const nh_value *value)
{
    if (value->type != NH_VALUE_NUMBER)
        return refuse(parser, value, "a number");
    *out = value->number;
    return NH_OK;
}

nh_status nh_value_real(double *out, nh_parser *parser, const nh_value *value)
{
    nh_number number = {0};
    NH_TRY(nh_value_number(&number, parser, value));
    *out = nh_scalar_real(number.dtype, number.value);
    return NH_OK;
}

nh_status nh_value_dtype(nh_dtype *out, nh_parser *parser, const nh_value *value)
{
    if (value->type == NH_VALUE_STRING) {
        nh_suggestion suggestion = {.wrong = nh_word_of(value->string)};
        if (nh_python_dtype_find(out, suggestion.wrong))
            return NH_OK;
        nh_dtype_suggest(&suggestion);
        nh_error_set(parser->err, value->loc, "unknown dtype '%s'",
                     nh_word_label(suggestion.wrong).text);
        nh_suggestion_report(&suggestion, parser->err);
        return NH_BAD_SYNTAX;
    }
    if (value->type != NH_VALUE_DTYPE)
        return refuse(parser, value, "a dtype, such as f32");
    *out = value->dtype;
    return NH_OK;
}

static nh_status refuse_rank(nh_parser *parser, const nh_value *value)
{
    return nh_fail_at(parser->err, NH_TOO_LARGE, value->loc,
                      "this has more dimensions than the limit of rank %d", NH_MAX_RANK);
}

nh_status nh_value_shape(nh_shape *out, nh_parser *parser, const nh_value *value)
{
    if (value->type != NH_VALUE_LIST) {
        *out = (nh_shape){.rank = 1};
        return nh_value_integer(&out->dims[0], parser, value);
    }
    if (value->list.count > NH_MAX_RANK)
        return refuse_rank(parser, value);
    *out = (nh_shape){.rank = value->list.count};
    for (int axis = 0; axis < out->rank; axis++)
        NH_TRY(nh_value_integer(&out->dims[axis], parser, &value->list.items[axis]));
    return NH_OK;
}

nh_status nh_value_operand(const nh_step **out, nh_parser *parser, const nh_value *value)
{
    nh_value operand = *value;
    if (value->type == NH_VALUE_COMPLEX)
        return nh_complex_literal(out, parser, value);
    if (value->type == NH_VALUE_NUMBER) {
        nh_step draft = {.op = NH_OP_LITERAL,
                         .args = {.dtype = value->number.dtype, .number = value->number}};
        NH_TRY(nh_parser_add(&operand, parser, &draft, value->loc));
    } else if (value->type == NH_VALUE_LIST) {
        return refuse(parser, value, "a tensor (tensor(...) makes one)");
    } else if (value->type != NH_VALUE_TENSOR) {
        return refuse(parser, value, "a tensor or a number");
    }
    *out = operand.tensor;
    return NH_OK;
}

typedef struct {
    nh_shape shape;
    nh_number *numbers;
    int64_t count;
    nh_dtype widest;
    bool has_pairs; /* each number is followed by its imaginary part */
} flattening;

static bool has_complex(const nh_value *value)
{
    for (int i = 0; value->type == NH_VALUE_LIST && i < value->list.count; i++) {
        if (has_complex(&value->list.items[i]))
            return true;
    }
    return value->type == NH_VALUE_COMPLEX;
}

static nh_status flatten(flattening *flat, nh_parser *parser, const nh_value *value, int axis)
{
    const bool is_list = value->type == NH_VALUE_LIST;
    if (axis == flat->shape.rank && value->type == NH_VALUE_COMPLEX) {
        flat->numbers[flat->count++] = nh_real_number(value->parts[0]);
        flat->numbers[flat->count++] = nh_real_number(value->parts[1]);
        return NH_OK;
    }
    if (axis == flat->shape.rank && !is_list) {
        nh_number *number = &flat->numbers[flat->count++];
        NH_TRY(nh_value_number(number, parser, value));
        if (flat->has_pairs)
            flat->numbers[flat->count++] = nh_integer_number(0);
        flat->widest =
            nh_dtype_promote(flat->widest, nh_exceeds_i64(number->dtype) ? NH_I64 : number->dtype);
        return NH_OK;
    }
    if (axis == flat->shape.rank || !is_list || value->list.count != flat->shape.dims[axis])
        return nh_fail_at(parser->err, NH_BAD_SHAPE, value->loc,
                          "the rows are ragged: the first make the shape %s, but here is %s",
                          nh_shape_label(&flat->shape).text,
                          is_list ? nh_label_format("a list of %d", value->list.count).text
                                  : nh_value_noun(value));
    for (int i = 0; i < value->list.count; i++)
        NH_TRY(flatten(flat, parser, &value->list.items[i], axis + 1));
    return NH_OK;
}

nh_status nh_value_tensor(nh_value *out, nh_parser *parser, const nh_value *value,
                          const nh_value *dtype, nh_dtype usual_float)
{
    flattening flat = {.widest = NH_BOOL, .has_pairs = has_complex(value)};
    for (const nh_value *first = value; first->type == NH_VALUE_LIST; first = first->list.items) {
        if (flat.shape.rank == NH_MAX_RANK)
            return refuse_rank(parser, first);
        flat.shape.dims[flat.shape.rank++] = first->list.count;
        if (first->list.count == 0)
            break;
    }
    NH_TRY(
        NH_NEW(flat.numbers,
               (int64_t)(value->type == NH_VALUE_LIST ? value->list.leaves : 1) << flat.has_pairs,
               parser->arena, parser->err));
    NH_TRY(flatten(&flat, parser, value, 0));
    nh_step draft = {.op = NH_OP_TENSOR, .args = {.shape = flat.shape, .numbers = flat.numbers}};
    draft.args.dtype = flat.count && flat.widest != NH_F64 ? flat.widest : usual_float;
    if (flat.has_pairs)
        draft.args.dtype = nh_complex_dtype(usual_float);
    if (dtype->type != NH_VALUE_NONE)
        NH_TRY(nh_value_dtype(&draft.args.dtype, parser, dtype));
    if (flat.has_pairs && !nh_is_complex(draft.args.dtype))
        return nh_fail_at(parser->err, NH_BAD_DTYPE, value->loc, "%s cannot hold complex numbers",
                          nh_dtypes[draft.args.dtype].name);
    return flat.has_pairs ? nh_parser_add_pairs(out, parser, draft.args, out->loc)
                          : nh_parser_add(out, parser, &draft, out->loc);
}
