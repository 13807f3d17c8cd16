/* A plugin with a CUDA kernel.
 *
 *     nvcc -shared -Xcompiler -fPIC -arch=native -o kernels.so kernels.cu
 *     nanhound fuzz -b plugin:kernels.so --out campaign --time 1m
 */
#include <cstdio>
#include <cuda_fp16.h>
#include <nanhound_plugin.h>

__global__ void swiglu_kernel(__half *y, const __half *a, const __half *b, int64_t count)
{
    const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < count) {
        const float gate = __half2float(a[i]);
        y[i] = __float2half(gate / (1 + expf(-gate)) * __half2float(b[i]));
    }
}

static const char *failure(cudaError_t error)
{
    return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}

static nh_plugin_status swiglu(const nh_plugin_call *call)
{
    const unsigned threads = 256;
    const int64_t count = call->result.shape[0] * call->result.shape[1];
    swiglu_kernel<<<static_cast<unsigned>((count + threads - 1) / threads), threads>>>(
        static_cast<__half *>(call->result.data),
        static_cast<const __half *>(call->operands[0].data),
        static_cast<const __half *>(call->operands[1].data), count);
    const char *refusal = failure(cudaGetLastError());
    if (refusal)
        snprintf(call->message, call->message_size, "%s", refusal);
    return refusal ? NH_PLUGIN_FAILED : NH_PLUGIN_DONE;
}

static const nh_plugin_device gpu = {
    NH_PLUGIN_CUDA,
    0,
    [](void **memory, size_t bytes) { return failure(cudaMalloc(memory, bytes)); },
    [](void *memory, const void *host, size_t bytes) {
        return failure(cudaMemcpy(memory, host, bytes, cudaMemcpyHostToDevice));
    },
    [](void *host, const void *memory, size_t bytes) {
        return failure(cudaMemcpy(host, memory, bytes, cudaMemcpyDeviceToHost));
    },
    [](void *memory) { return failure(cudaFree(memory)); },
};

static const nh_plugin_kernel kernels[] = {
    {"swiglu", "silu(a) * b", "a[m, n], b[m, n]", swiglu, "f16", nullptr, "dense", &gpu},
};

const nh_plugin *nanhound_plugin(void)
{
    static const nh_plugin plugin = {
        NH_PLUGIN_VERSION,          kernels, sizeof kernels / sizeof *kernels,
        "the example CUDA kernels", nullptr, failure(cudaSetDevice(0)),
    };
    return &plugin;
}
