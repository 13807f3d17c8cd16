/* Each error has the right status, place and cause. */
#include "lib/backends/spec.h"
#include "tests/support/support.h"

static const char prelude[] = "x = ones([2, 3]); weight = ones([2], i32)\n";

/* clang-format off */
/* A ` marks the place in the text. */
static const struct { const char *text; nh_status status; const char *cause; } errors[] = {
    /* Tokens */
    {"y = `1.2.3",                      NH_BAD_SYNTAX, "'1.2.3' is not a number"},
    {"y = `1__0",                       NH_BAD_SYNTAX, "is not a number"},
    {"y = `18446744073709551616",       NH_BAD_SYNTAX, "does not fit i64"},
    {"y = `\"abc\nz = 1",               NH_BAD_SYNTAX, "no closing quote"},
    {"y = x `^ 2",                      NH_BAD_DTYPE,  "a power is written **"},
    {"y = `\xE2\x88\x92x",              NH_BAD_SYNTAX, "typographic dash"},
    {"y = load(`\xE2\x80\x9Cx)",        NH_BAD_SYNTAX, "typographic quote"},
    {"`\x1B[0m",                        NH_BAD_SYNTAX, "control character U+001B"},
    {"\xCE\xB5 = 1;\ty = `$",           NH_BAD_SYNTAX, "'$' is not part"},

    /* Grammar */
    {"y = `",                           NH_BAD_SYNTAX, "expected a value before the end of the line"},
    {"y = x `x",                        NH_BAD_SYNTAX, "expected the end of the statement"},
    {"y = sqrt`(x\nz = 1",              NH_BAD_SYNTAX, "'(' is never closed"},
    {"y = [1, 2`)",                     NH_BAD_SYNTAX, "expected ',' or ']'"},
    {"y = tensor([1,\n  2 `3])",        NH_BAD_SYNTAX, "expected ',' or ']'"},
    {"y = 0 < x `< 1",                  NH_BAD_SYNTAX, "cannot be chained"},
    {"y = x > 0 `& x < 1",              NH_BAD_DTYPE,  "needs brackets"},
    {"y = x + 1 `if True else x",       NH_BAD_SYNTAX, "use where"},
    {"`for i in range(3):",             NH_BAD_SYNTAX, "a case has no 'for'"},
    {"`else: y = 1",                    NH_BAD_SYNTAX, "a case has no 'else'"},
    {"x + 1 `= 2",                      NH_BAD_SYNTAX, "can be assigned to"},
    {"x `== x",                         NH_BAD_SYNTAX, "start the line with 'expect'"},
    {"import torch as`",                NH_BAD_SYNTAX, "expected a name"},
    {"a, b, c = x.`shape",              NH_BAD_VALUE,  "3 names need as many values"},
    {"print(f'a {x} {`yy}')",           NH_BAD_SYNTAX, "unknown name 'yy'"},
    {"print(`f'{x')",                   NH_BAD_SYNTAX, "never closed"},
    {"y = `f'{x}'",                     NH_BAD_SYNTAX, "argument of print()"},
    {"print(x.`add_(1))",               NH_BAD_SYNTAX, "cannot change a tensor"},

    /* Names */
    {"y = `wieght",                     NH_BAD_SYNTAX, "did you mean 'weight'"},
    {"y = torch.`sofmax(x, 0)",         NH_BAD_SYNTAX, "did you mean 'softmax'"},
    {"y = x.`shpe",                     NH_BAD_SYNTAX, "did you mean 'shape'"},
    {"y = x.to(torch.`flaot16)",        NH_BAD_SYNTAX, "did you mean 'float16'"},
    {"y = x.to(`'flaot16')",            NH_BAD_SYNTAX, "did you mean 'float16'"},
    {"y = ones(1, torch.`complex32)",   NH_BAD_SYNTAX, "no dtype complex32"},
    {"y = `floor(ones(1, c64))",        NH_BAD_DTYPE,  "floor does not take complex numbers"},
    {"y = `softmax(ones(1, c64), 0)",   NH_BAD_SYNTAX, "nanhound's softmax does not take complex"},
    {"y = nonzero(`ones(1, c64))",      NH_BAD_SYNTAX, "write z != 0"},
    {"y = `rfft(ones(2, c64))",         NH_BAD_DTYPE,  "rfft needs a real tensor, not c64"},
    {"y = `view_as_complex(ones(3))",   NH_BAD_SHAPE,  "a last dimension of 2"},
    {"y = ones(2, c64) `+ ones(3)",     NH_BAD_SHAPE,  "the shapes [2] and [3] do not broadcast"},
    {"y = ones(2); y `+= 1j",           NH_BAD_DTYPE,  "c64[2] cannot be written to f32[2]"},
    {"y = ones(2, f16) `* 1j",          NH_BAD_SYNTAX, "complex32"},
    {"y = x * `NaN",                    NH_BAD_SYNTAX, "did you mean 'nan'"},
    {"y = x * `e",                      NH_BAD_SYNTAX, "unknown name 'e'"},
    {"`expct x == x",                   NH_BAD_SYNTAX, "did you mean 'expect'"},
    {"y = `masked_select(x, x > 0)", NH_BAD_SYNTAX, "write x[mask]"},
    {"y = x.`sum",                      NH_BAD_SYNTAX, "write .sum(), with brackets"},
    {"y = x.`max",                      NH_BAD_SYNTAX, "write .max(), with brackets"},
    {"y = x.`shape()",                  NH_BAD_SYNTAX, "without brackets"},

    /* Arguments */
    {"y = sum(x, `dims_=0)",            NH_BAD_SYNTAX, "has no argument 'dims_'"},
    {"y = sum(x, 0, `dim=0)",           NH_BAD_SYNTAX, "given twice"},
    {"y = sqrt(x, `x)",                 NH_BAD_SYNTAX, "too many arguments for sqrt(input)"},
    {"y = sum(dim=0, *[`x])",           NH_BAD_SYNTAX, "cannot follow one with a name"},
    {"y = zeros(*`x)",                  NH_BAD_SYNTAX, "* unpacks a list"},
    {"y = `cumsum(x)",                  NH_BAD_SYNTAX, "lacks its argument 'dim'"},
    {"y = sum(x, `0.5)",                NH_BAD_VALUE,  "expected an integer, not 0.5"},
    {"y = 1 `/ 0",                      NH_BAD_VALUE,  "divided by zero"},
    {"y = math.`floor(inf)",            NH_BAD_VALUE,  "does not fit i64"},
    {"y = 2 `** 64",                    NH_BAD_SYNTAX, "does not fit i64"},
    {"y = `arange(0, 1, 0)",            NH_BAD_VALUE,  "never reaches its end"},
    {"y = `input(1, low=2, high=1)",    NH_BAD_VALUE,  "no finite value between"},
    {"y = `input(1, low=nan)",          NH_BAD_VALUE,  "no finite value between"},
    {"y = `input(1, f16, low=1e5)",     NH_BAD_VALUE,  "no finite value between"},
    {"y = tensor([[1], `[2, 3]])",      NH_BAD_SHAPE,  "ragged"},
    {"y = x `+ weight",                 NH_BAD_SHAPE,  "[2, 3]"},
    {"y = x.`item()",                   NH_BAD_SHAPE,  "one element"},
    {"x[0].`add_(x)",                   NH_BAD_SHAPE,  "cannot be written in place"},
    {"weight.`sqrt_()",                 NH_BAD_DTYPE,  "cannot be written in place"},
    {"weight `/= 2",                    NH_BAD_DTYPE,  "cannot be written in place"},

    /* Spellings that would mean something else */
    {"y = linalg.norm(x, ord=`2)",      NH_BAD_SYNTAX, "spectral"},
    {"y = np.linalg.norm(x, `2)",       NH_BAD_SYNTAX, "spectral"},
    {"y = norm(x[None], dim=(1, 2), ord=`2)", NH_BAD_SYNTAX, "spectral"},
    {"y = np.`dot(x[None], x.T[None])", NH_BAD_SYNTAX, "write @ for batches"},
    {"y = torch.`dot(x, x.T)",          NH_BAD_SHAPE,  "dot needs ranks 1 and 1"},
    {"y = x.`mm(x[0])",                 NH_BAD_SHAPE,  "mm needs ranks 2 and 2"},
    {"y = x.`mv(x.T)",                  NH_BAD_SHAPE,  "mv needs ranks 2 and 1"},
    {"y = `bmm(x[None], ones(4, 3, 1))", NH_BAD_SHAPE, "equal batches"},
    {"y = x.`clamp_min(max=1)",         NH_BAD_SYNTAX, "a tensor and its min"},
    {"y = x.`clamp_max(0, 1)",          NH_BAD_SYNTAX, "a tensor and its max"},
    {"y = var(x, unbiased=`2)",         NH_BAD_SYNTAX, "True or False"},
    {"y = mul(x, `exponent=2)",         NH_BAD_SYNTAX, "has no argument 'exponent'"},
    {"y = `sub(x > 0, x, alpha=2)",     NH_BAD_DTYPE,  "bool"},
    {"y = `sub(weight, weight, alpha=0.5)", NH_BAD_DTYPE, "must be an integer"},
    {"y = `float(x)",                   NH_BAD_SHAPE,  "one element"},
    {"y = layer_norm(x, [3], `x)",      NH_BAD_SHAPE,  "the weight must be a vector"},

    /* Advice */
    {"y = np.random.`normal(0, 1, 3)",  NH_BAD_SYNTAX, "std * randn("},
    {"y = `sinc(x)",                    NH_BAD_SYNTAX, "no such op"},
    {"y = `max(x, 0)",                  NH_BAD_SYNTAX, "maximum(x, ...)"},
    {"y = relu(x, inplace=`True)",      NH_BAD_SYNTAX, "x.copy_()"},
    {"y = gelu(x, approximate=`'sigmoid')", NH_BAD_VALUE, "tanh"},
    {"y = attention(x, x, x, dropout_p=`0.1)", NH_BAD_SYNTAX, "only at its default"},

    /* Expectations */
    {"expect x `> 0",                   NH_BAD_SYNTAX, "expected '==', 'is' or 'traces to'"},
    {"expect x.`dtype == f32",          NH_BAD_SYNTAX, "expect y is f32["},
    {"expect no `nans",                 NH_BAD_SYNTAX, "did you mean 'nan'"},
    {"expect first nan at x because `zero-ovr-zero", NH_BAD_SYNTAX, "did you mean 'zero-over-zero'"},
    {"expect x traces to `y",           NH_BAD_SYNTAX, "unknown name 'y'"},
    {"expect clean on `\"cuad\"",       NH_BAD_SYNTAX, "cuda"},
    {"expect clean\n`expect error shape", NH_BAD_SYNTAX, "right after the statement"},

    /* What `expect error` must not swallow */
    {"y = norm(x, `'nuc')\nexpect error value",     NH_BAD_SYNTAX, "norm is the 2-norm"},
    {"y = ones(2).view(i32)\ny[0] `= 1\nexpect error value", NH_BAD_SYNTAX, "is a copy"},
    {"y = x[`True]\nexpect error value",            NH_BAD_SYNTAX, "expected an integer"},
    {"y = full([2], x.`sum())\nexpect error value", NH_BAD_SYNTAX, "expected a number"},
    {"a, b = `x\nexpect error value",               NH_BAD_SYNTAX, "cannot be unpacked"},
    {"y = div(x, 2, rounding_mode=`'ceil')", NH_BAD_VALUE, "rounding_mode is"},
    {"y = `nothing\nexpect error value",            NH_BAD_SYNTAX, "unknown name"},
    {"y = load(`'x.npy')\nexpect error value",      NH_BAD_FILE,   "not available here"},
    {"y = ones(`1,1,1,1,1,1,1,1,1)\nexpect error shape", NH_TOO_LARGE, "rank 8"},
    {"error = x; y = x `+ weight\nexpect error is f32[2, 3]", NH_BAD_SHAPE, "[2, 3]"},
};
/* clang-format on */

