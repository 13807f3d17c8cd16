cli_sources = files(
  'backends.c',
  'fuzz.c',
  'main.c',
  'options.c',
  'paths.c',
  'run.c',
  'survey.c')
