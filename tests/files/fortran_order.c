/* Fortran order, with blocks so small that tiny tensors take every path that huge ones do. */
#include "lib/files/fortran.h"
#include "tests/support/support.h"

static nh_arena *const arena = &nh_test_arena;
static nh_error *const err = &nh_test_error;

/* clang-format off */
static const struct { const char *why; nh_shape shape; } shapes[] = {
    {"the smallest that differs",           {2, {2, 2}}},
    {"tall, so read in place",              {2, {53, 3}}},
    {"tall, of rank 3",                     {3, {37, 2, 3}}},
    {"a row is longer than a block",        {2, {3, 53}}},
    {"both cuts fall in a middle axis",     {3, {3, 11, 4}}},
    {"dimensions of 1 at the ends, within", {6, {1, 5, 1, 3, 7, 1}}},
    {"the highest rank",                    {8, {2, 2, 2, 2, 2, 2, 2, 2}}},
};
/* clang-format on */

/* A file in which, after one other number, each element holds its own row-major index. */
static nh_bytes numbered_file(const nh_shape *shape)
{
    const nh_layout dense = nh_layout_dense(shape);
    nh_bytes file;
    NH_MUST(nh_bytes_open_scratch(&file, 0, arena, err));
    NH_MUST(nh_bytes_append(&file, &(int64_t){-1}, sizeof(int64_t), err));
    for (int64_t place = 0; place < nh_shape_count(shape); place++) {
        int64_t index = 0;
        int64_t rest = place;
        for (int axis = 0; axis < shape->rank; axis++) {
            index += rest % shape->dims[axis] * dense.strides[axis];
            rest /= shape->dims[axis];
        }
        NH_MUST(nh_bytes_append(&file, &index, sizeof index, err));
    }
    return file;
}

static nh_status stream_in_pieces(void *out, const nh_fortran_input *input, nh_arena *memory,
                                  nh_error *error)
{
    enum { PIECE = 7 };
    const int64_t count = nh_shape_count(&input->shape);
    nh_fortran_stream *stream = NULL;
    NH_TRY(nh_fortran_open(&stream, input, memory, error));
    for (int64_t done = 0; done < count; done += PIECE)
        NH_TRY(nh_fortran_read((int64_t *)out + done, stream,
                               count - done < PIECE ? count - done : PIECE, error));
    return NH_OK;
}

static void check_every_block_size(int row, __typeof__(nh_fortran_load) *read_elements)
{
    const nh_shape shape = shapes[row].shape;
    const int64_t count = nh_shape_count(&shape);
    const nh_bytes file = numbered_file(&shape);
    for (int64_t block_size = 1; block_size <= count + 1; block_size++) {
        const nh_arena_mark before = nh_arena_here(arena);
        nh_cursor cursor;
        int64_t *elements = NULL;
        int64_t right = 0;
        NH_MUST(NH_NEW(elements, count, arena, err));
        NH_MUST(nh_cursor_open(&cursor, &file, sizeof(int64_t), arena, err));
        NH_MUST(read_elements(elements, &(nh_fortran_input){&cursor, NH_I64, shape, block_size},
                              arena, err));
        while (right < count && elements[right] == right)
            right++;
        ck_assert_msg(right == count, "%s: element %d is wrong with blocks of %d", shapes[row].why,
                      (int)right, (int)block_size);
        nh_arena_rewind(arena, before);
    }
}

START_TEST(loading_gives_row_major_order)
{
    check_every_block_size(_i, nh_fortran_load);
}
END_TEST

START_TEST(streaming_gives_row_major_order)
{
    check_every_block_size(_i, stream_in_pieces);
}
END_TEST

START_TEST(a_disk_is_not_filled_in_vain)
{
    nh_bytes scratch;
    ck_assert_int_eq(nh_bytes_open_scratch(&scratch, INT64_MAX, arena, err), NH_BAD_FILE);
    ck_assert_ptr_nonnull(strstr(err->message, "No space left on device; set TMPDIR"));
}
END_TEST

void nh_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_disk_is_not_filled_in_vain);
    NH_ADD_TABLE(tests, loading_gives_row_major_order, shapes);
    NH_ADD_TABLE(tests, streaming_gives_row_major_order, shapes);
}
