/* nanhound as a library: judge a result against a formula, or run a program in the case language
 * and read its correctly rounded results. This header is the whole public interface. No function
 * prints, exits or keeps state between calls, so separate calls may run on separate threads. */
#ifndef NANHOUND_H
#define NANHOUND_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NH_API __attribute__((visibility("default")))

/* Later releases may add values at the end of either enumeration. */
typedef enum {
    NH_OK,
    NH_BAD_SYNTAX,     /* text that is not in the case language, or an unknown name */
    NH_BAD_SHAPE,      /* shapes that do not meet, or an axis or index out of range */
    NH_BAD_DTYPE,      /* a dtype that the op refuses */
    NH_BAD_VALUE,      /* any other argument that the op refuses */
    NH_BAD_FILE,       /* a file that cannot be read, understood or written */
    NH_TOO_LARGE,      /* a documented limit was passed */
    NH_NO_MEMORY,      /* the memory cap was reached, or the system has no more */
    NH_UNAVAILABLE,    /* a backend cannot start here */
    NH_UNSUPPORTED,    /* a backend declines one step */
    NH_BACKEND_FAILED, /* a backend or its worker failed */
    NH_INTERRUPTED     /* the caller asked for the work to stop */
} nh_status;

typedef enum {
    NH_BOOL, /* one byte, 0 or 1 */
    NH_I8,
    NH_U8,
    NH_I16,
    NH_I32,
    NH_I64,
    NH_E4M3, /* OCP fp8 without infinities */
    NH_E5M2,
    NH_F16,
    NH_BF16,
    NH_F32,
    NH_F64,
    NH_U16,
    NH_U32,
    NH_U64,
    NH_E4M3FNUZ, /* fp8 without infinities or -0, whose code is the one NaN */
    NH_E5M2FNUZ,
    NH_E8M0, /* OCP's block scale: a power of two, or NaN */
    NH_E2M1, /* OCP fp4, in the low bits of a byte of its own; a byte above 15 reads as NaN */
    NH_C64,  /* two f32: the real part, and then the imaginary one */
    NH_C128
} nh_dtype;

/* A place in a program's text. Both count from 1, columns in characters; 0 when unknown. */
typedef struct {
    int line, column;
} nh_loc;

/* Filled by a function that fails, and left alone by one that succeeds. Each takes NULL
 * in its place. */
typedef struct {
    nh_loc loc;
    char message[1016]; /* UTF-8; lines after the first give detail */
} nh_error;

#define NH_MAX_RANK 8

typedef struct {
    int rank;
    int64_t dims[NH_MAX_RANK];
} nh_shape;

/* Dense, row-major and in the machine's byte order. Narrow floats are held as their bits. */
typedef struct {
    nh_dtype dtype;
    nh_shape shape;
    const void *data;
} nh_tensor;

typedef struct {
    const char *name;
    nh_tensor tensor;
} nh_named_tensor;

typedef struct nh_evaluation nh_evaluation;

/* The library's version, such as "0.1.0". */
NH_API const char *nh_version(void);

/* Runs `source` on the reference, with each of `inputs` bound to its name. The inputs are
 * borrowed until the evaluation is freed, and never written. `expect` and `print` lines are
 * parsed but have no effect, and load() reads from the current folder. On failure *out is NULL. */
NH_API nh_status nh_evaluate(nh_evaluation **out, const char *source, const nh_named_tensor *inputs,
                             size_t input_count, nh_error *err);

/* The last value of the tensor called `name`, which lives as long as the evaluation. A tensor
 * with undefined elements is refused with NH_BAD_VALUE. */
NH_API nh_status nh_evaluation_get(nh_tensor *out, nh_evaluation *evaluation, const char *name,
                                   nh_error *err);

/* Accepts NULL. */
NH_API void nh_evaluation_free(nh_evaluation *evaluation);

typedef struct nh_judgment nh_judgment;

/* Asked some 20 times a second during a long call, on the caller's thread, in the "C" locale and
 * the default floating-point modes. Any answer but 0 ends that call with NH_INTERRUPTED. */
typedef int nh_should_stop(void *context);

/* Says whether `got` is a right answer for `formula`, as `nanhound check` does. It has a tensor for
 * each of the formula's results. The formula reads `operands` by their names. `contract` has that
 * command's options, and it and `should_stop` may be NULL. The tensors are borrowed for this call,
 * and never written. A wrong result is no failure: the status is NH_OK, and the judgment has the
 * verdict. After a failure it has no verdict, and a report only of bad input. Free it in either
 * case; *out is NULL only if there was no memory for it. */
NH_API nh_status nh_check(nh_judgment **out, const nh_tensor *got, size_t got_count,
                          const char *formula, const nh_named_tensor *operands,
                          size_t operand_count, const char *contract, nh_should_stop *should_stop,
                          void *context, nh_error *err);

/* 1 if the verdict is "ok" or "divergence", and otherwise 0. These five functions accept NULL. */
NH_API int nh_judgment_passed(const nh_judgment *judgment);

/* "ok", "divergence", "inconclusive", "suspect" or "violation"; empty if there is none. */
NH_API const char *nh_judgment_verdict(const nh_judgment *judgment);

/* Of a pass: the least relative change of the whole result that would have failed, such as 0.002;
 * of several results, the largest. 0 if there is none, as for zeros or integers. */
NH_API double nh_judgment_resolution(const nh_judgment *judgment);

/* The lines that the command would print, in UTF-8; empty if the verdict is "ok". It lives as long
 * as the judgment. */
NH_API const char *nh_judgment_report(const nh_judgment *judgment);

NH_API void nh_judgment_free(nh_judgment *judgment);

/* The number of elements. */
NH_API int64_t nh_shape_count(const nh_shape *shape);

/* The element at a row-major index below the count. Exact, but for an i64 beyond 2^53. Of a complex
 * tensor it counts parts: element i has its real part at 2 i, and its imaginary one at 2 i + 1. */
NH_API double nh_tensor_value(const nh_tensor *tensor, int64_t index);

#ifdef __cplusplus
}
#endif

#endif
