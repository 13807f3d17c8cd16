# See builds.h.
vector_suites = {'': []}
if 'avx512' in vector_builds
  vector_suites += {'_wide': declare_dependency(
    compile_args: '-DNH_VECTORS=avx512',
    link_whole: static_library('nanhound-test-wide-loops', core_loops, oracle_loops,
      c_args: ['-DNH_VECTORS=avx512', '-DNH_VECTOR_BYTES=64', loop_args],
      include_directories: includes,
      dependencies: [mpfr, jansson]))}
endif

foreach name : ['events', 'plans', 'reference', 'screen', 'survey']
  foreach suffix, loops : vector_suites
    test(name + suffix, executable(name + suffix, name + '.c', dependencies: [loops, support_dep]),
      suite: 'vectors',
      timeout: 600)
  endforeach
endforeach

test('generated', executable('generated', 'generated.c', dependencies: [support_dep, fuzz_dep]),
  suite: 'vectors',
  timeout: 600)
