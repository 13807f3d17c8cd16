/* NumPy's .npy: a mark, a version, the header's length, the header, and then the data. */
#include <inttypes.h>

#include "lib/files/formats.h"
#include "lib/files/npy_header.h"

/* Only a structured dtype needs more than a few hundred bytes. */
enum { LONGEST_HEADER = 1 << 20 };

/* NumPy writes the code; it also reads the letter, which other programs write. */
static const struct {
    const char *code, *letter;
    nh_dtype dtype;
} known_dtypes[] = {
    {"b1", "?", NH_BOOL}, {"i1", "b", NH_I8},    {"u1", "B", NH_U8},  {"i2", "h", NH_I16},
    {"i4", "i", NH_I32},  {"i8", "q", NH_I64},   {"f2", "e", NH_F16}, {"f4", "f", NH_F32},
    {"f8", "d", NH_F64},  {"u2", "H", NH_U16},   {"u4", "I", NH_U32}, {"u8", "Q", NH_U64},
    {"c8", "F", NH_C64},  {"c16", "D", NH_C128},
};

static const char widen[] = "save x.astype('int64') instead";
static const char keep_name[] = ".npy does not record which, so save it with safetensors instead";
static const char only_numbers[] = "save only arrays of numbers";

/* The first row whose code starts the dtype's applies. */
static const struct {
    const char *code, *name, *advice;
} lacking_dtypes[] = {
    {"c", "complex long double", "save x.astype('complex128') instead"},
    {"f12", "long double", "save x.astype('float64') instead"},
    {"f16", "long double", "save x.astype('float64') instead"},
    {"f1", "a kind of fp8", keep_name},
    {"V", "void, as bfloat16 and fp8 become", keep_name},
    {"O", "object, stored as a pickle", only_numbers},
    {"S", "string", only_numbers},
    {"U", "string", only_numbers},
    {"M", "datetime", widen},
    {"m", "timedelta", widen},
    {"", "unknown", "save x.astype('float32') instead"},
};

/* A descr is a code after an optional byte order. */
static nh_word code_of(nh_word descr)
{
    const bool has_order = descr.length > 0 && descr.start[0] && strchr("<>|=", descr.start[0]);
    return (nh_word){descr.start + has_order, descr.length - has_order};
}

static bool find_dtype(nh_dtype *out, nh_word descr)
{
    const nh_word code = code_of(descr);
    for (int i = 0; i < NH_COUNT(known_dtypes); i++) {
        if (nh_word_is(code, known_dtypes[i].code) || nh_word_is(code, known_dtypes[i].letter)) {
            *out = known_dtypes[i].dtype;
            return true;
        }
    }
    return false;
}

static nh_label dtype_problem(const nh_npy_header *header)
{
    if (header->has_fields)
        return nh_label_format("nanhound lacks structured dtypes; save each field as an array");
    int row = 0;
    while (!nh_starts_with(code_of(header->descr), lacking_dtypes[row].code))
        row++;
    return nh_label_format("nanhound lacks the dtype '%s' (%s); %s",
                           nh_header_excerpt(header->descr).text, lacking_dtypes[row].name,
                           lacking_dtypes[row].advice);
}

/* Version 1 gives the length in 2 bytes, and the others in 4. Version 3 differs from 2 only in
 * how the names of fields are encoded. */
static nh_status read_header_length(uint32_t *out, nh_cursor *cursor, nh_error *err)
{
    const nh_bytes *bytes = cursor->bytes;
    struct {
        char mark[sizeof NH_NPY_MAGIC - 1];
        unsigned char major, minor;
    } start;
    NH_TRY(nh_cursor_read(&start, cursor, sizeof start, err));
    if (memcmp(start.mark, NH_NPY_MAGIC, sizeof start.mark) != 0)
        return nh_fail_in(err, NH_BAD_FILE, bytes,
                          "this is not an .npy file: it does not start with the magic \\x93NUMPY");
    if (start.major < 1 || start.major > 3 || start.minor != 0)
        return nh_fail_in(err, NH_BAD_FILE, bytes,
                          "it has .npy version %d.%d, and nanhound reads 1.0, 2.0 and 3.0",
                          start.major, start.minor);
    *out = 0;
    NH_TRY(nh_cursor_read(out, cursor, start.major == 1 ? 2 : 4, err));
    if (*out > bytes->size - cursor->position)
        return nh_fail_in(err, NH_BAD_FILE, bytes,
                          "truncated: the header's length is %" PRIu32 " bytes, but only %" PRId64
                          " follow",
                          *out, bytes->size - cursor->position);
    if (*out > LONGEST_HEADER)
        return nh_fail_in(err, NH_TOO_LARGE, bytes,
                          "the header's length, %" PRIu32 " bytes, is over the limit of %s", *out,
                          nh_bytes_label(LONGEST_HEADER).text);
    return NH_OK;
}

