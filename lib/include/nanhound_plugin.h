/* What a plugin gives nanhound: kernels, each with the formula that it should compute. A plugin is
 * a shared library that defines nanhound_plugin() and links nothing of nanhound's.
 *
 * Every later release loads a plugin of this version. Later versions only add members at the end of
 * nh_plugin and nh_plugin_call. */
#ifndef NANHOUND_PLUGIN_H
#define NANHOUND_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NH_PLUGIN_VERSION 1

/* DLPack's codes. With `bits` they make a dtype: f16 is NH_PLUGIN_FLOAT with 16. */
enum {
    NH_PLUGIN_INT = 0,
    NH_PLUGIN_UINT = 1,
    NH_PLUGIN_FLOAT = 2,
    NH_PLUGIN_BFLOAT = 4,
    NH_PLUGIN_BOOL = 6,
    NH_PLUGIN_E4M3 = 10,
    NH_PLUGIN_E4M3FNUZ = 11,
    NH_PLUGIN_E5M2 = 12,
    NH_PLUGIN_E5M2FNUZ = 13,
    NH_PLUGIN_E8M0 = 14,
    NH_PLUGIN_E2M1 = 17 /* with 8 bits: each element is the low half of a byte of its own */
};

/* DLPack's device types. */
enum { NH_PLUGIN_CPU = 1, NH_PLUGIN_CUDA = 2 };

/* Laid out as DLPack's DLTensor. nanhound owns all of it, and it lasts until the kernel returns. */
typedef struct {
    void *data; /* the element whose indices are all 0 */
    struct {
        int32_t device_type, device_id;
    } device;
    int32_t ndim;
    struct {
        uint8_t code, bits;
        uint16_t lanes; /* always 1 */
    } dtype;
    int64_t *shape;
    int64_t *strides;     /* in elements; never NULL */
    uint64_t byte_offset; /* always 0 */
} nh_plugin_tensor;

typedef struct {
    const nh_plugin_tensor *operands; /* in the order of their declaration; not to be changed */
    int32_t operand_count;
    nh_plugin_tensor result; /* dense; every element must be written */
    char *message;           /* room for the reason of a call that is not done */
    size_t message_size;
} nh_plugin_call;

typedef enum {
    NH_PLUGIN_DONE,
    NH_PLUGIN_DECLINED, /* the step is skipped */
    NH_PLUGIN_FAILED    /* which is a finding */
} nh_plugin_status;

/* Memory that the host cannot address. Each function returns NULL, or what went wrong. */
typedef struct {
    int32_t device_type, device_id;
    const char *(*allocate)(void **memory, size_t bytes); /* aligned to 256 bytes */
    const char *(*upload)(void *memory, const void *host, size_t bytes);
    const char *(*download)(void *host, const void *memory, size_t bytes); /* awaits the kernel */
    const char *(*release)(void *memory);
} nh_plugin_device;

/* docs/your-kernels.md has the syntax of each text. Those after `run` may be NULL. */
typedef struct {
    const char *name;     /* "swiglu" */
    const char *formula;  /* "silu(a) * b" */
    const char *operands; /* "a[m, n], b[m, n]" */
    nh_plugin_status (*run)(const nh_plugin_call *call);
    const char *dtypes;             /* "f16, f32"; by default f32 */
    const char *sizes;              /* "n % 8 == 0, 0 <= t < n": of axes and of values */
    const char *layout;             /* "dense", the default; "rows", "strided" or "any" */
    const nh_plugin_device *device; /* by default, the host's memory */
} nh_plugin_kernel;

typedef struct {
    uint32_t version; /* NH_PLUGIN_VERSION */
    const nh_plugin_kernel *kernels;
    size_t kernel_count;
    const char *description; /* of the library and its version, for reports; may be NULL */
    const char *contract;    /* options such as "inputs=tf32,ftz"; may be NULL */
    const char *unavailable; /* NULL, or why it cannot run on this machine */
} nh_plugin;

/* Called once in each process. What it returns must last as long as the library. */
__attribute__((visibility("default"))) const nh_plugin *nanhound_plugin(void);

#ifdef __cplusplus
}
#endif

#endif
