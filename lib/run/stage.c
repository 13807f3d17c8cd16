#include "lib/run/stage.h"

#include <inttypes.h>

enum {
    GUARD_BYTES = 256,      /* on each side of each array, and the alignment of each slot */
    KEPT_MISALIGNMENT = 16, /* a view starts as many elements past a multiple of this as it did */
};

/* Signalling NaNs, so that reading one spoils a result and arithmetic in place changes its bits.
 * The result's has the sign set, so that an operand's guard copied over it shows too. */
static void make_poison(uint64_t *element, nh_dtype dtype, bool of_result)
{
    static const uint64_t patterns[NH_DTYPE_COUNT] = {
        [NH_E4M3] = 0x7F,   [NH_E5M2] = 0x7D,      [NH_F16] = 0x7D5A,
        [NH_BF16] = 0x7FA5, [NH_F32] = 0x7FA5A5A5, [NH_F64] = 0x7FF5A5A5A5A5A5A5,
    };
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "an element is the first bytes");
    const uint64_t sign = (uint64_t)of_result << (8 * nh_dtypes[dtype].size - 1);
    *element = (nh_is_float(dtype) ? patterns[dtype] : 0x5A5A5A5A5A5A5A5A) | sign;
}

bool nh_stage_left_unwritten(const nh_tensor *result, int64_t index)
{
    const size_t size = (size_t)nh_dtypes[result->dtype].size;
    uint64_t poison = 0;
    make_poison(&poison, result->dtype, true);
    return memcmp((const char *)result->data + (size_t)index * size, &poison, size) == 0;
}

/* Moves the layout to its place in a slot of its own, and returns the slot's size. */
static size_t plan_slot(nh_array *array)
{
    const int size = nh_dtypes[array->dtype].size;
    const nh_extent extent = nh_layout_extent(&array->layout);
    const int64_t first =
        GUARD_BYTES / size + (extent.count ? extent.first % KEPT_MISALIGNMENT : 0);
    array->layout.offset += first - extent.first;
    return (size_t)((first + extent.count) * size / GUARD_BYTES + 2) * GUARD_BYTES;
}

static void poison_slot(const nh_array *array, size_t bytes, bool of_result)
{
    uint64_t poison = 0;
    make_poison(&poison, array->dtype, of_result);
    size_t filled = (size_t)nh_dtypes[array->dtype].size;
    memcpy(array->data, &poison, filled);
    for (; filled < bytes; filled *= 2)
        memcpy((char *)array->data + filled, array->data,
               2 * filled <= bytes ? filled : bytes - filled);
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
    const int count = step->operand_count;
    size_t starts[NH_MAX_OPERANDS + 1] = {0};
    nh_layout layouts[NH_MAX_OPERANDS];
    call->step = step;
    for (int k = 0; k < count; k++) {
        layouts[k] = step->operands[k]->layout;
        call->operands[k] = (nh_array){.dtype = step->operands[k]->dtype, .layout = layouts[k]};
        starts[k + 1] = starts[k] + plan_slot(&call->operands[k]);
    }
    call->result = (nh_array){.dtype = step->dtype, .layout = step->layout};
    call->memory_size = starts[count] + plan_slot(&call->result);
    nh_step_walk(&call->walk, step, layouts);

    NH_TRY(nh_stage_reserve(stage, call->memory_size, err));
    call->memory = stage->memory;
    for (int k = 0; k < count; k++) {
        call->operands[k].data = stage->memory + starts[k];
        poison_slot(&call->operands[k], starts[k + 1] - starts[k], false);
        scatter(&call->operands[k], &operands[k].tensor);
    }
    call->result.data = stage->memory + starts[count];
    poison_slot(&call->result, call->memory_size - starts[count], true);
    memcpy(stage->pristine, stage->memory, call->memory_size);
    return NH_OK;
}

/* The first byte from `start` to `end` that the call changed, or NULL. */
static const char *first_change(const nh_stage *stage, const char *start, const char *end)
{
    const char *pristine = stage->pristine + (start - stage->memory);
    if (memcmp(start, pristine, (size_t)(end - start)) == 0)
        return NULL;
    for (; *start == *pristine; start++)
        pristine++;
    return start;
}

static nh_fault describe_change(nh_label *detail, const nh_call *call, const char *changed)
{
    int k = 0;
    const int count = call->step->operand_count;
    while (k < count &&
           changed >= (char *)(k + 1 < count ? call->operands[k + 1] : call->result).data)
        k++;
    const nh_array *array = k < count ? &call->operands[k] : &call->result;
    const nh_label name =
        k < count ? nh_label_format("operand %d", k + 1) : (nh_label){"the result"};
    const nh_extent extent = nh_layout_extent(&array->layout);
    const int64_t place = (changed - (char *)array->data) / nh_dtypes[array->dtype].size;
    if (place < extent.first) {
        *detail = nh_label_format("it wrote %s before %s",
                                  nh_count_label(extent.first - place, "element").text, name.text);
    } else if (place >= extent.first + extent.count) {
        *detail = nh_label_format("it wrote past the end of %s, at element %" PRId64 " of %" PRId64,
                                  name.text, place - extent.first, extent.count);
    } else {
        *detail = nh_label_format("it changed the memory of %s at element %" PRId64, name.text,
                                  place - extent.first);
        return NH_FAULT_CHANGED_INPUT;
    }
    return NH_FAULT_OUT_OF_BOUNDS;
}

nh_fault nh_stage_inspect(nh_label *detail, const nh_backend *backend, const nh_call *call)
{
    const char *mode = nh_restore_float_modes();
    const nh_tensor result = nh_array_tensor(&call->result);
    const char *result_end = (const char *)result.data + nh_tensor_bytes(&result);
    const char *changed = first_change(&backend->stage, call->memory, result.data);
    if (!changed)
        changed = first_change(&backend->stage, result_end, call->memory + call->memory_size);
    if (changed)
        return describe_change(detail, call, changed);
    if (!mode && !backend->mode_set_on_load)
        return NH_NO_FAULT;
    *detail = mode ? nh_label_format("it left %s", mode)
                   : nh_label_format("loading the library left %s", backend->mode_set_on_load);
    return mode ? NH_FAULT_CHANGED_MODE : NH_FAULT_MODE_ON_LOAD;
}
