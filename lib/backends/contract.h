/* What a backend may do and still be right. The oracles derive every envelope from this alone. */
#ifndef NH_BACKENDS_CONTRACT_H
#define NH_BACKENDS_CONTRACT_H

#include "lib/tensor/dtype.h"

typedef enum { NH_NO_SCALAR, NH_ALPHA, NH_BETA, NH_ANY_SCALAR = NH_ALPHA | NH_BETA } nh_scalars;

typedef struct {
    /* The user's options. */
    const nh_format *accumulator; /* acc=; if NULL, the result's dtype or f32, whichever is wider */
    const nh_format *inputs;      /* inputs=; a matrix product's factors may be cut to this */
    bool flushes;                 /* ftz; a subnormal may become zero, going in or coming out */
    bool fast_math;               /* fastmath; f32 as under nvcc's --use_fast_math */
    bool unfused;                 /* unfused; a composite's intermediates may be narrowed */
    int ulps;                     /* ulp=; of a library function */
    bool ulps_of_result;          /* they count in the result's dtype, even if narrower than f32 */

    /* What the backend's documents say. */
    bool tensor_cores;      /* products of narrow floats are summed with truncation */
    bool axpy_ignores_zero; /* add with alpha=0 must not read its second operand */
    bool may_read_zeroed;   /* what alpha=0 scales may be read all the same */
    bool extends_f64;       /* an f64 sum or product may be rounded to long double first */
    bool scales_norms;      /* no square in a norm may overflow or underflow */
    bool outer_skips_zero;  /* outer adds to zeros, and may leave out a product with a zero */
    bool inverts_blocks;    /* a triangular solve may multiply by inverted blocks */

    /* No contract allows these. They serve to explain a violation. */
    bool skips_zero_factors; /* a product with a zero may be left out, even with a NaN or an Inf */
    bool reads_unset_memory; /* a product may be spoilt by the NaN that fills such memory */
    nh_scalars takes_nan_for_zero;    /* these may pass the test for zero when they are NaN */
    double (*cuts_inputs_by)(double); /* every factor is cut to `inputs`, as by rint or trunc */
} nh_contract;

/* The contract in a sentence. */
nh_label nh_contract_label(const nh_contract *contract);

#endif
