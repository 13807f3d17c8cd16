/* Layer, group and batch normalisation. */
#include "lib/ops/norms.h"

typedef struct {
    value result, mean, scale; /* the scale is the reciprocal of the deviation */
} normalised;

static value inverse_deviation(nh_body *body, value x, const nh_shape *dims, double eps)
{
    return CALL(RSQRT, ADD(nh_reduced(body, NH_OP_MEAN, MUL(x, x), dims, true), NUMBER(eps)));
}

/* PyTorch saves 0 as the mean of nothing. */
static value mean_of(nh_body *body, value x, const nh_shape *dims)
{
    return HINTED(nh_reduced(body, count_of(x) ? NH_OP_MEAN : NH_OP_SUM, x, dims, true),
                  .loses_infinity = true);
}

static normalised normalise(nh_body *body, value x, const nh_shape *dims, double eps)
{
    const value mean = mean_of(body, x, dims);
    const value centred = SUB(x, mean);
    const value scale = inverse_deviation(body, centred, dims, eps);
    return (normalised){MUL(centred, scale), mean, scale};
}

/* Either may be NULL. Kernels join the weight to the scale first, which rounds a subnormal one. */
static value scale_and_shift(nh_body *body, value x, value weight, value bias)
{
    x = weight ? HINTED(MUL(x, nh_as_rounded(body, weight)), .loses_infinity = true) : x;
    return bias ? ADD(x, nh_as_rounded(body, bias)) : x;
}

static value check_last_dimension(nh_body *body, value x)
{
    const nh_shape *given = &body->composite->args.shape;
    REQUIRE(rank_of(x) > 0, "%s works over the last dimension, which [] lacks", OP_NAME);
    REQUIRE(given->rank == 0 || (given->rank == 1 && given->dims[0] == size_of(x, -1)),
            "%s works over the last dimension, which %s does not have as %s", OP_NAME, LABEL(x),
            nh_shape_label(given).text);
    return x;
}

static double given_eps(const nh_body *body, double usual)
{
    const nh_args *args = &body->composite->args;
    return args->has_number ? nh_scalar_real(args->number.dtype, args->number.value) : usual;
}

value nh_define_layer_norm(nh_body *body, const value *x)
{
    return normalise(body, check_last_dimension(body, x[0]), ALONG(-1), given_eps(body, 1e-5))
        .result;
}

value nh_define_rms_norm(nh_body *body, const value *x)
{
    const double eps =
        given_eps(body, body->composite->dtype == NH_F64 ? DBL_EPSILON : FLT_EPSILON);
    return MUL(x[0], inverse_deviation(body, check_last_dimension(body, x[0]), ALONG(-1), eps));
}

static bool has_f32_operand(const nh_body *body)
{
    for (int k = 0; k < body->composite->operand_count; k++) {
        if (body->composite->converted[k] == NH_F32)
            return true;
    }
    return false;
}

value nh_as_statistic(nh_body *body, value x)
{
    return has_f32_operand(body) ? HINTED(x, .stays_wide = true) : x;
}

nh_shape nh_normalised_dims(nh_body *body, value x, const value *weights, int count)
{
    const nh_shape sizes = nh_list_argument(body, "normalized_shape");
    nh_shape dims = {0};
    bool fits = sizes.rank > 0 && sizes.rank <= rank_of(x);
    for (; fits && dims.rank < sizes.rank; dims.rank++) {
        dims.dims[dims.rank] = dims.rank - sizes.rank;
        fits = size_of(x, dims.rank - sizes.rank) == sizes.dims[dims.rank];
    }
    for (int i = 0; i < count; i++)
        fits &= !weights[i] || nh_shape_equal(shape_of(weights[i]), &sizes);
    if (!fits && body->status == NH_OK)
        body->status =
            nh_fail(body->err, NH_BAD_SHAPE,
                    "%s needs an input that ends in %s, and a weight and a bias of that shape",
                    OP_NAME, nh_shape_label(&sizes).text);
    return dims;
}

