/* What a row of ops.def holds. */
#ifndef NH_PROGRAM_OP_H
#define NH_PROGRAM_OP_H

#include "lib/program/cause.h"
#include "lib/program/op_id.h"
#include "lib/tensor/scalar.h"

typedef struct nh_step nh_step;
typedef struct nh_map nh_map;
typedef struct nh_sum nh_sum;
typedef struct nh_pick nh_pick;
typedef struct nh_body nh_body;

/* How a step's result comes about. */
typedef enum {
    NH_INPUT,   /* from its arguments alone */
    NH_VIEW,    /* none: it shows its operand's storage */
    NH_OBSERVE, /* none: the trace keeps its operand as it is at that point */
    NH_MAP,     /* each element from one element of each operand */
    NH_SUM,     /* each element from a sum of terms */
    NH_PICK,    /* each element is one of its terms, or that term's position */
    NH_GATHER,  /* each element is a copy of one of an operand's; see nh_window */
    NH_PRODUCT, /* each element from a product of terms */
    NH_ORDER,   /* each line has the positions of its operand's line, from the best to the worst */
    NH_COMPOSITE, /* from a definition in other ops; see composite.h */
} nh_form;

/* How far a right implementation may be from the exact result. */
typedef enum {
    NH_EXACT,    /* not at all */
    NH_ROUNDED,  /* one correct rounding */
    NH_LIBRARY,  /* the contract's number of ULPs */
    NH_SUMMED,   /* a rounding for each term, in any order */
    NH_RESIDUAL, /* as far as leaves each equation a sum's error */
    NH_COMPOSED, /* as far as the ops of its definition allow */
} nh_error_class;

enum {
    NH_NOT_CALLED = 1 << 0,    /* it has syntax of its own, and no function by its name */
    NH_CASTS = 1 << 1,         /* it changes the dtype and nothing else */
    NH_ADDS = 1 << 2,          /* its operands can cancel or absorb one another */
    NH_MULTIPLIES = 1 << 3,    /* a zero operand gives a zero */
    NH_SELECTS = 1 << 4,       /* the result is one operand's value, and a zero may have any sign */
    NH_DISCRETE = 1 << 5,      /* it jumps, so the ideal run takes the trace's result */
    NH_WIDE_SCALARS = 1 << 6,  /* with an f16 or bf16 result, a 0-d operand is converted to f32 */
    NH_PERIODIC = 1 << 7,      /* a large operand takes as many bits of pi */
    NH_SHIFTS = 1 << 8,        /* it takes the largest term out of its exponentials */
    NH_MASKS_TO_ZERO = 1 << 9, /* where -Inf makes its formula NaN, some libraries give 0 */
    NH_WRAPS = 1 << 10,        /* it starts over at each multiple of its second operand */
    NH_TESTS_EQUALITY = 1 << 11,
    NH_RAISES = 1 << 12,         /* a negative first operand needs a whole second one */
    NH_IS_RECORDED = 1 << 13,    /* its result is its setting, and no backend is asked for it */
    NH_SQUASHES = 1 << 14,       /* kernels invert a sum that overflows for a tiny result */
    NH_DIVIDES = 1 << 15,        /* its last operand is a divisor */
    NH_COMPARES = 1 << 16,       /* it says how two operands are ordered */
    NH_COMMUTES = 1 << 17,       /* its two operands may trade places */
    NH_CLAMPS = 1 << 18,         /* the operands after its first are bounds, "min" or "max" */
    NH_NEVER_NEGATIVE = 1 << 19, /* whatever its operands */
    NH_KEEPS_POSITIVE = 1 << 20, /* it is negative only if an operand is */
    NH_CONSTANT = 1 << 21,       /* an input whose every element is args.number */
    NH_SEEDED = 1 << 22,         /* an input that is drawn from args.seed */
    NH_REINTERPRETS = 1 << 23,   /* its result is its operand's bits, in another dtype */
    NH_WIDENS_RANGE = 1 << 30,   /* it copies its first operand; the second is for envelopes */
};

/* What is particular to a composite. */
enum {
    NH_UNFUSED = 1 << 0,  /* usual kernels round each of its steps to its dtype */
    NH_HAS_TIES = 1 << 1, /* it is exact, but for a choice among equals that any kernel may make */
    NH_HAS_PRODUCTS = 1 << 2, /* libraries compute it as they do a matrix product */
    NH_MIXES_F32 = 1 << 3,    /* beside a half type, its optional operands may be f32 */
    NH_ON_PAIRS = 1 << 14,    /* it takes or gives complex numbers; see complex.h */
    NH_NORMWISE = 1 << 15,    /* its steps count as exact, and its last states its error */
};

