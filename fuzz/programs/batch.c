#include "fuzz/programs/batch.h"

#include "fuzz/programs/cost.h"
#include "fuzz/programs/mutate.h"
#include "fuzz/programs/refusals.h"
#include "lib/case/case.h"

enum { GENERATION_ODDS = 2, CROSSOVER_ODDS = 12, REFUSAL_ODDS = 32, MOST_STACKED = 3 };

bool nh_test_case_read(nh_test_case *out, nh_word bytes, const nh_scope *scope, nh_arena *arena)
{
    const char *text = NULL;
    nh_case parsed;
    nh_error ignored;
    if (bytes.length == 0 || nh_case_decode(&text, bytes, arena, &ignored) != NH_OK ||
        strlen(text) > NH_FUZZ_MAX_TEXT ||
        nh_case_parse(&parsed, text, &(nh_parse_options){0}, arena, &ignored) != NH_OK)
        return false;
    *out = (nh_test_case){parsed.program, nh_word_of(text)};
    return nh_scope_admits(scope, &out->program);
}

nh_batch nh_batch_of(nh_word parent, const nh_generator *generator, nh_arena *arena)
{
    nh_batch batch = {.generator = generator, .arena = arena};
    nh_arena_rewind(arena, (nh_arena_mark){0});
    batch.has_parent = nh_test_case_read(&batch.parent, parent, &generator->scope, arena);
    batch.after_parents = nh_arena_here(arena);
    return batch;
}

bool nh_batch_of_pair(nh_batch *out, nh_word parent, nh_word donor, const nh_generator *generator,
                      nh_random *random, nh_arena *arena)
{
    if (!nh_random_one_in(random, CROSSOVER_ODDS))
        return false;
    *out = nh_batch_of(parent, generator, arena);
    out->has_donor =
        out->has_parent && nh_test_case_read(&out->donor, donor, &generator->scope, arena);
    out->after_parents = nh_arena_here(arena);
    return out->has_donor;
}

/* A new program has paid for its sizes as they were drawn; one that was bred has yet to. */
static bool is_affordable(const nh_program *bred, nh_random *random)
{
    return nh_is_worth_its_time(nh_program_cost(bred), random);
}

/* One change seldom adds the condition that a fault still lacks, and a few keep most of the rest.
 */
static nh_status mutate_stacked(nh_program *out, const nh_batch *batch, nh_random *random,
                                nh_error *err)
{
    *out = batch->parent.program;
    for (int left = nh_random_between(random, 1, MOST_STACKED); left > 0; left--) {
        const nh_program parent = *out;
        NH_TRY(nh_mutate(out, &parent, batch->generator, random, batch->arena, err));
    }
    return NH_OK;
}

static bool make_program(nh_program *out, const nh_batch *batch, nh_random *random)
{
    nh_error ignored;
    if (batch->has_donor)
        return nh_cross(out, &batch->parent.program, &batch->donor.program, batch->generator,
                        random, batch->arena, &ignored) == NH_OK &&
               is_affordable(out, random);
    const bool is_bred = batch->has_parent && !nh_random_one_in(random, GENERATION_ODDS) &&
                         mutate_stacked(out, batch, random, &ignored) == NH_OK &&
                         is_affordable(out, random);
    return is_bred || nh_generate(out, batch->generator, random, batch->arena, &ignored) == NH_OK;
}

/* No program can hold a refused call, so this case is parsed. */
static bool end_in_refusal(nh_test_case *child, const nh_batch *batch, nh_random *random)
{
    const nh_label ending = nh_draw_refused_call(batch->generator, random, batch->arena);
    const size_t added = strlen(ending.text);
    const size_t length = child->text.length + added;
    char *text = NULL;
    nh_error ignored;
    if (added == 0 || NH_NEW(text, (int64_t)length, batch->arena, &ignored) != NH_OK)
        return true;
    memcpy(mempcpy(text, child->text.start, child->text.length), ending.text, added);
    return nh_test_case_read(child, (nh_word){text, length}, &batch->generator->scope,
                             batch->arena);
}

bool nh_batch_next(nh_test_case *out, const nh_batch *batch, size_t max_size, nh_random *random)
{
    const char *text = NULL;
    nh_error ignored;
    nh_arena_rewind(batch->arena, batch->after_parents);
    if (!make_program(&out->program, batch, random) ||
        nh_program_text(&text, &out->program, NH_HEXADECIMAL, batch->arena, &ignored) != NH_OK)
        return false;
    out->text = nh_word_of(text);
    if (nh_random_one_in(random, REFUSAL_ODDS) && !end_in_refusal(out, batch, random))
        return false;
    return out->text.length <= max_size && out->text.length <= NH_FUZZ_MAX_TEXT;
}
