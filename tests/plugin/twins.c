/* Fused kernels with the usual mistakes, each beside its right twin. TEST_PLUGIN picks a way for
 * the whole plugin to be wrong. */
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/tensor/scalar.h"
#include "nanhound_plugin.h"

enum { LANES = 8 };

static nh_dtype dtype_of(const nh_plugin_tensor *tensor)
{
    return tensor->dtype.bits == 16 ? NH_F16 : NH_F32;
}

static float load(const nh_plugin_tensor *tensor, int64_t row, int64_t column)
{
    return (float)nh_scalar_load(dtype_of(tensor), tensor->data, row * tensor->strides[0] + column)
        .real;
}

static void store(const nh_plugin_call *call, int64_t row, int64_t column, float value)
{
    const nh_plugin_tensor *y = &call->result;
    nh_scalar_store(dtype_of(y), y->data, row * y->shape[1] + column,
                    nh_convert(dtype_of(y), nh_real_number(value)).value);
}

typedef void row_kernel(const nh_plugin_call *call, int64_t row, int64_t n, bool is_wrong);

static nh_plugin_status each_row(const nh_plugin_call *call, row_kernel *kernel, bool is_wrong)
{
    for (int64_t row = 0; row < call->result.shape[0]; row++)
        kernel(call, row, call->result.shape[1], is_wrong);
    return NH_PLUGIN_DONE;
}

/* The tail that follows whole vectors forgets the factor a. */
static void swiglu(const nh_plugin_call *call, int64_t row, int64_t n, bool is_wrong)
{
    for (int64_t i = 0; i < n; i++) {
        const float a = load(&call->operands[0], row, i);
        const bool forgets = is_wrong && n > LANES && i >= n / LANES * LANES;
        store(call, row, i, (forgets ? 1 : a) / (1 + expf(-a)) * load(&call->operands[1], row, i));
    }
}

/* The last vector is padded with 0. */
static void padded(const nh_plugin_call *call, int64_t row, int64_t n, bool is_wrong)
{
    const int64_t whole = (n + LANES - 1) / LANES * LANES;
    const float padding = is_wrong ? 0 : -INFINITY;
    float shift = -INFINITY;
    float total = 0;
    for (int64_t i = 0; i < whole; i++)
        shift = fmaxf(shift, i < n ? load(call->operands, row, i) : padding);
    for (int64_t i = 0; i < whole; i++)
        total += expf((i < n ? load(call->operands, row, i) : padding) - shift);
    for (int64_t i = 0; i < n; i++)
        store(call, row, i, expf(load(call->operands, row, i) - shift) / total);
}

/* The total is not rescaled when a later block has a larger element. */
static void online(const nh_plugin_call *call, int64_t row, int64_t n, bool is_wrong)
{
    float shift = -INFINITY;
    float total = 0;
    for (int64_t start = 0; start < n; start += LANES) {
        const int64_t end = start + LANES < n ? start + LANES : n;
        const float earlier = shift;
        for (int64_t i = start; i < end; i++)
            shift = fmaxf(shift, load(call->operands, row, i));
        total *= is_wrong || shift == -INFINITY ? 1 : expf(earlier - shift);
        for (int64_t i = start; i < end; i++)
            total += expf(load(call->operands, row, i) - (shift == -INFINITY ? 0 : shift));
    }
    for (int64_t i = 0; i < n; i++)
        store(call, row, i, expf(load(call->operands, row, i) - shift) / total);
}

/* The squares are rounded to f16. */
static void rms(const nh_plugin_call *call, int64_t row, int64_t n, bool is_wrong)
{
    float total = 0;
    for (int64_t i = 0; i < n; i++) {
        const float square = load(call->operands, row, i) * load(call->operands, row, i);
        total += is_wrong ? (float)nh_convert(NH_F16, nh_real_number(square)).value.real : square;
    }
    const float scale =
        1 / sqrtf(total / (float)n + (float)*(const double *)call->operands[2].data);
    for (int64_t i = 0; i < n; i++)
        store(call, row, i, load(call->operands, row, i) * scale * load(&call->operands[1], 0, i));
}

#define TWINS(name)                                                                                \
    static nh_plugin_status name##_right(const nh_plugin_call *call)                               \
    {                                                                                              \
        return each_row(call, name, false);                                                        \
    }                                                                                              \
    static nh_plugin_status name##_wrong(const nh_plugin_call *call)                               \
    {                                                                                              \
        return each_row(call, name, true);                                                         \
    }

