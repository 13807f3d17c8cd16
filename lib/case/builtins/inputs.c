/* The functions that make inputs. */
#include <math.h>

#include "lib/case/builtins/builtins.h"

static nh_dtype usual_float(const nh_builtin_call *call)
{
    return call->follows_numpy ? NH_F64 : NH_F32;
}

nh_status nh_call_tensor(nh_value *out, const nh_builtin_call *call)
{
    const nh_value *data = &call->arguments[0];
    if (data->type != NH_VALUE_TENSOR)
        return nh_value_tensor(out, call->parser, data, &call->arguments[1], usual_float(call));
    nh_args args = {.has_dtype = true};
    NH_TRY(nh_argument_dtype(&args.dtype, call, 1, data->tensor->dtype));
    return nh_builtin_add(out, call, NH_OP_CAST, data->tensor, args);
}

/* The first argument is a shape, or in zeros_like(x) and its kin a tensor with that shape. */
static nh_status take_form(nh_args *args, const nh_builtin_call *call, int dtype_argument,
                           nh_dtype usual)
{
    const nh_value *first = &call->arguments[0];
    if (call->builtin->parameters[0].kind != NH_TAKES_OPERAND) {
        NH_TRY(nh_value_shape(&args->shape, call->parser, first));
        return nh_argument_dtype(&args->dtype, call, dtype_argument, usual);
    }
    const nh_step *model = NULL;
    NH_TRY(nh_argument_tensor(&model, call));
    args->shape = *nh_step_shape(model);
    return nh_argument_dtype(&args->dtype, call, dtype_argument, model->dtype);
}

nh_status nh_call_constant(nh_value *out, const nh_builtin_call *call)
{
    nh_args args = {.number = nh_integer_number(call->builtin->variant)};
    NH_TRY(take_form(&args, call, 1, usual_float(call)));
    return nh_builtin_add(out, call, NH_OP_FULL, NULL, args);
}

/* One complex number, expanded and copied. */
static nh_status fill_with_complex(nh_value *out, const nh_builtin_call *call)
{
    nh_args args = {0};
    NH_TRY(take_form(&args, call, 2, nh_complex_dtype(usual_float(call))));
    NH_TRY(nh_value_tensor(out, call->parser, &call->arguments[1],
                           &(nh_value){NH_VALUE_DTYPE, .dtype = args.dtype}, NH_F32));
    NH_TRY(nh_builtin_add(out, call, NH_OP_EXPAND, out->tensor, (nh_args){.shape = args.shape}));
    return nh_builtin_add(out, call, NH_OP_CLONE, out->tensor, (nh_args){0});
}

nh_status nh_call_full(nh_value *out, const nh_builtin_call *call)
{
    if (call->arguments[1].type == NH_VALUE_COMPLEX)
        return fill_with_complex(out, call);
    nh_args args = {0};
    NH_TRY(nh_value_number(&args.number, call->parser, &call->arguments[1]));
    NH_TRY(take_form(&args, call, 2,
                     args.number.dtype == NH_F64 ? usual_float(call) : args.number.dtype));
    return nh_builtin_add(out, call, NH_OP_FULL, NULL, args);
}

nh_status nh_call_manual_seed(nh_value *out, const nh_builtin_call *call)
{
    int64_t seed = 0;
    NH_TRY(nh_argument_integer(&seed, call, 0, 0));
    call->parser->draws.generators[call->follows_numpy].state = nh_hash(&seed, sizeof seed);
    return nh_call_nothing(out, call);
}

/* The first draw has the seed 0, and so has any that a manual_seed makes repeat it. */
static int64_t next_seed(const nh_builtin_call *call)
{
    nh_draws *draws = &call->parser->draws;
    const uint64_t bits = nh_random_bits(&draws->generators[call->follows_numpy]) >> 16 ^
                          (uint64_t)call->follows_numpy << 48;
    draws->first = draws->has_drawn ? draws->first : bits;
    draws->has_drawn = true;
    return (int64_t)(bits ^ draws->first);
}

