#include "oracles/verdicts/loops/noise.h"

#include "oracles/verdicts/loops/ranges.h"

#define INLINED inline __attribute__((always_inline))

/* Its multiples spread evenly between whole numbers. */
#define GOLDEN 0.6180339887498949

static INLINED double clamped(double value, double limit)
{
    return value > limit ? limit : value < -limit ? -limit : value;
}

/* Of a magnitude below 2^51. */
static INLINED double nearest_whole(double value)
{
    return value + 0x1.8p52 - 0x1.8p52;
}

/* Of a power of two that is neither the least nor the largest. */
static INLINED double inverse_of(double power)
{
    return nh_f64_of(2 * nh_f64_bits(1) - nh_f64_bits(power));
}

/* From -1/2 to 1/2. */
static INLINED double sawtooth(double value, double frequency, nh_noise noise)
{
    const double turns = (noise.is_odd ? fabs(value) : value) * frequency + noise.phase;
    const double error = clamped(nearest_whole(turns) - turns, 0.5);
    return noise.is_odd && value < 0 ? -error : error;
}

/* A kernel may be at either end of a range, and at the same end of every one. So the sawtooth is a
 * little wider than the range, and a part of each move is the same for all. */
bool NH_THIS_BUILD(nh_pick_in_ranges)(double *restrict low, double *restrict high,
                                      const nh_noise *noise, int count)
{
    const nh_noise it = *noise;
    int64_t any = 0;
    for (int i = 0; i < count; i++) {
        const double centre = low[i] / 2 + high[i] / 2;
        const double radius = high[i] / 2 - low[i] / 2;
        const double frequency = inverse_of(nh_binade_of(radius + 0x1p-1000)) * it.scale;
        const double share = 2.4 * sawtooth(centre, frequency, it) +
                             (centre < 0 ? -it.lean : it.lean) / 4 + it.offset / 8;
        const double moved = centre + it.gain * radius * share;
        const double value = (low[i] >= 0 && moved < 0) || (high[i] <= 0 && moved > 0) ? 0 : moved;
        const bool is_picked = low[i] < high[i] && radius < 0x1p1000;
        any |= !is_picked && low[i] != high[i];
        low[i] = is_picked ? value : low[i];
        high[i] = is_picked ? value : high[i];
    }
    return any;
}

/* Ties go to even, so they do not all move one way as other values with one residue do. Two values
 * that are all but equal may still round a place apart, so each has a small move of its own. */
void NH_THIS_BUILD(nh_round_shifted)(double *restrict low, double *restrict high,
                                     const nh_noise *noise, const nh_format *format, bool is_scaled,
                                     int count)
{
    const nh_noise it = *noise;
    const double least = nh_format_min_normal(format);
    const double unit = nh_scaled(2, -format->precision);
    const double stretch = it.gain * (is_scaled || it.gain > 1 ? it.scale : 1);
    for (int i = 0; stretch > 0 && i < count; i++) {
        const double centre = low[i] / 2 + high[i] / 2;
        const double binade = nh_binade_of(fabs(centre));
        const double place = (binade > least ? binade : least) * unit;
        const double held = nearest_whole(centre * inverse_of(place)) * place;
        const bool stays = !is_scaled && low[i] <= held && held <= high[i];
        const double middle = held + copysign(place / 2, centre - held);
        const bool is_tie = !is_scaled && low[i] <= middle && middle <= high[i];
        const double frequency = inverse_of(place) * (is_tie ? 4 * it.scale : 1 / stretch);
        const double turns = (double)i * ((double)i * it.scale + 1) * GOLDEN + it.phase;
        const double unlike = it.shift + it.scatter * (nearest_whole(turns) - turns) +
                              0.3 * sawtooth(centre, inverse_of(place) * 0x1p20 * it.scale, it);
        const double error =
            place * (sawtooth(centre, frequency, it) * (is_tie ? it.gain * 1.75 : stretch) +
                     it.gain * unlike);
        const double move = stays || !(binade < INFINITY) ? 0 : clamped(error, fabs(centre));
        low[i] += move;
        high[i] += move;
    }
}

void NH_THIS_BUILD(nh_widen_by_addends)(double *restrict low, double *restrict high,
                                        const double *a, const double *b, double share, int count)
{
    for (int i = 0; i < count; i++) {
        const double reach = share * (fabs(a[i]) + fabs(b[i]));
        const double move = reach < INFINITY && (low[i] > 0 || high[i] < 0) ? reach : 0;
        low[i] -= move;
        high[i] += move;
    }
}

void NH_THIS_BUILD(nh_keep_near_sums)(double *restrict low, double *restrict high, const double *a,
                                      const double *b, double sign, double gain, int count)
{
    for (int i = 0; i < count; i++) {
        const double error = low[i] / 2 + high[i] / 2 - (a[i] + sign * b[i]);
        const double smaller = fabs(a[i]) < fabs(b[i]) ? fabs(a[i]) : fabs(b[i]);
        const double move = fabs(error) < INFINITY ? clamped(error, gain * smaller) - error : 0;
        low[i] += move;
        high[i] += move;
    }
}

/* Neighbouring columns are summed side by side. An only column is summed in as many parts. */
enum { LANES = 8 };

/* The terms of up to LANES sums. Term t of lane j has the factors at t * step + j * spacing. */
typedef struct {
    const double *left, *right;
    ptrdiff_t left_step, left_spacing, right_step;
    int count, width;
} lanes;

