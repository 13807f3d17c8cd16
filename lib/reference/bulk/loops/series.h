/* Library functions of f32 values, in f64 and from their series, with no call of the C library. */
#ifndef NH_REFERENCE_BULK_LOOPS_SERIES_H
#define NH_REFERENCE_BULK_LOOPS_SERIES_H

#include "lib/parallel/vectors.h"

/* Beyond this an exponential has left every narrow dtype's range, so a larger operand of one is
 * taken as this. The estimate then rounds as the true value does, without being near it. */
#define NH_SERIES_REACH 200.0

/* The relative error of every other finite estimate is below this. */
#define NH_SERIES_ERROR 0x1p-47

/* Gives estimates and errors as nh_settle takes them. */
typedef void nh_series_loop(double *estimates, double *errors, const float *x, int count);

NH_DECLARE_LOOP(nh_series_loop, nh_series_exp);
NH_DECLARE_LOOP(nh_series_loop, nh_series_expm1);
NH_DECLARE_LOOP(nh_series_loop, nh_series_tanh);
NH_DECLARE_LOOP(nh_series_loop, nh_series_sigmoid);
NH_DECLARE_LOOP(nh_series_loop, nh_series_log);
NH_DECLARE_LOOP(nh_series_loop, nh_series_log1p);
NH_DECLARE_LOOP(nh_series_loop, nh_series_rsqrt);

#endif
