#include "lib/backends/contract.h"

nh_label nh_contract_label(const nh_contract *contract)
{
    nh_label label = nh_label_format("sums in any order in %s",
                                     contract->accumulator ? contract->accumulator->name
                                                           : "the result's dtype, at least f32");
    if (contract->tensor_cores)
        nh_label_append(&label, ", truncated on tensor cores");
    if (contract->inputs)
        nh_label_append(&label, "; matmul inputs cut to %s", contract->inputs->name);
    nh_label_append(&label, "; subnormals %s", contract->flushes ? "may be flushed" : "kept");
    if (contract->ulps > 0 || contract->ulps_of_result)
        nh_label_append(&label, "; library functions within %s",
                        nh_count_label(contract->ulps, "ULP").text);
    if (contract->axpy_ignores_zero)
        nh_label_append(&label, "; BLAS's rules for zero scalars");
    return label;
}
