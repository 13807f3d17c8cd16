/* What a backend can do wrong, other than return a wrong value. */
#ifndef NH_EVALUATE_FAULT_H
#define NH_EVALUATE_FAULT_H

typedef enum {
    NH_NO_FAULT,
    NH_FAULT_CRASH,
    NH_FAULT_HANG,
    NH_FAULT_ERROR,
    NH_FAULT_OUT_OF_BOUNDS,
    NH_FAULT_CHANGED_INPUT,
    NH_FAULT_CHANGED_MODE,
    NH_FAULT_MODE_ON_LOAD,
    NH_FAULT_STRAY_READ,
    NH_FAULT_TORN_TRANSFER,
    NH_FAULT_WRONG_SHAPE,
    NH_FAULT_WRONG_DTYPE,
    NH_FAULT_COUNT
} nh_fault;

#endif
