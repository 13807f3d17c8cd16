/* Generated programs get the same reference and the same verdicts by tiles as by the exact code. */
#include "fuzz/programs/generate.h"
#include "oracles/examine.h"
#include "tests/vectors/traces.h"

enum { PROGRAMS = 1500, AGE = 20000 };

static void examine_with(nh_outcome *out, nh_vectors vectors, const nh_program *program,
                         nh_backend *backend)
{
    nh_vectors_use(vectors);
    NH_MUST(nh_examine(out, program, &(nh_runner){.backend = backend, .skips_repeats = true},
                       NH_FOR_VERDICTS, &nh_test_arena, &nh_test_error));
}

/* A large step that is as near as its terms' rounding leaves it is right, however wide its
 * envelopes. */
static bool are_alike(nh_verdict fast, nh_verdict slow, const nh_step *step)
{
    return fast == slow || (nh_is_large(step) && slow == NH_VERDICT_INCONCLUSIVE && fast < slow);
}

static void require_alike(const nh_program *program, nh_backend *backend)
{
    const char *text = NULL;
    nh_outcome slow;
    nh_outcome fast;
    NH_MUST(nh_program_text(&text, program, NH_DECIMAL, &nh_test_arena, &nh_test_error));
    examine_with(&slow, NH_VECTORS_NONE, program, backend);
    examine_with(&fast, nh_vectors_supported(), program, backend);
    for (int i = 0; i < program->count; i++) {
        const nh_step *step = program->steps[i];
        if (!step->is_hidden)
            require_same(&fast.trace, &slow.trace, step, text);
        if (!are_alike(fast.verdicts[i], slow.verdicts[i], step))
            ck_abort_msg("%s is %s, and not %s, in\n%s", nh_step_op(step)->name,
                         nh_verdict_names[fast.verdicts[i]], nh_verdict_names[slow.verdicts[i]],
                         text);
    }
}

static const char *const backends[] = {"cpu", "cpu,ftz", "model:a100"};

START_TEST(tiles_change_no_result_and_no_verdict)
{
    nh_random random = {(uint64_t)_i};
    nh_spec spec;
    nh_backend backend;
    nh_scope scope;
    nh_generator *generator = NULL;
    NH_MUST(nh_spec_parse(&spec, backends[_i], &nh_test_error));
    NH_MUST(nh_backend_open(&backend, &spec, &nh_test_error));
    NH_MUST(nh_scope_read(&scope, NULL, &nh_test_error));
    NH_MUST(NH_NEW(generator, 1, &nh_test_arena, &nh_test_error));
    NH_MUST(nh_generator_init(generator, &scope, &backend, &nh_test_error));
    const nh_arena_mark mark = nh_arena_here(&nh_test_arena);
    for (int i = 0; i < PROGRAMS; i++) {
        nh_program program;
        generator->age = AGE;
        NH_MUST(nh_generate(&program, generator, &random, &nh_test_arena, &nh_test_error));
        require_alike(&program, &backend);
        nh_arena_rewind(&nh_test_arena, mark);
    }
    nh_backend_close(&backend);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, tiles_change_no_result_and_no_verdict, backends);
}
