#include "fuzz/campaign/kernels.h"

#include "fuzz/campaign/store.h"
#include "oracles/kernels.h"

void nh_kernels_restart(json_t *backend)
{
    json_t *kernels = json_object_get(backend, "kernels");
    const char *name = NULL;
    json_t *kernel = NULL;
    void *next = NULL;
    json_object_foreach_safe(kernels, next, name, kernel)
    {
        nh_json_add(kernel, "judged_before", nh_json_integer(kernel, "judged"));
        json_object_update_new(kernel, json_pack("{s:i, s:i}", "judged", 0, "skipped", 0));
        if (nh_json_integer(kernel, "judged_before") == 0)
            json_object_del(kernels, name);
    }
}

static bool has_inconclusive_kernel(const json_t *backend, const json_t *finding)
{
    const char *routine = NULL;
    json_t *ignored = NULL;
    json_object_foreach(json_object_get(finding, "error_sizes"), routine, ignored) {
        const json_t *kernels = json_object_get(backend, "kernels");
        const json_t *kernel = json_object_get(kernels, routine);
        kernel = kernel ? kernel : json_object_get(kernels, nh_json_string(finding, "op"));
        if (nh_kernel_is_never_conclusive(kernel))
            return true;
    }
    return false;
}

bool nh_kernels_never_conclusive(const json_t *campaign, const json_t *finding)
{
    const char *name = NULL;
    json_t *ignored = NULL;
    json_object_foreach(json_object_get(finding, "counts"), name, ignored) {
        const json_t *backend = nh_store_find_backend(campaign, name);
        if (nh_backend_is_users(backend) && has_inconclusive_kernel(backend, finding))
            return true;
    }
    return false;
}
