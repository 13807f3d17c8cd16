/* Usage: copy_tensors load|stream FROM TO [FROM TO]...
 * Copies the tensors of each file to a safetensors file, for the peer test to compare. What cannot
 * be read is printed, one line for each. */
#include <stdio.h>

#include "lib/files/tensor_file.h"

static nh_status stream_tensor(nh_tensor *out, const nh_stored_tensor *stored, nh_arena *arena,
                               nh_error *err)
{
    enum { PIECE = 1009 }; /* a prime, so that pieces straddle rows and blocks */
    nh_tensor_stream *stream = NULL;
    nh_array array;
    NH_TRY(nh_tensor_stream_open(&stream, stored, arena, err));
    NH_TRY(nh_array_new(&array, stored->dtype, &stored->shape, arena, err));
    const int64_t count = nh_shape_count(&stored->shape);
    for (int64_t done = 0; done < count; done += PIECE)
        NH_TRY(nh_tensor_stream_read((char *)array.data + done * nh_dtypes[array.dtype].size,
                                     stream, count - done < PIECE ? count - done : PIECE, err));
    *out = nh_array_tensor(&array);
    return NH_OK;
}

static nh_status copy(const char *from, const char *to, bool streams, nh_arena *arena,
                      nh_error *err)
{
    nh_tensor_file file;
    nh_named_tensor *tensors = NULL;
    int count = 0;
    NH_TRY(nh_tensor_file_open(&file, from, arena, err));
    NH_TRY(NH_NEW(tensors, file.count, arena, err));
    for (int i = 0; i < file.count; i++) {
        const nh_stored_tensor *stored = &file.tensors[i];
        if (stored->problem) {
            printf("%s: %s\n", stored->name, stored->problem);
            continue;
        }
        nh_named_tensor *named = &tensors[count++];
        named->name = stored->name;
        NH_TRY(streams ? stream_tensor(&named->tensor, stored, arena, err)
                       : nh_stored_tensor_load(&named->tensor, stored, arena, err));
    }
    return nh_safetensors_write(to, tensors, count, err);
}

int main(int argc, char **argv)
{
    int status = 0;
    for (int i = 2; i + 1 < argc; i += 2) {
        nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
        nh_error err;
        if (copy(argv[i], argv[i + 1], strcmp(argv[1], "stream") == 0, &arena, &err) != NH_OK) {
            puts(err.message);
            status = 2;
        }
        nh_arena_clear(&arena);
    }
    return status;
}
