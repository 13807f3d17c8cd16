/* What a backend may do and still be right. The oracles derive every envelope from this alone. */
#ifndef NH_BACKENDS_CONTRACT_H
#define NH_BACKENDS_CONTRACT_H

#include "lib/program/op_id.h"
#include "lib/tensor/dtype.h"

/* How far each library function may be from the correctly rounded result. Narrower dtypes are
 * computed in f32. */
typedef struct {
    const char *name;
    struct {
        uint8_t f32, f64;
    } ulps[NH_OP_COUNT];
    bool expands_at_zeros; /* so that lgamma keeps its ULPs at those below 0 too */
} nh_math_library;

extern const nh_math_library nh_glibc_math, nh_nvidia_math, nh_vector_math, nh_eigen_math;

typedef struct {
    /* The user's options. */
    const nh_format *accumulator; /* acc=; if NULL, the result's dtype or f32, whichever is wider */
    const nh_format *inputs;      /* inputs=; a matrix product's factors may be cut to this */
    bool flushes;                 /* ftz; a subnormal may become zero, going in or coming out */
    bool fast_math;               /* fastmath; f32 as under nvcc's --use_fast_math */
    bool unfused;                 /* unfused; a composite's intermediates may be narrowed */
    bool ieee;                    /* ieee; a kernel of unknown make uses no approximations */
    bool winograd, fft;           /* a convolution may be computed by that method */
    bool pedantic;                /* pedantic; tensor cores are not used */
    bool splits_in_output; /* reduced; a product may add partial sums in its result's dtype */
    int ulps;              /* ulp=; of a library function, in the result's dtype */
    bool ulps_of_result;   /* ulp= was given, and replaces `library` */

    /* Tensor cores, acc= and inputs= serve matrix products, and change no other op. */
    bool has_product_modes;

    /* If not 0, no term of a sum or a product meets more of its roundings than this. No backend
     * promises that: it tells what the rounding of the terms themselves leaves open. */
    int most_roundings;

    /* What the backend's documents say. */
    const nh_math_library *library; /* if NULL, library functions round correctly */
    int rounded_ulps; /* by which an op that should round correctly may miss, in f32 or f64 */
    /* f32 division, fmod, sqrt and exp may be as Triton compiles them, sqrt as MKL computes it, and
     * 1 + erf(x) as in oneDNN's gelu. */
    bool approximates;
    bool is_of_unknown_make;
    bool has_leeway;               /* it allows a step more than the backend's own contract does */
    bool leaves_nan_position_open; /* argmax may pass over a NaN */
    bool tensor_cores;             /* products of narrow floats are summed with truncation */
    bool axpy_ignores_zero;        /* add with alpha=0 must not read its second operand */
    bool may_read_zeroed;          /* what alpha=0 scales may be read all the same */
    bool extends_f64;              /* an f64 sum or product may be rounded to long double first */
    bool inverts_divisors;         /* a broadcast divisor may be inverted once, and multiplied by */
    bool scales_norms;             /* no square in a norm may overflow or underflow */
    bool outer_skips_zero; /* outer adds to zeros, and may leave out a product with a zero */
    bool inverts_blocks;   /* a triangular solve may multiply by inverted blocks */
    bool saturates_fp8;    /* a product that overflows e5m2 may give its largest value */
    bool inf_outranks_nan; /* in a norm, as in hypot; an overflow on the way counts as an Inf */
    /* Nothing is promised of a product with no terms, one of i8 that overflows i32, a NaN or an Inf
     * times the scalar 0, or iamax of a NaN. */
    bool leaves_edges_open;
} nh_contract;

/* Adds what NVIDIA's documents allow of CUDA's functions and of cuBLAS, and where they are silent,
 * what docs/gpu.md has measured. */
void nh_contract_add_nvidia(nh_contract *contract);

/* Adds what a result may owe to any processor or library, for one whose maker is not known. */
void nh_contract_add_anywhere(nh_contract *contract);

/* How many of a sum's `roundings` one term can meet. */
static inline long double nh_contract_roundings(const nh_contract *contract, long double roundings)
{
    const int most = contract->most_roundings;
    return most > 0 && roundings > most ? most : roundings;
}

/* Lets f32 factors be cut to TF32, whatever the options say. */
void nh_contract_add_tf32(nh_contract *contract);

/* The contract in a sentence. */
nh_label nh_contract_label(const nh_contract *contract);

#endif
