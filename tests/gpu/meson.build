every_mode = ['-b', 'cuda']
foreach mode : fs.read('modes').split()
  every_mode += ['-b', 'cuda,' + mode]
endforeach

command = nanhound.full_path()
gpu_tests = {
  'cases': [command, 'run', meson.project_source_root() / 'cases', '-b', 'cuda', '--known', known],
  'campaign': [command, 'fuzz', every_mode, '--runs', '20000', '--seed', '1', '--jobs', '2',
    '--out', 'campaign'],
}
gpu_depends = [nanhound, helpers]
foreach name, program : gpu_programs
  gpu_tests += {name: program.full_path()}
  gpu_depends += program
endforeach

# Verbose, since Meson shows neither the probe's answers nor the reason for a skip otherwise.
foreach name, arguments : gpu_tests
  test('gpu-' + name, find_program('with-gpu'),
    args: [command, get_option('require_gpu') ? 'fail' : 'skip', arguments],
    depends: gpu_depends,
    suite: 'gpu',
    is_parallel: false,
    verbose: true,
    timeout: 1800)
endforeach
