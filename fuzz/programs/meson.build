program_sources = files(
  'feedback.c',
  'generate.c',
  'inputs.c',
  'mutate.c',
  'mutator.c',
  'resize.c',
  'scope.c',
  'values.c',
)
