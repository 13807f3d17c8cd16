#include "fuzz/search/steer.h"

#include <math.h>

#include "fuzz/search/moves.h"

enum {
    MOST_KEPT_VALUES = 4 << 20, /* in the edges' best points together */
    LEAST_PATIENCE = 6,
    MOST_PATIENCE = 96,
    RUNS_PER_PATIENCE = 12,
    MOST_STRIDES = 10,
    MOST_RETREATS = 4,
    MOST_OPENINGS = 8,
    OPENING_STEPS = 4,
};

typedef struct {
    int64_t descents;
    double distance; /* the least at the end of one, as nh_gauge_nearest gives it */
    double *point;   /* where that was; NULL if there is no room for it */
} memory;

typedef struct {
    const nh_edge *edge;
    int64_t first, end; /* the elements of its step that are to get there */
    int side; /* they are to pass the edge downward (1) or upward (-1), or to meet it (0) */
} goal;

typedef struct {
    long double distance; /* only for comparing; -INFINITY once the goal is reached */
    long double need;     /* the change that would reach it */
} standing;

typedef struct {
    const nh_course *course;
    nh_random *random;
    nh_slopes slopes;
    nh_mover mover;
    memory *memories; /* by edge */
    double *point, *trial;
    bool is_over;

    /* Of the descent in progress. */
    goal goal;
    standing standing;
    double nearest;
    int64_t runs;
} searcher;

/* What one element lacks, which is negative once it is there, and the slope of that. */
static long double shortfall(int *slope, const goal *aim, const nh_gauge *gauge, nh_reading at)
{
    const long double gap = (long double)at.value - at.rival;
    *slope = aim->side ? aim->side : gap < 0 ? -1 : 1;
    if (aim->edge->type == NH_EDGE_OVERFLOW)
        return aim->edge->at * 1.0625L + aim->side * gap;
    if (aim->side || gap != 0)
        return *slope * gap;
    const bool is_true_zero = aim->edge->type == NH_EDGE_UNDERFLOW &&
                              !(gauge->trace->flags[at.element] & (NH_UNDERFLOWED | NH_TRUNCATED));
    return is_true_zero && aim->end - aim->first == 1 ? INFINITY : -1;
}

/* With `slopes`, it also gives them the weights of the distance. Many elements count by their
 * squares, so that Newton's step moves each by what it lacks. */
static standing measure(const goal *aim, const nh_gauge *gauge, nh_slopes *slopes)
{
    standing total = {0, 0};
    bool is_reached = true;
    for (int64_t i = aim->first; i < aim->end; i++) {
        const nh_reading at = nh_gauge_read(gauge, i);
        int slope = 0;
        const long double lack = shortfall(&slope, aim, gauge, at);
        is_reached &= lack < 0;
        const long double weight = lack < 0                    ? 0
                                   : aim->end - aim->first > 1 ? lack + DBL_TRUE_MIN
                                                               : 1;
        if (slopes)
            nh_slopes_add(slopes, at.element, weight * slope);
        if (slopes && at.rival_element >= 0)
            nh_slopes_add(slopes, at.rival_element, -weight * slope);
        if (lack < 0)
            continue;
        total.need += weight * lack;
        /* Beside the largest value of a dtype, a small one's progress would be rounded away. */
        total.distance +=
            aim->edge->type == NH_EDGE_OVERFLOW ? aim->side * at.value : weight * lack;
    }
    if (is_reached || isnan(total.distance))
        total.distance = is_reached ? -INFINITY : INFINITY;
    return total;
}

static void lift_tiny_values(const nh_space *space, double *point)
{
    NH_EACH_RANGE(it, space) {
        for (int64_t i = it->first; i < it->first + it->count; i++) {
            if (fabs(point[i]) < it->least)
                point[i] = nh_input_fit(it, point[i] < 0 || it->high == 0 ? -it->least : it->least);
        }
    }
}

static void adjust_trial(searcher *self)
{
    if (self->course->spares_tiny && self->goal.edge->type == NH_EDGE_UNDERFLOW)
        lift_tiny_values(self->course->space, self->trial);
}

static bool run_trial(nh_gauge *gauge, searcher *self)
{
    const nh_course *course = self->course;
    const nh_trace *trace = self->is_over ? NULL : course->run(self->trial, course->context);
    self->is_over = !trace;
    self->runs++;
    if (trace)
        nh_gauge_init(gauge, self->goal.edge, trace);
    return trace;
}

