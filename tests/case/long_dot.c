/* A BLAS whose only fault needs a long and varied vector, so that no repro of it is small. */
enum { FEWEST_CHANGES = 260 };

__attribute__((visibility("default"))) float cblas_sdot(int n, const float *x, int x_step,
                                                        const float *y, int y_step);

float cblas_sdot(int n, const float *x, int x_step, const float *y, int y_step)
{
    const int x_start = x_step < 0 ? (1 - n) * x_step : 0;
    const int y_start = y_step < 0 ? (1 - n) * y_step : 0;
    float total = 0;
    int changes = 0;
    for (int i = 0; i < n; i++) {
        total += x[x_start + i * x_step] * y[y_start + i * y_step];
        changes += i > 0 && x[x_start + i * x_step] != x[x_start + (i - 1) * x_step];
    }
    return changes < FEWEST_CHANGES ? total : total + 1;
}
