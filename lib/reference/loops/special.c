/* Special functions. series.h explains the errors. */
#include "lib/reference/loops/floats.h"
#include "lib/reference/loops/series.h"

#define UNROLLED _Pragma("GCC unroll 40")

POLYNOMIAL(erfc_polynomial, 3.013341802394418e-08, 1.1889821902114149e-07, -1.2668242240606817e-07,
           -8.693497190743267e-07, 1.4588053565914823e-06, 4.722467828093898e-06,
           -1.8871450674941796e-05, -3.649615546379256e-06, 0.00017681368470968655,
           -0.0004550486285173475, -0.0002809585476242883, 0.0061120550034021864,
           -0.026370053433101847, 0.07638151496783586, -0.1740109372305286, 0.3308515878753658,
           -0.5408538313136112, 0.773208702265284, -0.9765487290808779, 1.095995661000491)

/* erfc(z) exp(z^2), for z from 0 to 20. The polynomial interpolates (z + 4) times that at
 * Chebyshev's points, to within 6u. Its terms add up to under 5 times its value, and their
 * rounding to under 20u of it; t's three roundings move it by under 6u. In all it is within 35u. */
static INLINED double scaled_erfc_of(double z)
{
    const double inverse = 1 / (z + 4);
    return erfc_polynomial((z - 4) * inverse) * inverse;
}

POLYNOMIAL(erf_polynomial, 1.4725865480556744e-06, -1.4845849259707869e-05, 0.00012053335124353741,
           -0.0008548297753674966, 0.00522397737302147, -0.026866170632887928, 0.11283791670925353,
           -0.37612638903183476, 1.1283791670955126)

/* Below 1/2 a polynomial in x^2 interpolates erf(x) / x. Above, erfc is under half of the result,
 * and the rounding of x^2 moves it by under u / 4 of that. So this is within 45u. */
static INLINED double erf_of(double x)
{
    const double z = fabs(x) > 20 ? 20 : fabs(x);
    const exponential it = exponential_of(-z * z);
    const double far = fma(-fma(it.scale, it.excess, it.scale), scaled_erfc_of(z), 1);
    const double near = z * erf_polynomial(z * z);
    return copysign(z < 0.5 ? near : far, x);
}

/* x erfc(-x / sqrt(2)) / 2, within 50u. The square of an f32 is exact. */
static INLINED double gelu_of(double x)
{
    const double size = fabs(x) > 28.25 ? 28.25 : fabs(x);
    const exponential it = exponential_of(-0.5 * size * size);
    const double tail = 0.5 * fma(it.scale, it.excess, it.scale) * scaled_erfc_of(size * M_SQRT1_2);
    return x == -INFINITY ? NAN : x < 0 ? -size * tail : x * (1 - tail);
}

/* exp(-z^2), with what the square loses to rounding put back: within 9u. */
static INLINED double gaussian_of(double z)
{
    const double square = z * z;
    const double rough = exp_of(-square);
    return fma(rough, fma(-z, z, square), rough);
}

/* Within 46u. */
static INLINED double erfc_of(double x)
{
    const double z = fabs(x) > 20 ? 20 : fabs(x);
    const double tail = gaussian_of(z) * scaled_erfc_of(z);
    return x < 0 ? 2 - tail : x == INFINITY ? 0 : tail;
}

/* Winitzki's formula, which is within 0.002 but for a tiny a. There erf is a straight line. */
static INLINED double rough_erfinv_of(double a)
{
    const double logarithm = log_of(fma(-a, a, 1));
    const double middle = M_2_PI / 0.147 + logarithm / 2;
    const double scaled = fabs(logarithm) * (1 / 0.147);
    return sqrt(scaled / (sqrt(fma(middle, middle, scaled)) + middle));
}

/* Halley's step toward erf(y) = a, which cubes the error. */
static INLINED double nearer_erfinv_of(double a, double y)
{
    const double gaussian = gaussian_of(y);
    const double excess =
        y < 0.5 ? y * erf_polynomial(y * y) - a : (1 - a) - gaussian * scaled_erfc_of(y);
    return y - excess / fma(y, excess, M_2_SQRTPI * gaussian);
}

/* Two steps leave under 16u up to 0.9999, and three beyond. The last residual has 46u of the
 * smaller of erf and erfc, which moves the result by under 60u. */
