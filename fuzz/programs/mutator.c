#include "fuzz/programs/mutator.h"

#include "fuzz/programs/mutate.h"
#include "lib/case/case.h"

enum { GENERATION_ODDS = 3, USUAL_WORK = 2000, MOST_DRAWS = 8 };

bool nh_mutator_read(nh_program *out, const char **text, const nh_scope *scope, nh_word bytes,
                     nh_arena *arena)
{
    nh_case parsed;
    nh_error ignored;
    if (bytes.length == 0 || nh_case_decode(text, bytes, arena, &ignored) != NH_OK ||
        strlen(*text) > NH_FUZZ_MAX_TEXT ||
        nh_case_parse(&parsed, *text, &(nh_parse_options){0}, arena, &ignored) != NH_OK)
        return false;
    *out = parsed.program;
    return nh_scope_admits(scope, out);
}

/* A program of ten times the usual work is run a tenth as often as it is drawn, so large ones get
 * their share of the time and no more. */
static bool is_worth_its_time(const nh_program *program, nh_random *random)
{
    return nh_random_one_in(random, 1 + (int)(program->work / USUAL_WORK));
}

size_t nh_mutator_next(uint8_t *data, size_t size, size_t max_size, const nh_generator *generator,
                       nh_random *random, nh_arena *arena)
{
    nh_program parent;
    nh_program program;
    const char *text = NULL;
    nh_error ignored;
    nh_arena_rewind(arena, (nh_arena_mark){0});
    bool is_drawn = !nh_random_one_in(random, GENERATION_ODDS) &&
                    nh_mutator_read(&parent, &text, &generator->scope,
                                    (nh_word){(const char *)data, size}, arena) &&
                    nh_mutate(&program, &parent, generator, random, arena, &ignored) == NH_OK;
    for (int draws = 0; draws < MOST_DRAWS && !(is_drawn && is_worth_its_time(&program, random));
         draws++)
        is_drawn = nh_generate(&program, generator, random, arena, &ignored) == NH_OK;
    if (!is_drawn || nh_program_text(&text, &program, NH_HEXADECIMAL, arena, &ignored) != NH_OK ||
        strlen(text) > max_size)
        return size;
    size = strlen(text);
    memcpy(data, text, size);
    return size;
}
