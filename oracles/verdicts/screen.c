#include "oracles/verdicts/screen.h"

#include "lib/evaluate/tiled.h"
#include "lib/parallel/threads.h"
#include "oracles/verdicts/composed/composed.h"
#include "oracles/verdicts/composed/flow.h"
#include "oracles/verdicts/composed/ties.h"
#include "oracles/verdicts/loops/ranges.h"
#include "oracles/verdicts/loose.h"
#include "oracles/verdicts/outlier.h"
#include "oracles/verdicts/sums/inner.h"

/* What one thread has seen, on a cache line of its own. */
typedef struct {
    _Alignas(64) nh_grade_counts counts;
    int64_t first, end;
    int64_t farthest;
    double multiple; /* of that one */
    bool has_outside;
    nh_outlier outlier;
} tally;

typedef enum {
    BY_CONTRACT,      /* it is its own sharper one */
    BY_SHARP,         /* the first of two passes */
    AGAIN_IF_OUTSIDE, /* the second, for a large step: what is inside the sharper range is right */
    AGAIN_EVERYWHERE,
} pass;

typedef struct {
    nh_screen *screen;
    const nh_step *step;
    nh_tensor got, reference;
    nh_grading grading;
    pass pass;
    bool has_ranges; /* otherwise they are `reach` around the reference */
    nh_reach reach;
    bool finds_farthest;
    tally tallies[NH_MOST_THREADS];
} screening;

enum { VALUES, RANGES, GRADES, ROOMS };

/* Integers that no double holds are told apart as they are stored. */
static void load_elements(nh_graded *out, nh_tile *room, const screening *it, const nh_visit *visit)
{
    const nh_dtype dtype = it->got.dtype == NH_BOOL ? NH_U8 : it->got.dtype;
    bool fits = nh_block_load(room->value, &visit->block, dtype, it->got.data);
    fits &= nh_block_load(room->error, &visit->block, dtype, it->reference.data);
    for (int i = 0; !fits && i < visit->count; i++) {
        const int64_t index = nh_block_place(&visit->block, i);
        if (((const int64_t *)it->got.data)[index] != ((const int64_t *)it->reference.data)[index])
            room->value[i] = NAN;
    }
    *out = (nh_graded){room->value, room->error, .count = visit->count};
}

static void find_ranges(nh_graded *elements, nh_tile *room, const screening *it,
                        const nh_visit *visit)
{
    const nh_tile *ranges = it->has_ranges ? nh_visit_tile(visit) : room;
    for (int first = 0; !it->has_ranges && first < visit->count; first += NH_LONGEST_RUN) {
        const int count = nh_run_length(first, visit->count);
        const double *centres = elements->reference + first;
        int64_t marks[NH_LONGEST_RUN];
        NH_LOOP(nh_cover)(room->low + first, room->high + first, centres, true, count);
        NH_LOOP(nh_reach_out)
        (room->low + first, room->high + first, marks, (const double *[]){centres, centres},
         &(nh_reaching){it->reach, .allows_any_inf = true}, count);
    }
    elements->low = ranges->low;
    elements->high = it->has_ranges ? nh_ranges_high(ranges) : ranges->high;
}

static void note_farthest(tally *own, const nh_visit *visit, const double *multiples,
                          double largest)
{
    for (int i = 0; largest > 0 && largest >= own->multiple && i < visit->count; i++) {
        const int64_t index = multiples[i] == largest ? nh_block_place(&visit->block, i) : -1;
        if (index >= 0 && (largest > own->multiple || index < own->farthest)) {
            own->multiple = largest;
            own->farthest = index;
            return;
        }
    }
}

/* An element that was inside the sharper range of a large step keeps its grade. */
static void join_grades(uint8_t *restrict grades, const uint8_t *earlier, pass now, int count)
{
    for (int i = 0; i < count; i++) {
        const bool strays = earlier[i] & NH_GRADE_DISTANCE;
        grades[i] = strays                    ? grades[i] | NH_GRADE_STRAYS
                    : now == AGAIN_IF_OUTSIDE ? earlier[i]
                                              : grades[i];
    }
}