double NH_THIS_BUILD(nh_loop_erfinv)(double *restrict y, const double *const *x, int count)
{
    for (int i = 0; i < count; i++)
        y[i] = rough_erfinv_of(fabs(x[0][i]));
    for (int step = 0; step < 2; step++) {
        for (int i = 0; i < count; i++)
            y[i] = nearer_erfinv_of(fabs(x[0][i]), y[i]);
    }
    for (int i = 0; i < count; i++) {
        const double a = fabs(x[0][i]);
        if (a > 0.9999)
            y[i] = a == 1 ? INFINITY : nearer_erfinv_of(a, y[i]);
        y[i] = copysign(y[i], x[0][i]);
    }
    return 128 * 0x1p-53;
}

/* Up to 20 it is the power series, whose terms are positive and centre on the tenth at most. Each
 * brings four roundings, so that is within 50u. Above, Hankel's series leaves out under 2u. */
static INLINED double bessel_of(double x, int order)
{
    const double z = fabs(x) > NH_EXPONENT_LIMIT ? NH_EXPONENT_LIMIT : fabs(x);
    const double square = z * z / 4;
    const double inverse = 1 / z;
    double near = 1;
    double far = 1;
    UNROLLED for (int k = 36; k > 0; k--) near = fma(near, square * (1.0 / (k * (k + order))), 1);
    UNROLLED for (int k = 30; k > 0; k--) far =
        fma(far, inverse * (((2 * k - 1) * (2 * k - 1) - 4 * order) / (8.0 * k)), 1);
    far *= exp_of(z) * sqrt(inverse * (M_1_PI / 2));
    return isinf(x) ? INFINITY : z > 20 ? far : order ? near * z / 2 : near;
}

static INLINED double i0_of(double x)
{
    return bessel_of(x, 0);
}

static INLINED double i1_of(double x)
{
    return copysign(bessel_of(x, 1), x);
}

/* The gamma function's kin are moved up by this much, where these series leave out under u. */
enum { SHIFT = 12 };

/* B(2k) / (2k (2k - 1)) and B(2k) / 2k, with Bernoulli's numbers. */
POLYNOMIAL(lgamma_polynomial, 1.0 / 156, -691.0 / 360360, 1.0 / 1188, -1.0 / 1680, 1.0 / 1260,
           -1.0 / 360, 1.0 / 12)
POLYNOMIAL(digamma_polynomial, 1.0 / 12, -691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252,
           -1.0 / 120, 1.0 / 12)

/* `y` is within 16u of `parts`, the magnitudes that it was added up from. So it is within 2^18 u of
 * itself, or has no answer. */
static INLINED double unless_cancelled(double y, double parts)
{
    return fabs(y) * 0x1p14 >= parts && parts < INFINITY ? y : NAN;
}

/* Taylor's series of lgamma(1 + t) / t and lgamma(2 + t) / t. Below 1/64 they leave out 500u. */
POLYNOMIAL(lgamma_near_1, -0.14404989676884614, 0.16955717699740822, -0.207385551028674,
           0.27058080842778454, -0.40068563438653143, 0.8224670334241132, -0.5772156649015329)
POLYNOMIAL(lgamma_near_2, -0.0011927539117032751, 0.0028905103307415394, -0.007385551028673998,
           0.020580808427784536, -0.06735230105319807, 0.3224670334241132, 0.42278433509846713)

/* Stirling's series, and below 0 the reflection log(pi / |sin(pi x)|) - lgamma(1 - x). */
static INLINED double lgamma_of(double x)
{
    const double a = x < 0 ? 1 - x : x;
    const bool is_shifted = a < SHIFT;
    double product = a;
    UNROLLED for (int k = 1; k < SHIFT; k++) product *= a + k;
    const double z = is_shifted ? a + SHIFT : a;
    const double inverse = 1 / z;
    const double log_root_2_pi = 0.91893853320467274;
    const double shifted =
        fma(z - 0.5, log_of(z), log_root_2_pi - z) + inverse * lgamma_polynomial(inverse * inverse);
    const double sine = x < 0 ? fabs(sine_of(M_PI * (x - rint(x)), 0)) * M_1_PI : 1;
    const double rest = log_of((is_shifted ? product : 1) / sine);
    const double far =
        unless_cancelled(x < 0 ? rest - shifted : shifted - rest, shifted + fabs(rest) + z);
    const double t = x < 1.5 ? x - 1 : x - 2;
    const double near = t * (x < 1.5 ? lgamma_near_1(t) : lgamma_near_2(t)) + 0.0; /* never -0 */
    return fabs(t) < 0x1p-6 ? near : far;
}

