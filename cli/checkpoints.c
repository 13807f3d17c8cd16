#include "cli/checkpoints.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/paths.h"
#include "lib/case/case.h"

enum { SNIFFED_BYTES = 1024, MOST_INDEX_BYTES = 100 << 20 };

static const nh_file_kind foreign_files = {
    "checkpoint", (const char *const[]){".bin", ".pt", ".pth", ".ckpt", ".pkl", ".pickle", ".h5",
                                        ".hdf5", ".keras", ".gguf", ".onnx", ".msgpack", ".distcp",
                                        ".sav", ".joblib", ".dill", NULL}};

/* What Transformers, Accelerate and their loggers save beside the weights. */
static const char *const weightless_names[] = {
    "training_args.bin",          "rng_state?(_+([0-9])).pth",
    "random_states_+([0-9]).pkl", "scheduler?(_+([0-9])).@(pt|bin)",
    "sampler?(_+([0-9])).bin",    "scaler.pt",
    "tokenizer*.model*",          "spiece.model",
    "sentencepiece*.model",       "*.tfevents.*"};

static const nh_file_kind weightless_files = {
    "document",
    (const char *const[]){".md", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf", ".mp4", ".wav",
                          ".mp3", ".flac", ".pyc", ".spm", ".wandb", NULL}};

static bool is_weightless(const char *path)
{
    for (int i = 0; i < NH_COUNT(weightless_names); i++) {
        if (fnmatch(weightless_names[i], basename(path), FNM_EXTMATCH) == 0)
            return true;
    }
    return nh_path_is_of_kind(path, &weightless_files);
}

/* Text in a legacy encoding has a few bytes that are not UTF-8, and floats have many. */
static bool is_text(const char *bytes, size_t size)
{
    enum { MOST_STRAY_IS_ONE_IN = 5 };
    size_t stray = 0;
    if (size >= 2 && memcmp(bytes, "\xFF\xFE", 2) == 0) /* UTF-16, as PowerShell writes */
        return size >= 4 && bytes[3] == '\0';
    for (size_t at = 0; at < size;) {
        const size_t length = nh_utf8_length(bytes + at, size - at);
        if ((unsigned char)bytes[at] < '\a')
            return false;
        stray += length == 0;
        at += length ? length : 1;
    }
    return stray * MOST_STRAY_IS_ONE_IN <= size;
}

/* Checkpoints have too many endings to list, so any file may be one unless it is text. A Git LFS
 * pointer is text that stands for one. */
static bool may_be_binary(const char *path)
{
    static const char pointer[] = "version https://git-lfs";
    char head[SNIFFED_BYTES];
    struct stat file;
    if (stat(path, &file) == 0 && !S_ISREG(file.st_mode))
        return false;
    FILE *stream = fopen(path, "re");
    if (!stream)
        return true;
    const size_t size = fread(head, 1, sizeof head, stream);
    fclose(stream);
    return !is_text(head, size) ||
           (size >= strlen(pointer) && memcmp(head, pointer, strlen(pointer)) == 0);
}

static void list(json_t *unread, const char *key, const char *path)
{
    json_array_append_new(json_object_get(unread, key), nh_json_text(path));
}

static json_t *load_index(const char *path)
{
    nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
    nh_word bytes;
    const char *text = NULL;
    nh_error ignored;
    json_t *index = nh_file_read(&bytes, path, MOST_INDEX_BYTES, &arena, &ignored) == NH_OK &&
                            nh_case_decode(&text, bytes, &arena, &ignored) == NH_OK
                        ? json_loads(text, 0, NULL)
                        : NULL;
    nh_arena_clear(&arena);
    return index;
}

/* An index that cannot be read may list anything. */
static void find_missing_shards(json_t *unread, const char *path, const nh_options *options)
{
    const int folder_length = (int)(basename(path) - path);
    json_t *index = load_index(path);
    json_t *shards = json_object();
    const char *name = NULL;
    json_t *value = NULL;
    if (!index)
        list(unread, "unchecked", path);
    json_object_foreach(json_object_get(index, "weight_map"), name, value) {
        if (json_is_string(value))
            json_object_set(shards, json_string_value(value), value);
    }
    json_object_foreach(shards, name, value) {
        nh_path shard;
        nh_error ignored;
        if (nh_path_format(&shard, &ignored, "%.*s%s", folder_length, path, name) != NH_OK)
            list(unread, "missing", name);
        else if (access(shard.text, F_OK) != 0 && !nh_path_is_ignored(shard.text, options))
            list(unread, "missing", shard.text);
    }
    json_decref(shards);
    json_decref(index);
}

