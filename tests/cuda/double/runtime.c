/* The double's CUDA runtime, and its mishaps. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/backends/cuda/launch.h"
#include "lib/backends/kernels/host.h"
#include "tests/cuda/double/internal.h"

enum { MOST_ALLOCATIONS = 16, DIRTY_BYTES = 4096 };

nh_double_state nh_double = {.gpus = 1, .capability = 90};

static struct {
    char *address, *content;
    size_t size;
} allocations[MOST_ALLOCATIONS];

static nh_mishap current_mishap;
static cudaError_t last_error;
static bool is_lost;

__attribute__((constructor)) static void read_orders(void)
{
    static const char *const prefixes[NH_MISHAP_COUNT] = {
        "behaves:", "fails:",    "refuses:",   "sticks:",    "hangs:", "waits:",
        "tears:",   "overruns:", "underruns:", "scribbles:", "idles:"};
    const char *orders = getenv("TEST_CUDA");
    nh_double.is_contrary = orders && strcmp(orders, "contrary") == 0;
    for (int i = 0; orders && i < NH_MISHAP_COUNT; i++) {
        if (strncmp(orders, prefixes[i], strlen(prefixes[i])) == 0) {
            nh_double.mishap = (nh_mishap)i;
            nh_double.victim = orders + strlen(prefixes[i]);
        }
    }
}

static size_t whole_pages(size_t size)
{
    const size_t page = (size_t)getpagesize();
    return (size + page - 1) / page * page;
}

static void release(int slot)
{
    munmap(allocations[slot].address, 2 * whole_pages(allocations[slot].size));
    allocations[slot].size = 0;
    nh_double.allocations_held--;
}

void nh_double_reset(void)
{
    for (int i = 0; i < MOST_ALLOCATIONS; i++) {
        if (allocations[i].size > 0)
            release(i);
    }
    nh_double = (nh_double_state){.gpus = 1, .capability = 90};
    last_error = cudaSuccess;
    is_lost = false;
}

static void enter(const char *name)
{
    nh_double.calls++;
    const bool is_victim = nh_double.victim ? strcmp(nh_double.victim, name) == 0
                                            : nh_double.calls == nh_double.victim_number;
    current_mishap = is_victim ? nh_double.mishap : NH_BEHAVES;
    nh_double.struck = is_victim ? name : nh_double.struck;
    is_lost |= current_mishap == NH_STICKS;
    if (current_mishap == NH_WAITS)
        sleep(1);
    while (current_mishap == NH_HANGS)
        pause();
}

nh_mishap nh_double_mishap(void)
{
    return current_mishap;
}

void nh_double_refuse(const char *rule)
{
    nh_double.refusal = rule;
    fprintf(stderr, "the CUDA double refuses a call: %s\n", rule);
}

static cudaError_t fail(cudaError_t error)
{
    return last_error = error;
}

static cudaError_t refuse(const char *rule)
{
    nh_double_refuse(rule);
    return fail(cudaErrorInvalidValue);
}

static cudaError_t enter_runtime(const char *name)
{
    enter(name);
    if (is_lost)
        return fail(cudaErrorIllegalAddress);
    return current_mishap == NH_FAILS ? fail(cudaErrorUnknown) : cudaSuccess;
}

/* A routine only starts its work, so the call that loses the context still succeeds. */
cublasStatus_t nh_double_enter_cublas(const char *name)
{
    const bool was_lost = is_lost;
    enter(name);
    if (was_lost || current_mishap == NH_FAILS) {
        fail(was_lost ? cudaErrorIllegalAddress : cudaErrorUnknown);
        return CUBLAS_STATUS_EXECUTION_FAILED;
    }
    return current_mishap == NH_REFUSES ? CUBLAS_STATUS_NOT_SUPPORTED : CUBLAS_STATUS_SUCCESS;
}

char *nh_double_reach(const void *address, size_t bytes)
{
    for (int i = 0; i < MOST_ALLOCATIONS; i++) {
        const size_t offset = (uintptr_t)address - (uintptr_t)allocations[i].address;
        if (offset < allocations[i].size && bytes <= allocations[i].size - offset)
            return allocations[i].content + offset;
    }
    return NULL;
}

