#include "lib/evaluate/evaluation.h"

#include "lib/parallel/threads.h"
#include <assert.h>
#include <stdatomic.h>

/* Of a pass of a cheap map over one element. */
static const double seconds_per_cost = 2e-10;

/* Jobs are runs of neighbouring tiles, which can share nodes. There are enough to share out evenly.
 */
enum { JOBS_PER_THREAD = 16 };

/* What is held of a step: its own elements, or an operand that writes have made of several steps'.
 */
enum { ITSELF = -1 };

void nh_evaluator_clear(nh_evaluator *evaluator)
{
    nh_arena_clear(&evaluator->arena);
    *evaluator = (nh_evaluator){.domain = evaluator->domain};
}

static int held_place(const nh_evaluator *it, const nh_step *step, int k)
{
    return (step->index - it->domain->first_step) * (NH_MAX_OPERANDS + 1) + k - ITSELF;
}

static const nh_tile *held_tile(const nh_evaluator *it, const nh_step *step, int k)
{
    const int place = held_place(it, step, k);
    const bool has_place = step->index >= it->domain->first_step && place < it->held_count;
    return has_place && it->held ? it->held[place] : NULL;
}

static nh_status keep(nh_evaluator *it, const nh_step *step, int k, const nh_tile *tile,
                      nh_error *err)
{
    const int place = held_place(it, step, k);
    for (; it->held_count <= place; it->held_count++)
        NH_TRY(NH_GROW(it->held, it->held_count, &it->arena, err));
    NH_TRY(NH_NEW(it->held[place], 1, &it->arena, err));
    *it->held[place] = *tile;
    return NH_OK;
}

static bool is_given(const nh_domain *domain, const nh_step *step)
{
    return step->index < domain->first_step || nh_step_op(step)->form == NH_INPUT ||
           (domain->takes_results && nh_trace_record(domain->trace, step)->has_result) ||
           (domain->takes_integers && nh_dtypes[step->dtype].category == NH_INTEGER) ||
           (domain->is_given && domain->is_given[step->index - domain->first_step]);
}

static bool has(nh_source *out, void *context, const nh_step *step)
{
    const nh_evaluator *it = context;
    const bool is_stored = is_given(it->domain, step);
    *out = (nh_source){step->dtype,
                       is_stored ? nh_trace_record(it->domain->trace, step)->result.data : NULL,
                       held_tile(it, step, ITSELF)};
    if (is_stored && it->domain->held)
        *out = (nh_source){step->dtype, .held = &it->domain->held[step->index]};
    return is_stored || out->held;
}

/* Storage that is written to has other elements at other times, so there the step's own snapshot
 * counts. */
static bool finds(nh_source *out, nh_layout *layout, void *context, const nh_step *step, int k)
{
    const nh_evaluator *it = context;
    const nh_trace *trace = it->domain->trace;
    const nh_step *storage = step->operands[k]->storage;
    if (!trace->holders[storage->index])
        return has(out, context, storage);
    const nh_tensor *snapshot = &nh_trace_record(trace, step)->operands[k].tensor;
    *out = (nh_source){snapshot->dtype, snapshot->data, held_tile(it, step, k)};
    *layout = nh_layout_dense(&snapshot->shape);
    return true;
}

static bool converts(void *context, const nh_step *step, int k)
{
    const nh_domain *domain = ((const nh_evaluator *)context)->domain;
    return domain->converts && domain->converts(domain, step, k);
}

static bool takes_whole(void *context, const nh_step *step)
{
    const nh_domain *domain = ((const nh_evaluator *)context)->domain;
    return domain->takes_whole && domain->takes_whole(domain, step);
}

static bool passes_on(void *context, const nh_step *step)
{
    const nh_domain *domain = ((const nh_evaluator *)context)->domain;
    return domain->passes_on && domain->passes_on(domain, step);
}

static nh_planner planner_of(nh_evaluator *it)
{
    return (nh_planner){finds,
                        has,
                        converts,
                        takes_whole,
                        passes_on,
                        it,
                        it->domain->is_slow,
                        it->domain->follows_terms};
}

