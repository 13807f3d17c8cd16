/* Files that people bring and that we do not read, each with what to do instead. */
#include "lib/files/formats.h"

typedef struct {
    const char *mark, *explanation;
} foreign_format;

static const char pickle[] = "this is a Python pickle; " NH_PICKLE_ADVICE;
static const char web_page[] = "this is a web page, not the file that it offers; download it again";

static const foreign_format beginnings[] = {
    {"\x80\x02", pickle},
    {"\x80\x03", pickle},
    {"\x80\x04", pickle},
    {"\x80\x05", pickle},
    {"\x89HDF\r\n", "this is an HDF5 file; read it with h5py and save its arrays with numpy.savez"},
    {"version https://git-lfs",
     "this is a Git LFS pointer, not the file that it stands for; run `git lfs pull`"},
    {"GGUF", "this is a GGUF file; dequantize its tensors and save them with numpy.savez"},
    {"\x1F\x8B", "this is a gzip file; unpack it with gunzip first"},
    {"<!DOCTYPE", web_page},
    {"<!doctype", web_page},
    {"<html", web_page},
};

/* Formats without a mark of their own: the oldest pickles are among them. */
static const foreign_format endings[] = {
    {".pkl", pickle},
    {".pickle", pickle},
    {".pt", pickle},
    {".pth", pickle},
    {".onnx", "this is an ONNX model; save its initializers with numpy.savez"},
    {".index.json", "this is the index of a sharded checkpoint; name the shards that it lists"},
};

const char *nh_foreign_by_content(nh_word start)
{
    for (int i = 0; i < NH_COUNT(beginnings); i++) {
        if (nh_starts_with(start, beginnings[i].mark))
            return beginnings[i].explanation;
    }
    return NULL;
}

const char *nh_foreign_by_name(const char *path)
{
    for (int i = 0; i < NH_COUNT(endings); i++) {
        if (nh_ends_with(path, endings[i].mark))
            return endings[i].explanation;
    }
    return NULL;
}
