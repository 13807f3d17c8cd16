/* The .npy and safetensors readers on files made here, and the writer. test_limits.py has the
 * archives that lie, and test_peers.py the files that real libraries write. */
#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zip.h>

#include "lib/base/file.h"
#include "lib/files/tensor_file.h"
#include "tests/support/support.h"

static nh_arena *const arena = &nh_test_arena;
static nh_error *const err = &nh_test_error;

/* A string literal that may hold NULs. */
#define BYTES(literal)                                                                             \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }

static nh_path folder, path;

static void create_folder(void)
{
    NH_MUST(nh_path_format(&folder, err, "%s/nanhound-XXXXXX", P_tmpdir));
    ck_assert_ptr_nonnull(mkdtemp(folder.text));
}

/* Fails if anything but `path` was left there. */
static void remove_folder(void)
{
    remove(path.text);
    ck_assert_int_eq(rmdir(folder.text), 0);
}

static void choose_name(const char *name)
{
    remove(path.text);
    NH_MUST(nh_path_format(&path, err, "%s/%s", folder.text, name));
}

static void write_parts(const char *name, const nh_word *parts, int count)
{
    choose_name(name);
    FILE *stream = fopen(path.text, "wb");
    ck_assert_ptr_nonnull(stream);
    for (int i = 0; i < count; i++)
        ck_assert_uint_eq(fwrite(parts[i].start, 1, parts[i].length, stream), parts[i].length);
    ck_assert_int_eq(fclose(stream), 0);
}

static void write_npy(const char *header, nh_word data)
{
    const uint16_t length = (uint16_t)strlen(header);
    const nh_word parts[] = {
        BYTES("\x93NUMPY\1\0"), {(const char *)&length, sizeof length}, nh_word_of(header), data};
    write_parts("x.npy", parts, NH_COUNT(parts));
}

