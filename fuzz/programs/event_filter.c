#include "fuzz/programs/event_filter.h"

#include "fuzz/programs/cost.h"

enum { HAS_ZERO = 1, HAS_INF = 2, HAS_NAN = 4, HAS_OTHER = 8, CLASS_BITS = 4 };

static unsigned classes_in(const nh_tensor *tensor)
{
    const int64_t count = nh_shape_count(&tensor->shape);
    unsigned classes = 0;
    for (int64_t i = 0; i < count; i++) {
        const double size = fabs(nh_tensor_real(tensor, i));
        classes |=
            size > 0 ? (size < INFINITY ? HAS_OTHER : HAS_INF) : (size == 0 ? HAS_ZERO : HAS_NAN);
    }
    return classes;
}

static uint64_t hash_signs(const nh_step *step, const nh_record *record, unsigned own)
{
    nh_random mixer = {((uint64_t)step->op * NH_DTYPE_COUNT + step->dtype) << 32 | own};
    for (int k = 0; k < step->operand_count; k++)
        mixer.state = nh_random_bits(&mixer) +
                      (classes_in(&record->operands[k].tensor) & ~(unsigned)HAS_OTHER);
    return nh_random_bits(&mixer);
}

static bool has_rare_signs(nh_event_filter *event_filter, const nh_trace *trace,
                           const nh_step *step)
{
    const nh_record *record = nh_trace_record(trace, step);
    const unsigned own = nh_trace_flags_of(trace, step) << CLASS_BITS | classes_in(&record->result);
    if (own == HAS_OTHER || own == 0)
        return false;
    uint8_t *sightings =
        &event_filter->sightings[hash_signs(step, record, own) % sizeof event_filter->sightings];
    if (*sightings == NH_EVENT_FILTER_SIGHTINGS)
        return false;
    ++*sightings;
    return true;
}

bool nh_event_filter_passes(nh_event_filter *event_filter, const nh_trace *trace, double cost)
{
    const nh_program *program = trace->program;
    if (nh_costs_more(program, cost, NH_MOST_STUDIED_COST))
        return false;
    bool passes = event_filter->programs++ % NH_EVENT_FILTER_PERIOD == 0;
    for (int i = 0; i < program->count; i++) {
        if (nh_step_is_judged(program->steps[i]))
            passes |= has_rare_signs(event_filter, trace, program->steps[i]);
    }
    return passes;
}
