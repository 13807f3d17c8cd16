/* Safetensors: the header's length in 8 bytes, a JSON object with a member for each tensor, and
 * then the data, which the tensors must cover exactly.
 *
 * Jansson is given one member at a time. As one tree, a header within the format's limit could
 * take many gigabytes before anything in it was checked. */
#include <inttypes.h>
#include <stdlib.h>

#include "lib/base/json.h"
#include "lib/files/formats.h"

enum {
    LONGEST_HEADER = 100 * 1000 * 1000, /* the format's own limit */
    LONGEST_ENTRY = 64 << 10,           /* of a value that is not a string */
};

const char *const nh_safetensors_dtypes[NH_DTYPE_COUNT] = {
    [NH_BOOL] = "BOOL", [NH_I8] = "I8",     [NH_U8] = "U8",        [NH_I16] = "I16",
    [NH_I32] = "I32",   [NH_I64] = "I64",   [NH_E4M3] = "F8_E4M3", [NH_E5M2] = "F8_E5M2",
    [NH_F16] = "F16",   [NH_BF16] = "BF16", [NH_F32] = "F32",      [NH_F64] = "F64",
};

typedef struct {
    nh_tensor_file *file;
    const nh_bytes *bytes;
    char *text; /* terminated */
    size_t at, length;
    int64_t data_start;
    nh_arena *arena;
    nh_error *err;
} header;

static nh_label quoted(const nh_stored_tensor *tensor)
{
    return nh_label_format("'%s'", nh_word_label(nh_word_of(tensor->name)).text);
}

#define fail_tensor(h, status, tensor, format, ...)                                                \
    nh_fail_in((h)->err, status, (h)->bytes, "tensor %s: " format, quoted(tensor).text, __VA_ARGS__)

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
        return fail_tensor(h, NH_BAD_FILE, tensor,
                           "its offsets, %" PRId64 " to %" PRId64 ", are negative or backwards",
                           begin, end);
    if (end > available)
        return fail_tensor(h, NH_BAD_FILE, tensor,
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
        return fail_tensor(h, status == NH_TOO_LARGE ? status : NH_BAD_FILE, tensor, "%s",
                           h->err->message);
    const int64_t needed = nh_shape_count(&tensor->shape) * nh_dtypes[tensor->dtype].size;
    if (needed != tensor->source->length)
        return fail_tensor(
            h, NH_BAD_FILE, tensor,
            "the size does not match the shape: %s takes %" PRId64 " bytes, but its offsets span "
            "%" PRId64,
            nh_type_label(tensor->dtype, &tensor->shape).text, needed, tensor->source->length);
    return NH_OK;
}

static nh_label dtype_problem(nh_word name)
{
    const char *instead = "x.to(torch.float32)";
    if (nh_starts_with(name, "U"))
        instead = "x.to(torch.int64)";
    else if (nh_starts_with(name, "C"))
        instead = "the complex numbers' x.real and x.imag";
    return nh_label_format("nanhound lacks the dtype '%s'; save %s instead",
                           nh_header_excerpt(name).text, instead);
}

static nh_status describe_tensor(const header *h, nh_stored_tensor *tensor, const json_t *entry)
{
    const char *fault = entry_fault(entry);
    if (fault)
        return fail_tensor(h, NH_BAD_FILE, tensor, "the header is damaged: %s", fault);
    NH_TRY(place_tensor(h, tensor, json_object_get(entry, "data_offsets")));
    const json_t *dtype = json_object_get(entry, "dtype");
    const nh_word name = {json_string_value(dtype), json_string_length(dtype)};
    for (tensor->dtype = 0; (int)tensor->dtype < NH_DTYPE_COUNT; tensor->dtype++) {
        if (nh_word_is(name, nh_safetensors_dtypes[tensor->dtype]))
            return shape_tensor(h, tensor, json_object_get(entry, "shape"));
    }
    tensor->dtype = NH_U8;
    return nh_stored_tensor_set_problem(tensor, dtype_problem(name).text, h->arena, h->err);
}

static char peek(header *h)
{
    h->at += strspn(h->text + h->at, " \t\r\n");
    return h->text[h->at];
}

static bool take(header *h, char token)
{
    const bool found = peek(h) == token;
    h->at += found;
    return found;
}

static nh_status fail_syntax(const header *h, const char *cause)
{
    return nh_fail_in(h->err, NH_BAD_FILE, h->bytes,
                      "the header's JSON is damaged at byte %zu of %zu: %s", h->at, h->length,
                      nh_header_excerpt(nh_word_of(cause)).text);
}

