#include "lib/backends/guards/slots.h"

#include <inttypes.h>

/* A guard is at least as long as a slot's alignment. It also holds one more row, within reason. */
enum { SLOT_ALIGNMENT = 256, LONGEST_GUARDED_ROW = 16384 };

/* Signalling NaNs, so that reading one spoils a result and arithmetic in place changes its bits.
 * An output's has the sign set, so that an input's guard copied over it shows too. Some
 * dtypes have only one NaN for both, and e2m1 has bits that are no value. */
static uint64_t poison_of(nh_dtype dtype, bool of_output)
{
    static const uint64_t patterns[NH_DTYPE_COUNT] = {
        [NH_E4M3] = 0x7F,     [NH_E5M2] = 0x7D,      [NH_F16] = 0x7D5A,
        [NH_BF16] = 0x7FA5,   [NH_F32] = 0x7FA5A5A5, [NH_F64] = 0x7FF5A5A5A5A5A5A5,
        [NH_E4M3FNUZ] = 0x80, [NH_E5M2FNUZ] = 0x80,  [NH_E8M0] = 0xFF,
        [NH_E2M1] = 0x5A,
    };
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "an element is the first bytes");
    const int bits = 8 * nh_dtypes[dtype].size;
    const uint64_t sign = (uint64_t)of_output << (bits - 1);
    return (nh_is_float(dtype) ? patterns[dtype] : 0x5A5A5A5A5A5A5A5AU >> (64 - bits)) | sign;
}

bool nh_is_poison(nh_dtype dtype, const void *array, int64_t index, bool of_output)
{
    uint64_t element = 0;
    nh_element_copy(dtype, &element, 0, array, index);
    return element == poison_of(dtype, of_output);
}

static void poison(const nh_slot *slot)
{
    uint64_t word = poison_of(slot->array.dtype, slot->is_output);
    for (int bits = 8 * nh_dtypes[slot->array.dtype].size; bits < 64; bits *= 2)
        word |= word << bits;
    char *memory = slot->array.data;
    const size_t bytes = slot->bytes;
    for (size_t filled = 0; filled < bytes; filled += sizeof word)
        memcpy(memory + filled, &word, sizeof word);
}

static int64_t aligned(int64_t bytes)
{
    return (bytes + SLOT_ALIGNMENT - 1) / SLOT_ALIGNMENT * SLOT_ALIGNMENT;
}

static int64_t guard_bytes(const nh_array *array)
{
    int64_t longest = 0;
    for (int axis = 0; axis < array->layout.shape.rank; axis++) {
        const int64_t row = imaxabs(array->layout.strides[axis]) * nh_dtypes[array->dtype].size;
        if (row > longest && row <= LONGEST_GUARDED_ROW)
            longest = row;
    }
    return aligned(longest + 1);
}

/* Sizes the slot, and moves the layout to its place there. */
static void plan(nh_slot *slot, nh_placement placement)
{
    const int size = nh_dtypes[slot->array.dtype].size;
    const nh_extent extent = nh_layout_extent(&slot->array.layout);
    const int64_t guard = guard_bytes(&slot->array);
    int64_t first = guard / size + (extent.count ? extent.first % NH_KEPT_MISALIGNMENT : 0);
    const int64_t bytes = aligned((first + extent.count) * size) + guard;
    if (placement != NH_AMID_GUARDS)
        first = placement == NH_FENCE_AFTER ? bytes / size - extent.count : 0;
    slot->array.layout.offset += first - extent.first;
    slot->bytes = (size_t)bytes;
}

static nh_status lay_together(nh_stage *stage, int first, int count, nh_error *err)
{
    nh_region *region = &stage->regions[first];
    size_t bytes = 0;
    for (int i = first; i < first + count; i++) {
        plan(&stage->slots[i], stage->placement);
        bytes += stage->slots[i].bytes;
    }
    NH_TRY(nh_region_reserve(region, bytes, err));
    char *next =
        region->memory + (stage->placement == NH_FENCE_AFTER ? region->capacity - bytes : 0);
    for (nh_slot *slot = &stage->slots[first]; slot < stage->slots + first + count; slot++) {
        slot->region = region;
        slot->array.data = next;
        next += slot->bytes;
        poison(slot);
    }
    return NH_OK;
}

