/* What the parser's files share. It works in one pass: each grammar rule returns a value, and adds
 * the steps that compute it to the program. */
#ifndef NH_CASE_PARSER_H
#define NH_CASE_PARSER_H

#include "lib/base/random.h"
#include "lib/case/case.h"
#include "lib/case/lexer.h"
#include "lib/tensor/complex.h"

typedef struct nh_value nh_value;

struct nh_value {
    enum {
        NH_VALUE_NONE, /* Python's None, and an argument left out */
        NH_VALUE_NUMBER,
        NH_VALUE_TENSOR,
        NH_VALUE_LIST,
        NH_VALUE_DTYPE,
        NH_VALUE_STRING,
        NH_VALUE_MODULE,  /* such as torch or np, which may stand before a function */
        NH_VALUE_COMPLEX, /* a number such as 2 + 3j */
    } type;
    nh_loc loc;
    bool is_numpy; /* a module of NumPy's, or an array that comes of one */
    union {
        nh_number number;
        double parts[2];
        const nh_step *tensor; /* of a complex one, the outward step; see complex.c */
        struct {
            const nh_value *items;
            int count;
            int depth;      /* 1 if it holds no list */
            int32_t leaves; /* at any depth, shared lists counted each time; saturates */
        } list;
        nh_dtype dtype;
        const char *string; /* also a module's name */
    };
};

typedef struct nh_binding nh_binding;

struct nh_binding {
    const char *name;
    nh_value value;
    int statement; /* that bound it */
    nh_binding *next_in_bucket, *older;
};

struct nh_names {
    nh_binding **buckets;
    size_t bucket_count; /* a power of two */
    nh_binding *newest;
};

typedef struct nh_loaded_file nh_loaded_file;

/* Where the draws without a seed= stand. PyTorch and NumPy each have a generator. */
typedef struct {
    nh_random generators[2];
    uint64_t first; /* what the case's first draw got from its generator */
    bool has_drawn;
} nh_draws;

typedef struct {
    nh_lexer lexer;
    nh_case *out;
    const nh_parse_options *options;
    nh_arena *arena;
    nh_error *err;
    int depth;
    bool is_in_formula;
    nh_value latest;   /* of the last statement, if that was a binding or an expression */
    int chosen_inputs; /* the calls of input() so far */
    nh_draws draws;
    nh_label numpy_imports; /* the words of each "from numpy import", between spaces */
    nh_loaded_file *files;  /* that load() has opened */

    /* Of the statement being parsed; every step gets them. */
    int statement;
    const char *name;
    nh_role role;

    /* How the statement before it ended, for `expect error`. */
    bool follows_statement;
    nh_status refusal;
    const char *refusal_message;
} nh_parser;

/* Whether `expect error` can catch it. A form that PyTorch has and nanhound lacks is outside the
 * language, so it is NH_BAD_SYNTAX and never one of these. */
static inline bool nh_is_refusal(nh_status status)
{
    return status == NH_BAD_SHAPE || status == NH_BAD_DTYPE || status == NH_BAD_VALUE;
}

/* names.c */
nh_status nh_names_new(nh_names **out, size_t most_names, nh_arena *arena, nh_error *err);
nh_binding *nh_names_find(const nh_names *names, nh_word name);
nh_status nh_names_bind(nh_parser *parser, nh_word name, nh_value value);

/* What a name means: a binding, a constant, a module or a dtype. One after the dot of `module`,
 * which may be NULL, is never a binding. */
nh_status nh_names_look_up(nh_value *out, nh_parser *parser, const nh_token *name,
                           const char *module);

/* As nh_dtype_find, but `float` and `int` are Python's, of 64 bits, and not torch's, of 32. */
bool nh_python_dtype_find(nh_dtype *out, nh_word name);

/* The module that Python knows by this name, or one that has every function. */
nh_value nh_module_named(nh_word name);

/* Inline, since each number of a long list meets some thirty of these. */
static inline bool nh_parser_at(const nh_parser *parser, const char *text)
{
    return nh_token_is(&parser->lexer.token, text);
}

static inline bool nh_parser_accept(nh_parser *parser, const char *text)
{
    if (!nh_parser_at(parser, text))
        return false;
    nh_lexer_advance(&parser->lexer);
    return true;
}

