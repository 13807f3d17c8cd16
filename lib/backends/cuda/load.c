#include "lib/backends/cuda/load.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "config.h"

bool nh_cuda_has_driver(void)
{
    return dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) != NULL;
}

/* The module then finds the library by its name. LD_LIBRARY_PATH would do as much, but would also
 * change which BLAS is judged. */
static void preload(const char *folders, const char *name)
{
    for (const char *at = folders; *at; at += strspn(at, ":")) {
        const size_t length = strcspn(at, ":");
        nh_path path;
        nh_error too_long;
        if (nh_path_format(&path, &too_long, "%.*s/%s.so.%d", (int)length, at, name,
                           NH_CUDA_MAJOR) == NH_OK &&
            dlopen(path.text, RTLD_LAZY | RTLD_LOCAL))
            return;
        at += length;
    }
}

nh_status nh_cuda_load(const nh_driver **out, nh_error *err)
{
    static const char *const libraries[] = {"libcudart", "libcublasLt", "libcublas"};
    const char *first = nh_cuda_has_driver() ? "" : "no driver, and ";
    const char *folders = getenv("NANHOUND_CUDA_PATH");
    nh_path path;
    if (nh_path_of_helper(&path, "nanhound-cuda.so", err) != NH_OK)
        return nh_fail(err, NH_UNAVAILABLE,
                       "%sthis copy of nanhound was made without the CUDA toolkit", first);
    for (int i = 0; folders && i < NH_COUNT(libraries); i++)
        preload(folders, libraries[i]);
    void *module = dlopen(path.text, RTLD_NOW | RTLD_LOCAL);
    *out = module ? dlsym(module, "nh_cuda_driver") : NULL;
    if (!*out)
        return nh_fail(err, NH_UNAVAILABLE,
                       "%sNVIDIA's libraries for CUDA %d do not load: %s; `pip install "
                       "'nanhound[cuda]'` brings them, or NANHOUND_CUDA_PATH names their folder",
                       first, NH_CUDA_MAJOR, dlerror());
    if (strcmp((*out)->version, NH_VERSION) != 0)
        return nh_fail(err, NH_UNAVAILABLE, "%s is from nanhound %s, not %s", path.text,
                       (*out)->version, NH_VERSION);
    return NH_OK;
}
