#include "oracles/survey/counting.h"

nh_status nh_survey_census(nh_census *out, const nh_survey *survey, const nh_bands *bands,
                           const nh_survey_subject *subject, nh_arena *arena, nh_error *err)
{
    const nh_progress *progress = &survey->progress;
    nh_blocks *block = subject->blocks;
    nh_stored_tensor stored;
    NH_TRY(nh_dump_fetch(&stored, subject->dump, subject->entry, arena, err));
    NH_TRY(nh_blocks_open(block, &stored, arena, err));
    *out = nh_census_start(bands, stored.dtype);
    for (;;) {
        NH_TRY(nh_blocks_next(block, err));
        if (block->count == 0)
            return NH_OK;
        nh_census_add(out, block);
        if (progress->show)
            progress->show(progress->context, subject->entry->name, block->start + block->count,
                           block->total);
    }
}
