/* One upload and one download, for any number of jobs.
 *
 * The images go up into the second half of the depot, which nothing then writes. Each job runs
 * alone on the bench, on a copy of its image, and what it leaves is copied to the first half. Both
 * halves come down. So the host sees exactly what each job was given, and no job has a neighbour
 * that it could spoil. */
#include <stdlib.h>

#include "lib/backends/cuda/job.h"

static bool is_pending(const nh_job *job)
{
    return job->reply->status == NH_OK;
}

/* An error such as an illegal address fails every later call of the process, this wait too. It is
 * a finding even where an error is allowed, since only a finding gets the worker replaced. */
static void note_if_lost(nh_device *device, nh_reply *failure)
{
    nh_error ignored;
    device->is_lost = nh_cuda_check(cudaDeviceSynchronize(), "the wait", &ignored) != NH_OK;
    if (device->is_lost) {
        failure->status = NH_BACKEND_FAILED;
        failure->fault = NH_FAULT_ERROR;
        nh_error_append(&failure->error, ", which ended CUDA for the process");
    }
}

static nh_status prepare(nh_job *job, nh_error *err)
{
    NH_TRY(nh_job_begin(job, err));
    return job->routine->prepare ? job->routine->prepare(job, err) : NH_OK;
}

static nh_status upload(nh_device *device, size_t total, size_t largest, nh_error *err)
{
    NH_TRY(nh_device_reserve(&device->depot, 2 * total, err));
    NH_TRY(nh_device_reserve(&device->bench, largest, err));
    return nh_cuda_check(cudaMemcpy(device->depot.memory + total, device->sent.memory, total,
                                    cudaMemcpyHostToDevice),
                         "the upload", err);
}

static nh_status copy_on_device(char *to, const char *from, size_t size, nh_error *err)
{
    return nh_cuda_check(cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToDevice, NULL),
                         "a copy on the device", err);
}

/* The wait comes before anything else is started, so an error is this job's and no other's. */
static nh_status work(nh_job *job, size_t total, nh_error *err)
{
    const nh_device *device = job->device;
    char *outcome = device->depot.memory + job->start;
    NH_TRY(copy_on_device(device->bench.memory, outcome + total, job->size, err));
    NH_TRY(job->routine->launch(job, err));
    NH_TRY(nh_cuda_check(cudaDeviceSynchronize(),
                         job->routine->name ? job->routine->name : "the kernel", err));
    return copy_on_device(outcome, device->bench.memory, job->size, err);
}

/* No guard is made of zeros, so a download that stops short cannot pass for a whole one. */
static nh_status download(nh_device *device, size_t total, nh_error *err)
{
    nh_buffer *received = &device->received;
    if (received->capacity < 2 * total) {
        free(received->memory);
        received->memory = malloc(2 * total);
        received->capacity = received->memory ? 2 * total : 0;
    }
    if (!received->memory)
        return nh_fail_memory(err);
    memset(received->memory, 0, 2 * total);
    return nh_cuda_check(
        cudaMemcpy(received->memory, device->depot.memory, 2 * total, cudaMemcpyDeviceToHost),
        "the download", err);
}

/* How many bytes at the start of the upload came back as they were sent. */
static size_t intact_bytes(const nh_device *device, size_t total)
{
    const char *echo = device->received.memory + total;
    if (memcmp(echo, device->sent.memory, total) == 0)
        return total;
    size_t intact = 0;
    while (echo[intact] == device->sent.memory[intact])
        intact++;
    return intact;
}

/* A second download tells which of the two transfers was torn. */
static nh_status check_echo(nh_device *device, size_t total, nh_reply *reply)
{
    const size_t intact = intact_bytes(device, total);
    if (intact == total)
        return NH_OK;
    NH_TRY(download(device, total, &reply->error));
    reply->fault = NH_FAULT_TORN_TRANSFER;
    if (intact_bytes(device, total) != intact)
        return nh_fail(&reply->error, NH_BACKEND_FAILED,
                       "two downloads of the same device memory differ");
    return nh_fail(&reply->error, NH_BACKEND_FAILED,
                   "the device's copy of an upload differs from byte %zu of %zu", intact, total);
}

/* One cause makes one finding, so the other jobs that it ends are skipped. */
static void abandon(nh_job *jobs, int count)
{
    for (int i = 0; i < count; i++) {
        if (is_pending(&jobs[i]))
            jobs[i].reply->status =
                nh_fail(&jobs[i].reply->error, NH_UNSUPPORTED, "%s",
                        jobs[i].device->is_lost ? "another step's error ended CUDA for the process"
                                                : "it shared a transfer that failed");
    }
}

static nh_job *first_pending(nh_job *jobs, int count)
{
    for (int i = 0; i < count; i++) {
        if (is_pending(&jobs[i]))
            return &jobs[i];
    }
    return NULL;
}

/* A transfer is no one job's, so the first of them answers for it. */
static void fail_transfer(nh_job *jobs, int count, nh_reply *blamed, nh_status status)
{
    blamed->status = status;
    note_if_lost(jobs->device, blamed);
    abandon(jobs, count);
}

static void send_all(nh_job *jobs, int count, size_t *total)
{
    size_t largest = 0;
    for (int i = 0; i < count; i++) {
        jobs[i].start = *total;
        jobs[i].reply->status = prepare(&jobs[i], &jobs[i].reply->error);
        *total += is_pending(&jobs[i]) ? jobs[i].size : 0;
        largest = is_pending(&jobs[i]) && jobs[i].size > largest ? jobs[i].size : largest;
    }
    const nh_job *first = first_pending(jobs, count);
    const nh_status status =
        first ? upload(first->device, *total, largest, &first->reply->error) : NH_OK;
    if (status != NH_OK)
        fail_transfer(jobs, count, first->reply, status);
}

static void work_all(nh_job *jobs, const nh_shared_calls *shared, size_t total)
{
    const int count = shared->count;
    for (nh_job *job = jobs; job < jobs + count; job++) {
        if (!is_pending(job))
            continue;
        if (shared->begins)
            shared->begins(shared->context, (int)(job - jobs));
        job->reply->status = work(job, total, &job->reply->error);
        if (job->reply->status != NH_OK)
            note_if_lost(job->device, job->reply);
        if (job->device->is_lost)
            abandon(jobs, count);
    }
}

static void receive_all(nh_job *jobs, int count, size_t total)
{
    const nh_job *first = first_pending(jobs, count);
    if (!first)
        return;
    nh_status status = download(first->device, total, &first->reply->error);
    if (status == NH_OK)
        status = check_echo(first->device, total, first->reply);
    if (status != NH_OK)
        fail_transfer(jobs, count, first->reply, status);
    for (const nh_job *job = first; job < jobs + count; job++) {
        if (is_pending(job))
            nh_job_finish(job, job->device->received.memory + job->start);
    }
}

void nh_trip(nh_job *jobs, const nh_shared_calls *shared)
{
    const int count = shared->count;
    size_t total = 0;
    if (jobs->device->is_lost) {
        abandon(jobs, count);
        return;
    }
    send_all(jobs, count, &total);
    work_all(jobs, shared, total);
    receive_all(jobs, count, total);
}
