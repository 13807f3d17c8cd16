#include "lib/evaluate/block.h"

#include "lib/reference/loops/floats.h"
#include <string.h>

/* Lines that are transposed together, so that a whole cache line is written at a time. */
enum { BAND = 8 };

/* A call of a loop costs as much as moving this many elements. */
enum { SHORT_ROW = 32 };

void nh_block_push(nh_block *block, int64_t count, int64_t stride)
{
    if (count == 1)
        return;
    const int last = block->rank - 1;
    if (block->counts[last] > 1 && block->strides[last] != stride * count)
        block->counts[block->rank++] = 1;
    block->counts[block->rank - 1] *= count;
    block->strides[block->rank - 1] = stride;
}

int64_t nh_block_place(const nh_block *block, int64_t element)
{
    int64_t place = block->first;
    for (int dim = block->rank - 1; dim > 0; element /= block->counts[dim--])
        place += element % block->counts[dim] * block->strides[dim];
    return place + element * block->strides[0];
}

void nh_block_places(int64_t *out, const nh_block *block, int first, int count)
{
    const int line = (int)block->counts[block->rank - 1];
    const int64_t stride = block->strides[block->rank - 1];
    for (int done = 0, length = line - first % line; done < count; done += length, length = line) {
        const int64_t place = nh_block_place(block, first + done);
        length = length < count - done ? length : count - done;
        for (int i = 0; i < length; i++)
            out[done + i] = place + i * stride;
    }
}

/* The last two dimensions of a block, at one position of the others. */
typedef struct {
    int rows, columns;
    int64_t row_stride, column_stride;
    int64_t place; /* in the array */
    int element;   /* in the tile */
    int end;
} plane;

static plane first_plane(const nh_block *block)
{
    const int last = block->rank - 1;
    plane it = {last ? (int)block->counts[last - 1] : 1,
                (int)block->counts[last],
                last ? block->strides[last - 1] : 0,
                block->strides[last],
                block->first,
                .end = 1};
    for (int dim = 0; dim <= last; dim++)
        it.end *= (int)block->counts[dim];
    return it;
}

static void next_plane(plane *it, const nh_block *block)
{
    it->element += it->rows * it->columns;
    it->place = it->element < it->end ? nh_block_place(block, it->element) : 0;
}

#define EACH_PLANE(it, block)                                                                      \
    for (plane it = first_plane(block); (it).element < (it).end; next_plane(&(it), block))

/* Of neighbours, or of one element over and over. */
static bool load_row(double *out, const plane *at, int64_t place, nh_dtype dtype, const void *array)
{
    nh_loading_loop *const load = NH_LOOP(nh_load);
    if (at->column_stride == 1)
        return load(out, dtype, array, place, at->columns);
    double value = 0;
    const bool fits = load(&value, dtype, array, place, 1);
    NH_LOOP(nh_fill)(out, value, at->columns);
    return fits;
}

static bool load_transposed(double *out, const plane *at, nh_dtype dtype, const void *array)
{
    bool fits = true;
    for (int column = 0; column < at->columns; column += BAND) {
        const int width = at->columns - column < BAND ? at->columns - column : BAND;
        for (int row = 0; row < at->rows; row += NH_LONGEST_RUN) {
            double band[BAND][NH_LONGEST_RUN];
            const int length = nh_run_length(row, at->rows);
            for (int j = 0; j < width; j++)
                fits &=
                    NH_LOOP(nh_load)(band[j], dtype, array,
                                     at->place + (column + j) * at->column_stride + row, length);
            for (int i = 0; i < length; i++) {
                double *to = out + (ptrdiff_t)(row + i) * at->columns + column;
                for (int j = 0; j < width; j++)
                    to[j] = band[j][i];
            }
        }
    }
    return fits;
}

/* The compiler makes vector code for each size, for the stride of a pool or of a complex number's
 * part, and for a pair of parts. */
static inline __attribute__((always_inline)) void
pack_row(char *restrict to, const char *restrict from, int count, int64_t stride, size_t size)
{
    if (stride == 1 && count == 2) {
        memcpy(to, from, 2 * size);
        return;
    }
    if (stride == 1) {
        memcpy(to, from, (size_t)count * size);
        return;
    }
    for (ptrdiff_t i = 0; stride == 2 && i < count; i++)
        memcpy(to + i * size, from + 2 * i * size, size);
    for (ptrdiff_t i = 0; stride != 2 && i < count; i++)
        memcpy(to + i * size, from + i * stride * (ptrdiff_t)size, size);
}

