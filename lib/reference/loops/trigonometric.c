/* Angles and lengths. series.h explains the errors. */
#include "lib/reference/loops/series.h"

static INLINED double sin_of(double x)
{
    return sine_of(x, 0);
}

static INLINED double cos_of(double x)
{
    return sine_of(x, 1);
}

/* Within 17u. */
static INLINED double tan_of(double x)
{
    return sin_of(x) / cos_of(x);
}

POLYNOMIAL(arctangent_polynomial, -1.0 / 39, 1.0 / 37, -1.0 / 35, 1.0 / 33, -1.0 / 31, 1.0 / 29,
           -1.0 / 27, 1.0 / 25, -1.0 / 23, 1.0 / 21, -1.0 / 19, 1.0 / 17, -1.0 / 15, 1.0 / 13,
           -1.0 / 11, 1.0 / 9, -1.0 / 7, 1.0 / 5, -1.0 / 3, 1)

/* The angle is folded to at most pi / 4, and from above pi / 8 turned back by pi / 4. Its tangent t
 * then has three roundings and is under 0.4143, where Taylor's series leaves out under u. So atan t
 * is within 7u. Turning forward cancels at most half, and the result is within 14u. */
static INLINED double atan2_of(double y, double x)
{
    const bool is_steep = fabs(y) > fabs(x);
    const double rise = is_steep ? fabs(x) : fabs(y);
    const double run = is_steep ? fabs(y) : fabs(x);
    const bool is_turned = rise > (M_SQRT2 - 1) * run;
    const double t = (is_turned ? rise - run : rise) / (is_turned ? rise + run : run);
    const double folded = fma(t, arctangent_polynomial(t * t), is_turned ? M_PI_4 : 0);
    const double acute = is_steep ? M_PI_2 - folded : folded;
    return copysign(x < 0 ? M_PI - acute : acute, y);
}

static INLINED double atan_of(double x)
{
    return atan2_of(x, 1);
}

/* In this and the next the root brings 3u more. */
static INLINED double asin_of(double x)
{
    return atan2_of(x, sqrt((1 - x) * (1 + x)));
}

static INLINED double acos_of(double x)
{
    return atan2_of(sqrt((1 - x) * (1 + x)), x);
}

/* Within 2u. It has no answer where a square may have left f64's range. */
static INLINED double hypot_of(double x, double y)
{
    const double size = fabs(x) + fabs(y);
    return size == 0 || (size > 0x1p-450 && size < 0x1p450) ? sqrt(fma(x, x, y * y)) : NAN;
}

SERIES(sin, 16)
SERIES(cos, 16)
SERIES(tan, 32)
SERIES(asin, 32)
SERIES(acos, 32)
SERIES(atan, 16)
SERIES_OF_TWO(atan2, 16)
SERIES_OF_TWO(hypot, 4)
