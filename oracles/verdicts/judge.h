/* The verdict on one step of a backend's trace. */
#ifndef NH_VERDICTS_JUDGE_H
#define NH_VERDICTS_JUDGE_H

#include "lib/backends/backend.h"
#include "lib/run/trace.h"
#include "oracles/verdicts/envelope.h"

/* From best to worst. */
typedef enum {
    NH_VERDICT_OK,
    NH_VERDICT_SKIPPED,
    NH_VERDICT_INCONCLUSIVE,
    NH_VERDICT_DIVERGENCE,
    NH_VERDICT_SUSPECT,
    NH_VERDICT_VIOLATION,
    NH_VERDICT_COUNT
} nh_verdict;

extern const char *const nh_verdict_names[NH_VERDICT_COUNT];

/* Why a step is not plainly right. Its id is the last part of a finding's. */
typedef struct {
    const char *id;
    const char *oracle;
    const char *title;       /* follows the op's name */
    const char *explanation; /* NULL if nothing explains it */
    bool by_routine;         /* it points at no one fault, so each routine has its own finding */
} nh_reason;

typedef struct {
    nh_verdict verdict;
    const nh_step *step;
    nh_reason reason;
    int64_t count; /* of the elements with this verdict; 0 for a fault of the whole call */
    int64_t index; /* the first of them */
    nh_label allowed;
    double nearness; /* of the ok element that is furthest along the way from the reference (0) to
 the edge of its envelope (1) */
} nh_finding;

/* `out` is a finding only if its verdict is worse than skipped. */
nh_status nh_judge(nh_finding *out, const nh_trace *trace, const nh_step *step,
                   const nh_contract *contract, nh_error *err);

/* The same for the same cause, whatever the program, the library's path or any version. */
nh_label nh_finding_id(const nh_finding *finding, const nh_trace *trace, nh_family family);

/* The ID that a fault of a whole call would have. */
nh_label nh_fault_id(nh_fault fault, nh_family family, nh_op op, const char *routine);

#endif
