/* The rounding error that a sum has in practice, in any order. The worst case needs every rounding
 * to go the same way, so it grows with the number of terms k. This grows with the root of k, unless
 * the terms themselves give the roundings a reason to agree. */
#ifndef NH_VERDICTS_SUMS_USUAL_H
#define NH_VERDICTS_SUMS_USUAL_H

#include "oracles/verdicts/sums/bound.h"

enum { NH_FINE_BINS = 1024, NH_COARSE_BINS = 32 };

/* Where numbers fall within one last place of a partial sum. */
typedef struct {
    uint32_t fine[NH_FINE_BINS], coarse[NH_COARSE_BINS];
    double count, fine_squares, coarse_squares; /* sums of the bins, and of their squares */
} nh_histogram;

/* Of an element's terms, and of the steps from each to the next. A running total keeps it. */
typedef struct {
    int64_t origin, count;
    long double scale, last, least, most;
    nh_histogram terms, steps; /* last; they mean nothing while `scale` is 0 */
} nh_residues;

/* A tensor core's truncation leans one way, so it comes near the worst case, and nothing less is
 * asked of a product that could have run on one. A guess at how the factors were cut has to fit as
 * closely as independent roundings would, or it would explain anything. */
static inline bool nh_has_usual_rounding(const nh_summation *rules)
{
    return !rules->truncates && (!rules->has_narrow_factors || rules->deviations->cuts_inputs_to);
}

/* For terms whose roundings are independent. */
long double nh_usual_rounding(const nh_summation *rules, const nh_sum_bound *bound,
                              const nh_terms *terms, const nh_terms *addend);

/* How many times the worst error of one addition that is for `count` terms, beside the roundings
 * that are not additions. */
double nh_usual_additions(int64_t count);

/* What is likely in an order that takes no notice of the terms' signs. It is for guesses only. */
long double nh_oblivious_rounding(const nh_summation *rules, const nh_terms *terms,
                                  const nh_terms *addend);

/* For the terms as they are, which takes another look at each. It is never less. */
long double nh_usual_rounding_of_terms(nh_residues *residues, const nh_summation *rules,
                                       const nh_sum_bound *bound, const nh_terms *terms,
                                       const nh_terms *addend, const nh_feeds *feeds);

#endif
