#include "oracles/events/provenance.h"

#include <math.h>
#include <stdlib.h>

enum { DEEPEST = 3 };

static nh_link link_to(const nh_events *events, const nh_lead *lead, int depth)
{
    const nh_step *step = nh_program_maker(events->trace->program, lead->element);
    return (nh_link){step, lead->element - step->first_element, lead->interest, .depth = depth};
}

/* A provenance that has turned to a rounding error keeps to it, and ends where the error was made.
 */
static nh_leads leads_after(const nh_events *events, const nh_lead *lead)
{
    if (lead->interest == NH_WAS_ROUNDED && !events->kinds[lead->element])
        return (nh_leads){nh_rounding_lead(events, lead->element), {0}};
    return nh_leads_of(events, lead->element);
}

/* The write of x += y adds nothing to its arithmetic, which goes by the same name. */
static bool is_worth_a_link(const nh_events *events, const nh_link *link)
{
    return !link->step->args.compound || events->births[link->step->first_element + link->index];
}

/* A second operand gets a branch if it is at fault, or if it cancels the first. */
static bool is_worth_a_branch(const nh_events *events, const nh_link *link, const nh_lead *second)
{
    const bool cancels =
        (nh_step_op(link->step)->traits & NH_ADDS) && nh_step_op(link->step)->form == NH_MAP &&
        nh_tensor_real(&nh_trace_record(events->trace, link->step)->result, link->index) == 0;
    if (nh_step_op(link->step)->sum && second->interest != NH_IS_TO_BLAME)
        return false;
    return link->depth < DEEPEST &&
           (second->interest >= NH_IS_ZERO || (second->interest == NH_IS_LARGEST && cancels));
}

static nh_status append(nh_provenance *provenance, const nh_link *link, nh_arena *arena,
                        nh_error *err)
{
    NH_TRY(NH_GROW(provenance->links, provenance->count, arena, err));
    provenance->links[provenance->count++] = *link;
    return NH_OK;
}

typedef struct {
    const nh_events *events;
    bool *is_told; /* by element */
    nh_provenance *provenance;
} teller;

/* The main way is followed to its end before any branch, so that a branch stops where it joins. */
static nh_status tell(const teller *self, nh_lead lead, int depth, nh_error *err)
{
    const nh_events *events = self->events;
    nh_arena *arena = events->trace->arena;
    nh_provenance way = {0};
    for (; lead.interest && !self->is_told[lead.element];
         lead = way.links[way.count - 1].leads.first) {
        nh_link link = link_to(events, &lead, depth);
        link.leads = leads_after(events, &lead);
        self->is_told[lead.element] = true;
        NH_TRY(append(&way, &link, arena, err));
    }
    for (int64_t i = 0; i < way.count; i++) {
        const nh_link *link = &way.links[i];
        if (is_worth_a_link(events, link))
            NH_TRY(append(self->provenance, link, arena, err));
        if (is_worth_a_branch(events, link, &link->leads.second))
            NH_TRY(tell(self, link->leads.second, depth + 1, err));
    }
    return NH_OK;
}

nh_status nh_provenance_of(nh_provenance *out, const nh_events *events, int64_t element,
                           nh_error *err)
{
    teller self = {events, .provenance = out};
    *out = (nh_provenance){0};
    NH_TRY(NH_NEW(self.is_told, element + 1, events->trace->arena, err));
    return tell(&self, (nh_lead){element, .interest = NH_IS_LARGEST}, 0, err);
}

bool nh_reads_otherwise(nh_number typed, nh_dtype dtype)
{
    if (!nh_is_narrow_float(dtype))
        return false;
    const double value = nh_scalar_real(typed.dtype, typed.value);
    const nh_label shown = nh_scalar_label(dtype, nh_convert(dtype, typed).value);
    return isfinite(value) && strtod(shown.text, NULL) != value;
}

static bool is_rounded_input(const nh_link *link)
{
    const nh_step *step = link->step;
    return nh_step_is_typed_in(step) && !nh_step_is_literal(step) &&
           nh_reads_otherwise(nh_step_op(step)->typed(step, link->index), step->dtype);
}

int nh_provenance_background(nh_link out[NH_MOST_BACKGROUND], const nh_events *events, int64_t root)
{
    nh_lead lead = nh_leads_of(events, root).first;
    const nh_interest interest = lead.interest;
    if (interest != NH_IS_ZERO && interest != NH_WAS_ROUNDED)
        return 0;
    nh_leads leads;
    for (; lead.interest == interest; lead = leads.first) {
        leads = leads_after(events, &lead);
        out[0] = link_to(events, &lead, 0);
        out[0].leads = leads;
    }
    /* 1 - 0.999 is a true zero in bf16, and only the input shows why. */
    for (int turn = 0; turn < 2 && lead.interest == NH_IS_LARGEST; turn++) {
        out[1] = link_to(events, &lead, 0);
        if (is_rounded_input(&out[1]))
            return 2;
        lead = nh_leads_of(events, lead.element).first;
    }
    return 1;
}

static int gravity_of(const nh_events *events, const nh_snapshot *tensor, int64_t index)
{
    const int64_t element = nh_snapshot_element(tensor, index);
    for (int rank = 0; rank < NH_KIND_COUNT; rank++) {
        const nh_kind kind = nh_kinds_gravest_first[rank];
        if ((events->kinds[element] & nh_kind_bit(kind)) &&
            (kind != NH_KIND_IMPRECISE || events->harms[element]))
            return 2 * (1 + NH_KIND_COUNT - rank) + (events->harms[element] != NULL);
    }
    return nh_tensor_real(&tensor->tensor, index) == 0;
}

int64_t nh_provenance_subject(const nh_events *events, const nh_snapshot *tensor)
{
    int64_t subject = 0;
    for (int64_t i = 1; i < nh_shape_count(&tensor->tensor.shape); i++)
        subject = gravity_of(events, tensor, i) > gravity_of(events, tensor, subject) ? i : subject;
    return subject;
}
