/* The vector loops of scan and diff give what the slow path gives, for any pair of narrow floats.
 */
#include "oracles/survey/census.h"
#include "oracles/survey/comparison.h"
#include "tests/lib/exact.h"
#include "tests/vectors/builds.h"

/* Short blocks, so that most bring nothing new and are left to the loops. */
enum { BLOCK = 43, COUNT = 300 * BLOCK, NARROW_FLOATS = NH_F32 - NH_E4M3 + 1 };

static const double specials[] = {0, -0.0, INFINITY, -INFINITY, NAN};

typedef double drawing(nh_random *random, nh_dtype dtype);

static double ordinary(nh_random *random, nh_dtype dtype)
{
    return draw_value(random, dtype, -3, 3);
}

static double anything(nh_random *random, nh_dtype dtype)
{
    return nh_random_one_in(random, 60) ? NH_RANDOM_PICK(random, specials)
                                        : draw_any(random, dtype);
}

static double special(nh_random *random, nh_dtype dtype)
{
    (void)dtype;
    return NH_RANDOM_PICK(random, specials);
}

static double rectified(nh_random *random, nh_dtype dtype)
{
    const double value = ordinary(random, dtype);
    return value > 0 ? value : specials[nh_random_between(random, 0, 1)];
}

static double tiny(nh_random *random, nh_dtype dtype)
{
    return nh_random_between(random, 0, 40) * gap_above(dtype, 0);
}

/* At an end of one of scan's bands, or next to it. */
static double on_an_edge(nh_random *random, nh_dtype dtype)
{
    static const double edges[] = {0x1p-25,     0x1.ffcp-15, 0x1p-14,    65520,     0x1p-134,
                                   0x1.fep-127, 0x1p-126,    0x1.ffp127, 0x1p-10,   0x1.ep-7,
                                   0x1p-6,      464,         0x1p-17,    0x1.cp-15, 61440};
    const double edge = NH_RANDOM_PICK(random, edges);
    return edge + nh_random_between(random, -1, 1) * gap_above(dtype, edge);
}

static drawing *const drawings[] = {ordinary, anything, special, rectified, tiny, on_an_edge};

static nh_array drawn(drawing *draw, nh_random *random, nh_dtype dtype)
{
    nh_array array = new_array(dtype, (nh_shape){1, {COUNT}});
    for (int i = 0; i < COUNT; i++)
        put(&array, i, draw(random, dtype));
    return array;
}

/* Mostly within a few last places of `a`, and now and then drawn afresh. */
static nh_array drawn_near(const nh_array *a, drawing *draw, nh_random *random, nh_dtype dtype)
{
    nh_array b = new_array(dtype, a->layout.shape);
    for (int i = 0; i < COUNT; i++) {
        const double value = (double)get(a, i);
        const double ulp = isfinite(value) ? gap_above(dtype, fabs(value)) : 0;
        const int most = nh_random_one_in(random, 100) ? 1 << 17 : 2;
        put(&b, i,
            nh_random_one_in(random, 100) ? draw(random, dtype)
                                          : value + nh_random_between(random, -most, most) * ulp);
    }
    return b;
}

static nh_blocks *block_of(nh_blocks *blocks, const nh_array *array, int64_t start)
{
    if (!blocks->values)
        NH_MUST(nh_blocks_init(blocks, &nh_test_arena, &nh_test_error));
    blocks->dtype = array->dtype;
    blocks->bytes = (const char *)array->data + start * nh_dtypes[array->dtype].size;
    blocks->start = start;
    blocks->count = BLOCK;
    return blocks;
}

static nh_census census_with(nh_vectors vectors, const nh_bands *bands, const nh_array *array)
{
    nh_blocks blocks = {0};
    nh_census census = nh_census_start(bands, array->dtype);
    nh_vectors_use(vectors);
    for (int start = 0; start < COUNT; start += BLOCK)
        nh_census_add(&census, block_of(&blocks, array, start));
    return census;
}

