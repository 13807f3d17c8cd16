/* Which programs a campaign may make: --ops, --dtypes, --max-dim and --steps. */
#ifndef NH_FUZZ_PROGRAMS_SCOPE_H
#define NH_FUZZ_PROGRAMS_SCOPE_H

#include "lib/base/json.h"
#include "lib/program/program.h"

enum { NH_FUZZ_MAX_STEPS = 64, NH_FUZZ_MAX_TEXT = 256 << 10 };

typedef struct {
    bool ops[NH_OP_COUNT];
    bool dtypes[NH_NAMED_DTYPE_COUNT];
    bool names_dtypes; /* the user listed them */
    int max_dim;
    int steps; /* 0 for any number */
} nh_scope;

/* From a campaign's settings, in which a member that is absent or empty sets no limit. */
nh_status nh_scope_read(nh_scope *out, const json_t *settings, nh_error *err);

/* The steps that a backend could be asked to run. */
int nh_count_ops(const nh_program *program);

/* Of a program that has one. */
const nh_step *nh_last_op(const nh_program *program);

/* Whether operand k only chooses among values, as where's first does, or a mask. */
bool nh_operand_is_condition(const nh_step *step, int k);

/* Whether the steps from number `first` on stay within the scope. */
bool nh_scope_admits_steps(const nh_scope *scope, const nh_program *program, int first);

bool nh_scope_admits(const nh_scope *scope, const nh_program *program);

#endif
