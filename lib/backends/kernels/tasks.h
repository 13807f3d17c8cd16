/* The work of one team of any kernel.
 *
 * The .inc files are C's templates, included once for each working type. NUMBER is that type,
 * WORKING its dtype, and NAME(x) is x as the C library would name a function of it: expf for
 * floats, exp for doubles, and here with an i for integers. Narrower floats are computed in f32. */
#ifndef NH_BACKENDS_KERNELS_TASKS_H
#define NH_BACKENDS_KERNELS_TASKS_H

#include "lib/backends/kernels/integers.h"
#include "lib/backends/kernels/orders.h"
#include "lib/backends/kernels/special.h"

/* Unsigned, so that sums and products wrap. */
#define NUMBER uint64_t
#define WORKING NH_I64
#define NAME(function) function##i
#include "lib/backends/kernels/operands.inc"
#include "lib/backends/kernels/totals.inc"
#undef NUMBER
#undef WORKING
#undef NAME

#define NUMBER float
#define WORKING NH_F32
#define NAME(function) function##f
#include "lib/backends/kernels/reals.inc"
#undef NUMBER
#undef WORKING
#undef NAME

#define NUMBER double
#define WORKING NH_F64
#define NAME(function) function
#include "lib/backends/kernels/gathers.h"
#include "lib/backends/kernels/reals.inc"
#undef NUMBER
#undef WORKING
#undef NAME

NH_PORTABLE void run_mapi(const nh_kernel *kernel, int64_t element)
{
    const uint64_t a = operand_ofi(kernel, 0, element);
    const uint64_t b = operand_ofi(kernel, 1, element);
    const uint64_t c = operand_ofi(kernel, 2, element);
    store_integer(
        kernel, element,
        nh_exceeds_i64(kernel->converted[0])
            ? (int64_t)map_u64(kernel->op, a, b, c)
            : map_integers(kernel->op, kernel->dtype, (int64_t)a, (int64_t)b, (int64_t)c));
}

NH_PORTABLE void run_taski(const nh_kernel *kernel, const nh_team *team, int64_t task)
{
    if (kernel->method.task == NH_TASK_TOTAL)
        run_totali(kernel, team, task);
    else if (kernel->method.task == NH_TASK_SCAN)
        run_scani(kernel, team, task);
    else
        run_mapi(kernel, task);
}

NH_PORTABLE void nh_team_run(const nh_kernel *kernel, const nh_team *team)
{
    for (int64_t task = team->first_task; task < kernel->grid.tasks; task += team->task_stride) {
        if (kernel->method.task == NH_TASK_PICK)
            run_pick(kernel, team, task);
        else if (kernel->method.task == NH_TASK_ORDER)
            run_order(kernel, task);
        else if (kernel->method.task == NH_TASK_GATHER)
            run_gather(kernel, task);
        else if (kernel->working == NH_F32)
            run_taskf(kernel, team, task);
        else if (kernel->working == NH_F64)
            run_task(kernel, team, task);
        else
            run_taski(kernel, team, task);
    }
}

#endif
