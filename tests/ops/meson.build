check_suites += ['ops/composites', 'ops/library']
