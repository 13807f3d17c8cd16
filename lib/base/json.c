#include "lib/base/json.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *program_name;
static int exit_status;

static void *allocate_or_exit(size_t size)
{
    void *memory = malloc(size);
    if (!memory) {
        fprintf(stderr, "%s: the system is out of memory\n", program_name);
        _exit(exit_status);
    }
    return memory;
}

void nh_json_exit_without_memory(const char *program, int status)
{
    program_name = program;
    exit_status = status;
    json_set_alloc_funcs(allocate_or_exit, free);
}

json_t *nh_json_text(const char *text)
{
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    if (string)
        return string;
    char *copy = strdup(text);
    const size_t length = strlen(text);
    for (size_t at = 0; copy && at < length;) {
        const size_t size = nh_utf8_length(copy + at, length - at);
        if (size == 0)
            copy[at] = '?';
        at += size ? size : 1;
    }
    string = json_string(copy ? copy : "?");
    free(copy);
    return string;
}

static void append_bytes(json_t *bytes, const char *text)
{
    for (; text && *text; text++)
        json_array_append_new(bytes, json_integer((unsigned char)*text));
}

json_t *nh_json_path(const char *path)
{
    json_t *bytes = json_array();
    nh_path here;
    if (path && *path && *path != '/' && getcwd(here.text, sizeof here.text)) {
        append_bytes(bytes, here.text);
        append_bytes(bytes, "/");
    }
    append_bytes(bytes, path);
    return bytes;
}

nh_status nh_path_from_json(nh_path *out, const json_t *bytes, nh_error *err)
{
    const size_t length = json_array_size(bytes);
    if (length >= sizeof out->text)
        return nh_fail(err, NH_BAD_FILE, "a path is too long");
    for (size_t i = 0; i < length; i++)
        out->text[i] = (char)json_integer_value(json_array_get(bytes, i));
    out->text[length] = '\0';
    return NH_OK;
}

json_t *nh_json_shape(const nh_shape *shape)
{
    json_t *array = json_array();
    for (int axis = 0; axis < shape->rank; axis++)
        json_array_append_new(array, json_integer(shape->dims[axis]));
    return array;
}

void nh_json_add(json_t *object, const char *key, int64_t amount)
{
    const uint64_t sum = (uint64_t)nh_json_integer(object, key) + (uint64_t)amount;
    json_object_set_new(object, key, json_integer((json_int_t)sum));
}

json_t *nh_json_child(json_t *object, const char *key)
{
    if (!json_is_object(json_object_get(object, key)))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

nh_status nh_json_save(const char *path, const json_t *value, nh_error *err)
{
    nh_output output;
    NH_TRY(nh_output_open(&output, path, err));
    json_dumpf(value, output.stream, JSON_INDENT(2));
    fputc('\n', output.stream);
    return nh_output_close(&output, err);
}

nh_status nh_json_check_format(const json_t *value, const char *path, int newest_format,
                               nh_error *err)
{
    const int64_t format = nh_json_integer(value, "format");
    if (format < 1)
        return nh_fail(err, NH_BAD_FILE, "%s has no \"format\", so it is not nanhound's", path);
    if (format > newest_format)
        return nh_fail(err, NH_BAD_FILE,
                       "%s has format %" PRId64
                       ", and this nanhound reads up to %d; use a newer one",
                       path, format, newest_format);
    return NH_OK;
}

nh_status nh_json_load(json_t **out, const char *path, int newest_format, nh_error *err)
{
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return nh_fail_file(err, "read", path);
    json_error_t problem;
    *out = json_loadf(stream, 0, &problem);
    fclose(stream);
    if (!*out)
        return nh_fail(err, NH_BAD_FILE, "%s is damaged: line %d: %s", path, problem.line,
                       problem.text);
    const nh_status status = nh_json_check_format(*out, path, newest_format, err);
    if (status != NH_OK) {
        json_decref(*out);
        *out = NULL;
    }
    return status;
}
