#include "fuzz/programs/sampled.h"

#include "fuzz/programs/inputs.h"
#include "lib/case/sample.h"
#include "lib/program/complex.h"

enum { SIZES = 3 };

static const nh_step *call_of(const nh_step_plan *plan)
{
    return plan->sample.count ? plan->sample.steps[plan->sample.count - 1] : NULL;
}

static bool takes_any_values(const nh_step *operand)
{
    return nh_step_op(operand->storage)->form == NH_INPUT && !nh_step_op(operand->storage)->typed;
}

void nh_plan_sampled_step(nh_step_plan *plan, const nh_step *earlier, nh_reach reach,
                          nh_random *random, nh_arena *arena)
{
    nh_sample_sizes sizes = {plan->choice.dtype, .shape.rank = nh_random_between(random, 1, SIZES)};
    nh_error refusal;
    nh_draw_sizes(sizes.sizes, SIZES, reach, random);
    nh_draw_sizes(sizes.shape.dims, sizes.shape.rank, reach, random);
    if (earlier && nh_outward_layout(earlier).shape.rank > 0)
        sizes.shape = nh_outward_layout(earlier).shape;
    if (nh_sample_draw(&plan->sample, &nh_ops[plan->choice.op], &sizes, random, arena, &refusal) !=
        NH_OK) {
        plan->sample = (nh_program){0};
        return;
    }
    const nh_step *first = call_of(plan)->operands[0];
    if (earlier && takes_any_values(first) &&
        nh_outward_dtype(first) == nh_outward_dtype(earlier) &&
        nh_shape_equal(nh_step_shape(first), nh_step_shape(earlier)))
        plan->earlier = earlier;
}

static nh_status add_operand(const nh_step **out, nh_program *program, const nh_step *model,
                             nh_input_plan plan, nh_random *random, nh_error *err)
{
    if (model->is_complex) {
        nh_step view = {.op = model->op};
        plan.is_dense = true;
        NH_TRY(add_operand(&view.operands[0], program, model->operands[0], plan, random, err));
        return nh_program_add(out, program, &view, err);
    }
    plan.dtype = model->dtype;
    plan.shape = *nh_step_shape(model);
    if (nh_step_has_range(model))
        plan.distribution = (nh_distribution){
            nh_is_float(model->dtype) ? NH_FILL_BETWEEN : NH_FILL_WHOLE,
            .low = nh_scalar_real(model->args.number.dtype, model->args.number.value),
            .high = nh_scalar_real(model->args.high.dtype, model->args.high.value)};
    else if (model->dtype == NH_BOOL)
        plan.distribution = (nh_distribution){NH_FILL_WHOLE, .high = 1};
    else if (!takes_any_values(model))
        return nh_program_add(out, program, &(nh_step){.op = model->op, .args = model->args}, err);
    return nh_add_input(out, program, &plan, random, err);
}

nh_status nh_draw_sampled_step(nh_program *program, const nh_step_plan *plan, nh_random *random,
                               nh_error *err)
{
    const nh_step *model = call_of(plan);
    if (!model)
        return NH_BAD_VALUE;
    nh_step draft = {.op = model->op, .args = model->args, .operands = {plan->earlier}};
    nh_distribution distributions[NH_MAX_OPERANDS];
    const bool is_dense = nh_random_one_in(random, 2);
    const nh_step *step = NULL;
    draft.args.result = 0;
    nh_draw_distributions(distributions, model->operand_count, plan->theme, plan->choice.dtype,
                          (int64_t)(model->inner_work / (model->work + 1)) + 1, random);
    for (int k = plan->earlier != NULL; k < model->operand_count; k++)
        NH_TRY(add_operand(&draft.operands[k], program, model->operands[k],
                           (nh_input_plan){.distribution = distributions[k], .is_dense = is_dense},
                           random, err));
    const int marked = nh_random_between(random, 0, 2 * model->operand_count);
    if (marked < model->operand_count && takes_any_values(model->operands[marked]) &&
        draft.operands[marked] != plan->earlier)
        NH_TRY(nh_plant_special(program, draft.operands[marked], random, err));
    return nh_program_add(&step, program, &draft, err);
}
