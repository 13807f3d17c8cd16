#include "lib/run/transcript.h"

#include <math.h>
#include <stdlib.h>

#include "lib/run/decoy.h"
#include "lib/run/stage.h"

static nh_status add_decoys(nh_repro *repro, nh_backend *backend, const nh_step *step,
                            nh_error *err)
{
    nh_decoys decoys;
    nh_decoys_init(&decoys, step, backend);
    repro->is_decoy = true;
    for (int i = 0; i < NH_DECOY_COUNT; i++) {
        nh_call call;
        repro->label = (nh_label){""};
        NH_TRY(nh_stage_decoy(&call, &backend->stage, decoys.steps[i], NAN, err));
        NH_TRY(backend->driver->transcribe(repro, backend, &call, err));
    }
    return NH_OK;
}

static nh_status add_calls(nh_label *label, nh_repro *repro, const nh_trace *trace,
                           const nh_step *step, nh_error *err)
{
    nh_backend *backend = trace->backend;
    nh_call call;
    NH_TRY(
        nh_stage_call(&call, &backend->stage, step, nh_trace_record(trace, step)->operands, err));
    NH_TRY(backend->driver->transcribe(repro, backend, &call, err));
    *label = repro->label;
    return repro->claim && repro->claim->needs_decoys ? add_decoys(repro, backend, step, err)
                                                      : NH_OK;
}

nh_transcript nh_transcribe(const nh_trace *trace, const nh_step *step, const nh_claim *claim)
{
    nh_transcript transcript = {.c_program = NULL};
    nh_repro repro = {.claim = claim};
    nh_error no_memory;
    const nh_record *record = nh_trace_record(trace, step);
    if (record->arguments)
        transcript.call = nh_label_format("%s(%s)", record->routine, record->arguments);
    if (!trace->backend || !trace->backend->driver->transcribe ||
        nh_repro_open(&repro, &no_memory) != NH_OK)
        return transcript;
    const nh_status status = add_calls(&transcript.call, &repro, trace, step, &no_memory);
    nh_repro_close(&transcript.c_program, &repro, trace->backend->version.text);
    if (status == NH_OK)
        return transcript;
    free(transcript.c_program);
    return (nh_transcript){.c_program = NULL};
}
