/* Safetensors: the header's length in 8 bytes, a JSON object with a member for each tensor, and
 * then the data, which the tensors must cover exactly. */
#include <inttypes.h>

#include "lib/files/formats.h"
#include "lib/files/safetensors_header.h"

enum { LONGEST_HEADER = 100 * 1000 * 1000 }; /* the format's own limit */

const char *const nh_safetensors_dtypes[NH_NAMED_DTYPE_COUNT] = {
    [NH_BOOL] = "BOOL",
    [NH_I8] = "I8",
    [NH_U8] = "U8",
    [NH_I16] = "I16",
    [NH_I32] = "I32",
    [NH_I64] = "I64",
    [NH_E4M3] = "F8_E4M3",
    [NH_E5M2] = "F8_E5M2",
    [NH_F16] = "F16",
    [NH_BF16] = "BF16",
    [NH_F32] = "F32",
    [NH_F64] = "F64",
    [NH_U16] = "U16",
    [NH_U32] = "U32",
    [NH_U64] = "U64",
    [NH_E4M3FNUZ] = "F8_E4M3FNUZ",
    [NH_E5M2FNUZ] = "F8_E5M2FNUZ",
    [NH_E8M0] = "F8_E8M0",
    [NH_E2M1] = "F4",
    [NH_C64] = "C64",
};

typedef struct {
    nh_catalog *catalog;
    const nh_bytes *bytes;
    int64_t data_start;
    nh_arena *arena;
    nh_error *err;
} header;

static nh_label quoted(const char *name)
{
    return nh_label_format("'%s'", nh_word_label(nh_word_of(name)).text);
}

#define fail_tensor(h, status, name, format, ...)                                                  \
    nh_fail_in((h)->err, status, (h)->bytes, "tensor %s: " format, quoted(name).text, __VA_ARGS__)

static bool is_list_of_integers(const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!json_is_integer(json_array_get(list, i)))
            return false;
    }
    return json_is_array(list);
}

static const char *entry_fault(const json_t *entry)
{
    const json_t *offsets = json_object_get(entry, "data_offsets");
    if (!json_is_string(json_object_get(entry, "dtype")))
        return "it has no \"dtype\"";
    if (!is_list_of_integers(json_object_get(entry, "shape")))
        return "its \"shape\" is not a list of whole numbers";
    if (!is_list_of_integers(offsets) || json_array_size(offsets) != 2)
        return "its \"data_offsets\" are not two whole numbers";
    return NULL;
}

static nh_status place_tensor(const header *h, nh_stored_tensor *tensor, const json_t *offsets)
{
    const int64_t begin = json_integer_value(json_array_get(offsets, 0));
    const int64_t end = json_integer_value(json_array_get(offsets, 1));
    const int64_t available = h->bytes->size - h->data_start;
    if (begin < 0 || end < begin)
        return fail_tensor(h, NH_BAD_FILE, tensor->name,
                           "its offsets, %" PRId64 " to %" PRId64 ", are negative or backwards",
                           begin, end);
    if (end > available)
        return fail_tensor(h, NH_BAD_FILE, tensor->name,
                           "the file is truncated: the offset %" PRId64
                           " is past the end of its %" PRId64 " bytes of data",
                           end, available);
    tensor->source->start = h->data_start + begin;
    tensor->source->length = end - begin;
    return NH_OK;
}

static nh_status shape_tensor(const header *h, nh_stored_tensor *tensor, const json_t *dims)
{
    const size_t rank = json_array_size(dims);
    if (rank > NH_MAX_RANK)
        return nh_stored_tensor_set_problem(tensor, nh_rank_problem((int64_t)rank).text, h->arena,
                                            h->err);
    for (size_t axis = 0; axis < rank; axis++)
        tensor->shape.dims[tensor->shape.rank++] = json_integer_value(json_array_get(dims, axis));
    const nh_status status = nh_shape_check(&tensor->shape, h->err);
    if (status != NH_OK)
        return fail_tensor(h, status == NH_TOO_LARGE ? status : NH_BAD_FILE, tensor->name, "%s",
                           h->err->message);
    if (!nh_fills_bytes(tensor->dtype, &tensor->shape))
        return fail_tensor(h, NH_BAD_FILE, tensor->name, "%s ends in the middle of a byte",
                           nh_type_label(tensor->dtype, &tensor->shape).text);
    const int64_t needed = nh_packed_bytes(tensor->dtype, &tensor->shape);
    if (needed != tensor->source->length)
        return fail_tensor(
            h, NH_BAD_FILE, tensor->name,
            "the size does not match the shape: %s takes %" PRId64 " bytes, but its offsets span "
            "%" PRId64,
            nh_type_label(tensor->dtype, &tensor->shape).text, needed, tensor->source->length);
    return NH_OK;
}

