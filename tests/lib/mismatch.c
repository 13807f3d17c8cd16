/* Shape errors: the picture of both shapes, and suggestions that work when they are followed. */
#include "lib/base/random.h"
#include "tests/support/support.h"

/* `use` is a statement about tensors a and b of those shapes. */
static nh_status attempt(const char *a, const char *b, const char *use)
{
    nh_case parsed;
    const nh_label text = nh_label_format("a = ones(%s); b = ones(%s); %s", a, b, use);
    return nh_case_parse(&parsed, text.text, &(nh_parse_options){0}, &nh_test_arena,
                         &nh_test_error);
}

static const struct {
    const char *a, *b, *use, *message;
} pictures[] = {
    {"[32, 3, 28, 28]", "[3]", "a * b",
     "the shapes [32, 3, 28, 28] and [3] do not broadcast: 28 meets 3, and neither is 1\n"
     "a  [32, 3, 28, 28]\n"
     "b             [ 3]\n"
     "                ^\n"
     "b[:, None, None] would make them meet"},
    {"[2, 5]", "[100, 5]", "a - exp(b)",
     "the shapes [2, 5] and [100, 5] do not broadcast: 2 meets 100, and neither is 1\n"
     "a      [  2, 5]\n"
     "right  [100, 5]\n"
     "          ^"},
    {"[3]", "[4]", "a + b",
     "the shapes [3] and [4] do not broadcast: 3 meets 4, and neither is 1\n"
     "a  [3]\n"
     "b  [4]\n"
     "    ^\n"
     "a[:, None] would pair every element with every other"},
    {"[32, 784]", "[10, 784]", "a @ b",
     "cannot multiply the shapes [32, 784] and [10, 784]: the summed sizes 784 and 10 differ\n"
     "a  [32, 784]\n"
     "b      [ 10, 784]\n"
     "          ^\n"
     "b.T would make them meet"},
    {"[2, 3, 4]", "[2, 5, 4, 6]", "a @ b",
     "the shapes [2, 3, 4] and [2, 5, 4, 6] do not broadcast: 2 meets 5, and neither is 1\n"
     "a     [2, 3, 4]\n"
     "b  [2, 5, 4, 6]\n"
     "       ^\n"
     "a[:, None] would make them meet"},
    {"[5]", "[5, 1]", "a += b",
     "the shape [5, 1] does not broadcast to the target's [5]\n"
     "target     [5]\n"
     "b       [5, 1]\n"
     "         ^\n"
     "b[:, 0] would make them meet"},
    {"[3]", "[2, 1, 3]", "a[...] = b",
     "the shape [2, 1, 3] does not broadcast to the target's [3]\n"
     "target        [3]\n"
     "b       [2, 1, 3]\n"
     "         ^"},
};

START_TEST(the_shapes_are_aligned_over_a_caret)
{
    ck_assert_int_eq(attempt(pictures[_i].a, pictures[_i].b, pictures[_i].use), NH_BAD_SHAPE);
    ck_assert_str_eq(nh_test_error.message, pictures[_i].message);
}
END_TEST

/* The statement `before` a `between` b `after`. */
static const struct {
    const char *before, *between, *after;
} uses[] = {
    {"", " + ", ""},  {"where(True, ", ", ", ")"}, {"", " @ ", ""}, {"", "[...] = ", ""},
    {"", " += ", ""},
};

static nh_status attempt_use(const nh_label shapes[2], int use, const char *a, const char *b)
{
    const nh_label text =
        nh_label_format("%s%s%s%s%s", uses[use].before, a, uses[use].between, b, uses[use].after);
    return attempt(shapes[0].text, shapes[1].text, text.text);
}

static nh_label any_shape(nh_random *random)
{
    static const int64_t sizes[] = {0, 1, 1, 2, 2, 2, 3, 3, 3, 10};
    nh_shape shape = {.rank = nh_random_between(random, 0, 4)};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = NH_RANDOM_PICK(random, sizes);
    return nh_shape_label(&shape);
}

/* What stands before " would" on the message's last line, or nothing. */
static nh_label suggestion(void)
{
    const char *line = strrchr(nh_test_error.message, '\n');
    const char *end = line ? strstr(line, " would ") : NULL;
    return end ? nh_label_format("%.*s", (int)(end - line - 1), line + 1) : (nh_label){""};
}

START_TEST(every_suggestion_works)
{
    nh_random random = {(uint64_t)_i};
    int followed = 0;
    for (int i = 0; i < 3000; i++) {
        const nh_label shapes[] = {any_shape(&random), any_shape(&random)};
        if (attempt_use(shapes, _i, "a", "b") == NH_OK)
            continue;
        const nh_label fix = suggestion();
        if (!*fix.text)
            continue;
        const nh_status status = strchr(fix.text, '@')
                                     ? attempt(shapes[0].text, shapes[1].text, fix.text)
                                     : attempt_use(shapes, _i, *fix.text == 'a' ? fix.text : "a",
                                                   *fix.text == 'b' ? fix.text : "b");
        ck_assert_msg(status == NH_OK, "%s for %s and %s: %s", fix.text, shapes[0].text,
                      shapes[1].text, nh_test_error.message);
        followed++;
    }
    ck_assert_int_ge(followed, 100);
}
END_TEST

static const struct {
    const char *a, *b, *use, *fix;
} fixes[] = {
    {"[32, 10]", "[32]", "a / b", "b[:, None]"},
    {"[8]", "[2, 8, 5]", "a + b", "a[:, None]"},
    {"[4, 7]", "[4, 5, 6, 7]", "a + b", "a[:, None, None, :]"},
    {"[3, 4]", "[4, 3]", "a + b", "b.T"},
    {"[3, 4]", "[1, 3]", "a + b", "b.T"},
    {"[5, 3, 4]", "[5, 4, 3]", "a + b", "b.mT"},
    {"[2, 3, 4]", "[2, 3, 4, 1]", "a + b", "a[:, :, :, None]"},
    {"[1, 2, 4]", "[3]", "a + b", "b[:, None, None]"},
    {"[4, 2]", "[4, 3]", "a @ b", "a.T"},
    {"[5, 2, 4]", "[5, 3, 4]", "a @ b", "b.mT"},
    {"[5, 2, 4]", "[6, 3, 4]", "a @ b", ""},
    {"[2]", "[3]", "a @ b", "a[:, None] @ b[None, :]"},
    {"[3]", "[1, 3]", "a *= b", "b[0, :]"},
    {"[2, 3]", "[2]", "gemm(a, a.T @ a, b)", "b[:, None]"},
};

START_TEST(common_slips_get_the_usual_fix)
{
    ck_assert_int_eq(attempt(fixes[_i].a, fixes[_i].b, fixes[_i].use), NH_BAD_SHAPE);
    const nh_label fix = suggestion();
    ck_assert_str_eq(fix.text, fixes[_i].fix);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, the_shapes_are_aligned_over_a_caret, pictures);
    NH_ADD_TABLE(tests, every_suggestion_works, uses);
    NH_ADD_TABLE(tests, common_slips_get_the_usual_fix, fixes);
}
