/* The reference for whole tensors of f32 and narrower floats, at the speed of an inexact library.
 *
 * Vector loops estimate every element in f64, with a bound on the error, and round those that the
 * bound decides. The few others take the slow path, so the bits and the flags are the same. */
#ifndef NH_REFERENCE_BULK_BULK_H
#define NH_REFERENCE_BULK_BULK_H

#include "lib/reference/operands.h"

/* Each `_serves` says whether the function after it can stand in for nh_reference_compute. */

bool nh_bulk_function_serves(const nh_operands *in);
void nh_bulk_function(nh_array *result, uint16_t *flags, const nh_operands *in);

bool nh_bulk_product_serves(const nh_operands *in);
nh_status nh_bulk_product(nh_array *result, uint16_t *flags, nh_operands *in, nh_arena *arena,
                          nh_error *err);

/* One element of a map of one float, if the map has a series and that decides it. */
bool nh_series_decides(nh_flagged *out, const nh_map *map, double x, nh_dtype dtype);

#endif
