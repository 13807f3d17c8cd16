/* A backend as the user names it: NAME[:ARG][,OPTION...]. */
#ifndef NH_BACKENDS_SPEC_H
#define NH_BACKENDS_SPEC_H

#include "lib/backends/contract.h"
#include "lib/backends/models/tensor_core.h"
#include "lib/base/file.h"

typedef enum {
    NH_FAMILY_REF,
    NH_FAMILY_CPU,
    NH_FAMILY_BLAS,
    NH_FAMILY_CUDA,
    NH_FAMILY_MODEL,
    NH_FAMILY_PLUGIN,
    NH_FAMILY_NUMPY,
    NH_FAMILY_TORCH,
    NH_FAMILY_TENSORFLOW,
    NH_FAMILY_PYTHON,
    NH_FAMILY_CHECK, /* a saved result */
} nh_family;

typedef struct {
    nh_family family;
    nh_contract contract; /* only what the options say; ulps is 0 unless ulps_of_result */
    nh_label options;     /* as they were written */
    nh_path library;      /* of a BLAS or a plugin, or a Python file */
    bool names_library;   /* that is the name's argument, so it may be anyone's code */
    nh_label only;        /* the one declared kernel to use, or "" for all */

    /* Of a BLAS. */
    nh_label core, prefix, suffix;
    int threads; /* 0 leaves it to the library */
    bool ilp64;

    /* Of cuda. */
    int device;             /* cuda:N */
    bool fast_accumulation; /* fastaccum; an fp8 sum stays in the tensor cores from start to end */

    bool on_gpu; /* torch:cuda */

    /* Of a model. */
    const nh_generation *generation;
} nh_spec;

/* Needs nothing installed: whether the backend is available shows only when it is opened. */
nh_status nh_spec_parse(nh_spec *out, const char *text, nh_error *err);

/* The same, for its status alone. */
static inline nh_status nh_spec_check(const char *text, nh_error *err)
{
    nh_spec spec;
    return nh_spec_parse(&spec, text, err);
}

/* `text` has options as they follow a backend's name, without the first comma. */
nh_status nh_spec_add_options(nh_spec *spec, const char *text, nh_error *err);

/* The first word of a finding's ID. Every BLAS library shares one. */
const char *nh_family_name(nh_family family);

/* The backends that run when none is named. */
enum { NH_DEFAULT_BACKEND_COUNT = 3 };
extern const char *const nh_default_backends[NH_DEFAULT_BACKEND_COUNT];

#endif
