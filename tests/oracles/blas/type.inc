/* Everything in the test BLAS for one type, REAL. NAME(gemm) is sgemm or dgemm. */
#include "tests/oracles/blas/sums.inc"

#include "tests/oracles/blas/matrices.inc"
#include "tests/oracles/blas/vectors.inc"

#include "tests/oracles/blas/exports.inc"

#undef REAL
#undef WIDE
#undef LIMIT
#undef NAME
#undef IAMAX
