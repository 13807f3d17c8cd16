/* Whether a result that is inside its envelopes errs as right kernels do. */
#ifndef NH_ORACLES_VERDICTS_REPLICAS_SPREAD_H
#define NH_ORACLES_VERDICTS_REPLICAS_SPREAD_H

#include "oracles/verdicts/loops/grades.h"
#include "oracles/verdicts/replicas/box.h"
#include "oracles/verdicts/replicas/scores.h"

/* A pass means something if an error of this share of the result would have shown. */
#define NH_COARSEST_RESOLUTION 0.5

typedef struct {
    const nh_trace *trace;
    const nh_step *step; /* it has replicas */
    const nh_tensor *result;
    const nh_contract *contract;
    nh_outlier outlier;
    bool needs_no_proof; /* it is enough that the first few replicas raise a doubt */
    bool is_in_doubt;    /* the envelopes cannot judge the outlier */
} nh_spread_question;

typedef struct {
    /* Where costly replicas were left out, only the resolution is set, from the envelopes. */
    bool is_beyond, has_judged_outlier;
    nh_box box;
    const double *ideal; /* by element of the box */
    nh_scores scores;
} nh_spread;

/* Memory is the trace's arena's. */
nh_status nh_spread_find(nh_spread *out, const nh_spread_question *question, nh_error *err);

#endif
