/* What the fuzzing harness shares with its supervisor.
 *
 * The supervisor starts with {"backend", "settings", "corpus", "seen", "runs", "age", "settled",
 * "error_sizes"}. The last two are by ID, and tell what need not be offered again. The harness
 * sends:
 *   {"candidate": an ID, "record"} for a finding in its current program, and then waits
 *       for {"settled": a flag};
 *   {"statistics"} from time to time and at its end;
 *   {"warning": text}; and as its last word {"declined": why} or {"failed": why}. */
#ifndef NH_FUZZ_HARNESS_H
#define NH_FUZZ_HARNESS_H

#include "fuzz/harness/corpus.h"
#include "fuzz/harness/crash_filter.h"
#include "fuzz/harness/history.h"
#include "fuzz/programs/scope.h"

/* The harness is supervised if its first argument is this; libFuzzer ignores it. */
#define NH_SUPERVISED_FLAG "--supervised"

/* What each process of a job leaves to the next. */
typedef struct {
    nh_crash_filter crash_filter;
    nh_corpus_memory corpus;
} nh_carried_state;

typedef struct {
    nh_watch watch;
    atomic_bool stop;       /* set by the supervisor */
    atomic_bool has_loaded; /* its backend */

    /* Of this process; replays of the corpus aside. The skipped steps include the spared ones. */
    atomic_llong programs, judged, skipped, spared;

    bool wants_restart;              /* it ended because its backend may be spoilt */
    bool wants_renewal;              /* it ended to free its memory */
    char text[NH_FUZZ_MAX_TEXT + 1]; /* of the program being run */
    double cost;                     /* of that program */
    int op_steps[NH_FUZZ_MAX_STEPS]; /* the index that each of its ops has in this process */
    int op_count;
    nh_history history; /* of those before it */
    nh_carried_state carried;
} nh_harness_state;

/* libFuzzer's interface, which driver.c also calls. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *parent, size_t parent_size, const uint8_t *donor,
                                 size_t donor_size, uint8_t *data, size_t max_size, unsigned seed);

#endif
