round_trip_dep = declare_dependency(
  link_with: static_library('nanhound-round-trip', 'round_trip.c', dependencies: core_dep))

if has_libfuzzer
  parser_harness = executable('fuzz-parser', 'harness.c',
    link_args: fuzzing_engine,
    dependencies: [round_trip_dep, oracles_dep])
endif
