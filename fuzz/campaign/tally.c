#include "fuzz/campaign/tally.h"

#include <math.h>

#include "oracles/kernels.h"

enum { MOST_POINTS = 200, DEEPEST_TALLY = 2, MOST_REASONS = 64 };

/* Whole numbers are counts. The other numbers in a tally are maxima. */
static void add_member(json_t *total, const char *key, const json_t *part, int depth)
{
    const char *inner_key = NULL;
    json_t *inner = NULL;
    if (json_is_integer(part))
        nh_json_add(total, key, json_integer_value(part));
    if (json_is_real(part))
        json_object_set_new(
            total, key,
            json_real(fmax(json_real_value(part), json_number_value(json_object_get(total, key)))));
    if (depth == DEEPEST_TALLY)
        return;
    json_object_foreach((json_t *)part, inner_key, inner) {
        add_member(nh_json_child(total, key), inner_key, inner, depth + 1);
    }
}

/* A backend may word each refusal anew, so only the first reasons are kept. */
static void add_refusals(json_t *total, json_t *refusals)
{
    const char *reason = NULL;
    json_t *count = NULL;
    json_object_foreach(refusals, reason, count) {
        json_t *kept = nh_json_child(total, "refusals");
        if (json_object_size(kept) < MOST_REASONS || json_object_get(kept, reason))
            nh_json_add(kept, reason, json_integer_value(count));
    }
}

void nh_tally_add(json_t *total, const json_t *part)
{
    static const char *const keys[] = {"programs",       "judged",      "skipped",  "spared",
                                       "abandoned",      "restarts",    "renewals", "slow_calls",
                                       "families",       "unconfirmed", "ops",      "worst_ulps",
                                       "worst_nearness", "routines"};
    for (int i = 0; i < NH_COUNT(keys); i++)
        add_member(total, keys[i], json_object_get(part, keys[i]), 0);
    add_refusals(total, json_object_get(part, "refusals"));
    if (json_object_get(part, "kernels"))
        nh_kernels_add(nh_json_child(total, "kernels"), json_object_get(part, "kernels"));
}

/* Points lie at least a hundredth of the programs apart, and each new finding has one. A full
 * history loses every second point. */
void nh_tally_note_progress(nh_store *store, bool is_last)
{
    json_t *campaign = store->campaign;
    if (!json_is_array(json_object_get(campaign, "history")))
        json_object_set_new(campaign, "history", json_array());
    json_t *history = json_object_get(campaign, "history");
    const json_t *last = json_array_get(history, json_array_size(history) - 1);
    const int64_t programs = nh_json_integer(campaign, "programs");
    const int64_t findings = (int64_t)json_object_size(store->findings);
    if (!is_last && findings == nh_json_integer(last, "findings") &&
        programs - nh_json_integer(last, "programs") <= programs / (MOST_POINTS / 2))
        return;
    for (size_t i = json_array_size(history) >= MOST_POINTS ? 1 : SIZE_MAX;
         i < json_array_size(history); i++)
        json_array_remove(history, i);
    json_array_append_new(history, json_pack("{s:O, s:I, s:O, s:I, s:I}", "seconds",
                                             json_object_get(campaign, "seconds"), "programs",
                                             (json_int_t)programs, "judged",
                                             json_object_get(campaign, "judged"), "findings",
                                             (json_int_t)findings, "origins",
                                             (json_int_t)json_object_size(store->origins)));
}
