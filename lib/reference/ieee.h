/* The maps of NH_IEEE_MAPS on single elements, for the files that define them. */
#ifndef NH_REFERENCE_IEEE_H
#define NH_REFERENCE_IEEE_H

#include "lib/reference/kernels.h"

#define A x[0]
#define B x[1]
#define C x[2]
#define NH_REAL(name, value)                                                                       \
    static inline double name##_real(const double *x)                                              \
    {                                                                                              \
        return value;                                                                              \
    }
NH_IEEE_MAPS(NH_REAL)
#undef A
#undef B
#undef C

/* The fields of such a map for floats. */
#define NH_IEEE(name) .real = name##_real, .is_ieee = true, NH_MAP_LOOP(name)

#endif
