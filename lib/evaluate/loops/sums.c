#include "lib/evaluate/loops/sums.h"

#include <stddef.h>

#define INLINED inline __attribute__((always_inline))

/* A long row is summed in this many interleaved parts, whatever the width of a vector. */
enum { PARTS = 16 };

static INLINED double summand_of(double term, nh_summand summand)
{
    return summand == NH_TERMS ? term : summand == NH_MAGNITUDES ? fabs(term) : term * term;
}

/* Adds a term to each of `count` neighbouring totals. */
static INLINED void add_across(double *restrict high, double *restrict low, double *restrict lost,
                               double *restrict size, const double *terms, int count,
                               nh_summand summand)
{
    for (int i = 0; i < count; i++) {
        const double term = summand_of(terms[i], summand);
        const double sum = high[i] + term;
        const double loss = nh_lost_in_sum(high[i], term, sum);
        high[i] = sum;
        low[i] += loss;
        lost[i] += fabs(loss);
        size[i] += fabs(term);
    }
}

static INLINED void add_row(const nh_totals *to, ptrdiff_t element, const double *terms, int count,
                            nh_summand summand)
{
    double high[PARTS] = {to->high[element]};
    double low[PARTS] = {to->low[element]};
    double lost[PARTS] = {to->lost[element]};
    double size[PARTS] = {to->size[element]};
    const int whole = count < 2 * PARTS ? 0 : count - count % PARTS;
    for (int first = 0; first < whole; first += PARTS)
        add_across(high, low, lost, size, terms + first, PARTS, summand);
    for (int half = PARTS / 2; whole > 0 && half > 0; half /= 2) {
        for (int i = 0; i < half; i++) {
            const double sum = high[i] + high[i + half];
            const double loss = nh_lost_in_sum(high[i], high[i + half], sum);
            high[i] = sum;
            low[i] += low[i + half] + loss;
            lost[i] += lost[i + half] + fabs(loss);
            size[i] += size[i + half];
        }
    }
    for (int i = whole; i < count; i++)
        add_across(high, low, lost, size, terms + i, 1, summand);
    to->high[element] = high[0];
    to->low[element] = low[0];
    to->lost[element] = lost[0];
    to->size[element] = size[0];
}

static INLINED void add_terms(const nh_totals *to, const double *terms, nh_chunk_size size,
                              nh_summand summand)
{
    for (ptrdiff_t matrix = 0; matrix < size.batch; matrix++) {
        const ptrdiff_t i = matrix * size.columns;
        if (size.columns == 1)
            add_row(to, i, terms + matrix * size.terms, size.terms, summand);
        for (ptrdiff_t term = 0; size.columns > 1 && term < size.terms; term++)
            add_across(to->high + i, to->low + i, to->lost + i, to->size + i,
                       terms + i * size.terms + term * size.columns, size.columns, summand);
    }
}

void NH_THIS_BUILD(nh_add_terms)(const nh_totals *totals, const double *terms, nh_chunk_size size,
                                 nh_summand summand)
{
    if (summand == NH_TERMS)
        add_terms(totals, terms, size, NH_TERMS);
    else if (summand == NH_MAGNITUDES)
        add_terms(totals, terms, size, NH_MAGNITUDES);
    else
        add_terms(totals, terms, size, NH_SQUARES);
}

void NH_THIS_BUILD(nh_run_terms)(const nh_totals *totals, const double *terms, nh_chunk_size size,
                                 nh_summand summand)
{
    const nh_totals to = *totals;
    for (ptrdiff_t line = 0; line < (ptrdiff_t)size.batch * size.columns; line++) {
        double high = 0;
        double low = 0;
        double lost = 0;
        double magnitude = 0;
        ptrdiff_t i = line / size.columns * size.terms * size.columns + line % size.columns;
        for (int term = 0; term < size.terms; term++, i += size.columns) {
            add_across(&high, &low, &lost, &magnitude, terms + i, 1, summand);
            to.high[i] = high;
            to.low[i] = low;
            to.lost[i] = lost;
            to.size[i] = magnitude;
        }
    }
}

void NH_THIS_BUILD(nh_rank_terms)(int64_t *restrict ranks, const double *terms, nh_chunk_size size,
                                  int sign, bool absolute)
{
    for (int matrix = 0; matrix < size.batch; matrix++, ranks += size.columns) {
        int64_t best = INT64_MIN;
        for (int term = 0; size.columns == 1 && term < size.terms; term++) {
            const int64_t rank = nh_rank_of(terms[term], sign, absolute);
            best = rank > best ? rank : best;
        }
        for (int column = 0; column < size.columns; column++)
            ranks[column] = best;
        for (ptrdiff_t term = 0; size.columns > 1 && term < size.terms; term++) {
            for (int column = 0; column < size.columns; column++) {
                const int64_t rank =
                    nh_rank_of(terms[term * size.columns + column], sign, absolute);
                ranks[column] = rank > ranks[column] ? rank : ranks[column];
            }
        }
        terms += (ptrdiff_t)size.terms * size.columns;
    }
}

void NH_THIS_BUILD(nh_keep_best)(double *restrict out, int64_t *restrict best, const int64_t *ranks,
                                 bool is_first, int count)
{
    for (int i = 0; i < count; i++) {
        best[i] = is_first || ranks[i] > best[i] ? ranks[i] : best[i];
        out[i] = nh_rank_value(best[i]);
    }
}