typedef struct {
    nh_walker *walkers;
    int64_t tiles, tiles_per_job;
    nh_visitor *visit;
    void *context;
} tour;

static void run_job(void *context, int thread, int64_t job)
{
    const tour *it = context;
    nh_walker *walker = &it->walkers[thread];
    const nh_order *order = &walker->plan->root->order;
    const int64_t first = job * it->tiles_per_job;
    nh_walker_start(walker, order, first);
    for (int64_t tile = first; tile < first + it->tiles_per_job && tile < it->tiles; tile++) {
        if (!nh_walker_note(walker, nh_trace_poll(walker->domain->trace, &walker->error)))
            break;
        const nh_visit visit = {walker, nh_walker_block(walker, order, &walker->plan->address),
                                nh_walker_count(walker, order->axes, order->count), thread};
        it->visit(it->context, &visit);
        nh_walker_advance(walker, order);
    }
    if (thread > 0) /* which ends with the call */
        mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE);
}

nh_tile *nh_visit_room(const nh_visit *visit, int count)
{
    nh_walker *walker = visit->walker;
    const int64_t size = nh_plan_tile_size(walker->plan, &walker->plan->root->order);
    if (!walker->room &&
        nh_walker_note(walker, NH_NEW(walker->room, count, &walker->arena, &walker->error))) {
        for (int i = 0; i < count; i++)
            nh_walker_note(walker,
                           nh_tile_new(&walker->room[i], size, &walker->arena, &walker->error));
    }
    return walker->status == NH_OK ? walker->room : NULL;
}

static nh_status run_plan(const nh_plan *plan, const nh_domain *domain, nh_visitor *visit,
                          void *context, nh_error *err)
{
    nh_arena *arena = domain->trace->arena;
    tour it = {.tiles = 1, .visit = visit, .context = context};
    for (int i = 0; i < plan->root->order.count; i++)
        it.tiles *= nh_axis_turns(&plan->axes[plan->root->order.axes[i]]);
    const int threads = nh_threads_for(it.tiles, plan->cost * seconds_per_cost);
    it.tiles_per_job = it.tiles / threads / JOBS_PER_THREAD + 1;
    NH_TRY(NH_NEW(it.walkers, threads, arena, err));
    nh_status status = NH_OK;
    for (int i = 0; i < threads && status == NH_OK; i++)
        status = nh_walker_init(&it.walkers[i], plan, domain,
                                (arena->cap - arena->used) / (size_t)threads, err);
    if (status == NH_OK)
        nh_threads_run(threads, (it.tiles + it.tiles_per_job - 1) / it.tiles_per_job, run_job, &it);
    for (nh_walker *walker = it.walkers; walker < it.walkers + threads; walker++) {
        if (status == NH_OK && (status = walker->status) != NH_OK)
            *err = walker->error;
        nh_arena_clear(&walker->arena);
    }
    return status;
}

typedef struct {
    nh_tile *tile;
    nh_address places;
    bool is_of_ranges;
    atomic_bool is_inexact, has_flags;
} collection;

static void collect(void *context, const nh_visit *visit)
{
    collection *it = context;
    const nh_tile *tile = nh_visit_tile(visit);
    const nh_block block =
        nh_walker_block(visit->walker, &visit->walker->plan->root->order, &it->places);
    nh_block_store(it->tile->value, NH_F64, &block, tile->value);
    if (!tile->is_exact || it->is_of_ranges)
        nh_block_store(it->tile->error, NH_F64, &block, tile->is_exact ? tile->value : tile->error);
    if (tile->has_flags)
        nh_block_store_bytes(it->tile->flags, &block, tile->flags);
    it->is_inexact |= !tile->is_exact;
    it->has_flags |= tile->has_flags;
}

/* Zeros cost nothing until they are touched. */
static nh_status new_zeros(nh_tile *out, int64_t count, nh_arena *arena, nh_error *err)
{
    *out = (nh_tile){.count = count < INT32_MAX ? (int)count : INT32_MAX};
    NH_TRY(NH_NEW(out->value, count, arena, err));
    NH_TRY(NH_NEW(out->error, count, arena, err));
    return NH_NEW(out->flags, count, arena, err);
}

