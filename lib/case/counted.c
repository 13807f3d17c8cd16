/* Calls whose shape depends on values. The reference computes those while the text is read, and the
 * call becomes one that is given its size. */
#include "lib/case/call.h"
#include "lib/evaluate/step.h"

typedef struct {
    int64_t nonzero, least, most;
    long double total;
} census;

static nh_status take_census(census *out, nh_parser *parser, const nh_value *value)
{
    const nh_program *program = &parser->out->program;
    const nh_step *step = NULL;
    nh_snapshot known;
    NH_TRY(nh_value_operand(&step, parser, value));
    if (nh_is_complex(step->dtype))
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, value->loc,
                          "nanhound cannot count by complex numbers; for a mask, write z != 0");
    const nh_arena_mark mark = nh_arena_here(parser->arena);
    const nh_status status = nh_compute_so_far(&known, program, step, parser->arena, parser->err);
    *out = (census){.least = INT64_MAX, .most = INT64_MIN};
    for (int64_t i = 0; status == NH_OK && i < nh_shape_count(nh_step_shape(step)); i++) {
        const double number = nh_tensor_real(&known.tensor, i);
        const int64_t whole = (int64_t)fmin(fmax(number, -0x1p62), 0x1p62);
        out->nonzero += number != 0;
        out->least = whole < out->least ? whole : out->least;
        out->most = whole > out->most ? whole : out->most;
        out->total += whole;
    }
    nh_arena_rewind(parser->arena, mark);
    return nh_locate(status, value->loc, parser->err);
}

static nh_status find_nonzero(nh_value *out, nh_parser *parser, nh_value tensor)
{
    census counted;
    NH_TRY(take_census(&counted, parser, &tensor));
    return NH_CALL(out, parser, "nonzero_static", tensor,
                   nh_integer_value(counted.nonzero, tensor.loc));
}

nh_status nh_mask_indices(nh_value *out, nh_parser *parser, nh_value mask)
{
    nh_value places;
    NH_TRY(find_nonzero(&places, parser, mask));
    for (int axis = 0; axis < nh_step_shape(mask.tensor)->rank; axis++)
        NH_TRY(NH_CALL(&out[axis], parser, "select", places, nh_integer_value(1, mask.loc),
                       nh_integer_value(axis, mask.loc)));
    return NH_OK;
}

/* NumPy's gives a tuple, as does as_tuple=True. */
nh_status nh_call_nonzero(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    const nh_value wish = nh_call_take(site, "as_tuple", NH_BY_KEYWORD);
    const nh_value input = nh_call_peek(site, "input", 0);
    bool is_tuple = site->follows_numpy && nh_word_is(site->written, "nonzero");
    nh_value *indices = NULL;
    if (wish.type != NH_VALUE_NONE)
        NH_TRY(nh_value_flag(&is_tuple, parser, &wish));
    if (input.type != NH_VALUE_TENSOR || site->count != 1)
        return nh_fail_at(parser->err, NH_BAD_SYNTAX, site->loc, "nonzero takes one tensor");
    if (!is_tuple)
        return find_nonzero(out, parser, input);
    nh_value lined_up = input;
    if (nh_step_shape(input.tensor)->rank == 0)
        NH_TRY(NH_CALL(&lined_up, parser, "flatten", input));
    const int rank = nh_step_shape(lined_up.tensor)->rank;
    NH_TRY(NH_NEW(indices, rank, parser->arena, parser->err));
    NH_TRY(nh_mask_indices(indices, parser, lined_up));
    return nh_value_list(out, parser, indices, rank);
}

/* Its start may be a tensor without dimensions. */
nh_status nh_call_narrow_at(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    nh_argument *start = nh_call_find(site, "start", 2);
    census counted;
    if (start && start->value.type == NH_VALUE_TENSOR &&
        nh_dtypes[start->value.tensor->dtype].category == NH_INTEGER &&
        nh_step_shape(start->value.tensor)->rank == 0) {
        NH_TRY(take_census(&counted, parser, &start->value));
        start->value = nh_integer_value(counted.most, start->value.loc);
    }
    return nh_call_plainly(out, parser, site);
}

/* Without num_classes it has one more than the largest. */
nh_status nh_call_one_hot(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    const nh_value input = nh_call_peek(site, "input", 0);
    const nh_value given = nh_call_peek(site, "num_classes", 1);
    census counted;
    const bool is_open = given.type == NH_VALUE_NONE ||
                         (given.type == NH_VALUE_NUMBER && given.number.dtype == NH_I64 &&
                          given.number.value.integer == -1);
    if (is_open && input.type == NH_VALUE_TENSOR &&
        nh_shape_count(nh_step_shape(input.tensor)) > 0) {
        nh_call_take(site, "num_classes", 1);
        NH_TRY(take_census(&counted, parser, &input));
        NH_TRY(nh_call_give(site, parser, "num_classes",
                            nh_integer_value(counted.most + 1, site->loc)));
    }
    return nh_call_plainly(out, parser, site);
}

/* With a count for each element, result i is the one after the runs that have ended by i. */
nh_status nh_call_repeat_interleave(nh_value *out, nh_parser *parser, nh_call_site *site)
{
    nh_call_take(site, "output_size", NH_BY_KEYWORD);
    const nh_value counts = nh_call_peek(site, "repeats", 1);
    nh_value input = nh_call_peek(site, "input", 0);
    nh_value dim = nh_call_peek(site, "dim", 2);
    if (counts.type != NH_VALUE_TENSOR || input.type != NH_VALUE_TENSOR)
        return nh_call_plainly(out, parser, site);
    const nh_value zero = nh_integer_value(0, site->loc);
    census counted;
    nh_value size, ends, marks, ones, places;
    if (dim.type == NH_VALUE_NONE) {
        NH_TRY(NH_CALL(&input, parser, "flatten", input));
        dim = zero;
    }
    NH_TRY(NH_CALL(&size, parser, "size", input, dim));
    NH_TRY(NH_CALL(&ends, parser, "expand", counts, size));
    NH_TRY(take_census(&counted, parser, &ends));
    if (nh_is_float(counts.tensor->dtype) || counted.least < 0 || counted.total > NH_MAX_ELEMENTS)
        return nh_fail_at(parser->err, NH_BAD_VALUE, counts.loc,
                          "repeats must be integers from 0 up, of a total that a tensor can have");
    const nh_value i64 = {NH_VALUE_DTYPE, site->loc, .dtype = NH_I64};
    const nh_value total = nh_integer_value((int64_t)counted.total, site->loc);
    NH_TRY(NH_CALL(&ends, parser, "cumsum", ends, zero));
    NH_TRY(NH_CALL(&ones, parser, "ones_like", ends));
    NH_TRY(NH_CALL(&marks, parser, "zeros", nh_integer_value((int64_t)counted.total + 1, site->loc),
                   i64));
    NH_TRY(NH_CALL(&marks, parser, "index_add", marks, zero, ends, ones));
    NH_TRY(NH_CALL(&places, parser, "cumsum", marks, zero));
    NH_TRY(NH_CALL(&places, parser, "narrow", places, zero, zero, total));
    return NH_CALL(out, parser, "index_select", input, dim, places);
}
