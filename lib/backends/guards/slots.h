/* Every array that a backend is given lies in a slot, with poison around it and in its gaps. A
 * slot is laid, filled and sealed; after the call it is checked. */
#ifndef NH_BACKENDS_GUARDS_SLOTS_H
#define NH_BACKENDS_GUARDS_SLOTS_H

#include "lib/backends/guards/region.h"
#include "lib/evaluate/fault.h"
#include "lib/program/op_id.h"
#include "lib/tensor/tensor.h"

/* The operands and the result come first. The rest are for the copies that a driver makes. */
enum { NH_FIRST_SCRATCH_SLOT = NH_MAX_OPERANDS + 1, NH_SLOT_COUNT = NH_FIRST_SCRATCH_SLOT + 3 };

/* Amid guards, an array starts as many elements past a multiple of this as its layout did. */
enum { NH_KEPT_MISALIGNMENT = 16 };

/* Poison shows a stray read only if it changes a result. A fence shows any, on one side. */
typedef enum { NH_AMID_GUARDS, NH_FENCE_AFTER, NH_FENCE_BEFORE } nh_placement;

typedef struct {
    /* Given. */
    nh_array array; /* laying it sets the data and the offset */
    const char *name;
    bool is_output; /* its elements may change */

    nh_region *region;
    size_t bytes;
} nh_slot;

/* Starts zeroed. */
typedef struct {
    nh_placement placement;
    nh_slot slots[NH_SLOT_COUNT];
    nh_region regions[NH_SLOT_COUNT];
    nh_fault fault; /* the first that a check has found */
    nh_label detail;
} nh_stage;

/* Finds memory for `count` slots from `first`, and poisons it. Amid guards they are adjacent. */
nh_status nh_slots_lay(nh_stage *stage, int first, int count, nh_error *err);

void nh_slots_seal(nh_stage *stage, int first, int count);
void nh_slots_check(nh_stage *stage, int first, int count);

void nh_stage_clear(nh_stage *stage);

/* Whether an element still has the bits with which an input's or an output's slot was filled. */
bool nh_is_poison(nh_dtype dtype, const void *array, int64_t index, bool of_output);

#endif
