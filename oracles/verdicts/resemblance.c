/* Explanations by the form of the error: slips of logic that no contract describes. Each is a model
 * of the error with a few free numbers, fitted by least squares to the finite elements. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "lib/evaluate/values.h"
#include "oracles/verdicts/accuracy.h"
#include "oracles/verdicts/explain.h"

/* A model may leave this share of the squared error, since the result has its rounding too. */
static const double most_unexplained = 1.0 / 16;

enum { LEAST_ELEMENTS = 8, SAMPLED_ELEMENTS = 64 };

typedef struct {
    double reference, error;
} miss;

/* All zero where either value is not finite, so that it adds to no sum. */
static miss miss_at(const nh_subject *subject, int64_t index)
{
    const nh_tensor *reference = &nh_trace_record(subject->trace, subject->in.step)->reference;
    const double right = nh_tensor_value(reference, index);
    const double error = nh_tensor_value(subject->result, index) - right;
    return isfinite(error) ? (miss){right, error} : (miss){0};
}

bool nh_error_is_gross(const nh_subject *subject)
{
    long double errors = 0;
    long double values = 0;
    for (int64_t i = 0; i < subject->sample_count; i++) {
        const miss it = miss_at(subject, subject->sample[i]);
        errors += (long double)it.error * it.error;
        values += (long double)it.reference * it.reference;
    }
    /* A few elements may lie near zero by chance, unless they are all that a large step has. */
    const bool is_all = nh_is_large(subject->in.step) &&
                        subject->wrong_count == nh_step_element_count(subject->in.step);
    return (is_all || subject->wrong_count >= LEAST_ELEMENTS) &&
           errors > ldexpl(values, -nh_dtypes[NH_BF16].format.precision);
}

double nh_error_in_roundings(const nh_subject *subject)
{
    const nh_dtype dtype = subject->in.step->dtype;
    long double errors = 0;
    long double places = 0;
    for (int64_t i = 0; nh_is_float(dtype) && i < subject->sample_count; i++) {
        const miss it = miss_at(subject, subject->sample[i]);
        const long double place =
            nh_unit_in_last_place(&nh_dtypes[dtype].format, fabs(it.reference));
        errors += (long double)it.error * it.error;
        places += it.reference == 0 ? 0 : place * place;
    }
    return places > 0 ? (double)fminl(sqrtl(12 * errors / places), DBL_MAX) : 0;
}

/* The last matrix product with the result's shape, or NULL. */
static const nh_step *last_product(const nh_subject *subject)
{
    const nh_step *step = subject->in.step;
    for (int i = step->index; i >= (step->body ? step->first_inner : step->index); i--) {
        const nh_step *inner = subject->trace->program->steps[i];
        if (nh_step_multiplies_matrices(inner) && !nh_step_is_scaled_product(inner) &&
            nh_shape_equal(nh_step_shape(inner), nh_step_shape(step)))
            return inner;
    }
    return NULL;
}

/* One wrong element's error, and the factors of its terms. */
typedef struct {
    double error;
    nh_tile factors[2];
} term_list;

/* What each number of terms, left out from one end, leaves of one element's error. Weights that
 * sum to 1, as a softmax's do, are taken to be normalised again without those. */
static void add_leftovers(double *leftovers, const term_list *it, bool from_last, bool normalises)
{
    const int count = it->factors[0].count;
    const double *a = it->factors[0].value;
    const double *b = it->factors[1].value;
    double total = 0;
    double lost = 0;
    double lost_weight = 0;
    for (int term = 0; term < count; term++)
        total += a[term] * b[term];
    for (int turn = 0; turn < count; turn++) {
        const int term = from_last ? count - 1 - turn : turn;
        lost += a[term] * b[term];
        lost_weight += normalises ? a[term] : 0;
        const double leftover = it->error - ((total - lost) / (1 - lost_weight) - total);
        leftovers[turn] += leftover * leftover;
    }
}

/* Among many candidates one may fit a few elements by chance, so few must fit more closely. */
static bool try_lost_terms(nh_label *out, double *leftovers, const term_list *lists, int sampled,
                           bool from_last, bool normalises)
{
    const int64_t terms = lists->factors[0].count;
    double squares = 0;
    memset(leftovers, 0, (size_t)terms * sizeof *leftovers);
    for (int i = 0; i < sampled; i++) {
        add_leftovers(leftovers, &lists[i], from_last, normalises);
        squares += lists[i].error * lists[i].error;
    }
    int64_t best = 0;
    for (int64_t i = 1; i < terms - 1; i++)
        best = leftovers[i] < leftovers[best] ? i : best;
    const double share = leftovers[best] / squares;
    if (!(share <= most_unexplained && pow(share, sampled / 2.0) * (double)terms < 1e-4))
        return false;
    const char *end = from_last ? "last" : "first";
    const char *noun = normalises ? "key" : "term";
    *out = best == 0 ? nh_label_format("the %s %s left out", end, noun)
                     : nh_label_format("the %s %" PRId64 " %ss left out", end, best + 1, noun);
    return true;
}

/* A factor that has to be computed anew may cost as much as a row of the result, so there the
 * elements are the first few that are wrong, which mostly share it. */
