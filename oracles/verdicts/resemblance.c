/* Explanations by the form of the error: slips of logic that no contract describes. Each is a model
 * of the error with a few free numbers, fitted by least squares to the finite elements. */
#include <inttypes.h>
#include <math.h>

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
    for (int64_t i = 0; i < subject->in.walk.elements.count; i++) {
        const miss it = subject->is_wrong[i] ? miss_at(subject, i) : (miss){0};
        errors += (long double)it.error * it.error;
        values += (long double)it.reference * it.reference;
    }
    return subject->wrong_count >= LEAST_ELEMENTS &&
           errors > ldexpl(values, -nh_dtypes[NH_BF16].format.precision);
}

/* The last matrix product with the result's shape, or NULL. */
static const nh_step *last_product(const nh_subject *subject)
{
    const nh_step *step = subject->in.step;
    for (int i = step->index; i >= (step->body ? step->first_inner : step->index); i--) {
        const nh_step *inner = subject->trace->program->steps[i];
        if (inner->op == NH_OP_MATMUL && nh_shape_equal(nh_step_shape(inner), nh_step_shape(step)))
            return inner;
    }
    return NULL;
}

/* What each number of terms, left out from one end, leaves of one element's error. Weights that
 * sum to 1, as a softmax's do, are taken to be normalised again without those. */
static void add_leftovers(double *leftovers, const nh_feeds *feeds, double error, bool from_last,
                          bool normalises)
{
    double total = 0;
    double lost = 0;
    double lost_weight = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (int64_t turn = 0; turn < feeds->term_count; turn++) {
            const int64_t term = from_last ? feeds->term_count - 1 - turn : turn;
            const double a =
                nh_tensor_value(&feeds->in->tensors[0], nh_feeds_index(feeds, 0, term));
            const double b =
                nh_tensor_value(&feeds->in->tensors[1], nh_feeds_index(feeds, 1, term));
            if (pass == 0) {
                total += a * b;
                continue;
            }
            lost += a * b;
            lost_weight += normalises ? a : 0;
            const double leftover = error - ((total - lost) / (1 - lost_weight) - total);
            leftovers[turn] += leftover * leftover;
        }
    }
}

/* Among many candidates one may fit a few elements by chance, so few must fit more closely. */
static bool try_lost_terms(nh_label *out, const nh_subject *subject, const nh_operands *product,
                           bool from_last, bool normalises)
{
    const int64_t terms = product->walk.terms.count;
    const int64_t spacing = subject->wrong_count / SAMPLED_ELEMENTS + 1;
    double *leftovers = NULL;
    double squares = 0;
    int sampled = 0;
    nh_error no_memory;
    if (terms < 2 || NH_NEW(leftovers, terms, subject->trace->arena, &no_memory) != NH_OK)
        return false;
    for (int64_t i = 0, met = 0; i < product->walk.elements.count; i++) {
        const double error =
            subject->is_wrong[i] && met++ % spacing == 0 ? miss_at(subject, i).error : 0;
        if (error == 0)
            continue;
        const nh_feeds feeds = nh_feeds_of(product, i);
        add_leftovers(leftovers, &feeds, error, from_last, normalises);
        squares += error * error;
        sampled++;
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

static bool explain_by_lost_terms(nh_label *out, const nh_subject *subject)
{
    const nh_step *step = last_product(subject);
    nh_operands product;
    if (!step)
        return false;
    nh_trace_operands(&product, subject->trace, step);
    for (int way = 0; way < (step == subject->in.step ? 2 : 4); way++) {
        if (try_lost_terms(out, subject, &product, way % 2 == 0, way >= 2))
            return true;
    }
    return false;
}

static bool is_transposed(const nh_subject *subject)
{
    const nh_shape *shape = nh_step_shape(subject->in.step);
    const int64_t side = shape->rank > 1 ? shape->dims[shape->rank - 1] : 0;
    if (side < 3 || side != shape->dims[shape->rank - 2])
        return false;
    long double squares = 0;
    long double unexplained = 0;
    for (int64_t i = 0; i < subject->in.walk.elements.count; i++) {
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
    for (int64_t i = 0; i < subject->in.walk.elements.count; i++) {
        const miss it = miss_at(subject, i);
        const double shortfall = it.reference > 0 ? -it.error : it.error;
        const long double unit =
            nh_is_float(dtype) ? nh_unit_in_last_place(&nh_dtypes[dtype].format, fabs(it.reference))
                               : 1;
        if (subject->is_wrong[i] && (it.reference == 0 || shortfall <= 0 || shortfall > unit))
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
    int64_t numbers, fitting_elements;
    double first_number;
} line_fit;

/* Only wrong elements are fitted, since a slip may be confined to some. */
static void fit_line(line_fit *fit, const nh_subject *subject, bool scales, int64_t first,
                     int64_t stride, int64_t length)
{
    const int64_t end = first + stride * length;
    long double along = 0;
    long double size = 0;
    for (int64_t i = first; i < end; i += stride) {
        const miss it = subject->is_wrong[i] ? miss_at(subject, i) : (miss){0};
        const long double basis = scales ? it.reference : it.error != 0;
        along += basis * it.error;
        size += basis * basis;
        fit->squares += (long double)it.error * it.error;
    }
    if (size == 0)
        return;
    const double slope = (double)(along / size);
    if (fit->numbers++ == 0)
        fit->first_number = slope + scales;
    fit->explained += along * along / size;
    for (int64_t i = first; i < end; i += stride) {
        const miss it = subject->is_wrong[i] ? miss_at(subject, i) : (miss){0};
        fit->fitting_elements +=
            fabs(it.error - slope * (scales ? it.reference : 1)) < fabs(it.error) / 2;
    }
}

/* The share of the squared error that the model leaves. It is Inf unless most elements fit one by
 * one, since a few large ones can hold nearly all of that error. */
static double fit_lines(double *number, const nh_subject *subject, const line_model *model)
{
    const nh_shape *shape = nh_step_shape(subject->in.step);
    const int64_t count = nh_shape_count(shape);
    const int64_t width =
        shape->rank > 1 && model->lines != WHOLE ? shape->dims[shape->rank - 1] : count;
    line_fit fit = {0};
    for (int64_t i = 0; model->lines == COLUMNS && i < width; i++)
        fit_line(&fit, subject, model->scales, i, width, count / width);
    for (int64_t i = 0; model->lines != COLUMNS && i < count; i += width)
        fit_line(&fit, subject, model->scales, i, 1, width);
    *number = fit.first_number;
    const bool is_supported = fit.fitting_elements >= LEAST_ELEMENTS * fit.numbers &&
                              4 * fit.fitting_elements >= 3 * subject->wrong_count;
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

/* A narrow sum in a divisor also scales its row, so there the two causes cannot be told apart. */
void nh_explain_by_resemblance(nh_label *text, const nh_subject *subject)
{
    nh_label found;
    if (explain_by_lost_terms(&found, subject)) {
        *text = found;
    } else if (is_truncated(subject)) {
        *text = (nh_label){"results truncated toward zero, and not rounded to nearest"};
    } else if (is_transposed(subject)) {
        *text = (nh_label){"a transposed result"};
    } else if ((!*text->text || subject->in.step->body) && explain_by_lines(&found, subject)) {
        if (*text->text)
            nh_label_append(&found, "; or with %s", text->text);
        *text = found;
    }
}
