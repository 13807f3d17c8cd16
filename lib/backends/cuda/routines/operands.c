#include "lib/backends/cuda/routines/operands.h"

#include "lib/backends/matrix.h"

static const char *const operand_names[] = {"operand 1", "operand 2"};

static int64_t size_from_end(const nh_stack *stack, int axis)
{
    const nh_shape *shape = &stack->array.layout.shape;
    return shape->dims[shape->rank - axis];
}

static int64_t stride_from_end(const nh_stack *stack, int axis)
{
    const nh_layout *layout = &stack->array.layout;
    return layout->strides[layout->shape.rank - axis];
}

/* The step's shape rule has found that it broadcasts. */
static nh_layout stretched(const nh_layout *layout, const nh_shape *shape)
{
    nh_layout view;
    nh_error impossible;
    nh_view_expand(&view, layout, shape, &impossible);
    return view;
}

static nh_stack stack_of(const nh_array *array, int k, nh_shape batch)
{
    nh_layout own = array->layout;
    if (own.shape.rank == 1) {
        own.shape = (nh_shape){2, {1, 1}};
        own.shape.dims[k == 0] = array->layout.shape.dims[0];
        own.strides[1] = own.strides[0];
    }
    batch.dims[batch.rank++] = -1;
    batch.dims[batch.rank++] = -1;
    nh_stack stack = {*array, operand_names[k]};
    stack.array.layout = stretched(&own, &batch);
    return stack;
}

void nh_stacks_of(nh_stack *a, nh_stack *b, nh_job *job)
{
    const nh_array *operands = job->call->operands;
    nh_shape batch = job->call->result.layout.shape;
    batch.rank -= (operands[0].layout.shape.rank > 1) + (operands[1].layout.shape.rank > 1);
    *a = stack_of(&operands[0], 0, batch);
    *b = stack_of(&operands[1], 1, batch);
    job->batches = (int)nh_shape_count(&batch);
    job->m = (int)size_from_end(a, 2);
    job->k = (int)size_from_end(a, 1);
    job->n = (int)size_from_end(b, 1);
    job->result.leading = job->n;
    job->result.stride = (int64_t)job->m * job->n;
}

nh_stack nh_stack_transposed(const nh_stack *stack)
{
    nh_stack transposed = *stack;
    nh_layout *layout = &transposed.array.layout;
    for (int axis = 1; axis <= 2; axis++) {
        layout->shape.dims[layout->shape.rank - axis] = size_from_end(stack, 3 - axis);
        layout->strides[layout->shape.rank - axis] = stride_from_end(stack, 3 - axis);
    }
    return transposed;
}

/* Where the element at a row-major index lies among matrices of that many rows and columns. */
static int64_t place_in(const nh_placed *matrices, int64_t rows, int64_t columns, int64_t index)
{
    const int64_t row = index / columns;
    return row / rows * matrices->stride + row % rows * matrices->leading + index % columns;
}

static void copy_into(const nh_job *job, const nh_placed *to, int64_t rows, int64_t columns,
                      const nh_array *from)
{
    char *target = nh_job_image(job, to);
    const int64_t count = nh_shape_count(&from->layout.shape);
    for (int64_t i = 0; i < count; i++) {
        const int64_t here = place_in(to, rows, columns, i);
        const int64_t there = nh_layout_place(&from->layout, i);
        if (to->dtype == from->dtype)
            nh_element_copy(to->dtype, target, here, from->data, there);
        else /* only ever to a wider float, which holds the value */
            nh_scalar_store(to->dtype, target, here,
                            nh_scalar_load(from->dtype, from->data, there));
    }
}

/* Into matrices of that many rows and columns, with zeros where those exceed the stack's own. */
static nh_status pack(nh_placed *out, nh_job *job, const nh_stack *stack, int64_t rows,
                      int64_t columns, nh_error *err)
{
    NH_TRY(nh_job_scratch(out, job, stack->name, stack->array.dtype, rows, columns, err));
    memset(nh_job_image(job, out), 0, job->scratch[job->scratch_count - 1].size);
    copy_into(job, out, size_from_end(stack, 2), size_from_end(stack, 1), &stack->array);
    return NH_OK;
}

static size_t offset_in_call(const nh_job *job, const nh_array *array)
{
    return (size_t)((char *)nh_array_origin(array) - job->call->memory);
}

