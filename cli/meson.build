cli_sources = files(
  'backends.c',
  'fuzz.c',
  'main.c',
  'options.c',
  'run.c')
