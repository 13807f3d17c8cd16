/* In any order, a partial sum is at most the larger of the positive and the negative terms' totals.
 * So each addition errs by at most h, half the last place of that. If k such errors are independent
 * their sum has a variance of at most k h^2 / 3, and six standard deviations are h sqrt(12 k).
 *
 * They are not always independent. A partial sum is a whole number of its last places, so the error
 * of adding a term depends only on the term's residue: where it falls within one such place. Equal
 * terms, terms that are absorbed and terms that drift slowly all err together. So the residues are
 * sorted into bins, and k gives way to V, the sum of the squares of the bins' excesses over their
 * mean. V is about k for independent terms, m k if each is repeated m times, and k^2 if all agree.
 * A bias spread over B bins is at most h sqrt(V B / 3), by Cauchy and Schwarz, which h sqrt(12 V)
 * covers for the coarse bins. What the fine bins cannot resolve is at most h k / B.
 *
 * Residues that balance one another do so only at one place. Terms that all lie within W places and
 * are added by their size meet each place with a part of their residues, for a bias of h k / W.
 * Nothing adds very many terms so, one by one, and so k is capped there. */
#include "oracles/verdicts/sums/usual.h"

#include <math.h>

static long double largest_partial_sum(const nh_terms *terms, const nh_terms *addend, double alpha)
{
    return fmaxl(fabs(alpha) * terms->sizes[alpha < 0] + addend->sizes[0],
                 fabs(alpha) * terms->sizes[alpha >= 0] + addend->sizes[1]);
}

static long double last_place(const nh_summation *rules, long double magnitude)
{
    return magnitude > 0 ? ldexpl(2 * rules->unit, ilogbl(magnitude)) : 0;
}

/* Where the terms may be scaled before they are added, the binade of the partial sums is not known.
 * A norm that is rescaled at every term has four roundings for each. */
static long double addition_error(const nh_summation *rules, const nh_sum_bound *bound,
                                  const nh_terms *terms, const nh_terms *addend)
{
    const long double largest = largest_partial_sum(terms, addend, rules->alpha) * bound->growth;
    if (rules->sum->finish == NH_FINISH_NONE && fabs(rules->alpha) == 1)
        return last_place(rules, largest) / 2;
    return rules->unit * largest * (rules->sum->finish == NH_FINISH_ROOT ? 4 : 1);
}

/* How many times one addition's error the sum of `count` of them can be. */
static double additions_for(double spread, double count)
{
    return sqrt(12 * fmax(spread, count)) + count / NH_FINE_BINS;
}

/* The roundings that are not additions count in full. */
static long double rounding_for(double spread, const nh_summation *rules, const nh_sum_bound *bound,
                                const nh_terms *terms, const nh_terms *addend)
{
    const double count = (double)(terms->count + addend->count);
    const long double size = fabs(rules->alpha) * terms->aligned + addend->aligned;
    return addition_error(rules, bound, terms, addend) * additions_for(spread, count) +
           bound->others * rules->unit * size;
}

long double nh_usual_rounding(const nh_summation *rules, const nh_sum_bound *bound,
                              const nh_terms *terms, const nh_terms *addend)
{
    return rounding_for(0, rules, bound, terms, addend);
}

double nh_usual_additions(int64_t count)
{
    return additions_for(0, (double)count);
}

/* The partial sums wander by about S / sqrt(k), for a sum of magnitudes S, on their way to the
 * total T. Roundings agree only as far as the terms have one sign, which T / S measures. */
long double nh_oblivious_rounding(const nh_summation *rules, const nh_terms *terms,
                                  const nh_terms *addend)
{
    const long double count = (long double)(terms->nonzero + addend->nonzero);
    const long double size = fabs(rules->alpha) * terms->aligned + addend->aligned;
    const long double total = fabsl(rules->alpha * terms->total + addend->total);
    return size > 0
               ? rules->unit * (4 * (size + sqrtl(count) * total) + count * total * total / size)
               : 0;
}

static void count_residue(nh_histogram *histogram, long double places)
{
    const unsigned bin =
        (unsigned)llrintl((places - llrintl(places)) * NH_FINE_BINS) % NH_FINE_BINS;
    const unsigned coarse_bin = bin / (NH_FINE_BINS / NH_COARSE_BINS);
    histogram->count++;
    histogram->fine_squares += 2.0 * histogram->fine[bin]++ + 1;
    histogram->coarse_squares += 2.0 * histogram->coarse[coarse_bin]++ + 1;
}

static double spread_of(const nh_histogram *histogram)
{
    const double square = histogram->count * histogram->count;
    return fmax(histogram->fine_squares - square / NH_FINE_BINS,
                histogram->coarse_squares - square / NH_COARSE_BINS);
}

/* V, for terms that `scale` turns into a number of last places. */
static double spread_at(nh_residues *residues, long double scale, const nh_summation *rules,
                        const nh_feeds *feeds)
{
    const int64_t end = nh_terms_end(rules, feeds);
    const int64_t origin = feeds->origins[rules->sum->factor];
    if (!isfinite(scale))
        return 0;
    if (feeds->in->walk.running_stride == 0 || residues->scale != scale ||
        residues->origin != origin || residues->count > end)
        *residues =
            (nh_residues){.origin = origin, .scale = scale, .least = INFINITY, .most = -INFINITY};
    for (; residues->count < end; residues->count++) {
        const long double places = scale * nh_term_at(rules, feeds, residues->count);
        if (places == 0)
            continue;
        count_residue(&residues->terms, places);
        count_residue(&residues->steps, places - residues->last);
        residues->last = places;
        residues->least = fminl(residues->least, places);
        residues->most = fmaxl(residues->most, places);
    }
    enum { MOST_SORTED = 1 << 14 };
    const double by_size =
        fmin(residues->terms.count, MOST_SORTED) / (double)(residues->most - residues->least + 1);
    return fmax(spread_of(&residues->terms), spread_of(&residues->steps)) + by_size * by_size / 12;
}

/* The terms may be added as they are, or after alpha or a mean has scaled them. */
long double nh_usual_rounding_of_terms(nh_residues *residues, const nh_summation *rules,
                                       const nh_sum_bound *bound, const nh_terms *terms,
                                       const nh_terms *addend, const nh_feeds *feeds)
{
    const bool is_mean = rules->sum->finish == NH_FINISH_MEAN;
    const long double plain = largest_partial_sum(terms, &nh_no_terms, 1) * bound->growth;
    double spread = spread_at(residues, 1 / last_place(rules, plain), rules, feeds);
    if (is_mean || rules->alpha != 1 || addend->nonzero > 0) {
        const double scale = is_mean ? 1 / (double)terms->count : rules->alpha;
        const long double scaled = largest_partial_sum(terms, addend, scale) * bound->growth;
        spread = fmax(spread, spread_at(residues, scale / last_place(rules, scaled), rules, feeds));
    }
    return rounding_for(spread, rules, bound, terms, addend);
}
