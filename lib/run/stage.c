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
    for (int64_t i = 0; i < count; i++)
        nh_element_copy(array->dtype, array->data, nh_layout_place(&array->layout, i), values->data,
                        i);
}

nh_status nh_stage_call(nh_call *call, nh_stage *stage, const nh_step *step,
                        const nh_snapshot *operands, nh_error *err)
{
    static const char *const names[] = {"operand 1", "operand 2", "operand 3", "operand 4",
                                        "operand 5"};
    _Static_assert(NH_COUNT(names) == NH_MAX_OPERANDS, "each operand has a name");
    const int count = step->operand_count;
    nh_slot *result = &stage->slots[count];
    nh_layout layouts[NH_MAX_OPERANDS];
    for (int k = 0; k < count; k++) {
        layouts[k] = step->operands[k]->layout;
        stage->slots[k] =
            (nh_slot){.array = {step->operands[k]->dtype, layouts[k], NULL}, .name = names[k]};
    }
    *result = (nh_slot){
        .array = {step->dtype, step->layout, NULL}, .name = "the result", .is_output = true};
    NH_TRY(nh_slots_lay(stage, 0, count + 1, err));

    call->step = step;
    nh_step_walk(&call->walk, step, layouts);
    call->result = result->array;
    call->memory = stage->slots[0].array.data;
    call->memory_size = result->bytes;
    for (int k = 0; k < count; k++) {
        call->operands[k] = stage->slots[k].array;
        call->memory_size += stage->slots[k].bytes;
        scatter(&call->operands[k], &operands[k].tensor);
    }
    nh_slots_seal(stage, 0, count + 1);
    stage->fault = NH_NO_FAULT;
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
