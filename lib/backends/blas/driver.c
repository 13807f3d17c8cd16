/* The driver for any BLAS: which step calls which routine. */
#include <assert.h>

#include "config.h"
#include "lib/backends/blas/job.h"

/* The routine of that kind for operand k's dtype and the result's, if the library has it. */
static const nh_blas_symbol *exported(const nh_blas_library *library, nh_blas_kind kind,
                                      const nh_step *step, int k)
{
    for (int i = 0; i < NH_BLAS_ROUTINE_COUNT; i++) {
        const nh_blas_routine *routine = &nh_blas_routines[i];
        if (routine->kind == kind && routine->inputs == step->operands[k]->dtype &&
            routine->result == step->dtype)
            return library->symbols[i].function ? &library->symbols[i] : NULL;
    }
    return NULL;
}

/* These take one call for each element, so an empty result would be judged without any. */
static const nh_blas_symbol *by_element(const nh_blas_library *library, nh_blas_kind kind,
                                        const nh_step *step)
{
    return nh_step_element_count(step) > 0 ? exported(library, kind, step, 0) : NULL;
}

/* By the operands' ranks, or the next more general routine that the library has. gemv with nothing
 * to sum leaves y alone where gemm scales it, so an empty sum goes to gemm. */
static const nh_blas_symbol *by_ranks(const nh_blas_library *library, nh_blas_kind kind,
                                      const nh_step *step)
{
    const int vectors = (nh_step_shape(step->operands[0])->rank == 1) +
                        (nh_step_shape(step->operands[1])->rank == 1);
    const bool widens = step->operands[0]->dtype != step->dtype;
    const nh_blas_symbol *symbol = NULL;
    if (nh_product_batch_count(step) == 0)
        return NULL;
    if (!nh_step_is_scaled_product(step) && (vectors == 2 || widens))
        symbol = by_element(library, NH_BLAS_DOT, step);
    if (!symbol && vectors > 0 && step->access.terms.dims[0] > 0)
        symbol = exported(library, NH_BLAS_GEMV, step, 0);
    return symbol ? symbol : exported(library, kind, step, 0);
}

static const nh_blas_symbol *of_equal_dtypes(const nh_blas_library *library, nh_blas_kind kind,
                                             const nh_step *step)
{
    return step->operands[1]->dtype == step->dtype ? exported(library, kind, step, 0) : NULL;
}

static const nh_blas_symbol *by_batch(const nh_blas_library *library, nh_blas_kind kind,
                                      const nh_step *step)
{
    return nh_product_batch_count(step) > 0 ? exported(library, kind, step, 0) : NULL;
}

static const nh_blas_symbol *with_scalar(const nh_blas_library *library, nh_blas_kind kind,
                                         const nh_step *step)
{
    const int k = nh_scalar_factor(step);
    return nh_step_shape(step->operands[k])->rank == 0 ? exported(library, kind, step, !k) : NULL;
}

static const struct {
    nh_blas_kind kind;
    const nh_blas_symbol *(*find)(const nh_blas_library *, nh_blas_kind, const nh_step *);
} routines[NH_OP_COUNT] = {
    [NH_OP_MATMUL] = {NH_BLAS_GEMM, by_ranks},
    [NH_OP_GEMM] = {NH_BLAS_GEMM, by_ranks},
    [NH_OP_OUTER] = {NH_BLAS_GER, of_equal_dtypes},
    [NH_OP_SOLVE_TRIANGULAR] = {NH_BLAS_TRSM, by_batch},
    [NH_OP_ADD] = {NH_BLAS_AXPY, of_equal_dtypes},
    [NH_OP_ADD_SCALED] = {NH_BLAS_AXPY, of_equal_dtypes},
    [NH_OP_MUL] = {NH_BLAS_SCAL, with_scalar},
    [NH_OP_NORM] = {NH_BLAS_NRM2, by_element},
    [NH_OP_ASUM] = {NH_BLAS_ASUM, by_element},
    [NH_OP_IAMAX] = {NH_BLAS_IAMAX, by_element},
};

static const nh_blas_symbol *choose(const nh_blas_library *library, const nh_step *step)
{
    const nh_op op = step->op;
    return routines[op].find ? routines[op].find(library, routines[op].kind, step) : NULL;
}

static nh_blas_adapter *const adapters[NH_BLAS_KIND_COUNT] = {
    [NH_BLAS_GEMM] = nh_blas_gemm,   [NH_BLAS_GEMV] = nh_blas_gemv,
    [NH_BLAS_GER] = nh_blas_ger,     [NH_BLAS_TRSM] = nh_blas_trsm,
    [NH_BLAS_AXPY] = nh_blas_axpy,   [NH_BLAS_SCAL] = nh_blas_scal,
    [NH_BLAS_DOT] = nh_blas_dot,     [NH_BLAS_NRM2] = nh_blas_reduce,
    [NH_BLAS_ASUM] = nh_blas_reduce, [NH_BLAS_IAMAX] = nh_blas_reduce,
};

/* Without a repro the calls are made. */
static nh_status adapt(nh_repro *repro, nh_backend *backend, const nh_call *call, nh_error *err)
{
    nh_blas_job job = {.symbol = choose(backend->state, call->step),
                       .call = call,
                       .stage = &backend->stage,
                       .repro = repro};
    assert(job.symbol && "only a step that has a routine is run");
    return adapters[job.symbol->routine->kind](&job, err);
}

static nh_status blas_run(nh_backend *backend, const nh_call *call, nh_error *err)
{
    return adapt(NULL, backend, call, err);
}

static const char *blas_routine(const nh_backend *backend, const nh_step *step)
{
    const nh_blas_symbol *symbol = choose(backend->state, step);
    return symbol ? symbol->routine->name : NULL;
}

static nh_status blas_open(nh_backend *backend, nh_error *err)
{
    nh_blas_library *library = NULL;
    NH_TRY(NH_NEW(library, 1, &backend->arena, err));
    NH_TRY(nh_blas_load(library, backend, err));
    backend->state = library;
    backend->works_in_place = true;
    backend->contract.axpy_ignores_zero = true;
    backend->contract.extends_f64 = true;
    backend->contract.scales_norms = true;
    backend->contract.outer_skips_zero = true;
    return NH_OK;
}

const nh_driver nh_blas_driver = {
    .version = NH_VERSION,
    .open = blas_open,
    .routine = blas_routine,
    .run = blas_run,
    .transcribe = adapt,
};
