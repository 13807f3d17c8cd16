/* The double runs the kernels with the host's libm, where some f64 functions may miss by more than
 * NVIDIA allows its own. The linker's --wrap puts these in their place. */
#include <math.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses this name */
#define WRAP(name)                                                                                 \
    double __wrap_##name(double x);                                                                \
    double __wrap_##name(double x)                                                                 \
    {                                                                                              \
        return (double)name##l(x);                                                                 \
    }

WRAP(tanh)
WRAP(cosh)
WRAP(log2)
WRAP(log10)
/* NOLINTEND(bugprone-reserved-identifier) */
