/* Ways to get from one point to the next. */
#ifndef NH_FUZZ_SEARCH_MOVES_H
#define NH_FUZZ_SEARCH_MOVES_H

#include "fuzz/search/slopes.h"

typedef struct {
    const nh_space *space;
    const nh_slopes *slopes; /* of the distance that is to shrink */
    nh_random *random;
    double *constants; /* those of the program */
    int constant_count;

    /* The latest heading. */
    double *origin, *direction;
    bool is_geometric; /* the direction is in binades */
    bool *is_chosen;   /* the elements that it, or the latest jolt, may change */
} nh_mover;

nh_status nh_mover_init(nh_mover *mover, const nh_slopes *slopes, nh_random *random,
                        nh_arena *arena, nh_error *err);

/* A point to start from: uniform, or with some structure in each input. */
void nh_mover_draw(nh_mover *mover, double *point);

/* Picks a direction down the slopes, for a distance of `need` to go. False if there is none. */
bool nh_mover_head(nh_mover *mover, const double *from, long double need);

/* The same, always by Newton's step: of all the elements that can help, or of one alone. */
bool nh_mover_head_straight(nh_mover *mover, const double *from, long double need, bool is_single);

/* The point at `length` along that direction; 1 is the first guess. */
void nh_mover_stride(const nh_mover *mover, double *point, double length);

/* Changes some of the elements that matter, with no regard to their slopes. */
void nh_mover_jolt(nh_mover *mover, double *point);

/* The same, by a few ULPs. */
void nh_mover_nudge(nh_mover *mover, double *point);

#endif
