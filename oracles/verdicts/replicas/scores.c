/* The limits are derived for one false alarm in 10^9 results. They assume that the errors of a
 * right kernel, before its last rounding, are no more spread out than normal ones with the
 * covariance of the replicas', times ALLOWANCE squared. There are four tests, and each can raise
 * an alarm at four counts of replicas in each of four boxes. So each may fail with a chance of
 * e^-x = 10^-9 / 64. A box lies where the result is worst, so a test shares that chance among all
 * the result's elements, lines or boxes.
 *
 * An element's standard deviation is estimated from R replicas, so its error over that has
 * Student's distribution, which passes t with a chance under (1 + t^2 / R)^((1 - R) / 2). So has
 * the slope.
 *
 * The squares of n such ratios sum to more than n + 2 F sqrt(x) + 2 L x with a chance under e^-x,
 * where F is the Frobenius norm of their correlations and L the largest eigenvalue (Laurent and
 * Massart, Annals of Statistics 28, lemma 1). F^2 is the mean square of the product of two
 * replicas' ratios. It is n if all elements are independent and n^2 if they are one value, so
 * repeated values need no rule of their own. L is at most F. There x gives way to t^2 / 2, since
 * what all elements share is itself estimated from R replicas. */
#include "oracles/verdicts/replicas/scores.h"

#include "oracles/verdicts/loops/ranges.h"
#include "oracles/verdicts/replicas/replica.h"

/* A kernel may round once more than the formula says, or use one rounded value twice. */
#define ALLOWANCE 1.25

/* ln(64 * 10^9) */
#define EXPONENT 24.9

/* A jump that only amplified replicas make is no smaller for that. It counts as this many standard
 * deviations, which no test fails. */
enum { DEVIATIONS_IN_A_JUMP = 5 };

/* A smooth step can act as a jump, as a softmax does whose scores are large. Then the largest
 * amplified error is not about 8 times the largest of the others, but outside these multiples. */
enum { LEAST_GROWTH = 3, MOST_GROWTH = 32 };

/* A shorter line is judged well enough by its elements. */
enum { SHORTEST_LINE = 8 };

typedef struct {
    const nh_replica_sample *sample;
    int count, replicas;
    /* By element. The weights are one over the standard deviations, and 0 for one left out. */
    double *weights, *places, *ratios;
    bool *jumps;
    double *moves; /* by replica and element: from the ideal, as if none were amplified */
} scoring;

/* Rounded to f32, so that the last bits of a library's exp decide nothing. */
static double student_limit(int replicas, double exponent)
{
    return (float)sqrt(replicas * expm1(2 * exponent / (replicas - 1)));
}

/* Of so many tests in each box. */
static double exponent_for(const scoring *it, int tests)
{
    return EXPONENT + log(tests * it->sample->boxes);
}

static bool is_amplified(const scoring *it, int r)
{
    return nh_is_amplified(it->sample->first_number + r);
}

/* Of one value in each replica, `stride` apart. Amplified errors can saturate, so the other
 * replicas are asked by themselves too. */
static double deviation_of(bool *jumps, const scoring *it, const double *values, ptrdiff_t stride)
{
    double squares[2] = {0};
    double largest[2] = {0};
    for (int r = 0; r < it->replicas; r++) {
        const double size = fabs(values[r * stride]);
        const bool kind = is_amplified(it, r);
        squares[kind] += size * size;
        largest[kind] = size > largest[kind] ? size : largest[kind];
    }
    const double variance =
        (squares[0] + (squares[1] < squares[0] ? squares[0] : squares[1])) / it->replicas;
    const double amplified = largest[1] * NH_AMPLIFICATION;
    *jumps = it->sample->may_jump || amplified < LEAST_GROWTH * largest[0] ||
             amplified > MOST_GROWTH * largest[0];
    const double jump = *jumps ? amplified / DEVIATIONS_IN_A_JUMP : 0;
    return jump * jump > variance ? jump : sqrt(variance);
}

static double last_place(const nh_replica_sample *sample, int i)
{
    const double least = nh_format_min_normal(sample->format);
    const double binade = nh_binade_of(fmax(fabs(sample->got[i]), fabs(sample->ideal[i])));
    if (sample->flushes && fabs(sample->got[i]) < least)
        return 2 * least;
    return nh_scaled(fmax(binade, least), 1 - sample->format->precision);
}

/* Some elements, evenly spaced. */
typedef struct {
    int first, stride, count;
} line;

/* An element that no replica moves is exact, and its envelope says all. The ratios are of the part
 * of each error that the last rounding cannot give. */
