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
    const bool is_bare_product =
        nh_step_multiplies_matrices(step) && !nh_step_is_scaled_product(step);
    if (nh_step_op(step)->form != NH_MAP && !is_bare_product)
        nh_leeway_keep_narrow(contract, step);
}

/* With no terms, gemm multiplies its addend by a beta of the result's dtype. */
static void allow_narrow_beta(nh_contract *contract, const nh_step *step)
{
    if (nh_step_is_scaled_product(step) && nh_shape_count(&step->access.terms) == 0 &&
        nh_is_float(step->dtype) && !contract->accumulator)
        contract->accumulator = &nh_dtypes[step->dtype].format;
}

static bool always(const nh_step *step, bool on_gpu)
{
    (void)step;
    (void)on_gpu;
    return true;
}

static bool is_on_gpu(const nh_step *step, bool on_gpu)
{
    (void)step;
    return on_gpu;
}

static bool is_on_cpu(const nh_step *step, bool on_gpu)
{
    return !is_on_gpu(step, on_gpu);
}

/* A long sum of a whole tensor is split among threads, whose parts have the result's dtype. */
static bool is_split_sum(const nh_step *step, bool on_gpu)
{
    enum { GRAIN_SIZE = 32768 };
    return !on_gpu && nh_step_element_count(step) == 1 &&
           nh_shape_count(&step->access.terms) >= GRAIN_SIZE;
}

static bool is_addmv(const nh_step *step, bool on_gpu)
{
    (void)on_gpu;
    return nh_step_shape(step->operands[1])->rank == 1;
}

/* Along an outer dimension, softmax keeps its exponentials in the result. */
static bool is_along_outer(const nh_step *step, bool on_gpu)
{
    const int64_t dim = step->args.shape.dims[0];
    (void)on_gpu;
    return dim != -1 && dim < nh_step_shape(step)->rank - 1;
}

typedef struct {
    bool (*keeps_narrow)(const nh_step *step, bool on_gpu); /* may be NULL */
    bool unfused;
    bool is_from_cephes; /* on a GPU too, in place of NVIDIA's function */
    bool flushes_on_gpu; /* as atomic additions in f32 do, and cuDNN's norms */
    /* On a CPU. */
    bool approximates;
    bool uses_onednn; /* which flushes bf16 */
    int rounded_ulps;
} torch_leeway;