cudaError_t cudaGetLastError(void)
{
    const cudaError_t error = is_lost ? cudaErrorIllegalAddress : last_error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorString(cudaError_t error)
{
    return error == cudaErrorIllegalAddress ? "the context is lost" : "the double failed the call";
}

const char *cudaGetErrorName(cudaError_t error)
{
    return error == cudaErrorIllegalAddress ? "cudaErrorIllegalAddress" : "another error";
}

static cudaError_t answer(const char *name, int *out, int value)
{
    const cudaError_t error = enter_runtime(name);
    if (error == cudaSuccess)
        *out = value;
    return error;
}

cudaError_t cudaDriverGetVersion(int *driverVersion)
{
    return answer(__func__, driverVersion, CUDART_VERSION);
}

cudaError_t cudaRuntimeGetVersion(int *runtimeVersion)
{
    return answer(__func__, runtimeVersion, CUDART_VERSION);
}

cudaError_t cudaGetDeviceCount(int *count)
{
    return nh_double.gpus ? answer(__func__, count, nh_double.gpus) : fail(cudaErrorNoDevice);
}

cudaError_t cudaSetDevice(int device)
{
    if (device < 0 || device >= nh_double.gpus)
        return refuse("the device exists");
    return answer(__func__, &nh_double.device, device);
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device)
{
    if (device < 0 || device >= nh_double.gpus)
        return refuse("the device exists");
    *prop = (struct cudaDeviceProp){.major = nh_double.capability / 10,
                                    .minor = nh_double.capability % 10};
    snprintf(prop->name, sizeof prop->name, "test double %d (no GPU)", device);
    return enter_runtime(__func__);
}

cudaError_t cudaDeviceSynchronize(void)
{
    return enter_runtime(__func__);
}

/* New memory is not clean. Only its start is soiled, since touching a whole workspace is slow. */
cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    const cudaError_t error = enter_runtime(__func__);
    if (error != cudaSuccess)
        return is_lost ? error : fail(cudaErrorMemoryAllocation);
    const size_t span = whole_pages(size);
    int slot = 0;
    while (slot < MOST_ALLOCATIONS && allocations[slot].size > 0)
        slot++;
    char *address =
        slot < MOST_ALLOCATIONS ? mmap(NULL, 2 * span, PROT_NONE, flags, -1, 0) : MAP_FAILED;
    if (address == MAP_FAILED || mprotect(address + span, span, PROT_READ | PROT_WRITE) != 0)
        return fail(cudaErrorMemoryAllocation);
    allocations[slot].content = address + span;
    memset(allocations[slot].content, 0xCD, size < DIRTY_BYTES ? size : DIRTY_BYTES);
    *devPtr = allocations[slot].address = address;
    allocations[slot].size = size;
    nh_double.allocations_held++;
    return cudaSuccess;
}

cudaError_t cudaFree(void *devPtr)
{
    const cudaError_t error = enter_runtime(__func__);
    if (error != cudaSuccess || !devPtr)
        return error;
    for (int i = 0; i < MOST_ALLOCATIONS; i++) {
        if (allocations[i].address == devPtr && allocations[i].size > 0) {
            release(i);
            return cudaSuccess;
        }
    }
    return refuse("only an allocation is freed");
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count)
{
    char *content = nh_double_reach(devPtr, count);
    if (!content)
        return refuse("the memory lies on the device");
    const cudaError_t error = enter_runtime(__func__);
    if (error == cudaSuccess)
        memset(content, value, count);
    return error;
}

/* The content at one end of a copy, or NULL if that is not where the copy's kind says. */
static char *end_of_copy(const void *address, size_t count, bool is_on_device)
{
    if (is_on_device)
        return nh_double_reach(address, count);
    return nh_double_reach(address, 1) ? NULL : (char *)address;
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind)
{
    const bool is_upload = kind == cudaMemcpyHostToDevice;
    const bool is_download = kind == cudaMemcpyDeviceToHost;
    char *to = end_of_copy(dst, count, !is_download);
    const char *from = end_of_copy(src, count, !is_upload);
    if (!to || !from)
        return refuse("each end of a copy lies where its kind says");
    if ((uintptr_t)to < (uintptr_t)from + count && (uintptr_t)from < (uintptr_t)to + count)
        return refuse("the ends of a copy do not overlap");
    const cudaError_t error = enter_runtime(is_upload     ? "upload"
                                            : is_download ? "download"
                                                          : __func__);
    nh_double.uploads += is_upload;
    nh_double.downloads += is_download;
    if (error == cudaSuccess)
        memcpy(to, from, current_mishap == NH_TEARS ? count / 2 : count);
    if (current_mishap == NH_TEARS && is_download) /* the next one is whole */
        nh_double.mishap = NH_BEHAVES;
    return error;
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    return stream ? refuse("the stream exists") : cudaMemcpy(dst, src, count, kind);
}

/* Like a real launch, it reports an earlier error that nobody collected as its own. */
cudaError_t nh_cuda_launch(const nh_kernel *kernel)
{
    nh_kernel on_host = *kernel;
    on_host.result = nh_double_reach(kernel->result, 1);
    bool is_on_device = on_host.result != NULL;
    for (int k = 0; k < (kernel->has_segments ? 3 : kernel->operand_count); k++) {
        on_host.operands[k] = nh_double_reach(kernel->operands[k], 1);
        is_on_device &= on_host.operands[k] != NULL;
    }
    if (!is_on_device)
        refuse("a kernel's memory lies on the device");
    else if (enter_runtime("kernel") == cudaSuccess && current_mishap != NH_IDLES)
        nh_kernel_run(&on_host);
    return current_mishap == NH_STICKS ? cudaSuccess : cudaGetLastError();
}
