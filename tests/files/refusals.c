/* Files that are refused, and what is said of each. test_limits.py has the archives that lie. */
#include <sys/stat.h>

#include "tests/files/fixture.h"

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

void nh_add_tests(TCase *tests)
{
    add_folder_fixture(tests);
    NH_ADD_TABLE(tests, other_files_are_named, foreign_files);
    tcase_add_test(tests, what_is_not_a_file_is_named);
    NH_ADD_TABLE(tests, bad_npy_is_refused, bad_npy);
    NH_ADD_TABLE(tests, bad_safetensors_is_refused, bad_safetensors);
}