static const torch_leeway torch_ops[NH_OP_COUNT] = {
    [NH_OP_SQRT] = {.rounded_ulps = 1}, /* MKL's promise */
    [NH_OP_GELU] = {.approximates = true, .uses_onednn = true},
    [NH_OP_APPROXIMATE_GELU] = {.approximates = true, .uses_onednn = true},
    [NH_OP_I0] = {.is_from_cephes = true},
    [NH_OP_I1] = {.is_from_cephes = true},
    [NH_OP_SUM] = {.keeps_narrow = is_split_sum},
    /* On a GPU these keep their totals in the result's dtype, and group_norm its eps. */
    [NH_OP_CUMSUM] = {.keeps_narrow = is_on_gpu},
    [NH_OP_CUMPROD] = {.keeps_narrow = is_on_gpu},
    [NH_OP_LOGCUMSUMEXP] = {.keeps_narrow = is_on_gpu},
    [NH_OP_ADAPTIVE_AVG_POOL1D] = {.keeps_narrow = is_on_gpu},
    [NH_OP_ADAPTIVE_AVG_POOL2D] = {.keeps_narrow = is_on_gpu},
    [NH_OP_GROUP_NORM] = {.keeps_narrow = is_on_gpu},
    [NH_OP_NATIVE_GROUP_NORM] = {.keeps_narrow = is_on_gpu},
    [NH_OP_SOFTMAX] = {.keeps_narrow = is_along_outer},
    [NH_OP_LOG_SOFTMAX] = {.keeps_narrow = always},
    [NH_OP_LOGSUMEXP] = {.keeps_narrow = always},
    /* These add each term to the result. */
    [NH_OP_ADAPTIVE_AVG_POOL3D] = {.keeps_narrow = always},
    [NH_OP_ADAPTIVE_AVG_POOL2D_BACKWARD] = {.keeps_narrow = always, .flushes_on_gpu = true},
    [NH_OP_SCATTER_ADD] = {.keeps_narrow = always, .flushes_on_gpu = true},
    [NH_OP_SCATTER_REDUCE] = {.keeps_narrow = always, .flushes_on_gpu = true},
    [NH_OP_INDEX_ADD] = {.keeps_narrow = always, .flushes_on_gpu = true},
    [NH_OP_ACCUMULATING_PUT] = {.keeps_narrow = always, .flushes_on_gpu = true},
    [NH_OP_EMBEDDING_DENSE_BACKWARD] = {.keeps_narrow = always, .flushes_on_gpu = true},
    [NH_OP_EMBEDDING_BAG] = {.keeps_narrow = always},
    [NH_OP_MAX_POOL2D_WITH_INDICES_BACKWARD] = {.keeps_narrow = always, .flushes_on_gpu = true},
    [NH_OP_NATIVE_LAYER_NORM_BACKWARD] = {.keeps_narrow = always},
    [NH_OP_NLL_LOSS] = {.keeps_narrow = always},
    [NH_OP_CROSS_ENTROPY] = {.keeps_narrow = always},
    [NH_OP_CONV_TRANSPOSE1D] = {.keeps_narrow = always},
    [NH_OP_CONV_TRANSPOSE2D] = {.keeps_narrow = always},
    [NH_OP_CONV_TRANSPOSE3D] = {.keeps_narrow = always},
    [NH_OP_CONVOLUTION_BACKWARD] = {.keeps_narrow = always},
    /* On a CPU these find their places in the grid's dtype. */
    [NH_OP_GRID_SAMPLE] = {.keeps_narrow = is_on_cpu},
    [NH_OP_GRID_SAMPLER_2D] = {.keeps_narrow = is_on_cpu},
    /* With strided operands, each step is a kernel there. */
    [NH_OP_BATCH_NORM] = {.keeps_narrow = is_on_cpu, .flushes_on_gpu = true},
    [NH_OP_NATIVE_BATCH_NORM] = {.keeps_narrow = is_on_cpu, .flushes_on_gpu = true},
    [NH_OP_INSTANCE_NORM] = {.keeps_narrow = is_on_cpu, .flushes_on_gpu = true},
    [NH_OP_SOFTMIN] = {.keeps_narrow = is_along_outer},
    [NH_OP_MATMUL] = {.uses_onednn = true},
    [NH_OP_GEMM] = {.keeps_narrow = is_addmv, .uses_onednn = true},
    /* The math kernel folds the scale's square root into both the queries and the keys. */
    [NH_OP_ATTENTION] = {.unfused = true, .uses_onednn = true},
    [NH_OP_GENERAL_ATTENTION] = {.unfused = true},
};

static void add_torch_leeway(nh_contract *contract, const nh_step *step, bool on_gpu)
{
    const torch_leeway *own = &torch_ops[step->op];
    nh_leeway_of_torch_halves(contract, step);
    if (own->keeps_narrow && own->keeps_narrow(step, on_gpu))
        nh_leeway_keep_narrow(contract, step);
    allow_narrow_beta(contract, step);
    contract->unfused |= own->unfused;
    if (own->is_from_cephes)
        contract->library = &nh_vector_math;
    contract->flushes |= on_gpu && own->flushes_on_gpu;
    if (on_gpu)
        return;
    if (own->rounded_ulps)
        contract->rounded_ulps = own->rounded_ulps;
    contract->approximates = own->approximates;
    const bool uses_onednn = own->uses_onednn || (nh_step_op(step)->manner & NH_HAS_PRODUCTS);
    contract->flushes |= uses_onednn && step->dtype == NH_BF16;
}

/* Eigen flushes subnormals, rounds every step of a half type, and refines estimates of reciprocals
 * and roots. */
static void add_tensorflow_leeway(nh_contract *contract, const nh_step *step)
{
    static const int refined_ulps[NH_OP_COUNT] = {[NH_OP_SQRT] = 4, [NH_OP_RECIPROCAL] = 4};
    static const bool is_several_kernels[NH_OP_COUNT] = {[NH_OP_BINARY_CROSS_ENTROPY_WITH_LOGITS] =
                                                             true};
    nh_leeway_keep_narrow(contract, step);
    contract->unfused |= is_several_kernels[step->op];
    contract->library = &nh_eigen_math;
    contract->flushes = true;
    contract->leaves_nan_position_open = true;
    if (refined_ulps[step->op])
        contract->rounded_ulps = refined_ulps[step->op];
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
