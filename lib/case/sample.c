#include "lib/case/sample.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "lib/base/put.h"
#include "lib/case/case.h"
#include "lib/tensor/complex.h"

typedef struct {
    nh_buffer text;
    nh_dtype dtype;
    nh_random *random;
} drawing;

/* The '|' or '}' that ends the alternative at `at`, or the end of the text. */
static const char *end_of_alternative(const char *at)
{
    for (int depth = 0; *at && (depth > 0 || (*at != '|' && *at != '}')); at++)
        depth += (*at == '{') - (*at == '}');
    return at;
}

static void put_operand(drawing *it, char letter)
{
    const bool is_complex = letter == 'C' && nh_is_part_dtype(it->dtype);
    const char *own = nh_dtypes[is_complex ? nh_complex_dtype(it->dtype) : it->dtype].name;
    nh_put_text(&it->text, strchr("TBC", letter) ? "empty(dtype=" : "input(low=0, dtype=");
    nh_put_text(&it->text, letter == 'B' ? "bool" : letter == 'I' ? "i64" : own);
    nh_put_text(&it->text, letter == 'P' ? ", high=1, shape=" : ", shape=");
}

static void expand(drawing *it, const char *at, const char *end);

/* `at` is past a '{'. Returns the place after its '}'. */
static const char *choose(drawing *it, const char *at)
{
    char *rest = NULL;
    const int low = (int)strtol(at, &rest, 10);
    if (rest > at && rest[0] == '.' && rest[1] == '.') {
        nh_put_integer(&it->text,
                       nh_random_between(it->random, low, (int)strtol(rest + 2, &rest, 10)));
        return rest + 1;
    }
    const char *chosen = at;
    for (int count = 2; *(at = end_of_alternative(at)) == '|'; count++) {
        at++;
        chosen = nh_random_one_in(it->random, count) ? at : chosen;
    }
    expand(it, chosen, end_of_alternative(chosen));
    return at + 1;
}

static void expand(drawing *it, const char *at, const char *end)
{
    while (at < end) {
        if (*at == '{') {
            at = choose(it, at + 1);
        } else if (isupper((unsigned char)*at) && at[1] == '(') {
            put_operand(it, *at);
            at += 2;
        } else {
            nh_put_text(&it->text, (char[]){*at++, '\0'});
        }
    }
}

nh_status nh_sample_draw(nh_program *out, const nh_op_info *op, const nh_sample_sizes *sizes,
                         nh_random *random, nh_arena *arena, nh_error *err)
{
    drawing it = {.dtype = sizes->dtype, .random = random};
    const char *last = strrchr(op->sample, ';');
    const char *arguments = last ? last + 1 : op->sample;
    nh_put_format(&it.text, "i, j, k, s, d = %" PRId64 ", %" PRId64 ", %" PRId64 ", %s, %d;",
                  sizes->sizes[0], sizes->sizes[1], sizes->sizes[2],
                  nh_shape_label(&sizes->shape).text,
                  nh_random_between(random, -1, sizes->shape.rank - 1));
    expand(&it, op->sample, arguments);
    nh_put_format(&it.text, "y = %s(", op->name);
    expand(&it, arguments, strchr(arguments, '\0'));
    nh_put_text(&it.text, ")");
    char *text = nh_buffer_finish(&it.text);
    nh_case drawn;
    const nh_status status = text ? nh_case_parse(&drawn, text, &(nh_parse_options){0}, arena, err)
                                  : nh_fail_memory(err);
    free(text);
    NH_TRY(status);
    *out = drawn.program;
    return nh_step_op(out->steps[out->count - 1]) == op
               ? NH_OK
               : nh_fail(err, NH_BAD_VALUE, "this call of %s is another row's", op->name);
}
