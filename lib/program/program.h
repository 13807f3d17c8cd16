/* A straight-line tensor program. Steps enter only through nh_program_add, so every program is
 * valid, whether it was parsed, generated, mutated or reduced. */
#ifndef NH_PROGRAM_PROGRAM_H
#define NH_PROGRAM_PROGRAM_H

#include "lib/program/access.h"
#include "lib/program/op.h"
#include "lib/tensor/tensor.h"
#include "lib/tensor/view.h"

enum { NH_MAX_STEPS = 100000 }; /* literals, observations and inner steps aside */

/* What a step is for. Each role does less than the one before. */
typedef enum {
    NH_ROLE_PROGRAM,
    NH_ROLE_PRINTED,  /* inside print(): it does not count as reading a name */
    NH_ROLE_PROBED,   /* on the left of an expectation: nor does it raise events */
    NH_ROLE_EXPECTED, /* on the right: nor does a backend run it */
} nh_role;

enum { NH_MAX_FUSED_NAME = 64, NH_MAX_ARGUMENTS = 4096 };

/* What a fused op computes, in the case language. */
typedef struct {
    const char *name, *text;
    const char **parameters; /* what the text calls each argument; see nh_step_argument */
    int parameter_count;
} nh_formula;

/* An argument as it was given: a text, a number or a list of numbers. Of an optional operand it
 * only says whether there is one. */
typedef struct {
    bool is_given, is_list;
    int count;
    const nh_number *numbers;
    const char *text;
} nh_attribute;

/* The arguments that are not operands. Each op reads those that its parameters name. */
typedef struct {
    nh_shape shape; /* an input's or a view's; or an order of dimensions; or those to reduce */
    nh_dtype dtype;
    bool has_dtype, has_number, keepdim, saturate, upper;
    bool descending;    /* of an order */
    bool has_open_ties; /* of an order or a position: any of equal terms may come first */
    uint64_t seed;
    nh_number number;         /* a literal, a fill, a composite's setting, or an input's low end */
    nh_number high;           /* the high end of an input(); both ends are values of its dtype */
    const nh_number *numbers; /* one for each element, as typed */
    const void *data;         /* dense, in `dtype` */
    const nh_subscript *subscripts;
    int subscript_count;
    const nh_attribute *attributes; /* by parameter; NULL if none is given */
    const nh_formula *formula;
    int result;    /* which of its call's results the step is */
    bool compound; /* of an assignment: its operand is `target OP source`, as in x += y */
} nh_args;

/* What a built-in definition says of one of its steps, beyond the arithmetic. */
typedef struct {
    int64_t roundings;   /* that another way to compute it may add; in a sum, to each term */
    int64_t stored_sums; /* of a sum: usual kernels keep up to so many partial ones in the result */
    bool may_be_stored;  /* usual kernels round it to the composite's dtype */
    bool is_shift;       /* it is the largest term, and serves only as a shift that cancels */
    bool is_anchor;      /* it is a floor, and the steps after it hold for the number above too */
    bool loses_infinity; /* usual kernels rearrange it, and may give NaN where it is infinite */
    bool is_open_unless_finite; /* where it may be a NaN or an Inf, it may be anything */
    bool has_any_order;  /* it ends a chain of products, which kernels may take in another order */
    bool stays_wide;     /* it is a result, and has f32 where the composite has a half type */
    bool is_kept;        /* a judge reads its elements and its operands */
    bool is_convolution; /* of its composite's first two operands; its second factor is the input */
    bool is_scale;       /* of a quantised product, which kernels apply in any order */
    bool is_quantised;   /* it is such a product */
    int64_t fp8_run;     /* of its terms, how many a tensor core for fp8 may add in one sum */
} nh_hints;

struct nh_step {
    /* Given to nh_program_add. */
    nh_op op;
    nh_role role;
    const nh_step *operands[NH_MAX_OPERANDS]; /* NULL after the last */
    const nh_step *target;                    /* the view that an assignment writes through */
    nh_args args;
    nh_hints hints;
    nh_loc loc;
    const char *name; /* that the statement assigns, or NULL */
    int statement;    /* counts from 1; 0 in a program that was not parsed */
    bool is_named;    /* this step's result is the name's value, and not a part of it */
    bool is_output;   /* its value at the end of the program is one of the results */

    bool is_inner;       /* part of the definition of a later composite */
    bool is_hidden;      /* and that is a built-in one, so no report shows it */
    bool has_spare_bits; /* and that is narrower than f64, so its last bits do not matter */

