#include "lib/backends/environment.h"

#include <stdlib.h>
#include <string.h>

static bool has_value(const char *variable, const char *value)
{
    const char *actual = getenv(variable);
    return actual && strcmp(actual, value) == 0;
}

/* NVIDIA documents 0 as off. What it makes of a word is unknown, so that counts as on. */
static bool is_switched_on(const char *variable)
{
    return getenv(variable) && !has_value(variable, "0");
}

bool nh_tf32_is_forced(void)
{
    return is_switched_on("NVIDIA_TF32_OVERRIDE");
}

/* cuBLAS has the last word. */
bool nh_torch_defaults_to_tf32(void)
{
    return has_value("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", "1") &&
           !has_value("NVIDIA_TF32_OVERRIDE", "0");
}

nh_status nh_check_emulation(nh_dtype dtype, nh_error *err)
{
    const char *variable =
        dtype == NH_F32 ? "CUBLAS_EMULATE_SINGLE_PRECISION" : "CUBLAS_EMULATE_DOUBLE_PRECISION";
    if (nh_is_float_from(dtype, 4) && is_switched_on(variable))
        return nh_fail(err, NH_UNSUPPORTED, "%s is set, and no contract describes emulated %s",
                       variable, nh_dtypes[dtype].name);
    return NH_OK;
}
