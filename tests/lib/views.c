/* Views, writes through them, and the elements that a program leaves undefined. */
#include "lib/base/random.h"
#include "tests/support/support.h"

/* Each program starts with x = [[0, 1, 2], [3, 4, 5]] and v = [0, 1, 2, 3, 4], in i64. */
static const struct {
    const char *why, *text, *want;
} programs[] = {
    /* clang-format off */
    {"a position counts from the end",  "y = x[-1]",               "[3] 3 4 5"},
    {"backwards",                       "y = x[::-1, ::-2]",       "[2, 2] 5 3 2 0"},
    {"backwards between bounds",        "y = v[3:0:-2]",           "[2] 3 1"},
    {"bounds are clipped",              "y = v[99:-99:-3]",        "[2] 4 1"},
    {"a stop of -1 is the last",        "y = v[3:-1:-1]",          "[0]"},
    {"a start before the first",        "y = v[-6::-1]",           "[0]"},
    {"the largest step",                "y = v[::9223372036854775807]",  "[1] 0"},
    {"the largest step backwards",      "y = v[::-9223372036854775807]", "[1] 4"},
    {"twice backwards",                 "y = v[::-1][::-2]",       "[3] 0 2 4"},
    {"new axes around an ellipsis",     "y = x[None, ..., 1, None]", "[1, 2, 1] 1 4"},
    {"an expanded view repeats",        "y = x[:, :1].expand(2, -1, 2)", "[2, 2, 2] 0 0 3 3 0 0 3 3"},
    {"a size of 1 stretches to 0",      "y = x[:1].expand(0, 3)",  "[0, 3]"},
    {"a view of nothing",               "y = x[2:, ::-1].T.reshape(0, 7)", "[0, 7]"},
    {"ops read through strides",        "y = x[:, ::-1] @ x.T[::-1]", "[2, 2] 5 14 14 50"},
    {"and reduce through them",         "y = x.T[::-2].cumsum(0)", "[2, 2] 2 5 2 8"},
    {"broadcasting at rank 8",
     "y = x.reshape(2, 1, 1, 1, 1, 1, 3, 1) * 10 + v[:2].reshape(2, 1, 1, 1, 1)",
     "[2, 1, 1, 2, 1, 1, 3, 1] 0 10 20 1 11 21 30 40 50 31 41 51"},
    {"broadcasting against nothing",    "y = x[:, :1] + v[:0]",    "[2, 0]"},

    {"the base sees a write",           "x.T[::-2, 0] = [8, 9]; y = x", "[2, 3] 9 1 8 3 4 5"},
    {"an earlier view sees it",         "y = x[:, 1]; x[1] *= 10", "[2] 1 40"},
    {"an earlier result does not",      "y = x[0] + 0; x[0] = 7",  "[3] 0 1 2"},
    {"nor does a clone",                "y = clone(v[:2]); v[0] = 7", "[2] 0 1"},
    {"a reshape shares when it can",    "x[::-1, ::-1].reshape(6)[1] = 9; y = x", "[2, 3] 0 1 2 3 9 5"},
    {"and copies when it must",         "y = x.T.reshape(6); x[0] = 9", "[6] 0 3 1 4 2 5"},
    {"an expanded view sees a write",   "y = v[:1].expand(2); v[0] = 9", "[2] 9 9"},
    {"a source broadcasts",             "x[...] = v[None, None, 2:]; y = x", "[2, 3] 2 3 4 2 3 4"},
    {"a write casts",                   "v[1:3] = tensor([-1.9, 2.9]); y = v", "[5] 0 -1 2 3 4"},
    {"a write to nothing",              "v[3:1] += 9; y = v",      "[5] 0 1 2 3 4"},

    {"element for element",             "v += v; v[:] = v; y = v", "[5] 0 2 4 6 8"},
    {"interleaved but apart",           "v[0:4:2] = v[1::2]; y = v", "[5] 1 1 3 3 4"},
    {"a shift overlaps",                "v[1:] = v[:-1]; y = v",   "[5] 0 0 ? ? ?"},
    {"a reversal keeps its middle",     "v[::-1] += v; y = v",     "[5] ? ? 4 ? ?"},
    {"a row reads its own first",       "v[:3] -= v[0]; y = v",    "[5] 0 ? ? 3 4"},
    {"a computed source is a copy",     "v[1:] = v[:-1] * 1; y = v", "[5] 0 0 1 2 3"},

    {"a write defines empty memory",    "y = empty(3, i8); y[::2] = 1", "[3] 1 ? 1"},
    {"zero times undefined",            "y = empty(2, i8) * 0",    "[2] ? ?"},
    {"integer division by zero",        "y = 12 // v",             "[5] ? 12 6 4 3"},
    {"a cast out of range",             "y = cast(v * 50.0 - 50, u8)", "[5] ? 0 50 100 150"},
    {"a sum takes it from one term",    "y = sum(6 % x, dim=1)",   "[2] ? 3"},
    {"a running total from there on",   "y = cumsum(6 // (v - 2), 0)", "[5] -3 -9 ? ? ?"},
    {"a product from its row",          "y = (6 // x) @ v[:3]",    "[2] ? 3"},
    {"where reads one branch",          "y = where(v > 0, 12 // v, -1)", "[5] -1 12 6 4 3"},
    {"beta=0 does not read c",          "y = gemm(x, v[:3], empty(2, i64), beta=0)", "[2] 5 14"},
    /* clang-format on */
};