static nh_label dtype_problem(nh_word name)
{
    const char *instead =
        nh_starts_with(name, "C") ? "x.to(torch.complex64)" : "x.to(torch.float32)";
    return nh_label_format("nanhound lacks the dtype '%s'; save %s instead",
                           nh_header_excerpt(name).text, instead);
}

static nh_status describe_tensor(const header *h, nh_stored_tensor *tensor, const json_t *entry)
{
    const char *fault = entry_fault(entry);
    if (fault)
        return fail_tensor(h, NH_BAD_FILE, tensor->name, "the header is damaged: %s", fault);
    NH_TRY(place_tensor(h, tensor, json_object_get(entry, "data_offsets")));
    const json_t *dtype = json_object_get(entry, "dtype");
    const nh_word name = {json_string_value(dtype), json_string_length(dtype)};
    for (tensor->dtype = 0; (int)tensor->dtype < NH_NAMED_DTYPE_COUNT; tensor->dtype++) {
        const char *known = nh_safetensors_dtypes[tensor->dtype];
        if (known && nh_word_is(name, known)) {
            NH_TRY(shape_tensor(h, tensor, json_object_get(entry, "shape")));
            return nh_stored_tensor_take_pairs(tensor, h->arena, h->err);
        }
    }
    tensor->dtype = NH_U8;
    return nh_stored_tensor_set_problem(tensor, dtype_problem(name).text, h->arena, h->err);
}

static nh_status add_tensor(void *context, const char *name, const json_t *entry)
{
    const header *h = context;
    const nh_arena_mark before = nh_arena_here(h->arena);
    nh_tensor_source source = {0};
    nh_stored_tensor tensor = {name, .source = &source};
    NH_TRY(describe_tensor(h, &tensor, entry));
    NH_TRY(nh_catalog_add(h->catalog, &tensor, h->err));
    nh_arena_rewind(h->arena, before);
    return NH_OK;
}

static nh_status read_header_length(size_t *out, const nh_bytes *bytes, nh_error *err)
{
    uint64_t length = 0;
    NH_TRY(nh_bytes_read_at(&length, bytes, 0, sizeof length, err));
    const int64_t available = bytes->size - (int64_t)sizeof length;
    if (available < 0 || length > (uint64_t)available)
        return nh_fail_in(err, NH_BAD_FILE, bytes,
                          "truncated, or not a safetensors file: the header's length is %" PRIu64
                          " bytes, but only %" PRId64 " follow",
                          length, available);
    if (length > LONGEST_HEADER)
        return nh_fail_in(err, NH_TOO_LARGE, bytes,
                          "the header's length, %" PRIu64 " bytes, is over the limit of 100 MB",
                          length);
    *out = (size_t)length;
    return NH_OK;
}

/* Tensors without elements come before the one whose start they share, and by name. */
static int compare_places(const void *left, const void *right)
{
    const nh_catalog_entry *a = left;
    const nh_catalog_entry *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->length != b->length)
        return a->length < b->length ? -1 : 1;
    return strcmp(nh_catalog_name(a), nh_catalog_name(b));
}

typedef struct {
    const header *h;
    int64_t end;   /* of the tensors so far */
    nh_label last; /* of those, in quotes */
} coverage;

static nh_status check_adjoins(void *context, const void *record, nh_error *err)
{
    (void)err; /* it is the header's */
    coverage *covered = context;
    const nh_catalog_entry *entry = record;
    const char *name = nh_catalog_name(entry);
    if (entry->start < covered->end)
        return fail_tensor(covered->h, NH_BAD_FILE, name, "its offsets overlap those of %s",
                           covered->last.text);
    if (entry->start > covered->end)
        return fail_tensor(covered->h, NH_BAD_FILE, name, "its offsets leave a gap of %s before it",
                           nh_count_label(entry->start - covered->end, "byte").text);
    covered->end += entry->length;
    covered->last = quoted(name);
    return NH_OK;
}

static nh_status check_coverage(const header *h)
{
    coverage covered = {h, .end = h->data_start};
    NH_TRY(nh_spool_each(&h->catalog->entries, check_adjoins, &covered, h->err));
    if (covered.end < h->bytes->size)
        return nh_fail_in(h->err, NH_BAD_FILE, h->bytes, "no tensor's offsets cover its last %s",
                          nh_count_label(h->bytes->size - covered.end, "byte").text);
    return NH_OK;
}

nh_status nh_safetensors_read(nh_catalog *catalog, nh_arena *arena, nh_error *err)
{
    header h = {catalog, &catalog->bytes, .arena = arena, .err = err};
    size_t length = 0;
    NH_TRY(read_header_length(&length, h.bytes, err));
    h.data_start = (int64_t)(sizeof(uint64_t) + length);
    NH_TRY(nh_safetensors_header_parse(h.bytes, length, add_tensor, &h, err));
    NH_TRY(nh_catalog_finish(catalog, compare_places, err));
    return check_coverage(&h);
}
