support_dep = declare_dependency(
  link_whole: static_library('nanhound-test-support', 'support/support.c',
    dependencies: [core_dep, check]),
  dependencies: [api_dep, fuzz_dep, check])

python = find_program('python3')
peer_python = get_option('peer_python') == '' ? python : find_program(get_option('peer_python'))
known = files('../cases/openblas.known')
script_env = {'NANHOUND': nanhound.full_path(), 'PYTHONDONTWRITEBYTECODE': '1', 'GITHUB_ACTIONS': ''}

# Each folder adds its Check suites to this list, as paths from here without the ".c".
check_suites = []
subdir('lib')
subdir('vectors')
subdir('oracles')
subdir('api')
subdir('kernels')
subdir('fuzz')
subdir('cli')
subdir('plugin')
subdir('python')
subdir('case')
subdir('files')
subdir('survey')
subdir('reports')
subdir('ops')
subdir('events')
subdir('remedies')
if has_cuda
  subdir('cuda')
endif

foreach path : check_suites
  test(fs.name(path),
    executable(path.underscorify(), path + '.c', dependencies: support_dep),
    suite: fs.parent(path),
    timeout: 600)
endforeach

test('cases', nanhound,
  args: ['run', meson.project_source_root() / 'cases', '--known', known],
  depends: helpers,
  suite: 'cases',
  timeout: 600)
