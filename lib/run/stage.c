#include "lib/run/stage.h"

#include "lib/backends/guards/modes.h"

bool nh_stage_left_unwritten(const nh_tensor *result, int64_t index)
{
    return nh_is_poison(result->dtype, result->data, index, true);
}

static void scatter(const nh_array *array, const nh_tensor *values)
{
    const int64_t count = nh_shape_count(&values->shape);
    if (nh_layout_is_dense(&array->layout)) {
        memcpy(nh_array_origin(array), values->data, nh_tensor_bytes(values));
        return;
    }
    nh_places places = {.layout = &array->layout};
    for (int64_t i = 0; i < count; i++)
        nh_element_copy(array->dtype, array->data, nh_places_next(&places), values->data, i);
}

static void ask_for(nh_slot *slot, const nh_step *step, const char *name, bool is_output)
{
    slot->array.dtype = step->dtype;
    slot->array.layout = step->layout;
    slot->name = name;
    slot->is_output = is_output;
}

static nh_status lay_out(nh_call *call, nh_stage *stage, const nh_step *step, nh_error *err)
{
    static const char *const names[] = {"operand 1", "operand 2", "operand 3", "operand 4",
                                        "operand 5", "operand 6", "operand 7", "operand 8"};
    _Static_assert(NH_COUNT(names) == NH_MAX_OPERANDS, "each operand has a name");
    const int count = step->operand_count;
    nh_slot *result = &stage->slots[count];
    nh_layout layouts[NH_MAX_OPERANDS];
    for (int k = 0; k < count; k++) {
        layouts[k] = step->operands[k]->layout;
        ask_for(&stage->slots[k], step->operands[k], names[k], false);
    }
    ask_for(result, step, "the result", true);
    NH_TRY(nh_slots_lay(stage, 0, count + 1, err));

    call->step = step;
    nh_step_walk(&call->walk, step, layouts);
    call->result = result->array;
    call->memory = stage->slots[0].array.data;
    call->memory_size = result->bytes;
    for (int k = 0; k < count; k++) {
        call->operands[k] = stage->slots[k].array;
        call->memory_size += stage->slots[k].bytes;
    }
    stage->fault = NH_NO_FAULT;
    return NH_OK;
}

nh_status nh_stage_call(nh_call *call, nh_stage *stage, const nh_step *step,
                        const nh_snapshot *operands, nh_error *err)
{
    NH_TRY(lay_out(call, stage, step, err));
    for (int k = 0; k < step->operand_count; k++)
        scatter(&call->operands[k], &operands[k].tensor);
    nh_slots_seal(stage, 0, step->operand_count + 1);
    return NH_OK;
}

/* The gaps are filled too, which is quicker and does no harm to a result that nobody reads. */
nh_status nh_stage_decoy(nh_call *call, nh_stage *stage, const nh_step *step, double filling,
                         nh_error *err)
{
    enum { PLAIN_NUMBER = 3 }; /* no divisor of zero, and no scalar with a path of its own */
    NH_TRY(lay_out(call, stage, step, err));
    for (int k = 0; k < step->operand_count; k++) {
        const nh_array *array = &call->operands[k];
        const bool is_filled = nh_is_float(array->dtype) && array->layout.shape.rank > 0;
        const nh_number number = nh_real_number(is_filled           ? filling
                                                : step->has_indices ? 0
                                                                    : PLAIN_NUMBER);
        const nh_extent extent = nh_layout_extent(&array->layout);
        uint64_t element = 0;
        nh_scalar_store(array->dtype, &element, 0, nh_convert(array->dtype, number).value);
        for (int64_t i = 0; i < extent.count; i++)
            nh_element_copy(array->dtype, array->data, extent.first + i, &element, 0);
    }
    nh_slots_seal(stage, 0, step->operand_count + 1);
    return NH_OK;
}

nh_status nh_stage_result(nh_tensor *out, const nh_call *call, nh_arena *arena, nh_error *err)
{
    const nh_array *result = &call->result;
    void *copy = nh_arena_reserve(arena, nh_shape_count(&result->layout.shape),
                                  (size_t)nh_dtypes[result->dtype].size, err);
    if (!copy)
        return NH_NO_MEMORY;
    *out = (nh_tensor){result->dtype, result->layout.shape, copy};
    memcpy(copy, nh_array_origin(result), nh_tensor_bytes(out));
    return NH_OK;
}

nh_fault nh_stage_inspect(nh_label *detail, nh_backend *backend, const nh_call *call)
{
    const char *mode = nh_restore_float_modes();
    nh_slots_check(&backend->stage, 0, call->step->operand_count + 1);
    if (backend->stage.fault != NH_NO_FAULT) {
        *detail = backend->stage.detail;
        return backend->stage.fault;
    }
    if (!mode && !backend->mode_set_on_load)
        return NH_NO_FAULT;
    *detail = mode ? nh_label_format("it left %s", mode)
                   : nh_label_format("loading the library left %s", backend->mode_set_on_load);
    return mode ? NH_FAULT_CHANGED_MODE : NH_FAULT_MODE_ON_LOAD;
}
