foreach name : ['ci', 'page', 'browser']
  test(name, python,
    args: files('test_' + name + '.py'),
    env: cli_env + {'PYTHONPATH': meson.project_source_root() / 'tests/cli'},
    depends: [nanhound, helpers, test_blases],
    suite: 'reports',
    timeout: 600)
endforeach
