/* The kernels on a GPU. nvcc compiles this once for each nh_math, with NH_KERNEL and NH_LAUNCH as
 * that build's names. All else is static, so the linker cannot take one build's code for another's.
 */
#include "lib/backends/cuda/launch.h"
#include "lib/backends/kernels/tasks.h"

/* The bound holds the kernel to few enough registers for the largest block. As a grid constant, the
 * argument is not copied for each thread that takes its address. */
static __global__ void __launch_bounds__(NH_MOST_LANES)
    NH_KERNEL(const __grid_constant__ nh_kernel kernel)
{
    extern __shared__ nh_cell shared[];
    const nh_team team = nh_team_of(&kernel.grid, (int)blockIdx.x, (int)threadIdx.x, shared);
    nh_team_run(&kernel, &team);
}

static_assert(sizeof(nh_kernel) <= 4096, "every GPU and driver takes this much as arguments");

cudaError_t NH_LAUNCH(const nh_kernel *kernel)
{
    const nh_grid *grid = &kernel->grid;
    const int threads = grid->teams_per_block * grid->lanes;
    const size_t shared_bytes = sizeof(nh_cell) * grid->teams_per_block * nh_cells_per_team(grid);
    NH_KERNEL<<<grid->blocks, threads, shared_bytes>>>(*kernel);
    return cudaGetLastError();
}
