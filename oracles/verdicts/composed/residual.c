/* A triangular solve is judged by its residual. Each unknown follows from its row and from the
 * unknowns that the backend itself found before it, so no condition number enters the bound:
 *
 *     x[i] = (b[i] - the sum of a[i][j] * x[j]) / a[i][i]
 *
 * with the sum in any order, and the quotient perhaps by way of a rounded reciprocal. */
#include "oracles/verdicts/composed/composed.h"

/* One column of one system of the batch. */
typedef struct {
    const nh_step *step;
    const nh_contract *contract;
    const nh_record *record;
    const nh_format *accumulator, *stored;
    int64_t size, columns;
    int64_t a, b, x; /* the index of its first element in each tensor */
} system_at;

/* What the rows so far have left of a column. */
typedef struct {
    nh_range *used;     /* by row */
    int64_t finite;     /* so many of those are finite from the first on */
    double largest;     /* of the reference's unknowns */
    bool has_nonfinite; /* among the backend's */
    /* For inverted blocks: the bound by row, and 1 more than the right side's magnitudes. */
    long double *errors, total;
} column_state;

/* A row's coefficients, which all columns share. */
typedef struct {
    int64_t number;
    double *negated;
    int64_t plain;    /* so many from the first on are finite, and are used as they are stored */
    long double size; /* the sum of all their magnitudes */
} row_state;

static const nh_range one = {.low = 1, .high = 1};

/* Rows are counted in the order of their solution. */
static int64_t row_at(const system_at *it, int64_t turn)
{
    return it->step->args.upper ? it->size - 1 - turn : turn;
}

static double coefficient(const system_at *it, int64_t row, int64_t column)
{
    return nh_tensor_value(&it->record->operands[0].tensor,
                           it->a + row_at(it, row) * it->size + row_at(it, column));
}

static double right_side(const system_at *it, int64_t row)
{
    return nh_tensor_value(&it->record->operands[1].tensor, it->b + row_at(it, row) * it->columns);
}

static int64_t unknown_index(const system_at *it, int64_t row)
{
    return it->x + row_at(it, row) * it->columns;
}

static nh_range as_read(const system_at *it, double value)
{
    nh_range range = nh_range_of(value);
    if (it->accumulator->precision < it->stored->precision ||
        it->accumulator->max < it->stored->max)
        range = nh_range_rounded(range, it->accumulator, 1);
    return it->contract->flushes ? nh_range_flushed(range, it->stored) : range;
}

/* A factor may be cut to `inputs=`, by truncation too. */
static nh_range as_factor(const system_at *it, nh_range range)
{
    const nh_format *cut = it->contract->inputs;
    if (!cut || cut->precision >= it->stored->precision)
        return range;
    range = nh_range_rounded(range, cut, 2);
    return it->contract->flushes ? nh_range_flushed(range, cut) : range;
}

/* What later rows may have used in place of the unknown as it was stored. A wider accumulator may
 * have kept more of it, and a NaN that may only have been spread to it says nothing. */
static nh_range as_used(const system_at *it, int64_t row, const nh_range *legal)
{
    const double value = nh_tensor_value(&it->record->result, unknown_index(it, row));
    const double reference = nh_tensor_value(&it->record->reference, unknown_index(it, row));
    if (isnan(value) && (!isnan(reference) || nh_range_has_numbers(legal)))
        return nh_any_value;
    nh_range range = nh_range_of(value);
    const double tiny = it->contract->flushes ? nh_format_min_normal(it->stored)
                                              : nh_format_min_subnormal(it->stored);
    if (isinf(value)) {
        nh_range_add(&range, copysign(it->stored->max, value));
    } else if (!isnan(value)) {
        const double lost = fmax(ldexp(fabs(value), -it->stored->precision), tiny);
        nh_range_add(&range, value - lost);
        nh_range_add(&range, value + lost);
    }
    return as_factor(it, range);
}

static nh_range divide(const system_at *it, nh_op op, const nh_range *a, const nh_range *b)
{
    const nh_range *x[NH_MAX_OPERANDS] = {a, b};
    const nh_range exact = nh_range_map(op, x, it->contract, nh_working_dtype(it->step->dtype));
    const nh_range rounded = nh_range_rounded(exact, it->accumulator, 1);
    return it->contract->flushes ? nh_range_flushed(rounded, it->accumulator) : rounded;
}

/* A term meets its product's rounding, that of each addition, and that of its unknown. Skipping a
 * row whose numerator is zero is left open by BLAS, and shows when the diagonal is 0 or NaN. */
