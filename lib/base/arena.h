/* Memory that is freed all at once, under a cap. */
#ifndef NH_BASE_ARENA_H
#define NH_BASE_ARENA_H

#include <stdbool.h>

#include "lib/base/error.h"

#define NH_DEFAULT_MEMORY_CAP ((size_t)4 << 30)

typedef struct nh_arena_block nh_arena_block;
typedef struct nh_arena_cleanup nh_arena_cleanup;

/* Starts as (nh_arena){.cap = bytes}. */
typedef struct {
    size_t cap;            /* on `used` */
    size_t used;           /* bytes handed out */
    nh_arena_block *block; /* the newest, which links to the older ones */
    size_t block_used;
    nh_arena_block *spare; /* kept from a rewind, so that a loop does not call malloc */
    nh_arena_cleanup *cleanups;
    bool has_option; /* --max-memory sets the cap, so a refusal may advise that */
} nh_arena;

/* What follows a message about the cap. */
static inline const char *nh_arena_advice(const nh_arena *arena)
{
    return arena->has_option ? "; --max-memory raises it" : "";
}

typedef struct {
    size_t used, block_used;
    nh_arena_block *block;
    nh_arena_cleanup *cleanups;
} nh_arena_mark;

/* Advice that about so much will be asked for in parts, which can then share large pages. */
void nh_arena_expect(nh_arena *arena, size_t bytes);

/* Whether the system has room for the little that is allocated outside arenas. GMP ends the process
 * if it finds none, so an arena that has grown refuses to take the last of it. */
bool nh_has_headroom(void);

/* Zeroed and aligned for any type. NULL, with `err` filled, only on failure. */
void *nh_arena_alloc(nh_arena *arena, int64_t count, size_t size, nh_error *err);

/* The same but not zeroed, for a caller that fills all of it. */
void *nh_arena_reserve(nh_arena *arena, int64_t count, size_t size, nh_error *err);

/* Zeros of which few will be touched. Many of them do not count toward the cap. */
void *nh_arena_sparse(nh_arena *arena, int64_t count, size_t size, nh_error *err);

/* Points `pointer` at `count` new objects of its type, and yields a status. */
#define NH_NEW(pointer, count, arena, err)                                                         \
    (((pointer) = nh_arena_alloc(arena, count, sizeof(__typeof__(*(pointer))), err))               \
         ? NH_OK                                                                                   \
         : NH_NO_MEMORY)

/* Makes room for one more after the `count` objects of an array that only this macro has sized,
 * starting from NULL. On failure the array is as it was. */
#define NH_GROW(array, count, arena, err)                                                          \
    nh_arena_grow(arena, &(array), count, sizeof(__typeof__(*(array))), err)
nh_status nh_arena_grow(nh_arena *arena, void *array_pointer, int64_t count, size_t size,
                        nh_error *err);

/* A terminated copy of `length` bytes. */
char *nh_arena_string(nh_arena *arena, const char *text, size_t length, nh_error *err);

/* Has `release(resource)` called when the arena is rewound past this point, or now on failure. */
nh_status nh_arena_adopt(nh_arena *arena, void *resource, void (*release)(void *), nh_error *err);

nh_arena_mark nh_arena_here(const nh_arena *arena);

/* Frees everything allocated since `mark`. */
void nh_arena_rewind(nh_arena *arena, nh_arena_mark mark);

void nh_arena_clear(nh_arena *arena);

#endif
