#include "fuzz/campaign/fixed.h"

#include <math.h>

#include "fuzz/campaign/findings.h"
#include "fuzz/campaign/search_triage.h"

enum { PROCESSES_TO_BE_FIXED = 3, FEWEST_IN_EACH = 20, MOST_IN_EACH = 2000 };

/* A changed fault is not a fixed one, so the repro must draw no finding as bad. */
static bool is_clear(const json_t *run, const json_t *finding)
{
    if (nh_finding_is_event(finding))
        return run && !nh_event_recurs(run, finding);
    NH_JSON_EACH(other, run, "findings") {
        if (nh_json_is(other, "verdict", nh_json_string(finding, "verdict")) ||
            nh_json_is(other, "verdict", "violation"))
            return false;
    }
    return nh_json_integer(run, "judged") > 0;
}

/* A race may have replayed by luck, so one clear run is not enough. One that first failed to replay
 * has an interval, and gets 20 of those as far as that is quick. */
static int replays_in_each(const json_t *finding)
{
    if (nh_verdict_of(finding) < NH_VERDICT_SUSPECT)
        return 1;
    const double wanted =
        (double)nh_finding_interval(finding) * NH_INTERVALS_TO_BE_FIXED / PROCESSES_TO_BE_FIXED;
    return (int)fmin(fmax(ceil(wanted), FEWEST_IN_EACH), MOST_IN_EACH);
}

bool nh_repro_is_fixed(const nh_triage *triage, const json_t *finding)
{
    const char *id = nh_finding_is_event(finding) ? NULL : nh_json_string(finding, "id");
    const nh_reduction_goal goal =
        nh_triage_goal(triage, id, nh_json_is(finding, "oracle", "hang"));
    nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
    const char *text = NULL;
    nh_path folder;
    nh_error ignored; /* what cannot be replayed is not known to be fixed */
    bool is_fixed = nh_finding_path(&folder, triage->store, finding, "", &ignored) == NH_OK &&
                    nh_finding_read_repro(&text, triage->store, finding, &arena, &ignored) == NH_OK;
    const int each = replays_in_each(finding);
    for (int i = 0; is_fixed && i < PROCESSES_TO_BE_FIXED * each; i++) {
        if (i % each == 0)
            nh_worker_retire(triage->worker);
        json_t *run = nh_goal_run(&goal, text, folder.text);
        is_fixed = is_clear(run, finding);
        json_decref(run);
    }
    nh_arena_clear(&arena);
    return is_fixed;
}
