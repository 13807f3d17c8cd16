/* load("x.npy") and load("w.safetensors", "name"). */
#include "lib/base/file.h"
#include "lib/case/builtins/builtins.h"
#include "lib/files/tensor_file.h"

struct nh_loaded_file {
    const char *path;
    nh_tensor_file file;
    nh_tensor *tensors; /* by the file's order; without data until first loaded */
    nh_loaded_file *older;
};

static nh_status open_once(nh_loaded_file **out, nh_parser *parser, const char *given)
{
    const char *folder = parser->options->folder;
    nh_path path;
    if (!folder)
        return nh_fail(parser->err, NH_BAD_FILE, "load() is not available here");
    if (*given == '/' || strcmp(folder, ".") == 0)
        NH_TRY(nh_path_format(&path, parser->err, "%s", given));
    else
        NH_TRY(nh_path_format(&path, parser->err, "%s/%s", folder, given));
    for (*out = parser->files; *out; *out = (*out)->older) {
        if (strcmp((*out)->path, path.text) == 0)
            return NH_OK;
    }
    nh_loaded_file *loaded = NULL;
    NH_TRY(NH_NEW(loaded, 1, parser->arena, parser->err));
    NH_TRY(nh_parser_keep(&loaded->path, parser, nh_word_of(path.text)));
    NH_TRY(nh_tensor_file_open(&loaded->file, loaded->path, parser->arena, parser->err));
    NH_TRY(NH_NEW(loaded->tensors, loaded->file.count, parser->arena, parser->err));
    loaded->older = parser->files;
    *out = parser->files = loaded;
    return NH_OK;
}

static void list_names(nh_error *err, const nh_tensor_file *file)
{
    enum { MOST_LISTED = 8 };
    for (int i = 0; i < file->count && i < MOST_LISTED; i++)
        nh_error_append(err, "%s '%s'", i ? "," : "\nit holds",
                        nh_word_label(nh_word_of(file->tensors[i].name)).text);
    if (file->count > MOST_LISTED)
        nh_error_append(err, " and %d more, which nanhound scan lists", file->count - MOST_LISTED);
}

/* The only tensor of a file needs no name. */
static nh_status find_tensor(int *out, const nh_loaded_file *loaded, const nh_value *name,
                             nh_error *err)
{
    const nh_tensor_file *file = &loaded->file;
    if (!nh_is_given(name)) {
        *out = 0;
        if (file->count == 1)
            return NH_OK;
        nh_error_set(err, (nh_loc){0}, "%s has %s%s", loaded->path,
                     nh_count_label(file->count, "tensor").text,
                     file->count ? "; name one, as in load(file, \"name\")" : "");
        list_names(err, file);
        return NH_BAD_FILE;
    }
    for (*out = 0; *out < file->count; ++*out) {
        if (strcmp(file->tensors[*out].name, name->string) == 0)
            return NH_OK;
    }
    nh_suggestion suggestion = {.wrong = nh_word_of(name->string)};
    for (int i = 0; i < file->count; i++)
        nh_suggestion_offer(&suggestion, file->tensors[i].name);
    nh_error_set(err, name->loc, "%s has no tensor '%s'", loaded->path,
                 nh_word_label(suggestion.wrong).text);
    nh_suggestion_report(&suggestion, err);
    if (!suggestion.nearest)
        list_names(err, file);
    return NH_BAD_FILE;
}

static nh_status load(nh_value *out, const nh_builtin_call *call, const char *path,
                      const nh_value *name)
{
    nh_parser *parser = call->parser;
    nh_loaded_file *loaded = NULL;
    int i = 0;
    NH_TRY(open_once(&loaded, parser, path));
    NH_TRY(find_tensor(&i, loaded, name, parser->err));
    const nh_stored_tensor *stored = &loaded->file.tensors[i];
    nh_tensor *tensor = &loaded->tensors[i];
    if (!stored->problem)
        NH_TRY(nh_parser_check_room(parser, stored->dtype, &stored->shape, call->loc));
    if (!tensor->data)
        NH_TRY(nh_stored_tensor_load(tensor, stored, parser->arena, parser->err));
    return nh_builtin_add(
        out, call, NH_OP_LOAD, NULL,
        (nh_args){.shape = tensor->shape, .dtype = tensor->dtype, .data = tensor->data});
}

/* The name may also follow in brackets, as in np.load("x.npz")["name"]. */
static nh_status parse_key(nh_value *name, nh_parser *parser)
{
    const nh_token opener = parser->lexer.token;
    const nh_token key = nh_lexer_peek(&parser->lexer);
    if (nh_is_given(name) || key.type != NH_TOKEN_STRING || !nh_parser_accept(parser, "["))
        return NH_OK;
    *name = (nh_value){.type = NH_VALUE_STRING, .loc = key.loc};
    NH_TRY(nh_parse_string(&name->string, parser));
    return nh_parser_close(parser, &opener);
}

nh_status nh_call_load(nh_value *out, const nh_builtin_call *call)
{
    nh_error *err = call->parser->err;
    const nh_value *path = &call->arguments[0];
    nh_value name = call->arguments[1];
    NH_TRY(parse_key(&name, call->parser));
    const nh_value *text = path->type == NH_VALUE_STRING && nh_is_given(&name) ? &name : path;
    if (text->type != NH_VALUE_STRING)
        return nh_fail_at(err, NH_BAD_SYNTAX, text->loc, "expected a string in quotes, not %s",
                          nh_value_noun(text));
    /* Whatever is wrong with a file, `expect error` must not take it for a refused op. */
    const nh_status status = nh_locate(load(out, call, path->string, &name), path->loc, err);
    return nh_is_refusal(status) ? NH_BAD_FILE : status;
}