static nh_status collect_plan(nh_tile *out, const nh_plan *plan, const nh_domain *domain,
                              nh_error *err)
{
    collection it = {out, .is_of_ranges = domain->is_of_ranges};
    const nh_order *order = &plan->root->order;
    int64_t stride = 1;
    for (int i = order->count - 1; i >= 0; stride *= plan->axes[order->axes[i--]].extent)
        it.places.strides[order->axes[i]] = stride;
    NH_TRY(run_plan(plan, domain, collect, &it, err));
    out->is_exact = !it.is_inexact;
    out->has_flags = it.has_flags;
    return NH_OK;
}

/* Holds a step, after those that its own plan wants held. They wait on a stack of their own, since
 * a chain of them can be as long as the program. */
static nh_status hold(nh_evaluator *it, const nh_step *step, nh_error *err)
{
    const nh_planner planner = planner_of(it);
    nh_arena *arena = it->domain->trace->arena;
    const nh_step **waiting = NULL;
    for (int count = 0, room = 0; step;) {
        const nh_arena_mark mark = nh_arena_here(arena);
        const nh_layout all = nh_layout_dense(nh_step_shape(step));
        const nh_step *first = NULL;
        nh_plan plan;
        nh_tile tile;
        NH_TRY(nh_plan_make(&plan, &first, step, &all, &planner, arena, err));
        if (first) {
            assert(first != step);
            if (count == room)
                NH_TRY(NH_GROW(waiting, room++, &it->arena, err));
            waiting[count++] = step;
        } else if (it->only_counts) {
            it->cost += plan.cost;
            NH_TRY(keep(it, step, ITSELF, &(nh_tile){.count = 0}, err));
        } else {
            NH_TRY(new_zeros(&tile, nh_step_element_count(step), &it->arena, err));
            NH_TRY(collect_plan(&tile, &plan, it->domain, err));
            NH_TRY(keep(it, step, ITSELF, &tile, err));
        }
        step = first ? first : count > 0 ? waiting[--count] : NULL;
        nh_arena_rewind(arena, mark);
    }
    return NH_OK;
}

/* Copies those of one maker from `first` on, as they are held or else as the snapshot has them.
 * Returns where they end. */
static int64_t copy_elements(nh_tile *out, int64_t first, const nh_evaluator *it,
                             const nh_snapshot *snapshot)
{
    const nh_step *maker =
        nh_program_maker(it->domain->trace->program, nh_snapshot_element(snapshot, first));
    const nh_tile *from = held_tile(it, maker, ITSELF);
    const int64_t count = nh_shape_count(&snapshot->tensor.shape);
    int64_t i = first;
    for (; i < count; i++) {
        const int64_t index = nh_snapshot_element(snapshot, i) - maker->first_element;
        if (index < 0 || index >= nh_step_element_count(maker))
            break;
        out->value[i] = from ? from->value[index] : nh_tensor_real(&snapshot->tensor, i);
        out->error[i] = from && !from->is_exact    ? from->error[index]
                        : it->domain->is_of_ranges ? out->value[i]
                                                   : 0;
        if (from && from->has_flags)
            out->flags[i] = from->flags[index];
    }
    out->is_exact &= !from || from->is_exact;
    out->has_flags |= from && from->has_flags;
    return i;
}

static nh_status hold_operand(nh_evaluator *it, const nh_step *step, int k, nh_error *err)
{
    const nh_snapshot *snapshot = &nh_trace_record(it->domain->trace, step)->operands[k];
    const int64_t count = nh_shape_count(&snapshot->tensor.shape);
    nh_tile tile = {.count = 0};
    it->cost += (double)count;
    if (it->only_counts)
        return keep(it, step, k, &tile, err);
    NH_TRY(new_zeros(&tile, count, &it->arena, err));
    tile.is_exact = true;
    for (int64_t i = 0; i < count;)
        i = copy_elements(&tile, i, it, snapshot);
    return keep(it, step, k, &tile, err);
}

