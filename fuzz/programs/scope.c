#include "fuzz/programs/scope.h"

#include <limits.h>

#include "lib/program/complex.h"
#include "lib/reference/kernels.h"

/* On one program: a product of matrices just over 1,024 on a side, and what fits a job's memory. */
static const double most_work = 1.2e9;
static const double most_bytes = 224 << 20;

static bool is_fuzzed(int op)
{
    return nh_op_is_fused((nh_op)op) || nh_op_has_kernels(&nh_ops[op]);
}

static nh_status allow_op(nh_scope *scope, const char *name, nh_error *err)
{
    nh_suggestion suggestion = {.wrong = nh_word_of(name)};
    bool is_found = false;
    for (int op = 0; op < NH_OP_COUNT; op++) {
        if (is_fuzzed(op)) {
            nh_suggestion_offer(&suggestion, nh_ops[op].name);
            if (strcmp(nh_ops[op].name, name) == 0)
                is_found = scope->ops[op] = true;
        }
    }
    if (is_found)
        return NH_OK;
    nh_error_set(err, (nh_loc){0}, "--ops: unknown op '%s'", name);
    nh_suggestion_report(&suggestion, err);
    return NH_BAD_VALUE;
}

static nh_status allow_dtype(nh_scope *scope, const char *name, nh_error *err)
{
    nh_dtype dtype = NH_BOOL;
    if (nh_dtype_find(&dtype, nh_word_of(name)) ||
        nh_complex_dtype_find(&dtype, nh_word_of(name))) {
        scope->dtypes[dtype] = true;
        return NH_OK;
    }
    nh_suggestion suggestion = {.wrong = nh_word_of(name)};
    nh_dtype_suggest(&suggestion);
    nh_error_set(err, (nh_loc){0}, "--dtypes: unknown dtype '%s'", name);
    nh_suggestion_report(&suggestion, err);
    return NH_BAD_VALUE;
}

nh_status nh_scope_read(nh_scope *out, const json_t *settings, nh_error *err)
{
    const int max_dim = (int)nh_json_integer(settings, "max_dim");
    *out = (nh_scope){.max_dim = max_dim ? max_dim : INT_MAX,
                      .steps = (int)nh_json_integer(settings, "steps")};
    for (int op = 0; op < NH_OP_COUNT; op++)
        out->ops[op] = is_fuzzed(op) && json_array_size(json_object_get(settings, "ops")) == 0;
    out->names_dtypes = json_array_size(json_object_get(settings, "dtypes")) > 0;
    for (int dtype = 0; dtype < NH_NAMED_DTYPE_COUNT; dtype++)
        out->dtypes[dtype] = !out->names_dtypes;
    NH_JSON_EACH(name, settings, "ops") {
        NH_TRY(allow_op(out, json_is_string(name) ? json_string_value(name) : "", err));
    }
    NH_JSON_EACH(name, settings, "dtypes") {
        NH_TRY(allow_dtype(out, json_is_string(name) ? json_string_value(name) : "", err));
    }
    return NH_OK;
}

int nh_count_ops(const nh_program *program)
{
    int count = 0;
    for (int i = 0; i < program->count; i++)
        count += nh_step_is_call(program->steps[i]);
    return count;
}

const nh_step *nh_last_op(const nh_program *program)
{
    int i = program->count - 1;
    while (!nh_step_is_call(program->steps[i]))
        i--;
    return program->steps[i];
}

bool nh_operand_is_condition(const nh_step *step, int k)
{
    const nh_op_info *op = nh_step_op(step);
    const nh_dtype dtype = step->operands[k]->dtype;
    if (!op->parameters)
        return dtype == NH_BOOL;
    const nh_parameter *parameter = nh_operand_parameter(step, k);
    return parameter->kind == NH_TAKES_INDICES || parameter->kind == NH_TAKES_MASK ||
           (parameter->kind == NH_TAKES_LABELS && !nh_is_float(dtype)) ||
           (dtype == NH_BOOL && ((k == 0 && op->map && op->map->branches) ||
                                 !nh_operand_holds_values(step, k) || parameter->optional));
}

/* The real operands and results of a complex op count as complex. */
static bool has_dtype(const nh_scope *scope, const nh_step *step, nh_dtype dtype)
{
    const bool is_complex = step->is_complex || (nh_step_op(step)->manner & NH_ON_PAIRS);
    return scope->dtypes[is_complex && nh_is_part_dtype(dtype) ? nh_complex_dtype(dtype) : dtype];
}

/* A condition, a comparison or a position has its dtype whatever the scope says. */
static bool admits_dtype(const nh_scope *scope, const nh_step *step)
{
    return has_dtype(scope, step, step->dtype) || step->dtype == NH_BOOL ||
           (nh_step_op(step)->form == NH_PICK && (nh_step_op(step)->traits & NH_DISCRETE)) ||
           (nh_step_op(step)->sample && step->dtype != step->converted[0]);
}

/* An input may be larger than max_dim, for a view to step over it; no op sees that. */
static bool admits_op(const nh_scope *scope, const nh_step *step)
{
    for (int k = 0; k < step->operand_count; k++) {
        const nh_shape *shape = nh_step_shape(step->operands[k]);
        for (int axis = 0; axis < shape->rank - step->operands[k]->is_complex; axis++) {
            if (shape->dims[axis] > scope->max_dim)
                return false;
        }
        if (!has_dtype(scope, step, step->operands[k]->dtype) &&
            !nh_step_is_literal(step->operands[k]) && !nh_operand_is_condition(step, k))
            return false;
    }
    return scope->ops[step->op] || (step->args.formula && scope->ops[step->body->op]);
}

bool nh_scope_admits_steps(const nh_scope *scope, const nh_program *program, int first)
{
    for (int i = first; i < program->count; i++) {
        const nh_step *step = program->steps[i];
        if (nh_step_is_judged(step) && !(admits_dtype(scope, step) && admits_op(scope, step)))
            return false;
    }
    return program->work <= most_work && program->bytes <= most_bytes;
}

bool nh_scope_admits(const nh_scope *scope, const nh_program *program)
{
    const int ops = nh_count_ops(program);
    return (scope->steps ? ops == scope->steps : ops > 0 && ops <= NH_FUZZ_MAX_STEPS) &&
           nh_scope_admits_steps(scope, program, 0);
}