nh_status nh_call_seeded(nh_value *out, const nh_builtin_call *call)
{
    const nh_op op = (nh_op)call->builtin->variant;
    const bool is_unseeded = (nh_ops[op].traits & NH_SEEDED) && !nh_is_given(&call->arguments[2]);
    nh_args args = {0};
    int64_t seed = 0;
    NH_TRY(take_form(&args, call, 1, usual_float(call)));
    NH_TRY(nh_argument_integer(&seed, call, 2, is_unseeded ? next_seed(call) : 0));
    args.seed = (uint64_t)seed;
    return nh_builtin_add(out, call, op, NULL, args);
}

/* Room for the elements of an input, once it is known to be within the limits. */
static nh_status new_numbers(nh_number **out, const nh_builtin_call *call, const nh_args *args)
{
    NH_TRY(nh_parser_check_room(call->parser, args->dtype, &args->shape, call->loc));
    return NH_NEW(*out, nh_shape_count(&args->shape), call->parser->arena, call->parser->err);
}

/* arange(n) is an op; any other range is its values, typed out. In an integer dtype PyTorch counts
 * by whole steps from a whole start, and wraps. For i64 it finds the length from those too. */
static nh_status make_range(nh_value *out, const nh_builtin_call *call, const nh_number bounds[3],
                            nh_dtype dtype)
{
    const bool is_whole = !nh_is_float(dtype) && dtype != NH_BOOL && !call->follows_numpy;
    long double given[3], taken[3];
    for (int i = 0; i < 3; i++) {
        given[i] = nh_scalar_exact(bounds[i].dtype, bounds[i].value);
        taken[i] = is_whole ? truncl(given[i]) : given[i];
    }
    const long double *sizing = dtype == NH_I64 ? taken : given;
    const long double start = taken[0];
    const long double step = taken[2];
    const bool is_real = !is_whole && (bounds[0].dtype == NH_F64 || bounds[2].dtype == NH_F64);
    const double steps = (double)(sizing[1] - sizing[0]) / (double)sizing[2];
    if (!(steps >= 0) || sizing[2] == 0)
        return nh_fail_at(call->parser->err, NH_BAD_VALUE, call->loc,
                          "this range never reaches its end");
    nh_args args = {.shape = {1, {(int64_t)fmin(ceil(steps), 0x1p62)}}, .dtype = dtype};
    if (start == 0 && step == 1)
        return nh_builtin_add(out, call, NH_OP_ARANGE, NULL, args);
    nh_number *numbers = NULL;
    NH_TRY(new_numbers(&numbers, call, &args));
    for (int64_t i = 0; i < args.shape.dims[0]; i++) {
        numbers[i] = is_real || fabsl(start + i * step) >= 0x1p63L
                         ? nh_real_number((double)start + (double)i * (double)step)
                         : nh_integer_number((int64_t)(start + i * step));
        if (is_whole && numbers[i].dtype == NH_I64)
            numbers[i] =
                (nh_number){dtype == NH_U64 ? NH_U64 : NH_I64, nh_convert(dtype, numbers[i]).value};
    }
    args.numbers = numbers;
    return nh_builtin_add(out, call, NH_OP_TENSOR, NULL, args);
}

/* arange(end), arange(start, end) or arange(start, end, step), and then a dtype. */
nh_status nh_call_arange(nh_value *out, const nh_builtin_call *call)
{
    nh_number bounds[3] = {nh_integer_number(0), nh_integer_number(0), nh_integer_number(1)};
    int count = 1;
    while (count < 3 && call->arguments[count].type == NH_VALUE_NUMBER)
        count++;
    nh_dtype dtype = NH_I64;
    for (int i = 0; i < count; i++) {
        NH_TRY(nh_value_number(&bounds[count == 1 ? 1 : i], call->parser, &call->arguments[i]));
        dtype = call->arguments[i].number.dtype == NH_F64 ? usual_float(call) : dtype;
    }
    for (int i = count; i < 4; i++)
        NH_TRY(nh_argument_dtype(&dtype, call, i, dtype));
    return make_range(out, call, bounds, dtype);
}

