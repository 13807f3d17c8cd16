#include "lib/backends/kernels/host.h"

#include <fenv.h>

#include "lib/backends/kernels/tasks.h"

static void run_blocks(const nh_kernel *kernel, bool is_reversed)
{
    const nh_grid *grid = &kernel->grid;
    nh_cell shared[2 * NH_MOST_LANES + NH_MOST_KEPT];
    for (int i = 0; i < grid->blocks; i++) {
        const int block = is_reversed ? grid->blocks - 1 - i : i;
        if (is_reversed)
            memset(shared, 0xFF, sizeof shared);
        for (int j = 0; j < grid->teams_per_block; j++) {
            const int number = is_reversed ? grid->teams_per_block - 1 - j : j;
            nh_team team = nh_team_of(grid, block, number * grid->lanes, shared);
            team.is_reversed = is_reversed;
            nh_team_run(kernel, &team);
        }
    }
}

/* C has no name for this mode. */
static void start_flushing(fenv_t environment)
{
#if defined(__x86_64__)
    environment.__mxcsr |= 0x8040; /* flush to zero, and denormals are zero */
#elif defined(__aarch64__)
    environment.__fpcr |= 1U << 24;
#endif
    fesetenv(&environment);
}

static void run(const nh_kernel *kernel, bool is_reversed)
{
    fenv_t usual;
    const bool flushes = flushes_subnormals(kernel) && fegetenv(&usual) == 0;
    if (flushes)
        start_flushing(usual);
    run_blocks(kernel, is_reversed);
    if (flushes)
        fesetenv(&usual);
}

void nh_kernel_run(const nh_kernel *kernel)
{
    run(kernel, false);
}

void nh_kernel_run_reversed(const nh_kernel *kernel)
{
    run(kernel, true);
}