NH_DEFINE(native_layer_norm, TENSOR(input), NEEDS(INTEGERS, normalized_shape), MAY(OPERAND, weight),
          MAY(OPERAND, bias), NEEDS(REAL, eps))
{
    const nh_shape dims = nh_normalised_dims(body, x[0], x + 2, 2);
    const normalised it = normalise(body, x[0], &dims, REAL(eps, 0));
    return nh_results(body,
                      (value[]){scale_and_shift(body, it.result, x[2], x[3]),
                                nh_as_statistic(body, it.mean), nh_as_statistic(body, it.scale)},
                      3);
}

value nh_by_channel(nh_body *body, value vector, value x)
{
    REQUIRE(!vector || count_of(vector) == size_of(x, 1),
            "%s needs a value for each channel of %s, not %s", OP_NAME, LABEL(x), LABEL(vector));
    return vector ? nh_placed(body, vector, 1, rank_of(x)) : NULL;
}

value nh_in_groups(nh_body *body, value x, int64_t groups)
{
    REQUIRE(rank_of(x) >= 2 && groups > 0 && size_of(x, 1) % groups == 0,
            "%s needs [N, C, ...] with channels that make %" PRId64 " groups, not %s", OP_NAME,
            groups, LABEL(x));
    return nh_spliced(body, nh_merged(body, x, 2, rank_of(x) - 2), 1, 1,
                      (nh_shape){2, {groups, size_of(x, 1) / groups}});
}

/* Kernels keep the statistics of a channel or a group in the dtype of the parameters, and read them
 * back. */
static value as_saved(nh_body *body, value statistic)
{
    return has_f32_operand(body) ? statistic : HINTED(statistic, .may_be_stored = true);
}

/* A CPU's batch norm saves the total of the squares, and then its quotient by the count. */
static value as_saved_twice(nh_body *body, value mean)
{
    return as_saved(body, MUL(as_saved(body, mean), NUMBER(1)));
}

static normalised normalise_groups(nh_body *body, value x, int64_t groups, value weight, value bias)
{
    normalised it =
        normalise(body, nh_in_groups(body, x, groups), &(nh_shape){2, {2, 3}}, REAL(eps, 1e-5));
    as_saved(body, it.mean);
    as_saved(body, it.scale);
    it.result = scale_and_shift(body, nh_reshaped(body, it.result, *shape_of(x)),
                                nh_by_channel(body, weight, x), nh_by_channel(body, bias, x));
    return it;
}

NH_DEFINE(group_norm, TENSOR(input), NEEDS(INTEGER, num_groups), MAY(OPERAND, weight),
          MAY(OPERAND, bias), MAY(REAL, eps))
{
    return normalise_groups(body, x[0], INTEGER(num_groups, 1), x[2], x[3]).result;
}

value nh_check_group_sizes(nh_body *body, value x)
{
    REQUIRE(rank_of(x) >= 2 && size_of(x, 0) == INTEGER(N, 0) && size_of(x, 1) == INTEGER(C, 0) &&
                (double)count_of(x) ==
                    (double)size_of(x, 0) * (double)size_of(x, 1) * (double)INTEGER(HxW, 0),
            "N, C and HxW are not the sizes of %s", LABEL(x));
    return x;
}

NH_DEFINE(native_group_norm, TENSOR(input), MAY(OPERAND, weight), MAY(OPERAND, bias),
          NEEDS(INTEGER, N), NEEDS(INTEGER, C), NEEDS(INTEGER, HxW), NEEDS(INTEGER, group),
          NEEDS(REAL, eps))
{
    const normalised it =
        normalise_groups(body, nh_check_group_sizes(body, x[0]), INTEGER(group, 1), x[1], x[2]);
    return nh_results(body,
                      (value[]){it.result, nh_as_statistic(body, nh_merged(body, it.mean, 1, 3)),
                                nh_as_statistic(body, nh_merged(body, it.scale, 1, 3))},
                      3);
}

/* By the tensor's own statistics over the axes from `first` on but the channels', or else by the
 * running ones. */
