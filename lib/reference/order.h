/* The stable order of a line. A NaN is larger than any number, and the two zeros are equal. */
#ifndef NH_REFERENCE_ORDER_H
#define NH_REFERENCE_ORDER_H

#include "lib/reference/operands.h"

typedef struct {
    uint64_t key;
    int64_t position;
} nh_keyed;

/* Keys rise with their values. */
uint64_t nh_key_of_real(double value);
uint64_t nh_key_of_number(nh_number number);

/* `spare` has room for as many. */
void nh_sort_by_keys(nh_keyed *items, nh_keyed *spare, int64_t count);

/* The result of a step of the form NH_ORDER. */
nh_status nh_reference_order(int64_t *out, const nh_operands *in, nh_arena *arena, nh_error *err);

#endif
