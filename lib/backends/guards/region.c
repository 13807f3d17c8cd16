#include "lib/backends/guards/region.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    FENCE_BYTES = 16 << 20,
    SMALLEST_REGION = 1 << 20,
    MOST_KEPT = 4 << 20,
    OPENED_PAGE_FILL = 0xA5
};

/* A signal handler has no context argument. */
static struct {
    nh_region *volatile regions;
    volatile int count;
    size_t page_size; /* 0 until the handler is installed */
    struct sigaction displaced;
} watched;

static char *map_fence(char *at, size_t size)
{
    return mmap(at, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
}

void nh_region_clear(nh_region *region)
{
    if (region->memory)
        munmap(region->memory - FENCE_BYTES, region->capacity + 2 * (size_t)FENCE_BYTES);
    free(region->pristine);
    *region = (nh_region){0};
}

/* One large call must not hold its memory for the rest of a campaign. */
static bool is_oversized(const nh_region *region, size_t size)
{
    return region->capacity > MOST_KEPT && size < region->capacity / 2;
}

nh_status nh_region_reserve(nh_region *region, size_t size, nh_error *err)
{
    if (size <= region->capacity && !is_oversized(region, size))
        return NH_OK;
    nh_region_clear(region);
    const size_t capacity = (size / SMALLEST_REGION + 1) * SMALLEST_REGION;
    char *fenced = map_fence(NULL, capacity + 2 * (size_t)FENCE_BYTES);
    if (fenced == MAP_FAILED)
        return nh_fail_memory(err);
    region->memory = fenced + FENCE_BYTES;
    region->pristine = malloc(capacity);
    region->capacity = capacity;
    if (region->pristine && mprotect(region->memory, capacity, PROT_READ | PROT_WRITE) == 0)
        return NH_OK;
    nh_region_clear(region);
    return nh_fail_memory(err);
}

static char *page_of(char *address)
{
    return address - (uintptr_t)address % watched.page_size;
}

static bool admit(nh_region *region, char *address)
{
    const uintptr_t from_start = (uintptr_t)address - (uintptr_t)region->memory + FENCE_BYTES;
    if (!region->memory || from_start >= region->capacity + 2 * (size_t)FENCE_BYTES ||
        mprotect(page_of(address), watched.page_size, PROT_READ | PROT_WRITE) != 0)
        return false;
    memset(page_of(address), OPENED_PAGE_FILL, watched.page_size);
    if (!region->trespass)
        region->trespass = address;
    return true;
}

/* Returning runs the instruction again, so a fault that is not ours recurs under the handler that
 * ours displaced. A signal that was sent has no such instruction. */
static void on_bad_access(int number, siginfo_t *info, void *context)
{
    (void)context;
    const bool was_sent = info->si_code <= 0;
    for (int i = 0; i < watched.count && !was_sent; i++) {
        if (admit(&watched.regions[i], info->si_addr))
            return;
    }
    sigaction(number, &watched.displaced, NULL);
    if (was_sent)
        raise(number);
}

void nh_regions_watch(nh_region *regions, int count)
{
    if (count > 0 && watched.page_size == 0) {
        const struct sigaction action = {.sa_sigaction = on_bad_access,
                                         .sa_flags = SA_SIGINFO | SA_ONSTACK};
        watched.page_size = (size_t)sysconf(_SC_PAGESIZE);
        sigaction(SIGSEGV, &action, &watched.displaced);
    }
    watched.regions = regions;
    watched.count = count;
}

bool nh_region_mend(nh_region *region)
{
    const unsigned char *page = (unsigned char *)page_of(region->trespass);
    bool is_written = false;
    for (size_t i = 0; i < watched.page_size; i++)
        is_written |= page[i] != OPENED_PAGE_FILL;
    map_fence(region->memory - FENCE_BYTES, FENCE_BYTES);
    map_fence(region->memory + region->capacity, FENCE_BYTES);
    region->trespass = NULL;
    return is_written;
}