    /* Derived. */
    bool is_complex;  /* its last dimension has the parts; see complex.h */
    bool has_indices; /* it, or one of its inner steps, reads an operand where another says */
    int index;
    int operand_count;
    nh_dtype dtype;
    nh_dtype converted[NH_MAX_OPERANDS]; /* the dtype in which the op takes each operand */
    nh_layout layout;                    /* of the result, in the storage */
    const nh_step *storage;              /* itself, unless it is a view */
    nh_access access;
    /* A composite has a step for each of its results. They are consecutive, and share the inner
     * steps before them. */
    int result_count;
    int first_inner;     /* the index of the first; in one of them, of its outermost composite's */
    const nh_step *body; /* the inner step that gives this result */
    double inner_work;   /* of a composite's inner steps together */
    int64_t first_element; /* every element that a program makes has a number, in step order */
    int64_t element_count;
    double work, bytes; /* its parts of the program's */
};

/* Starts as (nh_program){.arena = arena}. Restoring an earlier copy undoes later additions. */
typedef struct {
    nh_arena *arena;
    nh_step **steps;
    int count;
    int counted_steps;      /* toward NH_MAX_STEPS */
    int64_t element_count;  /* made by all steps */
    double work;            /* elements read or made, each term counted */
    double bytes;           /* an estimate of what a run with its analysis holds */
    bool is_never_analysed; /* so that estimate is no ground for a refusal */
} nh_program;

/* Checks `draft` and appends it. Whatever it points to must outlive the program. */
nh_status nh_program_add(const nh_step **out, nh_program *program, const nh_step *draft,
                         nh_error *err);

/* The same for a fused step or an op that takes a list, with any number of operands, which `draft`
 * does not have yet. */
nh_status nh_program_add_call(const nh_step **out, nh_program *program, const nh_step *draft,
                              const nh_step *const *operands, int count, nh_error *err);

/* Appends a number as a step of its own. */
nh_status nh_program_add_literal(const nh_step **out, nh_program *program, nh_number number,
                                 nh_error *err);

/* Starts `out` with the first `count` steps of `program`, or those before its first composite,
 * `print` or `expect`. They are not copied, so neither program's may be changed afterwards. */
nh_status nh_program_share(nh_program *out, const nh_program *program, int count, nh_arena *arena,
                           nh_error *err);

/* The step that made an element. */
const nh_step *nh_program_maker(const nh_program *program, int64_t element);

static inline const nh_op_info *nh_step_op(const nh_step *step)
{
    return &nh_ops[step->op];
}

static inline const nh_shape *nh_step_shape(const nh_step *step)
{
    return &step->layout.shape;
}

/* Whether its op has any of these traits. */
static inline bool nh_step_has(const nh_step *step, unsigned traits)
{
    return nh_step_op(step)->traits & traits;
}

/* A bare number, which takes its dtype from the op that reads it. */
static inline bool nh_step_is_literal(const nh_step *step)
{
    return step->op == NH_OP_LITERAL;
}

/* A tensor whose every element is args.number. */
static inline bool nh_step_is_filled(const nh_step *step)
{
    return nh_step_has(step, NH_CONSTANT) && !nh_step_is_literal(step);
}

/* An input whose elements are args.numbers. */
static inline bool nh_step_is_listed(const nh_step *step)
{
    return step->op == NH_OP_TENSOR;
}

/* An input whose numbers stand in the case, and may not fit its dtype. */
static inline bool nh_step_is_typed_in(const nh_step *step)
{
    return nh_step_has(step, NH_CONSTANT) || nh_step_is_listed(step);
}

/* An input whose elements came from outside the case, as args.data. */
static inline bool nh_step_is_loaded(const nh_step *step)
{
    return step->op == NH_OP_LOAD;
}

/* An input that may take any values from args.number to args.high. */
static inline bool nh_step_has_range(const nh_step *step)
{
    return step->op == NH_OP_INPUT;
}

/* A view by args.subscripts. */
static inline bool nh_step_is_subscript(const nh_step *step)
{
    return step->op == NH_OP_INDEX;
}

/* A view that stretches its operand to args.shape. */
static inline bool nh_step_is_expansion(const nh_step *step)
{
    return step->op == NH_OP_EXPAND;
}

/* It only holds the operands that a later step has no room for. */
static inline bool nh_step_is_list(const nh_step *step)
{
    return step->op == NH_OP_LIST;
}

static inline bool nh_step_is_clone(const nh_step *step)
{
    return step->op == NH_OP_CLONE;
}

