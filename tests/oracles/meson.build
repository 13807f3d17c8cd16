subdir('blas')

rig_folder = '-DTEST_BLAS_FOLDER="@0@"'.format(test_blas_folder)
rig_dep = declare_dependency(
  link_with: static_library('nanhound-test-rig', 'rig.c',
    c_args: rig_folder,
    dependencies: [oracles_dep, check]),
  compile_args: rig_folder,
  dependencies: support_dep)

foreach name : ['backends', 'envelopes', 'guards', 'ranges']
  test(name, executable(name, name + '.c', dependencies: rig_dep),
    depends: test_blases,
    suite: 'oracles',
    timeout: 600)
endforeach

foreach name, sources : {'composed': ['fused.c'], 'formulas': []}
  test(name, executable(name, name + '.c', 'samples.c', sources, dependencies: rig_dep),
    suite: 'oracles',
    timeout: 600)
endforeach

foreach name, sources : {'explanations': [], 'summing': ['summer.c']}
  test(name, executable(name, name + '.c', sources, dependencies: [rig_dep, fuzz_dep]),
    depends: test_blases,
    suite: 'oracles',
    timeout: 600)
endforeach