static nh_status read_header(nh_npy_header *out, nh_tensor_source *source, nh_arena *arena,
                             nh_error *err)
{
    nh_cursor cursor;
    uint32_t length = 0;
    char *text = NULL;
    NH_TRY(nh_cursor_open(&cursor, &source->bytes, 0, arena, err));
    NH_TRY(read_header_length(&length, &cursor, err));
    NH_TRY(NH_NEW(text, length, arena, err));
    NH_TRY(nh_cursor_read(text, &cursor, length, err));
    const char *fault = nh_npy_header_parse(out, (nh_word){text, length});
    if (fault)
        return nh_fail_in(err, NH_BAD_FILE, &source->bytes, "the header is damaged: %s", fault);
    source->start = cursor.position;
    source->length = source->bytes.size - cursor.position;
    source->big_endian = nh_starts_with(out->descr, ">");
    source->fortran_order = out->fortran_order;
    return NH_OK;
}

/* NumPy ignores what follows the array, but data left unread could pass for healthy. */
static nh_status check_size(const nh_stored_tensor *tensor, nh_error *err)
{
    const nh_tensor_source *source = tensor->source;
    const nh_status status = nh_shape_check(&tensor->shape, err);
    if (status != NH_OK)
        return nh_fail_in(err, status, &source->bytes, "%s", err->message);
    const int64_t needed = nh_shape_count(&tensor->shape) * nh_dtypes[tensor->dtype].size;
    if (source->length == needed)
        return NH_OK;
    const bool is_short = source->length < needed;
    return nh_fail_in(err, NH_BAD_FILE, &source->bytes,
                      "%s: %s takes %" PRId64 " bytes, but %" PRId64 " follow the header%s",
                      is_short ? "truncated" : "the size does not match the shape",
                      nh_type_label(tensor->dtype, &tensor->shape).text, needed, source->length,
                      is_short ? "" : "; to keep several arrays in one file, use numpy.savez");
}

nh_status nh_npy_describe(nh_stored_tensor *tensor, nh_arena *arena, nh_error *err)
{
    const nh_arena_mark before = nh_arena_here(arena);
    nh_npy_header header;
    nh_label problem = {""};
    NH_TRY(read_header(&header, tensor->source, arena, err));
    if (header.has_fields || !find_dtype(&tensor->dtype, header.descr))
        problem = dtype_problem(&header);
    else if (header.rank > NH_MAX_RANK)
        problem = nh_rank_problem(header.rank);
    nh_arena_rewind(arena, before);
    if (problem.text[0]) {
        NH_TRY(nh_stored_tensor_set_problem(tensor, problem.text, arena, err));
    } else {
        tensor->shape = header.shape;
        NH_TRY(check_size(tensor, err));
    }
    return nh_stored_tensor_take_pairs(tensor, arena, err);
}

static nh_word stem_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name, '.');
    return dot && dot > name ? (nh_word){name, (size_t)(dot - name)} : nh_word_of(name);
}

nh_status nh_npy_read(nh_catalog *catalog, nh_arena *arena, nh_error *err)
{
    const nh_word stem = stem_of(catalog->bytes.path);
    nh_tensor_source source = {.bytes = catalog->bytes};
    nh_stored_tensor tensor = {nh_arena_string(arena, stem.start, stem.length, err),
                               .source = &source};
    if (!tensor.name)
        return NH_NO_MEMORY;
    catalog->is_single = true;
    NH_TRY(nh_npy_describe(&tensor, arena, err));
    if (tensor.problem)
        return nh_fail_in(err, NH_BAD_FILE, &catalog->bytes, "%s", tensor.problem);
    return nh_catalog_add(catalog, &tensor, err);
}