typedef enum { PLAIN, SQUARES, PRODUCTS } summand;

static INLINED double term_at(lanes it, summand kind, int t, int j)
{
    const double right = it.right[t * it.right_step + j];
    return kind == PLAIN     ? right
           : kind == SQUARES ? right * right
                             : right * it.left[t * it.left_step + j * it.left_spacing];
}

/* By lane. */
typedef struct {
    double total[LANES], size[LANES], peak[LANES];
    double per_place[LANES], gain[LANES]; /* the latter in places */
} tally;

typedef enum { FOLLOWS, ROUNDS, TRUNCATES } job;

static INLINED void take_lanes(tally *to, lanes it, summand kind, job what)
{
    tally own = *to;
    for (int t = 0; t < it.count; t++) {
        for (int j = 0; j < it.width; j++) {
            const double term = term_at(it, kind, t, j);
            const double places = term * own.per_place[j];
            if (what == FOLLOWS) {
                own.total[j] += term;
                own.size[j] += fabs(term);
                own.peak[j] = fabs(own.total[j]) > own.peak[j] ? fabs(own.total[j]) : own.peak[j];
            } else {
                /* A tie is still one after the term's own noise. */
                const double moved = what == TRUNCATES ? places - copysign(0.4999999, places)
                                                       : nearest_whole(16 * places) / 16;
                own.gain[j] += nearest_whole(moved) - places;
            }
        }
    }
    *to = own;
}

typedef struct {
    nh_partial_sums sums;
    const double *places;
    double *gains;
} elements;

static INLINED void start_lane(tally *own, int j, const elements *to, int i, job what)
{
    if (what != FOLLOWS) {
        own->per_place[j] = 1 / to->places[i];
        return;
    }
    own->total[j] = to->sums.total[i];
    own->size[j] = to->sums.size[i];
    own->peak[j] = to->sums.peak[i];
}

static INLINED void end_lane(const elements *to, int i, const tally *own, int j, job what)
{
    if (what != FOLLOWS) {
        to->gains[i] += own->gain[j] * to->places[i];
        return;
    }
    to->sums.total[i] = own->total[j];
    to->sums.size[i] = own->size[j];
    to->sums.peak[i] = own->peak[j];
}

static INLINED void take_columns(const elements *to, int first, lanes it, summand kind, job what)
{
    tally own = {0};
    for (int j = 0; j < it.width; j++)
        start_lane(&own, j, to, first + j, what);
    take_lanes(&own, it, kind, what);
    for (int j = 0; j < it.width; j++)
        end_lane(to, first + j, &own, j, what);
}

/* No partial sum exceeds the sum of its parts' peaks. */
static INLINED void take_column(const elements *to, int i, lanes it, summand kind, job what)
{
    const int whole = it.count / LANES * LANES;
    tally own = {0};
    for (int j = 0; j < (what == FOLLOWS ? 1 : LANES); j++)
        start_lane(&own, j, to, i, what);
    take_lanes(&own, (lanes){it.left, it.right, LANES, 1, LANES, it.count / LANES, LANES}, kind,
               what);
    take_lanes(&own, (lanes){it.left + whole, it.right + whole, 0, 1, 0, 1, it.count - whole}, kind,
               what);
    for (int j = 1; j < LANES; j++) {
        own.total[0] += own.total[j];
        own.size[0] += own.size[j];
        own.peak[0] += own.peak[j];
        own.gain[0] += own.gain[j];
    }
    end_lane(to, i, &own, 0, what);
}

static INLINED void take_rows(const elements *to, const nh_term_chunk *chunk, summand kind,
                              job what)
{
    const nh_chunk_size size = chunk->size;
    const int rows = kind == PRODUCTS ? size.rows : 1;
    for (ptrdiff_t row = 0; row < (ptrdiff_t)size.batch * rows; row++) {
        const double *right = chunk->right + row / rows * size.terms * size.columns;
        const double *left = kind == PRODUCTS ? chunk->left + row * size.terms : right;
        const int first = (int)row * size.columns;
        int j = 0;
        for (; j + LANES <= size.columns; j += LANES)
            take_columns(to, first + j,
                         (lanes){left, right + j, 1, 0, size.columns, size.terms, LANES}, kind,
                         what);
        const lanes rest = {left, right + j, 1, 0, size.columns, size.terms, size.columns - j};
        if (size.columns == 1)
            take_column(to, first, rest, kind, what);
        else if (j < size.columns)
            take_columns(to, first + j, rest, kind, what);
    }
}

static INLINED void take_chunk(const elements *to, const nh_term_chunk *chunk, job what)
{
    if (chunk->left)
        take_rows(to, chunk, PRODUCTS, what);
    else if (chunk->are_squares)
        take_rows(to, chunk, SQUARES, what);
    else
        take_rows(to, chunk, PLAIN, what);
}

void NH_THIS_BUILD(nh_follow_terms)(const nh_partial_sums *sums, const nh_term_chunk *chunk)
{
    take_chunk(&(elements){.sums = *sums}, chunk, FOLLOWS);
}

void NH_THIS_BUILD(nh_round_terms)(double *restrict gains, const double *places, bool truncates,
                                   const nh_term_chunk *chunk)
{
    elements to = {.places = places};
    to.gains = gains;
    if (truncates)
        take_rows(&to, chunk, PRODUCTS, TRUNCATES);
    else
        take_chunk(&to, chunk, ROUNDS);
}
