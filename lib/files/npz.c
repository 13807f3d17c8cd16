/* NumPy's .npz: a zip archive of .npy files. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "lib/files/formats.h"

/* Deflate's longest match, of 258 bytes, takes at least 2 bits. */
enum { BEST_DEFLATE_RATIO = 258 * 4 };

enum { EMPTY_ARCHIVE_SIZE = 22 };

static void discard_archive(void *archive)
{
    zip_discard(archive);
}

static nh_status fail_to_open(const nh_bytes *bytes, int code, nh_error *err)
{
    if (code == ZIP_ER_NOZIP)
        return nh_fail_in(err, NH_BAD_FILE, bytes,
                          "truncated, or not a zip archive: its directory is missing");
    zip_error_t cause;
    zip_error_init_with_code(&cause, code);
    nh_bytes_error(err, bytes, "the zip archive is damaged: %s", zip_error_strerror(&cause));
    zip_error_fini(&cause);
    return NH_BAD_FILE;
}

static nh_status open_archive(zip_t **out, const nh_bytes *bytes, nh_arena *arena, nh_error *err)
{
    int code = 0;
    const int descriptor = fcntl(bytes->descriptor, F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0)
        return nh_fail_file(err, "read", bytes->path);
    *out = zip_fdopen(descriptor, 0, &code); /* which takes the descriptor only if it succeeds */
    if (*out)
        return nh_arena_adopt(arena, *out, discard_archive, err);
    close(descriptor);
    return fail_to_open(bytes, code, err);
}

/* Other programs' archives, which are refused whole. */
static nh_status check_is_npz(zip_t *archive, const nh_bytes *bytes, nh_error *err)
{
    const zip_int64_t count = zip_get_num_entries(archive, 0);
    bool has_pickle = false;
    for (zip_int64_t index = 0; index < count; index++) {
        const char *name = zip_get_name(archive, (zip_uint64_t)index, 0);
        if (name && nh_ends_with(name, ".npy"))
            return NH_OK;
        has_pickle = has_pickle || (name && nh_ends_with(name, "data.pkl"));
    }
    if (has_pickle)
        return nh_fail_in(err, NH_BAD_FILE, bytes,
                          "this is a PyTorch checkpoint, which is a pickle; " NH_PICKLE_ADVICE);
    if (bytes->size > EMPTY_ARCHIVE_SIZE)
        return nh_fail_in(err, NH_BAD_FILE, bytes,
                          "this zip archive holds no .npy file; unpack it, or save the tensors "
                          "with numpy.savez");
    return NH_OK;
}

static const char *member_problem(const zip_stat_t *entry)
{
    if (!nh_ends_with(entry->name, ".npy"))
        return "it is not an .npy array; only those are read from an archive";
    if (entry->encryption_method != ZIP_EM_NONE)
        return "it is encrypted; unpack the archive first";
    if (entry->comp_method != ZIP_CM_STORE && entry->comp_method != ZIP_CM_DEFLATE)
        return "it is compressed, and not by deflate; unpack the archive first";
    return NULL;
}

static bool size_is_possible(const zip_stat_t *entry)
{
    if (entry->comp_method == ZIP_CM_STORE)
        return entry->size == entry->comp_size;
    return entry->size <= INT64_MAX && entry->size / BEST_DEFLATE_RATIO <= entry->comp_size;
}

static nh_status add_member(nh_tensor_file *file, nh_bytes member, const zip_stat_t *entry,
                            nh_arena *arena, nh_error *err)
{
    nh_stored_tensor *tensor = NULL;
    nh_word name = nh_word_of(entry->name);
    name.length -= nh_ends_with(entry->name, ".npy") ? strlen(".npy") : 0;
    member.member = entry->name;
    member.index = entry->index;
    member.size = (int64_t)entry->size;
    NH_TRY(nh_tensor_file_add(&tensor, file, name, &member, arena, err));
    tensor->problem = member_problem(entry);
    if (tensor->problem)
        return NH_OK;
    if (!size_is_possible(entry))
        return nh_fail_in(err, NH_BAD_FILE, &member,
                          "the archive claims a size of %" PRIu64 " bytes, which its %" PRIu64
                          " packed bytes cannot hold",
                          entry->size, entry->comp_size);
    return nh_npy_describe(tensor, arena, err);
}

/* Folders, and the notes that macOS adds beside each file that it packs. */
static bool is_clutter(const char *name)
{
    return nh_ends_with(name, "/") || nh_starts_with(nh_word_of(name), "__MACOSX/");
}

nh_status nh_npz_read(nh_tensor_file *file, const nh_bytes *bytes, nh_arena *arena, nh_error *err)
{
    nh_bytes member = *bytes;
    NH_TRY(open_archive(&member.archive, bytes, arena, err));
    NH_TRY(check_is_npz(member.archive, bytes, err));
    /* Members that share their packed bytes could unpack to any size, each being honest. */
    uint64_t unclaimed = (uint64_t)bytes->size;
    for (zip_int64_t index = 0; index < zip_get_num_entries(member.archive, 0); index++) {
        zip_stat_t entry;
        if (zip_stat_index(member.archive, (zip_uint64_t)index, 0, &entry) != 0)
            return nh_fail_in(err, NH_BAD_FILE, bytes, "the zip archive is damaged: %s",
                              zip_strerror(member.archive));
        if (entry.comp_size > unclaimed)
            return nh_fail_in(err, NH_BAD_FILE, bytes,
                              "its members overlap or pass its end: together they claim more "
                              "than its size of %" PRId64 " bytes",
                              bytes->size);
        unclaimed -= entry.comp_size;
        if (!is_clutter(entry.name))
            NH_TRY(add_member(file, member, &entry, arena, err));
    }
    return nh_tensor_file_check_names(file, bytes, arena, err);
}
