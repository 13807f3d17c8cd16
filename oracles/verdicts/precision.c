/* Explanations by arithmetic that is narrower than the contract's. */
#include <math.h>

#include "oracles/verdicts/explain.h"

#define FORMAT(dtype) (&nh_dtypes[dtype].format)

/* Widest first. */
static const nh_format *const narrow_formats[] = {FORMAT(NH_F32), &nh_tf32, FORMAT(NH_F16),
                                                  FORMAT(NH_BF16)};

static const nh_reason narrowed_inputs = {"narrowed-inputs", "envelope",
                                          "multiplies its inputs in a narrower format", NULL,
                                          NH_PER_KERNEL};

static const nh_reason narrowed_product = {
    "narrowed-product", "envelope", "rounds its product before it adds beta * c", NULL, NH_PER_OP};

/* A fault may be confined to some elements, but a few of them could fit by chance. */
static nh_hypothesis as_promised(const nh_subject *subject)
{
    enum { BEYOND_CHANCE = 16 };
    return (nh_hypothesis){*subject->contract,
                           .is_about_all = subject->wrong_count < BEYOND_CHANCE};
}

static bool explain(nh_explanation *out, const nh_hypothesis *hypothesis, const nh_subject *subject,
                    nh_label text)
{
    if (!nh_hypothesis_fits(hypothesis, subject))
        return false;
    *out = (nh_explanation){.text = text, .hypothesis = *hypothesis};
    return true;
}

/* Whether the step is of that kind, or its definition has one that is. */
static bool has_step(const nh_subject *subject, bool (*is_of_kind)(const nh_step *step))
{
    const nh_step *step = subject->in.step;
    for (int i = step->body ? step->first_inner : step->index; i <= step->index; i++) {
        if (is_of_kind(subject->trace->program->steps[i]))
            return true;
    }
    return false;
}

static bool sums(const nh_step *step)
{
    return nh_step_op(step)->form == NH_SUM || nh_step_op(step)->form == NH_PRODUCT;
}

static bool calls_a_function(const nh_step *step)
{
    return nh_step_op(step)->error_class == NH_LIBRARY;
}

/* Only f32 is ever cut to TF32. */
static bool may_use_tf32(const nh_subject *subject)
{
    const nh_step *step = subject->in.step;
    bool has_f32 = false;
    for (int k = 0; k < step->operand_count; k++)
        has_f32 |= step->operands[k]->dtype == NH_F32 && nh_step_shape(step->operands[k])->rank > 0;
    return has_f32 && has_step(subject, nh_step_multiplies_matrices);
}

/* TF32 is the one cut that a kernel's author may never have asked for. */
static nh_label cut_label(const nh_subject *subject, const char *verb, const nh_format *format)
{
    nh_label label =
        nh_label_format("inputs %s to %s", verb, format == &nh_tf32 ? "TF32" : format->name);
    if (format == &nh_tf32 && subject->contract->is_of_unknown_make)
        nh_label_append(&label, ", which is the default of Triton's tl.dot; the contract "
                                "inputs=tf32 allows it, and input_precision=\"ieee\" avoids it");
    return label;
}

/* `inputs=` lets each factor move either way, which is room enough to hide a lost term. So the
 * factors are cut as hardware cuts them, and the sum gets only its ordinary envelope. */
static bool try_cuts(nh_explanation *out, nh_hypothesis hypothesis, const nh_subject *subject)
{
    static const struct {
        double (*to_integer)(double);
        const char *verb;
    } cuts[] = {{rint, "rounded"}, {round, "rounded"}, {trunc, "truncated"}};
    for (int i = 0; i < NH_COUNT(narrow_formats); i++) {
        const nh_format *format = narrow_formats[i];
        if (format->precision >= FORMAT(subject->in.step->converted[0])->precision ||
            (format == &nh_tf32 && !may_use_tf32(subject)))
            continue;
        for (int j = 0; j < NH_COUNT(cuts); j++) {
            hypothesis.deviations.cuts_inputs_to = format;
            hypothesis.deviations.cuts_inputs_by = cuts[j].to_integer;
            if (explain(out, &hypothesis, subject, cut_label(subject, cuts[j].verb, format))) {
                out->reason = &narrowed_inputs;
                return true;
            }
        }
    }
    return false;
}

/* Whether each wrong element is some value of `format`, rounded to the result's dtype. */
static bool came_through(const nh_subject *subject, const nh_format *format)
{
    const nh_format *stored = FORMAT(subject->in.step->dtype);
    for (int64_t i = 0; i < subject->sample_count; i++) {
        const double value = nh_tensor_number(subject->result, subject->sample[i]).value.real;
        const double nearest = nh_round(format, value).value.real;
        if (!isnan(value) && nh_round(stored, nearest).value.real != value)
            return false;
    }
    return true;
}

