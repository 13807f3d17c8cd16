/* Holds each build of the reference's series against its error bound, on every f32.
 *
 * Usage: nanhound-series [STRIDE]
 *
 * The yardstick is the C library in f64, which is itself off by a few units of 2^-53. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/parallel/bits.h"
#include "lib/reference/bulk/destination.h"
#include "lib/reference/kernels.h"

typedef struct {
    double worst;
    int64_t wrong, undecided;
    float an_undecided;
} tally;

typedef struct {
    float x[NH_LONGEST_RUN];
    double y[NH_LONGEST_RUN];
    int count;
} run;

/* Beyond the series' reach an estimate need only round as the true value does. */
static void hold(tally *sum, float x, double estimate, double y)
{
    if (nh_f64_bits(estimate) == nh_f64_bits(y) || (isnan(estimate) && isnan(y)))
        return;
    const double error = fabs((estimate - y) / y);
    if (error < NH_SERIES_ERROR)
        sum->worst = error > sum->worst ? error : sum->worst;
    else if (!isfinite(x) || fabsf(x) <= NH_SERIES_REACH || (float)estimate != (float)y)
        sum->wrong++;
}

static void try_run(tally *sum, nh_series_loop *series, const run *it)
{
    double estimates[NH_LONGEST_RUN];
    double errors[NH_LONGEST_RUN];
    float rounded[NH_LONGEST_RUN];
    uint16_t flags[NH_LONGEST_RUN];
    series(estimates, errors, it->x, it->count);
    for (int i = 0; i < it->count; i++)
        hold(sum, it->x[i], estimates[i], it->y[i]);
    const nh_destination out = nh_destination_of(NH_F32, rounded, flags);
    NH_LOOP(nh_settle)(&out, 0, estimates, errors, it->count);
    for (int64_t i = 0; (i = nh_next_undecided(flags, i, it->count)) < it->count; i++) {
        sum->undecided++;
        sum->an_undecided = it->x[i];
    }
}

static bool try_function(const nh_op_info *op, uint64_t stride)
{
    const nh_vectors widest = nh_vectors_supported();
    tally tallies[NH_VECTORS_COUNT] = {0};
    for (uint64_t bits = 0; bits <= UINT32_MAX;) {
        run it;
        for (it.count = 0; it.count < NH_LONGEST_RUN && bits <= UINT32_MAX; bits += stride) {
            it.x[it.count] = nh_f32_of((uint32_t)bits);
            it.y[it.count] = op->map->real(&(double){it.x[it.count]});
            it.count++;
        }
        for (nh_vectors vectors = NH_VECTORS_PORTABLE; vectors <= widest; vectors++)
            try_run(&tallies[vectors], op->map->series[vectors], &it);
    }
    bool holds = true;
    for (nh_vectors vectors = NH_VECTORS_PORTABLE; vectors <= widest; vectors++) {
        const tally *sum = &tallies[vectors];
        printf("%-8s %-8s worst %.1f of %.0f units, %" PRId64 " wrong, %" PRId64
               " undecided, such as %a\n",
               op->name, nh_vectors_names[vectors], sum->worst * 0x1p53, NH_SERIES_ERROR * 0x1p53,
               sum->wrong, sum->undecided, sum->an_undecided);
        holds &= sum->wrong == 0;
    }
    fflush(stdout);
    return holds;
}

int main(int argc, char **argv)
{
    const long stride = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    if (stride < 1 || argc > 2) {
        fputs("usage: nanhound-series [STRIDE]\n", stderr);
        return EXIT_FAILURE;
    }
    bool all_hold = true;
    nh_vectors_use(nh_vectors_supported());
    for (const nh_op_info *op = nh_ops; op < nh_ops + NH_OP_COUNT; op++) {
        if (op->map && op->map->series[NH_VECTORS_PORTABLE])
            all_hold &= try_function(op, (uint64_t)stride);
    }
    return all_hold ? EXIT_SUCCESS : EXIT_FAILURE;
}
