#include "tests/oracles/fused.h"

#include <math.h>
#include <stdlib.h>

static float narrow(const nh_fused_row *row, float value)
{
    return (float)nh_round(row->stored, value).value.real;
}

static float largest(const float *x, int n, float start)
{
    for (int i = 0; i < n; i++)
        start = fmaxf(start, x[i]);
    return start;
}

static float sum_of_powers(const float *x, int n, float shift)
{
    float total = 0;
    for (int i = n - 1; i >= 0; i--)
        total += expf(x[i] - shift);
    return total;
}

static void normalise_powers(float *y, const nh_fused_row *row, float shift, float total)
{
    for (int i = 0; i < row->n; i++)
        y[i] = expf(row->x[0][i] - shift) * (1 / total);
}

static void softmax_in_one_pass(float *y, const nh_fused_row *row, bool rescales)
{
    float shift = -INFINITY;
    float total = 0;
    for (int i = 0; i < row->n; i++) {
        const float x = row->x[0][i];
        if (x == -INFINITY)
            continue;
        const float next = fmaxf(shift, x);
        total = total * (rescales ? expf(shift - next) : 1) + expf(x - next);
        shift = next;
    }
    normalise_powers(y, row, shift, total);
}

void nh_softmax_online(float *y, const nh_fused_row *row)
{
    softmax_in_one_pass(y, row, true);
}

void nh_softmax_never_rescaled(float *y, const nh_fused_row *row)
{
    softmax_in_one_pass(y, row, false);
}

void nh_softmax_unshifted(float *y, const nh_fused_row *row)
{
    normalise_powers(y, row, 0, sum_of_powers(row->x[0], row->n, 0));
}

/* One lane of padding holds 0, where it should hold -Inf. */
void nh_softmax_padded(float *y, const nh_fused_row *row)
{
    const float shift = largest(row->x[0], row->n, 0);
    normalise_powers(y, row, shift, sum_of_powers(row->x[0], row->n, shift) + expf(-shift));
}

void nh_softmax_base_2(float *y, const nh_fused_row *row)
{
    const float shift = largest(row->x[0], row->n, -INFINITY) * (float)M_LOG2E;
    float total = 0;
    for (int i = 0; i < row->n; i++) {
        y[i] = narrow(row, exp2f(row->x[0][i] * (float)M_LOG2E - shift));
        total += y[i];
    }
    for (int i = 0; i < row->n; i++)
        y[i] /= narrow(row, total);
}

void nh_log_softmax_shifted(float *y, const nh_fused_row *row)
{
    const float shift = largest(row->x[0], row->n, -INFINITY);
    const float logarithm = logf(sum_of_powers(row->x[0], row->n, shift));
    for (int i = 0; i < row->n; i++)
        y[i] = row->x[0][i] - shift - logarithm;
}

void nh_logsumexp_shifted(float *y, const nh_fused_row *row)
{
    float shift = largest(row->x[0], row->n, -INFINITY);
    shift = isinf(shift) ? 0 : shift;
    *y = shift + logf(sum_of_powers(row->x[0], row->n, shift));
}

/* Returns the sum of squared deviations. */
static float welford(float *mean, const nh_fused_row *row)
{
    float total = 0;
    *mean = 0;
    for (int i = 0; i < row->n; i++) {
        const float deviation = row->x[0][i] - *mean;
        *mean += deviation / (float)(i + 1);
        total += deviation * (row->x[0][i] - *mean);
    }
    return total;
}

void nh_var_welford(float *y, const nh_fused_row *row)
{
    float mean = 0;
    *y = welford(&mean, row) / (float)(row->n - 1);
}

void nh_var_by_subtraction(float *y, const nh_fused_row *row)
{
    float total = 0;
    float squares = 0;
    for (int i = 0; i < row->n; i++) {
        total += row->x[0][i];
        squares += row->x[0][i] * row->x[0][i];
    }
    *y = (squares - total * total / (float)row->n) / (float)(row->n - 1);
}

static void layer_norm_affine(float *y, const nh_fused_row *row, float eps)
{
    float mean = 0;
    const float scale = 1 / sqrtf(welford(&mean, row) / (float)row->n + eps);
    for (int i = 0; i < row->n; i++)
        y[i] = row->x[0][i] * scale - mean * scale;
}

void nh_layer_norm_affine(float *y, const nh_fused_row *row)
{
    layer_norm_affine(y, row, 1e-5F);
}

void nh_layer_norm_without_eps(float *y, const nh_fused_row *row)
{
    layer_norm_affine(y, row, 0);
}

static void rms_norm(float *y, const nh_fused_row *row, bool narrows)
{
    float total = 0;
    for (int i = 0; i < row->n; i++) {
        const float square = row->x[0][i] * row->x[0][i];
        total += narrows ? narrow(row, square) : square;
    }
    for (int i = 0; i < row->n; i++)
        y[i] = row->x[0][i] / sqrtf(total / (float)row->n + FLT_EPSILON);
}

void nh_rms_norm_divided(float *y, const nh_fused_row *row)
{
    rms_norm(y, row, false);
}

void nh_rms_norm_narrow(float *y, const nh_fused_row *row)
{
    rms_norm(y, row, true);
}

void nh_gelu_erfc(float *y, const nh_fused_row *row)
{
    for (int i = 0; i < row->n; i++)
        y[i] = row->x[0][i] * (erfcf(-row->x[0][i] * (float)M_SQRT1_2) / 2);
}

