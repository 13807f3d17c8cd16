/* A complex step is one whose elements are pairs (lib/tensor/complex.h), with `is_complex` set.
 *
 * Its arguments, such as an index or a dimension, are about the complex tensor. A view, a copy or a
 * write keeps its row. Any other op has a row of its own in complex.def, which nh_program_add puts
 * in the place of the real one, or else it is refused. A complex input is view_as_complex of a real
 * one. The steps of a built-in definition see plain pairs. */
#ifndef NH_PROGRAM_COMPLEX_H
#define NH_PROGRAM_COMPLEX_H

#include "lib/program/program.h"
#include "lib/tensor/complex.h"

/* The dtype and the layout as the case sees them, of any step. */
static inline nh_dtype nh_outward_dtype(const nh_step *step)
{
    return step->is_complex ? nh_complex_dtype(step->dtype) : step->dtype;
}

nh_layout nh_outward_layout(const nh_step *step);
nh_label nh_outward_label(const nh_step *step);

/* A copy that has those as its own, and is no step of a program. */
nh_step nh_outward_step(const nh_step *step);

/* Whether it has a complex operand, target, dtype or result. */
bool nh_involves_complex(const nh_step *step);

/* The row that a complex one stands in for, or NH_OP_COUNT. */
nh_op nh_real_row(const nh_op_info *op);

/* Whether operand k has numbers of the op's own dtype, and not indices or a condition. */
bool nh_operand_holds_values(const nh_step *step, int k);

/* For nh_program_add: makes a draft that involves complex one that its row's rules take. */
nh_status nh_complex_prepare(nh_step *draft, nh_program *program, nh_error *err);

/* For nh_program_add: the row's shape rule, with the parts of a complex operand kept together. */
nh_status nh_complex_shape(nh_step *step, nh_error *err);

#endif
