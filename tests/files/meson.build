copy_tensors = executable('copy_tensors', 'copy_tensors.c', dependencies: core_dep)
test('peers', peer_python,
  args: files('test_peers.py'),
  env: script_env + {'COPY_TENSORS': copy_tensors.full_path()},
  depends: copy_tensors,
  suite: 'files',
  timeout: 600)