static int list_terms(term_list *lists, const nh_subject *subject, const nh_step *product)
{
    const bool is_costly = !nh_trace_record(subject->trace, product)->operands;
    const int64_t spacing = subject->sample_count / SAMPLED_ELEMENTS + 1;
    nh_term_reader reader = {subject->trace, product, .offsets = {-1, -1}};
    nh_error failure;
    int count = 0;
    int64_t turn = subject->first_wrong - 1;
    for (int64_t i = 0, index = 0;
         i < subject->sample_count && !(is_costly && count == 2 * LEAST_ELEMENTS);
         i += is_costly ? 1 : spacing) {
        index = subject->sample[i];
        while (is_costly && nh_subject_next(&turn, &index, subject) && !subject->is_wrong[index]) {
        }
        lists[count].error = miss_at(subject, index).error;
        if (lists[count].error != 0 &&
            nh_read_terms(lists[count].factors, &reader, index, &failure) != NH_OK)
            return 0;
        count += lists[count].error != 0;
    }
    return count;
}

/* Narrowed weights sum to 1 only roughly. */
static bool has_weights(const term_list *it)
{
    double total = 0;
    for (int term = 0; term < it->factors[0].count; term++)
        total += it->factors[0].value[term];
    return fabs(total - 1) < 1.0 / 16;
}

static bool explain_by_lost_terms(nh_label *out, const nh_subject *subject)
{
    const nh_step *step = last_product(subject);
    const int64_t terms = step ? nh_shape_count(&step->access.terms) : 0;
    term_list lists[SAMPLED_ELEMENTS + 1] = {0};
    double *leftovers = NULL;
    nh_error no_memory;
    if (terms < 2 || terms > INT32_MAX ||
        NH_NEW(leftovers, terms, subject->trace->arena, &no_memory) != NH_OK)
        return false;
    const int sampled = list_terms(lists, subject, step);
    const bool may_normalise = step != subject->in.step && has_weights(lists);
    for (int way = 0; sampled > 0 && way < (may_normalise ? 4 : 2); way++) {
        if (try_lost_terms(out, leftovers, lists, sampled, way % 2 == 0, way >= 2))
            return true;
    }
    return false;
}

static bool is_transposed(const nh_subject *subject)
{
    const nh_shape *shape = nh_step_shape(subject->in.step);
    const int64_t side = shape->rank > 1 ? shape->dims[shape->rank - 1] : 0;
    if (side < 3 || side != shape->dims[shape->rank - 2] || subject->wrong_count < side)
        return false;
    long double squares = 0;
    long double unexplained = 0;
    for (int64_t place = 0; place < subject->sample_count; place++) {
        const int64_t i = subject->sample[place];
        const miss it = miss_at(subject, i);
        const int64_t mirror = i + (i % side - i / side % side) * (side - 1);
        const long double leftover = it.reference + it.error - miss_at(subject, mirror).reference;
        squares += (long double)it.error * it.error;
        unexplained += leftover * leftover;
    }
    return unexplained < most_unexplained * squares;
}

/* Whether each wrong element is the reference's neighbour toward zero. */
static bool is_truncated(const nh_subject *subject)
{
    const nh_dtype dtype = subject->in.step->dtype;
    for (int64_t i = 0; i < subject->sample_count; i++) {
        const miss it = miss_at(subject, subject->sample[i]);
        const double shortfall = it.reference > 0 ? -it.error : it.error;
        const long double unit =
            nh_is_float(dtype) ? nh_unit_in_last_place(&nh_dtypes[dtype].format, fabs(it.reference))
                               : 1;
        if (it.reference == 0 || shortfall <= 0 || shortfall > unit)
            return false;
    }
    return subject->wrong_count >= (int64_t)2 * LEAST_ELEMENTS;
}

/* Each line of elements has one free number: a factor, or else an offset. */
typedef struct {
    enum { WHOLE, ROWS, COLUMNS } lines;
    bool scales;
    const char *words; /* before the number */
} line_model;

/* Simplest first. */
static const line_model line_models[] = {
    {WHOLE, true, "the right values times about"},
    {WHOLE, false, "the right values plus about"},
    {ROWS, true, "a wrong factor for each row, such as"},
    {ROWS, false, "a wrong offset for each row, such as"},
    {COLUMNS, true, "a wrong factor for each column, such as"},
    {COLUMNS, false, "a wrong offset for each column, such as"},
};

typedef struct {
    long double squares, explained;
    int64_t numbers, elements, fitting_elements;
    double first_number;
} line_fit;

/* Of a large step, so many lines are fitted, each by so many of its elements. */
enum { MOST_LINES = 32, MOST_IN_LINE = 256 };

