/* Verdicts, the reasons for them, and the IDs that findings take from those. */
#ifndef NH_VERDICTS_REASONS_H
#define NH_VERDICTS_REASONS_H

#include "lib/backends/spec.h"
#include "lib/evaluate/trace.h"

/* From best to worst. */
typedef enum {
    NH_VERDICT_OK,
    NH_VERDICT_SKIPPED,
    NH_VERDICT_DIVERGENCE,
    NH_VERDICT_INCONCLUSIVE,
    NH_VERDICT_SUSPECT,
    NH_VERDICT_VIOLATION,
    NH_VERDICT_COUNT
} nh_verdict;

extern const char *const nh_verdict_names[NH_VERDICT_COUNT];

/* What one finding covers. */
typedef enum {
    NH_PER_OP,
    NH_PER_KERNEL,  /* the same, but matmul and gemm are one */
    NH_PER_PRODUCT, /* the same, but a library's dot, gemv and gemm each have loops of their own */
    NH_PER_ROUTINE, /* for each routine of any op: the reason alone points at no one fault */
    NH_PER_BACKEND,
} nh_grouping;

/* Why a step is not plainly right. Its id is the last part of a finding's. */
typedef struct {
    const char *id;
    const char *oracle;
    const char *title;       /* follows the op's name */
    const char *explanation; /* NULL if nothing explains it */
    nh_grouping grouping;
} nh_reason;

/* The reasons that need no explaining. Each is known by the address of its id. */
extern const nh_reason nh_fault_reasons[NH_FAULT_COUNT];
extern const nh_reason nh_unwritten, nh_lost_nan, nh_wrong_value, nh_unusual_error,
    nh_own_promotion, nh_own_leeway, nh_too_wide;

/* A kernel that is one source for every dtype names the call's dtype as its routine. */
bool nh_routine_is_dtype(const char *routine);

/* The same for the same cause, whatever the program, the library's path or any version. */
nh_label nh_reason_id(const nh_reason *reason, nh_family family, nh_op op, const char *routine);

/* The ID that a fault of a whole call would have. */
nh_label nh_fault_id(nh_fault fault, nh_family family, nh_op op, const char *routine);

#endif
