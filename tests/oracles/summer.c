#include "tests/oracles/summer.h"

#include <math.h>
#include <stdlib.h>

#include "lib/reference/kernels.h"

enum { LANES = 8, PART = 3 };

static const nh_manner *manner;

typedef struct {
    const nh_call *call;
    const nh_sum *sum;
    const nh_format *accumulator;
    int64_t element;
} site;

static double flushed(const nh_format *format, double value)
{
    return manner->flushes && fabs(value) < nh_format_min_normal(format) ? 0 : value;
}

static double rounded(const nh_format *format, long double value)
{
    return flushed(format, nh_round_long(format, value).value.real);
}

static double add(const site *at, double a, double b)
{
    return at->accumulator->precision == DBL_MANT_DIG
               ? rounded(at->accumulator, a + b)
               : rounded(at->accumulator, (long double)a + b);
}

static double multiply(const site *at, double a, double b)
{
    return rounded(at->accumulator, a * b);
}

static double operand(const site *at, int k, int64_t term)
{
    if (k == NH_NO_OPERAND)
        return 1;
    const nh_array *array = &at->call->operands[k];
    const nh_walk *walk = &at->call->walk;
    const nh_dtype converted = at->call->step->converted[k];
    const int64_t place =
        nh_loop_offset(&walk->elements, k, at->element) + nh_loop_offset(&walk->terms, k, term);
    const nh_number stored = {array->dtype,
                              nh_scalar_load(array->dtype, nh_array_origin(array), place)};
    const double value = nh_convert(converted, stored).value.real;
    return flushed(&nh_dtypes[converted].format, value);
}

static double factor(const site *at, int k, int64_t term)
{
    const nh_step *step = at->call->step;
    double value = operand(at, k, term);
    if (k != NH_NO_OPERAND && manner->inputs && (nh_step_op(step)->traits & NH_MULTIPLIES) &&
        manner->inputs->precision < nh_dtypes[step->converted[k]].format.precision) {
        if (manner->truncates_inputs && isnormal(value)) {
            const double unit = ldexp(1, ilogb(value) - manner->inputs->precision + 1);
            value = trunc(value / unit) * unit;
        }
        value = rounded(manner->inputs, value);
    }
    return rounded(at->accumulator, at->sum->absolute ? fabs(value) : value);
}

static double add_every(const site *at, const double *terms, int64_t count, int64_t step,
                        double total)
{
    for (int64_t i = 0; i < count; i += step)
        total = add(at, total, terms[i]);
    return total;
}

static double add_pairs(const site *at, const double *terms, int64_t count)
{
    if (count <= 2)
        return add_every(at, terms, count, 1, 0);
    return add(at, add_pairs(at, terms, count / 2),
               add_pairs(at, terms + count / 2, count - count / 2));
}

static double add_parts(const site *at, const double *terms, int64_t count, double total)
{
    const nh_format *output = &nh_dtypes[at->call->step->dtype].format;
    for (int64_t i = 0; i < count; i += PART) {
        const double part = add_every(at, terms + i, count - i < PART ? count - i : PART, 1, 0);
        total = rounded(output, (long double)total + rounded(output, part));
    }
    return total;
}

static int larger_first(const void *a, const void *b)
{
    const double first = *(const double *)a;
    const double second = *(const double *)b;
    if (isnan(first) || isnan(second))
        return !isnan(first) - !isnan(second);
    return (first < second) - (first > second);
}

static double add_all(const site *at, double *terms, int64_t count, double total)
{
    const nh_step *step = at->call->step;
    if (manner->splits && nh_is_half(step->dtype) && (nh_step_op(step)->traits & NH_MULTIPLIES))
        return add_parts(at, terms, count, total);
    if (manner->order == NH_IN_PAIRS)
        return add(at, total, add_pairs(at, terms, count));
    if (manner->order == NH_LARGEST_FIRST)
        qsort(terms, (size_t)count, sizeof *terms, larger_first);
    if (manner->order != NH_IN_LANES)
        return add_every(at, terms, count, 1, total);
    for (int lane = 0; lane < LANES && lane < count; lane++)
        total = add(at, total, add_every(at, terms + lane, count - lane, LANES, 0));
    return total;
}

static double element(const site *at, double *terms)
{
    const nh_sum *sum = at->sum;
    const double alpha = rounded(at->accumulator, operand(at, sum->scale, 0));
    const double beta = rounded(at->accumulator, operand(at, sum->addend_scale, 0));
    const int64_t count = alpha == 0 && sum->zero_scale_ignores
                              ? 0
                              : nh_walk_term_count(&at->call->walk, at->element);
    const double divisor = sum->finish == NH_FINISH_MEAN ? (double)count : 1;
    const double addend =
        sum->addend == NH_NO_OPERAND || beta == 0
            ? 0
            : multiply(at, beta, rounded(at->accumulator, operand(at, sum->addend, 0)));
    const bool is_early = manner->scales_first && count > 0;
    for (int64_t i = 0; i < count; i++) {
        const double a = factor(at, sum->factor, i);
        terms[manner->order == NH_BACKWARD ? count - 1 - i : i] = multiply(
            at, is_early ? multiply(at, alpha / divisor, a) : a, factor(at, sum->cofactor, i));
    }
    double total = add_all(at, terms, count, is_early ? addend : 0);
    if (!is_early)
        total =
            add(at, rounded(at->accumulator, (count > 0 ? alpha * total : 0) / divisor), addend);
    return sum->finish == NH_FINISH_ROOT ? rounded(at->accumulator, sqrt(total)) : total;
}

static bool is_ours(const nh_step *step)
{
    return nh_step_op(step)->form == NH_SUM && nh_is_float(step->dtype);
}

static const char *summer_routine(const nh_backend *backend, const nh_step *step)
{
    if (step->body && step->operands[0]->is_complex) /* cpu would add in its own accumulator */
        return NULL;
    return is_ours(step) ? "summer" : nh_cpu_driver.routine(backend, step);
}

static nh_status summer_run(nh_backend *backend, const nh_call *call, nh_error *err)
{
    const nh_step *step = call->step;
    if (!is_ours(step))
        return nh_cpu_driver.run(backend, call, err);
    site at = {call, nh_step_op(step)->sum,
               manner->accumulator ? manner->accumulator
                                   : &nh_dtypes[nh_working_dtype(step->dtype)].format,
               0};
    double *terms = calloc((size_t)call->walk.terms.count + 1, sizeof *terms);
    if (!terms)
        return nh_fail_memory(err);
    for (; at.element < call->walk.elements.count; at.element++)
        nh_scalar_store(step->dtype, nh_array_origin(&call->result), at.element,
                        nh_convert(step->dtype, nh_real_number(element(&at, terms))).value);
    free(terms);
    return NH_OK;
}

nh_backend *nh_summer_open(const char *name, const nh_manner *chosen)
{
    static const nh_driver summer = {.routine = summer_routine, .run = summer_run};
    manner = chosen;
    return nh_rig_open(name, "", &summer);
}
