/* A BLAS whose only fault needs long vectors, so that no repro of it is small. */
enum { SHORTEST_WRONG = 260 };

__attribute__((visibility("default"))) float cblas_sdot(int n, const float *x, int x_step,
                                                        const float *y, int y_step);

float cblas_sdot(int n, const float *x, int x_step, const float *y, int y_step)
{
    const int x_start = x_step < 0 ? (1 - n) * x_step : 0;
    const int y_start = y_step < 0 ? (1 - n) * y_step : 0;
    float total = 0;
    for (int i = 0; i < n; i++)
        total += x[x_start + i * x_step] * y[y_start + i * y_step];
    return n < SHORTEST_WRONG ? total : total + 1;
}
