/* A matmul or a gemm as blocks of its result that can be worked on apart, in a few MiB each. */
#ifndef NH_REFERENCE_BULK_BLOCKS_H
#define NH_REFERENCE_BULK_BLOCKS_H

#include "lib/reference/bulk/loops/block.h"
#include "lib/reference/operands.h"

/* alpha * (left @ right) + beta * c, for each matrix of a batch. */
typedef struct {
    const nh_operands *in;
    int64_t batch, rows, columns, terms;
    double alpha, beta; /* finite; alpha is never 0, and beta is 0 if nothing is added */
} nh_matmul;

/* False if the step is no such product of factors that fit f32, or is too small to gain. */
bool nh_matmul_of(nh_matmul *out, const nh_operands *in);

/* The block's element at a row and a column is the result's first + row * columns + column. */
typedef void nh_block_visitor(void *context, const nh_block *block, int64_t first);

/* The visits may be on several threads at once. */
nh_status nh_matmul_visit(const nh_matmul *product, nh_block_visitor *visit, void *context,
                          nh_arena *arena, nh_error *err);

/* beta * c, which is exact, for `count` elements of one row from `first` on. */
void nh_matmul_addends(double *out, const nh_matmul *product, int64_t first, int count);

#endif
