foreach name : ['check', 'scan', 'diff', 'checkpoints', 'many', 'reports', 'outputs', 'hostile_text']
  test(name, python,
    args: files('test_' + name + '.py'),
    env: script_env,
    depends: [nanhound, helpers],
    suite: 'survey',
    timeout: 600)
endforeach

test('numpy_agrees', peer_python,
  args: files('test_numpy_agrees.py'),
  env: script_env,
  depends: nanhound,
  suite: 'survey',
  timeout: 600)
