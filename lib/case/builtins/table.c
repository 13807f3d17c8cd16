/* The functions and attributes that are not rows of the op table. */
#include "lib/case/builtins/builtins.h"

/* clang-format off */
#define NEEDS(name) {name, NH_TAKES_ANY, false, NULL}
#define MAY(name) {name, NH_TAKES_ANY, true, NULL}
#define INPUT {"input", NH_TAKES_OPERAND, false, NULL}
#define SHAPE {"shape", NH_TAKES_SHAPE, false, NULL}

static const nh_parameter one[]         = {INPUT, {0}};
static const nh_parameter listed[]      = {NEEDS("data"), MAY("dtype"), {0}};
static const nh_parameter shaped[]      = {SHAPE, MAY("dtype"), {0}};
static const nh_parameter alike[]       = {INPUT, MAY("dtype"), {0}};
static const nh_parameter filled[]      = {NEEDS("shape"), NEEDS("value"), MAY("dtype"), {0}};
static const nh_parameter filled_like[] = {INPUT, NEEDS("value"), MAY("dtype"), {0}};
static const nh_parameter seeded[]      = {SHAPE, MAY("dtype"), MAY("seed"), {0}};
static const nh_parameter seeded_like[] = {INPUT, MAY("dtype"), MAY("seed"), {0}};
static const nh_parameter ranged[]      = {NEEDS("start"), MAY("end"), MAY("step"), MAY("dtype"), {0}};
static const nh_parameter two_axes[]    = {INPUT, MAY("dim0"), MAY("dim1"), {0}};
static const nh_parameter axis_span[]   = {INPUT, MAY("start_dim"), MAY("end_dim"), {0}};
static const nh_parameter one_axis[]    = {INPUT, NEEDS("dim"), {0}};
static const nh_parameter any_axis[]    = {INPUT, MAY("dim"), {0}};
static const nh_parameter reducing[]    = {INPUT, MAY("dim"), MAY("keepdim"), {0}};
static const nh_parameter moved[]       = {INPUT, MAY("other"), MAY("dtype"), {0}};
static const nh_parameter none[]        = {{0}};
static const nh_parameter two[]         = {INPUT, NEEDS("other"), {0}};
static const nh_parameter stored[]      = {NEEDS("file"), MAY("name"), {0}};
static const nh_parameter bounded[]     = {SHAPE, MAY("dtype"), MAY("low"), MAY("high"), MAY("seed"), {0}};
static const nh_parameter spaced[]      = {NEEDS("start"), NEEDS("end"), NEEDS("steps"), MAY("dtype"), {0}};
static const nh_parameter square[]      = {NEEDS("n"), MAY("m"), MAY("dtype"), {0}};
static const nh_parameter masked[]      = {INPUT, NEEDS("mask"), NEEDS("value"), {0}};
static const nh_parameter cut[]         = {INPUT, MAY("diagonal"), {0}};
static const nh_parameter setting[]     = {INPUT, MAY("setting"), {0}};
static const nh_parameter typed[]       = {MAY("dtype"), {0}};
static const nh_parameter selecting[]   = {INPUT, NEEDS("dim"), NEEDS("index"), {0}};
static const nh_parameter slicing[]     = {INPUT, MAY("dim"), MAY("start"), MAY("end"), MAY("step"), {0}};
static const nh_parameter narrowing[]   = {INPUT, NEEDS("dim"), NEEDS("start"), NEEDS("length"), {0}};
static const nh_parameter splitting[]   = {INPUT, NEEDS("split_size"), MAY("dim"), {0}};
static const nh_parameter chunking[]    = {INPUT, NEEDS("chunks"), MAY("dim"), {0}};
static const nh_parameter stacking[]    = {NEEDS("tensors"), MAY("dim"), {0}};
static const nh_parameter unfolding[]   = {INPUT, NEEDS("dimension"), NEEDS("size"), NEEDS("step"), {0}};
static const nh_parameter slanting[]    = {INPUT, MAY("offset"), MAY("dim1"), MAY("dim2"), {0}};
static const nh_parameter dividing[]    = {INPUT, NEEDS("dim"), NEEDS("sizes"), {0}};
static const nh_parameter moving[]      = {INPUT, NEEDS("source"), NEEDS("destination"), {0}};

