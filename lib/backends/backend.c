#include "lib/backends/backend.h"

#include "lib/backends/cuda/load.h"
#include "lib/backends/guards/modes.h"
#include "lib/backends/leeway.h"

nh_label nh_host_label(void)
{
    nh_label label = {"unknown processor"};
    FILE *cpuinfo = fopen("/proc/cpuinfo", "re");
    if (!cpuinfo)
        return label;
    char line[256];
    while (fgets(line, sizeof line, cpuinfo)) {
        if (sscanf(line, "model name : %200[^\n]", label.text) == 1)
            break;
    }
    fclose(cpuinfo);
    return label;
}

nh_status nh_backend_open_driver(nh_backend *backend, const nh_spec *spec, const nh_driver *driver,
                                 nh_error *err)
{
    *backend = (nh_backend){
        .spec = *spec,
        .contract = spec->contract,
        .hardware = nh_host_label(),
        .driver = driver,
        .arena = {.cap = SIZE_MAX},
    };
    const nh_status status = driver->open(backend, err);
    backend->mode_set_on_load = nh_restore_float_modes();
    if (status != NH_OK)
        nh_arena_clear(&backend->arena);
    return status;
}

nh_status nh_backend_open(nh_backend *backend, const nh_spec *spec, nh_error *err)
{
    const nh_driver *driver = spec->family == NH_FAMILY_BLAS ? &nh_blas_driver : &nh_cpu_driver;
    if (spec->family == NH_FAMILY_MODEL)
        driver = &nh_model_driver;
    if (spec->family == NH_FAMILY_PLUGIN)
        driver = &nh_plugin_driver;
    if (spec->family >= NH_FAMILY_NUMPY && spec->family <= NH_FAMILY_PYTHON)
        driver = &nh_python_driver;
    if (spec->family == NH_FAMILY_CUDA)
        NH_TRY(nh_cuda_load(&driver, err));
    return nh_backend_open_driver(backend, spec, driver, err);
}

void nh_backend_close(nh_backend *backend)
{
    if (backend->driver->close)
        backend->driver->close(backend);
    nh_stage_clear(&backend->stage);
    nh_arena_clear(&backend->arena);
}

nh_status nh_backend_declare(nh_backend *backend, const nh_declaration_text *text,
                             const void *kernel, nh_error *err)
{
    if (*backend->spec.only.text && strcmp(backend->spec.only.text, text->name) != 0)
        return NH_OK;
    if (backend->declaration_count == NH_MAX_DECLARATIONS)
        return nh_fail(err, NH_UNAVAILABLE, "it declares more than %d kernels; only= picks one",
                       NH_MAX_DECLARATIONS);
    NH_TRY(NH_GROW(backend->declarations, backend->declaration_count, &backend->arena, err));
    nh_declaration *declaration = &backend->declarations[backend->declaration_count++];
    if (nh_declaration_parse(declaration, text, &backend->arena, err) != NH_OK)
        return NH_UNAVAILABLE;
    declaration->kernel = kernel;
    for (const nh_declaration *other = backend->declarations; other < declaration; other++) {
        for (int dtype = 0; dtype < NH_DTYPE_COUNT; dtype++)
            declaration->is_second |= other->plain_op == declaration->plain_op &&
                                      other->dtypes[dtype] && declaration->dtypes[dtype];
    }
    return NH_OK;
}

const nh_declaration *nh_backend_declaration_of(const nh_backend *backend, const nh_step *step)
{
    for (int i = 0; i < backend->declaration_count; i++) {
        if (nh_declaration_takes(&backend->declarations[i], step))
            return &backend->declarations[i];
    }
    return NULL;
}

nh_status nh_backend_take_contract(nh_backend *backend, const char *options, nh_error *err)
{
    nh_spec merged = {.family = backend->spec.family};
    nh_error cause;
    if (nh_spec_add_options(&merged, options ? options : "", &cause) != NH_OK ||
        nh_spec_add_options(&merged, backend->spec.options.text, &cause) != NH_OK)
        return nh_fail(err, NH_UNAVAILABLE, "its contract is wrong: %s", cause.message);
    backend->contract = merged.contract;
    nh_contract_add_anywhere(&backend->contract);
    return NH_OK;
}

/* A product runs with the accumulator that acc= names only if that is its result's dtype. */
static void keep_modes_to_products(nh_contract *contract, const nh_step *step)
{
    const bool is_product =
        nh_step_multiplies_matrices(step) || (nh_step_op(step)->manner & NH_HAS_PRODUCTS);
    if (!is_product) {
        contract->inputs = NULL;
        contract->tensor_cores = false;
    }
    if (!is_product || contract->accumulator != &nh_dtypes[step->dtype].format)
        contract->accumulator = NULL;
}

nh_contract nh_backend_contract_for(const nh_backend *backend, const nh_step *step)
{
    nh_contract contract = backend->contract;
    if (contract.has_product_modes)
        keep_modes_to_products(&contract, step);
    const nh_contract plain = contract;
    if (contract.is_of_unknown_make && contract.approximates)
        nh_leeway_of_torch_halves(&contract, step);
    if (backend->driver->add_leeway)
        backend->driver->add_leeway(&contract, backend, step);
    contract.has_leeway = nh_contract_allows_more(&contract, &plain);
    return contract;
}

nh_status nh_reply_deliver(const nh_reply *reply, nh_backend *backend, nh_error *err)
{
    backend->arguments = reply->arguments;
    if (reply->fault != NH_NO_FAULT) {
        backend->stage.fault = reply->fault;
        backend->stage.detail = nh_label_format("%.255s", reply->error.message);
    }
    if (reply->status != NH_OK)
        *err = reply->error;
    return reply->status;
}
