#include "fuzz/programs/limited.h"

#include <math.h>

#include "fuzz/programs/inputs.h"

bool nh_find_limited(nh_limited *out, const nh_backend *backend, const nh_step *step, int k)
{
    const nh_declaration *declaration = backend ? nh_backend_declaration_of(backend, step) : NULL;
    for (int i = 0; declaration && i < declaration->operand_count; i++) {
        *out = (nh_limited){.operand = &declaration->operands[i]};
        if (nh_declaration_place(declaration, step, i) == k && nh_operand_is_limited(out->operand))
            return nh_declaration_bind(&out->instance, declaration, step);
    }
    return false;
}

static nh_dtype dtype_of(const nh_limited *it)
{
    return it->operand->is_number ? NH_F32 : nh_declared_dtype(it->operand, &it->instance);
}

/* An even draw from a wide interval gives only huge values. So some draws, and most of those with
 * one limit, keep to a part around the value that is nearest to zero. */
nh_status nh_draw_limited(nh_distribution *out, const nh_limited *limited, nh_random *random,
                          nh_error *err)
{
    static const double widths[] = {1, 4, 4, 100, 1e4, INFINITY};
    const nh_declared_operand *operand = limited->operand;
    const nh_value_limits all = nh_declared_values(operand, &limited->instance);
    const nh_shape shape = nh_declared_shape(operand, &limited->instance);
    const bool is_closed = operand->low.is_given && operand->high.is_given;
    const double width =
        is_closed && !nh_random_one_in(random, 3) ? INFINITY : NH_RANDOM_PICK(random, widths);
    const long double centre = fminl(fmaxl(0, all.low), all.high);
    if (all.low > all.high && nh_shape_count(&shape) > 0)
        return nh_fail(err, NH_BAD_VALUE, "an operand's limits leave it no value");
    *out = (nh_distribution){nh_is_float(dtype_of(limited)) ? NH_FILL_BETWEEN : NH_FILL_WHOLE,
                             .low = (double)fmaxl(fminl(all.low, centre), centre - width),
                             .high = (double)fminl(all.high, centre + width)};
    return NH_OK;
}

static nh_number draw_special(const nh_limited *limited, nh_random *random)
{
    const nh_dtype dtype = dtype_of(limited);
    const nh_value_limits all = nh_declared_values(limited->operand, &limited->instance);
    const nh_number drawn = nh_draw_special(random, dtype);
    const long double value = nh_scalar_exact(drawn.dtype, drawn.value);
    const bool is_low_enough = value <= all.high || !limited->operand->high.is_given;
    const bool is_high_enough = value >= all.low || !limited->operand->low.is_given;
    if (is_low_enough && is_high_enough)
        return drawn;
    return (nh_number){dtype,
                       nh_scalar_of(dtype, nh_random_one_in(random, 2) ? all.low : all.high)};
}

nh_status nh_add_limited_number(const nh_step **out, nh_program *program, const nh_limited *limited,
                                nh_random *random, nh_error *err)
{
    enum { STEPS = 1024, SPECIAL_ODDS = 4 };
    nh_distribution from;
    NH_TRY(nh_draw_limited(&from, limited, random, err));
    const double share = (double)nh_random_between(random, 0, STEPS) / STEPS;
    const double value = nh_random_one_in(random, SPECIAL_ODDS)
                             ? draw_special(limited, random).value.real
                             : (float)((1 - share) * from.low + share * from.high);
    return nh_program_add_literal(out, program, nh_real_number(value), err);
}

nh_status nh_plant_limited(nh_program *program, const nh_step *tensor, const nh_limited *limited,
                           nh_random *random, nh_error *err)
{
    return nh_plant_value(program, tensor, draw_special(limited, random), random, err);
}