/* Only wrong elements are fitted, since a slip may be confined to some. */
static void fit_line(line_fit *fit, const nh_subject *subject, bool scales, const int64_t *elements,
                     int64_t count)
{
    long double along = 0;
    long double size = 0;
    for (int64_t i = 0; i < count; i++) {
        const miss it = miss_at(subject, elements[i]);
        const long double basis = scales ? it.reference : it.error != 0;
        along += basis * it.error;
        size += basis * basis;
        fit->squares += (long double)it.error * it.error;
    }
    fit->elements += count;
    if (size == 0)
        return;
    const double slope = (double)(along / size);
    if (fit->numbers++ == 0)
        fit->first_number = slope + scales;
    fit->explained += along * along / size;
    for (int64_t i = 0; i < count; i++) {
        const miss it = miss_at(subject, elements[i]);
        fit->fitting_elements +=
            fabs(it.error - slope * (scales ? it.reference : 1)) < fabs(it.error) / 2;
    }
}

/* `elements` has room for a line's. */
static void fit_each_line(line_fit *fit, const nh_subject *subject, const line_model *model,
                          int64_t *elements)
{
    const nh_shape *shape = nh_step_shape(subject->in.step);
    const int64_t width = shape->dims[shape->rank - 1];
    const int64_t height = nh_shape_count(shape) / width;
    const bool is_large = nh_is_large(subject->in.step);
    const bool are_rows = model->lines == ROWS;
    const int64_t spacing = is_large ? (are_rows ? width : height) / MOST_IN_LINE + 1 : 1;
    for (int64_t turn = 0, last = -1; turn < (is_large   ? MOST_LINES
                                              : are_rows ? height
                                                         : width);
         turn++) {
        const int64_t through =
            subject->sample[is_large ? turn * subject->sample_count / MOST_LINES : 0];
        const int64_t line = !is_large ? turn : are_rows ? through / width : through % width;
        int64_t count = 0;
        for (int64_t i = 0; line != last && i < (are_rows ? width : height); i += spacing) {
            elements[count] = are_rows ? line * width + i : i * width + line;
            count += subject->is_wrong[elements[count]];
        }
        fit_line(fit, subject, model->scales, elements, count);
        last = line;
    }
}

/* The share of the squared error that the model leaves. It is Inf unless most elements fit one by
 * one, since a few large ones can hold nearly all of that error. */
static double fit_lines(double *number, const nh_subject *subject, const line_model *model)
{
    int64_t *elements = NULL;
    line_fit fit = {0};
    nh_error no_memory;
    if (model->lines == WHOLE)
        fit_line(&fit, subject, model->scales, subject->sample, subject->sample_count);
    else if (nh_step_shape(subject->in.step)->rank > 1 &&
             NH_NEW(elements,
                    nh_is_large(subject->in.step) ? MOST_IN_LINE + 1 : subject->wrong_count + 1,
                    subject->trace->arena, &no_memory) == NH_OK)
        fit_each_line(&fit, subject, model, elements);
    *number = fit.first_number;
    const bool is_supported = fit.numbers > 0 &&
                              fit.fitting_elements >= LEAST_ELEMENTS * fit.numbers &&
                              4 * fit.fitting_elements >= 3 * fit.elements;
    return is_supported ? (double)(1 - fit.explained / fit.squares) : INFINITY;
}

/* A factor gets the digits that tell it from 1. */
static nh_label model_label(const line_model *model, double number)
{
    const double digits = model->scales ? fmax(3 - floor(log10(fabs(number - 1))), 4) : 4;
    if (model->lines == WHOLE && model->scales && number == 0)
        return (nh_label){"elements left at zero"};
    return nh_label_format("%s %.*g", model->words, (int)fmin(digits, DBL_DIG), number);
}

/* More numbers always fit a little better, so a later model must fit far better. */
static bool explain_by_lines(nh_label *out, const nh_subject *subject)
{
    double to_beat = most_unexplained;
    for (int i = 0; i < NH_COUNT(line_models) && to_beat > DBL_EPSILON; i++) {
        double number = 0;
        const double share = fit_lines(&number, subject, &line_models[i]);
        if (share <= to_beat) {
            *out = model_label(&line_models[i], number);
            to_beat = share / 4;
        }
    }
    return to_beat < most_unexplained;
}

static bool explain_by_lean(nh_label *out, double lean)
{
    *out = nh_label_format("a lean %s zero, by %.2g%% on the whole",
                           lean < 0 ? "toward" : "away from", 100 * fabs(lean));
    return lean != 0;
}

static bool is_left_at_zero(const nh_subject *subject)
{
    for (int64_t i = 0; i < subject->sample_count; i++) {
        if (nh_tensor_value(subject->result, subject->sample[i]) != 0)
            return false;
    }
    return true;
}

/* A narrow sum in a divisor also scales its row, so there the two causes cannot be told apart. */
void nh_explain_by_resemblance(nh_label *text, const nh_subject *subject, double lean)
{
    nh_label found;
    if (!is_left_at_zero(subject) && explain_by_lost_terms(&found, subject)) {
        *text = found;
    } else if (is_truncated(subject)) {
        *text = (nh_label){"results truncated toward zero, and not rounded to nearest"};
    } else if (is_transposed(subject)) {
        *text = (nh_label){"a transposed result"};
    } else if ((!*text->text || subject->in.step->body) &&
               (explain_by_lines(&found, subject) || explain_by_lean(&found, lean))) {
        if (*text->text)
            nh_label_append(&found, "; or with %s", text->text);
        *text = found;
    }
}
