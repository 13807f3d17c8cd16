#include "lib/backends/cuda/job.h"

#include <stdlib.h>

enum {
    GUARD_BYTES = 256, /* on each side of a scratch slot, and its alignment */
    MOST_CALLS = 16384,
};

/* Of a scratch slot. A broadcast operand is copied once for each batch, so it can get this far. */
static const double most_scratch_bytes = 0x1p32;

static nh_status lengthen(nh_job *job, size_t more, nh_error *err)
{
    nh_buffer *sent = &job->device->sent;
    const size_t end = job->start + job->size + more;
    if (end > sent->capacity) {
        char *larger = realloc(sent->memory, end + end / 4);
        if (!larger)
            return nh_fail_memory(err);
        *sent = (nh_buffer){larger, end + end / 4};
    }
    job->size += more;
    return NH_OK;
}

nh_status nh_job_begin(nh_job *job, nh_error *err)
{
    const nh_call *call = job->call;
    NH_TRY(lengthen(job, call->memory_size, err));
    memcpy(job->device->sent.memory + job->start, call->memory, call->memory_size);
    job->batches = 1;
    job->result = (nh_placed){
        .offset = (size_t)((char *)nh_array_origin(&call->result) - call->memory),
        .dtype = call->result.dtype,
    };
    return NH_OK;
}

/* With both guards. */
static size_t slot_size(const nh_scratch *slot)
{
    return ((slot->size + GUARD_BYTES - 1) / GUARD_BYTES + 2) * GUARD_BYTES;
}

nh_status nh_job_scratch(nh_placed *out, nh_job *job, const char *name, nh_dtype dtype,
                         int64_t rows, int64_t columns, nh_error *err)
{
    const double bytes = (double)job->batches * rows * columns * nh_dtypes[dtype].size;
    if (bytes > most_scratch_bytes)
        return nh_fail(err, NH_UNSUPPORTED, "%s would take %s for %s", job->routine->name,
                       nh_bytes_label(bytes).text, name);
    const nh_scratch slot = {name, job->size + GUARD_BYTES, (size_t)bytes, false};
    NH_TRY(lengthen(job, slot_size(&slot), err));
    job->scratch[job->scratch_count++] = slot;
    *out = (nh_placed){slot.offset, dtype, false, (int)columns, rows * columns};
    memset(nh_job_image(job, out) - GUARD_BYTES, NH_SCRATCH_POISON, slot_size(&slot));
    return NH_OK;
}

nh_status nh_job_scratch_result(nh_job *job, nh_dtype dtype, int64_t rows, int64_t columns,
                                nh_error *err)
{
    NH_TRY(nh_job_scratch(&job->result, job, "the result", dtype, rows, columns, err));
    job->scratch[job->scratch_count - 1].is_output = true;
    return NH_OK;
}

static void inspect_slot(const nh_job *job, const nh_scratch *slot, const char *image)
{
    const char *sent = job->device->sent.memory + job->start;
    const size_t end = slot->offset + slot->size;
    const size_t guard_end = slot->offset - GUARD_BYTES + slot_size(slot);
    const struct {
        size_t from, to;
        nh_fault fault;
        const char *deed;
    } zones[] = {
        {slot->offset - GUARD_BYTES, slot->offset, NH_FAULT_OUT_OF_BOUNDS, "wrote before"},
        {end, guard_end, NH_FAULT_OUT_OF_BOUNDS, "wrote past the end of"},
        {slot->offset, slot->is_output ? slot->offset : end, NH_FAULT_CHANGED_INPUT, "changed"},
    };
    for (int i = 0; i < NH_COUNT(zones) && job->reply->fault == NH_NO_FAULT; i++) {
        if (memcmp(image + zones[i].from, sent + zones[i].from, zones[i].to - zones[i].from) != 0) {
            job->reply->fault = zones[i].fault;
            nh_error_set(&job->reply->error, (nh_loc){0}, "it %s the copy of %s", zones[i].deed,
                         slot->name);
        }
    }
}

void nh_job_finish(const nh_job *job, const char *image)
{
    memcpy(job->call->memory, image, job->call->memory_size);
    for (int i = 0; i < job->scratch_count; i++)
        inspect_slot(job, &job->scratch[i], image);
    if (job->routine->collect)
        job->routine->collect(job, image);
}

nh_cublas_scalar nh_job_scalar(const nh_job *job, int k, nh_dtype dtype)
{
    const nh_dtype converted = job->call->step->converted[k];
    const nh_tensor stored = nh_array_tensor(&job->call->operands[k]);
    const nh_number number = {converted, nh_convert(converted, nh_tensor_number(&stored, 0)).value};
    return nh_cublas_scalar_of(dtype, number);
}

nh_status nh_job_point_at(const nh_job *job, cublasPointerMode_t mode, nh_error *err)
{
    return nh_cublas_check(cublasSetPointerMode(job->device->cublas, mode), "cublasSetPointerMode",
                           err);
}

nh_status nh_job_check_loop(const nh_job *job, nh_error *err)
{
    if (job->batches > MOST_CALLS)
        return nh_fail(err, NH_UNSUPPORTED, "%s is called once per matrix, and at most %d times",
                       job->routine->name, MOST_CALLS);
    return NH_OK;
}
