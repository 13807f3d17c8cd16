/* Writes safetensors. The header is padded and the widest elements come first, so that every
 * tensor is aligned and can be mapped. */
#include <stdlib.h>

#include "lib/base/json.h"
#include "lib/files/formats.h"

enum { WIDEST_ELEMENT = 8 };

/* Fills `order` with the tensors, widest elements first and otherwise as given. */
static void arrange(const nh_named_tensor **order, const nh_named_tensor *tensors, int count)
{
    for (int size = WIDEST_ELEMENT; size > 0; size /= 2) {
        for (int i = 0; i < count; i++) {
            if (nh_dtypes[tensors[i].tensor.dtype].size == size)
                *order++ = &tensors[i];
        }
    }
}

static const char *name_fault(const json_t *header, const char *name)
{
    const size_t length = strlen(name);
    for (size_t at = 0, size = 0; at < length; at += size) {
        size = nh_utf8_length(name + at, length - at);
        if (size == 0)
            return "is not UTF-8";
    }
    if (strcmp(name, NH_SAFETENSORS_METADATA) == 0)
        return "is reserved by the format";
    return json_object_get(header, name) ? "is used twice" : NULL;
}

static nh_status add_entry(json_t *header, const nh_named_tensor *named, json_int_t begin,
                           const char *path, nh_error *err)
{
    const nh_tensor *tensor = &named->tensor;
    const char *fault = name_fault(header, named->name);
    if (fault)
        return nh_fail(err, NH_BAD_VALUE, "cannot write %s: the name '%s' %s", path,
                       nh_header_excerpt(nh_word_of(named->name)).text, fault);
    if (!nh_safetensors_dtypes[tensor->dtype])
        return nh_fail(err, NH_BAD_DTYPE, "cannot write %s: the format has no %s", path,
                       nh_dtypes[tensor->dtype].name);
    if (!nh_fills_bytes(tensor->dtype, &tensor->shape))
        return nh_fail(err, NH_BAD_SHAPE, "cannot write %s: %s would end in the middle of a byte",
                       path, nh_type_label(tensor->dtype, &tensor->shape).text);
    json_t *entry = json_pack("{s:s, s:o, s:[I, I]}", "dtype", nh_safetensors_dtypes[tensor->dtype],
                              "shape", nh_json_shape(&tensor->shape), "data_offsets", begin,
                              begin + (json_int_t)nh_packed_bytes(tensor->dtype, &tensor->shape));
    const bool is_whole =
        json_array_size(json_object_get(entry, "shape")) == (size_t)tensor->shape.rank;
    return json_object_set_new(header, named->name, entry) == 0 && is_whole ? NH_OK
                                                                            : nh_fail_memory(err);
}

/* The caller frees the text. */
static nh_status print_header(char **out, const nh_named_tensor *const *order, int count,
                              const char *path, nh_error *err)
{
    json_t *header = json_object();
    json_int_t begin = 0;
    nh_status status = NH_OK;
    for (int i = 0; status == NH_OK && i < count; i++) {
        status = add_entry(header, order[i], begin, path, err);
        begin += nh_packed_bytes(order[i]->tensor.dtype, &order[i]->tensor.shape);
    }
    *out = status == NH_OK ? json_dumps(header, JSON_COMPACT) : NULL;
    json_decref(header);
    NH_TRY(status);
    return *out ? NH_OK : nh_fail_memory(err);
}

static void write_elements(FILE *stream, const nh_tensor *tensor)
{
    const unsigned char *bytes = tensor->data;
    const size_t size = nh_tensor_bytes(tensor);
    if (nh_dtypes[tensor->dtype].is_packed) {
        for (size_t i = 0; i < size; i += 2)
            putc((bytes[i] & 0xF) | (bytes[i + 1] & 0xF) << 4, stream);
    } else if (size > 0) {
        fwrite(bytes, 1, size, stream);
    }
}

static nh_status write_file(const char *path, const char *header,
                            const nh_named_tensor *const *order, int count, nh_error *err)
{
    const uint64_t length = (strlen(header) + WIDEST_ELEMENT - 1) / WIDEST_ELEMENT * WIDEST_ELEMENT;
    nh_output output;
    NH_TRY(nh_output_open(&output, path, err));
    fwrite(&length, sizeof length, 1, output.stream);
    fprintf(output.stream, "%-*s", (int)length, header);
    for (int i = 0; i < count; i++)
        write_elements(output.stream, &order[i]->tensor);
    return nh_output_close(&output, err);
}

nh_status nh_safetensors_write(const char *path, const nh_named_tensor *tensors, int count,
                               nh_error *err)
{
    const nh_named_tensor **order = calloc((size_t)count + 1, sizeof *order);
    char *header = NULL;
    if (!order)
        return nh_fail_memory(err);
    arrange(order, tensors, count);
    nh_status status = print_header(&header, order, count, path, err);
    if (status == NH_OK)
        status = write_file(path, header, order, count, err);
    free(header);
    free(order);
    return status;
}
