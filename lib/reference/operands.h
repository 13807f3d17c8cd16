/* A step's operands as its op sees them: converted, and lined up with each result element. */
#ifndef NH_REFERENCE_OPERANDS_H
#define NH_REFERENCE_OPERANDS_H

#include "lib/reference/kernels.h"

typedef struct {
    const nh_step *step;
    nh_tensor tensors[NH_MAX_OPERANDS]; /* as stored; with no data if only their shapes are known */
    nh_walk walk;
    unsigned per_term; /* the operands, one bit each, that give an element to every term */
    const nh_scalar *cache[NH_MAX_OPERANDS];
    const int64_t
        *order; /* may be NULL: an order's own result, by which each element has its feed */
} nh_operands;

/* Those operands, of any step. */
unsigned nh_term_operands(const nh_step *step);

void nh_operands_init(nh_operands *in, const nh_step *step, const nh_tensor *tensors);

/* Converts every element ahead of time, which pays when terms read each one many times. */
nh_status nh_operands_cache(nh_operands *in, nh_arena *arena, nh_error *err);

static inline nh_scalar nh_operands_value(const nh_operands *in, int k, int64_t index)
{
    if (in->cache[k])
        return in->cache[k][index];
    return nh_convert(in->step->converted[k], nh_tensor_number(&in->tensors[k], index)).value;
}

/* Whether the op computes in floats. All its operands are then floats, and otherwise none is. */
static inline bool nh_operands_are_real(const nh_operands *in)
{
    return nh_is_float(in->step->converted[0]);
}

/* What feeds one result element. */
typedef struct {
    const nh_operands *in;
    int64_t index;
    int64_t origins[NH_MAX_OPERANDS];
    int64_t term_count;
    int64_t first_term; /* the terms before it are those of `previous` */
    int64_t previous;   /* the element before this one in a running total, or -1 */
    unsigned read;      /* the operands, one bit each, that the result depends on */
    int copied; /* of a gather: the operand that gives it, or NH_NO_OPERAND for a bad index */
} nh_feeds;

nh_feeds nh_feeds_of(const nh_operands *in, int64_t element);

static inline bool nh_feeds_read(const nh_feeds *feeds, int k)
{
    return k != NH_NO_OPERAND && (feeds->read & (1U << k));
}

/* Operand k gives an element at each term from feeds->first_term up to this one. */
static inline int64_t nh_feeds_end(const nh_feeds *feeds, int k)
{
    if (!nh_feeds_read(feeds, k))
        return 0;
    return feeds->in->per_term & (1U << k) ? feeds->term_count : 1;
}

static inline int64_t nh_feeds_index(const nh_feeds *feeds, int k, int64_t term)
{
    return feeds->origins[k] + nh_loop_offset(&feeds->in->walk.terms, k, term);
}

static inline nh_scalar nh_feeds_value(const nh_feeds *feeds, int k, int64_t term)
{
    return nh_operands_value(feeds->in, k, nh_feeds_index(feeds, k, term));
}

static inline double nh_feeds_real(const nh_feeds *feeds, int k, int64_t term)
{
    return nh_scalar_real(feeds->in->step->converted[k], nh_feeds_value(feeds, k, term));
}

/* As stored, or as converted, or in the f32 to which kernels widen it, as e8m0's least value is. */
bool nh_feeds_is_subnormal(const nh_feeds *feeds, int k, int64_t term);

/* As nh_feeds_real, but 1 for a factor or a scale that the sum does not have. */
static inline double nh_feeds_factor(const nh_feeds *feeds, int k, int64_t term)
{
    return k == NH_NO_OPERAND ? 1 : nh_feeds_real(feeds, k, term);
}

#endif
