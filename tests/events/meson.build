check_suites += ['events/cases', 'events/planted', 'events/words']