/* The cuBLAS manual forbids a batch stride of 0, and is silent on negative ones. */
nh_status nh_place_stack(nh_placed *out, nh_job *job, const nh_stack *stack, nh_error *err)
{
    const nh_matrix first = {.rows = size_from_end(stack, 2),
                             .columns = size_from_end(stack, 1),
                             .row_stride = stride_from_end(stack, 2),
                             .column_stride = stride_from_end(stack, 1)};
    const nh_shape flat = {3, {job->batches, first.rows, first.columns}};
    nh_layout batched;
    nh_storage storage;
    if (!nh_matrix_storage(&storage, &first) ||
        !nh_view_reshape(&batched, &stack->array.layout, &flat) ||
        (job->batches > 1 && batched.strides[0] <= 0))
        return pack(out, job, stack, first.rows, first.columns, err);
    *out = (nh_placed){offset_in_call(job, &stack->array), stack->array.dtype, storage.transposed,
                       (int)storage.leading, batched.strides[0]};
    return NH_OK;
}

nh_status nh_place_vector(nh_placed *out, nh_job *job, int k, int64_t count, int64_t stride,
                          nh_error *err)
{
    nh_stack column = {job->call->operands[k], operand_names[k]};
    column.array.layout = (nh_layout){{2, {count, 1}}, {stride}, column.array.layout.offset};
    if (count > 1 && stride <= 0)
        return pack(out, job, &column, count, 1, err);
    *out = (nh_placed){offset_in_call(job, &column.array), column.array.dtype,
                       .leading = count > 1 ? (int)stride : 1};
    return NH_OK;
}

nh_status nh_place_operand(nh_placed *out, nh_job *job, int k, nh_error *err)
{
    const nh_layout *layout = &job->call->operands[k].layout;
    return nh_place_vector(out, job, k, layout->shape.dims[0], layout->strides[0], err);
}

void nh_preload(const nh_job *job, const nh_placed *to, int k)
{
    nh_array operand = job->call->operands[k];
    operand.layout = stretched(&operand.layout, &job->call->result.layout.shape);
    copy_into(job, to, job->m, job->n, &operand);
}

int nh_padded(int size)
{
    return (size + 15) / 16 * 16;
}

nh_status nh_place_padded(nh_job *job, const nh_stack *a, const nh_stack *b, nh_error *err)
{
    const nh_array *result = &job->call->result;
    const nh_stack columns = nh_stack_transposed(b);
    NH_TRY(pack(&job->a, job, a, nh_padded(job->m), nh_padded(job->k), err));
    NH_TRY(pack(&job->b, job, &columns, nh_padded(job->n), nh_padded(job->k), err));
    job->b.transposed = true;
    NH_TRY(nh_job_scratch_result(job, result->dtype, nh_padded(job->m), nh_padded(job->n), err));
    /* The runner's own poison, so that it knows an element that was never written. */
    copy_into(job, &job->result, job->m, job->n, result);
    return NH_OK;
}

void nh_collect_padded(const nh_job *job, const char *image)
{
    const nh_array *result = &job->call->result;
    const int64_t count = nh_shape_count(&result->layout.shape);
    for (int64_t i = 0; i < count; i++)
        nh_element_copy(result->dtype, nh_array_origin(result), i, image + job->result.offset,
                        place_in(&job->result, job->m, job->n, i));
}

nh_label nh_cublas_scalar_label(nh_dtype dtype, const nh_cublas_scalar *scalar)
{
    return nh_scalar_label(dtype, nh_scalar_load(dtype, scalar, 0));
}

nh_scales nh_scales_of(const nh_job *job, nh_dtype dtype)
{
    nh_scales scales = {.alpha = nh_cublas_scalar_of(dtype, nh_integer_number(1)),
                        .beta = nh_cublas_scalar_of(dtype, nh_integer_number(0))};
    if (nh_step_is_scaled_product(job->call->step)) {
        scales.alpha = nh_job_scalar(job, 3, dtype);
        scales.beta = nh_job_scalar(job, 4, dtype);
    }
    scales.reads_c = nh_scalar_real(dtype, nh_scalar_load(dtype, &scales.beta, 0)) != 0;
    return scales;
}
