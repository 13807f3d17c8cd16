#include "oracles/examine.h"

#include "oracles/verdicts/rerun.h"

static nh_status judge_steps(nh_outcome *out, const nh_runner *runner, nh_error *err)
{
    const nh_program *program = out->trace.program;
    for (int i = 0; i < program->count; i++) {
        nh_finding finding;
        if (!nh_step_is_judged(program->steps[i]))
            continue;
        NH_TRY(nh_judge(&finding, &out->trace, program->steps[i], runner, err));
        NH_TRY(nh_judge_reruns(&finding, &out->trace, runner, err));
        out->tally[finding.verdict]++;
        out->verdicts[i] = finding.verdict;
        out->nearness[i] = finding.nearness;
        out->resolutions[i] = finding.resolution;
        out->is_violated[i] = finding.verdict == NH_VERDICT_VIOLATION;
        if (finding.verdict > NH_VERDICT_SKIPPED) {
            NH_TRY(NH_GROW(out->findings, out->finding_count, out->trace.arena, err));
            out->findings[out->finding_count++] = finding;
        }
    }
    return NH_OK;
}

nh_status nh_examine(nh_outcome *out, const nh_program *program, const nh_runner *runner,
                     nh_depth depth, nh_arena *arena, nh_error *err)
{
    const nh_backend *backend = runner->backend;
    *out = (nh_outcome){.family = backend ? backend->spec.family : NH_FAMILY_REF};
    NH_TRY(NH_NEW(out->verdicts, program->count, arena, err));
    NH_TRY(NH_NEW(out->is_violated, program->count, arena, err));
    NH_TRY(NH_NEW(out->nearness, program->count, arena, err));
    NH_TRY(NH_NEW(out->resolutions, program->count, arena, err));
    NH_TRY(nh_run(&out->trace, program, runner, arena, err));
    if (backend)
        NH_TRY(judge_steps(out, runner, err));
    if (depth >= NH_FOR_EVENTS) {
        NH_TRY(nh_events_find(&out->events, &out->trace, out->is_violated, err));
        out->lead = nh_events_lead(&out->events);
    }
    /* A backend that was found wrong can show no remedy to work, and may not survive a rerun. */
    const bool is_sound = runner->fatality_count == 0 && out->tally[NH_VERDICT_VIOLATION] == 0;
    if (depth >= NH_FOR_REMEDIES && out->lead)
        out->remedy = nh_remedy_find(&out->events, out->lead, is_sound ? runner : NULL);
    return NH_OK;
}

nh_status nh_outcome_find_births(nh_outcome *outcome, nh_error *err)
{
    return nh_events_find_births(&outcome->events, &outcome->trace, outcome->is_violated, err);
}

int nh_outcome_judged(const nh_outcome *outcome)
{
    int judged = 0;
    for (int verdict = 0; verdict < NH_VERDICT_COUNT; verdict++)
        judged += verdict == NH_VERDICT_SKIPPED ? 0 : outcome->tally[verdict];
    return judged;
}
