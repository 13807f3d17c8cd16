#include "lib/backends/contract.h"

/* No library has rsqrt, sigmoid and // as one function. Counted in units u of half an ULP or more:
 * 1 / sqrt(x) rounds twice; a sigmoid has its exp's e + 1/2 ULPs and two roundings, 2e + 3 in all;
 * and a floored quotient rounds three times, and once more to a whole number. */

/* No library states a bound for these. Each is a sum of about a dozen terms and a tail. The terms
 * have up to 4 ULPs, and each addition brings half of one, which leaves 6 for the tail and n!. */
#define SUMMED_FUNCTIONS                                                                           \
    [NH_OP_DIGAMMA] = {16, 16}, [NH_OP_POLYGAMMA] = {16, 16}, [NH_OP_ZETA] = {16, 16}

/* From "Known Maximum Errors in Math Functions" in the manual of the GNU C Library. It lacks
 * erfinv, i0 and i1, which the cpu backend computes in long double. */
const nh_math_library nh_glibc_math = {
    .name = "glibc's",
    .ulps =
        {
            [NH_OP_POW] = {1, 1},    [NH_OP_EXP] = {1, 1},     [NH_OP_EXPM1] = {1, 1},
            [NH_OP_LOG] = {1, 1},    [NH_OP_LOG1P] = {1, 1},   [NH_OP_SIN] = {1, 1},
            [NH_OP_COS] = {1, 1},    [NH_OP_TANH] = {2, 2},    [NH_OP_ERF] = {1, 1},
            [NH_OP_RSQRT] = {2, 2},  [NH_OP_SIGMOID] = {5, 5}, [NH_OP_FLOOR_DIVIDE] = {4, 4},
            [NH_OP_EXP2] = {1, 1},   [NH_OP_LOG2] = {1, 2},    [NH_OP_LOG10] = {2, 2},
            [NH_OP_TAN] = {1, 1},    [NH_OP_ASIN] = {1, 1},    [NH_OP_ACOS] = {1, 1},
            [NH_OP_ATAN] = {1, 1},   [NH_OP_ATAN2] = {2, 1},   [NH_OP_HYPOT] = {1, 1},
            [NH_OP_SINH] = {2, 2},   [NH_OP_COSH] = {2, 2},    [NH_OP_ASINH] = {2, 2},
            [NH_OP_ACOSH] = {2, 2},  [NH_OP_ATANH] = {2, 2},   [NH_OP_ERFC] = {3, 5},
            [NH_OP_LGAMMA] = {7, 4}, [NH_OP_ERFINV] = {1, 1},  [NH_OP_I0] = {1, 1},
            [NH_OP_I1] = {1, 1},     SUMMED_FUNCTIONS,
        },
    .expands_at_zeros = true,
};

/* From "Mathematical Functions" in the CUDA C++ Programming Guide, 13.0. */
const nh_math_library nh_nvidia_math = {
    .name = "NVIDIA's",
    .ulps =
        {
            [NH_OP_POW] = {4, 2},    [NH_OP_EXP] = {2, 1},     [NH_OP_EXPM1] = {1, 1},
            [NH_OP_LOG] = {1, 1},    [NH_OP_LOG1P] = {1, 1},   [NH_OP_SIN] = {2, 2},
            [NH_OP_COS] = {2, 2},    [NH_OP_TANH] = {2, 1},    [NH_OP_ERF] = {2, 2},
            [NH_OP_RSQRT] = {2, 1},  [NH_OP_SIGMOID] = {7, 5}, [NH_OP_FLOOR_DIVIDE] = {4, 4},
            [NH_OP_EXP2] = {2, 1},   [NH_OP_LOG2] = {1, 1},    [NH_OP_LOG10] = {2, 1},
            [NH_OP_TAN] = {4, 2},    [NH_OP_ASIN] = {2, 2},    [NH_OP_ACOS] = {2, 2},
            [NH_OP_ATAN] = {2, 2},   [NH_OP_ATAN2] = {3, 2},   [NH_OP_HYPOT] = {3, 2},
            [NH_OP_SINH] = {3, 2},   [NH_OP_COSH] = {2, 1},    [NH_OP_ASINH] = {3, 3},
            [NH_OP_ACOSH] = {4, 3},  [NH_OP_ATANH] = {3, 2},   [NH_OP_ERFC] = {4, 5},
            [NH_OP_LGAMMA] = {6, 4}, [NH_OP_ERFINV] = {2, 5},  [NH_OP_I0] = {6, 6},
            [NH_OP_I1] = {6, 6},     SUMMED_FUNCTIONS,
        },
};

