/* A plugin with a fused kernel and a plain op.
 *
 *     cc -shared -fPIC -o kernels.so kernels.c -lm
 *     nanhound fuzz -b plugin:kernels.so --out campaign --time 10s
 */
#include <math.h>
#include <nanhound_plugin.h>

static nh_plugin_status swiglu(const nh_plugin_call *call)
{
    const float *a = call->operands[0].data;
    const float *b = call->operands[1].data;
    float *y = call->result.data;
    for (int64_t i = 0; i < call->result.shape[0] * call->result.shape[1]; i++)
        y[i] = a[i] / (1 + expf(-a[i])) * b[i];
    return NH_PLUGIN_DONE;
}

static float element(const nh_plugin_tensor *matrix, int64_t row, int64_t column)
{
    return ((const float *)matrix->data)[row * matrix->strides[0] + column * matrix->strides[1]];
}

static nh_plugin_status product(const nh_plugin_call *call)
{
    const nh_plugin_tensor *a = &call->operands[0];
    const nh_plugin_tensor *b = &call->operands[1];
    float *y = call->result.data;
    for (int64_t i = 0; i < a->shape[0]; i++) {
        for (int64_t j = 0; j < b->shape[1]; j++) {
            float total = 0;
            for (int64_t k = 0; k < a->shape[1]; k++)
                total += element(a, i, k) * element(b, k, j);
            *y++ = total;
        }
    }
    return NH_PLUGIN_DONE;
}

static const nh_plugin_kernel kernels[] = {
    {.name = "swiglu", .formula = "silu(a) * b", .operands = "a[m, n], b[m, n]", .run = swiglu},
    {
        .name = "product",
        .formula = "a @ b",
        .operands = "a[m, k], b[k, n]",
        .run = product,
        .sizes = "k >= 0",
        .layout = "any",
    },
};

const nh_plugin *nanhound_plugin(void)
{
    static const nh_plugin plugin = {
        .version = NH_PLUGIN_VERSION,
        .kernels = kernels,
        .kernel_count = sizeof kernels / sizeof *kernels,
        .description = "the example kernels",
    };
    return &plugin;
}
