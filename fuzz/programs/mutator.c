#include "fuzz/programs/mutator.h"

#include "fuzz/programs/cost.h"
#include "fuzz/programs/mutate.h"
#include "fuzz/programs/refusals.h"
#include "lib/case/case.h"

enum {
    GENERATION_ODDS = 2,
    CROSSOVER_ODDS = 12,
    REFUSAL_ODDS = 32,
    BRED_DISCOUNT = 4,
    MOST_STACKED = 3
};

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

static bool read_case(nh_program *out, const nh_generator *generator, nh_word bytes,
                      nh_arena *arena)
{
    const char *text = NULL;
    return nh_mutator_read(out, &text, &generator->scope, bytes, arena);
}

/* Returns 0 if it does not fit. */
static size_t write_case(uint8_t *data, size_t max_size, const nh_program *program,
                         const char *ending)
{
    const char *text = NULL;
    nh_error ignored;
    if (nh_program_text(&text, program, NH_HEXADECIMAL, program->arena, &ignored) != NH_OK)
        return 0;
    const nh_word parts[] = {nh_word_of(text), nh_word_of(ending)};
    const size_t size = parts[0].length + parts[1].length;
    if (size > max_size)
        return 0;
    memcpy(data, parts[0].start, parts[0].length);
    memcpy(data + parts[0].length, parts[1].start, parts[1].length);
    return size;
}

/* A new program has paid for its sizes as they were drawn; one that was bred has yet to. */
static bool is_affordable(const nh_program *bred, nh_random *random)
{
    return nh_is_worth_its_time(nh_program_cost(bred) / BRED_DISCOUNT, random);
}

/* One change seldom adds the condition that a fault still lacks, and a few keep most of the rest.
 */
static nh_status mutate_stacked(nh_program *out, nh_program parent, const nh_generator *generator,
                                nh_random *random, nh_arena *arena)
{
    nh_error ignored;
    int left = nh_random_between(random, 1, MOST_STACKED);
    do {
        NH_TRY(nh_mutate(out, &parent, generator, random, arena, &ignored));
        parent = *out;
    } while (--left > 0);
    return NH_OK;
}

size_t nh_mutator_next(uint8_t *data, size_t size, size_t max_size, const nh_generator *generator,
                       nh_random *random, nh_arena *arena)
{
    nh_program parent;
    nh_program program;
    nh_error ignored;
    nh_arena_rewind(arena, (nh_arena_mark){0});
    const bool is_bred =
        !generator->scope.is_blind && !nh_random_one_in(random, GENERATION_ODDS) &&
        read_case(&parent, generator, (nh_word){(const char *)data, size}, arena) &&
        mutate_stacked(&program, parent, generator, random, arena) == NH_OK &&
        is_affordable(&program, random);
    if (!is_bred && nh_generate(&program, generator, random, arena, &ignored) != NH_OK)
        return size;
    const nh_label ending = nh_random_one_in(random, REFUSAL_ODDS)
                                ? nh_draw_refused_call(generator, random, arena)
                                : (nh_label){""};
    const size_t written = write_case(data, max_size, &program, ending.text);
    return written ? written : size;
}

size_t nh_mutator_cross(uint8_t *data, size_t max_size, nh_word parent, nh_word donor,
                        const nh_generator *generator, nh_random *random, nh_arena *arena)
{
    nh_program parents[2];
    nh_program program;
    nh_error ignored;
    nh_arena_rewind(arena, (nh_arena_mark){0});
    const bool is_bred =
        !generator->scope.is_blind && nh_random_one_in(random, CROSSOVER_ODDS) &&
        read_case(&parents[0], generator, parent, arena) &&
        read_case(&parents[1], generator, donor, arena) &&
        nh_cross(&program, &parents[0], &parents[1], generator, random, arena, &ignored) == NH_OK &&
        is_affordable(&program, random);
    return is_bred ? write_case(data, max_size, &program, "") : 0;
}
