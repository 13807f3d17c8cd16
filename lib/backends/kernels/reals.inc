/* Every kernel for one float type; tasks.h explains NUMBER and NAME. Each part uses those above. */

/* clang-format off */
#include "lib/backends/kernels/operands.inc"
#include "lib/backends/kernels/floats.inc"
#include "lib/backends/kernels/totals.inc"
#include "lib/backends/kernels/rows.inc"
#include "lib/backends/kernels/attention.inc"
#include "lib/backends/kernels/solve.inc"
/* clang-format on */

NH_PORTABLE void NAME(run_task)(const nh_kernel *kernel, const nh_team *team, int64_t task)
{
    if (kernel->method.task == NH_TASK_MAP)
        NAME(run_map)(kernel, task);
    else if (kernel->method.task == NH_TASK_TOTAL)
        NAME(run_total)(kernel, team, task);
    else if (kernel->method.task == NH_TASK_SCAN)
        NAME(run_scan)(kernel, team, task);
    else if (kernel->method.task == NH_TASK_ROW)
        NAME(run_row)(kernel, team, task);
    else if (kernel->method.task == NH_TASK_ATTENTION)
        NAME(run_attention)(kernel, team, task);
    else
        NAME(run_solve)(kernel, team, task);
}
