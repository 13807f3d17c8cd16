/* Usage: list_nonzero FILE
 * Streams every tensor and prints NAME[INDEX] for each element that has a bit set. A refusal is
 * printed too, and exits with 2. */
#include <inttypes.h>
#include <stdio.h>

#include "lib/files/tensor_file.h"

enum { PIECE = 1 << 14 };

static nh_status list_tensor(const nh_stored_tensor *stored, nh_arena *arena, nh_error *err)
{
    static const uint64_t zeros[PIECE];
    uint64_t piece[PIECE];
    const int size = nh_dtypes[stored->dtype].size;
    const int64_t count = nh_shape_count(&stored->shape);
    nh_tensor_stream *stream = NULL;
    NH_TRY(nh_tensor_stream_open(&stream, stored, arena, err));
    for (int64_t done = 0; done < count; done += PIECE) {
        const int64_t wanted = count - done < PIECE ? count - done : PIECE;
        NH_TRY(nh_tensor_stream_read(piece, stream, wanted, err));
        if (memcmp(piece, zeros, (size_t)(wanted * size)) == 0)
            continue;
        for (int64_t i = 0; i < wanted; i++) {
            if (memcmp((char *)piece + i * size, zeros, (size_t)size) != 0)
                printf("%s[%" PRId64 "]\n", stored->name, done + i);
        }
    }
    return NH_OK;
}

static nh_status list_file(const char *path, nh_arena *arena, nh_error *err)
{
    nh_tensor_file file;
    NH_TRY(nh_tensor_file_open(&file, path, arena, err));
    for (int i = 0; i < file.count; i++) {
        const nh_arena_mark before = nh_arena_here(arena);
        NH_TRY(list_tensor(&file.tensors[i], arena, err));
        nh_arena_rewind(arena, before);
    }
    return NH_OK;
}

int main(int argc, char **argv)
{
    nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
    nh_error err = {.message = "usage: list_nonzero FILE"};
    const bool listed = argc == 2 && list_file(argv[1], &arena, &err) == NH_OK;
    if (!listed)
        puts(err.message);
    nh_arena_clear(&arena);
    return listed ? 0 : 2;
}
