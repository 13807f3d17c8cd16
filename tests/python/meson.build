python_env = cli_env + {
  'NANHOUND_PYTHON': peer_python.full_path(),
  'PYTHONDONTWRITEBYTECODE': '', # or each start would compile a framework anew
  'PYTHONPATH': ':'.join(meson.project_source_root() / 'tests' / 'cli',
    meson.project_source_root() / 'python'),
}

foreach name, arguments : {
  'unavailable': files('test_unavailable.py'),
  'user-file': files('test_user_file.py'),
  'own-kernels': files('test_own_kernels.py'),
  'assert-numpy': [files('test_assert_correct.py'), 'WithNumPy'],
  'assert-torch': [files('test_assert_correct.py'), 'WithPyTorch'],
  'watch': files('test_watch.py'),
  'explain': files('test_explain.py'),
  'formulas-torch': [files('test_formulas.py'), 'PyTorch'],
  'formulas-tensorflow': [files('test_formulas.py'), 'TensorFlow'],
  'numpy': [files('test_frameworks.py'), 'NumPy'],
  'torch': [files('test_frameworks.py'), 'PyTorch'],
  'tensorflow': [files('test_frameworks.py'), 'TensorFlow'],
}
  test(name, peer_python,
    args: arguments,
    env: python_env,
    depends: [nanhound, helpers],
    suite: name in ['unavailable', 'user-file', 'own-kernels', 'assert-numpy', 'numpy']
      ? 'python' : 'frameworks',
    timeout: 900)
endforeach
