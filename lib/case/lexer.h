/* Tokens, one at a time. A lexer is a plain value, so a copy of it looks ahead. */
#ifndef NH_CASE_LEXER_H
#define NH_CASE_LEXER_H

#include "lib/tensor/scalar.h"

typedef enum {
    NH_TOKEN_END,
    NH_TOKEN_BREAK, /* a newline outside brackets, or ';' */
    NH_TOKEN_NAME,
    NH_TOKEN_NUMBER,
    NH_TOKEN_STRING, /* its text has the quotes, and any f or r before them */
    NH_TOKEN_SYMBOL,
    NH_TOKEN_BAD,
} nh_token_type;

typedef struct {
    nh_token_type type;
    nh_word text;
    nh_loc loc;
    nh_number number;
    bool is_imaginary;   /* the number has a j after it */
    const char *problem; /* of a bad token: what is wrong with its text */
} nh_token;

typedef struct {
    nh_token token; /* the current one */
    const char *at; /* just after it */
    nh_loc loc;     /* of `at` */
    int open_brackets;
} nh_lexer;

nh_lexer nh_lexer_start(const char *text);
void nh_lexer_advance(nh_lexer *lexer);

/* The token after the current one. */
nh_token nh_lexer_peek(const nh_lexer *lexer);

/* Moves `at` and `loc` forward without reading tokens. */
void nh_lexer_pass(nh_lexer *lexer, const char *until);

/* What stands between a string's quotes. */
nh_word nh_string_body(const nh_token *token);

static inline bool nh_string_is_formatted(const nh_token *token)
{
    return token->type == NH_TOKEN_STRING && (*token->text.start | 0x20) == 'f';
}

/* Whether all of `text` is a number, such as "1e-3" or "-inf", in any locale. */
bool nh_read_real(double *out, const char *text);

/* Whether a name or a symbol is spelt `text`. */
static inline bool nh_token_is(const nh_token *token, const char *text)
{
    return nh_word_is(token->text, text);
}

#endif