void nh_gelu_tanh(float *y, const nh_fused_row *row)
{
    for (int i = 0; i < row->n; i++) {
        const float x = row->x[0][i];
        y[i] = x / 2 * (1 + tanhf(0.7978846F * (x + 0.044715F * x * x * x)));
    }
}

void nh_silu_divided(float *y, const nh_fused_row *row)
{
    for (int i = 0; i < row->n; i++)
        y[i] = row->x[0][i] / (1 + expf(-row->x[0][i]));
}

void nh_softplus_symmetric(float *y, const nh_fused_row *row)
{
    for (int i = 0; i < row->n; i++)
        y[i] = fmaxf(row->x[0][i], 0) + log1pf(expf(-fabsf(row->x[0][i])));
}

/* One pass over the keys, with the weights normalised last. */
static void attend(float *y, const nh_fused_row *row, int keys, bool narrows)
{
    const float scale = 1 / sqrtf(NH_HEAD_SIZE);
    float shift = -INFINITY;
    float total = 0;
    memset(y, 0, NH_HEAD_SIZE * sizeof *y);
    for (int key = 0; key < keys; key++) {
        float score = 0;
        for (int e = 0; e < NH_HEAD_SIZE; e++) {
            const float q = narrows ? narrow(row, row->x[0][e] * scale) : row->x[0][e];
            score = fmaf(q, row->x[1][key * NH_HEAD_SIZE + e], score);
        }
        score = narrows ? narrow(row, score) : score * scale;
        const float next = fmaxf(shift, score);
        const float rescale = next == -INFINITY ? 0 : expf(shift - next);
        const float weight = next == -INFINITY && !isnan(score) ? 0 : expf(score - next);
        total = total * rescale + weight;
        for (int e = 0; e < NH_HEAD_SIZE; e++)
            y[e] = y[e] * rescale +
                   (narrows ? narrow(row, weight) : weight) * row->x[2][key * NH_HEAD_SIZE + e];
        shift = next;
    }
    for (int e = 0; e < NH_HEAD_SIZE; e++)
        y[e] /= total;
}

void nh_attention_flash(float *y, const nh_fused_row *row)
{
    attend(y, row, row->n, false);
}

void nh_attention_narrow(float *y, const nh_fused_row *row)
{
    attend(y, row, row->n, true);
}

void nh_attention_short(float *y, const nh_fused_row *row)
{
    attend(y, row, row->n - 8, false);
}

static float product_of(const float *x, int n)
{
    float lanes[2] = {1, 1};
    for (int i = 0; i < n; i++)
        lanes[i % 2] *= x[i];
    return lanes[0] * lanes[1];
}

void nh_prod_pairwise(float *y, const nh_fused_row *row)
{
    *y = product_of(row->x[0], row->n);
}

void nh_prod_short(float *y, const nh_fused_row *row)
{
    *y = product_of(row->x[0], row->n - 1);
}

static void solve(float *y, const nh_fused_row *row, const nh_format *factors)
{
    const float *a = row->x[0];
    memcpy(y, row->x[1], (size_t)row->n * sizeof *y);
    for (int j = 0; j < row->n; j++) {
        if (y[j] == 0)
            continue;
        y[j] *= 1 / a[j * row->n + j];
        for (int i = j + 1; i < row->n; i++)
            y[i] -= (float)nh_round(factors, a[i * row->n + j]).value.real * y[j];
    }
}

void nh_solve_by_columns(float *y, const nh_fused_row *row)
{
    solve(y, row, row->stored);
}

void nh_solve_in_tf32(float *y, const nh_fused_row *row)
{
    solve(y, row, &nh_tf32);
}

nh_fused_kernel *nh_fused_chosen;

static const char *fused_routine(const nh_backend *backend, const nh_step *step)
{
    (void)backend;
    return nh_step_op(step)->form >= NH_PRODUCT ? "fused" : NULL;
}

static nh_status fused_run(nh_backend *backend, const nh_call *call, nh_error *err)
{
    const nh_step *step = call->step;
    const nh_arena_mark mark = nh_arena_here(&backend->arena);
    nh_fused_row row = {.n = (int)nh_step_shape(step->operands[step->operand_count > 1])->dims[0],
                        .stored = &nh_dtypes[step->dtype].format};
    for (int k = 0; k < step->operand_count; k++) {
        const nh_tensor operand = nh_array_tensor(&call->operands[k]);
        float *values = NULL;
        NH_TRY(NH_NEW(values, nh_shape_count(&operand.shape), &backend->arena, err));
        for (int64_t i = 0; i < nh_shape_count(&operand.shape); i++)
            values[i] = (float)nh_tensor_value(&operand, i);
        row.x[k] = values;
    }
    float *y = NULL;
    NH_TRY(NH_NEW(y, nh_step_element_count(step), &backend->arena, err));
    nh_fused_chosen(y, &row);
    for (int64_t i = 0; i < nh_step_element_count(step); i++)
        nh_scalar_store(step->dtype, nh_array_origin(&call->result), i,
                        nh_round(row.stored, y[i]).value);
    nh_arena_rewind(&backend->arena, mark);
    return NH_OK;
}

const nh_driver nh_fused_driver = {.routine = fused_routine, .run = fused_run};
