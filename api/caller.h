/* What every public function owes to a caller that it knows nothing of. */
#ifndef NH_API_CALLER_H
#define NH_API_CALLER_H

#include <fenv.h>
#include <locale.h>

#include "lib/base/error.h"

/* The calling thread's settings, while ours are in force. */
typedef struct {
    fenv_t arithmetic;
    locale_t locale, own_locale;
} nh_caller;

/* Its rounding, its flushing of subnormals and its decimal point would all change our results. */
nh_status nh_caller_enter(nh_caller *out, nh_error *err);
void nh_caller_leave(const nh_caller *caller);

nh_status nh_check_tensor(const nh_tensor *tensor, const char *name, nh_error *err);

/* Each is valid, and has a name of its own. */
nh_status nh_check_inputs(const nh_named_tensor *inputs, size_t count, nh_error *err);

#endif
