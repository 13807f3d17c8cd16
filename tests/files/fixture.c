#include "tests/files/fixture.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

nh_path path;
static nh_path folder;

static void create_folder(void)
{
    NH_MUST(nh_path_format(&folder, err, "%s/nanhound-XXXXXX", P_tmpdir));
    ck_assert_ptr_nonnull(mkdtemp(folder.text));
}

static void remove_folder(void)
{
    remove(path.text);
    ck_assert_int_eq(rmdir(folder.text), 0);
}

void add_folder_fixture(TCase *tests)
{
    tcase_add_checked_fixture(tests, create_folder, remove_folder);
}

void choose_name(const char *name)
{
    remove(path.text);
    NH_MUST(nh_path_format(&path, err, "%s/%s", folder.text, name));
}

void write_parts(const char *name, const nh_word *parts, int count)
{
    choose_name(name);
    FILE *stream = fopen(path.text, "wb");
    ck_assert_ptr_nonnull(stream);
    for (int i = 0; i < count; i++)
        ck_assert_uint_eq(fwrite(parts[i].start, 1, parts[i].length, stream), parts[i].length);
    ck_assert_int_eq(fclose(stream), 0);
}

void write_npy(const char *header, nh_word data)
{
    const uint16_t length = (uint16_t)strlen(header);
    const nh_word parts[] = {
        BYTES("\x93NUMPY\1\0"), {(const char *)&length, sizeof length}, nh_word_of(header), data};
    write_parts("x.npy", parts, NH_COUNT(parts));
}

void write_safetensors(const char *header, nh_word data)
{
    const uint64_t length = strlen(header);
    char *json = nh_arena_string(arena, header, length, err);
    for (char *quote = strchr(json, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    const nh_word parts[] = {{(const char *)&length, sizeof length}, {json, length}, data};
    write_parts("x.safetensors", parts, NH_COUNT(parts));
}

nh_word zeros(int64_t length)
{
    return (nh_word){nh_arena_alloc(arena, length, 1, err), (size_t)length};
}

nh_word file_content(const char *name)
{
    nh_word content;
    NH_MUST(nh_file_read(&content, name, 1 << 20, arena, err));
    return content;
}

int open_descriptors(void)
{
    DIR *listing = opendir("/proc/self/fd");
    int count = 0;
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

void assert_mentions(const char *text, const char *part)
{
    ck_assert_msg(text && strstr(text, part), "'%s' is not in: %s", part, text ? text : "NULL");
}

void assert_refused(const char *cause)
{
    const int descriptors = open_descriptors();
    nh_tensor_file file;
    const nh_status status = nh_tensor_file_open(&file, path.text, arena, err);
    ck_assert_msg(status == NH_BAD_FILE || status == NH_TOO_LARGE, "%s: status %d", cause, status);
    assert_mentions(err->message, path.text);
    assert_mentions(err->message, cause);
    ck_assert_int_eq(open_descriptors(), descriptors);
}
