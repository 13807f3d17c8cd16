#include "lib/backends/contract.h"

/* No library has the last three as one function. Counted in units u of half an ULP or more:
 * 1 / sqrt(x) rounds twice; a sigmoid has its exp's e + 1/2 ULPs and two roundings, 2e + 3 in all;
 * and a floored quotient rounds three times, and once more to a whole number. */

/* From "Known Maximum Errors in Math Functions" in the manual of the GNU C Library. */
const nh_math_library nh_glibc_math = {
    "glibc's",
    {
        [NH_OP_POW] = {1, 1},
        [NH_OP_EXP] = {1, 1},
        [NH_OP_EXPM1] = {1, 1},
        [NH_OP_LOG] = {1, 1},
        [NH_OP_LOG1P] = {1, 1},
        [NH_OP_SIN] = {1, 1},
        [NH_OP_COS] = {1, 1},
        [NH_OP_TANH] = {2, 2},
        [NH_OP_ERF] = {1, 1},
        [NH_OP_RSQRT] = {2, 2},
        [NH_OP_SIGMOID] = {5, 5},
        [NH_OP_FLOOR_DIVIDE] = {4, 4},
    },
};

/* From "Mathematical Functions" in the CUDA C++ Programming Guide, 13.0. */
const nh_math_library nh_nvidia_math = {
    "NVIDIA's",
    {
        [NH_OP_POW] = {4, 2},
        [NH_OP_EXP] = {2, 1},
        [NH_OP_EXPM1] = {1, 1},
        [NH_OP_LOG] = {1, 1},
        [NH_OP_LOG1P] = {1, 1},
        [NH_OP_SIN] = {2, 2},
        [NH_OP_COS] = {2, 2},
        [NH_OP_TANH] = {2, 1},
        [NH_OP_ERF] = {2, 2},
        [NH_OP_RSQRT] = {2, 1},
        [NH_OP_SIGMOID] = {7, 5},
        [NH_OP_FLOOR_DIVIDE] = {4, 4},
    },
};

/* glibc's libmvec promises 4 ULPs, and SLEEF's faster functions 3.5. */
const nh_math_library nh_vector_math = {
    "a vector library's",
    {
        [NH_OP_POW] = {4, 4},
        [NH_OP_EXP] = {4, 4},
        [NH_OP_EXPM1] = {4, 4},
        [NH_OP_LOG] = {4, 4},
        [NH_OP_LOG1P] = {4, 4},
        [NH_OP_SIN] = {4, 4},
        [NH_OP_COS] = {4, 4},
        [NH_OP_TANH] = {4, 4},
        [NH_OP_ERF] = {4, 4},
        [NH_OP_RSQRT] = {4, 4},
        [NH_OP_SIGMOID] = {11, 11},
        [NH_OP_FLOOR_DIVIDE] = {4, 4},
    },
};

/* Eigen promises nothing. Its tanh and erf are quotients of polynomials, and its expm1 and log1p
 * correct an exp and a log, so these round many times. docs/backends.md has the measurements. */
const nh_math_library nh_eigen_math = {
    "Eigen's",
    {
        [NH_OP_POW] = {4, 4},
        [NH_OP_EXP] = {4, 4},
        [NH_OP_EXPM1] = {6, 4},
        [NH_OP_LOG] = {4, 4},
        [NH_OP_LOG1P] = {6, 4},
        [NH_OP_SIN] = {4, 4},
        [NH_OP_COS] = {4, 4},
        [NH_OP_TANH] = {8, 16},
        [NH_OP_ERF] = {8, 4},
        [NH_OP_RSQRT] = {4, 4},
        [NH_OP_SIGMOID] = {11, 11},
        [NH_OP_FLOOR_DIVIDE] = {4, 4},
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
    if (contract->axpy_ignores_zero && !contract->may_read_zeroed)
        nh_label_append(&label, "; BLAS's rules for zero scalars");
    return label;
}