static void take_trial(searcher *self, const nh_gauge *gauge)
{
    nh_point_copy(self->course->space, self->point, self->trial);
    nh_slopes_reset(&self->slopes);
    self->standing = measure(&self->goal, gauge, &self->slopes);
    nh_slopes_spread(&self->slopes, gauge->trace, self->goal.edge->step,
                     nh_random_one_in(self->random, 2));
    nh_gauge_nearest(&self->nearest, gauge);
}

typedef enum { WORSE, UNMOVED, AS_GOOD, BETTER } result;

/* A trial that is as good is taken too, so that a descent can cross what rounding makes flat. */
static result try_trial(searcher *self)
{
    nh_gauge gauge;
    adjust_trial(self);
    if (nh_points_equal(self->course->space, self->trial, self->point))
        return UNMOVED;
    if (!run_trial(&gauge, self))
        return WORSE;
    const long double before = self->standing.distance;
    if (measure(&self->goal, &gauge, NULL).distance > before)
        return WORSE;
    take_trial(self, &gauge);
    return self->standing.distance < before ? BETTER : AS_GOOD;
}

static bool has_arrived(const searcher *self)
{
    return self->is_over || self->standing.distance == -INFINITY;
}

static result stride(searcher *self, double length)
{
    nh_mover_stride(&self->mover, self->trial, length);
    return try_trial(self);
}

/* Longer strides while they do no harm, or else shorter ones until one helps. */
static void search_line(searcher *self)
{
    double length = 1;
    result latest = stride(self, length);
    if (latest == WORSE) {
        for (int i = 1; i <= MOST_RETREATS && latest == WORSE; i++)
            latest = stride(self, length /= 1 << i);
        return;
    }
    for (int i = 0; i < MOST_STRIDES && latest != WORSE && !has_arrived(self); i++)
        latest = stride(self, length *= latest == BETTER && i < MOST_STRIDES / 2 ? 2 : 4);
}

/* The goal is the element that is nearest already, any other, or all of them. */
static void aim(searcher *self, const nh_gauge *gauge)
{
    goal *it = &self->goal;
    const nh_edge_type type = it->edge->type;
    double ignored = 0;
    it->first = nh_random_one_in(self->random, 3) ? nh_random_below(self->random, gauge->count)
                                                  : nh_gauge_nearest(&ignored, gauge);
    it->end = it->first + 1;
    it->side = type == NH_EDGE_DOMAIN ? it->edge->inside : 0;
    if (type == NH_EDGE_OVERFLOW)
        it->side = (nh_gauge_read(gauge, it->first).value < 0) != nh_random_one_in(self->random, 4)
                       ? 1
                       : -1;
    if (type == NH_EDGE_SWITCH && nh_random_one_in(self->random, 2))
        it->side = nh_random_one_in(self->random, 2) ? 1 : -1;
    if (type != NH_EDGE_OVERFLOW &&
        nh_random_one_in(self->random, type >= NH_EDGE_UNDERFLOW ? 2 : 4)) {
        it->first = 0;
        it->end = gauge->count;
    }
}

/* From `trial`. An edge gets more patience each time, up to a limit, and then starts over. */
static void descend(searcher *self, const memory *past)
{
    const int64_t patience = LEAST_PATIENCE + past->descents * 3 % MOST_PATIENCE;
    nh_gauge gauge;
    self->runs = 0;
    adjust_trial(self);
    if (!run_trial(&gauge, self))
        return;
    aim(self, &gauge);
    take_trial(self, &gauge);
    for (int64_t idle = 0;
         idle < patience && self->runs < patience * RUNS_PER_PATIENCE && !has_arrived(self);) {
        const long double before = self->standing.distance;
        if (!nh_random_one_in(self->random, 4) &&
            nh_mover_head(&self->mover, self->point, self->standing.need)) {
            search_line(self);
        } else {
            nh_point_copy(self->course->space, self->trial, self->point);
            nh_mover_jolt(&self->mover, self->trial);
            try_trial(self);
        }
        idle = self->standing.distance < before ? 0 : idle + 1;
    }
}

/* Each type of edge gets an equal share. Within one, the turn goes to the edge that has had the
 * fewest, or to the nearest of a few. Returns -1 if there is none. */
