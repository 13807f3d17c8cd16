# Never sanitized, like any library under test: its stray writes are for the guards to find.
# The forms that hide symbols link the first, as a user's wrapper of a BLAS would.
script = '-Wl,--version-script=' + meson.current_source_dir()
test_blases = []
foreach form : [
  ['cblas', [], []],
  ['fortran', ['-DFORTRAN'], []],
  ['ilp64', ['-DILP64'], []],
  ['fortran-ilp64', ['-DFORTRAN', '-DILP64'], []],
  ['only-sgemm', [], [script / 'only-sgemm.map']],
  ['exports-nothing', [], [script / 'exports-nothing.map']],
]
  wrapped = form[2] == [] ? [] : [test_blases[0]]
  link_args = form[2]
  foreach blas : wrapped
    link_args += '-Wl,--no-as-needed,' + blas.full_path()
  endforeach
  test_blases += shared_library(form[0], 'blas.c',
    name_prefix: '',
    c_args: ['-fvisibility=default', '-Wno-missing-prototypes'] + form[1],
    link_args: link_args,
    link_with: wrapped,
    include_directories: includes,
    dependencies: math,
    override_options: ['b_sanitize=none'])
endforeach

# Debian keeps the reference BLAS in a folder of its own. Where it is absent, this names no file.
netlib = run_command(cc.cmd_array(), '-print-file-name=blas/libblas.so.3', check: false).stdout().strip()
test_blas_folder = meson.current_build_dir()
