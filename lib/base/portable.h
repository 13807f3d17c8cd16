/* For functions that CUDA kernels call too. */
#ifndef NH_BASE_PORTABLE_H
#define NH_BASE_PORTABLE_H

#ifdef __CUDACC__
#define NH_PORTABLE static inline __host__ __device__
#else
#define NH_PORTABLE static inline
#endif

#endif
