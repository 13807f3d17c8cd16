#include "lib/program/cause.h"

const char *const nh_kind_names[NH_KIND_COUNT] = {
    "nan", "inf", "zero", "wrap", "undefined", "imprecise", "broadcast",
};

static const char check_the_backend[] = "the reference differs here, so see the backend's findings";

/* clang-format off */
const nh_cause_info nh_cause_table[NH_CAUSE_COUNT] = {
    [NH_NAN_DOMAIN]         = {NH_KIND_NAN, "domain",         "clamp the operand into the function's domain"},
    [NH_NAN_INPUT]          = {NH_KIND_NAN, "input",          "look at whatever made this input"},
    [NH_NAN_ZERO_OVER_ZERO] = {NH_KIND_NAN, "zero-over-zero", "add to the divisor an eps that its dtype can hold"},
    [NH_NAN_INF_OVER_INF]   = {NH_KIND_NAN, "inf-over-inf",   "scale both operands down before they overflow"},
    [NH_NAN_INF_MINUS_INF]  = {NH_KIND_NAN, "inf-minus-inf",  "keep infinities of both signs out of one sum"},
    [NH_NAN_ZERO_TIMES_INF] = {NH_KIND_NAN, "zero-times-inf", "mask with where(), since a zero factor does not hide an Inf"},
    [NH_NAN_EMPTY]          = {NH_KIND_NAN, "empty",          "handle the case of no elements before taking a mean"},
    [NH_NAN_OVERFLOW]       = {NH_KIND_NAN, "overflow",       "scale the values down, or cast with saturate=True"},
    [NH_NAN_BACKEND]        = {NH_KIND_NAN, "backend",        check_the_backend},

    [NH_INF_INPUT]          = {NH_KIND_INF, "input",          "look at whatever made this input"},
    [NH_INF_OVERFLOW]       = {NH_KIND_INF, "overflow",       "scale the values down first, or use a dtype with more range"},
    [NH_INF_DIVIDE_BY_ZERO] = {NH_KIND_INF, "divide-by-zero", "keep the operand off the pole with an eps that its dtype can hold"},
    [NH_INF_BACKEND]        = {NH_KIND_INF, "backend",        check_the_backend},

    [NH_ZERO_UNDERFLOW]     = {NH_KIND_ZERO, "underflow",     "scale the values up first, or use a dtype with more range"},
    [NH_ZERO_TRUNCATION]    = {NH_KIND_ZERO, "truncation",    "scale the values up before the cast, or keep them as floats"},
    [NH_ZERO_WRAP]          = {NH_KIND_ZERO, "wrap",          "cast to a wider integer first"},
    [NH_ZERO_CANCELLATION]  = {NH_KIND_ZERO, "cancellation",  "keep the small part apart from the large one, or use more precision"},
    [NH_ZERO_OVER_INF]      = {NH_KIND_ZERO, "over-inf",      "remove the overflow that made the operand infinite"},
    [NH_ZERO_TIMES_ZERO]    = {NH_KIND_ZERO, "times-zero",    "check that the zero factor is meant, and that each tensor was filled"},
    [NH_ZERO_EMPTY]         = {NH_KIND_ZERO, "empty",         "check why the summed dimension has no elements"},
    [NH_ZERO_BACKEND]       = {NH_KIND_ZERO, "backend",       check_the_backend},

    [NH_WRAP_OVERFLOW]      = {NH_KIND_WRAP, "overflow",      "cast to a wider integer first"},

    [NH_UNDEFINED_UNINITIALIZED]  = {NH_KIND_UNDEFINED, "uninitialized",  "write every element before reading it, or start from zeros()"},
    [NH_UNDEFINED_DIVIDE_BY_ZERO] = {NH_KIND_UNDEFINED, "divide-by-zero", "replace zero divisors with where() first"},
    [NH_UNDEFINED_OUT_OF_RANGE]   = {NH_KIND_UNDEFINED, "out-of-range",   "clamp to the integer's range before the cast"},
    [NH_UNDEFINED_OVERLAP]        = {NH_KIND_UNDEFINED, "overlap",        "clone() the source before the write"},
    [NH_UNDEFINED_INDEX]          = {NH_KIND_UNDEFINED, "bad-index",      "clamp the index, and mask the result with where()"},

    [NH_IMPRECISE_CANCELLATION] = {NH_KIND_IMPRECISE, "cancellation", "avoid subtracting nearly equal values, or use more precision"},
    [NH_IMPRECISE_ABSORPTION]   = {NH_KIND_IMPRECISE, "absorption",   "accumulate in a dtype with more precision"},
    [NH_IMPRECISE_ROUNDING]     = {NH_KIND_IMPRECISE, "rounding",     "use a dtype with more precision, or scale away from the subnormals"},
    [NH_IMPRECISE_BACKEND]      = {NH_KIND_IMPRECISE, "backend",      check_the_backend},

    [NH_BROADCAST_OUTER]    = {NH_KIND_BROADCAST, "outer",    "give both operands the same rank, so that the broadcast is plain to see"},
};
/* clang-format on */

bool nh_kind_find(nh_kind *out, nh_word name)
{
    for (int kind = 0; kind < NH_KIND_COUNT; kind++) {
        if (nh_word_is(name, nh_kind_names[kind])) {
            *out = (nh_kind)kind;
            return true;
        }
    }
    return false;
}

nh_causes nh_causes_of_kind(nh_kind kind)
{
    nh_causes causes = 0;
#pragma GCC unroll 32 /* which leaves a few comparisons with constants */
    for (int cause = 0; cause < NH_CAUSE_COUNT; cause++)
        causes |= nh_cause_table[cause].kind == kind ? nh_cause_bit((nh_cause)cause) : 0;
    return causes;
}

nh_causes nh_causes_named(nh_word name)
{
    nh_causes causes = 0;
    for (int cause = 0; cause < NH_CAUSE_COUNT; cause++)
        causes |= nh_word_is(name, nh_cause_table[cause].name) ? nh_cause_bit((nh_cause)cause) : 0;
    return causes;
}
