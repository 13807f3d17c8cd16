#include "oracles/verdicts/inside.h"

#include "lib/evaluate/tiled.h"
#include "lib/parallel/threads.h"
#include "oracles/verdicts/composed/composed.h"
#include "oracles/verdicts/composed/flow.h"
#include "oracles/verdicts/envelope.h"
#include "oracles/verdicts/loose.h"
#include "oracles/verdicts/outlier.h"
#include "oracles/verdicts/replicas/spread.h"
#include "oracles/verdicts/resolution.h"

/* Only the reference tells whether a zero is a divergence. A few come of rounding near zero. */
enum { ZEROS_ARE_ONE_IN = 256, LEAST_WORK = 1 << 20 };

/* A formula of maps and plain sums has a cheap reference, which a result often equals. */
bool nh_is_worth_ranges_first(const nh_program *program, const nh_step *step,
                              const nh_contract *contract)
{
    if (!nh_is_large(step) || nh_call_work(step) < LEAST_WORK || !nh_fits_f32(step->dtype) ||
        nh_is_fp8(step->dtype) || nh_step_op(step)->error_class != NH_COMPOSED ||
        nh_step_sole_op(program, step) || contract->flushes)
        return false;
    bool is_costly = nh_step_is_widened(step);
    for (int i = 0; i < step->index; i++) {
        const nh_step *part = program->steps[i];
        const nh_op_info *op = nh_step_op(part);
        const bool is_outside = !part->is_inner && !part->body && nh_op_computes(op);
        if (is_outside || part->target || op->error_class == NH_RESIDUAL || part->hints.is_kept ||
            !nh_has_rounded_tiles(part))
            return false;
        is_costly |= nh_step_is_widened(part) || nh_step_multiplies_matrices(part);
    }
    return is_costly;
}

typedef struct {
    const nh_tensor *result;
    nh_grading grading;
    atomic_bool has_outside;
    atomic_int_fast64_t wide, telling, zeros;
    nh_outlier outliers[NH_MOST_THREADS];
} tally;

static void count_tile(void *context, const nh_visit *visit)
{
    tally *it = context;
    nh_tile *got = it->has_outside ? NULL : nh_visit_room(visit, 1);
    if (!got)
        return;
    const nh_tile *ranges = nh_visit_tile(visit);
    nh_block_load(got->value, &visit->block, it->result->dtype, it->result->data);
    const nh_graded elements = {got->value, NULL, ranges->low, nh_ranges_high(ranges),
                                visit->count};
    const nh_inside_counts all = NH_LOOP(nh_count_inside)(&elements, &it->grading);
    if (all.counts.graded > 0 || (nh_tile_all_flags(ranges) & NH_MAY_BE_NAN))
        it->has_outside = true;
    nh_outlier_note(&it->outliers[visit->thread], &elements, &it->grading, &visit->block,
                    got->error);
    it->wide += all.counts.wide;
    it->telling += all.counts.telling;
    it->zeros += all.zeros;
}

/* Ranges take a larger integer, and what comes of it, from the reference. */
static bool are_inputs_doubles(const nh_trace *trace)
{
    for (int i = 0; i < trace->program->count; i++) {
        const nh_tensor *input = &trace->records[i].result;
        const bool is_wide = !nh_is_float(input->dtype) && nh_dtypes[input->dtype].size == 8;
        const int64_t count = input->data && is_wide ? nh_shape_count(&input->shape) : 0;
        for (int64_t first = 0; first < count; first += NH_LONGEST_RUN) {
            double values[NH_LONGEST_RUN];
            if (!NH_LOOP(nh_load)(values, input->dtype, input->data, first,
                                  nh_run_length(first, count)))
                return false;
        }
    }
    return true;
}

static nh_status ask_replicas(bool *passes, double *resolution, const nh_spread_question *question,
                              nh_error *err)
{
    const nh_arena_mark mark = nh_arena_here(question->trace->arena);
    nh_spread spread = {.is_beyond = false};
    if (nh_has_replicas(question->trace, question->step, question->contract))
        NH_TRY(nh_spread_find(&spread, question, err));
    nh_arena_rewind(question->trace->arena, mark);
    *passes = !spread.is_beyond;
    *resolution = spread.scores.resolution;
    return *passes ? nh_find_resolution(resolution, question->trace, question->step,
                                        question->result, question->contract, err)
                   : NH_OK;
}

nh_status nh_is_inside_ranges(bool *out, double *resolution, nh_trace *trace, const nh_step *step,
                              const nh_tensor *result, const nh_contract *contract, nh_error *err)
{
    *out = !trace->has_undefined && are_inputs_doubles(trace);
    if (!*out)
        return NH_OK;
    NH_TRY(nh_trace_read_operands(trace, step, err));
    const nh_arena_mark mark = nh_arena_here(trace->arena);
    const nh_contract sharp =
        nh_may_be_loose(trace->program, step, contract) ? nh_sharper_contract(contract) : *contract;
    tally it = {.result = result,
                .grading = {nh_rounding_of(&nh_dtypes[step->dtype].format),
                            .least_too_wide = nh_least_too_wide(trace, step)}};
    nh_flow_domain *flow = NULL;
    NH_TRY(nh_flow_domain_new(&flow, trace, step, &sharp, true, true, err));
    NH_TRY(nh_evaluate_tiles(&flow->evaluator, step->body, NULL, count_tile, &it, err));
    nh_arena_rewind(trace->arena, mark);
    *out = !it.has_outside && 2 * it.wide < it.telling && it.zeros <= it.telling / ZEROS_ARE_ONE_IN;
    nh_spread_question question = {trace, step, result, .contract = contract};
    for (int thread = 0; thread < NH_MOST_THREADS; thread++)
        nh_outlier_join(&question.outlier, it.outliers[thread]);
    return *out ? ask_replicas(out, resolution, &question, err) : NH_OK;
}
