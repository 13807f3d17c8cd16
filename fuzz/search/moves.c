#include "fuzz/search/moves.h"

#include <math.h>

/* `i` counts through a whole point. */
#define EACH_CHOSEN(range, i, mover)                                                               \
    NH_EACH_RANGE(range, (mover)->space)                                                           \
        for (int64_t i = (range)->first; (i) < (range)->first + (range)->count; (i)++)             \
            if ((mover)->is_chosen[i])

nh_status nh_mover_init(nh_mover *mover, const nh_slopes *slopes, nh_random *random,
                        nh_arena *arena, nh_error *err)
{
    const nh_space *space = slopes->space;
    *mover = (nh_mover){space, slopes, .random = random};
    NH_TRY(NH_NEW(mover->constants, space->program->count, arena, err));
    for (int i = 0; i < space->program->count; i++) {
        const nh_step *step = space->program->steps[i];
        if (nh_step_has(step, NH_CONSTANT))
            mover->constants[mover->constant_count++] =
                nh_scalar_real(step->args.number.dtype, step->args.number.value);
    }
    NH_TRY(NH_NEW(mover->origin, space->size, arena, err));
    NH_TRY(NH_NEW(mover->direction, space->size, arena, err));
    return NH_NEW(mover->is_chosen, space->size, arena, err);
}

static int64_t element_of(const nh_input_range *range, int64_t i)
{
    return range->step->first_element + i - range->first;
}

static long double slope_at(const nh_mover *mover, const nh_input_range *range, int64_t i)
{
    return mover->slopes->weights[element_of(range, i)];
}

static const nh_input_range *any_range(const nh_mover *mover)
{
    return &mover->space->ranges[nh_random_below(mover->random, mover->space->count)];
}

static double any_sign(nh_random *random)
{
    return nh_random_one_in(random, 2) ? 1 : -1;
}

/* Every binade of the range is as likely as any other. */
static double any_magnitude(const nh_input_range *range, nh_random *random)
{
    const double top = log2(fmax(fabs(range->low), fabs(range->high)));
    const double nearest = fabs(nh_input_fit(range, 0));
    const double bottom = log2(fmax(nearest, nh_input_spacing(range, 0)));
    const double sign = range->low >= 0 ? 1 : range->high <= 0 ? -1 : any_sign(random);
    return nh_input_fit(range, sign * exp2(bottom + (top - bottom) * nh_random_fraction(random)));
}

static double any_special(const nh_mover *mover, const nh_input_range *range)
{
    nh_random *random = mover->random;
    const double uniform = nh_input_uniform(range, random);
    const double constant = mover->constant_count > 0
                                ? mover->constants[nh_random_below(random, mover->constant_count)]
                                : 1;
    const double specials[] = {range->low, range->high, 0,       any_sign(random),
                               constant,   uniform,     uniform, any_magnitude(range, random)};
    return nh_input_fit(range, NH_RANDOM_PICK(random, specials));
}

typedef enum { UNIFORM, ENDS, MAGNITUDES, ORDINARY, CLUSTER, CONSTANT, STYLE_COUNT } style;

typedef struct {
    style style;
    double centre, spread;
} recipe;

static recipe any_recipe(const nh_mover *mover, const nh_input_range *range)
{
    recipe it = {.style = (style)nh_random_below(mover->random, STYLE_COUNT)};
    it.centre = any_special(mover, range);
    it.spread = ldexp(nh_input_spacing(range, it.centre), nh_random_between(mover->random, 0, 12));
    return it;
}

static double draw(const recipe *it, const nh_input_range *range, nh_random *random)
{
    const double offset = 2 * nh_random_fraction(random) - 1;
    switch (it->style) {
    case ENDS:
        return offset < 0 ? range->low : range->high;
    case MAGNITUDES:
        return any_magnitude(range, random);
    case ORDINARY:
        return nh_input_fit(range, nh_input_fit(range, 0) + 2 * offset);
    case CLUSTER:
        return nh_input_fit(range, it->centre + it->spread * offset);
    case CONSTANT:
        return nh_input_fit(range, it->centre);
    default:
        return nh_input_uniform(range, random);
    }
}

void nh_mover_draw(nh_mover *mover, double *point)
{
    const bool is_uniform = nh_random_one_in(mover->random, 3);
    const bool is_shared = nh_random_one_in(mover->random, 3);
    recipe it = {UNIFORM, 0, 0};
    NH_EACH_RANGE(range, mover->space) {
        if (!is_uniform && (!is_shared || range == mover->space->ranges))
            it = any_recipe(mover, range);
        for (int64_t i = range->first; i < range->first + range->count; i++)
            point[i] = draw(&it, range, mover->random);
    }
}

typedef enum { ALL, ONE_INPUT, SHARE, SINGLE } portion;

static portion any_portion(const nh_mover *mover)
{
    static const portion portions[] = {ALL, ALL, ONE_INPUT, SHARE, SINGLE};
    return NH_RANDOM_PICK(mover->random, portions);
}

/* Keeps that portion of the chosen elements. False if there are none. */
static bool thin_out(nh_mover *mover, portion way)
{
    const int odds = 1 << nh_random_between(mover->random, 1, 4);
    int64_t count = 0;
    EACH_CHOSEN(range, i, mover)
        count++;
    if (count == 0)
        return false;
    int64_t ahead = nh_random_below(mover->random, count);
    int64_t kept = 0;
    const nh_input_range *its_range = NULL;
    EACH_CHOSEN(range, i, mover) {
        if (ahead-- == 0) {
            kept = i;
            its_range = range;
        }
    }
    EACH_CHOSEN(range, i, mover) {
        mover->is_chosen[i] = i == kept || way == ALL || (way == ONE_INPUT && range == its_range) ||
                              (way == SHARE && nh_random_one_in(mover->random, odds));
    }
    return true;
}

