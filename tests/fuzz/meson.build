check_suites += ['fuzz/programs', 'fuzz/shrinking']

test('search', executable('search', 'search.c', dependencies: rig_dep),
  depends: test_blases,
  suite: 'fuzz',
  timeout: 600)

# Never sanitized, like any library under test.
troubled_blas = shared_library('troubled', 'troubled.c',
  name_prefix: '',
  c_args: ['-fvisibility=default', '-Wno-missing-prototypes'],
  override_options: ['b_sanitize=none'])
blinkered_blas = shared_library('blinkered', 'blinkered.c',
  name_prefix: '',
  c_args: ['-fvisibility=default', '-Wno-missing-prototypes'],
  override_options: ['b_sanitize=none'])
