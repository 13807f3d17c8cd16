#include "lib/tensor/dtype.h"

#include <float.h>

/* clang-format off */
const nh_dtype_info nh_dtypes[NH_DTYPE_COUNT] = {
    [NH_BOOL] = {"bool", {"bool_"},             1, NH_BOOLEAN, .max = 1},
    [NH_I8]   = {"i8",   {"int8"},              1, NH_INTEGER, .min = INT8_MIN,  .max = INT8_MAX},
    [NH_U8]   = {"u8",   {"uint8"},             1, NH_INTEGER, .max = UINT8_MAX},
    [NH_I16]  = {"i16",  {"int16", "short"},    2, NH_INTEGER, .min = INT16_MIN, .max = INT16_MAX},
    [NH_I32]  = {"i32",  {"int32", "int"},      4, NH_INTEGER, .min = INT32_MIN, .max = INT32_MAX},
    [NH_I64]  = {"i64",  {"int64", "long"},     8, NH_INTEGER, .min = INT64_MIN, .max = INT64_MAX},
    [NH_E4M3] = {"e4m3", {"float8_e4m3fn"},     1, NH_FLOAT, .format = {"e4m3", 4, -6, 448, false}},
    [NH_E5M2] = {"e5m2", {"float8_e5m2"},       1, NH_FLOAT, .format = {"e5m2", 3, -14, 57344, true}},
    [NH_F16]  = {"f16",  {"float16", "half"},   2, NH_FLOAT, .format = {"f16", 11, -14, 65504, true}},
    [NH_BF16] = {"bf16", {"bfloat16"},          2, NH_FLOAT, .format = {"bf16", 8, -126, 0x1.FEp127, true}},
    [NH_F32]  = {"f32",  {"float32", "float", "single"},
                                                4, NH_FLOAT, .format = {"f32", 24, -126, FLT_MAX, true}},
    [NH_F64]  = {"f64",  {"float64", "double"}, 8, NH_FLOAT, .format = {"f64", 53, -1022, DBL_MAX, true}},
};
/* clang-format on */

const nh_format nh_tf32 = {"tf32", 11, -126, 0x1.FFCp127, true};

bool nh_dtype_find(nh_dtype *out, nh_word name)
{
    for (int dtype = 0; dtype < NH_DTYPE_COUNT; dtype++) {
        bool found = nh_word_is(name, nh_dtypes[dtype].name);
        for (const char *const *alias = nh_dtypes[dtype].aliases; *alias; alias++)
            found = found || nh_word_is(name, *alias);
        if (found) {
            *out = (nh_dtype)dtype;
            return true;
        }
    }
    return false;
}

void nh_dtype_suggest(nh_suggestion *suggestion)
{
    for (int dtype = 0; dtype < NH_DTYPE_COUNT; dtype++) {
        nh_suggestion_offer(suggestion, nh_dtypes[dtype].name);
        for (const char *const *alias = nh_dtypes[dtype].aliases; *alias; alias++)
            nh_suggestion_offer(suggestion, *alias);
    }
}

nh_dtype nh_dtype_promote(nh_dtype a, nh_dtype b)
{
    const nh_dtype low = a < b ? a : b;
    const nh_dtype high = a < b ? b : a;
    if (low == NH_I8 && high == NH_U8)
        return NH_I16;
    if (low == NH_F16 && high == NH_BF16)
        return NH_F32;
    return high;
}
