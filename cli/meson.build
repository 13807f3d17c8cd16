cli_sources = files(
  'backends.c',
  'check.c',
  'fuzz.c',
  'main.c',
  'options.c',
  'outputs.c',
  'paths.c',
  'run.c',
  'survey.c')