static void store_grades(tally *own, const screening *it, const nh_visit *visit,
                         const nh_tile *grades)
{
    const unsigned all = nh_tile_all_flags(grades);
    if (!all && it->pass < AGAIN_IF_OUTSIDE)
        return;
    const int64_t end = nh_block_place(&visit->block, visit->count - 1) + 1;
    nh_block_store_bytes(it->screen->grades, &visit->block, grades->flags);
    own->has_outside |= all & NH_GRADE_DISTANCE;
    own->first = all && visit->block.first < own->first ? visit->block.first : own->first;
    own->end = all && end > own->end ? end : own->end;
}

static void screen_tile(void *context, const nh_visit *visit)
{
    screening *it = context;
    tally *own = &it->tallies[visit->thread];
    nh_tile *rooms = nh_visit_room(visit, ROOMS);
    if (!rooms)
        return;
    nh_tile earlier = {.flags = rooms[VALUES].flags,
                       .count = visit->count,
                       .has_flags = it->pass >= AGAIN_IF_OUTSIDE};
    nh_tile grades = {.flags = rooms[GRADES].flags, .count = visit->count, .has_flags = true};
    nh_graded elements;
    if (earlier.has_flags)
        nh_block_load_bytes(earlier.flags, &visit->block, it->screen->grades);
    if (it->pass == AGAIN_IF_OUTSIDE && !(nh_tile_all_flags(&earlier) & NH_GRADE_DISTANCE))
        return;
    load_elements(&elements, &rooms[VALUES], it, visit);
    nh_grade_counts counts = NH_LOOP(nh_count_different)(&elements, &it->grading);
    own->counts.telling += nh_is_float(it->step->dtype) ? counts.telling : visit->count;
    if (counts.graded == 0)
        return;
    find_ranges(&elements, &rooms[RANGES], it, visit);
    if (it->has_ranges && it->pass < AGAIN_IF_OUTSIDE)
        nh_outlier_note(&own->outlier, &elements, &it->grading, &visit->block, rooms[GRADES].value);
    counts = NH_LOOP(nh_count_graded)(&elements, &it->grading);
    own->counts.wide += counts.wide;
    if (counts.graded == 0 && !earlier.has_flags && !it->finds_farthest)
        return;
    note_farthest(own, visit, rooms[GRADES].value,
                  NH_LOOP(nh_grade)(grades.flags, rooms[GRADES].value, &elements, &it->grading));
    if (earlier.has_flags)
        join_grades(grades.flags, earlier.flags, it->pass, visit->count);
    store_grades(own, it, visit, &grades);
}

/* A map's envelope has at least its ULPs around the reference, where it is computed in its own
 * dtype. Any other op must give the reference's value. */
static nh_reach reach_of(const nh_step *step, const nh_contract *contract)
{
    const bool counts_in_result =
        contract->ulps_of_result && nh_step_op(step)->error_class == NH_LIBRARY;
    nh_reach reach = {0};
    if (!nh_step_op(step)->map || !nh_is_float(step->dtype) ||
        (nh_is_narrow_float(step->dtype) && !counts_in_result) ||
        (nh_step_op(step)->traits & NH_DISCRETE))
        return reach;
    nh_accuracy_as_reach(&reach, contract, step->op, step->dtype);
    return (nh_reach){reach.unit, reach.min_normal, reach.ulps,
                      nh_is_narrow_float(step->dtype) ? 0 : reach.fast_ulps, .absolute_to = -1};
}

static nh_status visit_tiles(screening *it, const nh_trace *trace, const nh_contract *contract,
                             nh_error *err)
{
    const nh_step *step = it->step;
    const bool has_flow = step->body && !nh_exact_composite_of(trace, step);
    it->has_ranges = has_flow || nh_has_inner_ranges(step);
    if (has_flow) {
        nh_flow_domain *flow = NULL;
        NH_TRY(nh_flow_domain_new(&flow, trace, step, contract, true, true, err));
        return nh_evaluate_tiles(&flow->evaluator, step->body, NULL, screen_tile, it, err);
    }
    nh_inner_domain sums;
    const nh_domain loads = {trace, step->index + 1, .converts = NULL};
    if (it->has_ranges)
        nh_inner_domain_init(&sums, trace, step, contract);
    else
        it->reach = reach_of(step, contract);
    nh_evaluator evaluator = {.domain = it->has_ranges ? &sums.domain : &loads};
    const nh_status status = nh_evaluate_tiles(&evaluator, step, NULL, screen_tile, it, err);
    nh_evaluator_clear(&evaluator);
    return status;
}

