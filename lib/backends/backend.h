/* The one interface to everything that is judged. A process opens at most one backend: two BLAS
 * libraries in one process silently run each other's code. */
#ifndef NH_BACKENDS_BACKEND_H
#define NH_BACKENDS_BACKEND_H

#include "lib/backends/declared/declaration.h"
#include "lib/backends/guards/slots.h"
#include "lib/backends/spec.h"
#include "lib/program/program.h"

/* One step, in host memory. */
typedef struct {
    const nh_step *step;
    nh_array operands[NH_MAX_OPERANDS]; /* as stored, strides and all; not to be changed */
    nh_array result;                    /* dense; every element must be written */
    nh_walk walk;                       /* over the operands' own strides, from their origins */

    /* Holds all of the above with their guards, so a device can take it and return it whole.
     * Not for a backend that works in place. */
    char *memory;
    size_t memory_size;
} nh_call;

typedef struct nh_backend nh_backend;
typedef struct nh_repro nh_repro;

/* What came of one call among several. */
typedef struct {
    nh_status status; /* as from a driver's `run` */
    nh_fault fault;   /* that the driver itself found */
    nh_error error;   /* of either */
    nh_label arguments;
} nh_reply;

enum { NH_MOST_SHARED_CALLS = 32 };

/* Calls of which none reads another's result. */
typedef struct {
    const nh_call *calls;
    nh_reply *replies; /* zeroed */
    int count;

    /* May be NULL. Told as each call begins, so that a crash or a hang is laid to the right one. */
    void (*begins)(void *context, int call);
    void *context;
} nh_shared_calls;

typedef struct {
    const char *version; /* nanhound's, checked before the rest of a loaded module is used */

    /* Sets the backend's state and description, and adds to its contract. Fails with
     * NH_UNAVAILABLE, and the reason, if it cannot run here. */
    nh_status (*open)(nh_backend *backend, nh_error *err);

    /* The name of what would run the step, or NULL if the backend lacks it. */
    const char *(*routine)(const nh_backend *backend, const nh_step *step);

    /* NH_UNSUPPORTED skips the step, with a reason for the user; NH_BACKEND_FAILED is a finding. */
    nh_status (*run)(nh_backend *backend, const nh_call *call, nh_error *err);

    /* May be NULL. */
    void (*close)(nh_backend *backend);

    /* May be NULL. Does what `run` would for each, in one round trip to a device. */
    void (*run_shared)(nh_backend *backend, const nh_shared_calls *shared);

    /* May be NULL. Adds the calls of a library that `run` would make, and makes none. */
    nh_status (*transcribe)(nh_repro *repro, nh_backend *backend, const nh_call *call,
                            nh_error *err);

    /* May be NULL. Adds to a copy of the backend's contract what holds for this step alone. */
    void (*add_leeway)(nh_contract *contract, const nh_backend *backend, const nh_step *step);
} nh_driver;

/* Something that a library exports. */
typedef struct {
    const char *kind;    /* "gemm", "symm", "complex" */
    const char *routine; /* as the driver names it, or NULL if it calls none of that kind */
} nh_exported;

struct nh_backend {
    nh_spec spec;
    nh_contract contract;
    nh_label version, hardware;
    const char *const *variables; /* of the environment that can change a result; NULL ends them */
    nh_exported *exports;
    int export_count;
    nh_declaration *declarations; /* of the user's own kernels */
    int declaration_count;
    bool works_in_place;  /* it touches a call's arrays where they lie, and not `memory` whole */
    bool survives_errors; /* a call that fails leaves it fit for the next */
    bool is_slow_to_load;
    const nh_driver *driver;
    void *state;
    nh_arena arena; /* for the driver; cleared on closing */
    nh_stage stage;
    nh_label arguments; /* of the last call, from a driver that cannot transcribe; may be empty */
    nh_label own_promotion;       /* how its rules would have treated the last call, if otherwise */
    const char *mode_set_on_load; /* as from nh_restore_float_modes */
};

/* `spec` names any backend but the reference, which needs no opening. */
nh_status nh_backend_open(nh_backend *backend, const nh_spec *spec, nh_error *err);

/* With a driver of the caller's. */
nh_status nh_backend_open_driver(nh_backend *backend, const nh_spec *spec, const nh_driver *driver,
                                 nh_error *err);

void nh_backend_close(nh_backend *backend);

/* For a driver's `open`: adds a kernel, unless the option only= names another. A wrong declaration
 * makes the backend unavailable. */
nh_status nh_backend_declare(nh_backend *backend, const nh_declaration_text *text,
                             const void *kernel, nh_error *err);

/* The first that takes the step, or NULL. */
const nh_declaration *nh_backend_declaration_of(const nh_backend *backend, const nh_step *step);

/* For a user's kernels: the contract of a result from anywhere, with the options that their author
 * gives, which may be NULL, and over those the command line's. */
nh_status nh_backend_take_contract(nh_backend *backend, const char *options, nh_error *err);

/* The contract that one step is judged by. */
nh_contract nh_backend_contract_for(const nh_backend *backend, const nh_step *step);

/* Reports a reply as `run` would have. */
nh_status nh_reply_deliver(const nh_reply *reply, nh_backend *backend, nh_error *err);

/* The host's processor. */
nh_label nh_host_label(void);

extern const nh_driver nh_cpu_driver, nh_blas_driver, nh_model_driver, nh_plugin_driver,
    nh_python_driver;

#endif