/* It stands for an op that nanhound lacks, whose result was recorded. */
static inline bool nh_step_is_opaque(const nh_step *step)
{
    return step->op == NH_OP_OPAQUE;
}

/* a / b, not rounded to a whole number. */
static inline bool nh_step_is_quotient(const nh_step *step)
{
    return nh_step_has(step, NH_DIVIDES) && !nh_step_has(step, NH_DISCRETE) &&
           step->operand_count == 2;
}

static inline bool nh_step_multiplies_matrices(const nh_step *step)
{
    return nh_op_multiplies_matrices(nh_step_op(step));
}

/* alpha * a @ b + beta * c, whose operands are a, b, c, alpha and beta. */
static inline bool nh_step_is_scaled_product(const nh_step *step)
{
    return nh_step_multiplies_matrices(step) && step->operand_count > 2;
}

/* Operand i of a call that may have more than a step holds, or NULL after the last. */
const nh_step *nh_step_argument(const nh_step *step, int i);

/* The attribute for its op's parameter of that name. If there is none, it was not given. */
const nh_attribute *nh_step_attribute(const nh_step *step, const char *name);

/* The parameter that gives a step its operand k. */
const nh_parameter *nh_operand_parameter(const nh_step *step, int k);

/* Whether a call gives operand k by its place, and not by its name. */
bool nh_operand_is_positional(const nh_step *step, int k);

/* Of two steps of one op. */
bool nh_have_same_attributes(const nh_step *a, const nh_step *b);

/* Makes `draft` the as_strided of `source` that has this layout. */
nh_status nh_draft_strided(nh_step *draft, const nh_step *source, const nh_layout *layout,
                           nh_arena *arena, nh_error *err);

/* Gives a draft the integers, or the one integer, of its parameter of that name. */
nh_status nh_draft_give(nh_step *draft, const char *name, const int64_t *values, int count,
                        nh_arena *arena, nh_error *err);

/* Whether it is a composite whose inner steps are in f64, so that its reference is their ideal
 * value. Any other composite has the very result of its body. */
static inline bool nh_step_is_widened(const nh_step *step)
{
    return step->body && !step->args.formula && nh_step_op(step)->error_class != NH_EXACT &&
           nh_is_float(step->dtype);
}

/* Whether it is a composite that rounds nothing. */
static inline bool nh_step_is_exact_composite(const nh_step *step)
{
    return step->body && nh_step_op(step)->error_class == NH_EXACT;
}

/* Whether it orders its lines, or has their elements in that order. */
static inline bool nh_step_sorts(const nh_step *step)
{
    return nh_step_op(step)->form == NH_ORDER || step->access.window.is_sorted;
}

/* An integer that may be any from its first operand to its second, where the reference takes the
 * second. */
static inline bool nh_step_is_open(const nh_step *step)
{
    return nh_step_op(step)->form == NH_MAP && step->args.has_open_ties;
}

/* Whether operand k says where a gather reads. */
static inline bool nh_operand_is_indices(const nh_step *step, int k)
{
    return step->access.window.has_indices && k == step->access.window.sources;
}

/* Of a draft, before `operand_count` is derived. */
int nh_count_operands(const nh_step *step);

/* Derives `element_count` and `work` from the layout and the access. */
void nh_step_measure(nh_step *step);

/* How many elements the step makes: none for a view or an observation. */
static inline int64_t nh_step_element_count(const nh_step *step)
{
    return step->element_count;
}

/* The elements that it reads or makes, each term counted. */
static inline double nh_step_work(const nh_step *step)
{
    return step->work;
}

/* What a backend has to do for it: that, and the work of its definition. */
static inline double nh_call_work(const nh_step *step)
{
    return nh_step_work(step) + step->inner_work;
}

/* Whether a backend is asked to run the step. Inputs, views and writes are the runner's. */
static inline bool nh_step_is_judged(const nh_step *step)
{
    return nh_op_computes(nh_step_op(step)) && !step->target && !step->is_inner &&
           step->role != NH_ROLE_EXPECTED && !(nh_step_op(step)->traits & NH_IS_RECORDED);
}

/* The same, but only the first of a call's results counts. */
static inline bool nh_step_is_call(const nh_step *step)
{
    return nh_step_is_judged(step) && step->args.result == 0;
}

/* The one op of a fused step's formula, which is then judged as that op; otherwise NULL. */
const nh_step *nh_step_sole_op(const nh_program *program, const nh_step *step);

/* The step's loops over operands that lie in `layouts`; offsets count from each one's origin. */
void nh_step_walk(nh_walk *out, const nh_step *step, const nh_layout *layouts);

#endif
