/* The threads that do one task together, on a GPU and on the host.
 *
 * A task is written as phases. On a GPU a phase runs in all lanes at once, between two barriers;
 * the host runs it lane after lane. Code outside a phase is run by every lane on a GPU and once on
 * the host, so it must not depend on the lane. It may read cells, and writes only under `leads`.
 * Nothing but cells carries a lane's value from one phase to the next. */
#ifndef NH_BACKENDS_KERNELS_TEAM_H
#define NH_BACKENDS_KERNELS_TEAM_H

#include <stddef.h>

#include "lib/backends/kernels/kernel.h"

/* A place in shared memory. Its members are named as the functions of each working type are. */
typedef union {
    uint64_t valuei;
    float valuef;
    double value;
} nh_cell;

typedef struct {
    int lanes;
    int lane;                       /* on a GPU, this thread's */
    bool is_reversed;               /* on the host, the last lane runs first */
    nh_cell *cells, *spares, *kept; /* the first two have one for each lane */
    int64_t first_task, task_stride;
} nh_team;

NH_PORTABLE int nh_cells_per_team(const nh_grid *grid)
{
    return 2 * grid->lanes + grid->kept;
}

/* The team of a thread in a block, whose shared memory is `shared`. */
NH_PORTABLE nh_team nh_team_of(const nh_grid *grid, int block, int thread, nh_cell *shared)
{
    const int number = thread / grid->lanes;
    nh_team team;
    team.lanes = grid->lanes;
    team.lane = thread % grid->lanes;
    team.is_reversed = false;
    team.cells = &shared[(size_t)number * (size_t)nh_cells_per_team(grid)];
    team.spares = team.cells + grid->lanes;
    team.kept = team.spares + grid->lanes;
    team.first_task = (int64_t)block * grid->teams_per_block + number;
    team.task_stride = (int64_t)grid->blocks * grid->teams_per_block;
    return team;
}

/* A phase. Its body must not break or return, since it would miss the barrier. */
#define EACH_LANE(lane, team)                                                                      \
    for (int(lane) = first_lane(team); (lane) >= 0; (lane) = next_lane(team, lane))

#ifdef __CUDA_ARCH__

/* A team of several lanes is a whole block, so all of the block's threads come here or none. */
NH_PORTABLE void meet(const nh_team *team)
{
    if (team->lanes > 1)
        __syncthreads();
}

NH_PORTABLE int first_lane(const nh_team *team)
{
    meet(team);
    return team->lane;
}

NH_PORTABLE int next_lane(const nh_team *team, int)
{
    meet(team);
    return -1;
}

#else

NH_PORTABLE int first_lane(const nh_team *team)
{
    return team->is_reversed ? team->lanes - 1 : 0;
}

NH_PORTABLE int next_lane(const nh_team *team, int lane)
{
    if (team->is_reversed)
        return lane - 1;
    return lane + 1 < team->lanes ? lane + 1 : -1;
}

#endif

/* True in one thread of a team. */
NH_PORTABLE bool leads(const nh_team *team)
{
    return team->lane == 0;
}

#endif