/* The parts of a name such as model-00001-of-00004.safetensors. */
typedef struct {
    const char *path, *tail;
    int stem_length, digits;
    long number, count;
} numbered_shard;

static bool read_shard_name(numbered_shard *out, const char *path)
{
    const char *of = strstr(basename(path), "-of-");
    const char *first = of;
    if (fnmatch("*-+([0-9])-of-+([0-9]).*", basename(path), FNM_EXTMATCH) != 0)
        return false;
    while (first > path && isdigit((unsigned char)first[-1]))
        first--;
    *out = (numbered_shard){path,
                            of,
                            (int)(first - path),
                            (int)(of - first),
                            strtol(first, NULL, 10),
                            strtol(of + strlen("-of-"), NULL, 10)};
    return out->digits > 0 && out->stem_length > 0 && out->number <= out->count &&
           out->count < INT_MAX;
}

static bool lacks_shard(nh_path *out, const numbered_shard *it, long number)
{
    nh_error ignored;
    return nh_path_format(out, &ignored, "%.*s%0*ld%s", it->stem_length, it->path, it->digits,
                          number, it->tail) == NH_OK &&
           access(out->text, F_OK) != 0;
}

static bool has_index(const numbered_shard *it)
{
    nh_path index;
    nh_error ignored;
    return nh_path_format(&index, &ignored, "%.*s%s.index.json", it->stem_length - 1, it->path,
                          strchr(it->tail, '.')) == NH_OK &&
           access(index.text, F_OK) == 0;
}

/* Without an index the names tell. A gap is listed by its ends, and files come in order. Where the
 * numbers start at 0, some writers end them at the count and some before it. */
static void find_gaps(json_t *unread, const char *path, const nh_options *options)
{
    const json_t *missing = json_object_get(unread, "missing");
    numbered_shard it;
    nh_path other;
    if (!read_shard_name(&it, path) || has_index(&it))
        return;
    const long last = it.count - !lacks_shard(&other, &it, 0);
    for (long number = it.number - 1; number <= it.number + 1; number += 2) {
        const char *latest =
            json_string_value(json_array_get(missing, json_array_size(missing) - 1));
        if (number >= 1 && number <= last && lacks_shard(&other, &it, number) &&
            !nh_path_is_ignored(other.text, options) &&
            !(latest && strcmp(latest, other.text) == 0))
            list(unread, "missing", other.text);
    }
}

static void sort_other(json_t *unread, const char *path, const nh_options *options)
{
    const bool is_foreign = nh_path_is_of_kind(path, &foreign_files);
    const bool may_hold_weights = !is_weightless(path) && (is_foreign || may_be_binary(path));
    if (is_foreign || may_hold_weights)
        list(unread, "not_read", path);
    if (may_hold_weights)
        list(unread, "unchecked", path);
    else if (fnmatch("*index*.json", basename(path), 0) == 0)
        find_missing_shards(unread, path, options);
}

nh_status nh_checkpoint_add(nh_words *paths, json_t *unread, const char *operand,
                            nh_options *options, nh_error *err)
{
    nh_words others = {0};
    const int first_added = paths->count;
    const size_t before = json_array_size(json_object_get(unread, "not_read"));
    const nh_status status = nh_paths_add(paths, &others, operand, &nh_tensor_files, options, err);
    for (int i = 0; i < others.count; i++)
        sort_other(unread, others.items[i], options);
    const bool is_folder = nh_path_is_folder(operand);
    for (int i = first_added; is_folder && i < paths->count; i++)
        find_gaps(unread, paths->items[i], options);
    const json_t *first = json_array_get(json_object_get(unread, "not_read"), before);
    if (status != NH_OK && first)
        nh_error_append(err, "; %s is in a format that is not read", json_string_value(first));
    return status;
}
