subdir('case')
subdir('evaluate')
subdir('files')
subdir('ops')
subdir('parallel')

core_loops = files(
  'evaluate/loops/estimates.c',
  'evaluate/loops/products.c',
  'evaluate/loops/sums.c',
  'reference/loops/floats.c',
  'reference/loops/maps.c',
  'reference/loops/series.c',
  'reference/loops/special.c',
  'reference/loops/trigonometric.c')
core_loop_builds = []
foreach name, args : vector_builds
  core_loop_builds += static_library('nanhound-core-' + name, core_loops,
    c_args: ['-DNH_VECTORS=' + name, args, loop_args],
    override_options: loop_options,
    include_directories: includes,
    pic: true)
endforeach

core = static_library('nanhound-core',
  case_sources,
  evaluate_sources,
  file_sources,
  op_sources,
  'backends/backend.c',
  'backends/blas/call.c',
  'backends/blas/driver.c',
  'backends/blas/job.c',
  'backends/blas/library.c',
  'backends/blas/matrices.c',
  'backends/blas/routines.c',
  'backends/blas/spelling.c',
  'backends/blas/vectors.c',
  'backends/guards/modes.c',
  'backends/guards/region.c',
  'backends/guards/slots.c',
  'backends/contract.c',
  'backends/cpu.c',
  'backends/cuda/load.c',
  'backends/environment.c',
  'backends/leeway.c',
  'backends/kernels/bind.c',
  'backends/kernels/host.c',
  'backends/kernels/primitives.c',
  'backends/matrix.c',
  'backends/models/driver.c',
  'backends/models/tensor_core.c',
  'backends/repro/calls.c',
  'backends/repro/scaffold.c',
  'backends/declared/calls.c',
  'backends/declared/limits.c',
  'backends/declared/parse.c',
  'backends/plugin.c',
  'backends/python/contracts.c',
  'backends/python/driver.c',
  'backends/python/interpreter.c',
  'backends/python/request.c',
  'backends/spec.c',
  'base/arena.c',
  'base/channel.c',
  'base/error.c',
  'base/file.c',
  'base/json.c',
  'base/put.c',
  'base/scratch.c',
  'base/spool.c',
  'base/spool_sort.c',
  'base/stop.c',
  'base/text.c',
  'base/version.c',
  'parallel/threads.c',
  'parallel/vectors.c',
  'program/arguments.c',
  'program/cause.c',
  'program/complex.c',
  'program/complex_rules.c',
  'program/composite.c',
  'program/composite_rules.c',
  'program/dtype_rules.c',
  'program/gather.c',
  'program/gather_rules.c',
  'program/lists.c',
  'program/map_rules.c',
  'program/mismatch.c',
  'program/op.c',
  'program/program.c',
  'program/rewrite.c',
  'program/shape_rules.c',
  'reference/accumulator.c',
  'reference/arithmetic.c',
  'reference/bitwise.c',
  'reference/functions.c',
  'reference/inputs.c',
  'reference/interiors.c',
  'reference/op_table.c',
  'reference/operands.c',
  'reference/order.c',
  'reference/ordering.c',
  'reference/products.c',
  'reference/reference.c',
  'reference/rounding.c',
  'reference/special/approximation.c',
  'reference/special/bessel.c',
  'reference/special/erf.c',
  'reference/special/gamma.c',
  'reference/special/zeta.c',
  'reference/sums.c',
  'reference/unsigned.c',
  'run/ahead.c',
  'run/decoy.c',
  'run/rerun.c',
  'run/runner.c',
  'run/stage.c',
  'run/transcript.c',
  'tensor/complex.c',
  'tensor/dtype.c',
  'tensor/scalar.c',
  'tensor/shape.c',
  'tensor/tensor.c',
  'tensor/view.c',
  include_directories: includes,
  link_whole: core_loop_builds,
  dependencies: [mpfr, ffi, jansson, libzip, threads],
  pic: true)

core_dep = declare_dependency(
  link_with: core,
  include_directories: includes,
  dependencies: [mpfr, ffi, jansson, libzip, math, dl, threads])

