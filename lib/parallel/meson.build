# Each file in a `loops` folder is compiled once for each of these; see vectors.h.
vector_builds = {'portable': ['-DNH_VECTOR_BYTES=16']}
if host_machine.cpu_family() == 'x86_64'
  vector_builds += {
    'avx2': ['-DNH_VECTOR_BYTES=32', '-mavx2', '-mfma', '-mf16c'],
    'avx512': ['-DNH_VECTOR_BYTES=64', '-mavx2', '-mfma', '-mf16c', '-mavx512f', '-mavx512vl', '-mavx512bw',
      '-mavx512dq', '-mprefer-vector-width=512'],
  }
endif
loop_args = ['-fno-trapping-math']
loop_options = get_option('optimization') == '2' ? ['optimization=3'] : []
