/* The kinds of bad element, and the causes that each can have. */
#ifndef NH_PROGRAM_CAUSE_H
#define NH_PROGRAM_CAUSE_H

#include "lib/base/text.h"

typedef enum {
    NH_KIND_NAN,
    NH_KIND_INF,
    NH_KIND_ZERO,
    NH_KIND_WRAP,
    NH_KIND_UNDEFINED,
    NH_KIND_IMPRECISE,
    NH_KIND_BROADCAST,
    NH_KIND_COUNT
} nh_kind;

typedef enum {
    NH_NAN_DOMAIN, /* first, so that it is an op's default */
    NH_NAN_INPUT,
    NH_NAN_ZERO_OVER_ZERO,
    NH_NAN_INF_OVER_INF,
    NH_NAN_INF_MINUS_INF,
    NH_NAN_ZERO_TIMES_INF,
    NH_NAN_EMPTY,
    NH_NAN_OVERFLOW,
    NH_NAN_BACKEND,
    NH_INF_INPUT,
    NH_INF_OVERFLOW,
    NH_INF_DIVIDE_BY_ZERO,
    NH_INF_BACKEND,
    NH_ZERO_UNDERFLOW,
    NH_ZERO_TRUNCATION,
    NH_ZERO_WRAP,
    NH_ZERO_CANCELLATION,
    NH_ZERO_OVER_INF,
    NH_ZERO_TIMES_ZERO,
    NH_ZERO_EMPTY,
    NH_ZERO_BACKEND,
    NH_WRAP_OVERFLOW,
    NH_UNDEFINED_UNINITIALIZED,
    NH_UNDEFINED_DIVIDE_BY_ZERO,
    NH_UNDEFINED_OUT_OF_RANGE,
    NH_UNDEFINED_OVERLAP,
    NH_UNDEFINED_INDEX,
    NH_IMPRECISE_CANCELLATION,
    NH_IMPRECISE_ABSORPTION,
    NH_IMPRECISE_ROUNDING,
    NH_IMPRECISE_BACKEND,
    NH_BROADCAST_OUTER,
    NH_CAUSE_COUNT
} nh_cause;

/* A set of causes, one bit each. */
typedef uint32_t nh_causes;
_Static_assert(NH_CAUSE_COUNT <= 32, "nh_causes has a bit for each cause");

static inline nh_causes nh_cause_bit(nh_cause cause)
{
    return (nh_causes)1 << cause;
}

typedef struct {
    nh_kind kind;
    const char *name; /* causes of different kinds may share one */
    const char *remedy;
} nh_cause_info;

extern const char *const nh_kind_names[NH_KIND_COUNT];
extern const nh_cause_info nh_cause_table[NH_CAUSE_COUNT];

bool nh_kind_find(nh_kind *out, nh_word name);
nh_causes nh_causes_of_kind(nh_kind kind);
nh_causes nh_causes_named(nh_word name);

#endif
