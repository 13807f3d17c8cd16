check_suites += ['remedies/remedies']