/* parser.c */
bool nh_parser_at_statement_end(const nh_parser *parser);
nh_status nh_parser_require(nh_parser *parser, const char *text);
void nh_parser_describe_unexpected(nh_parser *parser, const char *wanted);
#define nh_parser_unexpected(parser, wanted)                                                       \
    (nh_parser_describe_unexpected(parser, wanted), NH_BAD_SYNTAX)

/* Requires the bracket that closes the one at `opener`. */
nh_status nh_parser_close(nh_parser *parser, const nh_token *opener);

/* Passes over the tokens before the end of the statement. */
void nh_parser_skip_statement(nh_parser *parser);

/* A terminated copy that lives as long as the case. */
nh_status nh_parser_keep(const char **out, nh_parser *parser, nh_word text);

/* Adds `draft`, at `loc`, to the current statement. */
nh_status nh_parser_add(nh_value *out, nh_parser *parser, nh_step *draft, nh_loc loc);

/* The same, as nh_program_add_call does. A call with several results gives a list. */
nh_status nh_parser_add_call(nh_value *out, nh_parser *parser, nh_step *draft,
                             const nh_step **operands, int count, nh_loc loc);
/* Refuses an input that would pass a limit, before its elements are made or read. */
nh_status nh_parser_check_room(nh_parser *parser, nh_dtype dtype, const nh_shape *shape,
                               nh_loc loc);

void nh_parser_mark_output(nh_parser *parser, const nh_step *step);

/* Keeps a tensor as it is at this point of the program. */
nh_status nh_parser_observe(const nh_step **out, nh_parser *parser, const nh_value *value);

/* value.c: each takes a value as something, or says why it is not that. */
const char *nh_value_noun(const nh_value *value);
nh_label nh_value_label(const nh_value *value);
nh_status nh_value_list(nh_value *out, nh_parser *parser, const nh_value *items, int count);
nh_status nh_value_of_shape(nh_value *out, nh_parser *parser, const nh_shape *shape);
nh_status nh_value_integer(int64_t *out, nh_parser *parser, const nh_value *value);
nh_status nh_value_flag(bool *out, nh_parser *parser, const nh_value *value);
nh_status nh_value_number(nh_number *out, nh_parser *parser, const nh_value *value);
nh_status nh_value_real(double *out, nh_parser *parser, const nh_value *value);
nh_status nh_value_dtype(nh_dtype *out, nh_parser *parser, const nh_value *value);
nh_status nh_value_shape(nh_shape *out, nh_parser *parser, const nh_value *value);
nh_status nh_value_operand(const nh_step **out, nh_parser *parser, const nh_value *value);

/* As tensor(value, dtype) does; `dtype` may be None, and floats then get `usual_float`. */
nh_status nh_value_tensor(nh_value *out, nh_parser *parser, const nh_value *value,
                          const nh_value *dtype, nh_dtype usual_float);

/* Python's list + list and list * count. */
nh_status nh_value_join(nh_value *out, nh_parser *parser, nh_value list, nh_value other);

static inline nh_value nh_integer_value(int64_t integer, nh_loc loc)
{
    return (nh_value){NH_VALUE_NUMBER, loc, .number = nh_integer_number(integer)};
}

/* numbers.c: an op on numbers alone, as Python computes it. `x` has the op's operands. */
nh_status nh_fold(nh_value *out, nh_parser *parser, nh_op op, const nh_number *x, nh_loc loc);

/* complex.c */
nh_status nh_value_of_step(nh_value *out, nh_parser *parser, const nh_step *step, nh_loc loc);
nh_status nh_complex_literal(const nh_step **out, nh_parser *parser, const nh_value *value);

/* The step that an outward one stands for; any other is itself. */
static inline const nh_step *nh_program_step(const nh_case *parsed, const nh_step *step)
{
    return nh_is_complex(step->dtype) ? parsed->program.steps[step->index] : step;
}

/* The same for the operands of `draft`, with complex numbers made tensors. */
nh_status nh_take_program_steps(const nh_step **operands, int count, nh_parser *parser,
                                const nh_step *draft, nh_loc loc);

/* That, and the conversions that a cast or a write needs. */
nh_status nh_prepare_complex_draft(nh_step *draft, nh_parser *parser, nh_loc loc);

/* A complex tensor whose `args.numbers` are its parts. */
nh_status nh_parser_add_pairs(nh_value *out, nh_parser *parser, nh_args args, nh_loc loc);