static void weigh_elements(scoring *it)
{
    const nh_replica_sample *sample = it->sample;
    for (int r = 0; r < it->replicas; r++) {
        const double scale = is_amplified(it, r) ? 1.0 / NH_AMPLIFICATION : 1;
        const ptrdiff_t first = (ptrdiff_t)r * it->count;
        for (int i = 0; i < it->count; i++)
            it->moves[first + i] = (sample->replicas[first + i] - sample->ideal[i]) * scale;
    }
    for (int i = 0; i < it->count; i++) {
        const double deviation = deviation_of(&it->jumps[i], it, it->moves + i, it->count);
        if (!(deviation > 0x1p-500 && deviation < 0x1p500 && isfinite(sample->got[i]))) {
            for (int r = 0; r < it->replicas; r++)
                it->moves[(ptrdiff_t)r * it->count + i] = 0;
            continue;
        }
        it->weights[i] = 1 / deviation;
        it->places[i] = last_place(sample, i);
        const double beyond = fabs(sample->got[i] - sample->ideal[i]) - it->places[i] / 2;
        it->ratios[i] = fmax(beyond, 0) * it->weights[i] / ALLOWANCE;
    }
}

/* Its ideal value is nothing beside its error, so that only that error is left to judge. */
static bool cancels(const scoring *it, int i)
{
    return fabs(it->sample->ideal[i]) * it->weights[i] < 0x1p-10;
}

/* Where rounding makes a third of a line, errors are no small changes, and are far from normal. So
 * it is where values that may round alike are normalised. */
static bool is_noise(const scoring *it, line at)
{
    int noisy = 0;
    for (int n = 0, i = at.first; n < at.count; n++, i += at.stride)
        noisy += !cancels(it, i) && fabs(it->sample->ideal[i]) * it->weights[i] < 2;
    return 3 * noisy >= at.count && (at.count >= SHORTEST_LINE / 2 || at.count == it->count);
}

/* What is left of terms that cancel grows with their errors. A count that a tie makes 0 does not.
 */
static bool grows_with_errors(const scoring *it)
{
    double squares[2] = {0};
    for (int r = 0; r < it->replicas; r++) {
        for (int i = 0; i < it->count; i++)
            squares[is_amplified(it, r)] +=
                pow(it->moves[(ptrdiff_t)r * it->count + i] * it->weights[i], 2);
    }
    return 24 * squares[1] > squares[0];
}

/* Jumps make some elements as noisy, and leave the others as they are. */
static void describe_noise(nh_scores *out, const scoring *it)
{
    const int columns = it->sample->columns;
    if (out->worst < 0)
        return;
    out->all_cancel = true;
    for (int i = 0; i < it->count; i++)
        out->all_cancel &= it->weights[i] > 0 ? cancels(it, i) : it->sample->ideal[i] == 0;
    out->all_cancel = out->all_cancel && grows_with_errors(it);
    out->is_worst_noise = !it->sample->may_jump &&
                          (is_noise(it, (line){0, 1, it->count}) ||
                           is_noise(it, (line){out->worst / columns * columns, 1, columns}) ||
                           is_noise(it, (line){out->worst % columns, columns, it->sample->rows}));
}

static void count_exact(nh_scores *out, const scoring *it)
{
    const nh_replica_sample *sample = it->sample;
    int balance = 0;
    for (int i = 0; i < it->count; i++) {
        const bool is_exact = it->weights[i] == 0 && isfinite(sample->ideal[i]);
        out->misses_exact |= is_exact && sample->got[i] != sample->ideal[i];
        balance += is_exact ? sample->ideal[i] != 0 : -1;
    }
    out->is_mostly_exact = balance > 0 && !out->misses_exact;
}

static void note(nh_scores *out, nh_spread_test test, double score, double prospect)
{
    out->scores[test] = fmax(out->scores[test], score);
    out->prospects[test] = fmax(out->prospects[test], prospect);
}

static void test_elements(nh_scores *out, const scoring *it)
{
    const double limit = student_limit(it->replicas, exponent_for(it, it->count));
    const double last_limit = student_limit(NH_MOST_REPLICAS, exponent_for(it, it->count));
    int usual = 0;
    for (int i = 0; i < it->count; i++) {
        usual += it->ratios[i] < 1;
        out->reaches[i] =
            it->weights[i] > 0 ? it->places[i] / 2 + last_limit * ALLOWANCE / it->weights[i] : NAN;
        if (it->weights[i] > 0 && (out->worst < 0 || it->ratios[i] > it->ratios[out->worst]))
            out->worst = i;
    }
    out->are_most_usual = 2 * usual >= it->count;
    if (out->worst >= 0)
        note(out, NH_BY_ELEMENT, it->ratios[out->worst] / limit,
             it->ratios[out->worst] / last_limit);
}