TWINS(swiglu)
TWINS(padded)
TWINS(online)
TWINS(rms)

/* Its operand's first element says what it does. */
static nh_plugin_status unruly(const nh_plugin_call *call)
{
    const float order = load(call->operands, 0, 0);
    puts("{ stray output");
    fflush(stdout);
    snprintf(call->message, call->message_size, "told so by %g", order);
    if (order == 1)
        raise(SIGSEGV);
    store(call, 0, 0, fabsf(order));
    if (order == 2)
        store(call, 0, 1, 0);
    return order == 3 ? NH_PLUGIN_DECLINED : order == 4 ? NH_PLUGIN_FAILED : NH_PLUGIN_DONE;
}

/* A device whose addresses the host cannot follow without this offset. */
static const uintptr_t far_away = (uintptr_t)1 << 56;

static void *reached(const void *memory)
{
    return (void *)((uintptr_t)memory - far_away); /* NOLINT(performance-no-int-to-ptr) */
}

static const char *allocate(void **memory, size_t bytes)
{
    const void *host = malloc(bytes);
    *memory = (void *)((uintptr_t)host + far_away); /* NOLINT(performance-no-int-to-ptr) */
    return reached(*memory) ? NULL : "no memory";
}

static const char *upload(void *memory, const void *host, size_t bytes)
{
    memcpy(reached(memory), host, bytes);
    return NULL;
}

static const char *download(void *host, const void *memory, size_t bytes)
{
    memcpy(host, reached(memory), bytes);
    return NULL;
}

static const char *release(void *memory)
{
    free(reached(memory));
    return NULL;
}

static nh_plugin_status unruly_on_device(const nh_plugin_call *call)
{
    nh_plugin_tensor operand = call->operands[0];
    nh_plugin_call near = *call;
    operand.data = reached(operand.data);
    near.result.data = reached(near.result.data);
    near.operands = &operand;
    return unruly(&near);
}

static const nh_plugin_device device = {NH_PLUGIN_CUDA, 0, allocate, upload, download, release};

#define SWIGLU "silu(a) * b", "a[m, n], b[m, n]"
#define SOFTMAX "softmax(x, -1)", "x[m, n]"
#define RMS "rms_norm(x, eps=eps) * w", "x[m, n], w[1, n], eps"

/* clang-format off */
static nh_plugin_kernel kernels[] = {
    {"swiglu",       SWIGLU,  swiglu_right, "f16, f32", .layout = "rows"},
    {"swiglu_wrong", SWIGLU,  swiglu_wrong, "f16, f32", .layout = "rows"},
    {"padded",       SOFTMAX, padded_right, .dtypes = "f16, f32"},
    {"padded_wrong", SOFTMAX, padded_wrong, .dtypes = "f16, f32"},
    {"online",       SOFTMAX, online_right, .dtypes = "f16, f32"},
    {"online_wrong", SOFTMAX, online_wrong, .dtypes = "f16, f32"},
    {"rms",          RMS,     rms_right,    "f16", .sizes = "n % 4 == 0"},
    {"rms_wrong",    RMS,     rms_wrong,    "f16", .sizes = "n % 4 == 0"},
    {"unruly",       "abs(x)", "x[1, 1]", .run = unruly},
    {"on_device",    "abs(x)", "x[1, 1]", unruly_on_device, .device = &device},
};
/* clang-format on */

const nh_plugin *nanhound_plugin(void)
{
    static nh_plugin plugin = {NH_PLUGIN_VERSION, kernels, NH_COUNT(kernels),
                               .description = "twins"};
    const char *habit = getenv("TEST_PLUGIN");
    const char *value = habit && strchr(habit, '=') ? strchr(habit, '=') + 1 : NULL;
    const struct {
        const char *name, **member;
    } texts[] = {
        {"formula=", &kernels->formula}, {"operands=", &kernels->operands},
        {"dtypes=", &kernels->dtypes},   {"sizes=", &kernels->sizes},
        {"layout=", &kernels->layout},   {"name=", &kernels->name},
        {"contract=", &plugin.contract}, {"unavailable=", &plugin.unavailable},
    };
    for (int i = 0; value && i < NH_COUNT(texts); i++) {
        if (strstr(habit, texts[i].name) == habit)
            *texts[i].member = value;
    }
    plugin.version += habit && strcmp(habit, "newer") == 0;
    return &plugin;
}
