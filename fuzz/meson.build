subdir('programs')

fuzz = static_library('nanhound-fuzz',
  'campaign/campaign.c',
  'campaign/fatality.c',
  'campaign/findings.c',
  'campaign/fixed.c',
  'campaign/intermittent.c',
  'campaign/job.c',
  'campaign/kernels.c',
  'campaign/merge.c',
  'campaign/migration.c',
  'campaign/pending.c',
  'campaign/store.c',
  'campaign/summary.c',
  'campaign/tally.c',
  'campaign/triage.c',
  'campaign/search_triage.c',
  'harness/corpus.c',
  'harness/footprint.c',
  'harness/history.c',
  'harness/statistics.c',
  'harness/supervisor_link.c',
  'harness/crash_filter.c',
  'harness/resident.c',
  'harness/input_search.c',
  'harness/call_features.c',
  'reduce/case.c',
  'reduce/goal.c',
  'reduce/reduce.c',
  'reduce/steps.c',
  'reduce/tied.c',
  'reduce/twins.c',
  'reduce/values.c',
  'search/edges.c',
  'search/moves.c',
  'search/nearest.c',
  'search/plain.c',
  'search/slopes.c',
  'search/space.c',
  'search/steer.c',
  'search/target.c',
  program_sources,
  dependencies: oracles_dep)

fuzz_dep = declare_dependency(link_with: fuzz, dependencies: oracles_dep)

# Only linked, not compiled, with libFuzzer: coverage of our own code would cost time and
# say nothing of the backend.
if has_libfuzzer
  engine_dep = declare_dependency(link_args: fuzzing_engine)
else
  engine_dep = declare_dependency(sources: files('harness/driver.c'))
endif

subdir('parser')
subdir('readers')
