/* Judges a dot product, and one that stops a term short. To build it:
 *
 *     cc check.c $(pkg-config --cflags --libs nanhound) -o check
 */
#include <nanhound.h>
#include <stdio.h>
#include <stdlib.h>

enum { LENGTH = 4 };

static const float x[LENGTH] = {0.1F, 0.2F, 0.3F, 0.4F};
static const float y[LENGTH] = {3, 5, 7, 11};

static float dot(int length)
{
    float total = 0;
    for (int i = 0; i < length; i++)
        total += x[i] * y[i];
    return total;
}

static nh_status judge(float total)
{
    const nh_shape vector = {1, {LENGTH}};
    const nh_named_tensor operands[] = {{"x", {NH_F32, vector, x}}, {"y", {NH_F32, vector, y}}};
    const nh_tensor got = {NH_F32, {0}, &total};
    nh_judgment *judgment = NULL;
    nh_error err;
    const nh_status status =
        nh_check(&judgment, &got, 1, "x @ y", operands, 2, NULL, NULL, NULL, &err);
    if (status != NH_OK)
        fprintf(stderr, "%s\n", err.message);
    else
        printf("%g: %s\n", total, nh_judgment_verdict(judgment));
    nh_judgment_free(judgment);
    return status;
}

int main(void)
{
    const int is_judged = judge(dot(LENGTH)) == NH_OK && judge(dot(LENGTH - 1)) == NH_OK;
    return is_judged ? EXIT_SUCCESS : EXIT_FAILURE;
}