/* To spare the tables their escapes, `header` has ' for each ". */
static void write_safetensors(const char *header, nh_word data)
{
    const uint64_t length = strlen(header);
    char *json = nh_arena_string(arena, header, length, err);
    for (char *quote = strchr(json, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    const nh_word parts[] = {{(const char *)&length, sizeof length}, {json, length}, data};
    write_parts("x.safetensors", parts, NH_COUNT(parts));
}

static nh_word zeros(int64_t length)
{
    return (nh_word){nh_arena_alloc(arena, length, 1, err), (size_t)length};
}

static nh_word file_content(const char *name)
{
    nh_word content;
    NH_MUST(nh_file_read(&content, name, 1 << 20, arena, err));
    return content;
}

static int open_descriptors(void)
{
    DIR *listing = opendir("/proc/self/fd");
    int count = 0;
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

static void assert_mentions(const char *text, const char *part)
{
    ck_assert_msg(text && strstr(text, part), "'%s' is not in: %s", part, text ? text : "NULL");
}

static void assert_refused(const char *cause)
{
    const int descriptors = open_descriptors();
    nh_tensor_file file;
    const nh_status status = nh_tensor_file_open(&file, path.text, arena, err);
    ck_assert_msg(status == NH_BAD_FILE || status == NH_TOO_LARGE, "%s: status %d", cause, status);
    assert_mentions(err->message, path.text);
    assert_mentions(err->message, cause);
    ck_assert_int_eq(open_descriptors(), descriptors);
}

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

#define NPY(descr, order, shape) "{'descr':" descr ",'fortran_order':" order ",'shape':" shape "}"
#define F32_NPY(shape) NPY("'<f4'", "False", shape)
#define ENTRY(name, dtype, shape, offsets)                                                         \
    "'" name "':{'dtype':'" dtype "','shape':[" shape "],'data_offsets':[" offsets "]}"

/* clang-format off */
static const struct { const char *name; nh_word content; const char *cause; } foreign_files[] = {
    {"x.npy",         BYTES(""),                             "the file is empty"},
    {"x.npy",         BYTES("\x93NUM"),                      "truncated"},
    {"x.npy",         BYTES("1.0, 2.0, 3.0"),                "not an .npy file"},
    {"x.npy",         BYTES("\x93NUMPY\4\0\0\0\0\0"),        "version 4.0"},
    {"x.npy",         BYTES("\x93NUMPY\2\0\xFF\xFF\xFF\xFF"), "length is 4294967295 bytes"},
    {"x.npz",         BYTES("PK\3\4"),                       "truncated"},
    {"x.safetensors", BYTES("\1\0\0"),                       "truncated"},
    {"x.safetensors", BYTES("\0\0\0\0\0\0\0\0"),             "expected '{'"},
    {"x.bin",         BYTES("\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF{\""), "is 18446744073709551615 bytes"},
    {"x.safetensors", BYTES("\x80\2\x8A\nl\xFC\x9C"),        "Python pickle"},
    {"x.pth",         BYTES("(lp0\n."),                      "Python pickle"},
    {"x.h5",          BYTES("\x89HDF\r\n\x1A\n"),            "HDF5"},
    {"x.safetensors", BYTES("version https://git-lfs.github.com/spec/v1\n"), "git lfs pull"},
    {"x.safetensors", BYTES("<!DOCTYPE html>"),              "web page"},
    {"x.gguf",        BYTES("GGUF\3\0\0\0"),                 "GGUF"},
    {"x.npy",         BYTES("\x1F\x8B\x08"),                 "gunzip"},
    {"x.index.json",  BYTES("{}"),                           "name the shards"},
    {"x.csv",         BYTES("1,2"),                          "not a .safetensors, .npz or .npy"},
};

typedef struct { const char *header; int data_length; const char *cause; } bad_header;

static const bad_header bad_npy[] = {
    {F32_NPY("(2,3)"),                    23, "truncated: f32[2, 3] takes 24 bytes, but 23 follow"},
    {F32_NPY("(2,3)"),                    25, "does not match the shape"},
    {F32_NPY("(1099511627776,)"),         4,  "truncated"},
    {F32_NPY("(4294967296,4294967296)"),  0,  "overflows"},
    {F32_NPY("(0,4611686018427387904)"),  0,  "overflows"},
    {F32_NPY("(18446744073709551617,)"),  4,  "overflows 64 bits"},
    {F32_NPY("(-1,)"),                    4,  "negative size"},
    {F32_NPY("(1.0,)"),                   4,  "not a tuple"},
    {F32_NPY("(,)"),                      4,  "not a tuple"},
    {F32_NPY("1"),                        4,  "not a tuple"},
    {F32_NPY("(1,1,1,1,1,1,1,1,1)"),      4,  "rank, 9, is over the limit of 8"},
    {F32_NPY("()") "x",                   4,  "something follows"},
    {F32_NPY("(),'shape':()"),            4,  "a key twice"},
    {F32_NPY("(),'extra':()"),            4,  "a key other than"},
    {NPY("'<f4'", "1", "()"),             4,  "not True or False"},
    {NPY("4", "False", "()"),             4,  "'descr' is not a dtype"},
    {NPY("[[[[('a\\", "False", "()"),     4,  "'descr' is not a dtype"},
    {NPY("'<f16'", "False", "()"),        16, "long double"},
    {NPY("'|O'", "False", "()"),          9,  "pickle"},
    {NPY("'\x1B[2J\xFF'", "False", "()"), 4,  "'?[2J?' (unknown)"},
    {"{'descr':'<f4','shape':()}",        4,  "no 'fortran_order'"},
    {"{'descr':'<f4'",                    4,  "not a Python dictionary"},
    {"",                                  4,  "not a Python dictionary"},
};

static const bad_header bad_safetensors[] = {
    {"{" ENTRY("a", "F32", "2", "0,8") "}",   7, "truncated: the offset 8 is past the end"},
    {"{" ENTRY("a", "U16", "4", "0,8") "}",   7, "truncated"},
    {"{" ENTRY("a", "F32", "2", "0,8") "}",   9, "cover its last 1 byte"},
    {"{" ENTRY("a", "F32", "3", "0,8") "}",   8, "f32[3] takes 12 bytes, but its offsets span 8"},
    {"{" ENTRY("a", "F32", "1", "4,8") "}",   8, "a gap of 4 bytes"},
    {"{" ENTRY("a", "F32", "2", "8,0") "}",   8, "backwards"},
    {"{" ENTRY("a", "F32", "2", "-4,4") "}",  8, "negative"},
    {"{" ENTRY("a", "F32", "-2", "0,8") "}",  8, "negative size"},
    {"{" ENTRY("a", "F32", "2.0", "0,8") "}", 8, "not a list of whole numbers"},
    {"{" ENTRY("a", "F32", "2", "0") "}",     8, "not two whole numbers"},
    {"{" ENTRY("a", "F32", "4611686018427387906", "0,8") "}",   8, "overflows"},
    {"{" ENTRY("a", "F32", "2", "0,9223372036854775807") "}",   8, "past the end"},
    {"{" ENTRY("a", "F32", "2", "0,18446744073709551624") "}",  8, "too big integer"},
    {"{" ENTRY("a", "U8", "2", "0,2") "," ENTRY("b", "U8", "2", "1,3") "}", 3, "overlap those of 'a'"},
    {"{" ENTRY("a", "U8", "1", "0,1") "," ENTRY("a", "U8", "1", "0,1") "}", 1, "duplicate name"},
    {"{" ENTRY("a", "U8", "1", "0,1") "," ENTRY("\\u0061", "U8", "1", "1,2") "}", 2, "duplicate name"},
    {"{" ENTRY("a\\u0000b", "U8", "1", "0,1") "}", 1, "NUL"},
    {"{" ENTRY("\xFF", "U8", "1", "0,1") "}", 1, "unable to decode byte 0xff"},
    {"{" ENTRY("a", "U8", "1", "0,1") ",}",   1, "expected a name"},
    {"{" ENTRY("a", "U8", "1", "0,1"),        1, "expected ',' or '}'"},
    {"{'a':{'dtype':'U8','dtype':'I8'}}",     0, "duplicate object key"},
    {"{'a':[]}",                              0, "no \"dtype\""},
    {"{'a' 1}",                               0, "expected ':'"},
    {"{}{}",                                  0, "something follows"},
    {"[]",                                    0, "expected '{'"},
};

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

START_TEST(other_files_are_named)
{
    write_parts(foreign_files[_i].name, &foreign_files[_i].content, 1);
    assert_refused(foreign_files[_i].cause);
}
END_TEST

START_TEST(what_is_not_a_file_is_named)
{
    choose_name("x.npy");
    assert_refused("No such file");
    ck_assert_int_eq(mkdir(path.text, 0700), 0);
    assert_refused("a folder");
    choose_name("y.npy");
    ck_assert_int_eq(mkfifo(path.text, 0600), 0);
    assert_refused("a pipe");
}
END_TEST

START_TEST(bad_npy_is_refused)
{
    write_npy(bad_npy[_i].header, zeros(bad_npy[_i].data_length));
    assert_refused(bad_npy[_i].cause);
}
END_TEST

START_TEST(bad_safetensors_is_refused)
{
    write_safetensors(bad_safetensors[_i].header, zeros(bad_safetensors[_i].data_length));
    assert_refused(bad_safetensors[_i].cause);
}
END_TEST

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
                      ENTRY("b", "C64", "", "0,8") "," ENTRY("c", "I8", "0", "8,8") "}  ",
                      nh_word_of("01234567ab"));
    /* clang-format on */
    const nh_tensor_file file = open_file();
    nh_tensor tensor;
    ck_assert(!file.is_single && file.count == 3);
    assert_mentions(file.tensors[0].problem, "'C64'");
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
    const char *bits = _i == NH_BOOL ? "\1\0\1" : "\xFF\x80\1 twenty-four bytes...";
    const nh_named_tensor named = {"层 \"0\"\n", {(nh_dtype)_i, {2, {3, 1}}, bits}};
    choose_name("x");
    NH_MUST(nh_safetensors_write(path.text, &named, 1, err));
    const nh_tensor_file file = open_file();
    ck_assert_str_eq(file.tensors[0].name, named.name);
    assert_holds(file.tensors, nh_type_label(named.tensor.dtype, &named.tensor.shape).text,
                 (nh_word){bits, nh_tensor_bytes(&named.tensor)});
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
    tcase_add_checked_fixture(tests, create_folder, remove_folder);
    NH_ADD_TABLE(tests, other_files_are_named, foreign_files);
    tcase_add_test(tests, what_is_not_a_file_is_named);
    NH_ADD_TABLE(tests, bad_npy_is_refused, bad_npy);
    NH_ADD_TABLE(tests, bad_safetensors_is_refused, bad_safetensors);
    NH_ADD_TABLE(tests, good_npy_is_read, good_npy);
    tcase_add_test(tests, tensors_are_listed_in_the_order_of_their_data_with_their_problems);
    tcase_add_test(tests, a_header_length_is_not_taken_for_another_format);
    tcase_add_loop_test(tests, large_data_is_mapped_unless_it_is_unaligned, 0, 2);
    tcase_add_test(tests, the_stored_sample_is_what_we_write_and_read);
    NH_ADD_TABLE(tests, every_dtype_comes_back_as_it_was_written, nh_dtypes);
    NH_ADD_TABLE(tests, a_bad_name_keeps_the_old_file, bad_names);
    tcase_add_test(tests, a_full_disk_keeps_the_old_file);
    NH_ADD_TABLE(tests, a_file_cut_anywhere_is_refused, writers);
    NH_ADD_TABLE(tests, every_allocation_may_fail, writers);
}
