gpu_rig_dep = declare_dependency(
  link_with: static_library('nanhound-test-gpu-rig', '../gpu/rig.c',
    dependencies: [oracles_dep, check]),
  dependencies: support_dep)

# The backend's real host code, linked with the double in the place of NVIDIA's libraries.
cuda_host = static_library('nanhound-test-cuda-host', cuda_host_sources,
  dependencies: [core_dep, cuda_headers])
double_dep = declare_dependency(
  link_with: [
    cuda_host,
    static_library('nanhound-test-cuda-double',
      'double/functions.c',
      'double/gemm.c',
      'double/handle.c',
      'double/level1.c',
      'double/lt.c',
      'double/matrices.c',
      'double/runtime.c',
      'double/sheet.c',
      'in_place.c',
      dependencies: [core_dep, cuda_headers]),
  ],
  link_args: '-Wl,--wrap=nh_backend_open,--wrap=tanh,--wrap=cosh,--wrap=log2,--wrap=log10,--undefined=__wrap_tanh',
  dependencies: [core_dep, cuda_headers])

# The GPU's own tests run here too, so they are known to work before they meet one.
on_double = {}
foreach name, source : {
  'faults': 'faults.c',
  'generated': 'generated.c',
  'probe': '../gpu/probe.c',
  'routines': '../gpu/routines.c',
  'settings': 'settings.c',
  'strictness': 'strictness.c',
}
  on_double += {name: executable(name, source, dependencies: [double_dep, gpu_rig_dep])}
  test(name, on_double[name], suite: 'double', timeout: 600)
endforeach
test('routines-contrary', on_double['routines'],
  env: {'TEST_CUDA': 'contrary'},
  suite: 'double',
  timeout: 600)

test('descriptors',
  executable('descriptors', 'descriptors.c', cuda_kernels,
    link_with: cuda_host,
    link_args: '-lstdc++',
    dependencies: [support_dep, cuda_headers, cuda_libraries]),
  suite: 'double',
  timeout: 600)

# The linker takes a mutant's own object before the library's.
mutants = files('mutants.py')
foreach name, source : {
  'float-alpha': 'modes.c',
  'narrow-split-sums': 'modes.c',
  'other-triangle': 'routines/trsm.c',
  'swapped-transpose': 'routines/gemm.c',
}
  mutated = custom_target(
    input: meson.project_source_root() / 'lib/backends/cuda' / source,
    output: name + '.c',
    command: [python, mutants, 'write', name, '@INPUT@', '@OUTPUT@'])
  suite = executable(name, mutated,
    objects: on_double['routines'].extract_all_objects(recursive: false),
    dependencies: [double_dep, gpu_rig_dep])
  test('mutant-' + name, python, args: [mutants, 'check', name, suite], suite: 'double', timeout: 600)
endforeach

# The command finds its helpers beside itself, so these three make a copy that runs on the double.
command_on_double = []
foreach product : [nanhound, helpers[0], helpers[1]]
  command_on_double += executable(product.name(), 'renamed.c',
    objects: product.extract_all_objects(recursive: false),
    link_args: '-Wl,--wrap=nh_spec_parse,--wrap=nh_family_name',
    dependencies: [double_dep, fuzz_dep, reports_dep,
      product.name() == 'nanhound-harness' and has_libfuzzer ? engine_dep : []])
endforeach

test('command', python,
  args: files('test_command.py'),
  env: cli_env + {'NANHOUND': command_on_double[0].full_path(), 'REAL_NANHOUND': nanhound.full_path()},
  depends: [command_on_double, nanhound, helpers],
  suite: 'double',
  timeout: 600)

test('bundle-check', python,
  args: files('test_check.py'),
  env: script_env + {'NANHOUND': command_on_double[0].full_path()},
  depends: [command_on_double, on_double['probe'], on_double['routines']],
  suite: 'double',
  timeout: 600)
