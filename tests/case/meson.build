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

# A replay: libFuzzer will not search in a build without -Dc_args=-fsanitize=fuzzer-no-link.
if has_libfuzzer
  test('parser-harness', parser_harness,
    args: files(
      '../../cases/empty/read-before-write.case',
      '../../cases/matmul/exp-overflow.case',
      '../../cases/scalar/written-through-a-view.case'),
    suite: 'case',
    timeout: 600)
endif
