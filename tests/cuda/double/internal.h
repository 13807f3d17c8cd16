/* What the parts of the double share. */
#ifndef NH_TESTS_CUDA_DOUBLE_INTERNAL_H
#define NH_TESTS_CUDA_DOUBLE_INTERNAL_H

#include "tests/cuda/double/double.h"

/* Begins a cuBLAS call: it returns from the caller if the call is to fail or the context is lost.
 */
#define ENTER(name)                                                                                \
    do {                                                                                           \
        const cublasStatus_t entered = nh_double_enter_cublas(name);                               \
        if (entered != CUBLAS_STATUS_SUCCESS)                                                      \
            return entered;                                                                        \
    } while (0)

/* Refuses the call unless a rule of the manual holds. Never as NOT_SUPPORTED, which the manual also
 * lists: the backend would skip the step, and its mistake would pass unseen. */
#define REQUIRE(condition, rule)                                                                   \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return nh_double_refuse(rule), CUBLAS_STATUS_INVALID_VALUE;                            \
    } while (0)

cublasStatus_t nh_double_enter_cublas(const char *name);
void nh_double_refuse(const char *rule);

/* That of the call in progress. */
nh_mishap nh_double_mishap(void);

/* Where the content of that much device memory is kept, or NULL if it is not within an allocation.
 * The device's own addresses are mapped, but can be neither read nor written. */
char *nh_double_reach(const void *address, size_t bytes);

struct cublasContext {
    cublasPointerMode_t pointer_mode;
};

/* Column-major. A vector is one row, with its increment for `leading`. */
typedef struct {
    char *data;
    nh_dtype dtype;
    int64_t rows, columns, leading; /* as stored */
    bool transposed;
} nh_sheet;

/* NH_BOOL for a type that cuBLAS's real routines do not take. */
nh_dtype nh_double_dtype(cudaDataType type);

/* `rows` and `columns` count after the operation. False, with the refusal noted, unless the leading
 * dimension is legal and the whole matrix lies aligned in device memory. */
bool nh_sheet_init(nh_sheet *out, const void *address, nh_dtype dtype, int64_t rows,
                   int64_t columns, int64_t leading, cublasOperation_t operation);
bool nh_sheet_init_vector(nh_sheet *out, const void *address, nh_dtype dtype, int count,
                          int increment);

/* A scalar or a result, which lies where the pointer mode says. */
bool nh_sheet_init_scalar(nh_sheet *out, const void *address, nh_dtype dtype,
                          cublasPointerMode_t mode);

double nh_sheet_get(const nh_sheet *sheet, int64_t row, int64_t column);

/* Rounds to the sheet's dtype. */
void nh_sheet_set(const nh_sheet *sheet, int64_t row, int64_t column, double value);

/* Ends a routine, with the stray write that its mishap asks for. */
cublasStatus_t nh_double_leave(const nh_sheet *input, const nh_sheet *output);

/* d = alpha * a @ b + beta * c, where `d` is m by n and the sums have k terms. */
typedef struct {
    nh_sheet a, b, c, d;
    int64_t m, n, k;
    double alpha, beta;
    nh_dtype accumulator;
    const nh_format *cut; /* of the factors, or NULL */
    bool splits_in_output;
} nh_double_product;

cublasStatus_t nh_double_multiply(const nh_double_product *product);

/* a * b + c, rounded once to a float dtype. */
double nh_double_fma(nh_dtype dtype, double a, double b, double c);

#endif
