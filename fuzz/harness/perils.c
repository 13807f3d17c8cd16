#include "fuzz/harness/perils.h"

enum {
    FIRST_CHECK_ODDS = 64,
    CHECK_ODDS_GROWTH = 4,

    /* Widening with few safe calls to check it spares nearly all, so it waits until chance could
     * not explain their absence. */
    LEAST_SAFE_TO_WIDEN = 16,
    LEAST_FATAL_TO_WIDEN = 24,

    /* A routine that still ends the process after so many lessons, and within so many calls, is
     * called ever less often: its ends follow no trait that we know. A long calm undoes that. */
    ENOUGH_LESSONS = 48,
    BEARABLE_GAP = 20000,
    LONG_CALM = 4 * BEARABLE_GAP,
};
static const int64_t most_odds = INT64_C(1) << 40;

static int kept(int64_t count, int capacity)
{
    return count < capacity ? (int)count : capacity;
}

static bool matches(const nh_peril_rule *rule, const nh_traits *call)
{
    for (int w = 0; w < NH_TRAIT_WORDS; w++) {
        if ((rule->values.words[w] ^ call->words[w]) & rule->matters.words[w])
            return false;
    }
    return true;
}

static bool spares_a_safe_call(const nh_peril *peril, const nh_peril_rule *rule)
{
    for (int i = 0; i < kept(peril->safe_count, NH_SAFE_KEPT); i++) {
        if (matches(rule, &peril->safe[i]))
            return true;
    }
    return false;
}

/* Joins the first rule that can take the call in, or else starts one of its own. */
static void cover(nh_peril *peril, const nh_traits *fatal)
{
    for (int r = 0; r < peril->rule_count; r++) {
        nh_peril_rule joint = peril->rules[r];
        for (int w = 0; w < NH_TRAIT_WORDS; w++)
            joint.matters.words[w] &= ~(joint.values.words[w] ^ fatal->words[w]);
        if (!spares_a_safe_call(peril, &joint)) {
            peril->rules[r] = joint;
            return;
        }
    }
    nh_peril_rule own = {.values = *fatal};
    memset(&own.matters, 0xFF, sizeof own.matters);
    if (peril->rule_count < NH_MOST_RULES && !spares_a_safe_call(peril, &own))
        peril->rules[peril->rule_count++] = own;
}

/* That the fatal calls so far held no NaN, like most calls, is no part of the cause. Waiting for a
 * fatal call with each rare trait would cost a restart apiece. */
static void drop_usual_traits(const nh_peril *peril, nh_peril_rule *rule)
{
    const int safe = kept(peril->safe_count, NH_SAFE_KEPT);
    for (int w = 0; w < NH_TRAIT_WORDS; w++) {
        for (uint64_t bit = 1; bit != 0; bit <<= 1) {
            int unlike = 0;
            for (int i = 0; i < safe; i++)
                unlike += ((peril->safe[i].words[w] ^ rule->values.words[w]) & bit) != 0;
            nh_peril_rule wider = *rule;
            wider.matters.words[w] &= ~bit;
            if (4 * unlike <= safe && (rule->matters.words[w] & bit) &&
                !spares_a_safe_call(peril, &wider))
                *rule = wider;
        }
    }
}

static void make_rules(nh_peril *peril)
{
    const bool has_evidence =
        peril->safe_count >= LEAST_SAFE_TO_WIDEN || peril->fatal_count >= LEAST_FATAL_TO_WIDEN;
    peril->rule_count = 0;
    for (int i = 0; i < kept(peril->fatal_count, NH_FATAL_KEPT); i++)
        cover(peril, &peril->fatal[i]);
    for (int r = 0; has_evidence && r < peril->rule_count; r++)
        drop_usual_traits(peril, &peril->rules[r]);
}

static void note_survival(nh_perils *perils)
{
    nh_peril *peril = &perils->list[perils->pending_peril];
    peril->safe[peril->safe_count++ % NH_SAFE_KEPT] = perils->pending;
    if (perils->is_check) {
        peril->check_odds = FIRST_CHECK_ODDS;
        make_rules(peril);
    }
    if (peril->odds > 1 && peril->calls - peril->calm_since > LONG_CALM) {
        peril->odds /= 2;
        peril->calm_since = peril->calls;
    }
    perils->is_pending = false;
}

static nh_peril *find(nh_perils *perils, nh_op op, const char *routine)
{
    for (nh_peril *peril = perils->list; peril < perils->list + perils->count; peril++) {
        if (peril->op == op && strncmp(peril->routine, routine, sizeof peril->routine - 1) == 0)
            return peril;
    }
    return NULL;
}

bool nh_perils_spare(nh_perils *perils, const nh_step *step, const nh_record *record)
{
    if (perils->is_pending)
        note_survival(perils);
    nh_peril *peril = find(perils, step->op, record->routine);
    if (!peril)
        return false;
    perils->pending = nh_traits_of(step, record->operands);
    perils->pending_peril = (int)(peril - perils->list);
    perils->is_check = false;
    for (int r = 0; r < peril->rule_count; r++)
        perils->is_check |= matches(&peril->rules[r], &perils->pending);
    peril->calls++;
    perils->is_pending = perils->is_check ? ++peril->matches % peril->check_odds == 0
                                          : peril->calls % peril->odds == 0;
    return !perils->is_pending;
}

void nh_perils_learn(nh_perils *perils, const nh_watch *watch)
{
    nh_peril *peril = find(perils, watch->op, watch->routine);
    if (!peril && perils->count < NH_MOST_PERILS) {
        peril = &perils->list[perils->count++];
        *peril = (nh_peril){.op = watch->op, .check_odds = FIRST_CHECK_ODDS, .odds = 1};
        memcpy(peril->routine, watch->routine, sizeof peril->routine);
    } else if (peril && perils->is_pending) {
        peril->fatal[peril->fatal_count++ % NH_FATAL_KEPT] = perils->pending;
        if (perils->is_check && peril->check_odds < most_odds)
            peril->check_odds *= CHECK_ODDS_GROWTH;
        if (!perils->is_check && peril->fatal_count > ENOUGH_LESSONS && peril->odds < most_odds &&
            peril->calls - peril->calm_since < BEARABLE_GAP)
            peril->odds *= 2;
        peril->calm_since = peril->calls;
        make_rules(peril);
    }
    perils->is_pending = false;
}
