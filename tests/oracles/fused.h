/* Composites as kernel authors write them, rightly and wrongly. They share no code with the
 * definitions or with the cpu backend. */
#ifndef NH_TESTS_ORACLES_FUSED_H
#define NH_TESTS_ORACLES_FUSED_H

#include "lib/backends/backend.h"

enum { NH_HEAD_SIZE = 16 };

/* A row of `n` elements; attention's one query with `n` keys; or a lower system of `n` unknowns. */
typedef struct {
    const float *x[3];
    int n;
    const nh_format *stored;
} nh_fused_row;

typedef void nh_fused_kernel(float *y, const nh_fused_row *row);

/* Right, in f32 throughout. */
nh_fused_kernel nh_softmax_online, nh_log_softmax_shifted, nh_logsumexp_shifted, nh_var_welford,
    nh_layer_norm_affine, nh_layer_norm_without_eps, nh_rms_norm_divided, nh_gelu_erfc,
    nh_silu_divided, nh_softplus_symmetric, nh_attention_flash, nh_prod_pairwise,
    nh_solve_by_columns;

/* Legal, with intermediates narrowed or scales folded. */
nh_fused_kernel nh_softmax_base_2, nh_rms_norm_narrow, nh_attention_narrow;

/* Wrong. */
nh_fused_kernel nh_softmax_unshifted, nh_softmax_padded, nh_softmax_never_rescaled,
    nh_var_by_subtraction, nh_gelu_tanh, nh_attention_short, nh_prod_short, nh_solve_in_tf32;

/* Runs every step, whose operands must be dense, with `nh_fused_chosen`. */
extern const nh_driver nh_fused_driver;
extern nh_fused_kernel *nh_fused_chosen;

#endif
