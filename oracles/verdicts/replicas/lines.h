/* Only a box has replicas, so the rest of a result is held against the reference, by its rows and
 * columns. */
#ifndef NH_ORACLES_VERDICTS_REPLICAS_LINES_H
#define NH_ORACLES_VERDICTS_REPLICAS_LINES_H

#include "oracles/verdicts/elements.h"
#include "oracles/verdicts/replicas/box.h"

/* Marks the lines that are about as wrong as the one through a known element. */
nh_status nh_mark_lines(nh_subject *subject, int64_t known, nh_error *err);

/* These say where to look when the envelopes are too wide to. Each gives -1 for no element. */
int64_t nh_largest_error(const nh_subject *subject);

/* An element outside the box that errs far more than any in it, beside the size of its row or
 * column. */
nh_status nh_find_stray(int64_t *out, const nh_subject *subject, const nh_box *box, nh_error *err);

#endif
