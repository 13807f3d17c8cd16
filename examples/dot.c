/* Compares a plain dot product with the correctly rounded one. To build it:
 *
 *     cc dot.c $(pkg-config --cflags --libs nanhound) -o dot
 */
#include <nanhound.h>
#include <stdio.h>
#include <stdlib.h>

enum { LENGTH = 4 };

static float plain_dot(const float *x, const float *y)
{
    float total = 0;
    for (int i = 0; i < LENGTH; i++)
        total += x[i] * y[i];
    return total;
}

/* `source` may use x and y, and leaves its answer in a tensor called result. */
static nh_status evaluate(double *out, const char *source, const float *x, const float *y,
                          nh_error *err)
{
    const nh_shape vector = {1, {LENGTH}};
    const nh_named_tensor inputs[] = {{"x", {NH_F32, vector, x}}, {"y", {NH_F32, vector, y}}};
    nh_evaluation *evaluation = NULL;
    nh_tensor result;
    nh_status status = nh_evaluate(&evaluation, source, inputs, 2, err);
    if (status == NH_OK)
        status = nh_evaluation_get(&result, evaluation, "result", err);
    if (status == NH_OK)
        *out = nh_tensor_value(&result, 0);
    nh_evaluation_free(evaluation);
    return status;
}

int main(void)
{
    static const float x[LENGTH] = {8192, 1, -8192, 0.5F};
    static const float y[LENGTH] = {8192, 3, 8192, 0.5F};
    double exact = 0;
    nh_error err;
    if (evaluate(&exact, "result = x @ y", x, y, &err) != NH_OK) {
        fprintf(stderr, "%d:%d: %s\n", err.loc.line, err.loc.column, err.message);
        return EXIT_FAILURE;
    }
    printf("plain loop:        %g\n", plain_dot(x, y));
    printf("correctly rounded: %g\n", exact);
    return EXIT_SUCCESS;
}