static int choose_edge(searcher *self)
{
    const nh_edges *edges = self->course->edges;
    const int first_type = nh_random_between(self->random, 0, NH_EDGE_TYPE_COUNT - 1);
    const bool is_fair = nh_random_one_in(self->random, 2);
    int chosen = -1;
    for (int turn = 0; turn < NH_EDGE_TYPE_COUNT && chosen < 0; turn++) {
        const nh_edge_type type = (nh_edge_type)((first_type + turn) % NH_EDGE_TYPE_COUNT);
        for (int i = edges->count - 1; i >= 0 && (self->course->types & 1U << type); i--) {
            const memory *it = &self->memories[i];
            if (edges->list[i].type == type &&
                (chosen < 0 || (is_fair ? it->descents < self->memories[chosen].descents
                                        : it->distance < self->memories[chosen].distance &&
                                              !nh_random_one_in(self->random, 3))))
                chosen = i;
        }
    }
    return chosen;
}

/* A descent starts afresh, from the edge's best point, or where the last one ended. One that ended
 * on a switch is always followed up, from there or from just beside it. */
static void choose_start(searcher *self, const memory *past)
{
    const nh_space *space = self->course->space;
    const bool is_at_switch = self->goal.edge && self->goal.edge->type == NH_EDGE_SWITCH &&
                              has_arrived(self) && !nh_random_one_in(self->random, 8);
    if (is_at_switch || (self->goal.edge && nh_random_one_in(self->random, 4)))
        nh_point_copy(space, self->trial, self->point);
    else if (past->point && isfinite(past->distance) && nh_random_one_in(self->random, 3))
        nh_point_copy(space, self->trial, past->point);
    else
        nh_mover_draw(&self->mover, self->trial);
    if (is_at_switch && nh_random_one_in(self->random, 2))
        nh_mover_nudge(&self->mover, self->trial);
}

static void take_turn(searcher *self, int edge)
{
    memory *past = &self->memories[edge];
    choose_start(self, past);
    self->goal.edge = &self->course->edges->list[edge];
    descend(self, past);
    past->descents++;
    if (self->nearest <= past->distance) {
        past->distance = self->nearest;
        if (past->point)
            nh_point_copy(self->course->space, past->point, self->point);
    }
}

static void sample(searcher *self)
{
    const nh_space *space = self->course->space;
    NH_EACH_RANGE(it, space) {
        for (int64_t i = it->first; i < it->first + it->count; i++)
            self->trial[i] = nh_input_uniform(it, self->random);
    }
    self->is_over = !self->course->run(self->trial, self->course->context);
}

/* A large case gets few runs, and its many elements put one close to most poles. So the search
 * opens with a few of Newton's steps toward each. */
static void open_at(searcher *self, const nh_edge *edge, const double *start)
{
    nh_gauge gauge;
    self->goal.edge = edge;
    nh_point_copy(self->course->space, self->trial, start);
    if (!run_trial(&gauge, self))
        return;
    const int64_t nearest = nh_gauge_nearest(&self->nearest, &gauge);
    self->goal =
        (goal){edge, nearest, nearest + 1, edge->type == NH_EDGE_DOMAIN ? edge->inside : 0};
    take_trial(self, &gauge);
    for (int i = 0;
         i < OPENING_STEPS && !has_arrived(self) &&
         nh_mover_head_straight(&self->mover, self->point, self->standing.need, i % 2 == 1);
         i++)
        stride(self, 1);
}

nh_status nh_steer(const nh_course *course, const double *start, nh_random *random, nh_arena *arena,
                   nh_error *err)
{
    const nh_space *space = course->space;
    searcher self = {course, .random = random};
    NH_TRY(nh_slopes_init(&self.slopes, space, arena, err));
    NH_TRY(nh_mover_init(&self.mover, &self.slopes, random, arena, err));
    NH_TRY(NH_NEW(self.point, space->size, arena, err));
    NH_TRY(NH_NEW(self.trial, space->size, arena, err));
    NH_TRY(NH_NEW(self.memories, course->edges->count, arena, err));
    for (int i = 0; i < course->edges->count; i++) {
        self.memories[i].distance = INFINITY;
        if (space->size * course->edges->count <= MOST_KEPT_VALUES)
            NH_TRY(NH_NEW(self.memories[i].point, space->size, arena, err));
    }
    for (int i = 0, opened = 0; i < course->edges->count && opened < MOST_OPENINGS; i++) {
        const nh_edge *edge = &course->edges->list[i];
        if (edge->type <= NH_EDGE_POLE && !edge->step->is_inner &&
            course->types & 1U << edge->type) {
            open_at(&self, edge, start);
            opened++;
        }
    }
    while (!self.is_over) {
        const int edge = choose_edge(&self);
        if (edge < 0)
            sample(&self);
        else
            take_turn(&self, edge);
    }
    return NH_OK;
}