static nh_bounds bound_unknown(const system_at *it, const column_state *column, const row_state *at)
{
    const int64_t row = at->number;
    const int64_t finite = at->plain < column->finite ? at->plain : column->finite;
    nh_range_sum sum = {0};
    const nh_range b = as_read(it, right_side(it, row));
    nh_range_sum_add(&sum, &b, &one);
    nh_range_sum_add_finite(&sum, at->negated, column->used, finite);
    for (int64_t known = finite; known < row; known++) {
        const nh_range a = as_factor(it, as_read(it, at->negated[known]));
        nh_range_sum_add(&sum, &a, &column->used[known]);
    }
    const nh_range numerator =
        row ? nh_range_sum_total(&sum, it->accumulator,
                                 nh_contract_roundings(it->contract, row) + 2, it->contract)
            : b;
    const nh_range diagonal = as_read(it, coefficient(it, row, row));
    const nh_range reciprocal = divide(it, NH_OP_DIV, &one, &diagonal);
    const nh_range product = divide(it, NH_OP_MUL, &numerator, &reciprocal);
    nh_range legal = divide(it, NH_OP_DIV, &numerator, &diagonal);
    nh_range_join(&legal, &product);
    const bool may_skip = numerator.low <= 0 && numerator.high >= 0;
    return (nh_bounds){legal, legal, may_skip ? nh_range_of(0) : nh_no_values};
}

/* Whether a row's sum or its diagonal's reciprocal can overflow. It goes by the reference's
 * unknowns, since a NaN that spreads back overwrites the backend's. */
static bool may_overflow(const system_at *it, const column_state *column, const row_state *at)
{
    const int64_t row = at->number;
    long double total = fabs(right_side(it, row));
    const bool is_far_below = total + at->size * column->largest < it->accumulator->max / 2;
    for (int64_t known = 0; !is_far_below && known < row; known++)
        total += fabsl((long double)at->negated[known] *
                       nh_tensor_value(&it->record->reference, unknown_index(it, known)));
    return total > it->accumulator->max ||
           fabs(coefficient(it, row, row)) * it->accumulator->max < 1;
}

static void read_row(row_state *at, const system_at *it)
{
    at->plain = 0;
    at->size = 0;
    for (int64_t known = 0; known < at->number; known++) {
        const double value = at->negated[known] = -coefficient(it, at->number, known);
        const nh_range used = as_factor(it, as_read(it, value));
        at->plain += at->plain == known && nh_range_is_finite(&used) && used.low == value &&
                     used.high == value;
        at->size += fabs(value);
    }
}

/* Returns whether something there is or may be other than finite, through no fault of the
 * backend's. */
static bool bound_next(nh_bounds *out, const system_at *it, column_state *column,
                       const row_state *at)
{
    const int64_t row = at->number;
    const int64_t index = unknown_index(it, row);
    const double reference = nh_tensor_value(&it->record->reference, index);
    out[index] = bound_unknown(it, column, at);
    const bool has_special = (!column->has_nonfinite && !nh_range_is_finite(&out[index].legal)) ||
                             !isfinite(reference) || !isfinite(coefficient(it, row, row)) ||
                             may_overflow(it, column, at);
    nh_range *used = &column->used[row];
    *used = as_used(it, row, &out[index].legal);
    column->finite += column->finite == row && nh_range_is_finite(used) && !used->left_range;
    column->largest = fmax(column->largest, fabs(reference));
    column->has_nonfinite |= !isfinite(nh_tensor_value(&it->record->result, index));
    return has_special;
}

/* The row's unknown in the system M x = `right`, where M has |a[i][i]| on its diagonal and
 * -|a[i][j]| elsewhere, before its division. */
static long double amplified(const row_state *at, const long double *earlier, long double right)
{
    for (int64_t known = 0; known < at->number; known++)
        right += fabs(at->negated[known]) * earlier[known];
    return right;
}

/* Multiplying by inverted blocks need not leave a small residual. But no arrangement of the sums
 * errs by more than (n^2 + n + 1) u M^-1 |b| (Higham, Accuracy and Stability of Numerical
 * Algorithms, theorem 8.10). An entry of an inverse may underflow, before its division or after,
 * and then meets the right side. */
static void bound_inverted_error(column_state *column, const system_at *it, const row_state *at)
{
    const long double n = (long double)it->size;
    const nh_format *cut = it->contract->inputs;
    const nh_format *coarsest = cut && cut->precision < it->stored->precision ? cut : it->stored;
    const long double relative = (n * n + n + 1) * nh_scaled(1, 2 - coarsest->precision);
    const long double diagonal = fabs(coefficient(it, at->number, at->number));
    const long double own = relative * fabs(right_side(it, at->number)) +
                            n * nh_format_min_normal(it->stored) * (1 + diagonal) * column->total;
    column->errors[at->number] = amplified(at, column->errors, own) / diagonal;
}

/* `growths` are M^-1 times ones, which bounds each row of any inverted block. Returns the larger of
 * `most` and what this row has on its way; a NaN stays. */
