/* What every public function owes to a caller that it knows nothing of. */
#ifndef NH_API_CALLER_H
#define NH_API_CALLER_H

#include <fenv.h>
#include <locale.h>

#include "lib/base/error.h"
#include "lib/reference/kernels.h"

/* The calling thread's settings, while ours are in force. */
typedef struct {
    fenv_t arithmetic;
    locale_t locale, own_locale;
    mpfr_exp_t lowest_exponent, highest_exponent; /* it may use MPFR too */
    mpfr_flags_t flags;
} nh_caller;

/* Its rounding, its flushing of subnormals and its decimal point would all change our results. */
nh_status nh_caller_enter(nh_caller *out, nh_error *err);
void nh_caller_leave(const nh_caller *caller);

static inline nh_status nh_check_pointer(const void *pointer, const char *what, nh_error *err)
{
    return pointer ? NH_OK : nh_fail(err, NH_BAD_VALUE, "%s is NULL", what);
}

nh_status nh_validate_tensor(const nh_tensor *tensor, const char *name, nh_error *err);

/* Each is valid, and has a name of its own. */
nh_status nh_validate_inputs(const nh_named_tensor *inputs, size_t count, nh_error *err);

#endif
