check_suites += ['ops/composites', 'ops/events', 'ops/library']
