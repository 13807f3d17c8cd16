/* A libFuzzer harness for one reader of tensor files, built once for each NH_FILE_ENDING. Beyond
 * what the sanitizers see, it checks that a refusal gives a reason, and that loading a tensor and
 * streaming it agree. */
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/files/tensor_file.h"

enum { MEMORY_CAP = 64 << 20, PIECE = 61 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The readers take a path. Its ending sends them even the inputs that have lost their mark. */
static nh_path input_path;
static int input_descriptor = -1;

static void require(bool holds, const char *claim)
{
    if (!holds) {
        fprintf(stderr, "untrue: %s\n", claim);
        abort();
    }
}

static void remove_input(void)
{
    unlink(input_path.text);
}

static void create_input(void)
{
    const char *folder = getenv("TMPDIR");
    nh_error err;
    if (nh_path_format(&input_path, &err, "%s/nanhound-XXXXXX%s", folder ? folder : "/tmp",
                       NH_FILE_ENDING) == NH_OK)
        input_descriptor = mkstemps(input_path.text, sizeof NH_FILE_ENDING - 1);
    require(input_descriptor >= 0 && atexit(remove_input) == 0, "a scratch file can be made");
}

/* Compares what it reads with `loaded`, if there is one. */
static nh_status stream_through(const nh_stored_tensor *stored, const nh_tensor *loaded,
                                nh_arena *arena, nh_error *err)
{
    const int size = nh_dtypes[stored->dtype].size;
    const int64_t count = nh_shape_count(&stored->shape);
    nh_tensor_stream *stream = NULL;
    NH_TRY(nh_tensor_stream_open(&stream, stored, arena, err));
    for (int64_t done = 0; done < count; done += PIECE) {
        const int64_t wanted = count - done < PIECE ? count - done : PIECE;
        uint64_t piece[PIECE];
        NH_TRY(nh_tensor_stream_read(piece, stream, wanted, err));
        require(!loaded || memcmp(piece, (const char *)loaded->data + done * size,
                                  (size_t)(wanted * size)) == 0,
                "streaming gives the bytes that loading does");
    }
    return NH_OK;
}

static void read_both_ways(const nh_stored_tensor *stored, nh_arena *arena)
{
    const nh_arena_mark before = nh_arena_here(arena);
    nh_error err = {0};
    nh_tensor tensor;
    const nh_status loading = nh_stored_tensor_load(&tensor, stored, arena, &err);
    require(loading == NH_OK || err.message[0], "a refusal to load gives its reason");
    require(loading != NH_OK || !stored->problem, "a tensor with a problem is refused");
    if (!stored->problem && loading != NH_NO_MEMORY) {
        const nh_status streaming =
            stream_through(stored, loading == NH_OK ? &tensor : NULL, arena, &err);
        require(streaming == loading || streaming == NH_NO_MEMORY,
                "streaming succeeds where loading does, and only there");
    }
    nh_arena_rewind(arena, before);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    nh_arena arena = {.cap = MEMORY_CAP};
    nh_error err = {0};
    nh_tensor_file file;
    if (input_descriptor < 0)
        create_input();
    require(pwrite(input_descriptor, data, size, 0) == (ssize_t)size &&
                ftruncate(input_descriptor, (off_t)size) == 0,
            "the scratch file can be written");
    const nh_status status = nh_tensor_file_open(&file, input_path.text, &arena, &err);
    require(status == NH_OK || status == NH_NO_MEMORY || strstr(err.message, input_path.text),
            "a refusal names the file");
    for (int i = 0; status == NH_OK && i < file.count; i++)
        read_both_ways(&file.tensors[i], &arena);
    nh_arena_clear(&arena);
    return 0;
}
