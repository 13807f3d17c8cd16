/* Whether tensors are a right answer for a formula. */
#ifndef NH_ORACLES_CHECK_H
#define NH_ORACLES_CHECK_H

#include "lib/case/formula.h"
#include "oracles/examine.h"
#include "oracles/gate.h"

/* Where a formula's operands come from. */
typedef struct {
    /* Leaves `*is_found` false for a name that it does not have. */
    nh_status (*find)(nh_tensor *out, bool *is_found, void *context, nh_word name, nh_error *err);
    /* Adds to the message about an unknown name. */
    void (*list)(void *context, nh_error *err);
    void *context;
} nh_operand_source;

/* It points into itself, and lives in its arena. The first group is the caller's to fill. */
typedef struct {
    nh_arena *arena;
    const nh_named_tensor *got; /* one for each of the formula's results */
    int got_count;
    nh_operand_source source;
    nh_stop *stop;     /* may be NULL */
    bool has_evidence; /* its record is to have that */

    const char *text;   /* the formula, decoded */
    nh_backend backend; /* which is only a contract */
    nh_named_tensor *operands;
    int operand_count;
    nh_program program;
    nh_step *const *steps; /* whose results those should be; NULL until there are any */
    int mistyped;          /* the first that has another dtype or shape, or -1 */
    nh_outcome outcome;    /* if none has */
} nh_checking;

/* Reads the formula and the contract's options, which may be NULL. */
nh_status nh_checking_start(nh_checking *it, const char *formula, const char *contract,
                            nh_error *err);

nh_status nh_checking_judge(nh_checking *it, nh_error *err);

/* Once it is judged: the worst of any result. */
nh_verdict nh_checking_verdict(const nh_checking *it);

/* Of one that has passed: the largest of any result that has one, or else 0. */
double nh_checking_resolution(const nh_checking *it);

/* A record like that of `nanhound run`, with one case. `failure` is NULL if it was judged, and
 * otherwise becomes the `error` there. */
json_t *nh_checking_record(const nh_checking *it, const nh_error *failure, nh_gate *gate);

#endif
