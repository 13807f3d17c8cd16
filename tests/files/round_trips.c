/* Reading and writing files made here. test_peers.py has those that real libraries write. */
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>
#include <zip.h>

#include "tests/files/fixture.h"

static nh_tensor_file open_file(void)
{
    nh_tensor_file file;
    NH_MUST(nh_tensor_file_open(&file, path.text, arena, err));
    return file;
}

/* Both when it is loaded and when it is streamed. */
static void assert_holds(const nh_stored_tensor *stored, const char *type, nh_word data)
{
    nh_tensor tensor;
    nh_tensor_stream *stream = NULL;
    NH_MUST(nh_stored_tensor_load(&tensor, stored, arena, err));
    const nh_label found = nh_type_label(tensor.dtype, &tensor.shape);
    ck_assert_str_eq(found.text, type);
    ck_assert_uint_eq((uintptr_t)tensor.data % nh_dtypes[tensor.dtype].size, 0);
    ck_assert_mem_eq(tensor.data, data.start, data.length);
    void *streamed = nh_arena_alloc(arena, (int64_t)data.length, 1, err);
    NH_MUST(nh_tensor_stream_open(&stream, stored, arena, err));
    NH_MUST(nh_tensor_stream_read(streamed, stream, nh_shape_count(&tensor.shape), err));
    ck_assert_mem_eq(streamed, data.start, data.length);
}

/* clang-format off */
static const struct { const char *why, *header; nh_word data; const char *type; nh_word want; } good_npy[] = {
    {"any byte but 0 is true", NPY("'|b1'", "False", "(4,)"),   BYTES("\0\1\2\xFF"), "bool[4]",  BYTES("\0\1\1\1")},
    {"big-endian",             NPY("'>i4'", "False", "()"),     BYTES("abcd"),       "i32[]",    BYTES("dcba")},
    {"Fortran order",          NPY("'|u1'", "True", "(2,3)"),   BYTES("adbecf"),     "u8[2, 3]", BYTES("abcdef")},
    {"both at once",           NPY("'>f2'", "True", "(2,2)"),   BYTES("AaCcBbDd"),   "f16[2, 2]", BYTES("aAbBcCdD")},
    {"empty, in Fortran order", NPY("'<f8'", "True", "(2,0,3)"), BYTES(""),          "f64[2, 0, 3]", BYTES("")},
    {"Python 2's long integers", NPY("'i1'", "False", "(1L, 2L)"), BYTES("ab"),      "i8[1, 2]", BYTES("ab")},
    {"another writer's style", " { \"shape\": (1), \"fortran_order\": False, \"descr\": \"=f\", }\n",
                                                                BYTES("abcd"),       "f32[1]",   BYTES("abcd")},
};
/* clang-format on */

START_TEST(good_npy_is_read)
{
    write_npy(good_npy[_i].header, good_npy[_i].data);
    const nh_tensor_file file = open_file();
    ck_assert_msg(file.is_single && file.count == 1, "%s", good_npy[_i].why);
    ck_assert_str_eq(file.tensors[0].name, "x");
    assert_holds(&file.tensors[0], good_npy[_i].type, good_npy[_i].want);
}
END_TEST

START_TEST(tensors_are_listed_in_the_order_of_their_data_with_their_problems)
{
    /* clang-format off */
    write_safetensors("{" ENTRY("a", "U8", "2", "8,10") ",\n'__metadata__': null,"
                      ENTRY("b", "C32", "", "0,8") "," ENTRY("c", "I8", "0", "8,8") "}  ",
                      nh_word_of("01234567ab"));
    /* clang-format on */
    const nh_tensor_file file = open_file();
    nh_tensor tensor;
    ck_assert(!file.is_single && file.count == 3);
    assert_mentions(file.tensors[0].problem, "'C32'");
    ck_assert_int_eq(nh_stored_tensor_load(&tensor, &file.tensors[0], arena, err), NH_BAD_FILE);
    assert_mentions(err->message, "tensor 'b': nanhound lacks");
    assert_holds(&file.tensors[1], "i8[0]", zeros(0));
    assert_holds(&file.tensors[2], "u8[2]", nh_word_of("ab"));
}
END_TEST

