/* How a backend called its library for one step of a trace. The library is not called again, so
 * this serves a step that crashed too. */
#ifndef NH_RUN_TRANSCRIPT_H
#define NH_RUN_TRANSCRIPT_H

#include "lib/backends/repro/repro.h"
#include "lib/evaluate/trace.h"

typedef struct {
    nh_label call;   /* the routine and its arguments; empty if the backend does not tell */
    char *c_program; /* for the caller to free; NULL without a claim, or if it would be too long */
} nh_transcript;

/* `claim` may be NULL. Without the memory, the transcript is empty. */
nh_transcript nh_transcribe(const nh_trace *trace, const nh_step *step, const nh_claim *claim);

#endif
