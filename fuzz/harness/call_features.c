#include "fuzz/harness/call_features.h"

#include <math.h>

static uint64_t with_answers(uint64_t word, const bool *answers, int count)
{
    for (int i = 0; i < count; i++)
        word = word << 1 | answers[i];
    return word;
}

/* Where the size lies among the usual edges of vectors, tiles and blocks, and beside another. */
static uint64_t size_features(int64_t size, int64_t other)
{
    static const int64_t edges[] = {1,   2,   3,   4,   5,   6,    7,    8,    9,    12,
                                    16,  17,  24,  32,  33,  48,   64,   65,   96,   128,
                                    129, 256, 257, 512, 513, 1024, 1025, 4096, 65536};
    const bool answers[] = {size % 3 == 0,  size % 4 == 0, size % 8 == 0, size % 16 == 0,
                            size % 32 == 0, size == other, size > other};
    uint64_t word = (uint64_t)size % 32;
    for (int i = 0; i < NH_COUNT(edges); i++)
        word = word << 1 | (size >= edges[i]);
    return with_answers(word, answers, NH_COUNT(answers));
}

static uint64_t with_layout(uint64_t word, const nh_layout *layout)
{
    const int rank = layout->shape.rank;
    const int64_t inner = rank > 0 ? layout->strides[rank - 1] : 1;
    const int64_t outer = rank > 1 ? layout->strides[rank - 2] : 1;
    const bool is_padded = nh_layout_extent(layout).count > nh_shape_count(&layout->shape);
    const bool answers[] = {rank > 0,
                            rank > 1,
                            rank > 2,
                            nh_layout_is_dense(layout),
                            is_padded,
                            inner < 0,
                            inner == 0,
                            inner == 1,
                            outer < 0,
                            outer == 0,
                            outer == 1,
                            layout->offset % 2 != 0,
                            layout->offset % 4 != 0,
                            layout->offset % 16 != 0};
    return with_answers(word, answers, NH_COUNT(answers));
}

enum { VALUE_ANSWERS = 10 };

static uint64_t value_features(const nh_tensor *tensor, int64_t index)
{
    const nh_format *format =
        &nh_dtypes[nh_is_float(tensor->dtype) ? tensor->dtype : NH_F32].format;
    const double value = nh_scalar_real(tensor->dtype, nh_tensor_number(tensor, index).value);
    const double square = value * value;
    const bool answers[VALUE_ANSWERS] = {
        isnan(value),
        isinf(value),
        !isfinite(value),
        value < 0,
        value == 0,
        value == 1,
        value != 0 && ilogb(value) < format->min_exponent,
        value != 0 && square<nh_format_min_normal(format), square> format->max,
        value != 0};
    return with_answers(0, answers, VALUE_ANSWERS);
}

/* Of any element, of the first and of the last. */
static uint64_t operand_features(const nh_step *operand, const nh_tensor *tensor)
{
    const int64_t count = nh_shape_count(&tensor->shape);
    uint64_t word = 0;
    for (int64_t i = 0; i < count; i++)
        word |= value_features(tensor, i);
    if (count > 0)
        word |= value_features(tensor, 0) << VALUE_ANSWERS | value_features(tensor, count - 1)
                                                                 << 2 * VALUE_ANSWERS;
    return with_layout(word, &operand->layout);
}

nh_call_features nh_call_features_of(const nh_step *step, const nh_snapshot *operands)
{
    const nh_shape *shape = nh_step_shape(step);
    const int64_t rows = shape->rank > 1 ? shape->dims[shape->rank - 2] : 1;
    const int64_t columns = shape->rank > 0 ? shape->dims[shape->rank - 1] : 1;
    const int64_t terms = nh_shape_count(&step->access.terms);
    nh_call_features features = {
        {size_features(rows, columns), size_features(columns, terms), size_features(terms, rows)}};
    features.words[0] = features.words[0] << 1 | step->args.upper;
    for (int k = 0; k < step->operand_count; k++) {
        features.words[3 + k] = operand_features(step->operands[k], &operands[k].tensor);
        features.words[NH_FEATURE_WORDS - 1] |= features.words[3 + k];
    }
    return features;
}
