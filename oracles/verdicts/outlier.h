/* Finds a result's outlier, a tile at a time. */
#ifndef NH_ORACLES_VERDICTS_OUTLIER_H
#define NH_ORACLES_VERDICTS_OUTLIER_H

#include "lib/evaluate/block.h"
#include "oracles/verdicts/loops/grades.h"

/* `room` has a double for each element. */
void nh_outlier_note(nh_outlier *outlier, const nh_graded *elements, const nh_grading *how,
                     const nh_block *block, double *room);

void nh_outlier_join(nh_outlier *outlier, nh_outlier other);

#endif
