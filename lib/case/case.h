/* The case language: a program with `expect` and `print` lines. */
#ifndef NH_CASE_CASE_H
#define NH_CASE_CASE_H

#include "lib/program/program.h"

enum { NH_MAX_CASE_BYTES = 16 << 20, NH_MAX_NESTING = 200 };

/* The statements that gave a name its value: the last to bind it, and any that wrote through it
 * since. They are those with this name from number `first` to `last`. */
typedef struct {
    const char *name;
    int first, last;
} nh_assignment;

typedef enum {
    NH_EXPECT_EQUAL,  /* left, right */
    NH_EXPECT_TYPE,   /* left, dtype, shape */
    NH_EXPECT_FIRST,  /* kind, origin, causes, index */
    NH_EXPECT_TRACES, /* left, origin, causes */
    NH_EXPECT_NO,     /* kind, only_harmful */
    NH_EXPECT_CLEAN,
    NH_EXPECT_ERROR, /* wanted_refusal, refusal, refusal_message */
} nh_expectation_type;

/* Each type uses the fields listed with it. */
typedef struct {
    nh_expectation_type type;
    nh_loc loc;
    const char *backend; /* as written after `on`; NULL for the reference */

    const nh_step *left, *right; /* observations, but for NH_EXPECT_TYPE, which needs none */
    nh_dtype dtype;
    nh_shape shape;
    nh_kind kind;
    nh_assignment origin;
    nh_causes causes; /* any of these will do */
    bool has_index, only_harmful;
    nh_shape index;
    nh_status wanted_refusal, refusal; /* the second is NH_OK if the statement was accepted */
    const char *refusal_message;
} nh_expectation;

/* One argument of a print(), or one piece of an f-string. */
typedef struct {
    int statement;
    bool is_joined; /* to the one before, without a space */
    bool is_bare;   /* a 0-d tensor shows as a number, as in an f-string */
    nh_loc loc;
    const char *text;           /* for anything but a tensor */
    const nh_step *observation; /* for a tensor */
} nh_printed;

typedef struct nh_names nh_names;

typedef struct {
    nh_program program;
    nh_expectation *expectations;
    int expectation_count;
    nh_printed *printed;
    int printed_count;
    nh_names *names;
} nh_case;

/* May be zeroed. */
typedef struct {
    const nh_named_tensor *inputs; /* bound before the first statement */
    size_t input_count;
    const char *folder; /* where load() starts a relative path; if NULL, no file is ever opened */
    /* May be NULL. Refuses a misspelt name after `on`: skipped as unavailable, that line could
     * never fail. */
    nh_status (*check_backend)(const char *name, nh_error *err);
    bool is_never_analysed; /* as in nh_program */
} nh_parse_options;

/* Makes a file's bytes into terminated UTF-8 with "\n" line ends. It takes UTF-8 with or without a
 * mark, UTF-16, and CRLF or CR; any other byte becomes U+FFFD. */
nh_status nh_case_decode(const char **out, nh_word bytes, nh_arena *arena, nh_error *err);

/* `text` is decoded. The case lives in `arena`. */
nh_status nh_case_parse(nh_case *out, const char *text, const nh_parse_options *options,
                        nh_arena *arena, nh_error *err);

/* The tensor that a name has at the end of the case. */
nh_status nh_case_find(const nh_step **out, const nh_case *parsed, const char *name, nh_error *err);

/* As nh_case_find, for a name or any view of one that has elements, such as "x.T[0, -1]". It adds
 * the views to the program, so it comes before the run. */
nh_status nh_case_ask(const nh_step **out, nh_case *parsed, const char *question, nh_error *err);

typedef enum { NH_DECIMAL, NH_HEXADECIMAL /* several times as quick to write */ } nh_notation;

/* A program as a case that parses back to the same steps and bits. Names are not kept. */
nh_status nh_program_text(const char **out, const nh_program *program, nh_notation notation,
                          nh_arena *arena, nh_error *err);

/* A named step as its assignment, a write as that, and any other as an expression. Operands go by
 * their names, or are spelt out. False if that is too long, or takes a file's name. */
bool nh_step_text(nh_label *out, const nh_step *step);

typedef struct {
    const char *text;
    nh_named_tensor *tensors; /* that the text loads, for the caller to write beside it */
    int tensor_count;
} nh_export;

/* As nh_program_text in decimal, but large inputs are loaded from `file`, a name without quotes or
 * backslashes. */
nh_status nh_program_export(nh_export *out, const nh_program *program, const char *file,
                            nh_arena *arena, nh_error *err);

#endif
