#include "tests/oracles/rig.h"

#include <stdlib.h>
#include <unistd.h>

static void close_backend(void *backend)
{
    nh_backend_close(backend);
}

nh_backend *nh_rig_open(const char *name, const char *habits, const nh_driver *driver)
{
    nh_backend *backend = NULL;
    nh_spec spec;
    ck_assert_int_eq(chdir(TEST_BLAS_FOLDER), 0);
    ck_assert_int_eq(setenv("TEST_BLAS", habits, 1), 0);
    NH_MUST(NH_NEW(backend, 1, &nh_test_arena, &nh_test_error));
    NH_MUST(nh_spec_parse(&spec, name, &nh_test_error));
    NH_MUST(nh_backend_open(backend, &spec, &nh_test_error));
    NH_MUST(nh_arena_adopt(&nh_test_arena, backend, close_backend, &nh_test_error));
    backend->driver = driver ? driver : backend->driver;
    return backend;
}

const nh_outcome *nh_rig_examine(const nh_program *program, nh_backend *backend)
{
    nh_outcome *outcome = NULL;
    NH_MUST(NH_NEW(outcome, 1, &nh_test_arena, &nh_test_error));
    NH_MUST(nh_examine(outcome, program, &(nh_runner){.backend = backend}, NH_FOR_VERDICTS,
                       &nh_test_arena, &nh_test_error));
    return outcome;
}

nh_label nh_rig_finding(const nh_outcome *outcome, nh_verdict verdict)
{
    for (int i = 0; i < outcome->finding_count; i++) {
        if (outcome->findings[i].verdict == verdict)
            return nh_finding_id(&outcome->findings[i], &outcome->trace, outcome->family);
    }
    return (nh_label){""};
}
