#include "fuzz/search/space.h"

#include <math.h>

/* Tiny is what a uniform draw of an f32 would never give, or a subnormal in a range of normals. */
static double least_of(const nh_input_range *range)
{
    const nh_dtype dtype = range->step->dtype;
    if (!nh_is_float(dtype) || range->low > 0 || range->high < 0)
        return 0;
    const double reach = fmax(-range->low, range->high);
    const double normal = nh_format_min_normal(&nh_dtypes[dtype].format);
    if (reach == nh_dtypes[dtype].format.max || reach <= normal)
        return 0;
    return nh_round(&nh_dtypes[dtype].format, fmax(ldexp(fmin(reach, 1), -FLT_MANT_DIG), normal))
        .value.real;
}

static nh_status add_range(nh_space *space, nh_step *step, nh_arena *arena, nh_error *err)
{
    NH_TRY(NH_GROW(space->ranges, space->count, arena, err));
    nh_input_range *range = &space->ranges[space->count++];
    *range = (nh_input_range){step, space->size, nh_step_element_count(step),
                              nh_scalar_real(step->dtype, step->args.number.value),
                              .high = nh_scalar_real(step->dtype, step->args.high.value)};
    range->least = least_of(range);
    NH_TRY(nh_array_new(&range->values, step->dtype, nh_step_shape(step), arena, err));
    space->size += range->count;
    step->op = NH_OP_LOAD;
    step->args.data = range->values.data;
    return NH_OK;
}

nh_status nh_space_init(nh_space *space, nh_program *program, nh_error *err)
{
    *space = (nh_space){.program = program};
    NH_TRY(NH_NEW(space->varies, program->count, program->arena, err));
    for (int i = 0; i < program->count; i++) {
        nh_step *step = program->steps[i];
        bool *varies = &space->varies[i];
        *varies = nh_step_has_range(step) && nh_step_element_count(step) > 0;
        if (*varies)
            NH_TRY(add_range(space, step, program->arena, err));
        for (int k = 0; k < step->operand_count; k++)
            *varies |= space->varies[step->operands[k]->storage->index];
        if (step->target)
            space->varies[step->target->storage->index] |= *varies;
    }
    return NH_OK;
}

/* A double may lie just outside a range of i64, whose ends it cannot hold. */
static nh_scalar scalar_of(const nh_input_range *range, double value)
{
    const nh_args *args = &range->step->args;
    if (nh_is_float(range->step->dtype))
        return (nh_scalar){.real = value};
    if (value <= range->low)
        return args->number.value;
    return value >= range->high ? args->high.value : nh_scalar_of(range->step->dtype, value);
}

void nh_space_load(const nh_space *space, const double *point)
{
    NH_EACH_RANGE(it, space) {
        for (int64_t i = 0; i < it->count; i++)
            nh_scalar_store(it->step->dtype, it->values.data, i,
                            scalar_of(it, point[it->first + i]));
    }
}

bool nh_space_has_tiny(const nh_space *space, const double *point)
{
    NH_EACH_RANGE(it, space) {
        for (int64_t i = it->first; i < it->first + it->count; i++) {
            if (point[i] != 0 && fabs(point[i]) < it->least && point[i] != it->low &&
                point[i] != it->high)
                return true;
        }
    }
    return false;
}

/* Adding 0 makes +0 of -0, which would read as outside a range that starts at 0. */
double nh_input_fit(const nh_input_range *range, double value)
{
    const nh_dtype dtype = range->step->dtype;
    const double inside = fmin(fmax(value, range->low), range->high);
    return (nh_is_float(dtype) ? nh_round(&nh_dtypes[dtype].format, inside).value.real
                               : round(inside)) +
           0.0;
}

double nh_input_spacing(const nh_input_range *range, double value)
{
    if (!nh_is_float(range->step->dtype))
        return 1;
    const nh_format *format = &nh_dtypes[range->step->dtype].format;
    return ldexp(1, ilogb(fmax(fabs(value), nh_format_min_normal(format))) - format->precision + 1);
}

/* The ends of whole numbers get as wide a share as the others. */
double nh_input_uniform(const nh_input_range *range, nh_random *random)
{
    const double share = nh_random_fraction(random);
    const double margin = nh_is_float(range->step->dtype) ? 0 : 0.5;
    return nh_input_fit(range,
                        (range->low - margin) * (1 - share) + (range->high + margin) * share);
}
