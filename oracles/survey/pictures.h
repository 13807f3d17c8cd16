/* Evidence for the tensors that scan and diff find fault with. Each is read a second time for it.
 */
#ifndef NH_SURVEY_PICTURES_H
#define NH_SURVEY_PICTURES_H

#include "oracles/survey/blocks.h"
#include "oracles/survey/dump.h"

typedef struct {
    nh_dump *dump;
    const nh_dump_entry *entry;
    nh_blocks *blocks;
} nh_survey_subject;

/* Gives `tensor`, a record, the picture of `got`, beside `expected` unless that is NULL. `drawn`
 * counts the pictures of one survey, which ends them at a few. */
void nh_survey_draw(json_t *tensor, int *drawn, const nh_survey_subject *expected,
                    const nh_survey_subject *got, nh_arena *arena);

#endif
