# See builds.h.
vector_suites = {'': []}
if 'avx512' in vector_builds
  vector_suites += {'_wide': declare_dependency(
    compile_args: '-DNH_VECTORS=avx512',
    link_whole: static_library('nanhound-test-wide-loops', reference_loops, survey_loops,
      c_args: ['-DNH_VECTORS=avx512', '-DNH_VECTOR_BYTES=64', loop_args],
      include_directories: includes))}
endif

foreach name : ['reference', 'screen', 'survey']
  foreach suffix, loops : vector_suites
    test(name + suffix, executable(name + suffix, name + '.c', dependencies: [loops, support_dep]),
      suite: 'vectors',
      timeout: 600)
  endforeach
endforeach
