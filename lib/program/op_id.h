/* The ops by number: all that a backend needs of the op table. */
#ifndef NH_PROGRAM_OP_ID_H
#define NH_PROGRAM_OP_ID_H

typedef enum {
#define NH_OP(id, ...) NH_OP_##id,
#include "lib/program/ops.def"
    NH_OP_COUNT
} nh_op;

enum { NH_MAX_OPERANDS = 8 };

#endif
