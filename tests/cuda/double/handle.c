/* The double's cuBLAS handle. There is one, as in the backend. */
#include "tests/cuda/double/internal.h"

static struct cublasContext context;

cublasStatus_t cublasCreate(cublasHandle_t *handle)
{
    ENTER("cublasCreate");
    context = (struct cublasContext){CUBLAS_POINTER_MODE_HOST};
    nh_double.math = CUBLAS_DEFAULT_MATH;
    *handle = &context;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle)
{
    REQUIRE(handle == &context, "the handle was created");
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetVersion(cublasHandle_t handle, int *version)
{
    ENTER("cublasGetVersion");
    REQUIRE(handle == &context, "the handle was created");
    *version = CUBLAS_VERSION;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode)
{
    ENTER(__func__);
    REQUIRE(handle == &context, "the handle was created");
    nh_double.math = mode;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetPointerMode(cublasHandle_t handle, cublasPointerMode_t mode)
{
    ENTER("cublasSetPointerMode");
    REQUIRE(handle == &context, "the handle was created");
    handle->pointer_mode = mode;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace,
                                  size_t workspaceSizeInBytes)
{
    ENTER("cublasSetWorkspace");
    REQUIRE(handle == &context, "the handle was created");
    REQUIRE(nh_double_reach(workspace, workspaceSizeInBytes) && (uintptr_t)workspace % 256 == 0,
            "a workspace lies on the device, aligned to 256 bytes");
    return CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusName(cublasStatus_t status)
{
    if (status == CUBLAS_STATUS_NOT_SUPPORTED)
        return "CUBLAS_STATUS_NOT_SUPPORTED";
    return status == CUBLAS_STATUS_INVALID_VALUE ? "CUBLAS_STATUS_INVALID_VALUE"
                                                 : "CUBLAS_STATUS_EXECUTION_FAILED";
}
