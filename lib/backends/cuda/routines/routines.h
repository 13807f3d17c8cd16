/* Which cuBLAS routine takes a step. Each function gives NULL for a step that is not its own, and
 * none is asked about a step with an empty operand. */
#ifndef NH_BACKENDS_CUDA_ROUTINES_H
#define NH_BACKENDS_CUDA_ROUTINES_H

#include "lib/backends/cuda/job.h"

/* dot, axpy, scal, nrm2, asum and iamax */
const nh_cuda_routine *nh_level1_routine(const nh_spec *spec, const nh_step *step);

/* gemv and ger */
const nh_cuda_routine *nh_level2_routine(const nh_spec *spec, const nh_step *step);

const nh_cuda_routine *nh_trsm_routine(const nh_spec *spec, const nh_step *step);
const nh_cuda_routine *nh_fp8_routine(const nh_spec *spec, const nh_step *step);
const nh_cuda_routine *nh_gemm_routine(const nh_spec *spec, const nh_step *step);

/* Whether the step's first `count` operands are stored in its own dtype. */
static inline bool nh_step_is_uniform(const nh_step *step, int count)
{
    for (int k = 0; k < count; k++) {
        if (step->operands[k]->dtype != step->dtype)
            return false;
    }
    return true;
}

/* Only GemmEx has compute types, so it takes a vector's product too if the options choose one. */
static inline bool nh_spec_chooses_compute(const nh_spec *spec)
{
    return spec->contract.inputs || spec->contract.accumulator;
}

#endif
