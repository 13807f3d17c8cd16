# The folder of the command's helpers is the package, so the Python backends need nothing from pip.
install_subdir('nanhound',
  install_dir: helper_dir,
  strip_directory: true,
  exclude_directories: ['__pycache__', '_worker/__pycache__'])

# Before it is installed, the command finds its Python side through this link.
run_command('ln', '--symbolic', '--force', '--no-target-directory',
  meson.current_source_dir() / 'nanhound' / '_worker', meson.project_build_root() / '_worker',
  check: true)