/* The shape of `y`, and then its elements. */
static nh_label describe(const char *text)
{
    const nh_case *parsed = nh_test_parse(text);
    const nh_step *step = NULL;
    nh_trace trace;
    nh_snapshot y;
    NH_MUST(nh_run(&trace, &parsed->program, &(nh_runner){0}, &nh_test_arena, &nh_test_error));
    NH_MUST(nh_case_find(&step, parsed, "y", &nh_test_error));
    NH_MUST(nh_trace_read(&y, &trace, step, &nh_test_error));
    nh_label label = nh_shape_label(&y.tensor.shape);
    for (int64_t i = 0; i < nh_shape_count(&y.tensor.shape); i++) {
        const bool undefined = nh_trace_is_undefined(&trace, nh_snapshot_element(&y, i));
        nh_label_append(&label, " %s", undefined ? "?" : nh_element_label(&y.tensor, i).text);
    }
    return label;
}

START_TEST(programs_give_their_elements)
{
    const nh_label got = describe(
        nh_label_format("x = arange(6).reshape(2, 3); v = arange(5); %s", programs[_i].text).text);
    ck_assert_msg(strcmp(got.text, programs[_i].want) == 0, "%s: %s", programs[_i].why, got.text);
}
END_TEST

/* Permuted, stepped in either direction, and sometimes expanded. */
static nh_layout any_layout(nh_random *random)
{
    static const int64_t steps[] = {1, 1, 1, 1, -1, 2, 0};
    nh_layout layout = {.shape.rank = nh_random_between(random, 0, 4), .offset = 1000};
    int64_t stride = NH_RANDOM_PICK(random, steps);
    for (int axis = layout.shape.rank - 1; axis >= 0; axis--) {
        layout.shape.dims[axis] = nh_random_between(random, 1, 4);
        layout.strides[axis] = stride;
        stride = (stride ? stride : nh_random_between(random, 0, 1)) * layout.shape.dims[axis] *
                 NH_RANDOM_PICK(random, steps);
    }
    nh_layout swapped = layout;
    if (layout.shape.rank == 3 && nh_random_one_in(random, 2))
        NH_MUST(nh_view_permute(&swapped, &layout, &(nh_shape){3, {1, 0, 2}}, &nh_test_error));
    return swapped;
}

static nh_shape any_shape_of(nh_random *random, int64_t count)
{
    nh_shape shape = {.rank = nh_random_between(random, 1, 5)};
    for (int axis = 0; axis < shape.rank - 1; axis++) {
        const int dim = nh_random_between(random, 1, 8);
        shape.dims[axis] = count % dim == 0 ? dim : 1;
        count /= shape.dims[axis];
    }
    shape.dims[shape.rank - 1] = count;
    return shape;
}

