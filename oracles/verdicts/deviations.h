/* Ways of being wrong. No contract allows them: they serve to explain a finding, by asking what the
 * envelopes would be for a backend that had them. */
#ifndef NH_VERDICTS_DEVIATIONS_H
#define NH_VERDICTS_DEVIATIONS_H

#include "lib/tensor/dtype.h"

typedef enum { NH_NO_SCALAR, NH_ALPHA, NH_BETA, NH_ANY_SCALAR = NH_ALPHA | NH_BETA } nh_scalars;

/* Beyond this many terms, each guess at a fault costs so much that fewer and rougher ones are made.
 */
enum { NH_LONG_SUM = 1 << 16 };

typedef struct {
    bool skips_zero_factors; /* a product with a zero may be left out, even with a NaN or an Inf */
    bool reads_unset_memory; /* a result may be spoilt by the NaN that fills such memory */
    bool saturates;          /* an overflow may give the end of the dtype's range */
    nh_scalars takes_nan_for_zero; /* these may pass the test for zero when they are NaN */
    nh_scalars takes_for_one;      /* these are never applied */
    bool drops_addend;             /* beta * c is left out */
    bool narrows_product; /* alpha * a * b is rounded to the result's dtype before beta * c joins */
    int64_t dropped_terms; /* from the end of each sum */
    bool sums_obliviously; /* in an order that takes no notice of the terms' signs */

    /* Every factor of a product is cut to this format, as by rint or trunc. */
    const nh_format *cuts_inputs_to;
    double (*cuts_inputs_by)(double);
} nh_deviations;

#endif
