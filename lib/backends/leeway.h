/* What one step may do beyond its backend's contract. A result that needs it is a divergence. */
#ifndef NH_BACKENDS_LEEWAY_H
#define NH_BACKENDS_LEEWAY_H

#include "lib/backends/contract.h"
#include "lib/program/program.h"

/* In a half type, every step of the op may round to that type, and so may its functions. */
void nh_leeway_round_steps(nh_contract *contract, const nh_step *step);

/* The same, and its sums and products may be kept in that type too. */
void nh_leeway_keep_narrow(nh_contract *contract, const nh_step *step);

/* Adds what PyTorch's own kernels do in a half type, on ordinary data. */
void nh_leeway_of_torch_halves(nh_contract *contract, const nh_step *step);

bool nh_contract_allows_more(const nh_contract *contract, const nh_contract *plain);

#endif