static value normalise_channels(nh_body *body, normalised *out, value x, int first, bool takes_own,
                                const value *running)
{
    nh_shape dims = {0};
    REQUIRE(rank_of(x) >= 2, "%s needs [N, C, ...], not %s", OP_NAME, LABEL(x));
    REQUIRE_VALUE(takes_own ? !running[0] == !running[1] : running[0] && running[1],
                  "%s needs both running_mean and running_var here", OP_NAME);
    const value mean = nh_by_channel(body, running[0], x);
    const value variance = nh_by_channel(body, running[1], x);
    for (int axis = first; axis < rank_of(x); axis++) {
        if (axis != 1)
            dims.dims[dims.rank++] = axis;
    }
    if (!takes_own) {
        const value centred = HINTED(SUB(x, nh_as_rounded(body, mean)), .loses_infinity = true);
        return HINTED(
            MUL(centred, as_saved(body, CALL(RSQRT, ADD(variance, NUMBER(REAL(eps, 1e-5)))))),
            .loses_infinity = true);
    }
    const value own_mean = as_saved(body, mean_of(body, x, &dims));
    const value centred = SUB(x, own_mean);
    const value own_variance =
        as_saved_twice(body, nh_reduced(body, NH_OP_MEAN, MUL(centred, centred), &dims, true));
    const value scale = as_saved(body, CALL(RSQRT, ADD(own_variance, NUMBER(REAL(eps, 1e-5)))));
    *out = (normalised){MUL(centred, scale), own_mean, scale};
    return out->result;
}

#define RUNNING MAY(OPERAND, running_mean), MAY(OPERAND, running_var)
#define AFFINE MAY(OPERAND, weight), MAY(OPERAND, bias)

NH_DEFINE(batch_norm, TENSOR(input), RUNNING, AFFINE, MAY(FLAG, training), MAY(REAL, momentum),
          MAY(REAL, eps))
{
    normalised it;
    if (rank_of(x[0]) == 1 && count_of(x[0]) == 0)
        return x[0];
    REQUIRE(!FLAG(training, false) || count_of(x[0]) != size_of(x[0], 1),
            "in training batch_norm needs more than one value for each channel, which %s lacks",
            LABEL(x[0]));
    return scale_and_shift(body,
                           normalise_channels(body, &it, x[0], 0, FLAG(training, false), x + 1),
                           nh_by_channel(body, x[3], x[0]), nh_by_channel(body, x[4], x[0]));
}

NH_DEFINE(instance_norm, TENSOR(input), RUNNING, AFFINE, MAY(FLAG, use_input_stats),
          MAY(REAL, momentum), MAY(REAL, eps))
{
    normalised it;
    const bool takes_own = FLAG(use_input_stats, true);
    REQUIRE(!takes_own ||
                (rank_of(x[0]) > 2 && size_of(nh_merged(body, x[0], 2, rank_of(x[0]) - 2), 2) != 1),
            "instance_norm needs more than one value for each channel of a sample, which %s lacks",
            LABEL(x[0]));
    return scale_and_shift(body, normalise_channels(body, &it, x[0], 2, takes_own, x + 1),
                           nh_by_channel(body, x[3], x[0]), nh_by_channel(body, x[4], x[0]));
}

/* Outside training it saves no statistics. */
NH_DEFINE(native_batch_norm, TENSOR(input), AFFINE, RUNNING, NEEDS(FLAG, training),
          NEEDS(REAL, momentum), NEEDS(REAL, eps))
{
    const value none = CALL(CLONE, nh_expanded(body, NUMBER(0), (nh_shape){1, {0}}));
    normalised it = {NULL, none, none};
    REQUIRE(!FLAG(training, false) || count_of(x[0]) > 0,
            "in training %s needs elements, which %s lacks", OP_NAME, LABEL(x[0]));
    const value result = normalise_channels(body, &it, x[0], 0, FLAG(training, false), x + 3);
    const nh_shape flat = {1, {count_of(it.mean)}};
    return nh_results(body,
                      (value[]){scale_and_shift(body, result, nh_by_channel(body, x[1], x[0]),
                                                nh_by_channel(body, x[2], x[0])),
                                nh_as_statistic(body, nh_reshaped(body, it.mean, flat)),
                                nh_as_statistic(body, nh_reshaped(body, it.scale, flat))},
                      3);
}
