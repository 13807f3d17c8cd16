/* An envelope is the set of values, NaN and Inf included, that some implementation within a
 * contract could return for one element, given the operands that the backend itself had. */
#ifndef NH_VERDICTS_ENVELOPE_H
#define NH_VERDICTS_ENVELOPE_H

#include "lib/backends/contract.h"
#include "lib/parallel/vectors.h"
#include "oracles/verdicts/sums/usual.h"

/* Why a value other than the reference's is legal. */
typedef enum {
    NH_BY_ROUNDING,
    NH_BY_NARROWED_SCALAR,
    NH_BY_DOUBLE_ROUNDING,
    NH_BY_EXTENDED,
    NH_BY_SATURATION,
    NH_BY_FLUSH,
    NH_BY_INTERMEDIATE,
    NH_BY_ZERO_SCALE,
    NH_BY_UNSPECIFIED,
    NH_BY_ZERO_SIGN,
    NH_BY_CHOICE,
    NH_ALLOWANCE_COUNT
} nh_allowance;

typedef struct {
    const char *id;
    const char *text;
    bool always_diverges; /* otherwise only if it changes whether the value is NaN, Inf or zero */
} nh_allowance_info;

extern const nh_allowance_info nh_allowances[NH_ALLOWANCE_COUNT];

/* The values from `low` to `high`, which may be infinite; or NaN, if they are NaN. A long double
 * holds a value of any dtype exactly. */
typedef struct {
    long double low, high;
    nh_allowance allowance;
} nh_span;

enum { NH_MAX_SPANS = 16 };

/* A value is explained by the first span that holds it. */
typedef struct {
    int count;
    bool inconclusive; /* too wide for a value inside it to mean anything */
    bool nan_is_usual;
    nh_span spans[NH_MAX_SPANS];
    /* What a sum could come to if nothing on the way left the accumulator's range. */
    long double in_range_low, in_range_high;
    /* What the contract gives in practice. A legal value beyond this is suspect. */
    long double usual_low, usual_high;
} nh_envelope;

void nh_envelope_allow(nh_envelope *envelope, long double low, long double high,
                       nh_allowance allowance);

/* Allows what the real numbers from `low` to `high` round to in `dtype`, a float: Inf or e4m3's NaN
 * past its range, and zero in place of a subnormal if the contract flushes. */
void nh_envelope_allow_rounded(nh_envelope *envelope, long double low, long double high,
                               nh_allowance allowance, nh_dtype dtype, const nh_contract *contract);

void nh_envelope_allow_anything(nh_envelope *envelope, nh_allowance allowance);

/* Allows the largest value of `dtype`, a float, in place of each infinity that is allowed. */
void nh_envelope_allow_saturated(nh_envelope *envelope, nh_dtype dtype);

const nh_span *nh_envelope_find(const nh_envelope *envelope, long double value);

bool nh_envelope_is_usual(const nh_envelope *envelope, long double value);

/* Whether `value` would be neither a violation nor suspect. */
bool nh_envelope_admits(const nh_envelope *envelope, long double value);

/* Whether it admits zero or twice `reference`, where that is a number other than zero. */
bool nh_envelope_admits_gross_error(const nh_envelope *envelope, long double reference);

/* Why `value`, which `span` holds, is legal. */
nh_allowance nh_envelope_allowance(const nh_envelope *envelope, const nh_span *span,
                                   long double value);

/* "1.5 to 1.75, or inf" */
nh_label nh_envelope_label(const nh_envelope *envelope, nh_dtype dtype);

/* The same of what the contract gives in practice. */
nh_label nh_envelope_usual_label(const nh_envelope *envelope, nh_dtype dtype);

static inline bool nh_step_keeps_zero_sign(const nh_step *step)
{
    const nh_form form = nh_step_op(step)->form;
    return form == NH_MAP || form == NH_GATHER || nh_step_is_exact_composite(step);
}

typedef struct nh_bounder nh_bounder;

/* A large step is judged in a time that does not grow with the number of its wrong elements: some
 * of those stand for the rest. */
static inline bool nh_is_large(const nh_step *step)
{
    return nh_has_vectors() && nh_call_work(step) > 1 << 16;
}

/* Derives the envelopes of one step's elements, in the order of nh_walk_element. */
typedef struct {
    const nh_operands *in;
    const nh_contract *contract;
    nh_deviations deviations;
    bool is_of_hypothesis;
    const nh_tensor
        *result;         /* may be NULL; less is worked out where it is plainly right or wrong */
    nh_bounder *bounder; /* of a composite */

    /* Kept from one element of a sum to the next. */
    nh_summation summation;
    nh_terms terms;
    nh_residues residues; /* last */
} nh_enveloper;

/* With no deviations and no bounds. Zeroing one would do too, but its residues are large. */
void nh_enveloper_init(nh_enveloper *enveloper, const nh_operands *in, const nh_contract *contract,
                       const nh_tensor *result);

/* `reference` is the reference's value for the element. */
void nh_envelope_of(nh_envelope *out, nh_enveloper *enveloper, int64_t index,
                    long double reference);

/* The parts of nh_envelope_of, by form. */
void nh_envelope_of_map(nh_envelope *out, const nh_enveloper *enveloper, const nh_feeds *feeds);
void nh_envelope_of_sum(nh_envelope *out, nh_enveloper *enveloper, const nh_feeds *feeds);
void nh_envelope_of_integer_sum(nh_envelope *out, const nh_feeds *feeds,
                                const nh_contract *contract, long double reference);
void nh_envelope_of_pick(nh_envelope *out, const nh_feeds *feeds, const nh_contract *contract,
                         long double reference);

#endif
