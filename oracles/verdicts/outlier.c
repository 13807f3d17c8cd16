#include "oracles/verdicts/outlier.h"

void nh_outlier_join(nh_outlier *outlier, nh_outlier other)
{
    if (other.share > outlier->share ||
        (other.share == outlier->share && other.index < outlier->index))
        *outlier = other;
}

void nh_outlier_note(nh_outlier *outlier, const nh_graded *elements, const nh_grading *how,
                     const nh_block *block, double *room)
{
    const double most = NH_LOOP(nh_take_shares)(room, elements, how, outlier->share);
    for (int i = 0; most > 0 && most >= outlier->share && i < elements->count; i++) {
        if (room[i] == most)
            nh_outlier_join(outlier, (nh_outlier){nh_block_place(block, i), most});
    }
}
