# The readers have coverage only in a build with -Dc_args=-fsanitize=fuzzer-no-link.
reader_harnesses = {}
if has_libfuzzer
  foreach format : ['npy', 'npz', 'safetensors']
    reader_harnesses += {format: executable('fuzz-' + format, 'harness.c',
      c_args: '-DNH_FILE_ENDING=".@0@"'.format(format),
      link_args: fuzzing_engine,
      dependencies: core_dep)}
  endforeach
endif
