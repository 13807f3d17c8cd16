#include "fuzz/search/target.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "lib/backends/spec.h"
#include "lib/case/lexer.h"
#include "lib/files/tensor_file.h"

enum { MOST_TYPED = 256, MOST_SHOWN = 8, MOST_EXCEPTIONS = 4, LONGEST_NAME = 40 };

nh_status nh_target_parse(nh_target *target, nh_arena *arena, nh_error *err)
{
    NH_TRY(nh_case_parse(
        &target->parsed, target->text,
        &(nh_parse_options){.folder = target->folder.text, .check_backend = nh_spec_check}, arena,
        err));
    NH_TRY(nh_space_init(&target->space, &target->parsed.program, err));
    for (int i = 0; i < target->space.count; i++) {
        if (target->space.ranges[i].step->role == NH_ROLE_PROGRAM)
            return NH_OK;
    }
    return nh_fail(err, NH_BAD_VALUE,
                   "the case has no input() with elements, so there is nothing to search\n"
                   "give a tensor a range, as in x = input([8], f16, low=-10, high=10)");
}

nh_label nh_event_id(const char *kind, const char *cause, const char *op, const char *name)
{
    nh_label id = nh_label_format("%s-%s-%s%s", kind, cause, op, *name ? "-" : "");
    for (int i = 0; name[i] && i < LONGEST_NAME; i++)
        nh_label_append(&id, "%c", isascii(name[i]) && isalnum(name[i]) ? name[i] : '_');
    return id;
}

/* The value that more than half the elements have, if there is one, and how many lack it. */
static int64_t find_majority(int64_t *others, const nh_tensor *tensor)
{
    const int64_t count = nh_shape_count(&tensor->shape);
    int64_t leader = 0;
    for (int64_t i = 0, lead = 0; i < count; i++) {
        leader = lead == 0 ? i : leader;
        lead += nh_tensor_value(tensor, i) == nh_tensor_value(tensor, leader) ? 1 : -1;
    }
    *others = 0;
    for (int64_t i = 0; i < count; i++)
        *others += nh_tensor_value(tensor, i) != nh_tensor_value(tensor, leader);
    return leader;
}

static void put_list(FILE *stream, const nh_tensor *tensor, int axis, int64_t *next)
{
    if (axis == tensor->shape.rank) {
        fputs(nh_element_label(tensor, (*next)++).text, stream);
        return;
    }
    for (int64_t i = 0; i < tensor->shape.dims[axis]; i++) {
        fputs(i ? ", " : "[", stream);
        put_list(stream, tensor, axis + 1, next);
    }
    fputc(']', stream);
}

typedef struct {
    const nh_target *target;
    const char *file; /* of the large inputs */
    nh_named_tensor *stored;
    int stored_count;
    nh_label *names; /* of those */
    FILE *stream;
    const char *copied; /* the text up to here is written */
} rewriter;

static void copy_until(rewriter *self, const char *end)
{
    fwrite(self->copied, 1, (size_t)(end - self->copied), self->stream);
    self->copied = end;
}

/* It goes by the user's name, unless that is taken or is no plain word. */
static const char *store(rewriter *self, const nh_input_range *range)
{
    const char *name = range->step->name ? range->step->name : "";
    nh_label *label = &self->names[self->stored_count];
    bool is_free = isalpha(*name) && strlen(name) <= LONGEST_NAME;
    for (int i = 0; i < self->stored_count; i++)
        is_free = is_free && strcmp(self->names[i].text, name) != 0;
    *label =
        is_free ? nh_label_format("%s", name) : nh_label_format("input.%d", self->stored_count);
    self->stored[self->stored_count++] =
        (nh_named_tensor){label->text, nh_array_tensor(&range->values)};
    return label->text;
}

/* All but the closing bracket. */
static void put_values(rewriter *self, const nh_input_range *range)
{
    const nh_tensor tensor = nh_array_tensor(&range->values);
    const char *dtype = nh_dtypes[tensor.dtype].name;
    int64_t others = 0;
    int64_t next = 0;
    find_majority(&others, &tensor);
    if (others == 0 && range->count > 1) {
        fprintf(self->stream, "full(%s, %s, %s", nh_shape_label(&tensor.shape).text,
                nh_element_label(&tensor, 0).text, dtype);
    } else if (range->count <= MOST_TYPED || !nh_fills_bytes(tensor.dtype, &tensor.shape)) {
        fputs("tensor(", self->stream);
        put_list(self->stream, &tensor, 0, &next);
        fprintf(self->stream, ", %s", dtype);
    } else {
        fprintf(self->stream, "load(\"%s\", \"%s\"", self->file, store(self, range));
    }
}

/* A call that spans lines keeps their ends and their comments, so that no line changes its number.
 */
static void replace_call(rewriter *self, nh_lexer *lexer, const nh_input_range *range)
{
    copy_until(self, lexer->token.text.start);
    put_values(self, range);
    int depth = 0;
    do {
        const char *gap = lexer->at;
        nh_lexer_advance(lexer);
        const size_t length = (size_t)(lexer->token.text.start - gap);
        if (memchr(gap, '\n', length))
            fwrite(gap, 1, length, self->stream);
        depth += nh_token_is(&lexer->token, "(") - nh_token_is(&lexer->token, ")");
    } while (depth > 0 && lexer->token.type != NH_TOKEN_END);
    self->copied = lexer->token.text.start;
}

static bool is_escaped(const char *at)
{
    return *at == '\\' && at[1] != '\0' && strchr("\\\"'", at[1]);
}

