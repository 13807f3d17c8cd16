#include "fuzz/search/plain.h"

#include <math.h>

enum { MOST_DIGITS = 6, FILL_COUNT = 5 };

typedef struct {
    const nh_space *space;
    nh_plain_test test;
    double *point, *trial; /* equal between attempts */
} reduction;

static bool attempt(reduction *self)
{
    if (nh_points_equal(self->space, self->trial, self->point))
        return true;
    const bool holds = self->test.tries-- > 0 && self->test.holds(self->trial, self->test.context);
    nh_point_copy(self->space, holds ? self->point : self->trial,
                  holds ? self->trial : self->point);
    return holds;
}

static double to_digits(const nh_input_range *range, double value, int digits)
{
    if (value == 0)
        return 0;
    const long double unit = powl(10, floorl(log10l(fabsl(value))) + 1 - digits);
    return nh_input_fit(range, (double)(roundl(value / unit) * unit));
}

/* From the plainest. 1 comes before 0, which would bring events of its own. */
static double fill_of(const reduction *self, const nh_input_range *range, int rank)
{
    const double fills[FILL_COUNT] = {1, 0, range->high, range->low, self->point[range->first]};
    return nh_input_fit(range, fills[rank]);
}

static void set(reduction *self, int64_t first, int64_t end, double value)
{
    for (int64_t i = first; i < end; i++)
        self->trial[i] = value;
}

static bool fill_whole(reduction *self, const nh_input_range *range)
{
    for (int rank = 0; rank < FILL_COUNT; rank++) {
        set(self, range->first, range->first + range->count, fill_of(self, range, rank));
        if (attempt(self))
            return true;
    }
    return false;
}

static void fill_bystanders(reduction *self, const nh_input_range *range)
{
    const bool *matters = self->test.matters + range->step->first_element;
    for (int rank = 0; rank < FILL_COUNT; rank++) {
        for (int64_t i = 0; i < range->count; i++) {
            if (!matters[i])
                self->trial[range->first + i] = fill_of(self, range, rank);
        }
        if (attempt(self))
            return;
    }
}

/* Inputs that must agree, as in a - b, can change only together. */
static void fill_together(reduction *self, int rank)
{
    const nh_space *space = self->space;
    NH_EACH_RANGE(it, space)
        set(self, it->first, it->first + it->count, fill_of(self, it, rank));
    attempt(self);
}

static void round_together(reduction *self)
{
    const nh_space *space = self->space;
    for (int digits = 1; digits <= MOST_DIGITS; digits++) {
        NH_EACH_RANGE(it, space) {
            for (int64_t i = it->first; i < it->first + it->count; i++)
                self->trial[i] = to_digits(it, self->point[i], digits);
        }
        if (attempt(self))
            return;
    }
}

/* Ever shorter stretches take the plainest value, for as long as `tries` lasts. */
static void fill_parts(reduction *self, const nh_input_range *range, int64_t tries)
{
    const double fill = fill_of(self, range, 0);
    const int64_t end = range->first + range->count;
    const int64_t last_try = self->test.tries - tries;
    for (int64_t length = range->count; length > 1;) {
        length = (length + 1) / 2;
        for (int64_t at = range->first; at < end && self->test.tries > last_try; at += length) {
            const int64_t stop = at + length < end ? at + length : end;
            bool changes = false;
            for (int64_t i = at; i < stop; i++)
                changes |= self->point[i] != fill;
            set(self, at, stop, fill);
            if (changes)
                attempt(self);
        }
    }
}

/* Equal values stay equal. */
static void round_value(reduction *self, const nh_input_range *range, double value)
{
    for (int digits = 1; digits <= MOST_DIGITS; digits++) {
        const double rounded = to_digits(range, value, digits);
        if (rounded == value)
            return;
        for (int64_t i = range->first; i < range->first + range->count; i++)
            self->trial[i] = self->point[i] == value ? rounded : self->point[i];
        if (attempt(self))
            return;
    }
}

static void round_each(reduction *self, const nh_input_range *range)
{
    const double *values = self->point + range->first;
    for (int64_t i = 0; i < range->count && self->test.tries > 0; i++) {
        if (i == 0 || values[i] != values[i - 1])
            round_value(self, range, values[i]);
    }
}

nh_status nh_point_make_plain(double *point, const nh_space *space, nh_plain_test test,
                              nh_arena *arena, nh_error *err)
{
    reduction self = {space, test, .point = point};
    NH_TRY(NH_NEW(self.trial, space->size, arena, err));
    nh_point_copy(space, self.trial, point);
    for (int i = 0; test.matters && i < space->count; i++)
        fill_bystanders(&self, &space->ranges[i]);
    for (int rank = FILL_COUNT - 2; rank >= 0 && space->count > 1; rank--)
        fill_together(&self, rank);
    round_together(&self);
    for (int i = 0; i < space->count; i++) {
        if (!fill_whole(&self, &space->ranges[i]))
            fill_parts(&self, &space->ranges[i], test.tries / 2 / space->count);
    }
    round_together(&self);
    for (int i = 0; i < space->count; i++) {
        round_each(&self, &space->ranges[i]);
    }
    return NH_OK;
}