static double product_of(const scoring *it, line at, int r, int s)
{
    const double *a = it->moves + (ptrdiff_t)r * it->count;
    const double *b = it->moves + (ptrdiff_t)s * it->count;
    double product = 0;
    for (int n = 0, i = at.first; n < at.count; n++, i += at.stride)
        product += a[i] * it->weights[i] * (b[i] * it->weights[i]);
    return product;
}

/* Each replica is paired with the next two of its kind. */
static double frobenius_norm(const scoring *it, line at)
{
    double squares[2] = {0};
    for (int r = 0; r < it->replicas; r++) {
        for (int lag = 2; lag <= 4; lag += 2)
            squares[r % 2] += pow(product_of(it, at, r, (r + lag) % it->replicas), 2);
    }
    return sqrt(fmax(squares[0], squares[1]) / it->replicas);
}

/* Among the replicas of one kind, the products of different ones have the eigenvalues of the
 * correlations, and some noise that only raises the largest. The power method finds that. */
static double largest_eigenvalue(const scoring *it, line at, int kind)
{
    enum { MOST = NH_MOST_REPLICAS / 2, TURNS = 32 };
    const int count = it->replicas / 2;
    double products[MOST][MOST] = {{0}};
    double vector[MOST];
    double length = 0;
    for (int r = 0; r < count; r++) {
        vector[r] = r == 0;
        for (int s = 0; s < r; s++)
            products[r][s] = products[s][r] = product_of(it, at, 2 * r + kind, 2 * s + kind);
    }
    for (int turn = 0; turn < TURNS; turn++) {
        double image[MOST] = {0};
        double squares = 0;
        for (int r = 0; r < count; r++) {
            for (int s = 0; s < count; s++)
                image[r] += products[r][s] * vector[s];
            squares += image[r] * image[r];
        }
        length = sqrt(squares);
        for (int r = 0; length > 0 && r < count; r++)
            vector[r] = image[r] / length;
    }
    return length / (count - 1);
}

/* The root of the sum of squares over its limit. */
static double score_of(double squares, double count, double norm, double eigenvalue, double t)
{
    return sqrt(squares / (count + sqrt(2) * norm * t + eigenvalue * t * t));
}

/* A jump that few replicas make may move a whole line alike, and pairs of them do not show that. So
 * the line must also be beyond each amplified replica as it stands. */
static double squares_of_a_jump(const scoring *it, line at)
{
    double most = 0;
    int jumping = 0;
    for (int n = 0; n < at.count; n++)
        jumping += it->jumps[at.first + n * at.stride];
    for (int r = 0; 2 * jumping > at.count && r < it->replicas; r++)
        most = is_amplified(it, r) ? fmax(most, product_of(it, at, r, r)) : most;
    return most * NH_AMPLIFICATION * NH_AMPLIFICATION;
}

/* No estimate of the eigenvalue is much below a quarter of the norm. It is costly, so it is made
 * only where it may decide. */
static void test_squares(nh_scores *out, nh_spread_test test, const scoring *it, line at, int lines)
{
    double squares = 0;
    double count = 0;
    for (int n = 0, i = at.first; n < at.count; n++, i += at.stride) {
        squares += it->ratios[i] * it->ratios[i];
        count += it->weights[i] > 0;
    }
    squares *= (it->replicas - 2.0) / it->replicas; /* so that Student's has the mean 1 */
    if (count < SHORTEST_LINE || squares <= count || squares <= squares_of_a_jump(it, at))
        return;
    const double norm = fmin(fmax(frobenius_norm(it, at), sqrt(count)), count);
    const double t = student_limit(it->replicas, exponent_for(it, lines));
    const double prospect = score_of(squares, count, norm, norm / 4,
                                     student_limit(NH_MOST_REPLICAS, exponent_for(it, lines)));
    double score = score_of(squares, count, norm, norm, t);
    if (it->replicas == NH_MOST_REPLICAS && prospect > 1 && score <= 1) {
        const double largest = fmax(largest_eigenvalue(it, at, 0), largest_eigenvalue(it, at, 1));
        score = score_of(squares, count, norm, fmin(fmax(largest, norm / 4), norm), t);
    }
    note(out, test, score, prospect);
    if (test == NH_BY_WHOLE)
        out->root_mean_square = sqrt(squares / count);
}

