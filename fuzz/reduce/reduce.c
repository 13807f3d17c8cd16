#include "fuzz/reduce/reduce.h"

#include <math.h>

#include "fuzz/programs/resize.h"
#include "fuzz/reduce/passes.h"
#include "lib/case/case.h"
#include "lib/program/rewrite.h"

static const double seconds_per_term = 3e-8, seconds_per_character = 5e-8;

/* Above these, sizes are cut or steps are dropped in bulk before anything else is tried. */
static const double large_work = 5e4;
enum { MANY_STEPS = 64 };

/* More elements than this read better as randn(...) than as a list. */
enum { MOST_READABLE = 4096 };

static nh_status own_data(nh_step *draft, const nh_step *original, nh_program *program,
                          void *context, nh_error *err)
{
    (void)context;
    const int64_t listed = nh_step_is_listed(original) ? nh_step_element_count(original) : 0;
    const int subscript_count = original->args.subscript_count;
    nh_number *numbers = NULL;
    nh_subscript *subscripts = NULL;
    NH_TRY(NH_NEW(numbers, listed, program->arena, err));
    NH_TRY(NH_NEW(subscripts, subscript_count, program->arena, err));
    if (listed > 0)
        draft->args.numbers =
            memcpy(numbers, original->args.numbers, (size_t)listed * sizeof *numbers);
    if (subscript_count > 0)
        draft->args.subscripts = memcpy(subscripts, original->args.subscripts,
                                        (size_t)subscript_count * sizeof *subscripts);
    return NH_OK;
}

static nh_status adopt(nh_reducer *self, const nh_program *program, nh_error *err)
{
    nh_arena *home = &self->homes[self->best.arena == self->homes];
    nh_program copy;
    nh_arena_rewind(home, (nh_arena_mark){0});
    NH_TRY(nh_program_rewrite(&copy, program, own_data, NULL, home, err));
    self->best = copy;
    return NH_OK;
}

static bool has_property(nh_reducer *self, const nh_program *candidate)
{
    nh_property *property = self->property;
    const char *text = NULL;
    if (nh_program_text(&text, candidate, NH_HEXADECIMAL, &self->scratch, &self->refusal) != NH_OK)
        return false;
    const uint64_t hash = nh_hash(text, strlen(text));
    if (self->failures[hash % NH_FAILURES_KEPT] == hash)
        return false;
    property->effort -= property->overhead + candidate->work * seconds_per_term +
                        (double)strlen(text) * seconds_per_character;
    const nh_answer answer = property->test(text, property->context);
    if (answer == NH_GIVE_UP)
        property->effort = 0;
    if (answer == NH_LACKS)
        self->failures[hash % NH_FAILURES_KEPT] = hash;
    return answer == NH_HOLDS;
}

bool nh_reducer_offer(nh_reducer *self, nh_status built, const nh_program *candidate)
{
    const bool is_taken = built == NH_OK && candidate->count > 0 && nh_reducer_goes_on(self) &&
                          has_property(self, candidate) &&
                          adopt(self, candidate, &self->refusal) == NH_OK;
    nh_arena_rewind(&self->scratch, (nh_arena_mark){0});
    return is_taken;
}

static bool try_size(nh_reducer *self, int step, int axis, int64_t size, bool keep_end)
{
    nh_program candidate;
    nh_status built = nh_program_resize(&candidate, &self->best, self->best.steps[step], axis, size,
                                        keep_end, &self->scratch, &self->refusal);
    if (built == NH_OK && (candidate.count != self->best.count ||
                           candidate.element_count > self->best.element_count ||
                           nh_step_shape(candidate.steps[step])->dims[axis] != size))
        built = NH_BAD_SHAPE;
    return nh_reducer_offer(self, built, &candidate);
}

static bool try_either_end(nh_reducer *self, int step, int axis, int64_t size)
{
    return try_size(self, step, axis, size, false) || try_size(self, step, axis, size, true);
}

enum { FEW = 5 };

/* Small sizes are cheap to try. A fault of a tile's tail comes and goes with the size, so the first
 * few are all tried, and the others leave the remainder that the size has. */
static void try_small_sizes(nh_reducer *self, int step, int axis, int64_t before)
{
    for (int64_t size = 1; size < before && size <= FEW; size++) {
        if (try_either_end(self, step, axis, size))
            return;
    }
    for (int64_t tile = 16; 16 * tile < before; tile *= 4) {
        if (try_either_end(self, step, axis, tile + before % tile))
            return;
    }
}

/* Cuts either end by as much as works; with `is_coarse`, by no less than a quarter. */
static bool shrink_axis(nh_reducer *self, int step, int axis, bool is_coarse)
{
    const int64_t before = nh_step_shape(self->best.steps[step])->dims[axis];
    try_small_sizes(self, step, axis, before);
    int64_t size = nh_step_shape(self->best.steps[step])->dims[axis];
    for (int64_t cut = size > FEW ? INT64_C(1) << ilogb((double)size) : 0;
         cut > (is_coarse ? size / 4 : 0) && nh_reducer_goes_on(self);) {
        if (size - cut > FEW && try_either_end(self, step, axis, size - cut))
            size -= cut;
        else
            cut /= 2;
    }
    return size < before;
}