/* linspace(start, end, steps), counted from the nearer end so that both ends are exact. */
nh_status nh_call_linspace(nh_value *out, const nh_builtin_call *call)
{
    double ends[2];
    nh_args args = {.shape.rank = 1};
    nh_number *numbers = NULL;
    NH_TRY(nh_value_real(&ends[0], call->parser, &call->arguments[0]));
    NH_TRY(nh_value_real(&ends[1], call->parser, &call->arguments[1]));
    NH_TRY(nh_argument_integer(&args.shape.dims[0], call, 2, 0));
    NH_TRY(nh_argument_dtype(&args.dtype, call, 3, usual_float(call)));
    NH_TRY(new_numbers(&numbers, call, &args));
    const int64_t last = args.shape.dims[0] - 1;
    const double step = last > 0 ? (ends[1] - ends[0]) / (double)last : 0;
    for (int64_t i = 0; i <= last; i++)
        numbers[i] = nh_real_number(i <= last / 2 ? ends[0] + (double)i * step
                                                  : ends[1] - (double)(last - i) * step);
    args.numbers = numbers;
    return nh_builtin_add(out, call, NH_OP_TENSOR, NULL, args);
}

nh_status nh_call_eye(nh_value *out, const nh_builtin_call *call)
{
    nh_args args = {.shape.rank = 2};
    nh_number *numbers = NULL;
    int64_t *dims = args.shape.dims;
    const bool has_columns = call->arguments[1].type != NH_VALUE_DTYPE;
    NH_TRY(nh_argument_integer(&dims[0], call, 0, 0));
    dims[1] = dims[0];
    if (has_columns)
        NH_TRY(nh_argument_integer(&dims[1], call, 1, dims[0]));
    NH_TRY(nh_argument_dtype(&args.dtype, call, has_columns ? 2 : 1, usual_float(call)));
    NH_TRY(new_numbers(&numbers, call, &args));
    for (int64_t i = 0; i < dims[0] * dims[1]; i++)
        numbers[i] = nh_integer_number(i / dims[1] == i % dims[1]);
    args.numbers = numbers;
    return nh_builtin_add(out, call, NH_OP_TENSOR, NULL, args);
}

/* The dtype's nearest value at or above `bound` (below, with `direction` -1), which may lie past
 * the dtype's range. */
static long double round_inward(nh_dtype dtype, long double bound, int direction)
{
    const nh_format *format = &nh_dtypes[dtype].format;
    long double spacing = 1;
    if (nh_is_float(dtype) && isfinite(bound) && bound != 0)
        spacing = ldexpl(1, (int)fmax(ilogbl(bound), format->min_exponent) - format->precision + 1);
    return (direction > 0 ? ceill(bound / spacing) : floorl(bound / spacing)) * spacing;
}

/* Narrows `end`, which starts at the dtype's own, to the bound in argument `i`. */
static nh_status take_end(long double *end, const nh_builtin_call *call, int i, nh_dtype dtype,
                          int direction)
{
    nh_number bound;
    if (!nh_is_given(&call->arguments[i]))
        return NH_OK;
    NH_TRY(nh_value_number(&bound, call->parser, &call->arguments[i]));
    const long double inner =
        round_inward(dtype, nh_scalar_exact(bound.dtype, bound.value), direction);
    if (!(inner * direction < *end * direction))
        *end = inner;
    return NH_OK;
}

/* Each input has a seed of its own, so that two of one shape differ. */
nh_status nh_call_input(nh_value *out, const nh_builtin_call *call)
{
    nh_args args = {0};
    int64_t seed = 0;
    NH_TRY(take_form(&args, call, 1, NH_F32));
    NH_TRY(nh_argument_integer(&seed, call, 4, call->parser->chosen_inputs++));
    const nh_dtype whole = args.dtype;
    args.dtype = nh_part_dtype(whole);
    const nh_dtype_info *info = &nh_dtypes[args.dtype];
    long double low =
        nh_is_float(args.dtype) ? nh_format_lowest(&info->format) : (long double)info->min;
    long double high = nh_is_float(args.dtype) ? info->format.max : (long double)info->max;
    NH_TRY(take_end(&low, call, 2, args.dtype, 1));
    NH_TRY(take_end(&high, call, 3, args.dtype, -1));
    if (!(low <= high))
        return nh_fail_at(call->parser->err, NH_BAD_VALUE, call->loc,
                          "%s has no finite value between this low and this high", info->name);
    args.seed = (uint64_t)seed;
    args.number = (nh_number){args.dtype, nh_scalar_of(args.dtype, low)};
    args.high = (nh_number){args.dtype, nh_scalar_of(args.dtype, high)};
    args.dtype = whole;
    return nh_builtin_add(out, call, NH_OP_INPUT, NULL, args);
}