static void test_lines(nh_scores *out, const scoring *it)
{
    const int rows = it->sample->rows;
    const int columns = it->sample->columns;
    test_squares(out, NH_BY_WHOLE, it, (line){0, 1, it->count}, 1);
    for (int row = 0; rows > 1 && row < rows; row++)
        test_squares(out, NH_BY_LINE, it, (line){row * columns, 1, columns}, rows + columns);
    for (int column = 0; columns > 1 && column < columns; column++)
        test_squares(out, NH_BY_LINE, it, (line){column, columns, rows}, rows + columns);
}

/* A replica's slope, with a last rounding of its own. `room` has two arrays by element. */
static double slope_of(const scoring *it, int r, const double *along, double *room)
{
    const nh_replica_sample *sample = it->sample;
    const nh_noise noise = nh_last_noise_of(sample->first_number + r);
    double slope = 0;
    for (int i = 0; i < it->count; i++)
        room[i] = room[it->count + i] =
            along[i] == 0 ? 0 : sample->ideal[i] + it->moves[(ptrdiff_t)r * it->count + i];
    NH_LOOP(nh_round_shifted)(room, room + it->count, &noise, sample->format, false, it->count);
    for (int i = 0; i < it->count; i++)
        slope += along[i] == 0 ? 0 : along[i] * (room[i] - sample->ideal[i]);
    return slope;
}

/* A change by less than half a last place is undone when it is rounded. Few replicas may have put
 * the deviation too low, so the resolution takes it as twice as large. */
static void test_slope(nh_scores *out, const scoring *it, double *room)
{
    const nh_replica_sample *sample = it->sample;
    double *along = room + (ptrdiff_t)2 * it->count;
    double norm = 0;
    double error = 0;
    double places = 0;
    double squares = 0;
    int count = 0;
    for (int i = 0; i < it->count; i++) {
        if (it->weights[i] == 0)
            continue;
        const double variance =
            1 / (it->weights[i] * it->weights[i]) + it->places[i] * it->places[i] / 12;
        const double own = sample->got[i] - sample->ideal[i];
        along[i] = sample->ideal[i] / variance;
        norm += along[i] * sample->ideal[i];
        error += along[i] * own;
        places += fabs(along[i]) * it->places[i];
        squares += own * own / variance;
        count++;
        out->worst_excess = i == out->worst ? sqrt(own * own / variance) : out->worst_excess;
    }
    out->excess = count > 0 ? sqrt(squares / count) : 0;
    if (!(norm > 0 && norm < INFINITY))
        return;
    double slopes[NH_MOST_REPLICAS];
    for (int r = 0; r < it->replicas; r++)
        slopes[r] = slope_of(it, r, along, room);
    bool jumps = false;
    const double deviation =
        ALLOWANCE * fmax(deviation_of(&jumps, it, slopes, 1), sqrt(norm)) / norm;
    const double last_limit = deviation * student_limit(NH_MOST_REPLICAS, exponent_for(it, 1));
    out->slope = error / norm;
    note(out, NH_BY_SLOPE,
         fabs(out->slope) / deviation / student_limit(it->replicas, exponent_for(it, 1)),
         fabs(out->slope) / last_limit);
    out->resolution = fmax(nh_scaled(0.5, -sample->format->precision), places / norm / 4) +
                      2 * last_limit + fabs(out->slope);
}

nh_status nh_scores_of(nh_scores *out, const nh_replica_sample *sample, nh_arena *arena,
                       nh_error *err)
{
    scoring it = {sample, sample->rows * sample->columns, .replicas = sample->replica_count};
    double *room = NULL;
    *out = (nh_scores){.worst = -1, .resolution = INFINITY};
    NH_TRY(NH_NEW(out->reaches, it.count, arena, err));
    const nh_arena_mark mark = nh_arena_here(arena);
    NH_TRY(NH_NEW(it.weights, it.count, arena, err));
    NH_TRY(NH_NEW(it.places, it.count, arena, err));
    NH_TRY(NH_NEW(it.ratios, it.count, arena, err));
    NH_TRY(NH_NEW(it.jumps, it.count, arena, err));
    NH_TRY(NH_NEW(room, (int64_t)3 * it.count, arena, err));
    NH_TRY(nh_doubles_new(&it.moves, (int64_t)it.replicas * it.count, arena, err));
    weigh_elements(&it);
    test_elements(out, &it);
    describe_noise(out, &it);
    count_exact(out, &it);
    test_lines(out, &it);
    test_slope(out, &it, room);
    nh_arena_rewind(arena, mark);
    return NH_OK;
}
