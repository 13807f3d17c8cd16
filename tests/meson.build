support_dep = declare_dependency(
  link_whole: static_library('nanhound-test-support', 'support/support.c',
    dependencies: [core_dep, check]),
  dependencies: [fuzz_dep, reports_dep, check])

# Each folder adds its Check suites to this list, as paths from here without the ".c".
check_suites = []
subdir('lib')
subdir('oracles')
subdir('fuzz')
subdir('cli')

foreach path : check_suites
  test(fs.name(path),
    executable(path.underscorify(), path + '.c', dependencies: support_dep),
    suite: fs.parent(path),
    timeout: 600)
endforeach

known = files('../cases/openblas.known')
test('cases', nanhound,
  args: ['run', meson.project_source_root() / 'cases', '--known', known],
  depends: helpers,
  suite: 'cases',
  timeout: 600)