/* The length 0x280 is stored as the two bytes that start a pickle. */
START_TEST(a_header_length_is_not_taken_for_another_format)
{
    char header[0x280 + 1];
    snprintf(header, sizeof header, "%-*s", 0x280, "{" ENTRY("a", "U8", "", "0,1") "}");
    write_safetensors(header, nh_word_of("a"));
    assert_holds(open_file().tensors, "u8[]", nh_word_of("a"));
}
END_TEST

START_TEST(large_data_is_mapped_unless_it_is_unaligned)
{
    const bool is_aligned = _i == 0;
    const nh_word data = zeros(400000);
    nh_tensor tensor;
    write_npy(nh_label_format("%-*s", is_aligned ? 118 : 119, F32_NPY("(100000,)")).text, data);
    const nh_tensor_file file = open_file();
    const size_t before = arena->used;
    NH_MUST(nh_stored_tensor_load(&tensor, file.tensors, arena, err));
    ck_assert_int_eq(arena->used - before < data.length, is_aligned);
    assert_holds(file.tensors, "f32[100000]", data);

    ck_assert_int_eq(truncate(path.text, 1000), 0);
    ck_assert_int_eq(nh_stored_tensor_load(&tensor, file.tensors, arena, err), NH_BAD_FILE);
    assert_mentions(err->message, "truncated");
}
END_TEST

enum { BORROWED_COUNT = 3 << 20, BORROWED_AT_ONCE = 3000 };

/* A stream of more than one window, in which each i32 is its own index. */
static nh_tensor_stream *open_counting_stream(void)
{
    int32_t *indices = NULL;
    nh_tensor_stream *stream = NULL;
    NH_MUST(NH_NEW(indices, BORROWED_COUNT, arena, err));
    for (int32_t i = 0; i < BORROWED_COUNT; i++)
        indices[i] = i;
    write_npy(nh_label_format("%-118s", NPY("'<i4'", "False", "(3145728,)")).text,
              (nh_word){(const char *)indices, BORROWED_COUNT * sizeof *indices});
    NH_MUST(nh_tensor_stream_open(&stream, open_file().tensors, arena, err));
    return stream;
}

/* Borrows the elements from `first` on, and counts those that are not their own index. */
static nh_status borrow_rest(int *wrong, nh_tensor_stream *stream, int first)
{
    int32_t room[BORROWED_AT_ONCE];
    for (int count = 1; count > 0; first += count) {
        const void *shown = NULL;
        count =
            BORROWED_COUNT - first < BORROWED_AT_ONCE ? BORROWED_COUNT - first : BORROWED_AT_ONCE;
        NH_TRY(nh_tensor_stream_borrow(&shown, room, stream, count, err));
        for (int i = 0; i < count; i++)
            *wrong += ((const int32_t *)shown)[i] != first + i;
    }
    return NH_OK;
}

START_TEST(borrowed_elements_are_the_files)
{
    int wrong = 0;
    NH_MUST(borrow_rest(&wrong, open_counting_stream(), 0));
    ck_assert_int_eq(wrong, 0);
}
END_TEST

static const struct {
    const char *why;
    off_t length;
} shrinkings[] = {
    {"within the window that is open", 1 << 20},
    {"within a later one", 11 << 20},
    {"within the last page, which raises no signal", 4 * BORROWED_COUNT + 127},
};

START_TEST(a_file_that_shrinks_while_it_is_borrowed_is_an_error)
{
    nh_tensor_stream *stream = open_counting_stream();
    const void *shown = NULL;
    int32_t room = 0;
    int wrong = 0;
    NH_MUST(nh_tensor_stream_borrow(&shown, &room, stream, 1, err));
    ck_assert_int_eq(truncate(path.text, shrinkings[_i].length), 0);
    ck_assert_msg(borrow_rest(&wrong, stream, 1) == NH_BAD_FILE, "%s", shrinkings[_i].why);
    assert_mentions(err->message, "truncated");
}
END_TEST