/* Returns through `all` what the threads saw together. */
static nh_status run_pass(tally *all, screening *it, const nh_trace *trace,
                          const nh_contract *contract, nh_error *err)
{
    const nh_arena_mark mark = nh_arena_here(trace->arena);
    *all = (tally){.first = INT64_MAX, .farthest = -1};
    for (int thread = 0; thread < NH_MOST_THREADS; thread++)
        it->tallies[thread] = *all;
    NH_TRY(visit_tiles(it, trace, contract, err));
    nh_arena_rewind(trace->arena, mark);
    for (const tally *own = it->tallies; own < it->tallies + NH_MOST_THREADS; own++) {
        all->counts.wide += own->counts.wide;
        all->counts.telling += own->counts.telling;
        all->has_outside |= own->has_outside;
        nh_outlier_join(&it->screen->outlier, own->outlier);
        if (own->multiple > all->multiple ||
            (own->multiple == all->multiple && own->farthest < all->farthest)) {
            all->multiple = own->multiple;
            all->farthest = own->farthest;
        }
        it->screen->first = own->first < it->screen->first ? own->first : it->screen->first;
        it->screen->end = own->end > it->screen->end ? own->end : it->screen->end;
    }
    it->screen->farthest = all->farthest;
    return NH_OK;
}

static nh_grading grading_of(const nh_trace *trace, const nh_step *step)
{
    const nh_op_info *op = nh_step_op(step);
    return (nh_grading){
        nh_fits_f32(step->dtype) ? nh_rounding_of(&nh_dtypes[step->dtype].format)
                                 : (nh_rounding){0},
        step->body ? nh_least_too_wide(trace, step) : DBL_MAX,
        .checks_zero_sign = nh_step_keeps_zero_sign(step),
        .doubts_specials =
            op->form == NH_SUM && (op->sum->scale != NH_NO_OPERAND || !nh_is_large(step)),
    };
}

nh_status nh_screen_result(nh_screen *out, const nh_trace *trace, const nh_step *step,
                           const nh_tensor *result, const nh_contract *contract, nh_error *err)
{
    *out = (nh_screen){NULL, 0, nh_step_element_count(step), -1, .are_most_too_wide = true};
    if (!nh_is_worth_tiles(step) || nh_step_op(step)->error_class == NH_RESIDUAL)
        return NH_OK;
    *out = (nh_screen){nh_arena_sparse(trace->arena, out->end, 1, err), out->end, 0, -1,
                       .are_most_too_wide = true};
    if (!out->grades)
        return NH_NO_MEMORY;
    const nh_contract sharp = nh_sharper_contract(contract);
    screening it = {out,
                    step,
                    *result,
                    nh_trace_record(trace, step)->reference,
                    grading_of(trace, step),
                    nh_may_be_loose(trace->program, step, contract) ? BY_SHARP : BY_CONTRACT,
                    .finds_farthest = !trace->is_for_verdict};
    tally first;
    tally second = {0};
    NH_TRY(run_pass(&first, &it, trace, it.pass == BY_SHARP ? &sharp : contract, err));
    if (it.pass == BY_SHARP && (first.has_outside || !nh_is_large(step))) {
        it.pass = nh_is_large(step) ? AGAIN_IF_OUTSIDE : AGAIN_EVERYWHERE;
        NH_TRY(run_pass(&second, &it, trace, contract, err));
    }
    out->are_most_too_wide =
        !step->body ||
        2 * (first.counts.wide > second.counts.wide ? first.counts.wide : second.counts.wide) >=
            first.counts.telling;
    return NH_OK;
}

int64_t nh_screen_next(const nh_screen *screen, int64_t index)
{
    index = index < screen->first ? screen->first : index;
    for (uint64_t eight = 0; screen->grades && index + 8 <= screen->end && !screen->grades[index];
         index += 8) {
        memcpy(&eight, screen->grades + index, sizeof eight);
        if (eight)
            break;
    }
    while (screen->grades && index < screen->end && !screen->grades[index])
        index++;
    return index < screen->end ? index : screen->end;
}
