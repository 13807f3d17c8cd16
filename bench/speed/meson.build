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

time_check = executable('time_check', 'time_check.c', dependencies: api_dep)
if get_option('peer_python') != ''
  benchmark('verdicts', find_program(get_option('peer_python')),
    args: [files('verdicts.py'), meson.project_build_root()],
    env: {'PYTHONDONTWRITEBYTECODE': '1'},
    depends: [nanhound, helpers, library, time_check],
    verbose: true,
    timeout: 0)
endif
