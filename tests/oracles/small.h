/* A generator of small programs, for tests that judge many. */
#ifndef NH_TESTS_ORACLES_SMALL_H
#define NH_TESTS_ORACLES_SMALL_H

#include "fuzz/programs/generate.h"
#include "tests/support/support.h"

/* Takes over `ops`, an array of names. */
static inline void nh_small_generator(nh_generator *out, const nh_backend *backend, json_t *ops)
{
    json_t *settings = json_pack("{s:o, s:i}", "ops", ops, "max_dim", 20);
    nh_scope scope;
    NH_MUST(nh_scope_read(&scope, settings, &nh_test_error));
    json_decref(settings);
    NH_MUST(nh_generator_init(out, &scope, backend, &nh_test_error));
}

#endif
