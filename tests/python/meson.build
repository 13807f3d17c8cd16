python_env = cli_env + {
  'NANHOUND_PYTHON': peer_python.full_path(),
  'OMP_WAIT_POLICY': 'passive', # or idle threads spin while another test needs the core
  'PYTHONDONTWRITEBYTECODE': '', # or each start would compile a framework anew
  'PYTHONPATH': ':'.join(meson.project_source_root() / 'tests' / 'cli',
    meson.project_source_root() / 'python'),
}

# A sanitized library needs its runtime in the interpreter from the start. Python's own leaks are not
# ours, and tests/api looks for the library's.
sanitizer_env = {}
if get_option('b_sanitize').contains('address')
  runtime = cc.get_id() == 'clang' ? 'libclang_rt.asan-@0@.so'.format(host_machine.cpu()) : 'libasan.so'
  sanitizer_env = {
    'LD_PRELOAD': run_command(cc.cmd_array(), '-print-file-name=' + runtime, check: true).stdout().strip(),
    'ASAN_OPTIONS': 'detect_leaks=0:allocator_may_return_null=1',
  }
endif

# Meson has malloc fill each block, which makes these several times as slow.
of_large_blocks = ['assert-replicas', 'verify-layers']

foreach name, arguments : {
  'unavailable': files('test_unavailable.py'),
  'user-file': files('test_user_file.py'),
  'own-kernels': files('test_own_kernels.py'),
  'assert-numpy': [files('test_assert_correct.py'), 'WithNumPy'],
  'assert-torch': [files('test_assert_correct.py'), 'WithPyTorch'],
  'assert-in-process': files('test_in_process.py'),
  'assert-replicas': files('test_replicas.py'),
  'assert-scaled-mm': files('test_scaled_mm.py'),
  'assert-transforms': files('test_transforms.py'),
  'value-limits': files('test_limits.py'),
  'dtypes': files('test_dtypes.py'),
  'complex': files('test_complex.py'),
  'assert-model-ops': files('test_model_ops.py'),
  'assert-references': files('test_references.py'),
  'assert-jax': files('test_jax_references.py'),
  'verify': files('test_verify.py'),
  'verify-layers': files('test_layers.py'),
  'verify-command': files('test_verify_command.py'),
  'audit': files('test_audit.py'),
  'compare': files('test_compare.py'),
  'headroom': files('test_headroom.py'),
  'declared-references': files('test_declared_references.py'),
  'opinfo-references': files('test_opinfo_references.py'),
  'opinfo': files('test_opinfo.py'),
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
    env: python_env + (name.startswith('assert-') or name in ['dtypes', 'complex'] ? sanitizer_env : {})
      + (name in of_large_blocks ? {'MALLOC_PERTURB_': '0'} : {}),
    depends: [nanhound, helpers, library],
    suite: name in ['unavailable', 'user-file', 'own-kernels', 'assert-numpy', 'assert-in-process',
        'assert-transforms', 'value-limits', 'numpy']
      ? 'python' : 'frameworks',
    timeout: 900)
endforeach