static double end_downhill(const nh_mover *mover, const nh_input_range *range, int64_t i)
{
    return slope_at(mover, range, i) > 0 ? range->low : range->high;
}

/* Newton's step, shared out by each element's scale: its range's width, or its own magnitude. No
 * element is sent much past its range, so that a shorter stride is a different one. */
static void head_for_root(nh_mover *mover, long double need)
{
    const bool is_relative = nh_random_one_in(mover->random, 3);
    long double norm = 0;
    EACH_CHOSEN(range, i, mover) {
        const double here = mover->origin[i];
        mover->direction[i] = is_relative ? fabs(here) + nh_input_spacing(range, here)
                                          : range->high / 2 - range->low / 2;
        const long double pull = slope_at(mover, range, i) * mover->direction[i];
        norm += pull * pull;
    }
    EACH_CHOSEN(range, i, mover) {
        const long double scale = mover->direction[i];
        const long double width = fminl((long double)range->high - range->low, DBL_MAX);
        const long double step = -need * (slope_at(mover, range, i) * scale / norm) * scale;
        mover->direction[i] = (double)fmaxl(fminl(step, width), -width);
    }
}

static void choose_what_helps(nh_mover *mover, const double *from)
{
    nh_point_copy(mover->space, mover->origin, from);
    NH_EACH_RANGE(range, mover->space) {
        for (int64_t i = range->first; i < range->first + range->count; i++)
            mover->is_chosen[i] =
                slope_at(mover, range, i) != 0 && from[i] != end_downhill(mover, range, i);
    }
}

bool nh_mover_head_straight(nh_mover *mover, const double *from, long double need, bool is_single)
{
    choose_what_helps(mover, from);
    if (!thin_out(mover, is_single ? SINGLE : ALL))
        return false;
    mover->is_geometric = false;
    head_for_root(mover, need);
    return true;
}

bool nh_mover_head(nh_mover *mover, const double *from, long double need)
{
    enum { TO_ENDS, BY_BINADES, BY_ULPS, WAYS = 6 };
    choose_what_helps(mover, from);
    if (!thin_out(mover, any_portion(mover)))
        return false;
    const int64_t way = nh_random_below(mover->random, WAYS);
    mover->is_geometric = way == BY_BINADES;
    if (way > BY_ULPS) {
        head_for_root(mover, need);
        return true;
    }
    EACH_CHOSEN(range, i, mover) {
        const double sign = slope_at(mover, range, i) > 0 ? -1 : 1;
        if (way == TO_ENDS)
            mover->direction[i] =
                fmax(fmin(end_downhill(mover, range, i) - from[i], DBL_MAX), -DBL_MAX);
        else
            mover->direction[i] =
                sign * (way == BY_ULPS ? nh_input_spacing(range, from[i]) : copysign(1, from[i]));
    }
    return true;
}

void nh_mover_stride(const nh_mover *mover, double *point, double length)
{
    nh_point_copy(mover->space, point, mover->origin);
    EACH_CHOSEN(range, i, mover) {
        const double way = length * mover->direction[i];
        point[i] =
            nh_input_fit(range, mover->is_geometric ? point[i] * exp2(fmin(way, DBL_MAX_EXP - 1))
                                                    : point[i] + way);
    }
}

static void choose_what_matters(nh_mover *mover)
{
    NH_EACH_RANGE(range, mover->space) {
        for (int64_t i = range->first; i < range->first + range->count; i++)
            mover->is_chosen[i] = mover->slopes->matters[element_of(range, i)];
    }
    if (!thin_out(mover, any_portion(mover)))
        memset(mover->is_chosen, true, (size_t)mover->space->size);
}

void nh_mover_nudge(nh_mover *mover, double *point)
{
    const int most = 1 << (nh_random_one_in(mover->random, 2)
                               ? 0
                               : nh_random_between(mover->random, 1, FLT_MANT_DIG / 2));
    choose_what_matters(mover);
    EACH_CHOSEN(range, i, mover) {
        const double step = any_sign(mover->random) * nh_input_spacing(range, point[i]);
        point[i] = nh_input_fit(range, point[i] + step * nh_random_between(mover->random, 1, most));
    }
}

void nh_mover_jolt(nh_mover *mover, double *point)
{
    enum { LEVEL, COPY, COARSEN, REDRAW, REDRAW_AGAIN, WAYS = 8 };
    const int64_t way = nh_random_below(mover->random, WAYS);
    if (way > REDRAW_AGAIN) {
        nh_mover_nudge(mover, point);
        return;
    }
    choose_what_matters(mover);
    const nh_input_range *model = any_range(mover);
    const recipe fresh = any_recipe(mover, model);
    const double sign = nh_random_one_in(mover->random, 4) ? -1 : 1;
    const int coarseness = nh_random_between(mover->random, 1, FLT_MANT_DIG);
    double level = NAN;
    EACH_CHOSEN(range, i, mover) {
        const double grid = ldexp(nh_input_spacing(range, point[i]), coarseness);
        level = isnan(level) ? point[i] : level;
        if (way == LEVEL)
            point[i] = level;
        else if (way == COPY)
            point[i] = sign * point[model->first + (i - range->first) % model->count];
        else if (way == COARSEN)
            point[i] = round(point[i] / grid) * grid;
        else
            point[i] = draw(&fresh, range, mover->random);
        point[i] = nh_input_fit(range, point[i]);
    }
}