/* Below 0 it is digamma(1 - x) - pi cot(pi x). */
static INLINED double digamma_of(double x)
{
    const double a = x < 0 ? 1 - x : x;
    double steps = 0;
    UNROLLED for (int k = SHIFT - 2; k >= 0; k -= 2) steps +=
        (2 * a + (2 * k + 1)) / ((a + k) * (a + (k + 1)));
    const double inverse = 1 / (a + SHIFT);
    const double square = inverse * inverse;
    const double shifted = log_of(a + SHIFT) - inverse / 2 - square * digamma_polynomial(square);
    const double angle = M_PI * (x - rint(x));
    const double cotangent = x < 0 ? M_PI * sine_of(angle, 1) / sine_of(angle, 0) : 0;
    return unless_cancelled(shifted - steps - cotangent, shifted + steps + 2 * fabs(cotangent));
}

/* Euler and Maclaurin's formula after SHIFT terms, for q above 0. It leaves out under 4u. A power
 * has the error of pow's series and s more from its base, so this is within 3,600u. It has an
 * answer only where no power that counts is beyond NH_EXPONENT_LIMIT. */
static INLINED double zeta_of(double s, double q)
{
    static const double ratios[] = {/* B(2k) / (2k)! */
                                    1.0 / 12,
                                    -1.0 / 720,
                                    1.0 / 30240,
                                    -1.0 / 1209600,
                                    1.0 / 47900160,
                                    -691.0 / 1307674368000,
                                    1.0 / 74724249600,
                                    -3617.0 / 10670622842880000.0,
                                    43867.0 / 5109094217170944000.0,
                                    -174611.0 / 802857662698291200000.0};
    const double a = q + SHIFT;
    const double inverse = 1 / a;
    double rising = s * inverse;
    double tail = a / (s - 1) + 0.5;
    UNROLLED for (int k = 0; k < NH_COUNT(ratios); k++)
    {
        tail = fma(ratios[k], rising, tail);
        rising *= (s + (2 * k + 1)) * inverse * ((s + (2 * k + 2)) * inverse);
    }
    double sum = tail * exp_of(-s * logarithm_of(a));
    UNROLLED for (int k = SHIFT - 1; k >= 0; k--) sum += exp_of(-s * logarithm_of(q + k));
    return s > 1 && s <= 128 && q > 0 && fabs(s * logarithm_of(q)) < 280 ? sum : NAN;
}

SERIES(erf, 64)
SERIES(gelu, 64)
SERIES(erfc, 64)
SERIES(i0, 64)
SERIES(i1, 64)
SERIES(lgamma, 0x1p18)
SERIES(digamma, 0x1p18)

/* The terms of a negative q are those of its distances from the poles on either side, less those
 * beyond it. There is no answer where these cancel in over 6 bits, so it is within 2^18 u. */
static INLINED double reflected_zeta_of(double s, double q)
{
    const double sign = nh_bits_of(s) & 1 ? -1 : 1;
    const double below = zeta_of(s, q < 0 ? q - floor(q) : q);
    const double above = zeta_of(s, ceil(q) - q);
    const double beyond = zeta_of(s, 1 - q);
    const double sum = below + sign * (above - beyond);
    const bool has_answer = s == floor(s) && 64 * fabs(sum) >= below + above + beyond;
    return q >= 0 ? below : has_answer ? sum : NAN;
}

double NH_THIS_BUILD(nh_loop_zeta)(double *restrict y, const double *const *x, int count)
{
    int has_negative = 0;
    for (int i = 0; i < count; i++)
        has_negative |= x[1][i] < 0;
    for (int i = 0; has_negative && i < count; i++)
        y[i] = reflected_zeta_of(x[0][i], x[1][i]);
    for (int i = 0; !has_negative && i < count; i++)
        y[i] = zeta_of(x[0][i], x[1][i]);
    return has_negative ? 0x1p-35 : 0x1p-41;
}

/* The order is a typed number, and so the same for every element. */
double NH_THIS_BUILD(nh_loop_polygamma)(double *restrict y, const double *const *x, int count)
{
    const double n = count > 0 ? x[1][0] : 0;
    if (n == 0)
        return NH_THIS_BUILD(nh_loop_digamma)(y, x, count);
    double factor = -1;
    for (int k = 1; k <= n; k++)
        factor *= -k;
    double relative = 0;
    double s[NH_LONGEST_RUN];
    NH_THIS_BUILD(nh_fill)(s, n + 1, nh_run_length(0, count));
    for (int first = 0; first < count; first += NH_LONGEST_RUN) {
        const double *const operands[] = {s, x[0] + first};
        relative = fmax(relative, NH_THIS_BUILD(nh_loop_zeta)(y + first, operands,
                                                              nh_run_length(first, count)));
    }
    for (int i = 0; i < count; i++)
        y[i] *= factor;
    return relative;
}