static long double note_growth(long double *growths, const system_at *it, const row_state *at,
                               long double most)
{
    const long double growth = amplified(at, growths, 1);
    growths[at->number] = growth / fabs(coefficient(it, at->number, at->number));
    const long double larger = fmaxl(growth, growths[at->number]);
    return isnan(larger) || larger > most ? larger : most;
}

static void allow_inverted_blocks(nh_bounds *out, const system_at *it, const column_state *column,
                                  bool has_special)
{
    for (int64_t row = 0; row < it->size; row++) {
        const int64_t index = unknown_index(it, row);
        const double centre = nh_tensor_value(&it->record->reference, index);
        const nh_range near = {.low = (double)(centre - column->errors[row]),
                               .high = (double)(centre + column->errors[row])};
        nh_range_join(&out[index].unspecified, has_special ? &nh_any_value : &near);
    }
}

/* The index of the first element of the matrix that broadcasts to that one of the result's. */
static int64_t matrix_origin(const nh_shape *operand, const nh_shape *result, int64_t matrix)
{
    int64_t origin = 0;
    int64_t stride = operand->dims[operand->rank - 1] * operand->dims[operand->rank - 2];
    for (int from_end = 3; from_end <= operand->rank; from_end++) {
        const int64_t size = operand->dims[operand->rank - from_end];
        const int64_t stretched = result->dims[result->rank - from_end];
        origin += size > 1 ? matrix % stretched * stride : 0;
        matrix /= stretched;
        stride *= size;
    }
    return origin;
}

static system_at column_of(const system_at *first, int64_t k)
{
    system_at it = *first;
    it.b += k;
    it.x += k;
    return it;
}

static void start_column(column_state *column, const system_at *first, int64_t k)
{
    const system_at it = column_of(first, k);
    *column = (column_state){column->used, .errors = column->errors, .total = 1};
    for (int64_t row = 0; row < it.size; row++)
        column->total += fabs(right_side(&it, row));
}

/* Kernels pad their blocks with zeros, so whatever is not finite may spread as NaN to any unknown
 * of its system. */
static void bound_system(nh_bounds *out, const system_at *first, column_state *columns,
                         row_state row, long double *growths)
{
    const bool inverts = first->contract->inverts_blocks;
    bool has_special = false;
    long double growth = 0;
    for (int64_t k = 0; k < first->columns; k++)
        start_column(&columns[k], first, k);
    for (; row.number < first->size; row.number++) {
        read_row(&row, first);
        growth = inverts ? note_growth(growths, first, &row, growth) : 0;
        for (int64_t k = 0; k < first->columns; k++) {
            const system_at it = column_of(first, k);
            has_special |= bound_next(out, &it, &columns[k], &row);
            if (inverts)
                bound_inverted_error(&columns[k], &it, &row);
        }
    }
    for (int64_t i = 0; i < first->size * first->columns; i++)
        out[first->x + i].unspecified.may_be_nan = has_special;
    for (int64_t k = 0; inverts && k < first->columns; k++) {
        const system_at it = column_of(first, k);
        const bool overflows = !(growth * columns[k].total < it.accumulator->max);
        allow_inverted_blocks(out, &it, &columns[k], has_special || overflows);
    }
}

nh_status nh_bounds_by_residual(nh_bounds *out, const nh_trace *trace, const nh_step *step,
                                const nh_contract *contract, nh_error *err)
{
    const nh_shape *shape = nh_step_shape(step);
    system_at it = {
        step,
        contract,
        nh_trace_record(trace, step),
        nh_accumulator_of(step, contract),
        &nh_dtypes[step->dtype].format,
        .size = shape->dims[shape->rank - 2],
        .columns = shape->dims[shape->rank - 1],
    };
    column_state *columns = NULL;
    row_state row = {0};
    long double *growths = NULL;
    NH_TRY(NH_NEW(columns, it.columns, trace->arena, err));
    for (int64_t column = 0; column < it.columns; column++) {
        NH_TRY(NH_NEW(columns[column].used, it.size, trace->arena, err));
        NH_TRY(NH_NEW(columns[column].errors, it.size, trace->arena, err));
    }
    NH_TRY(NH_NEW(row.negated, it.size, trace->arena, err));
    NH_TRY(NH_NEW(growths, it.size, trace->arena, err));
    for (int64_t matrix = 0; it.x < nh_step_element_count(step); matrix++) {
        it.a = matrix_origin(nh_step_shape(step->operands[0]), shape, matrix);
        it.b = matrix_origin(nh_step_shape(step->operands[1]), shape, matrix);
        bound_system(out, &it, columns, row, growths);
        it.x += it.size * it.columns;
    }
    return NH_OK;
}
