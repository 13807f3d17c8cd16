speed_programs = [
  executable('meter', 'meter.c', include_directories: includes),
  executable('stopwatch', 'stopwatch.c', dependencies: oracles_dep),
]
speed_peer = get_option('peer_python') == '' ? [] : ['--peer-python', get_option('peer_python')]

benchmark('speed', find_program('run.py'),
  args: [meson.project_build_root(), speed_peer],
  env: {'PYTHONDONTWRITEBYTECODE': '1'},
  depends: [nanhound, helpers, speed_programs],
  verbose: true,
  timeout: 0)
