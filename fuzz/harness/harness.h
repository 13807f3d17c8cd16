/* What the fuzzing harness shares with its supervisor.
 *
 * The supervisor's one message is {"backend", "settings", "runs", "skips_corpus", "avoided"}, the
 * last an object whose keys are the IDs of hangs that must not be run into again. The harness sends
 * {"candidate": a program's text, "id"} for a finding that it wants replayed, {"ledger"} from time
 * to time and at its end, and {"declined": why} if it cannot start. */
#ifndef NH_FUZZ_HARNESS_H
#define NH_FUZZ_HARNESS_H

#include "fuzz/programs/scope.h"
#include "lib/run/runner.h"

/* The harness is supervised if its first argument is this; libFuzzer ignores it. */
#define NH_SUPERVISED_FLAG "--supervised"

typedef struct {
    nh_watch watch;
    atomic_bool stop;                       /* set by the supervisor */
    atomic_llong programs, judged, skipped; /* of this process; replays of the corpus aside */
    bool wants_restart;                     /* it ended because its backend may be spoilt */
    nh_op op;                               /* of the latest call */
    char routine[32];
    char text[NH_FUZZ_MAX_TEXT + 1]; /* of the program being run */
} nh_harness_state;

/* libFuzzer's interface, which driver.c also calls. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *parent, size_t parent_size, const uint8_t *donor,
                                 size_t donor_size, uint8_t *data, size_t max_size, unsigned seed);

#endif