/* glibc's libmvec promises 4 ULPs, and SLEEF's faster functions 3.5. Where glibc's scalar function
 * or NVIDIA's is allowed more, so is this. Frameworks take i0 and i1 from Cephes, whose peak errors
 * of 4.0e-7 and 1.5e-6 in f32, and 5.8e-16 and 1.9e-15 in f64, get 4 ULPs more for a vector exp. */
const nh_math_library nh_vector_math = {
    .name = "a vector library's",
    .ulps =
        {
            [NH_OP_POW] = {4, 4},    [NH_OP_EXP] = {4, 4},       [NH_OP_EXPM1] = {4, 4},
            [NH_OP_LOG] = {4, 4},    [NH_OP_LOG1P] = {4, 4},     [NH_OP_SIN] = {4, 4},
            [NH_OP_COS] = {4, 4},    [NH_OP_TANH] = {4, 4},      [NH_OP_ERF] = {4, 4},
            [NH_OP_RSQRT] = {4, 4},  [NH_OP_SIGMOID] = {11, 11}, [NH_OP_FLOOR_DIVIDE] = {4, 4},
            [NH_OP_EXP2] = {4, 4},   [NH_OP_LOG2] = {4, 4},      [NH_OP_LOG10] = {4, 4},
            [NH_OP_TAN] = {4, 4},    [NH_OP_ASIN] = {4, 4},      [NH_OP_ACOS] = {4, 4},
            [NH_OP_ATAN] = {4, 4},   [NH_OP_ATAN2] = {4, 4},     [NH_OP_HYPOT] = {4, 4},
            [NH_OP_SINH] = {4, 4},   [NH_OP_COSH] = {4, 4},      [NH_OP_ASINH] = {4, 4},
            [NH_OP_ACOSH] = {4, 4},  [NH_OP_ATANH] = {4, 4},     [NH_OP_ERFC] = {4, 5},
            [NH_OP_LGAMMA] = {7, 4}, [NH_OP_ERFINV] = {4, 5},    [NH_OP_I0] = {11, 10},
            [NH_OP_I1] = {30, 22},   SUMMED_FUNCTIONS,
        },
};

/* Eigen promises nothing. Its tanh, erf and inverse trigonometric functions are polynomials or
 * their quotients, and its expm1 and log1p correct an exp and a log, so these round many times.
 * docs/backends.md has the measurements. */