/* No loops can follow a write, so where there is one, each step before the last is held in turn. */
static nh_status hold_around_writes(nh_evaluator *it, const nh_step *last, nh_error *err)
{
    const nh_trace *trace = it->domain->trace;
    bool has_writes = false;
    for (int i = it->domain->first_step; trace->keeps_inner_steps && i < last->index; i++)
        has_writes |=
            trace->program->steps[i]->target && !is_given(it->domain, trace->program->steps[i]);
    for (int i = it->domain->first_step; has_writes && i <= last->index; i++) {
        const nh_step *step = trace->program->steps[i];
        if (nh_step_element_count(step) == 0 || is_given(it->domain, step) ||
            held_tile(it, step, ITSELF))
            continue;
        for (int k = 0; !step->body && k < step->operand_count; k++) {
            if (trace->holders[step->operands[k]->storage->index] && !held_tile(it, step, k))
                NH_TRY(hold_operand(it, step, k, err));
        }
        if (step != last)
            NH_TRY(hold(it, step, err));
    }
    return NH_OK;
}

static nh_status plan_box(nh_plan *out, nh_evaluator *it, const nh_step *step, const nh_layout *box,
                          nh_error *err)
{
    const nh_planner planner = planner_of(it);
    nh_arena *arena = it->domain->trace->arena;
    const nh_layout all = nh_layout_dense(nh_step_shape(step));
    it->arena.cap = it->arena.used + (arena->cap - arena->used);
    it->arena.has_option = arena->has_option;
    NH_TRY(hold_around_writes(it, step, err));
    for (;;) {
        const nh_step *first = NULL;
        NH_TRY(nh_plan_make(out, &first, step, box ? box : &all, &planner, arena, err));
        if (!first)
            return NH_OK;
        NH_TRY(hold(it, first, err));
    }
}

nh_status nh_evaluate_tiles(nh_evaluator *evaluator, const nh_step *step, const nh_layout *box,
                            nh_visitor *visit, void *context, nh_error *err)
{
    nh_arena *arena = evaluator->domain->trace->arena;
    const nh_arena_mark mark = nh_arena_here(arena);
    nh_plan plan;
    NH_TRY(plan_box(&plan, evaluator, step, box, err));
    NH_TRY(run_plan(&plan, evaluator->domain, visit, context, err));
    nh_arena_rewind(arena, mark);
    return NH_OK;
}

nh_status nh_evaluate_box(nh_tile *out, nh_evaluator *evaluator, const nh_step *step,
                          const nh_layout *box, nh_arena *arena, nh_error *err)
{
    NH_TRY(new_zeros(out, nh_shape_count(&box->shape), arena, err));
    const nh_arena_mark mark = nh_arena_here(evaluator->domain->trace->arena);
    nh_plan plan;
    NH_TRY(plan_box(&plan, evaluator, step, box, err));
    NH_TRY(collect_plan(out, &plan, evaluator->domain, err));
    nh_arena_rewind(evaluator->domain->trace->arena, mark);
    return NH_OK;
}

nh_status nh_evaluation_cost(double *out, const nh_domain *domain, const nh_step *step,
                             const nh_layout *box, nh_error *err)
{
    const nh_arena_mark mark = nh_arena_here(domain->trace->arena);
    nh_evaluator it = {domain, .only_counts = true};
    nh_plan plan = {.cost = 0};
    const nh_status status = plan_box(&plan, &it, step, box, err);
    *out = it.cost + plan.cost;
    nh_evaluator_clear(&it);
    nh_arena_rewind(domain->trace->arena, mark);
    return status;
}

nh_layout nh_box_around(const nh_shape *shape, int64_t index, int64_t most)
{
    const nh_shape at = nh_shape_coordinates(shape, index);
    nh_layout box = nh_layout_dense(shape);
    for (int dim = shape->rank - 1; dim >= 0; dim--) {
        const int64_t size = shape->dims[dim];
        const int64_t count = most < size ? most : size;
        const int64_t start = at.dims[dim] / count * count;
        box.shape.dims[dim] = size - start < count ? size - start : count;
        box.offset += start * box.strides[dim];
        most = count < size ? 1 : most / size;
    }
    return box;
}