# nvcc runs as a custom target: Meson's own CUDA support misses changes to included headers, and
# its debug builds turn off the fused multiply-adds that a release would have.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
has_cuda = nvcc.found()
if has_cuda
  # nvcc cannot find its own parts when it is called through a link, but ccache's link must stay.
  resolved = run_command('realpath', nvcc.full_path(), check: true).stdout().strip()
  nvcc = fs.name(resolved) == 'nvcc' ? find_program(resolved) : nvcc
  targets = []
  foreach arch : get_option('gpu_architectures')
    targets += '-gencode=arch=compute_@0@,code=[sm_@0@,compute_@0@]'.format(arch)
  endforeach

  # Debian's nvcc refuses Debian's default g++, but takes its clang. One that refuses both, or an
  # architecture, must not fail the whole build.
  complaints = ''
  foreach host_compiler : [[], ['-ccbin=clang']]
    nvcc_command = [nvcc, '-std=c++17'] + host_compiler
    trial = run_command(nvcc_command, targets, '-x', 'cu', '-c', '/dev/null',
      '-o', meson.current_build_dir() / 'nvcc-trial.o', check: false)
    if trial.returncode() == 0
      break
    endif
    complaints += trial.stderr()
  endforeach
  has_cuda = trial.returncode() == 0
  if not has_cuda
    assert(not get_option('cuda').enabled(), 'nvcc does not work:\n' + complaints)
    message('nvcc does not work, so the cuda backend is left out:\n' + complaints)
  endif
endif
if has_cuda
  # Only nvcc knows where the toolkit is when a script stands in for it. Debian's keeps its headers
  # and libraries in the system's folders, which are searched as well.
  plan = run_command(nvcc_command, '--dryrun', '-x', 'cu', '-E', '/dev/null', check: true).stderr()
  toolkit = fs.parent(plan.split('_HERE_=')[1].split('\n')[0])
  cuda_dirs = []
  foreach folder : [toolkit / 'lib64', toolkit / 'lib']
    cuda_dirs += fs.is_dir(folder) ? folder : []
  endforeach
  cuda_headers = declare_dependency(compile_args: ['-isystem', toolkit / 'include'])
  has_cuda = cc.has_header('cublas_v2.h', dependencies: cuda_headers, required: get_option('cuda'))
  cuda_libraries = []
  foreach name : ['cudart', 'cublas', 'cublasLt']
    cuda_libraries += cc.find_library(name, dirs: cuda_dirs, required: get_option('cuda'))
    has_cuda = has_cuda and cuda_libraries[-1].found()
  endforeach
endif
if has_cuda
  cuda_major = cc.compute_int('CUDART_VERSION / 1000',
    prefix: '#include <cuda_runtime_api.h>',
    dependencies: cuda_headers)

  # The contracts describe these flags and no others, so none may come from the environment.
  nvcc_env = {'NVCC_PREPEND_FLAGS': '', 'NVCC_APPEND_FLAGS': ''}
  nvcc_compile = [nvcc_command, '-O2', '-Xcompiler=-fPIC,-ffp-contract=off',
    '-I', meson.project_source_root(), '-I', meson.current_source_dir() / 'include',
    '-MD', '-MF', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@']
  math_flags = {'standard': [], 'ftz': ['-ftz=true'], 'fastmath': ['--use_fast_math']}
  cuda_kernels = [files('backends/cuda/launch.c')]
  foreach build, flags : math_flags
    cuda_kernels += custom_target('kernels-' + build,
      input: 'backends/cuda/launch.cu',
      output: 'kernels-' + build + '.o',
      depfile: 'kernels-' + build + '.d',
      env: nvcc_env,
      command: [nvcc_compile, '-c', targets, flags,
        '-DNH_KERNEL=nanhound_' + build, '-DNH_LAUNCH=nh_cuda_launch_' + build])
  endforeach
  cuda_host_sources = files(
    'backends/cuda/device.c',
    'backends/cuda/driver.c',
    'backends/cuda/job.c',
    'backends/cuda/modes.c',
    'backends/cuda/routines/fp8.c',
    'backends/cuda/routines/gemm.c',
    'backends/cuda/routines/level1.c',
    'backends/cuda/routines/level2.c',
    'backends/cuda/routines/operands.c',
    'backends/cuda/routines/trsm.c',
    'backends/cuda/trip.c')
endif