const nh_builtin nh_builtins[] = {
    {"tensor",             listed,      nh_call_tensor,      0,                 false},
    {"zeros",              shaped,      nh_call_constant,    0,                 false},
    {"zeros_like",         alike,       nh_call_constant,    0,                 false},
    {"ones",               shaped,      nh_call_constant,    1,                 false},
    {"ones_like",          alike,       nh_call_constant,    1,                 false},
    {"full",               filled,      nh_call_full,        0,                 false},
    {"full_like",          filled_like, nh_call_full,        0,                 false},
    {"empty",              shaped,      nh_call_seeded,      NH_OP_EMPTY,       false},
    {"empty_like",         alike,       nh_call_seeded,      NH_OP_EMPTY,       false},
    {"rand",               seeded,      nh_call_seeded,      NH_OP_RAND,        false},
    {"rand_like",          seeded_like, nh_call_seeded,      NH_OP_RAND,        false},
    {"randn",              seeded,      nh_call_seeded,      NH_OP_RANDN,       false},
    {"randn_like",         seeded_like, nh_call_seeded,      NH_OP_RANDN,       false},
    {"arange",             ranged,      nh_call_arange,      0,                 false},
    {"linspace",           spaced,      nh_call_linspace,    0,                 false},
    {"eye",                square,      nh_call_eye,         0,                 false},
    {"input",              bounded,     nh_call_input,       0,                 false},
    {"load",               stored,      nh_call_load,        0,                 false},

    {"T",                  one,         nh_call_reverse,     0,                 true},
    {"t",                  one,         nh_call_reverse,     0,                 false},
    {"mT",                 one,         nh_call_swap_last,   0,                 true},
    {"transpose",          two_axes,    nh_call_transpose,   0,                 false},
    {"unsqueeze",          one_axis,    nh_call_unsqueeze,   0,                 false},
    {"squeeze",            any_axis,    nh_call_squeeze,     0,                 false},
    {"flatten",            axis_span,   nh_call_flatten,     0,                 false},
    {"unflatten",          dividing,    nh_call_unflatten,   0,                 false},
    {"movedim",            moving,      nh_call_movedim,     0,                 false},
    {"contiguous",         one,         nh_call_contiguous,  0,                 false},
    {"view_as",            two,         nh_call_shaped_as,   NH_OP_RESHAPE,     false},
    {"expand_as",          two,         nh_call_shaped_as,   NH_OP_EXPAND,      false},

    {"select",             selecting,   nh_call_select,      0,                 false},
    {"slice",              slicing,     nh_call_slice,       0,                 false},
    {"narrow",             narrowing,   nh_call_narrow,      0,                 false},
    {"split",              splitting,   nh_call_split,       0,                 false},
    {"chunk",              chunking,    nh_call_split,       1,                 false},
    {"unbind",             any_axis,    nh_call_unbind,      0,                 false},
    {"stack",              stacking,    nh_call_stack,       0,                 false},
    {"unfold",             unfolding,   nh_call_unfold,      0,                 false},
    {"diagonal",           slanting,    nh_call_diagonal,    0,                 false},
    {"values",             one,         nh_call_part_of_pair, 0,                 true},
    {"indices",            one,         nh_call_part_of_pair, 1,                 true},

    {"real",               one,         nh_call_part,        0,                 true},
    {"real",               one,         nh_call_part,        0,                 false},
    {"imag",               one,         nh_call_part,        1,                 true},
    {"imag",               one,         nh_call_part,        1,                 false},

    {"to",                 moved,       nh_call_to,          0,                 false},
    {"float",              one,         nh_call_float,       0,                 false},
    {"int",                one,         nh_call_int,         0,                 false},
    {"double",             one,         nh_call_cast,        NH_F64,            false},
    {"float64",            one,         nh_call_cast,        NH_F64,            false},
    {"float32",            one,         nh_call_cast,        NH_F32,            false},
    {"half",               one,         nh_call_cast,        NH_F16,            false},
    {"float16",            one,         nh_call_cast,        NH_F16,            false},
    {"bfloat16",           one,         nh_call_cast,        NH_BF16,           false},
    {"long",               one,         nh_call_cast,        NH_I64,            false},
    {"int64",              one,         nh_call_cast,        NH_I64,            false},
    {"int32",              one,         nh_call_cast,        NH_I32,            false},
    {"short",              one,         nh_call_cast,        NH_I16,            false},
    {"int16",              one,         nh_call_cast,        NH_I16,            false},
    {"char",               one,         nh_call_cast,        NH_I8,             false},
    {"int8",               one,         nh_call_cast,        NH_I8,             false},
    {"byte",               one,         nh_call_cast,        NH_U8,             false},
    {"uint8",              one,         nh_call_cast,        NH_U8,             false},
    {"uint16",             one,         nh_call_cast,        NH_U16,            false},
    {"uint32",             one,         nh_call_cast,        NH_U32,            false},
    {"uint64",             one,         nh_call_cast,        NH_U64,            false},
    {"bool",               one,         nh_call_cast,        NH_BOOL,           false},
    {"cfloat",             one,         nh_call_cast,        NH_C64,            false},
    {"complex64",          one,         nh_call_cast,        NH_C64,            false},
    {"cdouble",            one,         nh_call_cast,        NH_C128,           false},
    {"complex128",         one,         nh_call_cast,        NH_C128,           false},
    {"item",               one,         nh_call_item,        0,                 false},

    {"cpu",                one,         nh_call_itself,      0,                 false},
    {"cuda",               setting,     nh_call_itself,      0,                 false},
    {"data",               one,         nh_call_itself,      0,                 true},
    {"resolve_conj",       one,         nh_call_itself,      0,                 false},
    {"detach",             one,         nh_call_itself,      0,                 false},
    {"requires_grad_",     setting,     nh_call_itself,      0,                 false},
    {"numpy",              one,         nh_call_itself,      0,                 false},
    {"from_numpy",         one,         nh_call_itself,      0,                 false},
    {"tolist",             one,         nh_call_itself,      0,                 false},
    {"Size",               one,         nh_call_itself,      0,                 false},
    {"device",             one,         nh_call_itself,      0,                 false},
    {"device",             one,         nh_call_nothing,     0,                 true},
    {"manual_seed",        one,         nh_call_manual_seed, 0,                 false},
    {"seed",               one,         nh_call_manual_seed, 0,                 false},
    {"is_available",       none,        nh_call_unavailable, 0,                 false},

    {"max",                reducing,    nh_call_extreme,     NH_OP_AMAX,        false},
    {"min",                reducing,    nh_call_extreme,     NH_OP_AMIN,        false},
    {"square",             one,         nh_call_square,      0,                 false},
    {"isnan",              one,         nh_call_isnan,       0,                 false},
    {"isinf",              one,         nh_call_classify,    NH_OP_GT,          false},
    {"isfinite",           one,         nh_call_classify,    NH_OP_LE,          false},
    {"any",                reducing,    nh_call_quantify,    NH_OP_NE,          false},
    {"all",                reducing,    nh_call_quantify,    NH_OP_EQ,          false},
    {"masked_fill",        masked,      nh_call_masked_fill, 0,                 false},
    {"either",             two,         nh_call_either,      0,                 false},
    {"triu",               cut,         nh_call_triangle,    NH_OP_LT,          false},
    {"tril",               cut,         nh_call_triangle,    NH_OP_GT,          false},
    {"zero_",              one,         nh_call_overwrite,   0,                 false},
    {"fill_",              two,         nh_call_overwrite,   0,                 false},
    {"copy_",              two,         nh_call_overwrite,   0,                 false},

    {"shape",              one,         nh_call_describe,    NH_FACT_SIZES,     true},
    {"size",               any_axis,    nh_call_describe,    NH_FACT_SIZES,     false},
    {"numel",              one,         nh_call_describe,    NH_FACT_COUNT,     false},
    {"size",               one,         nh_call_describe,    NH_FACT_COUNT,     true},
    {"dim",                one,         nh_call_describe,    NH_FACT_RANK,      false},
    {"ndim",               one,         nh_call_describe,    NH_FACT_RANK,      true},
    {"dtype",              one,         nh_call_describe,    NH_FACT_DTYPE,     true},
    {"stride",             any_axis,    nh_call_describe,    NH_FACT_STRIDES,   false},
    {"storage_offset",     one,         nh_call_describe,    NH_FACT_OFFSET,    false},
    {"is_contiguous",      one,         nh_call_describe,    NH_FACT_DENSITY,   false},
    {"len",                one,         nh_call_len,         0,                 false},
    {"finfo",              typed,       nh_call_info,        0,                 false},
    {"iinfo",              typed,       nh_call_info,        0,                 false},
    {"max",                one,         nh_call_limit,       NH_FACT_MAX,       true},
    {"min",                one,         nh_call_limit,       NH_FACT_MIN,       true},
    {"eps",                one,         nh_call_limit,       NH_FACT_EPS,       true},
    {"tiny",               one,         nh_call_limit,       NH_FACT_NORMAL,    true},
    {"smallest_normal",    one,         nh_call_limit,       NH_FACT_NORMAL,    true},
    {"smallest_subnormal", one,         nh_call_limit,       NH_FACT_SUBNORMAL, true},
    {0},
};
/* clang-format on */
