#include "tests/gpu/rig.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_SECONDS = 300 };

static void release(void *backend)
{
    nh_backend_close(backend);
}

/* No supervisor watches these tests, and a hung kernel must not cost a node's other results. */
void nh_gpu_start_watchdog(void)
{
    signal(SIGALRM, SIG_DFL);
    alarm(MOST_SECONDS);
}

nh_status nh_gpu_try_open(nh_backend **out, const char *suffix)
{
    nh_spec spec;
    nh_gpu_start_watchdog();
    NH_MUST(NH_NEW(*out, 1, &nh_test_arena, &nh_test_error));
    NH_MUST(nh_spec_parse(&spec, nh_label_format("cuda%s", suffix).text, &nh_test_error));
    NH_TRY(nh_backend_open(*out, &spec, &nh_test_error));
    return nh_arena_adopt(&nh_test_arena, *out, release, &nh_test_error);
}

nh_backend *nh_gpu_open(const char *suffix)
{
    nh_backend *backend = NULL;
    NH_MUST(nh_gpu_try_open(&backend, suffix));
    return backend;
}

int nh_gpu_capability(const nh_backend *backend)
{
    const char *architecture = strstr(backend->hardware.text, ", sm_");
    ck_assert_ptr_nonnull(architecture);
    return (int)strtol(architecture + strlen(", sm_"), NULL, 10);
}

const nh_outcome *nh_gpu_examine(nh_backend *backend, const char *text)
{
    nh_outcome *outcome = NULL;
    NH_MUST(NH_NEW(outcome, 1, &nh_test_arena, &nh_test_error));
    NH_MUST(nh_examine(outcome, &nh_test_parse(text)->program, &(nh_runner){.backend = backend},
                       NH_FOR_VERDICTS, &nh_test_arena, &nh_test_error));
    return outcome;
}

const nh_record *nh_gpu_last_record(const nh_outcome *outcome)
{
    int last = outcome->trace.program->count - 1;
    while (!nh_step_is_judged(outcome->trace.program->steps[last]))
        last--;
    return &outcome->trace.records[last];
}

nh_label nh_gpu_complaint(const nh_outcome *outcome)
{
    for (int i = 0; i < outcome->finding_count; i++) {
        const nh_finding *finding = &outcome->findings[i];
        if (finding->verdict != NH_VERDICT_DIVERGENCE)
            return nh_label_format("%s %s (%s) in line %d", nh_verdict_names[finding->verdict],
                                   nh_finding_id(finding, &outcome->trace, outcome->family).text,
                                   finding->reason.explanation ? finding->reason.explanation
                                                               : "unexplained",
                                   finding->step->loc.line);
    }
    return (nh_label){""};
}

void nh_gpu_assert_legal(const nh_outcome *outcome, const char *text)
{
    const nh_label complaint = nh_gpu_complaint(outcome);
    ck_assert_msg(!*complaint.text, "%s of:\n%s", complaint.text, text);
}
