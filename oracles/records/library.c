#include "oracles/records/library.h"

#include <stdlib.h>

#include "lib/run/transcript.h"

/* `allowed` has room for an envelope's spans. */
static void claim_element(nh_claim *claim, nh_interval *allowed, const nh_record *results,
                          const nh_finding *finding)
{
    const nh_envelope *envelope = &finding->envelope;
    for (int i = 0; i < envelope->count; i++)
        allowed[i] = (nh_interval){(double)envelope->spans[i].low, (double)envelope->spans[i].high};
    claim->allowed = allowed;
    claim->allowed_count = envelope->count;
    claim->needs_decoys = results->rerun.wrong != NULL;
    claim->result = claim->needs_decoys ? results->rerun.wrong : &results->result;
    claim->element = finding->index;
    claim->right = nh_element_label(&results->reference, finding->index);
    if (strcmp(claim->right.text, finding->allowed.text) != 0)
        nh_label_append(&claim->right, " (allowed: %s)", finding->allowed.text);
}

void nh_record_library_call(json_t *record, const nh_trace *trace, const nh_finding *finding,
                            bool with_program)
{
    const nh_record *results = nh_trace_record(trace, finding->step);
    const nh_label title = nh_label_format("%s %s", results->routine, finding->reason.title);
    nh_interval allowed[NH_MAX_SPANS];
    nh_claim claim = {.title = title.text,
                      .explanation = nh_json_string(record, "explanation"),
                      .fault = results->fault};
    if (with_program && claim.fault == NH_NO_FAULT)
        claim_element(&claim, allowed, results, finding);
    const nh_transcript transcript =
        nh_transcribe(trace, finding->step, with_program ? &claim : NULL);
    if (*transcript.call.text)
        json_object_set_new(record, "library_call", nh_json_text(transcript.call.text));
    if (transcript.c_program)
        json_object_set_new(record, "c_program", nh_json_text(transcript.c_program));
    free(transcript.c_program);
}

void nh_record_exports(json_t *record, const nh_backend *backend)
{
    if (backend->export_count == 0)
        return;
    json_t *exports = json_object();
    json_t *uncalled = json_array();
    for (int i = 0; i < backend->export_count; i++) {
        const nh_exported *it = &backend->exports[i];
        if (!json_object_get(exports, it->kind))
            json_object_set_new(exports, it->kind, json_array());
        json_array_append_new(it->routine ? json_object_get(exports, it->kind) : uncalled,
                              json_string(it->routine ? it->routine : it->kind));
    }
    json_object_set_new(record, "exports", exports);
    json_object_set_new(record, "uncalled", uncalled);
}
