#include "lib/tensor/dtype.h"

#include <float.h>

#define LIST(...)                                                                                  \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }

const nh_dtype_info nh_dtypes[NH_NAMED_DTYPE_COUNT] = {
#define NH_DTYPE(id, bytes, category, name, aliases, ...)                                          \
    [NH_##id] = {name, LIST aliases, bytes, category, __VA_ARGS__},
#include "lib/tensor/dtypes.def"
#undef NH_DTYPE
    [NH_C64] = {"c64", {"complex64", "cfloat", "csingle"}, 8, .category = NH_COMPLEX},
    [NH_C128] = {"c128", {"complex128", "cdouble", "complex"}, 16, .category = NH_COMPLEX},
};

_Static_assert((int)NH_C64 == NH_DTYPE_COUNT, "loops over the elements' dtypes stop before c64");

const nh_format nh_tf32 = {"tf32", 11, -126, 0x1.FFCp127, .has_inf = true};

bool nh_dtype_is_named(nh_dtype dtype, nh_word name)
{
    bool found = nh_word_is(name, nh_dtypes[dtype].name);
    for (const char *const *alias = nh_dtypes[dtype].aliases; *alias; alias++)
        found = found || nh_word_is(name, *alias);
    return found;
}

bool nh_dtype_find(nh_dtype *out, nh_word name)
{
    for (int dtype = 0; dtype < NH_DTYPE_COUNT; dtype++) {
        if (nh_dtype_is_named((nh_dtype)dtype, name)) {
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

/* Of two dtypes of one category. */
static bool holds(const nh_dtype_info *wide, const nh_dtype_info *narrow)
{
    if (wide->category != NH_FLOAT)
        return wide->min <= narrow->min && wide->max >= narrow->max;
    return wide->format.precision >= narrow->format.precision &&
           wide->format.max >= narrow->format.max;
}

bool nh_dtypes_meet(nh_dtype a, nh_dtype b)
{
    if (a == b || nh_is_fp8(a) || nh_is_fp8(b))
        return a == b;
    return nh_is_float(a) || nh_is_float(b) ||
           !(nh_dtypes[a].meets_only_floats || nh_dtypes[b].meets_only_floats);
}

nh_dtype nh_dtype_promote(nh_dtype a, nh_dtype b)
{
    const nh_dtype_info *first = &nh_dtypes[a];
    const nh_dtype_info *second = &nh_dtypes[b];
    if (first->category != second->category || a == b)
        return first->category > second->category ? a : b;
    const nh_dtype_info *smallest = &nh_dtypes[NH_F64];
    for (const nh_dtype_info *it = nh_dtypes; it < nh_dtypes + NH_DTYPE_COUNT; it++) {
        if (it->category == first->category && !it->meets_only_floats && holds(it, first) &&
            holds(it, second) &&
            (it->size < smallest->size || smallest->category != first->category))
            smallest = it;
    }
    return (nh_dtype)(smallest - nh_dtypes);
}

bool nh_format_holds(const nh_format *format, nh_dtype dtype)
{
    const nh_format *own = &nh_dtypes[dtype].format;
    if (format->is_positive)
        return nh_is_float(dtype) && own->is_positive;
    if (!nh_is_float(dtype))
        return nh_dtypes[dtype].max < UINT64_C(1) << format->precision;
    return format->precision >= own->precision &&
           nh_format_min_subnormal(format) <= nh_format_min_subnormal(own) &&
           format->max >= own->max && format->has_inf >= own->has_inf &&
           format->lacks_negative_zero <= own->lacks_negative_zero &&
           format->lacks_nan <= own->lacks_nan;
}
