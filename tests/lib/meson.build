check_suites += [
  'lib/binary',
  'lib/bits',
  'lib/casts',
  'lib/mismatch',
  'lib/promotion',
  'lib/random_inputs',
  'lib/special',
  'lib/sums',
  'lib/unary',
  'lib/views',
]

test('torch_peer', peer_python,
  args: files('torch_peer.py'),
  env: script_env,
  depends: [nanhound, helpers],
  suite: 'frameworks',
  timeout: 600)
