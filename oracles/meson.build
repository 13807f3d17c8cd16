oracles = static_library('nanhound-oracles',
  'events/births.c',
  'events/blame.c',
  'events/chain.c',
  'events/events.c',
  'events/remedy.c',
  'events/wording.c',
  'examine.c',
  'expect.c',
  'verdicts/envelope.c',
  'verdicts/explain.c',
  'verdicts/judge.c',
  'verdicts/maps.c',
  'verdicts/sums.c',
  dependencies: core_dep)

oracles_dep = declare_dependency(link_with: oracles, dependencies: core_dep)
