# Meson counts a test that exits with 77 as skipped.
skip = [find_program('sh'), '-c', 'echo "$0"; exit 77']

test('models', executable('models', 'models.c', dependencies: rig_dep), suite: 'kernels')

measured = executable('measured', 'measured.c', dependencies: rig_dep)
if get_option('tensor_core_data') == ''
  test('measured', skip[0],
    args: [skip[1], skip[2], 'the option tensor_core_data names no folder'],
    suite: 'kernels')
else
  test('measured', measured,
    env: {'TENSOR_CORE_DATA': meson.project_source_root() / get_option('tensor_core_data')},
    suite: 'kernels',
    timeout: 600)
endif
