/* A user's kernel, declared by its formula and by the operands that it takes. */
#ifndef NH_BACKENDS_DECLARED_DECLARATION_H
#define NH_BACKENDS_DECLARED_DECLARATION_H

#include "lib/program/program.h"

enum { NH_MAX_DECLARATIONS = 64, NH_MAX_DIMENSIONS = 8 };

/* Each allows what the one before does. */
typedef enum {
    NH_LAYOUT_DENSE,   /* and aligned as an allocator would */
    NH_LAYOUT_ROWS,    /* the last dimension is contiguous */
    NH_LAYOUT_STRIDED, /* no stride is negative */
    NH_LAYOUT_ANY,
} nh_layout_class;

typedef struct {
    nh_word name;
    int64_t least, most, multiple;
} nh_dimension;

/* One end of an operand's values: a number, perhaps with a dimension's size added. */
typedef struct {
    bool is_given, is_strict, has_size;
    int dimension;
    long double offset;
} nh_bound;

typedef struct {
    bool is_number;
    bool has_dtype; /* of its own; otherwise it has the call's */
    nh_dtype dtype;
    nh_shape axes; /* a fixed size, or ~i for dimension i */
    int place;     /* among the operands of `plain_op` */
    nh_bound low, high;
} nh_declared_operand;

static inline bool nh_operand_is_limited(const nh_declared_operand *operand)
{
    return operand->low.is_given || operand->high.is_given;
}

typedef struct {
    nh_formula formula;
    nh_declared_operand operands[NH_MAX_OPERANDS];
    int operand_count;
    nh_dimension dimensions[NH_MAX_DIMENSIONS];
    int dimension_count;
    bool dtypes[NH_DTYPE_COUNT];
    nh_layout_class layout;
    /* If the formula is one op of its operands as they are, the kernel runs that op wherever a case
     * has it. Otherwise this is NH_OP_FUSED. */
    nh_op plain_op;
    bool is_second;   /* an earlier kernel may take that op, so the fuzzer calls this by its name */
    bool has_indices; /* its formula gathers by them */
    const void *kernel; /* the driver's own */
} nh_declaration;

/* As the user wrote it. The last three may be NULL. */
typedef struct {
    const char *name, *formula, *operands, *dtypes, *sizes, *layout;
} nh_declaration_text;

/* Also tries the formula in each dtype. The texts must outlive the declaration. */
nh_status nh_declaration_parse(nh_declaration *out, const nh_declaration_text *text,
                               nh_arena *arena, nh_error *err);

/* What one call's operands have in common. */
typedef struct {
    nh_dtype dtype;
    int64_t sizes[NH_MAX_DIMENSIONS];
} nh_instance;

nh_shape nh_declared_shape(const nh_declared_operand *operand, const nh_instance *instance);

static inline nh_dtype nh_declared_dtype(const nh_declared_operand *operand,
                                         const nh_instance *instance)
{
    return operand->has_dtype ? operand->dtype : instance->dtype;
}

/* The allowed size that is nearest to `size`, upward if there is a choice. */
int64_t nh_dimension_fit(const nh_dimension *dimension, int64_t size);

/* Makes the empty `program` end in the fused step, on operands without values. A number is that of
 * `numbers`, if that is not NULL, and otherwise 1. */
nh_status nh_declaration_sketch(const nh_step **out, nh_program *program,
                                const nh_declaration *declaration, const nh_instance *instance,
                                const nh_step *const *numbers, nh_error *err);

/* Appends a call on `operands`: a step of the plain op, or else a fused one. */
nh_status nh_declaration_add_call(nh_program *program, const nh_declaration *declaration,
                                  const nh_instance *instance, const nh_step *const *operands,
                                  nh_error *err);

bool nh_layout_is_of_class(const nh_layout *layout, nh_layout_class wanted);

/* Whether the step is a call of the kernel. */
bool nh_declaration_takes(const nh_declaration *declaration, const nh_step *step);

/* Whether the step's operands have the declared shapes, dtypes and layouts, and their sizes if so.
 */
bool nh_declaration_bind(nh_instance *instance, const nh_declaration *declaration,
                         const nh_step *step);

/* Both ends are included, and there is nothing between them if low > high. */
typedef struct {
    long double low, high;
} nh_value_limits;

/* The finite values of the operand's dtype that its limits leave. A number counts as an f32. */
nh_value_limits nh_declared_values(const nh_declared_operand *operand, const nh_instance *instance);

/* For a step that it takes, with these operands: NH_UNSUPPORTED if a value is outside its limits.
 * A driver asks before every call, so that no kernel ever sees such a value. */
nh_status nh_declaration_check_values(const nh_declaration *declaration, const nh_step *step,
                                      const nh_array *operands, nh_error *err);

/* Which operand of a step that it takes is the declaration's operand k. */
int nh_declaration_place(const nh_declaration *declaration, const nh_step *step, int k);

#endif
