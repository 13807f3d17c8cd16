#include "api/caller.h"

#include <string.h>

#include "lib/base/arena.h"
#include "lib/tensor/complex.h"

nh_status nh_caller_enter(nh_caller *out, nh_error *err)
{
    out->own_locale = nh_has_headroom() ? newlocale(LC_ALL_MASK, "C", (locale_t)0) : (locale_t)0;
    if (!out->own_locale)
        return nh_fail_memory(err);
    out->locale = uselocale(out->own_locale);
    fegetenv(&out->arithmetic);
    fesetenv(FE_DFL_ENV);
    out->lowest_exponent = mpfr_get_emin();
    out->highest_exponent = mpfr_get_emax();
    out->flags = mpfr_flags_save();
    mpfr_set_emin(MPFR_EMIN_DEFAULT);
    mpfr_set_emax(MPFR_EMAX_DEFAULT);
    return NH_OK;
}

void nh_caller_leave(const nh_caller *caller)
{
    mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE);
    mpfr_set_emin(caller->lowest_exponent);
    mpfr_set_emax(caller->highest_exponent);
    mpfr_flags_restore(caller->flags, MPFR_FLAGS_ALL);
    fesetenv(&caller->arithmetic);
    uselocale(caller->locale);
    freelocale(caller->own_locale);
}

nh_status nh_validate_tensor(const nh_tensor *tensor, const char *name, nh_error *err)
{
    if ((unsigned)tensor->dtype >= NH_NAMED_DTYPE_COUNT)
        return nh_fail(err, NH_BAD_DTYPE, "the input %s has no valid dtype", name);
    NH_TRY(nh_shape_check(&tensor->shape, err));
    if (!tensor->data && nh_shape_count(&tensor->shape) > 0)
        return nh_fail(err, NH_BAD_VALUE, "the input %s has no data", name);
    if ((uintptr_t)tensor->data % (uintptr_t)nh_dtypes[nh_part_dtype(tensor->dtype)].size != 0)
        return nh_fail(err, NH_BAD_VALUE, "the data of the input %s is not aligned", name);
    return NH_OK;
}

nh_status nh_validate_inputs(const nh_named_tensor *inputs, size_t count, nh_error *err)
{
    if (count > 0)
        NH_TRY(nh_check_pointer(inputs, "the list of inputs", err));
    for (size_t i = 0; i < count; i++) {
        if (!inputs[i].name)
            return nh_fail(err, NH_BAD_VALUE, "an input has no name");
        NH_TRY(nh_validate_tensor(&inputs[i].tensor, inputs[i].name, err));
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (strcmp(inputs[earlier].name, inputs[i].name) == 0)
                return nh_fail(err, NH_BAD_VALUE, "two inputs are called %s", inputs[i].name);
        }
    }
    return NH_OK;
}
