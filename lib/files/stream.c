/* A stored tensor's elements, whole or in pieces, whichever format holds them. */
#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/files/formats.h"
#include "lib/files/fortran.h"
#include "lib/files/window.h"

enum {
    BLOCK_BYTES = 4 << 20,
    SMALLEST_MAPPED = 64 << 10,  /* a process may hold only so many mappings */
    SMALLEST_WINDOWED = 1 << 20, /* less is as quickly copied */
};

struct nh_tensor_stream {
    nh_dtype dtype;
    bool big_endian;
    int64_t left;            /* elements */
    unsigned char last_byte; /* of a packed dtype: its high half is next if `left` is odd */
    nh_cursor cursor;
    nh_fortran_stream *fortran; /* NULL if the file's order is row-major */
    nh_window *window;          /* NULL if the elements cannot be used where they lie */
};

static void swap_bytes(unsigned char *bytes, int64_t count, int size)
{
    for (unsigned char *element = bytes; element < bytes + count * size; element += size) {
        for (int low = 0, high = size - 1; low < high; low++, high--) {
            const unsigned char kept = element[low];
            element[low] = element[high];
            element[high] = kept;
        }
    }
}

/* Into the machine's byte order. Any byte but 0 is a true boolean, as it is for NumPy. */
static void make_native(void *elements, int64_t count, nh_dtype dtype, bool big_endian)
{
    unsigned char *bytes = elements;
    if (dtype == NH_BOOL) {
        for (int64_t i = 0; i < count; i++)
            bytes[i] = bytes[i] != 0;
    } else if (big_endian) {
        swap_bytes(bytes, count, nh_dtypes[dtype].size);
    }
}

/* Spreads the first (count + 1) / 2 bytes over `count`, in place. */
static void unpack(unsigned char *bytes, int64_t count)
{
    if (count % 2)
        bytes[count - 1] = bytes[count / 2] & 0xF;
    for (int64_t i = count / 2 - 1; i >= 0; i--) {
        const unsigned char pair = bytes[i];
        bytes[2 * i] = pair & 0xF;
        bytes[2 * i + 1] = pair >> 4;
    }
}

static nh_status read_packed(unsigned char *out, nh_tensor_stream *stream, int64_t count,
                             nh_error *err)
{
    if (stream->left % 2) {
        *out++ = stream->last_byte >> 4;
        count--;
    }
    if (count == 0)
        return NH_OK;
    NH_TRY(nh_cursor_read(out, &stream->cursor, (count + 1) / 2, err));
    stream->last_byte = out[(count - 1) / 2];
    unpack(out, count);
    return NH_OK;
}

static bool needs_reordering(const nh_stored_tensor *stored)
{
    return stored->source->fortran_order && nh_orders_differ(&stored->shape);
}

static nh_fortran_input fortran_input(const nh_stored_tensor *stored, nh_cursor *cursor)
{
    return (nh_fortran_input){cursor, stored->dtype, stored->shape,
                              BLOCK_BYTES / nh_dtypes[stored->dtype].size};
}

/* An archive's member is copied even if it is not compressed, since its CRC must be checked. */
static bool can_be_mapped(const nh_stored_tensor *stored, int64_t smallest)
{
    const nh_tensor_source *source = stored->source;
    return !source->bytes.member && !source->big_endian && !needs_reordering(stored) &&
           stored->dtype != NH_BOOL && !nh_dtypes[stored->dtype].is_packed &&
           source->start % nh_dtypes[stored->dtype].size == 0 && source->length >= smallest;
}

static nh_status check_readable(const nh_stored_tensor *stored, nh_error *err)
{
    if (!stored->problem)
        return NH_OK;
    return nh_fail(err, NH_BAD_FILE, "%s: tensor '%s': %s", stored->source->bytes.path,
                   nh_word_label(nh_word_of(stored->name)).text, stored->problem);
}

nh_status nh_tensor_stream_open(nh_tensor_stream **out, const nh_stored_tensor *stored,
                                nh_arena *arena, nh_error *err)
{
    const nh_tensor_source *source = stored->source;
    NH_TRY(check_readable(stored, err));
    NH_TRY(NH_NEW(*out, 1, arena, err));
    nh_tensor_stream *stream = *out;
    *stream = (nh_tensor_stream){.dtype = stored->dtype,
                                 .big_endian = source->big_endian,
                                 .left = nh_shape_count(&stored->shape)};
    NH_TRY(nh_cursor_open(&stream->cursor, &source->bytes, source->start, arena, err));
    if (can_be_mapped(stored, SMALLEST_WINDOWED))
        return nh_window_open(&stream->window, &source->bytes, arena, err);
    if (!needs_reordering(stored))
        return NH_OK;
    const nh_fortran_input input = fortran_input(stored, &stream->cursor);
    return nh_fortran_open(&stream->fortran, &input, arena, err);
}

