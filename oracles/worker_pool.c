#include "oracles/worker_pool.h"

#include <stdlib.h>

#include "lib/backends/cuda/load.h"
#include "oracles/kernels.h"
#include "oracles/records/records.h"

/* The loader looks for a BLAS without a slash elsewhere than in the current folder. */
static bool is_same_library(const nh_spec *a, const nh_spec *b)
{
    nh_path first;
    nh_path second;
    const bool are_files = a->family != NH_FAMILY_BLAS ||
                           (strchr(a->library.text, '/') && strchr(b->library.text, '/'));
    return strcmp(a->library.text, b->library.text) == 0 ||
           (are_files && realpath(a->library.text, first.text) &&
            realpath(b->library.text, second.text) && strcmp(first.text, second.text) == 0);
}

/* People trade cases, so one must not run code that its reader did not name. */
static bool may_load(const nh_worker_pool *pool, const char *name)
{
    nh_spec wanted;
    nh_spec named;
    nh_error ignored; /* a name that is wrong is refused when its worker starts */
    if (nh_spec_parse(&wanted, name, &ignored) != NH_OK || !wanted.names_library)
        return true;
    for (int i = 0; i < pool->count; i++) {
        if (pool->members[i]->role == NH_MEMBER_NAMED &&
            nh_spec_parse(&named, nh_worker_name(&pool->members[i]->worker), &ignored) == NH_OK &&
            named.family == wanted.family && is_same_library(&named, &wanted))
            return true;
    }
    return false;
}

static nh_status find_or_start(nh_pool_member **out, nh_worker_pool *pool, const char *name,
                               nh_member_role role, nh_error *err)
{
    for (int i = 0; i < pool->count; i++) {
        *out = pool->members[i];
        if (strcmp(nh_worker_name(&(*out)->worker), name) == 0)
            return NH_OK;
    }
    NH_TRY(NH_NEW(*out, 1, &pool->arena, err));
    NH_TRY(NH_GROW(pool->members, pool->count, &pool->arena, err));
    /* Loading cuBLAS takes longer than a small run, and is in vain without a driver. */
    if (role != NH_MEMBER_NAMED && strcmp(name, "cuda") == 0 && !nh_cuda_has_driver())
        (*out)->worker.description = nh_record_backend(name, NULL, "no driver");
    else if (role != NH_MEMBER_NAMED && !may_load(pool, name))
        (*out)->worker.description = nh_record_backend(
            name, NULL, "only the case names it, and its code runs only if -b names it too");
    else
        NH_TRY(nh_worker_start(&(*out)->worker, name, pool->limits, err));
    (*out)->role = role;
    pool->members[pool->count++] = *out;
    return NH_OK;
}

nh_status nh_worker_pool_init(nh_worker_pool *pool, const char *const *names, int count,
                              nh_limits limits, nh_error *err)
{
    nh_pool_member *member = NULL;
    *pool = (nh_worker_pool){.limits = limits, .arena.cap = SIZE_MAX};
    NH_TRY(find_or_start(&member, pool, "ref", NH_MEMBER_REFERENCE, err));
    if (!nh_worker_is_available(&member->worker))
        return nh_fail(err, NH_BACKEND_FAILED, "the reference's worker did not start: %s",
                       nh_json_string(member->worker.description, "reason"));
    for (int i = 0; i < count; i++)
        NH_TRY(find_or_start(&member, pool, names[i], NH_MEMBER_NAMED, err));
    for (int i = 0; count == 0 && i < NH_DEFAULT_BACKEND_COUNT; i++)
        NH_TRY(find_or_start(&member, pool, nh_default_backends[i], NH_MEMBER_DEFAULT, err));
    return NH_OK;
}

nh_status nh_worker_pool_member(nh_pool_member **out, nh_worker_pool *pool, const char *name,
                                nh_error *err)
{
    return find_or_start(out, pool, name, NH_MEMBER_INVITED, err);
}

json_t *nh_worker_pool_record(const nh_worker_pool *pool, nh_exit *exit)
{
    json_t *backends = json_array();
    for (int i = 0; i < pool->count; i++) {
        json_t *description = json_copy(pool->members[i]->worker.description);
        if (exit && pool->members[i]->role == NH_MEMBER_NAMED &&
            nh_json_integer(description, "judged") == 0) {
            json_object_set_new(description, "idle", json_true());
            *exit = nh_exit_worse(*exit, NH_EXIT_NOT_JUDGED);
        }
        if (exit && nh_kernels_name_unjudged(description))
            *exit = nh_exit_worse(*exit, NH_EXIT_NOT_JUDGED);
        json_array_append_new(backends, description);
    }
    return backends;
}

void nh_worker_pool_clear(nh_worker_pool *pool)
{
    for (int i = 0; i < pool->count; i++)
        nh_worker_clear(&pool->members[i]->worker);
    nh_arena_clear(&pool->arena);
}
