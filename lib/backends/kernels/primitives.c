#include "lib/backends/kernels/primitives.h"

/* As a device aligns its allocations. */
enum { ALIGNMENT = 256 };

typedef struct {
    nh_backend *backend;
    const nh_call *call;
    nh_primitive_runner *run;
    nh_arena arena;
    char **origins; /* by inner step, once it is made */
    nh_error *err;
} execution;

static nh_dtype as_run(const execution *it, const nh_step *step, nh_dtype dtype)
{
    const bool is_widened = step->index >= it->call->step->first_inner && dtype == NH_F64 &&
                            step->has_spare_bits && !nh_step_is_literal(step) &&
                            !(nh_step_op(it->call->step)->manner & NH_NORMWISE);
    return is_widened ? NH_F32 : dtype;
}

static size_t aligned(size_t bytes)
{
    return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

/* Makes `call` one for the step, on copies of the arrays that begin at `origins`. */
static nh_status lay_out(nh_call *call, nh_arena *arena, const nh_step *step,
                         const char *const *origins, nh_error *err)
{
    nh_layout layouts[NH_MAX_OPERANDS];
    size_t starts[NH_MAX_OPERANDS + 1] = {0};
    for (int k = 0; k < step->operand_count; k++) {
        layouts[k] = step->operands[k]->layout;
        layouts[k].offset -= nh_layout_extent(&layouts[k]).first;
        starts[k + 1] = starts[k] + aligned((size_t)nh_layout_extent(&layouts[k]).count *
                                            (size_t)nh_dtypes[step->operands[k]->dtype].size);
    }
    *call = (nh_call){step, .memory_size = starts[step->operand_count] +
                                           aligned((size_t)nh_step_element_count(step) *
                                                   (size_t)nh_dtypes[step->dtype].size)};
    NH_TRY(NH_NEW(call->memory, (int64_t)call->memory_size, arena, err));
    for (int k = 0; k < step->operand_count; k++) {
        const nh_dtype dtype = step->operands[k]->dtype;
        call->operands[k] = (nh_array){dtype, layouts[k], call->memory + starts[k]};
        if (origins[k] && nh_shape_count(&layouts[k].shape) > 0)
            memcpy(call->operands[k].data, origins[k] - layouts[k].offset * nh_dtypes[dtype].size,
                   (size_t)nh_layout_extent(&layouts[k]).count * (size_t)nh_dtypes[dtype].size);
    }
    call->result =
        (nh_array){step->dtype, step->layout, call->memory + starts[step->operand_count]};
    nh_step_walk(&call->walk, step, layouts);
    return NH_OK;
}

static nh_status call_primitive(char *result, const execution *it, const nh_step *step,
                                const char *const *origins)
{
    nh_arena arena = {.cap = SIZE_MAX};
    nh_call call;
    nh_status status = lay_out(&call, &arena, step, origins, it->err);
    if (status == NH_OK)
        status = it->run(it->backend, &call, it->err);
    if (status == NH_OK)
        memcpy(result, call.result.data,
               (size_t)nh_step_element_count(step) * (size_t)nh_dtypes[step->dtype].size);
    nh_arena_clear(&arena);
    return status;
}

static nh_status find(const char **origin, execution *it, const nh_step *step);

/* The cast by which an operand enters takes it as it is stored. */
static nh_status compute(char *result, execution *it, const nh_step *step, nh_dtype dtype)
{
    nh_step own = *step;
    nh_step operands[NH_MAX_OPERANDS];
    const char *origins[NH_MAX_OPERANDS] = {0};
    own.dtype = dtype;
    for (int k = 0; k < step->operand_count; k++) {
        NH_TRY(find(&origins[k], it, step->operands[k]));
        operands[k] = *step->operands[k];
        operands[k].dtype = as_run(it, step->operands[k], operands[k].dtype);
        own.operands[k] = &operands[k];
        own.converted[k] =
            nh_step_has(step, NH_CASTS) ? operands[k].dtype : as_run(it, step, step->converted[k]);
    }
    return call_primitive(result, it, &own, origins);
}

static nh_status make(char **out, execution *it, const nh_step *step)
{
    const nh_dtype dtype = as_run(it, step, step->dtype);
    const int64_t count = nh_step_element_count(step);
    NH_TRY(NH_NEW(*out, count * nh_dtypes[dtype].size, &it->arena, it->err));
    if (count > 0 && nh_op_computes(nh_step_op(step)))
        return compute(*out, it, step, dtype);
    for (int64_t i = 0; i < count; i++)
        nh_scalar_store(dtype, *out, i, nh_convert(dtype, nh_step_op(step)->typed(step, i)).value);
    return NH_OK;
}

/* The address of the step's element whose indices are all 0. */
static nh_status find(const char **origin, execution *it, const nh_step *step)
{
    const nh_step *composite = it->call->step;
    for (int k = 0; k < composite->operand_count; k++) {
        *origin = nh_array_origin(&it->call->operands[k]);
        if (step == composite->operands[k])
            return NH_OK;
    }
    if (nh_step_op(step)->form == NH_VIEW) {
        const nh_step *base = step->operands[0];
        NH_TRY(find(origin, it, base));
        if (nh_shape_count(nh_step_shape(step)) > 0)
            *origin += (step->layout.offset - base->layout.offset) *
                       nh_dtypes[as_run(it, step->storage, step->dtype)].size;
        return NH_OK;
    }
    char **made = &it->origins[step->index - composite->first_inner];
    if (!*made)
        NH_TRY(make(made, it, step));
    *origin = *made;
    return NH_OK;
}

static nh_status run_all(execution *it)
{
    const nh_step *composite = it->call->step;
    nh_step last = {.op = NH_OP_CAST,
                    .operands = {composite->body},
                    .operand_count = 1,
                    .layout = composite->layout};
    for (uint8_t axis = 0; axis < NH_MAX_RANK; axis++)
        last.access.follows[0][axis] = axis;
    nh_step_measure(&last);
    NH_TRY(NH_NEW(it->origins, composite->index - composite->first_inner, &it->arena, it->err));
    char *result = nh_array_origin(&it->call->result);
    return nh_step_is_widened(composite) ? compute(result, it, &last, composite->dtype)
                                         : compute(result, it, composite->body, composite->dtype);
}

nh_status nh_run_by_primitives(nh_backend *backend, const nh_call *call, nh_primitive_runner *run,
                               nh_error *err)
{
    execution it = {backend, call, run, .arena.cap = SIZE_MAX, .err = err};
    const nh_status status = nh_step_element_count(call->step) > 0 ? run_all(&it) : NH_OK;
    nh_arena_clear(&it.arena);
    return status;
}