static bool same_places(const nh_layout *a, const nh_layout *b)
{
    bool same = true;
    for (int64_t i = 0; same && i < nh_shape_count(&a->shape); i++)
        same = nh_layout_place(a, i) == nh_layout_place(b, i);
    return same;
}

/* If any strides will do, they are the distances from the first element to its neighbours. */
static bool can_be_viewed(const nh_layout *base, const nh_shape *shape)
{
    nh_layout only = nh_layout_dense(shape);
    only.offset = base->offset;
    for (int axis = 0; axis < shape->rank; axis++)
        only.strides[axis] = nh_layout_place(base, only.strides[axis]) - base->offset;
    return same_places(&only, base);
}

START_TEST(reshape_is_a_view_exactly_when_strides_exist)
{
    enum { TRIES = 20000 };
    nh_random random = {1};
    int views = 0;
    for (int i = 0; i < TRIES; i++) {
        const nh_layout base = any_layout(&random);
        const nh_shape shape = any_shape_of(&random, nh_shape_count(&base.shape));
        nh_layout view;
        const bool viewed = nh_view_reshape(&view, &base, &shape);
        if (viewed != can_be_viewed(&base, &shape) || (viewed && !same_places(&view, &base)))
            ck_abort_msg("try %d: %s to %s", i, nh_shape_label(&base.shape).text,
                         nh_shape_label(&shape).text);
        views += viewed;
    }
    ck_assert(views > TRIES / 4 && views < 3 * TRIES / 4);
}
END_TEST

static const struct {
    const char *text;
    nh_status want;
    const char *cause;
} refusals[] = {
    {"x[2]", NH_BAD_SHAPE, "index 2 is out of range for dimension 0 of [2, 3]"},
    {"x[0, 0, 0]", NH_BAD_SHAPE, "too many indices"},
    {"x[::0]", NH_BAD_VALUE, "step cannot be zero"},
    {"x[..., ...]", NH_BAD_VALUE, "only one '...'"},
    {"x[None, None, None, None, None, None, None]", NH_TOO_LARGE, "limit of rank 8"},
    {"x.permute(0, -2)", NH_BAD_SHAPE, "names dimension 0 twice"},
    {"x.expand(2, 6)", NH_BAD_SHAPE, "only a size of 1 stretches"},
    {"x.expand(-1, 2, 3)", NH_BAD_SHAPE, "negative size"},
    {"x.expand(4294967296, 4294967296, 2, 3)", NH_TOO_LARGE, "overflows"},
    {"x.reshape(4, -1)", NH_BAD_SHAPE, "cannot reshape [2, 3], of 6 elements, to [4, -1]"},
    {"x.reshape(-1, -1)", NH_BAD_SHAPE, "only one size"},
    {"x[:0].reshape(0, -1)", NH_BAD_SHAPE, "could be any size"},
    {"x[:1].expand(2, 3)[...] = x", NH_BAD_VALUE, "clone() it first"},
    {"amax(x[:0], dim=0)", NH_BAD_SHAPE, "needs an element to pick"},
    {"sum(x, dim=[1, -1])", NH_BAD_SHAPE, "names dimension 1 twice"},
};

START_TEST(a_refusal_names_its_cause)
{
    nh_case parsed;
    const nh_status status =
        nh_case_parse(&parsed, nh_label_format("x = ones(2, 3); %s", refusals[_i].text).text,
                      &(nh_parse_options){0}, &nh_test_arena, &nh_test_error);
    ck_assert_msg(status == refusals[_i].want && strstr(nh_test_error.message, refusals[_i].cause),
                  "%s: status %d, %s", refusals[_i].text, status, nh_test_error.message);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, programs_give_their_elements, programs);
    tcase_add_test(tests, reshape_is_a_view_exactly_when_strides_exist);
    NH_ADD_TABLE(tests, a_refusal_names_its_cause, refusals);
}
