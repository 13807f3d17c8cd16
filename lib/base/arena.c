#include "lib/base/arena.h"

#include <stdalign.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/base/text.h"

/* Under AddressSanitizer every allocation is a block of its own, so that overruns are seen. */
#ifdef NH_SANITIZED
enum { SHARED_BLOCK_SIZE = 0 };
#else
enum { SHARED_BLOCK_SIZE = 256 << 10 };
#endif

enum { FIRST_CAPACITY = 4 };

#define HUGE_PAGE ((size_t)2 << 20)
#define HEADROOM ((size_t)8 << 20)

struct nh_arena_block {
    nh_arena_block *older;
    size_t size;
    alignas(max_align_t) unsigned char bytes[];
};

struct nh_arena_cleanup {
    nh_arena_cleanup *older;
    void *resource;
    void (*release)(void *);
};

/* A fault for each small page would cost as much as computing what goes on it. The advice changes
 * no byte, so it does not matter if the system refuses it. */
static void ask_for_huge_pages(void *memory, size_t size)
{
    const size_t lead = -(uintptr_t)memory % HUGE_PAGE;
    if (memory && size >= 2 * HUGE_PAGE)
        madvise((char *)memory + lead, (size - lead) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

bool nh_has_headroom(void)
{
    void *probe = mmap(NULL, HEADROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return probe != MAP_FAILED && munmap(probe, HEADROOM) == 0;
}

/* A block too large to share gets its zeros from calloc, which need not touch its pages. */
static bool push_block(nh_arena *arena, size_t size, bool is_zeroed)
{
    nh_arena_block *block = NULL;
    if (size > SHARED_BLOCK_SIZE) {
        block = is_zeroed ? calloc(1, sizeof *block + size) : malloc(sizeof *block + size);
        ask_for_huge_pages(block, size);
    } else if (arena->spare) {
        block = arena->spare;
        arena->spare = NULL;
    } else {
        block = malloc(sizeof *block + SHARED_BLOCK_SIZE);
    }
    if (!block || (SHARED_BLOCK_SIZE > 0 && arena->used + size > HUGE_PAGE && !nh_has_headroom())) {
        free(block);
        return false;
    }
    block->older = arena->block;
    block->size = size > SHARED_BLOCK_SIZE ? size : SHARED_BLOCK_SIZE;
    arena->block = block;
    arena->block_used = 0;
    return true;
}

/* Apart, so that the common path needs no room for a message. */
__attribute__((cold, noinline)) static void *refuse(const char *before, size_t bytes,
                                                    const char *after, nh_error *err)
{
    nh_error_set(err, (nh_loc){0}, "%s %s%s", before, nh_bytes_label((double)bytes).text, after);
    return NULL;
}

static inline void *take(nh_arena *arena, int64_t count, size_t size, bool is_zeroed, nh_error *err)
{
    const size_t alignment = alignof(max_align_t);
    size_t bytes = 0;
    if (count < 0 || __builtin_mul_overflow((size_t)count, size, &bytes) || bytes > PTRDIFF_MAX ||
        bytes > arena->cap - arena->used)
        return refuse("this needs more memory than the cap of", arena->cap, nh_arena_advice(arena),
                      err);
    size_t start = (arena->block_used + alignment - 1) / alignment * alignment;
    if (!arena->block || start + bytes > arena->block->size) {
        if (!push_block(arena, bytes, is_zeroed))
            return refuse("the system has no memory for", bytes, " more", err);
        start = 0;
    }
    arena->block_used = start + bytes;
    arena->used += bytes;
    return arena->block->bytes + start;
}

void nh_arena_expect(nh_arena *arena, size_t bytes)
{
    if (SHARED_BLOCK_SIZE > 0 && bytes > HUGE_PAGE / 2 && bytes < arena->cap - arena->used)
        push_block(arena, bytes + 2 * HUGE_PAGE, false);
}

void *nh_arena_reserve(nh_arena *arena, int64_t count, size_t size, nh_error *err)
{
    return take(arena, count, size, false, err);
}

void *nh_arena_alloc(nh_arena *arena, int64_t count, size_t size, nh_error *err)
{
    const nh_arena_block *before = arena->block;
    void *memory = take(arena, count, size, true, err);
    const size_t bytes = (size_t)count * size;
    const bool has_own_block = bytes > SHARED_BLOCK_SIZE && arena->block != before;
    return memory && !has_own_block ? memset(memory, 0, bytes) : memory;
}

typedef struct {
    void *memory;
    size_t size;
} mapping;

static void unmap(void *resource)
{
    const mapping *it = resource;
    munmap(it->memory, it->size);
}

void *nh_arena_sparse(nh_arena *arena, int64_t count, size_t size, nh_error *err)
{
    mapping *it = NULL;
    if (count <= (int64_t)(HUGE_PAGE / size))
        return nh_arena_alloc(arena, count, size, err);
    if (NH_NEW(it, 1, arena, err) != NH_OK)
        return NULL;
    it->size = (size_t)count > SIZE_MAX / size ? SIZE_MAX : (size_t)count * size;
    it->memory = mmap(NULL, it->size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (it->memory == MAP_FAILED)
        return refuse("the system has no memory for", it->size, " more", err);
    if (nh_arena_adopt(arena, it, unmap, err) != NH_OK)
        return NULL;
    return nh_has_headroom() ? it->memory
                             : refuse("the system has no memory for", it->size, " more", err);
}

/* The capacity is never stored: it is the count rounded up to a power of two. */
nh_status nh_arena_grow(nh_arena *arena, void *array_pointer, int64_t count, size_t size,
                        nh_error *err)
{
    void *array = NULL;
    memcpy(&array, array_pointer, sizeof array);
    if (array && (count < FIRST_CAPACITY || (count & (count - 1)) != 0))
        return NH_OK;
    void *larger = nh_arena_alloc(arena, array ? 2 * count : FIRST_CAPACITY, size, err);
    if (!larger)
        return NH_NO_MEMORY;
    if (array)
        memcpy(larger, array, (size_t)count * size);
    memcpy(array_pointer, &larger, sizeof larger);
    return NH_OK;
}

char *nh_arena_string(nh_arena *arena, const char *text, size_t length, nh_error *err)
{
    char *copy = nh_arena_alloc(arena, (int64_t)length + 1, 1, err);
    return copy ? memcpy(copy, text, length) : NULL;
}

nh_status nh_arena_adopt(nh_arena *arena, void *resource, void (*release)(void *), nh_error *err)
{
    nh_arena_cleanup *cleanup = nh_arena_alloc(arena, 1, sizeof *cleanup, err);
    if (!cleanup) {
        release(resource);
        return NH_NO_MEMORY;
    }
    *cleanup = (nh_arena_cleanup){arena->cleanups, resource, release};
    arena->cleanups = cleanup;
    return NH_OK;
}

nh_arena_mark nh_arena_here(const nh_arena *arena)
{
    return (nh_arena_mark){arena->used, arena->block_used, arena->block, arena->cleanups};
}

void nh_arena_rewind(nh_arena *arena, nh_arena_mark mark)
{
    for (; arena->cleanups != mark.cleanups; arena->cleanups = arena->cleanups->older)
        arena->cleanups->release(arena->cleanups->resource);
    while (arena->block != mark.block) {
        nh_arena_block *block = arena->block;
        arena->block = block->older;
        if (!arena->spare && block->size == SHARED_BLOCK_SIZE)
            arena->spare = block;
        else
            free(block);
    }
    arena->used = mark.used;
    arena->block_used = mark.block_used;
}

void nh_arena_clear(nh_arena *arena)
{
    nh_arena_rewind(arena, (nh_arena_mark){0});
    free(arena->spare);
    arena->spare = NULL;
}
