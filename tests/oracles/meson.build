subdir('blas')
