#include "lib/backends/matrix.h"

/* The number of the result's axes that are not the matrices' own. */
static int batch_rank(const nh_step *step)
{
    return nh_step_shape(step)->rank - (nh_step_shape(step->operands[0])->rank > 1) -
           (nh_step_shape(step->operands[1])->rank > 1);
}

int64_t nh_product_batch_count(const nh_step *step)
{
    nh_shape batches = *nh_step_shape(step);
    batches.rank = batch_rank(step);
    return nh_shape_count(&batches);
}

/* `follows` gives each of the array's axes its part in the product, as in nh_access. */
static nh_matrix matrix_of(const nh_array *array, const uint8_t *follows, const nh_shape *batch,
                           int row_axis, int column_axis)
{
    nh_matrix matrix = {.dtype = array->dtype, .origin = nh_array_origin(array)};
    const bool is_empty = nh_shape_count(&array->layout.shape) == 0;
    for (int axis = 0; axis < array->layout.shape.rank; axis++) {
        const int64_t stride = array->layout.shape.dims[axis] > 1 ? array->layout.strides[axis] : 0;
        if (follows[axis] == row_axis)
            matrix.row_stride = stride;
        else if (follows[axis] == column_axis)
            matrix.column_stride = stride;
        else if (!is_empty)
            matrix.origin += batch->dims[follows[axis]] * stride * nh_dtypes[array->dtype].size;
    }
    return matrix;
}

int nh_scalar_factor(const nh_step *step)
{
    return nh_step_shape(step->operands[1])->rank == 0 && !nh_step_is_literal(step->operands[0]);
}

nh_product nh_product_of(const nh_call *call, int64_t batch)
{
    static const uint8_t itself[NH_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    const nh_step *step = call->step;
    nh_shape shape = *nh_step_shape(step);
    shape.rank = batch_rank(step);
    const bool has_rows = call->operands[0].layout.shape.rank > 1;
    const bool has_columns = call->operands[1].layout.shape.rank > 1;
    const int row = has_rows ? shape.rank : NH_NO_AXIS;
    const int column = has_columns ? shape.rank + has_rows : NH_NO_AXIS;
    const nh_shape at = nh_shape_coordinates(&shape, batch);

    nh_product product = {
        .a = matrix_of(&call->operands[0], step->access.follows[0], &at, row, NH_TERM_AXIS),
        .b = matrix_of(&call->operands[1], step->access.follows[1], &at, NH_TERM_AXIS, column),
        .result = matrix_of(&call->result, itself, &at, row, column),
        .alpha = 1,
    };
    if (nh_step_is_scaled_product(step)) {
        product.c = matrix_of(&call->operands[2], step->access.follows[2], &at, row, column);
        product.alpha = nh_call_scalar(call, 3);
        product.beta = nh_call_scalar(call, 4);
    }
    product.a.rows = product.c.rows = product.result.rows = has_rows ? shape.dims[row] : 1;
    product.b.columns = product.c.columns = product.result.columns =
        has_columns ? shape.dims[column] : 1;
    product.a.columns = product.b.rows = step->access.terms.dims[0];
    return product;
}

double nh_call_scalar(const nh_call *call, int k)
{
    const nh_tensor scalar = nh_array_tensor(&call->operands[k]);
    return nh_convert(call->step->converted[k], nh_tensor_number(&scalar, 0)).value.real;
}

static bool has_unit_rows(int64_t *leading, const nh_matrix *matrix)
{
    const int64_t least = matrix->columns > 1 ? matrix->columns : 1;
    const bool is_empty = matrix->rows == 0 || matrix->columns == 0;
    *leading = matrix->rows > 1 && !is_empty ? matrix->row_stride : least;
    return is_empty || ((matrix->columns == 1 || matrix->column_stride == 1) && *leading >= least);
}

bool nh_matrix_storage(nh_storage *out, const nh_matrix *matrix)
{
    const nh_matrix transpose = nh_matrix_transpose(matrix);
    out->transposed = !has_unit_rows(&out->leading, matrix);
    return !out->transposed || has_unit_rows(&out->leading, &transpose);
}

nh_matrix nh_matrix_dense(const nh_matrix *model, void *origin)
{
    return (nh_matrix){model->dtype, origin, model->rows, model->columns, model->columns, 1};
}

nh_matrix nh_matrix_transpose(const nh_matrix *matrix)
{
    return (nh_matrix){matrix->dtype, matrix->origin,        matrix->columns,
                       matrix->rows,  matrix->column_stride, matrix->row_stride};
}

nh_matrix nh_matrix_stored(const nh_matrix *model, nh_storage storage)
{
    nh_matrix matrix = *model;
    matrix.row_stride = storage.transposed ? 1 : storage.leading;
    matrix.column_stride = storage.transposed ? storage.leading : 1;
    return matrix;
}

nh_layout nh_matrix_layout(const nh_matrix *matrix)
{
    return (nh_layout){
        {2, {matrix->rows, matrix->columns}}, {matrix->row_stride, matrix->column_stride}, 0};
}

char *nh_matrix_lowest(const nh_matrix *matrix)
{
    const nh_layout layout = nh_matrix_layout(matrix);
    return matrix->origin + nh_layout_extent(&layout).first * nh_dtypes[matrix->dtype].size;
}

void nh_matrix_copy(const nh_matrix *to, const nh_matrix *from)
{
    for (int64_t i = 0; i < to->rows && to->columns > 0; i++) {
        for (int64_t j = 0; j < to->columns; j++)
            nh_element_copy(to->dtype, to->origin, i * to->row_stride + j * to->column_stride,
                            from->origin, i * from->row_stride + j * from->column_stride);
    }
}
