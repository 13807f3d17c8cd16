check_suites += ['fuzz/footprint', 'fuzz/programs', 'fuzz/shrinking']

foreach name : ['search', 'variety']
  test(name, executable(name, name + '.c', dependencies: rig_dep),
    depends: test_blases,
    suite: 'fuzz',
    timeout: 600)
endforeach

# Never sanitized, like any library under test.
troubled_blas = shared_library('troubled', 'troubled.c',
  name_prefix: '',
  c_args: ['-fvisibility=default', '-Wno-missing-prototypes'],
  override_options: ['b_sanitize=none'])
blinkered_blas = shared_library('blinkered', 'blinkered.c',
  name_prefix: '',
  c_args: ['-fvisibility=default', '-Wno-missing-prototypes'],
  override_options: ['b_sanitize=none'])