static const nh_named_tensor sample[] = {
    {"mask", {NH_BOOL, {1, {3}}, (const uint8_t[]){1, 0, 1}}},
    {"weight", {NH_F16, {2, {2, 2}}, (const uint16_t[]){0x3C00, 0xC000, 0x3800, 0x7C00}}},
    {"step", {NH_I64, {0}, (const int64_t[]){7}}},
    {"none", {NH_F32, {2, {0, 3}}, NULL}},
};

static void assert_is_the_sample(void)
{
    const nh_word written = file_content(path.text);
    const nh_word stored = file_content(NH_SAMPLE);
    ck_assert_uint_eq(written.length, stored.length);
    ck_assert_mem_eq(written.start, stored.start, stored.length);
}

static void write_sample(void)
{
    choose_name("x.safetensors");
    NH_MUST(nh_safetensors_write(path.text, sample, NH_COUNT(sample), err));
}

START_TEST(the_stored_sample_is_what_we_write_and_read)
{
    write_sample();
    assert_is_the_sample();
    const nh_tensor_file file = open_file();
    ck_assert_int_eq(file.count, NH_COUNT(sample));
    assert_holds(&file.tensors[2], "f16[2, 2]", (nh_word){sample[1].tensor.data, 8});
}
END_TEST

START_TEST(every_dtype_comes_back_as_it_was_written)
{
    const char *bits = _i == NH_BOOL   ? "\1\0\1\1"
                       : _i == NH_E2M1 ? "\1\17\10\6"
                                       : "\xFF\x80\1 thirty-two bytes, all told..";
    const nh_named_tensor named = {"层 \"0\"\n", {(nh_dtype)_i, {2, {4, 1}}, bits}};
    choose_name("x");
    NH_MUST(nh_safetensors_write(path.text, &named, 1, err));
    const nh_tensor_file file = open_file();
    ck_assert_str_eq(file.tensors[0].name, named.name);
    assert_holds(file.tensors, nh_type_label(named.tensor.dtype, &named.tensor.shape).text,
                 (nh_word){bits, nh_tensor_bytes(&named.tensor)});
}
END_TEST

START_TEST(a_packed_tensor_is_read_in_pieces_of_any_length)
{
    static const char codes[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14};
    nh_named_tensor named = {"w", {NH_E2M1, {1, {sizeof codes}}, codes}};
    char read[sizeof codes];
    nh_tensor_stream *stream = NULL;
    choose_name("x");
    NH_MUST(nh_safetensors_write(path.text, &named, 1, err));
    NH_MUST(nh_tensor_stream_open(&stream, open_file().tensors, &nh_test_arena, err));
    static const int lengths[] = {1, 1, 3, 2, 4, 3};
    for (int i = 0, first = 0; i < NH_COUNT(lengths); first += lengths[i++])
        NH_MUST(nh_tensor_stream_read(read + first, stream, lengths[i], err));
    ck_assert_mem_eq(read, codes, sizeof codes);
    named.tensor.shape.dims[0]--;
    ck_assert_int_eq(nh_safetensors_write(path.text, &named, 1, err), NH_BAD_SHAPE);
}
END_TEST

static const struct {
    const char *name, *cause;
} bad_names[] = {{"mask", "used twice"}, {"__metadata__", "reserved"}, {"\xFF", "not UTF-8"}};

START_TEST(a_bad_name_keeps_the_old_file)
{
    const nh_named_tensor tensors[] = {sample[0], {bad_names[_i].name, sample[0].tensor}};
    write_sample();
    ck_assert_int_eq(nh_safetensors_write(path.text, tensors, 2, err), NH_BAD_VALUE);
    assert_mentions(err->message, bad_names[_i].cause);
    assert_is_the_sample();
}
END_TEST

