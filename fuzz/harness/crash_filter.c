#include "fuzz/harness/crash_filter.h"

enum {
    FIRST_CHECK_ODDS = 64,
    CHECK_ODDS_GROWTH = 4,

    /* Widening with few safe calls to check it spares nearly all, so it waits until chance could
     * not explain their absence. */
    LEAST_SAFE_TO_WIDEN = 16,
    LEAST_FATAL_TO_WIDEN = 24,

    /* A routine that still ends the process after so many lessons, and within so many calls, is
     * called ever less often: its ends follow no feature that we know. A long calm undoes that. */
    ENOUGH_LESSONS = 48,
    BEARABLE_GAP = 20000,
    LONG_CALM = 4 * BEARABLE_GAP,
};
static const int64_t most_odds = INT64_C(1) << 40;

static int kept(int64_t count, int capacity)
{
    return count < capacity ? (int)count : capacity;
}

static bool matches(const nh_crash_rule *rule, const nh_call_features *call)
{
    for (int w = 0; w < NH_FEATURE_WORDS; w++) {
        if ((rule->values.words[w] ^ call->words[w]) & rule->matters.words[w])
            return false;
    }
    return true;
}

static bool spares_a_safe_call(const nh_crashing_routine *crashing, const nh_crash_rule *rule)
{
    for (int i = 0; i < kept(crashing->safe_count, NH_SAFE_KEPT); i++) {
        if (matches(rule, &crashing->safe[i]))
            return true;
    }
    return false;
}

/* Joins the first rule that can take the call in, or else starts one of its own. */
static void cover(nh_crashing_routine *crashing, const nh_call_features *fatal)
{
    for (int r = 0; r < crashing->rule_count; r++) {
        nh_crash_rule joint = crashing->rules[r];
        for (int w = 0; w < NH_FEATURE_WORDS; w++)
            joint.matters.words[w] &= ~(joint.values.words[w] ^ fatal->words[w]);
        if (!spares_a_safe_call(crashing, &joint)) {
            crashing->rules[r] = joint;
            return;
        }
    }
    nh_crash_rule own = {.values = *fatal};
    memset(&own.matters, 0xFF, sizeof own.matters);
    if (crashing->rule_count < NH_MOST_RULES && !spares_a_safe_call(crashing, &own))
        crashing->rules[crashing->rule_count++] = own;
}

/* That the fatal calls so far held no NaN, like most calls, is no part of the cause. Waiting for a
 * fatal call with each rare feature would cost a restart apiece. */
static void drop_usual_features(const nh_crashing_routine *crashing, nh_crash_rule *rule)
{
    const int safe = kept(crashing->safe_count, NH_SAFE_KEPT);
    for (int w = 0; w < NH_FEATURE_WORDS; w++) {
        for (uint64_t bit = 1; bit != 0; bit <<= 1) {
            int unlike = 0;
            for (int i = 0; i < safe; i++)
                unlike += ((crashing->safe[i].words[w] ^ rule->values.words[w]) & bit) != 0;
            nh_crash_rule wider = *rule;
            wider.matters.words[w] &= ~bit;
            if (4 * unlike <= safe && (rule->matters.words[w] & bit) &&
                !spares_a_safe_call(crashing, &wider))
                *rule = wider;
        }
    }
}

static void make_rules(nh_crashing_routine *crashing)
{
    const bool has_evidence = crashing->safe_count >= LEAST_SAFE_TO_WIDEN ||
                              crashing->fatal_count >= LEAST_FATAL_TO_WIDEN;
    crashing->rule_count = 0;
    for (int i = 0; i < kept(crashing->fatal_count, NH_FATAL_KEPT); i++)
        cover(crashing, &crashing->fatal[i]);
    for (int r = 0; has_evidence && r < crashing->rule_count; r++)
        drop_usual_features(crashing, &crashing->rules[r]);
}

static void note_survival(nh_crash_filter *filter)
{
    nh_crashing_routine *crashing = &filter->list[filter->pending_routine];
    crashing->safe[crashing->safe_count++ % NH_SAFE_KEPT] = filter->pending;
    if (filter->is_check) {
        crashing->check_odds = FIRST_CHECK_ODDS;
        make_rules(crashing);
    }
    if (crashing->odds > 1 && crashing->calls - crashing->calm_since > LONG_CALM) {
        crashing->odds /= 2;
        crashing->calm_since = crashing->calls;
    }
    filter->is_pending = false;
}

static nh_crashing_routine *find(nh_crash_filter *filter, nh_op op, const char *routine)
{
    for (nh_crashing_routine *crashing = filter->list; crashing < filter->list + filter->count;
         crashing++) {
        if (crashing->op == op &&
            strncmp(crashing->routine, routine, sizeof crashing->routine - 1) == 0)
            return crashing;
    }
    return NULL;
}

bool nh_crash_filter_spare(nh_crash_filter *filter, const nh_step *step, const nh_record *record)
{
    if (filter->is_pending)
        note_survival(filter);
    nh_crashing_routine *crashing = find(filter, step->op, record->routine);
    if (!crashing)
        return false;
    filter->pending = nh_call_features_of(step, record->operands);
    filter->pending_routine = (int)(crashing - filter->list);
    filter->is_check = false;
    for (int r = 0; r < crashing->rule_count; r++)
        filter->is_check |= matches(&crashing->rules[r], &filter->pending);
    crashing->calls++;
    filter->is_pending = filter->is_check ? ++crashing->matches % crashing->check_odds == 0
                                          : crashing->calls % crashing->odds == 0;
    return !filter->is_pending;
}

void nh_crash_filter_learn(nh_crash_filter *filter, const nh_watch *watch)
{
    nh_crashing_routine *crashing = find(filter, watch->op, watch->routine);
    if (!crashing && filter->count < NH_MOST_CRASHING_ROUTINES) {
        crashing = &filter->list[filter->count++];
        *crashing =
            (nh_crashing_routine){.op = watch->op, .check_odds = FIRST_CHECK_ODDS, .odds = 1};
        memcpy(crashing->routine, watch->routine, sizeof crashing->routine);
    } else if (crashing && filter->is_pending) {
        crashing->fatal[crashing->fatal_count++ % NH_FATAL_KEPT] = filter->pending;
        if (filter->is_check && crashing->check_odds < most_odds)
            crashing->check_odds *= CHECK_ODDS_GROWTH;
        if (!filter->is_check && crashing->fatal_count > ENOUGH_LESSONS &&
            crashing->odds < most_odds && crashing->calls - crashing->calm_since < BEARABLE_GAP)
            crashing->odds *= 2;
        crashing->calm_since = crashing->calls;
        make_rules(crashing);
    }
    filter->is_pending = false;
}
