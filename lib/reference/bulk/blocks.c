#include "lib/reference/bulk/blocks.h"

#include <math.h>

#include "lib/parallel/threads.h"

enum { FEWEST_TERMS_IN_ALL = 256, CACHE_LINE = 64 };

static const double seconds_per_term = 5e-11;

/* An operand's last dimension but `back`, where a vector counts as a matrix of one. */
static int64_t matrix_dim(const nh_shape *shape, int back)
{
    return shape->rank < 2 ? 1 : shape->dims[shape->rank - 1 - back];
}

/* Left matrices that all meet the same right one are taken as one. */
bool nh_matmul_of(nh_matmul *out, const nh_operands *in)
{
    const nh_step *step = in->step;
    const nh_sum *sum = nh_step_op(step)->sum;
    const int64_t elements = in->walk.elements.count;
    const int64_t terms = in->walk.terms.count;
    if (!sum || !(nh_step_op(step)->traits & NH_MULTIPLIES) ||
        (double)elements * (double)terms < FEWEST_TERMS_IN_ALL || !nh_fits_f32(step->dtype) ||
        nh_vectors_in_use() == NH_VECTORS_NONE)
        return false;
    for (int k = 0; k < 2; k++) {
        if (!nh_fits_f32(in->tensors[k].dtype) || in->tensors[k].dtype != step->converted[k])
            return false;
    }
    const nh_feeds any = nh_feeds_of(in, 0);
    const int64_t columns = matrix_dim(&in->tensors[1].shape, 0);
    const bool shares_right = nh_shape_count(&in->tensors[1].shape) == terms * columns;
    const int64_t rows = shares_right ? elements / columns : matrix_dim(&in->tensors[0].shape, 1);
    *out = (nh_matmul){
        .in = in,
        .batch = elements / (rows * columns),
        .rows = rows,
        .columns = columns,
        .terms = terms,
        .alpha = nh_feeds_factor(&any, sum->scale, 0),
        .beta = sum->addend == NH_NO_OPERAND ? 0 : nh_feeds_factor(&any, sum->addend_scale, 0),
    };
    return isfinite(out->alpha) && isfinite(out->beta) && out->alpha != 0;
}

void nh_matmul_addends(double *out, const nh_matmul *product, int64_t first, int count)
{
    const nh_operands *in = product->in;
    const int k = nh_step_op(in->step)->sum->addend;
    const nh_tensor *c = &in->tensors[k];
    const int64_t origin = nh_loop_offset(&in->walk.elements, k, first);
    const bool is_stretched = nh_loop_offset(&in->walk.elements, k, first + count - 1) == origin;
    float room[NH_LONGEST_RUN];
    const float *values =
        NH_LOOP(nh_widen)(room, c->dtype, c->data, origin, is_stretched ? 1 : count);
    for (int i = 0; i < count; i++)
        out[i] = product->beta * values[is_stretched ? 0 : i];
}

/* One dimension, cut into parts that are as equal as whole multiples of some unit can be. */
typedef struct {
    int64_t whole, parts;
    int size;
} cut;

static int64_t divide_up(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

static cut cut_of(int64_t whole, int largest, int unit)
{
    const int64_t size = divide_up(divide_up(whole, divide_up(whole, largest)), unit) * unit;
    return (cut){whole, divide_up(whole, size), (int)size};
}

static int size_from(cut it, int64_t first)
{
    return it.whole - first < it.size ? (int)(it.whole - first) : it.size;
}

typedef struct {
    const nh_matmul *product;
    cut rows, columns;
    nh_block_visitor *visit;
    void *context;
    nh_block *blocks; /* by thread */
} tour;

static nh_status new_lines(double **out, int64_t count, nh_arena *arena, nh_error *err)
{
    NH_TRY(NH_NEW(*out, count + CACHE_LINE / (int64_t)sizeof(double), arena, err));
    *out += -(uintptr_t)*out % CACHE_LINE / sizeof(double);
    return NH_OK;
}

static nh_status make_room(nh_block *block, const tour *it, nh_arena *arena, nh_error *err)
{
    const int64_t rows = it->rows.size;
    const int64_t pitch = it->columns.size;
    const int64_t terms = it->product->terms;
    const int64_t slab_terms = terms < NH_SLAB_TERMS ? terms : NH_SLAB_TERMS;
    *block = (nh_block){.pitch = (int)pitch, .terms = terms};
    NH_TRY(new_lines(&block->sums, rows * pitch, arena, err));
    NH_TRY(new_lines(&block->lost, rows * pitch, arena, err));
    NH_TRY(new_lines(&block->lost_sizes, rows * pitch, arena, err));
    NH_TRY(new_lines(&block->row_norms, rows, arena, err));
    NH_TRY(new_lines(&block->column_norms, pitch, arena, err));
    NH_TRY(new_lines(&block->left_slab, rows * NH_SLAB_PITCH, arena, err));
    NH_TRY(new_lines(&block->right_slab, (slab_terms + 1) * pitch, arena, err));
    return NH_NEW(block->is_doubtful, rows * pitch / NH_STRIP_COLUMNS, arena, err);
}

static nh_rows rows_from(const nh_operands *in, int k, int64_t element, int64_t pitch)
{
    return (nh_rows){in->tensors[k].dtype, in->tensors[k].data,
                     nh_loop_offset(&in->walk.elements, k, element), pitch};
}

static void visit_block(void *context, int thread, int64_t job)
{
    const tour *it = context;
    const nh_matmul *product = it->product;
    const int64_t column = job % it->columns.parts * it->columns.size;
    const int64_t row = job / it->columns.parts % it->rows.parts * it->rows.size;
    const int64_t matrix = job / it->columns.parts / it->rows.parts;
    const int64_t first = (matrix * product->rows + row) * product->columns + column;
    nh_block *block = &it->blocks[thread];
    block->left = rows_from(product->in, 0, first, product->terms);
    block->right = rows_from(product->in, 1, first, product->columns);
    block->rows = size_from(it->rows, row);
    block->columns = size_from(it->columns, column);
    it->visit(it->context, block, first);
}

nh_status nh_matmul_visit(const nh_matmul *product, nh_block_visitor *visit, void *context,
                          nh_arena *arena, nh_error *err)
{
    nh_block blocks[NH_MOST_THREADS];
    tour it = {product,
               cut_of(product->rows, NH_BLOCK_ROWS, NH_TILE_ROWS),
               cut_of(product->columns, NH_BLOCK_COLUMNS, NH_STRIP_COLUMNS),
               visit,
               context,
               blocks};
    const int64_t jobs = product->batch * it.rows.parts * it.columns.parts;
    const int threads = nh_threads_for(jobs, nh_step_work(product->in->step) * seconds_per_term);
    const nh_arena_mark mark = nh_arena_here(arena);
    for (int thread = 0; thread < threads; thread++)
        NH_TRY(make_room(&blocks[thread], &it, arena, err));
    nh_threads_run(threads, jobs, visit_block, &it);
    nh_arena_rewind(arena, mark);
    return NH_OK;
}