START_TEST(a_full_disk_keeps_the_old_file)
{
    enum { ROOM = 1 << 20 };
    const nh_named_tensor large = {"x", {NH_U8, {1, {ROOM}}, zeros(ROOM).start}};
    struct rlimit usual;
    write_sample();
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ROOM, usual.rlim_max});
    const nh_status status = nh_safetensors_write(path.text, &large, 1, err);
    setrlimit(RLIMIT_FSIZE, &usual);
    ck_assert_int_eq(status, NH_BAD_FILE);
    assert_is_the_sample();
}
END_TEST

static void write_fortran_npy(void)
{
    write_npy(NPY("'|u1'", "True", "(2,3)"), nh_word_of("adbecf"));
}

static void write_npz(void)
{
    write_fortran_npy();
    const nh_word npy = file_content(path.text);
    choose_name("x.npz");
    zip_t *archive = zip_open(path.text, ZIP_CREATE, NULL);
    zip_file_add(archive, "x.npy", zip_source_buffer(archive, npy.start, npy.length, 0), 0);
    ck_assert_int_eq(zip_close(archive), 0);
}

static void (*const writers[])(void) = {write_fortran_npy, write_npz, write_sample};

START_TEST(a_file_cut_anywhere_is_refused)
{
    writers[_i]();
    for (off_t length = (off_t)file_content(path.text).length - 1; length > 0; length--) {
        ck_assert_int_eq(truncate(path.text, length), 0);
        assert_refused("truncated");
    }
}
END_TEST

static nh_status read_everything(nh_arena *capped)
{
    nh_tensor_file file;
    NH_TRY(nh_tensor_file_open(&file, path.text, capped, err));
    for (int i = 0; i < file.count; i++) {
        nh_tensor tensor;
        nh_tensor_stream *stream = NULL;
        uint64_t streamed[8];
        NH_TRY(nh_stored_tensor_load(&tensor, &file.tensors[i], capped, err));
        NH_TRY(nh_tensor_stream_open(&stream, &file.tensors[i], capped, err));
        NH_TRY(nh_tensor_stream_read(streamed, stream, nh_shape_count(&tensor.shape), err));
        ck_assert_mem_eq(streamed, tensor.data, nh_tensor_bytes(&tensor));
    }
    return NH_OK;
}

START_TEST(every_allocation_may_fail)
{
    writers[_i]();
    const int descriptors = open_descriptors();
    nh_status status = NH_NO_MEMORY;
    for (size_t cap = 0; status == NH_NO_MEMORY; cap++) {
        nh_arena capped = {.cap = cap};
        *err = (nh_error){0};
        status = read_everything(&capped);
        nh_arena_clear(&capped);
        if (status != NH_OK)
            assert_mentions(err->message, "more memory than the cap");
    }
    NH_MUST(status);
    ck_assert_int_eq(open_descriptors(), descriptors);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    add_folder_fixture(tests);
    NH_ADD_TABLE(tests, good_npy_is_read, good_npy);
    tcase_add_test(tests, tensors_are_listed_in_the_order_of_their_data_with_their_problems);
    tcase_add_test(tests, a_header_length_is_not_taken_for_another_format);
    tcase_add_loop_test(tests, large_data_is_mapped_unless_it_is_unaligned, 0, 2);
    tcase_add_test(tests, borrowed_elements_are_the_files);
    NH_ADD_TABLE(tests, a_file_that_shrinks_while_it_is_borrowed_is_an_error, shrinkings);
    tcase_add_test(tests, the_stored_sample_is_what_we_write_and_read);
    tcase_add_loop_test(tests, every_dtype_comes_back_as_it_was_written, 0, NH_DTYPE_COUNT);
    tcase_add_test(tests, a_packed_tensor_is_read_in_pieces_of_any_length);
    NH_ADD_TABLE(tests, a_bad_name_keeps_the_old_file, bad_names);
    tcase_add_test(tests, a_full_disk_keeps_the_old_file);
    NH_ADD_TABLE(tests, a_file_cut_anywhere_is_refused, writers);
    NH_ADD_TABLE(tests, every_allocation_may_fail, writers);
}
