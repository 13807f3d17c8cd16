/* Which builds of the vector loops a suite compares with the slow path. */
#ifndef NH_TESTS_VECTORS_BUILDS_H
#define NH_TESTS_VECTORS_BUILDS_H

#include "lib/parallel/vectors.h"

/* Each suite is linked once more with the AVX-512 loops compiled for any processor, so that their
 * wider tiles are tested on every machine. */
#ifdef NH_VECTORS
#define FIRST_BUILD NH_VECTORS_AVX512
#define LAST_BUILD NH_VECTORS_AVX512
#else
#define FIRST_BUILD NH_VECTORS_PORTABLE
#define LAST_BUILD nh_vectors_supported()
#endif

#endif
