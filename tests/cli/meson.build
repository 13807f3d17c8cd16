cli_env = script_env + {'TEST_BLAS_FOLDER': test_blas_folder, 'NETLIB_BLAS': netlib}

foreach name, arguments : {
  'twins': files('test_cases.py'),
  'expectations': files('test_expectations.py'),
  'run': files('test_run.py'),
  'destinations': files('test_destinations.py'),
  'flushing': files('test_flushing.py'),
  'known': files('test_known.py'),
  'why': files('test_why.py'),
  'campaigns': files('test_fuzz.py'),
  'fuzz-cpu': [files('test_real_backends.py'), 'Cpu'],
  'fuzz-models': [files('test_real_backends.py'), 'Models'],
  'fuzz-netlib': [files('test_real_backends.py'), 'Netlib'],
  'fuzz-openblas': [files('test_real_backends.py'), 'OpenBlas'],
}
  test(name, python,
    args: arguments,
    env: cli_env,
    depends: [nanhound, helpers, test_blases],
    suite: 'cli',
    timeout: 600)
endforeach

test('reach', python,
  args: files('test_reach.py'),
  env: cli_env + {'BLINKERED_BLAS': blinkered_blas.full_path()},
  depends: [nanhound, helpers, test_blases, blinkered_blas],
  suite: 'cli',
  timeout: 600)

test('blas', python,
  args: files('test_blas.py'),
  env: cli_env + {'C_COMPILER': ' '.join(cc.cmd_array())},
  depends: [nanhound, helpers, test_blases],
  suite: 'cli',
  timeout: 600)

foreach name : ['reduce', 'search_case', 'shards', 'troubles']
  test(name, python,
    args: files('test_@0@.py'.format(name)),
    env: cli_env + {'TROUBLED_BLAS': troubled_blas.full_path()},
    depends: [nanhound, helpers, test_blases, troubled_blas],
    suite: 'cli',
    timeout: 600)
endforeach

test('kills', python,
  args: [files('../../bench/campaign/kills.py'), nanhound.full_path(), '--kills', '3', '--longest',
    '0.3', '--first-runs', '500', '--steps', '1',
    '-b', 'blas:' + test_blases[0].full_path(), '--ops', 'matmul', '--max-dim', '6'],
  env: cli_env + {'TEST_BLAS': 'skip_zero'},
  depends: [nanhound, helpers, test_blases],
  suite: 'cli',
  timeout: 600)
