#include "oracles/verdicts/resolution.h"

#include "lib/reference/loops/floats.h"
#include "oracles/verdicts/accuracy.h"
#include "oracles/verdicts/composed/composed.h"

/* Replicas are sharper than envelopes only by pooling elements, so for a result of no more than a
 * few both are asked. So they are where the replicas' box has only small elements. */
enum { FEW = 4 };
#define COARSE 0.0625

/* The envelopes are those of the largest few in a run of neighbours, which share their work. The
 * run is that of the largest element among so many. */
enum { NEIGHBOURS = 64, MOST_SEARCHED = 1 << 16 };

static double size_at(const nh_tensor *result, int64_t index)
{
    const double size = fabs(nh_tensor_value(result, index));
    return isfinite(size) ? size : 0;
}

/* The change that takes an element past either end of what it may be, by a last place. Given
 * the result, an enveloper finds only as much of a sum's usual range as passes it. That is kept to
 * for a long sum, whose whole one costs more than its verdict. */
static double resolution_at(nh_enveloper *enveloper, const nh_trace *trace, const nh_tensor *result,
                            int64_t index)
{
    const nh_step *step = enveloper->in->step;
    const nh_tensor *reference = &nh_trace_record(trace, step)->reference;
    const long double got = nh_tensor_value(result, index);
    long double room = 0;
    nh_envelope envelope;
    if (trace->has_undefined && nh_trace_is_undefined(trace, step->first_element + index))
        return INFINITY;
    nh_envelope_of(&envelope, enveloper, index,
                   reference->data ? nh_tensor_value(reference, index) : got);
    if (!step->body && enveloper->result) {
        envelope.usual_low = -INFINITY;
        envelope.usual_high = INFINITY;
    }
    for (const nh_span *it = envelope.spans; it < envelope.spans + envelope.count; it++) {
        if (!isnan(it->low))
            room = fmaxl(room, fmaxl(fminl(it->high, envelope.usual_high) - got,
                                     got - fmaxl(it->low, envelope.usual_low)));
    }
    room += nh_unit_in_last_place(&nh_dtypes[step->dtype].format, fabsl(got));
    return (double)(room / fabsl(got));
}

/* -1 if all are zero or not finite. */
static int64_t find_largest(const nh_tensor *result, int64_t count)
{
    int64_t best = -1;
    double largest = 0;
    for (int64_t first = 0; first < count && (best < 0 || first < MOST_SEARCHED);
         first += NH_LONGEST_RUN) {
        double values[NH_LONGEST_RUN];
        const int length = nh_run_length(first, count);
        NH_LOOP(nh_load)(values, result->dtype, result->data, first, length);
        for (int i = 0; i < length; i++) {
            if (fabs(values[i]) > largest && isfinite(values[i])) {
                largest = fabs(values[i]);
                best = first + i;
            }
        }
    }
    return best;
}

static nh_status by_envelopes(double *resolution, const nh_trace *trace, const nh_step *step,
                              const nh_tensor *result, const nh_contract *contract, nh_error *err)
{
    const int64_t count = nh_step_element_count(step);
    const int64_t largest = find_largest(result, count);
    if (largest < 0)
        return NH_OK;
    const int64_t first = largest / NEIGHBOURS * NEIGHBOURS;
    const bool is_short = !step->body && nh_shape_count(&step->access.terms) <= NH_LONG_SUM;
    nh_operands in;
    nh_enveloper enveloper;
    bool is_taken[NEIGHBOURS] = {false};
    nh_trace_operands(&in, trace, step);
    nh_enveloper_init(&enveloper, &in, contract, is_short ? NULL : result);
    NH_TRY(nh_bounder_new(&enveloper.bounder, trace, step, contract, err));
    for (int turn = 0; turn < FEW; turn++) {
        int best = -1;
        for (int i = 0; i < NEIGHBOURS && first + i < count; i++) {
            if (!is_taken[i] &&
                size_at(result, first + i) > (best < 0 ? 0 : size_at(result, first + best)))
                best = i;
        }
        if (best < 0)
            break;
        is_taken[best] = true;
        *resolution = fmin(*resolution, resolution_at(&enveloper, trace, result, first + best));
    }
    return nh_bounder_status(enveloper.bounder, err);
}

nh_status nh_find_resolution(double *resolution, const nh_trace *trace, const nh_step *step,
                             const nh_tensor *result, const nh_contract *contract, nh_error *err)
{
    const nh_arena_mark mark = nh_arena_here(trace->arena);
    *resolution = *resolution > 0 ? *resolution : INFINITY;
    if (nh_is_float(step->dtype) && (*resolution >= COARSE || nh_step_element_count(step) <= FEW))
        NH_TRY(by_envelopes(resolution, trace, step, result, contract, err));
    *resolution = *resolution < 1 ? *resolution : INFINITY;
    nh_arena_rewind(trace->arena, mark);
    return NH_OK;
}
