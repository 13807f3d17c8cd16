/* A call as it was written, on its way to a row of the op table or to a built-in. */
#ifndef NH_CASE_CALL_H
#define NH_CASE_CALL_H

#include "lib/case/parser.h"

typedef struct {
    nh_word keyword; /* in its usual spelling; of length 0 for a positional argument */
    nh_word written; /* the keyword as the text has it */
    nh_loc loc;
    nh_value value;
} nh_argument;

typedef struct {
    nh_word name; /* in its usual spelling */
    nh_word written;
    nh_loc loc;
    const char *module;     /* that stood before the dot, or "" */
    nh_argument *arguments; /* the positional ones first, a method's receiver before all */
    int count;
    bool is_method;
    bool is_attribute;  /* written without brackets */
    bool is_numpy;      /* it is of NumPy's interface, or has its axis= */
    bool follows_numpy; /* a function of NumPy's, or a method of its array */
} nh_call_site;

/* call_site.c */
nh_status nh_call_push(nh_call_site *site, nh_parser *parser, nh_argument given);
nh_status nh_call_give(nh_call_site *site, nh_parser *parser, const char *keyword, nh_value value);

/* The argument with that keyword, or at that position; NULL if there is none. */
enum { NH_BY_KEYWORD = -1 };
nh_argument *nh_call_find(const nh_call_site *site, const char *keyword, int position);

/* Its value, or None. The second also removes it, which moves those after it up. */
nh_value nh_call_peek(const nh_call_site *site, const char *keyword, int position);
nh_value nh_call_take(nh_call_site *site, const char *keyword, int position);

/* call.c: calls the function of the site's name, which must exist, with the arguments as they
 * stand. */
nh_status nh_call_plainly(nh_value *out, nh_parser *parser, const nh_call_site *site);

/* dialects.c: as nh_call_plainly, but first makes the site mean what it does in PyTorch or NumPy,
 * or refuses it. */
nh_status nh_call_as_written(nh_value *out, nh_parser *parser, nh_call_site *site);

typedef nh_status nh_dialect(nh_value *out, nh_parser *parser, nh_call_site *site);

/* aten.c: the same for the functions whose arguments are in another order or form than their ops'.
 */
nh_dialect nh_call_addmm, nh_call_aten_softmax, nh_call_copy, nh_call_einsum, nh_call_embedding,
    nh_call_embedding_bag, nh_call_aten_embedding_bag, nh_call_empty_strided, nh_call_resize,
    nh_call_cdist, nh_call_adaptive_pool, nh_call_fill, nh_call_index, nh_call_index_put,
    nh_call_max_pool, nh_call_repeat, nh_call_scatter, nh_call_joining_scatter,
    nh_call_stateless_norm, nh_call_windows;

/* An index without elements may have any dtype in a gather or a scatter. */
nh_status nh_accept_empty_index(nh_parser *parser, nh_call_site *site);

/* complex.c */
nh_dialect nh_call_complex, nh_call_fftshift;

/* attributes.c: gives the draft an attribute, or notes that it has an optional operand. */
nh_status nh_take_attribute(nh_step *draft, nh_parser *parser, const nh_parameter *parameter,
                            const nh_value *value);

/* formula.c */
nh_status nh_call_fused(nh_value *out, nh_parser *parser, const nh_call_site *site);

/* spellings.c */
nh_word nh_usual_function(nh_word written);
nh_word nh_usual_keyword(nh_word function, nh_word written);
bool nh_keyword_is_ignored(nh_word keyword);
void nh_describe_unknown_function(nh_error *err, const nh_call_site *site);

/* x.view(dtype). With `packs`, e2m1 has 4 bits, as in PyTorch, and not NumPy's 8. */
nh_status nh_view_bits(nh_value *out, nh_parser *parser, const nh_step *source, nh_dtype to,
                       bool packs, nh_loc loc);

/* Calls a function by its own name, with these positional arguments. */
nh_status nh_call_named(nh_value *out, nh_parser *parser, const char *name,
                        const nh_value *arguments, int count);
#define NH_CALL(out, parser, name, ...)                                                            \
    nh_call_named(out, parser, name, (nh_value[]){__VA_ARGS__},                                    \
                  NH_COUNT(((nh_value[]){__VA_ARGS__})))

/* counted.c */
nh_dialect nh_call_narrow_at, nh_call_nonzero, nh_call_one_hot, nh_call_repeat_interleave;

/* The places where the tensor is not zero, as a vector for each of its dimensions. */
nh_status nh_mask_indices(nh_value *out, nh_parser *parser, nh_value mask);

#endif
