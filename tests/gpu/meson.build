command = nanhound.full_path()
cuda_known = ['--known', files('../../cases/cuda.known')]
gpu_tests = {
  'cases': [command, 'run', meson.project_source_root() / 'cases', '-b', 'cuda', '--known', known, cuda_known],
}

# One mode at a time, since each process holds a CUDA context of hundreds of megabytes.
foreach mode : [''] + fs.read('modes').split()
  suffix = mode == '' ? '' : ',' + mode
  gpu_tests += {'campaign' + suffix: [command, 'fuzz', '-b', 'cuda' + suffix,
    '--runs', '20000', '--seed', '1', '--jobs', '2', '--out', 'campaign', cuda_known]}
endforeach

gpu_depends = [nanhound, helpers]
foreach name, program : gpu_programs
  gpu_tests += {name: program.full_path()}
  gpu_depends += program
endforeach

if has_cuda
  gpu_depends += example_cuda
  gpu_tests += {'plugin': [command, 'fuzz', '-b', 'plugin:' + example_cuda.full_path(),
    '--runs', '2000', '--seed', '1', '--out', 'campaign']}
endif
foreach name : ['tensors', 'kernels', 'models', 'torch_backend', 'triton', 'verify', 'watch']
  gpu_tests += {name: [peer_python.full_path(), files('test_@0@.py'.format(name))]}
endforeach

foreach name : ['tensors', 'kernels', 'models', 'watch']
  test(name + '-on-host', peer_python,
    args: files('test_@0@.py'.format(name)),
    env: python_env + {'TEST_DEVICE': 'cpu'},
    depends: [nanhound, helpers],
    suite: 'frameworks',
    timeout: 900)
endforeach

# Only a verbose test shows its output: here the probe's answers, or why the suite is skipped.
foreach name, arguments : gpu_tests
  test('gpu-' + name, find_program('with-gpu'),
    args: [command, get_option('require_gpu') ? 'fail' : 'skip', arguments],
    env: python_env,
    depends: gpu_depends,
    suite: 'gpu',
    is_parallel: false,
    verbose: name == 'probe',
    timeout: 1800)
endforeach
