#include "lib/backends/guards/modes.h"

#include <fenv.h>
#include <float.h>
#include <stddef.h>

static const char rounding_changed[] = "the rounding mode changed";
static const char flushing[] = "subnormals flushed to zero";
static const char trapping[] = "floating-point exceptions unmasked";

#ifdef __x86_64__

enum {
    X87_MASKS = 0x3F,
    X87_PRECISION = 0x300,
    X87_ROUNDING = 0xC00,
    X87_ALL_EMPTY = 0xFFFF,
    SSE_MASKS = 0x1F80,
    SSE_ROUNDING = 0x6000,
    SSE_FLUSHES = 0x8040, /* results, and operands */
};

/* SSE and x87 each have their own modes, and long double arithmetic here depends on x87's. */
static const char *changed_mode(void)
{
    fenv_t now;
    fegetenv(&now);
    if (now.__tags != X87_ALL_EMPTY) {
        __asm__ volatile("fninit");
        return "x87 or MMX registers in use";
    }
    if ((now.__control_word & X87_ROUNDING) || (now.__mxcsr & SSE_ROUNDING))
        return rounding_changed;
    if (now.__mxcsr & SSE_FLUSHES)
        return flushing;
    if ((~now.__control_word & X87_MASKS) || (~now.__mxcsr & SSE_MASKS))
        return trapping;
    return ~now.__control_word & X87_PRECISION ? "the x87 precision lowered" : NULL;
}

#else

/* No portable call reads the flush modes, so arithmetic finds them. */
static const char *changed_mode(void)
{
    static const volatile float smallest_normal = FLT_MIN;
    if (fegetexcept() > 0)
        return trapping;
    if (fegetround() != FE_TONEAREST)
        return rounding_changed;
    const volatile float subnormal = smallest_normal / 2;
    return subnormal * 2 != FLT_MIN ? flushing : NULL;
}

#endif

const char *nh_restore_float_modes(void)
{
    const char *changed = changed_mode();
    if (changed)
        fesetenv(FE_DFL_ENV);
    return changed;
}
