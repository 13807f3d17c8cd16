/* Reading one tensor of a dump for its census. */
#ifndef NH_SURVEY_COUNTING_H
#define NH_SURVEY_COUNTING_H

#include "oracles/survey/census.h"
#include "oracles/survey/pictures.h"
#include "oracles/survey/survey.h"

nh_status nh_survey_census(nh_census *out, const nh_survey *survey, const nh_bands *bands,
                           const nh_survey_subject *subject, nh_arena *arena, nh_error *err);

#endif
