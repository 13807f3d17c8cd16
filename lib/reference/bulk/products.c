/* matmul and gemm, in three tiers: plain sums in f64, compensated ones for the strips in which
 * those leave an element undecided, and the exact accumulator for what is still left. */
#include <math.h>

#include "lib/reference/bulk/blocks.h"
#include "lib/reference/bulk/bulk.h"
#include "lib/reference/bulk/destination.h"
#include "lib/reference/reference.h"

typedef struct {
    nh_matmul product;
    nh_destination out;
} multiplying;

/* A run of sums within one row of the result. */
typedef struct {
    int64_t first;
    int count;
    double *sums;
    double errors[NH_LONGEST_RUN];
} run;

/* alpha times a sum rounds once, and adding beta * c once more. A zero gets the sign that it has on
 * the slow path: a sum of terms is +0, and IEEE 754 does the rest. */
static void scale_and_add(run *it, const nh_matmul *product)
{
    double addends[NH_LONGEST_RUN] = {0};
    if (product->beta != 0)
        nh_matmul_addends(addends, product, it->first, it->count);
    for (int i = 0; i < it->count; i++) {
        const double scaled = product->alpha * it->sums[i];
        it->sums[i] = scaled + addends[i];
        it->errors[i] = fabs(product->alpha) * it->errors[i] +
                        2 * DBL_EPSILON * (fabs(scaled) + fabs(addends[i]));
    }
}

static bool leaves_undecided(run *it, const multiplying *step)
{
    if (step->product.alpha != 1 || step->product.beta != 0)
        scale_and_add(it, &step->product);
    return NH_LOOP(nh_settle)(&step->out, it->first, it->sums, it->errors, it->count);
}

static void start_run(run *it, const multiplying *step, const nh_block *block, int64_t first,
                      int row, int column, int most)
{
    it->first = first + row * step->product.columns + column;
    it->count = block->columns - column < most ? block->columns - column : most;
    it->sums = block->sums + (ptrdiff_t)row * block->pitch + column;
}

/* n roundings of 2^-53 lose at most that much of the sum of magnitudes, which the product of the
 * two norms bounds, by Cauchy and Schwarz. Twice that covers their compounding, and our own
 * rounding. Marks the doubtful strips, and says if there are any. */
static bool settle_plain_row(const multiplying *step, const nh_block *block, int64_t first, int row)
{
    const double scale = (double)nh_block_roundings(block) * DBL_EPSILON * block->row_norms[row];
    const int strips = block->pitch / NH_STRIP_COLUMNS;
    bool *is_doubtful = block->is_doubtful + (ptrdiff_t)row * strips;
    run it;
    start_run(&it, step, block, first, row, 0, NH_BLOCK_COLUMNS);
    for (int i = 0; i < it.count; i++)
        it.errors[i] = scale * block->column_norms[i];
    memset(is_doubtful, false, (size_t)strips);
    if (!leaves_undecided(&it, step))
        return false;
    for (int i = 0; i < it.count; i++)
        is_doubtful[i / NH_STRIP_COLUMNS] |= step->out.flags[it.first + i] == NH_UNDECIDED;
    return true;
}

/* The sum and its losses add up to the true value, so the only errors are in summing the losses and
 * in adding them in. Where nothing was lost there is none, which decides ties and zeros. */
static void settle_refined_strip(const multiplying *step, const nh_block *block, int64_t first,
                                 int row, int column)
{
    const ptrdiff_t element = (ptrdiff_t)row * block->pitch + column;
    run it;
    start_run(&it, step, block, first, row, column, NH_STRIP_COLUMNS);
    for (int i = 0; i < it.count; i++) {
        const double lost_size = block->lost_sizes[element + i];
        it.errors[i] = 0;
        if (!(lost_size > 0)) /* it is NaN if the sum is not finite */
            continue;
        it.sums[i] += block->lost[element + i];
        it.errors[i] = ((double)block->terms * lost_size + fabs(it.sums[i])) * DBL_EPSILON;
    }
    leaves_undecided(&it, step);
}

static void settle_block(void *context, const nh_block *block, int64_t first)
{
    const multiplying *step = context;
    bool has_doubts = false;
    NH_LOOP(nh_block_multiply)(block, NH_VALUES);
    for (int row = 0; row < block->rows; row++)
        has_doubts |= settle_plain_row(step, block, first, row);
    if (!has_doubts)
        return;
    NH_LOOP(nh_block_refine)(block);
    for (int row = 0; row < block->rows; row++) {
        for (int column = 0; column < block->columns; column += NH_STRIP_COLUMNS) {
            if (block->is_doubtful[(row * block->pitch + column) / NH_STRIP_COLUMNS])
                settle_refined_strip(step, block, first, row, column);
        }
    }
}

/* The operands are converted ahead once the terms taken outnumber their elements. */
static nh_status settle_exactly(nh_array *result, uint16_t *flags, nh_operands *in, nh_arena *arena,
                                nh_error *err)
{
    const int64_t count = in->walk.elements.count;
    const int64_t factors =
        nh_shape_count(&in->tensors[0].shape) + nh_shape_count(&in->tensors[1].shape);
    int64_t until_cached = factors / in->walk.terms.count;
    nh_accumulator accumulator = {0};
    for (int64_t i = 0; (i = nh_next_undecided(flags, i, count)) < count; i++) {
        if (until_cached-- == 0)
            NH_TRY(nh_operands_cache(in, arena, err));
        const nh_feeds feeds = nh_feeds_of(in, i);
        const nh_flagged element = nh_reference_sum_exactly(&accumulator, &feeds);
        nh_scalar_store(result->dtype, result->data, i, element.value);
        flags[i] = (uint16_t)element.flags;
    }
    return NH_OK;
}

bool nh_bulk_product_serves(const nh_operands *in)
{
    nh_matmul product;
    return nh_matmul_of(&product, in) && nh_can_settle(in->step->dtype);
}

nh_status nh_bulk_product(nh_array *result, uint16_t *flags, nh_operands *in, nh_arena *arena,
                          nh_error *err)
{
    multiplying step = {.out = nh_destination_of(result->dtype, result->data, flags)};
    nh_matmul_of(&step.product, in);
    NH_TRY(nh_matmul_visit(&step.product, settle_block, &step, arena, err));
    return settle_exactly(result, flags, in, arena, err);
}
