#include "fuzz/programs/cost.h"

#include "fuzz/programs/scope.h"
#include "lib/reference/kernels.h"

/* The reference takes a library function from MPFR, and a composite from several such steps. */
double nh_element_cost(const nh_op_info *op)
{
    if (op->form == NH_INPUT)
        return NH_INPUT_ELEMENT_COST;
    if (op->map && op->map->is_slow)
        return 2000;
    return op->error_class == NH_COMPOSED ? 300 : op->error_class == NH_LIBRARY ? 100 : 16;
}

double nh_term_cost(const nh_op_info *op)
{
    return op->error_class == NH_COMPOSED ? 4 : 1;
}

double nh_program_cost(const nh_program *program)
{
    double cost = 0;
    for (int i = 0; i < program->count; i++) {
        const nh_step *step = program->steps[i];
        const nh_op_info *op = nh_step_op(step);
        cost +=
            nh_step_work(step) + (double)nh_step_element_count(step) *
                                     (step->target ? NH_INPUT_ELEMENT_COST : nh_element_cost(op));
    }
    return cost;
}

bool nh_costs_more(const nh_program *program, double cost, double most)
{
    return cost > most && cost > most * nh_count_ops(program);
}

bool nh_is_worth_its_time(double cost, nh_random *random)
{
    return nh_random_fraction(random) * (NH_STEP_COST + cost) < NH_STEP_COST;
}
