/* x.view(dtype). Between dtypes of one size it is a bitcast. Between others, the narrow elements
 * are the digits of the wide one, the lowest first, and unsigned arithmetic splits or joins them.
 */
#include "lib/case/call.h"

/* A chain of steps, each of which takes the one before as its first operand. */
typedef struct {
    nh_parser *parser;
    nh_loc loc;
    nh_value last;
} chain;

static nh_status add(chain *it, nh_op op, const nh_step *other, nh_args args)
{
    nh_step draft = {.op = op, .operands = {it->last.tensor, other}, .args = args};
    return nh_parser_add(&it->last, it->parser, &draft, it->loc);
}

static nh_args in_dtype(nh_dtype dtype)
{
    return (nh_args){.dtype = dtype, .has_dtype = true};
}

static nh_dtype unsigned_like(nh_dtype dtype)
{
    static const nh_dtype by_size[] = {[1] = NH_U8, [2] = NH_U16, [4] = NH_U32, [8] = NH_U64};
    return by_size[nh_dtypes[dtype].size];
}

/* The `count` powers of 2^bits, from the power `first` on. */
static nh_status add_powers(const nh_step **out, chain *it, nh_dtype dtype, int bits, int first,
                            int count)
{
    nh_number *numbers = NULL;
    nh_value powers;
    NH_TRY(NH_NEW(numbers, count, it->parser->arena, it->parser->err));
    for (int i = 0; i < count; i++)
        numbers[i] = nh_integer_number(INT64_C(1) << bits * (first + i));
    nh_step draft = {.op = NH_OP_TENSOR,
                     .args = {.shape = {1, {count}}, .dtype = dtype, .numbers = numbers}};
    NH_TRY(nh_parser_add(&powers, it->parser, &draft, it->loc));
    *out = powers.tensor;
    return NH_OK;
}

static nh_status split(chain *it, nh_dtype to, int bits, int digits)
{
    const nh_step *source = it->last.tensor;
    const nh_shape column = {2, {nh_shape_count(nh_step_shape(source)), 1}};
    const nh_step *weights = NULL;
    const nh_step *base = NULL;
    NH_TRY(add(it, NH_OP_RESHAPE, NULL, (nh_args){.shape = column}));
    NH_TRY(add_powers(&weights, it, source->dtype, bits, 0, digits));
    NH_TRY(add(it, NH_OP_FLOOR_DIVIDE, weights, (nh_args){0}));
    NH_TRY(add_powers(&base, it, source->dtype, bits, 1, 1));
    NH_TRY(add(it, NH_OP_REMAINDER, base, (nh_args){0}));
    return add(it, NH_OP_CAST, NULL, in_dtype(to));
}

static nh_status join(chain *it, nh_dtype to, int bits, int digits)
{
    const nh_shape rows = {2, {nh_shape_count(nh_step_shape(it->last.tensor)) / digits, digits}};
    const nh_step *weights = NULL;
    NH_TRY(add(it, NH_OP_RESHAPE, NULL, (nh_args){.shape = rows}));
    NH_TRY(add(it, NH_OP_CAST, NULL, in_dtype(to)));
    NH_TRY(add_powers(&weights, it, to, bits, 0, digits));
    NH_TRY(add(it, NH_OP_MUL, weights, (nh_args){0}));
    return add(it, NH_OP_SUM, NULL, (nh_args){.shape = {1, {1}}, .dtype = to, .has_dtype = true});
}

static nh_status resize(chain *it, nh_dtype to, int old_bits, int new_bits)
{
    const nh_dtype from = it->last.tensor->dtype;
    nh_shape shape = *nh_step_shape(it->last.tensor);
    if (shape.rank == 0)
        return nh_fail_at(it->parser->err, NH_BAD_SHAPE, it->loc,
                          "a view of %s as %s changes the last dimension, and this tensor has none",
                          nh_dtypes[from].name, nh_dtypes[to].name);
    int64_t *last = &shape.dims[shape.rank - 1];
    if (new_bits > old_bits && *last % (new_bits / old_bits) != 0)
        return nh_fail_at(it->parser->err, NH_BAD_SHAPE, it->loc,
                          "a view of %s as %s needs a last dimension that is a multiple of %d",
                          nh_type_label(from, &shape).text, nh_dtypes[to].name,
                          new_bits / old_bits);
    if (from != unsigned_like(from))
        NH_TRY(add(it, NH_OP_BITCAST, NULL, in_dtype(unsigned_like(from))));
    NH_TRY(new_bits > old_bits ? join(it, unsigned_like(to), old_bits, new_bits / old_bits)
                               : split(it, unsigned_like(to), new_bits, old_bits / new_bits));
    *last = new_bits > old_bits ? *last / (new_bits / old_bits) : *last * (old_bits / new_bits);
    return add(it, NH_OP_RESHAPE, NULL, (nh_args){.shape = shape});
}

nh_status nh_view_bits(nh_value *out, nh_parser *parser, const nh_step *source, nh_dtype to,
                       bool packs, nh_loc loc)
{
    chain it = {parser, loc, {NH_VALUE_TENSOR, loc, .tensor = source}};
    const int old_bits = packs ? nh_packed_bits(source->dtype) : 8 * nh_dtypes[source->dtype].size;
    const int new_bits = packs ? nh_packed_bits(to) : 8 * nh_dtypes[to].size;
    if (source->dtype != to && (nh_is_complex(source->dtype) || nh_is_complex(to)))
        return nh_fail_at(
            parser->err, NH_BAD_SYNTAX, loc,
            "for the parts of complex numbers, write view_as_real or view_as_complex");
    if (old_bits != new_bits)
        NH_TRY(resize(&it, to, old_bits, new_bits));
    if (source->dtype != to)
        NH_TRY(add(&it, NH_OP_BITCAST, NULL, in_dtype(to)));
    *out = it.last;
    return NH_OK;
}