const nh_math_library nh_eigen_math = {
    .name = "Eigen's",
    .ulps =
        {
            [NH_OP_POW] = {4, 4},    [NH_OP_EXP] = {4, 4},       [NH_OP_EXPM1] = {6, 4},
            [NH_OP_LOG] = {4, 4},    [NH_OP_LOG1P] = {6, 4},     [NH_OP_SIN] = {4, 4},
            [NH_OP_COS] = {4, 4},    [NH_OP_TANH] = {8, 16},     [NH_OP_ERF] = {8, 4},
            [NH_OP_RSQRT] = {4, 4},  [NH_OP_SIGMOID] = {11, 11}, [NH_OP_FLOOR_DIVIDE] = {4, 4},
            [NH_OP_EXP2] = {4, 4},   [NH_OP_LOG2] = {4, 4},      [NH_OP_LOG10] = {4, 4},
            [NH_OP_TAN] = {4, 4},    [NH_OP_ASIN] = {6, 4},      [NH_OP_ACOS] = {6, 4},
            [NH_OP_ATAN] = {6, 4},   [NH_OP_ATAN2] = {4, 4},     [NH_OP_HYPOT] = {4, 4},
            [NH_OP_SINH] = {4, 4},   [NH_OP_COSH] = {4, 4},      [NH_OP_ASINH] = {4, 4},
            [NH_OP_ACOSH] = {4, 4},  [NH_OP_ATANH] = {4, 4},     [NH_OP_ERFC] = {4, 5},
            [NH_OP_LGAMMA] = {7, 4}, [NH_OP_ERFINV] = {4, 5},    [NH_OP_I0] = {11, 10},
            [NH_OP_I1] = {30, 22},   SUMMED_FUNCTIONS,
        },
};

void nh_contract_add_nvidia(nh_contract *contract)
{
    contract->library = &nh_nvidia_math;
    contract->tensor_cores = true;
    contract->axpy_ignores_zero = true;
    contract->may_read_zeroed = true;
    contract->inverts_blocks = true;
    contract->saturates_fp8 = true;
    contract->inf_outranks_nan = true;
}

void nh_contract_add_anywhere(nh_contract *contract)
{
    nh_contract_add_nvidia(contract);
    contract->library = &nh_vector_math;
    contract->outer_skips_zero = true;
    contract->leaves_edges_open = true;
    contract->extends_f64 = true;
    contract->inverts_divisors = true;
    contract->approximates = !contract->ieee;
    contract->is_of_unknown_make = true;
}

void nh_contract_add_tf32(nh_contract *contract)
{
    if (!contract->inputs || contract->inputs->precision > nh_tf32.precision)
        contract->inputs = &nh_tf32;
    contract->pedantic = false;
}

static nh_label sums_label(const nh_contract *contract)
{
    const nh_format *asked = contract->accumulator;
    nh_label label = nh_label_format(
        "sums in any order in %s",
        asked && !contract->has_product_modes ? asked->name : "the result's dtype, at least f32");
    if (contract->has_product_modes && asked == &nh_dtypes[NH_F16].format)
        nh_label_append(&label, ", but in f16 for an f16 matmul");
    if (contract->pedantic)
        nh_label_append(&label, ", without tensor cores");
    else if (contract->tensor_cores)
        nh_label_append(&label, ", truncated on tensor cores");
    if (contract->splits_in_output)
        nh_label_append(&label, ", split in the result's dtype");
    return label;
}

nh_label nh_contract_label(const nh_contract *contract)
{
    nh_label label = sums_label(contract);
    if (contract->inputs)
        nh_label_append(&label, "; matmul inputs cut to %s", contract->inputs->name);
    nh_label_append(&label, "; subnormals %s", contract->flushes ? "may be flushed" : "kept");
    if (contract->ulps_of_result)
        nh_label_append(&label, "; library functions within %s",
                        nh_count_label(contract->ulps, "ULP").text);
    else if (contract->library)
        nh_label_append(&label, "; library functions within %s ULPs", contract->library->name);
    if (contract->fast_math)
        nh_label_append(&label, "; fast math");
    else if (contract->approximates)
        nh_label_append(&label, "; approximate /, sqrt and exp");
    if (contract->unfused)
        nh_label_append(&label, "; composites unfused");
    if (contract->winograd || contract->fft)
        nh_label_append(&label, "; convolutions by %s",
                        !contract->fft        ? "Winograd"
                        : !contract->winograd ? "FFT"
                                              : "Winograd or FFT");
    if (contract->axpy_ignores_zero && !contract->may_read_zeroed)
        nh_label_append(&label, "; BLAS's rules for zero scalars");
    return label;
}