/* A path may reach load() through a name, so any string that names a tensor file is one. */
static void anchor_path(rewriter *self, const nh_token *token, nh_arena *arena)
{
    const nh_word body = nh_string_body(token);
    nh_path path;
    nh_path folder;
    nh_error ignored; /* then it is no such path */
    nh_tensor_file file;
    struct stat status;
    if (*body.start == '/' || !realpath(self->target->folder.text, folder.text) ||
        nh_path_format(&path, &ignored, "%s/%.*s", folder.text, (int)body.length, body.start) !=
            NH_OK)
        return;
    for (char *at = path.text + strlen(folder.text); *at; at++) {
        if (is_escaped(at))
            memmove(at, at + 1, strlen(at));
    }
    if (stat(path.text, &status) != 0 || !S_ISREG(status.st_mode) ||
        nh_tensor_file_open(&file, path.text, arena, &ignored) != NH_OK)
        return;
    copy_until(self, body.start);
    for (const char *at = folder.text; *at; at++)
        fprintf(self->stream, "%s%c", strchr("\\\"'", *at) ? "\\" : "", *at);
    fputc('/', self->stream);
}

static const nh_input_range *range_at(const nh_space *space, nh_loc loc)
{
    NH_EACH_RANGE(it, space) {
        if (it->step->loc.line == loc.line && it->step->loc.column == loc.column)
            return it;
    }
    return NULL;
}

static void rewrite(rewriter *self, nh_arena *arena)
{
    nh_lexer lexer = nh_lexer_start(self->target->text);
    for (; lexer.token.type != NH_TOKEN_END; nh_lexer_advance(&lexer)) {
        const nh_input_range *range = nh_token_is(&lexer.token, "input")
                                          ? range_at(&self->target->space, lexer.token.loc)
                                          : NULL;
        if (range)
            replace_call(self, &lexer, range);
        else if (lexer.token.type == NH_TOKEN_STRING)
            anchor_path(self, &lexer.token, arena);
    }
    copy_until(self, self->copied + strlen(self->copied));
    if (self->copied[-1] != '\n')
        fputc('\n', self->stream);
}

nh_status nh_target_repro(const char **out, const nh_target *target, const double *point,
                          const char *tensors, nh_arena *arena, nh_error *err)
{
    rewriter self = {target, strrchr(tensors, '/') + 1, .copied = target->text};
    char *text = NULL;
    size_t length = 0;
    nh_space_load(&target->space, point);
    NH_TRY(NH_NEW(self.stored, target->space.count, arena, err));
    NH_TRY(NH_NEW(self.names, target->space.count, arena, err));
    self.stream = open_memstream(&text, &length);
    if (!self.stream)
        return nh_fail_memory(err);
    rewrite(&self, arena);
    const bool is_whole = fclose(self.stream) == 0;
    NH_TRY(nh_arena_adopt(arena, text, free, err));
    if (!is_whole)
        return nh_fail_memory(err);
    *out = text;
    return self.stored_count > 0
               ? nh_safetensors_write(tensors, self.stored, self.stored_count, err)
               : nh_file_remove(tensors, err);
}

/* The first few elements may be none of those that matter. */
static void append_extremes(nh_label *label, const nh_tensor *tensor)
{
    int64_t least = 0;
    int64_t most = 0;
    for (int64_t i = 1; i < nh_shape_count(&tensor->shape); i++) {
        least = nh_tensor_value(tensor, i) < nh_tensor_value(tensor, least) ? i : least;
        most = nh_tensor_value(tensor, i) > nh_tensor_value(tensor, most) ? i : most;
    }
    nh_label_append(label, ", ... (from %s to %s)", nh_element_label(tensor, least).text,
                    nh_element_label(tensor, most).text);
}

/* "0.3", "all 1", "all 1, but 0.3 at [4, 17]", "1, -1, 2, ... (from -1 to 9)" */
static nh_label values_label(const nh_tensor *tensor)
{
    const int64_t count = nh_shape_count(&tensor->shape);
    int64_t others = 0;
    const int64_t usual = find_majority(&others, tensor);
    nh_label label = {""};
    if (count == 1 || others > MOST_EXCEPTIONS || (others > 0 && count <= MOST_SHOWN)) {
        for (int64_t i = 0; i < count && i < MOST_SHOWN; i++)
            nh_label_append(&label, "%s%s", i ? ", " : "", nh_element_label(tensor, i).text);
        if (count > MOST_SHOWN)
            append_extremes(&label, tensor);
        return label;
    }
    label = nh_label_format("all %s", nh_element_label(tensor, usual).text);
    for (int64_t i = 0, told = 0; told < others; i++) {
        if (nh_tensor_value(tensor, i) == nh_tensor_value(tensor, usual))
            continue;
        const nh_shape at = nh_shape_coordinates(&tensor->shape, i);
        nh_label_append(&label, ", %s%s at %s", told++ ? "" : "but ",
                        nh_element_label(tensor, i).text, nh_index_label(&at).text);
    }
    return label;
}

json_t *nh_target_inputs(const nh_target *target)
{
    json_t *inputs = json_array();
    for (int i = 0; i < target->space.count; i++) {
        const nh_step *step = target->space.ranges[i].step;
        const nh_tensor values = nh_array_tensor(&target->space.ranges[i].values);
        json_array_append_new(
            inputs,
            json_pack("{s:o, s:i, s:s, s:o, s:s, s:s, s:s}", "name",
                      nh_json_text(step->is_named ? step->name : ""), "line", step->loc.line,
                      "dtype", nh_dtypes[step->dtype].name, "shape", nh_json_shape(&values.shape),
                      "low", nh_scalar_label(step->dtype, step->args.number.value).text, "high",
                      nh_scalar_label(step->dtype, step->args.high.value).text, "values",
                      values_label(&values).text));
    }
    return inputs;
}
