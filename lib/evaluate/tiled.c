#include "lib/evaluate/tiled.h"

#include "lib/evaluate/evaluation.h"
#include "lib/evaluate/rounded.h"
#include "lib/parallel/vectors.h"

enum { LEAST_WORK = 384 };

bool nh_is_worth_tiles(const nh_step *step)
{
    return nh_has_vectors() && nh_call_work(step) >= LEAST_WORK;
}

bool nh_has_rounded_tiles(const nh_step *step)
{
    const nh_form form = nh_step_op(step)->form;
    return form != NH_ORDER && !step->access.has_segments &&
           !(form == NH_PRODUCT && step->access.running_stride);
}

/* A definition's integers are its indices, which the reference follows as they are. */
static bool must_have_result(const nh_step *step)
{
    return step->is_hidden &&
           (step->hints.is_kept || nh_dtypes[step->dtype].category == NH_INTEGER);
}

/* MPFR may need any of a built-in composite's operands, and a judge those of a formula's one op. */
nh_status nh_find_fused_steps(bool **out, const nh_program *program, nh_arena *arena, nh_error *err)
{
    bool *is_fused = NULL;
    NH_TRY(NH_NEW(is_fused, program->count, arena, err));
    for (int i = 0; i < program->count; i++) {
        const nh_step *step = program->steps[i];
        if (step->target)
            return NH_OK;
        if (!step->body || !nh_is_worth_tiles(step))
            continue;
        const bool is_sole = nh_step_sole_op(program, step);
        for (int inner = step->first_inner; inner < i && !is_sole; inner++) {
            const nh_step *part = program->steps[inner];
            const bool is_own = !part->body && (!step->args.formula || !part->is_hidden);
            is_fused[inner] |=
                is_own && nh_op_computes(nh_step_op(part)) && !must_have_result(part);
        }
    }
    for (int i = program->count - 1; i >= 0; i--) {
        const nh_step *step = program->steps[i];
        const bool reads_whole = step->body || (!is_fused[i] && !nh_has_rounded_tiles(step));
        for (int k = 0; reads_whole && k < step->operand_count; k++)
            is_fused[step->operands[k]->storage->index] = false;
        if (step->body && !nh_step_is_widened(step))
            is_fused[step->body->index] = false;
    }
    *out = is_fused;
    return NH_OK;
}

void nh_store_tile(const nh_array *result, uint16_t *flags, const nh_block *block,
                   const nh_tile *tile)
{
    nh_block_store(result->data, result->dtype, block, tile->value);
    for (int i = 0; (i = nh_tile_next(tile, UINT8_MAX, i)) < tile->count; i++)
        flags[nh_block_place(block, i)] = tile->flags[i];
}

typedef struct {
    const nh_array *result;
    uint16_t *flags;
} destination;

static void store(void *context, const nh_visit *visit)
{
    const destination *to = context;
    const nh_tile *tile = nh_visit_tile(visit);
    if (visit->walker->status == NH_OK)
        nh_store_tile(to->result, to->flags, &visit->block, tile);
}

nh_status nh_tiled_compute(nh_array *result, nh_trace *trace, const nh_step *step, nh_error *err)
{
    const nh_domain domain = nh_rounded_domain(
        trace, step->is_inner && !trace->keeps_inner_steps ? step->first_inner : step->index);
    nh_evaluator evaluator = {.domain = &domain};
    destination to = {result, trace->flags + step->first_element};
    const nh_status status = nh_evaluate_tiles(&evaluator, step, NULL, store, &to, err);
    nh_evaluator_clear(&evaluator);
    return status;
}
