/* Sizes that a composite ties together where no axis shows it: through a reshape, or as a length
 * and its number of blocks. One alone cannot change, but halves of two still suit each other. */
#include "fuzz/programs/resize.h"
#include "fuzz/reduce/passes.h"

enum { MOST_SIZES = 8 };

static bool has_composite(const nh_program *program)
{
    for (int i = 0; i < program->count; i++) {
        if (program->steps[i]->body)
            return true;
    }
    return false;
}

/* The different sizes above 1 that the inputs have. Returns how many. */
static int list_sizes(int64_t *sizes, const nh_program *program)
{
    int count = 0;
    for (int i = 0; i < program->count; i++) {
        const nh_step *step = program->steps[i];
        const bool is_input = nh_step_op(step)->form == NH_INPUT && !step->is_inner;
        for (int axis = 0; is_input && axis < nh_step_shape(step)->rank; axis++) {
            const int64_t size = nh_step_shape(step)->dims[axis];
            bool is_new = size > 1 && count < MOST_SIZES;
            for (int k = 0; k < count; k++)
                is_new &= sizes[k] != size;
            if (is_new)
                sizes[count++] = size;
        }
    }
    return count;
}

static bool halve_once(nh_reducer *self)
{
    int64_t sizes[MOST_SIZES];
    const int count = list_sizes(sizes, &self->best);
    for (int apart = 0; apart < count; apart++) {
        for (int i = 0; i + apart < count && nh_reducer_goes_on(self); i++) {
            nh_program candidate;
            const nh_status built =
                nh_program_halve(&candidate, &self->best, sizes[i], sizes[i + apart],
                                 &self->scratch, &self->refusal);
            if (nh_reducer_offer(self, built, &candidate))
                return true;
        }
    }
    return false;
}

bool nh_halve_tied_sizes(nh_reducer *self)
{
    bool has_shrunk = false;
    while (has_composite(&self->best) && halve_once(self))
        has_shrunk = true;
    return has_shrunk;
}
