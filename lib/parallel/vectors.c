#include "lib/parallel/vectors.h"

#include <stdlib.h>
#include <string.h>

const char *const nh_vectors_names[NH_VECTORS_COUNT] = {"none", "portable", "avx2", "avx512"};

atomic_int nh_vectors_chosen = NH_VECTORS_COUNT;

nh_vectors nh_vectors_supported(void)
{
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return NH_VECTORS_PORTABLE;
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512vl") ||
        !__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512dq"))
        return NH_VECTORS_AVX2;
    return NH_VECTORS_AVX512;
#else
    return NH_VECTORS_PORTABLE;
#endif
}

static nh_vectors choose(void)
{
    const char *asked = getenv("NANHOUND_VECTORS");
    const nh_vectors widest = nh_vectors_supported();
    for (nh_vectors vectors = NH_VECTORS_NONE; asked && vectors < widest; vectors++) {
        if (strcmp(asked, nh_vectors_names[vectors]) == 0)
            return vectors;
    }
    return widest;
}

nh_vectors nh_vectors_choose(void)
{
    nh_vectors_use(choose());
    return nh_vectors_in_use();
}

void nh_vectors_use(nh_vectors vectors)
{
    nh_vectors_chosen = (int)vectors;
}
