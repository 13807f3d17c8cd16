/* The order of a row, by a heap sort of its positions where they lie in the result. One thread does
 * a row. */
#ifndef NH_BACKENDS_KERNELS_ORDERS_H
#define NH_BACKENDS_KERNELS_ORDERS_H

#include "lib/backends/kernels/picks.h"

/* A NaN is the largest term, and the earlier term wins a tie. */
NH_PORTABLE bool comes_later(const nh_row *terms, int64_t a, int64_t b)
{
    const uint64_t first = term_score(terms, a);
    const uint64_t second = term_score(terms, b);
    return first == second ? a > b : (first > second) != terms->kernel->descending;
}

NH_PORTABLE int64_t *position_at(const nh_row *order, int64_t place)
{
    return (int64_t *)order->kernel->result + place_in(order, place);
}

/* Puts `position` in the heap of the first `count` places, at `place` or below it. */
NH_PORTABLE void sift_down(const nh_row *terms, const nh_row *order, int64_t position,
                           int64_t place, int64_t count)
{
    for (int64_t child = 2 * place + 1; child < count; place = child, child = 2 * place + 1) {
        child += child + 1 < count &&
                 comes_later(terms, *position_at(order, child + 1), *position_at(order, child));
        if (!comes_later(terms, *position_at(order, child), position))
            break;
        *position_at(order, place) = *position_at(order, child);
    }
    *position_at(order, place) = position;
}

NH_PORTABLE void run_order(const nh_kernel *kernel, int64_t task)
{
    const nh_row terms = row_of(kernel, 0, task);
    const nh_row order = row_of(kernel, NH_RESULT_ROW, task);
    for (int64_t place = terms.length - 1; place >= 0; place--)
        sift_down(&terms, &order, place, place, terms.length);
    for (int64_t last = terms.length - 1; last > 0; last--) {
        const int64_t position = *position_at(&order, last);
        *position_at(&order, last) = *position_at(&order, 0);
        sift_down(&terms, &order, position, 0, last);
    }
}

#endif
