check_suites += ['fuzz/programs', 'fuzz/shrinking']

test('search', executable('search', 'search.c', dependencies: rig_dep),
  depends: test_blases,
  suite: 'fuzz',
  timeout: 600)
