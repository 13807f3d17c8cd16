cli_sources = files(
  'backends.c',
  'check.c',
  'fuzz.c',
  'interrupts.c',
  'main.c',
  'options.c',
  'outputs.c',
  'paths.c',
  'publish.c',
  'reduce.c',
  'report.c',
  'run.c',
  'survey.c')
