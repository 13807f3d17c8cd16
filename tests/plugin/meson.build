example_plugin = shared_module('example', files('../../examples/plugin/kernels.c'),
  include_directories: includes,
  dependencies: math)
twins_plugin = shared_module('twins', 'twins.c', dependencies: core_dep)

test('plugin', python,
  args: files('test_plugin.py'),
  env: cli_env + {
    'PYTHONPATH': meson.project_source_root() / 'tests' / 'cli',
    'EXAMPLE_PLUGIN': example_plugin.full_path(),
    'TWINS_PLUGIN': twins_plugin.full_path(),
  },
  depends: [nanhound, helpers, test_blases, example_plugin, twins_plugin],
  suite: 'plugin',
  timeout: 600)

# No machine is needed to see that the CUDA example still compiles.
if has_cuda
  custom_target('example-cuda',
    input: files('../../examples/plugin/kernels.cu'),
    output: 'example-cuda.o',
    depfile: 'example-cuda.d',
    command: [nvcc_compile, '-c'],
    build_by_default: true)
endif
