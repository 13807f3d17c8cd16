/* What the Check suites share. A suite is one file that defines nh_add_tests. */
#ifndef NH_TESTS_SUPPORT_H
#define NH_TESTS_SUPPORT_H

#include <check.h>

#include "lib/case/case.h"
#include "lib/run/runner.h"

void nh_add_tests(TCase *tests);

/* Fresh for each test. */
extern nh_arena nh_test_arena;
extern nh_error nh_test_error;

/* Fails the test with nh_test_error's message unless `call` succeeds. */
#define NH_MUST(call) nh_test_must(call, __FILE__, __LINE__)
void nh_test_must(nh_status status, const char *file, int line);

/* Adds a test that runs once for each row of `table`, as _i. */
#define NH_ADD_TABLE(tests, test, table) tcase_add_loop_test(tests, test, 0, NH_COUNT(table))

const nh_case *nh_test_parse(const char *text);

/* The value of `name` after the reference has run `text`. */
nh_tensor nh_test_evaluate(const char *text, const char *name);

#endif