static bool has_narrow_floats(const nh_step *step)
{
    bool has_one = nh_is_narrow_float(step->dtype);
    for (int k = 0; k < step->operand_count; k++)
        has_one |= nh_is_narrow_float(step->operands[k]->dtype);
    return has_one;
}

/* A kernel keeps its sums in a half type only if it works on narrow floats, and never those of bf16
 * in f16, whose range is smaller. */
static bool is_plausible_accumulator(const nh_subject *subject, const nh_format *format)
{
    const nh_step *step = subject->in.step;
    if (format == FORMAT(NH_F32))
        return step->dtype == NH_F64 || subject->contract->accumulator == FORMAT(NH_F64);
    return format != &nh_tf32 && has_narrow_floats(step) &&
           (format != FORMAT(NH_F16) || step->converted[0] != NH_BF16);
}

/* The worst case of a narrow accumulator would explain anything, so a likely case is asked for. */
static bool try_accumulators(nh_explanation *out, const nh_subject *subject)
{
    nh_hypothesis hypothesis = as_promised(subject);
    hypothesis.deviations.sums_obliviously = true;
    for (int i = 0; i < NH_COUNT(narrow_formats) && has_step(subject, sums); i++) {
        const nh_format *format = narrow_formats[i];
        hypothesis.contract.accumulator = format;
        if (is_plausible_accumulator(subject, format) && came_through(subject, format) &&
            explain(out, &hypothesis, subject, nh_label_format("sums kept in %s", format->name)))
            return true;
    }
    return false;
}

static bool try_ulps(nh_explanation *out, const nh_subject *subject, int ulps)
{
    nh_hypothesis hypothesis = as_promised(subject);
    hypothesis.contract.ulps = ulps;
    hypothesis.contract.ulps_of_result = true;
    return explain(out, &hypothesis, subject,
                   nh_label_format("a less accurate function, which ulp=%d would allow", ulps));
}

/* The least `ulp=` that would do. A result that has lost half its bits, or more than a dozen, is
 * wrong rather than inaccurate. */
static bool try_least_ulps(nh_explanation *out, const nh_subject *subject)
{
    enum { MOST_LOST_BITS = 12 };
    const int half = FORMAT(subject->in.step->dtype)->precision / 2;
    int too_few = 0;
    int enough = 1 << (half < MOST_LOST_BITS ? half : MOST_LOST_BITS);
    if (!has_step(subject, calls_a_function) || !try_ulps(out, subject, enough))
        return false;
    while (enough - too_few > 1) {
        const int middle = (too_few + enough) / 2;
        if (try_ulps(out, subject, middle))
            enough = middle;
        else
            too_few = middle;
    }
    return true;
}

static bool try_fast_math(nh_explanation *out, const nh_subject *subject)
{
    nh_hypothesis hypothesis = as_promised(subject);
    hypothesis.contract.fast_math = hypothesis.contract.flushes = true;
    if (subject->contract->ieee) {
        hypothesis = as_promised(subject);
        hypothesis.contract.approximates = true;
        return explain(out, &hypothesis, subject, (nh_label){"an approximation that ieee forbids"});
    }
    return subject->in.step->dtype != NH_F64 && !nh_subject_lost_nan(subject) &&
           explain(out, &hypothesis, subject,
                   (nh_label){"the approximations that fastmath would allow"});
}

static bool try_narrowed_product(nh_explanation *out, const nh_subject *subject)
{
    const nh_step *step = subject->in.step;
    nh_hypothesis hypothesis = as_promised(subject);
    hypothesis.deviations.narrows_product = true;
    if (!nh_step_is_scaled_product(step) || !nh_is_half(step->dtype) ||
        !explain(out, &hypothesis, subject,
                 nh_label_format("alpha * a @ b rounded to %s first", nh_dtypes[step->dtype].name)))
        return false;
    out->reason = &narrowed_product;
    return true;
}

/* The closest fit is looked for first. The worst case is so wide on a long sum that it can only
 * explain what lies outside it, and with truncation it is wide on a short one already. */
static bool explain_product(nh_explanation *out, const nh_subject *subject, nh_verdict verdict)
{
    enum { SHORT_SUM = 256 };
    if (try_narrowed_product(out, subject))
        return true;
    nh_hypothesis hypothesis = as_promised(subject);
    hypothesis.contract.tensor_cores = false;
    if (try_cuts(out, hypothesis, subject) || try_accumulators(out, subject))
        return true;
    if (verdict == NH_VERDICT_SUSPECT)
        return false;
    hypothesis.admits_suspects = true;
    if (try_cuts(out, hypothesis, subject))
        return true;
    hypothesis.contract.tensor_cores = true;
    hypothesis.contract.pedantic = false;
    return explain(out, &hypothesis, subject, (nh_label){"sums truncated on tensor cores"}) ||
           (subject->in.walk.terms.count <= SHORT_SUM && try_cuts(out, hypothesis, subject));
}

