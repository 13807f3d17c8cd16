#include "oracles/verdicts/loops/inner.h"

#include "lib/evaluate/loops/products.h"
#include "oracles/verdicts/loops/ranges.h"

#define INLINED inline __attribute__((always_inline))

static INLINED double smaller(double a, double b)
{
    return a < b ? a : b;
}

static INLINED double larger(double a, double b)
{
    return a > b ? a : b;
}

/* At least size / largest terms are not zero, and all but one of those are added. The terms that
 * have the total's sign come to half of it and the size. A total that is exact in every order is
 * exact here too, so its own lowest bit can show that it is not. */
static INLINED void bound(double *restrict low, double *restrict high, nh_inner_terms terms,
                          nh_inner_sum it, bool has_addends, int count)
{
    const double scale = fabs(it.alpha) * (1 - 2 * NH_SIZES_ERROR);
    const double of_total = 1 - 2 * NH_SIZES_ERROR - it.own_of_total;
    const double scale_bit = nh_lowest_bit_of(it.alpha);
    for (int i = 0; i < count; i++) {
        const double addend = has_addends ? it.beta * terms.addends[i] : 0;
        const double total = it.is_scaled ? terms.totals[i] : it.alpha * terms.totals[i] + addend;
        const double size = scale * terms.sizes[i] + fabs(addend);
        const double nonzero = larger(
            ceil(terms.sizes[i] * (1 - 2 * NH_SIZES_ERROR) / terms.largest[i]), terms.nonzero[i]);
        const double additions = smaller(nonzero + (addend != 0) - 1, it.most_additions);
        const bool may_be_exact =
            !(smaller(nh_lowest_bit_of(total), scale_bit * terms.lowest_bits[i]) * it.exact_below <=
              size) &&
            it.exact_below > 0;
        const double partial = (size + smaller(fabs(total) * of_total, size)) / 2;
        const double binade = nh_binade_of(partial);
        const double of_additions = smaller(size * additions, binade * it.usual_additions);
        const double rounding = may_be_exact ? 0 : (of_additions + size * it.others) * it.unit;
        const double reach = rounding + 0.99 * scale * terms.cuts[i] - it.own_of_size * size -
                             it.own_of_total * fabs(total);
        const bool is_known = terms.sizes[i] > it.least_share * terms.largest[i] &&
                              size > 0x1p-900 && size < 0x1p900 && scale > 0;
        low[i] = !is_known                          ? INFINITY
                 : it.is_unbounded && !may_be_exact ? -INFINITY
                                                    : total - reach;
        high[i] = !is_known                          ? -INFINITY
                  : it.is_unbounded && !may_be_exact ? INFINITY
                                                     : total + reach;
    }
}

void NH_THIS_BUILD(nh_inner_ranges)(double *restrict low, double *restrict high,
                                    const nh_inner_terms *terms, const nh_inner_sum *sum, int count)
{
    if (terms->addends)
        bound(low, high, *terms, *sum, true, count);
    else
        bound(low, high, *terms, *sum, false, count);
}

void NH_THIS_BUILD(nh_distances_to)(double *restrict out, const double *values,
                                    const nh_format *format, int count)
{
    const nh_rounding to = nh_rounding_of(format);
    for (int i = 0; i < count; i++)
        out[i] = fabs(values[i]) < to.max ? fabs(values[i] - nh_round_quickly(to, values[i])) : 0;
}

void NH_THIS_BUILD(nh_keep_least_outer)(double *restrict out, const double *rows,
                                        const double *columns, nh_chunk_size size)
{
    for (int matrix = 0; matrix < size.batch; matrix++, columns += size.columns) {
        for (int row = 0; row < size.rows; row++, rows++, out += size.columns) {
            for (int column = 0; column < size.columns; column++)
                out[column] = smaller(*rows * columns[column], out[column]);
        }
    }
}

void NH_THIS_BUILD(nh_subtract_lines)(double *restrict out, double all, const double *rows,
                                      const double *columns, nh_chunk_size size)
{
    for (int matrix = 0; matrix < size.batch; matrix++, columns += size.columns) {
        for (int row = 0; row < size.rows; row++, rows++, out += size.columns) {
            for (int column = 0; column < size.columns; column++)
                out[column] = all - *rows - columns[column];
        }
    }
}
