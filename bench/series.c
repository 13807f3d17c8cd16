/* Holds each series against its error bound, on every f32.
 *
 * Usage: nanhound-series [STRIDE]
 *
 * The yardstick is the C library in f64, which is itself off by a few units of 2^-53. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/reference/kernels.h"
#include "lib/reference/loops/floats.h"

typedef struct {
    double worst, bound;
    int64_t wrong, undecided;
} tally;

/* Beyond the series' reach an estimate need only round as the true value does. */
static void hold(tally *sum, double estimate, double y)
{
    if (nh_f64_bits(estimate) == nh_f64_bits(y) || isnan(estimate))
        return;
    const double error = fabs((estimate - y) / y);
    const bool is_accurate =
        fabs(estimate) > NH_LEAST_ACCURATE && fabs(estimate) < 1 / NH_LEAST_ACCURATE;
    if (error < sum->bound)
        sum->worst = error > sum->worst ? error : sum->worst;
    else if (is_accurate || (float)estimate != (float)y)
        sum->wrong++;
}

static void try_run(tally *sum, const nh_map *map, const double *x, int count)
{
    double estimates[NH_LONGEST_RUN];
    double rounded[NH_LONGEST_RUN];
    uint8_t flags[NH_LONGEST_RUN];
    sum->bound = map->loops[nh_vectors_in_use()](estimates, &x, count);
    const bool has_flags =
        NH_LOOP(nh_settle)(rounded, flags, NH_F32, estimates, NULL, sum->bound, count);
    for (int i = 0; i < count; i++) {
        hold(sum, estimates[i], map->real(&x[i]));
        sum->undecided += has_flags && (flags[i] & NH_UNDECIDED) && !isnan(estimates[i]);
    }
}

static bool try_function(const nh_op_info *op, uint64_t stride)
{
    tally sum = {0};
    for (uint64_t bits = 0; bits <= UINT32_MAX;) {
        double x[NH_LONGEST_RUN];
        int count = 0;
        for (; count < NH_LONGEST_RUN && bits <= UINT32_MAX; bits += stride)
            x[count++] = nh_f32_of((uint32_t)bits);
        try_run(&sum, op->map, x, count);
    }
    printf("%-8s worst %.1f of %.0f units, %" PRId64 " wrong, %" PRId64 " undecided\n", op->name,
           sum.worst * 0x1p53, sum.bound * 0x1p53, sum.wrong, sum.undecided);
    fflush(stdout);
    return sum.wrong == 0;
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
        if (op->map && !op->map->is_ieee && op->map->loops[NH_VECTORS_PORTABLE] &&
            !op->parameters[1].name)
            all_hold &= try_function(op, (uint64_t)stride);
    }
    return all_hold ? EXIT_SUCCESS : EXIT_FAILURE;
}