nh_status nh_slots_lay(nh_stage *stage, int first, int count, nh_error *err)
{
    if (stage->placement == NH_AMID_GUARDS)
        return lay_together(stage, first, count, err);
    for (int i = first; i < first + count; i++)
        NH_TRY(lay_together(stage, i, 1, err));
    return NH_OK;
}

static char *pristine_of(const nh_slot *slot)
{
    return slot->region->pristine + ((char *)slot->array.data - slot->region->memory);
}

void nh_slots_seal(nh_stage *stage, int first, int count)
{
    for (const nh_slot *slot = &stage->slots[first]; slot < stage->slots + first + count; slot++)
        memcpy(pristine_of(slot), slot->array.data, slot->bytes);
}

/* Takes an output's elements into its pristine copy, which leaves only stray changes to differ. */
static void accept_elements(const nh_slot *slot)
{
    const nh_array *array = &slot->array;
    const int64_t count = nh_shape_count(&array->layout.shape);
    const int size = nh_dtypes[array->dtype].size;
    char *pristine = pristine_of(slot);
    if (nh_layout_is_dense(&array->layout)) {
        memcpy(pristine + array->layout.offset * size, nh_array_origin(array),
               (size_t)(count * size));
        return;
    }
    nh_places places = {.layout = &array->layout};
    for (int64_t i = 0; i < count; i++) {
        const int64_t place = nh_places_next(&places);
        nh_element_copy(array->dtype, pristine, place, array->data, place);
    }
}

static void note_access(nh_stage *stage, const nh_slot *slot, const char *address, bool is_write)
{
    if (stage->fault != NH_NO_FAULT)
        return;
    const char *verb = is_write ? "wrote" : "read";
    const int size = nh_dtypes[slot->array.dtype].size;
    const nh_extent extent = nh_layout_extent(&slot->array.layout);
    const int64_t byte = address - (char *)slot->array.data - extent.first * size;
    const int64_t place = byte / size;
    stage->fault = is_write ? NH_FAULT_OUT_OF_BOUNDS : NH_FAULT_STRAY_READ;
    if (byte < 0) {
        stage->detail =
            nh_label_format("it %s %s before %s", verb,
                            nh_count_label((size - 1 - byte) / size, "element").text, slot->name);
    } else if (place >= extent.count) {
        stage->detail =
            nh_label_format("it %s past the end of %s, at element %" PRId64 " of %" PRId64, verb,
                            slot->name, place, extent.count);
    } else if (slot->is_output) {
        stage->detail = nh_label_format("it wrote between the elements of %s, at element %" PRId64,
                                        slot->name, place);
    } else {
        stage->fault = NH_FAULT_CHANGED_INPUT;
        stage->detail =
            nh_label_format("it changed the memory of %s at element %" PRId64, slot->name, place);
    }
}

static void check(nh_stage *stage, const nh_slot *slot)
{
    if (slot->is_output)
        accept_elements(slot);
    const char *now = slot->array.data;
    const char *before = pristine_of(slot);
    if (memcmp(now, before, slot->bytes) != 0) {
        for (; *now == *before; now++)
            before++;
        note_access(stage, slot, now, true);
    }
    const char *trespass = slot->region->trespass;
    if (trespass)
        note_access(stage, slot, trespass, nh_region_mend(slot->region));
}

void nh_slots_check(nh_stage *stage, int first, int count)
{
    for (int i = first; i < first + count; i++)
        check(stage, &stage->slots[i]);
}

void nh_stage_clear(nh_stage *stage)
{
    for (int i = 0; i < NH_SLOT_COUNT; i++)
        nh_region_clear(&stage->regions[i]);
}
