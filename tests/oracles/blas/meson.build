# Never sanitized, like any library under test: its stray writes are for the guards to find.
only_sgemm = '-Wl,--version-script=' + meson.current_source_dir() / 'only-sgemm.map'
test_blases = []
foreach form, arguments : {
  'cblas': [[], []],
  'fortran': [['-DFORTRAN'], []],
  'ilp64': [['-DILP64'], []],
  'fortran-ilp64': [['-DFORTRAN', '-DILP64'], []],
  'only-sgemm': [[], [only_sgemm]],
}
  test_blases += shared_module(form, 'blas.c',
    name_prefix: '',
    c_args: ['-fvisibility=default', '-Wno-missing-prototypes'] + arguments[0],
    link_args: arguments[1],
    include_directories: includes,
    dependencies: math,
    override_options: ['b_sanitize=none'])
endforeach

# Debian keeps the reference BLAS in a folder of its own. Where it is absent, this names no file.
netlib = run_command(cc.cmd_array(), '-print-file-name=blas/libblas.so.3', check: false).stdout().strip()
test_blas_folder = meson.current_build_dir()
