/* Result dtypes and refusals, as PyTorch gives them. torch_peer.py asks PyTorch itself about many
 * more; these tables hold the rules where it is not installed. */
#include "tests/support/support.h"

/* Appends the dtype of `y` as a column of four, or "-" if a dtype is refused. */
static void append_outcome(nh_label *row, const char *text)
{
    nh_case parsed;
    const nh_step *y = NULL;
    const nh_status status =
        nh_case_parse(&parsed, text, &(nh_parse_options){0}, &nh_test_arena, &nh_test_error);
    if (status != NH_BAD_DTYPE) {
        NH_MUST(status);
        NH_MUST(nh_case_find(&y, &parsed, "y", &nh_test_error));
    }
    const int length = (int)strlen(row->text);
    nh_label_append(row, "%*s%s", length ? 5 - length % 5 : 0, "",
                    y ? nh_dtypes[y->dtype].name : "-");
}

/* A tensor of `dtype` times a tensor and a 0-d tensor of each row's dtype, and times True, 2 and
 * 2.0. */
static const struct {
    const char *dtype, *by_tensors, *by_0d_tensors, *by_literals;
} products[] = {
    /* clang-format off */
    {"bool", "bool i8   u8   i16  i32  i64  f16  bf16 f32  f64",
     "bool i8   u8   i16  i32  i64  f16  bf16 f32  f64", "bool i64  f32"},
    {"i8", "i8   i8   i16  i16  i32  i64  f16  bf16 f32  f64",
     "i8   i8   i8   i8   i8   i8   f16  bf16 f32  f64", "i8   i8   f32"},
    {"u8", "u8   i16  u8   i16  i32  i64  f16  bf16 f32  f64",
     "u8   u8   u8   u8   u8   u8   f16  bf16 f32  f64", "u8   u8   f32"},
    {"i16", "i16  i16  i16  i16  i32  i64  f16  bf16 f32  f64",
     "i16  i16  i16  i16  i16  i16  f16  bf16 f32  f64", "i16  i16  f32"},
    {"i32", "i32  i32  i32  i32  i32  i64  f16  bf16 f32  f64",
     "i32  i32  i32  i32  i32  i32  f16  bf16 f32  f64", "i32  i32  f32"},
    {"i64", "i64  i64  i64  i64  i64  i64  f16  bf16 f32  f64",
     "i64  i64  i64  i64  i64  i64  f16  bf16 f32  f64", "i64  i64  f32"},
    {"f16", "f16  f16  f16  f16  f16  f16  f16  f32  f32  f64",
     "f16  f16  f16  f16  f16  f16  f16  f16  f16  f16", "f16  f16  f16"},
    {"bf16", "bf16 bf16 bf16 bf16 bf16 bf16 f32  bf16 f32  f64",
     "bf16 bf16 bf16 bf16 bf16 bf16 bf16 bf16 bf16 bf16", "bf16 bf16 bf16"},
    {"f32", "f32  f32  f32  f32  f32  f32  f32  f32  f32  f64",
     "f32  f32  f32  f32  f32  f32  f32  f32  f32  f32", "f32  f32  f32"},
    {"f64", "f64  f64  f64  f64  f64  f64  f64  f64  f64  f64",
     "f64  f64  f64  f64  f64  f64  f64  f64  f64  f64", "f64  f64  f64"},
    /* clang-format on */
};

static void check_products(const char *left, const nh_label *rights, int count, const char *want)
{
    nh_label forwards = {""};
    nh_label backwards = {""};
    for (int i = 0; i < count; i++) {
        append_outcome(&forwards, nh_label_format("y = %s * %s", left, rights[i].text).text);
        append_outcome(&backwards, nh_label_format("y = %s * %s", rights[i].text, left).text);
    }
    ck_assert_str_eq(forwards.text, want);
    ck_assert_str_eq(backwards.text, want);
}

START_TEST(promotion_has_three_tiers)
{
    enum { COUNT = NH_COUNT(products) };
    static const nh_label literals[] = {{"True"}, {"2"}, {"2.0"}};
    nh_label tensors[COUNT];
    nh_label scalars[COUNT];
    for (int i = 0; i < COUNT; i++) {
        tensors[i] = nh_label_format("ones([1], %s)", products[i].dtype);
        scalars[i] = nh_label_format("ones([], %s)", products[i].dtype);
    }
    check_products(tensors[_i].text, tensors, COUNT, products[_i].by_tensors);
    check_products(tensors[_i].text, scalars, COUNT, products[_i].by_0d_tensors);
    check_products(tensors[_i].text, literals, NH_COUNT(literals), products[_i].by_literals);
    check_products(scalars[_i].text, scalars, COUNT, products[_i].by_tensors);
    check_products(scalars[_i].text, literals, NH_COUNT(literals), products[_i].by_literals);
}
END_TEST

/* The columns below. Unlike PyTorch, a case takes fp8 only in casts and matrix products. */
static const char *const operand_dtypes[] = {"bool", "u8", "i32", "e5m2", "bf16", "f64"};

