/* A stand-in for the CUDA runtime, cuBLAS and cuBLASLt, compiled against NVIDIA's headers, so that
 * the backend's host code runs without a GPU. It is written from NVIDIA's manuals and refuses what
 * they forbid. It shows nothing about a real GPU, and is never installed.
 *
 * A test in the same process sets `nh_double` itself. Another process is told by the variable
 * TEST_CUDA, which is "contrary" or a mishap and its victim, as in "hangs:cublasGemmEx". */
#ifndef NH_TESTS_CUDA_DOUBLE_H
#define NH_TESTS_CUDA_DOUBLE_H

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include "lib/tensor/scalar.h"

typedef enum {
    NH_BEHAVES,
    NH_FAILS,
    NH_REFUSES, /* as a GPU that lacks the routine */
    NH_STICKS,  /* with an error that fails every later call */
    NH_HANGS,
    NH_WAITS,     /* for a second, as a real start of CUDA does, and then behaves */
    NH_TEARS,     /* a transfer stops halfway, and reports success */
    NH_OVERRUNS,  /* a routine also writes the element after its output */
    NH_UNDERRUNS, /* or the one before it */
    NH_SCRIBBLES, /* it changes its first input */
    NH_IDLES,     /* it writes nothing */
    NH_MISHAP_COUNT
} nh_mishap;

typedef struct {
    int gpus, capability;
    bool is_contrary; /* gives the other answer wherever the contract leaves one open */

    /* The victim is each call of that name, or the one call with that number, from 1. The names of
     * cudaMemcpy are "upload" and "download". */
    nh_mishap mishap;
    const char *victim;
    int victim_number;

    int calls, uploads, downloads, allocations_held, device;
    const char *struck;  /* the name of the last victim */
    const char *refusal; /* what the manuals forbid, of the last call that was refused for that */
    cublasComputeType_t compute; /* of the last product */
    cublasMath_t math;
} nh_double_state;

extern nh_double_state nh_double;

/* As in a new process without TEST_CUDA. */
void nh_double_reset(void);

#endif
