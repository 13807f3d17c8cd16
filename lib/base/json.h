/* Jansson, made safe for any text and short to use. Reading a member that is absent, or of another
 * type, gives an empty value. */
#ifndef NH_BASE_JSON_H
#define NH_BASE_JSON_H

#include <jansson.h>

#include "lib/base/file.h"

/* For a program's main. A record with a part missing could pass for a clean one, so running out of
 * memory while building one ends the process, and no caller checks Jansson's results. */
void nh_json_exit_without_memory(const char *program, int status);

/* A string, with each byte that is not UTF-8 replaced; null for NULL. */
json_t *nh_json_text(const char *text);

/* A path, or NULL for none, as an array of bytes: it need not be UTF-8, as a string must. It is
 * made absolute, since a backend may change its process's folder. */
json_t *nh_json_path(const char *path);
nh_status nh_path_from_json(nh_path *out, const json_t *bytes, nh_error *err);

json_t *nh_json_shape(const nh_shape *shape);

static inline const char *nh_json_string(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline int64_t nh_json_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static inline bool nh_json_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static inline bool nh_json_is(const json_t *object, const char *key, const char *text)
{
    return nh_word_is(nh_word_of(nh_json_string(object, key)), text);
}

/* Adds to an integer member, which counts as 0 if it is absent. */
void nh_json_add(json_t *object, const char *key, int64_t amount);

/* An object member, which is made an empty object unless it is one. */
json_t *nh_json_child(json_t *object, const char *key);

/* The items of an array member, or none. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here */
#define NH_JSON_EACH(item, object, key)                                                            \
    for (json_t *item##_array = json_object_get(object, key), *item = NULL; item##_array;          \
         item##_array = NULL)                                                                      \
        for (size_t item##_index = 0; (item = json_array_get(item##_array, item##_index));         \
             item##_index++)

/* NOLINTEND(bugprone-macro-parentheses) */

nh_status nh_json_save(const char *path, const json_t *value, nh_error *err);

/* Refuses a file whose `format` is missing, or newer than `newest_format`. */
nh_status nh_json_load(json_t **out, const char *path, int newest_format, nh_error *err);

/* Checks the `format` of a value that came from `path`. */
nh_status nh_json_check_format(const json_t *value, const char *path, int newest_format,
                               nh_error *err);

#endif
