/* The reference: each op computed exactly and rounded once, to nearest even.
 *
 * Most elements are decided in f64, where an error bound shows that every value within it rounds
 * the same way. The rest go to MPFR or an exact accumulator. */
#ifndef NH_REFERENCE_REFERENCE_H
#define NH_REFERENCE_REFERENCE_H

#include "lib/reference/accumulator.h"
#include "lib/reference/operands.h"

/* Computes every element into `result`, which is dense, and its NH_OVERFLOWED and other flags
 * into `flags`. */
void nh_reference_compute(nh_array *result, uint16_t *flags, const nh_operands *in);

/* An input that has a kernel, into dense `values`. `flags` start as zeros. */
void nh_reference_input(void *values, uint16_t *flags, const nh_step *step);

/* The same for a write whose source is one number or needs no stretching, and false for any other.
 * Such writes make most of a generated program's inputs, and need no walk. */
bool nh_reference_write(void *values, uint16_t *flags, const nh_step *write,
                        const nh_tensor *source);

/* One element of a map, from converted operands, in `dtype`. The oracles ask for other operands
 * and dtypes than the step's own. */
nh_flagged nh_reference_map(const nh_step *step, const nh_scalar *x, nh_dtype dtype);

/* One element of a map of `count` floats, by its definition. */
nh_flagged nh_reference_exactly(const nh_map *map, const double *x, int count,
                                const nh_format *format);

/* What a map's loop does, for a map that has none, by its `real`. */
double nh_map_each(double *y, const nh_map *map, const double *const *x, int operands, int count);

/* The term that a pick chooses. */
int64_t nh_reference_pick(const nh_feeds *feeds);

/* One element of a pick, of a gather or of prod. */
nh_flagged nh_reference_reduction(const nh_feeds *feeds);

nh_flagged nh_reference_product(const nh_feeds *feeds);

/* Each element is the one before times its own term, rounded. Only a definition has such a step, so
 * those roundings are no part of any reference. */
void nh_reference_running_products(nh_array *result, uint16_t *flags, const nh_operands *in);

void nh_reference_sums(nh_array *result, uint16_t *flags, const nh_operands *in);

/* One element of a sum, with no filter. In a running total, `accumulator` holds the one before. */
nh_flagged nh_reference_sum_exactly(nh_accumulator *accumulator, const nh_feeds *feeds);

/* The precision of a value on its way to nh_round_mpfr. */
enum { NH_ROUNDING_BITS = 64 };

/* Rounds the true result, given `cut`: that result rounded toward zero to NH_ROUNDING_BITS, with
 * MPFR's ternary value. */
nh_flagged nh_round_mpfr(const nh_format *format, mpfr_srcptr cut, int ternary);

/* The NaN that this gives, whose sign depends on the machine. A fast path gives the same. */
double nh_mpfr_nan(void);

/* Rounds a value known only to lie within `error` of `estimate`, if that is enough to tell and
 * the result is finite and not zero. */
bool nh_round_estimate(nh_flagged *out, const nh_format *format, double estimate, double error);

#endif
