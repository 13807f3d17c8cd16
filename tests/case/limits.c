/* Each limit lets its last value pass and names itself at the next; memory may run out anywhere. */
#include "tests/support/support.h"

/* clang-format off */
/* The text is `head`, `opening` and `closing` some times each around `middle`, and `tail`. */
typedef struct { const char *head, *opening, *middle, *closing, *tail; int most; const char *cause; } limit;

static const limit limits[] = {
    {"y = ",              "(",    "1", ")",     "",   NH_MAX_NESTING,   "nesting 200"},
    {"y = ",              "[",    "1", "]",     "",   NH_MAX_NESTING,   "nesting 200"},
    {"y = ",              "abs(", "1", ")",     "",   NH_MAX_NESTING,   "nesting 200"},
    {"x = ones(1); y = ", "x.add_(", "1", ")",  "",   NH_MAX_NESTING,   "nesting 200"},
    {"a = [0]; y = ",     "a[",   "0", "]",     "",   NH_MAX_NESTING,   "nesting 200"},
    {"y = ",              "-",    "1", "",      "",   NH_MAX_NESTING,   "nesting 200"},
    {"y = ",              "1 ** ", "1", "",     "",   NH_MAX_NESTING,   "nesting 200"},
    {"y = ",   "1 if True else ", "1", "",      "",   NH_MAX_NESTING,   "nesting 200"},
    {"a = 0\n",      "a = [a]\n", "",  "",      "",   NH_MAX_NESTING,   "nesting 200"},
    {"a = 0\n",   "a = [a, a]\n", "",  "",      "",   24,               "16777216 items"},
    {"y = tensor(",       "[",    "1", "]",     ")",  NH_MAX_RANK,      "rank 8"},
    {"y = zeros([",       "1,",   "",  "",      "])", NH_MAX_RANK,      "rank 8"},
    {"y = ones([])",      "[None]", "", "",     "",   NH_MAX_RANK,      "rank 8"},
    {"x = ones([]); x",   "+1",   "",  "",      "",   NH_MAX_STEPS - 1, "100000 steps"},
    {"",           "################", "", "",  "",   NH_MAX_CASE_BYTES / 16, "16 MiB"},
};

static const char *const too_large[] = {
    "y = zeros([100000, 100000])",
    "y = zeros([4611686018427387904, 4611686018427387904])",
    "y = arange(1, 1e18)",
    "y = linspace(0, 1, 1000000000000)",
    "y = eye(4611686018427387904)",
    "y = [0, 1] * 9223372036854775807",
    "y = ones([1]).expand(1000000, 1000000) + 1",
};

static const char busy_case[] =
    "import torch as t\n"
    "a, b = tensor([[1, 2], [3, 4]], f16), arange(1, 3)\n"
    "c = softmax(a.T.reshape(-1), 0) + eye(4).triu()[0] + tensor([0] * 4)\n"
    "a[0, ::-1] += b.unsqueeze(0)[0]; a.mul_(2)\n"
    "d = a + c\n"
    "expect error shape\n"
    "print('a', f'{a=} {b.shape}')\n"
    "expect a traces to b because overflow on \"cpu\"\n";
/* clang-format on */

static nh_status parse(nh_case *out, const char *bytes, nh_arena *arena, nh_error *err)
{
    const char *text = NULL;
    NH_TRY(nh_case_decode(&text, nh_word_of(bytes), arena, err));
    return nh_case_parse(out, text, &(nh_parse_options){0}, arena, err);
}

static nh_status parse_repeated(const limit *form, int count, nh_error *err)
{
    const nh_arena_mark mark = nh_arena_here(&nh_test_arena);
    const size_t repeated = (strlen(form->opening) + strlen(form->closing)) * (size_t)count;
    char *text = NULL;
    NH_MUST(NH_NEW(text, (int64_t)(repeated + sizeof(nh_label)), &nh_test_arena, &nh_test_error));
    char *end = stpcpy(text, form->head);
    for (int i = 0; i < count; i++)
        end = stpcpy(end, form->opening);
    end = stpcpy(end, form->middle);
    for (int i = 0; i < count; i++)
        end = stpcpy(end, form->closing);
    stpcpy(end, form->tail);
    nh_case parsed;
    const nh_status status = parse(&parsed, text, &nh_test_arena, err);
    nh_arena_rewind(&nh_test_arena, mark);
    return status;
}

START_TEST(a_limit_is_exact)
{
    nh_error err = {0};
    NH_MUST(parse_repeated(&limits[_i], limits[_i].most, &nh_test_error));
    const nh_status status = parse_repeated(&limits[_i], limits[_i].most + 1, &err);
    ck_assert_msg(status == NH_TOO_LARGE && strstr(err.message, limits[_i].cause),
                  "%s: status %d: %s", limits[_i].opening, status, err.message);
}
END_TEST

START_TEST(a_huge_tensor_is_refused_before_it_is_made)
{
    nh_case parsed;
    nh_error err = {0};
    const nh_status status = parse(&parsed, too_large[_i], &nh_test_arena, &err);
    ck_assert_msg(status == NH_TOO_LARGE, "%s: status %d: %s", too_large[_i], status, err.message);
    ck_assert_uint_lt(nh_test_arena.used, 1 << 20);
}
END_TEST

static nh_status parse_and_print(nh_arena *arena, nh_error *err)
{
    nh_case parsed;
    nh_export export;
    NH_TRY(parse(&parsed, busy_case, arena, err));
    ck_assert_int_eq(parsed.expectations[0].refusal, NH_BAD_SHAPE);
    return nh_program_export(&export, &parsed.program, "unused", arena, err);
}

/* The stride is small, so that nearly every allocation is the one to fail under some cap. */
START_TEST(any_allocation_may_fail)
{
    int failures = 0;
    for (nh_status status = NH_NO_MEMORY; status != NH_OK; failures++) {
        nh_arena arena = {.cap = (size_t)failures * 16};
        nh_error err = {0};
        status = parse_and_print(&arena, &err);
        nh_arena_clear(&arena);
        if (status != NH_OK && ((status != NH_NO_MEMORY && status != NH_TOO_LARGE) ||
                                !strstr(err.message, "the cap of") || strstr(err.message, "--")))
            ck_abort_msg("under a cap of %zu: status %d: %s", arena.cap, status, err.message);
    }
    ck_assert_int_gt(failures, 1000);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, a_limit_is_exact, limits);
    NH_ADD_TABLE(tests, a_huge_tensor_is_refused_before_it_is_made, too_large);
    tcase_add_test(tests, any_allocation_may_fail);
}
