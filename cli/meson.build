cli_sources = files(
  'backends.c',
  'fuzz.c',
  'main.c',
  'options.c',
  'outputs.c',
  'paths.c',
  'run.c',
  'survey.c')