/* Any JSON value, which the caller then owns. */
static nh_status parse_value(json_t **out, header *h)
{
    const size_t flags =
        JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL;
    const bool is_cut = peek(h) != '"' && h->length - h->at > LONGEST_ENTRY;
    json_error_t problem;
    *out = json_loadb(h->text + h->at, is_cut ? LONGEST_ENTRY : h->length - h->at, flags, &problem);
    h->at += (size_t)problem.position;
    if (*out)
        return NH_OK;
    const bool is_too_long = is_cut && problem.position == LONGEST_ENTRY;
    return fail_syntax(h, is_too_long ? "an entry is over the limit of 64 KiB" : problem.text);
}

/* Parses the value of the member called `key`. */
typedef nh_status member_rule(header *h, nh_word key);

/* member = STRING ":" value */
static nh_status parse_member(header *h, member_rule *rule)
{
    json_t *key = NULL;
    if (peek(h) != '"')
        return fail_syntax(h, "expected a name in quotes");
    NH_TRY(parse_value(&key, h));
    const nh_word name = {json_string_value(key), json_string_length(key)};
    const nh_status status = take(h, ':') ? rule(h, name) : fail_syntax(h, "expected ':'");
    json_decref(key);
    return status;
}

/* object = "{" [member {"," member}] "}" */
static nh_status parse_object(header *h, member_rule *rule)
{
    if (!take(h, '{'))
        return fail_syntax(h, "expected '{'");
    if (take(h, '}'))
        return NH_OK;
    do
        NH_TRY(parse_member(h, rule));
    while (take(h, ','));
    return take(h, '}') ? NH_OK : fail_syntax(h, "expected ',' or '}'");
}

static nh_status skip_value(header *h, nh_word key)
{
    (void)key;
    json_t *value = NULL;
    NH_TRY(parse_value(&value, h));
    json_decref(value);
    return NH_OK;
}

static nh_status parse_entry(header *h, nh_word name)
{
    nh_stored_tensor *tensor = NULL;
    json_t *entry = NULL;
    if (nh_word_is(name, NH_SAFETENSORS_METADATA))
        return peek(h) == '{' ? parse_object(h, skip_value) : skip_value(h, name);
    if (memchr(name.start, '\0', name.length))
        return fail_syntax(h, "a tensor's name holds a NUL character");
    NH_TRY(nh_tensor_file_add(&tensor, h->file, name, h->bytes, h->arena, h->err));
    NH_TRY(parse_value(&entry, h));
    const nh_status status = describe_tensor(h, tensor, entry);
    json_decref(entry);
    return status;
}

static nh_status parse_header(header *h)
{
    NH_TRY(nh_bytes_read_at(h->text, h->bytes, sizeof(uint64_t), (int64_t)h->length, h->err));
    h->text[h->length] = '\0';
    NH_TRY(parse_object(h, parse_entry));
    return peek(h) || h->at < h->length ? fail_syntax(h, "something follows the object") : NH_OK;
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
    const nh_stored_tensor *a = left;
    const nh_stored_tensor *b = right;
    if (a->source->start != b->source->start)
        return a->source->start < b->source->start ? -1 : 1;
    if (a->source->length != b->source->length)
        return a->source->length < b->source->length ? -1 : 1;
    return strcmp(a->name, b->name);
}

static nh_status check_coverage(const header *h)
{
    const nh_stored_tensor *tensors = h->file->tensors;
    int64_t end = h->data_start;
    for (int i = 0; i < h->file->count; i++) {
        const nh_tensor_source *source = tensors[i].source;
        if (source->start < end)
            return fail_tensor(h, NH_BAD_FILE, &tensors[i], "its offsets overlap those of %s",
                               quoted(&tensors[i - 1]).text);
        if (source->start > end)
            return fail_tensor(h, NH_BAD_FILE, &tensors[i],
                               "its offsets leave a gap of %s before it",
                               nh_count_label(source->start - end, "byte").text);
        end += source->length;
    }
    if (end < h->bytes->size)
        return nh_fail_in(h->err, NH_BAD_FILE, h->bytes, "no tensor's offsets cover its last %s",
                          nh_count_label(h->bytes->size - end, "byte").text);
    return NH_OK;
}

nh_status nh_safetensors_read(nh_tensor_file *file, const nh_bytes *bytes, nh_arena *arena,
                              nh_error *err)
{
    header h = {.file = file, .bytes = bytes, .arena = arena, .err = err};
    NH_TRY(read_header_length(&h.length, bytes, err));
    h.data_start = (int64_t)(sizeof(uint64_t) + h.length);
    h.text = malloc(h.length + 1); /* not in the arena, where it would outlive its use */
    if (!h.text)
        return nh_fail_memory(err);
    const nh_status status = parse_header(&h);
    free(h.text);
    NH_TRY(status);
    NH_TRY(nh_tensor_file_check_names(file, bytes, arena, err));
    if (file->count > 1)
        qsort(file->tensors, (size_t)file->count, sizeof *file->tensors, compare_places);
    return check_coverage(&h);
}
