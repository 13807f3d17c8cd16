/* None of the three promises an accuracy or an accumulator. So each gets what a vector library
 * promises, and beyond that only what its documents say of one op, or what follows from an op being
 * several kernels. A NaN for a number, or an answer with no right digit, is never allowed. */
#include "lib/backends/python/contracts.h"

#include "lib/backends/environment.h"
#include "lib/backends/leeway.h"

void nh_framework_contract(nh_contract *contract, const nh_spec *spec)
{
    if (spec->on_gpu) {
        nh_contract_add_nvidia(contract);
        contract->inverts_divisors = true;
        if (nh_tf32_is_forced() || nh_torch_defaults_to_tf32())
            nh_contract_add_tf32(contract);
        return;
    }
    contract->library = &nh_vector_math;
    contract->may_read_zeroed = true;
}

/* NumPy's manual makes a reduction's dtype its accumulator's too. */
static void add_numpy_leeway(nh_contract *contract, const nh_step *step)
{
    if (nh_step_op(step)->form != NH_MAP && step->op != NH_OP_MATMUL)
        nh_leeway_keep_narrow(contract, step);
}

/* With no terms, gemm multiplies its addend by a beta of the result's dtype. */
static void allow_narrow_beta(nh_contract *contract, const nh_step *step)
{
    if (step->op == NH_OP_GEMM && nh_shape_count(&step->access.terms) == 0 &&
        nh_is_float(step->dtype) && !contract->accumulator)
        contract->accumulator = &nh_dtypes[step->dtype].format;
}

/* A long sum of a whole tensor is split among threads, whose parts have the result's dtype. */
static bool is_split_sum(const nh_step *step)
{
    enum { GRAIN_SIZE = 32768 };
    return step->op == NH_OP_SUM && nh_step_element_count(step) == 1 &&
           nh_shape_count(&step->access.terms) >= GRAIN_SIZE;
}

/* On a GPU cumsum keeps its totals in the result's dtype, by design. On a CPU sqrt is MKL's, which
 * promises 1 ULP; gelu is oneDNN's; and bf16 may go through oneDNN, which flushes. */
static void add_torch_leeway(nh_contract *contract, const nh_step *step, bool on_gpu)
{
    const nh_op op = step->op;
    const bool is_addmv = op == NH_OP_GEMM && nh_step_shape(step->operands[1])->rank == 1;
    /* Along an outer dimension, softmax keeps its exponentials in the result. */
    const int64_t dim = step->args.shape.dims[0];
    const bool is_outer_softmax =
        op == NH_OP_SOFTMAX && dim != -1 && dim < nh_step_shape(step)->rank - 1;
    nh_leeway_of_torch_halves(contract, step);
    if (op == NH_OP_LOGSUMEXP || op == NH_OP_LOG_SOFTMAX || is_addmv || is_outer_softmax ||
        (on_gpu ? op == NH_OP_CUMSUM : is_split_sum(step)))
        nh_leeway_keep_narrow(contract, step);
    allow_narrow_beta(contract, step);
    /* The math kernel folds the scale's square root into both the queries and the keys. */
    contract->unfused |= op == NH_OP_ATTENTION;
    if (on_gpu)
        return;
    if (op == NH_OP_SQRT)
        contract->rounded_ulps = 1;
    contract->approximates = op == NH_OP_GELU;
    if (op == NH_OP_GELU || op == NH_OP_MATMUL || op == NH_OP_GEMM || op == NH_OP_ATTENTION)
        contract->flushes |= step->dtype == NH_BF16;
}

/* Eigen flushes subnormals, rounds every step of a half type, and refines estimates of reciprocals
 * and roots. */
static void add_tensorflow_leeway(nh_contract *contract, const nh_step *step)
{
    nh_leeway_keep_narrow(contract, step);
    contract->library = &nh_eigen_math;
    contract->flushes = true;
    contract->leaves_nan_position_open = true;
    if (step->op == NH_OP_SQRT || step->op == NH_OP_RECIPROCAL)
        contract->rounded_ulps = 4;
}

void nh_framework_leeway(nh_contract *contract, const nh_backend *backend, const nh_step *step)
{
    if (backend->spec.family == NH_FAMILY_NUMPY)
        add_numpy_leeway(contract, step);
    if (backend->spec.family == NH_FAMILY_TORCH)
        add_torch_leeway(contract, step, backend->spec.on_gpu);
    if (backend->spec.family == NH_FAMILY_TENSORFLOW)
        add_tensorflow_leeway(contract, step);
}
