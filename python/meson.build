# Before it is installed, the command finds its Python side through this link.
run_command('ln', '--symbolic', '--force', '--no-target-directory',
  meson.current_source_dir() / 'nanhound' / '_worker', meson.project_build_root() / '_worker',
  check: true)

# The folder of the command's helpers is the package, so the Python backends need nothing from pip.
package_dir = helper_dir
if get_option('wheel')
  package_dir = import('python').find_installation(pure: false).get_install_dir() / 'nanhound'
  alias_target('wheel', custom_target(
    input: [nanhound, helpers, library],
    output: '_native',
    command: [find_program('../scripts/carry'), '@OUTPUT@', '@INPUT@'],
    install: true,
    install_dir: package_dir,
    install_tag: 'wheel'))
  install_data('../lib/include/nanhound_plugin.h',
    install_dir: package_dir / 'include',
    install_tag: 'wheel')
else
  install_symlink(fs.name(library.full_path()),
    pointing_to: run_command('realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to',
      get_option('prefix') / helper_dir, get_option('prefix') / get_option('libdir'),
      check: true).stdout().strip() / fs.name(library.full_path()),
    install_dir: package_dir,
    install_tag: 'runtime')
endif
caches = ['__pycache__']
foreach folder : ['_grading', '_models', '_models/auditing', '_models/comparing', '_recording',
  '_recording/jax', '_recording/pytorch',
  '_recording/pytorch/declared', '_tracing', '_tracing/pytorch', '_tracing/tensorflow', '_verifying',
  '_worker']
  caches += folder / '__pycache__'
endforeach
install_subdir('nanhound',
  install_dir: package_dir,
  install_tag: get_option('wheel') ? 'wheel' : 'runtime',
  strip_directory: true,
  exclude_directories: caches)