/* Rows that are short or have gaps are packed side by side first, so that one call of a loop
 * converts many elements. */
static inline __attribute__((always_inline)) bool
load_packed(double *out, const nh_block *block, nh_dtype dtype, const char *array, size_t size)
{
    _Alignas(double) char packed[2 * NH_LONGEST_RUN * sizeof(double)];
    bool fits = true;
    int count = 0;
    EACH_PLANE(at, block)
    {
        for (int row = 0; row < at.rows; row++) {
            for (int first = 0; first < at.columns; first += NH_LONGEST_RUN) {
                const int64_t place = at.place + row * at.row_stride + first * at.column_stride;
                const int length = nh_run_length(first, at.columns);
                pack_row(packed + count * size, array + place * (ptrdiff_t)size, length,
                         at.column_stride, size);
                count += length;
                if (count < NH_LONGEST_RUN)
                    continue;
                fits &= NH_LOOP(nh_load)(out, dtype, packed, 0, count);
                out += count;
                count = 0;
            }
        }
    }
    return NH_LOOP(nh_load)(out, dtype, packed, 0, count) && fits;
}

static bool is_transposed(const plane *at)
{
    return at->row_stride == 1 && at->rows >= BAND && at->column_stride > 1;
}

static bool is_worth_packing(const nh_block *block)
{
    const plane at = first_plane(block);
    if (at.column_stride == 1)
        return block->rank > 1 && at.columns <= SHORT_ROW;
    return at.column_stride != 0 && !is_transposed(&at);
}

bool nh_block_load(double *out, const nh_block *block, nh_dtype dtype, const void *array)
{
    switch (is_worth_packing(block) ? nh_dtypes[dtype].size : 0) {
    case 1:
        return load_packed(out, block, dtype, array, 1);
    case 2:
        return load_packed(out, block, dtype, array, 2);
    case 4:
        return load_packed(out, block, dtype, array, 4);
    case 8:
        return load_packed(out, block, dtype, array, 8);
    default:
        break;
    }
    bool fits = true;
    EACH_PLANE(at, block)
    {
        if (is_transposed(&at)) {
            fits &= load_transposed(out + at.element, &at, dtype, array);
            continue;
        }
        for (ptrdiff_t row = 0; row < at.rows; row++)
            fits &= load_row(out + at.element + row * at.columns, &at,
                             at.place + row * at.row_stride, dtype, array);
    }
    return fits;
}

bool nh_load_places(double *out, const int64_t *places, int count, nh_dtype dtype,
                    const void *array)
{
    uint64_t together[NH_LONGEST_RUN];
    for (int i = 0; i < count; i++)
        nh_element_copy(dtype, together, i, array, places[i]);
    return NH_LOOP(nh_load)(out, dtype, together, 0, count);
}

void nh_block_store(void *array, nh_dtype dtype, const nh_block *block, const double *values)
{
    nh_storing_loop *const store = NH_LOOP(nh_store);
    EACH_PLANE(at, block)
    {
        const int run = at.column_stride == 1 ? at.columns : 1;
        for (ptrdiff_t row = 0; row < at.rows; row++) {
            for (int column = 0; column < at.columns; column += run)
                store(array, dtype, at.place + row * at.row_stride + column * at.column_stride,
                      values + at.element + row * at.columns + column, run);
        }
    }
}

void nh_block_store_bytes(uint8_t *restrict array, const nh_block *block, const uint8_t *bytes)
{
    EACH_PLANE(at, block)
    {
        for (int row = 0; row < at.rows; row++, bytes += at.columns) {
            for (int column = 0; column < at.columns; column++)
                array[at.place + row * at.row_stride + column * at.column_stride] = bytes[column];
        }
    }
}

void nh_block_load_bytes(uint8_t *restrict out, const nh_block *block, const uint8_t *array)
{
    EACH_PLANE(at, block)
    {
        for (int row = 0; row < at.rows; row++, out += at.columns) {
            for (int column = 0; column < at.columns; column++)
                out[column] = array[at.place + row * at.row_stride + column * at.column_stride];
        }
    }
}