/* Removes the mark, and returns its place. */
static nh_loc take_mark(char *text)
{
    nh_loc loc = {1, 1};
    for (; *text != '`'; text++) {
        if (*text == '\n')
            loc = (nh_loc){loc.line + 1, 1};
        else
            loc.column += (*text & 0xC0) != 0x80;
    }
    memmove(text, text + 1, strlen(text));
    return loc;
}

START_TEST(an_error_says_what_and_where)
{
    nh_label text = nh_label_format("%s%s", prelude, errors[_i].text);
    const nh_loc loc = take_mark(text.text);
    nh_case parsed;
    nh_error err = {0};
    const nh_status status =
        nh_case_parse(&parsed, text.text, &(nh_parse_options){.check_backend = nh_spec_check},
                      &nh_test_arena, &err);
    ck_assert_msg(status == errors[_i].status && err.loc.line == loc.line &&
                      err.loc.column == loc.column && strstr(err.message, errors[_i].cause),
                  "%s: status %d at %d:%d: %s", errors[_i].text, status, err.loc.line,
                  err.loc.column, err.message);
}
END_TEST

START_TEST(binary_data_is_named)
{
    const char *text = NULL;
    nh_error err;
    ck_assert_int_eq(nh_case_decode(&text, (nh_word){"ab\nc\0", 5}, &nh_test_arena, &err),
                     NH_BAD_SYNTAX);
    ck_assert_ptr_nonnull(strstr(err.message, "line 2 has a zero byte"));
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, an_error_says_what_and_where, errors);
    tcase_add_test(tests, binary_data_is_named);
}
