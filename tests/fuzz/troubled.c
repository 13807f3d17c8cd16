/* An sgemm that makes a campaign's life hard. TEST_BLAS names its troubles. */
#include <math.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROW_MAJOR = 101, NO_TRANSPOSE = 111 };

static bool has(const char *trouble)
{
    const char *troubles = getenv("TEST_BLAS");
    return troubles && strstr(troubles, trouble);
}

static int place(int order, int transpose, int row, int column, int leading)
{
    return (order == ROW_MAJOR) == (transpose == NO_TRANSPOSE) ? row * leading + column
                                                               : column * leading + row;
}

/* Up to a limit, so that a test which fails cannot fill the machine. */
static void leak(int call)
{
    enum { MOST_BLOCKS = 24576, BLOCK_SIZE = 32 << 10 };
    static char *volatile blocks[MOST_BLOCKS];
    if (call < MOST_BLOCKS && (blocks[call] = malloc(BLOCK_SIZE)))
        memset(blocks[call], 1, BLOCK_SIZE);
}

static volatile sig_atomic_t is_in_call, crashes;

static void die_between_calls(int signal_number)
{
    (void)signal_number;
    if (!is_in_call && crashes)
        abort();
    if (!is_in_call)
        _exit(EXIT_FAILURE);
}

/* Returns how many terms to leave out. */
static int cause_trouble(int m, int k, const float *a)
{
    static int calls;
    static bool is_spoilt;
    crashes = has("crashes_if_urged");
    if (calls == 0 && (crashes || has("dies_if_urged")))
        signal(SIGURG, die_between_calls);
    if (has("changes_folder") && chdir("/") != 0)
        abort();
    if (has("leak"))
        leak(calls);
    if (calls++ == 0 && has("slow_start"))
        usleep(300000);
    if (has("crash_when_long") && k >= 4)
        abort();
    while (has("hang_on_infinity") && m > 0 && k > 0 && isinf(a[0]))
        pause();
    is_spoilt |= has("spoilt_by_five") && k == 5;
    return (is_spoilt && k == 2) || (has("wrong_at_three") && k == 3);
}

void cblas_sgemm(int order, int transpose_a, int transpose_b, int m, int n, int k, float alpha,
                 const float *a, int lda, const float *b, int ldb, float beta, float *c, int ldc)
{
    is_in_call = true;
    const int terms = k - cause_trouble(m, k, a);
    for (int i = 0; i < m; i++) {
        for (int j = 0; j < n; j++) {
            float *result = &c[place(order, NO_TRANSPOSE, i, j, ldc)];
            float sum = 0;
            for (int t = 0; t < terms; t++)
                sum += a[place(order, transpose_a, i, t, lda)] *
                       b[place(order, transpose_b, t, j, ldb)];
            *result = (alpha == 0 || k == 0 ? 0 : alpha * sum) + (beta == 0 ? 0 : beta * *result);
        }
    }
    is_in_call = false;
}