/* Every size comes from an input, an expansion or a slice, or is bound to one that does. */
static bool shrink_shapes(nh_reducer *self, bool is_coarse)
{
    bool has_shrunk = false;
    for (int i = self->best.count - 1; i >= 0 && nh_reducer_goes_on(self); i--) {
        const nh_step *step = self->best.steps[i];
        const bool has_own_shape = nh_step_op(step)->form == NH_INPUT ||
                                   nh_step_is_expansion(step) || nh_step_is_subscript(step);
        const int rank = has_own_shape && !step->is_inner ? nh_step_shape(step)->rank : 0;
        for (int axis = 0; axis < rank; axis++)
            has_shrunk |= shrink_axis(self, i, axis, is_coarse);
    }
    return has_shrunk;
}

/* A composite counts as one, however many steps define it. */
static bool has_many_steps(const nh_reducer *self)
{
    return self->best.counted_steps > MANY_STEPS;
}

static bool shrink_structure(nh_reducer *self)
{
    bool has_shrunk = has_many_steps(self) && nh_drop_steps(self);
    has_shrunk |= nh_cut_steps(self);
    has_shrunk |= nh_drop_steps(self);
    has_shrunk |= nh_bypass_steps(self);
    has_shrunk |= shrink_shapes(self, false);
    return has_shrunk || nh_halve_tied_sizes(self);
}

/* A seeded input's values move when its shape changes, and a listed one's stay. So listing is tried
 * once seeds have gone as far as they can, and undone if it only makes the case longer. */
static nh_status list_seeded_inputs(nh_reducer *self, nh_arena *arena, nh_error *err)
{
    nh_program seeded;
    nh_program listed;
    if (!nh_reducer_goes_on(self))
        return NH_OK;
    NH_TRY(nh_program_rewrite(&seeded, &self->best, own_data, NULL, arena, err));
    const nh_status built =
        nh_program_rewrite(&listed, &seeded, nh_list_input, self, &self->scratch, &self->refusal);
    bool differs = false;
    for (int i = 0; built == NH_OK && i < seeded.count; i++)
        differs |= listed.steps[i]->op != seeded.steps[i]->op;
    if (differs) /* the values are the same, so there is nothing to test */
        NH_TRY(adopt(self, &listed, err));
    nh_arena_rewind(&self->scratch, (nh_arena_mark){0});
    if (!differs)
        return NH_OK;
    while (shrink_shapes(self, self->best.work > large_work) || nh_halve_tied_sizes(self)) {
    }
    const int64_t left = self->best.element_count;
    return left > MOST_READABLE && left > seeded.element_count / 2 ? adopt(self, &seeded, err)
                                                                   : NH_OK;
}

static bool is_large_and_short(const nh_reducer *self)
{
    return self->best.work > large_work && !has_many_steps(self);
}

/* What stays large has a fault that needs its size, and then seldom needs its values. Without them
 * a case is short, its sums are exact, and a cut from either end is the same case. */
static nh_status shrink_in_bulk(nh_reducer *self, nh_arena *arena, nh_error *err)
{
    shrink_shapes(self, true);
    if (!is_large_and_short(self))
        return NH_OK;
    nh_drop_writes(self);
    nh_fill_inputs(self);
    return list_seeded_inputs(self, arena, err);
}

static nh_status reduce(nh_reducer *self, const nh_program *program, const nh_step *culprit,
                        nh_arena *arena, nh_error *err)
{
    nh_program candidate;
    NH_TRY(nh_program_rewrite(&candidate, program, nh_list_input, NULL, &self->scratch, err));
    NH_TRY(adopt(self, &candidate, err));
    nh_program slice;
    if (culprit && nh_program_slice(&slice, program, culprit, &self->scratch, err) == NH_OK &&
        slice.count < self->best.count)
        nh_reducer_offer(
            self, nh_program_rewrite(&candidate, &slice, nh_list_input, NULL, &self->scratch, err),
            &candidate);
    if (is_large_and_short(self))
        NH_TRY(shrink_in_bulk(self, arena, err));
    while (shrink_structure(self)) {
    }
    if (nh_fill_inputs(self)) {
        shrink_shapes(self, false);
        nh_halve_tied_sizes(self);
    }
    NH_TRY(list_seeded_inputs(self, arena, err));
    while (nh_simplify_values(self) && shrink_structure(self)) {
    }
    nh_fill_inputs(self);
    nh_shorten_lists(self);
    return NH_OK;
}

nh_status nh_reduce(nh_program *out, const nh_program *program, const nh_step *culprit,
                    nh_property *property, nh_arena *arena, nh_error *err)
{
    const nh_arena empty = {.cap = arena->cap};
    nh_reducer self = {property, .homes = {empty, empty}, .scratch = empty};
    nh_status status = reduce(&self, program, culprit, arena, err);
    if (status == NH_OK)
        status = nh_program_rewrite(out, &self.best, own_data, NULL, arena, err);
    nh_arena_clear(&self.homes[0]);
    nh_arena_clear(&self.homes[1]);
    nh_arena_clear(&self.scratch);
    return status;
}
