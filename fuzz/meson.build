subdir('programs')

fuzz = static_library('nanhound-fuzz',
  'campaign.c',
  'job.c',
  'ledger.c',
  'reduce.c',
  'store.c',
  'triage.c',
  program_sources,
  dependencies: oracles_dep)

fuzz_dep = declare_dependency(link_with: fuzz, dependencies: oracles_dep)

# Only linked, not compiled, with libFuzzer: coverage of our own code would drown the numerical
# feedback, which is about the backend.
if has_libfuzzer
  engine_dep = declare_dependency(link_args: '-fsanitize=fuzzer')
else
  engine_dep = declare_dependency(sources: files('driver.c'))
endif

subdir('parser')
subdir('readers')
