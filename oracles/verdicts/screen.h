/* A first look at a whole result, by tiles and at the speed of loops. Each element is held against
 * a range inside its envelope, so this only ever spares it that envelope. */
#ifndef NH_ORACLES_VERDICTS_SCREEN_H
#define NH_ORACLES_VERDICTS_SCREEN_H

#include "lib/backends/contract.h"
#include "lib/evaluate/trace.h"
#include "oracles/verdicts/loops/grades.h"

typedef struct {
    uint8_t *grades;    /* by element; NULL for a step that is not screened */
    int64_t first, end; /* no grade but 0 lies beyond these */
    int64_t farthest;   /* the element that takes most of its range, or -1 */
    bool are_most_too_wide;
    nh_outlier outlier; /* in the narrowest of its ranges */
} nh_screen;

/* Memory is the trace's arena's. */
nh_status nh_screen_result(nh_screen *out, const nh_trace *trace, const nh_step *step,
                           const nh_tensor *result, const nh_contract *contract, nh_error *err);

/* The first element from `index` on that has a grade, or `end`. */
int64_t nh_screen_next(const nh_screen *screen, int64_t index);

#endif
