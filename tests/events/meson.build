check_suites += ['events/planted']
