/* Resizing a program, and reducing it under a plain predicate. */
#include <math.h>

#include "fuzz/programs/resize.h"
#include "fuzz/reduce/reduce.h"
#include "tests/support/support.h"

static const char *text_of(const nh_program *program)
{
    const char *text = NULL;
    NH_MUST(nh_program_text(&text, program, NH_DECIMAL, &nh_test_arena, &nh_test_error));
    return text;
}

static const nh_step *last_of(const nh_program *program)
{
    return program->steps[program->count - 1];
}

/* Each resizes the first axis of `x`. */
static const struct {
    const char *why, *before;
    int size;
    bool keep_end;
    const char *after; /* NULL if it is refused */
} resizings[] = {
    {"a list loses its end", "x = tensor([1, 2, 3]); y = -x", 2, false,
     "x = tensor([1, 2]); y = -x"},
    {"or its start", "x = tensor([1, 2, 3]); y = -x", 2, true, "x = tensor([2, 3]); y = -x"},
    {"and grows by repeating", "x = tensor([1, 2]); y = -x", 3, false,
     "x = tensor([1, 2, 1]); y = -x"},
    {"a partner follows", "x = ones([3]); y = x + ones([2, 3])", 5, false,
     "x = ones([5]); y = x + ones([2, 5])"},
    {"a stretched one does not", "x = ones([3]); y = x + ones([3, 1])", 5, false,
     "x = ones([5]); y = x + ones([3, 1])"},
    {"the summed axes match", "x = ones([3]); y = x @ ones([3, 3])", 0, false,
     "x = ones([0]); y = x @ ones([0, 3])"},
    {"through a transpose", "x = ones([3]); y = x @ ones([4, 3]).T", 2, false,
     "x = ones([2]); y = x @ ones([4, 2]).T"},
    {"through a slice", "x = ones([3]); y = x + ones([6])[::2]", 2, false,
     "x = ones([2]); y = x + ones([4])[::2]"},
    {"a position must stay inside", "x = ones([3]); y = -x[2]", 2, false, NULL},
};

START_TEST(a_size_changes_with_all_that_must_match_it)
{
    const nh_case *parsed = nh_test_parse(resizings[_i].before);
    const nh_step *x = NULL;
    nh_program resized;
    NH_MUST(nh_case_find(&x, parsed, "x", &nh_test_error));
    const nh_status status =
        nh_program_resize(&resized, &parsed->program, x, 0, resizings[_i].size,
                          resizings[_i].keep_end, &nh_test_arena, &nh_test_error);
    ck_assert_msg((status == NH_OK) == (resizings[_i].after != NULL), "%s", resizings[_i].why);
    if (status == NH_OK)
        ck_assert_str_eq(text_of(&resized), text_of(&nh_test_parse(resizings[_i].after)->program));
}
END_TEST

static bool ends_with_nan(const char *text)
{
    const nh_arena_mark mark = nh_arena_here(&nh_test_arena);
    const nh_program *program = &nh_test_parse(text)->program;
    nh_trace trace;
    bool has_nan = false;
    NH_MUST(nh_run(&trace, program, &(nh_runner){0}, &nh_test_arena, &nh_test_error));
    const nh_tensor *result = &nh_trace_record(&trace, last_of(program))->result;
    for (int64_t i = 0; i < nh_shape_count(&result->shape); i++)
        has_nan = has_nan || isnan(nh_tensor_number(result, i).value.real);
    nh_arena_rewind(&nh_test_arena, mark);
    return has_nan;
}

static bool sums_33_terms(const char *text)
{
    return nh_shape_count(&last_of(&nh_test_parse(text)->program)->access.terms) >= 33;
}

static bool reads_backwards(const char *text)
{
    return last_of(&nh_test_parse(text)->program)->operands[0]->layout.strides[0] < 0;
}

static nh_answer ask(const char *text, void *predicate)
{
    return (*(bool (**)(const char *))predicate)(text) ? NH_HOLDS : NH_LACKS;
}

static const nh_program *reduced(const char *text, bool (*holds)(const char *), double effort)
{
    const nh_program *program = &nh_test_parse(text)->program;
    nh_program result;
    ck_assert(holds(text));
    NH_MUST(nh_reduce(&result, program, last_of(program), &(nh_property){ask, &holds, effort, 0},
                      &nh_test_arena, &nh_test_error));
    ck_assert_msg(holds(text_of(&result)), "lost in\n%s", text_of(&result));
    return &nh_test_parse(text_of(&result))->program;
}

static const char one_bad_element[] = "unused = ones([9]) * 3\n"
                                      "x = rand([20, 30])\n"
                                      "x[7, 11] = -5.5\n"
                                      "y = sqrt(x * 3 + rand([30], seed=1))\n";

START_TEST(one_bad_element_is_all_that_is_left)
{
    ck_assert_str_eq(text_of(reduced(one_bad_element, ends_with_nan, INFINITY)),
                     text_of(&nh_test_parse("y = sqrt(tensor([[-1]], f32))")->program));
}
END_TEST

START_TEST(a_size_stops_at_its_threshold)
{
    const nh_step *product =
        last_of(reduced("y = randn([7, 100]) @ randn([100, 5])", sums_33_terms, INFINITY));
    ck_assert_int_eq(nh_shape_count(&product->access.terms), 33);
    ck_assert_int_eq(nh_step_element_count(product), 1);
}
END_TEST

static bool has_a_tail_of_7(const char *text)
{
    return nh_shape_count(&last_of(&nh_test_parse(text)->program)->access.terms) % 16 == 7;
}

START_TEST(a_size_keeps_its_remainder)
{
    const nh_step *total = last_of(reduced("y = sum(randn([100007]))", has_a_tail_of_7, INFINITY));
    ck_assert_int_eq(nh_shape_count(&total->access.terms), 7);
}
END_TEST

START_TEST(a_view_stays_if_it_matters)
{
    const nh_program *program = reduced("y = -exp(randn([9]))[::-1]", reads_backwards, INFINITY);
    ck_assert_int_eq(program->count, 3);
    ck_assert_int_le(nh_step_element_count(last_of(program)), 2);
}
END_TEST

static bool has_a_nan_among_many(const char *text)
{
    return nh_step_element_count(last_of(&nh_test_parse(text)->program)) >= 40 &&
           ends_with_nan(text);
}

START_TEST(a_list_that_is_mostly_one_value_is_not_spelt_out)
{
    const char *text = text_of(
        reduced("x = randn([40]); x[17] = inf; y = sin(x)", has_a_nan_among_many, INFINITY));
    ck_assert_msg(strstr(text, "full([40], 0") && strstr(text, "[17] = inf"), "%s", text);
}
END_TEST

START_TEST(with_no_effort_the_program_comes_back_whole)
{
    ck_assert_str_eq(text_of(reduced(one_bad_element, ends_with_nan, 0)),
                     text_of(&nh_test_parse(one_bad_element)->program));
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, a_size_changes_with_all_that_must_match_it, resizings);
    tcase_add_test(tests, one_bad_element_is_all_that_is_left);
    tcase_add_test(tests, a_size_stops_at_its_threshold);
    tcase_add_test(tests, a_size_keeps_its_remainder);
    tcase_add_test(tests, a_view_stays_if_it_matters);
    tcase_add_test(tests, a_list_that_is_mostly_one_value_is_not_spelt_out);
    tcase_add_test(tests, with_no_effort_the_program_comes_back_whole);
}
