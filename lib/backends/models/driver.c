/* The model backends: cpu, with matrix products in the arithmetic of one GPU's tensor cores. */
#include "config.h"
#include "lib/backends/kernels/bind.h"
#include "lib/backends/kernels/host.h"
#include "lib/backends/kernels/primitives.h"
#include "lib/backends/matrix.h"

static nh_status model_open(nh_backend *backend, nh_error *err)
{
    (void)err;
    backend->version = nh_label_format("nanhound %s model of the %s's tensor cores", NH_VERSION,
                                       backend->spec.generation->product);
    backend->hardware = nh_label_format("no GPU; modelled on %.200s", nh_host_label().text);
    nh_contract_add_nvidia(&backend->contract);
    backend->contract.has_product_modes = true;
    backend->contract.library = &nh_glibc_math; /* the library functions that run are the host's */
    return NH_OK;
}

/* The format in which tensor cores would take factor k of the step, or NULL if they have no part.
 */
static const nh_format *factor_format(const nh_backend *backend, const nh_step *step, int k)
{
    if (!nh_step_multiplies_matrices(step) || step->dtype == NH_F64)
        return NULL;
    const nh_dtype dtype = step->operands[k]->dtype;
    if (nh_is_half(dtype) || nh_is_fp8(dtype))
        return &nh_dtypes[dtype].format;
    const nh_format *cut = backend->contract.inputs;
    return dtype == NH_F32 && cut && cut->precision < FLT_MANT_DIG ? cut : NULL;
}

static const char *model_routine(const nh_backend *backend, const nh_step *step)
{
    return factor_format(backend, step, 0) ? "tensor-core" : nh_kernel_routine(step);
}

static double element_of(const nh_matrix *matrix, int64_t row, int64_t column)
{
    const int64_t at = row * matrix->row_stride + column * matrix->column_stride;
    return nh_scalar_load(matrix->dtype, matrix->origin, at).real;
}

static double factor_of(const nh_format *format, const nh_matrix *matrix, int64_t row,
                        int64_t column)
{
    const double value = element_of(matrix, row, column);
    return matrix->dtype == NH_F32 ? nh_round(format, value).value.real : value;
}

static double accumulate(const nh_tensor_core *core, double accumulator, const nh_product *product,
                         int64_t row, int64_t column)
{
    for (int64_t k = 0; k < product->a.columns;) {
        double a[NH_LARGEST_BLOCK];
        double b[NH_LARGEST_BLOCK];
        int count = 0;
        for (; count < core->block && k < product->a.columns; count++, k++) {
            a[count] = factor_of(core->factors[0], &product->a, row, k);
            b[count] = factor_of(core->factors[1], &product->b, k, column);
        }
        accumulator = nh_tensor_core_add(core, accumulator, a, b, count);
    }
    return accumulator;
}

/* The instruction adds c itself, but scales nothing: other scalars are applied after it, in f32. */
static double product_element(const nh_tensor_core *core, const nh_product *product, int64_t row,
                              int64_t column)
{
    const double c = product->beta != 0 ? element_of(&product->c, row, column) : 0;
    if (product->alpha == 1 && product->beta == 1)
        return accumulate(core, c, product, row, column);
    const float scaled_c = (float)product->beta * (float)c;
    if (product->alpha == 0 || product->a.columns == 0)
        return scaled_c;
    return (float)product->alpha * (float)accumulate(core, 0, product, row, column) + scaled_c;
}

static void multiply(const nh_tensor_core *core, const nh_product *product)
{
    const nh_matrix *result = &product->result;
    for (int64_t row = 0; row < result->rows; row++) {
        for (int64_t column = 0; column < result->columns; column++) {
            const nh_number value = nh_real_number(product_element(core, product, row, column));
            nh_scalar_store(result->dtype, result->origin,
                            row * result->row_stride + column * result->column_stride,
                            nh_convert(result->dtype, value).value);
        }
    }
}

static nh_status run_on_tensor_cores(const nh_backend *backend, const nh_call *call, nh_error *err)
{
    const nh_step *step = call->step;
    const nh_format *factors[] = {factor_format(backend, step, 0), factor_format(backend, step, 1)};
    const nh_format *f16 = &nh_dtypes[NH_F16].format;
    const bool in_f16 = backend->contract.accumulator == f16;
    nh_tensor_core core;
    NH_TRY(nh_tensor_core_init(&core, backend->spec.generation, factors,
                               in_f16 ? f16 : &nh_dtypes[NH_F32].format, err));
    if (in_f16 && step->dtype != NH_F16)
        return nh_fail(err, NH_UNSUPPORTED, "an f16 accumulator gives only an f16 result");
    const int64_t batches = nh_step_element_count(step) > 0 ? nh_product_batch_count(step) : 0;
    for (int64_t batch = 0; batch < batches; batch++) {
        const nh_product product = nh_product_of(call, batch);
        multiply(&core, &product);
    }
    return NH_OK;
}

static nh_status model_run(nh_backend *backend, const nh_call *call, nh_error *err)
{
    if (nh_runs_by_primitives(call->step))
        return nh_run_by_primitives(backend, call, model_run, err);
    if (factor_format(backend, call->step, 0))
        return run_on_tensor_cores(backend, call, err);
    const nh_kernel kernel = nh_kernel_bind(call, call->memory, nh_kernel_math(&backend->contract));
    nh_kernel_run(&kernel);
    return NH_OK;
}

const nh_driver nh_model_driver = {
    .version = NH_VERSION,
    .open = model_open,
    .routine = model_routine,
    .run = model_run,
};