typedef enum {
    NH_TAKES_OPERAND, /* a tensor or a number */
    NH_TAKES_TENSORS, /* a list of operands, which gives the same result if it is taken in parts */
    NH_TAKES_INDICES, /* an operand that says where the first is read */
    NH_TAKES_LABELS,  /* the same, or else probabilities */
    NH_TAKES_MASK,    /* an operand of bool */
    NH_TAKES_SCALE,   /* a number that becomes an operand, and is 1 if left out */
    NH_TAKES_FILL,    /* the same, but 0 */
    /* Attributes. Where the name is a plural, it takes one or a list. */
    NH_TAKES_INTEGER,
    NH_TAKES_INTEGERS,
    NH_TAKES_REAL,
    NH_TAKES_REALS,
    NH_TAKES_FLAG,
    NH_TAKES_FLAGS,
    NH_TAKES_TEXT,
    /* Settings. */
    NH_TAKES_SHAPE,  /* args.shape: a list, or the remaining arguments */
    NH_TAKES_DIMS,   /* args.shape: a dimension or a list of them */
    NH_TAKES_DIM,    /* args.shape: one dimension */
    NH_TAKES_DTYPE,  /* args.dtype */
    NH_TAKES_SIZES,  /* args.shape: sizes that are only checked */
    NH_TAKES_NUMBER, /* args.number */
    NH_TAKES_UPPER,
    NH_TAKES_KEEPDIM,
    NH_TAKES_SATURATE,
    NH_TAKES_ORDER_2, /* a norm's order, which must be 2 */
    NH_TAKES_ANY,     /* in a built-in function, which reads the argument itself */
} nh_parameter_kind;

/* Lists of these end with a NULL name. Operands, of any kind, are numbered in their order here. */
typedef struct {
    const char *name;
    nh_parameter_kind kind;
    bool optional;
    const char *words; /* may be NULL: the texts that an attribute takes, with spaces between */
} nh_parameter;

enum { NH_MAX_PARAMETERS = 12 };

/* Completes a step from its operands and arguments, or refuses them. */
typedef nh_status nh_rule(nh_step *step, nh_error *err);

/* Writes a composite in terms of its operands `x`, and returns the result. */
typedef const nh_step *nh_definition(nh_body *body, const nh_step *const *x);

typedef struct {
    const char *name;
    const nh_parameter *parameters;
    nh_form form;
    nh_error_class error_class;
    nh_rule *shape_rule; /* sets the layout, and which operand elements feed a result element */
    nh_rule *dtype_rule; /* sets the dtype, and the dtypes to which the operands are converted */

    const char *symbol; /* as an infix operator */
    unsigned traits;
    nh_cause nan; /* why a map gives NaN for numbers; its poles and domain are its kernel's */

    /* The kernel, by form. An input without one leaves its elements undefined. */
    nh_number (*typed)(const nh_step *step, int64_t index);
    const nh_map *map;
    const nh_sum *sum;
    const nh_pick *pick;
    nh_definition *define;
    const nh_map *estimate; /* may be NULL: a loop that stands in for an elementwise definition */

    /* Of a composite. */
    unsigned manner;
    int spatial_rank;   /* where rows that differ in it share a definition; otherwise 0 */
    const char *sample; /* may be NULL: its valid calls, as lib/case/sample.h draws them */
} nh_op_info;

extern const nh_op_info nh_ops[NH_OP_COUNT];

/* Whether the op computes new elements from operands. */
static inline bool nh_op_computes(const nh_op_info *op)
{
    return op->form >= NH_MAP;
}

/* Whether the case language has a function that is this row. */
static inline bool nh_op_is_called(const nh_op_info *op)
{
    return op->parameters && !(op->traits & NH_NOT_CALLED);
}

/* Whether a backend can have a kernel for it, and the fuzzer a use. */
static inline bool nh_op_has_kernels(const nh_op_info *op)
{
    return nh_op_computes(op) && nh_op_is_called(op) && !(op->traits & NH_IS_RECORDED);
}

/* Whether each call brings its own formula and parameters. */
static inline bool nh_op_is_fused(nh_op op)
{
    return op == NH_OP_FUSED;
}

/* Whether each element is a * b. */
static inline bool nh_op_multiplies_elements(const nh_op_info *op)
{
    return op->form == NH_MAP && (op->traits & (NH_MULTIPLIES | NH_DIVIDES)) == NH_MULTIPLIES;
}

static inline bool nh_op_multiplies_matrices(const nh_op_info *op)
{
    return op->form == NH_SUM && (op->traits & NH_MULTIPLIES);
}

static inline bool nh_parameter_is_operand(const nh_parameter *parameter)
{
    return parameter->kind <= NH_TAKES_FILL;
}

static inline bool nh_parameter_is_literal(const nh_parameter *parameter)
{
    return parameter->kind == NH_TAKES_SCALE || parameter->kind == NH_TAKES_FILL;
}

static inline bool nh_parameter_is_attribute(const nh_parameter *parameter)
{
    return parameter->kind >= NH_TAKES_INTEGER && parameter->kind <= NH_TAKES_TEXT;
}

static inline bool nh_op_takes_list(const nh_op_info *op)
{
    return op->parameters && op->parameters[0].kind == NH_TAKES_TENSORS;
}

/* Whether it has a parameter of that kind. */
bool nh_op_takes(const nh_op_info *op, nh_parameter_kind kind);

/* The op that an infix operator spells, or NH_OP_COUNT. */
nh_op nh_op_of_symbol(nh_word symbol);

#endif