nh_status nh_tensor_stream_read(void *out, nh_tensor_stream *stream, int64_t count, nh_error *err)
{
    assert(count >= 0 && count <= stream->left);
    if (count == 0)
        return NH_OK;
    if (stream->fortran)
        NH_TRY(nh_fortran_read(out, stream->fortran, count, err));
    else if (nh_dtypes[stream->dtype].is_packed)
        NH_TRY(read_packed(out, stream, count, err));
    else
        NH_TRY(nh_cursor_read(out, &stream->cursor, count * nh_dtypes[stream->dtype].size, err));
    make_native(out, count, stream->dtype, stream->big_endian);
    stream->left -= count;
    return NH_OK;
}

nh_status nh_tensor_stream_borrow(const void **out, void *room, nh_tensor_stream *stream,
                                  int64_t count, nh_error *err)
{
    assert(count >= 0 && count <= stream->left);
    const int64_t length = count * nh_dtypes[stream->dtype].size;
    const void *shown = NULL;
    if (stream->window)
        NH_TRY(count == 0
                   ? nh_window_check(stream->window, err)
                   : nh_window_show(&shown, stream->window, stream->cursor.position, length, err));
    *out = shown ? shown : room;
    if (!shown)
        return nh_tensor_stream_read(room, stream, count, err);
    stream->cursor.position += length;
    stream->left -= count;
    return NH_OK;
}

typedef struct {
    void *address;
    size_t length;
} mapping;

static void unmap(void *resource)
{
    const mapping *mapped = resource;
    munmap(mapped->address, mapped->length);
}

/* Leaves *out NULL if the system will not map it. Touching a mapping beyond the file's end would
 * be a crash, so a file that has shrunk since it was opened is left for reading to refuse. */
static nh_status try_to_map(const void **out, const nh_tensor_source *source, nh_arena *arena,
                            nh_error *err)
{
    const int descriptor = source->bytes.descriptor;
    const int64_t lead = source->start % sysconf(_SC_PAGESIZE);
    mapping *mapped = NULL;
    if (lseek(descriptor, 0, SEEK_END) < source->start + source->length)
        return NH_OK;
    NH_TRY(NH_NEW(mapped, 1, arena, err));
    mapped->length = (size_t)(lead + source->length);
    mapped->address =
        mmap(NULL, mapped->length, PROT_READ, MAP_PRIVATE, descriptor, source->start - lead);
    if (mapped->address == MAP_FAILED)
        return NH_OK;
    *out = (const char *)mapped->address + lead;
    return nh_arena_adopt(arena, mapped, unmap, err);
}

static nh_status read_all(void *out, const nh_stored_tensor *stored, nh_arena *arena, nh_error *err)
{
    const nh_tensor_source *source = stored->source;
    nh_cursor cursor;
    const nh_fortran_input input = fortran_input(stored, &cursor);
    NH_TRY(nh_cursor_open(&cursor, &source->bytes, source->start, arena, err));
    NH_TRY(needs_reordering(stored) ? nh_fortran_load(out, &input, arena, err)
                                    : nh_cursor_read(out, &cursor, source->length, err));
    if (nh_dtypes[stored->dtype].is_packed)
        unpack(out, nh_shape_count(&stored->shape));
    make_native(out, nh_shape_count(&stored->shape), stored->dtype, source->big_endian);
    return NH_OK;
}

nh_status nh_stored_tensor_load(nh_tensor *out, const nh_stored_tensor *stored, nh_arena *arena,
                                nh_error *err)
{
    NH_TRY(check_readable(stored, err));
    *out = (nh_tensor){.dtype = stored->dtype, .shape = stored->shape};
    if (stored->is_complex)
        *out = nh_tensor_of_pairs(*out);
    if (can_be_mapped(stored, SMALLEST_MAPPED))
        NH_TRY(try_to_map(&out->data, stored->source, arena, err));
    if (out->data)
        return NH_OK;
    nh_array copy;
    NH_TRY(nh_array_new(&copy, stored->dtype, &stored->shape, arena, err));
    out->data = copy.data;
    const nh_arena_mark after_copy = nh_arena_here(arena);
    const nh_status status = read_all(copy.data, stored, arena, err);
    nh_arena_rewind(arena, after_copy);
    return status;
}
