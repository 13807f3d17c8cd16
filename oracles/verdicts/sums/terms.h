/* What a sum's envelope needs to know of its terms, the products of a factor and a cofactor.
 *
 * The arithmetic is long double, which cannot overflow or underflow on three doubles. */
#ifndef NH_VERDICTS_SUMS_TERMS_H
#define NH_VERDICTS_SUMS_TERMS_H

#include <limits.h>

#include "oracles/verdicts/sums/summation.h"

enum { NH_NO_BITS = INT_MAX / 4 }; /* the lowest bit of zero; sums of a few stay in range */

/* Arrays of two are for what is positive and what is negative. */
typedef struct {
    int64_t origin; /* in the factor; with `count`, it tells a running total where to go on */
    int64_t count, nonzero;
    long double total;
    long double sizes[2];     /* sums of magnitudes, with each factor as large as it can become */
    long double aligned;      /* the same of all terms, as a tensor core would align them */
    long double displaced[2]; /* how far cutting or flushing the factors can move the total */
    long double larger_factors;
    long double smallest;              /* that a term's magnitude can become */
    int lowest_bit, lowest_factor_bit; /* exponents */
    bool is_infinite[2], may_be_infinite[2];
    bool is_nan, may_be_nan;
} nh_terms;

extern const nh_terms nh_no_terms;

/* How many of an element's terms are summed. */
int64_t nh_terms_end(const nh_summation *rules, const nh_feeds *feeds);

/* One of them, before alpha scales it. */
long double nh_term_at(const nh_summation *rules, const nh_feeds *feeds, int64_t term);

/* Takes an element's terms. In a running total, `terms` goes on from an earlier element's. */
void nh_terms_gather(nh_terms *terms, const nh_summation *rules, const nh_feeds *feeds);

/* beta * c, as one term that alpha does not scale. */
nh_terms nh_terms_of_addend(const nh_summation *rules, const nh_feeds *feeds);

/* The exponent of the lowest bit that is set in a finite value. */
int nh_lowest_bit(double value);

#endif
