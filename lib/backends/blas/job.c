#include "lib/backends/blas/job.h"

#include <assert.h>
#include <inttypes.h>

enum { LONGEST_PADDING = 64, LONGEST_INCREMENT = 16 };

nh_status nh_blas_borrow(nh_matrix *array, nh_blas_job *job, const char *name, bool is_output,
                         nh_error *err)
{
    const int index = NH_FIRST_SCRATCH_SLOT + job->copies++;
    assert(index < NH_SLOT_COUNT);
    nh_slot *slot = &job->stage->slots[index];
    nh_layout layout = nh_matrix_layout(array);
    const int64_t first = nh_layout_extent(&layout).first;
    const int64_t place = (int64_t)((uintptr_t)array->origin / nh_dtypes[array->dtype].size);
    layout.offset = (place + first) % NH_KEPT_MISALIGNMENT - first;
    *slot = (nh_slot){.array = {array->dtype, layout, NULL}, .name = name, .is_output = is_output};
    NH_TRY(nh_slots_lay(job->stage, index, 1, err));
    array->origin = nh_array_origin(&slot->array);
    return NH_OK;
}

static nh_status replace(nh_matrix *array, nh_matrix copy, nh_blas_job *job, const char *name,
                         nh_error *err)
{
    NH_TRY(nh_blas_borrow(&copy, job, name, false, err));
    nh_matrix_copy(&copy, array);
    *array = copy;
    return NH_OK;
}

nh_status nh_blas_read_matrix(nh_storage *out, nh_matrix *matrix, nh_blas_job *job,
                              const char *name, nh_error *err)
{
    if (nh_matrix_storage(out, matrix))
        return NH_OK;
    *out = nh_blas_storage_like(matrix);
    return replace(matrix, nh_matrix_stored(matrix, *out), job, name, err);
}

nh_status nh_blas_copy_vector(nh_matrix *vector, nh_blas_job *job, const char *name, nh_error *err)
{
    nh_matrix copy = nh_blas_vector_like(vector);
    copy.row_stride = imaxabs(copy.row_stride);
    return replace(vector, copy, job, name, err);
}

static int64_t at_most(int64_t value, int64_t limit)
{
    return value < limit ? value : limit;
}

nh_storage nh_blas_storage_like(const nh_matrix *model)
{
    nh_storage storage;
    if (!nh_matrix_storage(&storage, model))
        return (nh_storage){false, model->columns};
    const int64_t line = storage.transposed ? model->rows : model->columns;
    storage.leading = at_most(storage.leading, line + LONGEST_PADDING);
    return storage;
}

nh_matrix nh_blas_vector_like(const nh_matrix *model)
{
    const int64_t stride = model->rows > 1 && model->row_stride != 0 ? model->row_stride : 1;
    const int64_t length = at_most(imaxabs(stride), LONGEST_INCREMENT);
    return (nh_matrix){
        model->dtype, model->origin, model->rows, 1, stride < 0 ? -length : length, 1};
}

nh_status nh_blas_invoke(const nh_matrix *result, nh_blas_job *job,
                         const nh_blas_argument *arguments, nh_error *err)
{
    const int copies = job->copies;
    job->copies = 0;
    if (job->repro) {
        nh_blas_transcribe(job, arguments, result);
        return NH_OK;
    }
    nh_scalar returned;
    nh_slots_seal(job->stage, NH_FIRST_SCRATCH_SLOT, copies);
    NH_TRY(nh_blas_call(&returned, job->symbol, arguments, err));
    nh_slots_check(job->stage, NH_FIRST_SCRATCH_SLOT, copies);
    if (nh_blas_returns(job->symbol->routine))
        nh_scalar_store(result->dtype, result->origin, 0, returned);
    for (; arguments->kind != NH_BLAS_END; arguments++) {
        if (arguments->kind == NH_BLAS_OUTPUT)
            nh_matrix_copy(result, arguments->array);
    }
    return NH_OK;
}
