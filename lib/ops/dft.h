/* The discrete Fourier transform of any length, in about n log n products. */
#ifndef NH_OPS_DFT_H
#define NH_OPS_DFT_H

#include "lib/ops/complex.h"

/* Element k along `axis` is the sum of z[j] exp(sign 2 pi i j k / n). `z.im` may be NULL. */
nh_parts nh_dft(nh_body *body, nh_parts z, int axis, int sign);

#endif