/* Replaces a complex tensor with a view of its real part (0) or its imaginary one (1). */
nh_status nh_parser_take_part(nh_value *value, nh_parser *parser, int which, nh_loc loc);

/* As nh_fold, where a number is complex. `right` may be NULL. */
nh_status nh_fold_complex(nh_value *out, nh_parser *parser, nh_op op, const nh_value *left,
                          const nh_value *right, nh_loc loc);

/* numpy.c: as nh_parser_add, with NumPy's promotion. With `has_pythons_float`, an f64 without
 * dimensions stands for a number, as from item(). */
nh_status nh_parser_add_as_numpy(nh_value *out, nh_parser *parser, nh_step draft,
                                 bool has_pythons_float, nh_loc loc);

/* Adds an operator by the rules of the library that its two `sides` come from. The second may be
 * NULL. */
nh_status nh_parser_add_operator(nh_value *out, nh_parser *parser, nh_step draft,
                                 const nh_value *const *sides, nh_loc loc);

/* statement.c: to the end of the text. */
nh_status nh_parse_statements(nh_parser *parser);

/* expression.c */
nh_status nh_parse_expression(nh_value *out, nh_parser *parser);
nh_status nh_parse_operand(nh_value *out, nh_parser *parser); /* stops at a comparison */
nh_status nh_parse_bracketed(nh_value *out, nh_parser *parser);
nh_status nh_parse_string(const char **out, nh_parser *parser);
nh_status nh_apply_operator(nh_value *out, nh_parser *parser, nh_op op, nh_value left,
                            const nh_value *right, nh_loc loc);

/* subscript.c: `value` is what stands before the '[', and then the result. */
nh_status nh_parse_subscripts(nh_value *value, nh_parser *parser);

/* indices.c: `given` has a tensor, a list or None for each axis of `value`, which becomes the
 * result. */
nh_status nh_index(nh_value *value, nh_parser *parser, const nh_value *given, nh_loc loc);

/* A mask stands for as many subscripts as it has dimensions. */
int nh_dimensions_indexed(const nh_value *index);

nh_status nh_index_put(nh_value *value, nh_parser *parser, const nh_value *given,
                       const nh_value *source, bool accumulates, nh_loc loc);

/* call.c: the parser is at the '('. `receiver` is what stood before the dot, or NULL. */
nh_status nh_parse_call(nh_value *out, nh_parser *parser, const nh_token *name,
                        const nh_value *receiver);

/* builtins/: the functions that are not rows of the op table. */
typedef struct nh_builtin nh_builtin;

typedef struct {
    nh_parser *parser;
    const nh_builtin *builtin;
    const nh_value *arguments; /* by parameter */
    nh_loc loc;
    bool is_numpy;      /* it is of NumPy's interface, or has its axis= */
    bool follows_numpy; /* and has its defaults too, unlike JAX */
    bool is_bare;       /* with no dot before it, so that float and max are Python's own */
} nh_builtin_call;

typedef nh_status nh_builtin_function(nh_value *out, const nh_builtin_call *call);

struct nh_builtin {
    const char *name;
    const nh_parameter *parameters;
    nh_builtin_function *call;
    int variant;       /* tells apart the names that share a function */
    bool is_attribute; /* written without brackets, as x.T is */
};

extern const nh_builtin nh_builtins[]; /* ends with a NULL name */

/* write.c: the parser is past the target of "=" or "+=", which starts with the token `first`. */
bool nh_parser_at_write(const nh_parser *parser);
nh_status nh_parse_write(nh_parser *parser, const nh_token *first, const nh_value *target);

/* The same for `view` by tensors, as in x[i] = y and x[mask] = 0. */
nh_status nh_parse_indexed_write(const nh_value *view, nh_parser *parser, const nh_value *indices,
                                 nh_loc loc);

/* x.add_(y) and its kin. The parser is at the '(', and `target` is also the result. */
bool nh_names_in_place_op(const nh_token *name);
nh_status nh_parse_in_place(const nh_value *target, nh_parser *parser, const nh_token *name);

/* With `compound`, `source` is the result of an operator on `target`. */
nh_status nh_parser_write(nh_parser *parser, const nh_value *target, const nh_value *source,
                          bool compound, nh_loc loc);

/* show.c: the parser is at the word `print`. */
nh_status nh_parse_print(nh_parser *parser);

/* expect.c: the parser is past the word `expect`. */
nh_status nh_parse_expectation(nh_parser *parser, nh_loc loc);

#endif
