/* Each test works on one file, at `path`, in a folder of its own. */
#ifndef NH_TESTS_FILES_FIXTURE_H
#define NH_TESTS_FILES_FIXTURE_H

#include "lib/base/file.h"
#include "lib/files/tensor_file.h"
#include "tests/support/support.h"

/* A string literal that may hold NULs. */
#define BYTES(literal)                                                                             \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }

#define NPY(descr, order, shape) "{'descr':" descr ",'fortran_order':" order ",'shape':" shape "}"
#define F32_NPY(shape) NPY("'<f4'", "False", shape)
#define ENTRY(name, dtype, shape, offsets)                                                         \
    "'" name "':{'dtype':'" dtype "','shape':[" shape "],'data_offsets':[" offsets "]}"

static nh_arena *const arena = &nh_test_arena;
static nh_error *const err = &nh_test_error;

extern nh_path path;

/* A test then also fails if it leaves any other file in the folder. */
void add_folder_fixture(TCase *tests);

/* Each of these removes the file before it, and changes `path`. */
void choose_name(const char *name);
void write_parts(const char *name, const nh_word *parts, int count);
void write_npy(const char *header, nh_word data);

/* To spare the tables their escapes, `header` has ' for each ". */
void write_safetensors(const char *header, nh_word data);

nh_word zeros(int64_t length);
nh_word file_content(const char *name);
int open_descriptors(void);

void assert_mentions(const char *text, const char *part);

/* Opening the file fails, names it and the cause, and leaves nothing open. */
void assert_refused(const char *cause);

#endif
