/* Times one op inside the library: stopwatch JOB ROUNDS INPUTS FORMULA
 *
 * INPUTS is a case that makes the tensors `a` and perhaps `b`, and is not timed. The jobs are
 *   reference  the reference's run of FORMULA
 *   judge      that, and the verdict on OpenBLAS's result, whose own run is not timed
 *   mpfr       the same function of each element by MPFR alone, at the dtype's precision */
#include <math.h>
#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/case/case.h"
#include "oracles/verdicts/judge.h"

enum { ABSENT = 77 };

typedef struct {
    nh_arena arena;
    nh_named_tensor inputs[2];
    size_t input_count;
    nh_case formula;
    const nh_step *step;
    nh_backend backend;
    nh_runner runner;
    nh_trace on_backend;
} race;

typedef nh_status job(race *it, nh_error *err);

static nh_status make_inputs(race *it, const char *text, nh_error *err)
{
    static const char *const names[] = {"a", "b"};
    nh_case parsed;
    nh_trace trace;
    const nh_step *step = NULL;
    NH_TRY(nh_case_parse(&parsed, text, &(nh_parse_options){0}, &it->arena, err));
    NH_TRY(nh_run(&trace, &parsed.program, &(nh_runner){0}, &it->arena, err));
    for (int k = 0; k < NH_COUNT(names) && nh_case_find(&step, &parsed, names[k], err) == NH_OK;
         k++) {
        nh_snapshot value;
        NH_TRY(nh_trace_read(&value, &trace, step, err));
        it->inputs[it->input_count++] = (nh_named_tensor){names[k], value.tensor};
    }
    return NH_OK;
}

static nh_status parse_formula(race *it, const char *formula, nh_error *err)
{
    const nh_parse_options options = {.inputs = it->inputs, .input_count = it->input_count};
    const nh_label text = nh_label_format("y = %s", formula);
    NH_TRY(nh_case_parse(&it->formula, text.text, &options, &it->arena, err));
    return nh_case_find(&it->step, &it->formula, "y", err);
}

static nh_status run_on_openblas(race *it, nh_error *err)
{
    nh_spec spec;
    NH_TRY(nh_spec_parse(&spec, "openblas", err));
    NH_TRY(nh_backend_open(&it->backend, &spec, err));
    it->runner.backend = &it->backend;
    return nh_run(&it->on_backend, &it->formula.program, &it->runner, &it->arena, err);
}

static nh_status reference(race *it, nh_error *err)
{
    nh_trace trace;
    return nh_run(&trace, &it->formula.program, &(nh_runner){0}, &it->arena, err);
}

static nh_status judge(race *it, nh_error *err)
{
    nh_finding finding;
    NH_TRY(reference(it, err));
    NH_TRY(nh_judge(&finding, &it->on_backend, it->step, &it->runner, err));
    if (finding.verdict != NH_VERDICT_OK)
        return nh_fail(err, NH_BAD_VALUE, "the verdict is %s", nh_verdict_names[finding.verdict]);
    return NH_OK;
}

static nh_status mpfr(race *it, nh_error *err)
{
    const nh_tensor *input = &it->inputs[0].tensor;
    const nh_map *map = nh_step_op(it->step)->map;
    const int64_t count = nh_shape_count(&input->shape);
    float *results = NULL;
    if (!map || it->step->operand_count != 1 || input->dtype != NH_F32)
        return nh_fail(err, NH_BAD_VALUE, "the formula must be one function of an f32 tensor");
    NH_TRY(NH_NEW(results, count, &it->arena, err));
    MPFR_DECL_INIT(x, FLT_MANT_DIG);
    MPFR_DECL_INIT(y, FLT_MANT_DIG);
    for (int64_t i = 0; i < count; i++) {
        mpfr_set_flt(x, ((const float *)input->data)[i], MPFR_RNDN);
        map->exact(y, (mpfr_srcptr[]){x}, MPFR_RNDN);
        results[i] = mpfr_get_flt(y, MPFR_RNDN);
    }
    return NH_OK;
}

static job *job_named(const char *name)
{
    if (strcmp(name, "reference") == 0)
        return reference;
    if (strcmp(name, "judge") == 0)
        return judge;
    return strcmp(name, "mpfr") == 0 ? mpfr : NULL;
}

static nh_status print_best_time(race *it, job *work, long rounds, nh_error *err)
{
    double cpu_seconds = INFINITY;
    double wall_seconds = INFINITY;
    for (long round = 0; round < rounds; round++) {
        const nh_arena_mark mark = nh_arena_here(&it->arena);
        const double wall_start = nh_now();
        const clock_t cpu_start = clock();
        NH_TRY(work(it, err));
        nh_arena_rewind(&it->arena, mark);
        cpu_seconds = fmin(cpu_seconds, (double)(clock() - cpu_start) / CLOCKS_PER_SEC);
        wall_seconds = fmin(wall_seconds, nh_now() - wall_start);
    }
    printf("{\"cpu_seconds\": %.6f, \"wall_seconds\": %.6f}\n", cpu_seconds, wall_seconds);
    return NH_OK;
}

static nh_status run_race(race *it, job *work, char **argv, nh_error *err)
{
    NH_TRY(make_inputs(it, argv[3], err));
    NH_TRY(parse_formula(it, argv[4], err));
    if (work == judge)
        NH_TRY(run_on_openblas(it, err));
    return print_best_time(it, work, strtol(argv[2], NULL, 10), err);
}

int main(int argc, char **argv)
{
    job *work = argc == 5 ? job_named(argv[1]) : NULL;
    if (!work) {
        fputs("usage: stopwatch reference|judge|mpfr ROUNDS INPUTS FORMULA\n", stderr);
        return EXIT_FAILURE;
    }
    race it = {.arena.cap = NH_DEFAULT_MEMORY_CAP};
    nh_error err;
    const nh_status status = run_race(&it, work, argv, &err);
    if (status != NH_OK)
        fprintf(stderr, "stopwatch: %s\n", err.message);
    if (it.runner.backend)
        nh_backend_close(&it.backend);
    nh_arena_clear(&it.arena);
    if (status == NH_UNAVAILABLE)
        return ABSENT;
    return status == NH_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
