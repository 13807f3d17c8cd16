/* The double runs the kernels with the host's libm, whose f64 tanh may miss by more than NVIDIA
 * allows its own. The linker's --wrap=tanh puts this in its place. */
#include <math.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses this name */
double __wrap_tanh(double x);

double __wrap_tanh(double x)
{
    return (double)tanhl(x);
}
/* NOLINTEND(bugprone-reserved-identifier) */
