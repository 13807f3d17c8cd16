/* Learning which calls end the process, so that a campaign stops making those and no others.
 *
 * Each call of a routine that has crashed or hung is described by features: its sizes, strides and
 * classes of value. A rule is what some fatal calls have in common and no surviving call has. Calls
 * that match a rule are spared, but for a rare one that checks the rule. Nothing here reads a
 * clock, and it is plain data, so that it can pass from each process to the next. */
#ifndef NH_FUZZ_HARNESS_CRASH_FILTER_H
#define NH_FUZZ_HARNESS_CRASH_FILTER_H

#include "fuzz/harness/call_features.h"
#include "lib/run/runner.h"

enum { NH_MOST_CRASHING_ROUTINES = 64, NH_MOST_RULES = 16, NH_FATAL_KEPT = 64, NH_SAFE_KEPT = 256 };

/* A call matches if it has these values wherever `matters` is set. */
typedef struct {
    nh_call_features values, matters;
} nh_crash_rule;

typedef struct {
    nh_op op;
    char routine[sizeof((nh_watch *)0)->routine];
    nh_call_features fatal[NH_FATAL_KEPT], safe[NH_SAFE_KEPT];
    int64_t fatal_count, safe_count; /* ever */
    nh_crash_rule rules[NH_MOST_RULES];
    int rule_count;

    int64_t calls, calm_since, matches; /* made or spared */
    int64_t check_odds;                 /* one in so many matching calls is made all the same */
    int64_t odds; /* the same for all other calls; 1 unless no rule explains the ends */
} nh_crashing_routine;

/* Starts zeroed. */
typedef struct {
    nh_crashing_routine list[NH_MOST_CRASHING_ROUTINES];
    int count;

    /* The latest call, if it is of a routine in the list and its fate is not yet known. */
    bool is_pending, is_check;
    int pending_routine;
    nh_call_features pending;
} nh_crash_filter;

/* Before each call. That there is one also tells that the call before it survived. */
bool nh_crash_filter_spare(nh_crash_filter *filter, const nh_step *step, const nh_record *record);

/* The process ended in the call that `watch` shows. */
void nh_crash_filter_learn(nh_crash_filter *filter, const nh_watch *watch);

/* The process ended for another reason, so its latest call tells nothing. */
static inline void nh_crash_filter_forget_call(nh_crash_filter *filter)
{
    filter->is_pending = false;
}

#endif