/* A step that is asked for f64 from f32 operands may stay in f32 only for its products, or for a
 * block of terms. */
static bool explain_sum(nh_explanation *out, const nh_subject *subject, nh_verdict verdict)
{
    const nh_step *step = subject->in.step;
    nh_hypothesis hypothesis = as_promised(subject);
    hypothesis.contract.accumulator = FORMAT(NH_F32);
    hypothesis.admits_suspects = true;
    if (step->dtype == NH_F64 && step->operands[0]->dtype == NH_F32 &&
        explain(out, &hypothesis, subject, (nh_label){"products or partial sums rounded to f32"}))
        return true;
    if (nh_step_op(step)->traits & NH_MULTIPLIES)
        return explain_product(out, subject, verdict);
    return try_fast_math(out, subject) || try_accumulators(out, subject);
}

static bool convolves(const nh_step *step)
{
    return step->hints.is_convolution;
}

/* The errors of the two methods are much alike, and on even data like those of TF32, so each that
 * fits is named. */
static bool try_transforms(nh_explanation *out, const nh_subject *subject)
{
    static const char *const texts[] = {
        NULL, "a convolution by Winograd's method, which winograd would allow",
        "a convolution by the FFT, which fft would allow",
        "a convolution by Winograd's method or the FFT, which winograd or fft would allow"};
    nh_hypothesis winograd = as_promised(subject);
    nh_hypothesis fft = winograd;
    nh_hypothesis cut = winograd;
    winograd.contract.winograd = fft.contract.fft = true;
    cut.contract.inputs = &nh_tf32;
    if (!has_step(subject, convolves))
        return false;
    const bool is_winograd = nh_hypothesis_fits(&winograd, subject);
    const bool is_fft = nh_hypothesis_fits(&fft, subject);
    if (!is_winograd && !is_fft)
        return false;
    *out = (nh_explanation){.text = nh_label_format("%s", texts[is_winograd + 2 * is_fft]),
                            .hypothesis = is_fft ? fft : winograd};
    if (may_use_tf32(subject) && nh_hypothesis_fits(&cut, subject))
        nh_label_append(&out->text, "; or inputs rounded to TF32, which inputs=tf32 would allow");
    return true;
}

/* A composite has only worst cases, and those of narrow arithmetic would hold a gross error. A
 * violation is outside all that `unfused` allows. */
static bool explain_composite(nh_explanation *out, const nh_subject *subject, nh_verdict verdict)
{
    nh_hypothesis unfused = as_promised(subject);
    nh_hypothesis cut = unfused;
    unfused.contract.unfused = true;
    cut.contract.inputs = &nh_tf32;
    return (verdict == NH_VERDICT_SUSPECT && subject->in.step->body &&
            explain(out, &unfused, subject,
                    nh_label_format("intermediates rounded to %s, or a scale folded into an "
                                    "operand, which unfused would allow",
                                    nh_dtypes[subject->in.step->dtype].name))) ||
           try_transforms(out, subject) ||
           (!nh_error_is_gross(subject) &&
            ((may_use_tf32(subject) &&
              explain(out, &cut, subject, cut_label(subject, "rounded", &nh_tf32))) ||
             try_least_ulps(out, subject) || try_fast_math(out, subject) ||
             try_accumulators(out, subject)));
}

bool nh_explain_by_precision(nh_explanation *out, const nh_subject *subject, nh_verdict verdict)
{
    const nh_op_info *op = nh_step_op(subject->in.step);
    if (!nh_is_float(subject->in.step->dtype))
        return false;
    if (op->form == NH_SUM)
        return explain_sum(out, subject, verdict);
    if (op->form == NH_PRODUCT)
        return try_accumulators(out, subject);
    if (op->form == NH_COMPOSITE)
        return explain_composite(out, subject, verdict);
    return try_least_ulps(out, subject) || try_fast_math(out, subject);
}

bool nh_explain_by_contract(nh_explanation *out, const nh_subject *subject)
{
    nh_hypothesis cores = as_promised(subject);
    cores.contract.tensor_cores = true;
    cores.contract.pedantic = false;
    return (has_step(subject, nh_step_multiplies_matrices) &&
            (!subject->contract->tensor_cores || subject->contract->pedantic) &&
            explain(out, &cores, subject, (nh_label){"sums truncated on tensor cores"})) ||
           explain_composite(out, subject, NH_VERDICT_SUSPECT);
}
