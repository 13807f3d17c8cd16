/* Loops that are compiled once for each set of vector instructions, and chosen at run time.
 *
 * Such a loop is plain C in a `loops` folder. Every build does the same operations in the same
 * order, and fuses a product into a sum only where the source says fma, so all give the same bits.
 */
#ifndef NH_PARALLEL_VECTORS_H
#define NH_PARALLEL_VECTORS_H

#include <stdatomic.h>
#include <stdbool.h>

typedef enum {
    NH_VECTORS_NONE, /* every element takes the exact code, and portable loops move the data */
    NH_VECTORS_PORTABLE,
    NH_VECTORS_AVX2,
    NH_VECTORS_AVX512,
    NH_VECTORS_COUNT
} nh_vectors;

extern const char *const nh_vectors_names[NH_VECTORS_COUNT];

/* The widest that this processor has. */
nh_vectors nh_vectors_supported(void);

/* Uses that from now on, unless NANHOUND_VECTORS names a narrower one. */
nh_vectors nh_vectors_choose(void);

/* NH_VECTORS_COUNT until there is a choice. Short runs of loops ask for it too often to call. */
extern atomic_int nh_vectors_chosen;

static inline nh_vectors nh_vectors_in_use(void)
{
    const int chosen = atomic_load_explicit(&nh_vectors_chosen, memory_order_relaxed);
    return chosen == NH_VECTORS_COUNT ? nh_vectors_choose() : (nh_vectors)chosen;
}

static inline bool nh_has_vectors(void)
{
    return nh_vectors_in_use() != NH_VECTORS_NONE;
}

/* For the rest of the process. The caller vouches that those loops can run. */
void nh_vectors_use(nh_vectors vectors);

/* NH_DECLARE_LOOP declares every build of a loop, given its function type, and NH_LOOP_BUILDS is
 * the initializer of an array of them by nh_vectors. */
#ifdef __x86_64__
#define NH_DECLARE_LOOP(type, name) type name##_portable, name##_avx2, name##_avx512
#define NH_LOOP_BUILDS(name) 0, name##_portable, name##_avx2, name##_avx512
#else
#define NH_DECLARE_LOOP(type, name) type name##_portable
#define NH_LOOP_BUILDS(name) 0, name##_portable, 0, 0
#endif

/* The build of a loop that is in use. */
#define NH_LOOP(name)                                                                              \
    ((__typeof__(name##_portable) *[]){                                                            \
        NH_LOOP_BUILDS(name)}[nh_has_vectors() ? nh_vectors_in_use() : NH_VECTORS_PORTABLE])

/* In a loop's own file: its name in the build at hand, which Meson gives as NH_VECTORS. */
#define NH_THIS_BUILD(name) NH_BUILD_NAMED(name, NH_VECTORS)
#define NH_BUILD_NAMED(name, vectors) NH_BUILD_JOINED(name, vectors)
#define NH_BUILD_JOINED(name, vectors) name##_##vectors

#endif
