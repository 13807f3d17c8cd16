#include "tests/support/support.h"

#include <stdlib.h>

nh_arena nh_test_arena;
nh_error nh_test_error;

void nh_test_must(nh_status status, const char *file, int line)
{
    if (status != NH_OK)
        ck_abort_msg("%s:%d: status %d at %d:%d: %s", file, line, status, nh_test_error.loc.line,
                     nh_test_error.loc.column, nh_test_error.message);
}

const nh_case *nh_test_parse(const char *text)
{
    nh_case *parsed = NULL;
    NH_MUST(NH_NEW(parsed, 1, &nh_test_arena, &nh_test_error));
    NH_MUST(nh_case_parse(parsed, text, &(nh_parse_options){0}, &nh_test_arena, &nh_test_error));
    return parsed;
}

nh_tensor nh_test_evaluate(const char *text, const char *name)
{
    const nh_case *parsed = nh_test_parse(text);
    const nh_step *step = NULL;
    nh_trace trace;
    nh_snapshot value;
    NH_MUST(nh_run(&trace, &parsed->program, &(nh_runner){0}, &nh_test_arena, &nh_test_error));
    NH_MUST(nh_case_find(&step, parsed, name, &nh_test_error));
    NH_MUST(nh_trace_read(&value, &trace, step, &nh_test_error));
    return value.tensor;
}

static void set_up(void)
{
    nh_test_arena = (nh_arena){.cap = NH_DEFAULT_MEMORY_CAP};
}

static void tear_down(void)
{
    nh_arena_clear(&nh_test_arena);
}

/* Meson keeps the time, so no test here can fail for a slow machine. */
int main(int argc, char **argv)
{
    Suite *suite = suite_create(argc > 0 ? argv[0] : "nanhound");
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, 0);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    nh_add_tests(tests);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    const bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
