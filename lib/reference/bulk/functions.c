/* Library functions of one operand. */
#include "lib/parallel/threads.h"
#include "lib/reference/bulk/bulk.h"
#include "lib/reference/bulk/destination.h"
#include "lib/reference/reference.h"

enum { JOB_ELEMENTS = 128 * NH_LONGEST_RUN };

static const double seconds_per_element = 3e-9;

typedef struct {
    nh_series_loop *series;
    const nh_tensor *operand;
    int64_t count;
    nh_destination out;
} mapping;

static void settle_job(void *context, int thread, int64_t job)
{
    const mapping *it = context;
    const int64_t start = job * JOB_ELEMENTS;
    const int64_t end = it->count - start < JOB_ELEMENTS ? it->count : start + JOB_ELEMENTS;
    (void)thread;
    nh_destination_prepare(&it->out, start, end - start);
    for (int64_t first = start; first < end; first += NH_LONGEST_RUN) {
        const int count = nh_run_length(first, end);
        float room[NH_LONGEST_RUN];
        double estimates[NH_LONGEST_RUN];
        double errors[NH_LONGEST_RUN];
        it->series(estimates, errors,
                   NH_LOOP(nh_widen)(room, it->operand->dtype, it->operand->data, first, count),
                   count);
        NH_LOOP(nh_settle)(&it->out, first, estimates, errors, count);
    }
}

bool nh_bulk_function_serves(const nh_operands *in)
{
    const nh_step *step = in->step;
    const nh_map *map = nh_step_op(step)->map;
    return map && map->series[NH_VECTORS_PORTABLE] && in->tensors[0].dtype == step->converted[0] &&
           nh_fits_f32(step->converted[0]) && nh_can_settle(step->dtype);
}

void nh_bulk_function(nh_array *result, uint16_t *flags, const nh_operands *in)
{
    const nh_map *map = nh_step_op(in->step)->map;
    const int64_t count = in->walk.elements.count;
    const int64_t jobs = (count + JOB_ELEMENTS - 1) / JOB_ELEMENTS;
    mapping it = {map->series[nh_vectors_in_use()], &in->tensors[0], count,
                  nh_destination_of(result->dtype, result->data, flags)};
    nh_threads_run(nh_threads_for(jobs, (double)count * seconds_per_element), jobs, settle_job,
                   &it);

    for (int64_t i = 0; (i = nh_next_undecided(flags, i, count)) < count; i++) {
        const double x = nh_tensor_value(it.operand, i);
        const nh_flagged y = nh_reference_exactly(map, &x, 1, &nh_dtypes[result->dtype].format);
        nh_scalar_store(result->dtype, result->data, i, y.value);
        flags[i] = (uint16_t)y.flags;
    }
}

bool nh_series_decides(nh_flagged *out, const nh_map *map, double x, nh_dtype dtype)
{
    const float narrow = (float)x;
    if (!map->series[NH_VECTORS_PORTABLE] || !nh_can_settle(dtype) || narrow != x)
        return false;
    double estimate = 0;
    double error = 0;
    map->series[nh_vectors_in_use()](&estimate, &error, &narrow, 1);
    return nh_round_estimate(out, &nh_dtypes[dtype].format, estimate, error);
}