static const struct {
    const char *expression, *want;
} ops[] = {
    /* clang-format off */
    {"x - x",                 "-    u8   i32  -    bf16 f64"},
    {"x / x",                 "f32  f32  f32  -    bf16 f64"},
    {"x // x",                "-    u8   i32  -    bf16 f64"},
    {"x % x",                 "-    u8   i32  -    bf16 f64"},
    {"fmod(x, x)",            "-    u8   i32  -    bf16 f64"},
    {"x ** x",                "-    u8   i32  -    bf16 f64"},
    {"x ** True",             "bool u8   i32  -    bf16 f64"},
    {"maximum(x, x)",         "bool u8   i32  -    bf16 f64"},
    {"x < x",                 "bool bool bool -    bool bool"},
    {"-x",                    "-    u8   i32  -    bf16 f64"},
    {"abs(x)",                "-    u8   i32  -    bf16 f64"},
    {"floor(x)",              "-    u8   i32  -    bf16 f64"},
    {"relu(x)",               "-    u8   i32  -    bf16 f64"},
    {"reciprocal(x)",         "f32  f32  f32  -    bf16 f64"},
    {"exp(x)",                "f32  f32  f32  -    bf16 f64"},
    {"clamp(x, min=x)",       "bool u8   i32  -    bf16 f64"},
    {"clamp(x, min=True)",    "-    u8   i32  -    bf16 f64"},
    {"clamp(x, 0, 1.5)",      "f32  f32  f32  -    bf16 f64"},
    {"where(x > 0, x, 2)",    "i64  u8   i32  -    bf16 f64"},
    {"add(x, x, alpha=2.0)",  "-    -    -    -    bf16 f64"},
    {"sum(x)",                "i64  i64  i64  -    bf16 f64"},
    {"prod(x)",               "i64  i64  i64  -    bf16 f64"},
    {"cumsum(x, 0)",          "i64  i64  i64  -    bf16 f64"},
    {"mean(x)",               "-    -    -    -    bf16 f64"},
    {"norm(x)",               "-    -    -    -    bf16 f64"},
    {"amax(x)",               "bool u8   i32  -    bf16 f64"},
    {"argmax(x)",             "-    i64  i64  -    i64  i64"},
    {"x @ x",                 "-    u8   i32  e5m2 bf16 f64"},
    {"outer(x, x)",           "bool u8   i32  -    bf16 f64"},
    {"softmax(x, 0)",         "-    -    -    -    bf16 f64"},
    {"logsumexp(x, 0)",       "f32  f32  f32  -    bf16 f64"},
    {"var(x)",                "-    -    -    -    bf16 f64"},
    {"clone(x); y += 2",      "-    u8   i32  -    bf16 f64"},
    {"clone(x); y /= 2",      "-    -    -    -    bf16 f64"},
    /* clang-format on */
};

START_TEST(each_op_takes_and_gives_its_dtypes)
{
    nh_label row = {""};
    for (int i = 0; i < NH_COUNT(operand_dtypes); i++)
        append_outcome(&row, nh_label_format("x = ones([2], %s); y = %s", operand_dtypes[i],
                                             ops[_i].expression)
                                 .text);
    ck_assert_msg(strcmp(row.text, ops[_i].want) == 0, "%s: %s", ops[_i].expression, row.text);
}
END_TEST

enum { REFUSED = -999 };

/* Literals that u8 cannot hold, beside x = tensor([4], u8). */
static const struct {
    const char *expression;
    int want;
} literals[] = {
    {"x + 260", 8},
    {"x == 260", true},
    {"x ** 260", REFUSED},
    {"x ** -1", REFUSED},
    {"add(x, x, alpha=260)", REFUSED},
    {"add(x, x, alpha=-1)", 0},
    {"full([1], 256, u8)", REFUSED},
    {"full([1], -255, u8)", 1},
    {"full([1], -256, u8)", REFUSED},
    {"where(x < 0, x, -1)", 255},
    {"where(x < 0, x, 256)", REFUSED},
    {"clamp(x, -1, 256)", 4},
    {"clamp(x, 9, 256)", 9},
    {"clamp(x, min=256)", REFUSED},
    {"clamp(x, max=-1)", REFUSED},
};

START_TEST(a_literal_out_of_range_wraps_or_is_refused)
{
    const nh_label text = nh_label_format("x = tensor([4], u8); y = %s", literals[_i].expression);
    nh_case parsed;
    double got = REFUSED;
    if (nh_case_parse(&parsed, text.text, &(nh_parse_options){0}, &nh_test_arena, &nh_test_error) !=
        NH_BAD_VALUE) {
        const nh_tensor y = nh_test_evaluate(text.text, "y");
        got = nh_tensor_value(&y, 0);
    }
    ck_assert_msg(got == literals[_i].want, "%s: %g", literals[_i].expression, got);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, promotion_has_three_tiers, products);
    NH_ADD_TABLE(tests, each_op_takes_and_gives_its_dtypes, ops);
    NH_ADD_TABLE(tests, a_literal_out_of_range_wraps_or_is_refused, literals);
}
