# Meson counts a test that exits with 77 as skipped.
shell = find_program('sh')
skip_because = ['-c', 'echo "$0"; exit 77']

foreach name : ['kernels', 'models']
  test(name, executable(name, name + '.c', dependencies: rig_dep), suite: 'kernels', timeout: 600)
endforeach

measured = executable('measured', 'measured.c', dependencies: rig_dep)
if get_option('tensor_core_data') == ''
  test('measured', shell,
    args: [skip_because, 'the option tensor_core_data names no folder'],
    suite: 'kernels')
else
  test('measured', measured,
    env: {'TENSOR_CORE_DATA': meson.project_source_root() / get_option('tensor_core_data')},
    suite: 'kernels',
    timeout: 600)
endif

if has_cuda
  # With the real kernels' own flags, for the first of their architectures.
  listings = []
  foreach build, flags : math_flags
    listings += custom_target(build + '.ptx',
      input: 'one_op.cu',
      output: build + '.ptx',
      depfile: build + '.d',
      env: nvcc_env,
      command: [nvcc_compile, '-ptx', '-arch=compute_' + get_option('gpu_architectures')[0], flags])
  endforeach
  test('ptx', python,
    args: files('test_ptx.py'),
    env: script_env + {'PTX_FOLDER': meson.current_build_dir()},
    depends: listings,
    suite: 'kernels')
else
  test('ptx', shell, args: [skip_because, 'built without nvcc'], suite: 'kernels')
endif
