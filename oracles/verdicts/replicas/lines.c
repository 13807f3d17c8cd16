#include "oracles/verdicts/replicas/lines.h"

#include "lib/reference/loops/floats.h"

static const nh_tensor *reference_of(const nh_subject *subject)
{
    return &nh_trace_record(subject->trace, subject->in.step)->reference;
}

static int64_t width_of(const nh_subject *subject)
{
    const nh_shape *shape = nh_step_shape(subject->in.step);
    return shape->rank > 0 ? shape->dims[shape->rank - 1] : 1;
}

/* The squares of the errors and of the reference's values, along one row or column. */
typedef struct {
    double errors, values;
} line_error;

static nh_status measure_lines(line_error **rows, line_error **columns, const nh_subject *subject,
                               int64_t width, nh_error *err)
{
    const int64_t count = nh_step_element_count(subject->in.step);
    NH_TRY(NH_NEW(*rows, count / width, subject->trace->arena, err));
    NH_TRY(NH_NEW(*columns, width, subject->trace->arena, err));
    for (int64_t first = 0, row = 0, column = 0; first < count; first += NH_LONGEST_RUN) {
        double got[NH_LONGEST_RUN];
        double right[NH_LONGEST_RUN];
        const int length = nh_run_length(first, count);
        NH_LOOP(nh_load)(got, subject->result->dtype, subject->result->data, first, length);
        NH_LOOP(nh_load)(right, subject->result->dtype, reference_of(subject)->data, first, length);
        for (int i = 0; i < length; i++) {
            const double error = got[i] - right[i];
            line_error *const lines[] = {*rows + row, *columns + column};
            for (int k = 0; k < 2 && isfinite(error); k++) {
                lines[k]->errors += error * error;
                lines[k]->values += right[i] * right[i];
            }
            row += ++column == width;
            column = column == width ? 0 : column;
        }
    }
    return NH_OK;
}

static double share_of(line_error line)
{
    return line.values > 0 ? line.errors / line.values : 0;
}

/* The share from which a line counts as wrong: a quarter of the error of the one that is known to
 * be, if that leaves the others well apart. Otherwise 0. */
static double least_wrong_share(const line_error *lines, int64_t count, int64_t known)
{
    const double least = share_of(lines[known]) / 16;
    int64_t near = 0;
    int64_t below = 0;
    for (int64_t i = 0; i < count; i++) {
        below += share_of(lines[i]) < least;
        near += share_of(lines[i]) < least && share_of(lines[i]) >= least / 2;
    }
    return 8 * near < below ? least : 0;
}

nh_status nh_mark_lines(nh_subject *subject, int64_t known, nh_error *err)
{
    const int64_t width = width_of(subject);
    const int64_t height = nh_step_element_count(subject->in.step) / width;
    line_error *rows = NULL;
    line_error *columns = NULL;
    NH_TRY(measure_lines(&rows, &columns, subject, width, err));
    const double least[] = {least_wrong_share(rows, height, known / width),
                            least_wrong_share(columns, width, known % width)};
    for (int64_t row = 0; row < height; row++) {
        for (int64_t column = 0; share_of(rows[row]) >= least[0] && column < width; column++) {
            if (share_of(columns[column]) >= least[1])
                NH_TRY(nh_subject_mark(subject, row * width + column, err));
        }
    }
    return NH_OK;
}

/* The weights of the errors, by row and by column; NULL for 1. */
typedef struct {
    int64_t width;
    const line_error *rows, *columns;
    double height;
} weighing;

/* The square of an error beyond a last place, over the mean square of the smaller of its lines. A
 * short line has no size to speak of. */
static double weighed(const nh_subject *subject, const weighing *by, int64_t index, double got,
                      double right)
{
    enum { SHORTEST_LINE = 8 };
    const int precision = nh_dtypes[subject->result->dtype].format.precision;
    const double error = fabs(got - right) - nh_scaled(fabs(right), 1 - precision);
    if (!(error > 0 && error < INFINITY))
        return 0;
    if (!by->rows)
        return error;
    const double row = by->width < SHORTEST_LINE
                           ? INFINITY
                           : by->rows[index / by->width].values / (double)by->width;
    const double column =
        by->height < SHORTEST_LINE ? INFINITY : by->columns[index % by->width].values / by->height;
    return error * error / fmin(row, column);
}

static double find_heaviest(int64_t *out, const nh_subject *subject, const weighing *by)
{
    const int64_t count = nh_step_element_count(subject->in.step);
    double most = 0;
    *out = -1;
    for (int64_t first = 0; first < count; first += NH_LONGEST_RUN) {
        double got[NH_LONGEST_RUN];
        double right[NH_LONGEST_RUN];
        const int length = nh_run_length(first, count);
        NH_LOOP(nh_load)(got, subject->result->dtype, subject->result->data, first, length);
        NH_LOOP(nh_load)(right, subject->result->dtype, reference_of(subject)->data, first, length);
        for (int i = 0; i < length; i++) {
            const double weight = weighed(subject, by, first + i, got[i], right[i]);
            *out = weight > most ? first + i : *out;
            most = weight > most ? weight : most;
        }
    }
    return most;
}

int64_t nh_largest_error(const nh_subject *subject)
{
    int64_t index = -1;
    find_heaviest(&index, subject, &(weighing){0});
    return index;
}

nh_status nh_find_stray(int64_t *out, const nh_subject *subject, const nh_box *box, nh_error *err)
{
    enum { SQUARE_OF_FAR_MORE = 4 };
    const int64_t width = width_of(subject);
    const int64_t height = nh_step_element_count(subject->in.step) / width;
    line_error *rows = NULL;
    line_error *columns = NULL;
    NH_TRY(measure_lines(&rows, &columns, subject, width, err));
    const weighing by = {width, rows, columns, (double)height};
    const double most = find_heaviest(out, subject, &by);
    for (int i = 0; *out >= 0 && i < box->rows * box->columns; i++) {
        const int64_t index = nh_layout_place(&box->layout, i);
        const double inside = weighed(subject, &by, index, nh_tensor_real(subject->result, index),
                                      nh_tensor_real(reference_of(subject), index));
        *out = SQUARE_OF_FAR_MORE * inside >= most ? -1 : *out;
    }
    return NH_OK;
}
