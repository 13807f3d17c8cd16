project('nanhound', 'c',
  version: '0.1.0',
  meson_version: '>=1.0.1',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=3', 'b_lundef=false'])

cc = meson.get_compiler('c')
fs = import('fs')

# A fused multiply-add would change the reference's error bounds and the bits of randn.
add_project_arguments('-D_GNU_SOURCE', '-ffp-contract=off', '-fno-math-errno', '-fvisibility=hidden',
  cc.get_supported_arguments('-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla'),
  language: 'c')
if get_option('b_sanitize') != 'none'
  add_project_arguments('-DNH_SANITIZED', '-fno-sanitize-recover=all', language: 'c')
endif

math = cc.find_library('m')
dl = cc.find_library('dl')
threads = dependency('threads')
mpfr = dependency('mpfr', version: '>=4.0')
ffi = dependency('libffi')
libzip = dependency('libzip')
jansson = dependency('jansson', version: '>=2.13')

# The command finds its helpers by a relative path, so an installed tree can be moved.
helper_dir = get_option('libexecdir') / 'nanhound'
helpers_from_bindir = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'), get_option('prefix') / helper_dir,
  check: true).stdout().strip()
if get_option('wheel')
  helpers_from_bindir = '../..' # from nanhound/_native/bin to the package
endif

fuzzing_engine = get_option('fuzzing_engine').split()
has_libfuzzer = cc.links('''
  #include <stddef.h>
  int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size) { return 0; }''',
  args: fuzzing_engine, name: 'libFuzzer')

config = configuration_data()
config.set_quoted('NH_FUZZING_ENGINE', has_libfuzzer ? 'libFuzzer' : 'built-in')
config.set_quoted('NH_VERSION', meson.project_version())
config.set_quoted('NH_HELPERS_FROM_BINDIR', helpers_from_bindir)

includes = include_directories('.', 'lib/include')

subdir('lib')
config.set('NH_CUDA_MAJOR', has_cuda ? cuda_major : 0)
configure_file(output: 'config.h', configuration: config)
subdir('oracles')
subdir('fuzz')
subdir('reports')
subdir('cli')
subdir('api')

# These are built in one folder, where the command and Python find them before they are installed.
# Everything but nanhound.h is hidden in the library, so the internals stay free to change.
library = shared_library('nanhound',
  link_whole: [api, core],
  dependencies: [oracles_dep, reports_dep],
  soversion: 0,
  install: true)
nanhound = executable('nanhound', cli_sources,
  dependencies: [fuzz_dep, reports_dep],
  install: true)
helpers = [
  executable('nanhound-worker', 'oracles/worker/main.c',
    dependencies: oracles_dep,
    install: true,
    install_dir: helper_dir),
  executable('nanhound-harness', 'fuzz/harness/harness.c',
    dependencies: [fuzz_dep, engine_dep],
    install: true,
    install_dir: helper_dir),
]
if has_cuda
  helpers += shared_module('nanhound-cuda', cuda_host_sources, cuda_kernels,
    name_prefix: '',
    dependencies: [core_dep, cuda_headers, cuda_libraries],
    link_args: '-lstdc++',
    install: true,
    install_dir: helper_dir,
    install_rpath: ':'.join(cuda_dirs))
endif

alias_target('command', nanhound, helpers, library)
subdir('python')

executable('nanhound-soundness', 'bench/soundness.c', dependencies: fuzz_dep)
executable('nanhound-series', 'bench/series.c', dependencies: core_dep)
examples = {}
foreach name : ['check', 'dot']
  examples += {name: executable('example-' + name, 'examples' / name + '.c',
    include_directories: includes,
    link_with: library)}
endforeach

subdir('bench/faults')
subdir('bench/speed')

check = dependency('check', required: get_option('tests'))
if check.found()
  subdir('tests')
  # These load the cuda module, so they too are built beside it.
  gpu_programs = {}
  foreach name : has_cuda ? ['probe', 'routines'] : []
    gpu_programs += {name: executable('nanhound-gpu-' + name, 'tests/gpu' / name + '.c',
      dependencies: [gpu_rig_dep, cuda_headers, cuda_libraries])}
  endforeach
  if has_cuda
    example_cuda = custom_target(
      input: 'examples/plugin/kernels.cu',
      output: 'example-cuda.so',
      depfile: 'example-cuda.d',
      command: [nvcc_compile, '-shared', '-cudart=shared', targets])
  endif
  subdir('tests/gpu')
endif

install_subdir('docs', install_dir: get_option('datadir') / 'nanhound')
install_subdir('cases', install_dir: get_option('datadir') / 'nanhound')

summary({'libFuzzer': has_libfuzzer, 'cuda backend': has_cuda}, bool_yn: true)
