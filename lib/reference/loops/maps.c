#include "lib/reference/loops/maps.h"

#define A x[0][i]
#define B x[1][i]
#define C x[2][i]

#define LOOP(name, value)                                                                          \
    double NH_THIS_BUILD(nh_loop_##name)(double *restrict y, const double *const *x, int count)    \
    {                                                                                              \
        for (int i = 0; i < count; i++)                                                            \
            y[i] = (value);                                                                        \
        return 0;                                                                                  \
    }

NH_IEEE_MAPS(LOOP)

void NH_THIS_BUILD(nh_keep_low_bits)(double *values, double span, double most, int count)
{
    for (int i = 0; i < count; i++)
        values[i] = nh_low_bits(values[i], span, most);
}
