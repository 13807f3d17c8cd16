command = nanhound.full_path()
gpu_tests = {
  'cases': [command, 'run', meson.project_source_root() / 'cases', '-b', 'cuda', '--known', known],
}

# One mode at a time, since each process holds a CUDA context of hundreds of megabytes.
foreach mode : [''] + fs.read('modes').split()
  suffix = mode == '' ? '' : ',' + mode
  gpu_tests += {'campaign' + suffix: [command, 'fuzz', '-b', 'cuda' + suffix,
    '--runs', '20000', '--seed', '1', '--jobs', '2', '--out', 'campaign']}
endforeach

gpu_depends = [nanhound, helpers]
foreach name, program : gpu_programs
  gpu_tests += {name: program.full_path()}
  gpu_depends += program
endforeach

# Only a verbose test shows its output: here the probe's answers, or why the suite is skipped.
foreach name, arguments : gpu_tests
  test('gpu-' + name, find_program('with-gpu'),
    args: [command, get_option('require_gpu') ? 'fail' : 'skip', arguments],
    depends: gpu_depends,
    suite: 'gpu',
    is_parallel: false,
    verbose: name == 'probe',
    timeout: 1800)
endforeach
