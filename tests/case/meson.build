check_suites += ['case/errors', 'case/forms', 'case/limits']

test('printing',
  executable('case_printing', 'printing.c', dependencies: [support_dep, round_trip_dep]),
  suite: 'case',
  timeout: 600)

long_dot = shared_module('long_dot', 'long_dot.c')
foreach name : ['loading', 'manual']
  test(name, python,
    args: files('test_' + name + '.py'),
    env: script_env + {'LONG_DOT': long_dot.full_path()},
    depends: [nanhound, helpers, long_dot],
    suite: 'case',
    timeout: 600)
endforeach

if has_libfuzzer
  test('parser-harness', parser_harness,
    args: ['-runs=3000', '-seed=1', '-dict=' + meson.project_source_root() / 'fuzz/parser/case.dict'],
    suite: 'case',
    timeout: 600)
endif
