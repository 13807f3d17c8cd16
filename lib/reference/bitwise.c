/* Ops on the bits of integers, and on whether numbers are zero. All of them jump, so the ideal run
 * takes none further, and they need no `exact`. */
#include "lib/reference/ieee.h"

enum { WIDTH = 64 };

#define ON_INTEGERS(name, value, ...)                                                              \
    static nh_flagged name##_integer(const int64_t *x)                                             \
    {                                                                                              \
        return (nh_flagged){{.integer = (value)}, 0};                                              \
    }                                                                                              \
    const nh_map nh_map_##name = {NH_IEEE(name), .integer = name##_integer, __VA_ARGS__}

ON_INTEGERS(logical_and, x[0] && x[1], NH_BREAKS(0));
ON_INTEGERS(logical_or, x[0] || x[1], NH_BREAKS(0));
ON_INTEGERS(logical_xor, !x[0] != !x[1], NH_BREAKS(0));
ON_INTEGERS(logical_not, !x[0], NH_BREAKS(0));

ON_INTEGERS(bitwise_and, x[0] & x[1], .keeps_low_bits = true, .interior = nh_interior_and);
ON_INTEGERS(bitwise_or, x[0] | x[1], .keeps_low_bits = true, .interior = nh_interior_or);
ON_INTEGERS(bitwise_xor, x[0] ^ x[1], .keeps_low_bits = true, .interior = nh_interior_xor);
ON_INTEGERS(bitwise_not, ~x[0], .keeps_low_bits = true);

/* As in PyTorch and NumPy, a negative count shifts every bit out, as one past the width does. */
static bool shifts_all_out(int64_t count)
{
    return count < 0 || count >= WIDTH;
}

ON_INTEGERS(bitwise_right_shift, x[0] >> (shifts_all_out(x[1]) ? WIDTH - 1 : x[1]),
            .keeps_low_bits = true, .interior = nh_interior_shift);

static nh_flagged left_shift_integer(const int64_t *x)
{
    if (shifts_all_out(x[1]))
        return (nh_flagged){{.integer = 0}, x[0] ? NH_WRAPPED : 0};
    const int64_t y = (int64_t)((uint64_t)x[0] << x[1]);
    return (nh_flagged){{.integer = y}, y >> x[1] == x[0] ? 0 : NH_WRAPPED};
}

const nh_map nh_map_bitwise_left_shift = {NH_IEEE(bitwise_left_shift),
                                          .integer = left_shift_integer, .keeps_low_bits = true,
                                          .interior = nh_interior_shift};