#define REQUIRE_SAME(member)                                                                       \
    ck_assert_msg(fast->member == slow->member, "%s differs in %s", #member, where.text)

static void require_same_census(const nh_census *fast, const nh_census *slow, nh_label where)
{
    REQUIRE_SAME(finite);
    REQUIRE_SAME(zeros);
    REQUIRE_SAME(nan);
    REQUIRE_SAME(positive_inf);
    REQUIRE_SAME(negative_inf);
    REQUIRE_SAME(first_nan);
    REQUIRE_SAME(first_inf);
    REQUIRE_SAME(min.integer);
    REQUIRE_SAME(max.integer);
    REQUIRE_SAME(least_magnitude);
    for (int band = 0; band < NH_MOST_BANDS; band++)
        REQUIRE_SAME(in_band[band]);
}

START_TEST(a_census_is_the_slow_paths)
{
    const nh_dtype dtype = (nh_dtype)(NH_E4M3 + _i);
    nh_random random = {(uint64_t)_i};
    nh_bands bands;
    nh_bands_init(&bands);
    for (int kind = 0; kind < NH_COUNT(drawings); kind++) {
        const nh_array array = drawn(drawings[kind], &random, dtype);
        const nh_census slow = census_with(NH_VECTORS_NONE, &bands, &array);
        for (nh_vectors vectors = FIRST_BUILD; vectors <= LAST_BUILD; vectors++) {
            const nh_census fast = census_with(vectors, &bands, &array);
            require_same_census(
                &fast, &slow,
                nh_label_format("drawing %d with %s", kind, nh_vectors_names[vectors]));
        }
    }
}
END_TEST

static nh_comparison comparison_with(nh_vectors vectors, const nh_array *a, const nh_array *b)
{
    nh_blocks left = {0};
    nh_blocks right = {0};
    nh_comparison comparison = nh_comparison_start(a->dtype, b->dtype);
    nh_vectors_use(vectors);
    for (int start = 0; start < COUNT; start += BLOCK)
        nh_comparison_add(&comparison, block_of(&left, a, start), block_of(&right, b, start));
    return comparison;
}

static void require_same_class(const nh_differences *fast, const nh_differences *slow,
                               nh_label where)
{
    REQUIRE_SAME(count);
    REQUIRE_SAME(first.index);
}

static void require_same_comparison(const nh_comparison *fast, const nh_comparison *slow,
                                    nh_label where)
{
    require_same_class(&fast->all, &slow->all, where);
    require_same_class(&fast->nan, &slow->nan, where);
    require_same_class(&fast->inf, &slow->inf, where);
    require_same_class(&fast->zero, &slow->zero, where);
    require_same_class(&fast->zero_sign, &slow->zero_sign, where);
    REQUIRE_SAME(rounded);
    REQUIRE_SAME(max_ulps);
    REQUIRE_SAME(worst.index);
    REQUIRE_SAME(max_gap);
    for (int bucket = 0; bucket < NH_ULP_BUCKETS; bucket++)
        REQUIRE_SAME(histogram[bucket]);
}

START_TEST(a_comparison_is_the_slow_paths)
{
    const nh_dtype left = (nh_dtype)(NH_E4M3 + _i / NARROW_FLOATS);
    const nh_dtype right = (nh_dtype)(NH_E4M3 + _i % NARROW_FLOATS);
    nh_random random = {(uint64_t)_i};
    for (int kind = 0; kind < NH_COUNT(drawings); kind++) {
        const nh_array a = drawn(drawings[kind], &random, left);
        const nh_array b = drawn_near(&a, drawings[kind], &random, right);
        const nh_comparison slow = comparison_with(NH_VECTORS_NONE, &a, &b);
        for (nh_vectors vectors = FIRST_BUILD; vectors <= LAST_BUILD; vectors++) {
            const nh_comparison fast = comparison_with(vectors, &a, &b);
            require_same_comparison(
                &fast, &slow,
                nh_label_format("drawing %d with %s", kind, nh_vectors_names[vectors]));
        }
    }
}
END_TEST

/* In f32 both gaps round to 1, and the second pair is fewer ULPs apart. */
START_TEST(a_gap_that_rounds_to_the_largest_may_still_pass_it)
{
    nh_array a = new_array(NH_F32, (nh_shape){1, {COUNT}});
    nh_array b = new_array(NH_F32, a.layout.shape);
    const double pairs[][2] = {{0.5, -0.5}, {1, -0x1p-40}};
    for (int i = 0; i < NH_COUNT(pairs); i++) {
        put(&a, i * BLOCK, pairs[i][0]);
        put(&b, i * BLOCK, pairs[i][1]);
    }
    for (nh_vectors vectors = FIRST_BUILD; vectors <= LAST_BUILD; vectors++)
        ck_assert(comparison_with(vectors, &a, &b).max_gap == 1 + 0x1p-40);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_census_is_the_slow_paths, 0, NARROW_FLOATS);
    tcase_add_loop_test(tests, a_comparison_is_the_slow_paths, 0, NARROW_FLOATS * NARROW_FLOATS);
    tcase_add_test(tests, a_gap_that_rounds_to_the_largest_may_still_pass_it);
}
