/* The arithmetic of NVIDIA's tensor cores, as Faizan A. Khattak and Mantas Mikaitis measured it in
 * "Accurate Models of NVIDIA Tensor Cores". docs/models.md says what their data confirms. */
#ifndef NH_BACKENDS_MODELS_TENSOR_CORE_H
#define NH_BACKENDS_MODELS_TENSOR_CORE_H

#include "lib/tensor/dtype.h"

enum { NH_GENERATION_COUNT = 5, NH_LARGEST_BLOCK = 32 };

/* The tensor cores of one GPU. A block is the number of products that are added at once, and is 0
 * for factors that the model does not take. */
typedef struct {
    const char *name;    /* as in model:h100 */
    const char *product; /* as NVIDIA names it */
    int f16_block, bf16_block, tf32_block, fp8_block;
    bool sums_fp8_in_f16;
    int fraction_bits;        /* that are kept below the largest term's exponent */
    int f32_floor, f16_floor; /* the least that exponent may be, by accumulator */
} nh_generation;

extern const nh_generation nh_generations[NH_GENERATION_COUNT];

/* A generation's arithmetic for one choice of formats. */
typedef struct {
    const nh_format *factors[2], *accumulator;
    int block, fraction_bits, floor;
    int kept_bits; /* of an f32 accumulator */
} nh_tensor_core;

/* Fails with NH_UNSUPPORTED, and the reason, for formats that are not modelled. The two factors
 * differ only if both are fp8. */
nh_status nh_tensor_core_init(nh_tensor_core *out, const nh_generation *generation,
                              const nh_format *const both[2], const nh_format *accumulator,
                              nh_error *err);

/* The accumulator after one block of `count` products. Each value is one that its format holds. */
double nh_tensor_core_add(const nh_tensor_core *core, double accumulator, const double *a,
                          const double *b, int count);

#endif
