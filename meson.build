project('nanhound', 'c',
  version: '0.1.0',
  meson_version: '>=1.0.1',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=3', 'b_lundef=false'])

cc = meson.get_compiler('c')
fs = import('fs')

# A fused multiply-add would change the reference's error bounds and the bits of randn.
add_project_arguments('-D_GNU_SOURCE', '-ffp-contract=off', '-fno-math-errno', '-fvisibility=hidden',
  cc.get_supported_arguments('-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla'),
  language: 'c')
if get_option('b_sanitize') != 'none'
  add_project_arguments('-DNH_SANITIZED', '-fno-sanitize-recover=all', language: 'c')
endif

math = cc.find_library('m')
dl = cc.find_library('dl')
mpfr = dependency('mpfr', version: '>=4.0')
ffi = dependency('libffi')
jansson = dependency('jansson', version: '>=2.11')

# The command finds its helpers by a relative path, so an installed tree can be moved.
helper_dir = get_option('libexecdir') / 'nanhound'
helpers_from_bindir = helper_dir
if not fs.is_absolute(helper_dir)
  foreach part : get_option('bindir').split('/')
    helpers_from_bindir = '..' / helpers_from_bindir
  endforeach
endif

config = configuration_data()
config.set_quoted('NH_VERSION', meson.project_version())
config.set_quoted('NH_HELPERS_FROM_BINDIR', helpers_from_bindir)
configure_file(output: 'config.h', configuration: config)

includes = include_directories('.', 'lib/include')

subdir('lib')
subdir('oracles')
