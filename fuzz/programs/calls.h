/* What a campaign's corpus keeps a case for. A vendor's library gives no code coverage, only the
 * routine that it was called by. Finer classes, of layouts, sizes, values and rounding errors, find
 * faults no sooner: docs/generation.md has the figures. */
#ifndef NH_FUZZ_PROGRAMS_CALLS_H
#define NH_FUZZ_PROGRAMS_CALLS_H

#include "lib/evaluate/trace.h"

enum { NH_NO_CALL_CLASS, NH_CALL_CLASSES = 1 << 15 };

/* A hash of the last op, which is the one that mutation changes, with its routine and the dtypes of
 * its first operand and its result. A program has none if the backend skipped that op, or if its
 * `cost` is too high for a corpus entry. */
int nh_call_class(const nh_trace *trace, double cost);

#endif
