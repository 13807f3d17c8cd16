#include "fuzz/programs/plan.h"

#include "fuzz/programs/cost.h"
#include "fuzz/programs/declared.h"
#include "fuzz/programs/sampled.h"

enum { MOST_CHAINED = 256, SIGNATURE_DRAWS = 4, BATCH_ODDS = 12, MOST_BATCH = 3, EMPTY_ODDS = 16 };

/* The latest result of that dtype, so that steps feed one another. A large one would make every
 * later step dear. */
static const nh_step *latest_result(const nh_program *program, nh_dtype dtype)
{
    for (int i = program->count - 1; i >= 0; i--) {
        const nh_step *step = program->steps[i];
        if (nh_step_is_judged(step) && step->dtype == dtype)
            return nh_step_element_count(step) <= MOST_CHAINED ? step : NULL;
    }
    return NULL;
}

nh_step_plan nh_plan_step(nh_choice choice, const nh_program *program, nh_reach reach,
                          nh_random *random)
{
    nh_step_plan plan = {choice, .theme = nh_draw_theme(random, choice.dtype)};
    if (choice.declaration) {
        plan.instance = nh_draw_instance(choice, reach, random);
        return plan;
    }
    const nh_step *earlier =
        nh_random_one_in(random, 2) ? NULL : latest_result(program, choice.dtype);
    if (nh_ops[choice.op].sample) {
        nh_plan_sampled_step(&plan, earlier, reach, random, program->arena);
        return plan;
    }
    earlier = earlier && earlier->is_complex ? NULL : earlier;
    for (int draws = earlier ? SIGNATURE_DRAWS : 1; draws > 0 && !plan.earlier; draws--) {
        plan.signature = nh_draw_signature(&nh_ops[choice.op], random);
        if (earlier && (int)strlen(plan.signature->operands[0]) == nh_step_shape(earlier)->rank)
            plan.earlier = earlier;
    }
    plan.axes =
        nh_draw_axes(plan.signature, plan.earlier ? nh_step_shape(earlier) : NULL, reach, random);
    if (plan.signature->takes_batches && nh_random_one_in(random, BATCH_ODDS))
        plan.batch.rank = 1 + nh_random_one_in(random, 3);
    for (int axis = 0; axis < plan.batch.rank; axis++)
        plan.batch.dims[axis] =
            nh_random_between(random, !nh_random_one_in(random, EMPTY_ODDS), MOST_BATCH);
    if (nh_is_float(choice.dtype) && nh_plan_cost(&plan) > NH_MOST_KEPT_COST &&
        nh_random_one_in(random, 2))
        plan.theme =
            NH_THEME_EXACT_WIDE; /* so rare a step should show both lost terms and lost bits */
    return plan;
}

/* An empty batch is no saving: an operand may lack that axis. No estimate in f64 can settle a
 * composite in f64, so all of that is computed in MPFR too. Narrower products have a fast path. */
double nh_plan_cost(const nh_step_plan *plan)
{
    enum { MPFR_SURCHARGE = 3, FAST_DISCOUNT = 2 };
    if (plan->choice.declaration)
        return nh_declared_cost(plan);
    const nh_op_info *op = &nh_ops[plan->choice.op];
    const int64_t batches = nh_shape_count(&plan->batch);
    const bool needs_mpfr = op->error_class > NH_SUMMED && plan->choice.dtype == NH_F64;
    if (op->sample)
        return nh_program_cost(&plan->sample) * (needs_mpfr ? MPFR_SURCHARGE : 1);
    const bool is_fast = op->form == NH_SUM && plan->signature->operands[1] &&
                         nh_is_float(plan->choice.dtype) && plan->choice.dtype != NH_F64;
    return (double)(batches ? batches : 1) * (needs_mpfr ? MPFR_SURCHARGE : 1) /
           (is_fast ? FAST_DISCOUNT : 1) *
           nh_axes_cost(&plan->axes, plan->signature, op,
                        nh_theme_is_exact(plan->theme) && !plan->earlier);
}
