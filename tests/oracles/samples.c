#include "tests/oracles/samples.h"

#include <math.h>
#include <stdlib.h>

#include "tests/support/support.h"

void nh_sample_tensor(FILE *text, nh_random *random, const char *name, nh_dtype dtype, int rows,
                      int columns)
{
    const nh_format *format = &nh_dtypes[dtype].format;
    const double specials[] = {0,           -0.0,         1,
                               NAN,         INFINITY,     -INFINITY,
                               format->max, -format->max, nh_format_min_subnormal(format)};
    const int exponent = nh_random_one_in(random, 3)
                             ? nh_random_between(random, format->min_exponent - format->precision,
                                                 -format->min_exponent)
                             : nh_random_between(random, -3, 6);
    const double centre =
        nh_random_one_in(random, 3) ? ldexp(1, nh_random_between(random, 0, 20)) : 0;
    const int count = (rows ? rows : 1) * columns;
    const int odds = nh_random_one_in(random, 3) ? count : 1 << 20;
    fprintf(text, "%s = tensor([", name);
    for (int i = 0; i < count; i++) {
        const double spread = nh_random_between(random, -(1 << 24), 1 << 24) * 0x1p-24;
        const double value = nh_random_one_in(random, odds) ? NH_RANDOM_PICK(random, specials)
                                                            : ldexp(centre + spread, exponent);
        fprintf(text, "%s, ", nh_scalar_label(dtype, nh_round(format, value).value).text);
    }
    fprintf(text, "], %s)", nh_dtypes[dtype].name);
    fprintf(text, rows ? ".reshape([%d, %d])\n" : "\n", rows, columns);
}

FILE *nh_sample_start(nh_sample *sample)
{
    sample->stream = open_memstream(&sample->text, &sample->length);
    ck_assert_ptr_nonnull(sample->stream);
    return sample->stream;
}

const char *nh_sample_finish(nh_sample *sample)
{
    ck_assert_int_eq(fclose(sample->stream), 0);
    NH_MUST(nh_arena_adopt(&nh_test_arena, sample->text, free, &nh_test_error));
    return sample->text;
}

long nh_sample_rounds(long usual)
{
    const char *asked = getenv("NH_TEST_ROUNDS");
    return asked ? strtol(asked, NULL, 10) : usual;
}
